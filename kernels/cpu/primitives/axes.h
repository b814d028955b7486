/* For the primitives that work along the middle of three axes. */
#ifndef GPUPRIM_KERNELS_CPU_PRIMITIVES_AXES_H
#define GPUPRIM_KERNELS_CPU_PRIMITIVES_AXES_H

#include "kernels/cpu/primitives/job.h"

struct place {
  uint64_t outer, along, inner;
};

static inline char *element_at(const struct column *column, const struct layout *axes, struct place place) {
  const int64_t offset = (int64_t)(place.outer * (uint64_t)axes->strides[0] + place.along * (uint64_t)axes->strides[1] +
                                   place.inner * (uint64_t)axes->strides[2]);
  return (char *)column->address + offset * column->format.size;
}

static inline uint64_t element_get(const struct column *column, const struct layout *axes, struct place place) {
  return load_bits(element_at(column, axes, place), column->format.size, 0);
}

static inline void element_put(const struct column *column, const struct layout *axes, struct place place,
                               uint64_t bits) {
  store_bits(element_at(column, axes, place), column->format.size, 0, bits);
}

/* Goes on in row-major order. */
static inline void place_advance(struct place *place, const uint64_t shape[3]) {
  if (++place->inner < shape[2])
    return;
  place->inner = 0;
  if (++place->along < shape[1])
    return;
  place->along = 0;
  place->outer++;
}

/* Calls `each` for the rows of a share, which are numbered in row-major order. It gets those that have one outer place:
 * from `first`, up to the inner place `end`. */
static inline void each_row_group(void *context, struct share share, uint64_t inner_extent,
                                  void (*each)(void *context, struct place first, uint64_t end)) {
  for (uint64_t row = share.first; row < share.end;) {
    const struct place first = {row / inner_extent, 0, row % inner_extent};
    const uint64_t left = inner_extent - first.inner, count = share.end - row < left ? share.end - row : left;
    each(context, first, first.inner + count);
    row += count;
  }
}

#endif
