/* Scratch memory holds the table of edges, and then the shares' tables of counts. */
#include "kernels/cpu/host/convert.h"
#include "kernels/cpu/primitives/job.h"

#include <string.h>

enum { MOST_SHARED_BINS = 1 << 12 };

/* Each table has one more counter than there are bins, for what is in none. */
static uint64_t count_tables(uint64_t bins) { return bins <= MOST_SHARED_BINS ? MOST_SHARES : 1; }

static uint64_t *counts_of(const struct job *job, unsigned share) {
  const uint64_t bins = job->out.count;
  return (uint64_t *)job->operation->scratch + table_size(job->primitive->binning, bins) + share * (bins + 1);
}

static void count_in_bins(void *context, struct share share) {
  struct job *job = context;
  const struct primitive *primitive = job->primitive;
  const struct column in = job->in;
  const uint32_t bins = (uint32_t)job->out.count;
  uint64_t *counts = counts_of(job, share.number);
  const void *table = job->operation->scratch;
  memset(counts, 0, (bins + 1) * sizeof *counts);
  if (primitive->binning == BY_INTEGER) {
    for (uint64_t i = share.first; i < share.end; i++)
      counts[integer_bin(in.format, bins, column_get(&in, i))]++;
    if (counts[bins] && !primitive->settings.truncate)
      job->failure = PRIMITIVE_NO_BIN;
    return;
  }
  if (primitive->binning == BY_WIDE_RANGE || primitive->binning == BY_WIDE_EDGES) {
    for (uint64_t i = share.first; i < share.end; i++) {
      const struct exact value = exact_of(in.format, column_get(&in, i));
      counts[primitive->binning == BY_WIDE_EDGES ? wide_bin_between(table, bins, value)
                                                 : wide_even_bin(table, primitive->even.per_unit, bins, value)]++;
    }
    return;
  }
  const double *edges = primitive->binning == BY_EDGES ? table : NULL;
  const struct even_bins even = edges ? as_if_even(edges, bins) : primitive->even;
  for (uint64_t first = share.first; first < share.end; first += BLOCK_ELEMENTS) {
    double values[BLOCK_ELEMENTS];
    const size_t count = block_at(first, share);
    convert(job->operation->in.type, address_at(&in, first), GPUPRIM_F64, values, count);
    for (size_t i = 0; i < count; i++)
      counts[edges ? bin_between(edges, &even, bins, values[i]) : even_bin(&even, bins, values[i])]++;
  }
}

static void make_table(struct job *job) {
  const struct primitive *primitive = job->primitive;
  if (primitive->binning == BY_WIDE_RANGE)
    for (uint64_t i = 0; i <= job->out.count; i++)
      ((struct exact *)job->operation->scratch)[i] =
          wide_range_edge(&primitive->even, &primitive->wide, job->out.count, i);
  for (uint64_t i = 0; i < job->side.count; i++)
    if (!take_edge(primitive->binning, &job->side, i, job->operation->scratch))
      job->failure = PRIMITIVE_BAD_EDGES;
}

static void run(struct job *job) {
  const uint64_t bins = job->out.count;
  const uint64_t *counts = counts_of(job, 0);
  make_table(job);
  const unsigned shares = share_out(count_tables(bins) > 1 ? job->workers : NULL, job->length, 1, count_in_bins, job);
  for (uint64_t bin = 0; bin < bins; bin++) {
    uint64_t total = 0;
    for (unsigned share = 0; share < shares; share++)
      total += counts[share * (bins + 1) + bin];
    column_put(&job->out, bin, total);
  }
}

static uint64_t scratch_bytes(const struct operation *operation) {
  const uint64_t bins = operation->out.count;
  return (count_tables(bins) * (bins + 1) + table_size(operation->primitive->binning, bins)) * sizeof(uint64_t);
}

static uint64_t cost_ns(const struct operation *operation) {
  return (operation->in.count + operation->out.count) *
         (operation->primitive->side.type ? SLOW_ELEMENT_NS : ELEMENT_NS);
}

const struct cpu_primitive histogram_on_cpu = {run, scratch_bytes, cost_ns};
