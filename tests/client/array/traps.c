/* A program cannot tell that its arrays are lazy, but by the clock. */
#include "tests/client/array/fixture.h"

#include <malloc.h>

ARRAY_SUITE(traps);

/* Gives up the old value of a variable, as a binding does. */
static void replace(gpuprim_array **variable, gpuprim_array *value) {
  gpuprim_array_release(*variable);
  *variable = value;
}

Test(traps, a_million_updates_that_nobody_reads_take_constant_memory) {
  count_references();
  gpuprim_array *x = I32S(0, 10), *one = whole(1);
  size_t heap_bytes = 0;
  for (int turn = 0; turn < turns(1000000); turn++) {
    replace(&x, gpuprim_add(x, one));
    heap_bytes = turn == 10000 ? mallinfo2().uordblks : heap_bytes;
  }
  cr_assert_leq(mallinfo2().uordblks, heap_bytes + (256 << 10));
  assert_holds(x, turns(1000000), turns(1000000) + 10);
  cr_assert_leq(memory_figures().peak_bytes, 4096);
}

Test(traps, chains_of_views_and_of_single_writes_are_bounded_too) {
  count_references();
  gpuprim_array *x = I32S(1, 2, 3), *flipped = NULL;
  for (int turn = 0; turn < turns(20000) + 1; turn++) {
    replace(&flipped, gpuprim_array_flip(x, gpuprim_axis(0)));
    replace(&x, gpuprim_array_copy(flipped));
  }
  cr_assert_gt(sent.count, 0);
  assert_holds(x, 3, 2, 1);
  gpuprim_array *first = gpuprim_array_index(x, 0, 0), *sum = NULL, *one = whole(1);
  for (int turn = 0; turn < turns(5000); turn++) {
    replace(&sum, gpuprim_add(first, one));
    assert_ok(gpuprim_array_assign(first, sum));
  }
  assert_holds(x, turns(5000) + 3, 2, 1);
}

Test(traps, inputs_that_are_gone_are_not_kept_without_end) {
  enum { COUNT = 1 << 20 };
  static float chunk[COUNT] = {1};
  count_references();
  gpuprim_array *total = gpuprim_array_full(graph, GPUPRIM_F32, SHAPE(COUNT), gpuprim_int(0)), *next = NULL;
  for (int turn = 0; turn < 40; turn++) {
    replace(&next, gpuprim_array_from(graph, GPUPRIM_F32, SHAPE(COUNT), chunk));
    replace(&total, gpuprim_add(total, next));
  }
  assert_holds(part(total, 0, 2), 40, 0);
  cr_assert_leq(memory_figures().peak_bytes, (32 << 20) + 4 * sizeof chunk);
}

Test(traps, a_chain_of_any_length_needs_no_stack) {
  gpuprim_array *x = I32S(0, 1), *y = x;
  for (int turn = 0; turn < turns(100000); turn++) {
    x = gpuprim_add(whole(1), x);
    y = gpuprim_array_flip(gpuprim_negative(y), GPUPRIM_ALL_AXES);
  }
  assert_holds(gpuprim_add(x, y), turns(100000), turns(100000) + 2);
}

Test(traps, a_result_is_that_of_its_inputs_as_they_were) {
  float plain[] = {1, 2, 3, 4};
  gpuprim_array *a = gpuprim_array_from(graph, GPUPRIM_F32, SHAPE(4), plain);
  plain[0] = 0;
  gpuprim_array *before = gpuprim_add(a, whole(10)), *copy = gpuprim_array_copy(a), *view = part(a, 1, END);
  assert_ok(gpuprim_array_assign(gpuprim_array_index(RESHAPE(a, 2, 2), 0, 1), whole(7)));
  gpuprim_array *between = gpuprim_negative(view);
  gpuprim_loan loan = {.array = a, .writes = true};
  gpuprim_env env;
  assert_ok(gpuprim_array_lend(&loan, 1, &env));
  assert_ok(gpuprim_array_take_back(&loan, 1, "fill", gpuprim_fill(gpu, gpuprim_int(9), loan.view, &env)));
  assert_holds(view, 9, 9, 9);
  assert_holds(between, -2, -7, -7);
  assert_holds(before, 11, 12, 13, 14);
  assert_holds(copy, 1, 2, 3, 4);
}

Test(traps, an_assignment_may_overlap_its_value) {
  gpuprim_array *a = I32S(1, 2, 4, 8, 16);
  assert_ok(gpuprim_array_assign(part(a, 1, -1), gpuprim_add(part(a, 0, -2), part(a, 2, END))));
  assert_holds(a, 1, 5, 10, 20, 16);
  assert_ok(gpuprim_array_assign(gpuprim_array_flip(a, GPUPRIM_ALL_AXES), a));
  assert_holds(a, 16, 20, 10, 5, 1);
}

Test(traps, expressions_that_differ_only_in_which_operand_goes_where_are_told_apart) {
  gpuprim_array *d = F32S(2, 3), *e = F32S(5, 7);
  assert_holds(gpuprim_subtract(gpuprim_multiply(d, e), e), 5, 14);
  assert_holds(gpuprim_subtract(gpuprim_multiply(d, e), d), 8, 18);
  assert_holds(gpuprim_multiply(gpuprim_subtract(d, e), gpuprim_subtract(e, d)), -9, -16);
  assert_holds(gpuprim_subtract(gpuprim_divide(d, real(0.0)), gpuprim_divide(d, real(-0.0))), 1 / 0.0, 1 / 0.0);
}

Test(traps, values_that_are_used_twice_cause_no_exponential_work) {
  gpuprim_array *x = I32S(1, 3), *y = gpuprim_array_full(graph, GPUPRIM_F64, SHAPE(201), gpuprim_int(1));
  for (int turn = 0; turn < 200; turn++)
    x = gpuprim_subtract(gpuprim_add(x, x), x);
  cr_assert_leq(passes_of(x).steps, 420);
  assert_holds(x, 1, 3);
  for (int turn = 0; turn < 200; turn++)
    y = gpuprim_add(part(gpuprim_positive(y), 1, END), part(gpuprim_abs(y), 0, -1));
  assert_holds(y, 0x1p200);
  cr_assert_leq(sent.steps, 420 + 200 * 10);
}

Test(traps, a_costly_value_is_computed_at_most_twice_however_often_it_is_used) {
  gpuprim_array *x = random_data(SHAPE(1000)), *costly = gpuprim_erf(gpuprim_tan(x));
  uint64_t read_again = 0;
  for (int turn = 0; turn < 10; turn++)
    read_again += passes_of(gpuprim_add(costly, whole(turn))).steps > 4;
  cr_assert_leq(read_again, 2);
}

Test(traps, neither_shapes_nor_scalars_are_part_of_a_program) {
  for (uint64_t count = 2; count < 30; count++) {
    gpuprim_array *x = random_data(SHAPE(count, count % 3 + 1));
    gpuprim_array *y = gpuprim_add(gpuprim_multiply(x, whole((int64_t)count % 3)), whole((int64_t)count % 4));
    assert_ok(gpuprim_array_evaluate(&y, 1));
  }
  cr_assert_eq(sent.programs, 1);
}

Test(traps, a_pass_is_cut_where_its_parts_are_faster) {
  gpuprim_array *x = random_data(SHAPE(300)),
                *outer = gpuprim_multiply(gpuprim_array_expand(gpuprim_exp(x), 1), gpuprim_log(x));
  const struct passes passes = passes_of(outer);
  cr_assert_str_eq(passes.kinds, "map map ");
  cr_assert_eq(passes.written_bytes, 4UL * (300 * 300 + 2 * 300));
}

Test(traps, more_operands_and_results_than_a_request_takes_are_cut_up) {
  gpuprim_array *terms[100], *sum = whole(0), *sums = sum;
  for (int i = 0; i < 100; i++)
    sum = gpuprim_add(terms[i] = gpuprim_square(I32S(i, 1)), sum);
  for (int i = 0; i < 100; i++)
    sums = gpuprim_add(sums, gpuprim_sum(gpuprim_subtract(sum, terms[i]), GPUPRIM_ALL_AXES));
  assert_holds(sums, 99 * (328350.0 + 100));
}

Test(traps, shapes_and_types_fail_at_the_call_and_the_failure_carries_through) {
  gpuprim_array *wrong = gpuprim_add(F32S(1, 2), F32S(1, 2, 3));
  assert_fails(gpuprim_array_status(wrong), GPUPRIM_INVALID, "add: the shapes (2,) and (3,)");
  float result;
  assert_fails(gpuprim_array_read(gpuprim_sum(gpuprim_exp(part(wrong, 0, 1)), GPUPRIM_ALL_AXES), &result, 4),
               GPUPRIM_INVALID, "add: the shapes");
  assert_fails(gpuprim_array_status(gpuprim_bitwise_invert(F32S(1))), GPUPRIM_UNSUPPORTED,
               "bitwise_invert: it does not take f32");
  assert_fails(gpuprim_array_status(gpuprim_exp(gpuprim_exp(NULL))), GPUPRIM_INVALID, "NULL");
  cr_assert_eq(sent.count, 0);
}

Test(traps, a_late_failure_names_its_operation_and_stays_with_what_follows_from_it) {
  gpuprim_array *good = I32S(1, 2, 9), *bins = gpuprim_array_bincount(good, 3, false), *twice = gpuprim_add(bins, bins);
  int64_t counts[3];
  for (int turn = 0; turn < 2; turn++)
    assert_fails(gpuprim_array_read(twice, counts, sizeof counts), GPUPRIM_BAD_INDEX, "bincount: ");
  assert_fails(gpuprim_array_wait(gpuprim_negative(bins), GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, "bincount: ");
  assert_holds(gpuprim_negative(good), -1, -2, -9);
  assert_ok(gpuprim_array_assign(twice, whole(1)));
  assert_holds(twice, 1, 1, 1);
  gpuprim_add(gpuprim_min(gpuprim_array_select(good, gpuprim_less(good, whole(0))), GPUPRIM_ALL_AXES), whole(1));
  assert_fails(gpuprim_graph_wait(graph, GPUPRIM_FOREVER), GPUPRIM_INVALID, "min: ");
  assert_ok(gpuprim_graph_wait(graph, GPUPRIM_FOREVER));
}

Test(traps, a_failure_that_another_wait_took_still_reaches_the_results) {
  gpuprim_array *bins = gpuprim_array_bincount(I32S(1, 9), 3, false);
  assert_ok(gpuprim_array_evaluate(&bins, 1));
  cr_assert_eq(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX);
  assert_fails(gpuprim_array_wait(gpuprim_negative(bins), GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, "bincount: ");
  assert_holds(gpuprim_negative(I32S(1, 2)), -1, -2);
}

Test(traps, a_failure_takes_no_older_arrays_values) {
  gpuprim_array *x = I32S(1, 2), *indices = I32S(0, 9), *table = I32S(5, 6);
  assert_ok(gpuprim_array_assign(x, gpuprim_add(x, whole(1))));
  gpuprim_array *picked = gpuprim_array_empty(graph, GPUPRIM_I32, SHAPE(2));
  gpuprim_loan loans[] = {{.array = picked, .writes = true}, {.array = table}, {.array = indices}};
  gpuprim_env env;
  assert_ok(gpuprim_array_lend(loans, 3, &env));
  assert_ok(gpuprim_array_take_back(loans, 3, "gather",
                                    gpuprim_gather(gpu, loans[1].view, loans[2].view, loans[0].view, NULL, &env)));
  for (int turn = 0; turn < 2; turn++)
    assert_fails(gpuprim_array_assign(x, gpuprim_add(x, picked)), GPUPRIM_BAD_INDEX, "gather: ");
  assert_holds(x, 2, 3);
}

Test(traps, a_failure_crosses_streams_and_both_go_on) {
  gpuprim_env other = {0};
  assert_ok(gpuprim_stream_create(gpu, &other.stream));
  gpuprim_array *bins = gpuprim_array_bincount(I32S(1, 9), 3, false);
  assert_ok(gpuprim_array_evaluate(&bins, 1));
  assert_ok(gpuprim_graph_use(graph, &other));
  assert_fails(gpuprim_array_wait(gpuprim_negative(bins), GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, "bincount: ");
  assert_holds(gpuprim_negative(I32S(1, 2)), -1, -2);
  assert_ok(gpuprim_graph_use(graph, NULL));
  assert_holds(gpuprim_negative(I32S(1, 2)), -1, -2);
}

Test(traps, a_result_with_no_memory_says_so) {
  gpuprim_env small = {0};
  assert_ok(gpuprim_pool_create(gpu, &small.pool, &(gpuprim_pool_options){1 << 20}, NULL));
  assert_ok(gpuprim_graph_use(graph, &small));
  gpuprim_array *large = gpuprim_exp(gpuprim_array_full(graph, GPUPRIM_F32, SHAPE(1 << 20), gpuprim_int(0)));
  assert_holds(gpuprim_sum(large, GPUPRIM_ALL_AXES), 1 << 20);
  assert_fails(gpuprim_array_wait(large, GPUPRIM_FOREVER), GPUPRIM_OUT_OF_MEMORY, "exp: ");
  static float elements[1 << 20];
  assert_fails(
      gpuprim_array_read(gpuprim_array_from(graph, GPUPRIM_F32, SHAPE(1 << 20), elements), elements, sizeof elements),
      GPUPRIM_OUT_OF_MEMORY, "from: ");
  assert_holds(gpuprim_negative(I32S(1, 2)), -1, -2);
}
