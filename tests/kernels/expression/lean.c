/* Expressions for a GPU's lean interpreter. One step that it lacks sends a whole program to the general one, so these
 * programs are short. */
#include "tests/kernels/expression/elements.h"
#include "tests/kernels/expression/trial.h"
#include "tests/kernels/scan/support.h"

#define FN_ROW(enumerator, ...) GPUPRIM_FN_##enumerator,
static const gpuprim_fn functions[] = {GPUPRIM_FUNCTIONS(FN_ROW)};
static const gpuprim_type types[] = {GPUPRIM_F32, GPUPRIM_I32, GPUPRIM_U32, GPUPRIM_F64, GPUPRIM_I64, GPUPRIM_U64};

enum { UNMERGED = 66000, X = 0, Y, SCALAR };

static struct program start_program(gpuprim_type type) {
  struct program program = {.form = FORM_MAP};
  put_read(&program, GPUPRIM_STEP_INPUT, type);
  put_read(&program, GPUPRIM_STEP_INPUT, type);
  put_read(&program, GPUPRIM_STEP_SCALAR, type);
  return program;
}

/* A reduction is never merged, however small. */
static void sweep(struct program *program, uint64_t seed) {
  const struct trial_options options = {gpu, .is_tidy = true, .sweeps = true};
  if (testing_on_gpu() && test_scale() >= 1)
    trial_run(program, (struct shape){1, 0, {UNMERGED + 1}}, seed, options);
  program->form = FORM_REDUCE;
  put_write(program, GPUPRIM_STEP_LINE_STORE, put_fold(program, GPUPRIM_STEP_REDUCE, X, GPUPRIM_MAX, false));
  trial_run(program, (struct shape){1, 1, {EDGES * EDGES + 101}}, seed, options);
}

TestSuite(lean, .init = scan_connect, .fini = scan_disconnect, .timeout = 280);

Test(lean, every_function_and_conversion_follows_the_definition_by_itself) {
  uint64_t seed = 80000;
  for (const gpuprim_type *type = types; type < types + LENGTH(types); type++) {
    for (const gpuprim_fn *fn = functions; fn < functions + LENGTH(functions); fn++) {
      if (!gpuprim_fn_result(*fn, *type))
        continue;
      struct program program = start_program(*type);
      const unsigned first = *fn == GPUPRIM_FN_WHERE ? put_call(&program, GPUPRIM_FN_LESS, X, Y, 0) : X;
      put_write(&program, GPUPRIM_STEP_STORE, put_call(&program, *fn, first, Y, SCALAR));
      if (gpuprim_fn_arity(*fn) > 1)
        put_write(&program, GPUPRIM_STEP_STORE, put_call(&program, *fn, first, SCALAR, Y));
      if (gpuprim_fn_arity(*fn) == 2)
        put_write(&program, GPUPRIM_STEP_STORE, put_call(&program, *fn, SCALAR, Y, 0));
      sweep(&program, seed++);
    }
    for (gpuprim_type to = GPUPRIM_BOOL; to <= GPUPRIM_F64; to++) {
      struct program program = start_program(*type);
      put_write(&program, GPUPRIM_STEP_STORE, put_convert(&program, X, to));
      sweep(&program, seed++);
    }
  }
}

/* Tests of inputs and of computed values, with the scalar on either side, and some whose results are used again. */
Test(lean, conditions_of_several_tests_follow_the_definition) {
  static const gpuprim_fn tests[] = {GPUPRIM_FN_LESS, GPUPRIM_FN_LESS_EQUAL, GPUPRIM_FN_GREATER,
                                     GPUPRIM_FN_GREATER_EQUAL, GPUPRIM_FN_NOT_EQUAL};
  for (uint64_t seed = 85000; seed < 85000 + 20 * LENGTH(types); seed++) {
    uint64_t dice = seed;
    struct program whole = start_program(types[seed % LENGTH(types)]), *program = &whole;
    unsigned kept = put_call(program, GPUPRIM_FN_NOT_EQUAL, X, Y, 0), test = kept, x = X;
    for (uint64_t left = 1 + below(&dice, 3); left; left--) {
      x = one_in(&dice, 3) ? put_call(program, GPUPRIM_FN_ADD, x, Y, 0) : one_in(&dice, 2) ? X : Y;
      const bool turns = one_in(&dice, 2), swaps = one_in(&dice, 2);
      test = put_call(program, tests[below(&dice, LENGTH(tests))], turns ? SCALAR : x, turns ? x : SCALAR, 0);
      kept = put_call(program, GPUPRIM_FN_LOGICAL_AND, swaps ? test : kept, swaps ? kept : test, 0);
    }
    put_write(program, GPUPRIM_STEP_STORE, kept);
    put_write(program, GPUPRIM_STEP_STORE, one_in(&dice, 3) ? test : one_in(&dice, 2) ? x : kept);
    sweep(program, seed);
  }
}

/* where(x < y, x * s + y, y), with a second, narrower result. */
static struct program filter(enum form form, gpuprim_type type, uint64_t *dice) {
  struct program whole = start_program(type), *program = &whole;
  const unsigned less = put_call(program, GPUPRIM_FN_LESS, X, Y, 0);
  const unsigned sum = put_call(program, GPUPRIM_FN_ADD, put_call(program, GPUPRIM_FN_MULTIPLY, X, SCALAR, 0), Y, 0);
  unsigned x = put_call(program, GPUPRIM_FN_WHERE, less, sum, Y);
  program->form = form;
  if (form != FORM_MAP) {
    gpuprim_op op;
    do
      op = one_in(dice, 2) ? GPUPRIM_SUM : (gpuprim_op)(GPUPRIM_SUM + below(dice, GPUPRIM_XOR - GPUPRIM_SUM + 1));
    while (!folds_with(op, type));
    const unsigned total = put_fold(program, GPUPRIM_STEP_REDUCE, x, op, false);
    const unsigned of_line = put_read(program, GPUPRIM_STEP_LINE_INPUT, type);
    put_write(program, GPUPRIM_STEP_LINE_STORE, put_call(program, GPUPRIM_FN_SUBTRACT, total, of_line, 0));
    x = put_call(program, GPUPRIM_FN_SUBTRACT, x, form == FORM_ROWS ? total : of_line, 0);
  }
  put_write(program, GPUPRIM_STEP_STORE, x);
  put_write(program, GPUPRIM_STEP_STORE,
            one_in(dice, 2) ? less
                            : put_convert(program, x,
                                          type == GPUPRIM_F32   ? GPUPRIM_F16
                                          : type == GPUPRIM_F64 ? GPUPRIM_F32
                                                                : GPUPRIM_I16));
  return whole;
}

Test(lean, maps_reductions_and_rows_follow_it_on_any_view) {
  static const uint64_t lengths[] = {3, 8, 9, 16, 17, 100, 512, 516, 2050, 4096, 4100, UNMERGED};
  for (uint64_t number = 0; number < 3 * LENGTH(lengths) * 2 + scaled_trials(60); number++) {
    uint64_t seed = 90000 + number, dice = seed;
    const enum form form = (enum form[]){FORM_MAP, FORM_REDUCE, FORM_ROWS}[number % 3];
    const uint64_t length = lengths[number / 3 % LENGTH(lengths)];
    const uint64_t lines = 1 + (form == FORM_MAP ? UNMERGED - 1 : below(&dice, 20000)) / length;
    const struct program program =
        filter(form, one_in(&dice, 2) ? GPUPRIM_F32 : types[below(&dice, LENGTH(types))], &dice);
    struct shape shape =
        one_in(&dice, 2) ? (struct shape){2, 2, {lines, length}} : (struct shape){2, 1, {length, lines}};
    shape.axes = has_lines(form) ? shape.axes : 0;
    trial_run(&program, shape, seed, (struct trial_options){gpu, .is_tidy = one_in(&dice, 4)});
  }
}
