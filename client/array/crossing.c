#include "client/array/crossing.h"

#include "proto/error.h"

/* Rough times on a GPU of the Hopper class, for choosing what a row is. */
enum { CALL_NS = 3000, ROWS_PER_NS = 2, BYTES_PER_NS = 1000 };

/* Those along which the place changes, by ascending stride. */
static uint32_t sort_axes(const struct window *window, uint32_t axes[GPUPRIM_MAX_RANK]) {
  uint32_t count = 0;
  for (uint32_t axis = 0; axis < window->rank; axis++) {
    if (!window->strides[axis])
      continue;
    uint32_t place = count++;
    for (; place && magnitude(window->strides[axes[place - 1]]) > magnitude(window->strides[axis]); place--)
      axes[place] = axes[place - 1];
    axes[place] = axis;
  }
  return count;
}

/* With the first `inner` of the sorted axes in a row. */
static struct crossing split(const struct window *window, const uint32_t *axes, uint32_t count, uint32_t inner) {
  struct crossing crossing = {.width = 1, .count = 1, .staged = *window};
  for (uint32_t i = 0; i < count; i++) {
    const uint32_t axis = axes[i];
    const uint64_t extent = window->shape[axis], stride = magnitude(window->strides[axis]);
    const uint64_t staged_stride = i < inner ? stride : crossing.count;
    const uint32_t last = crossing.rank - 1;
    if (i < inner) {
      crossing.count = crossing.width += stride * (extent - 1);
    } else if (__builtin_mul_overflow(crossing.count, extent, &crossing.count) || crossing.count > MOST_ELEMENTS) {
      return (struct crossing){0};
    } else if (crossing.rank && stride == crossing.strides[last] * crossing.shape[last]) {
      crossing.shape[last] *= extent;
    } else {
      crossing.shape[crossing.rank] = extent;
      crossing.strides[crossing.rank++] = stride;
    }
    const bool falls = window->strides[axis] < 0;
    crossing.staged.strides[axis] = falls ? -(int64_t)staged_stride : (int64_t)staged_stride;
    crossing.staged.offset += falls ? staged_stride * (extent - 1) : 0;
    crossing.lead += falls ? stride * (extent - 1) : 0;
  }
  return crossing;
}

/* How many rows one call takes. */
static uint64_t rows_at_once(const struct crossing *crossing, size_t element_bytes) {
  const uint64_t pitch = crossing->strides[0];
  return crossing->rank && pitch >= crossing->width && pitch * element_bytes <= CUDA_MOST_PITCH_BYTES
             ? crossing->shape[0]
             : 1;
}

static double cost_ns(const struct crossing *crossing, size_t element_bytes) {
  const double rows = (double)crossing->count / (double)crossing->width;
  return rows / (double)rows_at_once(crossing, element_bytes) * CALL_NS + rows / ROWS_PER_NS +
         (double)(crossing->count * element_bytes) / BYTES_PER_NS;
}

static struct window gather(const struct window *window, const uint32_t *axes, uint32_t count) {
  struct window whole, gathered = {.rank = count};
  window_fill(&whole, window->rank, window->shape);
  for (uint32_t i = 0; i < count; i++) {
    const uint32_t axis = axes[count - 1 - i];
    const bool falls = window->strides[axis] < 0;
    gathered.shape[i] = whole.shape[axis];
    gathered.strides[i] = falls ? -whole.strides[axis] : whole.strides[axis];
    gathered.offset += falls ? (uint64_t)whole.strides[axis] * (whole.shape[axis] - 1) : 0;
  }
  return gathered;
}

/* Gaps take memory as well as time, so beyond a few megabytes they may not be more than a few times the elements. */
struct crossing crossing_plan(const struct window *window, size_t element_bytes, bool outwards) {
  enum { MOST_GROWTH = 16, FREE_BYTES = 64 << 20 };
  uint32_t axes[GPUPRIM_MAX_RANK] = {0};
  const uint32_t count = sort_axes(window, axes);
  const uint64_t elements = window_count(window);
  const uint64_t most = outwards ? elements : elements * MOST_GROWTH + FREE_BYTES / element_bytes;
  struct crossing best = split(window, axes, count, 0);
  for (uint32_t inner = 1; inner <= count; inner++) {
    const struct crossing other = split(window, axes, count, inner);
    if (other.count && other.count <= most && cost_ns(&other, element_bytes) <= cost_ns(&best, element_bytes))
      best = other;
  }
  best.outwards = outwards;
  best.gathered = gather(window, axes, count);
  return best;
}

static gpuprim_status copy_rows(struct cuda_device *device, const struct rows *rows, void *stream) {
  if (device)
    return cuda_queue_copy(device, rows, stream);
  for (uint64_t row = 0; row < rows->count; row++)
    memmove(rows->to + row * rows->to_pitch_bytes, rows->from + row * rows->from_pitch_bytes, rows->width_bytes);
  return GPUPRIM_OK;
}

gpuprim_status crossing_copy(const struct crossing *crossing, const struct mapping *mapping,
                             const gpuprim_device_elements *elements) {
  const size_t size = gpuprim_type_size(elements->type);
  const uint64_t count = rows_at_once(crossing, size);
  const uint64_t width_bytes = crossing->width * size, pitch_bytes = crossing->strides[0] * size;
  gpuprim_status status = GPUPRIM_OK;
  for (uint64_t row = 0; !status && row < crossing->count / crossing->width; row += count) {
    char *ours = (char *)mapping->shown.address + row * width_bytes;
    char *theirs = (char *)elements->address - crossing->lead * size;
    for (uint64_t axis = 0, rest = row; axis < crossing->rank; rest /= crossing->shape[axis++])
      theirs += rest % crossing->shape[axis] * crossing->strides[axis] * size;
    const struct rows rows = crossing->outwards
                                 ? (struct rows){ours, theirs, width_bytes, pitch_bytes, width_bytes, count}
                                 : (struct rows){theirs, ours, pitch_bytes, width_bytes, width_bytes, count};
    status = copy_rows(mapping->device, &rows, elements->stream);
  }
  if (mapping->device) /* after a failure too, since some may be on their way */
    TRY(cuda_await_stream(mapping->device, elements->stream));
  return status;
}
