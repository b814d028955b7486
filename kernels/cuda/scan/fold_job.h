/* What the host passes to the kernel of fold.cuh. NVRTC reads this too. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_FOLD_JOB_H
#define GPUPRIM_KERNELS_CUDA_SCAN_FOLD_JOB_H

#ifndef __CUDACC_RTC__
#include "kernels/cuda/device/tally.h"
#endif

enum {
  FOLD_THREAD_BITS = 9,
  FOLD_THREADS = 1 << FOLD_THREAD_BITS,
  FOLD_ITEMS = TALLY_ELEMENTS / FOLD_THREADS,
  FOLD_LEFTOVER_BYTES = 48,
  FOLD_STAGE_BYTES = 2048, /* of a warp's results, which it stores together */
};

struct fold_job {
  const void *in; /* the values, or in a later launch the leftovers of the one before */
  void *out, *leftovers;
  unsigned long long count, room;   /* of the values, and of `out` */
  const unsigned long long *length; /* instead of `count`, or NULL */
  unsigned level;                   /* the launches before this one */
  const unsigned *starts;           /* a bit for each value and one at the length, in whole tallies */
  const struct tally *tallies;      /* of `starts`, summed */
};

#endif
