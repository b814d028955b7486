/* Statements. */
#include "kernels/lang/emit/emit.h"

#include <stdarg.h>
#include <string.h>

void line(struct emitter *emitter, const char *format, ...) {
  emitter->indent -= format[0] == '}';
  fprintf(emitter->out, "%*s", 2 * (int)emitter->indent, "");
  va_list arguments;
  va_start(arguments, format);
  vfprintf(emitter->out, format, arguments);
  va_end(arguments);
  fputc('\n', emitter->out);
  emitter->indent += format[strlen(format) - 1] == '{';
}

void emit_poll(struct emitter *emitter, const char *weight, uint32_t offset) {
  line(emitter, "%sPOLL(%s, %#x, stop%u);", in_step(emitter) ? "TEAM_" : "", weight,
       failure_word(FAILURE_TIME, offset, 0, 0), emitter->stop_label);
}

void emit_iteration(struct emitter *emitter, const struct node *body) {
  const unsigned outer = emitter->next_label;
  emitter->next_label = emitter->name_count++;
  line(emitter, "{");
  emit_statement(emitter, body);
  line(emitter, "} next%u:;", emitter->next_label);
  emitter->next_label = outer;
}

bool needs_poll(const struct emitter *emitter, const struct node *loop) {
  return loop->pace == PACE_OPEN || (loop->pace == PACE_COUNTED && (!emitter->proved || emitter->inside_polled));
}

void emit_loop_body(struct emitter *emitter, const struct node *loop, bool polls) {
  const bool inside_polled = emitter->inside_polled, inside_loop = emitter->inside_loop;
  if (polls)
    emit_poll(emitter, integer_text(GPUPRIM_I32, loop->weight).text, loop->offset);
  emitter->inside_polled |= polls;
  emitter->inside_loop = true;
  emit_iteration(emitter, loop->operands[1]);
  emitter->inside_polled = inside_polled;
  emitter->inside_loop = inside_loop;
}

/* Local arrays stay in registers only where their loops are unrolled, and a compiler gives up sooner by itself. */
static bool unrolls(struct emitter *emitter, const struct node *loop) {
  enum { MOST_WEIGHT = 1 << 14, MOST_PHASE_WEIGHT = 1 << 17 };
  if (emitter->target != LANG_CUDA || !emitter->proved || emitter->region != REGION_THREADS || !loop->innermost ||
      !has_fixed_trips(loop->counter) || needs_poll(emitter, loop))
    return false;
  const uint64_t weight = (uint64_t)loop->counter->most_trips * loop->weight * emitter->copies;
  return weight <= MOST_WEIGHT && (emitter->unrolled += weight) <= MOST_PHASE_WEIGHT;
}

static bool see_break(const struct node *node, void *found) {
  *(bool *)found |= node->kind == NODE_BREAK;
  return true;
}

static bool see_drift(const struct node *node, void *found) {
  const bool named = node->kind == NODE_VARIABLE || node->kind == NODE_ELEMENT;
  *(bool *)found |= node->kind > NODE_COMMA || (named && node->variable->assignments && !node->variable->counter);
  return true;
}

static bool see_index(const struct node *node, void *index) {
  if (node->kind == NODE_VARIABLE && node->variable == *(const struct variable **)index)
    *(const struct variable **)index = NULL;
  return true;
}

/* Whether it counts up by one to a bound that stands still, as a loop over a sparse row does. */
static bool runs_in_chunks(const struct emitter *emitter, const struct node *loop) {
  const struct counter *counter = loop->counter;
  if (!counter || counter->down || counter->inclusive || !loop->innermost || in_step(emitter) ||
      counter->bound->type != counter->variable->type || counter->step->kind != NODE_CONSTANT ||
      counter->step->bits != 1)
    return false;
  bool unfit = false;
  const struct variable *unused = counter->variable;
  visit(loop->operands[1], see_break, &unfit);
  visit(counter->bound, see_drift, &unfit);
  visit(counter->bound, see_index, &unused);
  return !unfit && unused;
}

static void emit_chunk(struct emitter *emitter, const struct node *loop, const char *pragma, struct value end) {
  const uint32_t index = loop->counter->variable->number;
  line(emitter, "%sfor (; v%u < %s; v%u++) {", pragma, index, end.text, index);
  emit_loop_body(emitter, loop, false);
  line(emitter, "}");
}

/* The checks of a light body would outweigh it, so those of the counter are made once. */
static void emit_unrolled_chunk(struct emitter *emitter, const struct node *loop, struct value end) {
  const struct range_check check = emit_range_check(emitter, loop, end);
  if (check.count) {
    line(emitter, "if (!%s) {", check.valid.text);
    emit_chunk(emitter, loop, "_Pragma(\"unroll 1\") ", end);
    line(emitter, "} else");
  }
  emitter->passed = &check;
  emit_chunk(emitter, loop, "_Pragma(\"unroll 4\") ", end);
  emitter->passed = NULL;
}

/* Pays for many trips at once, so that a compiler can unroll them and overlap their loads. */
static void emit_chunks(struct emitter *emitter, const struct node *loop) {
  enum { LIGHT_WEIGHT = 64 };
  const struct counter *counter = loop->counter;
  const gpuprim_type type = counter->variable->type, twin = gpuprim_type_size(type) == 4 ? GPUPRIM_U32 : GPUPRIM_U64;
  const uint32_t index = counter->variable->number, most = POLL_WEIGHT / loop->weight;
  const struct value bound = pin(emitter, counter->bound, type, emit_expression(emitter, counter->bound));
  line(emitter, "v%u = %s;", index, pin(emitter, counter->start, type, text("v%u", index)).text);
  line(emitter, "while (v%u < %s) {", index, bound.text);
  const struct value left =
      define(emitter, twin, "(%s)%s - (%s)v%u", gpuprim_type_name(twin), bound.text, gpuprim_type_name(twin), index);
  const struct value trips = define(emitter, GPUPRIM_I32, "%s < %u ? (i32)%s : %u", left.text, most, left.text, most);
  emit_poll(emitter, text("%s * %u", trips.text, loop->weight).text, loop->offset);
  const struct value end = define(emitter, type, "v%u + %s", index, trips.text);
  if (emitter->target == LANG_CUDA && emitter->proved && loop->weight <= LIGHT_WEIGHT)
    emit_unrolled_chunk(emitter, loop, end);
  else
    emit_chunk(emitter, loop, "", end);
  line(emitter, "}");
}

static void emit_loop(struct emitter *emitter, const struct node *loop) {
  const struct counter *counter = loop->counter;
  if (needs_poll(emitter, loop) && runs_in_chunks(emitter, loop)) {
    emit_chunks(emitter, loop);
    return;
  }
  line(emitter, "%sfor (;;) {", unrolls(emitter, loop) ? "_Pragma(\"unroll\") " : "");
  if (!loop->body_first)
    line(emitter, "if (!%s) break;", emit_expression(emitter, loop->operands[0]).text);
  emit_loop_body(emitter, loop, needs_poll(emitter, loop));
  if (loop->body_first)
    line(emitter, "if (!%s) break;", emit_expression(emitter, loop->operands[0]).text);
  else if (loop->pace != PACE_OPEN && emitter->proved) /* so the variable does not wrap */
    line(emitter, "v%u %c= %s;", counter->variable->number, counter->down ? '-' : '+',
         emit_expression(emitter, counter->step).text);
  else
    emit_statement(emitter, loop->operands[2]);
  line(emitter, "}");
}

void emit_declaration(struct emitter *emitter, const struct variable *variable) {
  /* A teams nest that runs in order. As a local it would reserve that much for every thread that the GPU can hold. */
  if (variable->storage == STORAGE_SHARED && emitter->target == LANG_CUDA) {
    emit_shared_array(emitter, variable);
    line(emitter, "for (int i = 0; i < %u; i++) p%u[i] = 0;", variable->count, variable->number);
    return;
  }
  if (is_array(variable)) {
    if (!variable->outermost && !is_given_to_piece(emitter, variable))
      line(emitter, "%s p%u[%u] = {0};", element_type_name(variable->type), variable->number, variable->count);
    return;
  }
  const struct value initial = emit_expression(emitter, variable->initial);
  if (variable->uses & USES_STATE)
    line(emitter, "v%u = %s;", variable->number, initial.text);
  else
    line(emitter, "%s v%u = %s;", gpuprim_type_name(variable->type), variable->number, initial.text);
}

static void emit_result(struct emitter *emitter, const struct node *value) {
  if (value) {
    const struct value result = emit_expression(emitter, value);
    line(emitter, "t%u = %s;", emitter->leave_label, result.text);
  }
}

struct value emit_inline(struct emitter *emitter, const struct node *node) {
  const unsigned outer = emitter->leave_label;
  const gpuprim_type outer_type = emitter->leave_type;
  emitter->leave_type = node->type;
  struct value result;
  snprintf(result.text, sizeof result.text, "t%u", emitter->leave_label = emitter->name_count++);
  if (node->type)
    line(emitter, "%s %s = 0;", gpuprim_type_name(node->type), result.text);
  line(emitter, "{");
  emit_statement(emitter, node->operands[0]);
  emit_result(emitter, node->operands[1]);
  line(emitter, node->left_early ? "} leave%u:;" : "}", emitter->leave_label);
  emitter->leave_label = outer;
  emitter->leave_type = outer_type;
  return result;
}

void emit_statements(struct emitter *emitter, const struct node *first, const struct node *end) {
  for (const struct node *statement = first; statement != end; statement = statement->next) {
    const struct node *last = emit_run_as_piece(emitter, statement);
    if (last)
      statement = last;
    else if (in_step(emitter) && statement->kind == NODE_DECLARE && statement->variable->storage == STORAGE_SHARED)
      statement = emit_shared(emitter, statement);
    else
      emit_statement(emitter, statement);
  }
}

void emit_statement(struct emitter *emitter, const struct node *node) {
  if (!node || emit_as_piece(emitter, node, &(struct value){0}))
    return;
  switch (node->kind) {
  case NODE_BLOCK:
    emit_statements(emitter, node->operands[0], NULL);
    break;
  case NODE_DECLARE:
    emit_declaration(emitter, node->variable);
    break;
  case NODE_IF:
    line(emitter, "if (%s) {", emit_expression(emitter, node->operands[0]).text);
    emit_statement(emitter, node->operands[1]);
    if (node->operands[2])
      line(emitter, "} else {");
    emit_statement(emitter, node->operands[2]);
    line(emitter, "}");
    break;
  case NODE_LOOP:
    emit_loop(emitter, node);
    break;
  case NODE_PARALLEL:
    emit_parallel(emitter, node);
    break;
  case NODE_BARRIER:
    line(emitter, "BARRIER();");
    break;
  case NODE_BREAK:
    line(emitter, "break;");
    break;
  case NODE_CONTINUE:
    line(emitter, "goto next%u;", emitter->next_label);
    break;
  case NODE_LEAVE:
    emit_result(emitter, node->operands[0]);
    line(emitter, "goto leave%u;", emitter->leave_label);
    break;
  case NODE_RETURN:
    line(emitter, "resume = %u;", destination_of(emitter->kernel, node));
    line(emitter, "goto stop%u;", emitter->stop_label);
    break;
  default:
    emit_expression(emitter, node);
  }
}
