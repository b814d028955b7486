/* What the group-by's kernels take. group.c has the order in which they run. */
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_TASK_H
#define GPUPRIM_KERNELS_CUDA_GROUP_TASK_H

#include "kernels/group/table.h"
#include "proto/formulas.h"

enum {
  GROUP_THREADS = 1024,
  GROUP_ITEMS = 8, /* rows that a thread takes at once */
  GROUP_TILE = GROUP_THREADS * GROUP_ITEMS,
  GROUP_PIECE = 32 * GROUP_ITEMS, /* and a warp */
  MOST_GROUP_BLOCKS = GROUP_THREADS,
  MOST_LEADER_BITS = 21,      /* so that the table of leaders stays in the second cache */
  SMALL_CHIP_BYTES = 1 << 10, /* for a kernel that makes no pass */
  FEW_REPEATED = 4,           /* the sample of a million equal groups repeats about four */
  SAMPLE_CHIP_BYTES = 32 << 10,
  MOST_CHIP_BYTES = 160 << 10, /* of shared memory; the first cache needs the rest for the loads in flight */
};

/* What all blocks do before any goes on. Those that the data does not call for do nothing. */
enum group_phase {
  /* If the first pass has missed. */
  PHASE_COMPUTE, /* stores the computed columns, which only the sample and the first pass work out for themselves */
  PHASE_SURVEY,
  PHASE_LIST_LEADERS,
  PHASE_LIST_ALL,
  PHASE_TAKE_KEYS,
  PHASE_COUNT_HEADS,
  PHASE_RANK,
  PHASE_CLEAR,
  PASS_GUESSED, /* adds up the rows, with the tops that the sample suggests. The first pass is of this kind too. */
  /* If those have missed. */
  PHASE_CLEAR_AGAIN,
  PASS_TOPS,
  PASS_EXACT,
  /* In place of the passes, if all rows were sorted. */
  LONG_RUNS_TOPS,
  LONG_RUNS_EXACT,
  /* In any case. */
  PHASE_CENTRE,
  PHASE_COMPUTE_LATE, /* if the first pass has not missed, and the squares need them */
  PASS_SQUARES,
  PHASE_COUNT_FILLED,
  /* If all rows were sorted. */
  LONG_RUNS_SQUARES,
  PHASE_FOLD_RUNS,
  PHASES,
};

/* How the kernels steer those after them. */
struct group_state {
  u64 listed; /* rows to sort */
  u32 length;
  u32 missed, tops_missed;
  u32 groups;   /* if they are ranked */
  u32 repeated; /* keys in the sample; less than FEW_REPEATED suggests millions of groups, in no order */
  u32 leader_count;
  u32 sorts_all; /* the rows, and not only their leaders */
  struct key_range guessed[GPUPRIM_MAX_GROUP_KEYS], seen[GPUPRIM_MAX_GROUP_KEYS];
  u32 sampled_tops[GPUPRIM_MAX_AGGREGATES],
      sampled_spans[GPUPRIM_MAX_AGGREGATES]; /* from there to the least exponent */
  u32 guessed_tops[GPUPRIM_MAX_AGGREGATES];
  u32 roomy;       /* a bit for each of the values whose top is so high that no sum carries: see terms.cuh */
  u32 is_room_far; /* in the table, and otherwise only in shared memory */
  u32 has_debits;
  struct slotting slotting;
  struct {
    u32 taken, done;
  } turns[GPUPRIM_MAX_GROUP_KEYS + 1]; /* for each launch of phases */
  u32 block_counts[MOST_GROUP_BLOCKS];
  u32 warps_before[MOST_GROUP_BLOCKS][GROUP_THREADS / 32]; /* the filled slots of its block's earlier warps */
};

/* A move of proto/formulas.h, ready to run; or a link, which stands for several.
 *
 * A formula that only adds and multiplies, in one floating type, is a chain of links. Each makes a term of its input,
 * or of the result so far, and joins the two. That takes far fewer branches than its moves. */
struct group_move {
  u16 code;  /* a MOVE_CODE, or the move_kind by which a link joins */
  u8 type;   /* of an input */
  u8 scales; /* a link's term is x times the scalar, and otherwise `sign` times x plus the scalar */
  f32 sign;
  void *input; /* or NULL */
  u64 scalar;
};

enum { MOVE_TYPES = 4 };

/* They lie close together, so that a table leads to their code. */
#define MOVE_CODE(kind, type, has_scalar)                                                                              \
  (((kind)*MOVE_TYPES + ((type) == GPUPRIM_I64   ? 1                                                                   \
                         : (type) == GPUPRIM_F32 ? 2                                                                   \
                         : (type) == GPUPRIM_F64 ? 3                                                                   \
                                                 : 0)) *                                                               \
       2 +                                                                                                             \
   (has_scalar))

struct group_task {
  struct group_job job;
  struct group_move moves[MOST_MOVES];
  u8 formula_starts[GPUPRIM_MAX_OUTPUTS + 1];
  u8 chain_types[GPUPRIM_MAX_OUTPUTS]; /* GPUPRIM_NO_TYPE if it is no chain */
  bool looks_ahead;                    /* a pass asks for its next tile */
  u32 computed_count;
  struct series computed[GPUPRIM_MAX_OUTPUTS];
  struct group_state *state;
  char *table;
  uint64_t *failure;
  u32 chip_bytes; /* of shared memory */
  u32 phases;     /* a bit for each */
  u32 run_phases; /* or 0; they take the place of those if all rows were sorted */
  u32 key;        /* that is sorted next, or after the sorts their number */

  /* Where a sort may be needed. A row's slot is then ranks[leaders[row]], unless all rows are sorted. */
  u64 *leader_table;
  u32 *leaders;
  union {
    u32 *ranks;
    u32 *starts; /* of each group's run of sorted rows, and then their end */
  };
  void *sorted_keys;
  struct series sorted_rows; /* their numbers */
  bool carries_values;       /* if all rows are sorted, that has the job's only values instead */
  u8 *heads;                 /* for each thread's items of a piece, a bit if the item starts a run */
  u32 *heads_before;         /* each piece, and then the end */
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
    *const group_clear_kernel, *const group_add_kernel, *const group_add_computed_kernel, *const group_phases_kernel,
                                                                                              *const group_write_kernel;

#ifdef __cplusplus
}
#endif

#endif
