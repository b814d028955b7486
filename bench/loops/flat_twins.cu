/* Twins of the kernels over flat arrays. All move 16 bytes an access. */
#include "bench/loops/twins.cuh"

#include <climits>

namespace {

constexpr unsigned DOT_LOADS = 4, INT_LOADS = 8, BINS = 256, KEY_LOADS = 16;

__global__ void triad(float s, float4 *__restrict__ a, const float4 *__restrict__ b, const float4 *__restrict__ c) {
  const unsigned i = thread_number();
  const float4 x = b[i], y = c[i];
  a[i] = {x.x + s * y.x, x.y + s * y.y, x.z + s * y.z, x.w + s * y.w};
}

__global__ void daxpy(double a, const double2 *__restrict__ x, double2 *__restrict__ y) {
  const unsigned i = thread_number();
  const double2 from = x[i], to = y[i];
  y[i] = {to.x + a * from.x, to.y + a * from.y};
}

__device__ double2 roots(double a, double b, double c) {
  const double discriminant = b * b - 4 * a * c;
  if (discriminant < 0)
    return {0, 0};
  const double scale = 0.5 / a, reach = sqrt(discriminant);
  return {(-b - reach) * scale, (-b + reach) * scale};
}

__global__ void quadratic(const double2 *__restrict__ a, const double2 *__restrict__ b, const double2 *__restrict__ c,
                          double2 *__restrict__ low, double2 *__restrict__ high) {
  const unsigned i = thread_number();
  const double2 as = a[i], bs = b[i], cs = c[i];
  const double2 even = roots(as.x, bs.x, cs.x), odd = roots(as.y, bs.y, cs.y);
  low[i] = {even.x, odd.x};
  high[i] = {even.y, odd.y};
}

/* The place of one of a thread's `loads` loads. A block's are contiguous. */
__device__ unsigned place(unsigned load, unsigned loads) { return (blockIdx.x * loads + load) * THREADS + threadIdx.x; }

__global__ void dot(const double2 *__restrict__ x, const double2 *__restrict__ y, double *product) {
  double sum = 0;
#pragma unroll
  for (unsigned load = 0; load < DOT_LOADS; load++) {
    const double2 xs = x[place(load, DOT_LOADS)], ys = y[place(load, DOT_LOADS)];
    sum += xs.x * ys.x + xs.y * ys.y;
  }
  add_block(product, sum);
}

__global__ void statistics(const int4 *__restrict__ x, unsigned long long *sum, int *least, int *most) {
  long long total = 0;
  int low = INT_MAX, high = INT_MIN;
#pragma unroll
  for (unsigned load = 0; load < INT_LOADS; load++) {
    const int4 xs = x[place(load, INT_LOADS)];
    total += static_cast<long long>(xs.x) + xs.y + xs.z + xs.w;
    low = min(low, min(min(xs.x, xs.y), min(xs.z, xs.w)));
    high = max(high, max(max(xs.x, xs.y), max(xs.z, xs.w)));
  }
  add_block(sum, static_cast<unsigned long long>(total));
  low = fold_block(low, [](int a, int b) { return min(a, b); });
  high = fold_block(high, [](int a, int b) { return max(a, b); });
  if (threadIdx.x == 0) {
    atomicMin(least, low);
    atomicMax(most, high);
  }
}

__global__ void histogram(const int4 *__restrict__ key, unsigned *count) {
  static_assert(BINS == THREADS);
  __shared__ unsigned part[BINS];
  part[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll 4
  for (unsigned load = 0; load < KEY_LOADS; load++) {
    const int4 keys = key[place(load, KEY_LOADS)];
    atomicAdd(&part[keys.x], 1);
    atomicAdd(&part[keys.y], 1);
    atomicAdd(&part[keys.z], 1);
    atomicAdd(&part[keys.w], 1);
  }
  __syncthreads();
  atomicAdd(&count[threadIdx.x], part[threadIdx.x]);
}

__global__ void flag_negatives(const float4 *__restrict__ x, int4 *__restrict__ rank) {
  const float4 xs = x[thread_number()];
  rank[thread_number()] = {xs.x < 0, xs.y < 0, xs.z < 0, xs.w < 0};
}

__global__ void list_negatives(const float4 *__restrict__ x, const int4 *__restrict__ rank, int *__restrict__ list) {
  const int i = int(thread_number());
  const float4 xs = x[i];
  const int4 ranks = rank[i];
  if (xs.x < 0)
    list[ranks.x - 1] = 4 * i;
  if (xs.y < 0)
    list[ranks.y - 1] = 4 * i + 1;
  if (xs.z < 0)
    list[ranks.z - 1] = 4 * i + 2;
  if (xs.w < 0)
    list[ranks.w - 1] = 4 * i + 3;
}

} // namespace

void twin_triad(const slot *v) { launch(triad, tiles(v[0].n, 4 * THREADS), THREADS, v[1], v[2], v[3], v[4]); }
void twin_daxpy(const slot *v) { launch(daxpy, tiles(v[0].n, 2 * THREADS), THREADS, v[1], v[2], v[3]); }
void twin_dot(const slot *v) { launch(dot, tiles(v[0].n, 2 * DOT_LOADS * THREADS), THREADS, v[1], v[2], v[3]); }
void twin_histogram(const slot *v) { launch(histogram, tiles(v[0].n, 4 * KEY_LOADS * THREADS), THREADS, v[1], v[2]); }

void twin_quadratic(const slot *v) {
  launch(quadratic, tiles(v[0].n, 2 * THREADS), THREADS, v[1], v[2], v[3], v[4], v[5]);
}

void twin_statistics(const slot *v) {
  launch(statistics, tiles(v[0].n, 4 * INT_LOADS * THREADS), THREADS, v[1], v[2], v[3], v[4]);
}

void twin_index_list(const slot *v) {
  const unsigned blocks = tiles(v[0].n, 4 * THREADS);
  launch(flag_negatives, blocks, THREADS, v[1], v[2]);
  peer_scan(GPUPRIM_I32, GPUPRIM_SUM, v[2].p, v[2].p, size_t(v[0].n));
  launch(list_negatives, blocks, THREADS, v[1], v[2], v[3]);
}
