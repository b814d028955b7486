/* The client's side of streams: it counts their tickets, matches events to requests, and remembers failures. A stream
 * is only a number to the daemon, so a destroyed one is kept for reuse, and its tickets go on counting. */
#ifndef GPUPRIM_CLIENT_LINK_STREAM_H
#define GPUPRIM_CLIENT_LINK_STREAM_H

#include "proto/error.h"
#include "proto/failures.h"
#include "proto/messages.h"

#include <gpuprim/gpuprim.h>
#include <stdatomic.h>

/* What to do with the event that answers a request, if the request succeeds. `take` runs with the lock held. */
struct reply {
  enum message_kind kind;
  void (*take)(gpuprim *gpu, const union body *event, const struct reply *reply);
  void *to;
  size_t size_bytes;
};

struct history {
  struct failures failures;
  struct error latest;
};

struct gpuprim_stream {
  gpuprim *gpu;
  uint32_t id;
  _Atomic uint64_t issued;    /* the last ticket; it changes only with the lock held */
  _Atomic uint64_t last_work; /* the last that is not of a "destroy", which keeps nothing busy */
  uint64_t waited;            /* the last that a wait has found done */
  uint64_t reported;          /* the last ticket whose failure a wait has told of */
  bool must_resume; /* the daemon may be skipping requests for a failure that nobody needs to hear of any more */
  struct awaited *first_awaited, *last_awaited;
  struct history *history; /* NULL until a request fails */
  struct watch *first_watch, *last_watch;
  gpuprim_stream *next_free, *next_watched;
};

struct streams {
  gpuprim_stream **all, **defaults; /* by id, and by thread */
  size_t count, capacity, default_capacity;
  gpuprim_stream *first_free, *last_free;
};

/* Sends a request on the stream that `header` names, and gives its ticket. `reply` may be NULL. */
gpuprim_status stream_send(gpuprim_stream *stream, const struct header *header, const void *body,
                           const struct reply *reply, bool try_again, uint64_t *sequence);

/* With the lock held. */
gpuprim_status streams_take_event(gpuprim *gpu, const struct message *event, struct error *error);
gpuprim_status stream_obtain(gpuprim *gpu, gpuprim_stream **result);
void stream_release(struct streams *streams, gpuprim_stream *stream);
/* Those of a thread's default stream. `thread_index` is a small number that no other living thread has. */
gpuprim_status stream_obtain_default(gpuprim *gpu, size_t thread_index, gpuprim_stream **stream);
void stream_release_default(struct streams *streams, size_t thread_index);

void streams_free(struct streams *streams);

#endif
