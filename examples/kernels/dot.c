/* Adds the dot product of x and y to product[0]. */
#include <gpuprim/kernel.h>

kernel void dot(long n, const double x[n], const double y[n], double product[1]) {
  forall (long i = 0; i < n; i++)
    reduce_sum(product[0], x[i] * y[i]);
}
