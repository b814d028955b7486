/* What the group-by's kernels take. group.c has the order in which they run. */
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_TASK_H
#define GPUPRIM_KERNELS_CUDA_GROUP_TASK_H

#include "kernels/group/table.h"

enum {
  GROUP_THREADS = 1024,
  GROUP_ITEMS = 8, /* rows that a thread takes at once */
  GROUP_TILE = GROUP_THREADS * GROUP_ITEMS,
  MOST_GROUP_BLOCKS = GROUP_THREADS,
  MOST_LEADER_BITS = 21,       /* so that the table of leaders stays in the second cache */
  MOST_CHIP_BYTES = 160 << 10, /* of shared memory; the first cache needs the rest for the loads in flight */
};

/* A pass over the rows. */
enum group_pass {
  PASS_GUESSED, /* adds them up, with the slots and the tops that a sample suggests */
  PASS_TOPS,    /* if that guess has missed: finds each slot's tops */
  PASS_EXACT,   /* and adds the rows up again */
  PASS_SQUARES,
};

/* How the kernels steer those after them. */
struct group_state {
  u64 listed; /* rows to sort */
  u32 length;
  u32 missed;
  u32 groups; /* if they are ranked */
  struct key_range guessed[GPUPRIM_MAX_GROUP_KEYS], seen[GPUPRIM_MAX_GROUP_KEYS];
  u32 guessed_tops[GPUPRIM_MAX_AGGREGATES];
  struct slotting slotting;
  u32 block_counts[MOST_GROUP_BLOCKS];
};

struct group_task {
  struct group_job job;
  struct group_state *state;
  char *table;
  uint64_t *failure;
  enum group_pass pass;
  u32 chip_entries; /* an even number */
  u32 key;          /* that is sorted next */

  /* Where a sort may be needed. A row's slot is then ranks[leaders[row]]. */
  u64 *leader_table;
  u32 *leaders, *ranks, *sorted_rows;
  void *sorted_keys;
};

/* What an accumulator takes of an entry in shared memory, or 0 if the pass leaves it out. */
ELEMENT_RULE u32 chip_words(const struct group_job *job, struct accumulator accumulator, enum group_pass pass) {
  if (pass == PASS_TOPS)
    return accumulator.kind == FLOAT_SUM;
  if ((pass == PASS_SQUARES) != (accumulator.kind == SQUARES))
    return 0;
  if (accumulator.kind == FLOAT_SUM || accumulator.kind == SQUARES)
    return 5;
  return accumulator.kind == INTEGER_SUM || job->values[accumulator.values].size == 8 ? 2 : 1;
}

/* The table is at most half full, unless it has its greatest size. */
ELEMENT_RULE u32 leader_bits(u32 rows) {
  const u32 bits = 65 - leading_zeros(rows | 1);
  return bits < MOST_LEADER_BITS ? bits : (u32)MOST_LEADER_BITS;
}

#define GROUP_KERNELS(X)                                                                                               \
  X(guess) X(clear) X(add) X(survey) X(list) X(take_keys) X(count_heads) X(rank) X(centre) X(count_filled) X(write)

#ifdef __cplusplus
extern "C" {
#endif

#define DECLARE_GROUP_KERNEL(name) extern const void *const group_##name##_kernel;
GROUP_KERNELS(DECLARE_GROUP_KERNEL)

#ifdef __cplusplus
}
#endif

#endif
