/* What the host passes to the kernels of segments.h. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_SEGMENTS_JOB_H
#define GPUPRIM_KERNELS_CUDA_SCAN_SEGMENTS_JOB_H

#include "kernels/cuda/scan/job.h"
#include "kernels/operation.h"

enum { RUN_SLOTS = 1024 }; /* a warp marks this many at once */

struct marking {
  const void *marks; /* the keys, the offsets or the length */
  uint64_t count;    /* of them */
  unsigned *heads;
  unsigned long long *length; /* of a cut scan, or NULL */
  uint64_t runs;
  struct scan_layout layout;
  unsigned repeat; /* a word's heads are multiplied by this */
  bool reverse;
  uint64_t magnitude, infinity; /* keys are equal if these bits are 0 in both, or in both above this */
  uint64_t *failure;            /* set by bad offsets, and with `needs_elements` by an empty segment or a length of 0 */
  unsigned size;
  bool is_signed, needs_elements;
};

struct collection {
  struct marking offsets; /* with no marks, each line is one empty segment */
  const void *scanned, *inits;
  void *out;
  uint64_t count, inner, empty;
  gpuprim_type type, empty_type; /* the output's, and that of `inits` or else `empty` */
  unsigned size, empty_size;
  bool shares_init;
};

#ifdef __cplusplus
extern "C" {
#endif

/* They take a marking. The first is indexed by the logarithm of a key's size. */
extern const void *const mark_keys_kernels[4], *const mark_offsets_kernel, *const read_length_kernel;

/* They take a fold_job, and a collection. */
extern const void *const find_firsts_kernel, *const collect_kernel;

#ifdef __cplusplus
}
#endif

#endif
