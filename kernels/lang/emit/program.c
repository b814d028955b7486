/* Programs, and what all their phases start with. */
#include "kernels/lang/emit/emit.h"

#include <math.h>

static void emit_parameter(struct emitter *emitter, const struct variable *parameter) {
  const char *type = gpuprim_type_name(parameter->type);
  const uint32_t number = parameter->number;
  for (uint32_t i = 0; i < parameter->rank; i++)
    line(emitter, "const u64 e%u_%u = (u64)%s;", number, i, emit_expression(emitter, parameter->extents[i]).text);
  if (parameter->rank)
    return;
  const struct value bits = emitter->variant.has_lengths ? text("STATE(u64, %u - LIMIT_PARAMETERS)", number)
                                                         : text("a->values[%u].bits", number);
  line(emitter, parameter->type >= GPUPRIM_F32 ? "const %s v%u = %s_from_bits(%s);" : "const %s v%u = (%s)%s;", type,
       number, type, bits.text);
}

/* `restrict` would let a compiler move what threads tell each other across a team's barriers, or a solver's. */
void emit_arrays(struct emitter *emitter, enum array_form form) {
  for (uint32_t i = 0; i < emitter->kernel->signature.parameter_count; i++) {
    const struct variable *array = emitter->kernel->parameters[i];
    const char *type = element_type_name(array->type);
    if (array->rank && form <= ARRAYS_SHARED)
      fprintf(emitter->out, ", %s%s *%sp%u", array->written ? "" : "const ", type,
              array->written && (form == ARRAYS_SHARED || in_step(emitter) || in_solver(emitter)) ? ""
                                                                                                  : "__restrict__ ",
              i);
    else if (array->rank && form == ARRAYS_NAMED)
      fprintf(emitter->out, ", p%u", i);
    else if (array->rank)
      fprintf(emitter->out, ", (%s *)a->values[%u].address", type, i);
  }
}

void emit_shared_array(struct emitter *emitter, const struct variable *array) {
  const char *type = element_type_name(array->type);
  if (in_solver(emitter))
    line(emitter, "%s *const p%u = (%s *)((char *)arena + %u);", type, array->number, type, array->slot);
  else
    line(emitter, "__shared__ %s p%u[%u / sizeof(%s)] __attribute__((aligned(%d)));", type, array->number,
         array_bytes(array), type, VECTOR_BYTES);
}

/* Where a scalar lives between phases. */
static struct value home_of(const struct emitter *emitter, const struct variable *variable) {
  return in_solver(emitter) ? text("held.v%u", variable->number)
                            : text("STATE(%s, %u)", gpuprim_type_name(variable->type), variable->slot);
}

/* An array is zeroed before anything can stop its phase, since scratch memory starts with what other work left there.
 */
static void emit_state(struct emitter *emitter, const struct variable *variable) {
  const char *type = gpuprim_type_name(variable->type);
  const bool fresh = variable->phase == emitter->phase_index;
  if (variable->rank) {
    type = element_type_name(variable->type);
    line(emitter, "%s *p%u = &STATE(%s, %u);", type, variable->number, type, variable->slot);
    if (fresh)
      line(emitter, "for (int i = 0; i < %u; i++) p%u[i] = 0;", variable->count, variable->number);
  } else if (fresh) {
    line(emitter, "%s v%u = 0;", type, variable->number);
  } else {
    line(emitter, "%s v%u = %s;", type, variable->number, home_of(emitter, variable).text);
  }
}

static void emit_phase_start(struct emitter *emitter) {
  const struct lang_kernel *kernel = emitter->kernel;
  if (emitter->phase->follows_return && emitter->target == LANG_CUDA && !kernel->is_solver) /* all are launched */
    line(emitter, "if (STATE(u64, %u) > %u) return 0;", kernel->state_words, emitter->phase_index);
  line(emitter, "enum { TEAM = %u };", emitter->team.threads);
  line(emitter, "FAULT fault = 0;");
  line(emitter, "i32 fuel = POLL_WEIGHT%s;", in_step(emitter) ? ", team_fuel = POLL_WEIGHT" : "");
  line(emitter, "bool stopped = 0;");
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++)
    emit_parameter(emitter, kernel->parameters[i]);
  for (const struct variable *variable = kernel->uniforms; variable; variable = variable->next)
    if (variable->phase <= emitter->phase_index)
      emit_declaration(emitter, variable);
  for (const struct variable *variable = kernel->state; variable; variable = variable->next)
    if (variable->phase <= emitter->phase_index)
      emit_state(emitter, variable);
}

/* The state is saved however the phase ends, for the same reason. */
static void emit_serial_phase(struct emitter *emitter) {
  const struct lang_kernel *kernel = emitter->kernel;
  emitter->stop_label = emitter->name_count++;
  line(emitter, "u64 resume = %u;", kernel->phase_count);
  if (!in_solver(emitter))
    emit_poll(emitter, "POLL_WEIGHT + 1", stop_offset(emitter->phase));
  emit_iteration(emitter, emitter->phase->body);
  line(emitter, "resume = %u;", emitter->phase_index + 1);
  line(emitter, "stop%u:;", emitter->stop_label);
  for (const struct variable *variable = kernel->state; variable; variable = variable->next)
    if (!variable->rank && variable->phase <= emitter->phase_index)
      line(emitter, "%s = v%u;", home_of(emitter, variable).text, variable->number);
  if (in_solver(emitter))
    line(emitter, "held.phase = (u32)resume;");
  else if (kernel->returns)
    line(emitter, "STATE(u64, %u) = resume;", kernel->state_words);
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

bool lang_tallies(const struct lang_kernel *kernel, uint32_t phase) { return kernel->phases[phase].tallies.count; }

struct lang_entry_name lang_tallying_name(uint32_t phase) {
  struct lang_entry_name name;
  snprintf(name.text, sizeof name.text, "phase%u_tallying", phase);
  return name;
}

void lang_emit_function(const struct lang_kernel *function, enum lang_target target, const char *symbol, FILE *out) {
  struct emitter emitter = {.out = out, .kernel = function, .target = target};
  fprintf(out, "OWN_FUNCTION %s %s(", gpuprim_type_name(function->signature.result), symbol);
  for (uint32_t i = 0; i < function->signature.parameter_count; i++)
    fprintf(out, "%s%s v%u", i ? ", " : "", gpuprim_type_name(function->parameters[i]->type),
            function->parameters[i]->number);
  line(&emitter, ") {");
  line(&emitter, "return %s;", emit_expression(&emitter, function->result).text);
  line(&emitter, "}");
}

static void emit_table(const struct variable *table, FILE *out) {
  fprintf(out, "TABLE %s p%u[%u] = {", element_type_name(table->type), table->number, table->count);
  uint32_t place = 0;
  for (const struct item *item = table->items; item; item = item->next, place++) {
    for (; place < item->place; place++)
      fputs("0, ", out);
    const double real = is_floating(table->type) ? item->value->real : 0;
    if (isfinite(real))
      fprintf(out, "%s, ", emit_expression(&(struct emitter){0}, item->value).text);
    else /* real_text would make a call */
      fprintf(out, "%d.0f / 0.0f, ", (real > 0) - (real < 0));
  }
  fputs(place ? "};\n" : "0};\n", out);
}

gpuprim_status lang_emit(const struct lang_kernel *kernel, uint64_t variant, enum lang_target target, FILE *out,
                         struct error *error) {
  const union variant options = {variant};
  fprintf(out, "enum { LIMIT_PARAMETERS = %d, POLL_WEIGHT = %d, THREADS = %d, SOLVER = %d };\n", LIMIT_PARAMETERS,
          POLL_WEIGHT, LANG_BLOCK_THREADS, kernel->is_solver);
  if (target == LANG_CUDA)
    fprintf(out, "#define DEPTH %u\n", kernel->is_solver ? lang_solver_depth(kernel) : 1);
  lang_emit_prelude(target, out);
  lang_emit_maths(kernel, NULL, out);
  fputs(kernel_prelude, out);
  fputs(target == LANG_C ? c_prelude : cuda_prelude, out);
  fputs(target == LANG_CUDA && (kernel->accumulator_count || kernel->is_solver) ? cuda_reduction_prelude : "", out);
  fputs(kernel->has_more_atomics ? more_atomics_prelude : "", out);
  fputs(target == LANG_CUDA && kernel->has_more_atomics ? cuda_more_atomics_prelude : "", out);
  fputs(target == LANG_CUDA && kernel->has_queue ? cuda_queue_prelude : "", out);
  fputs(target == LANG_CUDA && kernel->has_tallies ? cuda_tally_prelude : "", out);
  fputs(target == LANG_CUDA && kernel->fetches ? cuda_fetch_prelude : "", out);
  struct emitter whole = {.out = out, .kernel = kernel, .target = target};
  if (in_solver(&whole))
    emit_solver_start(&whole);
  for (const struct variable *array = kernel->arrays; array; array = array->next_array)
    if (array->storage == STORAGE_TABLE)
      emit_table(array, out);
  bool out_of_memory = false;
  for (uint32_t i = 0; i < 2 * kernel->phase_count; i++) {
    const struct phase *phase = &kernel->phases[i / 2];
    struct emitter emitter = {.out = out,
                              .kernel = kernel,
                              .target = target,
                              .variant = options,
                              .phase_index = i / 2,
                              .phase = phase,
                              .team = team_of(kernel, phase, options),
                              .region = phase->region,
                              .proved = i % 2,
                              .narrow = i % 2 && target == LANG_CUDA && !options.wide,
                              .copies = 1,
                              .lane = {"0"}};
    fputc('\n', out);
    if (target == LANG_CUDA && emitter.proved && phase->tallies.count) {
      struct emitter tallying = emitter;
      tallying.tallies = true;
      emit_cuda_phase(&tallying);
    }
    (target == LANG_C ? emit_c_phase : emit_cuda_phase)(&emitter);
    out_of_memory |= emitter.out_of_memory;
  }
  for (int proved = 0; in_solver(&whole) && proved < 2; proved++) {
    whole.proved = proved;
    emit_solver(&whole);
  }
  if (options.has_lengths)
    emit_cuda_lengths(&whole);
  else if (target == LANG_CUDA && lang_merges(kernel, variant))
    emit_cuda_merged(&whole);
  if (out_of_memory || ferror(out))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for the kernel's program");
  return GPUPRIM_OK;
}
