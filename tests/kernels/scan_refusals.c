/* A scan that breaks a rule is refused with its cause, and changes nothing. */
#include "tests/kernels/scan_support.h"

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
    assert_refused(view(GPUPRIM_I32, 0, 2), view(rows[i].type, 8, 2),
                   (gpuprim_scan_options){.op = GPUPRIM_MAX, .init = rows[i].init}, GPUPRIM_INVALID, "does not fit");
}
