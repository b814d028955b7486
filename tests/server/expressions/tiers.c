/* When a program that only makes work quicker is compiled. Most tests use the faulty back end's fill, which shows
 * whether it had one, and whose compiler is a copy. */
#include "tests/server/expressions/steps.h"
#include "tests/support/faulty.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* No device has a part in this, and a GPU's daemons are slow to start. */
static void use_cpu(void) { setenv("GPUPRIM_TEST_BACKEND", "cpu", true); }

TestSuite(tiers, .init = use_cpu, .timeout = 120);

static struct test_daemon daemon_under_test;
static gpuprim *gpu;
static gpuprim_view word;

static void connect_anew(void) {
  gpu = daemon_connect(&daemon_under_test);
  word = device_view(gpu, GPUPRIM_U64, 1, NULL);
}

#define START(...)                                                                                                     \
  (daemon_under_test = daemon_start_program(FAULTY_DAEMON, (const char *[]){__VA_ARGS__, NULL}), connect_anew())

static void stop(void) {
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon_under_test);
}

static bool runs_compiled(unsigned number) {
  uint64_t value;
  assert_ok(gpuprim_fill(gpu, gpuprim_uint(FILL_THAT_GAINS + number), word, &later));
  assert_ok(gpuprim_read(gpu, word, &value, NULL));
  cr_assert(value == FILL_COMPILED || value == FILL_THAT_GAINS + number);
  return value == FILL_COMPILED;
}

static void await_compilers(void) {
  while (metric_of(gpu, "hot_programs_compiling"))
    usleep(1000);
}

/* How many uses it takes until it is compiled, or `most`. */
static unsigned uses_until_compiled(unsigned number, unsigned most) {
  unsigned uses = 0;
  for (; uses < most && !runs_compiled(number); uses++)
    await_compilers();
  return uses;
}

static void run_loop_kernel(void) {
  gpuprim_kernel *kernel;
  assert_ok(gpuprim_kernel_create(gpu, &kernel, "kernel void k(unsigned long x[1]) { x[0] = 1; }", NULL, NULL));
  assert_ok(gpuprim_launch(gpu, kernel, &(gpuprim_arg){word, {0}}, 1, NULL, NULL));
}

Test(tiers, a_program_comes_once_it_has_repaid_itself_and_serves_every_client) {
  START("--compile-after=7000");
  cr_assert_eq(uses_until_compiled(1, 99), 7);
  gpuprim_disconnect(gpu);
  connect_anew();
  cr_assert(runs_compiled(1) && !runs_compiled(2));
  cr_assert(usage_of(gpu).compiles == 1 && metric_of(gpu, "hot_program_uses_total") == 2);
  stop();
}

Test(tiers, one_long_use_is_not_enough) {
  START("--compile-after=1");
  cr_assert_eq(uses_until_compiled(1, 99), 3);
  stop();
}

enum { SHORT = SEEMS_SHORT, MISJUDGED = SEEMS_SHORT | LAGS };
#define BELOW_ONE_LAG "--compile-after=190"

static void queue_fill(unsigned number, gpuprim_view view, gpuprim_stream *stream) {
  const gpuprim_env env = {.stream = stream, .nosync = true};
  assert_ok(gpuprim_fill(gpu, gpuprim_uint(FILL_THAT_GAINS + number), view, &env));
}

Test(tiers, work_that_takes_far_longer_than_its_estimate_is_compiled_as_soon) {
  START(BELOW_ONE_LAG);
  cr_assert_eq(uses_until_compiled(MISJUDGED + 1, 6), 3);
  stop();
}

Test(tiers, one_stall_does_not_make_short_work_hot) {
  START(BELOW_ONE_LAG);
  cr_assert(!runs_compiled(MISJUDGED + 1));
  cr_assert_eq(uses_until_compiled(SHORT + 1, 4), 4);
  stop();
}

Test(tiers, slow_one_offs_compile_neither_themselves_nor_short_work_that_waits_on_another_lane) {
  START(BELOW_ONE_LAG);
  gpuprim_stream *other = new_stream(gpu);
  const gpuprim_view others = device_view(gpu, GPUPRIM_U64, 1, NULL);
  for (unsigned number = 2; number < 6; number++) {
    const uint64_t launches = metric_of(gpu, "launches_total");
    queue_fill(MISJUDGED + number, others, other);
    while (metric_of(gpu, "launches_total") == launches)
      usleep(1000);
    cr_assert(!runs_compiled(SHORT + 1));
    assert_ok(gpuprim_wait(gpu, other, GPUPRIM_FOREVER));
  }
  await_compilers();
  cr_assert_eq(usage_of(gpu).compiles, 0);
  stop();
}

Test(tiers, of_two_that_share_a_slow_launch_only_the_slow_one_is_compiled) {
  START(BELOW_ONE_LAG);
  for (unsigned round = 0; round < 4; round++) {
    const uint64_t launches = metric_of(gpu, "launches_total");
    freeze(&daemon_under_test);
    queue_fill(MISJUDGED + 1, word, NULL);
    queue_fill(SHORT + 2, word, NULL);
    thaw(&daemon_under_test);
    assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
    cr_assert(round || metric_of(gpu, "launches_total") == launches + 1);
    await_compilers();
  }
  cr_assert(runs_compiled(SHORT + 1) && !runs_compiled(SHORT + 2) && usage_of(gpu).compiles == 1);
  stop();
}

Test(tiers, either_tier_can_be_forced) {
  START("--compile-after=never");
  cr_assert(uses_until_compiled(1, 50) == 50 && !usage_of(gpu).compiles);
  stop();
  START("--compile-after=0");
  cr_assert(runs_compiled(1) && !runs_compiled(COMPILER_THAT_FAILS));
  stop();
}

Test(tiers, a_compiler_that_fails_or_is_missing_is_tried_once_and_harms_nothing) {
  START("--compile-after=1");
  cr_assert_eq(uses_until_compiled(COMPILER_THAT_FAILS, 20), 20);
  cr_assert_eq(uses_until_compiled(COMPILER_THAT_IS_MISSING, 20), 20);
  cr_assert(metric_of(gpu, "hot_program_failures_total") == 2 && usage_of(gpu).compiles == 2);
  stop();
}

Test(tiers, a_compiler_that_hangs_holds_up_no_request_no_loop_kernel_and_no_stop) {
  START("--compile-after=1");
  for (int i = 0; i < 20; i++)
    cr_assert(!runs_compiled(COMPILER_THAT_HANGS));
  run_loop_kernel();
  cr_assert(metric_of(gpu, "hot_programs_compiling") == 1 && !metric_of(gpu, "hot_program_failures_total"));
  stop();
}

Test(tiers, a_flood_of_one_off_recipes_compiles_nothing_and_leaves_a_hot_one) {
  START("--compile-after=1");
  cr_assert_eq(uses_until_compiled(0, 99), 3);
  for (unsigned number = 1; number < 5000; number++)
    assert_ok(gpuprim_fill(gpu, gpuprim_uint(FILL_THAT_GAINS + number), word, &later));
  cr_assert(runs_compiled(0) && usage_of(gpu).compiles == 1);
  stop();
}

Test(tiers, each_of_many_lukewarm_recipes_must_repay_more) {
  START("--compile-after=4000");
  for (unsigned number = 0; number < 16; number++)
    cr_assert_eq(uses_until_compiled(number, 99), 4);
  cr_assert_eq(uses_until_compiled(16, 99), 8);
  stop();
}

static size_t count_files(const char *folder, const char *names) {
  char pattern[128];
  glob_t found;
  snprintf(pattern, sizeof pattern, "%s/programs/%s", folder, names);
  const size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;
  globfree(&found);
  return count;
}

Test(tiers, a_flood_of_hot_ones_is_bounded_in_memory_and_on_disk_and_pushes_out_no_loop_kernel) {
  enum { FLOOD = 270 };
  char folder[] = "/tmp/gpuprim-tiers-XXXXXX", text[64];
  cr_assert(mkdtemp(folder));
  snprintf(text, sizeof text, "--cache-dir=%s", folder);
  START("--compile-after=0", text, "--cache-limit=1M");
  run_loop_kernel();
  for (unsigned number = 0; number < FLOOD; number++)
    cr_assert(runs_compiled(number));
  run_loop_kernel();
  cr_assert(metric_of(gpu, "hot_programs") == 256 && usage_of(gpu).compiles == FLOOD + 1);
  cr_assert(count_files(folder, "x*") == 64 && count_files(folder, "[0-9a-f]*") == 1);
  stop();
  START("--compile-after=0", text);
  cr_assert(runs_compiled(FLOOD - 1) && !usage_of(gpu).compiles);
  stop();
  snprintf(text, sizeof text, "rm -r %s", folder);
  cr_assert(!system(text));
}
