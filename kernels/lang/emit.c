/* Programs, phases and statements. */
#include "kernels/lang/emit.h"

#include <stdarg.h>
#include <string.h>

static void emit_statement(struct emitter *emitter, const struct node *node);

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
  line(emitter, "POLL(%s, %#x, stop%u);", weight, failure_word(FAILURE_TIME, offset, 0, 0), emitter->stop_label);
}

void emit_iteration(struct emitter *emitter, const struct node *body) {
  const unsigned outer = emitter->next_label;
  emitter->next_label = emitter->name_count++;
  line(emitter, "{");
  emit_statement(emitter, body);
  line(emitter, "} next%u:;", emitter->next_label);
  emitter->next_label = outer;
}

static bool needs_poll(const struct emitter *emitter, const struct node *loop) {
  return loop->pace == PACE_OPEN || (loop->pace == PACE_COUNTED && (!emitter->proved || emitter->inside_polled));
}

static void emit_loop_body(struct emitter *emitter, const struct node *loop, bool polls) {
  const bool inside_polled = emitter->inside_polled;
  if (polls)
    emit_poll(emitter, integer_text(GPUPRIM_I32, loop->weight).text, loop->offset);
  emitter->inside_polled |= polls;
  emit_iteration(emitter, loop->operands[1]);
  emitter->inside_polled = inside_polled;
}

static void emit_loop(struct emitter *emitter, const struct node *loop) {
  const struct counter *counter = loop->counter;
  line(emitter, "for (;;) {");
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

/* Only with `reached` does a range that cannot be run count as a failure. */
static struct level emit_level(struct emitter *emitter, const struct node *loop, const char *reached) {
  const struct counter *counter = loop->counter;
  const gpuprim_type type = counter->variable->type;
  const char *compared = gpuprim_type_name(counter->bound->type);
  struct level level;
  level.start = emit_expression(emitter, counter->start);
  const struct value bound = emit_expression(emitter, counter->bound);
  level.step = emit_expression(emitter, counter->step);
  const struct value most = integer_text(GPUPRIM_U64, type_ranges[type].most);
  const struct value runs = define(emitter, GPUPRIM_BOOL, "%s && (%s)%s %s %s", reached, compared, level.start.text,
                                   counter->inclusive ? "<=" : "<", bound.text);
  const bool tracked = !(counter->variable->uses & USES_UNTRACKED);
  const char *pin = tracked ? "" : "own_pin";
  level.count =
      define(emitter, GPUPRIM_U64, "%s ? trips((u64)%s - (u64)(%s)%s - %d, %s((u64)%s), %s - (u64)%s, %s) : 0",
             runs.text, bound.text, compared, level.start.text, !counter->inclusive, pin, level.step.text, most.text,
             level.start.text, most.text);
  line(emitter, "if (%s && !%s) FAIL(%#x);", runs.text, level.count.text,
       failure_word(FAILURE_RANGE, loop->offset, 0, 0));
  return level;
}

void emit_levels(struct emitter *emitter, struct level levels[MAX_LEVELS]) {
  line(emitter, "u64 total = 1;");
  for (uint32_t i = 0; i < emitter->phase->level_count; i++) {
    levels[i] = emit_level(emitter, emitter->phase->levels[i], "total");
    line(emitter, i ? "total = capped_product(total, %s);" : "total = %s;", levels[i].count.text);
  }
}

void emit_index(struct emitter *emitter, const struct node *loop, const struct level *level, const char *iteration) {
  const struct variable *variable = loop->counter->variable;
  const char *type = gpuprim_type_name(variable->type);
  line(emitter, "%s v%u = (%s)((u64)%s + %s * (u64)%s);", type, variable->number, type, level->start.text, iteration,
       level->step.text);
}

void emit_run(struct emitter *emitter, const struct node *loop, const struct level *level, const char *count,
              bool polls) {
  const struct variable *variable = loop->counter->variable;
  const unsigned name = emitter->name_count++;
  line(emitter, "for (u64 t%u = %s;; v%u += (%s)%s) {", name, count, variable->number,
       gpuprim_type_name(variable->type), level->step.text);
  emit_loop_body(emitter, loop, polls);
  line(emitter, "if (!--t%u) break;", name);
  line(emitter, "}");
}

static void emit_inner_forall(struct emitter *emitter, const struct node *loop) {
  const struct level level = emit_level(emitter, loop, "1");
  line(emitter, "if (%s) {", level.count.text);
  emit_index(emitter, loop, &level, "0");
  emit_run(emitter, loop, &level, level.count.text, needs_poll(emitter, loop));
  line(emitter, "}");
}

static void emit_declaration(struct emitter *emitter, const struct variable *variable) {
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
  struct value result;
  snprintf(result.text, sizeof result.text, "t%u", emitter->leave_label = emitter->name_count++);
  if (node->type)
    line(emitter, "%s %s = 0;", gpuprim_type_name(node->type), result.text);
  line(emitter, "{");
  emit_statement(emitter, node->operands[0]);
  emit_result(emitter, node->operands[1]);
  line(emitter, node->left_early ? "} leave%u:;" : "}", emitter->leave_label);
  emitter->leave_label = outer;
  return result;
}

static void emit_statement(struct emitter *emitter, const struct node *node) {
  if (!node)
    return;
  switch (node->kind) {
  case NODE_BLOCK:
    for (const struct node *statement = node->operands[0]; statement; statement = statement->next)
      emit_statement(emitter, statement);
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
  case NODE_FORALL:
    emit_inner_forall(emitter, node);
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
    line(emitter, "returned = 1;");
    line(emitter, "goto stop%u;", emitter->stop_label);
    break;
  default:
    emit_expression(emitter, node);
  }
}

static void emit_parameter(struct emitter *emitter, const struct variable *parameter) {
  const char *type = gpuprim_type_name(parameter->type);
  const uint32_t number = parameter->number;
  for (uint32_t i = 0; i < parameter->rank; i++)
    line(emitter, "const u64 e%u_%u = (u64)%s;", number, i, emit_expression(emitter, parameter->extents[i]).text);
  if (!parameter->rank)
    line(emitter,
         is_floating(parameter->type) ? "const %s v%u = own_%s(a->values[%u].bits);"
                                      : "const %s v%u = (%s)a->values[%u].bits;",
         type, number, type, number);
}

static void emit_phase_start(struct emitter *emitter) {
  const struct lang_kernel *kernel = emitter->kernel;
  if (emitter->phase->follows_return)
    line(emitter, "if (STATE(u64, %u)) return 0;", kernel->state_count);
  line(emitter, "u32 fault = 0;");
  line(emitter, "i32 fuel = POLL_WEIGHT;");
  line(emitter, "bool stopped = 0;");
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++)
    emit_parameter(emitter, kernel->parameters[i]);
  for (const struct variable *variable = kernel->uniforms; variable; variable = variable->next)
    emit_declaration(emitter, variable);
  uint32_t slot = 0;
  for (const struct variable *variable = kernel->state; variable; variable = variable->next, slot++) {
    const char *type = gpuprim_type_name(variable->type);
    if (variable->phase < emitter->phase_index)
      line(emitter, "%s v%u = STATE(%s, %u);", type, variable->number, type, slot);
    else if (variable->phase == emitter->phase_index)
      line(emitter, "%s v%u = 0;", type, variable->number);
  }
}

/* The state is saved however the phase ends, since scratch memory starts with what other work left there. */
static void emit_serial_phase(struct emitter *emitter) {
  const struct lang_kernel *kernel = emitter->kernel;
  emitter->stop_label = emitter->name_count++;
  line(emitter, "u64 returned = 0;");
  emit_poll(emitter, "POLL_WEIGHT + 1", emitter->phase->offset);
  emit_iteration(emitter, emitter->phase->body);
  line(emitter, "stop%u:;", emitter->stop_label);
  uint32_t slot = 0;
  for (const struct variable *variable = kernel->state; variable; variable = variable->next, slot++)
    if (variable->phase <= emitter->phase_index)
      line(emitter, "STATE(%s, %u) = v%u;", gpuprim_type_name(variable->type), slot, variable->number);
  if (kernel->returns)
    line(emitter, "STATE(u64, %u) = returned;", slot);
}

void emit_phase_body(struct emitter *emitter, void (*emit_nest)(struct emitter *emitter)) {
  emit_phase_start(emitter);
  (emitter->phase->level_count ? emit_nest : emit_serial_phase)(emitter);
  line(emitter, "return fault;");
}

struct lang_entry_name lang_entry_name(uint32_t phase, bool proved) {
  struct lang_entry_name name;
  snprintf(name.text, sizeof name.text, "phase%u_%s", phase, proved ? "proved" : "checked");
  return name;
}

void lang_emit_function_prelude(enum lang_target target, FILE *out) {
  fputs(target == LANG_CUDA ? "namespace lang {\n" : "", out);
  emit_arithmetic(target, out);
  fputs(target == LANG_CUDA ? "}\n" : "", out);
}

void lang_emit_function(const struct lang_kernel *function, enum lang_target target, const char *symbol, FILE *out) {
  struct emitter emitter = {.out = out, .kernel = function, .target = target};
  fprintf(out, "%sOWN_FUNCTION %s %s(", target == LANG_CUDA ? "namespace lang {\n" : "",
          gpuprim_type_name(function->signature.result), symbol);
  for (uint32_t i = 0; i < function->signature.parameter_count; i++)
    fprintf(out, "%s%s v%u", i ? ", " : "", gpuprim_type_name(function->parameters[i]->type),
            function->parameters[i]->number);
  line(&emitter, ") {");
  line(&emitter, "return %s;", emit_expression(&emitter, function->result).text);
  line(&emitter, "}");
  if (target == LANG_CUDA)
    fprintf(out, "}\nusing lang::%s;\n", symbol);
}

gpuprim_status lang_emit(const struct lang_kernel *kernel, uint64_t variant, enum lang_target target, FILE *out,
                         struct error *error) {
  (void)variant; /* the variants differ only in the compiler's options */
  fprintf(out, "enum { LIMIT_PARAMETERS = %d, POLL_WEIGHT = %d, THREADS = %d };\n", LIMIT_PARAMETERS, POLL_WEIGHT,
          LANG_BLOCK_THREADS);
  emit_arithmetic(target, out);
  fputs(kernel_prelude, out);
  fputs(target == LANG_C ? c_prelude : cuda_prelude, out);
  for (uint32_t i = 0; i < 2 * kernel->phase_count; i++) {
    struct emitter emitter = {.out = out,
                              .kernel = kernel,
                              .target = target,
                              .phase_index = i / 2,
                              .phase = &kernel->phases[i / 2],
                              .proved = i % 2};
    fputc('\n', out);
    (target == LANG_C ? emit_c_phase : emit_cuda_phase)(&emitter);
  }
  if (target == LANG_CUDA)
    emit_cuda_merged(&(struct emitter){.out = out, .kernel = kernel, .target = target});
  if (ferror(out))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for the kernel's program");
  return GPUPRIM_OK;
}
