#include "kernels/lang/integer.h"

#define SPELLING(enumerator, spelling, precedence) spelling,
const char *const operation_spellings[] = {OPERATIONS(SPELLING)};

const struct range type_ranges[] = {
    [GPUPRIM_BOOL] = {0, 1},
    [GPUPRIM_I8] = {INT8_MIN, INT8_MAX},
    [GPUPRIM_I16] = {INT16_MIN, INT16_MAX},
    [GPUPRIM_I32] = {INT32_MIN, INT32_MAX},
    [GPUPRIM_I64] = {INT64_MIN, INT64_MAX},
    [GPUPRIM_U8] = {0, UINT8_MAX},
    [GPUPRIM_U16] = {0, UINT16_MAX},
    [GPUPRIM_U32] = {0, UINT32_MAX},
    [GPUPRIM_U64] = {0, UINT64_MAX},
    /* Nothing is known of a float. */
    [GPUPRIM_F16] = {INT64_MIN, UINT64_MAX},
    [GPUPRIM_BF16] = {INT64_MIN, UINT64_MAX},
    [GPUPRIM_F32] = {INT64_MIN, UINT64_MAX},
    [GPUPRIM_F64] = {INT64_MIN, UINT64_MAX},
};

wide integer_wrap(wide value, gpuprim_type type) {
  if (type == GPUPRIM_BOOL)
    return value != 0;
  const struct range range = type_ranges[type];
  return ((value - range.least) & (range.most - range.least)) + range.least;
}

wide integer_apply(enum operation_code operation, wide left, wide right, gpuprim_type type) {
  const unsigned shift = (unsigned)right & (type_ranges[type].most > UINT32_MAX ? 63 : 31);
  switch (operation) {
  case MULTIPLY:
    return integer_wrap((wide)(int64_t)left * (int64_t)right, type);
  case DIVIDE:
    return right ? integer_wrap(left / right, type) : 0;
  case REMAINDER:
    return right ? left % right : left;
  case ADD:
    return integer_wrap(left + right, type);
  case SUBTRACT:
    return integer_wrap(left - right, type);
  case SHIFT_LEFT:
    return integer_wrap((wide)(uint64_t)left << shift, type);
  case SHIFT_RIGHT:
    return left >> shift;
  case BIT_AND:
    return left & right;
  case BIT_XOR:
    return left ^ right;
  case BIT_OR:
    return left | right;
  case LESS:
    return left < right;
  case LESS_EQUAL:
    return left <= right;
  case GREATER:
    return left > right;
  case GREATER_EQUAL:
    return left >= right;
  case EQUAL:
    return left == right;
  default:
    return left != right;
  }
}
