#include "tests/client/cli/shell.h"

#include <stdlib.h>

static struct test_daemon own;

/* Names are the daemon's, so each test has its own. */
static void enter(void) {
  own = daemon_start(NULL);
  setenv("GPUPRIM_SOCKET", own.socket_path, true);
  shell_enter();
}

static void leave(void) {
  shell_leave();
  daemon_stop(&own);
}

TestSuite(names, .init = enter, .fini = leave, .timeout = 120);

Test(names, an_array_comes_back_with_its_type_and_shape_until_it_is_removed) {
  write_text("table", "1 2 3\n4 5 6\n");
  expect_output("gpuprim put t table --type i16; gpuprim put @h @t --host; gpuprim get t -o t.npy;"
                "gpuprim get @h -o h.npy; cmp t.npy h.npy; grep -ac \"'<i2'.*(2, 3)\" t.npy; gpuprim get $(id -un)/h",
                "1 1 2 3 4 5 6");
  expect_output("gpuprim ls | tr -s ' ' | sed \"s/ $(id -un) $(id -gn) / me /\"",
                "0600 me device 12 i16 (2, 3) t 0600 me host 12 i16 (2, 3) h");
  expect_output("gpuprim put empty < /dev/null; gpuprim get empty; gpuprim reduce @t -o @sum; gpuprim get $(id -u)/sum",
                "21");
  expect_error("gpuprim rm t absent h", 1, "nothing named \"absent\"");
  expect_output("gpuprim rm empty @sum; gpuprim ls; gpuprim ls --json", "[]");
}

Test(names, only_replace_takes_a_name_and_it_keeps_the_mode) {
  expect_output("seq 2 | gpuprim put a --mode 640 --group $(id -gn)", "");
  expect_error("seq 3 | gpuprim put a", 1, "add --replace");
  expect_error("echo x | gpuprim put a --replace", 1, "not a number");
  expect_output("gpuprim get a; seq 3 | gpuprim put a --replace; gpuprim scan @a -o @a; gpuprim get a", "1 2 1 3 6");
  expect_output("gpuprim ls --json | sed \"s/\\\"owner.*//\"",
                "[{\"name\": \"a\", \"type\": \"i64\", \"shape\": [3], \"memory\": \"device\", \"size_bytes\": 24, "
                "\"mode\": \"0640\", ");
}

Test(names, wrong_usage_and_wrong_names_say_what_is_wrong) {
  expect_error("gpuprim put", 2, "name is missing");
  expect_error("gpuprim get a b", 2, "'b' is one argument too many");
  expect_error("gpuprim ls a", 2, "too many");
  expect_error("gpuprim put a --mode 755", 2, "--mode");
  expect_error("gpuprim put a --mode 0", 2, "--mode");
  expect_error("gpuprim put a --group 'no such'", 2, "no group 'no such'");
  expect_error("gpuprim get 'no such/a'", 1, "no user 'no such'");
  expect_error("seq 2 | gpuprim put $'\\e[2J'", 1, "printable");
  expect_error("seq 2 | gpuprim put $(printf '%0300d' 0)", 1, "255");
  expect_error("gpuprim scan @", 1, "1 to 255");
  expect_error("gpuprim ls --socket $PWD/absent", 1, "gpuprim doctor");
  expect_output("gpuprim ls", "");
}

Test(names, a_name_stands_for_any_file_of_a_scan_and_is_never_changed) {
  expect_output(
      "seq 4 | gpuprim put x; echo 7 7 8 8 | gpuprim put k --host; echo 0 1 4 | gpuprim put o;"
      "gpuprim scan @x; gpuprim scan @x --keys @k; gpuprim reduce @x --offsets @o; gpuprim scan @x --decay @x",
      "1 3 6 10 1 3 3 7 1 9 1 4 15 64");
  expect_output("gpuprim scan @k; gpuprim get k; seq 3 > ./@file; gpuprim scan ./@file", "7 14 22 30 7 7 8 8 1 3 6");
  expect_error("gpuprim reduce @x --offsets @k -o @x", 1, "@k: entry 1 is 7");
  expect_error("gpuprim scan @x --type f32", 1, "@x holds i64");
  expect_output("gpuprim get x", "1 2 3 4");
}

Test(names, a_kernel_takes_and_gives_names) {
  write_text("add.c",
             "kernel void add(int n, const long x[n], long y[n]) { forall (int i = 0; i < n; i++) y[i] += x[i]; }");
  expect_output("seq 3 | gpuprim put x; gpuprim run add.c x=@x y=@x --out y=@y; gpuprim get y; gpuprim get x",
                "2 4 6 1 2 3");
  expect_error("gpuprim run add.c x=@x y=@y --out y=@y", 2, "never changes");
  expect_error("gpuprim run add.c x=@x --out x=@z --out y=@z", 1, "two results");
  expect_error("gpuprim run add.c x=@x --out x=@z --out y=/dev/full", 1, "No space");
  expect_error("gpuprim get z", 1, "nothing named");
}

Test(names, an_array_that_no_host_buffer_could_hold_goes_from_name_to_name) {
  struct test_daemon small = daemon_start((const char *[]){"--host-memory-limit=64K", NULL});
  setenv("GPUPRIM_SOCKET", small.socket_path, true);
  write_text("ones.c", "kernel void ones(int n, long y[n]) { forall (int i = 0; i < n; i++) y[i] = 1; }");
  expect_output("gpuprim run ones.c n=100000 --out y=@a; gpuprim scan @a -o @b; gpuprim reduce @b", "5000050000");
  expect_error("gpuprim get b", 1, "no host memory");
  daemon_stop(&small);
}
