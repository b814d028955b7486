/* Readies a request for the device, when its turn has come.
 *
 * Device memory may hold what another client left. It is zeroed just before its first use, unless that overwrites all
 * of it. Until the request that makes or first writes a buffer is done, only that request's own stream may use it, in
 * order; any other waits. */
#ifndef GPUPRIM_SERVER_QUEUE_PREPARE_H
#define GPUPRIM_SERVER_QUEUE_PREPARE_H

#include "server/queue/request.h"

/* The type of a request that only runs its operation. */
extern const struct request_type running_request;

/* Makes it a request that runs its operation, which the back end may refuse. */
gpuprim_status request_plan(struct request *request, struct error *error);

/* The start of every request that runs: readies its buffers, program and scratch, and fills in the addresses. */
bool request_prepare(struct request *request);

/* Whether it is merged, and its start would only ready its buffers. */
static inline bool request_is_light(const struct request *request) {
  const struct plan *plan = &request->plan;
  return plan->merged_ns && !plan->needs_program && !plan->scratch_bytes && request->type->start == request_prepare;
}

/* Starts a light request, unless one of its buffers is new or not ready. It is then left to request_prepare. */
bool request_prepare_at_once(struct request *request);

/* The start of the request that makes a device buffer. */
bool buffer_start_on_device(struct request *maker);

/* The last step of a start: the request may use all its buffers now. */
bool buffers_prepare(struct request *request);

#endif
