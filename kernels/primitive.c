#include "kernels/primitive.h"

#include "proto/error.h"

#include <inttypes.h>

struct operand *primitive_operand(const struct operation *operation, enum role role) {
  struct primitive *primitive = operation->primitive;
  const struct operand *const operands[ROLE_END] = {[ROLE_IN] = &operation->in,
                                                    [ROLE_OUT] = &operation->out,
                                                    [ROLE_SIDE] = &primitive->side,
                                                    [ROLE_SIDE_OUT] = &primitive->side_out,
                                                    [ROLE_COUNT] = &primitive->count,
                                                    [ROLE_LENGTH] = &primitive->length,
                                                    [ROLE_SIDE_LENGTH] = &primitive->side_length};
  return (struct operand *)operands[role];
}

struct layout primitive_axes(const struct operation *operation, enum role role) {
  const struct primitive *primitive = operation->primitive;
  if (primitive->has_axes)
    return primitive->axes[role - ROLE_IN];
  const uint64_t rows = primitive->settings.rows, length = primitive_operand(operation, role)->count / rows;
  return (struct layout){3, {rows, length, 1}, {(int64_t)length, 1, 1}};
}

uint64_t primitive_extent(const struct operation *operation) {
  const enum role bounded = primitive_views[operation->primitive->kind][ROLE_LENGTH].bounds;
  return primitive_operand(operation, bounded ? bounded : ROLE_IN)->count;
}

bool primitive_fills(const struct operation *operation, const struct operand *output) {
  const struct primitive *primitive = operation->primitive;
  EACH_ROLE (role)
    if (primitive_operand(operation, role) == output)
      return role == ROLE_COUNT || (primitive_views[primitive->kind][role].filled && !primitive->length.type);
  return false;
}

void primitive_explain(const struct operation *operation, struct error *error) {
  const struct primitive *primitive = operation->primitive;
  const bool gathers = primitive->kind == PRIMITIVE_GATHER;
  if (operation->failure >= PRIMITIVE_NO_ROOM)
    error_set(error, GPUPRIM_OUT_OF_RANGE,
              "there are %" PRIu64 " results, but %s has room for %" PRIu64
              ": make it larger, or set `truncate` to keep only the first",
              operation->failure - PRIMITIVE_NO_ROOM, primitive_views[primitive->kind][ROLE_OUT].quoted_key,
              operation->out.count);
  else if (operation->failure == PRIMITIVE_BAD_EDGES)
    error_set(error, GPUPRIM_INVALID, "`edges` must ascend, but one is below the one before it, or is NaN");
  else if (operation->failure == PRIMITIVE_NO_BIN)
    error_set(error, GPUPRIM_BAD_INDEX,
              "an element is outside the bins, which count the integers from 0 to %" PRIu64
              ": give more bins or a range, or set `truncate` to leave it out",
              operation->out.count - 1);
  else if (primitive->kind == PRIMITIVE_ARGSORT)
    error_set(error, GPUPRIM_BAD_INDEX, "an index in `order` names no element of `in`");
  else if (operation->failure == PRIMITIVE_NO_EXTREME)
    error_set(error, GPUPRIM_BAD_INDEX, "`length` leaves no element, so none is the %s",
              primitive->kind == PRIMITIVE_ARGMAX ? "greatest" : "least");
  else
    error_set(error, GPUPRIM_BAD_INDEX, "an index is out of range for the %" PRIu64 " elements of %s%s",
              (gathers ? operation->in.count : operation->out.count) / primitive->settings.rows,
              primitive->settings.rows > 1 ? "a row of " : "", gathers ? "`in`" : "`out`");
}
