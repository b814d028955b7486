#include "client/array/window.h"

#include <inttypes.h>
#include <stdio.h>

void window_fill(struct window *window, uint32_t rank, const uint64_t *shape) {
  window->rank = rank;
  window->offset = 0;
  for (uint64_t stride = 1; rank--; stride *= shape[rank]) {
    window->shape[rank] = shape[rank];
    window->strides[rank] = (int64_t)stride;
  }
}

bool window_is_contiguous(const struct window *window) {
  uint64_t stride = 1;
  bool is = true;
  for (uint32_t axis = window->rank; axis--; stride *= window->shape[axis])
    is &= window->shape[axis] == 1 || window->strides[axis] == (int64_t)stride;
  return is || !stride;
}

void window_simplify(struct window *window) {
  uint32_t rank = 0;
  for (uint32_t axis = 0; axis < window->rank; axis++) {
    const uint64_t extent = window->shape[axis];
    const int64_t stride = window->strides[axis];
    if (extent == 1)
      continue;
    if (rank && window->strides[rank - 1] == stride * (int64_t)extent)
      window->shape[rank - 1] *= extent;
    else
      window->shape[rank++] = extent;
    window->strides[rank - 1] = stride;
  }
  window->rank = rank;
}

struct window window_sorted(const struct window *window) {
  struct window sorted = {.offset = window->offset};
  for (uint32_t axis = 0; axis < window->rank; axis++) {
    const int64_t stride = (int64_t)magnitude(window->strides[axis]);
    if (window->strides[axis] < 0)
      sorted.offset -= (uint64_t)stride * (window->shape[axis] - 1);
    uint32_t place = sorted.rank++;
    for (; place && sorted.strides[place - 1] < stride; place--) {
      sorted.shape[place] = sorted.shape[place - 1];
      sorted.strides[place] = sorted.strides[place - 1];
    }
    sorted.shape[place] = window->shape[axis];
    sorted.strides[place] = stride;
  }
  window_simplify(&sorted);
  return sorted;
}

bool window_nests(const struct window *window) {
  if (window_is_contiguous(window))
    return true;
  const struct window sorted = window_sorted(window);
  uint64_t span = 1;
  for (uint32_t axis = sorted.rank; axis--; span += (uint64_t)sorted.strides[axis] * (sorted.shape[axis] - 1))
    if ((uint64_t)sorted.strides[axis] < span)
      return false;
  return true;
}

bool window_bounds(const struct window *window, uint64_t *least, uint64_t *greatest) {
  bool overflows = false;
  *least = *greatest = window->offset;
  for (uint32_t axis = 0; axis < window->rank; axis++) {
    uint64_t reach;
    overflows |= __builtin_mul_overflow(magnitude(window->strides[axis]), window->shape[axis] - 1, &reach);
    overflows |= window->strides[axis] < 0 ? __builtin_sub_overflow(*least, reach, least)
                                           : __builtin_add_overflow(*greatest, reach, greatest);
  }
  return !overflows;
}

static uint64_t divisor_of_strides(const struct window *window, uint64_t divisor) {
  for (uint32_t axis = 0; axis < window->rank; axis++)
    for (uint64_t other = window->shape[axis] > 1 ? magnitude(window->strides[axis]) : 0; other;) {
      const uint64_t rest = divisor % other;
      divisor = other;
      other = rest;
    }
  return divisor;
}

bool windows_may_overlap(const struct window *one, const struct window *other) {
  uint64_t least[2], greatest[2];
  window_bounds(one, &least[0], &greatest[0]);
  window_bounds(other, &least[1], &greatest[1]);
  if (greatest[0] < least[1] || greatest[1] < least[0])
    return false;
  const uint64_t divisor = divisor_of_strides(one, divisor_of_strides(other, 0));
  return !divisor || one->offset % divisor == other->offset % divisor;
}

bool window_broadcast(struct window *window, uint32_t rank, const uint64_t *shape) {
  if (window->rank > rank)
    return false;
  struct window result = {.rank = rank, .offset = window->offset};
  const uint32_t added = rank - window->rank;
  for (uint32_t axis = 0; axis < rank; axis++) {
    result.shape[axis] = shape[axis];
    if (axis < added || window->shape[axis - added] == 1)
      continue;
    if (window->shape[axis - added] != shape[axis])
      return false;
    result.strides[axis] = window->strides[axis - added];
  }
  *window = result;
  return true;
}

/* After simplifying, each new axis must lie within one old one. */
bool window_reshape(struct window *window, uint32_t rank, const uint64_t *shape) {
  struct window old = *window, result;
  window_fill(&result, rank, shape);
  result.offset = window->offset;
  window_simplify(&old);
  for (uint32_t axis = window_count(&result) ? rank : 0; axis--;) {
    if (shape[axis] == 1)
      continue;
    const uint32_t last = old.rank - 1;
    if (!old.rank || old.shape[last] % shape[axis])
      return false;
    result.strides[axis] = old.strides[last];
    old.strides[last] *= (int64_t)shape[axis];
    old.shape[last] /= shape[axis];
    old.rank -= old.shape[last] == 1;
  }
  *window = result;
  return true;
}

struct shape_words shape_words(uint32_t rank, const uint64_t *shape) {
  struct shape_words words = {"("};
  char *end = words.text + 1;
  for (uint32_t axis = 0; axis < rank; axis++)
    end += sprintf(end, "%s%" PRIu64, axis ? ", " : "", shape[axis]);
  sprintf(end, rank == 1 ? ",)" : ")");
  return words;
}
