/* Every function, conversion and fold on every type that it takes, over all pairs of edge values. */
#include "tests/kernels/expression/compiled.h"
#include "tests/kernels/expression/elements.h"
#include "tests/kernels/scan/support.h"

#define FN_ROW(enumerator, ...) GPUPRIM_FN_##enumerator,
static const gpuprim_fn functions[] = {GPUPRIM_FUNCTIONS(FN_ROW)};

enum { PAIRS = EDGES * EDGES };

struct sweep {
  void (*try)(const struct program *program, struct shape shape, uint64_t seed, struct trial_options options);
  uint64_t count; /* of elements, which are random after the pairs */
  gpuprim_type type;
  uint64_t seed;
  struct program program;
};

/* Its first four steps are three inputs and a condition. */
static void start_program(struct sweep *sweep) {
  sweep->program = (struct program){.form = FORM_MAP};
  for (int i = 0; i < 4; i++)
    put_read(&sweep->program, GPUPRIM_STEP_INPUT, i < 3 ? sweep->type : GPUPRIM_BOOL);
}

static void flush(struct sweep *sweep) {
  if (sweep->program.output_count)
    sweep->try(&sweep->program, (struct shape){1, 0, {sweep->count}}, sweep->seed++,
               (struct trial_options){gpu, .is_tidy = true, .sweeps = true});
  start_program(sweep);
}

static void store(struct sweep *sweep, unsigned x) {
  put_write(&sweep->program, GPUPRIM_STEP_STORE, x);
  if (sweep->program.output_count == GPUPRIM_MAX_OUTPUTS)
    flush(sweep);
}

static void sweep_type(struct sweep sweep) {
  struct program *program = &sweep.program;
  sweep.seed = 60000 + (uint64_t)100 * sweep.type;
  start_program(&sweep);
  for (const gpuprim_fn *fn = functions; fn < functions + LENGTH(functions); fn++) {
    if (gpuprim_fn_result(*fn, sweep.type))
      store(&sweep, *fn == GPUPRIM_FN_WHERE ? put_call(program, *fn, 3, 0, 1) : put_call(program, *fn, 0, 1, 2));
    if (sweep.type == GPUPRIM_U64 && is_float(gpuprim_fn_result(*fn, sweep.type)))
      store(&sweep, put_step(program, *fn, GPUPRIM_F32, 0, 1, 0));
  }
  for (gpuprim_type to = GPUPRIM_BOOL; to <= GPUPRIM_F64; to++)
    store(&sweep, put_convert(program, 0, to));
  store(&sweep, 0);
  flush(&sweep);
}

TestSuite(sweep, .timeout = 280);

/* The first size is merged with other requests on a GPU, and the second is not. */
Test(sweep, every_function_and_conversion_gives_the_same_bits_on_every_type) {
  scan_connect();
  for (gpuprim_type type = GPUPRIM_BOOL; type <= GPUPRIM_F64; type++) {
    sweep_type((struct sweep){trial_run, PAIRS + 1000, .type = type});
    if (testing_on_gpu() && test_scale() >= 1)
      sweep_type((struct sweep){trial_run, 100001, .type = type});
  }
  scan_disconnect();
}

Test(sweep, so_it_does_when_it_is_compiled) {
  static const gpuprim_type types[] = {GPUPRIM_I8, GPUPRIM_F32, GPUPRIM_F64, GPUPRIM_U64, GPUPRIM_I32, GPUPRIM_F16};
  compiling_start();
  for (size_t i = 0; i < scaled_elements(LENGTH(types)); i++)
    sweep_type((struct sweep){compiling_send, 80001, .type = types[i]});
  compiling_stop();
}

/* Lines of two hold the pairs of edges. Longer ones are mostly small numbers, so that their folds keep changing. */
Test(sweep, every_operator_folds_every_type) {
  static const struct shape shapes[] = {{2, 2, {PAIRS, 2}}, {2, 2, {40, 21}}, {2, 1, {300, 5}}, {1, 1, {9001}}};
  scan_connect();
  uint64_t seed = 70000;
  for (gpuprim_type type = GPUPRIM_BOOL; type <= GPUPRIM_F64; type++)
    for (gpuprim_op op = GPUPRIM_SUM; op <= GPUPRIM_XOR; op++)
      for (size_t i = 0; i < 2 * LENGTH(shapes) && folds_with(op, type); i++, seed++) {
        const bool scans = i % 2, pairs = i < 2;
        struct program whole = {.form = scans ? FORM_SCAN : FORM_REDUCE}, *program = &whole;
        unsigned x = put_read(program, pairs ? GPUPRIM_STEP_LINE_INPUT : GPUPRIM_STEP_INPUT, type);
        if (pairs) {
          const unsigned y = put_read(program, GPUPRIM_STEP_LINE_INPUT, type);
          const unsigned index = put_read(program, GPUPRIM_STEP_INDEX, GPUPRIM_I64);
          const unsigned odd =
              put_call(program, GPUPRIM_FN_BITWISE_AND, index, put_constant(program, GPUPRIM_I64, 1), 0);
          x = put_call(program, GPUPRIM_FN_WHERE, put_convert(program, odd, GPUPRIM_BOOL), x, y);
        }
        x = put_fold(program, scans ? GPUPRIM_STEP_SCAN : GPUPRIM_STEP_REDUCE, x, op, scans && !pairs && seed % 3 == 0);
        put_write(program, scans ? GPUPRIM_STEP_STORE : GPUPRIM_STEP_LINE_STORE, x);
        put_write(program, scans ? GPUPRIM_STEP_STORE : GPUPRIM_STEP_LINE_STORE, put_convert(program, x, GPUPRIM_F64));
        if (is_float(type) || seed % 101 < scaled_elements(101))
          trial_run(program, shapes[i / 2], seed, (struct trial_options){gpu, .is_tidy = true, .sweeps = pairs});
      }
  scan_disconnect();
}

/* A GPU gives those to its built-in scans, whose NaNs must then be settled. */
Test(sweep, every_operator_scans_one_long_array_with_no_other_step) {
  static const gpuprim_type types[][2] = {{GPUPRIM_U8, GPUPRIM_U8},   {GPUPRIM_I32, GPUPRIM_I32},
                                          {GPUPRIM_I32, GPUPRIM_I64}, {GPUPRIM_U64, GPUPRIM_U64},
                                          {GPUPRIM_F32, GPUPRIM_F32}, {GPUPRIM_F64, GPUPRIM_F64}};
  scan_connect();
  uint64_t seed = 80000;
  for (size_t i = 0; i < LENGTH(types); i++)
    for (gpuprim_op op = GPUPRIM_SUM; op <= GPUPRIM_XOR && folds_with(op, types[i][1]); op++)
      for (int sweeps = 0; sweeps <= is_float(types[i][1]); sweeps++, seed++) {
        struct program program = {.form = FORM_SCAN};
        const unsigned x = put_convert(&program, put_read(&program, GPUPRIM_STEP_INPUT, types[i][0]), types[i][1]);
        put_write(&program, GPUPRIM_STEP_STORE, put_fold(&program, GPUPRIM_STEP_SCAN, x, op, seed % 3 == 0));
        trial_run(&program, (struct shape){1, 1, {(1 << 18) + seed % 100}}, seed,
                  (struct trial_options){gpu, .is_tidy = true, .sweeps = sweeps});
      }
  scan_disconnect();
}
