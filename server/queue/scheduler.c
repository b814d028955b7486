#include "server/queue/scheduler.h"

#include "server/queue/prepare.h"
#include "server/queue/retire.h"
#include "server/queue/session.h"

#include <sys/param.h>

enum {
  SMALL_DEPTH = 4,        /* launches on a small lane */
  MOST_MISSES = 64,       /* streams that one launch looks at in vain */
  LANE_AHEAD_NS = 300000, /* a large lane holds two launches, or this much: enough to outlast a wake-up */
};

static unsigned fullness(const struct lane *lane) { return lane->closed ? SMALL_DEPTH : lane_depth(lane); }

static bool has_room(const struct queue *queue, unsigned index) {
  const struct lane *lane = &queue->lanes.all[index];
  if (!lane_is_large(index))
    return fullness(lane) < SMALL_DEPTH;
  return lane_depth(lane) < 2 || (lane_depth(lane) < LANE_DEPTH && !lane->guesses && lane->cost_ns < LANE_AHEAD_NS);
}

/* The emptiest lane from `first` to before `end`. */
static unsigned emptiest(const struct queue *queue, unsigned first, unsigned end) {
  unsigned best = first;
  for (unsigned index = first + 1; index < end; index++)
    if (fullness(&queue->lanes.all[index]) < fullness(&queue->lanes.all[best]))
      best = index;
  return best;
}

/* Queues a stream whose first unstarted request is ready to run, or parks it. */
static void offer(struct stream *stream) {
  struct session *session = stream->session;
  struct queue *queue = session->queue;
  const struct plan *plan = &stream->unstarted->plan;
  const bool long_work = !plan->merged_ns && plan->cost_ns > SMALL_COST_NS;
  /* Long work behind short work waits here for a few microseconds, rather than block a small lane. */
  if (stream->in_flight && ((long_work && !lane_is_large(stream->lane)) || !has_room(queue, stream->lane))) {
    stream_park(stream, &stream->waiters);
    return;
  }
  const bool large = stream->in_flight ? lane_is_large(stream->lane) : long_work;
  struct share *share = large ? &session->large : &session->small;
  stream_park(stream, &share->queue);
  if (!share->listed)
    shares_enter(&queue->shares, share, queue->now_ns);
}

/* Starts requests until one has to wait, for a lane or for anything else. */
static void advance(struct stream *stream) {
  stream_unpark(stream);
  for (struct request *request; (request = stream->unstarted);) {
    const struct request_type *type = request->type;
    if (type->comes_last && request != stream->oldest) {
      stream_park(stream, &stream->waiters);
      return;
    }
    if (!request->failure && !stream_skips(request)) {
      const bool ready = !type->start || type->start(request);
      if (ready && type->runs)
        offer(stream);
      if (stream->list)
        return;
      if (stream->unstarted != request)
        continue;
    }
    stream_started(stream);
    stream_finished(request);
    stream_retire(stream);
  }
}

static void open_batch(struct queue *queue, unsigned index) {
  struct lane *lane = &queue->lanes.all[index];
  batch_open(&queue->batch, &queue->backend->device, lane_next_flight(lane)->operations);
}

/* Moves a stream's first request into the batch, and the light ones that follow it, while they fit and the batch costs
 * less than `most_ns`. Those would only be offered again for the same lane. False if the first does not fit. */
static bool take_requests(struct batch *batch, struct stream *stream, unsigned index, uint64_t most_ns) {
  const unsigned before = stream->in_flight;
  for (struct request *request = stream->unstarted; batch_add(batch, request);) {
    request->launched = true;
    stream->lane = index;
    stream->in_flight++;
    stream_started(stream);
    request = stream->unstarted;
    if (!request || batch->cost_ns >= most_ns || !request_is_light(request) || request->failure ||
        stream_skips(request) || !request_prepare_at_once(request))
      break;
  }
  return stream->in_flight > before;
}

/* Moves a stream's requests into the batch while they are ready and fit, and cost less than `budget_ns`. Returns their
 * cost. */
static uint64_t take_stream(struct batch *batch, struct stream *stream, unsigned index, uint64_t budget_ns) {
  struct stream **list = stream->list;
  const uint64_t before_ns = batch->cost_ns, most_ns = before_ns + MIN(budget_ns, UINT64_MAX - before_ns);
  while (stream->list == list && batch->cost_ns < most_ns &&
         (stream_skips(stream->unstarted) || take_requests(batch, stream, index, most_ns)))
    advance(stream);
  return batch->cost_ns - before_ns;
}

/* Gives the batch what it can take of a client's streams, for the rest of that client's turn. */
static void take_share(struct queue *queue, struct share *share, unsigned index, unsigned *misses) {
  struct batch *batch = &queue->batch;
  struct stream *last = share->queue->prev, *stream = NULL;
  for (struct stream *following = share->queue; stream != last && *misses < MOST_MISSES;) {
    stream = following;
    following = stream->next;
    const uint32_t before = batch->count;
    if (!stream->in_flight || stream->lane == index)
      share_charge(share, take_stream(batch, stream, index, (TURN_NS - share->served_ns) / share_weight(share) + 1));
    *misses += batch->count == before;
    if (share->served_ns >= TURN_NS || !batch_is_open_to_all(batch))
      return;
  }
}

/* The first client's first stream leads the launch, and the others join it in their order. */
static void launch_small(struct queue *queue, unsigned index) {
  unsigned misses = 0;
  open_batch(queue, index);
  for (struct share *share = queue->shares.small, *following; share && misses < MOST_MISSES; share = following) {
    if (share->queue)
      take_share(queue, share, index, &misses);
    following = share->next;
    if (shares_end_turn_if_over(&queue->shares, share) && !following)
      following = share;
    if (!batch_is_open_to_all(&queue->batch))
      break;
  }
  lanes_submit(queue, index);
}

/* Requests that wait here meanwhile can still be merged. */
static bool is_launching(const struct queue *queue) {
  const struct backend_table *table = queue->backend->table;
  return table->is_launching && table->is_launching(queue->backend);
}

bool scheduler_is_hungry(const struct queue *queue) {
  return queue->backend->table->is_launching && lanes_are_hurried(queue) && !is_launching(queue);
}

bool scheduler_may_sleep(const struct queue *queue) {
  for (unsigned index = 0; queue->shares.small && index < SMALL_LANES; index++)
    if (!lane_depth(&queue->lanes.all[index]))
      return false;
  return true;
}

static bool dispatch_small(struct queue *queue) {
  bool any = false;
  for (struct share *share; (share = queue->shares.small) && !queue->fatal.status && !is_launching(queue);) {
    struct stream *stream = share->queue;
    if (!stream) {
      shares_end_turn_if_over(&queue->shares, share);
      continue;
    }
    const unsigned index = stream->in_flight ? stream->lane : emptiest(queue, 0, SMALL_LANES);
    if (has_room(queue, index))
      launch_small(queue, index);
    else if (stream->in_flight)
      stream_park(stream, &stream->waiters);
    else
      break;
    any = true;
  }
  return any;
}

static bool dispatch_large(struct queue *queue) {
  bool any = false;
  for (struct share *share; (share = shares_next_large(&queue->shares)) && !queue->fatal.status; any = true) {
    struct stream *stream = share->queue;
    const unsigned index = stream->in_flight ? stream->lane : emptiest(queue, SMALL_LANES, LANES);
    /* If it needs a lane and none is free, nobody else goes either, so that one drains. */
    if (!stream->in_flight && lane_depth(&queue->lanes.all[index]))
      break;
    struct lane *lane = &queue->lanes.all[index];
    open_batch(queue, index);
    take_stream(&queue->batch, stream, index, UINT64_MAX);
    struct flight *flight = lane_next_flight(lane);
    flight->charged_ns = share_charge(share, lanes_submit(queue, index));
    if (lane_depth(lane) && !lane->holder) {
      lane->holder = share;
      share->lanes++;
      share->user->lanes++;
    }
    /* It was offered again while this launch did not count yet. */
    if (stream->list == &share->queue)
      offer(stream);
  }
  return any;
}

bool scheduler_dispatch(struct queue *queue) {
  bool any = false;
  do {
    for (; queue->runnable; any = true)
      advance(queue->runnable);
    any |= dispatch_small(queue);
    any |= dispatch_large(queue);
  } while (queue->runnable || (queue->shares.small && dispatch_small(queue)));
  return any;
}

static void settle_large(struct lane *lane, const struct flight *flight) {
  if (flight->cost_is_guess) {
    struct stream *stream = request_of(flight->operations[0])->stream;
    stream->guess_ns = flight->took_ns / flight->count + 1;
    stream->guessed_program = flight->operations[0]->program;
    lane->holder->served_ns -= flight->charged_ns;
    lane->holder->busy_ns -= flight->cost_ns;
    share_charge(lane->holder, flight->took_ns);
  }
  if (!lane_depth(lane)) {
    lane->holder->lanes--;
    lane->holder->user->lanes--;
    lane->holder = NULL;
  }
}

static bool has_run_away(const struct request *request) {
  return request->operation.kind == OPERATION_LOOP && request->failure->status == GPUPRIM_TIME_LIMIT &&
         !request->operation.loop.stopped;
}

static void take_launch(struct queue *queue, unsigned index) {
  const struct flight *flight = lanes_land(queue, index);
  if (lane_is_large(index))
    settle_large(&queue->lanes.all[index], flight);
  bool ran_away = false;
  for (uint32_t i = 0; i < flight->count; i++) {
    struct request *request = request_of(flight->operations[i]);
    struct stream *stream = request->stream;
    request_land(request, flight);
    if (request->failure && lane_is_large(index) && !ran_away && (ran_away = has_run_away(request)))
      share_charge_overrun(&stream->session->large, flight->took_ns, queue->lanes.all[index].finished_ns);
    stream->in_flight--;
    if (!stream->in_flight && stream->list == &stream->session->large.queue)
      stream_wake(stream); /* what comes next may be short, and was there only to stay on this lane */
    stream_finished(request);
    if (i + 1 == flight->count || request_of(flight->operations[i + 1])->stream != stream)
      stream_retire(stream);
  }
}

bool scheduler_collect(struct queue *queue) {
  uint64_t finished[LANES];
  const unsigned before = queue->lanes.in_flight;
  if (!before || queue->backend->table->poll(queue->backend, finished, &queue->fatal))
    return false;
  for (unsigned index = 0; index < LANES; index++)
    while (queue->lanes.all[index].finished < finished[index])
      take_launch(queue, index);
  return queue->lanes.in_flight < before;
}
