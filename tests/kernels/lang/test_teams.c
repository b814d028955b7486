/* Teams and their policies, helpers, and arrays that are no parameters, through a daemon. */
#include "tests/kernels/lang/runner.h"

#define SAMPLES "tests/kernels/lang/team_samples.h"
#include "tests/kernels/lang/serial.h"

static void start(void) { runner_start(team_samples_text); }
TestSuite(lang_teams, .init = start, .fini = runner_finish, .timeout = 120);

static const gpuprim_launch_options policies[] = {
    {0},
    {.policy = GPUPRIM_DIRECT, .cache_thread_idx = true},
    {.policy = GPUPRIM_LOOP, .team_size = {7, 3, 2}},
    {.team_size = {2, 5}, .policy = GPUPRIM_CACHED, true, true, true, true},
};

Test(lang_teams, a_transpose_through_shared_memory_is_right_under_every_policy) {
  enum { H = 70, W = 131 };
  static float in[H][W], expected[W][H];
  for (size_t i = 0; i < (size_t)H * W; i++)
    in[i / W][i % W] = random_real();
  transpose(H, W, in, expected);
  choose("transpose");
  for (size_t p = 0; p < COUNT(policies); p++) {
    options = policies[p];
    float out[W][H] = {0};
    assert_ran(RUN(INT(H), INT(W), ARRAY(F32, in), ARRAY(F32, out)));
    assert_same(out, expected);
  }
}

Test(lang_teams, a_tiled_product_whose_helpers_hold_threads_loops_matches_the_serial_build) {
  enum { N = 53 };
  static float a[N][N], b[N][N], expected[N][N];
  for (size_t i = 0; i < (size_t)N * N; i++)
    a[i / N][i % N] = random_real(), b[i / N][i % N] = random_real();
  tiled_product(N, a, b, expected);
  choose_portable("tiled_product");
  for (size_t p = 0; p < COUNT(policies); p++) {
    options = policies[p];
    float c[N][N] = {0};
    assert_ran(RUN(INT(N), ARRAY(F32, a), ARRAY(F32, b), ARRAY(F32, c)));
    assert_same(c, expected);
  }
}

Test(lang_teams, shallow_nests_and_the_statements_between_them_take_effect_once) {
  enum { N = 41 };
  static double basis[POINTS * DOFS], in[N * DOFS * DOFS * DOFS], out[N][DOFS][DOFS][POINTS];
  static double expected[N][DOFS][DOFS][POINTS];
  static long visits[N][POINTS + 1], expected_visits[N][POINTS + 1];
  for (size_t i = 0; i < COUNT(in); i++)
    basis[i % COUNT(basis)] = random_real(), in[i] = random_real();
  for (int i = 0; i < N; i++)
    visits[i][POINTS] = expected_visits[i][POINTS] = i;
  choose_portable("elements");
  for (size_t p = 0; p < COUNT(policies); p++) {
    options = policies[p];
    elements(N, (void *)basis, (void *)in, expected, expected_visits);
    assert_ran(RUN(INT(N), ARRAY(F64, basis), ARRAY(F64, in), ARRAY(F64, out), ARRAY(I64, visits)));
    assert_same(out, expected);
    assert_same(visits, expected_visits);
  }
}

Test(lang_teams, an_inner_threads_loop_keeps_its_serial_meaning_beside_other_statements) {
  enum { N = 9 };
  int a[N * 64], expected[N * 64];
  for (size_t i = 0; i < COUNT(a); i++)
    a[i] = expected[i] = (int)(next_random() % 1000);
  imperfect(N, (void *)expected);
  choose("imperfect");
  assert_ran(RUN(INT(N), ARRAY(I32, a)));
  assert_same(a, expected);
}

Test(lang_teams, helpers_take_parts_of_an_array_of_six_dimensions_and_return_early) {
  enum { N = 13 };
  static int a[2 * N * 3 * N * 2], expected[COUNT(a)];
  for (size_t i = 0; i < COUNT(a); i++)
    a[i] = expected[i] = (int)(next_random() % 7);
  six(N, (void *)expected);
  choose("six");
  assert_ran(RUN(INT(N), ARRAY(I32, a)));
  assert_same(a, expected);
}

Test(lang_teams, shared_and_local_arrays_start_at_zero_every_time) {
  static int out[3000][64];
  choose("leftovers");
  for (int launch = 0; launch < 2; launch++)
    assert_ran(RUN(INT(COUNT(out)), ARRAY(I32, out)));
  for (size_t i = 0; i < COUNT(out) * 64; i++)
    if (out[i / 64][i % 64] != 4)
      cr_assert_fail("element %zu is %d", i, out[i / 64][i % 64]);
}

Test(lang_teams, a_bad_index_into_any_kind_of_array_is_named_and_harms_nothing) {
  static const struct {
    const char *cause;
    int out[4];
  } cases[] = {
      {"index of 'own' is out of range: it must be at least 0 and below 4", {11, 101, 1, 1}},
      {"second index of 'common' is out of range: it must be at least 0 and below 2", {11, 101, 1, 1}},
      {"atomic_add(out[", {10, 100, 0, 0}},
      {"index of 'weights' is out of range: it must be at least 0 and below 3", {11, 101, 1, 1}},
      {"+= 10;", {2, 102, 2, 2}},
      {"reduce_sum(out[", {12, 2, 2, 2}},
      {"first index of 'common'", {12, 102, 2, 2}},
  };
  static const long shifts[] = {-4, 4, 1L << 32, LONG_MIN};
  choose("stray");
  for (size_t i = 0; i < COUNT(cases) * COUNT(shifts); i++) {
    int out[4] = {0};
    const size_t which = i / COUNT(shifts);
    assert_result(RUN(INT((long)which), INT(shifts[i % COUNT(shifts)]), ARRAY(I32, out)), GPUPRIM_BAD_INDEX,
                  cases[which].cause);
    assert_same(out, cases[which].out);
  }
}

Test(lang_teams, a_bad_index_in_each_of_six_dimensions_is_named) {
  static const char *const ordinals[] = {"first", "second", "third", "fourth", "fifth", "sixth"};
  source = "kernel void f(const int i[6], int a[2][2][2][2][2][2]) { a[i[0]][i[1]][i[2]][i[3]][i[4]][i[5]] = 1; }";
  choose("f");
  for (size_t k = 0; k < 2 * COUNT(ordinals); k++) {
    int indices[6] = {0}, a[64] = {0};
    indices[k / 2] = k % 2 ? 2 : -1;
    assert_result(RUN(ARRAY(I32, indices), ARRAY(I32, a)), GPUPRIM_BAD_INDEX, ordinals[k / 2]);
    assert_same(a, ((int[64]){0}));
  }
}

Test(lang_teams, indices_past_32_bits_are_exact) {
  source = "kernel void f(long base, long out[3][5], long sum[1]) {\n"
           "  teams (long t = base; t < base + 3; t++)\n"
           "    threads (long i = t; i < t + 5; i++) { out[t - base][i - t] = i; reduce_sum(sum[0], i); } }";
  static const long bases[] = {7, INT_MAX - 3, -(1L << 40), 1L << 58};
  choose("f");
  for (size_t k = 0; k < COUNT(bases); k++) {
    long out[15] = {0}, sum[1] = {0};
    assert_ran(RUN(INT(bases[k]), ARRAY(I64, out), ARRAY(I64, sum)));
    for (long i = 0; i < 15; i++)
      cr_assert_eq(out[i], bases[k] + i / 5 + i % 5);
    cr_assert_eq(sum[0], 15 * (bases[k] + 3));
  }
}

Test(lang_teams, halves_are_read_as_floats_and_rounded_once_when_stored) {
  source = "kernel void f(float16_t s, const double x[6], float16_t h[6], bfloat16_t b[6], float sums[6]) {\n"
           "  forall (int i = 0; i < 6; i++) { h[i] = x[i]; b[i] = x[i]; sums[i] = h[i] * s - b[i]; } }";
  double x[] = {1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, -1 - 0x1p-8 - 0x1p-40, 65520, 0x1p-24, -3};
  uint16_t h[6] = {0}, b[6] = {0};
  float sums[6] = {0};
  choose_portable("f");
  assert_ran(RUN(INT(2), ARRAY(F64, x), ARRAY(F16, h), ARRAY(BF16, b), ARRAY(F32, sums)));
  assert_same(h, ((uint16_t[]){0x3c00, 0x3c01, 0xbc04, 0x7c00, 0x0001, 0xc200}));
  assert_same(b, ((uint16_t[]){0x3f80, 0x3f80, 0xbf81, 0x4780, 0x3380, 0xc040}));
  assert_same(sums, ((float[]){1, 1 + 0x1p-9F, -1, INFINITY, 0x1p-24F, -3}));
}

Test(lang_teams, a_policy_that_cannot_run_the_kernel_is_refused_before_anything_runs) {
  static const struct {
    gpuprim_launch_options options;
    gpuprim_status status;
    const char *cause;
  } cases[] = {
      {{.policy = GPUPRIM_DIRECT, .team_size = {32, 31}}, GPUPRIM_INVALID, "31 threads, but it may have 32 iterations"},
      {{.policy = GPUPRIM_CACHED}, GPUPRIM_INVALID, "does not cache either"},
      {{.policy = GPUPRIM_CACHED, .cache_thread_idx = true}, GPUPRIM_INVALID, "does not cache blockDim"},
      {{.policy = GPUPRIM_CACHED, .cache_block_dim = true}, GPUPRIM_INVALID, "does not cache threadIdx"},
      {{.team_size = {32, 33}}, GPUPRIM_LIMIT, "at most 1024 threads"},
      {{.team_size = {1, 1, 65}}, GPUPRIM_LIMIT, "64 along z"},
      {{.team_size = {1U << 31, 1U << 31, 4}}, GPUPRIM_LIMIT, "too large"},
      {{.policy = 99}, GPUPRIM_INVALID, "99 is not a policy"},
  };
  float in[1] = {1}, out[1] = {0};
  choose("transpose");
  for (size_t i = 0; i < COUNT(cases); i++) {
    options = cases[i].options;
    assert_result(RUN(INT(1), INT(1), ARRAY(F32, in), ARRAY(F32, out)), cases[i].status, cases[i].cause);
  }
  cr_assert(out[0] == 0);
}

Test(lang_teams, a_description_has_the_needs_and_the_code_of_its_policy) {
  static const char *const marks[COUNT(policies)] = {"for (int turn = 0; turn < 4;", "= context.thread_idx.x;",
                                                     "+= (i32)blockDim.x)", "+= (i32)context.block_dim.x)"};
  choose("transpose");
  for (size_t p = 0; p < COUNT(policies); p++) {
    options = policies[p];
    char *code = NULL;
    assert_ok(gpuprim_kernel_code(gpu, function, GPUPRIM_CUDA_CODE, &code, &options, NULL));
    for (size_t i = 0; i < COUNT(marks); i++)
      cr_expect(i == p ? !!strstr(code, marks[i]) : i == 1 || !strstr(code, marks[i]), "policy %zu, mark %zu", p, i);
    free(code);
  }
  gpuprim_description description;
  assert_ok(gpuprim_kernel_describe(gpu, function, &description, NULL, NULL));
  cr_expect(testing_on_gpu() ? description.registers > 0 : !description.registers && !description.shared_bytes);
  char *code = NULL;
  assert_fails(gpuprim_kernel_code(gpu, function, GPUPRIM_NO_CODE, &code, NULL, NULL), GPUPRIM_INVALID, "language");
}

Test(lang_teams, the_time_limit_stops_a_loop_round_barriers) { assert_stops("long_barriers", 30000000); }
Test(lang_teams, the_time_limit_stops_one_thread_while_its_team_waits) { assert_stops("one_long_thread", 100000000); }
Test(lang_teams, the_time_limit_stops_a_long_threads_loop) { assert_stops("long_threads", 20000000000); }
Test(lang_teams, the_time_limit_stops_a_vast_number_of_teams) { assert_stops("many_teams", 2000000000); }
