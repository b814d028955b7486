// CUB is not emulated. One thread stands in for it, so that the steps round it can be tested.
#undef blockDim // the runtime's header has parameters with these names
#undef gridDim

#include "kernels/cuda/cub_primitives.h"
#include "kernels/elements.h"

extern "C" __global__ void select_serially(const cub_selection selection) {
  uint64_t total = 0;
  for (uint64_t i = 0; i < selection.in.count; i++)
    if (selection.flags[i])
      column_put(&selection.out, total++, column_get(&selection.in, i));
  column_put(&selection.count, 0, total);
}

extern "C" __global__ void sum_serially(tally *tallies, uint32_t count) {
  for (uint32_t i = 1; i < count; i++)
    tallies[i] = {tallies[i - 1].count + tallies[i].count, max(tallies[i - 1].last, tallies[i].last)};
}

// One stable pass from the first arrays to the second.
extern "C" __global__ void sort_serially(const cub_sorting sorting, unsigned shift) {
  const unsigned mask = (1U << min(8U, sorting.end_bit - shift)) - 1;
  const unsigned sign = shift + 8 == 8 * sorting.key_size ? 128 : 0;
  unsigned places[257] = {};
  for (uint32_t i = 0; i < sorting.count; i++)
    places[((load_bits(sorting.keys[0], sorting.key_size, i) >> shift ^ sign) & mask) + 1]++;
  for (unsigned digit = 0; digit < mask; digit++)
    places[digit + 1] += places[digit];
  for (uint32_t i = 0; i < sorting.count; i++) {
    const uint64_t key = load_bits(sorting.keys[0], sorting.key_size, i),
                   place = places[(key >> shift ^ sign) & mask]++;
    store_bits(sorting.keys[1], sorting.key_size, place, key);
    if (sorting.value_size)
      store_bits(sorting.values[1], sorting.value_size, place, load_bits(sorting.values[0], sorting.value_size, i));
  }
}

cudaError_t cub_select(const cub_selection *selection, void *storage, size_t *storage_bytes, cudaStream_t stream) {
  void *arguments[] = {const_cast<cub_selection *>(selection)};
  *storage_bytes = 0;
  return storage ? cudaLaunchKernel(reinterpret_cast<void *>(select_serially), 1, 1, arguments, 0, stream)
                 : cudaSuccess;
}

cudaError_t cub_sum(tally *tallies, uint32_t count, void *storage, size_t *storage_bytes, cudaStream_t stream) {
  void *arguments[] = {&tallies, &count};
  *storage_bytes = 0;
  return storage ? cudaLaunchKernel(reinterpret_cast<void *>(sum_serially), 1, 1, arguments, 0, stream) : cudaSuccess;
}

cudaError_t cub_sort(cub_sorting *sorting, void *storage, size_t *storage_bytes, cudaStream_t stream) {
  const size_t count = sorting->count;
  *storage_bytes = sorting->keeps_inputs ? 16 * count : 0;
  if (!storage)
    return cudaSuccess;
  const cub_sorting given = *sorting;
  void *const third[] = {storage, static_cast<char *>(storage) + 8 * count};
  for (unsigned shift = given.first_bit; shift < given.end_bit; shift += 8) {
    if (given.keeps_inputs) {
      const bool to_result = (given.end_bit - 1 - shift) / 8 % 2 == 0;
      sorting->keys[1] = to_result ? given.keys[1] : third[0];
      sorting->values[1] = to_result ? given.values[1] : third[1];
    }
    void *arguments[] = {sorting, &shift};
    if (const cudaError_t result =
            cudaLaunchKernel(reinterpret_cast<void *>(sort_serially), 1, 1, arguments, 0, stream))
      return result;
    const cub_sorting before = *sorting;
    for (int i = 0; i < 2; i++)
      sorting->keys[i] = before.keys[1 - i], sorting->values[i] = before.values[1 - i];
  }
  return cudaSuccess;
}
