/* Bursts. A client that keeps many small scans in flight would cost the loop a whole request for each. So scans that
 * follow each other in a stream share one request, with a ticket each, if they are
 *
 * - bare: they name two flat views of one type in device memory, an operator, and whether they are exclusive;
 * - free: no queued request writes the buffer of their input, or uses that of their output. So they need no order;
 * - preceded: the checker has passed one of their type and operator that is at least as long, and it was merged.
 *
 * Any other scan takes the usual way, which alone refuses. */
#ifndef GPUPRIM_SERVER_CHECK_BURST_H
#define GPUPRIM_SERVER_CHECK_BURST_H

#include "proto/messages.h"
#include "server/queue/session.h"

/* A burst is never posted, and what depends on it needs another launch. So it starts only in a long queue and run. */
enum { BURST_AFTER_QUEUED = 16, BURST_AFTER_FREE_SCANS = 32 };

static inline bool burst_is_due(const struct stream *stream) {
  return stream->free_scans == BURST_AFTER_FREE_SCANS &&
         (stream->session->sends_many || stream->accepted - stream->done >= BURST_AFTER_QUEUED);
}

/* For a stream where one is due. True if the message has been accepted as part of one. */
bool burst_takes(struct stream *stream, const struct message *message);

/* For every other request, between its check and its acceptance. */
void burst_note(const struct request *request, const struct message *message);

#endif
