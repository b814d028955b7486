#include "server/queue/batch.h"

#include "proto/limits.h"
#include "server/objects/buffer.h"
#include "server/queue/lanes.h"
#include "server/queue/stream.h"

#include <sys/param.h>

enum {
  FREE_USES = 8,    /* that REQUEST_NS pays for. The search for a chain grows with the square of a launch's uses, */
  USE_NS = 100,     /* so each further one is charged this */
  CHAIN_NS = 25000, /* a merged launch lasts as long as its longest chain, and all its clients wait for that */
  MOST_COST_NS = 120000,   /* of a launch with more than one operation */
  MOST_LONG_NS = 600000,   /* of one that starts with long work: telling the host leaves the device idle for 4 µs */
  FIRST_GUESS_NS = 300000, /* for a request of unknown cost, until its stream has run one */
  MOST_ESTIMATE_NS = 1000000000, /* that is believed */
  UNMERGED_OPERATIONS = 8        /* each is a call of the driver, during which nobody else is served */
};

#define NO_CHAIN UINT32_MAX
#define BURST_CHAIN (NO_CHAIN - 1) /* which nothing can join */

void batch_open(struct batch *batch, const struct device *device, struct operation **operations) {
  batch->serial++;
  batch->side_by_side = device->side_by_side;
  batch->operations = operations;
  batch->count = batch->marked = batch->more_jobs = batch->chain_count = batch->chain_length = batch->chain_bytes = 0;
  batch->cost_ns = batch->inline_bytes = batch->job_bytes = 0;
  batch->cost_is_guess = false;
}

bool batch_is_open_to_all(const struct batch *batch) {
  return batch->chain_count && batch->count + batch->more_jobs < LAUNCH_OPERATIONS && batch->cost_ns < MOST_COST_NS &&
         !batch->first->timed;
}

static bool within_spans(const struct batch_spans *spans, const struct use *use, bool written) {
  const struct batch_bounds *latest = &spans->latest[written], *earlier = &spans->earlier[written];
  return (use->begin < latest->end && latest->begin < use->end) ||
         (use->begin < earlier->end && earlier->begin < use->end);
}

/* For a buffer that the batch uses. False if that makes it depend on more than one chain. */
static bool find_chain(const struct use *use, uint32_t *chain) {
  const struct buffer *buffer = use->buffer;
  if (buffer->marks.uses->next_in_batch && !within_spans(&buffer->spans, use, true) &&
      !(use->writes && within_spans(&buffer->spans, use, false)))
    return true;
  for (const struct use *earlier = buffer->marks.uses; earlier; earlier = earlier->next_in_batch) {
    if (!uses_conflict(use, earlier))
      continue;
    if (*chain != NO_CHAIN && *chain != earlier->chain)
      return false;
    *chain = earlier->chain;
  }
  return true;
}

static struct batch_bounds join(struct batch_bounds a, struct batch_bounds b) {
  return (struct batch_bounds){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

/* For each use of a buffer after its first. */
static __attribute__((noinline)) void widen_spans(const struct use *use) {
  const struct batch_bounds none = {UINT64_MAX, 0}, own = {use->begin, use->end};
  const struct use *before = use->next_in_batch;
  struct batch_spans *spans = &use->buffer->spans;
  if (!before->next_in_batch) {
    *spans = (struct batch_spans){{none, none}, {none, none}};
    spans->latest[before->writes] = (struct batch_bounds){before->begin, before->end};
  }
  struct batch_bounds *latest = &spans->latest[use->writes];
  if (use->begin < latest->begin) {
    spans->earlier[use->writes] = join(spans->earlier[use->writes], *latest);
    *latest = none;
  }
  *latest = join(*latest, own);
}

static void mark(uint64_t serial, struct use *use, uint32_t chain) {
  struct batch_marks *marks = &use->buffer->marks;
  use->chain = chain;
  use->next_in_batch = marks->serial == serial ? marks->uses : NULL;
  *marks = (struct batch_marks){serial, use};
  if (use->next_in_batch)
    widen_spans(use);
}

/* A burst depends on no earlier request, so its uses matter only once another kind of its stream follows it. */
static void mark_bursts(struct batch *batch) {
  for (; batch->marked < batch->count; batch->marked++) {
    struct request *request = request_of(batch->operations[batch->marked]);
    for (unsigned i = 0; request->operation.kind == OPERATION_BURST && i < request->use_count; i++)
      mark(batch->serial, &request->uses[i], BURST_CHAIN);
  }
}

static bool merge_burst(struct batch *batch, struct request *request) {
  const uint32_t count = request->operation.burst.count;
  if (batch->count + batch->more_jobs + count > LAUNCH_OPERATIONS)
    return false;
  request->stream->burst_batch = batch->serial;
  request->operation.chain = batch->chain_count;
  batch->chain_count += count;
  batch->more_jobs += count - 1;
  batch->chain_length = MAX(batch->chain_length, 1);
  batch->cost_ns += (uint64_t)count * REQUEST_NS + request->plan.merged_ns / batch->side_by_side;
  return true;
}

static bool merge(struct batch *batch, struct request *request) {
  const uint32_t time_ns = (uint32_t)request->plan.merged_ns, job_bytes = request->plan.merged_bytes;
  const uint64_t serial = batch->serial;
  struct use *const end = request->uses + request->use_count;
  if (batch->count && !(batch_is_open_to_all(batch) && request->operation.program == batch->first->operation.program))
    return false;
  if (request->operation.kind == OPERATION_BURST)
    return merge_burst(batch, request);
  if (batch->job_bytes + job_bytes > LAUNCH_JOB_BYTES)
    return false;
  if (request->stream->burst_batch == serial)
    mark_bursts(batch);
  uint32_t index = NO_CHAIN;
  for (const struct use *use = request->uses; use < end; use++)
    if (use->buffer->marks.serial == serial && !find_chain(use, &index))
      return false;
  if (index == BURST_CHAIN)
    return false;
  struct batch_chain chain = {1, time_ns, job_bytes};
  if (index == NO_CHAIN) {
    index = batch->chain_count++;
  } else {
    const struct batch_chain *before = &batch->chains[index];
    chain = (struct batch_chain){before->length + 1, before->time_ns + time_ns, before->job_bytes + job_bytes};
    if (request->operation.kind == OPERATION_LOOP || chain.length > CHAIN_OPERATIONS || chain.time_ns > CHAIN_NS)
      return false;
  }
  batch->chains[index] = chain;
  batch->job_bytes += job_bytes;
  batch->chain_length = MAX(batch->chain_length, chain.length);
  batch->chain_bytes = MAX(batch->chain_bytes, chain.job_bytes);
  batch->cost_ns += REQUEST_NS + time_ns / batch->side_by_side;
  if (request->use_count > FREE_USES)
    batch->cost_ns += (request->use_count - FREE_USES) * (uint64_t)USE_NS;
  request->operation.chain = index;
  for (struct use *use = request->uses; use < end; use++)
    mark(serial, use, index);
  return true;
}

static uint64_t guess_ns(const struct request *request) {
  const struct stream *stream = request->stream;
  const bool known = stream->guess_ns && stream->guessed_program == request->operation.program;
  return known && stream->guess_ns < FIRST_GUESS_NS ? stream->guess_ns : FIRST_GUESS_NS;
}

/* A launch's requests are all done when the last is, so one of unknown cost shares a launch only with its like. */
static bool may_follow(const struct batch *batch, const struct request *request, uint64_t cost_ns, bool guessed) {
  const struct request *first = batch->first;
  const uint64_t most_ns = guessed ? FIRST_GUESS_NS : first->plan.cost_ns > SMALL_COST_NS ? MOST_LONG_NS : MOST_COST_NS;
  return !batch->chain_count && request->stream == first->stream && batch->count < UNMERGED_OPERATIONS &&
         batch->cost_ns + cost_ns <= most_ns && guessed == batch->cost_is_guess &&
         (!guessed || request->operation.program == first->operation.program);
}

static bool follow(struct batch *batch, const struct request *request) {
  const bool guessed = request->plan.cost_ns > MOST_ESTIMATE_NS;
  const uint64_t cost_ns = guessed ? guess_ns(request) : request->plan.cost_ns;
  if (batch->count && !may_follow(batch, request, cost_ns, guessed))
    return false;
  batch->cost_ns += cost_ns;
  batch->cost_is_guess = guessed;
  return true;
}

bool batch_add(struct batch *batch, struct request *request) {
  const uint64_t bytes = inline_bytes(&request->operation);
  if (batch->count && (request_runs_alone(request) || request_runs_alone(batch->first)))
    return false;
  if (batch->inline_bytes + bytes > LIMIT_INLINE_BYTES ||
      !(request->plan.merged_ns ? merge(batch, request) : follow(batch, request)))
    return false;
  if (!batch->count)
    batch->first = request;
  batch->inline_bytes += bytes;
  batch->operations[batch->count++] = &request->operation;
  return true;
}
