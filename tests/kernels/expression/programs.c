/* A random program grows chains of functions, whose other arguments are leaves or earlier steps. What is folded is kept
 * finite and changing, since a sum that has met a NaN shows no more faults. */
#include "tests/kernels/expression/programs.h"

#include "tests/kernels/scan/support.h"

#include <sys/param.h>

static gpuprim_type type_of(const struct program *program, unsigned step) { return program->steps[step].type; }

unsigned put_step(struct program *program, unsigned code, gpuprim_type type, unsigned x, unsigned y, unsigned z) {
  const gpuprim_step step = {(uint8_t)code, (uint8_t)type, {(uint8_t)x, (uint8_t)y, (uint8_t)z}};
  if (program->count == GPUPRIM_MAX_STEPS)
    cr_assert_fail("a test's program is too long");
  if (step_writes(step))
    program->outputs[program->output_count++] = step;
  program->steps[program->count] = step;
  return program->count++;
}

unsigned put_read(struct program *program, gpuprim_step_kind kind, gpuprim_type type) {
  const bool is_scalar = kind == GPUPRIM_STEP_SCALAR;
  const unsigned step = put_step(program, kind, type, is_scalar ? program->scalar_count : program->input_count, 0, 0);
  if (is_scalar)
    program->scalars[program->scalar_count++] = type;
  else
    program->inputs[program->input_count++] = program->steps[step];
  return step;
}

unsigned put_constant(struct program *program, gpuprim_type type, int value) {
  return put_step(program, GPUPRIM_STEP_CONSTANT, type, (unsigned)value & 0xff, (unsigned)value >> 8 & 0xff, 0);
}

unsigned put_convert(struct program *program, unsigned x, gpuprim_type type) {
  return put_step(program, GPUPRIM_STEP_CONVERT, type, x, 0, 0);
}

unsigned put_call(struct program *program, gpuprim_fn fn, unsigned x, unsigned y, unsigned z) {
  const unsigned arity = gpuprim_fn_arity(fn);
  return put_step(program, fn, gpuprim_fn_result(fn, type_of(program, fn == GPUPRIM_FN_WHERE ? y : x)), x,
                  arity > 1 ? y : 0, arity > 2 ? z : 0);
}

unsigned put_fold(struct program *program, gpuprim_step_kind kind, unsigned x, gpuprim_op op, bool exclusive) {
  return put_step(program, kind, type_of(program, x), x, op, exclusive);
}

unsigned put_count(struct program *program, gpuprim_step_kind kind, unsigned x, gpuprim_type type) {
  return put_step(program, kind, type, x, program->output_count, 0);
}

unsigned put_write(struct program *program, gpuprim_step_kind kind, unsigned x) {
  return put_count(program, kind, x, type_of(program, x));
}

bool folds_with(gpuprim_op op, gpuprim_type type) {
  if (op == GPUPRIM_MIN || op == GPUPRIM_MAX || op == GPUPRIM_SUM)
    return type != GPUPRIM_F16 && type != GPUPRIM_BF16 && (type != GPUPRIM_BOOL || op != GPUPRIM_SUM);
  return !is_float(type) && (type != GPUPRIM_BOOL || op != GPUPRIM_PROD);
}

#define CALL(NAME, ...) CALL_WITH(NAME, __VA_ARGS__, 0, 0, 0)
#define CALL_WITH(NAME, x, y, z, ...) put_call(program, GPUPRIM_FN_##NAME, x, y, z)
#define READ(KIND, type) put_read(program, GPUPRIM_STEP_##KIND, type)
#define WRITE(KIND, x) put_write(program, GPUPRIM_STEP_##KIND, x)
#define REDUCE(x, OP) put_fold(program, GPUPRIM_STEP_REDUCE, x, GPUPRIM_##OP, false)

#define FN_ROW(enumerator, ...) GPUPRIM_FN_##enumerator,
static const gpuprim_fn functions[] = {GPUPRIM_FUNCTIONS(FN_ROW)};

enum { SOME_INPUTS = 7 };

/* Calls that draw a number stand in statements of their own, since C does not order arguments. */
struct grower {
  struct program program;
  uint64_t dice;
  unsigned palette;
  bool on_lines;       /* what grows has one value for each line */
  unsigned most_round; /* of the earlier steps that it may use */
};

static gpuprim_type any_type(struct grower *grower) {
  static const gpuprim_type words[] = {GPUPRIM_F32, GPUPRIM_I32, GPUPRIM_U32};
  return grower->palette < 3    ? GPUPRIM_F32
         : grower->palette == 3 ? GPUPRIM_F64
         : grower->palette == 4 ? words[below(&grower->dice, LENGTH(words))]
                                : (gpuprim_type)(1 + below(&grower->dice, GPUPRIM_F64));
}

static unsigned as_type(struct program *program, unsigned x, gpuprim_type type) {
  return type_of(program, x) == type ? x : put_convert(program, x, type);
}

static bool may_use(const struct grower *grower, unsigned number) {
  const gpuprim_step *steps = grower->program.steps;
  unsigned rounds[GPUPRIM_MAX_STEPS] = {0};
  bool of_elements[GPUPRIM_MAX_STEPS] = {0};
  for (unsigned i = 0; i <= number; i++) {
    const unsigned code = steps[i].code;
    of_elements[i] = code == GPUPRIM_STEP_INPUT || code == GPUPRIM_STEP_INDEX || code == GPUPRIM_STEP_SCAN;
    for (unsigned k = 0; k < step_source_count(steps[i]); k++) {
      rounds[i] = MAX(rounds[i], rounds[steps[i].arguments[k]] + (code == GPUPRIM_STEP_REDUCE));
      of_elements[i] |= of_elements[steps[i].arguments[k]] && code != GPUPRIM_STEP_REDUCE;
    }
  }
  return !step_writes(steps[number]) && steps[number].code != GPUPRIM_STEP_KEEP &&
         rounds[number] <= grower->most_round && !(grower->on_lines && of_elements[number]);
}

static unsigned argument(struct grower *grower, gpuprim_type type) {
  struct program *program = &grower->program;
  const size_t choice = below(&grower->dice, 16), earlier = below(&grower->dice, program->count + 1);
  if (choice < 6 && earlier < program->count && may_use(grower, (unsigned)earlier)) {
    const gpuprim_step step = program->steps[earlier];
    const bool reads_again = !choice && step.code <= GPUPRIM_STEP_SCALAR;
    return as_type(program,
                   reads_again ? put_step(program, step.code, step.type, step.arguments[0], 0, 0) : (unsigned)earlier,
                   type);
  }
  if (choice < 12 && program->input_count < SOME_INPUTS) {
    if (grower->on_lines || (has_lines(program->form) && one_in(&grower->dice, 6)))
      return READ(LINE_INPUT, type);
    return one_in(&grower->dice, 8) ? as_type(program, READ(INDEX, GPUPRIM_I64), type) : READ(INPUT, type);
  }
  if (choice < 14 && program->scalar_count < GPUPRIM_MAX_SCALARS)
    return one_in(&grower->dice, 4) && type != GPUPRIM_BOOL ? CALL(SQUARE, READ(SCALAR, type)) : READ(SCALAR, type);
  const uint64_t bits = random_next(&grower->dice);
  return put_constant(program, type, one_in(&grower->dice, 6) ? (int16_t)bits : (int)(bits % 9) - 2);
}

static unsigned condition(struct grower *grower, unsigned x) {
  struct program *program = &grower->program;
  const gpuprim_fn fn = GPUPRIM_FN_NOT_EQUAL + (gpuprim_fn)below(&grower->dice, 5);
  return put_call(program, fn, x, argument(grower, type_of(program, x)), 0);
}

static unsigned grow_once(struct grower *grower, unsigned x) {
  static const gpuprim_fn usual[] = {GPUPRIM_FN_ADD, GPUPRIM_FN_SUBTRACT, GPUPRIM_FN_MULTIPLY, GPUPRIM_FN_DIVIDE};
  struct program *program = &grower->program;
  const gpuprim_type type = type_of(program, x);
  gpuprim_fn fn;
  do
    fn = one_in(&grower->dice, 2) ? usual[below(&grower->dice, LENGTH(usual))]
                                  : functions[below(&grower->dice, LENGTH(functions))];
  while (!gpuprim_fn_result(fn, type));
  unsigned arguments[3] = {0};
  const unsigned arity = gpuprim_fn_arity(fn), own = (unsigned)below(&grower->dice, arity);
  for (unsigned k = 0; k < arity; k++)
    arguments[k] = fn == GPUPRIM_FN_WHERE && !k ? condition(grower, x) : k == own ? x : argument(grower, type);
  const unsigned y = put_call(program, fn, arguments[0], arguments[1], arguments[2]);
  if (type == GPUPRIM_U64 && is_float(type_of(program, y)) && one_in(&grower->dice, 2))
    program->steps[y].type = GPUPRIM_F32;
  if (type_of(program, y) == GPUPRIM_BOOL && !one_in(&grower->dice, 6))
    return CALL(WHERE, y, argument(grower, type), x);
  return y;
}

static unsigned grow(struct grower *grower, unsigned x, unsigned most_steps) {
  for (size_t left = below(&grower->dice, most_steps + 1); left--;)
    x = one_in(&grower->dice, 6) ? put_convert(&grower->program, x, any_type(grower)) : grow_once(grower, x);
  return x;
}

static unsigned grow_lines(struct grower *grower, unsigned x) {
  const unsigned most_round = grower->most_round;
  grower->on_lines = true;
  grower->most_round += 1;
  x = grow(grower, x, 2);
  grower->on_lines = false;
  grower->most_round = most_round;
  return x;
}

/* Mostly it starts from an input, and now and then from anything, even a constant. */
static unsigned chain(struct grower *grower, unsigned most_steps) {
  struct program *program = &grower->program;
  const gpuprim_type type = any_type(grower);
  const bool reads = program->input_count < SOME_INPUTS && !one_in(&grower->dice, program->count ? 2 : 16);
  return grow(grower, reads ? READ(INPUT, type) : argument(grower, type), most_steps);
}

static unsigned fold(struct grower *grower, gpuprim_step_kind kind, unsigned x) {
  struct program *program = &grower->program;
  if (!folds_with(GPUPRIM_MIN, type_of(program, x)))
    x = put_convert(program, x, GPUPRIM_F32);
  const gpuprim_type type = type_of(program, x);
  gpuprim_op op;
  do
    op = one_in(&grower->dice, 2) ? GPUPRIM_SUM : (gpuprim_op)below(&grower->dice, GPUPRIM_XOR + 1);
  while (!folds_with(op, type));
  if (op == GPUPRIM_PROD)
    x = CALL(BITWISE_OR, x, put_constant(program, type, 1));
  if (is_float(type) && program->steps[x].code > GPUPRIM_FN_MULTIPLY && !one_in(&grower->dice, 4)) {
    const unsigned bound = put_constant(program, type, 100);
    x = CALL(WHERE, CALL(LESS, CALL(ABS, x), bound), x, bound);
  }
  return put_fold(program, kind, x, op, kind == GPUPRIM_STEP_SCAN && one_in(&grower->dice, 3));
}

static size_t few(struct grower *grower) { return one_in(&grower->dice, 2) ? 1 : 1 + below(&grower->dice, 3); }

static void grow_reduce(struct grower *grower) {
  struct program *program = &grower->program;
  for (size_t left = few(grower); left--;) {
    const unsigned x = chain(grower, 3);
    if (one_in(&grower->dice, 5))
      WRITE(STORE, x);
    WRITE(LINE_STORE, grow_lines(grower, fold(grower, GPUPRIM_STEP_REDUCE, x)));
  }
}

static void grow_rows(struct grower *grower) {
  struct program *program = &grower->program;
  unsigned x = chain(grower, 2);
  for (size_t left = few(grower); left--;) {
    if (one_in(&grower->dice, 6))
      WRITE(STORE, x);
    const unsigned line = grow_lines(grower, fold(grower, GPUPRIM_STEP_REDUCE, x));
    if (one_in(&grower->dice, 4))
      WRITE(LINE_STORE, line);
    grower->most_round++;
    const gpuprim_type type = type_of(program, x);
    x = grow(grower,
             type == GPUPRIM_BOOL ? CALL(LOGICAL_XOR, x, as_type(program, line, type))
                                  : CALL(SUBTRACT, x, as_type(program, line, type)),
             2);
  }
  if (grower->most_round < GPUPRIM_MAX_ROUNDS && one_in(&grower->dice, 4))
    WRITE(LINE_STORE, fold(grower, GPUPRIM_STEP_REDUCE, x));
  else
    WRITE(STORE, x);
}

static gpuprim_type counter_type(struct grower *grower) {
  return (gpuprim_type[]){GPUPRIM_I32, GPUPRIM_U32, GPUPRIM_I64, GPUPRIM_U64}[below(&grower->dice, 4)];
}

static void put_keep(struct program *program, unsigned x) {
  put_step(program, GPUPRIM_STEP_KEEP, GPUPRIM_BOOL, x, 0, 0);
}

static void grow_select(struct grower *grower) {
  struct program *program = &grower->program;
  put_keep(program, condition(grower, chain(grower, 2)));
  for (size_t left = few(grower); left--;)
    WRITE(SELECT, chain(grower, 2));
  if (!one_in(&grower->dice, 4))
    put_count(program, GPUPRIM_STEP_STORE_KEPT, 0, counter_type(grower));
}

static void grow_histogram(struct grower *grower) {
  struct program *program = &grower->program;
  if (one_in(&grower->dice, 2))
    put_keep(program, condition(grower, chain(grower, 1)));
  const int bins = (int[]){1, 7, 100, 256, 1000, 5000, 30000}[below(&grower->dice, 7)];
  const gpuprim_type type = bins < 128 && one_in(&grower->dice, 2) ? GPUPRIM_I8 : counter_type(grower);
  unsigned x = chain(grower, 2);
  if (is_float(type_of(program, x)))
    x = CALL(MULTIPLY, x, put_constant(program, type_of(program, x), 9973));
  x = as_type(program, x, type);
  x = CALL(REMAINDER, x, put_constant(program, type, bins));
  const int spread = bins > 1000 && one_in(&grower->dice, 2) ? 11 : 1;
  program->bins = (uint32_t)(bins * spread);
  x = spread > 1 ? CALL(MULTIPLY, x, put_constant(program, type, spread)) : x;
  put_count(program, GPUPRIM_STEP_COUNT, x, counter_type(grower));
}

struct program random_program_of(enum form form, uint64_t seed) {
  struct grower whole = {{.form = form}, .dice = seed}, *grower = &whole;
  struct program *program = &grower->program;
  grower->palette = (unsigned)below(&grower->dice, 9);
  if (form == FORM_MAP)
    for (size_t left = few(grower); left--;)
      WRITE(STORE, chain(grower, one_in(&grower->dice, 8) ? 12 : 4));
  else if (form == FORM_SCAN)
    for (unsigned x = fold(grower, GPUPRIM_STEP_SCAN, chain(grower, 3)), left = 1 + one_in(&grower->dice, 4); left--;)
      WRITE(STORE, grow(grower, x, 2));
  else
    (form == FORM_REDUCE   ? grow_reduce
     : form == FORM_ROWS   ? grow_rows
     : form == FORM_SELECT ? grow_select
                           : grow_histogram)(grower);
  return gpuprim_steps_most_live(program->steps, program->count) <= GPUPRIM_MAX_LIVE
             ? *program
             : random_program_of(form, ~seed * 3);
}

static void put_usual_rows(struct program *program, unsigned number, unsigned x) {
  if (number == 0) {
    const unsigned power = CALL(EXP, CALL(SUBTRACT, x, REDUCE(x, MAX)));
    WRITE(STORE, CALL(DIVIDE, power, REDUCE(power, SUM)));
  } else if (number == 1) {
    const unsigned count = put_constant(program, GPUPRIM_F32, 1000);
    const unsigned centred = CALL(SUBTRACT, x, CALL(DIVIDE, REDUCE(x, SUM), count));
    const unsigned spread = CALL(SQRT, CALL(DIVIDE, REDUCE(CALL(SQUARE, centred), SUM), count));
    const unsigned normal = CALL(DIVIDE, centred, spread);
    WRITE(STORE, CALL(MULTIPLY, normal, READ(INPUT, GPUPRIM_F32)));
  } else {
    WRITE(STORE, CALL(DIVIDE, x, REDUCE(x, SUM)));
  }
}

/* The first of each form is bare, the second has a choice and a product, and the third is in f64. */
struct program usual_program(enum form form, unsigned number) {
  struct program whole = {form, .bins = 256}, *program = &whole;
  const gpuprim_type type = number == 2 ? GPUPRIM_F64 : GPUPRIM_F32;
  const unsigned input = READ(INPUT, type);
  unsigned x = input;
  if (number == 1 && form != FORM_ROWS) {
    const unsigned chosen = CALL(GREATER, x, put_constant(program, type, 0));
    const unsigned product = CALL(MULTIPLY, x, READ(INPUT, type));
    x = CALL(WHERE, chosen, product, put_constant(program, type, 0));
  }
  if (form == FORM_MAP) {
    const unsigned other = READ(INPUT, type);
    WRITE(STORE, CALL(ADD, x, CALL(MULTIPLY, READ(SCALAR, type), other)));
  } else if (form == FORM_REDUCE) {
    WRITE(LINE_STORE, REDUCE(x, SUM));
  } else if (form == FORM_ROWS) {
    put_usual_rows(program, number, x);
  } else if (form == FORM_SCAN) {
    const unsigned sum = put_fold(program, GPUPRIM_STEP_SCAN, x, GPUPRIM_SUM, number == 2);
    WRITE(STORE, number == 1 ? CALL(DIVIDE, sum, READ(INPUT, type)) : sum);
  } else if (form == FORM_SELECT) {
    put_keep(program, CALL(LESS, input, put_constant(program, type, 1)));
    WRITE(SELECT, x);
    put_count(program, GPUPRIM_STEP_STORE_KEPT, 0, GPUPRIM_I64);
  } else {
    x = CALL(MULTIPLY, x, put_constant(program, type, 80));
    put_count(program, GPUPRIM_STEP_COUNT, put_convert(program, x, GPUPRIM_U8), number ? GPUPRIM_U32 : GPUPRIM_I64);
  }
  return whole;
}

struct program widest_program(enum form form, gpuprim_type type) {
  enum { HELD = GPUPRIM_MAX_LIVE - 1, ENDING_STEPS = 64 };
  struct program whole = {form, .bins = 256}, *program = &whole;
  unsigned held[HELD], turn = 0;
  for (unsigned i = 0; i < HELD; i++)
    held[i] = i < GPUPRIM_MAX_INPUTS ? READ(INPUT, type) : CALL(MULTIPLY, held[i - 1], held[i - GPUPRIM_MAX_INPUTS]);
  for (unsigned i = 0; i < GPUPRIM_MAX_REDUCTIONS && form == FORM_ROWS; i++) {
    const unsigned source = i < GPUPRIM_MAX_ROUNDS ? i : HELD - i;
    held[i + 1] = CALL(SUBTRACT, held[i + 1], i % 2 ? REDUCE(held[source], SUM) : REDUCE(held[source], MAX));
  }
  for (; program->count < GPUPRIM_MAX_STEPS - ENDING_STEPS; turn = (turn + 1) % HELD)
    held[turn] =
        put_call(program, turn % 2 ? GPUPRIM_FN_ADD : GPUPRIM_FN_SUBTRACT, held[turn], held[(turn + 7) % HELD], 0);
  const unsigned outputs = form == FORM_HISTOGRAM ? 1 : GPUPRIM_MAX_OUTPUTS;
  for (unsigned i = outputs; i < HELD; i++)
    held[i % outputs] = CALL(ADD, held[i % outputs], held[i]);
  if (form == FORM_SCAN)
    held[0] = put_fold(program, GPUPRIM_STEP_SCAN, held[0], GPUPRIM_SUM, false);
  if (form == FORM_SELECT)
    put_keep(program, CALL(LESS, held[0], held[1]));
  while (program->count + outputs * (form == FORM_REDUCE || form == FORM_HISTOGRAM ? 2 : 1) < GPUPRIM_MAX_STEPS)
    held[0] = CALL(NEGATIVE, held[0]);
  for (unsigned i = 0; i < outputs; i++)
    if (form == FORM_HISTOGRAM)
      put_count(program, GPUPRIM_STEP_COUNT, put_convert(program, held[i], GPUPRIM_U8), GPUPRIM_U32);
    else if (form == FORM_REDUCE)
      WRITE(LINE_STORE, i % 2 ? REDUCE(held[i], MIN) : REDUCE(held[i], SUM));
    else
      put_write(program, form == FORM_SELECT ? GPUPRIM_STEP_SELECT : GPUPRIM_STEP_STORE, held[i]);
  return whole;
}
