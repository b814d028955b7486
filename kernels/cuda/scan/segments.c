#include "kernels/cuda/scan/segments.h"

#include "kernels/cuda/device/state.h"
#include "kernels/cuda/device/tuning.h"

#include <sys/param.h>

/* Blocks are short-lived, so that small work gets in between. */
static cudaError_t launch(const void *kernel, void *argument, uint64_t threads, cudaStream_t stream) {
  const dim3 grid = {(unsigned)MIN(howmany(threads, SEGMENT_THREADS), INT32_MAX), 1, 1};
  return cudaLaunchKernel(kernel, grid, (dim3){SEGMENT_THREADS, 1, 1}, (void *[]){argument}, 0, stream);
}

static bool shares_heads(const struct scan *scan) { return scan->offsets.type || scan->keys.count == scan->length; }

uint64_t scan_heads_bytes(const struct scan *scan, const struct scan_task *task) {
  const uint64_t slots = shares_heads(scan) ? (uint64_t)task->layout.line_tiles << task->layout.span_bits
                                            : (uint64_t)task->board.tiles << task->layout.tile_bits;
  return scan->keys.type || scan->offsets.type ? howmany(slots, RUN_SLOTS) * (RUN_SLOTS / 8) : 0;
}

static struct marking marking_of(const struct scan *scan, const struct operand *marks, uint64_t *failure) {
  return (struct marking){.marks = marks->address,
                          .count = marks->count,
                          .layout.length = scan->length,
                          .reverse = scan->reverse,
                          .failure = failure,
                          .needs_elements = scan->needs_elements,
                          .size = (unsigned)gpuprim_type_size(marks->type),
                          .is_signed = gpuprim_type_class(marks->type) == GPUPRIM_SIGNED};
}

cudaError_t scan_read_length(const struct operation *operation, struct scan_task *task, void *memory, uint64_t *failure,
                             cudaStream_t stream) {
  struct marking marking = marking_of(&operation->scan, &operation->scan.length_from, failure);
  task->length = marking.length = memory;
  CUDA_TRY(launch(read_length_kernel, &marking, 1, stream));
  return operation->scan.reduces ? scan_collect(operation, NULL, NULL, stream) : cudaSuccess;
}

cudaError_t scan_copy_length(const struct operand *length, uint64_t most, void *memory, cudaStream_t stream) {
  struct marking marking = marking_of(&(struct scan){.length = most}, length, NULL);
  marking.length = memory;
  return launch(read_length_kernel, &marking, 1, stream);
}

static uint64_t infinity_of(gpuprim_type type) {
  static const uint64_t bits[] = {
      [GPUPRIM_F16] = 0x7c00, [GPUPRIM_BF16] = 0x7f80, [GPUPRIM_F32] = 0x7f800000, [GPUPRIM_F64] = 0x7ff0000000000000};
  return gpuprim_type_class(type) == GPUPRIM_SIGNED || gpuprim_type_class(type) == GPUPRIM_UNSIGNED
             ? UINT64_MAX
             : bits[type]; /* all true values are equal, as NaNs are */
}

cudaError_t scan_mark_heads(const struct scan *scan, struct scan_task *task, void *memory, uint64_t *failure,
                            cudaStream_t stream) {
  const uint64_t bytes = scan_heads_bytes(scan, task);
  struct marking marking = marking_of(scan, scan->keys.type ? &scan->keys : &scan->offsets, failure);
  marking.length = (unsigned long long *)task->length;
  task->heads = marking.heads = memory;
  task->shares_heads = shares_heads(scan);
  marking.layout = task->layout;
  marking.runs = bytes * 8 / RUN_SLOTS;
  marking.repeat = 1;
  if (task->shares_heads) {
    const unsigned run_bits = __builtin_ctz(RUN_SLOTS);
    marking.runs = howmany(scan->length, RUN_SLOTS);
    marking.layout = (struct scan_layout){1, scan->length, 1, run_bits, 0, run_bits, (unsigned)marking.runs, 1};
    for (unsigned span = 1U << task->layout.span_bits; span < 32; span *= 2)
      marking.repeat |= marking.repeat << span;
  }
  if (scan->offsets.type) {
    CUDA_TRY(cudaMemsetAsync(memory, 0, bytes, stream));
    return launch(mark_offsets_kernel, &marking, marking.count, stream);
  }
  const bool floating = gpuprim_type_class(scan->keys.type) == GPUPRIM_FLOATING;
  marking.magnitude = UINT64_MAX >> (64 - 8 * marking.size + floating);
  marking.infinity = infinity_of(scan->keys.type);
  return launch(mark_keys_kernels[__builtin_ctz(marking.size)], &marking, 32 * marking.runs, stream);
}

cudaError_t scan_find_firsts(struct fold_job *job, cudaStream_t stream) {
  return launch(find_firsts_kernel, job, job->count / job->offsets.tile + 2, stream);
}

cudaError_t scan_collect(const struct operation *operation, const void *scanned, uint64_t *failure,
                         cudaStream_t stream) {
  const struct scan *scan = &operation->scan;
  const gpuprim_type type = operation->out.type, empty_type = scan->inits.type ? scan->inits.type : scan->accumulator;
  struct collection collection = {.offsets = marking_of(scan, &scan->offsets, failure),
                                  .scanned = scanned,
                                  .inits = scan->inits.address,
                                  .out = operation->out.address,
                                  .count = operation->out.count,
                                  .inner = scan->inner,
                                  .empty = scan->has_init ? scan->init : scan->identity,
                                  .type = type,
                                  .empty_type = empty_type,
                                  .size = (unsigned)gpuprim_type_size(type),
                                  .empty_size = (unsigned)gpuprim_type_size(empty_type),
                                  .shares_init = scan->inits.count == 1};
  return launch(collect_kernel, &collection, collection.count, stream);
}
