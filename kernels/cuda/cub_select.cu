#include "kernels/cuda/cub_primitives.h"

#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/tabulate_output_iterator.h>

namespace {

template <class T> struct StoreIfRoom {
  T *out;
  uint64_t room;

  __host__ __device__ void operator()(ptrdiff_t place, T value) const {
    if (uint64_t(place) < room)
      out[place] = value;
  }
};

template <class T>
cudaError_t select_of(const cub_selection &selection, void *storage, size_t &storage_bytes, cudaStream_t stream) {
  const StoreIfRoom<T> store = {static_cast<T *>(selection.out), selection.room};
  return cub::DeviceSelect::Flagged(storage, storage_bytes, static_cast<const T *>(selection.in), selection.flags,
                                    thrust::make_tabulate_output_iterator(store), selection.total,
                                    int64_t(selection.count), stream);
}

} // namespace

cudaError_t cub_select(const cub_selection *selection, void *storage, size_t *storage_bytes, cudaStream_t stream) {
  const auto run = selection->size == 1   ? select_of<uint8_t>
                   : selection->size == 2 ? select_of<uint16_t>
                   : selection->size == 4 ? select_of<uint32_t>
                                          : select_of<uint64_t>;
  cudaGetLastError(); // or CUB would take an earlier call's failure for its own
  return run(*selection, storage, *storage_bytes, stream);
}

cudaError_t cub_sum(uint32_t *counts, uint32_t count, void *storage, size_t *storage_bytes, cudaStream_t stream) {
  cudaGetLastError();
  return cub::DeviceScan::InclusiveSum(storage, *storage_bytes, counts, count, stream);
}
