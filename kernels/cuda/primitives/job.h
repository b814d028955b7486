/* What each of the primitives' kernels takes. They run in blocks of PRIMITIVE_THREADS. */
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_JOB_H
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_JOB_H

#include "kernels/arithmetic/bins.h"
#include "kernels/cuda/device/tally.h"

enum {
  PRIMITIVE_THREADS = 256,
  PRIMITIVE_ITEMS = 8, /* the loads that a thread has in flight */
  PRIMITIVE_TILE = PRIMITIVE_THREADS * PRIMITIVE_ITEMS,
  WORD_BITS = 32, /* and the lanes of a warp */
};

struct primitive_job {
  struct column in, out, side, side_out;
  uint64_t extent;         /* the elements to work on, unless there are `lengths` */
  const uint64_t *lengths; /* the length and the side length, in scratch memory; or NULL */
  uint64_t rows, row_length, side_row_length;
  uint64_t *failure;

  uint32_t *starts; /* of runs: a bit for each element, and one at the length, which ends the last */
  struct tally *tallies;
  unsigned long long *board; /* zeros: the next ticket, and a word for each tally */
  struct column count;       /* gets the number of runs */
  bool descending, right, truncate, reads_ahead;
  enum binning binning;
  struct even_bins even;
  struct wide_range wide;
};

#endif
