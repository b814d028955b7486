/* Inputs, and what the right outputs are. */
#include "bench/bench.h"
#include "bench/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void *allocate_zeros(size_t count, size_t size_bytes) {
  void *memory = calloc(count, size_bytes);
  if (!memory)
    die("no memory for %zu times %zu bytes", count, size_bytes);
  return memory;
}

void fill_random(gpuprim_type type, void *data, size_t count, uint64_t seed) {
  for (size_t i = 0; i < count; i++) {
    const uint64_t bits = random_bits(seed, i);
    if (type == GPUPRIM_F32)
      ((float *)data)[i] = (float)(int32_t)bits * 0x1p-31F;
    else if (type == GPUPRIM_F64)
      ((double *)data)[i] = (double)(int64_t)bits * 0x1p-63;
    else if (gpuprim_type_size(type) == 4)
      ((uint32_t *)data)[i] = (uint32_t)bits;
    else
      ((uint64_t *)data)[i] = bits;
  }
}

/* Integers and maxima come out the same in any order. */
#define DEFINE_SCANS(name, Ordered, Summed, rounds)                                                                    \
  static void sum_##name(void *data, size_t count) {                                                                   \
    __typeof__(Summed) *x = data;                                                                                      \
    if (!(rounds) || count <= 2) {                                                                                     \
      for (size_t i = 1; i < count; i++)                                                                               \
        x[i] += x[i - 1];                                                                                              \
      return;                                                                                                          \
    }                                                                                                                  \
    const size_t half = (size_t)1 << (63 - __builtin_clzl(count - 1));                                                 \
    sum_##name(x, half);                                                                                               \
    sum_##name(x + half, count - half);                                                                                \
    const Summed left = x[half - 1];                                                                                   \
    for (size_t i = half; i < count; i++)                                                                              \
      x[i] += left;                                                                                                    \
  }                                                                                                                    \
  static void max_##name(void *data, size_t count) {                                                                   \
    __typeof__(Ordered) *x = data;                                                                                     \
    for (size_t i = 1; i < count; i++)                                                                                 \
      x[i] = x[i] < x[i - 1] ? x[i - 1] : x[i];                                                                        \
  }
DEFINE_SCANS(i32, int32_t, uint32_t, false)
DEFINE_SCANS(i64, int64_t, uint64_t, false)
DEFINE_SCANS(f32, float, float, true)
DEFINE_SCANS(f64, double, double, true)

void scan_in_pairwise_order(gpuprim_type type, gpuprim_op op, void *data, size_t count) {
  static void (*const scans[][2])(void *, size_t) = {[GPUPRIM_I32] = {sum_i32, max_i32},
                                                     [GPUPRIM_I64] = {sum_i64, max_i64},
                                                     [GPUPRIM_F32] = {sum_f32, max_f32},
                                                     [GPUPRIM_F64] = {sum_f64, max_f64}};
  scans[type][op == GPUPRIM_MAX](data, count);
}

static double element(gpuprim_type type, const void *data, size_t index) {
  return type == GPUPRIM_F32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

void check_equal(const char *who, gpuprim_type type, const void *got, const void *expected, size_t count,
                 double tolerance) {
  if (tolerance == 0 || gpuprim_type_class(type) != GPUPRIM_FLOATING) {
    if (memcmp(got, expected, count * gpuprim_type_size(type)) != 0)
      die("%s gave a wrong result for %zu elements of %s", who, count, gpuprim_type_name(type));
    return;
  }
  double largest = 1;
  for (size_t i = 0; i < count; i++) {
    const double right = element(type, expected, i);
    largest = fabs(right) > largest ? fabs(right) : largest;
    if (!(fabs(element(type, got, i) - right) <= tolerance * largest))
      die("%s gave %g at index %zu, not %g", who, element(type, got, i), i, right);
  }
}
