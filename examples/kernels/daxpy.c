/* y += a x, in double precision. */
#include <gpuprim/kernel.h>

kernel void daxpy(long n, double a, const double x[n], double y[n]) {
  forall (long i = 0; i < n; i++)
    y[i] += a * x[i];
}
