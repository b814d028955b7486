/* Short ways to write an expression. */
#ifndef GPUPRIM_TESTS_SERVER_EXPRESSIONS_STEPS_H
#define GPUPRIM_TESTS_SERVER_EXPRESSIONS_STEPS_H

#include "tests/support/clients.h"

// clang-format off
#define STEP(KIND, TYPE, ...) {GPUPRIM_STEP_##KIND, GPUPRIM_##TYPE, {__VA_ARGS__}}
#define FN(NAME, TYPE, ...) {GPUPRIM_FN_##NAME, GPUPRIM_##TYPE, {__VA_ARGS__}}
#define COUNT_OF(type, ...) sizeof((const type[]){__VA_ARGS__}) / sizeof(type)

/* Members of a gpuprim_expression. */
#define LIST(items, count, type, ...) .items = (const type[]){__VA_ARGS__}, .count = COUNT_OF(type, __VA_ARGS__)
#define STEPS(...) LIST(steps, step_count, gpuprim_step, __VA_ARGS__)
#define INPUTS(...) LIST(inputs, input_count, gpuprim_operand, __VA_ARGS__)
#define OUTPUTS(...) LIST(outputs, output_count, gpuprim_operand, __VA_ARGS__)
#define SCALARS(...) LIST(scalars, scalar_count, gpuprim_scalar, __VA_ARGS__)
#define SHAPE(...) LIST(shape, rank, uint64_t, __VA_ARGS__)

#define EVALUATE(env, ...) gpuprim_evaluate(gpu, &(gpuprim_expression){__VA_ARGS__}, env)
#define SHAPED(view, ...) gpuprim_operand_of(view, COUNT_OF(uint64_t, __VA_ARGS__), (const uint64_t[]){__VA_ARGS__})

/* On i32. */
#define COPIES STEPS(STEP(INPUT, I32, 0), STEP(STORE, I32, 0, 0))
#define INDEXES STEPS(STEP(INDEX, I64, 0), STEP(CONVERT, I32, 0), STEP(STORE, I32, 1, 0))
#define REDUCES(OP) STEPS(STEP(INPUT, I32, 0), STEP(REDUCE, I32, 0, GPUPRIM_##OP), STEP(LINE_STORE, I32, 1, 0))
#define SELECTS_NONZERO STEPS(STEP(INPUT, I32, 0), STEP(CONVERT, BOOL, 0), STEP(KEEP, BOOL, 1), \
                              STEP(SELECT, I32, 0, 0), STEP(STORE_KEPT, I32, 0, 1))
#define COUNTS STEPS(STEP(INPUT, I32, 0), STEP(COUNT, I32, 0, 0))
// clang-format on

static inline gpuprim_operand flat(gpuprim_view view) { return gpuprim_operand_of(view, 0, NULL); }

/* first, first + 1... */
static inline gpuprim_operand indices(uint64_t first, uint64_t count) {
  return flat((gpuprim_view){NULL, GPUPRIM_I64, first, count});
}

#endif
