/* Each instruction becomes an array vN of a thread's values, and one loop that the compiler unrolls. */
#include "kernels/cuda/expression/source.h"

#include "kernels/arithmetic/source.h"
#include "kernels/cuda/expression/parts.h"
#include "kernels/lang/lang.h"

#include <inttypes.h>

/* clang-format off */
EMBED_TEXT(evaluator_text,
           TEXT_OF("kernels/cuda/device/tuning.h")
           TEXT_OF("kernels/cuda/device/ptx.cuh")
           TEXT_OF("kernels/cuda/device/warp.cuh")
           TEXT_OF("kernels/arithmetic/scaled.h")
           TEXT_OF("kernels/cuda/device/arithmetic.cuh")
           TEXT_OF("kernels/cuda/expression/job.h")
           TEXT_OF("kernels/cuda/expression/tile.cuh")
           TEXT_OF("kernels/cuda/expression/access.cuh")
           TEXT_OF("kernels/cuda/expression/compiled.cuh"));

#define ENUMERATOR(enumerator, ...) "GPUPRIM_" #enumerator ", "
#define STEP_ENUMERATOR(enumerator, ...) "GPUPRIM_STEP_" #enumerator ", "
static const char enumerations[] = "enum gpuprim_type { GPUPRIM_NO_TYPE, " GPUPRIM_TYPES(ENUMERATOR) "};\n"
                                   "enum gpuprim_op { " GPUPRIM_OPS(ENUMERATOR) "};\n"
                                   "enum gpuprim_step_kind { " GPUPRIM_STEP_KINDS(STEP_ENUMERATOR) "};\n";
/* clang-format on */

#define FUNCTION_NAME(enumerator, name, ...) [FN_##enumerator] = #name,
#define CLASS_NAME(enumerator, ...) [GPUPRIM_##enumerator] = #enumerator,
static const char *const functions[FN_END] = {INSTRUCTION_FUNCTIONS(FUNCTION_NAME)};
static const char *const classes[] = {GPUPRIM_TYPES(CLASS_NAME)};

static const char *value_name(const struct instruction *instruction) {
  return gpuprim_type_name(value_type(instruction->type));
}

/* What comes before the value: it may leave its words in wN. */
static void emit_preparation(const struct instruction *instruction, uint32_t at, FILE *out) {
  switch (instruction->code) {
  case GPUPRIM_STEP_STORE:
  case GPUPRIM_STEP_LINE_STORE:
    fprintf(out, "      store<%s>(operands, %d, tile, v%d, %d);\n", classes[instruction->type], instruction->place,
            instruction->sources[0], instruction->code == GPUPRIM_STEP_LINE_STORE);
    return;
  case GPUPRIM_STEP_REDUCE:
  case GPUPRIM_STEP_SCAN:
  case GPUPRIM_STEP_KEEP:
  case GPUPRIM_STEP_SELECT:
  case GPUPRIM_STEP_COUNT:
    if (instruction->source_count)
      fprintf(out, "      Words<N> w%u = words_of(v%d); visitor.give", at, instruction->sources[0]);
    else
      fprintf(out, "      Words<N> w%u = {}; visitor.take", at);
    fprintf(out, "(KnownFold<%d, %d, %d, %d, %d, %d>(), w%u);\n", instruction->code, instruction->type,
            instruction->from, instruction->op, instruction->place, instruction->exclusive, at);
    return;
  default:
    break;
  }
}

static void emit_value(const struct instruction *instruction, uint32_t at, FILE *out) {
  const char *type = gpuprim_type_name(instruction->type), *value = value_name(instruction);
  fprintf(out, "      %s v%u[N]; UNROLLED_FOR(k, N) v%u[k] = ", value, at, at);
  if (is_load(instruction)) {
    fprintf(out, "unpacked<%s>(w%u, k)", classes[instruction->type], at);
  } else if (instruction->code == GPUPRIM_STEP_SCALAR) {
    fprintf(out, "low_bits<%s>(scalars[%d])", value, instruction->place);
  } else if (instruction->code == GPUPRIM_STEP_CONSTANT && !constant_bits(instruction)) {
    fprintf(out, "low_bits<%s>(unseen_zero(operands))", value);
  } else if (instruction->code == GPUPRIM_STEP_CONSTANT) {
    fprintf(out, "low_bits<%s>(%#" PRIx64 "ULL)", value, constant_bits(instruction));
  } else if (instruction->code == GPUPRIM_STEP_CONVERT) {
    fprintf(out, "load_%s(%s_to_%s(v%d[k]))", type, gpuprim_type_name(instruction->from), type,
            instruction->sources[0]);
  } else if (instruction->code > FN_BEFORE_FIRST) {
    fprintf(out, "fn_%s_%s(", functions[instruction->code], gpuprim_type_name(function_type(instruction)));
    for (unsigned k = 0; k < instruction->source_count; k++)
      fprintf(out, "v%d[k]%s", instruction->sources[k], k + 1 < instruction->source_count ? ", " : ")");
  } else {
    fprintf(out, "w%u.template get<%s>(k)", at, value);
  }
  fputs(";\n", out);
}

/* In rows, all of a thread's elements belong to one line. */
static bool shares_divisor(const struct expression *expression, const struct part *part, uint32_t at) {
  const struct instruction *instruction = &part->instructions[at];
  return instruction->code == FN_DIVIDE && instruction->scope == SCOPE_ELEMENT && expression->form == EXPRESSION_ROWS &&
         part->instructions[instruction->sources[1]].scope != SCOPE_ELEMENT;
}

static void emit_part(const struct expression *expression, enum expression_part which, FILE *out) {
  struct part part;
  part_of(expression, which, &part);
  fprintf(out, "    if (part == %d) {\n", which);
  for (uint32_t i = 0; i < part.count; i++)
    if (part.instructions[i].code == GPUPRIM_STEP_INDEX)
      fprintf(out, "      const Words<N> w%u = indices(operands, %d, tile);\n", i, part.instructions[i].place);
    else if (is_load(&part.instructions[i]))
      fprintf(out, "      const Words<N> w%u = load<%s>(operands, %d, tile);\n", i, classes[part.instructions[i].type],
              part.instructions[i].place);
  for (uint32_t i = 0; i < part.count; i++) {
    emit_preparation(&part.instructions[i], i, out);
    if (shares_divisor(expression, &part, i))
      fprintf(out, "      %s v%u[N]; divide_all(v%d, v%d[0], v%u);\n", value_name(&part.instructions[i]), i,
              part.instructions[i].sources[0], part.instructions[i].sources[1], i);
    else if (part.instructions[i].last_use != i)
      emit_value(&part.instructions[i], i, out);
  }
  fputs("      return;\n    }\n", out);
}

void evaluator_emit(const struct expression *expression, union program_kind kind, FILE *out) {
  unsigned needs = 0;
  for (uint32_t i = 0; i < expression->count; i++)
    if (expression->instructions[i].code > FN_BEFORE_FIRST)
      needs |= arithmetic_needs(functions[expression->instructions[i].code]);
  lang_emit_prelude(LANG_CUDA, out);
  arithmetic_emit_functions(out, needs);
  fputs(enumerations, out);
  fputs(evaluator_text, out);
  const uint32_t operands = expression->input_count + expression->output_count;
  fprintf(out,
          "namespace gpuprim::fused {\n"
          "struct Program {\n"
          "  static constexpr int KEPT = %d, RANK = %d, OPERANDS = %u, SCALARS = %u;\n"
          "  static constexpr int WORDS = DIVISOR_WORDS * RANK + OPERANDS * (1 + RANK) + SCALARS;\n"
          "  template <int RUNS, class Visitor>\n"
          "  static INLINED void run(int part, const Operands &operands, const Tile<RUNS> &tile, Visitor &visitor) {\n"
          "    constexpr int N = RUNS * RUN;\n"
          "    const u64 *scalars = operands.record(OPERANDS);\n",
          kind.kept, kind.rank, operands, expression->scalar_count);
  for (enum expression_part which = 0; which < PARTS; which++)
    if (kind.parts >> which & 1)
      emit_part(expression, which, out);
  fputs("  }\n};\ntemplate <int RUNS> using Compiled = Evaluator<Program, RUNS>;\n}\n", out);
}
