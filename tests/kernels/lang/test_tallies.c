/* Atomics on small arrays, which a GPU's blocks gather in shared memory first. */
#include "kernels/lang/launch.h"
#include "tests/kernels/lang/runner.h"

#include <math.h>
#include <stdlib.h>

static void start(void) { runner_start(""); }
TestSuite(lang_tallies, .init = start, .fini = runner_finish, .timeout = 120);
TestSuite(lang_tallying, .timeout = 120); /* as the others, or Criterion's runner leaks */

enum { N = 30011, BINS = 7 };

/* Of the last phase of a body over `int key[n]`, `int a[bins]` and `long b[bins]`. */
static uint32_t tally_bytes(const char *body, int64_t n, int64_t bins) {
  char text[512];
  snprintf(text, sizeof text, "kernel void f(long n, int bins, const int key[n], int a[bins], long b[bins]) { %s }",
           body);
  const struct lang_argument arguments[] = {{.scalar = gpuprim_int(n)},
                                            {.scalar = gpuprim_int(bins)},
                                            {.view_type = GPUPRIM_I32, .view_count = (uint64_t)n},
                                            {.view_type = GPUPRIM_I32, .view_count = (uint64_t)bins},
                                            {.view_type = GPUPRIM_I64, .view_count = (uint64_t)bins}};
  struct lang_kernel *kernel;
  struct lang_launch *launch;
  struct error error;
  cr_assert(!lang_compile(text, strlen(text), NULL, NULL, &kernel, &error), "%s", error.message);
  cr_assert(!lang_bind(kernel, 0, arguments, COUNT(arguments), &launch, &error), "%s", error.message);
  const uint32_t size_bytes = launch->phases[launch->phase_count - 1].tally_bytes;
  free(launch);
  lang_free(kernel);
  return size_bytes;
}

#define EACH "forall (long i = 0; i < n; i++) "

Test(lang_tallying, an_array_is_copied_if_its_nest_only_combines_into_it_in_one_way) {
  static const struct {
    const char *body;
    uint32_t size_bytes;
  } cases[] = {{EACH "atomic_add(a[key[i]], 1);", 32},
               {EACH "a[key[i]]++;", 32},
               {EACH "{ atomic_max(a[key[i]], i); atomic_xor(b[key[i]], i); }", 32 + 56},
               {EACH "{ atomic_add(a[key[i]], 1); atomic_add(a[0], 1); }", 32},
               {EACH "atomic_add(a[key[i]], b[key[i]]);", 32},
               {EACH "{ atomic_add(a[key[i]], 1); atomic_max(a[0], 1); }", 0},
               {EACH "{ atomic_add(a[key[i]], 1); atomic_add(b[a[key[i]]], 1); }", 56},
               {EACH "atomic_add(a[key[i]], a[key[i]]);", 0},
               {EACH "if (atomic_add(a[key[i]], 1)) atomic_exch(b[0], 1);", 0},
               {"for (int s = 0; s < 3; s++) " EACH "atomic_add(a[key[i]], 1);", 0}};
  for (size_t i = 0; i < COUNT(cases); i++)
    cr_expect_eq(tally_bytes(cases[i].body, 1 << 24, BINS), cases[i].size_bytes, "%s", cases[i].body);
}

Test(lang_tallying, copies_must_fit_beside_the_teams_own_memory_and_save_atomics) {
  static const char flat[] = EACH "atomic_add(a[key[i]], 1);";
  cr_expect_eq(tally_bytes(flat, 1 << 26, 8192), 32768);
  cr_expect_eq(tally_bytes(flat, 1 << 26, 8193), 0);
  cr_expect_eq(tally_bytes(flat, 1000, 2000), 0);
  static const char teams[] = "teams (long t = 0; t < n / 65536; t++) { shared int own[4096]; own[0] = 1;"
                              "threads (int i = 0; i < 65536; i++) atomic_add(a[key[t * 65536 + i]], own[i % 4096]); }";
  cr_expect_eq(tally_bytes(teams, 1 << 26, 7936), 31744);
  cr_expect_eq(tally_bytes(teams, 1 << 26, 7937), 0);
}

static int key[N];

/* One key is out of range, and the last bin gets none. */
static void draw_keys(void) {
  for (size_t i = 0; i < N; i++)
    key[i] = i == N / 2 ? BINS : (int)(next_random() % (BINS - 1));
}

#define INTEGER_TEST(T, TYPE)                                                                                          \
  Test(lang_tallies, every_atomic_on_##T##_combines_with_what_was_there) {                                             \
    static T x[N];                                                                                                     \
    T got[6][BINS], expected[6][BINS];                                                                                 \
    source =                                                                                                           \
        "kernel void f(int n, int bins, const int key[n], const " #T " x[n], " #T " a[bins], " #T " b[bins],"          \
        " " #T " c[bins], " #T " d[bins], " #T " e[bins], " #T " g[bins]) { forall (int i = 0; i < n; i++) {"          \
        "atomic_add(a[key[i]], x[i]); atomic_min(b[key[i]], x[i]); atomic_max(c[key[i]], x[i]);"                       \
        "atomic_and(d[key[i]], x[i] | ~0xff); atomic_or(e[key[i]], x[i] & 0xff); atomic_xor(g[key[i]], x[i]); }}";     \
    choose_portable("f");                                                                                              \
    draw_keys();                                                                                                       \
    for (size_t i = 0; i < 6UL * BINS; i++)                                                                            \
      got[i / BINS][i % BINS] = expected[i / BINS][i % BINS] = (T)next_random();                                       \
    for (size_t i = 0; i < N; i++) {                                                                                   \
      const T value = x[i] = (T)next_random();                                                                         \
      const int k = key[i];                                                                                            \
      if (k == BINS)                                                                                                   \
        continue;                                                                                                      \
      expected[0][k] = (T)((uint64_t)expected[0][k] + (uint64_t)value);                                                \
      expected[1][k] = value < expected[1][k] ? value : expected[1][k];                                                \
      expected[2][k] = value > expected[2][k] ? value : expected[2][k];                                                \
      expected[3][k] &= value | ~(T)0xff;                                                                              \
      expected[4][k] |= value & 0xff;                                                                                  \
      expected[5][k] ^= value;                                                                                         \
    }                                                                                                                  \
    assert_result(RUN(INT(N), INT(BINS), ARRAY(I32, key), ARRAY(TYPE, x), ARRAY(TYPE, got[0]), ARRAY(TYPE, got[1]),    \
                      ARRAY(TYPE, got[2]), ARRAY(TYPE, got[3]), ARRAY(TYPE, got[4]), ARRAY(TYPE, got[5])),             \
                  GPUPRIM_BAD_INDEX, "'a'");                                                                           \
    assert_same(got, expected);                                                                                        \
  }

INTEGER_TEST(int32_t, I32)
INTEGER_TEST(uint32_t, U32)
INTEGER_TEST(int64_t, I64)
INTEGER_TEST(uint64_t, U64)

Test(lang_tallies, floats_keep_signed_zeros_and_nans_beside_a_reduction) {
  source = "kernel void f(int n, const int key[n], const float x[n], float sums[7], double least[7], long total[1]) {"
           "  forall (int i = 0; i < n; i++) if (key[i] < 7) {"
           "    atomic_add(sums[key[i]], x[i]); atomic_min(least[key[i]], x[i]); reduce_sum(total[0], key[i]); } }";
  choose("f");
  draw_keys();
  static float x[N];
  float sums[BINS], expected_sums[BINS];
  double least[BINS] = {1, 1, 1, 1, 1, 1, 1};
  long total[1] = {0}, expected_total = 0;
  for (size_t k = 0; k < BINS; k++)
    sums[k] = expected_sums[k] = -0.0F;
  for (size_t i = 0; i < N; i++) {
    x[i] = key[i] == 0 ? -0.0F : key[i] == 1 ? 0 : key[i] == 2 && i % 1000 < 50 ? NAN : (float)(i % 17) - 8;
    if (key[i] < BINS) {
      expected_sums[key[i]] += x[i];
      expected_total += key[i];
    }
  }
  assert_ran(RUN(INT(N), ARRAY(I32, key), ARRAY(F32, x), ARRAY(F32, sums), ARRAY(F64, least), ARRAY(I64, total)));
  cr_assert(isnan(sums[2]) && isnan(least[2]));
  sums[2] = expected_sums[2] = 0;
  least[2] = 0;
  assert_same(sums, expected_sums);
  assert_same(least, ((double[]){-0.0, 0, 0, -8, -8, -8, 1}));
  cr_assert_eq(total[0], expected_total);
}

Test(lang_tallies, teams_that_share_a_block_count_once_for_each_thread_or_for_the_team) {
  source = "kernel void f(int n, int rows, long counts[rows][3], unsigned visits[2]) {"
           "  teams (int t = 0; t < n; t++) {"
           "    atomic_add(visits[t % 2], 1);"
           "    threads (int x = 0; x < 128; x++) atomic_add(counts[x % rows][t % 3], -1); } }";
  choose_portable("f");
  enum { TEAMS = 1030 };
  long counts[5][3] = {0}, expected[5][3] = {0};
  unsigned visits[2] = {0};
  for (int i = 0; i < TEAMS * 128; i++)
    expected[i % 128 % 4][i / 128 % 3]--;
  assert_ran(RUN(INT(TEAMS), INT(4), ARRAY(I64, counts), ARRAY(U32, visits)));
  assert_same(counts, expected);
  assert_same(visits, ((unsigned[]){TEAMS / 2, TEAMS / 2}));
}

Test(lang_tallies, a_length_from_a_buffer_may_shorten_the_array) {
  source = "kernel void f(int n, int bins, const int key[n], int counts[bins]) {"
           "  forall (int i = 0; i < n; i++) if (key[i] < bins) counts[key[i]]++; }";
  choose_portable("f");
  draw_keys();
  int counts[BINS] = {0}, expected[BINS] = {0};
  for (size_t i = 0; i < N; i++)
    expected[key[i] % BINS] += key[i] < 3;
  assert_ran(RUN(INT(N), ARRAY(I32, (int[]){3}), ARRAY(I32, key), ARRAY(I32, counts)));
  assert_same(counts, expected);
}
