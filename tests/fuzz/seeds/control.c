#define EACH(i, n) forall (int i = 0; i < (n); i++)
#define MAX(a, b) ((a) > (b) ? (a) : (b))
typedef float real;
typedef enum { ONE = 1, TWO } kind;

static void halve(int n, real a[n]) {
  if (n < 2)
    return;
  EACH(i, n) a[i] = MAX(MAX(a[i], 1), 2) / 2;
}

kernel void control(int n, int steps, real a[2][n], int count[2]) {
  for (int t = 0; t < steps; t++) {
    const int old = t % 2;
    switch ((kind)count[0]) {
    case ONE:
      halve(n, a[old]);
      if (a[0][0] > 1)
        break;
    case TWO:
      continue;
    default:
      teams (int b = 0; b < n; b += 8) {
        shared int s[8];
        threads (int j = 0; j < 8; j++)
          s[j] = atomic_cas(count[1], j, b);
        scan_sum(n - b, s);
        a[1 - old][b] = (real)atomic_exch(s[7], 0);
      }
    }
  }
}
