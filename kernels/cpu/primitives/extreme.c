/* argmin, and with `descending` argmax. */
#include "kernels/cpu/primitives/axes.h"

#include <sys/param.h>

enum { COLUMNS = 64 }; /* that are read together, where they lie side by side */

struct candidate {
  uint64_t key, index;
};

struct finding {
  const struct job *job;
  struct layout from, to;
  struct candidate best[MOST_SHARES];
};

/* `best` has the best of the places before `place`, and gets that of those before `end`. */
static inline __attribute__((always_inline)) void improve_as(struct format format, const struct finding *finding,
                                                             struct place place, uint64_t end, struct candidate *best) {
  const bool greatest = finding->job->primitive->settings.descending;
  const char *first = element_at(&finding->job->in, &finding->from, place);
  const int64_t stride = finding->from.strides[1];
  struct candidate found = *best;
  for (uint64_t i = 0; i < end - place.along; i++) {
    const char *at = first + (int64_t)i * stride * format.size;
    const uint64_t key = extreme_key(format, load_bits(at, format.size, 0), greatest);
    if (__builtin_expect(key < found.key, false))
      found = (struct candidate){key, place.along + i};
  }
  *best = found;
}

static void improve(const struct finding *finding, struct place place, uint64_t end, struct candidate *best) {
  switch (finding->job->in.type) {
#define CASE(enumerator, ...)                                                                                          \
  case GPUPRIM_##enumerator:                                                                                           \
    improve_as(format_of(GPUPRIM_##enumerator), finding, place, end, best);                                            \
    break;
    GPUPRIM_TYPES(CASE)
#undef CASE
  default:
    break;
  }
}

static void find_in_share(void *context, struct share share) {
  struct finding *finding = context;
  finding->best[share.number] = (struct candidate){UINT64_MAX, share.first};
  improve(finding, (struct place){.along = share.first}, share.end, &finding->best[share.number]);
}

/* A box of columns stays in the cache until each has been read. */
static void find_in_group(void *context, struct place first, uint64_t end) {
  const struct finding *finding = context;
  const uint64_t length = finding->from.shape[1];
  const uint64_t height =
      stride_size(finding->from.strides[2]) < stride_size(finding->from.strides[1]) ? COLUMNS : length;
  for (; first.inner < end; first.inner += COLUMNS) {
    const uint64_t count = MIN(end - first.inner, (uint64_t)COLUMNS);
    struct candidate best[COLUMNS];
    for (uint64_t k = 0; k < count; k++)
      best[k] = (struct candidate){UINT64_MAX, 0};
    for (uint64_t along = 0; along < length; along += height)
      for (uint64_t k = 0; k < count; k++)
        improve(finding, (struct place){first.outer, along, first.inner + k}, MIN(along + height, length), &best[k]);
    for (uint64_t k = 0; k < count; k++)
      element_put(&finding->job->out, &finding->to, (struct place){first.outer, 0, first.inner + k}, best[k].index);
  }
}

static void find_in_rows(void *context, struct share share) {
  each_row_group(context, share, ((const struct finding *)context)->from.shape[2], find_in_group);
}

/* The rows that lie closer go along the inner axis. */
static void choose_inner(struct finding *finding) {
  const struct layout *from = &finding->from;
  if (from->shape[0] == 1 || (from->shape[2] > 1 && stride_size(from->strides[2]) <= stride_size(from->strides[0])))
    return;
  struct layout *both[] = {&finding->from, &finding->to};
  for (size_t i = 0; i < 2; i++) {
    const struct layout old = *both[i];
    *both[i] = (struct layout){
        3, {old.shape[2], old.shape[1], old.shape[0]}, {old.strides[2], old.strides[1], old.strides[0]}};
  }
}

static void run(struct job *job) {
  struct finding finding = {
      .job = job, .from = primitive_axes(job->operation, ROLE_IN), .to = primitive_axes(job->operation, ROLE_OUT)};
  if (job->rows > 1) {
    choose_inner(&finding);
    share_out(job->workers, job->rows, job->length / job->rows, find_in_rows, &finding);
    return;
  }
  const unsigned shares = share_out(job->workers, job->length, 1, find_in_share, &finding);
  const struct candidate *best = finding.best;
  for (const struct candidate *other = best; other < finding.best + shares; other++)
    best = other->key < best->key ? other : best;
  column_put(&job->out, 0, best->index);
  if (!job->length)
    job->failure = PRIMITIVE_NO_EXTREME;
}

const struct cpu_primitive argmin_on_cpu = {.run = run}, argmax_on_cpu = {.run = run};
