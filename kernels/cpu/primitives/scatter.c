#include "kernels/cpu/primitives/axes.h"

struct scattering {
  struct job *job;
  struct layout from, by, to;
};

static void scatter_rows(void *context, struct place first, uint64_t end) {
  const struct scattering the = *(const struct scattering *)context;
  const struct column in = the.job->in, out = the.job->out, indices = the.job->side;
  const uint64_t taken = the.job->length / the.job->rows;
  for (struct place place = first; place.along < taken; place.along++)
    for (place.inner = first.inner; place.inner < end; place.inner++) {
      struct place target = place;
      target.along = place_of(indices.format, element_get(&indices, &the.by, place), the.to.shape[1]);
      if (target.along < the.to.shape[1])
        element_put(&out, &the.to, target, element_get(&in, &the.from, place));
      else
        the.job->failure = PRIMITIVE_BAD_INDEX;
    }
}

/* One thread takes a whole row, so that the last of equal indices wins. */
static void scatter(void *context, struct share share) {
  each_row_group(context, share, ((const struct scattering *)context)->to.shape[2], scatter_rows);
}

static void run(struct job *job) {
  struct scattering scattering = {job, primitive_axes(job->operation, ROLE_IN),
                                  primitive_axes(job->operation, ROLE_SIDE), primitive_axes(job->operation, ROLE_OUT)};
  if (job->length)
    share_out(job->workers, job->rows, job->rows > 1 ? job->length / job->rows : 0, scatter, &scattering);
}

const struct cpu_primitive scatter_on_cpu = {.run = run};
