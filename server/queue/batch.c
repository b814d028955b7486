#include "server/queue/batch.h"

#include "proto/limits.h"
#include "server/objects/buffer.h"
#include "server/queue/stream.h"

#include <sys/param.h>

enum {
  REQUEST_NS = 200,        /* of the daemon's own time, which a merged request is charged beside the device's */
  FREE_USES = 8,           /* that this pays for. The search for a chain grows with the square of a launch's uses, */
  USE_NS = 100,            /* so each further one is charged this */
  CHAIN_NS = 25000,        /* a merged launch lasts as long as its longest chain, and all its clients wait for that */
  MOST_COST_NS = 120000,   /* of a launch with more than one operation */
  MOST_LONG_NS = 600000,   /* of one that starts with long work: telling the host leaves the device idle for 4 µs */
  FIRST_GUESS_NS = 300000, /* for a request of unknown cost, until its stream has run one */
  MOST_ESTIMATE_NS = 1000000000, /* that is believed */
  UNMERGED_OPERATIONS = 8        /* each is a call of the driver, during which nobody else is served */
};

#define NO_CHAIN UINT32_MAX

void batch_open(struct batch *batch, const struct device *device, struct operation **operations) {
  batch->serial++;
  batch->side_by_side = device->side_by_side;
  batch->operations = operations;
  batch->count = batch->chain_count = batch->chain_length = batch->chain_bytes = 0;
  batch->cost_ns = batch->inline_bytes = batch->job_bytes = 0;
  batch->cost_is_guess = false;
}

bool batch_is_open_to_all(const struct batch *batch) {
  return batch->chain_count && batch->count < LAUNCH_OPERATIONS && batch->cost_ns < MOST_COST_NS &&
         !batch->first->timed;
}

static bool within_bounds(const struct batch_marks *marks, const struct use *use, bool written) {
  const struct batch_bounds *latest = &marks->latest[written], *earlier = &marks->earlier[written];
  return (use->begin < latest->end && latest->begin < use->end) ||
         (use->begin < earlier->end && earlier->begin < use->end);
}

/* False if the request depends on more than one chain. */
static bool find_chain(const struct batch *batch, const struct request *request, uint32_t *chain) {
  *chain = NO_CHAIN;
  for (const struct use *use = request->uses; use < request->uses + request->use_count; use++) {
    const struct batch_marks *marks = &use->buffer->marks;
    if (marks->serial != batch->serial ||
        !(within_bounds(marks, use, true) || (use->writes && within_bounds(marks, use, false))))
      continue;
    for (const struct use *earlier = marks->uses; earlier; earlier = earlier->next_in_batch) {
      if (!(use->writes || earlier->writes) || !uses_overlap(use, earlier))
        continue;
      if (*chain != NO_CHAIN && *chain != earlier->chain)
        return false;
      *chain = earlier->chain;
    }
  }
  return true;
}

static struct batch_bounds join(struct batch_bounds a, struct batch_bounds b) {
  return (struct batch_bounds){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

static void mark(const struct batch *batch, struct use *use, uint32_t chain) {
  struct batch_marks *marks = &use->buffer->marks;
  const struct batch_bounds none = {UINT64_MAX, 0}, own = {use->begin, use->end};
  use->chain = chain;
  if (marks->serial != batch->serial) {
    *marks = (struct batch_marks){batch->serial, use, {none, none}, {none, none}};
    marks->latest[use->writes] = own;
    use->next_in_batch = NULL;
    return;
  }
  use->next_in_batch = marks->uses;
  marks->uses = use;
  struct batch_bounds *latest = &marks->latest[use->writes];
  if (use->begin < latest->begin) {
    marks->earlier[use->writes] = join(marks->earlier[use->writes], *latest);
    *latest = none;
  }
  *latest = join(*latest, own);
}

static bool merge(struct batch *batch, struct request *request) {
  const uint32_t time_ns = (uint32_t)request->plan.merged_ns;
  uint32_t chain;
  if (batch->count && !(batch_is_open_to_all(batch) && request->operation.program == batch->first->operation.program))
    return false;
  if (batch->job_bytes + request->plan.merged_bytes > LAUNCH_JOB_BYTES || !find_chain(batch, request, &chain))
    return false;
  if (chain == NO_CHAIN) {
    chain = batch->chain_count++;
    batch->chains[chain].length = batch->chains[chain].time_ns = batch->chains[chain].job_bytes = 0;
  } else if (request->operation.kind == OPERATION_LOOP || batch->chains[chain].length == CHAIN_OPERATIONS ||
             batch->chains[chain].time_ns + time_ns > CHAIN_NS) {
    return false;
  }
  batch->job_bytes += request->plan.merged_bytes;
  batch->chains[chain].length++;
  batch->chains[chain].time_ns += time_ns;
  batch->chains[chain].job_bytes += request->plan.merged_bytes;
  batch->chain_length = MAX(batch->chain_length, batch->chains[chain].length);
  batch->chain_bytes = MAX(batch->chain_bytes, batch->chains[chain].job_bytes);
  request->operation.chain = chain;
  for (struct use *use = request->uses; use < request->uses + request->use_count; use++)
    mark(batch, use, chain);
  batch->cost_ns += REQUEST_NS + time_ns / batch->side_by_side;
  batch->cost_ns += request->use_count > FREE_USES ? (request->use_count - FREE_USES) * (uint64_t)USE_NS : 0;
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
