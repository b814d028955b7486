/* Loop kernels and scan functions give the bits that the tests beside this one judge, on the back end under test. */
#include "kernels/arithmetic/functions.h"
#include "kernels/lang/maths.h"
#include "tests/kernels/arithmetic/maths/samples.h"
#include "tests/kernels/lang/runner.h"

#include <stdio.h>

enum { N = 4000, ROWS = MATHS_END - 1 };

static void start(void) { runner_start(NULL); }
TestSuite(programs, .init = start, .fini = runner_finish, .timeout = 120);

#define UNARY(F) (F) x[i]
#define BINARY(F) (F) x[i], (F)y[i]
#define SCALING(F) (F) x[i], i - N / 2
#define UNARY_TEXT "(x[i])"
#define BINARY_TEXT "(x[i], y[i])"
#define SCALING_TEXT "(x[i], i - n / 2)"
#define ROW(name, own, arguments) {#name, arguments##_TEXT},
static const char *const calls[ROWS][2] = {LANG_MATHS(ROW)};

static f64 x[N], y[N], out[ROWS][N];

static f64 expected(enum maths maths, bool narrow, int i) {
#define CALL(name, own, ARGUMENTS)                                                                                     \
  case MATHS_##name:                                                                                                   \
    return narrow ? (f64)fn_##own##_f32(ARGUMENTS(f32)) : fn_##own##_f64(ARGUMENTS(f64));
  switch (maths) {
    LANG_MATHS(CALL)
  default:
    return 0;
  }
}

static void expect_every_function(bool narrow, gpuprim_determinism determinism) {
  u64 state = 4;
  for (size_t i = 0; i < N; i++) {
    const bool special = i / SPECIAL_COUNT < SPECIAL_COUNT;
    x[i] = special ? special_value(narrow, i / SPECIAL_COUNT) : sample_value(narrow, &state);
    y[i] = special ? special_value(narrow, i % SPECIAL_COUNT) : sample_value(narrow, &state);
  }
  static char text[4096];
  FILE *file = fmemopen(text, sizeof text, "w");
  fprintf(file, "kernel void f(int n, const double x[n], const double y[n], double out[%d][n]) {\n", ROWS);
  fputs("forall (int i = 0; i < n; i++) {\n", file);
  for (int row = 0; row < ROWS; row++)
    fprintf(file, "out[%d][i] = %s%s%s;\n", row, calls[row][0], narrow && row + 1 != MATHS_signbit ? "f" : "",
            calls[row][1]);
  fputs("}}\n", file);
  fclose(file);
  source = text;
  choose_for("f", determinism);
  assert_ran(RUN(INT(N), ARRAY(F64, x), ARRAY(F64, y), ARRAY(F64, out)));
  for (int row = 0; row < ROWS; row++)
    for (int i = 0; i < N; i++) {
      const f64 wanted = expected((enum maths)(row + 1), narrow, i);
      if (!is_same_float(out[row][i], wanted))
        cr_assert_fail("%s of %a and %a gives %a, not %a", calls[row][0], x[i], y[i], out[row][i], wanted);
    }
}

Test(programs, a_kernel_has_our_f32_functions) { expect_every_function(true, GPUPRIM_GPU_TO_GPU); }
Test(programs, a_kernel_has_our_f64_functions) { expect_every_function(false, GPUPRIM_GPU_TO_GPU); }

/* Only a GPU fuses. */
Test(programs, a_kernel_that_may_fuse_leaves_the_functions_as_they_are) {
  if (!testing_on_gpu())
    cr_skip_test();
  expect_every_function(true, GPUPRIM_RUN_TO_RUN);
  expect_every_function(false, GPUPRIM_RUN_TO_RUN);
}

static gpuprim_function *function_of(const char *text) {
  gpuprim_function *made = NULL;
  assert_ok(gpuprim_function_create(gpu, &made, text, NULL, NULL));
  return made;
}

Test(programs, the_two_functions_of_a_scan_each_have_their_maths) {
  const gpuprim_scan_options with = {.transform_function = function_of("float f(float x) { return sinf(x); }"),
                                     .op_function = function_of("float f(float a, float b) { return hypotf(a, b); }")};
  f32 values[] = {1e30F, 2.5F};
  const f32 first = fn_sin_f32(values[0]), second = fn_hypot_f32(first, fn_sin_f32(values[1]));
  assert_ok(gpuprim_scan_array(gpu, GPUPRIM_F32, values, values, 2, &with, NULL));
  cr_assert(values[0] == first && values[1] == second);
}
