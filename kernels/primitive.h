/* A checked primitive, beside its operation's `in` and `out`. docs/primitives.md says what each one means.
 *
 * The server has made sure that its views meet the rules of its row in proto/primitives.h. Unlike other operations, a
 * primitive reaches the back end even if its views are empty. */
#ifndef GPUPRIM_KERNELS_PRIMITIVE_H
#define GPUPRIM_KERNELS_PRIMITIVE_H

#include "kernels/arithmetic/bins.h"
#include "kernels/operation.h"
#include "proto/primitives.h"

struct error;

struct primitive {
  enum primitive_kind kind;
  struct operand side, side_out, count, length, side_length; /* by their roles */
  struct primitive_settings settings; /* `rows` divides the counts. With a length it is 1, but for a gather with axes */
  bool in_place;                      /* some output lies on its input */
  enum binning binning;               /* of a histogram */
  struct even_bins even;              /* of its range */
  struct wide_range wide;
  bool has_axes;                               /* then `rows` is the product of the outer and the inner extent */
  struct layout axes[ROLE_SIDE - ROLE_IN + 1]; /* for primitive_axes */
};

/* The most elements of a view whose places take four bytes. */
#define MOST_PLACES ((uint64_t)INT32_MAX)

static inline struct column column_of(const struct operand *operand) {
  return (struct column){operand->address, operand->count, operand->type, format_of(operand->type)};
}

struct operand *primitive_operand(const struct operation *operation, enum role role);

/* The shape and the strides of `in`, `out` or `side` as [outer][along a row][inner]. */
struct layout primitive_axes(const struct operation *operation, enum role role);

/* The count that `length` is clamped to. */
uint64_t primitive_extent(const struct operation *operation);

/* Whether it writes all of `output`, whatever the data is. */
bool primitive_fills(const struct operation *operation, const struct operand *output);

/* Turns an operation's failure into words. */
void primitive_explain(const struct operation *operation, struct error *error);

#endif
