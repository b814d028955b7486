/* Solves A x = b by conjugate gradients, for a symmetric positive definite A in compressed sparse rows.
 *
 * The scalars stay on the device, so a client queues many steps and waits once. Each step has its own elements of two
 * arrays: rr[k] is the squared norm of the residual before step k, and pq[k] is that step's p . A p. Launch cg_start,
 * and then cg_step for each k with views of pq[k], rr[k] and rr[k + 1]. */
#include <gpuprim/kernel.h>

kernel void cg_start(int n, int steps, const double b[n], double x[n], double r[n], double p[n], double pq[steps],
                     double rr[steps + 1]) {
  forall (int k = 0; k <= steps; k++) {
    rr[k] = 0;
    if (k < steps)
      pq[k] = 0;
  }
  forall (int i = 0; i < n; i++) {
    x[i] = 0;
    r[i] = p[i] = b[i];
    reduce_sum(rr[0], b[i] * b[i]);
  }
}

kernel void cg_step(int n, int entries, const int start[n + 1], const int column[entries], const double value[entries],
                    double x[n], double r[n], double p[n], double q[n], double pq[1], const double rr[1],
                    double next_rr[1]) {
  forall (int i = 0; i < n; i++) {
    const int end = start[i + 1];
    double sum = 0;
    for (int k = start[i]; k < end; k++)
      sum += value[k] * p[column[k]];
    q[i] = sum;
    reduce_sum(pq[0], p[i] * sum);
  }
  forall (int i = 0; i < n; i++) {
    const double alpha = pq[0] > 0 ? rr[0] / pq[0] : 0; /* a residual of zero stays zero */
    const double residual = r[i] - alpha * q[i];
    x[i] += alpha * p[i];
    r[i] = residual;
    reduce_sum(next_rr[0], residual * residual);
  }
  forall (int i = 0; i < n; i++)
    p[i] = r[i] + (rr[0] > 0 ? next_rr[0] / rr[0] : 0) * p[i];
}
