#include "kernels/lang/launch.h"
#include "tests/kernels/lang/support.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

TestSuite(lang_bind, .timeout = 60);

static struct lang_kernel *compile(const char *signature, const char *body) {
  char source[1024];
  snprintf(source, sizeof source,
           "int before(int i) { return i - 1; }"
           "void shift(int a[], int i, int by) { if (i < by) return; a[i - by] = 1; }"
           "kernel void f(%s) { %s }",
           signature, body);
  struct lang_kernel *kernel = NULL;
  struct error error;
  cr_assert_eq(lang_compile(source, strlen(source), NULL, NULL, &kernel, &error), GPUPRIM_OK, "%s", error.message);
  return kernel;
}

static struct lang_argument integer(int64_t value) {
  return (struct lang_argument){.scalar = {GPUPRIM_SIGNED, {value}}};
}
static struct lang_argument view(uint64_t count) {
  return (struct lang_argument){.view_type = GPUPRIM_I32, .view_count = count};
}

/* The last phase of a body over `int n` and `int a[n]`. */
static struct lang_phase phase_of(const char *body, int n) {
  struct lang_kernel *kernel = compile("int n, int a[n]", body);
  struct lang_launch *launch = NULL;
  struct error error;
  cr_assert_eq(lang_bind(kernel, 0, (struct lang_argument[]){integer(n), view(INT32_MAX)}, 2, &launch, &error),
               GPUPRIM_OK);
  const struct lang_phase phase = launch->phases[launch->phase_count - 1];
  free(launch);
  lang_free(kernel);
  return phase;
}

#define EACH "forall (int i = 0; i < n; i++) "

Test(lang_bind, an_index_is_proved_if_it_stays_in_range_and_not_if_it_leaves_by_one) {
  static const char *const pairs[][2] = {
      {EACH "a[i] = 1;", "forall (int i = 0; i <= n; i++) a[i] = 1;"},
      {EACH "a[n - 1 - i] = 1;", EACH "a[n - 2 - i] = 1;"},
      {"forall (int i = 0; i < n; i += 2) a[i + 1] = 1;", "forall (int i = 1; i < n; i += 2) a[i + 1] = 1;"},
      {"const int h = n / 2; forall (long i = 0; i < h; i++) { long k = 2 * i; a[k + 1] = 1; }",
       "const int h = n / 2; forall (long i = 0; i < h; i++) { long k = 2 * i; a[k + 2] = 1; }"},
      {EACH "a[(i + 7) % n] = 1;", EACH "a[(i - 1) % n] = 1;"},
      {EACH "a[i * 2654435761u % n] = 1;", EACH "a[i * 2654435761u % (n + 1)] = 1;"},
      {EACH "if (a[i / 2 + 50] + a[(i >> 1) + 50]) {}", EACH "a[(i >> 1) + 51] = 1;"},
      {EACH "a[(i & 63) + 36] = 1;", EACH "a[i | 32] = 1;"},
      {EACH "a[(signed char)i] = 1;", EACH "a[(signed char)(i + 29) / 2] = 1;"},
      {EACH "if (i) a[i - 1] = 1;", EACH "if (i != 1) a[i - 1] = 1;"},
      {EACH "if (i + 1 < n) a[i + 1] = 1;", EACH "if (i + 1 < n) {} else a[i + 1] = 1;"},
      {EACH "if (a[i] && i > 1 && !(i >= n - 1)) a[i - 2] = a[i + 1];", EACH "if (a[i] || i > 1) a[i - 2] = 1;"},
      {EACH "a[i < 1 ? 0 : i - 1] = 1;", EACH "a[i < 1 ? 0 : i - 2] = 1;"},
      {EACH "{ if (i == 0) continue; a[i - 1] = 1; }", EACH "{ if (i == 0) a[0] = 1; a[i - 1] = 1; }"},
      {EACH "{ if (i == 0) continue; for (int j = 0; j < 2; j++) a[i - j] = 1; }",
       EACH "{ for (int j = 0; j < 2; j++) if (i == 0) break; a[i - 1] = 1; }"},
      {EACH "if (i - 1 < 5u + (i < 0)) a[i] = 1;", EACH "if (i - 1u > 5) a[i - 1] = 1;"},
      {EACH "for (int j = i; j >= 0; j--) a[j] = 1;", EACH "for (int j = i; j >= -1; j--) a[j] = 1;"},
      {EACH "forall (int j = 0; j < i; j++) a[j + 1] = 1;", EACH "forall (int j = 0; j <= i; j++) a[j + 1] = 1;"},
      {"forall (int i = 0; i < n - 100; i++) a[-1] = 1;", "forall (int i = 0; i < n - 99; i++) a[-1] = 1;"},
      {EACH "for (int j = 0; j < 9; j++) if (i + j < n) a[i + j] = 1;",
       EACH "for (int j = 0; j < 9; j++) if (i + j < n) a[i + j + 1] = 1;"},
      {"teams (int r = 0; r < n; r += 8) { shared int t[8]; threads (int i = r; i < r + 8; i++) t[i - r] = 1; }",
       "teams (int r = 0; r < n; r += 8) { shared int t[8]; threads (int i = r; i <= r + 8; i++) t[i - r] = 1; }"},
      {EACH "{ int t[3][2]; t[i % 3][1] = 1; }", EACH "{ int t[3][2]; t[1][i % 3] = 1; }"},
      {EACH "a[before(i + 1)] = 1;", EACH "a[before(i)] = 1;"},
      {EACH "shift(a, i, 1);", EACH "{ shift(a, i, 1); a[i - 1] = 1; }"},
      {EACH "reduce_sum(a[n - 1], i);", EACH "reduce_sum(a[n], i);"},
      {"const float s = a[n - 1];" EACH "if (s) {}", "const float s = a[n];" EACH "if (s) {}"},
      {"if (n > 100) a[100] = 1;", "if (n >= 100) a[100] = 1;"},
  };
  for (size_t i = 0; i < COUNT(pairs); i++) {
    cr_expect(phase_of(pairs[i][0], 100).proved, "%s", pairs[i][0]);
    cr_expect(!phase_of(pairs[i][1], 100).proved, "%s", pairs[i][1]);
  }
}

/* Of the body's first nest. */
static struct lang_phase nest_of(const char *body) {
  struct lang_kernel *kernel = compile("int n, int a[n]", body);
  struct lang_launch *launch = NULL;
  struct error error;
  cr_assert_eq(lang_bind(kernel, 0, (struct lang_argument[]){integer(100), view(100)}, 2, &launch, &error), GPUPRIM_OK);
  const struct lang_phase *found = launch->phases;
  while (!found->nest)
    found++;
  const struct lang_phase phase = *found;
  free(launch);
  lang_free(kernel);
  return phase;
}

Test(lang_bind, the_counter_of_a_loop_round_a_nest_has_its_range_in_the_nest) {
  static const char *const pairs[][2] = {
      {"for (int t = 0; t < 50; t++) forall (int i = 0; i < 2; i++) a[2 * t + i] = 1;",
       "for (int t = 0; t <= 50; t++) forall (int i = 0; i < 2; i++) a[2 * t + i] = 1;"},
      {"for (int t = n; t > 0; t--) { const int at = t - 1; forall (int i = 0; i < 1; i++) a[at] = 1; }",
       "for (int t = n; t >= 0; t--) { const int at = t - 1; forall (int i = 0; i < 1; i++) a[at] = 1; }"},
      {"for (uint8_t t = 5; t < 255; t++) forall (int i = 0; i < 1; i++) a[(t - 5) / 3] = 1;",
       "for (uint8_t t = 5; t < 256; t++) forall (int i = 0; i < 1; i++) a[(t - 5) / 3] = 1;"},
      {"for (int t = 0; t < n; t++) for (int u = 0; u <= t; u++) forall (int i = 0; i < 1; i++) a[u] = 1;",
       "for (int t = 0; t < n; t++) for (int u = 0; u <= t + 1; u++) forall (int i = 0; i < 1; i++) a[u] = 1;"},
  };
  for (size_t i = 0; i < COUNT(pairs); i++) {
    const struct lang_phase safe = nest_of(pairs[i][0]);
    cr_expect(safe.proved && safe.bounded && safe.repeats >= 50, "%s", pairs[i][0]);
    cr_expect(!nest_of(pairs[i][1]).proved, "%s", pairs[i][1]);
  }
  cr_expect(!nest_of("while (a[0]) forall (int i = 0; i < n; i++) a[i] = 0;").bounded);
}

Test(lang_bind, only_statements_with_an_effect_of_their_own_cost_a_phase) {
  static const struct {
    const char *body;
    uint32_t phases;
  } cases[] = {
      {"s[0] = 0;" EACH "reduce_sum(s[0], i);", 1},
      {"s[1] = 0;" EACH "reduce_sum(s[0], i);", 2},
      {"const float x = s[1] / s[2];" EACH "reduce_sum(s[0], x);", 1},
      {"const float x = s[0];" EACH "reduce_sum(s[0], x);", 2},
      {"const float x = s[n];" EACH "reduce_sum(s[0], x);", 2},
      {"const int m = before(n);" EACH "s[i] = m;", 1},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    struct lang_kernel *kernel = compile("int n, float s[3]", cases[i].body);
    cr_expect_eq(lang_phase_count(kernel), cases[i].phases, "%s", cases[i].body);
    lang_free(kernel);
  }
}

Test(lang_bind, a_team_fits_its_threads_loops) {
  static const struct {
    const char *body;
    uint32_t size[3];
  } cases[] = {
      {"a[t] = 1;", {1, 1, 1}},
      {"threads (int x = 0; x < n; x++) {}", {256, 1, 1}},
      {"threads (int x = t; x < t + 96; x++) {}", {96, 1, 1}},
      {"threads (int y = 0; y < 32; y++) threads (int x = 0; x < 32; x++) {}", {32, 8, 1}},
      {"threads (int y = 0; y < n; y++) threads (int x = 0; x < 4; x++) {}", {4, 64, 1}},
      {"threads (int y = 0; y < 5; y++) threads (int x = 0; x < 4; x++) {} threads (int x = 0; x < 99; x++) {}",
       {4, 5, 1}},
      {"threads (int y = 0; y < 5; y++) { a[y] = 1; threads (int x = 0; x < 4; x++) {} }", {5, 1, 1}},
      {"threads (int z = 0; z < 99; z++) threads (int y = 0; y < 1; y++) threads (int x = 0; x < 2; x++) {}",
       {2, 1, 50}},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    char body[256];
    snprintf(body, sizeof body, "teams (int t = 0; t < n; t++) { %s }", cases[i].body);
    const struct lang_phase phase = phase_of(body, 100);
    cr_expect_arr_eq(phase.block, cases[i].size, sizeof phase.block, "%s", body);
  }
}

Test(lang_bind, what_may_overflow_or_never_end_is_not_proved) {
  static const char *const bodies[] = {
      EACH "a[(i * INT_MAX) & 1] = 1;",
      EACH "{ const int k = i + INT_MAX; a[k & 1] = 1; }",
      EACH "for (unsigned j = i; j >= 0; j--) a[0] = 1;",
      EACH "for (char j = 0; j < 2 * n; j++) a[0] = 1;",
      EACH "for (int j = 0; j <= INT_MAX; j++) a[0] = 1;",
      EACH "for (int j = 0; j < n; j += i) a[0] = 1;",
      EACH "for (int j = 0; j < n * n * n * n; j++) a[0] += j;",
  };
  for (size_t i = 0; i < COUNT(bodies); i++)
    cr_expect(!phase_of(bodies[i], 100).proved, "%s", bodies[i]);
}

Test(lang_bind, work_is_bounded_only_if_the_scalars_bound_it) {
  const struct lang_phase counted =
      phase_of(EACH "forall (int j = 0; j < 7; j += 3) for (int k = 0; k < n; k++) a[j * n + i]++;", 50);
  cr_expect(counted.bounded && counted.iterations == 150 && counted.work.bytes == sizeof(int) * 2 * 50);
  const struct lang_phase open = phase_of(EACH "while (a[i]) a[i]--;", 50);
  cr_expect(open.sized && !open.bounded && open.iterations == 50);
  const struct lang_phase unsized = phase_of("forall (int i = 0; i < a[0]; i++) {}", 50);
  cr_expect(!unsized.sized && !unsized.bounded && unsized.iterations != 0);
}

Test(lang_bind, work_includes_what_every_thread_computes_before_the_nest) {
  const double inside = phase_of(EACH "a[i] = pow(n, 0.5) + pow(n, 0.25);", 50).work.operations;
  cr_expect_geq(phase_of("const int k = pow(n, 0.5) + pow(n, 0.25);" EACH "a[i] = k;", 50).work.operations, inside);
}

Test(lang_bind, an_element_at_any_computed_index_costs_a_sector) {
  struct lang_kernel *kernel = compile("int n, int a[n][1]", EACH "a[a[i][0]][0] = 1;");
  struct lang_launch *launch = NULL;
  struct error error;
  cr_assert_eq(lang_bind(kernel, 0, (struct lang_argument[]){integer(9), view(9)}, 2, &launch, &error), GPUPRIM_OK);
  cr_expect_eq(launch->phases[0].work.bytes, sizeof(int) + 32);
  free(launch);
  lang_free(kernel);
}

Test(lang_bind, a_loop_of_few_but_slow_steps_looks_at_the_clock) {
  enum { N = 20000 };
  cr_expect(phase_of(EACH "for (int j = 0; j < n; j++) a[i] = fmax(j, 0.5);", N).proved);
  cr_expect(!phase_of(EACH "for (int j = 0; j < n; j++) a[i] = fmod(j, 0.5);", N).proved);
  cr_expect(!phase_of(EACH "for (int j = 0; j < 500; j++) a[i] = remainder(j, 0.5);", N).proved);
  cr_expect(!phase_of(EACH "for (int j = 0; j < 1000; j++) atomic_add(a[0], j);", N).proved);
  cr_expect(!phase_of(EACH "{ int p = i; for (int j = 0; j < n; j++) p = a[a[p]]; }", N).proved);
}

Test(lang_bind, wrong_arguments_are_refused_by_name) {
  struct lang_kernel *kernel = compile("int h, long w, int a[h + 1][w][w]", "");
  const struct {
    struct lang_argument arguments[3];
    gpuprim_status status;
    const char *message;
  } cases[] = {
      {{integer(1), integer(3), view(18)}, GPUPRIM_OK, ""},
      {{integer(-1), integer(INT64_MAX), view(0)}, GPUPRIM_OK, ""},
      {{integer(1), integer(3), view(17)}, GPUPRIM_OUT_OF_RANGE, "'a' needs 18 elements, but its view has 17"},
      {{integer(1), integer(-3), view(18)}, GPUPRIM_OUT_OF_RANGE, "the extent [w] of 'a' is -3, which is negative"},
      {{integer(INT32_MAX), integer(0), view(0)}, GPUPRIM_OUT_OF_RANGE, "the extent [h + 1] of 'a' overflows its type"},
      {{integer(0), integer(1L << 32), view(1)}, GPUPRIM_OUT_OF_RANGE, "the number of elements of 'a' overflows"},
      {{integer(1L << 31), integer(0), view(0)}, GPUPRIM_INVALID, "'h' is 2147483648, which does not fit in i32"},
      {{{.view_count = 0}, integer(0), view(0)}, GPUPRIM_INVALID, "'h' is missing"},
      {{view(1), integer(3), view(18)}, GPUPRIM_OK, ""},
      {{view(1), integer(3), view(8)}, GPUPRIM_OUT_OF_RANGE, "'a' needs 9 elements, but its view has 8"},
      {{view(2), integer(0), view(0)},
       GPUPRIM_INVALID,
       "'h' is a scalar, but got an array; only a length can be a view, of one integer"},
      {{integer(0), view(1), view(0)},
       GPUPRIM_INVALID,
       "'w' is read from a buffer, so it may be only in an array's first extent, in a form such as [w] or [2 * w + 1]; "
       "that is not so for 'a'"},
      {{integer(0), integer(0), integer(0)}, GPUPRIM_INVALID, "'a' is an array of i32, but got no array"},
      {{integer(0), integer(0), {.view_type = GPUPRIM_U32}},
       GPUPRIM_INVALID,
       "'a' is an array of i32, but got one of u32"},
  };
  struct lang_launch *launch = NULL;
  struct error error;
  for (size_t i = 0; i < COUNT(cases); i++) {
    error.message[0] = 0;
    cr_expect_eq(lang_bind(kernel, 0, cases[i].arguments, 3, &launch, &error), cases[i].status, "case %zu", i);
    cr_expect_str_eq(error.message, cases[i].message);
    free(launch);
  }
  cr_expect_eq(lang_bind(kernel, 0, cases[0].arguments, 2, &launch, &error), GPUPRIM_INVALID);
  cr_expect_str_eq(error.message, "f takes 3 arguments, but got 2");
  lang_free(kernel);
}

Test(lang_bind, a_shape_needs_only_the_scalars_that_it_uses) {
  struct lang_kernel *kernel = compile("int h, int w, int a[(w + 7) / 8][w > 3 ? 3 : w], int b[h]", "");
  const struct lang_argument arguments[4] = {[1] = integer(17)};
  uint64_t shape[LIMIT_RANK];
  struct error error;
  cr_assert_eq(lang_shape(kernel, arguments, 4, 2, shape, &error), GPUPRIM_OK);
  cr_expect(shape[0] == 3 && shape[1] == 3);
  cr_expect_eq(lang_shape(kernel, arguments, 4, 3, shape, &error), GPUPRIM_INVALID);
  cr_expect_str_eq(error.message, "'h' is missing");
  cr_expect_eq(lang_shape(kernel, arguments, 4, 1, shape, &error), GPUPRIM_INVALID);
  cr_expect_eq(lang_shape(kernel, arguments, 4, 4, shape, &error), GPUPRIM_INVALID);
  lang_free(kernel);
}

Test(lang_bind, a_remembered_launch_serves_only_the_same_arguments) {
  struct lang_kernel *kernel = compile("int n, int by, int a[n][32]", EACH "a[i + by][0] = 1;");
  const struct lang_argument cases[][3] = {
      {integer(10), integer(0), view(320)}, {integer(10), integer(1), view(320)},
      {integer(10), integer(0), view(319)}, {integer(10), integer(0), {.view_type = GPUPRIM_U32, .view_count = 320}},
      {view(1), integer(0), view(320)},     {integer(9), integer(0), view(320)}};
  struct lang_memo *memo = NULL;
  for (size_t i = 0; i < 2 * COUNT(cases) * COUNT(cases); i++) {
    const struct lang_argument *arguments = cases[i % 2 ? i / 2 % COUNT(cases) : i / 2 / COUNT(cases)];
    struct lang_launch *fresh = NULL, *again = NULL;
    struct error error;
    cr_assert_eq(lang_rebind(&memo, kernel, 0, arguments, 3, &again, &error),
                 lang_bind(kernel, 0, arguments, 3, &fresh, &error));
    cr_assert(!fresh || (again->cuda_variant == fresh->cuda_variant && again->phases->proved == fresh->phases->proved &&
                         again->phases->iterations == fresh->phases->iterations &&
                         (!again->lengths || (void *)again->lengths == again->phases + 1)));
    free(fresh);
    free(again);
  }
  free(memo);
  lang_free(kernel);
}
