/* With an `order`, the elements are first taken in that order, and their places move with them through the sort. */
#include "kernels/cpu/primitives/job.h"
#include "kernels/cpu/primitives/sort.h"

struct following {
  struct job *job;
  struct column keys, places;
};

static void follow_order(void *context, struct share share) {
  const struct following *following = context;
  struct job *job = following->job;
  const struct column in = job->in, order = job->side, keys = following->keys, places = following->places;
  const uint64_t row_length = job->length / job->rows;
  for (uint64_t i = share.first; i < share.end; i++) {
    uint64_t place = place_of(order.format, column_get(&order, i), row_length);
    if (place >= row_length) {
      job->failure = PRIMITIVE_BAD_INDEX;
      place = 0;
    }
    column_put(&keys, i, column_get(&in, row_start(job, i, row_length) + place));
    column_put(&places, i, place);
  }
}

static uint64_t scratch_bytes(const struct operation *operation) {
  const uint64_t count = operation->in.count;
  return cpu_sort_scratch_bytes(count) + (operation->primitive->side.type ? pairs_bytes(count) : 0);
}

static void run(struct job *job) {
  struct sorting sorting = {.keys = job->in,
                            .values_out = job->out,
                            .rows = job->rows,
                            .length = &job->length,
                            .descending = job->primitive->settings.descending};
  if (job->side.type && job->length) {
    pairs_after_sort(&sorting, job->in.count, job->operation->scratch);
    share_out(job->workers, job->length, 1, follow_order, &(struct following){job, sorting.keys, sorting.values});
  }
  cpu_sort(job->workers, &sorting, job->operation->scratch);
}

const struct cpu_primitive argsort_on_cpu = {run, scratch_bytes, slow_cost_ns};
