/* A device buffer's memory in this process. It needs neither its handle nor its connection. The handle keeps one
 * reference, so that mapping it again costs nothing, and any thread may release one. */
#ifndef GPUPRIM_CLIENT_LINK_MAPPING_H
#define GPUPRIM_CLIENT_LINK_MAPPING_H

#include "client/link/driver.h"

#include <sys/types.h>

struct mapping {
  gpuprim_mapping shown;
  _Atomic size_t references;
  struct cuda_device *device; /* NULL for the CPU back end */
  uint64_t mapped_bytes;
  void *lease; /* by which the daemon knows that the memory is still in use */
  uint64_t lease_bytes;
  pid_t maker; /* a forked child can use none of its CUDA, and is given no lease */
};

/* With one reference, and nothing mapped yet. */
gpuprim_status mapping_new(const gpuprim *gpu, struct mapping **mapping);

/* Maps `mapped_bytes` of the descriptor, once it has its lease. */
gpuprim_status mapping_open(struct mapping *mapping, int descriptor);

/* Waits for the work that this process may have queued on it. */
void mapping_await(const struct mapping *mapping);

/* It takes NULL. No work on the memory may be unfinished. */
void mapping_release(struct mapping *mapping);

#endif
