#include "kernels/cuda/scan/method.h"

/* The operators that only a method names. */
enum { GPUPRIM_RECURRENCE = GPUPRIM_XOR + 1, GPUPRIM_QUICK_RECURRENCE };

enum scan_method scan_method_of(gpuprim_op op, gpuprim_type accumulator, bool recurs, bool tries) {
#define PLACE(op, type) [GPUPRIM_##op][GPUPRIM_##type] = METHOD_##op##_##type,
  static const uint8_t methods[GPUPRIM_QUICK_RECURRENCE + 1][GPUPRIM_F64 + 1] = {SCAN_METHODS(PLACE)};
  const gpuprim_class class = gpuprim_type_class(accumulator);
  const bool wide = gpuprim_type_size(accumulator) == 8, compares = op == GPUPRIM_MIN || op == GPUPRIM_MAX;
  gpuprim_type type = wide ? GPUPRIM_U64 : GPUPRIM_U32;
  if (class == GPUPRIM_FLOATING)
    type = accumulator;
  else if (class == GPUPRIM_SIGNED && compares)
    type = wide ? GPUPRIM_I64 : GPUPRIM_I32;
  const int steps = tries && class == GPUPRIM_FLOATING ? GPUPRIM_QUICK_RECURRENCE : GPUPRIM_RECURRENCE;
  return methods[recurs ? steps : (int)op][type];
}

struct method_sizes scan_method_sizes(enum scan_method method) {
#define SIZES(first, last, ...) method <= (last) ? (struct method_sizes){__VA_ARGS__}:
  return METHOD_FAMILIES(SIZES)(struct method_sizes){0};
}
