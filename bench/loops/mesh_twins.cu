/* Twins of the kernels over meshes, and of the solvers. */
#include "bench/loops/twins.cuh"

namespace {

constexpr int PLANES = 4, ROWS = 4;
const dim3 PATCH(WARP, THREADS / WARP);

/* A thread stores two neighbours in each of PLANES planes. */
__global__ void nested_init(int height, int width, double *__restrict__ a) {
  const int x = 2 * int(blockIdx.x * blockDim.x + threadIdx.x), y = int(blockIdx.y * blockDim.y + threadIdx.y);
  if (x >= width || y >= height)
    return;
#pragma unroll
  for (int plane = 0; plane < PLANES; plane++) {
    const int z = int(blockIdx.z) * PLANES + plane;
    const double value = x + 1e-3 * y + 1e-6 * z;
    *reinterpret_cast<double2 *>(&a[(z * height + y) * width + x]) = {value, value + 1};
  }
}

/* A thread takes ROWS points of a column, whose neighbours above and below it reads once. */
__global__ void jacobi(int height, int width, const double *__restrict__ in, double *__restrict__ out) {
  const int x = int(thread_number()), top = 1 + int(blockIdx.y) * ROWS;
  if (x < 1 || x >= width - 1)
    return;
  double column[ROWS + 2], sides[ROWS];
#pragma unroll
  for (int row = 0; row < ROWS + 2; row++) {
    const int at = min(top - 1 + row, height - 1) * width + x;
    column[row] = in[at];
    if (row >= 1 && row <= ROWS)
      sides[row - 1] = in[at - 1] + in[at + 1];
  }
#pragma unroll
  for (int row = 0; row < ROWS; row++)
    if (top + row < height - 1)
      out[(top + row) * width + x] = 0.25 * (column[row] + sides[row] + column[row + 2]);
}

__global__ void zone_to_node(int height, int width, const double *__restrict__ zone, double *__restrict__ node) {
  const int x = int(blockIdx.x * blockDim.x + threadIdx.x), y = int(blockIdx.y * blockDim.y + threadIdx.y);
  const int z = int(blockIdx.z);
  if (x >= width || y >= height)
    return;
  const double share = zone[(z * height + y) * width + x] / 8;
#pragma unroll
  for (int corner = 0; corner < 8; corner++)
    atomicAdd(&node[((z + corner / 4) * (height + 1) + y + corner / 2 % 2) * (width + 1) + x + corner % 2], share);
}

__global__ void cg_start(const double *__restrict__ b, double *__restrict__ x, double *__restrict__ r,
                         double *__restrict__ p, double *rr) {
  const unsigned i = thread_number();
  x[i] = 0;
  r[i] = p[i] = b[i];
  add_block(rr, b[i] * b[i]);
}

__global__ void cg_multiply(const int *__restrict__ start, const int *__restrict__ column,
                            const double *__restrict__ value, const double *__restrict__ p, double *__restrict__ q,
                            double *pq) {
  const unsigned i = thread_number();
  double sum = 0;
  for (int k = start[i], end = start[i + 1]; k < end; k++)
    sum += value[k] * p[column[k]];
  q[i] = sum;
  add_block(pq, p[i] * sum);
}

__global__ void cg_advance(double2 *__restrict__ x, double2 *__restrict__ r, const double2 *__restrict__ p,
                           const double2 *__restrict__ q, const double *__restrict__ pq, double *__restrict__ rr) {
  const unsigned i = thread_number();
  const double2 xs = x[i], rs = r[i], ps = p[i], qs = q[i];
  const double alpha = rr[0] / *pq;
  const double2 residual = {rs.x - alpha * qs.x, rs.y - alpha * qs.y};
  x[i] = {xs.x + alpha * ps.x, xs.y + alpha * ps.y};
  r[i] = residual;
  add_block(rr + 1, residual.x * residual.x + residual.y * residual.y);
}

__global__ void cg_turn(const double2 *__restrict__ r, double2 *__restrict__ p, const double *__restrict__ rr) {
  const unsigned i = thread_number();
  const double2 rs = r[i], ps = p[i];
  const double beta = rr[1] / rr[0];
  p[i] = {rs.x + beta * ps.x, rs.y + beta * ps.y};
}

/* Each step may start as the one before it ends, and then waits for its results. Of the graphs that were tried, that is
 * the fastest: a plain one takes a quarter longer, and so does one whose steps let the next start at once. */
__global__ void time_step(int height, int width, const double *in, double *out) {
  const int x = int(thread_number()), y = 1 + int(blockIdx.y), at = y * width + x;
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  if (x >= 1 && x < width - 1 && y < height - 1)
    out[at] = 0.2 * (in[at - width] + in[at - 1] + in[at] + in[at + 1] + in[at + width]);
}

cudaGraphExec_t capture_time_steps(int height, int width, long steps, double *u) {
  cudaFuncAttributes attributes;
  PEER_CHECK(cudaFuncGetAttributes(&attributes, time_step));
  cudaLaunchAttribute overlaps = {};
  overlaps.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlaps.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {
      dim3(tiles(width, THREADS), height - 2), THREADS, 0, peer_stream(), &overlaps, attributes.ptxVersion >= 90};
  PEER_CHECK(cudaStreamBeginCapture(peer_stream(), cudaStreamCaptureModeThreadLocal));
  for (long step = 0; step < steps; step++)
    PEER_CHECK(cudaLaunchKernelEx(&config, time_step, height, width, u + step % 2 * height * width,
                                  u + (1 - step % 2) * height * width));
  cudaGraph_t graph;
  cudaGraphExec_t replayed;
  PEER_CHECK(cudaStreamEndCapture(peer_stream(), &graph));
  PEER_CHECK(cudaGraphInstantiate(&replayed, graph));
  PEER_CHECK(cudaGraphDestroy(graph));
  return replayed;
}

slot element_of(slot array, long index) {
  array.p = static_cast<double *>(array.p) + index;
  return array;
}

} // namespace

void twin_nested_init(const slot *v) {
  const dim3 grid(tiles(v[2].n, 2 * PATCH.x), tiles(v[1].n, PATCH.y), tiles(v[0].n, PLANES));
  launch(nested_init, grid, PATCH, v[1], v[2], v[3]);
}

void twin_jacobi(const slot *v) {
  launch(jacobi, dim3(tiles(v[1].n, THREADS), tiles(v[0].n - 2, ROWS)), THREADS, v[0], v[1], v[2], v[3]);
}

void twin_zone_to_node(const slot *v) {
  const dim3 grid(tiles(v[2].n, PATCH.x), tiles(v[1].n, PATCH.y), unsigned(v[0].n));
  launch(zone_to_node, grid, PATCH, v[1], v[2], v[3], v[4]);
}

/* A process has one such problem. */
void twin_time_steps(const slot *v) {
  static const cudaGraphExec_t steps = capture_time_steps(int(v[0].n), int(v[1].n), v[2].n, from_slot<double *>(v[3]));
  PEER_CHECK(cudaGraphLaunch(steps, peer_stream()));
}

void twin_conjugate_gradients(const slot *v) {
  const unsigned blocks = tiles(v[CG_N].n, THREADS);
  const long steps = v[CG_STEPS].n;
  PEER_CHECK(cudaMemsetAsync(v[CG_PQ].p, 0, steps * sizeof(double), peer_stream()));
  PEER_CHECK(cudaMemsetAsync(v[CG_RR].p, 0, (steps + 1) * sizeof(double), peer_stream()));
  launch(cg_start, blocks, THREADS, v[CG_B], v[CG_X], v[CG_R], v[CG_P], v[CG_RR]);
  for (long k = 0; k < steps; k++) {
    const slot pq = element_of(v[CG_PQ], k), rr = element_of(v[CG_RR], k);
    launch(cg_multiply, blocks, THREADS, v[CG_START], v[CG_COLUMN], v[CG_VALUE], v[CG_P], v[CG_Q], pq);
    launch(cg_advance, blocks / 2, THREADS, v[CG_X], v[CG_R], v[CG_P], v[CG_Q], pq, rr);
    launch(cg_turn, blocks / 2, THREADS, v[CG_R], v[CG_P], rr);
  }
}
