/* The values that instructions start from, as a register holds them. */
#include "kernels/arithmetic/elements.h"
#include "kernels/expression/expression.h"
#include "kernels/scalar.h"

uint64_t value_bits(gpuprim_type type, uint64_t stored_bits) {
  return type == value_type(type) ? stored_bits : convert_bits(type, value_type(type), stored_bits);
}

uint64_t constant_bits(const struct instruction *constant) {
  return value_bits(constant->type, convert_bits(GPUPRIM_I16, constant->type, (uint16_t)constant->place));
}

uint64_t fold_identity(const struct instruction *fold) {
  return value_bits(fold->type, op_identity(fold->op, fold->type));
}
