/* Counts keys from 0 to BINS - 1. A team counts its chunk in shared memory, where atomics are cheap, and then adds its
 * counts to the total. Any other key fails the request. */
#include <gpuprim/kernel.h>

enum { BINS = 256, CHUNK = 16384 };

kernel void histogram(long n, const int key[n], unsigned count[BINS]) {
  teams (long first = 0; first < n; first += CHUNK) {
    const long end = first + CHUNK < n ? first + CHUNK : n;
    shared unsigned part[BINS];
    threads (int bin = 0; bin < BINS; bin++)
      part[bin] = 0;
    barrier();
    threads (long i = first; i < end; i++)
      atomic_add(part[key[i]], 1);
    barrier();
    threads (int bin = 0; bin < BINS; bin++)
      atomic_add(count[bin], part[bin]);
  }
}
