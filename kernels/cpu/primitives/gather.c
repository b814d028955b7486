#include "kernels/cpu/primitives/axes.h"

/* The axes of `out`, with the middle one cut to the length. */
static struct layout written_axes(const struct job *job) {
  struct layout axes = primitive_axes(job->operation, ROLE_OUT);
  axes.shape[1] = job->length < axes.shape[1] ? job->length : axes.shape[1];
  return axes;
}

static void gather(void *context, struct share share) {
  struct job *job = context;
  const struct column in = job->in, out = job->out, indices = job->side;
  const struct layout from = primitive_axes(job->operation, ROLE_IN), to = written_axes(job);
  const struct layout by = primitive_axes(job->operation, ROLE_SIDE);
  const uint64_t row = share.first / to.shape[2];
  struct place place = {row / to.shape[1], row % to.shape[1], share.first % to.shape[2]};
  for (uint64_t i = share.first; i < share.end; i++, place_advance(&place, to.shape)) {
    struct place source = place;
    source.along = place_of(indices.format, element_get(&indices, &by, place), from.shape[1]);
    if (source.along >= from.shape[1])
      job->failure = PRIMITIVE_BAD_INDEX;
    element_put(&out, &to, place, source.along < from.shape[1] ? element_get(&in, &from, source) : 0);
  }
}

static void run(struct job *job) {
  const struct layout to = written_axes(job);
  if (job->length)
    share_out(job->workers, to.shape[0] * to.shape[1] * to.shape[2], 1, gather, job);
}

const struct cpu_primitive gather_on_cpu = {.run = run};
