/* Races that depend on the data, and what only looks like one. */
#include "kernels/lang/inspect.h"
#include "tests/kernels/lang/support.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

TestSuite(lang_check, .timeout = 60);

static struct lang_race race;
static double reals[4];

/* Runs a body with n = 4, on `own`, in which no index repeats, and on `twice`, in which 2 does. */
static gpuprim_status check(const char *body) {
  char source[1024];
  snprintf(source, sizeof source,
           "kernel void f(int n, const int own[n], const int twice[n], int a[n], int b[n][n], double x[n]) {\n%s }",
           body);
  void *arrays[] = {(int[]){1, 0, 3, 2}, (int[]){0, 2, 1, 2}, (int[4]){0}, (int[16]){0}, reals};
  const struct lang_argument four = {.view_type = GPUPRIM_I32, .view_count = 16};
  const struct lang_argument arguments[] = {{.scalar = {GPUPRIM_SIGNED, {4}}},          four, four, four, four,
                                            {.view_type = GPUPRIM_F64, .view_count = 4}};
  struct lang_kernel *kernel = NULL;
  struct lang_launch *launch = NULL;
  struct error error;
  cr_assert_eq(lang_compile(source, strlen(source), NULL, "f.c", &kernel, &error), GPUPRIM_OK, "%s", error.message);
  cr_assert_eq(lang_bind(kernel, 0, arguments, COUNT(arguments), &launch, &error), GPUPRIM_OK, "%s", error.message);
  for (size_t i = 0; i < COUNT(arrays); i++)
    lang_place(launch, i + 1, arrays[i]);
  const gpuprim_status status = lang_find_race(launch, 50, &race);
  free(launch);
  lang_free(kernel);
  return status;
}

#define EACH "forall (int i = 0; i < n; i++) "
#define TEAMS "teams (int t = 0; t < n; t++) { shared int s[4]; "
#define THREADS "threads (int i = 0; i < n; i++) "

Test(lang_check, a_race_is_named_by_its_element_and_lines_and_its_repair_has_none) {
  static const char *const cases[][3] = {
      {"for (int t = 0; t < 3; t++)" EACH "a[t < 2 ? i : twice[i]] = i;", "a[2]: line 2 writes it",
       "for (int t = 0; t < 3; t++)" EACH "a[t < 2 ? i : own[i]] = i;"},
      {EACH "if (!a[twice[i]] && !atomic_cas(a[twice[i]], 0, 1)) b[0][i] = 1;", "a[2]: line 2 reads it",
       EACH "if (!atomic_cas(a[twice[i]], 0, 1)) atomic_add(a[twice[i]], 1);"},
      {EACH "a[twice[i]] = i;", "a[2]: line 2 writes it, and in another iteration line 2 writes it",
       EACH "a[own[i]] = i;"},
      {EACH "{ int v = a[own[i]];\na[i] = v; }", "a[0]: line 2 reads it, and in another iteration line 3 writes it",
       EACH "b[0][i] = a[own[i]];" EACH "a[i] = b[0][i];"},
      {EACH "{ int v = a[twice[i]];\nif (i == 3) a[twice[i]] = 7; }",
       "a[2]: line 3 writes it, and in another iteration line 2 reads it",
       EACH "{ int v = a[own[i]]; if (i == 3) a[own[i]] = 7; }"},
      {EACH "forall (int j = 0; j < n; j++) b[i][twice[j]] = j;", "b[0][2]",
       EACH "forall (int j = 0; j < own[i] + 1; j++) b[i][twice[j]] = j;"},
      {EACH "if (i < 2) a[twice[i]] = 1; else a[twice[i]] = 2;", "a[2]",
       EACH "if (i < 2) a[twice[i]] = 1; else a[twice[i]] = n - 3;"},
      {EACH "{ a[twice[i]] = 1;\nb[0][i] = i == 1 ? a[2] : 0; }",
       "a[2]: line 2 writes it, and in another iteration line 3 reads it", EACH "if (own[i]) a[0] = 1;"},
      {EACH "{ atomic_add(a[twice[i]], 1);\nb[0][i] = a[own[i] * 0 + 1]; }",
       "a[1]: line 2 updates it, and in another iteration line 3 reads it",
       EACH "{ atomic_add(a[twice[i]], 1); b[0][i] = a[own[i] * 0 + 3]; }"},
      {EACH "{ atomic_add(a[i], 1); atomic_max(a[own[i]], 5); }", "a[1]",
       EACH "{ atomic_add(a[i], 1); atomic_add(a[own[i]], 5); }"},
      {"a[0] = 0;" EACH "{ reduce_sum(a[0], i);\nif (!i) b[0][i] = a[twice[i]]; }",
       "a[0]: line 3 reads it, and in another iteration line 2 reduces into it",
       "a[3] = 0;" EACH "{ reduce_sum(a[3], i); b[0][i] = a[twice[i]]; }"},
      {TEAMS "a[twice[t]] = t; }", "a[2]", TEAMS "a[own[t]] = t; }"},
      {TEAMS THREADS "s[twice[i]] = i; }", "s[2]: line 2 writes it, and in another thread of the team",
       TEAMS THREADS "s[own[i]] = i; }"},
      {TEAMS THREADS "s[i] = i;\n" THREADS "b[t][i] = s[own[i]]; }",
       "s[1]: line 3 reads it, and in another thread of the team line 2 writes it",
       TEAMS THREADS "s[i] = i; barrier();" THREADS "b[t][i] = s[own[i]]; }"},
      {TEAMS THREADS "b[t][own[i]] = i;" THREADS "s[i] = b[t][i]; }", "b[0][0]",
       TEAMS THREADS "b[t][own[i]] = i;" THREADS "s[i] = b[t][own[i]]; }"},
      {TEAMS THREADS "atomic_add(s[twice[i]], 1);" THREADS "b[t][i] = s[own[i]]; }", "s[1]",
       TEAMS THREADS "atomic_add(s[twice[i]], 1); a[t] = 1;" THREADS "b[t][i] = s[own[i]]; }"},
      {TEAMS "for (int k = 0; k < 2; k++) {" THREADS "s[i] = k; barrier();" THREADS "b[t][i] = s[own[i]]; } }", "s[0]",
       TEAMS "for (int k = 0; k < 2; k++) {" THREADS "s[i] = k; barrier();" THREADS
             "b[t][i] = s[own[i]]; barrier(); } }"},
      {TEAMS THREADS "{ reduce_sum(s[0], 1); b[t][i] = s[own[i]]; } }", "s[0]",
       TEAMS THREADS "reduce_sum(s[0], 1);" THREADS "b[t][i] = s[own[i]]; }"},
      {TEAMS THREADS "b[twice[t]][i] = t; }", "b[2][0]",
       TEAMS "const int k = twice[t];" THREADS "reduce_sum(a[k], i); }"},
      {TEAMS THREADS "threads (int j = 0; j < n; j++) s[own[i]] = own[j]; }", "s[1]",
       TEAMS THREADS "for (int j = 0; j < n; j++) s[own[i]] = own[j]; }"},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    cr_assert_eq(check(cases[i][0]), GPUPRIM_OK);
    cr_expect(race.found && strstr(race.later.message, cases[i][1]), "%s: %s", cases[i][0],
              race.found ? race.later.message : "no race");
    cr_assert_eq(check(cases[i][2]), GPUPRIM_OK);
    cr_expect(!race.found, "%s", race.later.message);
  }
}

Test(lang_check, updates_that_give_the_serial_answer_are_no_race) {
  static const char *const bodies[] = {EACH "a[twice[i]] += 1;",
                                       EACH "a[twice[i]] |= 1 << i;",
                                       EACH "x[twice[i]] += 0.5;",
                                       EACH "if (i > a[twice[i]]) a[twice[i]] = i;",
                                       EACH "b[0][a[twice[i] * 0]++] = i;",
                                       TEAMS THREADS "s[twice[i]]++; barrier();" THREADS "b[t][i] = s[i]; }",
                                       TEAMS THREADS "s[i] = i;" THREADS "s[twice[i]] = 2 * s[twice[i]] + i;" THREADS
                                                     "b[t][i] = s[own[i]]; }"};
  for (size_t i = 0; i < COUNT(bodies); i++) {
    cr_assert_eq(check(bodies[i]), GPUPRIM_OK);
    cr_expect(!race.found, "%s", race.later.message);
  }
}

Test(lang_check, a_kernel_that_never_ends_is_stopped) {
  cr_expect_eq(check(EACH "while (own[i] < 9) {}"), GPUPRIM_TIME_LIMIT);
}

Test(lang_check, functions_give_the_values_of_the_c_library) {
#define BOTH(name, ...)                                                                                                \
  {#name "(" #__VA_ARGS__ ")", name(__VA_ARGS__)}, { #name "f(" #__VA_ARGS__ ")", (float)name(__VA_ARGS__) }
#define ONE(f) BOTH(f, 0.75)
#define TWO(f) BOTH(f, 2.75, -1.5)
  /* clang-format off */
  const struct { const char *call; double value; } calls[] = {
      ONE(sqrt), ONE(fabs), ONE(floor), ONE(ceil), ONE(trunc), ONE(round), ONE(rint), ONE(nearbyint), ONE(exp),
      ONE(exp2), ONE(expm1), ONE(cbrt), ONE(log), ONE(log2), ONE(log10), ONE(log1p), ONE(logb), ONE(sin), ONE(cos),
      ONE(tan), ONE(asin), ONE(acos), ONE(atan), ONE(sinh), ONE(cosh), ONE(tanh), ONE(asinh), BOTH(acosh, 2), ONE(atanh),
      ONE(erf), ONE(erfc), ONE(tgamma), ONE(lgamma), TWO(fmod), TWO(remainder), TWO(fdim), TWO(fmin), TWO(fmax),
      TWO(copysign), TWO(pow), TWO(atan2), TWO(hypot), TWO(nextafter), BOTH(ldexp, 3, -2), BOTH(fma, 2, 3, 4),
      {"abs(-n)", 4}, {"labs(n)", 4}, {"isnan(NAN)", 1}, {"isinf(-INFINITY)", 1}, {"isfinite(NAN)", 0}, {"signbit(-0.0)", 1},
      {"signbit(-NAN)", 0}, {"copysign(2, -NAN)", 2}};
  /* clang-format on */
  for (size_t i = 0; i < COUNT(calls); i++) {
    char body[64];
    snprintf(body, sizeof body, "x[0] = %s;", calls[i].call);
    cr_assert_eq(check(body), GPUPRIM_OK);
    cr_expect(fabs(reals[0] - calls[i].value) < 1e-6, "%s", body);
  }
}
