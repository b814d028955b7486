/* One level of the pairwise order, for each operator and value type. */
#include "kernels/arithmetic/operators.h"
#include "kernels/cpu/expression/loops/template.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define FOLD(T, V, OP, op)                                                                                             \
  static inline FLATTENED void combine_##op##_##V(const void *left, const void *right, void *out, size_t count) {      \
    INDEPENDENT for (size_t i = 0; i < count; i++)((V *)out)[i] =                                                      \
        op##_##V(((const V *)left)[i], ((const V *)right)[i]);                                                         \
  }                                                                                                                    \
  static FLATTENED void pairs_##op##_##V(const void *restrict in, void *restrict out, size_t pairs, size_t width) {    \
    const V *from = in;                                                                                                \
    V *to = out;                                                                                                       \
    if (width == 1)                                                                                                    \
      for (size_t i = 0; i < pairs; i++)                                                                               \
        to[i] = op##_##V(from[2 * i], from[2 * i + 1]);                                                                \
    else                                                                                                               \
      for (; pairs--; from += 2 * width, to += width)                                                                  \
        combine_##op##_##V(from, from + width, to, width);                                                             \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Where the sign makes no difference, a signed type uses the unsigned one's. */
#define UNSIGNED_VALUES(X, ...) X(U32, u32, __VA_ARGS__) X(U64, u64, __VA_ARGS__)
/* clang-format off */
#define FOLDS(X)                                                                                                       \
  UNSIGNED_VALUES(X, SUM, sum) FLOAT_VALUES(X, SUM, sum) UNSIGNED_VALUES(X, PROD, prod)                                \
  ALL_VALUES(X, MIN, min) ALL_VALUES(X, MAX, max)                                                                      \
  UNSIGNED_VALUES(X, AND, and) UNSIGNED_VALUES(X, OR, or) UNSIGNED_VALUES(X, XOR, xor)
/* clang-format on */
FOLDS(FOLD)

#define ENTRY(T, V, OP, op) [GPUPRIM_##OP][GPUPRIM_##T] = {combine_##op##_##V, pairs_##op##_##V},

const struct fold_loops *OWN(fold_loops)(gpuprim_op op, gpuprim_type value) {
  static const struct fold_loops loops[][TYPE_END] = {FOLDS(ENTRY)};
  return &loops[op][loops[op][value].combine ? value : value == GPUPRIM_I32 ? GPUPRIM_U32 : GPUPRIM_U64];
}
