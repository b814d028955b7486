/* Finds out what each value depends on. That settles which checks the proved entry points leave to lang_bind: those of
 * every index that is tracked, and the looks at the clock in counted loops. */
#include "kernels/lang/analysis/analyse.h"

#include "kernels/lang/analysis/bounds.h"

enum {
  MOST_KNOWN_TRIPS = 1 << 30,
  LIGHT_WEIGHT = 256, /* the most for an iteration of which a CUDA thread runs several */
};

/* Without signed wrapping to allow for, compilers can vectorise a loop and step its addresses. */
static void mark_exact(struct node *node, unsigned depth) {
  if (!node || depth == MAX_HEIGHT || node->exact || !(node->uses & NOT_UNIFORM))
    return;
  node->exact = true;
  if (node->kind == NODE_VARIABLE && !node->variable->assignments)
    mark_exact(node->variable->initial, depth + 1);
  for (size_t i = 0; i < MAX_OPERANDS; i++)
    mark_exact(node->operands[i], depth + 1);
}

static void become_constant(struct node *node, wide value) {
  *node = (struct node){.kind = NODE_CONSTANT,
                        .type = node->type,
                        .offset = node->offset,
                        .next = node->next,
                        .bits = (uint64_t)integer_wrap(value, node->type)};
}

/* The parser could not know which locals and arguments keep their first value. */
static void fold(struct node *node) {
  const struct node *left = node->operands[0], *right = node->operands[1];
  if (node->kind == NODE_VARIABLE && !node->variable->assignments && node->variable->initial &&
      is_integer_constant(node->variable->initial))
    become_constant(node, constant_value(node->variable->initial));
  else if (node->kind == NODE_CAST && !is_floating(node->type) && is_integer_constant(left))
    become_constant(node, constant_value(left));
  else if (node->kind == NODE_BINARY && is_integer_constant(left) && is_integer_constant(right))
    become_constant(node, integer_apply(node->operation, constant_value(left), constant_value(right), left->type));
}

static void analyse_operands(struct analysis *analysis, struct node *node) {
  const bool conditional = analysis->conditional;
  for (size_t i = 0; i < MAX_OPERANDS && node->operands[i]; i++) {
    analyse(analysis, node->operands[i]);
    node->uses |= node->operands[i]->uses;
    analysis->conditional |= node->kind == NODE_CHOICE || node->kind == NODE_IF;
  }
  analysis->conditional = conditional;
}

/* Whether an index needs nothing that the body of the loop over `index` declares. */
static bool is_known_early(const struct node *node, const struct variable *index) {
  if (node->kind == NODE_VARIABLE)
    return node->variable == index || node->variable->level < index->level;
  for (size_t i = 0; i < MAX_OPERANDS && node->operands[i]; i++)
    if (node->kind == NODE_INLINE || !is_known_early(node->operands[i], index))
      return false;
  return true;
}

static void load_early(struct analysis *analysis, struct node *element) {
  struct batch *batch = analysis->batch;
  if (!batch || analysis->conditional || analysis->jumped || !is_tracked(element) ||
      analysis->stored >> element->variable->number & 1 ||
      (analysis->index ? !is_known_early(element, analysis->index) : element->uses & USES_LOCAL))
    return;
  uint32_t place = 0;
  while (place < batch->early_load_count && !is_same_element(batch->early_loads[place], element))
    place++;
  if (place == batch->early_load_count && place < MAX_EARLY_LOADS)
    batch->early_loads[batch->early_load_count++] = element;
  element->early = place < MAX_EARLY_LOADS ? (uint8_t)(place + 1) : 0;
}

/* Enough loads in flight to fill the memory system, in few enough registers to fill the multiprocessor. A thread that
 * goes on to another batch has none in flight in between, so it needs more. */
uint32_t choose_batch_size(const struct analysis *analysis, bool long_lived) {
  struct batch *batch = analysis->batch;
  size_t size_bytes = 0;
  for (uint32_t i = 0, arrays = 0; i < batch->early_load_count; i++) {
    const struct variable *array = batch->early_loads[i]->variable;
    batch->stencil |= arrays >> array->number & 1;
    size_bytes += arrays >> array->number & 1 ? 0 : gpuprim_type_size(array->type);
    arrays |= 1U << array->number;
  }
  if (analysis->pace != PACE_SHORT || analysis->weight > LIGHT_WEIGHT)
    return 1;
  if (batch->stencil)
    return batch->early_load_count > 5 ? 2 : 4;
  return size_bytes >= 32                                   ? 2
         : !size_bytes || size_bytes > (long_lived ? 8 : 4) ? 4
         : long_lived && size_bytes <= 4                    ? 16
                                                            : 8;
}

static void analyse_element(struct analysis *analysis, struct node *node, bool loads) {
  const struct variable *array = node->variable;
  node->uses = 0;
  analyse_operands(analysis, node);
  for (size_t i = 0; i < array->rank; i++)
    if (is_tracked(node->operands[i]))
      mark_exact(node->operands[i], 0);
  if (array->storage == STORAGE_PARAMETER && loads)
    load_early(analysis, node);
  node->variable->pooled |= analysis->region != REGION_THREADS;
  if (analysis->region == REGION_TEAM && is_common(array))
    analysis->weight += UINT64_C(2) * BARRIER_WEIGHT;
  node->uses |= array->storage == STORAGE_LOCAL ? array->uses : USES_MEMORY | USES_UNTRACKED;
}

static void analyse_assignment(struct analysis *analysis, struct node *node) {
  struct node *target = node->operands[0];
  if (target->kind == NODE_ELEMENT)
    analyse_element(analysis, target, node->updates && !node->queued);
  analyse(analysis, node->operands[2]);
  analyse(analysis, node->operands[1]);
  if (target->variable->storage == STORAGE_PARAMETER)
    analysis->stored |= 1U << target->variable->number;
  analysis->store_count += target->kind == NODE_ELEMENT;
  node->uses = USES_ASSIGNMENT | USES_UNTRACKED;
}

static void analyse_combination(struct analysis *analysis, struct node *node) {
  struct lang_kernel *kernel = analysis->compiler->kernel;
  /* The plain sum of a tiny f32 borrows its element for a moment, which a fetch must not see. */
  if (kernel->fetches && !node->combiner.reduces && node->operands[0]->type == GPUPRIM_F32)
    node->type = GPUPRIM_F32;
  analyse_assignment(analysis, node);
  node->operands[0]->variable->pooled = true;
  if (!node->combiner.reduces && node->operands[0]->variable->storage == STORAGE_PARAMETER)
    analysis->weight += ATOMIC_WEIGHT;
  if (analysis->region != REGION_KERNEL && node->combiner.reduces)
    place_reduction(analysis, node);
  else if (analysis->region != REGION_KERNEL && (node->type || is_floating(node->operands[0]->type)) &&
           !kernel->unordered)
    kernel->unordered = node;
}

static void analyse_local(struct analysis *analysis, struct variable *variable) {
  analyse(analysis, variable->initial);
  const bool tracked = variable->initial && !variable->assignments && is_tracked(variable->initial);
  variable->uses = (variable->outermost ? USES_STATE : USES_LOCAL) | (tracked ? 0 : USES_UNTRACKED);
}

static struct range constant_range(const struct node *node) {
  return (struct range){constant_value(node), constant_value(node)};
}

/* How far above `start` a bound such as `start + 32` can lie, also where it is one side of a minimum; or -1. */
static wide reach_of(const struct node *bound, const struct node *start, unsigned depth) {
  const struct node *left = bound->operands[0], *right = bound->operands[1];
  if (depth == 4 || !is_tracked(bound))
    return -1;
  if (bound->kind == NODE_VARIABLE && !bound->variable->assignments && bound->variable->initial)
    return reach_of(bound->variable->initial, start, depth + 1);
  if (bound->kind == NODE_BINARY && bound->operation == ADD && right->kind == NODE_CONSTANT && is_same(left, start))
    return constant_value(right);
  const struct node *test = bound->kind == NODE_CHOICE && left->kind == NODE_CAST ? left->operands[0] : NULL;
  if (!test || test->kind != NODE_BINARY || test->operation < LESS || test->operation > GREATER_EQUAL)
    return -1;
  const bool mirrored = test->operation >= GREATER;
  if (!is_same(test->operands[mirrored], right) || !is_same(test->operands[!mirrored], bound->operands[2]))
    return -1;
  const wide first = reach_of(right, start, depth + 1);
  return first >= 0 ? first : reach_of(bound->operands[2], start, depth + 1);
}

wide constant_trips(const struct node *loop) {
  const struct counter *counter = loop->counter;
  struct span_of_loop span;
  if (counter && counter->start->kind == NODE_CONSTANT && counter->bound->kind == NODE_CONSTANT &&
      counter->step->kind == NODE_CONSTANT &&
      bound_loop(loop, constant_range(counter->start), constant_range(counter->bound), constant_range(counter->step),
                 &span))
    return span.trips;
  return -1;
}

static uint32_t find_most_trips(const struct node *loop) {
  const struct counter *counter = loop->counter;
  wide trips = constant_trips(loop);
  if (trips < 0 && !counter->down && counter->step->kind == NODE_CONSTANT && constant_value(counter->step) > 0) {
    const wide reach = reach_of(counter->bound, counter->start, 0);
    trips = reach < 1 ? -1 : (reach - !counter->inclusive) / constant_value(counter->step) + 1;
  }
  return trips < 0 || trips > MOST_KNOWN_TRIPS ? 0 : trips ? (uint32_t)trips : 1;
}

unsigned analyse_counter(struct analysis *analysis, const struct node *loop) {
  struct counter *counter = loop->counter;
  counter->variable->uses = USES_LOCAL | USES_UNTRACKED;
  if (loop->kind == NODE_PARALLEL) {
    /* No other variable passes this on, so it shows where the loop's own index is used. */
    counter->variable->uses |= USES_ASSIGNMENT;
    analyse(analysis, counter->start);
  }
  analyse(analysis, counter->bound);
  analyse(analysis, counter->step);
  const unsigned uses = counter->start->uses | counter->bound->uses | counter->step->uses;
  if (loop->kind == NODE_PARALLEL && uses & USES_ASSIGNMENT)
    refuse(analysis->compiler, loop->offset,
           "the start, bound and step of a parallel loop are computed once, so they can neither assign nor use its "
           "index");
  if (loop->kind == NODE_PARALLEL && counter->step->kind == NODE_CONSTANT && constant_value(counter->step) < 1)
    refuse(analysis->compiler, counter->step->offset, "the step of a parallel loop must be positive");
  counter->variable->uses = (uint8_t)(USES_LOCAL | (uses & USES_UNTRACKED));
  counter->most_trips = find_most_trips(loop);
  if (counter->most_trips && !(uses & USES_UNTRACKED)) /* so that a compiler can count the trips too */
    mark_exact(counter->bound, 0);
  return uses;
}

static void analyse_threads(struct analysis *analysis, struct node *loop) {
  const struct analysis outer = *analysis;
  struct counter *counter = loop->counter;
  analysis->region = REGION_THREADS;
  analysis->threads = outer.threads ? outer.threads : loop;
  analysis->batch = &counter->batch;
  analysis->index = counter->variable;
  analysis->conditional = analysis->jumped = false;
  analysis->stored = 0;
  counter->batch.early_load_count = counter->reductions.count = 0; /* a range is analysed more than once */
  analyse(analysis, loop->operands[1]);
  counter->batch.size = counter->batch.early_load_count ? choose_batch_size(analysis, true) : 1;
  analysis->region = outer.region;
  analysis->threads = outer.threads;
  analysis->batch = outer.batch;
  analysis->index = outer.index;
  analysis->jumped = outer.jumped;
  analysis->stored |= outer.stored;
  if (!outer.threads) {
    spread_threads(analysis, loop);
    check_reductions(analysis->compiler, &counter->reductions, loop->operands[1]);
  }
}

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
  if (is_loop_of(loop, REGION_THREADS))
    analyse_threads(analysis, loop);
  else
    analyse(analysis, loop->operands[1]);
  loop->weight = capped_weight(analysis->weight);
  loop->innermost = analysis->pace == PACE_SHORT;
  const wide whole_weight = constant_trips(loop) * loop->weight;
  if (loop->innermost && whole_weight >= 0 && whole_weight <= SHORT_LOOP_WEIGHT)
    loop->pace = PACE_SHORT;
  analysis->phase->has_counted_loop |= loop->pace == PACE_COUNTED;
  analysis->weight = outer.weight + (loop->pace == PACE_SHORT ? (uint64_t)whole_weight : loop->weight);
  analysis->pace = loop->pace > outer.pace ? loop->pace : outer.pace;
  analysis->conditional = outer.conditional;
}

/* A helper sees only its arguments, so it depends on what they do. One that only names tracked values is tracked. */
static void analyse_inline(struct analysis *analysis, struct node *node) {
  const struct analysis outer = *analysis;
  analyse(analysis, node->operands[0]);
  analyse(analysis, node->operands[1]);
  analysis->jumped = outer.jumped;
  unsigned uses = node->operands[1] ? node->operands[1]->uses & USES_UNTRACKED : USES_UNTRACKED, count = 0;
  for (const struct node *statement = node->operands[0]->operands[0]; statement; statement = statement->next) {
    uses |= statement->kind == NODE_DECLARE ? statement->variable->uses & USES_UNTRACKED : USES_UNTRACKED;
    uses |= count++ < node->argument_count ? statement->variable->initial->uses : 0;
  }
  if (!node->pure)
    uses |=
        USES_LOCAL | USES_MEMORY | USES_UNTRACKED | (analysis->store_count > outer.store_count ? USES_ASSIGNMENT : 0);
  node->uses |= (uint8_t)uses;
}

void analyse(struct analysis *analysis, struct node *node) {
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
  case NODE_COMBINE:
    analyse_combination(analysis, node);
    break;
  case NODE_PREVIOUS:
    node->uses = USES_LOCAL | USES_UNTRACKED;
    break;
  case NODE_CALL:
    if (node->function->maths)
      kernel->maths |= 1ULL << node->function->maths;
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
  case NODE_PARALLEL:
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
  fold(node);
}
