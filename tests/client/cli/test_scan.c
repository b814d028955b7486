#include "tests/client/cli/shell.h"

#include <stdlib.h>

SHELL_SUITE(scan);

Test(scan, sums_standard_input_and_says_nothing_else) {
  const struct outcome got = shell("seq 5 | gpuprim scan");
  cr_assert(got.status == 0 && !strcmp(got.out, "1\n3\n6\n10\n15\n") && !*got.err, "%s%s", got.out, got.err);
}

Test(scan, has_every_operator) {
  write_text("in", "7 5 12 3");
  expect_output("gpuprim scan in --op prod", "7 35 420 1260");
  expect_output("gpuprim scan in --op min", "7 5 5 3");
  expect_output("gpuprim scan in --op max", "7 7 12 12");
  expect_output("gpuprim scan in --op and", "7 5 4 0");
  expect_output("gpuprim scan in --op or", "7 7 15 15");
  expect_output("gpuprim scan in --op xor --determinism run_to_run", "7 2 14 13");
}

Test(scan, takes_an_initial_value_in_the_type_of_the_sum) {
  expect_output("seq 3 | gpuprim scan --exclusive", "0 1 3");
  expect_output("echo 5000000000 6000000000 1 | gpuprim scan --exclusive --init 3", "3 5000000003 11000000003");
  expect_output("seq 2 | gpuprim scan --init -0.5", "0.5 2.5");
  expect_output("echo 1 | gpuprim scan --type u8 --init 18446744073709551614", "18446744073709551615");
  expect_error("echo 1 | gpuprim scan --type i32 --init 0.5", 1, "--init is 0.5, which does not fit in i64");
  expect_error("echo 1 | gpuprim scan --type u8 --op max --init 256", 1, "does not fit in u8");
}

Test(scan, widens_sums_and_products_of_integers_only) {
  expect_output("echo 200 100 250 7 | gpuprim scan --type u8", "200 300 550 557");
  expect_output("echo -100 100 | gpuprim scan --type i8 --op prod", "-100 -10000");
  expect_output("echo 1 1 0 1 1 | gpuprim scan --type bool", "1 2 2 3 4");
  expect_output("echo 200 100 | gpuprim scan --type u8 --out-type u8", "200 44");
  expect_output("seq 3 | gpuprim scan --type i16 --op max -o out.bin; wc -c < out.bin", "6");
  expect_output("seq 3 | gpuprim scan --type f32 -o out.bin; wc -c < out.bin", "12");
  expect_output("echo 1.75 -2.5 | gpuprim scan --out-type i64", "1 -1");
}

Test(scan, an_empty_input_gives_an_empty_output) {
  expect_output("gpuprim scan --exclusive --init 9", "");
  expect_output(": > in.bin; gpuprim scan in.bin --type u8 -o out.npy; gpuprim scan out.npy", "");
}

Test(scan, a_large_file_takes_only_a_few_requests) {
  struct test_daemon daemon = daemon_start(NULL);
  setenv("GPUPRIM_SOCKET", daemon.socket_path, 1);
  expect_output(
      "head -c 16M /dev/zero | tr '\\0' '\\3' > in.bin; gpuprim scan in.bin --type u8 --out-type u32 -o out.bin;"
      "tail -c 4 out.bin | od -An -tu4 | tr -d ' '",
      "50331648");
  gpuprim *gpu = daemon_connect(&daemon);
  gpuprim_usage usage;
  assert_ok(gpuprim_get_usage(gpu, &usage, NULL));
  cr_expect_lt(usage.requests, 16);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
}

Test(scan, passes_on_the_daemons_refusal) { expect_error("echo 1.5 | gpuprim scan --op xor", 1, "xor"); }

Test(scan, wrong_usage_exits_with_2) {
  expect_error("gpuprim", 2, "COMMAND");
  expect_error("gpuprim cumsum", 2, "there is no command 'cumsum'");
  expect_error("gpuprim scan --op mean", 2, "choose from: sum prod min max and or xor");
  expect_error("gpuprim scan --type float32", 2, "f32 f64");
  expect_error("gpuprim scan --determinism always", 2, "gpu_to_gpu");
  expect_error("gpuprim scan --init 1,5", 2, "not a decimal number");
  expect_error("gpuprim scan in out", 2, "put -o before it");
  expect_error("gpuprim scan --sideways", 2, "--sideways");
}

Test(scan, help_and_version_need_no_daemon) {
  setenv("GPUPRIM_SOCKET", "none", 1);
  expect_output("gpuprim --version", "gpuprim " GPUPRIM_VERSION);
  expect_output("gpuprim --help | grep -Eo '^ +(scan|run|info) ' | tr -d ' '", "info run scan");
  expect_output("gpuprim scan --help | grep -o bf16", "bf16");
}
