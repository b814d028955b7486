/* Mapped host memory through which a resident block gets its work, one chain at a time (resident.h). */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_MAILBOX_H
#define GPUPRIM_KERNELS_CUDA_LANES_MAILBOX_H

#include "kernels/cuda/lanes/merged_job.h"

enum { POST_INSIDE_WORDS = 72 };

struct post {
  uint32_t pieces;       /* of four bytes, as many as it has of this structure */
  uint8_t block, blocks; /* that share a lone map */
  bool touches_host;
  const uint64_t *jobs; /* of its launch, or NULL if they are inside */
  struct merged_job first;
  uint64_t inside[POST_INSIDE_WORDS];
};

enum {
  POST_PIECES = sizeof(struct post) / sizeof(uint32_t),
  LEAST_POST_PIECES = POST_PIECES - 2 * POST_INSIDE_WORDS,
};

/* A word holds a piece of the post, with the post's number above it. So the block reads all of them at once, in one
 * trip over PCIe, and can tell if it has caught the host halfway. It reads as many as its last post had, and takes a
 * second trip for a longer one. */
struct mailbox {
  __attribute__((aligned(128))) volatile uint64_t words[POST_PIECES];
  /* The block's: the number of the last post that it has finished, and of the last kernel in which it has started. */
  __attribute__((aligned(128))) volatile uint32_t done, generation;
  volatile uint32_t dismissed; /* the host's: a kernel whose block is to look only once */
};

#ifdef __cplusplus
extern "C" {
#endif

/* It takes (struct mailbox *one_for_each_block, uint32_t generation). */
extern const void *const resident_kernel;

#ifdef __cplusplus
}
#endif

#endif
