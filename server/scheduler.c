#include "kernels/lang/lang.h"
#include "proto/spin.h"
#include "server/server.h"
#include "server/session.h"

#include <stdlib.h>
#include <utlist.h>

enum {
  SMALL_COST_NS = 30000,          /* the most that is short work */
  SMALL_DEPTH = 4,                /* launches on a small lane */
  TURN_NS = 30000,                /* of short work, before the next client's turn */
  LANE_AHEAD_NS = 300000,         /* a large lane holds two launches, or this much: enough to outlast a wake-up */
  LEAD_NS = 300000,               /* how far a client may run ahead of its due */
  GUESS_NS = LANE_AHEAD_NS,       /* is charged for a launch of unknown cost, until its time is known */
  MOST_COST_NS = 1000000000,      /* of an estimate */
  CLIENT_LANES = LARGE_LANES / 2, /* so that a client's endless kernels leave lanes for the others */
};

static unsigned depth(const struct lane *lane) { return (unsigned)(lane->submitted - lane->finished); }
static bool is_large(unsigned lane) { return lane >= SMALL_LANES; }

static struct request *request_of(struct operation *operation) {
  return (struct request *)((char *)operation - offsetof(struct request, operation));
}

static bool has_room(const struct scheduler *scheduler, unsigned index) {
  const struct lane *lane = &scheduler->lanes[index];
  if (!is_large(index))
    return depth(lane) < SMALL_DEPTH;
  return depth(lane) < 2 || (depth(lane) < LANE_DEPTH && lane->cost_ns < LANE_AHEAD_NS);
}

/* The emptiest lane from `first` to before `end`. */
static unsigned emptiest(const struct scheduler *scheduler, unsigned first, unsigned end) {
  unsigned best = first;
  for (unsigned index = first + 1; index < end; index++)
    if (depth(&scheduler->lanes[index]) < depth(&scheduler->lanes[best]))
      best = index;
  return best;
}

void scheduler_offer(struct stream *stream) {
  struct session *session = stream->session;
  struct scheduler *scheduler = &session->server->scheduler;
  const bool long_work = stream->unstarted->plan.cost_ns > SMALL_COST_NS;
  /* Long work behind short work waits here for a few microseconds, rather than block a small lane. */
  if (stream->in_flight && ((long_work && !is_large(stream->lane)) || !has_room(scheduler, stream->lane))) {
    stream_park(stream, &stream->waiters);
    return;
  }
  const bool large = stream->in_flight ? is_large(stream->lane) : long_work;
  struct share *share = large ? &session->large : &session->small;
  stream_park(stream, &share->queue);
  if (share->listed)
    return;
  share->listed = true;
  if (large) {
    DL_APPEND(scheduler->large, share);
    /* Time that a client did not use is not saved up. */
    share->served_ns = share->served_ns > scheduler->clock_ns ? share->served_ns : scheduler->clock_ns;
  } else {
    DL_APPEND(scheduler->small, share);
  }
}

static bool add_operation(struct launch *launch, struct request *request) {
  if (launch->count == launch->capacity) {
    const size_t capacity = 2 * launch->capacity + 1;
    struct operation **operations = reallocarray(launch->operations, capacity, sizeof(void *));
    if (!operations)
      return request_fail_for_memory(request);
    launch->operations = operations;
    launch->capacity = capacity;
  }
  launch->operations[launch->count++] = &request->operation;
  return true;
}

static bool submit(struct server *server, unsigned index, struct request *request) {
  struct lane *lane = &server->scheduler.lanes[index];
  struct launch *launch = &lane->launches[lane->submitted % LANE_DEPTH];
  struct error error;
  launch->count = 0;
  if (!add_operation(launch, request))
    return false;
  if (server->backend->table->submit(server->backend, index, launch->operations, launch->count, &error))
    return request_fail(request, &error);
  launch->cost_is_guess = request->plan.cost_ns > MOST_COST_NS;
  launch->cost_ns = launch->cost_is_guess ? GUESS_NS : request->plan.cost_ns;
  launch->submitted_ns = launch->cost_is_guess ? now_ns() : 0;
  lane->cost_ns += launch->cost_ns;
  lane->submitted++;
  server->scheduler.in_flight++;
  server->scheduler.launches++;
  return true;
}

/* Puts the next request of the share's first stream on a lane. */
static void run(struct server *server, struct share *share, unsigned index) {
  struct stream *stream = share->queue;
  struct request *request = stream->unstarted;
  struct lane *lane = &server->scheduler.lanes[index];
  const uint64_t before_ns = lane->cost_ns;
  if (!stream_skips(request) && submit(server, index, request)) {
    request->launched = true;
    stream->lane = index;
    stream->in_flight++;
    stream_started(stream);
    share->served_ns += lane->cost_ns - before_ns;
    if (is_large(index) && !lane->holder) {
      lane->holder = share;
      share->lanes++;
    }
  }
  stream_advance(stream);
}

static bool dispatch_small(struct server *server) {
  struct scheduler *scheduler = &server->scheduler;
  bool any = false;
  for (struct share *share; (share = scheduler->small);) {
    struct stream *stream = share->queue;
    if (!stream || share->served_ns >= TURN_NS) {
      share->served_ns = 0;
      DL_DELETE(scheduler->small, share);
      if ((share->listed = stream))
        DL_APPEND(scheduler->small, share);
      continue;
    }
    const unsigned index = stream->in_flight ? stream->lane : emptiest(scheduler, 0, SMALL_LANES);
    if (has_room(scheduler, index))
      run(server, share, index);
    else if (stream->in_flight)
      stream_park(stream, &stream->waiters);
    else
      break;
    any = true;
  }
  return any;
}

/* Every client with large work is due an equal part of the time that passes. When all have had more than that, the
 * estimates were too high, and the clock catches up with the one that has had least. */
static void wind_clock(struct scheduler *scheduler) {
  uint64_t least_ns = UINT64_MAX, clients = 0;
  struct share *share, *following;
  DL_FOREACH_SAFE (scheduler->large, share, following) {
    if (!share->queue && !share->lanes) {
      DL_DELETE(scheduler->large, share);
      share->listed = false;
      continue;
    }
    least_ns = share->served_ns < least_ns ? share->served_ns : least_ns;
    clients++;
  }
  const uint64_t now = clients ? now_ns() : 0;
  if (clients && scheduler->clock_read_ns)
    scheduler->clock_ns += (now - scheduler->clock_read_ns) / clients;
  if (clients && scheduler->clock_ns < least_ns)
    scheduler->clock_ns = least_ns;
  scheduler->clock_read_ns = now;
}

/* The share whose large work comes next, or NULL if none may start any now. */
static struct share *next_large(struct scheduler *scheduler) {
  wind_clock(scheduler);
  struct share *best = NULL, *share;
  DL_FOREACH (scheduler->large, share)
    if (share->queue && (share->queue->in_flight || share->lanes < CLIENT_LANES) &&
        (!best || share->served_ns < best->served_ns))
      best = share;
  scheduler->holding_back = best && best->served_ns > scheduler->clock_ns + LEAD_NS;
  return scheduler->holding_back ? NULL : best;
}

static bool dispatch_large(struct server *server) {
  struct scheduler *scheduler = &server->scheduler;
  bool any = false;
  for (struct share *share; (share = next_large(scheduler)); any = true) {
    const struct stream *stream = share->queue;
    const unsigned index = stream->in_flight ? stream->lane : emptiest(scheduler, SMALL_LANES, LANES);
    /* If it needs a lane and none is free, nobody else goes either, so that one drains. */
    if (!stream->in_flight && depth(&scheduler->lanes[index]))
      break;
    run(server, share, index);
  }
  return any;
}

bool scheduler_dispatch(struct server *server) {
  struct scheduler *scheduler = &server->scheduler;
  bool any = false;
  do {
    for (; scheduler->runnable; any = true)
      stream_advance(scheduler->runnable);
    any |= dispatch_small(server);
    any |= dispatch_large(server);
  } while (scheduler->runnable || (scheduler->small && dispatch_small(server)));
  return any;
}

static void land(struct request *request) {
  const struct operation *operation = &request->operation;
  if (operation->kind == OPERATION_LOOP && operation->loop.failure) {
    struct error error;
    if (operation->loop.failure == LOOP_NOT_LAUNCHED)
      error_set(&error, GPUPRIM_OUT_OF_MEMORY, "the device has no memory for the kernel's local variables");
    else
      lang_explain(request->kernel->code, operation->loop.failure, operation->loop.time_limit_ms, &error);
    request_fail(request, &error);
  }
  request->stream->in_flight--;
  stream_finished(request);
}

static void settle_large(struct lane *lane, const struct launch *launch) {
  const uint64_t now = now_ns();
  if (launch->cost_is_guess) {
    const uint64_t began_ns = launch->submitted_ns > lane->finished_ns ? launch->submitted_ns : lane->finished_ns;
    lane->holder->served_ns += now - began_ns - launch->cost_ns;
  }
  lane->finished_ns = now;
  if (!depth(lane)) {
    lane->holder->lanes--;
    lane->holder = NULL;
  }
}

static void take_launch(struct scheduler *scheduler, struct lane *lane) {
  const struct launch *launch = &lane->launches[lane->finished++ % LANE_DEPTH];
  scheduler->in_flight--;
  lane->cost_ns -= launch->cost_ns;
  if (lane->holder)
    settle_large(lane, launch);
  struct request *request = request_of(launch->operations[0]);
  struct stream *stream = request->stream;
  land(request);
  stream_retire(stream);
}

bool scheduler_collect(struct server *server) {
  struct scheduler *scheduler = &server->scheduler;
  uint64_t finished[LANES];
  const unsigned before = scheduler->in_flight;
  if (!before || server->backend->table->poll(server->backend, finished, &server->fatal))
    return false;
  for (unsigned index = 0; index < LANES; index++)
    while (scheduler->lanes[index].finished < finished[index])
      take_launch(scheduler, &scheduler->lanes[index]);
  return scheduler->in_flight < before;
}

void scheduler_forget(struct scheduler *scheduler, struct share *small, struct share *large) {
  if (small->listed)
    DL_DELETE(scheduler->small, small);
  if (large->listed)
    DL_DELETE(scheduler->large, large);
}

void scheduler_free(struct scheduler *scheduler) {
  for (unsigned index = 0; index < LANES; index++)
    for (unsigned slot = 0; slot < LANE_DEPTH; slot++)
      free(scheduler->lanes[index].launches[slot].operations);
}
