/* The arithmetic of frames. A view's own index is a number whose digits are the indices along its axes. A frame can be
 * followed through the view if no step along the pass's axes ever carries from one digit to the next. */
#include "client/array/pass.h"

#include <string.h>

/* Cuts an axis in two, the second of which has the extent `inner`. Every frame keeps its meaning. */
static bool split(struct pass *pass, uint32_t axis, uint64_t inner) {
  if (pass->rank == GPUPRIM_MAX_RANK || pass->shape[axis] % inner || (pass->length && !axis))
    return false;
  const size_t moved = pass->rank++ - axis;
  memmove(&pass->shape[axis + 1], &pass->shape[axis], moved * sizeof *pass->shape);
  pass->shape[axis] /= inner;
  pass->shape[axis + 1] = inner;
  pass->axes = (pass->axes & ((2U << axis) - 1)) | (pass->axes >> axis << (axis + 1));
  for (struct frame *frame = pass->frames; frame < pass->frames + pass->has.frames; frame++) {
    memmove(&frame->strides[axis + 1], &frame->strides[axis], moved * sizeof *frame->strides);
    frame->strides[axis] *= (int64_t)inner;
  }
  return true;
}

/* Splits the axes along which a frame passes multiples of `unit`. False if one of them cannot be. */
static bool split_at(struct pass *pass, int frame, uint64_t unit) {
  bool all = true;
  for (uint32_t axis = 0; axis < pass->rank; axis++) {
    const uint64_t stride = magnitude(pass->frames[frame].strides[axis]);
    if (stride && stride < unit && unit < stride * pass->shape[axis])
      all &= unit % stride == 0 && split(pass, axis, unit / stride);
  }
  return all;
}

static int intern(struct pass *pass, const struct frame *frame) {
  for (unsigned i = 0; i < pass->has.frames; i++)
    if (pass->frames[i].offset == frame->offset && !memcmp(&pass->frames[i], frame, sizeof *frame))
      return (int)i;
  if (pass->has.frames == PASS_FRAMES)
    return -1;
  pass->frames[pass->has.frames] = *frame;
  return (int)pass->has.frames++;
}

/* Takes the last digit off a number. */
static int64_t take_digit(int64_t *number, int64_t base, bool is_first) {
  const int64_t rest = is_first ? 0 : *number / base, digit = *number - rest * base;
  *number = rest;
  return digit;
}

int frame_through(struct pass *pass, int frame, const struct window *window) {
  uint64_t unit = 1;
  for (uint32_t digit = window->rank; digit-- > 1;)
    split_at(pass, frame, unit *= window->shape[digit]);
  struct frame rest = pass->frames[frame], result = {.offset = (int64_t)window->offset};
  for (uint32_t digit = window->rank; digit--;) {
    const int64_t base = (int64_t)window->shape[digit], first = take_digit(&rest.offset, base, !digit);
    int64_t least = first, greatest = first;
    result.offset += first * window->strides[digit];
    for (uint32_t axis = 0; axis < pass->rank; axis++) {
      const int64_t step = take_digit(&rest.strides[axis], base, !digit);
      *(step < 0 ? &least : &greatest) += step * (int64_t)(pass->shape[axis] - 1);
      result.strides[axis] += step * window->strides[digit];
    }
    if (least < 0 || greatest >= base)
      return -1;
  }
  return intern(pass, &result);
}

int frame_of_lines(struct pass *pass) {
  struct frame frame = {0};
  int64_t stride = 1;
  for (uint32_t axis = pass->rank; axis--;)
    if (!(pass->axes >> axis & 1)) {
      frame.strides[axis] = stride;
      stride *= (int64_t)pass->shape[axis];
    }
  return intern(pass, &frame);
}

bool frame_fold(struct pass *pass, const struct node *fold) {
  const struct window *groups = fold->window;
  if (fold->sources[0]->count != pass->elements || fold->sources[SOURCE_LENGTH] != pass->length)
    return false;
  uint64_t unit = 1;
  for (uint32_t group = groups->rank; group-- > 1;)
    if (!split_at(pass, WHOLE_FRAME, unit *= groups->shape[group]))
      return false;
  uint32_t axes = 0, group = groups->rank;
  unit = 1;
  for (uint32_t axis = pass->rank; axis--;) {
    if ((uint64_t)pass->frames[WHOLE_FRAME].strides[axis] == unit)
      unit *= groups->shape[--group];
    axes |= (fold->axes >> group & 1U) << axis;
  }
  if (pass->axes && pass->axes != axes)
    return false;
  pass->axes = axes;
  return true;
}

bool frame_varies_along_lines(const struct pass *pass, int frame) {
  for (uint32_t axis = 0; axis < pass->rank; axis++)
    if (pass->axes >> axis & 1 && pass->frames[frame].strides[axis])
      return true;
  return false;
}
