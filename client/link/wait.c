#include "client/link/wait.h"

#include "client/link/connection.h"
#include "client/link/patience.h"
#include "client/link/ticket.h"

/* A stream that moves on while the caller spins is likely to be done soon, so the spin is renewed a few times. It also
 * is for as long as the page asks, if nothing is queued behind. */
static void spin_for(const gpuprim_stream *stream, uint64_t sequence, uint64_t spin_ns, uint64_t deadline_ns,
                     bool has_more_queued) {
  enum { RENEWALS = 10 };
  const _Atomic uint64_t *done = &stream->gpu->page->streams[stream->id].done;
  const uint64_t least_ns = has_more_queued ? 0 : stream->gpu->page->last_spin_ns;
  for (unsigned renewals = 0;; renewals++) {
    const uint64_t before = *done;
    await_counter(stream->gpu->page, done, sequence, spin_ns, has_more_queued);
    const bool gives_up = *done == before && (renewals + 1) * spin_ns >= least_ns;
    if (*done >= sequence || gives_up || renewals == RENEWALS || now_ns() + spin_ns >= deadline_ns)
      return;
  }
}

gpuprim_status wait_for(gpuprim_stream *stream, uint64_t sequence, int64_t timeout_ms, enum awaiting what) {
  gpuprim *gpu = stream->gpu;
  uint64_t deadline_ns = NO_DEADLINE, spin_ns = gpu->page->spin_ns;
  if (timeout_ms >= 0 && (uint64_t)timeout_ms < INT64_MAX / NS_PER_MS) {
    const uint64_t timeout_ns = (uint64_t)timeout_ms * NS_PER_MS;
    deadline_ns = now_ns() + timeout_ns;
    spin_ns = timeout_ns < spin_ns ? timeout_ns : spin_ns;
  }
  spin_for(stream, sequence, spin_ns, deadline_ns, what == AWAIT_EARLIER_TICKET);
  pthread_mutex_lock(&gpu->lock);
  gpuprim_status status = ticket_await(stream, sequence, deadline_ns);
  if (!status && sequence > stream->waited)
    stream->waited = sequence;
  if (status != GPUPRIM_TIMEOUT) {
    const gpuprim_status delivery = staging_deliver(gpu);
    status = status ? status : delivery;
  }
  if (!status && !(what == AWAIT_STREAM && sequence <= stream->reported))
    status = ticket_report(stream, sequence);
  pthread_mutex_unlock(&gpu->lock);
  return status;
}
