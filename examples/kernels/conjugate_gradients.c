/* Takes some steps of conjugate gradients for A x = b, with a symmetric positive definite A in compressed sparse rows.
 * rr[k] becomes the squared norm of the residual before step k, and pq[k] that step's p . A p. */
#include <gpuprim/kernel.h>

/* A residual of zero stays zero. */
static double ratio(double above, double below) { return below > 0 ? above / below : 0; }

kernel void conjugate_gradients(int n, int entries, int steps, const int start[n + 1], const int column[entries],
                                const double value[entries], const double b[n], double x[n], double r[n], double p[n],
                                double q[n], double pq[steps], double rr[steps + 1]) {
  rr[0] = 0;
  forall (int i = 0; i < n; i++) {
    x[i] = 0;
    r[i] = p[i] = b[i];
    reduce_sum(rr[0], b[i] * b[i]);
  }
  for (int step = 0; step < steps; step++) {
    pq[step] = 0;
    forall (int i = 0; i < n; i++) {
      const int end = start[i + 1];
      double sum = 0;
      for (int k = start[i]; k < end; k++)
        sum += value[k] * p[column[k]];
      q[i] = sum;
      reduce_sum(pq[step], p[i] * sum);
    }
    rr[step + 1] = 0;
    forall (int i = 0; i < n; i++) {
      const double alpha = ratio(rr[step], pq[step]);
      const double residual = r[i] - alpha * q[i];
      x[i] += alpha * p[i];
      r[i] = residual;
      reduce_sum(rr[step + 1], residual * residual);
    }
    forall (int i = 0; i < n; i++)
      p[i] = r[i] + ratio(rr[step + 1], rr[step]) * p[i];
  }
}
