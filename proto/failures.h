/* Which tickets of a stream failed or were skipped. A run of them starts at a failure and ends at the next "wait".
 *
 * The log is bounded: when it is full its two oldest runs become one. So a ticket that lies between very old failures
 * can come to count as failed, but a failed one never counts as a success. */
#ifndef GPUPRIM_PROTO_FAILURES_H
#define GPUPRIM_PROTO_FAILURES_H

#include <gpuprim/types.h>

enum { FAILURE_RUNS = 16 };

struct failure_run {
  uint64_t first, last;
  gpuprim_status status;
};

struct failures {
  unsigned count;
  struct failure_run runs[FAILURE_RUNS];
};

/* Tickets come in increasing order. Ending takes the ticket of the "wait", and does nothing if no run is open. */
void failures_begin(struct failures *failures, uint64_t sequence, gpuprim_status status);
void failures_end(struct failures *failures, uint64_t sequence);

/* The run that holds the ticket, or NULL. */
const struct failure_run *failures_find(const struct failures *failures, uint64_t sequence);

#endif
