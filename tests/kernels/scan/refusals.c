/* A scan that breaks a rule is refused with its cause, and changes nothing. */
#include "tests/kernels/scan/support.h"

#include <math.h>

enum { BUFFER_BYTES = 256 };

static gpuprim_buffer *buffer;
static uint8_t contents[BUFFER_BYTES];

static void start(void) {
  scan_connect();
  for (size_t i = 0; i < BUFFER_BYTES; i++)
    contents[i] = (uint8_t)(i + 1);
  assert_ok(gpuprim_buffer_create(gpu, &buffer, BUFFER_BYTES, NULL, NULL));
  assert_ok(gpuprim_write(gpu, contents, gpuprim_buffer_view(buffer, GPUPRIM_U8), NULL));
}

TestSuite(refusals, .init = start, .fini = scan_disconnect, .timeout = 240);

static gpuprim_view view(gpuprim_type type, uint64_t offset, uint64_t count) {
  return (gpuprim_view){buffer, type, offset, count};
}

static void assert_refused(gpuprim_view in, gpuprim_view out, gpuprim_scan_options options, gpuprim_status status,
                           const char *words) {
  assert_fails(gpuprim_scan(gpu, in, out, &options, NULL), status, words);
  uint8_t now[BUFFER_BYTES];
  assert_ok(gpuprim_read(gpu, gpuprim_buffer_view(buffer, GPUPRIM_U8), now, NULL));
  cr_assert_arr_eq(now, contents, BUFFER_BYTES);
}

static const gpuprim_scan_options sum = {.op = GPUPRIM_SUM};

Test(refusals, an_output_may_overlap_its_input_only_exactly) {
  assert_refused(view(GPUPRIM_I32, 0, 8), view(GPUPRIM_I32, 1, 8), sum, GPUPRIM_INVALID, "overlap");
  assert_refused(view(GPUPRIM_I32, 7, 8), view(GPUPRIM_I32, 0, 8), sum, GPUPRIM_INVALID, "overlap");
  assert_refused(view(GPUPRIM_I32, 0, 8), view(GPUPRIM_I64, 0, 8), sum, GPUPRIM_INVALID, "overlap");
  assert_refused(view(GPUPRIM_I64, 0, 8), view(GPUPRIM_U8, 0, 8), sum, GPUPRIM_INVALID, "overlap");
  assert_refused(view(GPUPRIM_U8, 63, 8), view(GPUPRIM_U64, 0, 8), sum, GPUPRIM_INVALID, "overlap");
  assert_ok(gpuprim_scan(gpu, view(GPUPRIM_I32, 0, 8), view(GPUPRIM_I32, 8, 8), NULL, NULL));
  assert_ok(gpuprim_scan(gpu, view(GPUPRIM_U8, 64, 8), view(GPUPRIM_U64, 0, 8), NULL, NULL));
}

Test(refusals, the_counts_must_agree) {
  assert_refused(view(GPUPRIM_I32, 0, 8), view(GPUPRIM_I32, 16, 7), sum, GPUPRIM_INVALID, "7");
  assert_refused(view(GPUPRIM_I32, 0, 0), view(GPUPRIM_I32, 16, 9), sum, GPUPRIM_INVALID, "9");
}

Test(refusals, the_views_must_lie_in_their_buffers) {
  assert_refused(view(GPUPRIM_I32, 57, 8), view(GPUPRIM_I32, 0, 8), sum, GPUPRIM_OUT_OF_RANGE, "buffer");
  assert_refused(view(GPUPRIM_I32, 0, 8), view(GPUPRIM_I64, 25, 8), sum, GPUPRIM_OUT_OF_RANGE, "buffer");
  const gpuprim_view wraps_to_one = view(GPUPRIM_I64, 0, (UINT64_C(1) << 61) + 1);
  assert_refused(wraps_to_one, wraps_to_one, sum, GPUPRIM_OUT_OF_RANGE, "buffer");
  assert_refused(view(GPUPRIM_U8, UINT64_MAX, 2), view(GPUPRIM_U8, 8, 2), sum, GPUPRIM_OUT_OF_RANGE, "buffer");
}

Test(refusals, the_operator_must_suit_the_output_type) {
  for (gpuprim_type type = GPUPRIM_BOOL; gpuprim_type_name(type); type++)
    for (gpuprim_op op = 0; gpuprim_op_name(op); op++)
      for (uint64_t count = 0; !op_fits(op, type) && count < 2; count++)
        assert_refused(view(GPUPRIM_I32, 0, count), view(type, 8, count), (gpuprim_scan_options){.op = op},
                       GPUPRIM_INVALID, gpuprim_type_name(type));
}

Test(refusals, the_initial_value_must_fit_the_accumulator) {
  const struct {
    gpuprim_type type;
    gpuprim_scalar init;
  } rows[] = {
      {GPUPRIM_BOOL, gpuprim_int(2)},          {GPUPRIM_U8, gpuprim_int(256)},     {GPUPRIM_I8, gpuprim_int(-129)},
      {GPUPRIM_U64, gpuprim_int(-1)},          {GPUPRIM_I32, gpuprim_float(0.5)},  {GPUPRIM_I32, gpuprim_float(NAN)},
      {GPUPRIM_I64, gpuprim_uint(UINT64_MAX)}, {GPUPRIM_F32, gpuprim_float(1e39)}, {GPUPRIM_F16, gpuprim_float(1e39)},
  };
  for (size_t i = 0; i < LENGTH(rows); i++)
    assert_refused(view(GPUPRIM_I16, 0, 2), view(rows[i].type, 8, 2),
                   (gpuprim_scan_options){.op = GPUPRIM_MAX, .init = rows[i].init}, GPUPRIM_INVALID, "does not fit");
}

#define WITH(...) ((gpuprim_scan_options){__VA_ARGS__})
#define SHAPE(...) .shape = (uint64_t[]){__VA_ARGS__}, .rank = LENGTH(((uint64_t[]){__VA_ARGS__}))

/* Of eight i32, into eight others. */
static void assert_invalid(gpuprim_scan_options options, const char *words) {
  assert_refused(view(GPUPRIM_I32, 0, 8), view(GPUPRIM_I32, 8, 8), options, GPUPRIM_INVALID, words);
}

Test(refusals, the_output_may_overlap_no_other_array) {
  const gpuprim_view on_output = view(GPUPRIM_I32, 8, 8), across_its_end = view(GPUPRIM_U8, 63, 8);
  assert_invalid(WITH(.keys = on_output), "overlaps the view of keys");
  assert_invalid(WITH(.keys = across_its_end), "overlaps the view of keys");
  assert_invalid(WITH(.offsets = across_its_end), "overlaps the view of offsets");
  assert_invalid(WITH(.decays = on_output), "overlaps the view of decays");
  assert_invalid(WITH(.inits = view(GPUPRIM_I32, 15, 1)), "overlaps the view of initial values");
  assert_refused(on_output, on_output, WITH(.keys = on_output), GPUPRIM_INVALID, "overlaps the view of keys");
  assert_ok(gpuprim_scan(gpu, view(GPUPRIM_I32, 0, 8), on_output, &WITH(.keys = view(GPUPRIM_I32, 0, 8)), NULL));
}

Test(refusals, the_shape_and_the_axis_must_fit_the_input) {
  assert_invalid(WITH(SHAPE(3, 3)), "the shape has 9 elements, but the input has 8");
  assert_invalid(WITH(SHAPE(2, 4), .axis = 2), "no axis 2");
  assert_invalid(WITH(SHAPE(2, 4), .axis = -3), "no axis -3");
  assert_invalid(WITH(.axis = 1), "no axis 1");
  assert_invalid(WITH(.rank = 2), "the shape");
  assert_invalid(WITH(.shape = (uint64_t[]){2, 4}), "its rank is 0");
  assert_refused(view(GPUPRIM_I32, 0, 8), view(GPUPRIM_I32, 8, 8), WITH(SHAPE((UINT64_C(1) << 63) + 4, 2)),
                 GPUPRIM_OUT_OF_RANGE, "overflows");
}

Test(refusals, the_other_arrays_must_have_the_right_counts_and_types) {
  assert_invalid(WITH(.keys = view(GPUPRIM_I32, 16, 7)), "7 keys for 8 elements");
  assert_invalid(WITH(.keys = view(GPUPRIM_I32, 16, 4), SHAPE(2, 4)), "in lines of 2");
  assert_invalid(WITH(.offsets = view(GPUPRIM_F32, 16, 2)), "must be integers");
  assert_invalid(WITH(.offsets = view(GPUPRIM_I32, 16, 1)), "one for the end");
  assert_invalid(WITH(.decays = view(GPUPRIM_I32, 16, 7)), "7 decays for 8 elements");
  assert_invalid(WITH(.decay = gpuprim_float(0.5)), "the decay is 0.5, which does not fit in i32");
  assert_invalid(WITH(.inits = view(GPUPRIM_I32, 16, 2), SHAPE(2, 4)), "one for each line, 4");
  assert_invalid(WITH(.inits = view(GPUPRIM_I64, 16, 1)), "the initial values are i64");
  assert_refused(view(GPUPRIM_I32, 0, 8), view(GPUPRIM_I32, 8, 8), WITH(.keys = view(GPUPRIM_I32, 57, 8)),
                 GPUPRIM_OUT_OF_RANGE, "the view of keys");
}

Test(refusals, options_that_contradict_each_other_are_never_ignored) {
  const gpuprim_view eight = view(GPUPRIM_I32, 16, 8), one = view(GPUPRIM_I32, 16, 1);
  gpuprim_function *unary = new_function("int f(int x) { return x; }");
  gpuprim_function *binary = new_function("int f(int a, int b) { return a; }");
  assert_invalid(WITH(.keys = eight, .offsets = eight), "keys and offsets");
  assert_invalid(WITH(.init = gpuprim_int(0), .inits = one), "init and inits");
  assert_invalid(WITH(.decay = gpuprim_int(0), .decays = eight), "decay and decays");
  assert_invalid(WITH(.decays = eight, .op = GPUPRIM_MAX), "a decay and an operator");
  assert_invalid(WITH(.decays = eight, .op_function = binary), "a decay and an operator");
  assert_invalid(WITH(.op = GPUPRIM_MAX, .op_function = binary), "op and op_function");
  assert_invalid(WITH(.transform = GPUPRIM_ABS, .transform_function = unary), "transform and transform_function");
  assert_invalid(WITH(.identity = gpuprim_int(0)), "takes an identity");
  assert_invalid(WITH(.transform = (gpuprim_transform)99), "transform");
  assert_refused(one, one, WITH(.reserved = {1}), GPUPRIM_UNSUPPORTED, "gpuprim_scan_options");
}

Test(refusals, a_length_in_a_buffer_is_one_integer_for_one_line) {
  const gpuprim_view length = view(GPUPRIM_U8, 64, 1);
  assert_invalid(WITH(.length = view(GPUPRIM_F32, 16, 1)), "one integer");
  assert_invalid(WITH(.length = view(GPUPRIM_I32, 16, 2)), "one integer");
  assert_invalid(WITH(.length = view(GPUPRIM_I32, 15, 1)), "overlaps the view of the length");
  assert_invalid(WITH(.length = length, SHAPE(2, 4)), "a length and a shape");
  assert_invalid(WITH(.length = length, .offsets = view(GPUPRIM_I32, 20, 2)), "a length and offsets");
  assert_fails(gpuprim_scan_array(gpu, GPUPRIM_U8, contents, contents, 8, &WITH(.length = length), NULL),
               GPUPRIM_INVALID, "plain memory");
}

Test(refusals, a_function_must_suit_the_scan) {
  gpuprim_function *unary = new_function("int f(int x) { return x; }");
  gpuprim_function *binary = new_function("int f(int a, int b) { return a; }");
  assert_invalid(WITH(.op_function = unary), "must take two i32 and return i32");
  assert_invalid(WITH(.op_function = new_function("long f(int a, int b) { return a; }")), "return i32");
  assert_invalid(WITH(.op_function = new_function("int f(int a, long b) { return a; }")), "two i32");
  assert_invalid(WITH(.transform_function = binary), "must take one i32");
  assert_invalid(WITH(.transform_function = new_function("int f(float x) { return x; }")), "must take one i32");
  assert_invalid(WITH(.op_function = binary, .exclusive = true), "needs an initial value, or the identity of f");
  assert_invalid(WITH(.op_function = binary, .identity = gpuprim_float(0.5)), "the identity is 0.5");
}

Test(refusals, a_reduction_needs_an_output_of_its_own_with_the_right_count) {
  const gpuprim_view in = view(GPUPRIM_I32, 0, 8), one = view(GPUPRIM_I32, 8, 1), other = view(GPUPRIM_I32, 16, 8);
  assert_fails(gpuprim_reduce(gpu, in, other, NULL, NULL), GPUPRIM_INVALID, "the reduction gives 1");
  assert_fails(gpuprim_reduce(gpu, in, one, &WITH(SHAPE(2, 4), .offsets = other), NULL), GPUPRIM_INVALID, "gives 28");
  assert_fails(gpuprim_reduce(gpu, in, view(GPUPRIM_I32, 0, 1), NULL, NULL), GPUPRIM_INVALID, "overlaps its input");
  assert_fails(gpuprim_reduce(gpu, in, one, &WITH(.exclusive = true), NULL), GPUPRIM_INVALID, "exclusive");
  assert_fails(gpuprim_reduce(gpu, in, one, &WITH(.keys = other), NULL), GPUPRIM_INVALID, "not from keys");
  const gpuprim_scan_options own = {.op_function = new_function("int f(int a, int b) { return a; }")};
  assert_fails(gpuprim_reduce(gpu, view(GPUPRIM_I32, 0, 0), one, &own, NULL), GPUPRIM_INVALID, "the identity of f");
}

/* One entry of many is wrong, and the output lies between zeros that must stay. */
static void assert_offsets_fail(gpuprim_scan_options options, uint64_t lines, int64_t length, bool reduces) {
  enum { SEGMENTS = 13000, GAP = 5000 };
  static int64_t offsets[SEGMENTS + 1];
  const uint64_t in_count = lines * (uint64_t)length, out_count = reduces ? lines * SEGMENTS : in_count;
  gpuprim_buffer *in, *out, *cuts;
  assert_ok(gpuprim_buffer_create(gpu, &in, in_count * sizeof(float), NULL, NULL));
  assert_ok(gpuprim_buffer_create(gpu, &out, (GAP + out_count + GAP) * sizeof(float), NULL, NULL));
  assert_ok(gpuprim_buffer_create(gpu, &cuts, sizeof offsets, NULL, NULL));
  options.offsets = gpuprim_buffer_view(cuts, GPUPRIM_I64);
  const struct {
    int index;
    int64_t value;
  } wrongs[] = {{0, 1},
                {0, -1},
                {SEGMENTS, length - 1},
                {SEGMENTS, length + 1},
                {1, length},
                {1500, -1},
                {8192, 0},
                {8192, length},
                {10000, 0},
                {1500, INT64_MAX},
                {1500, INT64_MIN},
                {SEGMENTS - 1, 0},
                {1500, (INT64_C(1) << 32) + length / 2},
                {0, 0} /* which is right */};
  for (size_t i = 0; i < LENGTH(wrongs); i++) {
    for (int j = 0; j <= SEGMENTS; j++)
      offsets[j] = length * j / SEGMENTS;
    offsets[wrongs[i].index] = wrongs[i].value;
    assert_ok(gpuprim_write(gpu, offsets, options.offsets, NULL));
    const gpuprim_status status = (reduces ? gpuprim_reduce : gpuprim_scan)(
        gpu, gpuprim_buffer_view(in, GPUPRIM_F32), (gpuprim_view){out, GPUPRIM_F32, GAP, out_count}, &options, NULL);
    cr_assert_eq(status, i + 1 < LENGTH(wrongs) ? GPUPRIM_BAD_INDEX : GPUPRIM_OK, "%s of length %d, case %zu: %s",
                 reduces ? "a reduction" : "a scan", (int)length, i, gpuprim_status_name(status));
  }
  static const float zeros[GAP];
  static float gap[GAP];
  for (uint64_t side = 0; side < 2; side++) {
    assert_ok(gpuprim_read(gpu, (gpuprim_view){out, GPUPRIM_F32, side * (GAP + out_count), GAP}, gap, NULL));
    cr_assert_arr_eq(gap, zeros, sizeof gap);
  }
}

Test(refusals, offsets_that_fall_or_leave_the_array_fail_the_request_and_touch_nothing_else) {
  for (int reduces = 0; reduces < 2; reduces++) {
    assert_offsets_fail(WITH(0), 1, 10, reduces);
    assert_offsets_fail(WITH(0), 1, 300000, reduces);
    assert_offsets_fail(WITH(.init = gpuprim_int(1)), 1, 10, reduces);
    assert_offsets_fail(WITH(.init = gpuprim_int(1)), 1, 300000, reduces);
  }
  assert_offsets_fail(WITH(.op = GPUPRIM_MAX), 1, 300000, true);
}

Test(refusals, wrong_offsets_fail_in_reverse_and_along_an_axis_too) {
  assert_offsets_fail(WITH(.reverse = true), 1, 300000, false);
  assert_offsets_fail(WITH(SHAPE(5, 40000), .axis = 1), 5, 40000, false);
  assert_offsets_fail(WITH(SHAPE(40000, 5)), 5, 40000, true);
}
