/* What a step does to one element. An element is its stored bits, in the low end of a word. */
#ifndef GPUPRIM_TESTS_KERNELS_EXPRESSION_ELEMENTS_H
#define GPUPRIM_TESTS_KERNELS_EXPRESSION_ELEMENTS_H

#include <gpuprim/gpuprim.h>

/* What an input or a scalar step makes of it. */
uint64_t element_read(gpuprim_type type, uint64_t stored);

uint64_t element_of(gpuprim_type type, gpuprim_scalar value);
gpuprim_scalar element_value(gpuprim_type type, uint64_t element);

/* Applies a function to `count` elements. `from` is the type of its last argument. */
void elements_apply(gpuprim_fn fn, gpuprim_type from, gpuprim_type to, const uint64_t *const arguments[3],
                    uint64_t *results, size_t count);

uint64_t element_identity(gpuprim_op op, gpuprim_type type);
uint64_t element_combine(gpuprim_op op, gpuprim_type type, uint64_t left, uint64_t right);

/* Values at which functions and conversions change their ways, and then arbitrary ones. */
enum { EDGES = 64 };
uint64_t element_edge(gpuprim_type type, unsigned number);

/* Fills an array. One element in `edge_odds` is an edge, unless that is 0. The others are any bits if `is_wild`, and
 * otherwise small, and if they are floats have all their digits. */
void elements_random(gpuprim_type type, void *array, size_t count, unsigned edge_odds, bool is_wild, uint64_t seed);

static inline uint64_t element_get(const void *array, size_t size, int64_t index) {
  return size == 4   ? ((const uint32_t *)array)[index]
         : size == 8 ? ((const uint64_t *)array)[index]
         : size == 1 ? ((const uint8_t *)array)[index]
                     : ((const uint16_t *)array)[index];
}

static inline void element_put(void *array, size_t size, int64_t index, uint64_t element) {
  if (size == 4)
    ((uint32_t *)array)[index] = (uint32_t)element;
  else if (size == 8)
    ((uint64_t *)array)[index] = element;
  else if (size == 1)
    ((uint8_t *)array)[index] = (uint8_t)element;
  else
    ((uint16_t *)array)[index] = (uint16_t)element;
}

#endif
