/* Reductions and atomics through a daemon. */
#include "tests/kernels/lang/runner.h"

#define SAMPLES "tests/kernels/lang/team_samples.h"
#include "tests/kernels/lang/serial.h"

static void start(void) { runner_start(team_samples_text); }
TestSuite(lang_reductions, .init = start, .fini = runner_finish, .timeout = 120);

/* The order that docs/kernels.md gives, written out. */
static float fold_team(const float *lanes, size_t count) {
  float total = -0.0F;
  for (size_t first = 0; first < count; first += 32) {
    float warp[32];
    for (size_t i = 0; i < 32; i++)
      warp[i] = first + i < count ? lanes[first + i] : -0.0F;
    for (size_t half = 16; half; half /= 2)
      for (size_t i = 0; i < half; i++)
        warp[i] += warp[i + half];
    total += warp[0];
  }
  return total;
}

static float sum_by_lanes(const float *values, size_t count, size_t lane_count) {
  float lanes[256];
  for (size_t lane = 0; lane < lane_count; lane++) {
    lanes[lane] = -0.0F;
    for (size_t i = lane; i < count; i += lane_count)
      lanes[lane] += values[i];
  }
  return fold_team(lanes, lane_count);
}

Test(lang_reductions, integer_reductions_combine_into_what_is_there_at_every_size) {
  static int x[1100003];
  static const long sizes[] = {0, 1, 257, 1024, 4097, 70001, COUNT(x)};
  for (size_t i = 0; i < COUNT(x); i++)
    x[i] = (int)next_random();
  choose("statistics");
  for (size_t i = 0; i < COUNT(sizes); i++) {
    long sum[] = {5}, expected_sum[] = {5};
    int extremes[] = {7, -7}, expected_extremes[] = {7, -7};
    unsigned odd[] = {1}, expected_odd[] = {1};
    statistics(sizes[i], x, expected_sum, expected_extremes, expected_odd);
    assert_ran(RUN(INT(sizes[i]), ARRAY(I32, x), ARRAY(I64, sum), ARRAY(I32, extremes), ARRAY(U32, odd)));
    cr_assert(*sum == *expected_sum && *odd == *expected_odd, "%ld elements", sizes[i]);
    assert_same(extremes, expected_extremes);
  }
}

Test(lang_reductions, a_length_from_a_buffer_is_clamped_to_the_views) {
  static int x[50000];
  static const long lengths[][2] = {{LONG_MIN, 0}, {-1, 0}, {0, 0}, {777, 777}, {50001, 50000}, {1L << 32, 50000}};
  for (size_t i = 0; i < COUNT(x); i++)
    x[i] = 3;
  int extremes[2] = {0};
  unsigned odd[1] = {0};
  choose("statistics");
  for (size_t i = 0; i < COUNT(lengths); i++) {
    long n[] = {lengths[i][0]}, sum[1] = {0};
    assert_ran(RUN(ARRAY(I64, n), ARRAY(I32, x), ARRAY(I64, sum), ARRAY(I32, extremes), ARRAY(U32, odd)));
    cr_expect_eq(sum[0], 3 * lengths[i][1], "%ld", n[0]);
  }
  for (gpuprim_type type = GPUPRIM_I8; type <= GPUPRIM_U64; type++) {
    long ones = -1, sum[1] = {0};
    const struct argument n = {.type = type, .data = &ones, .size_bytes = gpuprim_type_size(type)};
    assert_ran(RUN(n, ARRAY(I32, x), ARRAY(I64, sum), ARRAY(I32, extremes), ARRAY(U32, odd)));
    cr_expect_eq(sum[0], type < GPUPRIM_U8 ? 0 : type == GPUPRIM_U8 ? 3 * 255 : 3 * 50000);
  }
}

Test(lang_reductions, a_length_from_a_buffer_that_would_leave_out_a_part_of_a_longer_view_fails) {
  source = "kernel void f(int8_t n, const int x[n], int y[n + 1]) { forall (int i = 0; i < n; i++) y[i + 1] = x[i]; }";
  choose("f");
  int x[] = {1, 2, 3, 4}, few[3] = {0}, enough[5] = {0}, many_x[200] = {0}, many_y[201] = {0};
  assert_ran(RUN(ARRAY(I64, (long[]){2}), ARRAY(I32, x), ARRAY(I32, few)));
  assert_same(few, ((int[]){0, 1, 2}));
  assert_result(RUN(ARRAY(I64, (long[]){3}), ARRAY(I32, x), ARRAY(I32, few)), GPUPRIM_OUT_OF_RANGE,
                "'y' is too short for its extent [n + 1]");
  assert_result(RUN(ARRAY(I64, (long[]){5}), ARRAY(I32, x), ARRAY(I32, many_y)), GPUPRIM_OUT_OF_RANGE, "'x' is too");
  assert_result(RUN(ARRAY(I64, (long[]){128}), ARRAY(I32, many_x), ARRAY(I32, many_y)), GPUPRIM_OUT_OF_RANGE,
                "does not fit in 'n', which is i8");
  assert_ran(RUN(ARRAY(I64, (long[]){9}), ARRAY(I32, x), ARRAY(I32, enough)));
  assert_same(enough, ((int[]){0, 1, 2, 3, 4}));
}

Test(lang_reductions, an_index_past_a_length_from_a_buffer_is_reported_though_the_view_goes_on) {
  source = "kernel void f(long n, const int x[n], int y[4]) { forall (int i = 0; i < 4; i++) y[i] = x[i]; }";
  choose("f");
  int x[] = {1, 2, 3, 4}, y[4] = {0};
  assert_ran(RUN(ARRAY(I64, (long[]){4}), ARRAY(I32, x), ARRAY(I32, y)));
  assert_same(y, x);
  assert_result(RUN(ARRAY(I64, (long[]){3}), ARRAY(I32, x), ARRAY(I32, y)), GPUPRIM_BAD_INDEX, "below n");
  assert_same(y, ((int[]){1, 2, 3, 0}));
}

/* Every sum is exact, or has one term, so the order does not matter. */
Test(lang_reductions, float_atomics_keep_subnormal_terms_elements_and_sums) {
  source = "kernel void f(int n, const int key[n], const float x[n], float sums[9]) {"
           "  forall (int i = 0; i < n; i++) atomic_add(sums[key[i]], x[i]);"
           "}";
  choose("f");
  enum { N = 200000 };
  static const float cases[][2] = {
      {0, 0x1p-149F}, {0x1p-130F, 0x1p-125F},    {0x1.8p-126F, -0x1p-126F},      {0x1p-140F, 0},
      {-0.0F, 0},     {-0x1.8p-127F, 0x1p-102F}, {0x1.fffffep-104F, -0x1p-103F}, {-0x1.fffffcp-127F, 0x1p-101F}};
  static int key[N];
  static float x[N];
  float sums[COUNT(cases) + 1] = {0}, expected[COUNT(sums)] = {0};
  for (size_t i = 0; i < N; i++) {
    key[i] = (int)(i < COUNT(cases) ? i : COUNT(cases));
    x[i] = i < COUNT(cases) ? cases[i][1] : (float)(next_random() % 64) * 0x1p-149F;
    if (i < COUNT(cases))
      sums[i] = expected[i] = cases[i][0];
    expected[key[i]] += x[i];
  }
  assert_ran(RUN(INT(N), ARRAY(I32, key), ARRAY(F32, x), ARRAY(F32, sums)));
  assert_same(sums, expected);
}

Test(lang_reductions, a_float_sum_has_one_order_on_every_device) {
  enum { TILE_ITERATIONS = 4096 };
  static float x[1025 * TILE_ITERATIONS + 77], squares[COUNT(x)], parts[1024];
  static const size_t sizes[] = {0, 3, 1000, 9000, 300000, COUNT(x)};
  for (size_t i = 0; i < COUNT(x); i++)
    x[i] = random_real(), squares[i] = x[i] * x[i];
  choose_portable("real_statistics");
  for (size_t i = 0; i < COUNT(sizes); i++) {
    const size_t n = sizes[i], part = n == COUNT(x) ? 2 * TILE_ITERATIONS : TILE_ITERATIONS;
    float results[] = {99, INFINITY, -INFINITY}, expected[] = {99, INFINITY, -INFINITY};
    real_statistics((long)n, x, expected);
    for (size_t first = 0; first < n; first += part)
      parts[first / part] = sum_by_lanes(squares + first, n - first < part ? n - first : part, 256);
    expected[0] = 0 + sum_by_lanes(parts, (n + part - 1) / part, 256);
    assert_ran(RUN(INT((long)n), ARRAY(F32, x), ARRAY(F32, results)));
    assert_same(results, expected);
  }
}

Test(lang_reductions, extremes_keep_nan_and_order_the_zeros) {
  static float x[5000];
  float results[3] = {0};
  choose("real_statistics");
  x[4321] = -0.0F;
  assert_ran(RUN(INT(COUNT(x)), ARRAY(F32, x), ARRAY(F32, results)));
  assert_same(results, ((float[]){0, -0.0F, 0}));
  x[1234] = NAN;
  assert_ran(RUN(INT(COUNT(x)), ARRAY(F32, x), ARRAY(F32, results)));
  cr_assert(isnan(results[1]) && isnan(results[2]));
}

Test(lang_reductions, sums_of_a_team_depend_on_its_size_and_not_on_the_policy) {
  enum { N = 100, X = 4, Y = 3, Z = 3, TEAM = X * Y * Z };
  static float x[N][7][11];
  float expected[N];
  for (size_t t = 0; t < N; t++) {
    float lanes[TEAM] = {0};
    for (size_t y = 0; y < 7; y++)
      for (size_t i = 0; i < 11; i++)
        lanes[y % ((size_t)Y * Z) * X + i % X] += x[t][y][i] = random_real();
    expected[t] = fold_team(lanes, TEAM);
  }
  choose_portable("team_sums");
  for (int loops = 0; loops < 2; loops++) {
    float sums[N] = {0}, total[1] = {0};
    options = (gpuprim_launch_options){.team_size = {X, Y, Z}, .policy = loops ? GPUPRIM_LOOP : GPUPRIM_AUTO_POLICY};
    assert_ran(RUN(INT(N), ARRAY(F32, x), ARRAY(F32, sums), ARRAY(F32, total)));
    assert_same(sums, expected);
    cr_assert_eq(total[0], sum_by_lanes(expected, N, TEAM));
  }
}

Test(lang_reductions, a_team_reduces_rows_whose_lengths_come_from_an_array) {
  enum { N = 60, M = 600 * N };
  static int row[N + 1];
  static long value[M], sums[N], expected[N], extremes[2], expected_extremes[2];
  for (size_t i = 0; i < N; i++)
    row[i + 1] = row[i] + (i % 4 ? (int)(next_random() % 600) : 0);
  for (size_t i = 0; i < M; i++)
    value[i] = (long)(next_random() % 2000001) - 1000000;
  row_sums(N, M, row, value, expected, expected_extremes);
  choose("row_sums");
  assert_ran(RUN(INT(N), INT(M), ARRAY(I32, row), ARRAY(I64, value), ARRAY(I64, sums), ARRAY(I64, extremes)));
  assert_same(sums, expected);
  assert_same(extremes, expected_extremes);
  options.policy = GPUPRIM_DIRECT;
  assert_result(RUN(INT(N), INT(M), ARRAY(I32, row), ARRAY(I64, value), ARRAY(I64, sums), ARRAY(I64, extremes)),
                GPUPRIM_INVALID, "not known before the launch");
}

Test(lang_reductions, a_nest_may_read_other_elements_of_the_array_that_it_reduces_into) {
  static double x[3000], expected[COUNT(x)], scalars[] = {6, 3, 1}, expected_scalars[] = {6, 3, 1};
  choose("scale_and_sum");
  for (int round = 0; round < 2; round++) {
    scale_and_sum(COUNT(x), expected_scalars, expected);
    assert_ran(RUN(INT(COUNT(x)), ARRAY(F64, scalars), ARRAY(F64, x)));
    assert_same(x, expected);
    assert_same(scalars, expected_scalars);
  }
}

Test(lang_reductions, integer_atomics_on_shared_and_global_arrays_lose_nothing) {
  static uint8_t x[100003];
  static unsigned bins[256], expected[256];
  static long extremes[256][2], expected_extremes[256][2];
  for (size_t i = 0; i < COUNT(x); i++)
    x[i] = (uint8_t)(next_random() >> 8 & next_random());
  histogram(COUNT(x), x, expected, expected_extremes);
  choose_portable("histogram");
  assert_ran(RUN(INT(COUNT(x)), ARRAY(U8, x), ARRAY(U32, bins), ARRAY(I64, extremes)));
  assert_same(bins, expected);
  assert_same(extremes, expected_extremes);
}

Test(lang_reductions, float_atomics_run_by_default_and_are_refused_where_results_must_repeat) {
  enum { N = 50000 };
  double sums[4] = {0}, expected[4] = {0};
  float extremes[] = {INFINITY, 0}, expected_extremes[] = {INFINITY, 0};
  uint64_t count[1] = {0};
  real_atomics(N, expected, expected_extremes, (uint64_t[1]){0});
  choose("real_atomics");
  assert_ran(RUN(INT(N), ARRAY(F64, sums), ARRAY(F32, extremes), ARRAY(U64, count)));
  assert_same(sums, expected);
  assert_same(extremes, expected_extremes);
  cr_assert_eq(count[0], N);
  for (gpuprim_determinism level = GPUPRIM_RUN_TO_RUN; level <= GPUPRIM_GPU_TO_GPU; level++)
    assert_fails(gpuprim_launch(gpu, function, NULL, 0, NULL, &(gpuprim_env){.determinism = level}),
                 GPUPRIM_UNSUPPORTED, "float atomics take effect in any order");
}

Test(lang_reductions, one_that_the_time_limit_stops_shows_no_leftovers_and_spares_the_next) {
  unsigned out[1000] = {0};
  choose("long_sum");
  assert_result(RUN_FOR(20, INT(testing_on_gpu() ? 500000000000 : 0), ARRAY(U32, out)), GPUPRIM_TIME_LIMIT, "20 ms");
  cr_assert_lt(out[0], 1000);
  out[0] = 0;
  assert_ran(RUN(INT(100000), ARRAY(U32, out)));
  cr_assert_eq(out[0], 999);
}
