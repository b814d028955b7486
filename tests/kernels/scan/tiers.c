/* On a GPU a general kernel runs a scan until its specialised one has been compiled. run-test runs the other suites
 * under both. */
#include "tests/kernels/scan/support.h"
#include "tests/support/clients.h"

#include <math.h>
#include <stdlib.h>

static struct test_daemon own;

static void start(const char *compile_after) {
  own = daemon_start((const char *[]){compile_after, NULL});
  gpu = daemon_connect(&own);
}

static void stop(void) {
  gpuprim_disconnect(gpu);
  daemon_stop(&own);
}

TestSuite(tiers, .timeout = 240);

static void check(const struct description *description) {
  void *input = random_input(description);
  assert_scan_follows_definition(description, input);
  free(input);
}

Test(tiers, every_pair_of_types_takes_every_operator_and_transform_with_no_compiler) {
  start("--compile-after=never");
  uint64_t seed = 0;
  for (gpuprim_type in = GPUPRIM_BOOL; in <= GPUPRIM_F64; in++)
    for (gpuprim_type out = GPUPRIM_BOOL; out <= GPUPRIM_F64; out++)
      for (gpuprim_op op = GPUPRIM_SUM; op <= GPUPRIM_XOR; op++) {
        if (!op_fits(op, out))
          continue;
        struct description description = random_description(++seed, in, out, op, 70);
        description.determinism = GPUPRIM_GPU_TO_GPU;
        description.scan.reverse = seed % 2;
        if (seed % 3 && out != GPUPRIM_BOOL) {
          uint64_t state = seed;
          description.scan.transform = (gpuprim_transform)(1 + below(&state, GPUPRIM_NAN_TO_ZERO));
          description.scan.init = (gpuprim_scalar){0};
        }
        check(&description);
      }
  cr_expect_eq(usage_of(gpu).compiles, 0);
  stop();
}

static struct description rare_scan(void) {
  return (struct description){.scan = {GPUPRIM_I16, GPUPRIM_F64, .reverse = true}, .count = 50000, .seed = 1};
}

Test(tiers, a_specialised_kernel_takes_over) {
  if (!testing_on_gpu())
    cr_skip_test("the CPU has one tier");
  start("--compile-after=0");
  const struct description description = rare_scan();
  check(&description);
  cr_expect_eq(metric_of(gpu, "hot_program_uses_total"), 1);
  stop();
}

Test(tiers, a_scan_runs_where_no_compiler_can) {
  setenv("TMPDIR", "/dev/null", true);
  start("--compile-after=0");
  const struct description description = rare_scan();
  check(&description);
  cr_expect_eq(metric_of(gpu, "hot_program_uses_total"), 0);
  cr_expect_eq(metric_of(gpu, "hot_program_failures_total"), testing_on_gpu());
  stop();
}

/* The segments are short at first, and then ever longer, so that lanes, warps and tiles come with heads and without. */
Test(tiers, specialised_scans_take_segments_of_every_size) {
  static const struct reference_scan scans[] = {{GPUPRIM_F32, GPUPRIM_F32, .op = GPUPRIM_SUM},
                                                {GPUPRIM_F64, GPUPRIM_F64, .op = GPUPRIM_SUM},
                                                {GPUPRIM_I32, GPUPRIM_I32, .op = GPUPRIM_MAX}};
  const size_t count = (size_t)(fmin(test_scale(), 1) * (9 << 19)) + 3;
  int64_t *offsets = new_array(GPUPRIM_I64, count + 1);
  start("--compile-after=0");
  for (uint64_t seed = 0, state = 1; seed < 2 * LENGTH(scans); seed++) {
    size_t cuts = 1;
    for (size_t end = 0; end < count; offsets[cuts++] = (int64_t)(end < count ? end : count))
      end += 1 + below(&state, (size_t)2 << below(&state, 1 + 18 * end / count));
    struct description description = {.scan = scans[seed / 2], .count = count, .seed = seed};
    description.scan.exclusive = seed % 2;
    description.scan.offsets = (struct reference_array){GPUPRIM_I64, cuts, offsets};
    check(&description);
  }
  stop();
  free(offsets);
}
