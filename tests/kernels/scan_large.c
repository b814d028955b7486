/* Scans of several GiB, on both sides of the counts at which a 32-bit index fails. */
#include "tests/support/daemon.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#define POWER(exponent) (UINT64_C(1) << (exponent))

enum { WINDOW_BYTES = 8 << 20, SENTINEL = 0xa5 };

static gpuprim *gpu;
static gpuprim_buffer *window;

/* The tests take turns, since together they need more memory than a small machine has. The lock ends with the process.
 */
static void start(void) {
  const int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  cr_assert(program >= 0 && flock(program, LOCK_EX) == 0);
  gpu = connect_shared();
  assert_ok(gpuprim_buffer_create(gpu, &window, WINDOW_BYTES, &(gpuprim_buffer_options){GPUPRIM_HOST_MEMORY}, NULL));
}

static void finish(void) { gpuprim_disconnect(gpu); }

TestSuite(large, .init = start, .fini = finish, .timeout = 280);

static gpuprim_view filled(gpuprim_type type, uint64_t count, gpuprim_scalar value) {
  gpuprim_buffer *buffer;
  assert_ok(gpuprim_buffer_create(gpu, &buffer, count * gpuprim_type_size(type), NULL, NULL));
  const gpuprim_view view = gpuprim_buffer_view(buffer, type);
  assert_ok(gpuprim_fill(gpu, value, view, NULL));
  return view;
}

static uint64_t least(uint64_t first, uint64_t second) { return first < second ? first : second; }

static const void *look(gpuprim_view view, uint64_t start, uint64_t count) {
  assert_ok(gpuprim_copy(gpu, (gpuprim_view){view.buffer, view.type, start, count},
                         (gpuprim_view){window, view.type, 0, count}, NULL));
  return gpuprim_buffer_data(window);
}

/* From `start` to `end`, the bytes are first, first + step, first + 2 step, ... */
static void assert_bytes(gpuprim_view view, uint64_t start, uint64_t end, uint64_t first, uint64_t step) {
  static uint8_t expected[WINDOW_BYTES];
  for (size_t i = 0; i < WINDOW_BYTES; i++)
    expected[i] = (uint8_t)(first + i * step);
  for (; start < end; start += WINDOW_BYTES) {
    const size_t count = least(end - start, WINDOW_BYTES);
    const uint8_t *actual = look(view, start, count);
    if (memcmp(actual, expected, count) == 0)
      continue;
    size_t i = 0;
    while (actual[i] == expected[i])
      i++;
    cr_assert_fail("u8 sum of %" PRIu64 " in place: index %" PRIu64 " is %d, not %d", view.count, start + i, actual[i],
                   expected[i]);
  }
}

/* Sums bytes in place that are all `usual`, but one more at three places, which keeps every carry from being 0. */
static void check_bytes(uint64_t count, uint8_t usual, const uint64_t places[3], bool exclusive) {
  gpuprim_view view = filled(GPUPRIM_U8, count + 1, gpuprim_int(usual));
  view.count = count;
  assert_ok(gpuprim_fill(gpu, gpuprim_int(SENTINEL), (gpuprim_view){view.buffer, GPUPRIM_U8, count, 1}, NULL));
  for (int i = 0; i < 3; i++)
    assert_ok(gpuprim_fill(gpu, gpuprim_int(usual + 1), (gpuprim_view){view.buffer, GPUPRIM_U8, places[i], 1}, NULL));
  assert_ok(gpuprim_scan(gpu, view, view, &(gpuprim_scan_options){.exclusive = exclusive}, NULL));
  for (uint64_t passed = 0; passed <= 3; passed++) {
    const uint64_t from = passed ? places[passed - 1] + exclusive : 0;
    assert_bytes(view, from, passed < 3 ? places[passed] + exclusive : count, (from + !exclusive) * usual + passed,
                 usual);
  }
  assert_bytes(view, count, count + 1, SENTINEL, 0);
  assert_ok(gpuprim_buffer_destroy(gpu, view.buffer, NULL));
}

static void check_around(uint64_t boundary) {
  for (uint64_t count = boundary - 1; count <= boundary + 1; count++)
    check_bytes(count, 1, (uint64_t[]){3, count / 2, count - 2}, count == boundary);
}

Test(large, counts_around_2_to_the_31_are_right) { check_around(POWER(31)); }
Test(large, counts_around_2_to_the_32_are_right) { check_around(POWER(32)); }

Test(large, indices_have_more_than_32_bits) {
  check_bytes(POWER(32) + 9, 0, (uint64_t[]){3, POWER(31), POWER(32) + 4}, false);
}

Test(large, buffers_of_exactly_the_size_are_enough) {
  const uint64_t count = POWER(30) + 1;
  const gpuprim_view in = filled(GPUPRIM_I32, count, gpuprim_int(1)), out = filled(GPUPRIM_I32, count, gpuprim_int(-1));
  assert_ok(gpuprim_scan(gpu, in, out, NULL, NULL));
  for (uint64_t start = 0; start < count; start += WINDOW_BYTES / sizeof(int32_t)) {
    const size_t length = least(count - start, WINDOW_BYTES / sizeof(int32_t));
    const int32_t *actual = look(out, start, length);
    for (size_t i = 0; i < length; i++)
      if (actual[i] != (int32_t)(start + i + 1))
        cr_assert_fail("i32 sum of ones: index %" PRIu64 " is %d", start + i, actual[i]);
  }
  assert_ok(gpuprim_buffer_destroy(gpu, in.buffer, NULL));
  assert_ok(gpuprim_buffer_destroy(gpu, out.buffer, NULL));
}

/* The pairwise sum of `count` equal values: each power of two of them is exact, and the smallest is added first. */
static float pairwise_multiple(float value, uint64_t count) {
  float sum = 0;
  for (; count; count &= count - 1)
    sum = (float)(count & -count) * value + sum;
  return sum;
}

Test(large, a_float_sum_keeps_the_order_at_the_highest_levels) {
  enum { SAMPLES = 500, SAMPLE_LENGTH = 40000 };
  const uint64_t count = POWER(31) + POWER(27) + 5;
  const gpuprim_view view = filled(GPUPRIM_F32, count, gpuprim_float(0.1));
  assert_ok(gpuprim_scan(gpu, view, view, NULL, NULL));
  for (uint64_t sample = 0; sample <= SAMPLES; sample++) {
    const uint64_t start = (count - SAMPLE_LENGTH) * sample / SAMPLES;
    const float *actual = look(view, start, SAMPLE_LENGTH);
    for (size_t i = 0; i < SAMPLE_LENGTH; i++)
      if (actual[i] != pairwise_multiple(0.1F, start + i + 1))
        cr_assert_fail("f32 sum of 0.1: index %" PRIu64 " is %a, not %a", start + i, actual[i],
                       pairwise_multiple(0.1F, start + i + 1));
  }
  assert_ok(gpuprim_buffer_destroy(gpu, view.buffer, NULL));
}
