/* A primitive that breaks a rule is refused with its cause, and changes nothing. */
#include "tests/kernels/primitives/arrays.h"
#include "tests/support/clients.h"

#include <math.h>

static gpuprim_buffer *buffer;

static void start(void) {
  scan_connect();
  buffer = random_twin(GPUPRIM_U8, 4096).view.buffer;
}

static void finish(void) {
  assert_all_as_expected();
  scan_disconnect();
}

TestSuite(refusals, .init = start, .fini = finish, .timeout = 240);

#define VIEW(type, offset, count) ((gpuprim_view){buffer, GPUPRIM_##type, offset, count})
#define A VIEW(I32, 0, 8)
#define B VIEW(I32, 8, 8)
#define C VIEW(I32, 16, 8)
#define ONE VIEW(I32, 24, 1)
#define REFUSED(words, name, ...) assert_fails(gpuprim_##name(gpu, __VA_ARGS__, NULL), GPUPRIM_INVALID, words)
#define WITH(name, ...) (&(gpuprim_##name##_options){__VA_ARGS__})

Test(refusals, counts_must_agree) {
  REFUSED("`flags` has 7 elements, but must have 8", select, A, VIEW(I32, 8, 7), C, ONE, NULL);
  REFUSED("`count` has 2", select, A, B, C, VIEW(I32, 24, 2), NULL);
  REFUSED("`out` has 1", sort, A, ONE, NULL);
  REFUSED("`values` has 1", sort, A, A, WITH(sort, .values = ONE, .values_out = C));
  REFUSED("`values_out` has 1", sort, A, A, WITH(sort, .values = B, .values_out = ONE));
  REFUSED("`out` has 1", argsort, A, ONE, NULL);
  REFUSED("`order` has 1", argsort, A, B, WITH(argsort, .order = ONE));
  REFUSED("keys[1] has 1 elements", argsort_by, ((gpuprim_sort_key[]){{.view = A}, {.view = ONE}}), 2, B, NULL);
  REFUSED("no key", argsort_by, NULL, 0, B, NULL);
  REFUSED("`in` has only 1 to choose from", top_k, ONE, A, NULL);
  REFUSED("`indices` has 8", top_k, A, ONE, WITH(top_k, .indices = B));
  REFUSED("`kth` is 4, but a row of `in` has only 4", partition, A, B, WITH(partition, .rows = 2, .kth = 4));
  REFUSED("`out` has 1 elements, but must have 2", argmin, A, ONE, WITH(extreme, .rows = 2));
  REFUSED("`run_lengths` has 4", runs, A, B, ONE, WITH(runs, .run_lengths = VIEW(I32, 16, 4)));
  REFUSED("`keys` has 4", reduce_by_key, VIEW(I32, 0, 4), B, C, ONE, NULL);
  REFUSED("`edges` has 8 elements, but must have 9", histogram, A, B, WITH(histogram, .edges = C));
  REFUSED("`out` has 1", search, A, B, ONE, NULL);
  REFUSED("`indices` has 8", gather, A, B, ONE, NULL);
  REFUSED("`indices` has 8", scatter, ONE, B, C, NULL);
  REFUSED("`out` has 1", reverse, A, ONE, NULL);
  REFUSED("`out` has 1", convert, A, ONE, NULL);
  REFUSED("`length` must be one integer, but holds 8 of i32", convert, A, B, WITH(convert, C));
}

Test(refusals, types_must_suit) {
  const gpuprim_view floats = VIEW(F32, 32, 8);
  REFUSED("`in` is i32 and `out` is f32", select, A, B, floats, ONE, NULL);
  REFUSED("`out` is f32", sort, A, floats, NULL);
  REFUSED("`values_out` is f32", sort, A, A, WITH(sort, .values = B, .values_out = floats));
  REFUSED("`out` is f32", runs, A, floats, ONE, NULL);
  REFUSED("`keys_out` is f32", reduce_by_key, A, B, C, ONE, WITH(reduce_by_key, .keys_out = floats));
  REFUSED("no xor into f32", reduce_by_key, A, B, floats, ONE, WITH(reduce_by_key, .op = GPUPRIM_XOR));
  REFUSED("`indices` is f32, but must have an integer type", gather, A, floats, B, NULL);
  REFUSED("`out` is f32", reverse, A, floats, NULL);
  REFUSED("`out` is f32", scatter, A, B, floats, NULL);
  REFUSED("`length` must be one integer, but holds 1 of bool", convert, A, B, WITH(convert, VIEW(BOOL, 999, 1)));
}

Test(refusals, an_integer_output_must_hold_the_greatest_that_it_could_get) {
  const gpuprim_view many = VIEW(U8, 1000, 129), room = VIEW(U8, 2000, 129), narrow = VIEW(I8, 3000, 129);
  const gpuprim_view one = VIEW(I8, 0, 1);
  REFUSED("`count` is i8, but may have to hold 129", select, many, many, room, one, NULL);
  REFUSED("hold 128", argsort, many, narrow, NULL);
  REFUSED("hold 128", argmax, many, one, NULL);
  REFUSED("`run_lengths` is i8", runs, many, room, ONE, WITH(runs, .run_lengths = narrow));
  REFUSED("hold 129", histogram, many, one, NULL);
  REFUSED("hold 129", search, many, room, narrow, NULL);
}

Test(refusals, an_output_overlaps_nothing_but_exactly_its_input_in_a_sort_or_a_conversion) {
  REFUSED("`out` overlaps `in`", select, A, B, A, ONE, NULL);
  REFUSED("`count` overlaps `length`", select, A, B, C, ONE, WITH(select, .length = ONE));
  REFUSED("`out` overlaps `in`", argsort, A, A, NULL);
  REFUSED("`out` overlaps `in`", reverse, A, A, NULL);
  REFUSED("`out` overlaps `indices`", gather, A, B, B, NULL);
  REFUSED("`out` overlaps `values_out`", sort, A, C, WITH(sort, .values = B, .values_out = C));
  REFUSED("`out` overlaps `values`", sort, A, B, WITH(sort, .values = B, .values_out = C));
  REFUSED("without lying exactly", sort, A, VIEW(I32, 1, 8), NULL);
  REFUSED("without lying exactly", convert, A, VIEW(I64, 0, 8), NULL);
}

Test(refusals, options_must_make_sense) {
  const gpuprim_scalar zero = gpuprim_int(0), one = gpuprim_int(1);
  REFUSED("3 equal rows", sort, A, B, WITH(sort, .rows = 3));
  REFUSED("exclude each other", sort, A, B, WITH(sort, ONE, .rows = 2));
  REFUSED("need each other", sort, A, B, WITH(sort, .values = C));
  REFUSED("no least element", argmin, VIEW(I32, 0, 0), ONE, NULL);
  REFUSED("needs a bin", histogram, A, VIEW(I32, 8, 0), NULL);
  REFUSED("needs a range or edges", histogram, VIEW(F32, 0, 8), B, NULL);
  REFUSED("need each other", histogram, A, B, WITH(histogram, .low = zero));
  REFUSED("exclude each other", histogram, A, B, WITH(histogram, .low = zero, .high = one, .edges = C));
  REFUSED("must rise", histogram, A, B, WITH(histogram, .low = one, .high = one));
  REFUSED("`high` has a value but no kind", histogram, A, B, WITH(histogram, .high.as.i = 9));
  REFUSED("`edges`", histogram, A, B, WITH(histogram, .edges.count = 9));
  REFUSED("`length`", convert, A, B, WITH(convert, .length.offset = 1));
  REFUSED("finite", histogram, A, B, WITH(histogram, .low = one, .high = gpuprim_float(INFINITY)));
  REFUSED("must rise", histogram, A, B, WITH(histogram, .low = one, .high = gpuprim_float(NAN)));
  REFUSED("too narrow", histogram, A, B, WITH(histogram, .low = one, .high = gpuprim_float(1 + 1e-15)));
  assert_fails(gpuprim_sort(gpu, A, B, WITH(sort, .reserved = {1}), NULL), GPUPRIM_UNSUPPORTED, "options");
  assert_fails(gpuprim_sort(gpu, A, VIEW(I32, 2000, 8), NULL, NULL), GPUPRIM_OUT_OF_RANGE, "`out`");
}

/* The buffer is never touched, so it costs no memory on the CPU. */
Test(refusals, places_must_fit_in_four_bytes) {
  const gpuprim_view huge = device_view(gpu, GPUPRIM_U8, UINT64_C(1) << 31, &later), count = VIEW(I64, 0, 1);
  if (gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER) == GPUPRIM_OUT_OF_MEMORY)
    cr_skip_test("the device has no room for 2 GiB");
  assert_fails(gpuprim_sort(gpu, huge, huge, NULL, NULL), GPUPRIM_LIMIT, "the limit is 2147483647");
  assert_fails(gpuprim_runs(gpu, huge, VIEW(U8, 8, 8), count, NULL, NULL), GPUPRIM_LIMIT, "`in`");
  assert_fails(gpuprim_scatter(gpu, huge, huge, VIEW(U8, 8, 8), NULL, NULL), GPUPRIM_LIMIT, "`in`");
  assert_fails(gpuprim_histogram(gpu, A, huge, NULL, NULL), GPUPRIM_LIMIT, "`out`");
}
