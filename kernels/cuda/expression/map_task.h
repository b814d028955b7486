/* How a map's threads share its elements. Its last axis is the line. NVRTC reads this too. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_TASK_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_TASK_H

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/job.h"
#endif

enum map_walk {
  WALK_FLAT,  /* one line */
  WALK_LINES, /* runs are numbered line after line */
  WALK_BOXES, /* some operand lies closest across the lines */
  WALK_SHORT, /* only in a program: runs go across short lines, so that the lanes still take neighbours */
};

/* So many lines fill whole sectors, and so many share their runs. */
enum { SHORT_STEP = 8, SHORT_LINES = RUN * SHORT_STEP };

/* A warp's box is 8 lines by 4 runs, so that it takes whole sectors either way. Blocks go down a band of boxes before
 * they go along it, so that those which run together have long stretches of memory in both directions. */
enum { BOX_LINES = 8, BOX_RUNS = 4, BAND_BOXES = 8 };

struct map_task {
  struct divisor width; /* the runs of a line, the blocks' boxes along it, or a short one's elements */
  /* Run q of a line starts at q + 3 (q & mask), and has its elements `step` apart. They are neighbours if that makes
   * them one access. Otherwise it is the lanes that take neighbours, which costs the fewest sectors. */
  long long mask;
  unsigned step, walk;
};

#endif
