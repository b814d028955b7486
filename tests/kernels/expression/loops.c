/* The other tests reach only the CPU's fastest loops. Those for older processors must give the same bits. */
#include "kernels/cpu/expression/loops/loops.h"

#include "kernels/expression/expression.h"
#include "tests/kernels/expression/elements.h"
#include "tests/kernels/expression/programs.h"
#include "tests/kernels/scan/support.h"

enum { PAIRS = EDGES * EDGES, COUNT = PAIRS + 1001 };

static uint64_t arrays[3][COUNT], portable[COUNT], fastest[COUNT];

/* A bool is a word of 0 or 1. */
static void fill(unsigned number, gpuprim_type type, bool is_bool) {
  const size_t size = gpuprim_type_size(type);
  elements_random(type, arrays[number], COUNT, 4, number == 1, number);
  for (unsigned i = 0; i < PAIRS && number < 2; i++)
    element_put(arrays[number], size, i, element_edge(type, number ? i / EDGES : i % EDGES));
  for (unsigned i = 0; i < COUNT && is_bool; i++)
    element_put(arrays[number], size, i, i >> number & 1);
}

static void expect_alike(gpuprim_type type, size_t count, const char *name, gpuprim_type from) {
  const size_t wrong = reference_first_difference(type, portable, fastest, count);
  if (wrong < count)
    cr_expect_fail("%s from %s to %s differs at %zu", name, gpuprim_type_name(from), gpuprim_type_name(type), wrong);
}

static void compare(element_loop *one, element_loop *other, gpuprim_type type, const char *name, gpuprim_type from) {
  const struct values sources[] = {{arrays[0], SIZE_MAX}, {arrays[1], SIZE_MAX}, {arrays[2], SIZE_MAX}};
  one(portable, sources, COUNT);
  other(fastest, sources, COUNT);
  expect_alike(type, COUNT, name, from);
}

static void compare_functions(gpuprim_type type) {
  for (gpuprim_fn fn = GPUPRIM_FN_WHERE; gpuprim_fn_arity(fn); fn++) {
    const gpuprim_type result = value_type(gpuprim_fn_result(fn, type));
    if (!result)
      continue;
    for (unsigned k = 0; k < gpuprim_fn_arity(fn); k++) {
      const bool is_bool = type == GPUPRIM_BOOL || (fn == GPUPRIM_FN_WHERE && !k);
      fill(k, is_bool ? GPUPRIM_U32 : type, is_bool);
    }
    for (gpuprim_type to = type == GPUPRIM_U64 && is_float(result) ? GPUPRIM_F32 : result; to <= result; to++) {
      const gpuprim_type value = is_float(to) ? to : value_type(type);
      compare(portable_function_loop(fn, value), function_loop(fn, value), to, gpuprim_step_name(fn), type);
    }
  }
}

static void compare_conversions_and_folds(gpuprim_type type) {
  fill(0, type, false);
  fill(1, type, false);
  for (gpuprim_type to = GPUPRIM_BOOL; to <= GPUPRIM_F64; to++) {
    compare(portable_conversion_loop(type, to), conversion_loop(type, to), value_type(to), "a conversion", type);
    if (to != type && value_type(to) == type) {
      compare(portable_narrowing_loop(to), narrowing_loop(to), to, "a store", type);
      compare(portable_widening_loop(to), widening_loop(to), type, "a load", to);
    }
  }
  for (gpuprim_op op = GPUPRIM_SUM; op <= GPUPRIM_XOR; op++)
    for (size_t width = 1; width <= EDGES && folds_with(op, type); width *= EDGES) {
      portable_fold_loops(op, type)->pairs(arrays[width > 1], portable, PAIRS / 2 / width, width);
      fold_loops(op, type)->pairs(arrays[width > 1], fastest, PAIRS / 2 / width, width);
      expect_alike(type, PAIRS / 2, gpuprim_op_name(op), type);
    }
}

TestSuite(loops, .timeout = 280);

Test(loops, those_for_any_processor_give_the_bits_of_the_fastest) {
  if (function_loop(FN_ADD, GPUPRIM_F32) == portable_function_loop(FN_ADD, GPUPRIM_F32))
    cr_skip_test("this processor has only one kind");
  compare_functions(GPUPRIM_BOOL);
  for (gpuprim_type type = GPUPRIM_BOOL; type <= GPUPRIM_F64; type++)
    if (type == value_type(type)) {
      compare_functions(type);
      compare_conversions_and_folds(type);
    }
}
