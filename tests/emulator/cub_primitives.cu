// CUB is not emulated. One thread stands in for it, so that the steps round it can be tested.
#undef blockDim // the runtime's header has parameters with these names
#undef gridDim

#include "kernels/arithmetic/elements.h"
#include "kernels/cuda/primitives/cub_primitives.h"

extern "C" __global__ void select_serially(const cub_selection selection) {
  uint64_t total = 0;
  for (uint64_t i = 0; i < selection.in.count; i++)
    if (selection.flags[i])
      column_put(&selection.out, total++, selection_element(&selection, selection.out.format.size, int64_t(i)));
  column_put(&selection.count, 0, total);
}

cudaError_t cub_select(const cub_selection *selection, void *storage, size_t *storage_bytes, cudaStream_t stream) {
  void *arguments[] = {const_cast<cub_selection *>(selection)};
  *storage_bytes = 0;
  return storage ? cudaLaunchKernel(reinterpret_cast<void *>(select_serially), 1, 1, arguments, 0, stream)
                 : cudaSuccess;
}
