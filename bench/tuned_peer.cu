#include "bench/tuned_peer.h"

#include "bench/peer.h"

#include <cub/block/block_scan.cuh>

namespace {

constexpr unsigned ITEMS = 4, FEW_THREADS = 256, MOST_THREADS = 1024;

template <class T> struct alignas(ITEMS * sizeof(T)) Items { T at[ITEMS]; };

template <class T> __device__ Items<T> load(const T *from, unsigned count) {
  const unsigned first = ITEMS * threadIdx.x;
  if (first + ITEMS <= count)
    return reinterpret_cast<const Items<T> *>(from)[threadIdx.x];
  Items<T> items;
  for (unsigned i = 0; i < ITEMS; i++)
    items.at[i] = first + i < count ? from[first + i] : 0;
  return items;
}

template <class T> __device__ void store(const Items<T> &items, T *to, unsigned count) {
  const unsigned first = ITEMS * threadIdx.x;
  if (first + ITEMS <= count) {
    reinterpret_cast<Items<T> *>(to)[threadIdx.x] = items;
    return;
  }
  for (unsigned i = 0; i < ITEMS; i++)
    if (first + i < count)
      to[first + i] = items.at[i];
}

// Without the launch's attribute these do nothing.
__device__ void begin(bool depends) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  if (depends)
    cudaGridDependencySynchronize();
#endif
}

__device__ void end(const struct bell &bell) {
  if (!bell.requests)
    return;
  __syncthreads();
  if (threadIdx.x)
    return;
  __threadfence();
  if (bell.requests == 1 || atomicInc(bell.ended, bell.requests - 1) == bell.requests - 1)
    *bell.word = 1;
}

template <unsigned THREADS>
__global__ __launch_bounds__(THREADS) void scan(const int32_t *in, int32_t *out, unsigned count, bool depends,
                                                struct bell bell) {
  using Scan = cub::BlockScan<int32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage storage;
  begin(depends);
  Items<int32_t> items = load(in, count);
  Scan(storage).InclusiveSum(items.at, items.at);
  store(items, out, count);
  end(bell);
}

__global__ __launch_bounds__(MOST_THREADS) void flag(const int32_t *in, int32_t *out, unsigned count) {
  begin(false);
  Items<int32_t> items = load(in, count);
  for (int32_t &item : items.at)
    item = item > 0;
  store(items, out, count);
}

__global__ __launch_bounds__(MOST_THREADS) void keep(const int32_t *in, int32_t *out, unsigned count,
                                                     struct bell bell) {
  const Items<int32_t> inputs = load(in, count);
  begin(true);
  Items<int32_t> items = load(out, count);
  for (unsigned i = 0; i < ITEMS; i++)
    items.at[i] = inputs.at[i] > 0 ? items.at[i] : 0;
  store(items, out, count);
  end(bell);
}

__global__ __launch_bounds__(MOST_THREADS) void triad(const float *a, float s, const float *b, float *out,
                                                      unsigned count, struct bell bell) {
  begin(false);
  Items<float> items = load(a, count);
  const Items<float> others = load(b, count);
  for (unsigned i = 0; i < ITEMS; i++)
    items.at[i] += s * others.at[i];
  store(items, out, count);
  end(bell);
}

// Code for a GPU before Hopper would not wait for the kernel that it overlaps.
bool can_overlap() {
  cudaFuncAttributes attributes;
  PEER_CHECK(cudaFuncGetAttributes(&attributes, flag));
  return attributes.ptxVersion >= 90;
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), unsigned threads, bool overlaps, Arguments... arguments) {
  static const bool can = can_overlap();
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {1, threads, 0, peer_stream(), &attribute, overlaps && can};
  PEER_CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

void launch_scan(const int32_t *in, int32_t *out, unsigned count, bool overlaps, bool depends, struct bell bell) {
  if (count <= ITEMS * FEW_THREADS)
    launch(scan<FEW_THREADS>, FEW_THREADS, overlaps, in, out, count, depends, bell);
  else
    launch(scan<MOST_THREADS>, MOST_THREADS, overlaps, in, out, count, depends, bell);
}

} // namespace

void tuned_scan(const int32_t *in, int32_t *out, unsigned count, bool overlaps, struct bell bell) {
  launch_scan(in, out, count, overlaps, false, bell);
}

void tuned_number_positives(const int32_t *in, int32_t *out, unsigned count, bool overlaps, struct bell bell) {
  launch(flag, MOST_THREADS, overlaps, in, out, count);
  launch_scan(out, out, count, overlaps, true, {});
  launch(keep, MOST_THREADS, overlaps, in, out, count, bell);
}

void tuned_triad(const float *a, float s, const float *b, float *out, unsigned count, bool overlaps, struct bell bell) {
  launch(triad, MOST_THREADS, overlaps, a, s, b, out, count, bell);
}

void tuned_record() { PEER_CHECK(cudaStreamBeginCapture(peer_stream(), cudaStreamCaptureModeThreadLocal)); }

cudaGraphExec_t tuned_end_record() {
  cudaGraph_t recorded;
  cudaGraphExec_t graph;
  PEER_CHECK(cudaStreamEndCapture(peer_stream(), &recorded));
  PEER_CHECK(cudaGraphInstantiate(&graph, recorded, 0));
  PEER_CHECK(cudaGraphDestroy(recorded));
  return graph;
}

void tuned_replay(cudaGraphExec_t graph) { PEER_CHECK(cudaGraphLaunch(graph, peer_stream())); }
void tuned_forget(cudaGraphExec_t graph) { PEER_CHECK(cudaGraphExecDestroy(graph)); }
