#include "bench/peer.h"

namespace {

constexpr unsigned THREADS = 256;

__global__ void triad(float s, float4 *__restrict__ a, const float4 *__restrict__ b, const float4 *__restrict__ c) {
  const size_t i = size_t(blockIdx.x) * THREADS + threadIdx.x;
  const float4 x = b[i], y = c[i];
  a[i] = {x.x + s * y.x, x.y + s * y.y, x.z + s * y.z, x.w + s * y.w};
}

} // namespace

extern "C" void peer_triad(size_t count, float s, float *a, const float *b, const float *c) {
  triad<<<unsigned(count / 4 / THREADS), THREADS, 0, peer_stream()>>>(
      s, reinterpret_cast<float4 *>(a), reinterpret_cast<const float4 *>(b), reinterpret_cast<const float4 *>(c));
  PEER_CHECK(cudaGetLastError());
}
