/* The stream triad, a = b + s c, which measures the speed of memory. */
#include <gpuprim/kernel.h>

kernel void triad(long n, float s, float a[n], const float b[n], const float c[n]) {
  forall (long i = 0; i < n; i++)
    a[i] = b[i] + s * c[i];
}
