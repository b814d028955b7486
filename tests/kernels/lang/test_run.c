/* Kernels through a daemon. */
#include "tests/kernels/lang/runner.h"

#define SAMPLES "tests/kernels/lang/samples.h"
#include "tests/kernels/lang/serial.h"

static void start(void) { runner_start(samples_text); }
TestSuite(lang_run, .init = start, .fini = runner_finish, .timeout = 120);

Test(lang_run, a_flat_nest_matches_the_serial_build_at_every_size) {
  enum { MOST = 700001 };
  static float a[MOST], b[MOST], c[MOST], expected[MOST];
  static const long sizes[] = {0, 1, 255, 257, 1023, 1024, 1025, 4096, MOST};
  choose_portable("triad");
  for (size_t i = 0; i < MOST; i++)
    b[i] = random_real(), c[i] = random_real();
  for (size_t i = 0; i < COUNT(sizes); i++) {
    const float s = random_real();
    triad(sizes[i], s, expected, b, c);
    assert_ran(RUN(INT(sizes[i]), {.scalar = gpuprim_float(s)}, ARRAY(F32, a), ARRAY(F32, b), ARRAY(F32, c)));
    assert_same(a, expected);
  }
}

Test(lang_run, an_empty_kernel_succeeds) {
  choose("nothing");
  assert_ran(RUN(INT(1)));
}

Test(lang_run, an_iteration_sees_its_own_stores) {
  enum { N = 5000 };
  uint8_t a[N], expected[N];
  short b[N];
  for (size_t i = 0; i < N; i++)
    a[i] = expected[i] = (uint8_t)next_random(), b[i] = (short)next_random();
  update_bytes(N, expected, b);
  choose("update_bytes");
  assert_ran(RUN(INT(N), ARRAY(U8, a), ARRAY(I16, b)));
  assert_same(a, expected);
}

/* ptxas 13.0 fuses the clamp and the comparison wrongly, if it sees both. */
Test(lang_run, a_clamped_integer_equals_its_limit_only_where_it_reached_it) {
  int a[] = {-5, 0, 3, 4, 9}, reached[COUNT(a)] = {0};
  const int clamped[] = {0, 0, 3, 4, 4}, expected[] = {4, 4, 4, 7, 7};
  choose("clamp");
  assert_ran(RUN(INT(COUNT(a)), INT(4), ARRAY(I32, a), ARRAY(I32, reached)));
  assert_same(a, clamped);
  assert_same(reached, expected);
}

Test(lang_run, a_nest_of_two_matches_the_serial_build_with_long_and_short_rows) {
  enum { N = 300000 };
  static double in[N], out[N], expected[N];
  static const int widths[] = {2, 3, 7, 258, 1500, N / 3};
  choose_portable("jacobi");
  for (size_t i = 0; i < N; i++)
    in[i] = random_real();
  for (size_t i = 0; i < COUNT(widths); i++) {
    const int w = widths[i], h = N / w;
    jacobi(h, w, (void *)in, (void *)expected);
    assert_ran(RUN(INT(h), INT(w), ARRAY(F64, in), ARRAY(F64, out)));
    assert_same(out, expected);
  }
}

Test(lang_run, a_stencil_of_three_levels_runs_each_iteration_once_whatever_its_rows) {
  static int in[200000], out[COUNT(in)], expected[COUNT(in)];
  static const int shapes[][3] = {{1, 1, 1}, {300, 1, 300}, {7, 4, 33}, {40, 5, 501}, {3, 10002, 3}, {9, 0, 9}};
  for (size_t i = 0; i < COUNT(in); i++)
    in[i] = (int)(next_random() % 1000);
  choose("slopes");
  for (size_t i = 0; i < COUNT(shapes); i++) {
    const int *shape = shapes[i];
    slopes(shape[0], shape[1], shape[2], (void *)in, (void *)expected);
    assert_ran(RUN(INT(shape[0]), INT(shape[1]), INT(shape[2]), ARRAY(I32, in), ARRAY(I32, out)));
    assert_same(out, expected);
  }
}

Test(lang_run, a_nest_of_three_with_steps_runs_each_iteration_once) {
  static long out[400000], expected[400000];
  static const int shapes[][4] = {{1, 1, 2, 1}, {9, 7, 5, 2}, {50, 80, 100, 1}, {40000, 2, 4, 3}, {3, 1, 30001, 7}};
  choose("lattice");
  for (size_t i = 0; i < COUNT(shapes); i++) {
    const int *shape = shapes[i];
    lattice(shape[0], (size_t)shape[1], (short)shape[2], shape[3], (void *)expected);
    assert_ran(RUN(INT(shape[0]), INT(shape[1]), INT(shape[2]), INT(shape[3]), ARRAY(I64, out)));
    assert_same(out, expected);
  }
}

Test(lang_run, a_nest_may_have_more_iterations_than_32_bits_count) {
  const long h = 4300001, w = 1001;
  long out[2] = {0};
  choose("vast_nest");
  assert_ran(RUN(INT(h), INT(w), ARRAY(I64, out)));
  cr_assert(out[0] == (h - 1) * w - 1 && out[1] == h * w - 1);
}

Test(lang_run, a_matrix_product_matches_the_serial_build) {
  enum { N = 67 };
  static float a[N * N], b[N * N], c[N][N], expected[N][N];
  for (size_t i = 0; i < COUNT(a); i++)
    a[i] = random_real(), b[i] = random_real();
  product(N, a, (void *)b, expected);
  choose_portable("product");
  assert_ran(RUN(INT(N), ARRAY(F32, a), ARRAY(F32, b), ARRAY(F32, c)));
  assert_same(c, expected);
}

Test(lang_run, promotions_conversions_and_literals_are_those_of_c) {
  enum { N = 2000 };
  static long in[N], out[N][COLUMNS], expected[N][COLUMNS];
  for (size_t i = 1; i < N; i++)
    in[i] = (long)next_random() >> i % 4 * 20;
  conversions(N, in, expected);
  choose_portable("conversions");
  assert_ran(RUN(INT(N), ARRAY(I64, in), ARRAY(I64, out)));
  for (size_t i = 0; i < N; i++)
    for (size_t k = 0; k < COLUMNS; k++)
      if (out[i][k] != expected[i][k])
        cr_assert_fail("column %zu of %ld is %ld, not %ld", k, in[i], out[i][k], expected[i][k]);
}

Test(lang_run, loops_and_branches_match_the_serial_build) {
  enum { N = 3000 };
  int in[N] = {0}, out[N] = {0}, expected[N] = {0};
  control(N, expected);
  choose("control");
  assert_ran(RUN(INT(N), ARRAY(I32, in)));
  assert_same(in, expected);
  neighbours(N, in, expected);
  choose("neighbours");
  assert_ran(RUN(INT(N), ARRAY(I32, in), ARRAY(I32, out)));
  assert_same(out, expected);
}

Test(lang_run, bounds_may_depend_on_arrays_and_outer_indices) {
  enum { N = 300, M = 10 * N };
  static int used[] = {N - 5}, row[N + 1], from[M], to[M], low[N][N], expected_to[M], expected_low[N][N];
  for (size_t i = 0; i < N; i++)
    row[i + 1] = row[i] + (int)(next_random() % 11);
  for (size_t i = 0; i < M; i++)
    from[i] = (int)(next_random() % 100000);
  ragged(N, M, used, row, from, expected_to, expected_low);
  choose("ragged");
  assert_ran(RUN(INT(N), INT(M), ARRAY(I32, used), ARRAY(I32, row), ARRAY(I32, from), ARRAY(I32, to), ARRAY(I32, low)));
  assert_same(to, expected_to);
  assert_same(low, expected_low);
}

Test(lang_run, statements_between_nests_take_effect_once_and_in_order) {
  enum { N = 5000 };
  static long a[N], b[N], calls[1], expected_a[N], expected_b[N], expected_calls[1];
  choose("stages");
  for (int round = 0; round < 3; round++) {
    stages(N - round, round != 1, expected_a, expected_b, expected_calls);
    assert_ran(RUN(INT(N - round), INT(round != 1), ARRAY(I64, a), ARRAY(I64, b), ARRAY(I64, calls)));
    assert_same(a, expected_a);
    assert_same(b, expected_b);
    assert_same(calls, expected_calls);
  }
}

Test(lang_run, portable_functions_give_the_bits_of_the_serial_build) {
  enum { N = 1000 };
  static double in[N], out[N][8], expected[N][8];
  static float single[N][8], expected_single[N][8];
  for (int i = 0; i < N; i++)
    in[i] = i < 40 ? (i - 20.0) / 4 : random_real() / 3.0;
  portable_math(N, in, expected, expected_single);
  choose_portable("portable_math");
  assert_ran(RUN(INT(N), ARRAY(F64, in), ARRAY(F64, out), ARRAY(F32, single)));
  assert_same(out, expected);
  assert_same(single, expected_single);
}

Test(lang_run, other_functions_come_close_to_the_serial_build) {
  double in[] = {0.125, 0.3, 0.5, 0.9}, out[4][2] = {0}, expected[4][2];
  other_math(4, in, expected);
  choose("other_math");
  assert_ran(RUN(INT(4), ARRAY(F64, in), ARRAY(F64, out)));
  for (size_t i = 0; i < 4; i++)
    cr_assert(fabs(out[i][0] - expected[i][0]) < 1e-12 && fabs(out[i][1] - expected[i][1]) < 1e-4);
}

Test(lang_run, what_c_leaves_undefined_has_the_documented_result) {
  double real[] = {1e300, -1e300, NAN, -0.0, 0.0};
  uint8_t flags[] = {2, 255};
  long out[24] = {0};
  const long expected[24] = {0,       7,       0, INT_MIN, 0, LONG_MIN, INT_MAX, 0, INT_MIN, 2, -1, 2,
                             INT_MAX, INT_MIN, 0, 255,     0, LONG_MAX, 2,       0, 10,      2, 0,  INT_MIN};
  choose("edges");
  assert_ran(RUN(INT(0), INT(INT_MIN), INT(LONG_MIN), ARRAY(F64, real), ARRAY(BOOL, flags), ARRAY(I64, out)));
  for (size_t i = 0; i < COUNT(out); i++)
    cr_expect_eq(out[i], expected[i], "result %zu is %ld", i, out[i]);
}

Test(lang_run, a_bad_index_in_any_position_reads_zero_and_names_its_place) {
  static const char *const causes[] = {"the first index of 'in'", "the second index of 'in'",
                                       "the third index of 'in'"};
  static const long shifts[] = {-1, 1, 1L << 32, LONG_MIN, LONG_MAX};
  int in[2][2][2] = {{{1, 1}, {1, 1}}, {{1, 1}, {1, 1}}}, out[2][2][2] = {0};
  choose("shifted");
  for (size_t position = 0; position < 3; position++) {
    for (size_t i = 0; i < COUNT(shifts); i++) {
      long shift[3] = {0};
      shift[position] = shifts[i];
      assert_result(RUN(INT(2), INT(shift[0]), INT(shift[1]), INT(shift[2]), ARRAY(I32, in), ARRAY(I32, out)),
                    GPUPRIM_BAD_INDEX, causes[position]);
      cr_assert(strstr(message, "samples.h:") && strstr(message, "in[i + z][i + y][i + x]"), "%s", message);
      cr_assert(out[0][0][0] == 100 + (shifts[i] == 1) && out[1][1][1] == 100 + (shifts[i] == -1));
    }
  }
  assert_ran(RUN(INT(2), INT(0), INT(0), INT(0), ARRAY(I32, in), ARRAY(I32, out)));
}

Test(lang_run, a_bad_index_from_an_array_stores_nothing) {
  long place[] = {-1, 6, 4, LONG_MIN, 1L << 62, (1L << 32) + 1};
  int out[6] = {0};
  choose("scatter");
  assert_result(RUN(INT(6), ARRAY(I64, place), ARRAY(I32, out)), GPUPRIM_BAD_INDEX, "the index of 'out'");
  assert_same(out, ((int[]){0, 0, 0, 0, 1, 0}));
}

Test(lang_run, an_index_that_overflows_wraps_and_is_then_checked) {
  int out[4] = {0};
  choose("strided");
  assert_result(RUN(INT(4), INT(1431655766), ARRAY(I32, out)), GPUPRIM_BAD_INDEX, "below n");
  assert_same(out, ((int[]){1, 0, 4, 0}));
}

Test(lang_run, a_forall_that_cannot_reach_its_bound_fails_without_running) {
  int out[256] = {0};
  choose("narrow_index");
  assert_result(RUN(INT(257), INT(1), ARRAY(I32, out)), GPUPRIM_BAD_INDEX, "needs a wider type");
  assert_result(RUN(INT(5), INT(0), ARRAY(I32, out)), GPUPRIM_BAD_INDEX, "step is not positive");
  assert_result(RUN(INT(5), INT(-1), ARRAY(I32, out)), GPUPRIM_BAD_INDEX, "step is not positive");
  cr_assert_eq(out[0], 0);
  assert_ran(RUN(INT(256), INT(1), ARRAY(I32, out)));
  cr_assert(out[0] && out[255]);
}

Test(lang_run, a_written_view_may_overlap_no_other) {
  gpuprim_buffer *buffer = NULL;
  assert_ok(gpuprim_buffer_create(gpu, &buffer, 8 * sizeof(float), NULL, NULL));
  const gpuprim_arg upper = {.array = {buffer, GPUPRIM_F32, 4, 4}};
  gpuprim_arg args[] = {
      {.scalar = gpuprim_int(4)}, {.scalar = gpuprim_int(1)}, {.array = {buffer, GPUPRIM_F32, 0, 4}}, upper, upper};
  choose("triad");
  assert_ok(gpuprim_launch(gpu, function, args, COUNT(args), NULL, NULL));
  for (args[2].array.offset = 1; args[2].array.offset <= 4; args[2].array.offset += 3)
    assert_fails(gpuprim_launch(gpu, function, args, COUNT(args), NULL, NULL), GPUPRIM_INVALID, "overlap");
}

Test(lang_run, the_time_limit_stops_an_endless_while_and_spares_the_next_launch) {
  unsigned out[1] = {0}, expected[1];
  assert_stops("long_while", 200000000);
  long_while(100000, expected);
  assert_ran(RUN(INT(100000), ARRAY(U32, out)));
  assert_same(out, expected);
}

Test(lang_run, the_time_limit_stops_a_long_counted_loop) { assert_stops("long_for", 200000000); }
Test(lang_run, the_time_limit_stops_short_loops_in_one_another) { assert_stops("short_loops", 1); }
Test(lang_run, the_time_limit_stops_a_vast_nest) { assert_stops("long_nest", 1000000000); }
