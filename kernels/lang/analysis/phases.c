/* Splits a kernel into as few phases as it can, since on a GPU each is a launch, and describes its extents. */
#include "kernels/lang/analysis/phases.h"

#include "kernels/lang/analysis/updates.h"

#include <string.h>

/* Analyses an expression that is not in any phase's body, and returns its size. */
static uint64_t analyse_apart(struct compiler *compiler, struct node *node) {
  struct analysis analysis = {.compiler = compiler, .phase = &(struct phase){0}};
  analyse(&analysis, node);
  return analysis.size;
}

void analyse_function(struct compiler *compiler) { analyse_apart(compiler, compiler->kernel->result); }

/* Whether `node` is scale * parameter + offset. A constant has no parameter and no scale. */
static bool find_line(const struct node *node, struct lang_extent *line) {
  *line = (struct lang_extent){.parameter = -1};
  if (node->kind == NODE_CONSTANT)
    return !__builtin_add_overflow(constant_value(node), 0, &line->offset);
  if (node->kind == NODE_VARIABLE) {
    *line = (struct lang_extent){.parameter = (int32_t)node->variable->number, .scale = 1};
    return true;
  }
  if (node->kind == NODE_CAST)
    return gpuprim_type_size(node->type) >= gpuprim_type_size(node->operands[0]->type) && node->type != GPUPRIM_BOOL &&
           find_line(node->operands[0], line);
  struct lang_extent left, right;
  if (node->kind != NODE_BINARY || !find_line(node->operands[0], &left) || !find_line(node->operands[1], &right) ||
      (left.scale && right.scale && (left.parameter != right.parameter || node->operation == MULTIPLY)))
    return false;
  line->parameter = left.scale ? left.parameter : right.parameter;
  const int sign = node->operation == SUBTRACT ? -1 : 1;
  wide scale = left.scale + (wide)sign * right.scale, offset = left.offset + (wide)sign * right.offset;
  if (node->operation == MULTIPLY) {
    scale = (wide)left.scale * right.offset + (wide)right.scale * left.offset;
    offset = (wide)left.offset * right.offset;
  } else if (node->operation != ADD && node->operation != SUBTRACT) {
    return false;
  }
  return !__builtin_add_overflow(scale, 0, &line->scale) && !__builtin_add_overflow(offset, 0, &line->offset);
}

void analyse_extent(struct compiler *compiler, struct node *extent, struct lang_extent *described) {
  analyse_apart(compiler, extent);
  if (!is_tracked(extent))
    refuse(compiler, extent->offset, "an extent must be made of integer constants and earlier integer parameters");
  if (!find_line(extent, described) || !described->scale)
    *described = (struct lang_extent){.parameter = -1};
}

static void start_phase(struct splitter *splitter, enum region region, uint32_t offset) {
  struct analysis *analysis = &splitter->analysis;
  struct lang_kernel *kernel = analysis->compiler->kernel;
  if (kernel->phase_count == LANG_MAX_PHASES)
    refuse_size(analysis->compiler, offset, "nests, and runs of statements round them, in a kernel", LANG_MAX_PHASES,
                "split it");
  const bool is_label = splitter->labels >> kernel->phase_count & 1;
  *analysis = (struct analysis){
      .compiler = analysis->compiler, .phase = &kernel->phases[kernel->phase_count++], .region = region};
  *analysis->phase = (struct phase){.loop = splitter->loop,
                                    .is_label = is_label,
                                    .region = region,
                                    .offset = offset,
                                    .batch.size = 1,
                                    .follows_return = kernel->returns,
                                    .sized = true};
}

/* Adds a statement to the phase between nests. */
static void add_serial(struct splitter *splitter, struct node *statement) {
  struct analysis *analysis = &splitter->analysis;
  struct lang_kernel *kernel = analysis->compiler->kernel;
  if (splitter->last) {
    splitter->last->next = statement;
  } else {
    start_phase(splitter, REGION_KERNEL, statement->offset);
    analysis->phase->body = make_statement(analysis->compiler, NODE_BLOCK, statement->offset, statement);
  }
  splitter->last = statement;
  analyse(analysis, statement);
  if (statement->kind == NODE_DECLARE) {
    struct variable *variable = *splitter->state_end = statement->variable;
    splitter->state_end = &variable->next;
    variable->phase = kernel->phase_count - 1;
    variable->slot = kernel->state_words;
    kernel->state_words += variable->rank ? (array_bytes(variable) + 7) / 8 : 1;
  }
}

/* All blocks of a nest must agree on its range, so what the range reads from memory is read once, before the nest. */
static void read_before_nest(struct splitter *splitter, struct node **part) {
  if (!((*part)->uses & USES_MEMORY))
    return;
  struct node *declaration = make_declaration(splitter->analysis.compiler, *part);
  declaration->variable->outermost = true;
  *part = make_use(splitter->analysis.compiler, declaration->variable, declaration->offset);
  add_serial(splitter, declaration);
}

/* Whether a loop can be one more level of the box, which is the part of a nest that runs in parallel. */
static bool extends_box(struct analysis *apart, const struct node *loop, enum region region) {
  return is_loop_of(loop, region) && !(analyse_counter(apart, loop) & (USES_INDEX | USES_LOCAL | USES_MEMORY));
}

/* Returns the next level that `body` holds, or NULL. Declarations before it, as in "const int row = 32 * y;", move into
 * its body if that changes nothing. */
static struct node *find_level(struct analysis *apart, struct node *body, enum region region) {
  body = without_braces(body);
  if (body->kind != NODE_BLOCK || !body->operands[0])
    return extends_box(apart, body, region) ? body : NULL;
  struct node **last = &body->operands[0];
  for (; (*last)->next; last = &(*last)->next) {
    const struct variable *variable = (*last)->kind == NODE_DECLARE ? (*last)->variable : NULL;
    if (!variable || !variable->initial || variable->assignments)
      return NULL;
    analyse(apart, *last);
    if (variable->initial->uses & (USES_MEMORY | USES_ASSIGNMENT))
      return NULL;
  }
  struct node *loop = without_braces(*last);
  if (!extends_box(apart, loop, region))
    return NULL;
  /* A block of its own would hide a further level. */
  *last = loop->operands[1]->kind == NODE_BLOCK ? loop->operands[1]->operands[0] : loop->operands[1];
  loop->operands[1] = body;
  return loop;
}

static bool opens_reduction(const struct node *statement, const struct reductions *reductions) {
  if (statement->kind != NODE_ASSIGN || statement->operands[1]->kind != NODE_CONSTANT)
    return false;
  for (uint32_t i = 0; i < reductions->count; i++)
    if (is_same_element(statement->operands[0], reductions->nodes[i]->operands[0]))
      return true;
  return false;
}

/* A nest touches its reductions' elements only at its end, so "sum[0] = 0;" before it needs no phase of its own. In
 * a loop, it also keeps what stands before that from touching memory. */
static void absorb_opening(struct compiler *compiler) {
  struct lang_kernel *kernel = compiler->kernel;
  struct phase *nest = &kernel->phases[kernel->phase_count - 1], *before = nest - 1;
  struct node **opening = &before->body->operands[0];
  for (struct node *statement = *opening; statement; statement = statement->next)
    if (!opens_reduction(statement, &nest->reductions))
      opening = &statement->next;
  if (opening == &before->body->operands[0]) {
    nest->opening = before->body;
    nest->is_label = before->is_label;
    *before = *nest;
    kernel->phase_count--;
  } else if (*opening && nest->loop) {
    nest->opening = make_statement(compiler, NODE_BLOCK, (*opening)->offset, *opening);
    *opening = NULL;
  }
}

static bool see_parallel(const struct node *node, void *context) {
  (void)context;
  if (node->kind == NODE_PARALLEL)
    node->counter->region = REGION_FORALL;
  return true;
}

/* Makes the current nest a statement on one thread, where all its loops are plain ones. */
static void run_in_order(struct splitter *splitter) {
  struct analysis *analysis = &splitter->analysis;
  struct phase *phase = analysis->phase;
  struct node *outermost = (struct node *)phase->levels[0];
  for (uint32_t i = 1; i < phase->level_count; i++) /* find_level may have turned them inside out */
    ((struct node *)phase->levels[i - 1])->operands[1] = (struct node *)phase->levels[i];
  visit(outermost, see_parallel, NULL);
  analysis->compiler->kernel->phase_count--;
  start_phase(splitter, REGION_KERNEL, outermost->offset);
  phase->body = make_statement(analysis->compiler, NODE_BLOCK, outermost->offset, outermost);
  analyse(analysis, outermost);
}

/* The queue has room for so many iterations of a thread, and a tile must be one stretch of the serial loop. */
static void fit_queue(struct lang_kernel *kernel, struct phase *phase) {
  const uint32_t most = MAX_QUEUED / phase->queue.room;
  phase->batch.size = phase->batch.size < most ? phase->batch.size : most;
  phase->batch.stencil = false;
  kernel->has_queue = true;
}

/* Any loop of the nest's kind beyond the box runs as a plain loop. */
static void add_nest(struct splitter *splitter, struct node *loop) {
  struct analysis *analysis = &splitter->analysis;
  struct lang_kernel *kernel = analysis->compiler->kernel;
  struct analysis apart = {.compiler = analysis->compiler, .phase = &(struct phase){0}};
  const enum region region = loop->counter->region;
  analyse_counter(&apart, loop);
  read_before_nest(splitter, &loop->counter->start);
  read_before_nest(splitter, &loop->counter->bound);
  read_before_nest(splitter, &loop->counter->step);
  analyse_counter(&apart, loop);
  start_phase(splitter, region, loop->offset);
  struct phase *phase = analysis->phase;
  for (; loop; loop = find_level(&apart, phase->body, region)) {
    loop->counter->variable->uses ^= USES_LOCAL | USES_INDEX;
    phase->sized &= !(loop->counter->variable->uses & USES_UNTRACKED);
    phase->levels[phase->level_count++] = loop;
    phase->body = loop->operands[1];
  }
  kernel->has_teams |= region == REGION_TEAM;
  if (!settle_updates(analysis->compiler, phase)) {
    run_in_order(splitter);
    splitter->last = NULL;
    return;
  }
  analysis->batch = region == REGION_FORALL ? &phase->batch : NULL;
  analyse(analysis, phase->body);
  check_reductions(analysis->compiler, &phase->reductions, phase->body);
  phase->weight = capped_weight(analysis->weight);
  if (region == REGION_FORALL)
    phase->batch.size = choose_batch_size(analysis, phase->reductions.count);
  else
    find_filled(analysis->compiler, phase->body);
  if (phase->queue.count)
    fit_queue(kernel, phase);
  if (splitter->last)
    absorb_opening(analysis->compiler);
  splitter->last = NULL;
}

static bool see_steady(const struct node *node, void *steady) {
  if (node->kind == NODE_ELEMENT && node->variable->written & place_bits(node))
    *(bool *)steady = false;
  for (uint32_t i = 0; node->kind == NODE_ELEMENT && i < node->variable->rank; i++)
    *(bool *)steady &= is_tracked(node->operands[i]);
  return true;
}

/* A float that is read from memory counts too, where that saves a phase. An integer might be the range of a nest. */
static bool is_uniform(const struct splitter *splitter, const struct variable *variable) {
  if (!variable || !variable->initial || variable->assignments ||
      variable->initial->uses & (NOT_UNIFORM & ~USES_MEMORY))
    return false;
  if (!(variable->initial->uses & USES_MEMORY))
    return true;
  bool steady = !splitter->last && !splitter->depth && is_floating(variable->type);
  visit(variable->initial, see_steady, &steady);
  return steady;
}

void add_statement(struct splitter *splitter, struct node *statement) {
  struct compiler *compiler = splitter->analysis.compiler;
  struct variable *variable = statement->kind == NODE_DECLARE ? statement->variable : NULL;
  const uint64_t size = variable ? analyse_apart(compiler, variable->initial) : 0;
  statement->next = NULL;
  if (variable)
    variable->outermost = true;
  if (statement->kind == NODE_PARALLEL) {
    if (++splitter->nest_count > LANG_MAX_NESTS)
      refuse_size(compiler, statement->offset, "nests in a kernel", LANG_MAX_NESTS, "split it");
    add_nest(splitter, statement);
  } else if (is_uniform(splitter, variable)) {
    variable->uses = variable->initial->uses;
    variable->phase = variable->uses & USES_MEMORY ? compiler->kernel->phase_count : 0;
    *splitter->uniforms_end = variable;
    splitter->uniforms_end = &variable->next;
    splitter->repeated += size;
  } else {
    add_serial(splitter, statement);
  }
}

void analyse_body(struct compiler *compiler, struct node *body) {
  struct lang_kernel *kernel = compiler->kernel;
  struct phase phases[LANG_MAX_PHASES];
  kernel->phases = phases;
  struct splitter splitter = {
      .analysis.compiler = compiler, .uniforms_end = &kernel->uniforms, .state_end = &kernel->state};
  flatten_block(&splitter, body);
  uint64_t repeated = splitter.repeated;
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++)
    for (uint32_t dimension = 0; dimension < kernel->parameters[i]->rank; dimension++)
      repeated += analyse_apart(compiler, kernel->parameters[i]->extents[dimension]);
  if ((repeated + kernel->state_words) * kernel->phase_count > MAX_OPERATIONS)
    refuse_size(compiler, body->offset, "operations for extents and outer locals, counted for each nest",
                MAX_OPERATIONS, "split the kernel");
  for (struct phase *phase = phases; phase < phases + kernel->phase_count; phase++) {
    find_tallies(kernel, phase);
    kernel->has_tallies |= phase->tallies.count > 0;
  }
  const size_t phase_bytes = kernel->phase_count * sizeof *phases;
  kernel->phases = memcpy(allocate(compiler, &compiler->kept, phase_bytes), phases, phase_bytes);
}
