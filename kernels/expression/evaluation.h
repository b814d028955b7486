/* One checked use of an expression: the elements that it runs over, and its operands.
 *
 * The axes are simplified. Those of extent 1 are gone, and those that continue each other in every operand are merged.
 * The `kept` ones come first and number the lines. They are sorted, so that the operands mostly lie closest along the
 * last of them. The rest run along a line, in the client's order. A map and a histogram have only kept axes, and a
 * selection none. Either group may be empty, and then counts as 1.
 *
 * An output overlaps nothing, except that a stored element may lie exactly on the same element of inputs. So all of an
 * element's inputs must be read, for every round, before any of its outputs is written. */
#ifndef GPUPRIM_KERNELS_EXPRESSION_EVALUATION_H
#define GPUPRIM_KERNELS_EXPRESSION_EVALUATION_H

#include "kernels/expression/expression.h"
#include "kernels/operand.h"

/* An evaluation's failures. The last has the number of selected elements added to it. */
enum { EVALUATION_NO_EXTREME = 1, EVALUATION_NO_BIN, EVALUATION_NO_ROOM };

struct evaluated {
  /* Its layout is NULL. The outputs of select, store_kept and count are contiguous, with `count` elements, which may be
   * none. An index has no type and no address. */
  struct operand operand;
  int64_t first;                /* the first element's place in its buffer, or an index's value there */
  int64_t strides[LAYOUT_RANK]; /* in elements, along the evaluation's axes; 0 along a line for one that is per line */
};

struct evaluation {
  const struct expression *expression;
  uint32_t rank, kept;
  uint64_t shape[LAYOUT_RANK];
  uint64_t lines, line_length; /* the products of both groups; only the second can be 0, and only with a reduction */
  bool in_place;               /* some output lies on an input */
  /* Absent, or one integer that is clamped to 0 to `full_length`. Axis `cut_axis` then has `cut_unit` times that many
   * places, and is the first of its group. What lies beyond is left as it is. */
  struct operand length;
  uint64_t full_length, cut_unit;
  uint32_t cut_axis;
  const uint64_t *scalars;    /* the low bytes of each hold a value of its instruction's value type */
  struct evaluated *operands; /* the inputs, and then the outputs */
};

static inline uint64_t evaluation_elements(const struct evaluation *evaluation) {
  return evaluation->lines * evaluation->line_length;
}

/* Whether loading and storing an element may change its bits: a bool above 1, or the NaN of a half. */
static inline bool changes_in_passing(gpuprim_type type) {
  return type == GPUPRIM_BOOL || type == GPUPRIM_F16 || type == GPUPRIM_BF16;
}

static inline uint32_t evaluation_operand_count(const struct evaluation *evaluation) {
  return evaluation->expression->input_count + evaluation->expression->output_count;
}

#ifdef __cplusplus
extern "C" {
#endif

/* Takes the client's axes, which `rank`, `shape` and the strides hold, with `lines` and `line_length` set. Bit i of
 * `line_axes` is set if axis i runs along a line. */
void evaluation_simplify(struct evaluation *evaluation, uint32_t line_axes);

/* How far an operand's first element lies above its lowest. */
uint64_t evaluation_lead(const struct evaluation *evaluation, const struct evaluated *operand);

/* What its operands take of the bandwidth, where memory comes in whole lines. An element that repeats counts once. */
uint64_t evaluation_traffic_bytes(const struct evaluation *evaluation, uint64_t line_bytes);

gpuprim_status evaluation_explain(const struct evaluation *evaluation, uint64_t failure, struct error *error);

#ifdef __cplusplus
}
#endif

#endif
