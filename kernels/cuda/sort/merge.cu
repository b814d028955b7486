// The kernels that sort short rows.
#include "kernels/cuda/sort/merge.cuh"

using namespace gpuprim::sorts;

namespace {

template <class Record> merge_shape shape_of(unsigned items, void (*kernel)(merge_task)) {
  return {items, (items + 1) * Record::BYTES, reinterpret_cast<const void *>(kernel)};
}

} // namespace

#define MERGE_KERNEL(name, Record, items)                                                                              \
  extern "C" __global__ __launch_bounds__(MOST_MERGE_THREADS, Record::BYTES > 8 ? 1 : 2) void name(                    \
      const __grid_constant__ merge_task task) {                                                                       \
    extern __shared__ uint64_t memory[];                                                                               \
    Block<Record, items>{task, reinterpret_cast<char *>(memory)}.run(blockIdx.x, row_length_of(task.rows));            \
  }

#define MERGE_KERNELS(bytes, Record)                                                                                   \
  MERGE_KERNEL(sort_rows_##bytes, Record, MERGE_ITEMS)                                                                 \
  MERGE_KERNEL(sort_tiny_rows_##bytes, Record, FEW_MERGE_ITEMS)                                                        \
  static merge_shape shape_##bytes(bool tiny) {                                                                        \
    return tiny ? shape_of<Record>(FEW_MERGE_ITEMS, sort_tiny_rows_##bytes)                                            \
                : shape_of<Record>(MERGE_ITEMS, sort_rows_##bytes);                                                    \
  }

MERGE_KERNELS(4, Packed<uint32_t>)
MERGE_KERNELS(8, Packed<uint64_t>)
MERGE_KERNELS(10, Wide)

merge_shape merge_shape_of(const merge_task *task) {
  const unsigned bytes = merge_record_bytes(&task->sorting);
  return (bytes == 4 ? shape_4 : bytes == 8 ? shape_8 : shape_10)(task->rows.room <= FEW_MERGE_LENGTH);
}
