/* What both targets do alike for parallel loops: count their trips, run one as a plain loop, and reduce.
 *
 * A reduction has one order. Each thread of a team combines the values of its iterations as they come. FOLD combines
 * the threads' by a tree in each warp, and then warp after warp. A whole nest does so for each of its parts, and one
 * block deals those results out to its threads and folds them too. The CPU keeps a lane for each thread.
 */
#include "kernels/lang/emit/emit.h"

static struct level emit_proved_level(struct emitter *emitter, const struct counter *counter) {
  struct level level = {.type = emitter->narrow ? GPUPRIM_I32 : GPUPRIM_I64};
  const char *type = gpuprim_type_name(level.type);
  level.start = define(emitter, level.type, "(%s)%s", type, emit_expression(emitter, counter->start).text);
  const struct value distance =
      define(emitter, level.type, "(%s)%s - %s - %d", type, emit_expression(emitter, counter->bound).text,
             level.start.text, !counter->inclusive);
  level.step = define(emitter, level.type, "(%s)%s", type, emit_expression(emitter, counter->step).text);
  level.count = define(emitter, level.type, "%s < 0 ? 0 : %s / %s + 1", distance.text, distance.text, level.step.text);
  return level;
}

static struct level emit_checked_level(struct emitter *emitter, const struct node *loop, const char *reached) {
  const struct counter *counter = loop->counter;
  const gpuprim_type type = counter->variable->type;
  const char *compared = gpuprim_type_name(counter->bound->type);
  struct level level = {.type = GPUPRIM_U64};
  level.start = pin(emitter, counter->start, type, emit_expression(emitter, counter->start));
  const struct value bound =
      pin(emitter, counter->bound, counter->bound->type, emit_expression(emitter, counter->bound));
  level.step = pin(emitter, counter->step, GPUPRIM_U64, emit_expression(emitter, counter->step));
  const struct value most = integer_text(GPUPRIM_U64, type_ranges[type].most);
  const struct value runs = define(emitter, GPUPRIM_BOOL, "%s && (%s)%s %s %s", reached, compared, level.start.text,
                                   counter->inclusive ? "<=" : "<", bound.text);
  level.count = define(emitter, GPUPRIM_U64, "%s ? trips((u64)%s - (u64)(%s)%s - %d, %s, %s - (u64)%s, %s) : 0",
                       runs.text, bound.text, compared, level.start.text, !counter->inclusive, level.step.text,
                       most.text, level.start.text, most.text);
  line(emitter, "if (%s && !%s) FAIL(%#x);", runs.text, level.count.text,
       failure_word(FAILURE_RANGE, loop->offset, 0, 0));
  return level;
}

struct level emit_level(struct emitter *emitter, const struct node *loop, const char *reached) {
  return emitter->proved && !(loop->counter->variable->uses & USES_UNTRACKED)
             ? emit_proved_level(emitter, loop->counter)
             : emit_checked_level(emitter, loop, reached);
}

void emit_levels(struct emitter *emitter, struct level levels[MAX_LEVELS]) {
  const bool proved = emitter->proved && emitter->phase->sized;
  line(emitter, "typedef %s counting;", proved && emitter->narrow ? "u32" : "u64");
  line(emitter, "counting total = 1;");
  for (uint32_t i = 0; i < emitter->phase->level_count; i++) {
    levels[i] = emit_level(emitter, emitter->phase->levels[i], "total");
    line(emitter, !proved && i ? "total = capped_product(total, %s);" : "total *= %s;", levels[i].count.text);
  }
}

void emit_index(struct emitter *emitter, const struct node *loop, const struct level *level, const char *iteration) {
  const struct variable *variable = loop->counter->variable;
  const char *type = gpuprim_type_name(variable->type), *counted = gpuprim_type_name(level->type);
  line(emitter, "%s v%u = (%s)((%s)%s + (%s)%s * %s);", type, variable->number, type, counted, level->start.text,
       counted, iteration, level->step.text);
}

/* Gives the CPU the thread that would run a loop's iteration on a GPU. */
static void emit_lane(struct emitter *emitter, const struct node *loop, const char *iteration) {
  const struct counter *counter = loop->counter;
  const struct phase *phase = emitter->phase;
  if (emitter->target != LANG_C || !emitter->kernel->accumulator_count)
    return;
  if (phase->region == REGION_FORALL && loop == phase->levels[phase->level_count - 1])
    emitter->lane = define(emitter, GPUPRIM_U64, "first_lane + %s", iteration);
  if (!counter->spread)
    return;
  const uint32_t width = team_width(&emitter->team, counter);
  uint32_t stride = 1;
  for (uint32_t i = 0; i < counter->dimension; i++)
    stride *= emitter->team.size[i];
  const struct value wrap = counter->most_trips && counter->most_trips <= width && emitter->proved
                                ? (struct value){""}
                                : text(" %% %u", width);
  emitter->lane = define(emitter, GPUPRIM_U64, "%s + %s%s * %u", emitter->lane.text, iteration, wrap.text, stride);
}

void emit_run(struct emitter *emitter, const struct node *loop, const struct level *level, const char *count,
              bool polls) {
  const struct variable *variable = loop->counter->variable;
  const struct value iteration = text("t%u", emitter->name_count++), outer_lane = emitter->lane;
  line(emitter, "for (u64 %s = 0;; v%u += (%s)%s) {", iteration.text, variable->number,
       gpuprim_type_name(variable->type), level->step.text);
  emit_lane(emitter, loop, iteration.text);
  emit_loop_body(emitter, loop, polls);
  line(emitter, "if (++%s == (u64)%s) break;", iteration.text, count);
  line(emitter, "}");
  emitter->lane = outer_lane;
}

/* ---- Reductions ---- */

static const char *type_of(const struct node *reduction) { return gpuprim_type_name(reduction->operands[0]->type); }

static void open_reductions(struct emitter *emitter, const struct reductions *reductions) {
  for (uint32_t i = 0; i < reductions->count; i++) {
    const struct node *node = reductions->nodes[i];
    line(emitter, "ACCUMULATOR(%s, r%u, %s);", type_of(node), node->accumulator, identity_text(node).text);
  }
}

/* Leaves each result in its accumulator, for thread 0. */
static void fold_reductions(struct emitter *emitter, const struct reductions *reductions) {
  for (uint32_t i = 0; i < reductions->count; i++)
    line(emitter, "FOLD(%s, %s, r%u);", type_of(reductions->nodes[i]), combiner_name(reductions->nodes[i]).text,
         reductions->nodes[i]->accumulator);
}

static struct value folded(const struct node *reduction) { return text("*LANE(r%u, 0)", reduction->accumulator); }

static struct value results_slot(const struct emitter *emitter, uint32_t index) {
  return text("%u + %u * parts", first_result_word(emitter->kernel), index * RESULT_WORDS);
}

/* A part whose time is up still leaves a result, or the last block would wait for ever. */
void open_parts(struct emitter *emitter) {
  line(emitter, "const counting part_tiles = %s;", EXPAND_AND_QUOTE(LANG_PART_TILES(tiles)));
  line(emitter, "const counting parts = (tiles + part_tiles - 1) / part_tiles;");
  line(emitter, "FOR_PARTS {");
  open_reductions(emitter, &emitter->phase->reductions);
}

void close_parts(struct emitter *emitter) {
  const struct reductions *reductions = &emitter->phase->reductions;
  const struct value tag = in_solver(emitter) ? text("step_tag()") : text("%u", emitter->phase_index);
  fold_reductions(emitter, reductions);
  for (uint32_t i = 0; i < reductions->count; i++)
    line(emitter, "if (!thread) PUBLISH(%s, r%u, %s, %s);", type_of(reductions->nodes[i]),
         reductions->nodes[i]->accumulator, results_slot(emitter, i).text, tag.text);
  line(emitter, "}");
  emit_catch_up(emitter);
  line(emitter, "if (IS_LAST()) {");
  open_reductions(emitter, reductions);
  line(emitter, "FOR_GATHERING {");
  for (uint32_t i = 0; i < reductions->count; i++) {
    const struct node *node = reductions->nodes[i];
    line(emitter, "GATHER(%s, %s, r%u, %s, %s);", type_of(node), combiner_name(node).text, node->accumulator,
         results_slot(emitter, i).text, tag.text);
  }
  line(emitter, "}");
  fold_reductions(emitter, reductions);
  line(emitter, "if (!thread) {");
  emitter->region = REGION_KERNEL;
  emit_statement(emitter, emitter->phase->opening);
  /* Where the GPU has an exact atomic, that saves the last thread a trip to memory. */
  for (uint32_t i = 0; i < reductions->count; i++) {
    const struct node *node = reductions->nodes[i];
    const gpuprim_type type = node->operands[0]->type;
    const bool exact = !is_floating(type) || (type == GPUPRIM_F64 && node->combiner.op == GPUPRIM_SUM);
    emit_outcome(emitter, node, folded(node),
                 emitter->target == LANG_C || !exact || (in_solver(emitter) && emitter->phase->opening));
  }
  line(emitter, "}");
  line(emitter, "}");
}

/* ---- Loops within an iteration of the nest ---- */

static void emit_iterations(struct emitter *emitter, const struct node *loop, const struct level *level) {
  if (emitter->target == LANG_CUDA && loop->counter->spread) {
    line(emitter, "{");
    emit_spread(emitter, loop, level);
    line(emitter, "}");
    return;
  }
  line(emitter, "if (%s) {", level->count.text);
  emit_index(emitter, loop, level, "0");
  emit_run(emitter, loop, level, level->count.text, needs_poll(emitter, loop));
  line(emitter, "}");
}

static bool see_change(const struct node *node, void *changes) {
  *(bool *)changes |=
      (node->kind == NODE_ELEMENT && node->variable->written) || (node->kind == NODE_INLINE && !node->pure);
  return true;
}

/* A threads nest holds no barrier, so each thread may read its range by itself unless the kernel changes that. A thread
 * whose time is up leaves only this nest, and the team then stops as one. */
static void emit_threads_nest(struct emitter *emitter, const struct node *loop) {
  const struct counter *counter = loop->counter;
  const unsigned outer_stop = emitter->stop_label;
  bool changes = false;
  visit(counter->start, see_change, &changes);
  visit(counter->bound, see_change, &changes);
  visit(counter->step, see_change, &changes);
  line(emitter, "{");
  emitter->region = changes ? REGION_TEAM : REGION_THREADS;
  const struct level level = emit_level(emitter, loop, "1");
  emitter->region = REGION_THREADS;
  open_reductions(emitter, &counter->reductions);
  emitter->stop_label = emitter->name_count++;
  const bool has_spares = in_solver(emitter) && emitter->team.threads < LANG_BLOCK_THREADS;
  if (counter->in_order || has_spares)
    line(emitter, counter->in_order ? "BARRIER(); if (!thread) {" : "if (thread < TEAM) {");
  emit_iterations(emitter, loop, &level);
  line(emitter, "stop%u:;", emitter->stop_label);
  if (counter->in_order || has_spares)
    line(emitter, counter->in_order ? "} BARRIER();" : "}");
  emitter->stop_label = outer_stop;
  if (counter->reductions.count) {
    fold_reductions(emitter, &counter->reductions);
    line(emitter, "if (!thread) {");
    for (uint32_t i = 0; i < counter->reductions.count; i++) {
      const struct node *reduction = counter->reductions.nodes[i];
      emit_outcome(emitter, reduction, folded(reduction), reduction->operands[0]->variable->storage == STORAGE_SHARED);
    }
    line(emitter, "}");
    line(emitter, "BARRIER();");
  }
  emitter->region = REGION_TEAM;
  line(emitter, "}");
}

void emit_parallel(struct emitter *emitter, const struct node *loop) {
  const bool early = emitter->early;
  emitter->early = false;
  if (loop->counter->spans) {
    emit_threads_nest(emitter, loop);
  } else {
    const struct level level = emit_level(emitter, loop, "1");
    emit_iterations(emitter, loop, &level);
  }
  emitter->early = early;
}
