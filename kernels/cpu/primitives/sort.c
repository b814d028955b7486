/* A radix sort of (key, index) records in scratch memory, the lowest byte first. Short rows take an insertion sort.
 * Threads share the rows if there are many, and each pass over a row if there are few. */
#include "kernels/cpu/primitives/sort.h"

#include "kernels/cpu/primitives/job.h"

#include <string.h>

enum { DIGITS = 256, MOST_INSERTED = 48 };

struct record {
  uint64_t key;
  uint32_t index;
};

struct sort {
  struct column in, out, values, values_out;
  bool descending, keys_alone;
  uint64_t length;
  struct record *records, *spare;
};

struct row {
  const struct sort *sort;
  uint64_t start;
  struct record *records, *spare;
  unsigned shift;
  uint32_t places[MOST_SHARES][DIGITS]; /* first how many records have the digit, then where the next one goes */
};

static void make_records(void *context, struct share share) {
  const struct row *row = context;
  const struct sort sort = *row->sort;
  for (uint64_t i = share.first; i < share.end; i++) {
    const uint64_t bits = column_get(&sort.in, row->start + i);
    const uint64_t key =
        exact_key(sort.in.format, sort.keys_alone ? bits : canonical(sort.in.format, bits), sort.descending);
    row->records[i] = (struct record){key, (uint32_t)i};
  }
}

static void count_digits(void *context, struct share share) {
  struct row *row = context;
  const unsigned shift = row->shift;
  uint32_t *counts = memset(row->places[share.number], 0, sizeof *row->places);
  for (uint64_t i = share.first; i < share.end; i++)
    counts[row->records[i].key >> shift & (DIGITS - 1)]++;
}

static void move_records(void *context, struct share share) {
  struct row *row = context;
  const unsigned shift = row->shift;
  uint32_t *places = row->places[share.number];
  for (uint64_t i = share.first; i < share.end; i++)
    row->spare[places[row->records[i].key >> shift & (DIGITS - 1)]++] = row->records[i];
}

static void sort_by_digit(struct workers *workers, struct row *row) {
  const uint64_t length = row->sort->length;
  const unsigned shares = share_out(workers, length, 1, count_digits, row);
  uint32_t place = 0;
  for (unsigned digit = 0; digit < DIGITS; digit++) {
    const uint32_t first = place;
    for (unsigned share = 0; share < shares; share++) {
      const uint32_t count = row->places[share][digit];
      row->places[share][digit] = place;
      place += count;
    }
    if (place - first == length)
      return;
  }
  share_out(workers, length, 1, move_records, row);
  struct record *moved = row->spare;
  row->spare = row->records;
  row->records = moved;
}

static void insert_each(struct record *records, uint64_t count) {
  for (uint64_t next = 1; next < count; next++) {
    const struct record record = records[next];
    uint64_t place = next;
    for (; place && records[place - 1].key > record.key; place--)
      records[place] = records[place - 1];
    records[place] = record;
  }
}

/* All of a row is read before any is written, since the outputs may lie on the inputs. The spare records carry it. */
static void fetch(void *context, struct share share) {
  const struct row *row = context;
  const struct sort sort = *row->sort;
  for (uint64_t i = share.first; i < share.end; i++) {
    const uint64_t from = row->start + row->records[i].index;
    if (sort.out.type)
      row->records[i].key = sorted_bits(sort.in.format, column_get(&sort.in, from));
    if (sort.values.type)
      row->spare[i].key = column_get(&sort.values, from);
  }
}

static void write_out(void *context, struct share share) {
  const struct row *row = context;
  const struct sort sort = *row->sort;
  for (uint64_t i = share.first; i < share.end; i++) {
    const struct record record = row->records[i];
    column_put(&sort.out, row->start + i,
               sort.keys_alone ? element_of(sort.in.format, record.key, sort.descending) : record.key);
    column_put(&sort.values_out, row->start + i, sort.values.type ? row->spare[i].key : record.index);
  }
}

static void sort_row(struct workers *workers, const struct sort *sort, uint64_t number) {
  struct row row; /* its places are too many to clear for each short row */
  row.sort = sort;
  row.start = number * sort->length;
  row.records = sort->records + row.start;
  row.spare = sort->spare + row.start;
  share_out(workers, sort->length, 1, make_records, &row);
  if (sort->length <= MOST_INSERTED)
    insert_each(row.records, sort->length);
  else
    for (row.shift = 0; row.shift < 8 * sort->in.format.size; row.shift += 8)
      sort_by_digit(workers, &row);
  if (!sort->keys_alone)
    share_out(workers, sort->length, 1, fetch, &row);
  share_out(workers, sort->length, 1, write_out, &row);
}

static void sort_rows(void *context, struct share share) {
  for (uint64_t row = share.first; row < share.end; row++)
    sort_row(NULL, context, row);
}

uint64_t cpu_sort_scratch_bytes(uint64_t count) { return 2 * count * sizeof(struct record); }

void cpu_sort(struct workers *workers, const struct sorting *sorting, void *scratch) {
  const uint64_t rows = sorting->rows, room = sorting->keys.count / rows;
  struct sort sort = {.in = sorting->keys,
                      .out = sorting->keys_out,
                      .values = sorting->values,
                      .values_out = sorting->values_out,
                      .descending = sorting->descending,
                      .keys_alone = !sorting->values_out.type,
                      .length = sorting->length && *sorting->length < room ? *sorting->length : room,
                      .records = scratch};
  if (!sort.length)
    return;
  sort.spare = sort.records + rows * sort.length;
  if (rows >= MOST_SHARES)
    share_out(workers, rows, sort.length, sort_rows, &sort);
  else
    for (uint64_t row = 0; row < rows; row++)
      sort_row(workers, &sort, row);
}

static uint64_t scratch_bytes(const struct operation *operation) { return cpu_sort_scratch_bytes(operation->in.count); }

static void run(struct job *job) {
  const struct sorting sorting = {
      job->in, job->side, job->out, job->side_out, job->rows, &job->length, job->primitive->settings.descending};
  cpu_sort(job->workers, &sorting, job->operation->scratch);
}

const struct cpu_primitive sort_on_cpu = {run, scratch_bytes, slow_cost_ns};
