/* A stable partition of each row round its pivot, the key that a sort would put at `kth`. The pivot is found byte by
 * byte from the top, among keys in scratch memory. A top-k sorts the first k results of a partition.
 * Threads share the rows if there are many, and each pass over a row if there are few. */
#include "kernels/cpu/primitives/job.h"
#include "kernels/cpu/primitives/sort.h"

#include <string.h>
#include <sys/param.h>

enum { BUCKETS = 256, MOST_COMPARED = 16 };
enum { LESS, EQUAL, GREATER, CLASSES };

struct partition {
  struct column in, out, indices;
  uint64_t length, kth, kept; /* of a row */
  bool descending;
  uint64_t *keys;
};

struct row {
  const struct partition *partition;
  uint64_t number, *keys;
  uint64_t pivot, known; /* `known` has the bits of the pivot that are found */
  unsigned shift;
  uint32_t counts[MOST_SHARES][BUCKETS]; /* of buckets or of classes, and then where each class goes on */
};

static void make_keys(void *context, struct share share) {
  const struct row *row = context;
  const struct partition partition = *row->partition;
  const uint64_t start = row->number * partition.length;
  for (uint64_t i = share.first; i < share.end; i++)
    row->keys[i] = sort_key(partition.in.format, column_get(&partition.in, start + i), partition.descending);
}

static void count_buckets(void *context, struct share share) {
  struct row *row = context;
  const uint64_t pivot = row->pivot, known = row->known;
  const unsigned shift = row->shift;
  uint32_t *counts = memset(row->counts[share.number], 0, sizeof *row->counts);
  for (uint64_t i = share.first; i < share.end; i++)
    if ((row->keys[i] & known) == pivot)
      counts[row->keys[i] >> shift & (BUCKETS - 1)]++;
}

/* It stops once only one key has the known bits. */
static void narrow_down(struct workers *workers, struct row *row) {
  uint64_t wanted = row->partition->kth, candidates = row->partition->length;
  row->pivot = row->known = 0;
  for (row->shift = 8 * row->partition->in.format.size; row->shift && candidates > 1;) {
    row->shift -= 8;
    const unsigned shares = share_out(workers, row->partition->length, 1, count_buckets, row);
    uint64_t bucket = 0;
    for (;; wanted -= candidates, bucket++) {
      candidates = 0;
      for (unsigned share = 0; share < shares; share++)
        candidates += row->counts[share][bucket];
      if (wanted < candidates)
        break;
    }
    row->pivot |= bucket << row->shift;
    row->known = UINT64_MAX << row->shift;
  }
}

/* The pivot is the greatest key that has at most `kth` below it. */
static void compare_all(struct row *row) {
  row->pivot = 0;
  row->known = UINT64_MAX;
  for (uint64_t i = 0; i < row->partition->length; i++) {
    uint64_t below = 0;
    for (uint64_t other = 0; other < row->partition->length; other++)
      below += row->keys[other] < row->keys[i];
    row->pivot = MAX(row->pivot, below <= row->partition->kth ? row->keys[i] : 0);
  }
}

static unsigned class_of(const struct row *row, uint64_t index) {
  const uint64_t key = row->keys[index] & row->known;
  return (unsigned)(key >= row->pivot) + (key > row->pivot);
}

static void count_classes(void *context, struct share share) {
  struct row *row = context;
  uint32_t *counts = memset(row->counts[share.number], 0, CLASSES * sizeof *counts);
  for (uint64_t i = share.first; i < share.end; i++)
    counts[class_of(row, i)]++;
}

static void move_elements(void *context, struct share share) {
  struct row *row = context;
  const struct partition partition = *row->partition;
  const uint64_t start = row->number * partition.length, start_out = row->number * partition.kept;
  for (uint64_t i = share.first; i < share.end; i++) {
    const uint64_t place = row->counts[share.number][class_of(row, i)]++;
    if (place < partition.kept) {
      column_put(&partition.out, start_out + place,
                 sorted_bits(partition.in.format, column_get(&partition.in, start + i)));
      column_put(&partition.indices, start_out + place, i);
    }
  }
}

static void partition_row(struct workers *workers, const struct partition *partition, uint64_t number) {
  struct row row; /* its counts are too many to clear for each short row */
  row.partition = partition;
  row.number = number;
  row.keys = partition->keys + number * partition->length;
  share_out(workers, partition->length, 1, make_keys, &row);
  if (partition->length <= MOST_COMPARED)
    compare_all(&row);
  else
    narrow_down(workers, &row);
  const unsigned shares = share_out(workers, partition->length, 1, count_classes, &row);
  uint32_t place = 0;
  for (unsigned each = LESS; each < CLASSES; each++)
    for (unsigned share = 0; share < shares; share++) {
      const uint32_t count = row.counts[share][each];
      row.counts[share][each] = place;
      place += count;
    }
  share_out(workers, partition->length, 1, move_elements, &row);
}

static void partition_rows(void *context, struct share share) {
  for (uint64_t row = share.first; row < share.end; row++)
    partition_row(NULL, context, row);
}

/* The keys start the scratch memory. */
static void partition_into(const struct job *job, struct column out, struct column indices, uint64_t kth) {
  const uint64_t length = job->length / job->rows;
  struct partition partition = {.in = job->in,
                                .out = out,
                                .indices = indices,
                                .length = length,
                                .kth = MIN(kth, length - 1),
                                .kept = out.count / job->rows,
                                .descending = job->primitive->settings.descending,
                                .keys = job->operation->scratch};
  if (job->rows >= MOST_SHARES)
    share_out(job->workers, job->rows, length, partition_rows, &partition);
  else
    for (uint64_t row = 0; row < job->rows; row++)
      partition_row(job->workers, &partition, row);
}

static uint64_t keys_bytes(const struct operation *operation) { return operation->in.count * sizeof(uint64_t); }

static void run_partition(struct job *job) {
  if (job->length)
    partition_into(job, job->out, job->side_out, job->primitive->settings.kth);
}

static uint64_t top_bytes(const struct operation *operation) {
  return keys_bytes(operation) + cpu_sort_scratch_bytes(operation->out.count) + pairs_bytes(operation->out.count);
}

static void run_top(struct job *job) {
  if (!job->length || !job->out.count)
    return;
  void *const scratch = (char *)job->operation->scratch + keys_bytes(job->operation);
  struct sorting sorting = {.keys = job->in,
                            .keys_out = job->out,
                            .rows = job->rows,
                            .length = &job->length,
                            .descending = job->primitive->settings.descending};
  pairs_after_sort(&sorting, job->out.count, scratch);
  sorting.values_out = job->side_out.type ? job->side_out : sorting.values;
  partition_into(job, sorting.keys, sorting.values, job->out.count / job->rows - 1);
  cpu_sort(job->workers, &sorting, scratch);
}

const struct cpu_primitive partition_on_cpu = {run_partition, keys_bytes, slow_cost_ns};
const struct cpu_primitive top_k_on_cpu = {run_top, top_bytes, slow_cost_ns};
