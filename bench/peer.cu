#include "bench/peer.h"

#include <cub/device/device_scan.cuh>

extern "C" [[noreturn]] void die(const char *format, ...);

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

} // namespace

void peer_check(int cuda_error, const char *call) {
  if (cuda_error != cudaSuccess)
    die("%s: %s", call, cudaGetErrorString(cudaError_t(cuda_error)));
}

cudaStream_t peer_stream() {
  static cudaStream_t stream;
  if (!stream)
    PEER_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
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

void peer_free(void *memory) { PEER_CHECK(cudaFree(memory)); }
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
