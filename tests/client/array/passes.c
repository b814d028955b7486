/* What the planner makes of the jobs that users write. */
#include "tests/client/array/fixture.h"

ARRAY_SUITE(passes);

static const uint64_t N = 1 << 16, BYTES = 4 << 16;

static gpuprim_array *between(gpuprim_array *x, double low, double high) {
  return gpuprim_logical_and(gpuprim_greater_equal(x, real(low)), gpuprim_less(x, real(high)));
}

Test(passes, a_filtered_sum_is_one_pass) {
  gpuprim_array *a = random_data(SHAPE(N)), *b = random_data(SHAPE(N)), *d = random_data(SHAPE(N));
  gpuprim_array *mask = gpuprim_bitwise_and(between(a, 0.2, 0.6), between(b, 0.1, 0.7));
  const struct passes passes =
      passes_of(gpuprim_sum(gpuprim_where(mask, gpuprim_multiply(d, b), real(0)), GPUPRIM_ALL_AXES));
  cr_assert_str_eq(passes.kinds, "reduce ");
  cr_assert(passes.read_bytes == 3 * BYTES && passes.written_bytes == 4);
}

Test(passes, standardising_columns_reads_three_times_and_writes_once) {
  gpuprim_array *m = RESHAPE(random_data(SHAPE(N)), -1, 64),
                *centred = gpuprim_subtract(m, gpuprim_mean(m, gpuprim_axis(0)));
  const struct passes passes = passes_of(
      gpuprim_divide(centred, gpuprim_sqrt(gpuprim_mean(gpuprim_multiply(centred, centred), gpuprim_axis(0)))));
  cr_assert_str_eq(passes.kinds, "reduce reduce map ");
  cr_assert(passes.read_bytes == 3 * (BYTES + 256) && passes.written_bytes == BYTES + 512);
}

Test(passes, a_matrix_times_a_vector_is_one_pass_either_way) {
  gpuprim_array *m = RESHAPE(random_data(SHAPE(N)), 256, 256), *v = random_data(SHAPE(256));
  for (int32_t axis = 0; axis < 2; axis++) {
    const struct passes passes =
        passes_of(gpuprim_array_contract(m, gpuprim_array_expand(v, 1 - axis), gpuprim_axis(axis)));
    cr_assert_str_eq(passes.kinds, "reduce ");
    cr_assert(passes.read_bytes == BYTES + 1024 && passes.written_bytes == 1024);
  }
}

static gpuprim_array *softmax(gpuprim_array *m, int32_t axis) {
  gpuprim_array *e = gpuprim_exp(gpuprim_subtract(m, gpuprim_array_expand(gpuprim_max(m, gpuprim_axis(axis)), axis)));
  return gpuprim_divide(e, gpuprim_sum(e, gpuprim_axis(axis) | GPUPRIM_KEEPDIMS));
}

Test(passes, softmax_keeps_its_rows_on_the_chip) {
  const struct passes passes = passes_of(softmax(RESHAPE(random_data(SHAPE(N)), -1, 1024), 1));
  cr_assert_str_eq(passes.kinds, "rows ");
  cr_assert(passes.read_bytes == BYTES && passes.written_bytes == BYTES);
}

Test(passes, short_columns_stay_on_the_chip_too) {
  gpuprim_array *m = random_data(SHAPE(4 * N));
  const struct passes passes = passes_of(softmax(RESHAPE(m, 512, -1), 0));
  cr_assert_str_eq(passes.kinds, "rows ");
  cr_assert(passes.read_bytes == 4 * BYTES && passes.written_bytes == 4 * BYTES);
  cr_assert_str_eq(passes_of(softmax(RESHAPE(m, 8, 32, -1), 1)).kinds, "rows ");
  cr_assert_str_eq(passes_of(softmax(gpuprim_array_permute(RESHAPE(m, 512, -1), NULL), 0)).kinds, "reduce reduce map ");
}

Test(passes, lines_that_are_strided_or_few_and_long_are_no_rows) {
  gpuprim_array *m = random_data(SHAPE(4 * N));
  cr_assert_str_eq(passes_of(softmax(RESHAPE(m, -1, 64), 0)).kinds, "reduce reduce map ");
  cr_assert_str_eq(passes_of(softmax(RESHAPE(m, 2, -1), 1)).kinds, "reduce reduce map ");
  cr_assert_str_eq(passes_of(softmax(gpuprim_array_permute(RESHAPE(m, 512, -1), NULL), 1)).kinds, "reduce reduce map ");
}

Test(passes, a_scan_takes_in_what_stands_before_and_after_it) {
  gpuprim_array *a = random_data(SHAPE(N)), *b = random_data(SHAPE(N)), *d = random_data(SHAPE(N));
  gpuprim_array *sums =
      gpuprim_cumsum(gpuprim_where(gpuprim_greater(a, real(0.5)), gpuprim_multiply(b, d), real(0)), 0);
  cr_assert_str_eq(passes_of(gpuprim_divide(sums, gpuprim_add(d, whole(1)))).kinds, "scan ");
}

static gpuprim_array *shifted(gpuprim_array *m, int64_t down, int64_t right) {
  return gpuprim_array_slice(part(m, 1 + down, down < 1 ? down - 1 : END), 1, 1 + right, right < 1 ? right - 1 : END,
                             1);
}

static gpuprim_array *stencil(gpuprim_array *m) {
  gpuprim_array *sum = gpuprim_add(gpuprim_add(shifted(m, -1, 0), shifted(m, 1, 0)), shifted(m, 0, -1));
  return gpuprim_multiply(real(0.25), gpuprim_add(sum, shifted(m, 0, 1)));
}

Test(passes, a_stencil_is_one_pass_and_its_costly_input_is_stored_once) {
  gpuprim_array *m = random_data(SHAPE(64, 1024));
  cr_assert_str_eq(passes_of(stencil(m)).kinds, "map ");
  cr_assert_str_eq(passes_of(stencil(gpuprim_multiply(m, real(2)))).kinds, "map ");
  cr_assert_str_eq(passes_of(stencil(gpuprim_exp(m))).kinds, "map map ");
}

Test(passes, a_view_of_a_result_computes_only_its_own_elements) {
  gpuprim_array *m = random_data(SHAPE(64, 1024)), *row = random_data(SHAPE(1024));
  gpuprim_array *all = gpuprim_exp(gpuprim_add(m, row));
  const struct passes passes = passes_of(gpuprim_negative(gpuprim_array_index(gpuprim_array_permute(all, NULL), 0, 5)));
  cr_assert(passes.count == 1 && passes.read_bytes == 260 && passes.written_bytes == 256);
  cr_assert_str_eq(passes_of(gpuprim_sum(RESHAPE(all, -1), GPUPRIM_ALL_AXES)).kinds, "reduce ");
}

Test(passes, a_costly_result_is_stored_before_it_is_repeated) {
  gpuprim_array *m = random_data(SHAPE(64, 1024)), *row = random_data(SHAPE(1024));
  const struct passes passes = passes_of(gpuprim_multiply(m, gpuprim_sin(row)));
  cr_assert(passes.count == 2 && passes.written_bytes == BYTES + 4096);
}

Test(passes, a_grid_of_coordinates_takes_no_memory_however_often_it_is_used) {
  gpuprim_array *row = gpuprim_array_arange(graph, GPUPRIM_I32, gpuprim_int(0), gpuprim_int(1), 1024);
  gpuprim_array *steps = gpuprim_array_retain(gpuprim_abs(gpuprim_subtract(row, gpuprim_array_expand(row, 1))));
  gpuprim_array *counts = gpuprim_array_empty(graph, GPUPRIM_I64, SHAPE(4));
  for (int turn = 0; turn < 40; turn++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    gpuprim_array *apart = whole(turn);
    for (int i = 0; i < 20; i++) /* so that the bound on what is recorded is met */
      apart = gpuprim_positive(apart);
    gpuprim_array *count =
        gpuprim_sum(gpuprim_equal(steps, gpuprim_array_astype(apart, GPUPRIM_I32)), GPUPRIM_ALL_AXES);
    assert_ok(gpuprim_array_assign(gpuprim_array_index(counts, 0, turn % 4), count));
    if (turn == 3)
      assert_holds(counts, 1024, 2 * 1023, 2 * 1022, 2 * 1021);
    gpuprim_scope_close(scope);
  }
  assert_holds(counts, 2 * (1024 - 36), 2 * (1024 - 37), 2 * (1024 - 38), 2 * (1024 - 39));
  cr_assert_leq(memory_figures().peak_bytes, 1UL << 20);
  cr_assert_eq(passes_of(steps).written_bytes, 4 << 20);
}

Test(passes, sibling_reductions_and_held_values_share_a_pass) {
  gpuprim_array *x = random_data(SHAPE(N)), *y = gpuprim_array_retain(gpuprim_add(x, whole(1)));
  gpuprim_array *least = gpuprim_min(x, GPUPRIM_ALL_AXES), *sum = gpuprim_sum(y, GPUPRIM_ALL_AXES);
  gpuprim_array *greatest = gpuprim_max(x, GPUPRIM_ALL_AXES);
  const struct passes passes = passes_of(sum);
  cr_assert(passes.count == 1 && passes.read_bytes == BYTES && passes.written_bytes == BYTES + 12);
  cr_assert_eq(passes_of(least).count + passes_of(greatest).count + passes_of(y).count, 0);
}

Test(passes, the_forces_between_bodies_take_one_pass_and_no_matrix) {
  gpuprim_array *places = random_data(SHAPE(256, 3)), *forces = gpuprim_array_empty(graph, GPUPRIM_F32, SHAPE(256, 3));
  gpuprim_array *distances[3], *square = real(0.01);
  for (int i = 0; i < 3; i++) {
    gpuprim_array *along = gpuprim_array_index(places, 1, i);
    distances[i] = gpuprim_subtract(along, gpuprim_array_expand(along, 1));
    square = gpuprim_add(square, gpuprim_pow(distances[i], whole(2)));
  }
  gpuprim_array *weights = gpuprim_pow(square, real(-1.5));
  for (int i = 0; i < 3; i++)
    assert_ok(gpuprim_array_assign(gpuprim_array_index(forces, 1, i),
                                   gpuprim_sum(gpuprim_multiply(distances[i], weights), gpuprim_axis(1))));
  const struct passes passes = passes_of(forces);
  cr_assert_str_eq(passes.kinds, "reduce map map ");
  cr_assert_leq(passes.written_bytes, 5 * 1024UL);
}

Test(passes, equal_subexpressions_are_one_step) {
  gpuprim_array *x = random_data(SHAPE(N)), *twice[2];
  for (size_t i = 0; i < 2; i++)
    twice[i] = gpuprim_exp(gpuprim_multiply(part(x, 1, END), real(3)));
  cr_assert_eq(passes_of(gpuprim_add(twice[0], twice[1])).steps, 6); /* input, scalar, multiply, exp, add, store */
}

Test(passes, an_update_of_a_whole_array_or_of_a_slice_runs_in_place) {
  gpuprim_array *a = random_data(SHAPE(N)), *b = random_data(SHAPE(N));
  for (int64_t start = 0; start < 2; start++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    assert_ok(gpuprim_array_assign(part(a, start, END), gpuprim_add(part(a, start, END), part(b, start, END))));
    gpuprim_scope_close(scope);
    const struct passes passes = passes_of(a);
    cr_assert(passes.count == 1 && passes.in_place == 1);
  }
  cr_assert_eq(memory_figures().peak_bytes, 2 * BYTES);
}

static uint64_t held_after_making(uint64_t count) {
  const gpuprim_scope scope = gpuprim_scope_open(graph);
  gpuprim_array *x = gpuprim_array_full(graph, GPUPRIM_F32, 1, &count, gpuprim_float(1));
  assert_ok(gpuprim_array_wait(x, -1));
  gpuprim_scope_close(scope);
  return memory_figures().used_bytes;
}

Test(passes, free_buffers_make_way_for_other_sizes_until_their_own_come_back) {
  const uint64_t counts[] = {2 << 20, 3 << 19};
  cr_assert_eq(held_after_making(counts[0]), 4 * counts[0]);
  cr_assert_eq(held_after_making(counts[1]), 4 * counts[1]);
  for (size_t turn = 0; turn < 6; turn++)
    cr_assert_eq(held_after_making(counts[turn % 2]), 4 * (counts[0] + counts[1]));
  for (uint64_t turn = 0; turn < 20; turn++)
    cr_assert_leq(held_after_making(counts[0] - 4096 * (turn % 5)), 8 * counts[0] + (1 << 20));
}

Test(passes, a_large_update_from_its_own_neighbours_copies_only_the_border) {
  gpuprim_array *m = random_data(SHAPE(1024, 1024)), *expected = gpuprim_array_copy(m);
  gpuprim_array *inner = stencil(m);
  assert_ok(gpuprim_array_evaluate(&inner, 1));
  const gpuprim_scope scope = gpuprim_scope_open(graph);
  assert_ok(gpuprim_array_assign(shifted(m, 0, 0), stencil(m)));
  gpuprim_scope_close(scope);
  cr_assert_eq(passes_of(m).written_bytes, 4 << 20);
  assert_holds(gpuprim_all(gpuprim_equal(shifted(m, 0, 0), inner), GPUPRIM_ALL_AXES), 1);
  for (int32_t side = 0; side < 4; side++)
    assert_holds(gpuprim_all(gpuprim_array_index(gpuprim_equal(m, expected), side / 2, -(side % 2)), GPUPRIM_ALL_AXES),
                 1);
}

Test(passes, a_large_update_through_a_turned_view_keeps_all_around_it) {
  enum { COUNT = 110 * 100 * 100 };
  static int32_t elements[COUNT];
  for (int32_t i = 0; i < COUNT; i++)
    elements[i] = i;
  gpuprim_array *cube = gpuprim_array_from(graph, GPUPRIM_I32, SHAPE(110, 100, 100), elements),
                *old = gpuprim_array_copy(cube);
  gpuprim_array *inner = gpuprim_array_slice(gpuprim_array_slice(part(cube, 1, END), 1, 97, 2, -1), 2, 5, -1, 1);
  assert_ok(gpuprim_array_assign(gpuprim_array_permute(inner, NULL), whole(-1)));
  assert_ok(gpuprim_array_read(cube, elements, sizeof elements));
  cr_assert_eq(sent.written_bytes, sizeof elements);
  size_t wrong = 0;
  for (int32_t i = 0; i < COUNT; i++)
    wrong +=
        elements[i] != (i >= 10000 && i / 100 % 100 > 2 && i / 100 % 100 < 98 && i % 100 >= 5 && i % 100 < 99 ? -1 : i);
  cr_assert_eq(wrong, 0);
  assert_holds(gpuprim_min(old, GPUPRIM_ALL_AXES), 0);
}

Test(passes, swapping_two_rows_moves_only_those) {
  gpuprim_array *m = random_data(SHAPE(64, 1024));
  gpuprim_array *first = gpuprim_array_index(m, 0, 0), *second = gpuprim_array_index(m, 0, 1),
                *spare = gpuprim_array_copy(first);
  assert_ok(gpuprim_array_assign(first, second));
  assert_ok(gpuprim_array_assign(second, spare));
  cr_assert_leq(passes_of(m).written_bytes, 3 * 4096UL);
}

Test(passes, a_chain_with_fresh_scalars_goes_in_long_passes_of_one_program) {
  gpuprim_array *x = F32S(1, 2, 3);
  float expected[] = {1, 2, 3};
  for (int turn = 0; turn < turns(100000); turn++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    const float a = turn % 3 ? 0.5F : 3.5F, b = (float)(turn % 7) / 2;
    assert_ok(gpuprim_array_assign(x, gpuprim_add(gpuprim_multiply(x, real(a)), real(b))));
    gpuprim_scope_close(scope);
    for (size_t i = 0; i < 3; i++)
      expected[i] = expected[i] * a + b;
  }
  cr_assert(sent.programs == 1 && sent.count <= (uint64_t)turns(100000) / 32, "%lu programs, %lu passes", sent.programs,
            sent.count);
  assert_holds(x, expected[0], expected[1], expected[2]);
}

Test(passes, time_steps_settle_into_a_few_programs) {
  gpuprim_array *m = random_data(SHAPE(16, 16)), *x = random_data(SHAPE(100)), *v = random_data(SHAPE(100));
  for (int turn = 0; turn < turns(2000); turn++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    assert_ok(gpuprim_array_assign(shifted(m, 0, 0), stencil(m)));
    gpuprim_scope_close(scope);
  }
  assert_ok(gpuprim_graph_wait(graph, GPUPRIM_FOREVER));
  cr_assert(sent.programs == 1 && sent.count <= (uint64_t)turns(4000), "%lu programs, %lu passes", sent.programs,
            sent.count);
  sent = (struct passes){0};
  for (int turn = 0; turn < 5000; turn++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    assert_ok(gpuprim_array_assign(v, gpuprim_subtract(v, gpuprim_multiply(gpuprim_sin(x), real(0.01)))));
    assert_ok(gpuprim_array_assign(x, gpuprim_add(x, gpuprim_multiply(v, real(0.01)))));
    gpuprim_scope_close(scope);
  }
  cr_assert(sent.programs <= 3 && sent.count <= 5000 / 20, "%lu programs, %lu passes", sent.programs, sent.count);
}

Test(passes, selections_by_one_mask_share_their_pass_and_their_length) {
  gpuprim_array *a = random_data(SHAPE(N)), *b = random_data(SHAPE(N)), *mask = gpuprim_less(a, real(0.5));
  gpuprim_array *product = gpuprim_multiply(gpuprim_array_select(a, mask), gpuprim_array_select(b, mask));
  cr_assert_str_eq(passes_of(gpuprim_mean(product, GPUPRIM_ALL_AXES)).kinds, "select reduce ");
  gpuprim_array_info info;
  assert_ok(gpuprim_array_describe(product, &info));
  cr_assert(info.has_length && info.shape[0] == N);
}

Test(passes, selections_by_equal_masks_each_get_their_length) {
  gpuprim_array *x = I32S(1, 2, 3), *both[2];
  for (size_t i = 0; i < 2; i++)
    both[i] = gpuprim_array_select(x, gpuprim_greater(x, whole(1)));
  assert_ok(gpuprim_array_evaluate(both, 2));
  assert_holds(gpuprim_add(both[0], both[1]), 4, 6);
}

Test(passes, a_repeated_job_takes_one_request_and_its_read) {
  gpuprim_array *x = random_data(SHAPE(100));
  uint64_t tickets[3];
  for (size_t turn = 0; turn < 3; turn++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    float sum, factor = (float)turn;
    gpuprim_array *scaled = gpuprim_multiply(x, gpuprim_array_from(graph, GPUPRIM_F32, 0, NULL, &factor));
    assert_ok(gpuprim_array_read(gpuprim_sum(scaled, GPUPRIM_ALL_AXES), &sum, sizeof sum));
    gpuprim_scope_close(scope);
    tickets[turn] = gpuprim_last_ticket(gpu, NULL).sequence;
  }
  cr_assert_eq(tickets[2] - tickets[1], 2);
}
