/* What the host passes to the merged kernel. */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_MERGED_JOB_H
#define GPUPRIM_KERNELS_CUDA_LANES_MERGED_JOB_H

#include "kernels/cuda/scan/job.h"
#include "kernels/lang/launch.h"

/* The kinds below these are indices into builtin_scans. */
enum { MERGED_PRIMITIVE = 0xfffc, MERGED_MAP = 0xfffd, MERGED_COPY = 0xfffe, MERGED_FILL = 0xffff };

/* Block b runs job b, and then that job's followers in order. */
struct merged_job {
  /* A copy or a fill counts bytes, and a fill's pattern is its `init`. A small_map or a small_primitive has `count`
   * words, which start `init` words after the first job. */
  struct scan_job what;
  uint16_t kind, first_follower, followers;
};

#ifdef __cplusplus
extern "C" {
#endif

/* It takes a lang_merged. */
extern const void *const merged_kernel;

#ifdef __cplusplus
}
#endif

#endif
