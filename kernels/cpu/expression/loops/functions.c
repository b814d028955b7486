/* A loop for each row of INSTRUCTION_FUNCTIONS and each value type that it takes. */
#include "kernels/arithmetic/functions.h"

#include "kernels/cpu/expression/loops/template.h"
#include "kernels/expression/expression.h"

/* By what a row takes and gives: X(the enumerator of V, V, the result's type, the arguments' type, ...) */
#define SAME_TYPES(T, V, X, ...) X(T, V, V, V, __VA_ARGS__)
#define BOOL_TYPES(T, V, X, ...) X(T, V, u32, V, __VA_ARGS__)
#define FLOAT_TYPES(T, V, X, ...) X(T, V, V, u64, __VA_ARGS__)
#define TAKES_ANY(gives, ...) ALL_VALUES(gives##_TYPES, __VA_ARGS__)
#define TAKES_NUMBERS TAKES_ANY
#define TAKES_FLOATS(gives, ...) FLOAT_VALUES(gives##_TYPES, __VA_ARGS__)
#define TAKES_INTEGERS(gives, ...) WHOLE_VALUES(gives##_TYPES, __VA_ARGS__)
#define TAKES_BOOLS(gives, ...) gives##_TYPES(U32, u32, __VA_ARGS__)
#define TAKES_U64S(gives, ...) U64S_TO_##gives(__VA_ARGS__)
#define U64S_TO_SAME(...) SAME_TYPES(U64, u64, __VA_ARGS__)
#define U64S_TO_FLOAT(...) FLOAT_VALUES(FLOAT_TYPES, __VA_ARGS__)

#define CALL_1(function) function(x[i])
#define CALL_2(function) function(x[i], y[i])
#define CALL_3(function) function(x[i], y[i], z[i])

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define FIRST_TYPE(E, In) __typeof__(__builtin_choose_expr(FN_##E == FN_WHERE, (u32)0, (In)0))
#define LOOP(T, V, Out, In, E, name, arguments, cost)                                                                  \
  CHUNK_LOOP(each_##name##_##V, Out, FIRST_TYPE(E, In), In, arguments,                                                 \
             EACH_ELEMENT(cost, CALL_##arguments(fn_##name##_##V)))
#define LOOPS(E, name, arguments, takes, gives, cost) TAKES_##takes(gives, LOOP, E, name, arguments, cost)
INSTRUCTION_FUNCTIONS(LOOPS)

/* All of a chunk goes the usual way, in vectors, and its rare elements are then done again. */
#define USUAL_LOOP(T, V, name, arguments)                                                                              \
  CHUNK_LOOP(each_usual_##name##_##V, V, V, V, arguments, {                                                            \
    u32 is_rare[CHUNK];                                                                                                \
    u32 rare = 0;                                                                                                      \
    for (size_t i = 0; i < CHUNK; i++) {                                                                               \
      to[i] = CALL_##arguments(usual_##name##_##V);                                                                    \
      rare |= is_rare[i] = CALL_##arguments(is_rare_##name##_##V);                                                     \
    }                                                                                                                  \
    for (size_t i = 0; rare && i < CHUNK && i < count; i++)                                                            \
      if (is_rare[i])                                                                                                  \
        to[i] = CALL_##arguments(fn_##name##_##V);                                                                     \
  })
#define USUAL_LOOPS(E, name, arguments) FLOAT_VALUES(USUAL_LOOP, name, arguments)
FUNCTIONS_WITH_RARE_ARGUMENTS(USUAL_LOOPS)
/* NOLINTEND(bugprone-macro-parentheses) */

#define ENTRY(T, V, Out, In, name) [GPUPRIM_##T] = each_##name##_##V,
#define ROW(E, name, arguments, takes, gives, cost) [FN_##E - FN_WHERE] = {TAKES_##takes(gives, ENTRY, name)},
#define USUAL_CASE(E, name, arguments)                                                                                 \
  case FN_##E:                                                                                                         \
    return value == GPUPRIM_F32 ? each_usual_##name##_f32 : each_usual_##name##_f64;

element_loop *OWN(function_loop)(unsigned code, gpuprim_type value) {
  static element_loop *const loops[][TYPE_END] = {INSTRUCTION_FUNCTIONS(ROW)};
  switch (value == GPUPRIM_F32 || value == GPUPRIM_F64 ? code : FN_END) {
    FUNCTIONS_WITH_RARE_ARGUMENTS(USUAL_CASE)
  default:
    return loops[code - FN_WHERE][value];
  }
}
