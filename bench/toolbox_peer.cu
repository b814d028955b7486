#include "bench/peer.h"
#include "bench/toolbox.h"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>

static cudaError_t run(enum tool tool, void *const arrays[ARRAYS], int count, void *storage, size_t &bytes) {
  const auto *keys = static_cast<const int32_t *>(arrays[KEYS_IN]);
  const auto *values = static_cast<const float *>(arrays[VALUES_IN]);
  auto *keys_out = static_cast<int32_t *>(arrays[KEYS_OUT]), *total = static_cast<int32_t *>(arrays[COUNT_OUT]);
  auto *values_out = static_cast<float *>(arrays[VALUES_OUT]);
  const cudaStream_t stream = peer_stream();
  switch (tool) {
  case SELECT:
    return cub::DeviceSelect::Flagged(storage, bytes, keys, static_cast<const bool *>(arrays[VALUES_IN]), keys_out,
                                      total, count, stream);
  case SORT:
    return cub::DeviceRadixSort::SortKeys(storage, bytes, keys, keys_out, count, 0, 32, stream);
  case SORT_PAIRS: // CUB moves the values faster as integers than as floats
    return cub::DeviceRadixSort::SortPairs(storage, bytes, keys, keys_out,
                                           static_cast<const uint32_t *>(arrays[VALUES_IN]),
                                           static_cast<uint32_t *>(arrays[VALUES_OUT]), count, 0, 32, stream);
  case RUNS:
    return cub::DeviceRunLengthEncode::Encode(storage, bytes, keys, keys_out,
                                              static_cast<int32_t *>(arrays[VALUES_OUT]), total, count, stream);
  case HISTOGRAM:
    return cub::DeviceHistogram::HistogramEven(storage, bytes, keys, keys_out, HISTOGRAM_BINS + 1, 0,
                                               int(HISTOGRAM_RANGE), count, stream);
  default:
    return cub::DeviceReduce::ReduceByKey(storage, bytes, keys, keys_out, values, values_out, total,
                                          cuda::std::plus<>(), count, stream);
  }
}

void peer_tool(enum tool tool, void *const arrays[ARRAYS], int count, void *storage, size_t *storage_bytes) {
  PEER_CHECK(run(tool, arrays, count, storage, *storage_bytes));
}
