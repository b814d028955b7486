/* Phases as C. A block takes one stretch of the nest's iterations, in the order of a serial loop, and cuts it into
 * strips that stay within a row and within the fuel. The loop over a strip is the one to be vectorised. */
#include "kernels/lang/emit.h"

/* clang-format off */
const char c_prelude[] =
    "#define EXPIRED() expired(a->control)\n"
    "#define LOAD_CONSTANT(address) *(address)\n"
    "FUNCTION u64 lesser(u64 x, u64 y) { return x < y ? x : y; }\n";
/* clang-format on */

#define ENTRY_PARAMETERS "const struct lang_arguments *restrict a, u64 block, u64 blocks, bool (*expired)(void *)"

static void emit_nest(struct emitter *emitter) {
  const struct phase *phase = emitter->phase;
  const uint32_t inner = phase->level_count - 1;
  /* A proved iteration may hold loops that use no fuel. */
  const uint32_t least_weight = emitter->proved && phase->has_counted_loop ? POLL_WEIGHT / 16 : 1;
  const uint32_t weight = phase->weight > least_weight ? phase->weight : least_weight;
  struct level levels[MAX_LEVELS];
  emit_levels(emitter, levels);
  line(emitter, "const u64 share = (total + blocks - 1) / blocks, first = block * share;");
  line(emitter, "if (first >= total) return fault;");
  line(emitter, "u64 k[%u] = {first};", phase->level_count);
  for (uint32_t i = inner; i > 0; i--)
    line(emitter, "k[%u] = k[0] %% %s, k[0] /= %s;", i, levels[i].count.text, levels[i].count.text);
  emitter->stop_label = emitter->name_count++;
  line(emitter, "fuel = -1;");
  line(emitter, "for (u64 left = lesser(share, total - first); left;) {");
  line(emitter, "const u64 strip = lesser(lesser(left, %s - k[%u]), %u);", levels[inner].count.text, inner,
       POLL_WEIGHT / weight);
  char text[32];
  snprintf(text, sizeof text, "(i32)strip * %u", weight);
  emit_poll(emitter, text, phase->offset);
  for (uint32_t i = 0; i <= inner; i++) {
    snprintf(text, sizeof text, "k[%u]", i);
    emit_index(emitter, phase->levels[i], &levels[i], text);
  }
  emit_run(emitter, phase->levels[inner], &levels[inner], "strip", false);
  line(emitter, "left -= strip, k[%u] += strip;", inner);
  for (uint32_t i = inner; i > 0; i--)
    line(emitter, "if (k[%u] == %s) k[%u] = 0, k[%u]++;", i, levels[i].count.text, i, i - 1);
  line(emitter, "}");
  line(emitter, "stop%u:;", emitter->stop_label);
}

/* Compilers heed `restrict` only on parameters, hence the two functions. */
void emit_c_phase(struct emitter *emitter) {
  const struct lang_kernel *kernel = emitter->kernel;
  const struct lang_entry_name name = lang_entry_name(emitter->phase_index, emitter->proved);
  fprintf(emitter->out, "static u32 run_%s(" ENTRY_PARAMETERS, name.text);
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++)
    if (kernel->parameters[i]->rank)
      fprintf(emitter->out, ", %s *restrict p%u", element_type_name(kernel->parameters[i]->type), i);
  line(emitter, ") {");
  emit_phase_body(emitter, emit_nest);
  line(emitter, "}");
  line(emitter, "u64 %s(" ENTRY_PARAMETERS ") {", name.text);
  fprintf(emitter->out, "  return run_%s(a, block, blocks, expired", name.text);
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++)
    if (kernel->parameters[i]->rank)
      fprintf(emitter->out, ", a->values[%u].address", i);
  fputs(");\n", emitter->out);
  line(emitter, "}");
}
