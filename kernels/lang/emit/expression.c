#include "kernels/arithmetic/source.h"
#include "kernels/lang/emit/emit.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

struct value text(const char *format, ...) {
  struct value value;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(value.text, sizeof value.text, format, arguments);
  va_end(arguments);
  return value;
}

struct value define(struct emitter *emitter, gpuprim_type type, const char *format, ...) {
  const struct value name = text("t%u", emitter->name_count++);
  fprintf(emitter->out, "%*sconst %s %s = ", 2 * (int)emitter->indent, "", gpuprim_type_name(type), name.text);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(emitter->out, format, arguments);
  va_end(arguments);
  fputs(";\n", emitter->out);
  return name;
}

struct value integer_text(gpuprim_type type, wide value) {
  if (value < 0)
    return text("(%s)(-%" PRIu64 " - 1)", gpuprim_type_name(type), (uint64_t)(-value - 1));
  return text("(%s)%" PRIu64 "u", gpuprim_type_name(type), (uint64_t)value);
}

struct value real_text(gpuprim_type type, double value) {
  if (isfinite(value))
    return text(type == GPUPRIM_F32 ? "(%af)" : "(%a)", value);
  return text("(%s)f32_from_bits(%#x)", gpuprim_type_name(type),
              (signbit(value) ? 1U << 31 : 0) | (isnan(value) ? 0x7fc00000 : 0x7f800000));
}

/* Here and below, C's own cast or operator stands where it is all that kernels/arithmetic has. */
static struct value emit_cast(struct emitter *emitter, const struct node *node) {
  const gpuprim_type from = node->operands[0]->type, to = node->type;
  const struct value operand = emit_expression(emitter, node->operands[0]);
  if (is_half(from))
    return define(emitter, to, "load_%s(%s)", gpuprim_type_name(from), operand.text);
  if (is_half(to) || (is_floating(from) && !is_floating(to) && to != GPUPRIM_BOOL))
    return define(emitter, to, "%s_to_%s(%s)", gpuprim_type_name(from), gpuprim_type_name(to), operand.text);
  return define(emitter, to, "(%s)%s", gpuprim_type_name(to), operand.text);
}

/* Another process may change what this value came from, between a load for the check and one for the use. */
struct value pin(struct emitter *emitter, const struct node *node, gpuprim_type type, struct value value) {
  const char *guard = is_tracked(node) ? "" : gpuprim_type_size(type) == 4 ? "own_pin32" : "own_pin";
  return define(emitter, type, "(%s)%s((%s)%s)", gpuprim_type_name(type), guard, gpuprim_type_name(type), value.text);
}

static struct value emit_binary(struct emitter *emitter, const struct node *node) {
  const struct value left = emit_expression(emitter, node->operands[0]);
  struct value right = emit_expression(emitter, node->operands[1]);
  const gpuprim_type type = node->operands[0]->type;
  const enum operation_code operation = node->operation;
  static const char *const names[] = {
      [MULTIPLY] = "prod",       [DIVIDE] = "quotient",       [REMAINDER] = "remainder",    [ADD] = "sum",
      [SUBTRACT] = "difference", [SHIFT_LEFT] = "shift_left", [SHIFT_RIGHT] = "shift_right"};
  const bool divides = !is_floating(type) && (operation == DIVIDE || operation == REMAINDER);
  const bool may_overflow = is_signed(type) && operation <= SUBTRACT && !(node->exact && emitter->proved);
  if (divides)
    right = pin(emitter, node->operands[1], type, right);
  if (divides || may_overflow || operation == SHIFT_LEFT || operation == SHIFT_RIGHT)
    return define(emitter, type, "%s_%s(%s, %s)", names[operation], gpuprim_type_name(type), left.text, right.text);
  const bool with_zero =
      node->operands[1]->kind == NODE_CONSTANT && !is_floating(type) && !constant_value(node->operands[1]);
  if (emitter->target == LANG_CUDA && (operation == EQUAL || operation == NOT_EQUAL) && !is_floating(type) &&
      !with_zero)
    return define(emitter, node->type, "own_xor%d(%s, %s) %s 0", gpuprim_type_size(type) == 8 ? 64 : 32, left.text,
                  right.text, operation_spellings[operation]);
  return define(emitter, node->type, "%s %s %s", left.text, operation_spellings[operation], right.text);
}

static struct value emit_choice(struct emitter *emitter, const struct node *node) {
  const struct value condition = emit_expression(emitter, node->operands[0]);
  const struct value result = text("t%u", emitter->name_count++);
  line(emitter, "%s %s;", gpuprim_type_name(node->type), result.text);
  line(emitter, "if (%s) {", condition.text);
  line(emitter, "%s = %s;", result.text, emit_expression(emitter, node->operands[1]).text);
  line(emitter, "} else {");
  line(emitter, "%s = %s;", result.text, emit_expression(emitter, node->operands[2]).text);
  line(emitter, "}");
  return result;
}

#define MATHS_NAME(name, own, arguments) [MATHS_##name] = #own,
static const char *const maths_names[] = {LANG_MATHS(MATHS_NAME)};

void lang_emit_maths(const struct lang_kernel *first, const struct lang_kernel *second, FILE *out) {
  const uint64_t called = (first ? first->maths : 0) | (second ? second->maths : 0);
  unsigned needs = 0;
  for (unsigned i = NO_MATHS + 1; i < MATHS_END; i++)
    needs |= called >> i & 1 ? arithmetic_needs(maths_names[i]) : 0;
  if (called)
    arithmetic_emit_functions(out, needs);
}

static struct value emit_call(struct emitter *emitter, const struct node *node) {
  struct value arguments[3] = {emit_expression(emitter, node->operands[0])};
  for (size_t i = 1; i < 3 && node->operands[i]; i++)
    arguments[i] = emit_expression(emitter, node->operands[i]);
  const struct function *function = node->function;
  const char *type = gpuprim_type_name(node->operands[0]->type);
  const struct value name = function->maths ? text("fn_%s_%s", maths_names[function->maths], type)
                            : function->own
                                ? text("%s_%s", function->own, type)
                                : text("%s%s", emitter->target == LANG_C ? "__builtin_" : "", function->name);
  return define(emitter, node->type, "%s(%s%s%s%s%s)", name.text, arguments[0].text, node->operands[1] ? ", " : "",
                arguments[1].text, node->operands[2] ? ", " : "", arguments[2].text);
}

struct value emit_expression(struct emitter *emitter, const struct node *node) {
  struct value result;
  if (emit_as_piece(emitter, node, &result))
    return result;
  switch (node->kind) {
  case NODE_CONSTANT:
    return is_floating(node->type) ? real_text(node->type, node->real) : integer_text(node->type, constant_value(node));
  case NODE_VARIABLE:
    return node->variable->assignments ? define(emitter, node->type, "v%u", node->variable->number)
                                       : text("v%u", node->variable->number);
  case NODE_ELEMENT:
    return emit_element(emitter, node);
  case NODE_CAST:
    return emit_cast(emitter, node);
  case NODE_NEGATE:
    return define(emitter, node->type, "-%s", emit_expression(emitter, node->operands[0]).text);
  case NODE_BINARY:
    return emit_binary(emitter, node);
  case NODE_CHOICE:
    return emit_choice(emitter, node);
  case NODE_CALL:
    return emit_call(emitter, node);
  case NODE_INLINE:
    return emit_inline(emitter, node);
  case NODE_COMMA:
    emit_expression(emitter, node->operands[0]);
    return emit_expression(emitter, node->operands[1]);
  case NODE_ASSIGN:
    return emit_assignment(emitter, node);
  case NODE_COMBINE:
    return emit_combination(emitter, node);
  default:
    return emitter->previous;
  }
}
