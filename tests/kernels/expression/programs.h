/* The steps of expressions for tests: written by hand, or made from a seed. */
#ifndef GPUPRIM_TESTS_KERNELS_EXPRESSION_PROGRAMS_H
#define GPUPRIM_TESTS_KERNELS_EXPRESSION_PROGRAMS_H

#include <gpuprim/gpuprim.h>

#define FORMS(X) X(MAP, map) X(REDUCE, reduce) X(ROWS, rows) X(SCAN, scan) X(SELECT, select) X(HISTOGRAM, histogram)
#define FORM_ENUMERATOR(enumerator, name) FORM_##enumerator,
enum form { FORMS(FORM_ENUMERATOR) FORM_COUNT };

static inline bool has_lines(enum form form) { return form >= FORM_REDUCE && form <= FORM_SCAN; }

struct program {
  enum form form;
  uint32_t count, input_count, output_count, scalar_count;
  uint32_t bins; /* that a histogram needs */
  gpuprim_step steps[GPUPRIM_MAX_STEPS];
  gpuprim_step inputs[GPUPRIM_MAX_INPUTS], outputs[GPUPRIM_MAX_OUTPUTS]; /* the step that names each */
  gpuprim_type scalars[GPUPRIM_MAX_SCALARS];
};

/* Each adds a step and returns its number. Operands and scalars get the next free number. */
unsigned put_step(struct program *program, unsigned code, gpuprim_type type, unsigned x, unsigned y, unsigned z);
unsigned put_read(struct program *program, gpuprim_step_kind kind, gpuprim_type type);
unsigned put_constant(struct program *program, gpuprim_type type, int value);
unsigned put_convert(struct program *program, unsigned x, gpuprim_type type);
unsigned put_call(struct program *program, gpuprim_fn fn, unsigned x, unsigned y, unsigned z);
unsigned put_fold(struct program *program, gpuprim_step_kind kind, unsigned x, gpuprim_op op, bool exclusive);
unsigned put_write(struct program *program, gpuprim_step_kind kind, unsigned x);
unsigned put_count(struct program *program, gpuprim_step_kind kind, unsigned x, gpuprim_type type);

static inline unsigned step_source_count(gpuprim_step step) {
  if (step.code > GPUPRIM_NO_FN)
    return gpuprim_fn_arity(step.code);
  return step.code >= GPUPRIM_STEP_CONVERT && step.code != GPUPRIM_STEP_STORE_KEPT;
}

static inline bool step_writes(gpuprim_step step) {
  return step.code >= GPUPRIM_STEP_STORE && step.code <= GPUPRIM_STEP_COUNT;
}

bool folds_with(gpuprim_op op, gpuprim_type type);

struct program random_program_of(enum form form, uint64_t seed);

/* What users write most, such as a sum or a softmax, which a back end is likeliest to have a way of its own for. */
enum { USUAL_PROGRAMS = 3 };
struct program usual_program(enum form form, unsigned number);

/* It has the most steps, inputs, outputs and live results, and as many reductions and rounds as the form allows. */
struct program widest_program(enum form form, gpuprim_type type);

#endif
