/* Where a client's frames come in: its socket, or its ring once that is agreed. They are copied into the daemon's own
 * memory before anything looks at them, since the client can change its ring at any time. */
#ifndef GPUPRIM_SERVER_NET_INLET_H
#define GPUPRIM_SERVER_NET_INLET_H

#include "proto/frame.h"
#include "proto/replay.h"
#include "proto/ring.h"
#include "server/system/jobs.h"

struct inlet {
  int socket;
  bool readable, hung_up;  /* what libuv has said of the socket */
  struct ring *ring;       /* or NULL */
  uint64_t taken, end;     /* bytes so far, and the last that will ever be taken */
  bool more;               /* the last read left something behind */
  bool owes_wake;          /* the client sleeps for room that there now is */
  bool lost_bytes;         /* for lack of memory */
  struct reading *reading; /* a worker's, which has the socket meanwhile; or NULL */
  struct bytes bytes;
  const _Atomic uint64_t *bell; /* NULL without the feature "replay" */
  uint64_t last_bell;           /* as it was at the seal */
  uint64_t rung;                /* how far that has been taken */
  bool listens;                 /* to it: a replay is on, and the device does not serve it */
};

/* Reads one slice, or one frame if that is more, unless the first is all there. GPUPRIM_DISCONNECTED has no message. */
gpuprim_status inlet_read(struct inlet *inlet, size_t slice_bytes, struct error *error);

typedef void inlet_teller(struct inlet *inlet, bool got_any);

/* Has a worker read the socket's next slice, if one is free, and calls `tell` once that is among the bytes. The system
 * takes longer over each small message than the loop does. There is no ring, seal or other reading. */
void inlet_read_ahead(struct inlet *inlet, struct jobs *jobs, size_t slice_bytes, inlet_teller *tell);

/* Closes the socket, as soon as no worker has it. */
void inlet_close(struct inlet *inlet);

static inline bool inlet_is_sealed(const struct inlet *inlet) { return inlet->end != UINT64_MAX; }
static inline uint64_t inlet_bell(const struct inlet *inlet) {
  return inlet_is_sealed(inlet) ? inlet->last_bell : *inlet->bell;
}

static inline bool inlet_ring_has_news(const struct inlet *inlet) {
  return (inlet->ring && inlet->ring->written != inlet->taken && inlet->taken < inlet->end) ||
         (inlet->listens && BELL_HAS_RUNG(inlet_bell(inlet), inlet->rung));
}

/* From now on it takes only what the client has sent already. No worker is reading. */
void inlet_seal(struct inlet *inlet);

/* Asks the client to announce its next frame on the socket. False if one has come meanwhile. */
bool inlet_doze(struct inlet *inlet);

#endif
