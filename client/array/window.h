/* A window gives each index of a shape a place in a flat sequence of elements. */
#ifndef GPUPRIM_CLIENT_ARRAY_WINDOW_H
#define GPUPRIM_CLIENT_ARRAY_WINDOW_H

#include <gpuprim/operand.h>
#include <string.h>

#define MOST_ELEMENTS (UINT64_C(1) << 48) /* the daemon's limit, below which no size overflows */

struct window {
  uint32_t rank;
  uint64_t offset;
  uint64_t shape[GPUPRIM_MAX_RANK];
  int64_t strides[GPUPRIM_MAX_RANK];
};

static inline uint64_t shape_count(uint32_t rank, const uint64_t *shape) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < rank; axis++)
    count *= shape[axis];
  return count;
}

static inline uint64_t window_count(const struct window *window) { return shape_count(window->rank, window->shape); }
static inline uint64_t magnitude(int64_t stride) { return stride < 0 ? 0 - (uint64_t)stride : (uint64_t)stride; }

/* Row-major order, from the place 0. */
void window_fill(struct window *window, uint32_t rank, const uint64_t *shape);
bool window_is_contiguous(const struct window *window);

/* Drops axes of extent 1, and merges those that continue each other. The places and their order stay. */
void window_simplify(struct window *window);

/* The same places in ascending order of memory, simplified. */
struct window window_sorted(const struct window *window);

/* Whether each axis steps over all that the smaller strides reach, so that no place repeats. */
bool window_nests(const struct window *window);

/* The least and the greatest place of a window with elements. False if they cannot be counted. */
bool window_bounds(const struct window *window, uint64_t *least, uint64_t *greatest);

/* False only if they surely have no place in common. */
bool windows_may_overlap(const struct window *one, const struct window *other);

/* By NumPy's rule. False, with no change, if it cannot repeat to that shape. */
bool window_broadcast(struct window *window, uint32_t rank, const uint64_t *shape);

/* The shape has the same count. False, with no change, if strides cannot express it. */
bool window_reshape(struct window *window, uint32_t rank, const uint64_t *shape);

/* Each member is set by itself: GCC clears a struct of this size with a string instruction, which is slow to start. */
static inline gpuprim_operand window_operand(const struct window *window, gpuprim_buffer *buffer, gpuprim_type type) {
  gpuprim_operand operand;
  operand.buffer = buffer;
  operand.type = type;
  operand.rank = window->rank;
  operand.offset = window->offset;
  operand.length = (gpuprim_view){0};
  operand.mistake = NULL;
  memset(operand.shape, 0, sizeof operand.shape);
  memset(operand.strides, 0, sizeof operand.strides);
  for (uint32_t axis = 0; axis < window->rank; axis++) {
    operand.shape[axis] = window->shape[axis];
    operand.strides[axis] = window->strides[axis];
  }
  return operand;
}

struct shape_words {
  char text[GPUPRIM_MAX_RANK * sizeof "18446744073709551615, " + sizeof "()"];
};

struct shape_words shape_words(uint32_t rank, const uint64_t *shape);

#endif
