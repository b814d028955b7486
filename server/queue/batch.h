/* Collects the requests of one launch. The first decides its kind.
 *
 * A merged launch takes small operations of one program from any stream. One that touches nothing that another writes
 * starts a chain of its own, one that depends on a single chain joins its end, and one that depends on several is left
 * for the next launch, as is one that depends on a burst. Any other launch takes a few operations that
 * follow each other in one stream, which then share the cost of telling the host that they are done. */
#ifndef GPUPRIM_SERVER_QUEUE_BATCH_H
#define GPUPRIM_SERVER_QUEUE_BATCH_H

#include "kernels/backend.h"

struct request;

enum {
  SMALL_COST_NS = 30000, /* the most that is short work */
  REQUEST_NS = 200,      /* of the daemon's own time, which a merged request is charged beside the device's */
};

struct batch {
  uint64_t serial;
  uint32_t side_by_side; /* chains that the device runs at once */
  struct operation **operations;
  uint32_t count, chain_count;
  uint32_t more_jobs; /* as in a launch */
  uint32_t marked;    /* the bursts among so many operations have had their uses marked */
  uint64_t cost_ns;   /* what its requests are charged */
  bool cost_is_guess;
  uint64_t inline_bytes, job_bytes;
  uint32_t chain_length, chain_bytes; /* the most of any chain */
  const struct request *first;
  struct batch_chain {
    uint32_t length, time_ns, job_bytes;
  } chains[LAUNCH_OPERATIONS];
};

/* `operations` has room for LAUNCH_OPERATIONS. */
void batch_open(struct batch *batch, const struct device *device, struct operation **operations);

/* Adds a request that is ready, if it fits. An empty batch takes any. */
bool batch_add(struct batch *batch, struct request *request);

/* Whether a request of any stream might still fit. */
bool batch_is_open_to_all(const struct batch *batch);

#endif
