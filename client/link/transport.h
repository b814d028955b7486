/* Moves frames between a connection and the daemon. Every function is called with the connection's lock held, and lets
 * go of it while it sleeps.
 *
 * The library has no thread, so whichever caller needs an event reads the socket for all, and the others sleep until it
 * has. A sender whose queue is full reads too, since the daemon may be waiting for its replies to be taken. */
#ifndef GPUPRIM_CLIENT_LINK_TRANSPORT_H
#define GPUPRIM_CLIENT_LINK_TRANSPORT_H

#include "proto/frame.h"
#include "proto/ring.h"

#include <gpuprim/gpuprim.h>
#include <pthread.h>

#define NO_DEADLINE UINT64_MAX

struct transport {
  int socket;
  pthread_cond_t changed;
  bool reading, sending; /* some thread is asleep in that role */
  struct bytes in, out;
  struct ring *ring;       /* or NULL, if requests go over the socket */
  uint64_t written, taken; /* its positions; the second may be out of date */
  uint64_t events;         /* taken so far, from the welcome on */
  int descriptors[4];      /* that came with events not yet taken; -1 for one that this process had no room for */
  unsigned descriptor_count;
  struct error broken; /* why the connection is of no more use, once it has a status */
  struct tokens *tokens;
  gpuprim_status (*take_event)(gpuprim *gpu, const struct message *event,
                               struct error *error); /* a failure breaks it */
};

/* Waits until no other thread is in the middle of sending, after which `out` is the caller's to fill. */
gpuprim_status transport_begin(gpuprim *gpu, bool try_again);

/* Sends `out`, and empties it in any case. With `try_again` it gives up, with nothing sent, if the queue is full. */
gpuprim_status transport_send(gpuprim *gpu, bool try_again);

/* Wakes the daemon if it no longer polls the ring. */
void transport_rouse(const struct transport *transport);

/* Takes the events that have come, after sleeping until some do or the deadline passes. It may return early. With a
 * deadline of 0 it keeps the lock. */
void transport_receive(gpuprim *gpu, uint64_t deadline_ns);

/* GPUPRIM_OK, or the reason why the connection broke, as the last error. */
gpuprim_status transport_status(const gpuprim *gpu);

/* Hands over the descriptor that came with the event being taken. */
gpuprim_status transport_take_descriptor(gpuprim *gpu, int *descriptor, struct error *error);

/* Maps that descriptor, and closes it. */
gpuprim_status transport_map(gpuprim *gpu, uint64_t size_bytes, bool writable, void **mapping, struct error *error);

/* Closes the socket, and the descriptors that came over it. */
void transport_close(struct transport *transport);

#endif
