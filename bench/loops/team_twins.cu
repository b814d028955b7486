/* Twins of the kernels that work through shared memory. They follow the same plans, with a block for each team. */
#include "bench/loops/twins.cuh"

namespace {

constexpr int DIRECTIONS = 48, MOMENTS = 16;

/* A thread for each group and moment. */
__global__ void moments(const double *__restrict__ ell, const double2 *__restrict__ psi, double *__restrict__ phi) {
  __shared__ double weight[DIRECTIONS][MOMENTS + 1];
  const int m = threadIdx.x;
  for (int i = threadIdx.y * MOMENTS + m; i < MOMENTS * DIRECTIONS; i += blockDim.y * MOMENTS)
    weight[i % DIRECTIONS][i / DIRECTIONS] = ell[i];
  const size_t line = size_t(blockIdx.x) * blockDim.y + threadIdx.y;
  double sum = phi[line * MOMENTS + m];
  __syncthreads();
#pragma unroll
  for (int d = 0; d < DIRECTIONS; d += 2) {
    const double2 flux = psi[(line * DIRECTIONS + d) / 2];
    sum += weight[d][m] * flux.x;
    sum += weight[d + 1][m] * flux.y;
  }
  phi[line * MOMENTS + m] = sum;
}

constexpr int SIDE = 16, PATCH = 4, TILE = SIDE * PATCH, SLICE = 32;

__device__ float4 &four(float &first) { return reinterpret_cast<float4 &>(first); }
__device__ const float4 &four(const float &first) { return reinterpret_cast<const float4 &>(first); }

/* A thread's patch stays in registers from one slice to the next. */
__global__ void __launch_bounds__(SIDE *SIDE) matrix_product(int columns, int terms, const float *__restrict__ a,
                                                             const float *__restrict__ b, float *__restrict__ c) {
  __shared__ __align__(16) float a_slice[TILE][SLICE], b_slice[SLICE][TILE];
  const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE, top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  float patch[PATCH][PATCH] = {};
  for (int first = 0; first < terms; first += SLICE) {
#pragma unroll
    for (int done = 0; done < TILE * SLICE; done += 4 * SIDE * SIDE) {
      const int i = done + 4 * threadIdx.x;
      four(a_slice[i / SLICE][i % SLICE]) = four(a[(top + i / SLICE) * terms + first + i % SLICE]);
      four(b_slice[i / TILE][i % TILE]) = four(b[(first + i / TILE) * columns + left + i % TILE]);
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < SLICE; k++)
      for (int i = 0; i < PATCH; i++)
        for (int j = 0; j < PATCH; j++)
          patch[i][j] += a_slice[PATCH * y + i][k] * b_slice[k][PATCH * x + j];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < PATCH; i++)
    four(c[(top + PATCH * y + i) * columns + left + PATCH * x]) = {patch[i][0], patch[i][1], patch[i][2], patch[i][3]};
}

/* The sum of N products, whose factors lie the given strides apart. */
template <int N> __device__ double contract(const double *a, int a_stride, const double *b, int b_stride) {
  double sum = 0;
#pragma unroll
  for (int i = 0; i < N; i++)
    sum += a[i * a_stride] * b[i * b_stride];
  return sum;
}

/* D degrees of freedom and Q points a side. */
template <int D, int Q>
__global__ void __launch_bounds__(Q *Q) mass(const double *__restrict__ basis, const double *__restrict__ weight,
                                             const double *__restrict__ in, double *__restrict__ out) {
  __shared__ double lines[D][D][Q], planes[D][Q][Q];
  const int x = threadIdx.x, y = threadIdx.y;
  const size_t line = (size_t(blockIdx.x) * D * D + y * D + x) * D;
  double weights[Q], column[Q];
  for (int r = 0; r < Q; r++)
    weights[r] = weight[((size_t(blockIdx.x) * Q + r) * Q + y) * Q + x];
  if (y < D && x < D)
    for (int p = 0; p < Q; p++)
      lines[y][x][p] = contract<D>(basis + p * D, 1, in + line, 1);
  __syncthreads();
  if (y < D)
    for (int q = 0; q < Q; q++)
      planes[y][q][x] = contract<D>(basis + q * D, 1, &lines[y][0][x], Q);
  __syncthreads();
  for (int r = 0; r < Q; r++)
    column[r] = weights[r] * contract<D>(basis + r * D, 1, &planes[0][y][x], Q * Q);
  for (int k = 0; k < D; k++)
    planes[k][y][x] = contract<Q>(basis + k, D, column, 1);
  __syncthreads();
  if (y < D)
    for (int j = 0; j < D; j++)
      lines[y][j][x] = contract<Q>(basis + j, D, &planes[y][0][x], Q);
  __syncthreads();
  if (y < D && x < D)
    for (int i = 0; i < D; i++)
      out[line + i] += contract<Q>(basis + i, D, lines[y][x], 1);
}

template <int D, int Q>
__global__ void __launch_bounds__(Q *Q *Q)
    diffusion(const double *__restrict__ basis, const double *__restrict__ slope, const double *__restrict__ tensor,
              const double *__restrict__ in, double *__restrict__ out) {
  __shared__ double lines[2][D][D][Q], planes[3][D][Q][Q], flux[3][Q][Q][Q];
  const int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
  const size_t line = (size_t(blockIdx.x) * D * D + z * D + y) * D;
  double c[6];
  for (int entry = 0; entry < 6; entry++)
    c[entry] = tensor[(((size_t(blockIdx.x) * 6 + entry) * Q + z) * Q + y) * Q + x];
  if (z < D && y < D) {
    lines[0][z][y][x] = contract<D>(slope + x * D, 1, in + line, 1);
    lines[1][z][y][x] = contract<D>(basis + x * D, 1, in + line, 1);
  }
  __syncthreads();
  if (z < D) {
    planes[0][z][y][x] = contract<D>(basis + y * D, 1, &lines[0][z][0][x], Q);
    planes[1][z][y][x] = contract<D>(slope + y * D, 1, &lines[1][z][0][x], Q);
    planes[2][z][y][x] = contract<D>(basis + y * D, 1, &lines[1][z][0][x], Q);
  }
  __syncthreads();
  const double dx = contract<D>(basis + z * D, 1, &planes[0][0][y][x], Q * Q);
  const double dy = contract<D>(basis + z * D, 1, &planes[1][0][y][x], Q * Q);
  const double dz = contract<D>(slope + z * D, 1, &planes[2][0][y][x], Q * Q);
  flux[0][z][y][x] = c[0] * dx + c[1] * dy + c[2] * dz;
  flux[1][z][y][x] = c[1] * dx + c[3] * dy + c[4] * dz;
  flux[2][z][y][x] = c[2] * dx + c[4] * dy + c[5] * dz;
  __syncthreads();
  if (z < D)
    for (int axis = 0; axis < 3; axis++)
      planes[axis][z][y][x] = contract<Q>((axis == 2 ? slope : basis) + z, D, &flux[axis][0][y][x], Q * Q);
  __syncthreads();
  if (z < D && y < D) {
    lines[0][z][y][x] = contract<Q>(basis + y, D, &planes[0][z][0][x], Q);
    lines[1][z][y][x] =
        contract<Q>(slope + y, D, &planes[1][z][0][x], Q) + contract<Q>(basis + y, D, &planes[2][z][0][x], Q);
  }
  __syncthreads();
  if (z < D && y < D && x < D)
    out[line + x] += contract<Q>(slope + x, D, lines[0][z][y], 1) + contract<Q>(basis + x, D, lines[1][z][y], 1);
}

} // namespace

void twin_moments(const slot *v) {
  launch(moments, unsigned(v[0].n), dim3(MOMENTS, unsigned(v[1].n)), v[2], v[3], v[4]);
}
void twin_mass(const slot *v) { launch(mass<4, 5>, unsigned(v[0].n), dim3(5, 5), v[1], v[2], v[3], v[4]); }

void twin_diffusion(const slot *v) {
  launch(diffusion<3, 4>, unsigned(v[0].n), dim3(4, 4, 4), v[1], v[2], v[3], v[4], v[5]);
}

void twin_matrix_product(const slot *v) {
  launch(matrix_product, dim3(tiles(v[1].n, TILE), tiles(v[0].n, TILE)), SIDE * SIDE, v[1], v[2], v[3], v[4], v[5]);
}
