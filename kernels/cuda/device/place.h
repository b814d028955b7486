/* What a lane lends to the operations of a launch. */
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_PLACE_H
#define GPUPRIM_KERNELS_CUDA_DEVICE_PLACE_H

#include "kernels/cuda/device/state.h"
#include "kernels/lang/launch.h"

enum {
  BOARD_TOTALS_BYTES = 2 << 20, /* enough for 2^28 elements of eight bytes */
  LOOP_CONTROL_BYTES = 64,
  FOLD_TOTALS = 9 << 15, /* 4,096 blocks of 64 columns, and the levels above them */
  FOLD_COUNTERS = 8192,
};

/* Device memory: zeros at first, and then as the lane's last launch left it. */
struct device_place {
  _Alignas(MEMORY_ALIGNMENT) char totals[BOARD_TOTALS_BYTES]; /* so that all but the largest scans need no scratch */
  _Alignas(MEMORY_ALIGNMENT) char loop_controls[LAUNCH_OPERATIONS][LOOP_CONTROL_BYTES];
  _Alignas(
      MEMORY_ALIGNMENT) char loop_state[640 << 10]; /* so that a loop kernel with its own launch needs no scratch */
  _Alignas(MEMORY_ALIGNMENT) unsigned long long fold_totals[FOLD_TOTALS]; /* so that reductions need no scratch */
  unsigned fold_counters[FOLD_COUNTERS];                                  /* every kernel leaves them at 0 */
  _Alignas(MEMORY_ALIGNMENT) unsigned next_tile, ended_blocks;            /* every kernel leaves them at 0 */
  unsigned long long doubts[5];                                           /* of scan_task */
};

/* Mapped host memory, which a launch has to itself until it has finished. */
struct host_place {
  _Alignas(MEMORY_ALIGNMENT) uint64_t failures[LAUNCH_OPERATIONS];    /* zeros, for the operations to set */
  _Alignas(MEMORY_ALIGNMENT) char staging[LIMIT_INLINE_BYTES];        /* the data of its writes and reads */
  _Alignas(MEMORY_ALIGNMENT) struct lang_job jobs[LAUNCH_OPERATIONS]; /* or smaller jobs of any kind */
};

struct place {
  const struct cuda *cuda;
  cudaStream_t stream;
  uint32_t multiprocessors; /* that the stream's kernels may have */
  struct device_place *device;
  struct host_place *host;
  uint64_t *finished; /* a word of mapped host memory, for a merged launch to set to `launches` as its last step */
  uint64_t launches;  /* with the present one */
  uint64_t serial;    /* the last that a loop kernel has had; it starts at random, below 2^63 */
  uint64_t tries;     /* scans that have tried quick numbers */
  unsigned epoch;     /* the last that a scan has had */
  size_t staged_bytes;
};

#endif
