/* What the host passes to the general kernels, which take any kind of scan or fold that has no client's function. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_GENERAL_JOB_H
#define GPUPRIM_KERNELS_CUDA_SCAN_GENERAL_JOB_H

#include "kernels/cuda/scan/fold_job.h"
#include "kernels/cuda/scan/job.h"
#include "kernels/cuda/scan/method.h"

struct __attribute__((aligned(4))) general_type {
  uint8_t type, size; /* 0 if there is no such array */
  bool is_signed, is_floating;
};

/* What the other kernels know when they are compiled. */
struct general_kind {
  enum scan_method method;
  gpuprim_transform transform;
  struct general_type in, decays, inits, accumulator, out;
  unsigned item_bytes;
  bool recurs, reverse, reduces;
  bool last_only; /* of a line's tiles needs its outputs */
};

#ifdef __cplusplus
extern "C" {
#endif

/* They take a scan_task or a fold_job, and then a general_kind. */
extern const void *const general_scan_kernel, *const general_fold_kernel;

#ifdef __cplusplus
}
#endif

#endif
