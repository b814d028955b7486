/* Blocks that wait on the GPU for small work, which saves a client that waits for each result the launch: half its
 * time, and most of what it costs the daemon.
 *
 * The host posts a chain of a merged launch to a block's mailbox, and the block runs it as the merged kernel would.
 * Nothing orders that with a lane, so only a launch that has its lane to itself can go this way. A map that comes alone
 * is shared among several blocks, and may then be one that was too long to merge.
 *
 * Such a block leaves after RESIDENT_LIFE_NS whatever happens, so an idle daemon leaves the GPU idle, and a
 * driver call that waits for all kernels always returns. No post is lost: after each, the host makes sure that a block
 * for that mailbox has yet to start, and a block looks at least once. */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_RESIDENT_H
#define GPUPRIM_KERNELS_CUDA_LANES_RESIDENT_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/lanes/post.h"

/* A set of mailboxes has a bit for each. */
struct resident {
  cudaStream_t stream;
  struct mailbox *mailboxes;
  struct post *device_posts;
  uint32_t blocks, free;
  uint32_t generations; /* made so far */
  uint32_t dismissed;
  uint64_t asked_ns;
  struct sender senders[RESIDENT_BLOCKS];
};

cudaError_t resident_open(struct resident *resident, const struct cuda *cuda, int priority);
void resident_close(struct resident *resident);

/* Whether there is room for the launch, and such launches come often enough to keep blocks for them. */
bool resident_takes(struct resident *resident, struct launch launch);

/* Sets the mailboxes that it uses. Their work is finished when all that is now in the resident stream is. After a
 * failure it uses none, and each post has either run or never will. */
cudaError_t resident_post(struct resident *resident, struct launch launch, struct place *place, uint32_t *mailboxes);

/* Has the blocks that have yet to start leave at once. On a crowded device they would live one after another. */
void resident_dismiss(struct resident *resident);

/* Frees those of the mailboxes whose work is finished, and returns the others. */
uint32_t resident_collect(struct resident *resident, uint32_t mailboxes);

#endif
