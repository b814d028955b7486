/* Interval arithmetic over a kernel's tree, once its scalars are known. */
#ifndef GPUPRIM_KERNELS_LANG_ANALYSIS_BOUNDS_H
#define GPUPRIM_KERNELS_LANG_ANALYSIS_BOUNDS_H

#include "kernels/lang/tree.h"

enum { MAX_ASSUMPTIONS = 64 };

/* Below these, the sum or the difference of two values of a parallel loop fits in 32 and in 64 bits. */
#define NARROW_LIMIT ((wide)1 << 30)
#define WIDE_LIMIT ((wide)1 << 62)

/* It lies on the caller's stack, and only prover_start's members need a value at first. */
struct prover {
  struct range variables[MAX_VARIABLES]; /* of the tracked ones, once they are declared */
  uint64_t extents[LIMIT_PARAMETERS][MAX_DIMENSIONS];
  struct assumption {
    const struct node *node; /* with lengths also a comparison whose outcome is known, or a loop round this place */
    struct range range;      /* what a variable had before, or what any other expression has now */
  } assumptions[MAX_ASSUMPTIONS];
  uint32_t assumption_count;
  int64_t effort;        /* what is left for following conditions, which keeps the time linear */
  int64_t length_effort; /* likewise for is_always_below */
  bool has_lengths;      /* some scalars come from buffers, and `extents` holds only the most */
  bool overflowed;
  bool wide; /* the launch is too large for 32 bits */
  struct lang_phase *phase;
  struct team team;
  bool direct;
  const struct node *misfit; /* the first threads loop that the policy `direct` cannot run */
  double misfit_trips;       /* -1 if they are not known */
};

struct span_of_loop {
  struct range index;
  wide trips;
};

void prover_start(struct prover *prover, const struct lang_kernel *kernel);

/* The values that a tracked expression can take. Sets `overflowed` if its arithmetic may wrap. */
struct range bound_value(struct prover *prover, const struct node *node);

/* The same, as a second look that counts neither as work nor against the proof. */
struct range peek(struct prover *prover, const struct node *node);
/* The results of +, - or * as whole numbers, before they wrap. */
struct range bound_arithmetic(enum operation_code operation, struct range a, struct range b);

/* Whether a tracked index is below an extent here, whatever the lengths are. It may fail to see that it is. */
bool is_always_below(struct prover *prover, const struct node *index, const struct node *extent);

/* Bounds a loop with a counter, given the ranges of its parts. Fails if its variable could wrap or stand still. */
bool bound_loop(const struct node *loop, struct range start, struct range bound, struct range step,
                struct span_of_loop *span);

/* Gives the tracked state its ranges, which hold in every phase. Needs the scalars and the uniforms. */
void bound_state(struct prover *prover, const struct lang_kernel *kernel);

/* Needs all those, and the extents. */
void prove_phase(struct prover *prover, const struct lang_kernel *kernel, uint32_t index, union variant variant,
                 struct lang_phase *result);

#endif
