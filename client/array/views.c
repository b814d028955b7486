/* Views, which share their array's cell, and assignment through them. */
#include "client/array/value.h"

#include <inttypes.h>
#include <string.h>

/* Starts `view` as a copy of the array, whose length is then known. */
static bool begin(struct operation *operation, const char *name, gpuprim_array *array, gpuprim_array *view) {
  if (operation_begin_on(operation, name, &array, 1))
    array_resolve(operation, array);
  if (operation->failure)
    return false;
  *view = *array;
  view->is_number = false;
  return true;
}

/* The strides of no elements, and of an axis with one, mean nothing and might overflow in later sums. */
static gpuprim_array *end(struct operation *operation, gpuprim_array *view) {
  if (operation->failure)
    return operation_end_with(operation, NULL, NULL);
  struct window *window = &view->window;
  if (!window_count(window))
    window_fill(window, window->rank, window->shape);
  for (uint32_t axis = 0; axis < window->rank; axis++)
    if (window->shape[axis] == 1)
      window->strides[axis] = 0;
  view->is_whole = window_count(window) == view->cell->node->count && window_is_contiguous(window);
  return operation_end_with(operation, view->cell, view);
}

gpuprim_array *gpuprim_array_padded(gpuprim_array *array) {
  struct operation operation;
  gpuprim_array view;
  if (operation_begin_on(&operation, "padded", &array, 1)) {
    view = *array;
    view.is_number = false;
    view.length = NULL;
  }
  return end(&operation, &view);
}

static int64_t clamp_bound(int64_t bound, int64_t extent, bool backwards) {
  bound += bound < 0 ? extent : 0;
  return bound < 0 ? -backwards : bound >= extent ? extent - backwards : bound;
}

gpuprim_array *gpuprim_array_slice(gpuprim_array *array, int32_t given_axis, int64_t start, int64_t stop,
                                   int64_t step) {
  struct operation operation;
  gpuprim_array view;
  struct window *window = &view.window;
  uint32_t axis;
  if (!begin(&operation, "slice", array, &view) || !check_axis(&operation, given_axis, window->rank, &axis))
    return end(&operation, &view);
  if (!step) {
    operation_fail(&operation, GPUPRIM_INVALID, "the step is 0");
    return end(&operation, &view);
  }
  start = clamp_bound(start, (int64_t)window->shape[axis], step < 0);
  stop = clamp_bound(stop, (int64_t)window->shape[axis], step < 0);
  const int64_t distance = step < 0 ? start - stop : stop - start;
  window->shape[axis] = distance > 0 ? (uint64_t)(distance - 1) / magnitude(step) + 1 : 0;
  window->offset += (uint64_t)(start * window->strides[axis]);
  window->strides[axis] *= window->shape[axis] > 1 ? step : 0;
  return end(&operation, &view);
}

gpuprim_array *gpuprim_array_index(gpuprim_array *array, int32_t given_axis, int64_t index) {
  struct operation operation;
  gpuprim_array view;
  struct window *window = &view.window;
  uint32_t axis;
  if (!begin(&operation, "index", array, &view) || !check_axis(&operation, given_axis, window->rank, &axis))
    return end(&operation, &view);
  const int64_t extent = (int64_t)window->shape[axis];
  if (index < -extent || index >= extent) {
    operation_fail(&operation, GPUPRIM_BAD_INDEX, "%" PRId64 " is out of range for axis %u, with %" PRId64 " elements",
                   index, axis, extent);
    return end(&operation, &view);
  }
  window->offset += (uint64_t)((index < 0 ? index + extent : index) * window->strides[axis]);
  for (window->rank--; axis < window->rank; axis++) {
    window->shape[axis] = window->shape[axis + 1];
    window->strides[axis] = window->strides[axis + 1];
  }
  return end(&operation, &view);
}

gpuprim_array *gpuprim_array_permute(gpuprim_array *array, const int32_t *order) {
  struct operation operation;
  gpuprim_array view;
  const uint32_t rank = begin(&operation, "permute", array, &view) ? view.window.rank : 0;
  for (uint32_t i = 0, seen = 0, axis; i < rank; i++, seen |= 1U << axis) {
    if (!check_axis(&operation, order ? order[i] : (int64_t)(rank - 1 - i), rank, &axis))
      break;
    if (seen >> axis & 1)
      operation_fail(&operation, GPUPRIM_INVALID, "axis %u is given twice", axis);
    view.window.shape[i] = array->window.shape[axis];
    view.window.strides[i] = array->window.strides[axis];
  }
  return end(&operation, &view);
}

gpuprim_array *gpuprim_array_flip(gpuprim_array *array, gpuprim_axes given_axes) {
  struct operation operation;
  gpuprim_array view;
  struct window *window = &view.window;
  uint32_t axes;
  if (begin(&operation, "flip", array, &view) && check_axes(&operation, given_axes, window->rank, &axes))
    for (uint32_t axis = 0; axis < window->rank; axis++)
      if (axes >> axis & 1) {
        window->offset += (window->shape[axis] - 1) * (uint64_t)window->strides[axis];
        window->strides[axis] = -window->strides[axis];
      }
  return end(&operation, &view);
}

gpuprim_array *gpuprim_array_expand(gpuprim_array *array, int32_t given_axis) {
  struct operation operation;
  gpuprim_array view;
  struct window *window = &view.window;
  uint32_t axis;
  if (begin(&operation, "expand", array, &view) && window->rank == GPUPRIM_MAX_RANK)
    operation_fail(&operation, GPUPRIM_LIMIT, "the limit is %d axes", GPUPRIM_MAX_RANK);
  if (!operation.failure && check_axis(&operation, given_axis, window->rank + 1, &axis)) {
    for (uint32_t i = window->rank++; i > axis; i--) {
      window->shape[i] = window->shape[i - 1];
      window->strides[i] = window->strides[i - 1];
    }
    window->shape[axis] = 1;
  }
  return end(&operation, &view);
}

gpuprim_array *gpuprim_array_broadcast(gpuprim_array *array, uint32_t rank, const uint64_t *shape) {
  struct operation operation;
  gpuprim_array view;
  if (!begin(&operation, "broadcast", array, &view) || !check_shape(&operation, rank, shape))
    return end(&operation, &view);
  if (!window_broadcast(&view.window, rank, shape))
    operation_fail(&operation, GPUPRIM_INVALID, "the shape %s does not broadcast to %s",
                   shape_words(view.window.rank, view.window.shape).text, shape_words(rank, shape).text);
  return end(&operation, &view);
}

/* Gives the extents, with -1 worked out. */
static bool find_extents(struct operation *operation, const struct window *window, uint32_t rank, const int64_t *given,
                         uint64_t *shape) {
  uint64_t *open = NULL;
  if (rank > GPUPRIM_MAX_RANK || (rank && !given))
    return check_shape(operation, rank, NULL);
  for (uint32_t axis = 0; axis < rank; axis++) {
    if (given[axis] < -1 || (given[axis] == -1 && open))
      return operation_fail(operation, GPUPRIM_INVALID, "only one extent may be -1, and none less");
    shape[axis] = magnitude(given[axis]);
    open = given[axis] < 0 ? &shape[axis] : open;
  }
  if (!check_shape(operation, rank, shape))
    return false;
  const uint64_t count = window_count(window), known = shape_count(rank, shape);
  if (open && (!known || count % known))
    return operation_fail(operation, GPUPRIM_INVALID, "the shape %s cannot be cut into parts of %" PRIu64 " elements",
                          shape_words(window->rank, window->shape).text, known);
  if (open)
    *open = count / known;
  return open || known == count ||
         operation_fail(operation, GPUPRIM_INVALID, "the shapes %s and %s differ in their numbers of elements",
                        shape_words(window->rank, window->shape).text, shape_words(rank, shape).text);
}

gpuprim_array *gpuprim_array_reshape(gpuprim_array *array, uint32_t rank, const int64_t *given_shape) {
  struct operation operation;
  gpuprim_array view;
  uint64_t shape[GPUPRIM_MAX_RANK] = {0};
  if (!begin(&operation, "reshape", array, &view) ||
      !find_extents(&operation, &view.window, rank, given_shape, shape) || window_reshape(&view.window, rank, shape))
    return end(&operation, &view);
  const struct value like = value_shaped(&operation, rank, shape);
  return value_return(&operation, value_with(&operation, &like, value_of(&operation, array).node));
}

gpuprim_array *gpuprim_array_strided(gpuprim_array *array, uint32_t rank, const uint64_t *shape, const int64_t *strides,
                                     uint64_t offset) {
  struct operation operation;
  gpuprim_array view;
  struct window *window = &view.window;
  uint64_t least, greatest;
  if (!begin(&operation, "strided", array, &view) || !check_shape(&operation, rank, strides ? shape : NULL))
    return end(&operation, &view);
  window_fill(window, rank, shape);
  window->offset = offset;
  for (uint32_t axis = 0; strides && axis < rank; axis++)
    window->strides[axis] = strides[axis];
  if (window_count(window) && (!window_bounds(window, &least, &greatest) || greatest >= view.cell->node->count))
    operation_fail(&operation, GPUPRIM_OUT_OF_RANGE, "the view leaves its base of %" PRIu64 " elements",
                   view.cell->node->count);
  return end(&operation, &view);
}

static bool is_same_view(const gpuprim_array *one, const gpuprim_array *other) {
  const struct window *a = &one->window, *b = &other->window;
  bool same = one->cell == other->cell && one->length == other->length && a->rank == b->rank && a->offset == b->offset;
  for (uint32_t axis = 0; same && axis < a->rank; axis++)
    same = a->shape[axis] == b->shape[axis] && (a->shape[axis] == 1 || a->strides[axis] == b->strides[axis]);
  return same;
}

/* Whether a whole array with a length on the device can take the other's value as it is. */
static bool keeps_length(const gpuprim_array *to, const gpuprim_array *from) {
  if (!to->length || to->length->known || to->cell->pins)
    return false;
  return from->length ? from->length == to->length && from->window.rank == to->window.rank
                      : from->window.rank < to->window.rank;
}

gpuprim_status gpuprim_array_assign(gpuprim_array *to, gpuprim_array *from) {
  struct operation operation;
  if (!operation_begin_on(&operation, "assign", (gpuprim_array *[]){to, from}, 2))
    return operation_end(&operation);
  operation_let_device_catch_up(&operation);
  if (to->read_only || !window_nests(&to->window))
    operation_fail(&operation, GPUPRIM_FORBIDDEN,
                   to->read_only ? "the array is read-only" : "the view's elements may repeat");
  if (operation.failure || is_same_view(to, from))
    return operation_end(&operation);
  if (!keeps_length(to, from) && array_resolve(&operation, to))
    array_resolve(&operation, from);
  struct value value = value_of(&operation, from), like = value_shaped(&operation, to->window.rank, to->window.shape);
  like.length = to->length;
  for (; value.rank > like.rank && value.shape[0] == 1; value.rank--)
    memmove(value.shape, value.shape + 1, sizeof value.shape - sizeof *value.shape);
  array_write(&operation, to, value_fit(&operation, &value, &like, to->type));
  return operation_end(&operation);
}
