#include "kernels/cuda/primitives/cub_primitives.h"

#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace {

template <class T> struct StoreIfRoom {
  T *out;
  uint64_t room;

  __host__ __device__ void operator()(ptrdiff_t place, T value) const {
    if (uint64_t(place) < room)
      out[place] = value;
  }
};

struct StoreCount {
  column count;

  __host__ __device__ void operator()(ptrdiff_t, int64_t value) const { column_put(&count, 0, uint64_t(value)); }
};

template <class T> struct Fetch {
  cub_selection selection;

  __host__ __device__ T operator()(int64_t index) const { return T(selection_element(&selection, sizeof(T), index)); }
};

template <class T>
cudaError_t select_of(const cub_selection &selection, void *storage, size_t &storage_bytes, cudaStream_t stream) {
  const StoreIfRoom<T> store = {static_cast<T *>(selection.out.address), selection.out.count};
  const auto select_from = [&](auto elements) {
    return cub::DeviceSelect::Flagged(
        storage, storage_bytes, elements, selection.flags, thrust::make_tabulate_output_iterator(store),
        thrust::make_tabulate_output_iterator(StoreCount{selection.count}), int64_t(selection.in.count), stream);
  };
  if (selection.in.type && selection.stride == 1 && !selection.settles)
    return select_from(static_cast<const T *>(selection.in.address));
  return select_from(thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), Fetch<T>{selection}));
}

} // namespace

cudaError_t cub_select(const cub_selection *selection, void *storage, size_t *storage_bytes, cudaStream_t stream) {
  const unsigned size = selection->out.format.size;
  const auto run = size == 1   ? select_of<uint8_t>
                   : size == 2 ? select_of<uint16_t>
                   : size == 4 ? select_of<uint32_t>
                               : select_of<uint64_t>;
  cudaGetLastError(); // or CUB would take an earlier call's failure for its own
  return run(*selection, storage, *storage_bytes, stream);
}
