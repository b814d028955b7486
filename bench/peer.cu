#include "bench/peer.h"

#include "bench/bench.h"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

namespace {

constexpr size_t SCRATCH_BYTES = 8 << 20;

void *scratch() {
  static void *const memory = peer_allocate(SCRATCH_BYTES);
  return memory;
}

template <class T> void scan(gpuprim_op op, const void *in, void *out, size_t count) {
  size_t bytes = SCRATCH_BYTES;
  const T *from = static_cast<const T *>(in);
  T *to = static_cast<T *>(out);
  if (op == GPUPRIM_SUM)
    PEER_CHECK(cub::DeviceScan::InclusiveSum(scratch(), bytes, from, to, uint32_t(count), peer_stream()));
  else
    PEER_CHECK(
        cub::DeviceScan::InclusiveScan(scratch(), bytes, from, to, cuda::maximum<>(), uint32_t(count), peer_stream()));
}

struct IsNegative {
  __device__ bool operator()(float x) const { return x < 0; }
};

constexpr unsigned THREADS = 256;

__global__ void flag(unsigned count, const int32_t *__restrict__ in, int32_t *__restrict__ out) {
  if (const unsigned i = blockIdx.x * THREADS + threadIdx.x; i < count)
    out[i] = in[i] > 0;
}

__global__ void keep(unsigned count, const int32_t *__restrict__ in, int32_t *__restrict__ out) {
  if (const unsigned i = blockIdx.x * THREADS + threadIdx.x; i < count)
    out[i] = in[i] > 0 ? out[i] : 0;
}

__global__ void triad(unsigned count, const float *__restrict__ a, float s, const float *__restrict__ b,
                      float *__restrict__ out) {
  if (const unsigned i = blockIdx.x * THREADS + threadIdx.x; i < count)
    out[i] = a[i] + s * b[i];
}

cudaStream_t new_stream() {
  cudaStream_t stream;
  PEER_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

cudaStream_t second_stream() {
  static const cudaStream_t stream = new_stream();
  return stream;
}

} // namespace

void peer_check(int cuda_error, const char *call) {
  if (cuda_error != cudaSuccess)
    die("%s: %s", call, cudaGetErrorString(cudaError_t(cuda_error)));
}

cudaStream_t peer_stream() {
  static const cudaStream_t stream = new_stream();
  return stream;
}

bool peer_is_under_mps() {
  int under;
  PEER_CHECK(cudaDeviceGetAttribute(&under, cudaDevAttrMpsEnabled, 0));
  return under;
}

size_t peer_free_bytes() {
  size_t free_bytes, all_bytes;
  PEER_CHECK(cudaMemGetInfo(&free_bytes, &all_bytes));
  return free_bytes;
}

void *peer_allocate(size_t size_bytes) {
  void *memory;
  PEER_CHECK(cudaMalloc(&memory, size_bytes));
  return memory;
}

void *peer_allocate_pinned(size_t size_bytes) {
  void *memory;
  PEER_CHECK(cudaMallocHost(&memory, size_bytes));
  return memory;
}

void peer_free(void *memory) { PEER_CHECK(cudaFree(memory)); }
void peer_free_pinned(void *memory) { PEER_CHECK(cudaFreeHost(memory)); }
void peer_pin(void *memory, size_t size_bytes) { PEER_CHECK(cudaHostRegister(memory, size_bytes, 0)); }
void peer_unpin(void *memory) { PEER_CHECK(cudaHostUnregister(memory)); }
void peer_wait(void *) { PEER_CHECK(cudaStreamSynchronize(peer_stream())); }

void peer_copy(const void *from, void *to, size_t size_bytes) {
  PEER_CHECK(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDefault, peer_stream()));
}

void peer_transfer(const void *from, void *to, size_t size_bytes) {
  peer_copy(from, to, size_bytes);
  peer_wait(nullptr);
}

void peer_scan(gpuprim_type type, gpuprim_op op, const void *in, void *out, size_t count) {
  const auto run = type == GPUPRIM_I32   ? scan<int32_t>
                   : type == GPUPRIM_I64 ? scan<int64_t>
                   : type == GPUPRIM_F32 ? scan<float>
                                         : scan<double>;
  run(op, in, out, count);
}

void peer_sum_by_key(const int32_t *keys, const float *in, float *out, size_t count) {
  size_t bytes = SCRATCH_BYTES;
  PEER_CHECK(cub::DeviceScan::InclusiveSumByKey(scratch(), bytes, keys, in, out, uint32_t(count),
                                                cuda::std::equal_to<>(), peer_stream()));
}

void peer_list_negatives(const float *in, int32_t *list, int32_t *length, size_t count) {
  size_t bytes = SCRATCH_BYTES;
  PEER_CHECK(cub::DeviceSelect::FlaggedIf(scratch(), bytes, thrust::counting_iterator<int32_t>(0), in, list, length,
                                          int(count), IsNegative(), peer_stream()));
}

void peer_sum(const float *in, float *out, size_t count) {
  size_t bytes = SCRATCH_BYTES;
  PEER_CHECK(cub::DeviceReduce::Sum(scratch(), bytes, in, out, uint32_t(count), peer_stream()));
}

void peer_triad(const float *a, float s, const float *b, float *out, size_t count) {
  triad<<<unsigned((count + THREADS - 1) / THREADS), THREADS, 0, peer_stream()>>>(unsigned(count), a, s, b, out);
  PEER_CHECK(cudaGetLastError());
}

void peer_number_positives(const int32_t *in, int32_t *out, size_t count) {
  const unsigned blocks = unsigned((count + THREADS - 1) / THREADS);
  flag<<<blocks, THREADS, 0, peer_stream()>>>(unsigned(count), in, out);
  scan<int32_t>(GPUPRIM_SUM, out, out, count);
  keep<<<blocks, THREADS, 0, peer_stream()>>>(unsigned(count), in, out);
  PEER_CHECK(cudaGetLastError());
}

cudaEvent_t peer_event() {
  cudaEvent_t event;
  PEER_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

void peer_record(cudaEvent_t event) { PEER_CHECK(cudaEventRecord(event, peer_stream())); }
void peer_wait_for_event(cudaEvent_t event) { PEER_CHECK(cudaEventSynchronize(event)); }

void peer_copy_aside(const void *from, void *to, size_t size_bytes) {
  PEER_CHECK(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDefault, second_stream()));
}

void peer_wait_for_both(void *) {
  PEER_CHECK(cudaStreamSynchronize(second_stream()));
  peer_wait(nullptr);
}
