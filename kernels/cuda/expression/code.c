/* Values get homes in the order of the instructions: the lowest planes that are free. If those are too many, the first
 * LEAST_PLANES become a place of passage, and the homes past the limit lie in device memory. */
#include "kernels/cuda/expression/code.h"

#include "kernels/cuda/expression/parts.h"

#include <string.h>
#include <sys/param.h>

enum { NOWHERE = UINT16_MAX, MOST_HOMES = 2 * MOST_INSTRUCTIONS + LEAST_PLANES };

struct lowering {
  const uint64_t *scalars;
  struct code *code;
  bool is_lean;
  uint32_t limit;  /* the first plane that is spilled */
  uint32_t planes; /* so far, in any part */
  uint32_t held;   /* the instruction whose value is in the accumulator */
  struct part part;
  uint16_t homes[MOST_INSTRUCTIONS]; /* a plane, or a constant's number */
  uint64_t taken[MOST_HOMES / 64 + 1];
  uint32_t constant_count;
  uint64_t constant_values[GPUPRIM_MAX_STEPS];
};

#define FUNCTION_ROW(FN, name, V, E, arguments) [FN_##FN][GPUPRIM_##E] = OP_##FN##_##E,
#define CONVERSION_ROW(V, FROM, T, TO) [GPUPRIM_##TO][GPUPRIM_##FROM] = OP_##FROM##_TO_##TO,
#define UNPACKING_ROW(E) [GPUPRIM_##E] = OP_UNPACK_##E,
/* By a rolled step's `detail` and value type. */
static const uint8_t unrolled[FN_END][GPUPRIM_F64 + 1] = {UNROLLED_FUNCTIONS(FUNCTION_ROW)
                                                              UNROLLED_CONVERSIONS(CONVERSION_ROW)};
#define TEST_ROW(FN, name, V, E, arguments) [FN_##FN][GPUPRIM_##E] = OP_AND_##FN##_##E,
static const uint8_t joined_tests[FN_END][GPUPRIM_F64 + 1] = {JOINED_TESTS(TEST_ROW)};
static const uint8_t unpackings[GPUPRIM_F64 + 1] = {NARROW_TYPES(UNPACKING_ROW)};

/* The function that gives the same for its arguments in the other order. */
#define COMMUTES(FN) [FN_##FN] = FN_##FN
static const uint8_t mirrors[FN_END] = {
    COMMUTES(ADD),
    COMMUTES(MULTIPLY),
    COMMUTES(EQUAL),
    COMMUTES(NOT_EQUAL),
    COMMUTES(MINIMUM),
    COMMUTES(MAXIMUM),
    COMMUTES(BITWISE_AND),
    COMMUTES(BITWISE_OR),
    COMMUTES(BITWISE_XOR),
    COMMUTES(LOGICAL_AND),
    COMMUTES(LOGICAL_OR),
    COMMUTES(LOGICAL_XOR),
    [FN_LESS] = FN_GREATER,
    [FN_GREATER] = FN_LESS,
    [FN_LESS_EQUAL] = FN_GREATER_EQUAL,
    [FN_GREATER_EQUAL] = FN_LESS_EQUAL,
};

static bool is_wide(gpuprim_type type) { return type == GPUPRIM_I64 || type == GPUPRIM_U64 || type == GPUPRIM_F64; }
static bool is_float(gpuprim_type type) { return type >= GPUPRIM_F16; }
static gpuprim_type unsigned_type(gpuprim_type type) { return is_wide(type) ? GPUPRIM_U64 : GPUPRIM_U32; }

static bool is_constant(const struct instruction *instruction) {
  return instruction->code == GPUPRIM_STEP_SCALAR || instruction->code == GPUPRIM_STEP_CONSTANT;
}

static bool computes(const struct instruction *instruction) {
  return instruction->code == GPUPRIM_STEP_CONVERT || instruction->code > FN_BEFORE_FIRST;
}

static bool makes_no_step(const struct instruction *instruction) {
  return is_constant(instruction) || (is_load(instruction) && !unpackings[instruction->type]);
}

static uint8_t conversion_op(gpuprim_type from, gpuprim_type to) {
  if (!is_float(from) && !is_float(to) && to != GPUPRIM_BOOL) { /* only a value that grows shows its sign */
    from = is_wide(to) && !is_wide(from) ? from : unsigned_type(from);
    to = value_type(to) == to ? unsigned_type(to) : to;
  }
  return from == to ? OP_NOTHING : unrolled[to][from];
}

static uint8_t function_op(unsigned function, gpuprim_type type) {
  if (function == FN_POSITIVE)
    return OP_NOTHING;
  if (function >= FN_LOGICAL_AND && function <= FN_LOGICAL_XOR)
    function += FN_BITWISE_AND - FN_LOGICAL_AND;
  const bool signless =
      function == FN_WHERE ||
      (!is_float(type) && (function <= FN_MULTIPLY || function == FN_EQUAL || function == FN_NOT_EQUAL ||
                           (function >= FN_BITWISE_AND && function <= FN_BITWISE_XOR)));
  return unrolled[function][signless ? unsigned_type(type) : type];
}

/* Of an instruction that computes. */
static uint8_t op_of(const struct instruction *instruction) {
  const uint8_t op = instruction->code == GPUPRIM_STEP_CONVERT ? conversion_op(instruction->from, instruction->type)
                                                               : function_op(instruction->code, instruction->from);
  return op ? op : OP_ROLLED;
}

static void put_word(struct code *code, uint32_t place, const void *word) {
  if (place < code->capacity)
    memcpy(&code->words[place], word, sizeof *code->words);
}

static void put(struct lowering *lowering, struct step step) {
  put_word(lowering->code, lowering->code->count++, &step);
}

static unsigned width_of(const struct lowering *lowering, uint32_t value) {
  return 1U + is_wide(lowering->part.instructions[value].type);
}

static void toggle(struct lowering *lowering, uint32_t value) {
  const unsigned home = lowering->homes[value];
  lowering->taken[home / 64] ^= (width_of(lowering, value) == 2 ? UINT64_C(3) : 1) << home % 64;
}

/* A wide value starts at an even plane. So does the spilled part, so that none lies on both sides. */
static void house(struct lowering *lowering, uint32_t value) {
  const unsigned width = width_of(lowering, value);
  uint64_t vacant = 0;
  unsigned word = 0;
  for (; !vacant; word++) {
    vacant = ~lowering->taken[word];
    vacant &= width == 2 ? vacant >> 1 & UINT64_MAX / 3 : vacant;
  }
  lowering->homes[value] = (uint16_t)(64 * (word - 1) + (unsigned)__builtin_ctzll(vacant));
  lowering->planes = MAX(lowering->planes, lowering->homes[value] + width);
  toggle(lowering, value);
}

static void evict_sources(struct lowering *lowering, uint32_t at) {
  const struct instruction *instructions = lowering->part.instructions;
  for (unsigned k = 0; k < instructions[at].source_count; k++) {
    const uint32_t source = instructions[at].sources[k];
    if (instructions[source].last_use == at && !is_constant(&instructions[source]) &&
        lowering->homes[source] != NOWHERE) {
      toggle(lowering, source);
      lowering->homes[source] = NOWHERE;
    }
  }
}

static bool is_spilled(const struct lowering *lowering, uint32_t value) {
  return lowering->homes[value] != NOWHERE && lowering->homes[value] >= lowering->limit;
}

/* A spilled value passes through the planes of source number `way`. */
static uint8_t plane_of(const struct lowering *lowering, uint32_t value, unsigned way) {
  return (uint8_t)(is_spilled(lowering, value) ? 2 * way : lowering->homes[value]);
}

static void move_if_spilled(struct lowering *lowering, enum step_op op, uint32_t value, unsigned way) {
  for (unsigned half = 0; is_spilled(lowering, value) && half < width_of(lowering, value); half++) {
    const unsigned plane = lowering->homes[value] + half - lowering->limit;
    put(lowering,
        (struct step){
            .op = (uint8_t)op, .detail = (uint8_t)plane, .c = (uint8_t)(plane / 256), .to = (uint8_t)(2 * way + half)});
  }
}

/* Returns its plane, or a constant's number. */
static uint8_t bring(struct lowering *lowering, uint32_t value, unsigned way) {
  if (is_constant(&lowering->part.instructions[value]))
    return (uint8_t)lowering->homes[value];
  move_if_spilled(lowering, OP_UNSPILL, value, way);
  return plane_of(lowering, value, way);
}

/* The flag, and for a wide value the one after it. */
static uint16_t flags_for(const struct lowering *lowering, uint32_t value, enum step_flags flag) {
  return (uint16_t)(width_of(lowering, value) == 2 ? 3 * flag : flag);
}

static void set_a(struct lowering *lowering, struct step *step, uint32_t value) {
  if (lowering->held == value)
    return;
  lowering->held = value;
  if (is_constant(&lowering->part.instructions[value])) {
    put(lowering, (struct step){.op = OP_TAKE_B, .b = bring(lowering, value, 1)});
    return;
  }
  step->a = bring(lowering, value, 0);
  step->flags |= flags_for(lowering, value, READS_A);
}

/* Whether it compares with a constant, for an AND that is the next step and does both. */
static bool is_joined(const struct lowering *lowering, const struct instruction *test) {
  const struct instruction *instructions = lowering->part.instructions, *user = &instructions[test->last_use];
  if (!lowering->is_lean || !joined_tests[test->code][test->from] ||
      is_constant(&instructions[test->sources[0]]) == is_constant(&instructions[test->sources[1]]) ||
      user->code != FN_LOGICAL_AND || user->sources[0] == user->sources[1])
    return false;
  while (++test < user)
    if (!makes_no_step(test))
      return false;
  return true;
}

/* Whether the next step is the last that needs the value, and finds it in the accumulator. */
static bool is_handed_on(const struct lowering *lowering, uint32_t value) {
  const struct instruction *instructions = lowering->part.instructions;
  const struct instruction *user = &instructions[instructions[value].last_use];
  if (user == &instructions[value])
    return true;
  for (const struct instruction *between = &instructions[value + 1]; between < user; between++)
    if (!makes_no_step(between) && !is_joined(lowering, between))
      return false;
  if (is_joined(lowering, user))
    return false;
  unsigned uses = 0;
  for (unsigned k = 0; k < user->source_count; k++)
    uses |= (unsigned)(user->sources[k] == value) << k;
  return (uses == 1 || (uses == 2 && mirrors[user->code])) && !(computes(user) && op_of(user) == OP_ROLLED);
}

/* For a step that leaves the value of instruction `at` in the accumulator. */
static void put_and_save(struct lowering *lowering, struct step step, uint32_t at) {
  evict_sources(lowering, at);
  lowering->held = at;
  if (is_handed_on(lowering, at)) {
    if (step.op != OP_NOTHING || step.flags)
      put(lowering, step);
    if (lowering->homes[at] != NOWHERE) /* an input that was just unpacked */
      toggle(lowering, at);
    lowering->homes[at] = NOWHERE;
    return;
  }
  if (lowering->homes[at] == NOWHERE)
    house(lowering, at);
  step.to = plane_of(lowering, at, 0);
  step.flags |= flags_for(lowering, at, SAVES);
  put(lowering, step);
  move_if_spilled(lowering, OP_SPILL, at, 0);
}

/* Its result shares no plane with a source of another width, whose elements lie at other places there. */
static void put_rolled(struct lowering *lowering, uint32_t at) {
  const struct instruction *instruction = &lowering->part.instructions[at];
  const bool converts = instruction->code == GPUPRIM_STEP_CONVERT;
  unsigned flags = function_type(instruction) << TYPE_SHIFT | (is_wide(instruction->from) ? WIDE_SOURCES : 0) |
                   (is_wide(instruction->type) ? WIDE_RESULT : 0);
  uint8_t places[3];
  for (unsigned k = 0; k < 3; k++) {
    const bool exists = k < instruction->source_count;
    const uint32_t source = instruction->sources[exists ? k : 0];
    places[k] = exists || !k ? bring(lowering, source, k) : places[0];
    flags |= is_constant(&lowering->part.instructions[source]) ? 0 : (unsigned)IN_PLANE << k;
  }
  const bool same_width = is_wide(instruction->from) == is_wide(instruction->type);
  if (same_width)
    evict_sources(lowering, at);
  house(lowering, at);
  evict_sources(lowering, at);
  put(lowering, (struct step){(uint16_t)flags, OP_ROLLED, converts ? instruction->type : instruction->code, places[0],
                              places[1], places[2], plane_of(lowering, at, 2)});
  move_if_spilled(lowering, OP_SPILL, at, 2);
  lowering->held = NOWHERE;
}

/* For an AND whose source number `way` is a joined test. */
static void put_joined(struct lowering *lowering, uint32_t at, unsigned way) {
  const struct instruction *instructions = lowering->part.instructions;
  const struct instruction *test = &instructions[instructions[at].sources[way]];
  const bool turns = is_constant(&instructions[test->sources[0]]);
  struct step step = {.op = joined_tests[turns ? mirrors[test->code] : test->code][test->from]};
  set_a(lowering, &step, instructions[at].sources[!way]);
  step.b = bring(lowering, test->sources[turns], 1);
  step.c = bring(lowering, test->sources[!turns], 2);
  evict_sources(lowering, instructions[at].sources[way]);
  put_and_save(lowering, step, at);
}

static void put_unrolled(struct lowering *lowering, uint32_t at) {
  const struct instruction *instructions = lowering->part.instructions;
  struct instruction turned = instructions[at];
  const uint16_t first = turned.sources[0], second = turned.sources[1];
  if (is_joined(lowering, &instructions[at]))
    return;
  for (unsigned way = 0; way < turned.source_count; way++)
    if (is_joined(lowering, &instructions[turned.sources[way]])) {
      put_joined(lowering, at, way);
      return;
    }
  if (mirrors[turned.code] && (second == lowering->held || is_constant(&instructions[first]))) {
    turned.code = mirrors[turned.code];
    turned.sources[0] = second;
    turned.sources[1] = first;
  }
  struct step step = {.op = op_of(&turned)};
  set_a(lowering, &step, turned.sources[0]);
  if (turned.source_count > 1) {
    const uint32_t b = turned.sources[1];
    step.b = bring(lowering, b, 1);
    step.flags |= is_constant(&instructions[b]) ? 0 : IN_PLANE << 1;
  }
  if (turned.source_count > 2) {
    step.c = bring(lowering, turned.sources[2], 2);
    step.flags |= is_constant(&instructions[turned.sources[2]]) ? 0 : IN_PLANE << 2;
  }
  put_and_save(lowering, step, at);
}

static void put_store(struct lowering *lowering, uint32_t at) {
  const struct instruction *instruction = &lowering->part.instructions[at];
  struct step step = {0};
  set_a(lowering, &step, instruction->sources[0]);
  if (instruction->type == GPUPRIM_F16 || instruction->type == GPUPRIM_BF16) {
    step.op = instruction->type == GPUPRIM_F16 ? OP_PACK_F16 : OP_PACK_BF16;
    put(lowering, step);
    step.flags = 0;
    lowering->held = NOWHERE;
  }
  step.op = OP_STORE;
  step.detail = (uint8_t)gpuprim_type_size(instruction->type);
  step.c = (uint8_t)instruction->place;
  step.to = instruction->code == GPUPRIM_STEP_LINE_STORE;
  put(lowering, step);
  evict_sources(lowering, at);
}

static void put_fold(struct lowering *lowering, uint32_t at) {
  const struct instruction *instruction = &lowering->part.instructions[at];
  const int flags = instruction->from << TYPE_SHIFT | instruction->op << OPERATOR_SHIFT |
                    (instruction->exclusive ? EXCLUSIVE_FOLD : 0);
  struct step step = {(uint16_t)flags, instruction->source_count ? OP_GIVE : OP_TAKE, instruction->type,
                      .c =
                          (uint8_t)((instruction->code - GPUPRIM_STEP_REDUCE) << FOLD_CODE_SHIFT | instruction->place)};
  if (instruction->source_count)
    set_a(lowering, &step, instruction->sources[0]);
  put_and_save(lowering, step, at);
}

static uint16_t number_constant(struct lowering *lowering, const struct instruction *instruction) {
  uint64_t bits =
      instruction->code == GPUPRIM_STEP_SCALAR ? lowering->scalars[instruction->place] : constant_bits(instruction);
  if (!is_wide(instruction->type))
    bits = (uint32_t)bits * UINT64_C(0x100000001);
  uint16_t number = 0;
  while (number < lowering->constant_count && lowering->constant_values[number] != bits)
    number++;
  if (number == lowering->constant_count)
    lowering->constant_values[lowering->constant_count++] = bits;
  return number;
}

static void put_loads(struct lowering *lowering) {
  const struct part *part = &lowering->part;
  for (uint32_t i = 0; i < part->count; i++) {
    const struct instruction *instruction = &part->instructions[i];
    if (!is_load(instruction))
      continue;
    house(lowering, i);
    const size_t size = instruction->code == GPUPRIM_STEP_INDEX ? 0 : gpuprim_type_size(instruction->type);
    put(lowering,
        (struct step){0, OP_LOAD, (uint8_t)size, .c = (uint8_t)instruction->place, .to = plane_of(lowering, i, 0)});
    move_if_spilled(lowering, OP_SPILL, i, 0);
  }
}

static void put_instruction(struct lowering *lowering, uint32_t at) {
  const struct instruction *instruction = &lowering->part.instructions[at];
  struct step step = {0};
  if (is_constant(instruction)) {
    lowering->homes[at] = number_constant(lowering, instruction);
  } else if (computes(instruction)) {
    (op_of(instruction) == OP_ROLLED ? put_rolled : put_unrolled)(lowering, at);
  } else if (is_load(instruction)) {
    if (!(step.op = unpackings[instruction->type]))
      return;
    set_a(lowering, &step, at);
    put_and_save(lowering, step, at);
  } else if (instruction->code == GPUPRIM_STEP_STORE || instruction->code == GPUPRIM_STEP_LINE_STORE) {
    put_store(lowering, at);
  } else {
    put_fold(lowering, at);
  }
}

static void put_parts(struct lowering *lowering, const struct expression *expression, uint32_t parts,
                      struct job_head *head) {
  lowering->planes = 0;
  for (; parts; parts &= parts - 1) {
    const int which = __builtin_ctz(parts);
    head->starts[which] = lowering->code->count;
    part_of(expression, (enum expression_part)which, &lowering->part);
    memset(lowering->homes, 0xff, lowering->part.count * sizeof *lowering->homes);
    memset(lowering->taken, 0, sizeof lowering->taken);
    lowering->taken[0] = lowering->limit == NOWHERE ? 0 : (1U << LEAST_PLANES) - 1;
    lowering->held = NOWHERE;
    put_loads(lowering);
    for (uint32_t i = 0; i < lowering->part.count; i++)
      put_instruction(lowering, i);
    put(lowering, (struct step){.op = OP_END});
  }
}

static void put_constants(struct lowering *lowering, const struct expression *expression, struct job_head *head) {
  struct code *code = lowering->code;
  lowering->constant_count = 0;
  for (uint32_t i = 0; i < expression->count; i++)
    if (is_constant(&expression->instructions[i]))
      number_constant(lowering, &expression->instructions[i]);
  head->constants = code->count += code->count % 2;
  for (uint32_t i = 0; i < 2 * MAX(lowering->constant_count, 1); i++) /* a step with no b reads the first */
    put_word(code, code->count++, lowering->constant_count ? &lowering->constant_values[i / 2] : &(uint64_t){0});
  head->copied = (uint16_t)code->count;
}

void lower(const struct expression *expression, const uint64_t *scalars, uint32_t parts, uint32_t most_planes,
           bool is_lean, struct job_head *head, struct code *code) {
  struct lowering lowering; /* too large to clear for each small request */
  lowering.scalars = scalars;
  lowering.code = code;
  lowering.is_lean = is_lean;
  lowering.limit = NOWHERE;
  put_constants(&lowering, expression, head);
  put_parts(&lowering, expression, parts, head);
  if (lowering.planes > most_planes) {
    code->count = head->copied;
    lowering.limit = most_planes / 2 * 2;
    put_parts(&lowering, expression, parts, head);
  }
  code->planes = MIN(lowering.planes, lowering.limit);
  code->spilled_planes = lowering.planes - code->planes;
  do /* the interpreter reads a step ahead */
    put(&lowering, (struct step){.op = OP_END});
  while (code->count % 2);
}
