/* Kernels with teams, reductions, atomics, helpers and arrays of their own, used as those of samples.h are. */
#include <gpuprim/kernel.h>

/* NOLINTBEGIN: these mix types, overflow and never end on purpose */

enum { TILE = 16, DOFS = 3, POINTS = 5 };
static const double third = 1.0 / 3, weights[] = {-1, 2.5, 1.0 / 7};
static const short stencil[2][3] = {{1, -2}, {4, 5, 6}};

static inline int lesser(int a, int b) { return a < b ? a : b; }
static int tiles_of(int n) { return (n + TILE - 1) / TILE; }

/* ---- Kernels whose serial build is their oracle ---- */

kernel void transpose(int h, int w, const float in[h][w], float out[w][h]) {
  teams (int r = 0; r < h; r += 32)
    teams (int c = 0; c < w; c += 32) {
      shared float tile[32][33];
      threads (int y = 0; y < 32; y++)
        threads (int x = 0; x < 32; x++)
          if (r + y < h && c + x < w)
            tile[y][x] = in[r + y][c + x] + round(y);
      barrier();
      threads (int y = 0; y < 32; y++)
        threads (int x = 0; x < 32; x++)
          if (c + y < w && r + x < h)
            out[c + y][r + x] = tile[x][y];
    }
}

static void load_tile(int n, const float from[n][n], int top, int left, float to[TILE][TILE]) {
  threads (int y = 0; y < TILE; y++) {
    const int row = top + y;
    threads (int x = 0; x < TILE; x++)
      to[y][x] = row < n && left + x < n ? from[row][left + x] : 0;
  }
}

kernel void tiled_product(int n, const float a[n][n], const float b[n][n], float c[n][n]) {
  teams (int i = 0; i < tiles_of(n); i++) {
    const int top = i * TILE;
    teams (int left = 0; left < n; left += TILE) {
      shared float as[TILE][TILE], bs[TILE][TILE], sums[TILE][TILE];
      threads (int y = 0; y < TILE; y++)
        threads (int x = 0; x < TILE; x++)
          sums[y][x] = 0;
      for (int k = 0; k < n; k += TILE) {
        load_tile(n, a, top, k, as);
        load_tile(n, b, k, left, bs);
        barrier();
        threads (int y = 0; y < TILE; y++)
          threads (int x = 0; x < TILE; x++)
            for (int j = 0; j < TILE; j++)
              sums[y][x] += as[y][j] * bs[j][x];
        barrier();
      }
      threads (int y = 0; y < TILE; y++)
        threads (int x = 0; x < TILE; x++)
          as[y][x] = sums[y][x];
      barrier();
      threads (int y = top; y < lesser(top + TILE, n); y++)
        threads (int x = left; x < left + TILE; x++)
          if (x < n)
            c[y][x] = as[y - top][x - left];
    }
  }
}

static double dot(int n, const double a[n], const double b[]) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

/* Nests of three depths, and statements between them. */
kernel void elements(int n, const double basis[POINTS][DOFS], const double in[n][DOFS][DOFS][DOFS],
                     double out[n][DOFS][DOFS][POINTS], long visits[n][POINTS + 1]) {
  teams (int e = 0; e < n; e++) {
    shared double u[DOFS][DOFS][DOFS];
    const long before = visits[e][POINTS]++;
    threads (int z = 0; z < DOFS; z++)
      threads (int y = 0; y < DOFS; y++)
        threads (int x = 0; x < DOFS; x++)
          u[z][y][x] = in[e][z][y][x] * weights[x] + before;
    barrier();
    if (before % 3 == 1)
      continue;
    threads (int z = 0; z < DOFS; z++)
      threads (int q = 0; q < POINTS; q++) {
        double column[DOFS] = {1, stencil[z % 2][q % 3]};
        column[2] = third;
        for (int y = 0; y < DOFS; y++)
          out[e][z][y][q] += dot(DOFS, basis[q], u[z][y]) + column[y];
      }
    threads (int q = 0; q < POINTS; q++)
      visits[e][q] += visits[e][POINTS];
  }
}

/* Inner loops that cannot be spread, since what stands round them has or sees an effect. */
kernel void imperfect(int n, int a[n][8][8]) {
  teams (int t = 0; t < n; t++) {
    threads (int y = 0; y < 8; y++) {
      const int pivot = a[t][y][7];
      threads (int x = 0; x < 8; x++)
        a[t][y][x] += pivot;
    }
    barrier();
    threads (int y = 0; y < 8; y++) {
      a[t][y][0]++;
      threads (int x = 1; x < 8; x++)
        a[t][y][x] ^= a[t][y][0];
    }
    barrier();
    threads (int y = 0; y < 8; y++)
      threads (int x = 0; x < 8; x++)
        a[t][y][x] += x;
  }
}

kernel void row_sums(int n, int m, const int row[n + 1], const long value[m], long sums[n], long extremes[2]) {
  teams (int i = 0; i < n; i++) {
    shared long sum;
    sum = i;
    threads (int j = row[i]; j < row[i + 1]; j++) {
      reduce_sum(sum, value[j]);
      reduce_sum(sums[i], 1);
      reduce_max(extremes[1], value[j]);
    }
    sums[i] += 1000 * sum;
    reduce_min(extremes[0], sum);
  }
}

kernel void statistics(long n, const int x[n], long sum[1], int extremes[2], unsigned odd[1]) {
  forall (long i = 0; i < n; i++) {
    reduce_sum(sum[0], x[i]);
    reduce_min(extremes[0], x[i]);
    reduce_max(extremes[1], x[i]);
    if (x[i] & 1)
      reduce_sum(odd[0], 1);
  }
}

kernel void real_statistics(long n, const float x[n], float results[3]) {
  results[0] = 0;
  forall (long i = 0; i < n; i++) {
    reduce_sum(results[0], x[i] * x[i]);
    reduce_min(results[1], x[i]);
    reduce_max(results[2], x[i]);
  }
}

kernel void team_sums(int n, const float x[n][7][11], float sums[n], float total[1]) {
  teams (int t = 0; t < n; t++)
    threads (int y = 0; y < 7; y++)
      threads (int i = 0; i < 11; i++) {
        reduce_sum(sums[t], x[t][y][i]);
        reduce_sum(total[0], x[t][y][i]);
      }
}

kernel void scale_and_sum(int n, double scalars[3], double x[n]) {
  const double scale = scalars[0] / scalars[1];
  scalars[2] += 1;
  long counts[2] = {n};
  forall (int i = 0; i < n; i++) {
    x[i] = x[i] * scale + counts[i % 2];
    reduce_sum(scalars[2], x[i]);
  }
}

kernel void histogram(int n, const uint8_t x[n], unsigned bins[256], long extremes[256][2]) {
  teams (int first = 0; first < n; first += 1000) {
    shared unsigned own[256];
    threads (int bin = 0; bin < 256; bin++)
      own[bin] = 0;
    barrier();
    threads (int i = first; i < lesser(n, first + 1000); i++)
      atomic_add(own[x[i]], 1);
    barrier();
    threads (int bin = 0; bin < 256; bin++)
      atomic_add(bins[bin], own[bin]);
    atomic_add(bins[0], 7);
  }
  forall (int i = 0; i < n; i++) {
    atomic_min(extremes[x[i]][0], -i);
    atomic_max(extremes[x[i]][1], i);
  }
}

/* Heavy enough for the CPU to use all its threads. */
kernel void real_atomics(int n, double sums[4], float extremes[2], uint64_t count[1]) {
  forall (int i = 0; i < n; i++) {
    unsigned x = i;
    for (int round = 0; round < 200; round++)
      x = x * 1664525 + 1013904223;
    atomic_add(sums[i % 4], x >> 20);
    atomic_min(extremes[0], x >> 10);
    atomic_max(extremes[1], x >> 10);
    atomic_add(count[0], 1);
  }
}

static int classify(const int a[2], int limit) {
  for (int i = 0; i < 2; i++)
    if (a[i] > limit)
      return i;
  limit = -limit;
  return limit;
}

kernel void six(int n, int a[2][n][3][1][n][2]) {
  forall (int i = 0; i < n; i++)
    forall (int j = 0; j < n; j++)
      for (int k = 0; k < 6; k++)
        a[k / 3][i][k % 3][0][j][1] = classify(a[k / 3][i][k % 3][0][j], k) * 10 + lesser(i, lesser(j, k));
}

/* ---- Kernels that the serial build cannot judge ---- */

kernel void leftovers(int n, int out[n][64]) {
  teams (int t = 0; t < n; t++)
    for (int round = 0; round < 2; round++) {
      shared int dirty[64];
      threads (int i = 0; i < 64; i++) {
        int own[4];
        out[t][i] += dirty[63 - i] + own[out[t][i] & 3] + 1;
        own[i & 3] = own[(i + 1) & 3] = -1;
      }
      barrier();
      threads (int i = 0; i < 64; i++)
        dirty[i] = -1;
    }
}

kernel void stray(int which, long by, int out[4]) {
  teams (int t = 0; t < 1; t++) {
    shared int common[4][2];
    threads (int i = 0; i < 4; i++) {
      int own[4];
      own[i + (which == 0) * by] = 1;
      atomic_add(common[i + (which == 6) * by][1], 1);
      common[i][(which == 1) * by] = own[i];
      atomic_add(out[i + (which == 2) * by], common[i][0] + (weights[(which == 3) * by] < 0));
    }
    barrier();
    out[(which == 4) * by] += 10;
  }
  forall (int i = 0; i < 5; i++)
    reduce_sum(out[1 + (which == 5) * by], 20);
}

/* ---- Kernels that take as long as they are told to, or with 0 for ever ---- */

kernel void long_barriers(long n, unsigned out[1000]) {
  teams (int t = 0; t < 10; t++) {
    shared unsigned x[100];
    for (long left = n; --left;) {
      threads (int i = 0; i < 100; i++)
        x[i] = x[i] * x[i] + 12345;
      barrier();
    }
    threads (int i = 0; i < 100; i++)
      out[100 * t + i] = x[i];
  }
}

kernel void one_long_thread(long n, unsigned out[1000]) {
  teams (int t = 0; t < 3; t++)
    for (int round = 0; round < 2; round++) {
      threads (int i = 0; i < 100; i++) {
        unsigned x = 1;
        for (long left = i == 37 ? n : 1; --left;)
          x = x * x + 12345;
        reduce_sum(out[0], x);
      }
      barrier();
    }
}

kernel void long_threads(long n, unsigned out[1000]) {
  teams (int t = 0; t < 2; t++) {
    threads (long i = 0; i < (n ? n : LONG_MAX); i++)
      reduce_max(out[t], (unsigned)i * 2654435761u);
    barrier();
  }
}

kernel void many_teams(long n, unsigned out[1000]) {
  teams (long t = 0; t < (n ? n : LONG_MAX); t++) {
    shared unsigned x[64];
    threads (int i = 0; i < 64; i++)
      x[i] = t * i;
    barrier();
    threads (int i = 0; i < 64; i++)
      if (x[63 - i] * x[i] == 12345)
        out[i] = 1;
  }
}

kernel void long_sum(long n, unsigned out[1000]) {
  forall (long i = 0; i < (n ? n : LONG_MAX); i++)
    reduce_max(out[0], (unsigned)i * 2654435761u % 1000);
}

/* NOLINTEND */
