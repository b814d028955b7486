/* One pass over memory, while it is built: an expression, and the nodes that it reads and stores.
 *
 * It starts with one axis, which is split wherever a view or a fold needs that. A frame says, for each of its indices,
 * which element of a node is meant. So a view is no step: it only changes the frame in which its source is visited. */
#ifndef GPUPRIM_CLIENT_ARRAY_PASS_H
#define GPUPRIM_CLIENT_ARRAY_PASS_H

#include "client/array/node.h"

#include <gpuprim/steps.h>

enum { PASS_FRAMES = 96, PASS_VISITS = 768, WHOLE_FRAME = 0, NO_STEP = -1 };

enum pass_form { FORM_MAP, FORM_REDUCE, FORM_SCAN, FORM_SELECT, FORM_HISTOGRAM };

struct frame {
  int64_t offset, strides[GPUPRIM_MAX_RANK];
};

/* A node in a frame. Users come after their sources. */
struct visit {
  struct node *node;
  int16_t frame, step;
  uint16_t earlier;    /* the node's visit before this one */
  uint16_t step_count; /* that it added */
};

struct pass_operand {
  struct node *node;
  int frame;
  gpuprim_step_kind kind;
};

/* What is undone when a node cannot join. */
struct pass_extent {
  unsigned steps, inputs, outputs, scalars, visits, frames, reductions;
  enum pass_form form;
  int kept; /* the step of a selection's mask */
};

struct pass {
  uint64_t elements;
  struct node *length;
  uint32_t rank, axes;
  uint64_t shape[GPUPRIM_MAX_RANK];
  bool rows;
  struct pass_extent has;

  gpuprim_step steps[GPUPRIM_MAX_STEPS];
  struct node *step_nodes[GPUPRIM_MAX_STEPS];
  int16_t last_user[GPUPRIM_MAX_STEPS + 1], earlier_user[GPUPRIM_MAX_STEPS], used[GPUPRIM_MAX_STEPS];
  struct pass_operand inputs[GPUPRIM_MAX_INPUTS], outputs[GPUPRIM_MAX_OUTPUTS];
  uint8_t input_steps[GPUPRIM_MAX_INPUTS];
  gpuprim_scalar scalars[GPUPRIM_MAX_SCALARS];
  struct frame frames[PASS_FRAMES];
  struct visit visits[PASS_VISITS];

  /* Of the node that is being added. */
  struct node *root, *obstacle;
  unsigned depth, steps_before;
  bool shares;
};

static inline bool is_at_hand(const struct node *node) { return !node_is_pending(node) || node->mark.done; }

/* Whether a reduction's results may come back to its elements within a pass. Columns lie side by side. */
bool suits_rows(uint64_t lines, uint64_t line_length, bool are_columns);

/* Starts a pass that stores `root`. It gives NULL, or an older pending node that has to be stored first. Either way
 * pass_end must follow. */
struct node *pass_begin(struct pass *pass, struct node *root);

/* Has it store another node too, if that fits and needs something that the pass has anyway. */
bool pass_join(struct pass *pass, struct node *node);

/* The same for a node that it computes. */
bool pass_keep(struct pass *pass, const struct visit *visit);

bool pass_stores(const struct pass *pass, const struct node *node);

/* The places that an operand takes in its node, for each element or, by its kind, for each line. */
void pass_window(const struct pass *pass, const struct pass_operand *operand, struct window *window);

void pass_end(struct pass *pass);

/* ---- frame.c ---- */

/* Each gives a frame's number, or -1 if the pass's shape cannot express it. */
int frame_through(struct pass *pass, int frame, const struct window *window);
int frame_of_lines(struct pass *pass);

/* Makes a fold's axes those of the pass, unless that has others. */
bool frame_fold(struct pass *pass, const struct node *fold);

bool frame_varies_along_lines(const struct pass *pass, int frame);

#endif
