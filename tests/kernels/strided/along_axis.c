/* What works along the middle of three axes, on random operands and against its definition. */
#include "tests/kernels/strided/operands.h"

#include <math.h>

TestSuite(along_axis, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

static gpuprim_type random_type(void) { return (gpuprim_type)(1 + below(&dice, GPUPRIM_F64)); }

/* Each magnitude of an extent is as likely. Now and then a line takes several blocks of a GPU. */
static struct shape three_axes(void) {
  struct shape shape = {3, {1, 1, 1}};
  uint64_t left = one_in(&dice, 8) ? 150000 : 5000;
  for (size_t i = 0, first = below(&dice, 3); i < 3 && left; i++) {
    const uint64_t most = 1ULL << below(&dice, 19), extent = left < most ? left : most;
    left /= shape.extents[(first + i) % 3] = one_in(&dice, 2) ? extent : extent - below(&dice, extent / 2 + 1);
  }
  return shape;
}

static struct shape with_length(struct shape shape, uint64_t length) {
  shape.extents[1] = length;
  return shape;
}

/* The row-major index of the element that lies at `along` in the line of element `index` of another shape. */
static uint64_t in_line_of(struct shape shape, uint64_t index, uint64_t along, uint64_t length) {
  const uint64_t inner = shape.extents[2];
  return (index / inner / shape.extents[1] * length + along) * inner + index % inner;
}

static gpuprim_scalar scalar_at(struct strided array, uint64_t index) {
  return reference_load(array.operand.type, element_at(array, index), 0);
}

static bool is_nan(gpuprim_scalar x) { return x.kind == GPUPRIM_FLOATING && isnan(x.as.f); }

static bool is_less(gpuprim_scalar x, gpuprim_scalar y) {
  return x.kind == GPUPRIM_FLOATING ? x.as.f < y.as.f : x.kind == GPUPRIM_SIGNED ? x.as.i < y.as.i : x.as.u < y.as.u;
}

Test(along_axis, argmin_and_argmax_find_the_first_nan_or_extreme_of_each_line) {
  EACH_SEED(0, 60, 200) {
    const struct shape shape = three_axes(), lines = with_length(shape, 1);
    const struct strided in = random_operand(random_type(), shape, true);
    const struct strided out = random_operand(one_in(&dice, 2) ? GPUPRIM_I64 : GPUPRIM_U32, lines, true);
    const bool greatest = one_in(&dice, 2);
    assert_ok((greatest ? gpuprim_argmax_strided : gpuprim_argmin_strided)(gpu, in.operand, out.operand, &later));
    for (uint64_t line = 0; line < count_of(out.operand); line++) {
      gpuprim_scalar best = {0};
      for (uint64_t i = 0; i < shape.extents[1] && !is_nan(best); i++) {
        const gpuprim_scalar x = scalar_at(in, in_line_of(lines, line, i, shape.extents[1]));
        if (!i || is_nan(x) || (greatest ? is_less(best, x) : is_less(x, best))) {
          best = x;
          reference_store(out.operand.type, element_at(out, line), 0, gpuprim_uint(i));
        }
      }
    }
    assert_all_as_expected();
  }
}

/* They are distinct, ascend or are random, may be negative, and may be the same for whole rows. One may be bad. */
static struct strided random_indices(struct shape shape, int64_t length) {
  struct strided indices = random_operand(one_in(&dice, 2) ? GPUPRIM_I64 : GPUPRIM_I32, shape, true);
  const size_t order = below(&dice, 4);
  for (uint64_t i = 0; i < count_of(indices.operand); i++) {
    const int64_t along = (int64_t)(i / shape.extents[2] % shape.extents[1]);
    const int64_t place = (order == 0   ? along
                           : order == 1 ? along * 7919
                           : order == 2 ? along / 3
                                        : (int64_t)below(&dice, 1 << 30)) %
                          length;
    reference_store(indices.operand.type, element_at(indices, i), 0,
                    gpuprim_int(one_in(&dice, 9) ? place - length : place));
  }
  if (one_in(&dice, 8))
    reference_store(indices.operand.type, element_at(indices, 0), 0,
                    gpuprim_int(one_in(&dice, 2) ? length : -length - 1));
  upload(indices.twin);
  for (size_t axis = 0; axis < 3; axis += 2)
    indices.operand.strides[axis] *= one_in(&dice, 2);
  return indices;
}

static void check_indexing(bool gathers, struct shape shape) {
  const int64_t length = (int64_t)(one_in(&dice, 2) ? shape.extents[1] : 1 + below(&dice, 2 * shape.extents[1] + 30));
  const gpuprim_type type = random_type();
  struct strided indices = random_indices(shape, length);
  const struct strided plain = random_operand(type, shape, gathers);
  int64_t taken = (int64_t)shape.extents[1];
  if (gathers && one_in(&dice, 3)) {
    taken = (int64_t)below(&dice, shape.extents[1] + 3) - 1;
    indices.operand.length = twin_of(GPUPRIM_I64, 1, &taken).view;
  }
  const struct strided table = random_operand(type, with_length(shape, (uint64_t)length), !gathers);
  const gpuprim_status status = gathers
                                    ? gpuprim_gather_strided(gpu, table.operand, indices.operand, plain.operand, NULL)
                                    : gpuprim_scatter_strided(gpu, plain.operand, indices.operand, table.operand, NULL);
  bool any_bad = false;
  for (uint64_t i = 0; i < count_of(plain.operand); i++) {
    if ((int64_t)(i / shape.extents[2] % shape.extents[1]) >= taken)
      continue;
    const int64_t index = scalar_at(indices, i).as.i;
    const bool bad = index < -length || index >= length;
    char *own = element_at(plain, i);
    char *named =
        bad ? NULL : element_at(table, in_line_of(shape, i, (uint64_t)((index + length) % length), (uint64_t)length));
    any_bad |= bad;
    if (!bad)
      memcpy(gathers ? own : named, gathers ? named : own, gpuprim_type_size(type));
    else if (gathers)
      memset(own, 0, gpuprim_type_size(type));
  }
  cr_assert_eq(status, any_bad ? GPUPRIM_BAD_INDEX : GPUPRIM_OK, "%s", gpuprim_last_error());
  assert_all_as_expected();
}

Test(along_axis, a_gather_reads_where_its_indices_point) {
  EACH_SEED(1000, 60, 200)
  check_indexing(true, three_axes());
}

Test(along_axis, a_gather_or_a_scatter_of_long_rows_moves_all_of_each) {
  for (uint64_t seed = 1500; seed < 1620; seed++) {
    seed_dice(seed);
    check_indexing(seed % 2, (struct shape){3, {1 + below(&dice, 2), 2 + below(&dice, 9), 60 + below(&dice, 1500)}});
  }
}

Test(along_axis, in_a_scatter_the_last_of_equal_indices_wins) {
  EACH_SEED(2000, 60, 200)
  check_indexing(false, three_axes());
}

/* A GPU first takes so many indices for a permutation. The two that spoil it here leave the sum of all as it was. */
Test(along_axis, in_a_scatter_that_is_nearly_a_permutation_the_last_of_equal_indices_wins) {
  enum { COUNT = 70001 };
  for (int64_t spoilt = 0; spoilt < 3; spoilt++) {
    seed_dice(2400 + (uint64_t)spoilt);
    const struct twin table = twin_of(GPUPRIM_I32, COUNT, NULL), values = twin_of(GPUPRIM_I32, COUNT, NULL);
    const struct twin indices = twin_of(GPUPRIM_I64, COUNT, NULL);
    for (int64_t i = 0; i < COUNT; i++) {
      const int64_t own = i * 7919 % COUNT;
      const int64_t place = !spoilt ? own : spoilt == 2 ? own / 300 : own == 4 || own == 6 ? 5 : own;
      expect_number(indices, (size_t)i, place);
      expect_number(values, (size_t)i, i);
      expect_number(table, (size_t)place, i);
    }
    upload(indices);
    upload(values);
    assert_ok(gpuprim_scatter(gpu, values.view, indices.view, table.view, NULL, NULL));
    assert_all_as_expected();
  }
}

/* A GPU serves such a table in windows, unless the indices stay in one. Rows of three are stored in a later step. */
Test(along_axis, a_scatter_over_more_than_a_cache_reaches_every_place) {
  enum { ELEMENTS = 6000000 };
  for (uint64_t seed = 2500; seed < 2503; seed++) {
    seed_dice(seed);
    const uint64_t width = seed == 2501 ? 3 : 1, length = ELEMENTS / width, count = length / 3 * 2;
    const struct twin table = twin_of(GPUPRIM_I64, ELEMENTS, NULL), values = twin_of(GPUPRIM_I64, count * width, NULL);
    const struct twin indices = twin_of(GPUPRIM_I32, count, NULL);
    for (uint64_t i = 0; i < count * width; i++) {
      if (i % width == 0)
        expect_number(indices, i / width, (int64_t)(seed == 2502 ? i : below(&dice, length)));
      expect_number(values, i, (int64_t)i);
      expect_number(table, (uint64_t)value_at(indices, i / width).as.i * width + i % width, (int64_t)i);
    }
    upload(indices);
    upload(values);
    const uint64_t shape[] = {1, count, width};
    const gpuprim_operand column = gpuprim_operand_of(indices.view, 3, (uint64_t[]){1, count, 1});
    assert_ok(gpuprim_scatter_strided(gpu, gpuprim_operand_of(values.view, 3, shape),
                                      gpuprim_operand_broadcast(column, 3, shape),
                                      gpuprim_operand_of(table.view, 3, (uint64_t[]){1, length, width}), NULL));
    assert_all_as_expected();
  }
}

/* An expression stores the same bits for every NaN. */
static void settle(gpuprim_type type, void *elements, uint64_t count) {
  const size_t size = gpuprim_type_size(type);
  const uint64_t bits = size == 8 ? 0x7ff8000000000000 : size == 4 ? 0x7fc00000 : 0x7fff;
  for (uint64_t i = 0; i < count; i++)
    if (is_nan(reference_load(type, elements, i)))
      memcpy((char *)elements + i * size, &bits, size);
}

/* An expression that only folds one array, as `x.sum(1)` and `x.cumsum(1)` do. Elements become `first`, then `working`.
 */
static void evaluate_fold(struct shape shape, gpuprim_operand in, gpuprim_type first, gpuprim_type working,
                          gpuprim_op op, bool runs, gpuprim_operand out) {
  const gpuprim_step steps[] = {{GPUPRIM_STEP_INPUT, (uint8_t)in.type, {0}},
                                {GPUPRIM_STEP_CONVERT, (uint8_t)first, {0}},
                                {GPUPRIM_STEP_CONVERT, (uint8_t)working, {1}},
                                {runs ? GPUPRIM_STEP_SCAN : GPUPRIM_STEP_REDUCE, (uint8_t)working, {2, (uint8_t)op}},
                                {GPUPRIM_STEP_CONVERT, (uint8_t)out.type, {3}},
                                {runs ? GPUPRIM_STEP_STORE : GPUPRIM_STEP_LINE_STORE, (uint8_t)out.type, {4}}};
  const gpuprim_expression expression = {steps,
                                         &in,
                                         &out,
                                         .shape = shape.extents,
                                         .step_count = LENGTH(steps),
                                         .input_count = 1,
                                         .output_count = 1,
                                         .rank = 3,
                                         .axes = 1 << 1};
  assert_ok(gpuprim_evaluate(gpu, &expression, &later));
}

static void check_fold(bool runs) {
  const struct shape shape = three_axes();
  const gpuprim_type from = one_in(&dice, 4) ? GPUPRIM_F32 : random_type();
  const gpuprim_op op = runs || one_in(&dice, 2) ? GPUPRIM_SUM : one_in(&dice, 2) ? GPUPRIM_MIN : GPUPRIM_MAX;
  const gpuprim_type to =
      is_float(from) || op != GPUPRIM_SUM || (from != GPUPRIM_BOOL && one_in(&dice, 3)) ? from : GPUPRIM_I64;
  const gpuprim_type working = to == GPUPRIM_F16 || to == GPUPRIM_BF16 ? GPUPRIM_F32 : to;
  const bool in_place = runs && from == to && one_in(&dice, 4);
  const struct strided in = random_operand(from, shape, in_place);
  const struct strided out = in_place ? in : random_operand(to, runs ? shape : with_length(shape, 1), true);
  if (is_float(from) && !one_in(&dice, 4)) {
    for (size_t i = 0; i < in.twin.count; i++)
      reference_store(from, in.twin.expected, i, gpuprim_float((double)below(&dice, 2000001) / 99991 - 10));
    upload(in.twin);
  }
  evaluate_fold(shape, in.operand, working, working, op, runs, out.operand);
  const struct reference_scan scan = {
      from, to, working, op, .reduces = !runs, .outer = shape.extents[0], .inner = shape.extents[2]};
  void *elements = packed(in), *results = new_array(to, count_of(out.operand));
  reference_scan(&scan, elements, results, count_of(in.operand));
  settle(to, results, count_of(out.operand));
  expect_packed(out, results, count_of(out.operand));
  free(elements);
  free(results);
  assert_all_as_expected();
}

Test(along_axis, a_reduction_of_one_array_has_the_pairwise_order) {
  EACH_SEED(3000, 60, 300)
  check_fold(false);
}

Test(along_axis, a_running_sum_of_one_array_has_the_pairwise_order) {
  EACH_SEED(4000, 60, 300)
  check_fold(true);
}

Test(along_axis, any_all_and_a_count_take_every_element_but_zero_as_true) {
  EACH_SEED(5000, 60, 100) {
    const struct shape shape = three_axes(), lines = with_length(shape, 1);
    const gpuprim_op op = (gpuprim_op[]){GPUPRIM_SUM, GPUPRIM_AND, GPUPRIM_OR}[below(&dice, 3)];
    const gpuprim_type from = random_type(), to = op == GPUPRIM_SUM ? GPUPRIM_I64 : GPUPRIM_BOOL;
    const struct strided in = random_operand(from, shape, false), out = random_operand(to, lines, true);
    for (size_t i = 0; op == GPUPRIM_OR && i < in.twin.count; i++)
      if (!one_in(&dice, shape.extents[1] + 1))
        reference_store(from, in.twin.expected, i, gpuprim_float(-0.0));
    upload(in.twin);
    evaluate_fold(shape, in.operand, GPUPRIM_BOOL, to, op, false, out.operand);
    for (uint64_t line = 0; line < count_of(out.operand); line++) {
      uint64_t trues = 0;
      for (uint64_t i = 0; i < shape.extents[1]; i++) {
        const gpuprim_scalar x = scalar_at(in, in_line_of(lines, line, i, shape.extents[1]));
        trues += x.kind == GPUPRIM_FLOATING ? x.as.f != 0 : x.as.u != 0;
      }
      reference_store(to, element_at(out, line), 0,
                      gpuprim_uint(op == GPUPRIM_AND ? trues == shape.extents[1] : trues));
    }
    assert_all_as_expected();
  }
}

enum { LONG = (1 << 18) + 3 };

Test(along_axis, one_long_running_sum_has_one_nan) {
  seed_dice(6000);
  const gpuprim_type types[] = {GPUPRIM_F32, GPUPRIM_F64, GPUPRIM_I32};
  for (size_t i = 0; i < LENGTH(types); i++) {
    const struct twin in = twin_of(types[i], LONG, NULL), out = twin_of(types[i], LONG, NULL);
    for (size_t k = 0; k < LONG; k++)
      reference_store(types[i], in.expected, k, gpuprim_float(k == LONG / 2 ? -NAN : (double)below(&dice, 1000) / 7));
    upload(in);
    const struct shape shape = {3, {1, LONG, 1}};
    evaluate_fold(shape, gpuprim_operand_of(in.view, 3, shape.extents), types[i], types[i], GPUPRIM_SUM, true,
                  gpuprim_operand_of(out.view, 3, shape.extents));
    reference_scan(&(struct reference_scan){.in_type = types[i], .out_type = types[i]}, in.expected, out.expected,
                   LONG);
    settle(types[i], out.expected, LONG);
    assert_all_as_expected();
  }
}

/* With no type it selects indices. */
static void check_long_selection(gpuprim_type type, uint64_t stride) {
  const gpuprim_type to = type ? type : GPUPRIM_I64;
  const struct twin in = random_twin(to, LONG * stride), flags = random_twin(GPUPRIM_BOOL, LONG);
  const struct twin out = twin_of(to, LONG, NULL), count = twin_of(GPUPRIM_I64, 1, NULL);
  const gpuprim_step steps[] = {{GPUPRIM_STEP_INPUT, GPUPRIM_BOOL, {0}},
                                {GPUPRIM_STEP_KEEP, GPUPRIM_BOOL, {0}},
                                {type ? GPUPRIM_STEP_INPUT : GPUPRIM_STEP_INDEX, (uint8_t)to, {1}},
                                {GPUPRIM_STEP_SELECT, (uint8_t)to, {2, 0}},
                                {GPUPRIM_STEP_STORE_KEPT, GPUPRIM_I64, {0, 1}}};
  const gpuprim_operand inputs[] = {
      gpuprim_operand_of(flags.view, 1, NULL),
      {type ? in.view.buffer : NULL, to, 1, type ? in.view.offset : 7, {LONG}, .strides = {(int64_t)stride}}};
  const gpuprim_operand outputs[] = {gpuprim_operand_of(out.view, 1, NULL), gpuprim_operand_of(count.view, 1, NULL)};
  const gpuprim_expression expression = {steps,
                                         inputs,
                                         outputs,
                                         .shape = inputs->shape,
                                         .step_count = LENGTH(steps),
                                         .input_count = 2,
                                         .output_count = 2,
                                         .rank = 1};
  assert_ok(gpuprim_evaluate(gpu, &expression, &later));
  size_t kept = 0;
  for (size_t i = 0; i < LONG; i++) {
    if (!flags.expected[i])
      continue;
    if (!type || type == GPUPRIM_BOOL)
      expect_number(out, kept++, type ? in.expected[i * stride] != 0 : (int64_t)(7 + i * stride));
    else
      expect_element(out, kept++, in, i * stride);
  }
  if (gpuprim_type_size(to) == 2)
    settle(to, out.expected, kept);
  expect_number(count, 0, (int64_t)kept);
  assert_all_as_expected();
}

Test(along_axis, one_long_selection_keeps_its_elements_and_counts_them) {
  const gpuprim_type types[] = {GPUPRIM_F32, GPUPRIM_F16, GPUPRIM_BF16,   GPUPRIM_BOOL,
                                GPUPRIM_I16, GPUPRIM_F64, GPUPRIM_NO_TYPE};
  for (uint64_t i = 0; i < 2 * LENGTH(types); i++) {
    seed_dice(7000 + i);
    check_long_selection(types[i / 2], 1 + i % 2);
  }
}

/* A GPU leaves a large copy of narrow elements to a strided move. */
Test(along_axis, an_expression_that_copies_changes_only_bools_and_the_nans_of_halves) {
  for (uint64_t seed = 8000; seed < 8000 + GPUPRIM_F64; seed++) {
    seed_dice(seed);
    const gpuprim_type type = (gpuprim_type)(1 + seed - 8000);
    const struct shape shape = {3, {2 + below(&dice, 9), 900 + below(&dice, 200), 40}};
    const struct strided in = random_operand(type, shape, false), out = random_operand(type, shape, true);
    const gpuprim_step steps[] = {{GPUPRIM_STEP_INPUT, (uint8_t)type, {0}}, {GPUPRIM_STEP_STORE, (uint8_t)type, {0}}};
    const gpuprim_expression expression = {steps, &in.operand, &out.operand, NULL, shape.extents, LENGTH(steps),
                                           1,     1,           .rank = 3};
    assert_ok(gpuprim_evaluate(gpu, &expression, &later));
    char *elements = packed(in);
    for (uint64_t i = 0; type == GPUPRIM_BOOL && i < count_of(in.operand); i++)
      elements[i] = (char)(elements[i] != 0);
    if (gpuprim_type_size(type) == 2)
      settle(type, elements, count_of(in.operand));
    expect_packed(out, elements, count_of(in.operand));
    free(elements);
    assert_all_as_expected();
  }
}

Test(along_axis, shapes_that_do_not_agree_are_refused) {
  const gpuprim_operand cube = gpuprim_operand_of(random_twin(GPUPRIM_I32, 24).view, 3, (uint64_t[]){2, 3, 4});
  const gpuprim_operand other = gpuprim_operand_of(random_twin(GPUPRIM_I32, 24).view, 3, (uint64_t[]){2, 3, 4});
  const gpuprim_operand line = gpuprim_operand_slice(other, 1, 0, 1, 1),
                        first = gpuprim_operand_slice(cube, 1, 0, 1, 1);
  assert_fails(gpuprim_argmax_strided(gpu, cube, gpuprim_operand_index(other, 1, 0), NULL), GPUPRIM_INVALID,
               "`out` must have three axes");
  assert_fails(gpuprim_argmax_strided(gpu, cube, other, NULL), GPUPRIM_INVALID,
               "`out` has 24 elements, but must have 8");
  assert_fails(
      gpuprim_argmin_strided(gpu, gpuprim_operand_broadcast(first, 3, (uint64_t[]){2, 1 << 30, 4}), line, NULL),
      GPUPRIM_INVALID, "`in` repeats its elements");
  assert_fails(gpuprim_gather_strided(gpu, cube, cube, gpuprim_operand_transpose(other, 0, 2), NULL), GPUPRIM_INVALID,
               "`out` has the first and last extents 4 and 2, but `in` has 2 and 4");
  assert_fails(gpuprim_gather_strided(gpu, cube, first, other, NULL), GPUPRIM_INVALID, "`indices` has 8 elements");
  assert_fails(gpuprim_gather_strided(gpu, cube, other, other, NULL), GPUPRIM_INVALID, "`out` overlaps `indices`");
  assert_fails(gpuprim_scatter_strided(gpu, cube, cube, gpuprim_operand_broadcast(line, 3, cube.shape), NULL),
               GPUPRIM_INVALID, "`out` has elements that overlap each other");
  assert_all_as_expected();
}
