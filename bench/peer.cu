#include "bench/peer.h"

#include <cub/device/device_scan.cuh>

extern "C" [[noreturn]] void die(const char *format, ...);

#define CHECK(call) check(call, #call)

namespace {

constexpr size_t SCRATCH_BYTES = 8 << 20;
constexpr unsigned THREADS = 256;
cudaStream_t stream;
void *scratch;

void check(cudaError_t result, const char *call) {
  if (result != cudaSuccess)
    die("%s: %s", call, cudaGetErrorString(result));
}

template <class T> void scan(gpuprim_op op, const void *in, void *out, size_t count) {
  size_t bytes = SCRATCH_BYTES;
  const T *from = static_cast<const T *>(in);
  T *to = static_cast<T *>(out);
  if (op == GPUPRIM_SUM)
    CHECK(cub::DeviceScan::InclusiveSum(scratch, bytes, from, to, uint32_t(count), stream));
  else
    CHECK(cub::DeviceScan::InclusiveScan(scratch, bytes, from, to, cuda::maximum<>(), uint32_t(count), stream));
}

__global__ void triad(float s, float4 *__restrict__ a, const float4 *__restrict__ b, const float4 *__restrict__ c) {
  const size_t i = size_t(blockIdx.x) * THREADS + threadIdx.x;
  const float4 x = b[i], y = c[i];
  a[i] = {x.x + s * y.x, x.y + s * y.y, x.z + s * y.z, x.w + s * y.w};
}

} // namespace

void peer_open() {
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  scratch = peer_allocate(SCRATCH_BYTES);
}

size_t peer_free_bytes() {
  size_t free_bytes, all_bytes;
  CHECK(cudaMemGetInfo(&free_bytes, &all_bytes));
  return free_bytes;
}

void *peer_allocate(size_t size_bytes) {
  void *memory;
  CHECK(cudaMalloc(&memory, size_bytes));
  return memory;
}

void peer_free(void *memory) { CHECK(cudaFree(memory)); }
void peer_wait(void *) { CHECK(cudaStreamSynchronize(stream)); }

void peer_copy(const void *from, void *to, size_t size_bytes) {
  CHECK(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDefault, stream));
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

void peer_triad(size_t count, float s, float *a, const float *b, const float *c) {
  triad<<<unsigned(count / 4 / THREADS), THREADS, 0, stream>>>(
      s, reinterpret_cast<float4 *>(a), reinterpret_cast<const float4 *>(b), reinterpret_cast<const float4 *>(c));
  CHECK(cudaGetLastError());
}
