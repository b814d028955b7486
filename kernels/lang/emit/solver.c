/* A solver, which has a loop round a nest, as one CUDA kernel.
 *
 * Its blocks must meet between nests, and blocks that wait for one that is not running would wait for ever. So nothing
 * is assumed of how many run at once. Each block signs in when it starts. The first is the leader, and its crew are
 * those that it has seen sign in. It takes in latecomers as it goes on, and the rest leave when they finally start.
 *
 *   order --> nest --> arrive --> plain phases --+--> wait for all --> the next nest
 *     ^                                          |
 *     +-- the leader waits, and runs the rest <--+
 *
 * The fewer the blocks, the quicker they meet. So unless the kernel has teams nests, a block holds several teams, each
 * of which does what a block would in a launch of its own.
 *
 * Every thread holds the kernel's scalar locals, and runs the plain phases by itself: those that only compute with
 * them. So a step of a counted loop costs one meeting. Any other phase between nests reads memory, which the host may
 * change, so the leader alone runs it, and then sends an order: the next phase, and the locals. Hence all threads agree
 * on the way, whatever the data does. The leader also calls for an order now and then, to look at the deadline. */
#include "kernels/lang/emit/emit.h"

enum role { NEST, PLAIN, LED };

static bool see_led(const struct node *node, void *led) {
  const bool named = node->kind == NODE_VARIABLE || node->kind == NODE_ELEMENT || node->kind == NODE_DECLARE;
  *(bool *)led |= (named && (is_array(node->variable) || node->variable->uses & USES_MEMORY)) ||
                  node->kind == NODE_PARALLEL || (node->kind == NODE_LOOP && node->pace != PACE_SHORT);
  return true;
}

static enum role role_of(const struct phase *phase) {
  bool led = false;
  visit(phase->level_count ? NULL : phase->body, see_led, &led);
  return phase->level_count ? NEST : led ? LED : PLAIN;
}

static unsigned long long phases_in(const struct lang_kernel *kernel, enum role role) {
  unsigned long long phases = 0;
  for (uint32_t i = 0; i < kernel->phase_count; i++)
    phases |= (unsigned long long)(role_of(&kernel->phases[i]) == role) << i;
  return phases;
}

/* The format gets each scalar's place among them, its number and its type. Returns their count. */
static uint32_t emit_locals(struct emitter *emitter, const char *format) {
  uint32_t count = 0;
  for (const struct variable *variable = emitter->kernel->state; variable; variable = variable->next)
    if (!variable->rank)
      line(emitter, format, count++, variable->number, gpuprim_type_name(variable->type));
  return count;
}

/* Nests and orders take turns with one piece of shared memory. */
void emit_solver_start(struct emitter *emitter) {
  const struct lang_kernel *kernel = emitter->kernel;
  const uint32_t queue_bytes = kernel->has_queue ? SLOT_BYTES + MARK_BYTES : 0;
  const uint32_t order_bytes = (1 + kernel->state_words) * (uint32_t)sizeof(uint64_t);
  uint32_t arena_bytes = kernel->shared_bytes > queue_bytes ? kernel->shared_bytes : queue_bytes;
  arena_bytes = order_bytes > arena_bytes ? order_bytes : arena_bytes;
  line(emitter, "enum { END = %u, ORDER_WORD = %u, COUNT_WORD = %u, COPIES = %d, COUNT_WORDS = %d };",
       kernel->phase_count, first_order_word(kernel), first_count_word(kernel), COUNT_COPIES, COUNT_WORDS);
  line(emitter, "__shared__ quad arena[%u];", (arena_bytes + VECTOR_BYTES - 1) / VECTOR_BYTES);
  fputs(cuda_solver_prelude, emitter->out);
  line(emitter, "struct locals : course {");
  emit_locals(emitter, "/* %1$u */ %3$s v%2$u;");
  line(emitter, "};");
  line(emitter, "TABLE u32 stops[] = {");
  for (uint32_t i = 0; i < kernel->phase_count; i++)
    line(emitter, "%#x,", failure_word(FAILURE_TIME, stop_offset(&kernel->phases[i]), 0, 0));
  line(emitter, "};");
}

void emit_catch_up(struct emitter *emitter) {
  if (in_solver(emitter))
    line(emitter, "catch_up(a, held);");
}

/* The leader has a nest's last team, which finishes its reductions. */
static void emit_call(struct emitter *emitter, uint32_t index) {
  const struct phase *phase = &emitter->kernel->phases[index];
  if (phase->level_count)
    line(emitter, "if (running >> %u & 1%s)", index, phase->queue.count ? " && !crew.rank && !OWN_TEAM" : "");
  fprintf(emitter->out, "%*sreport(a, run_%s(a, %s, false, held", 2 * (int)emitter->indent, "",
          lang_entry_name(index, emitter->proved).text,
          phase->level_count && !phase->queue.count ? "team_number(), team_count()" : "0, 1");
  emit_arrays(emitter, ARRAYS_NAMED);
  fputs("));\n", emitter->out);
}

/* Runs those of `phases` that come next, as far as they follow each other in the text. */
static void emit_pass(struct emitter *emitter, unsigned long long phases) {
  for (uint32_t i = 0; i < emitter->kernel->phase_count; i++) {
    if (phases >> i & 1) {
      line(emitter, "if (held.phase == %u) {", i);
      emit_call(emitter, i);
      line(emitter, "}");
    }
  }
}

/* Runs the next phase, which is a nest, and the plain ones after it. With no loop round those, and a known start, they
 * take a few instructions. Each jump back needs a pass, and what is left over goes to the leader. */
static void emit_step(struct emitter *emitter, unsigned long long nests, unsigned long long plain) {
  const struct lang_kernel *kernel = emitter->kernel;
  unsigned long long looping = 0;
  uint32_t passes = 1;
  for (uint32_t i = 0; i < kernel->phase_count; i++) {
    const struct outer_loop *loop = kernel->phases[i].loop;
    looping |= (unsigned long long)(loop != NULL) << i;
    passes = loop && loop->outer ? 2 : passes;
    if (!(nests >> i & 1))
      continue;
    line(emitter, nests >> i > 1 ? "if (held.phase == %u) {" : "/* %u */ {", i);
    emit_call(emitter, i);
    line(emitter, "held.phase = %u;", i + 1);
    line(emitter, nests >> i > 1 ? "} else" : "}");
  }
  emit_catch_up(emitter);
  line(emitter, "arrive(a, held);");
  emit_pass(emitter, plain & ~((nests & -nests) - 1));
  while (passes--)
    emit_pass(emitter, plain & looping);
}

static void emit_order(struct emitter *emitter, unsigned long long between_nests) {
  line(emitter, "if (!crew.rank && is_first()) {");
  line(emitter, "if (held.behind) await_crew(a, held);");
  line(emitter, "for (;;) {");
  line(emitter, "if (held.phase != END && is_late(a)) report(a, stops[held.phase]), held.phase = END;");
  line(emitter, "if (!(%#llxull >> held.phase & 1)) break;", between_nests);
  emit_pass(emitter, between_nests);
  line(emitter, "}");
  const uint32_t count = emit_locals(emitter, "give_local(a, %u, held.v%u);");
  line(emitter, "give_order(a, held.phase);");
  line(emitter, "}");
  line(emitter, "held.behind = held.called = held.calls = false;");
  line(emitter, "held.phase = take_order(a, %u);", count);
  emit_locals(emitter, "take_local(%u, held.v%u);");
  line(emitter, "__syncthreads();");
}

void emit_solver(struct emitter *emitter) {
  const struct lang_kernel *kernel = emitter->kernel;
  const unsigned long long nests = phases_in(kernel, NEST), plain = phases_in(kernel, PLAIN);
  fprintf(emitter->out,
          "\nextern \"C\" __global__ void __launch_bounds__(DEPTH * THREADS, %u) %s(const __grid_constant__ "
          "lang_arguments given",
          lang_solver_teams(kernel) / lang_solver_depth(kernel), LANG_SOLVER_ENTRY(emitter->proved));
  emit_arrays(emitter, ARRAYS_SHARED);
  line(emitter, ", u64 running) {");
  line(emitter, "const lang_arguments *a = &given;");
  line(emitter, "if (!await(a->serial)) return;");
  line(emitter, "locals held = {};");
  line(emitter, "join(a);");
  line(emitter, "for (;;) {");
  emit_order(emitter, plain | phases_in(kernel, LED));
  line(emitter, "if (held.phase == END) break;");
  line(emitter, "do {");
  emit_step(emitter, nests, plain);
  line(emitter, "} while (%#llxull >> held.phase & 1 && !held.called);", nests);
  line(emitter, "}");
  line(emitter, "leave(a);");
  line(emitter, "}");
}
