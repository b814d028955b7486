/* What the host passes to a scan kernel. NVRTC reads this too, and has no <stdint.h>. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_JOB_H
#define GPUPRIM_KERNELS_CUDA_SCAN_JOB_H

struct scan_job {
  const void *in;
  void *out;
  unsigned long long count, init;
  bool exclusive, has_init;
};

/* Where the blocks of one scan meet. */
struct scan_board {
  unsigned long long *totals; /* a slot for each tile, in whole windows; none holds `epoch` before the launch */
  unsigned *next_tile;        /* 0 before and after the launch */
  unsigned tiles, epoch;
};

#endif
