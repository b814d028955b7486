/* The pass over a kernel's finished tree. phases.c splits the body, analyse.c finds out what each value depends on, and
 * analyse_team.c where threads loops and reductions go. */
#ifndef GPUPRIM_KERNELS_LANG_ANALYSIS_ANALYSE_H
#define GPUPRIM_KERNELS_LANG_ANALYSIS_ANALYSE_H

#include "kernels/lang/analysis/passes.h"

/* Of one phase. */
struct analysis {
  struct compiler *compiler;
  struct phase *phase;
  enum region region;
  struct node *threads;         /* the outermost threads loop round this place */
  uint64_t weight, size;        /* the time, and the number of nodes */
  enum pace pace;               /* the slowest of the loops so far */
  bool conditional;             /* an iteration may not get here */
  bool jumped;                  /* likewise, for the rest of the phase */
  uint32_t stored;              /* a bit for each parameter that the phase has assigned so far */
  uint32_t store_count;         /* of any array */
  struct batch *batch;          /* of the innermost parallel loop, if it has one */
  const struct variable *index; /* that loop's, unless it is a level of the nest */
};

/* Visits nodes in the order in which they run. */
void analyse(struct analysis *analysis, struct node *node);
/* Returns what the start, the bound and the step use. */
unsigned analyse_counter(struct analysis *analysis, const struct node *loop);

/* How often a loop runs at most, if constants tell; otherwise -1. */
wide constant_trips(const struct node *loop);

/* Of the loop whose body has just been analysed. */
uint32_t choose_batch_size(const struct analysis *analysis, bool long_lived);

static inline uint32_t capped_weight(uint64_t weight) {
  return weight < POLL_WEIGHT ? (uint32_t)weight + 1 : POLL_WEIGHT;
}

/* The threads loop in this one that the team shares too, or NULL. */
const struct node *find_spread_inner(const struct node *loop);

/* Whether the element of a reduction is one for its whole nest. Otherwise each team has its own result. */
bool is_whole_nests(const struct node *target);

/* Each is called once what it is given has been analysed. */
void spread_threads(struct analysis *analysis, const struct node *outermost);
void place_reduction(struct analysis *analysis, struct node *node);
void check_reductions(struct compiler *compiler, const struct reductions *reductions, const struct node *body);

/* Sets `filled` for what a teams nest's body declares as shared. */
void find_filled(struct compiler *compiler, const struct node *body);

/* For a kernel whose phases are all known. */
void find_tallies(const struct lang_kernel *kernel, struct phase *phase);
/* Sets `tally_bytes` of a phase that has been proved, if the copies fit and save atomics. */
void bind_tallies(const struct lang_kernel *kernel, const struct phase *phase, const struct lang_argument *arguments,
                  struct lang_phase *bound);

bool is_same_element(const struct node *a, const struct node *b);

#endif
