/* Splits a kernel into phases, and finds out what each value depends on. That settles which checks the proved entry
 * points leave to lang_bind: those of every index that is tracked, and the looks at the clock in counted loops. */
#include "kernels/lang/bounds.h"
#include "kernels/lang/front.h"

#include <string.h>

enum { LIGHT_WEIGHT = 256 }; /* the most for an iteration of which a CUDA thread runs several */

struct analysis {
  struct compiler *compiler;
  struct phase *phase;
  uint64_t weight, size; /* the time, and the number of nodes */
  enum pace pace;        /* the slowest of the loops so far */
  bool conditional;      /* an iteration may not get here */
  bool jumped;           /* likewise, for the rest of the phase */
  uint32_t stored;       /* a bit for each array that the phase has assigned so far */
  size_t widest_bytes;   /* of the elements that it touches */
  struct variable **uniforms_end, **state_end;
};

static void analyse(struct analysis *analysis, struct node *node);

/* Without signed wrapping to allow for, compilers can vectorise a loop and step its addresses. */
static void mark_exact(struct node *node, unsigned depth) {
  if (!node || depth == MAX_HEIGHT || node->exact || !(node->uses & NOT_UNIFORM))
    return;
  node->exact = true;
  if (node->kind == NODE_VARIABLE && !node->variable->assignments)
    mark_exact(node->variable->initial, depth + 1);
  for (size_t i = 0; i < 3; i++)
    mark_exact(node->operands[i], depth + 1);
}

static void analyse_operands(struct analysis *analysis, struct node *node) {
  const bool conditional = analysis->conditional;
  for (size_t i = 0; i < 3 && node->operands[i]; i++) {
    analyse(analysis, node->operands[i]);
    node->uses |= node->operands[i]->uses;
    analysis->conditional |= node->kind == NODE_CHOICE || node->kind == NODE_IF;
  }
  analysis->conditional = conditional;
}

static void analyse_element(struct analysis *analysis, struct node *node, bool loads) {
  struct phase *phase = analysis->phase;
  node->uses = 0;
  analyse_operands(analysis, node);
  for (size_t i = 0; i < node->variable->rank; i++)
    if (is_tracked(node->operands[i]))
      mark_exact(node->operands[i], 0);
  if (loads && phase->level_count && !analysis->conditional && !analysis->jumped &&
      !(node->uses & (USES_LOCAL | USES_UNTRACKED)) && !(analysis->stored >> node->variable->number & 1) &&
      phase->early_load_count < MAX_EARLY_LOADS) {
    phase->early_loads[phase->early_load_count++] = node;
    node->early = (uint8_t)phase->early_load_count;
  }
  if (gpuprim_type_size(node->type) > analysis->widest_bytes)
    analysis->widest_bytes = gpuprim_type_size(node->type);
  node->uses |= USES_MEMORY | USES_UNTRACKED;
}

static void analyse_assignment(struct analysis *analysis, struct node *node) {
  struct node *target = node->operands[0];
  if (target->kind == NODE_ELEMENT)
    analyse_element(analysis, target, node->updates);
  analyse(analysis, node->operands[1]);
  if (target->kind == NODE_ELEMENT)
    analysis->stored |= 1U << target->variable->number;
  node->uses = USES_ASSIGNMENT | USES_UNTRACKED;
}

static void analyse_local(struct analysis *analysis, struct variable *variable) {
  analyse(analysis, variable->initial);
  const bool tracked = !variable->assignments && is_tracked(variable->initial);
  variable->uses = (variable->outermost ? USES_STATE : USES_LOCAL) | USES_UNTRACKED;
  if (tracked && !variable->outermost)
    variable->uses = USES_LOCAL;
}

/* Returns what the start, the bound and the step use. */
static unsigned analyse_counter(struct analysis *analysis, const struct node *loop) {
  const struct counter *counter = loop->counter;
  counter->variable->uses = USES_LOCAL | USES_UNTRACKED;
  if (loop->kind == NODE_FORALL) {
    /* No other variable passes this on, so it shows where the loop's own index is used. */
    counter->variable->uses |= USES_ASSIGNMENT;
    analyse(analysis, counter->start);
  }
  analyse(analysis, counter->bound);
  analyse(analysis, counter->step);
  const unsigned uses = counter->start->uses | counter->bound->uses | counter->step->uses;
  if (loop->kind == NODE_FORALL && uses & USES_ASSIGNMENT)
    refuse(analysis->compiler, loop->offset,
           "the start, bound and step of a forall are computed once, so they can neither assign nor use its index");
  if (loop->kind == NODE_FORALL && counter->step->kind == NODE_CONSTANT && constant_value(counter->step) < 1)
    refuse(analysis->compiler, counter->step->offset, "the step of a forall must be positive");
  counter->variable->uses = (uint8_t)(USES_LOCAL | (uses & USES_UNTRACKED));
  return uses;
}

static struct range constant_range(const struct node *node) {
  return (struct range){constant_value(node), constant_value(node)};
}

/* How often a loop runs at most, if constants tell; otherwise too often to be short. */
static wide constant_trips(const struct node *loop) {
  const struct counter *counter = loop->counter;
  struct span_of_loop span;
  if (counter && counter->start->kind == NODE_CONSTANT && counter->bound->kind == NODE_CONSTANT &&
      counter->step->kind == NODE_CONSTANT &&
      bound_loop(loop, constant_range(counter->start), constant_range(counter->bound), constant_range(counter->step),
                 &span))
    return span.trips;
  return SHORT_LOOP_WEIGHT + 1;
}

static uint32_t capped_weight(uint64_t weight) { return weight < POLL_WEIGHT ? (uint32_t)weight + 1 : POLL_WEIGHT; }

static void analyse_loop(struct analysis *analysis, struct node *loop) {
  const struct analysis outer = *analysis;
  analysis->weight = 0;
  analysis->pace = PACE_SHORT;
  analysis->conditional = true;
  if (loop->counter) {
    loop->pace = analyse_counter(analysis, loop) & USES_UNTRACKED ? PACE_OPEN : PACE_COUNTED;
  } else {
    loop->pace = PACE_OPEN;
    analyse(analysis, loop->operands[0]);
    analyse(analysis, loop->operands[2]);
  }
  analyse(analysis, loop->operands[1]);
  loop->weight = capped_weight(analysis->weight);
  const wide whole_weight = constant_trips(loop) * loop->weight;
  if (analysis->pace == PACE_SHORT && whole_weight <= SHORT_LOOP_WEIGHT)
    loop->pace = PACE_SHORT;
  analysis->phase->has_counted_loop |= loop->pace == PACE_COUNTED;
  analysis->weight = outer.weight + (loop->pace == PACE_SHORT ? (uint64_t)whole_weight : loop->weight);
  analysis->pace = loop->pace > outer.pace ? loop->pace : outer.pace;
  analysis->conditional = outer.conditional;
}

/* A body that only names tracked values is tracked itself, and depends on what its arguments do. */
static void analyse_inline(struct analysis *analysis, struct node *node) {
  const bool jumped = analysis->jumped;
  analyse(analysis, node->operands[0]);
  analyse(analysis, node->operands[1]);
  analysis->jumped = jumped;
  node->uses |= USES_LOCAL | (node->operands[1] ? node->operands[1]->uses : USES_UNTRACKED);
  for (const struct node *statement = node->operands[0]->operands[0]; statement; statement = statement->next)
    node->uses |= statement->kind == NODE_DECLARE ? statement->variable->initial->uses | statement->variable->uses
                                                  : USES_MEMORY | USES_UNTRACKED;
}

/* Visits nodes in the order in which they run. */
static void analyse(struct analysis *analysis, struct node *node) {
  if (!node)
    return;
  struct lang_kernel *kernel = analysis->compiler->kernel;
  analysis->weight += node_weight(node);
  analysis->size++;
  node->uses = is_floating(node->type) ? USES_UNTRACKED : 0;
  switch (node->kind) {
  case NODE_VARIABLE:
    node->uses |= node->variable->uses;
    break;
  case NODE_ELEMENT:
    analyse_element(analysis, node, true);
    break;
  case NODE_ASSIGN:
    analyse_assignment(analysis, node);
    break;
  case NODE_PREVIOUS:
    node->uses = USES_LOCAL | USES_UNTRACKED;
    break;
  case NODE_CALL:
    if (!node->function->portable && !kernel->unportable)
      kernel->unportable = node;
    node->uses = USES_UNTRACKED;
    analyse_operands(analysis, node);
    break;
  case NODE_BLOCK:
    for (struct node *statement = node->operands[0]; statement; statement = statement->next)
      analyse(analysis, statement);
    break;
  case NODE_DECLARE:
    analyse_local(analysis, node->variable);
    break;
  case NODE_LOOP:
  case NODE_FORALL:
    analyse_loop(analysis, node);
    break;
  case NODE_INLINE:
    analyse_inline(analysis, node);
    break;
  case NODE_LEAVE:
  case NODE_RETURN:
  case NODE_CONTINUE:
    analyse(analysis, node->operands[0]);
    kernel->returns |= node->kind == NODE_RETURN;
    analysis->jumped = true;
    break;
  default:
    analyse_operands(analysis, node);
  }
}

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

static void start_phase(struct analysis *analysis, uint32_t offset) {
  struct lang_kernel *kernel = analysis->compiler->kernel;
  *analysis = (struct analysis){.compiler = analysis->compiler,
                                .phase = &kernel->phases[kernel->phase_count++],
                                .uniforms_end = analysis->uniforms_end,
                                .state_end = analysis->state_end};
  *analysis->phase = (struct phase){.offset = offset, .unroll = 1, .follows_return = kernel->returns};
}

/* Adds a statement to the phase between nests, whose last statement is *last. */
static void add_serial(struct analysis *analysis, struct node *statement, struct node **last) {
  struct lang_kernel *kernel = analysis->compiler->kernel;
  if (*last) {
    (*last)->next = statement;
  } else {
    start_phase(analysis, statement->offset);
    analysis->phase->body =
        make_node(analysis->compiler, NODE_BLOCK, GPUPRIM_NO_TYPE, statement->offset, statement, NULL, NULL);
  }
  *last = statement;
  analyse(analysis, statement);
  if (statement->kind == NODE_DECLARE) {
    statement->variable->phase = kernel->phase_count - 1;
    *analysis->state_end = statement->variable;
    analysis->state_end = &statement->variable->next;
    kernel->state_count++;
  }
}

/* All blocks of a nest must agree on its range, so what the range reads from memory is read once, before the nest. */
static void read_before_nest(struct analysis *analysis, struct node **part, struct node **last) {
  struct compiler *compiler = analysis->compiler;
  if (!((*part)->uses & USES_MEMORY))
    return;
  struct variable *variable = make_variable(compiler, (*part)->type, (*part)->offset);
  variable->outermost = true;
  variable->initial = *part;
  struct node *declaration = make_node(compiler, NODE_DECLARE, GPUPRIM_NO_TYPE, (*part)->offset, NULL, NULL, NULL);
  *part = make_node(compiler, NODE_VARIABLE, variable->type, declaration->offset, NULL, NULL, NULL);
  declaration->variable = (*part)->variable = variable;
  add_serial(analysis, declaration, last);
}

/* The levels that run in parallel are the outer ones that form a box. Any further forall runs as a plain loop. */
static void add_nest(struct analysis *analysis, struct node *loop, struct node **last) {
  struct analysis apart = {.compiler = analysis->compiler, .phase = &(struct phase){0}};
  analyse_counter(&apart, loop);
  read_before_nest(analysis, &loop->counter->start, last);
  read_before_nest(analysis, &loop->counter->bound, last);
  read_before_nest(analysis, &loop->counter->step, last);
  *last = NULL;
  start_phase(analysis, loop->offset);
  struct phase *phase = analysis->phase;
  while (loop->kind == NODE_FORALL && !(analyse_counter(&apart, loop) & (USES_INDEX | USES_MEMORY))) {
    loop->counter->variable->uses ^= USES_LOCAL | USES_INDEX;
    phase->levels[phase->level_count++] = loop;
    loop = phase->body = loop->operands[1];
    while (loop->kind == NODE_BLOCK && loop->operands[0] && !loop->operands[0]->next)
      loop = loop->operands[0];
  }
  analyse(analysis, phase->body);
  phase->weight = capped_weight(analysis->weight);
  /* Enough loads in flight to fill the memory system, in few enough registers to fill the multiprocessor. */
  if (analysis->pace == PACE_SHORT && phase->weight <= LIGHT_WEIGHT)
    phase->unroll = analysis->widest_bytes * phase->early_load_count > 32 ? 2 : analysis->widest_bytes < 4 ? 8 : 4;
}

void analyse_body(struct compiler *compiler, struct node *body) {
  struct lang_kernel *kernel = compiler->kernel;
  struct phase phases[LANG_MAX_PHASES];
  kernel->phases = phases;
  struct analysis analysis = {.compiler = compiler, .uniforms_end = &kernel->uniforms, .state_end = &kernel->state};
  uint64_t repeated = 0; /* the nodes that every phase starts with */
  uint32_t nest_count = 0;
  for (struct node *statement = body->operands[0], *next = NULL, *last = NULL; statement; statement = next) {
    next = statement->next;
    statement->next = NULL;
    struct variable *variable = statement->kind == NODE_DECLARE ? statement->variable : NULL;
    const uint64_t size = variable ? analyse_apart(compiler, variable->initial) : 0;
    if (statement->kind == NODE_FORALL) {
      if (++nest_count > LANG_MAX_NESTS)
        refuse_size(compiler, statement->offset, "nests in a kernel", LANG_MAX_NESTS, "split it");
      add_nest(&analysis, statement, &last);
    } else if (variable && !variable->assignments && !(variable->initial->uses & NOT_UNIFORM)) {
      variable->uses = variable->initial->uses;
      *analysis.uniforms_end = variable;
      analysis.uniforms_end = &variable->next;
      repeated += size;
    } else {
      add_serial(&analysis, statement, &last);
    }
  }
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++)
    for (uint32_t dimension = 0; dimension < kernel->parameters[i]->rank; dimension++)
      repeated += analyse_apart(compiler, kernel->parameters[i]->extents[dimension]);
  if ((repeated + kernel->state_count) * kernel->phase_count > MAX_OPERATIONS)
    refuse_size(compiler, body->offset, "operations for extents and outer locals, counted for each nest",
                MAX_OPERATIONS, "split the kernel");
  const size_t phase_bytes = kernel->phase_count * sizeof *phases;
  kernel->phases = memcpy(allocate(compiler, &compiler->kept, phase_bytes), phases, phase_bytes);
}
