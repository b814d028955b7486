/* Mixed nosync requests on many streams: allocations, fills, writes, copies, loop kernels, frees, and small and large
 * expressions, and scans of floats under each determinism. */
#ifndef GPUPRIM_TESTS_KERNELS_TRACE_WORKLOAD_H
#define GPUPRIM_TESTS_KERNELS_TRACE_WORKLOAD_H

#include "tests/support/daemon.h"

enum {
  STREAMS = 50,
  ROUND_REQUESTS = 11 * STREAMS,
  ROUND_LOOSE_SCANS = STREAMS / 10, /* those that are GPUPRIM_NOT_GUARANTEED */
};

struct workload {
  gpuprim *gpu;
  gpuprim_kernel *add;
  gpuprim_pool *pool; /* for buffers */
  unsigned rounds;
  struct strand {
    gpuprim_stream *stream;
    gpuprim_view sums, twice_summed, totals, line;
  } strands[STREAMS];
};

void workload_open(struct workload *workload, gpuprim *gpu);

/* Waits only at the end. Scans name `scan_pool`, and nothing else does. */
void workload_run(struct workload *workload, unsigned rounds, gpuprim_pool *scan_pool);

/* Asserts that all rounds so far gave the right results. */
void workload_check(const struct workload *workload);

#endif
