/* What the host passes to the kernels of the forms scan, select and histogram. NVRTC reads this too. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_TASK_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_TASK_H

#ifndef __CUDACC_RTC__
#include "kernels/cuda/scan/job.h"
#endif

enum {
  SWEEP_WARPS = 8, /* of the interpreter's blocks; compiled ones have SCAN_WARPS */
  SWEEP_RUNS = 2,
  SWEEP_BLOCKS = 2, /* of those, on an SM */
  MOST_SELECTED = 8,
  CACHED_BINS = 512, /* of eight bytes each */
};

enum { NO_BIN_FAILURE = 2, NO_ROOM_FAILURE }; /* as in kernels/expression/evaluation.h */

enum sweep_form { SWEEP_SCAN, SWEEP_SELECT, SWEEP_HISTOGRAM };

struct packed_output {
  void *address;
  unsigned long long count;
  unsigned size;   /* 0 if nothing is selected into it */
  unsigned before; /* the sum of the sizes of those before it */
};

struct sweep_task {
  struct scan_task scan; /* the tiles and the board; a selection and a histogram have one line */
  unsigned long long *failure;
  enum sweep_form form;
  int method; /* of a scan, for the interpreter */

  struct packed_output tally; /* a histogram's bins, or how many were selected, if that is wanted */
  bool in_shared;             /* all bins fit in shared memory, or a tile's selected values do */
  unsigned first_output, output_count;
  struct packed_output outputs[MOST_SELECTED];
};

#endif
