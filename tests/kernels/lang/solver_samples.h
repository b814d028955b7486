/* Kernels with loops and conditions round their nests, and with the rest of what solvers use. The tests run this file
 * through a daemon, and include it as serial C. */
#include <gpuprim/kernel.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* ---- Nests under loops and conditions ---- */

kernel void eliminate(int n, double a[n][n]) {
  for (int k = 0; k < n; k++) {
    forall (int i = k + 1; i < n; i++)
      a[i][k] /= a[k][k];
    forall (int i = k + 1; i < n; i++)
      forall (int j = k + 1; j < n; j++)
        a[i][j] -= a[i][k] * a[k][j];
  }
}

static void add_to_all(int n, long a[n], long amount) {
  if (amount % 5 == 0)
    return;
  forall (int i = 0; i < n; i++)
    a[i] += amount * i;
}

kernel void wander(int n, int way, long a[n], long log[40]) {
  int visits[3] = {0}, count = 0;
  for (int round = 9; round >= 0; round--) {
    int fresh[2] = {0};
    visits[round % 3] += ++fresh[round % 2];
    if (round == way)
      continue;
    while (visits[round % 3] < 6) {
      add_to_all(n, a, round + visits[round % 3]);
      visits[round % 3] += 2;
      if (a[n - 1] % 7 == 0)
        break;
    }
    log[count] = 0;
    forall (int i = 0; i < n; i++)
      reduce_sum(log[count], a[i] + visits[i % 3]);
    switch (log[count++] % 4) {
    case 0:
      forall (int i = 0; i < n; i++)
        a[i] ^= round;
      break;
    case 1:
      if (round < way - 3)
        return;
      continue;
    default:
      a[0]++;
    }
    log[count++] = -round;
  }
  log[39] = count;
}

kernel void branch(int n, int a[n]) {
  if (a[0] > 0) {
    const int first = a[0];
    forall (int i = 0; i < n; i++)
      a[i] += first;
  } else if (a[0] < 0) {
    forall (int i = 0; i < n; i++)
      a[i] = -i;
    return;
  }
  forall (int i = 0; i < n; i++)
    a[i] *= 3;
}

/* Two teams nests whose shared memory would not fit side by side, a queue, and a nest that runs in order. */
kernel void every_nest(int n, int steps, unsigned a[n][35], float bins[4], unsigned total[steps], int order[n]) {
  for (int step = 0; step < steps; step++) {
    teams (int t = 0; t < n; t++) {
      shared unsigned tile[5][7], large[9000], sum;
      sum = 0;
      threads (int y = 0; y < 5; y++)
        threads (int x = 0; x < 7; x++) {
          tile[y][x] = a[t][7 * y + x];
          large[250L * (7 * y + x)] = (unsigned)(x * y);
          reduce_sum(sum, a[t][7 * y + x]);
        }
      barrier();
      threads (int y = 0; y < 5; y++)
        threads (int x = 0; x < 7; x++) {
          a[t][7 * y + x] = tile[4 - y][6 - x] + sum + large[250L * (7 * y + 6 - x)];
          reduce_sum(total[step], sum >> x);
        }
    }
    teams (int t = 0; t < n; t++) {
      shared unsigned other[9000];
      threads (int x = 0; x < 3; x++)
        other[4000L * x] = a[t][x] + (unsigned)step;
      barrier();
      threads (int x = 0; x < 3; x++)
        a[t][x] += other[4000L * (2 - x)];
    }
    forall (int i = 0; i < n; i++)
      bins[a[i][0] % 4] += (float)a[i][1] / 3;
    forall (int i = 0; i < n; i++)
      order[i] ^= (int)total[a[i][2] % (unsigned)steps]++;
  }
}

kernel void normalise(int n, int steps, float x[n], float sums[steps]) {
  for (int step = 0; step < steps; step++) {
    sums[step] = 0;
    forall (int i = 0; i < n; i++)
      reduce_sum(sums[step], x[i] * x[i]);
    const float scale = 1 / sqrtf(sums[step]);
    forall (int i = 0; i < n; i++)
      x[i] = x[i] * scale + 0.25f;
  }
}

kernel void normalise_once(int n, float x[n], float sum[1]) {
  sum[0] = 0;
  forall (int i = 0; i < n; i++)
    reduce_sum(sum[0], x[i] * x[i]);
  const float scale = 1 / sqrtf(sum[0]);
  forall (int i = 0; i < n; i++)
    x[i] = x[i] * scale + 0.25f;
}

kernel void overrun(int n, int steps, int a[n]) {
  for (int step = 0; step < steps; step++)
    forall (int i = 0; i < 2; i++)
      a[2 * step + i] = step;
}

kernel void deposit(int n, int steps, const int key[n], float x[n], float bins[7]) {
  for (int step = 0; step < steps; step++) {
    forall (int i = 0; i < n; i++)
      x[i] = x[i] * 0.5f + bins[i % 7] * 0.001f;
    forall (int i = 0; i < n; i += 101)
      bins[key[i]] += x[i];
  }
}

kernel void sum_rows(int rows, int n, int shorter, const int start[rows + 1], const long x[n], const long y[shorter],
                     long sums[rows]) {
  forall (int i = 0; i < rows; i++) {
    const int end = start[i + 1];
    long sum = 0;
    for (int k = start[i]; k < end; k++)
      sum = 3 * sum % 1000003 + x[k] + (k < shorter ? y[k] : 0);
    sums[i] = sum;
  }
}

kernel void chase(int n, const int lengths[n], const int next[n], long sums[n]) {
  for (int step = 0; step < 2; step++)
    forall (int i = 0; i < n; i++) {
      const int length = lengths[i];
      int at = i;
      long sum = sums[i];
      for (int k = 0; k < length; k++) {
        const int from = at;
        at = next[at];
        sum = 3 * sum + from + k + next[i];
      }
      sums[i] = sum % 1000 + at;
    }
}

kernel void rotate(int n, int steps, unsigned a[2][n], unsigned sums[steps]) {
  for (int step = 0; step < steps; step++)
    forall (int i = 0; i < n; i++) {
      a[1 - step % 2][i] = 3 * a[step % 2][(i + 4099) % n] + (step ? sums[step - 1] : 0);
      reduce_sum(sums[step], a[step % 2][i]);
    }
}

/* Its later blocks take longer, so a GPU that it fills comes free bit by bit. */
kernel void linger(int n, unsigned out[n]) {
  forall (int i = 0; i < n; i++)
    for (int k = 0; k < 8 * i; k++)
      out[i] = out[i] * out[i] + 1;
}

/* With n = 0, none of these ends. */
kernel void endless_steps(long n, unsigned out[1000]) {
  for (long step = 1; step != n / 1000; step++)
    forall (int i = 0; i < 1000; i++)
      out[i]++;
}

kernel void endless_tests(long n, unsigned out[1000]) {
  for (long step = 1; step != n / 100; step++)
    if (n < 0)
      forall (int i = 0; i < 1000; i++)
        out[i]++;
}

kernel void endless_step(long n, unsigned out[1000]) {
  while (out[0] < 2)
    forall (int i = 0; i < 1000; i++) {
      for (long k = 1; k != n / 10; k++)
        out[i] = out[i] * 3 + (unsigned)k;
      out[i] = 2;
    }
}

/* ---- Atomics that give a value ---- */

kernel void claim(int n, int owner[7], long tickets[n], long next[1], double chain[n + 1], unsigned bits[n / 32 + 1],
                  int counts[2]) {
  forall (int i = 0; i < n; i++) {
    tickets[atomic_add(next[0], 1)] = i;
    chain[i] = atomic_exch(chain[n], i + 1);
    if (atomic_cas(owner[i % 7], -1, i) == -1)
      atomic_add(counts[0], 1);
    if (!(atomic_or(bits[i / 64], 1u << i % 32) >> i % 32 & 1))
      atomic_add(counts[1], 1);
  }
}

/* No element is wanted twice, so the serial build has the only result. */
#define TRY_ALL(x, old, i, v)                                                                                          \
  (old[i][0] = atomic_add(x, v), old[i][1] = atomic_min(x, 2 * v), old[i][2] = atomic_max(x, -v),                      \
   old[i][3] = atomic_cas(x, i % 2 ? old[i][2] : 1, v), old[i][4] = atomic_exch(x, v / 3), old[i][5] = x)

kernel void old_values(int n, float a[n], float old_a[n][6], long b[n], long old_b[n][6], unsigned old_c[n][6]) {
  forall (int i = 0; i < n; i++)
    TRY_ALL(a[i], old_a, i, (i % 3 ? (float)i - 9 : 1e-40f));
  teams (int t = 0; t < n; t++) {
    shared unsigned c[2];
    TRY_ALL(b[t], old_b, t, (9L - t));
    threads (int j = 0; j < 2; j++)
      if (j) {
        c[j] = 5;
        TRY_ALL(c[j], old_c, t, (77u * (unsigned)t));
        atomic_xor(c[j], 0x55);
        old_c[t][5] += atomic_and(c[j], 0xf0f);
        old_c[t][5] += 3 * atomic_xor(c[j], 1);
      }
  }
}

/* ---- A scan across a team ---- */

static void scan_row(int n, float row[]) { scan_sum(n, row); }

kernel void scans(int n, float a[3][300], int b[3][300]) {
  teams (int t = 0; t < 3; t++) {
    shared float rows[2][300];
    shared int counts[300];
    threads (int k = 0; k < 300; k++)
      rows[t % 2][k] = a[t][k], counts[k] = b[t][k];
    scan_row(n, rows[t % 2]);
    scan_sum(n - t, counts);
    threads (int k = 0; k < 300; k++)
      a[t][299 - k] = rows[t % 2][299 - k], b[t][k] = counts[k];
  }
}

/* ---- switch, typedef and macros ---- */

typedef enum { STAY, RISE, FALL = 7 } move;
typedef const long number;
typedef number count_t, other_t;
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define TWICE(f, x) f(f(x, 1), 2)
#define NOTHING()
#define LATER MAXIMUM
#define EACH(i, n) forall (int i = 0; i < (n); i++)

static long judge(count_t x) {
  long result = 0;
  switch (x) {
  default:
    result = 100; /* fall through */
  case -3:
  case 1L << 40: {
    other_t doubled = 2 * x;
    if (doubled > 20)
      break;
    result += doubled;
  } /* fall through */
  case 2:
    return result + 1;
  case FALL:
    for (int k = 0;; k++)
      if (++result > 4)
        break;
    switch (result) {
    case 5:
      break;
    default:
      return -1;
    }
    result *= 2;
    break;
  case 0:;
  }
  return -result;
}

kernel void plain_c(int n, const long in[n], long out[n]) {
  const long judge_of_n = judge(n), MAXIMUM = 3;
  EACH(i, n) {
    const move how = (move)(i % 9);
    out[i] = judge(in[i]) + TWICE(MAXIMUM, LATER(in[i], MAXIMUM)) NOTHING() + (how - 1 > 20);
    switch ((unsigned char)in[i]) {
    case 253:
      continue;
    case RISE: {
      const int number = 4;
      out[i] += number;
    }
    }
    out[i] += judge_of_n;
  }
}

/* NOLINTEND(bugprone-macro-parentheses) */
