/* Three reductions in one pass. Each combines into the value that is there, so start with 0, INT_MAX and INT_MIN. */
#include <gpuprim/kernel.h>

kernel void statistics(long n, const int x[n], long sum[1], int least[1], int most[1]) {
  forall (long i = 0; i < n; i++) {
    reduce_sum(sum[0], x[i]);
    reduce_min(least[0], x[i]);
    reduce_max(most[0], x[i]);
  }
}
