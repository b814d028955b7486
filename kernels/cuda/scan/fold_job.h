/* What the host passes to the kernel of fold.cuh. NVRTC reads this too. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_FOLD_JOB_H
#define GPUPRIM_KERNELS_CUDA_SCAN_FOLD_JOB_H

#ifndef __CUDACC_RTC__
#include "kernels/cuda/device/tally.h"
#endif

enum {
  FOLD_THREAD_BITS = 8,
  FOLD_THREADS = 1 << FOLD_THREAD_BITS,
  FOLD_TILE_BYTES = 16 << 10,                  /* of partial results, one for each value */
  FOLD_LIST_BYTES = 2 * (FOLD_TILE_BYTES / 4), /* of dynamic shared memory, for the starts in a tile */
  FOLD_SEGMENTS = 4096, /* that a block takes by offsets; a tile has more only if some are empty */
  FOLD_LEFTOVER_BYTES = 48,
};

/* Runs that offsets give. A client can change those at any time, so each is checked wherever it is read. */
struct fold_offsets {
  const void *address;
  unsigned segments, size;
  unsigned tile;            /* its values */
  unsigned long long most;  /* the length, or less if their type cannot hold that */
  unsigned long long empty; /* the output of an empty segment */
  unsigned *firsts;         /* for each tile and the end: the last segment that starts no later; but 0 for the first */
  unsigned *has_empty;      /* is set if that is a failure, and else NULL */
  unsigned long long *failure, bad_offsets, no_extreme; /* and its two values */
};

struct fold_job {
  const void *in; /* the values, or in a later launch the leftovers of the one before */
  void *out, *leftovers;
  unsigned long long count, room;   /* of the values, and of `out` */
  const unsigned long long *length; /* instead of `count`, or NULL */
  unsigned level;                   /* the launches before this one */
  unsigned in_size, tiles_ahead;    /* of a value; and how far blocks read ahead, or 0 */
  const unsigned *starts;           /* a bit for each value and one at the length, in whole tallies */
  const struct tally *tallies;      /* of `starts`, summed */
  struct fold_offsets offsets;      /* instead of those two */
};

#endif
