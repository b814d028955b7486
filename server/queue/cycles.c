#include "server/queue/cycles.h"

#include "proto/page.h"
#include "server/objects/buffer.h"
#include "server/queue/prepare.h"
#include "server/queue/reply.h"
#include "server/system/jobs.h"

#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

enum {
  TENDING_PERIOD_NS = 10000, /* each look misses the cache */
  DETOUR_NS = 3000,          /* about what the way through the daemon adds, */
  RIVAL_NS = 1000,           /* and each other busy client to that */
  PINNED_STREAMS = 128,      /* of a page: those in the 4 KiB after the bell's */
};

struct page_job {
  struct job job;
  struct session *session;
};

static uint64_t pinned_bytes(void) {
  return roundup(offsetof(struct page, streams[PINNED_STREAMS]), (size_t)getpagesize());
}
static struct session *session_of(const struct job *job) { return ((const struct page_job *)job)->session; }

static void pin(struct job *job) {
  struct backend *backend = session_of(job)->queue->backend;
  backend->table->pin(backend, session_of(job)->page.address, pinned_bytes(), &job->error);
}

static void unpin(struct job *job) {
  struct backend *backend = session_of(job)->queue->backend;
  backend->table->unpin(backend, session_of(job)->page.address, pinned_bytes());
}

static void finish_unpin(struct job *job) { holder_end_job(session_of(job)->pool->holder); }

static void finish_pin(struct job *job) {
  struct session *session = session_of(job);
  if (job->error.status)
    job_discard(&session->unpinning->job);
  else
    session->pinning = PAGE_PINNED;
  if (!session->connection)
    cycles_leave(session);
  holder_end_job(session->pool->holder);
}

/* The session lasts until the job's end. */
static void start_page_job(struct session *session, struct page_job *job) {
  session->pinning = PAGE_UNUSABLE;
  job->session = session;
  holder_begin_job(session->pool->holder);
  job_start(&job->job);
}

static bool has_pinned_page(struct session *session) {
  if (session->pinning != PAGE_LOOSE || !holder_admits_job(session->pool->holder))
    return session->pinning == PAGE_PINNED;
  struct jobs *jobs = &session->queue->store->jobs;
  struct page_job *job = job_new(jobs, sizeof *job, pin, finish_pin);
  if (job && (session->unpinning = job_new(jobs, sizeof *job, unpin, finish_unpin)))
    start_page_job(session, job);
  else
    job_discard((struct job *)job);
  return false;
}

void cycles_leave(struct session *session) {
  if (session->cycle)
    cycle_recall(session->cycle);
  else if (session->pinning == PAGE_PINNED)
    start_page_job(session, session->unpinning);
}

/* In a crowd the clients sleep, and only the loop can wake them. */
uint64_t cycle_patience_ns(const struct queue *queue) {
  const uint64_t spin_ns = queue->options.spin_us * UINT64_C(1000);
  return queue->backend->table->begin_replay && spin_ns > SMALL_COST_NS && !is_crowded(&queue->crowd) ? spin_ns : 0;
}

struct cycle *cycle_new(struct session *session) {
  struct cycle *cycle = malloc(sizeof *cycle);
  if (cycle)
    *cycle = (struct cycle){.session = session};
  return cycle;
}

void cycle_add(struct cycle *cycle, struct request *request, enum message_kind kind) {
  cycle->stream = request->stream;
  cycle->kinds[cycle->length] = kind;
  cycle->requests[cycle->length++] = request;
}

void cycle_free(struct cycle *cycle) {
  for (unsigned i = 0; i < cycle->length; i++)
    request_free(cycle->requests[i]);
  free(cycle);
}

static bool depends_on(const struct request *request, const struct request *earlier) {
  for (const struct use *use = request->uses; use < request->uses + request->use_count; use++)
    for (const struct use *other = earlier->uses; other < earlier->uses + earlier->use_count; other++)
      if (uses_conflict(use, other))
        return true;
  return false;
}

/* The device runs a cycle as one chain. That must not lose more than it saves, against chains side by side,
 * or a lone map that several blocks share. */
static bool suits(const struct cycle *cycle) {
  uint64_t ends_ns[REPLAY_FRAMES], longest_ns = 0, sum_ns = 0;
  for (unsigned i = 0; i < cycle->length; i++) {
    const struct request *request = cycle->requests[i];
    const struct plan *plan = &request->plan;
    if (!request_is_light(request) || request->timed || request->stream != cycle->stream)
      return false;
    uint64_t start_ns = 0;
    for (unsigned j = 0; j < i; j++)
      start_ns = depends_on(request, cycle->requests[j]) ? MAX(start_ns, ends_ns[j]) : start_ns;
    ends_ns[i] = start_ns + plan->merged_ns;
    longest_ns = MAX(longest_ns, ends_ns[i]);
    sum_ns += plan->merged_ns;
  }
  if (cycle->length == 1 && cycle->requests[0]->operation.kind == OPERATION_EVALUATE)
    longest_ns /= 2;
  const uint64_t rivals = MAX(crowd_size(&cycle->session->queue->crowd), 1) - 1;
  return sum_ns <= longest_ns + DETOUR_NS + rivals * RIVAL_NS && cycle->stream->id < PINNED_STREAMS &&
         !cycle->stream->skip_from;
}

static bool seat(struct cycle *cycle) {
  struct page *page = cycle->session->page.address;
  struct operation *operations[REPLAY_FRAMES];
  struct replay_order order = {{operations, cycle->length, .chains = 1, .chain_length = (uint16_t)cycle->length},
                               .bell = &page->bell,
                               .done = &page->streams[cycle->stream->id].done,
                               .rung = cycle->rung,
                               .ticket = cycle->stream->done};
  for (unsigned i = 0; i < cycle->length; i++) {
    struct request *request = cycle->requests[i];
    if (!request_prepare_at_once(request))
      return false;
    operations[i] = &request->operation;
    order.launch.chain_bytes += request->plan.merged_bytes;
    for (const struct use *use = request->uses; use < request->uses + request->use_count; use++)
      order.touches_host |= use->buffer->on_host;
  }
  struct backend *backend = cycle->session->queue->backend;
  return backend->table->begin_replay(backend, &order, &cycle->seat);
}

enum lending cycle_lend(struct cycle *cycle, uint64_t rung) {
  struct session *session = cycle->session;
  cycle->rung = rung;
  const bool is_suited = suits(cycle);
  if (!is_suited || !has_pinned_page(session) || !seat(cycle)) {
    cycle_free(cycle);
    return is_suited ? LENDING_LATER : LENDING_NEVER;
  }
  for (unsigned i = 0; i < cycle->length; i++)
    request_count_uses(cycle->requests[i]);
  cycle->changed_ns = session->queue->now_ns;
  session->cycle = cycle;
  DL_APPEND(session->queue->cycles, cycle);
  return LENDING_DONE;
}

void cycle_recall(struct cycle *cycle) {
  struct queue *queue = cycle->session->queue;
  if (cycle->is_recalled)
    return;
  cycle->is_recalled = true;
  cycle->changed_ns = queue->now_ns;
  queue->backend->table->end_replay(queue->backend, cycle->seat);
}

static void count_done(struct cycle *cycle, uint64_t rung) {
  struct session *session = cycle->session;
  struct queue *queue = session->queue;
  const uint64_t count = rung - cycle->rung;
  for (unsigned i = 0; i < cycle->length; i++) {
    const uint64_t index = (BELL_COUNT(cycle->rung) + i) % cycle->length,
                   times = (count + cycle->length - 1 - i) / cycle->length;
    queue->metrics.requests[cycle->kinds[index]] += times;
    session->small.busy_ns += times * cycle->requests[index]->plan.merged_ns / queue->backend->device.side_by_side;
  }
  cycle->rung = rung;
  cycle->changed_ns = queue->now_ns;
  cycle->stream->done = cycle->stream->accepted += count;
  session->requests += count;
  queue->requests += count;
  queue->metrics.replayed_requests += count;
  shares_note_work(&queue->shares, session->user, queue->now_ns);
}

static void take_back(struct cycle *cycle) {
  struct session *session = cycle->session;
  DL_DELETE(session->queue->cycles, cycle);
  session->cycle = NULL;
  session_publish(cycle->stream);
  streams_wake(&cycle->stream->waiters);
  if (!session->connection)
    cycles_leave(session);
  cycle_free(cycle);
}

static bool tend(struct queue *queue, struct cycle *cycle) {
  uint64_t rung;
  bool has_ended;
  if (queue->backend->table->poll_replay(queue->backend, cycle->seat, &rung, &has_ended, &queue->fatal))
    return false;
  const bool has_moved = rung != cycle->rung;
  if (has_moved)
    count_done(cycle, rung);
  if (cycle->session->connection) {
    queue->connection.notice_replayed(cycle->session->connection, rung, has_ended);
    session_wake_sleepers(cycle->stream);
  }
  const uint64_t still_ns = queue->now_ns - cycle->changed_ns;
  if (has_ended)
    take_back(cycle);
  else if (still_ns >= cycle_patience_ns(queue) && !cycle->is_recalled)
    cycle_recall(cycle);
  else if (still_ns > queue->options.hang_timeout_ms * NS_PER_MS && cycle->is_recalled)
    lanes_declare_hung(queue);
  return has_moved;
}

bool cycles_tend(struct queue *queue) {
  const bool is_due = queue->now_ns - queue->cycles_tended_ns >= TENDING_PERIOD_NS;
  bool any = false;
  struct cycle *cycle, *following;
  DL_FOREACH_SAFE (queue->cycles, cycle, following)
    if ((is_due || cycle->is_recalled) && !queue->fatal.status)
      any |= tend(queue, cycle);
  if (is_due)
    queue->cycles_tended_ns = queue->now_ns;
  return any;
}
