/* What the host passes to the kernel of fold.cuh. NVRTC reads this too. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_FOLD_JOB_H
#define GPUPRIM_KERNELS_CUDA_SCAN_FOLD_JOB_H

#ifndef __CUDACC_RTC__
#include "kernels/cuda/device/tally.h"
#endif

enum { FOLD_THREADS = 512, FOLD_ITEMS = TALLY_ELEMENTS / FOLD_THREADS, FOLD_LEFTOVER_BYTES = 48 };

struct fold_job {
  const void *in; /* the values, or in a later launch the leftovers of the one before */
  void *out, *leftovers;
  unsigned long long count, room;   /* of `in`, and of `out` */
  const unsigned long long *length; /* instead of `count`, or NULL */
  const unsigned *starts;           /* a bit for each value and one at the length; NULL in a later launch */
  const struct tally *tallies;      /* of `starts`, summed */
};

#endif
