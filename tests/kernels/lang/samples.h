/* The kernels that the tests run. The daemon gets this file as text, and the tests include it as serial C. */
#include <gpuprim/kernel.h>
#include <math.h>

/* NOLINTBEGIN: these mix types, overflow and never end on purpose */

#define REAL double
#define HALF (1.0 / 2)
enum { ROUNDS = 3, COLUMNS = 8 * ROUNDS + 16, LAST = COLUMNS - 1 };

/* ---- Kernels whose serial build is their oracle ---- */

kernel void triad(long n, float s, float a[n], const float b[n], const float c[n]) {
  forall (long i = 0; i < n; i++)
    a[i] = b[i] + s * c[i];
}

kernel void update_bytes(int n, uint8_t a[n], const short b[n]) {
  forall (int i = 0; i < n; i++) {
    a[i] += b[i] >> 3;
    a[i] ^= a[i] << 1;
  }
}

kernel void clamp(int n, int limit, int a[n], int reached[n]) {
  forall (int i = 0; i < n; i++) {
    const int least = a[i] < limit ? a[i] : limit, clamped = least > 0 ? least : 0;
    a[i] = clamped;
    reached[i] = clamped == limit ? 7 : limit;
  }
}

kernel void jacobi(int h, int w, const REAL in[h][w], REAL out[h][w]) {
  forall (int y = 1; y < h - 1; y++)
    forall (int x = 1; x <= w - 2; ++x)
      out[y][x] = HALF * HALF * (in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1]);
}

kernel void slopes(int d, int h, int w, const int in[d][h + 1][w], int out[d][h][w]) {
  forall (int z = 0; z < d; z++)
    forall (int y = 0; y < h; y++)
      forall (int x = 0; x < w; x++)
        out[z][y][x] += in[z][y + 1][x] - in[z][y][x];
}

kernel void lattice(int d, size_t h, short w, int step, long out[d][h][w]) {
  forall (int z = -2; z < d - 2; z += step) {
    forall (size_t y = 0; y < h; y++) {
      forall (short x = 1; x < w; x = x + 2)
        out[z + 2][y][x] += z * 1000000L + y * 1000 + x;
    }
  }
}

kernel void product(int n, const float a[n * n], const float b[n][n], float c[n][n]) {
  forall (int i = 0; i < n; i++)
    forall (int j = 0; j < n; j++) {
      const int row = i * n;
      float sum = 0;
      for (int k = n - 1; k >= 0; k--)
        sum += a[row + k] * b[k][j];
      c[i][j] = sum;
    }
}

kernel void conversions(int n, const long in[n], long out[n][COLUMNS]) {
  forall (int i = 0; i < n; i++) {
    const long x = in[i];
    signed char c = x;
    unsigned char uc = x >> 8;
    short int s = x >> 16;
    unsigned short us = x >> 24;
    int m = x >> 44, k = 0;
    unsigned u = x;
    unsigned long long ul = x;
    bool b = x & 6;
    out[i][k++] = c + uc * s - us;
    out[i][k++] = m + u;
    out[i][k++] = (m < u) + 2 * (x < u) + 4 * (x < ul) + 8 * (c < uc) + 16 * (-1 < 0u) + 32 * (-1L < 0u);
    out[i][k++] = -uc;
    out[i][k++] = -u;
    out[i][k++] = ~us;
    out[i][k++] = m / 7 * 10 + m % 7;
    out[i][k++] = m / 7u + x % (uc + 1);
    out[i][k++] = ul / (us + 1) ^ ul % 1000003;
    out[i][k++] = uc << 20L;
    out[i][k++] = u << 7L;
    out[i][k++] = (m >> 3) + (u >> 3) + (ul >> 61);
    out[i][k++] = b ? m : u;
    out[i][k++] = b ? c : 2.5;
    out[i][k++] = b + !b + !!x + (bool)0.25f + (bool)256;
    out[i][k++] = m && uc > 99 || !s;
    out[i][k++] = (0x80000000 > 0) + -0x80000000 + -2147483648 + 017 + 5ul;
    out[i][k++] = 'a' + '\n' + '\377' + '\x41' + '\'' + '"';
    out[i][k++] = (float)x / 4;
    out[i][k++] = (double)ul / 4;
    out[i][k++] = m * 0.1f * 1000;
    out[i][k++] = m * 0.1 * 1e3 + 0x1.8p3;
    out[i][k++] = uc *= 3;
    out[i][k++] = c >>= 1;
    out[i][k++] = s /= 2.5;
    out[i][k++] = us--;
    out[i][k++] = --us;
    out[i][k++] = b += 2;
    out[i][k++] = (u = m = uc, u + m);
    out[i][k++] = 1 + 2 * 3 << 1 & 0xff | 64 ^ 3 == 3;
    out[i][k++] = abs(m) + labs(x / 2);
    out[i][k++] = UINT_MAX + 1 + INT8_MIN + (SIZE_MAX >> 60);
    out[i][LAST] = k;
  }
}

kernel void control(int n, int out[n]) {
  forall (int i = 0; i < n; i++) {
    if (i % 11 == 0)
      continue;
    int steps = 0;
    for (long x = i; x != 1; steps++) {
      if (x % 2 == 0) {
        x /= 2;
        continue;
      } else if (steps > 50)
        break;
      x = 3 * x + 1;
    }
    for (int round = 0; round < ROUNDS; round++) {
      int i = round; /* hides the index */
      do {
        if (i == 1)
          continue;
        steps += 100;
      } while (i-- > 0);
    }
    while (steps % 7)
      steps++;
    out[i] = steps;
  }
}

kernel void neighbours(long n, const int in[n], int out[n]) {
  forall (long i = 0; i < n; i++) {
    out[i] = (i ? in[i - 1] : 0) + (i + 1 < n && in[i + 1] > 0);
    if (i < 2 || i >= n - 3)
      continue;
    out[i] += in[i - 2] - in[i + 3];
  }
}

kernel void ragged(int n, int m, const int used[1], const int row[n + 1], const int from[m], int to[m], int low[n][n]) {
  forall (int i = 0; i < used[0]; i++)
    forall (int j = row[i]; j < row[i + 1]; j++)
      to[j] = from[from[j] % m] + i;
  forall (int i = 0; i < n; i++)
    forall (int j = 0; j <= i; j++)
      low[i][j] = i * j + 1;
}

kernel void stages(int n, int stop, long a[n], long b[n], long calls[1]) {
  const int last = n - 1;
  calls[0]++;
  forall (int i = 0; i < n; i++)
    a[i] = 3 * i;
  long sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  const float scale = a[last] * 0.5f;
  if (stop)
    return;
  forall (int i = 0; i <= last; i++)
    b[i] = a[last - i] + sum + (long)scale;
  sum = -sum;
  forall (int i = 0; i < n; i++)
    a[i] = b[last - i] + sum;
  calls[0] += 10;
}

kernel void portable_math(int n, const double in[n], double out[n][8], float single[n][8]) {
  forall (int i = 0; i < n; i++) {
    const double x = in[i];
    const float f = x;
    out[i][0] = sqrt(fabs(x)), single[i][0] = sqrtf(fabsf(f));
    out[i][1] = floor(x) + 3 * ceil(x), single[i][1] = floorf(f) + 3 * ceilf(f);
    out[i][2] = trunc(x) + 3 * round(x), single[i][2] = truncf(f) + 3 * roundf(f);
    out[i][3] = rint(x) + nearbyint(-x / 2), single[i][3] = rintf(f) + nearbyintf(-f / 2);
    out[i][4] = fmod(x, M_PI) + remainder(x, M_E), single[i][4] = fmodf(f, 3) + remainderf(f, 3);
    out[i][5] = fmin(x, 1) / fmax(x, 2) + fdim(x, 1), single[i][5] = fminf(f, NAN) / fmaxf(f, 2) + fdimf(f, 1);
    out[i][6] = fma(x, x, -x * x), single[i][6] = fmaf(f, f, -f * f) + f * FLT_MIN;
    out[i][7] = !isnan(x) + 2 * !isinf(x * DBL_MAX), single[i][7] = !isfinite(f * FLT_MAX) + (f < INFINITY);
  }
}

kernel void other_math(int n, const double in[n], double out[n][2]) {
  forall (int i = 0; i < n; i++) {
    const double x = in[i];
    const float f = x;
    out[i][0] = exp(x) + exp2(x) + expm1(x) + cbrt(x) + log(x) + log2(x) + log10(x) + log1p(x) + logb(x) + sin(x) +
                cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + sinh(x) + cosh(x) + tanh(x) + asinh(x) + acosh(x + 1) +
                atanh(x) + erf(x) + erfc(x) + tgamma(x) + lgamma(x) + pow(x, 3) + atan2(x, 2) + hypot(x, 2) +
                nextafter(x, 2) + ldexp(x, 3) + copysign(2, -x) + !signbit(x);
    out[i][1] = expf(f) + exp2f(f) + expm1f(f) + cbrtf(f) + logf(f) + log2f(f) + log10f(f) + log1pf(f) + logbf(f) +
                sinf(f) + cosf(f) + tanf(f) + asinf(f) + acosf(f) + atanf(f) + sinhf(f) + coshf(f) + tanhf(f) +
                asinhf(f) + acoshf(f + 1) + atanhf(f) + erff(f) + erfcf(f) + tgammaf(f) + lgammaf(f) + powf(f, 3) +
                atan2f(f, 2) + hypotf(f, 2) + nextafterf(f, 2) + ldexpf(f, 3) + copysignf(2, -f) + !signbit(-f);
  }
}

kernel void nothing(int n) {}

/* ---- Kernels that C leaves undefined ---- */

kernel void edges(int zero, int least, long long_least, const double real[5], const bool flags[2], long out[24]) {
  int k = 0, unset;
  out[k++] = 7 / zero;
  out[k++] = 7 % zero;
  out[k++] = 7ul / zero;
  out[k++] = least / (zero - 1);
  out[k++] = least % (zero - 1);
  out[k++] = long_least / (zero - 1);
  out[k++] = least - 1;
  out[k++] = least - 1 < least;
  out[k++] = abs(least);
  out[k++] = 1 << (zero + 33);
  out[k++] = least >> (zero - 1);
  out[k++] = 1L << (zero + 65);
  out[k++] = (int)real[0];
  out[k++] = (int)real[1];
  out[k++] = (long)real[2];
  out[k++] = (uint8_t)real[0];
  out[k++] = (unsigned)real[1];
  out[k++] = (long)(float)real[0];
  out[k++] = flags[0] + flags[1];
  out[k++] = unset;
  out[k++] = unset++ + 10 * unset++;
  out[k++] = !!signbit(fmin(real[3], real[4])) + !!signbit(fmin(real[4], real[3]));
  out[k++] = !!signbit(fmax(real[3], real[4])) + !!signbit(fmax(real[4], real[3]));
  out[k++] = 1 / 0 + (int)(INT_MAX + 1u);
}

kernel void shifted(int n, long z, long y, long x, const int in[n][n][n], int out[n][n][n]) {
  forall (int i = 0; i < n; i++)
    out[i][i][i] = in[i + z][i + y][i + x] + 100;
}

kernel void scatter(long n, const long place[n], int out[n]) {
  forall (long i = 0; i < n; i++)
    out[place[i]] = 1;
}

kernel void strided(int n, int stride, int out[n]) {
  forall (int i = 0; i < n; i++)
    out[i * stride] = i + 1;
}

kernel void narrow_index(long n, int step, int out[256]) {
  forall (uint8_t i = 0; i < n; i += step)
    out[i] = 1;
}

/* ---- Kernels that take as long as they are told to, or with 0 for ever ---- */

kernel void long_while(long n, unsigned out[1]) {
  unsigned x = 1;
  long left = n;
  while (--left)
    x = x * x + 12345;
  out[0] = x;
}

kernel void long_for(long n, unsigned out[1000]) {
  forall (int i = 0; i < 1000; i++) {
    unsigned x = i;
    for (size_t j = 0; j < n - 1ul; j++)
      x = x * x + 12345;
    out[i] = x;
  }
}

kernel void short_loops(long n, unsigned out[1]) {
  unsigned x = 1;
  for (int a = 0; a < (n ? 1 : 200); a++)
    for (int b = 0; b < (n ? 1 : 200); b++)
      for (int c = 0; c < 100; c++)
        for (int d = 0; d < 100; d++)
          for (int e = 0; e < 100; e++)
            for (int f = 0; f < 100; f++)
              x = x * x + 12345;
  out[0] = x;
}

kernel void long_nest(long n, unsigned out[1]) {
  forall (size_t z = 0; z < (n ? 1 : SIZE_MAX); z++)
    forall (long y = 0; y < (n ? n : LONG_MAX); y++)
      forall (int x = 0; x < 1000; x++) {
        const unsigned mixed = (z + y) * 2654435761u + x;
        if (mixed * mixed * mixed == 12345)
          out[0] = 1;
      }
}

kernel void vast_nest(long h, int w, long out[2]) {
  forall (long y = 0; y < h; y++)
    forall (int x = 0; x < w; x++)
      if (y >= h - 2 && x == w - 1)
        out[y - (h - 2)] = y * w + x;
}

/* NOLINTEND */
