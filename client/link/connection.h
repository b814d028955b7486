/* A connection and what it owns. One lock guards all that changes in it, and is never held across a call that blocks.
 *
 * Each module of this folder calls only those before it: connection, transport, replay, cuda, mapping, objects, stream,
 * ticket, staging, wait, watch, goodbye, process. Events come back up through the transport's `take_event`. */
#ifndef GPUPRIM_CLIENT_LINK_CONNECTION_H
#define GPUPRIM_CLIENT_LINK_CONNECTION_H

#include "client/link/objects.h"
#include "client/link/replay.h"
#include "client/link/staging.h"
#include "client/link/stream.h"
#include "client/link/transport.h"
#include "client/link/watch.h"
#include "proto/page.h"

#include <gpuprim/gpuprim.h>
#include <pthread.h>

struct gpuprim {
  pthread_mutex_t lock;
  struct transport transport;
  struct replay replay;
  struct streams streams;
  struct objects objects;
  struct staging staging;
  struct watches watches;

  gpuprim_timing_visitor *take_timing; /* or NULL */
  void *timing_context;

  struct {
    bool granted;
    _Atomic bool shares; /* it has used a name, or has forked with a host buffer */
    _Atomic bool over;
  } goodbye;

  /* These are set while connecting. */
  uint64_t heard_ns; /* when the daemon last said that it is still starting, or else when it was greeted */
  uint32_t version;  /* of the protocol */
  struct page *page;
  gpuprim_device_info device;
  wire_warp_sizes warp_sizes;
  bool is_cuda;
  char uuid[16]; /* of the daemon's GPU */

  /* These belong to process.c. */
  bool forked;
  pid_t maker;     /* the process that connected */
  uint64_t number; /* from 1; unlike its address, it is never reused */
  gpuprim *previous, *next;
};

/* The calling thread's last failure. */
extern _Thread_local struct error last_error;

/* Refuses NULL, and a connection that a forked child inherited. */
gpuprim_status connection_check(const gpuprim *gpu);

static inline gpuprim_status need(const void *pointer, const char *what) {
  return pointer ? GPUPRIM_OK : FAIL(&last_error, GPUPRIM_INVALID, "%s is NULL", what);
}

#endif
