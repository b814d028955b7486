/* Loops and conditions round nests, atomics that give a value, team scans, and switch, through a daemon. */
#include "tests/kernels/lang/runner.h"

#define SAMPLES "tests/kernels/lang/solver_samples.h"
#include "tests/kernels/lang/serial.h"

static void start(void) { runner_start(solver_samples_text); }
TestSuite(lang_solvers, .init = start, .fini = runner_finish, .timeout = 120);

Test(lang_solvers, nests_whose_ranges_follow_a_loop_match_the_serial_build) {
  enum { N = 47 };
  static double a[N][N], expected[N][N];
  for (size_t i = 0; i < (size_t)N * N; i++)
    a[i / N][i % N] = expected[i / N][i % N] = random_real() + (i / N == i % N ? 9000.0 : 0);
  eliminate(N, expected);
  choose_portable("eliminate");
  assert_ran(RUN(INT(N), ARRAY(F64, a)));
  assert_same(a, expected);
}

Test(lang_solvers, every_jump_round_a_nest_goes_where_it_does_in_the_serial_build) {
  enum { N = 5003 };
  choose("wander");
  for (int way = 0; way < 12; way += 2) {
    static long a[N], expected[N];
    long steps[40] = {0}, expected_steps[40] = {0};
    for (size_t i = 0; i < N; i++)
      a[i] = expected[i] = (long)(next_random() % 1000);
    wander(N, way, expected, expected_steps);
    assert_ran(RUN(INT(N), INT(way), ARRAY(I64, a), ARRAY(I64, steps)));
    assert_same(a, expected);
    assert_same(steps, expected_steps);
  }
}

Test(lang_solvers, a_condition_on_data_picks_the_nests_of_a_small_or_a_large_launch) {
  choose("branch");
  for (int i = 0; i < 6; i++) {
    static int a[30000], expected[COUNT(a)];
    const int n = i < 3 ? 9 : (int)COUNT(a);
    for (size_t k = 0; k < COUNT(a); k++)
      a[k] = expected[k] = i % 3 - 1 + (int)k;
    branch(n, expected);
    assert_ran(RUN(INT(n), ARRAY(I32, a)));
    assert_same(a, expected);
  }
}

Test(lang_solvers, every_kind_of_nest_runs_in_a_loop_with_teams_of_up_to_256) {
  enum { N = 21, STEPS = 3 };
  static const gpuprim_launch_options policies[] = {
      {0}, {.policy = GPUPRIM_LOOP, .team_size = {3, 2, 7}, .cache_block_idx = true}, {.team_size = {16, 16, 1}}};
  struct {
    unsigned a[N][35], total[STEPS];
    float bins[4];
    int order[N];
  } got = {0}, expected;
  choose_portable("every_nest");
  for (size_t p = 0; p < COUNT(policies); p++) {
    options = policies[p];
    for (size_t i = 0; i < (size_t)N * 35; i++)
      got.a[i / 35][i % 35] = (unsigned)next_random();
    expected = got;
    every_nest(N, STEPS, expected.a, expected.bins, expected.total, expected.order);
    assert_ran(
        RUN(INT(N), INT(STEPS), ARRAY(U32, got.a), ARRAY(F32, got.bins), ARRAY(U32, got.total), ARRAY(I32, got.order)));
    cr_assert_arr_eq(&got, &expected, sizeof got, "policy %zu", p);
  }
  options.team_size[2] = 2;
  assert_result(
      RUN(INT(N), INT(STEPS), ARRAY(U32, got.a), ARRAY(F32, got.bins), ARRAY(U32, got.total), ARRAY(I32, got.order)),
      GPUPRIM_LIMIT, "at most 256");
}

/* A GPU's blocks then hold several teams, of which one runs the queue. */
Test(lang_solvers, updates_keep_their_order_beside_a_nest_that_fills_the_device) {
  enum { N = 300007, STEPS = 3 };
  static float x[N], expected[N];
  static int key[N];
  float bins[7] = {0}, expected_bins[7] = {0};
  for (size_t i = 0; i < N; i++)
    x[i] = expected[i] = random_real(), key[i] = (int)(next_random() % 7);
  deposit(N, STEPS, key, expected, expected_bins);
  choose_portable("deposit");
  assert_ran(RUN(INT(N), INT(STEPS), ARRAY(I32, key), ARRAY(F32, x), ARRAY(F32, bins)));
  assert_same(x, expected);
  assert_same(bins, expected_bins);
}

Test(lang_solvers, a_float_sum_has_the_same_bits_in_a_loop_as_in_a_launch_for_each_step) {
  enum { N = 100003, STEPS = 4 };
  static float x[N], expected[N];
  float sums[STEPS] = {0}, sum[1] = {0};
  for (size_t i = 0; i < N; i++)
    x[i] = expected[i] = random_real();
  choose_portable("normalise");
  assert_ran(RUN(INT(N), INT(STEPS), ARRAY(F32, x), ARRAY(F32, sums)));
  choose_portable("normalise_once");
  for (int step = 0; step < STEPS; step++) {
    assert_ran(RUN(INT(N), ARRAY(F32, expected), ARRAY(F32, sum)));
    cr_assert_arr_eq(sum, &sums[step], sizeof sum);
  }
  assert_same(x, expected);
}

Test(lang_solvers, a_solver_that_gets_only_what_another_kernel_leaves_ends_with_the_same_results) {
  enum { N = 70001, STEPS = 300 };
  static unsigned a[2][N], expected[2][N];
  const bool is_fast = testing_on_gpu() && !getenv("GPUPRIM_TEST_SCALE");
  const int steps = is_fast ? STEPS : 5, crowd = is_fast ? 1 << 18 : 1000;
  gpuprim *other = connect_shared();
  gpuprim_kernel *lingering = NULL;
  gpuprim_buffer *buffer = NULL;
  assert_ok(gpuprim_kernel_create(other, &lingering, source, &(gpuprim_kernel_options){.name = "linger"}, NULL));
  assert_ok(gpuprim_buffer_create(other, &buffer, (size_t)crowd * sizeof(unsigned), NULL, NULL));
  const gpuprim_arg args[] = {{.scalar = gpuprim_int(crowd)}, {.array = gpuprim_buffer_view(buffer, GPUPRIM_U32)}};
  choose("rotate");
  for (int round = 0; round < 3; round++) {
    unsigned sums[STEPS] = {0}, expected_sums[STEPS] = {0};
    for (size_t i = 0; i < N; i++)
      a[0][i] = expected[0][i] = (unsigned)next_random();
    rotate(N, steps, expected, expected_sums);
    assert_ok(gpuprim_launch(other, lingering, args, COUNT(args), NULL, &(gpuprim_env){.nosync = true}));
    assert_ran(RUN(INT(N), INT(steps), ARRAY(U32, a), ARRAY(U32, sums)));
    assert_ok(gpuprim_wait(other, NULL, GPUPRIM_FOREVER));
    assert_same(a, expected);
    assert_same(sums, expected_sums);
  }
  gpuprim_disconnect(other);
}

Test(lang_solvers, a_loop_whose_length_is_data_fails_only_by_a_trip_that_it_takes) {
  enum { N = 20 };
  int lengths[N], next[N];
  long sums[N] = {0}, expected[N] = {0};
  for (int i = 0; i < N; i++)
    lengths[i] = i == 3 ? -1 : N - i, next[i] = i + 1;
  chase(N, lengths, next, expected);
  choose("chase");
  assert_ran(RUN(INT(N), ARRAY(I32, lengths), ARRAY(I32, next), ARRAY(I64, sums)));
  assert_same(sums, expected);
  lengths[9]++;
  assert_result(RUN(INT(N), ARRAY(I32, lengths), ARRAY(I32, next), ARRAY(I64, sums)), GPUPRIM_BAD_INDEX, "next[at]");
}

Test(lang_solvers, a_sparse_row_fails_only_if_an_element_that_it_reads_is_out_of_range) {
  enum { ROWS = 6, N = 9000, SHORTER = 8990 };
  static long x[N], y[SHORTER];
  int start[ROWS + 1] = {0, 5, 5, 12, SHORTER, SHORTER + 1, N};
  long sums[ROWS] = {0}, expected[ROWS];
  for (size_t i = 0; i < N; i++)
    x[i] = (long)(next_random() % 1000), y[i % SHORTER] = (long)(next_random() % 1000);
  sum_rows(ROWS, N, SHORTER, start, x, y, expected);
  choose("sum_rows");
#define RUN_ROWS()                                                                                                     \
  RUN(INT(ROWS), INT(N), INT(SHORTER), ARRAY(I32, start), ARRAY(I64, x), ARRAY(I64, y), ARRAY(I64, sums))
  assert_ran(RUN_ROWS());
  assert_same(sums, expected);
  start[ROWS]++;
  assert_result(RUN_ROWS(), GPUPRIM_BAD_INDEX, "'x' is out of range");
  start[ROWS]--, start[0]--;
  assert_result(RUN_ROWS(), GPUPRIM_BAD_INDEX, "'x' is out of range");
}

Test(lang_solvers, an_index_that_a_later_step_takes_out_of_range_fails_and_stores_nothing) {
  int a[6] = {0};
  choose("overrun");
  assert_ran(RUN(INT(6), INT(3), ARRAY(I32, a)));
  assert_ran(RUN(INT(6), INT(0), ARRAY(I32, a)));
  assert_result(RUN(INT(6), INT(5), ARRAY(I32, a)), GPUPRIM_BAD_INDEX, "a[2 * step + i]");
  assert_same(a, ((int[]){0, 0, 1, 1, 2, 2}));
}

Test(lang_solvers, a_loop_round_a_nest_stops_at_the_time_limit_and_the_next_kernel_runs) {
  assert_stops("endless_steps", 1000000000);
  assert_stops("endless_tests", 1000000000);
  cr_assert(strstr(message, "for (long step"), "%s", message);
  assert_stops("endless_step", 1000000000);
  unsigned out[1000] = {0};
  choose("endless_steps");
  assert_ran(RUN(INT(300000), ARRAY(U32, out)));
  cr_assert(out[0] == 299 && out[999] == 299);
}

Test(lang_solvers, atomics_hand_each_value_to_exactly_one_iteration) {
  enum { N = 64 * 300 };
  static long tickets[N];
  static double chain[N + 1];
  static unsigned bits[N / 32 + 1];
  static bool ticket_seen[N], link_seen[N + 1];
  int owner[7] = {-1, -1, -1, -1, -1, -1, -1}, counts[2] = {0};
  long next[1] = {0};
  choose("claim");
  assert_ran(RUN(INT(N), ARRAY(I32, owner), ARRAY(I64, tickets), ARRAY(I64, next), ARRAY(F64, chain), ARRAY(U32, bits),
                 ARRAY(I32, counts)));
  cr_assert(next[0] == N && counts[0] == 7 && counts[1] == N / 2);
  for (int i = 0; i <= N; i++)
    ticket_seen[tickets[i % N]] = link_seen[(int)chain[i]] = true;
  cr_assert(!memchr(ticket_seen, false, sizeof ticket_seen) && !memchr(link_seen, false, sizeof link_seen));
  for (int i = 0; i < 7; i++)
    cr_assert_eq(owner[i] % 7, i);
}

Test(lang_solvers, atomics_give_the_old_values_of_the_serial_build_and_cannot_promise_to_repeat) {
  enum { N = 19 };
  struct {
    long b[N], old_b[N][6];
    float a[N + 1], old_a[N][6];
    unsigned old_c[N][6];
  } got = {0}, expected;
  for (int i = 0; i < N; i++)
    got.a[i] = i % 6 ? random_real() : 3e-40F, got.b[i] = (long)(next_random() % 41) - 20;
  expected = got;
  old_values(N, expected.a, expected.old_a, expected.b, expected.old_b, expected.old_c);
  choose("old_values");
  assert_ran(RUN(INT(N), ARRAY(F32, got.a), ARRAY(F32, got.old_a), ARRAY(I64, got.b), ARRAY(I64, got.old_b),
                 ARRAY(U32, got.old_c)));
  cr_assert_arr_eq(&got, &expected, sizeof got);
  cr_assert_eq(gpuprim_kernel_create(gpu, &function, source, &(gpuprim_kernel_options){.name = "claim"},
                                     &(gpuprim_env){.determinism = GPUPRIM_RUN_TO_RUN}),
               GPUPRIM_UNSUPPORTED);
  cr_assert(strstr(gpuprim_last_error(), "whose value is used"), "%s", gpuprim_last_error());
}

Test(lang_solvers, a_team_scans_a_prefix_with_the_same_bits_whatever_its_size) {
  static const int counts[] = {0, 1, 2, 37, 256, 257, 300};
  float a[3][300], expected_a[3][300];
  int b[3][300], expected_b[3][300];
  choose_portable("scans");
  for (size_t c = 0; c < 2 * COUNT(counts); c++) {
    const int n = counts[c / 2];
    options = c % 2 ? (gpuprim_launch_options){.team_size = {7, 3, 1}} : (gpuprim_launch_options){0};
    for (int t = 0; t < 3; t++)
      for (int k = 0, sum = 0; k < 300; k++) {
        a[t][k] = expected_a[t][k] = random_real();
        sum += b[t][k] = (int)(next_random() % 100);
        expected_b[t][k] = k < n - t ? sum : b[t][k];
      }
    scans(n, expected_a, (int[3][300]){0});
    assert_ran(RUN(INT(n), ARRAY(F32, a), ARRAY(I32, b)));
    assert_same(a, expected_a);
    assert_same(b, expected_b);
  }
  assert_result(RUN(INT(301), ARRAY(F32, a), ARRAY(I32, b)), GPUPRIM_BAD_INDEX, "scan_sum(n, row)");
}

Test(lang_solvers, switch_typedef_and_macros_mean_what_they_do_in_c) {
  long in[40], out[COUNT(in)] = {0}, expected[COUNT(in)] = {0};
  for (long i = 0; i < (long)COUNT(in); i++)
    in[i] = i ? i - 12 : 1L << 40;
  plain_c(COUNT(in), in, expected);
  choose("plain_c");
  assert_ran(RUN(INT(COUNT(in)), ARRAY(I64, in), ARRAY(I64, out)));
  assert_same(out, expected);
}
