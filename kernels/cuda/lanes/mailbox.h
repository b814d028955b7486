/* Mapped host memory through which a resident block gets its work, one chain at a time (resident.h). */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_MAILBOX_H
#define GPUPRIM_KERNELS_CUDA_LANES_MAILBOX_H

#include "kernels/cuda/lanes/merged_job.h"

enum {
  POST_JOBS = 64, /* or as many bytes of jobs and maps */
  /* What a block reads at once: one request over PCIe, and enough for a new map. */
  LEAST_POLLED_WORDS = 16,
  ROOMY_POLLED_WORDS = 128,
};

/* One chain. The descriptions of its expressions and primitives follow its jobs. */
struct __attribute__((aligned(16))) post {
  uint8_t block, blocks; /* that share a lone map */
  bool touches_host;
  __attribute__((aligned(16))) struct merged_job jobs[POST_JOBS];
};

enum { POST_PIECES = sizeof(struct post) / sizeof(uint32_t) };

/* Both sides keep a mailbox's last post, and only the pieces of four bytes that differ from it are sent. A client that
 * repeats itself changes a few addresses, which take one line of the cache. A change is a word, tagged with its post's
 * number. The words beyond a post's changes are 0, so none is older than the post before. */
#define CHANGE_TAG(number) ((uint16_t)((number) | 0x8000))
#define CHANGE(number, place, piece) ((uint64_t)CHANGE_TAG(number) << 48 | (uint64_t)(place) << 32 | (piece))

/* The first word has the post's number above its count of changes, and is written last. Those follow it. The block
 * reads the first words at once, in one trip over PCIe. It takes a second trip if there are more, or if a tag shows
 * that it has caught the host halfway. */
struct mailbox {
  __attribute__((aligned(128))) volatile uint64_t words[1 + POST_PIECES];
  /* The block's: the number of the last post that it has finished, and of the last kernel in which it has started. */
  __attribute__((aligned(128))) volatile uint32_t done, generation;
  volatile uint32_t dismissed; /* the host's: a kernel whose block is to look only once */
};

#ifdef __cplusplus
extern "C" {
#endif

/* It takes (struct mailbox *one_for_each_block, struct post *their_last_posts, uint32_t generation). */
extern const void *const resident_kernel;

#ifdef __cplusplus
}
#endif

#endif
