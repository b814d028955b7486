#include "server/queue/lanes.h"

#include "kernels/expression/evaluation.h"
#include "proto/spin.h"
#include "server/queue/queue.h"
#include "server/queue/session.h"

#include <sys/param.h>

enum {
  LONG_EXPRESSION_NS = 100000000,
  POSTED_OPERATIONS = 64,
  LONG_KERNEL_NS = 1000000,
  ESTIMATE_MARGIN = 64,
  RARE_ARGUMENTS_MARGIN = 2048, /* the remainder of 10^308 by 10^-300 takes a step for each bit between them */
};

bool lanes_are_hurried(const struct queue *queue) {
  return queue->lanes.in_flight && queue->options.spin_us && has_free_core(&queue->crowd);
}

/* A post is for streams that have nothing to follow it, and a loop that will still be awake when it has finished. */
static bool post(struct queue *queue, unsigned index, struct launch launch) {
  const struct backend_table *table = queue->backend->table;
  if (!table->post || launch.took_ns || lane_is_large(index) || lane_depth(&queue->lanes.all[index]) ||
      queue->options.spin_us * UINT64_C(1000) <= SMALL_COST_NS ||
      launch.count > (launch.chains ? POSTED_OPERATIONS : 1))
    return false;
  for (uint32_t i = 0; i < launch.count; i++)
    if (request_of(launch.operations[i])->stream->unstarted || launch.operations[i]->kind == OPERATION_BURST)
      return false;
  return table->post(queue->backend, index, launch);
}

/* A loop kernel's blocks may keep their multiprocessors up to its time limit. Such a kernel shares its launch with
 * nothing but its like (batch.c). */
static bool is_confined(const struct queue *queue) {
  const struct request *first = queue->batch.first;
  return first->operation.kind == OPERATION_LOOP && first->plan.cost_ns > LONG_KERNEL_NS &&
         shares_keep_room_from(&queue->shares, first->stream->session->user, queue->now_ns);
}

uint64_t lanes_submit(struct queue *queue, unsigned index) {
  const struct batch *batch = &queue->batch;
  struct lane *lane = &queue->lanes.all[index];
  struct flight *flight = lane_next_flight(lane);
  if (!batch->count || queue->fatal.status)
    return 0;
  struct request *first = request_of(flight->operations[0]);
  const struct launch launch = {.operations = flight->operations,
                                .count = batch->count,
                                .chains = batch->chain_count,
                                .chain_length = (uint16_t)batch->chain_length,
                                .chain_bytes = batch->chain_bytes,
                                .more_jobs = batch->more_jobs,
                                .hurried = lanes_are_hurried(queue) && !first->timed,
                                .confined = lane_is_large(index) && is_confined(queue),
                                .took_ns = first->timed ? &first->took_ns : NULL};
  if (first->timed)
    first->start_ns = now_ns();
  if (!(lane->closed = post(queue, index, launch)))
    queue->backend->table->submit(queue->backend, index, launch, &queue->fatal);
  flight->count = batch->count;
  flight->has_stopped = false;
  flight->is_merged = batch->chain_count;
  flight->cost_is_guess = batch->cost_is_guess;
  flight->cost_ns = batch->cost_ns;
  lane->guesses += flight->cost_is_guess;
  flight->submitted_ns = flight->cost_is_guess ? now_ns() : queue->now_ns;
  lane->cost_ns += flight->cost_ns;
  lane->submitted++;
  queue->lanes.in_flight++;
  flight->serial = queue->lanes.launches++;
  histogram_add(&queue->metrics.batch_sizes, batch->count + batch->more_jobs, 1);
  return flight->cost_ns;
}

/* Of its loop kernels and long expressions, but for merged ones, which are known to be short. An expression was taken
 * on an estimate, which other lanes' work and slow arguments can prove far too low. */
static uint64_t time_limits_ns(const struct flight *flight) {
  uint64_t sum_ns = 0;
  for (uint32_t i = 0; i < flight->count; i++) {
    const struct operation *operation = flight->operations[i];
    const struct plan *plan = &request_of(flight->operations[i])->plan;
    if (operation->kind == OPERATION_LOOP && !plan->merged_ns)
      sum_ns += operation->loop.time_limit_ms * NS_PER_MS;
    else if (operation->kind == OPERATION_EVALUATE && operation->evaluation->expression->has_rare_arguments)
      sum_ns += plan->cost_ns * RARE_ARGUMENTS_MARGIN;
    else if (operation->kind == OPERATION_EVALUATE && plan->cost_ns > LONG_EXPRESSION_NS)
      sum_ns += plan->cost_ns * ESTIMATE_MARGIN;
  }
  return sum_ns;
}

static void tell_of_stopped(const struct queue *queue, const struct lane *lane) {
  const struct flight *flight = &lane->flights[lane->finished % LANE_DEPTH];
  struct backend *backend = queue->backend;
  for (uint32_t i = 0; lane_depth(lane) && flight->has_stopped && backend->table->stop && i < flight->count; i++)
    if (flight->operations[i]->kind == OPERATION_LOOP && flight->operations[i]->loop.stopped)
      backend->table->stop(backend, (unsigned)(lane - queue->lanes.all), flight->operations[i]);
}

void lanes_stop_dropped(struct queue *queue) {
  for (struct lane *lane = queue->lanes.all; lane < queue->lanes.all + LANES; lane++) {
    for (uint64_t number = lane->finished; number < lane->submitted; number++) {
      struct flight *flight = &lane->flights[number % LANE_DEPTH];
      for (uint32_t i = 0; i < flight->count; i++) {
        struct request *request = request_of(flight->operations[i]);
        if (request->operation.kind == OPERATION_LOOP && !request->plan.merged_ns && stream_drops(request)) {
          __atomic_store_n(&request->operation.loop.stopped, true, __ATOMIC_RELAXED);
          flight->has_stopped = true;
        }
      }
    }
    tell_of_stopped(queue, lane);
  }
}

/* Any earlier launch, on any lane, may have kept this one from starting. So only the time since the last of those ended
 * is taken for its own. */
static uint64_t end_overrun_ns(struct lanes *lanes, const struct flight *flight, uint64_t now) {
  for (const struct lane *lane = lanes->all; lane < lanes->all + LANES; lane++)
    if (lane_depth(lane) && lane->flights[lane->finished % LANE_DEPTH].serial < flight->serial)
      return 0;
  const uint64_t own_ns = now - MAX(flight->submitted_ns, lanes->oldest_ended_ns);
  lanes->oldest_ended_ns = now;
  return own_ns - MIN(own_ns, flight->cost_ns);
}

const struct flight *lanes_land(struct queue *queue, unsigned index) {
  struct lane *lane = &queue->lanes.all[index];
  struct flight *flight = &lane->flights[lane->finished++ % LANE_DEPTH];
  queue->lanes.in_flight--;
  lane->closed = false;
  lane->cost_ns -= flight->cost_ns;
  lane->guesses -= flight->cost_is_guess;
  const bool is_brief = flight->is_merged && !lane_is_large(index); /* and so not worth a look at the clock */
  const uint64_t now = is_brief ? 0 : now_ns();
  flight->overrun_ns = is_brief ? 0 : end_overrun_ns(&queue->lanes, flight, now);
  if (lane_is_large(index)) {
    const uint64_t began_ns = flight->submitted_ns > lane->finished_ns ? flight->submitted_ns : lane->finished_ns;
    lane->finished_ns = now;
    flight->took_ns = lane->finished_ns - began_ns;
    queue->lanes.finished_loops_ns += time_limits_ns(flight) ? flight->took_ns : 0;
  }
  struct request *first = request_of(flight->operations[0]);
  if (first->timed) {
    first->start_ns = first->start_ns > lane->timed_until_ns ? first->start_ns : lane->timed_until_ns;
    lane->timed_until_ns = first->start_ns + first->took_ns;
  }
  tell_of_stopped(queue, lane);
  return flight;
}

/* What loop kernels have taken so far, and the most that those now running may take. */
static uint64_t loops_ns(const struct queue *queue) {
  uint64_t most_ns = queue->lanes.finished_loops_ns;
  for (const struct lane *lane = queue->lanes.all; lane < queue->lanes.all + LANES; lane++)
    most_ns += lane_depth(lane) ? time_limits_ns(&lane->flights[lane->finished % LANE_DEPTH]) : 0;
  return most_ns;
}

void lanes_declare_hung(struct queue *queue) {
  error_set(&queue->fatal, GPUPRIM_DEVICE_ERROR,
            "the device hangs, and all device buffers are lost: a launch is over %u ms late (--hang-timeout)",
            queue->options.hang_timeout_ms);
}

/* A loop kernel may use up its time limit whatever its estimate was, and may fill the device meanwhile. So that time
 * makes no launch late, on any lane, or a client could end the daemon with kernels that are each within the limit. */
void lanes_watch(struct queue *queue) {
  const uint64_t timeout_ns = queue->options.hang_timeout_ms * NS_PER_MS;
  for (struct lane *lane = queue->lanes.all; lane < queue->lanes.all + LANES; lane++) {
    if (!lane_depth(lane) || !lane->seen_ns || lane->seen != lane->finished) {
      lane->seen = lane->finished;
      lane->seen_ns = lane_depth(lane) ? queue->now_ns : 0;
      lane->seen_loops_ns = queue->lanes.finished_loops_ns;
    } else if (queue->now_ns - lane->seen_ns > timeout_ns + lane->cost_ns + loops_ns(queue) - lane->seen_loops_ns) {
      lanes_declare_hung(queue);
    }
  }
}
