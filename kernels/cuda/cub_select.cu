#include "kernels/cuda/cub_primitives.h"

#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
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

struct Call {
  const cub_selection &selection;
  void *storage;
  size_t &storage_bytes;
  cudaStream_t stream;

  template <class T, class In> cudaError_t from(In in) const {
    const StoreIfRoom<T> store = {static_cast<T *>(selection.out), selection.room};
    return cub::DeviceSelect::Flagged(storage, storage_bytes, in, selection.flags,
                                      thrust::make_tabulate_output_iterator(store), selection.total,
                                      int64_t(selection.count), stream);
  }

  template <class T> cudaError_t of() const { return from<T>(static_cast<const T *>(selection.in)); }
};

} // namespace

cudaError_t cub_select(const cub_selection *selection, void *storage, size_t *storage_bytes, cudaStream_t stream) {
  const Call call = {*selection, storage, *storage_bytes, stream};
  cudaGetLastError(); // or CUB would take an earlier call's failure for its own
  switch (selection->size) {
  case 0:
    return call.from<uint32_t>(thrust::counting_iterator<uint32_t>(0));
  case 1:
    return call.of<uint8_t>();
  case 2:
    return call.of<uint16_t>();
  case 4:
    return call.of<uint32_t>();
  default:
    return call.of<uint64_t>();
  }
}
