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
  SMALL_CHIP_BYTES = 1 << 10,  /* for a kernel that makes no pass */
  MOST_CHIP_BYTES = 160 << 10, /* of shared memory; the first cache needs the rest for the loads in flight */
};

/* What all blocks do before any goes on. Those that the data does not call for do nothing. */
enum group_phase {
  /* If the first pass has missed. */
  PHASE_SURVEY,
  PHASE_LIST,
  PHASE_TAKE_KEYS,
  PHASE_COUNT_HEADS,
  PHASE_RANK,
  PHASE_CLEAR,
  PASS_GUESSED, /* adds up the rows, with the tops that the sample suggests. The first pass is of this kind too. */
  /* If those have missed. */
  PHASE_CLEAR_AGAIN,
  PASS_TOPS,
  PASS_EXACT,
  /* In any case. */
  PHASE_CENTRE,
  PASS_SQUARES,
  PHASE_COUNT_FILLED,
  PHASES,
};

/* How the kernels steer those after them. */
struct group_state {
  u64 listed; /* rows to sort */
  u32 length;
  u32 missed, tops_missed;
  u32 groups; /* if they are ranked */
  struct key_range guessed[GPUPRIM_MAX_GROUP_KEYS], seen[GPUPRIM_MAX_GROUP_KEYS];
  u32 guessed_tops[GPUPRIM_MAX_AGGREGATES];
  struct slotting slotting;
  struct {
    u32 taken, done;
  } turns[GPUPRIM_MAX_GROUP_KEYS + 1]; /* for each launch of phases */
  u32 block_counts[MOST_GROUP_BLOCKS];
};

struct group_task {
  struct group_job job;
  struct group_state *state;
  char *table;
  uint64_t *failure;
  u32 chip_bytes; /* of shared memory */
  u32 phases;     /* a bit for each */
  u32 key;        /* that is sorted next, or after the sorts their number */

  /* Where a sort may be needed. A row's slot is then ranks[leaders[row]]. */
  u64 *leader_table;
  u32 *leaders, *ranks, *sorted_rows;
  void *sorted_keys;
};

/* The table is at most half full, unless it has its greatest size. */
ELEMENT_RULE u32 leader_bits(u32 rows) {
  const u32 bits = 65 - leading_zeros(rows | 1);
  return bits < MOST_LEADER_BITS ? bits : (u32)MOST_LEADER_BITS;
}

#ifdef __cplusplus
extern "C" {
#endif

extern const void *const group_guess_kernel,
    *const group_clear_kernel, *const group_add_kernel, *const group_phases_kernel, *const group_write_kernel;

#ifdef __cplusplus
}
#endif

#endif
