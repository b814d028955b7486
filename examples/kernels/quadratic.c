/* The real roots of a x^2 + b x + c for a > 0, or zeros where there are none. */
#include <gpuprim/kernel.h>

kernel void quadratic(long n, const double a[n], const double b[n], const double c[n], double low[n], double high[n]) {
  forall (long i = 0; i < n; i++) {
    const double discriminant = b[i] * b[i] - 4 * a[i] * c[i];
    double middle = 0, reach = 0;
    if (discriminant >= 0) {
      const double scale = 0.5 / a[i];
      middle = -b[i] * scale;
      reach = sqrt(discriminant) * scale;
    }
    low[i] = middle - reach;
    high[i] = middle + reach;
  }
}
