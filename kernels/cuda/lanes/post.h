/* Writes the chains of a launch to mailboxes, as changes (mailbox.h). */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_POST_H
#define GPUPRIM_KERNELS_CUDA_LANES_POST_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/lanes/mailbox.h"

/* The host's end of a mailbox. With only `mailbox` set, it is that of a block whose last post is all zeros. */
struct sender {
  struct mailbox *mailbox;
  uint32_t posts;               /* made so far */
  uint32_t changes;             /* of the latest post */
  uint32_t last_changes;        /* of the one before */
  uint32_t length, last_length; /* the jobs of each */
  uint32_t next_job, next_map_offset;
  bool touches_host;
  bool doubts; /* the block may have missed a post, so the next one has all pieces */
  struct {
    uint64_t stamp, offset; /* 0, or the known_map that the job had in the last post */
  } maps[CHAIN_OPERATIONS];
  uint32_t pieces[POST_PIECES]; /* as the block has them */
};

/* Whether each chain has room in a post. */
bool post_has_room(struct launch launch);

/* Takes the lowest of the senders in `free`, which has a bit for each, and returns those. There are enough for the
 * chains. A lone map is shared among up to `most_sharers`. */
uint32_t post_launch(struct launch launch, struct place *place, struct sender *senders, uint32_t free,
                     uint32_t most_sharers);

#endif
