/* The kernels that sort and select, and what each takes. kernels/cuda/primitives/sorting.cuh launches them. */
#ifndef GPUPRIM_KERNELS_CUDA_SORT_TASKS_H
#define GPUPRIM_KERNELS_CUDA_SORT_TASKS_H

#include "kernels/cuda/sort/coding.h"
#include "kernels/cuda/sort/tuning.h"
#include "kernels/sorting.h"

enum { DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS, MOST_DIGITS = 64 / DIGIT_BITS };
enum { BUCKET_BITS = 11, BUCKETS = 1 << BUCKET_BITS };

/* The rows of a task. All their elements together are fewer than 2^31. */
struct sort_rows {
  uint32_t count, room;   /* `room` is that of one row */
  const uint64_t *length; /* as in struct sorting */
};

/* ---- radix.cu ---- */

/* The bits that are set in some key, and those that are clear in some. */
struct seen_bits {
  unsigned long long set, clear;
};

/* It starts as zeros. */
struct radix_state {
  uint32_t tickets[MOST_DIGITS];
  struct seen_bits seen, seen_folded;
};

struct radix_task {
  struct sorting sorting;
  struct coding coding;
  struct sort_rows rows;
  void *keys[2], *values[2]; /* the passes go back and forth between these */
  struct radix_state *state;
  uint32_t *counts;    /* zeros: DIGIT_VALUES for each digit of each row */
  uint32_t *boards[2]; /* DIGIT_VALUES for each tile */
  uint32_t tile, digits;
  uint32_t digit; /* of a pass; the lowest is 0 */
};

struct radix_shape {
  unsigned key_size, value_size, threads, tile, shared_bytes;
  const void *count, *pass;
};

/* It zeroes the counts and the state, with a block for each digit of each row. */
extern const void *const radix_clear_kernel;

/* Sizes are 4 or 8, and 0 without values. */
struct radix_shape radix_shape_of(unsigned key_size, unsigned value_size);

/* ---- merge.cu ---- */

struct merge_task {
  struct sorting sorting;
  struct coding coding;
  struct sort_rows rows;
  uint32_t skipped, kept; /* of each sorted row; the outputs have rows of `kept` */
  uint32_t block_rows, row_threads;
};

enum { PLACE_BITS = 16 }; /* of a key's place in its block */

/* What an element takes of shared memory: 4, 8 or 10 bytes. Values pass through the same memory. */
static inline unsigned merge_record_bytes(const struct sorting *sorting) {
  const unsigned bytes = sorting->keys.format.size + (sorting->values_out.type ? PLACE_BITS / 8 : 0);
  return bytes <= 4 && sorting->values.format.size <= 4 ? 4 : bytes <= 8 ? 8 : 10;
}

struct merge_shape {
  unsigned items, shared_bytes; /* of a thread */
  const void *kernel;
};

struct merge_shape merge_shape_of(const struct merge_task *task);

/* ---- partition.cu ---- */

/* What is known of the key that belongs at a row's place `kth`. It starts as zeros. */
struct pivot {
  uint64_t key, known; /* `known` has its bits that `key` gives */
  uint32_t before;     /* the keys that are less in those */
  uint32_t arrived;    /* pieces of the present pass */
  bool settled;        /* more bits would change nothing */
};

struct partition_task {
  struct column in, out, indices; /* the outputs have rows of `kept`; either may be absent */
  struct coding coding;
  struct sort_rows rows;
  uint32_t kth, kept;
  bool descending;
  bool any_order; /* of the first kth + 1 results, as long as equal keys keep theirs */

  struct pivot *pivots;
  struct column pivot_elements; /* instead, for short rows */
  uint32_t *buckets;            /* zeros: BUCKETS for each row */
  uint32_t shift;               /* of a pass's bits */

  uint64_t *tallies; /* for each row, one for each of its chunks and one more; none if there is one chunk */
  uint32_t chunks;
};

/* They run in this order, in blocks of COUNT_THREADS. */
struct partition_kernels {
  const void *narrow; /* for each BUCKET_BITS from the top, in as many blocks as there are pieces or in fewer */
  const void *tally;  /* a warp for each chunk */
  const void *sum;    /* a block for each row */
  const void *move;   /* a warp for each chunk */
};

struct partition_kernels partition_kernels_of(unsigned key_size);

/* ---- search.cu ---- */

struct search_task {
  struct column in, sorted, out; /* the first two have one type */
  struct coding coding;
  struct sort_rows sought, among; /* one row of each of those */
  bool right;
  uint32_t tree_nodes; /* that dynamic shared memory has room for, with four bytes or more each */
};

enum { SEARCH_TILE = COUNT_THREADS * SEARCH_ITEMS };

/* It runs in any number of blocks of COUNT_THREADS, up to one for each tile. */
const void *search_kernel_of(struct format format);

#endif
