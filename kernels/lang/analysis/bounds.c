/* Walks a phase once, with a range in place of each value. A tracked variable never changes within its scope's
 * iteration, so one range describes it, and a condition narrows that range for the code that it guards. Everything else
 * may hold any value of its type. Code that cannot be reached is skipped. */
#include "kernels/lang/analysis/bounds.h"

enum { RECALLED = 24 }; /* of the newest assumptions, for each expression */

static wide lesser(wide a, wide b) { return a < b ? a : b; }
static wide greater(wide a, wide b) { return a > b ? a : b; }
static bool is_point(struct range range) { return range.least == range.most; }
static struct range point(wide value) { return (struct range){value, value}; }
static struct range join(struct range a, struct range b) {
  return (struct range){lesser(a.least, b.least), greater(a.most, b.most)};
}

static struct range meet(struct range a, struct range b) {
  return (struct range){greater(a.least, b.least), lesser(a.most, b.most)};
}

static void add_work(struct lang_work *work, double times, struct lang_work more) {
  *work = (struct lang_work){work->operations + times * more.operations, work->accesses + times * more.accesses,
                             work->bytes + times * more.bytes, work->atomics + times * more.atomics};
}

static void charge(struct prover *prover, struct lang_work work) {
  add_work(&prover->phase->work, 1, work);
  add_work(&prover->phase->thread_work, 1, work);
}

void prover_start(struct prover *prover, const struct lang_kernel *kernel) {
  prover->assumption_count = 0;
  prover->effort = 4 * (int64_t)kernel->node_count + 256;
  prover->length_effort = 32 * (int64_t)kernel->node_count + 8192;
  prover->overflowed = prover->wide = prover->has_lengths = false;
  prover->phase = NULL;
  prover->misfit = NULL;
}

/* ---- Operators ---- */

static const struct range unbounded = {-((wide)1 << 126), (wide)1 << 126};

static struct range product(struct range a, struct range b) {
  if (a.most > INT64_MAX || b.most > INT64_MAX)
    return unbounded;
  return join(join(point(a.least * b.least), point(a.least * b.most)),
              join(point(a.most * b.least), point(a.most * b.most)));
}

struct range bound_arithmetic(enum operation_code operation, struct range a, struct range b) {
  if (operation == ADD)
    return (struct range){a.least + b.least, a.most + b.most};
  if (operation == SUBTRACT)
    return (struct range){a.least - b.most, a.most - b.least};
  return product(a, b);
}

static struct range bound_other(enum operation_code operation, struct range a, struct range b, gpuprim_type type) {
  const bool small_shift = is_point(b) && b.least >= 0 && b.least < 8 * (wide)gpuprim_type_size(type);
  if (operation == DIVIDE && b.least > 0)
    return (struct range){a.least / (a.least < 0 ? b.least : b.most), a.most / (a.most < 0 ? b.most : b.least)};
  if (operation == REMAINDER && b.least > 0)
    return (struct range){greater(lesser(a.least, 0), 1 - b.most), lesser(greater(a.most, 0), b.most - 1)};
  if (operation == SHIFT_LEFT && small_shift)
    return product(a, point((wide)1 << b.least));
  if (operation == SHIFT_RIGHT && small_shift)
    return (struct range){a.least >> b.least, a.most >> b.least};
  if (operation == BIT_AND && (a.least >= 0 || b.least >= 0))
    return (struct range){0, a.least < 0 ? b.most : b.least < 0 ? a.most : lesser(a.most, b.most)};
  if ((operation == BIT_OR || operation == BIT_XOR) && a.least >= 0 && b.least >= 0)
    return (struct range){0, UINT64_MAX >> __builtin_clzll((uint64_t)(a.most | b.most | 1))};
  return is_comparison(operation) ? (struct range){0, 1} : unbounded;
}

static struct range bound_binary(struct prover *prover, const struct node *node) {
  const struct range a = bound_value(prover, node->operands[0]), b = bound_value(prover, node->operands[1]);
  const enum operation_code operation = node->operation;
  const gpuprim_type type = node->operands[0]->type;
  if (is_floating(type))
    return type_ranges[node->type];
  const bool arithmetic = operation == ADD || operation == SUBTRACT || operation == MULTIPLY;
  const bool points = is_point(a) && is_point(b);
  if (arithmetic || operation == SHIFT_LEFT || !points) {
    const struct range result = arithmetic ? bound_arithmetic(operation, a, b) : bound_other(operation, a, b, type);
    if (range_fits(result, node->type))
      return result;
    prover->overflowed = true;
    if (arithmetic && node->exact && is_signed(type) && prover->phase)
      prover->phase->proved = false;
  }
  return points ? point(integer_apply(operation, a.least, b.least, type)) : type_ranges[node->type];
}

static struct range bound_cast(struct prover *prover, const struct node *node) {
  const struct range range = bound_value(prover, node->operands[0]);
  if (is_floating(node->type) || is_floating(node->operands[0]->type))
    return type_ranges[node->type];
  if (range_fits(range, node->type))
    return range;
  return is_point(range) ? point(integer_wrap(range.least, node->type)) : type_ranges[node->type];
}

/* ---- Conditions ---- */

struct range peek(struct prover *prover, const struct node *node) {
  struct lang_phase *phase = prover->phase;
  const bool overflowed = prover->overflowed;
  prover->phase = NULL;
  const struct range range = prover->effort > 0 ? bound_value(prover, node) : type_ranges[node->type];
  prover->phase = phase;
  prover->overflowed = overflowed;
  return range;
}

static void forget(struct prover *prover, uint32_t assumption_count) {
  while (prover->assumption_count > assumption_count) {
    const struct assumption *assumption = &prover->assumptions[--prover->assumption_count];
    if (assumption->node->kind == NODE_VARIABLE)
      prover->variables[assumption->node->variable->number] = assumption->range;
  }
}

/* Notes a loop, or the outcome of a comparison, for is_always_below. */
static void relate(struct prover *prover, const struct node *node, bool truth) {
  if (prover->has_lengths && prover->assumption_count < MAX_ASSUMPTIONS)
    prover->assumptions[prover->assumption_count++] = (struct assumption){node, point(truth)};
}

/* Narrows the range of an expression such as i + j by the conditions that named it, and of i - start by its loop. */
static struct range recall(const struct prover *prover, const struct node *node, struct range range) {
  const struct counter *counter =
      node->operands[0]->kind == NODE_VARIABLE ? node->operands[0]->variable->counter : NULL;
  if (node->operation == SUBTRACT && is_tracked(node) && counter && counter->most_trips && !counter->down &&
      is_same(node->operands[1], counter->start)) {
    const struct range walked =
        meet(range, (struct range){0, (counter->most_trips - 1) * constant_value(counter->step)});
    range = walked.least <= walked.most && range_fits(walked, node->type) ? walked : range;
  }
  const uint32_t count = prover->assumption_count;
  for (uint32_t i = count > RECALLED ? count - RECALLED : 0; i < count; i++) {
    const struct assumption *assumption = &prover->assumptions[i];
    const struct range narrowed = meet(range, assumption->range);
    if (narrowed.least <= narrowed.most && is_same(assumption->node, node))
      range = narrowed;
  }
  return range;
}

/* Assumes that a tracked expression lies in `wanted`. Returns false if it cannot. */
static bool confine(struct prover *prover, const struct node *node, struct range wanted) {
  const struct range range = peek(prover, node);
  wanted = meet(wanted, range);
  if (wanted.least > wanted.most)
    return false;
  if (prover->effort <= 0 || is_point(range))
    return true;
  if (node->kind == NODE_BINARY && prover->assumption_count < MAX_ASSUMPTIONS)
    prover->assumptions[prover->assumption_count++] = (struct assumption){node, wanted};
  if (node->kind == NODE_VARIABLE && prover->assumption_count < MAX_ASSUMPTIONS) {
    prover->assumptions[prover->assumption_count++] = (struct assumption){node, range};
    prover->variables[node->variable->number] = wanted;
  } else if (node->kind == NODE_CAST && range_fits(peek(prover, node->operands[0]), node->type)) {
    return confine(prover, node->operands[0], wanted);
  } else if (node->kind == NODE_BINARY && (node->operation == ADD || node->operation == SUBTRACT)) {
    const struct range a = peek(prover, node->operands[0]), b = peek(prover, node->operands[1]);
    if (range_fits(bound_arithmetic(node->operation, a, b), node->type))
      return confine(prover, node->operands[0], bound_arithmetic(node->operation == ADD ? SUBTRACT : ADD, wanted, b));
  }
  return true;
}

static bool assume_relation(struct prover *prover, const struct node *node, enum operation_code relation,
                            struct range other) {
  struct range wanted = peek(prover, node);
  if (relation == LESS || relation == LESS_EQUAL || relation == EQUAL)
    wanted.most = other.most - (relation == LESS);
  if (relation == GREATER || relation == GREATER_EQUAL || relation == EQUAL)
    wanted.least = other.least + (relation == GREATER);
  if (relation == NOT_EQUAL && is_point(other)) {
    wanted.least += wanted.least == other.least;
    wanted.most -= wanted.most == other.least;
  }
  return confine(prover, node, wanted);
}

static bool is_constant_truth(const struct node *node, bool truth) {
  return node->kind == NODE_CONSTANT && (node->bits != 0) == truth;
}

/* Assumes that an expression is true or false. Returns false if it cannot be. */
static bool assume(struct prover *prover, const struct node *node, bool truth) {
  static const enum operation_code negated[] = {[LESS] = GREATER_EQUAL, [LESS_EQUAL] = GREATER, [GREATER] = LESS_EQUAL,
                                                [GREATER_EQUAL] = LESS, [EQUAL] = NOT_EQUAL,    [NOT_EQUAL] = EQUAL};
  static const enum operation_code mirrored[] = {
      [LESS] = GREATER, [LESS_EQUAL] = GREATER_EQUAL, [GREATER] = LESS, [GREATER_EQUAL] = LESS_EQUAL,
      [EQUAL] = EQUAL,  [NOT_EQUAL] = NOT_EQUAL};
  if (--prover->effort <= 0 || is_floating(node->type))
    return true;
  const struct node *first = node->operands[0], *second = node->operands[1], *third = node->operands[2];
  if (node->kind == NODE_CAST && (node->type == GPUPRIM_BOOL || first->type == GPUPRIM_BOOL))
    return assume(prover, first, truth);
  if (node->kind == NODE_CHOICE && is_constant_truth(third, !truth))
    return assume(prover, first, true) && assume(prover, second, truth);
  if (node->kind == NODE_CHOICE && is_constant_truth(second, !truth))
    return assume(prover, first, false) && assume(prover, third, truth);
  if (!is_tracked(node))
    return true;
  if (node->kind != NODE_BINARY || !is_comparison(node->operation))
    return assume_relation(prover, node, truth ? NOT_EQUAL : EQUAL, point(0));
  const enum operation_code relation = truth ? node->operation : negated[node->operation];
  relate(prover, node, truth);
  return assume_relation(prover, first, relation, peek(prover, second)) &&
         assume_relation(prover, second, mirrored[relation], peek(prover, first));
}

static struct range bound_choice(struct prover *prover, const struct node *node) {
  const struct range condition = bound_value(prover, node->operands[0]);
  if (is_point(condition))
    return bound_value(prover, node->operands[condition.least ? 1 : 2]);
  const uint32_t assumption_count = prover->assumption_count;
  struct range result = {unbounded.most, unbounded.least};
  for (size_t i = 1; i <= 2; i++) {
    if (assume(prover, node->operands[0], i == 1))
      result = join(result, bound_value(prover, node->operands[i]));
    forget(prover, assumption_count);
  }
  return result.least <= result.most ? result : type_ranges[node->type];
}

/* ---- Expressions ---- */

static void prove_element(struct prover *prover, const struct node *node, int accesses) {
  const struct variable *array = node->variable;
  bool tracked = true;
  for (uint32_t i = 0; i < array->rank; i++) {
    const struct range index = bound_value(prover, node->operands[i]);
    const uint64_t extent =
        array->storage == STORAGE_PARAMETER ? prover->extents[array->number][i] : array->extents[i]->bits;
    if (is_tracked(node->operands[i]) && (index.least < 0 || index.most >= extent))
      prover->phase->proved = false;
    if (prover->has_lengths && !i && array->storage == STORAGE_PARAMETER && is_tracked(node->operands[0]))
      prover->phase->proved = prover->phase->proved && is_always_below(prover, node->operands[0], array->extents[0]);
    tracked &= is_tracked(node->operands[i]);
  }
  /* An element at a computed place costs a whole sector of memory. */
  const int size_bytes = tracked ? (int)gpuprim_type_size(node->type) : 32;
  if (array->storage == STORAGE_PARAMETER)
    charge(prover, (struct lang_work){.accesses = accesses, .bytes = accesses * size_bytes});
  else
    charge(prover, (struct lang_work){.operations = accesses * (tracked ? 1 : 8)});
}

static bool walk(struct prover *prover, const struct node *node);

static struct range bound_inline(struct prover *prover, const struct node *node) {
  const uint32_t assumption_count = prover->assumption_count;
  struct range result = type_ranges[node->type];
  if (walk(prover, node->operands[0]) && node->operands[1])
    result = bound_value(prover, node->operands[1]);
  forget(prover, assumption_count);
  return is_tracked(node) ? result : type_ranges[node->type];
}

struct range bound_value(struct prover *prover, const struct node *node) {
  if (!prover->phase)
    prover->effort--;
  else if (node->kind > NODE_VARIABLE)
    charge(prover, (struct lang_work){.operations = node_weight(node)});
  switch (node->kind) {
  case NODE_CONSTANT:
    return is_tracked(node) ? point(constant_value(node)) : type_ranges[node->type];
  case NODE_VARIABLE:
    return is_tracked(node) ? prover->variables[node->variable->number] : type_ranges[node->type];
  case NODE_CAST:
    return bound_cast(prover, node);
  case NODE_BINARY:
    return recall(prover, node, bound_binary(prover, node));
  case NODE_CHOICE:
    return bound_choice(prover, node);
  case NODE_INLINE:
    return bound_inline(prover, node);
  case NODE_COMMA:
    bound_value(prover, node->operands[0]);
    return bound_value(prover, node->operands[1]);
  case NODE_ELEMENT:
    prove_element(prover, node, 1);
    break;
  case NODE_COMBINE:
    prove_element(prover, node->operands[0], node->accumulator ? 0 : 2);
    if (!node->accumulator && node->operands[0]->variable->storage == STORAGE_PARAMETER)
      charge(prover, (struct lang_work){.atomics = 1});
    prover->phase->bounded &= !may_retry(node);
    walk(prover, node->operands[2]);
    bound_value(prover, node->operands[1]);
    break;
  case NODE_ASSIGN:
    if (node->operands[0]->kind == NODE_ELEMENT)
      prove_element(prover, node->operands[0], 1 + node->updates);
    bound_value(prover, node->operands[1]);
    break;
  default:
    for (size_t i = 0; i < MAX_OPERANDS && node->operands[i]; i++)
      bound_value(prover, node->operands[i]);
  }
  return type_ranges[node->type];
}

/* ---- Statements ---- */

bool bound_loop(const struct node *loop, struct range start, struct range bound, struct range step,
                struct span_of_loop *span) {
  const struct counter *counter = loop->counter;
  const gpuprim_type type = counter->variable->type;
  const int exclusive = !counter->inclusive;
  struct range index = counter->down ? (struct range){bound.least + exclusive, start.most}
                                     : (struct range){start.least, bound.most - exclusive};
  if (!range_fits(start, counter->bound->type))
    return false;
  if (index.least > index.most) {
    *span = (struct span_of_loop){start, 0};
    return true;
  }
  if (loop->kind == NODE_PARALLEL) {
    /* One whose index would not fit, or whose step is not positive, fails without running. */
    index.most = lesser(index.most, type_ranges[type].most);
    step.least = greater(step.least, 1);
  } else {
    const struct range after = point(counter->down ? index.least - step.most : index.most + step.most);
    if (step.least < 1 || !range_fits(after, type) || !range_fits(after, counter->bound->type) ||
        !range_fits(join(start, after), counter->step->type))
      return false;
  }
  const wide distance = index.most - index.least;
  const wide steps = step.least == 1 ? distance : distance / step.least;
  if (is_point(start) && is_point(step))
    index = join(start, point(start.least + (counter->down ? -steps : steps) * step.least));
  *span = (struct span_of_loop){index, steps + 1};
  return true;
}

/* The proved entry point counts the trips of a parallel loop with plain signed arithmetic. */
static void prove_parallel(struct prover *prover, const struct counter *counter, struct range start, struct range bound,
                           struct range step, bool empty) {
  const wide most = type_ranges[counter->variable->type].most;
  const struct range all = join(join(start, bound), step);
  const wide size = greater(all.most, 0) - lesser(all.least, 0);
  prover->wide |= size >= NARROW_LIMIT;
  if (size >= WIDE_LIMIT || (!empty && (step.least < 1 || step.most > most || bound.most - !counter->inclusive > most)))
    prover->phase->proved = false;
}

/* Gives the loop's variable its range, and returns the most trips, or -1 if that is not known. */
static double enter_loop(struct prover *prover, const struct node *loop) {
  const struct counter *counter = loop->counter;
  struct range *index = &prover->variables[counter->variable->number];
  /* A plain loop's declaration has been seen already. */
  const struct range start = loop->kind == NODE_PARALLEL ? bound_value(prover, counter->start) : *index;
  const struct range bound = bound_value(prover, counter->bound), step = bound_value(prover, counter->step);
  struct span_of_loop span;
  *index = type_ranges[counter->variable->type];
  if (counter->variable->uses & USES_UNTRACKED)
    return -1;
  if (!bound_loop(loop, start, bound, step, &span)) {
    prover->phase->proved = false;
    return -1;
  }
  if (loop->kind == NODE_PARALLEL)
    prove_parallel(prover, counter, start, bound, step, !span.trips);
  *index = span.index;
  relate(prover, loop, true);
  return (double)(uint64_t)lesser(span.trips, counter->most_trips ? counter->most_trips : UINT64_MAX);
}

/* How often one thread of a team runs the body. */
static double count_rounds(struct prover *prover, const struct node *loop, double trips) {
  if (!loop->counter || !loop->counter->spread)
    return trips;
  const uint32_t width = team_width(&prover->team, loop->counter);
  if (prover->direct && !prover->misfit && (trips < 0 || trips > width)) {
    prover->misfit = loop;
    prover->misfit_trips = trips;
  }
  const uint64_t rounds = trips < 1 ? 1 : trips > 0x1p62 ? UINT64_MAX : ((uint64_t)trips + width - 1) / width;
  return (double)rounds;
}

static void walk_loop(struct prover *prover, const struct node *loop) {
  struct lang_phase *phase = prover->phase;
  struct lang_work work = phase->work, thread_work = phase->thread_work;
  const uint32_t assumption_count = prover->assumption_count;
  phase->work = phase->thread_work = (struct lang_work){.operations = 2};
  double trips = -1;
  if (loop->counter) {
    trips = enter_loop(prover, loop);
  } else {
    walk(prover, loop->operands[0]);
    walk(prover, loop->operands[2]);
  }
  const double rounds = count_rounds(prover, loop, trips);
  if (trips != 0)
    walk(prover, loop->operands[1]);
  forget(prover, assumption_count);
  phase->bounded &= trips >= 0;
  add_work(&work, trips < 1 ? 1 : trips, phase->work);
  add_work(&thread_work, rounds < 1 ? 1 : rounds, phase->thread_work);
  phase->work = work;
  phase->thread_work = thread_work;
}

static bool walk_if(struct prover *prover, const struct node *node) {
  const uint32_t assumption_count = prover->assumption_count;
  bound_value(prover, node->operands[0]);
  const bool passes_first = assume(prover, node->operands[0], true) && walk(prover, node->operands[1]);
  forget(prover, assumption_count);
  const bool passes_second = assume(prover, node->operands[0], false) && walk(prover, node->operands[2]);
  /* After "if (...) continue;" the condition stays false. */
  if (passes_first)
    forget(prover, assumption_count);
  return passes_first || passes_second;
}

/* Returns whether the statement's end can be reached. */
static bool walk(struct prover *prover, const struct node *node) {
  if (!node)
    return true;
  switch (node->kind) {
  case NODE_BLOCK:
    for (const struct node *statement = node->operands[0]; statement; statement = statement->next)
      if (!walk(prover, statement))
        return false;
    return true;
  case NODE_DECLARE:
    if (is_array(node->variable))
      charge(prover, (struct lang_work){.operations = node_weight(node)});
    else if (is_tracked_state(node->variable))
      bound_value(prover, node->variable->initial);
    else
      prover->variables[node->variable->number] = bound_value(prover, node->variable->initial);
    return true;
  case NODE_IF:
    return walk_if(prover, node);
  case NODE_LOOP:
  case NODE_PARALLEL:
    walk_loop(prover, node);
    return true;
  case NODE_BREAK:
  case NODE_CONTINUE:
  case NODE_RETURN:
  case NODE_LEAVE:
    walk(prover, node->operands[0]);
    return false;
  default:
    bound_value(prover, node);
    return true;
  }
}

/* Those steps of a nest that do not depend on its iterations. */
static void walk_ends(struct prover *prover, const struct lang_kernel *kernel, uint32_t index) {
  for (const struct variable *variable = kernel->uniforms; variable; variable = variable->next)
    if (variable->uses & USES_MEMORY && variable->phase <= index)
      bound_value(prover, variable->initial);
  walk(prover, kernel->phases[index].opening);
}

/* The counter of a loop round nests. Only its test may see it at the bound, and that indexes nothing. Returns the most
 * trips, or -1. */
static double bound_outer_loop(struct prover *prover, const struct counter *counter, struct range *index) {
  struct span_of_loop span;
  const bool counted = bound_loop(counter->loop, bound_value(prover, counter->start),
                                  bound_value(prover, counter->bound), bound_value(prover, counter->step), &span);
  *index = counted ? span.index : type_ranges[counter->variable->type];
  return counted ? (double)span.trips : -1;
}

void bound_state(struct prover *prover, const struct lang_kernel *kernel) {
  for (const struct variable *variable = kernel->state; variable; variable = variable->next) {
    struct range *range = &prover->variables[variable->number];
    if (is_tracked_state(variable) && variable->counter)
      bound_outer_loop(prover, variable->counter, range);
    else if (is_tracked_state(variable))
      *range = bound_value(prover, variable->initial);
  }
}

/* A loop's test runs once more than its body. */
static void count_repeats(struct prover *prover, const struct outer_loop *loop, struct lang_phase *result) {
  prover->phase = &(struct lang_phase){0};
  for (; loop; loop = loop->outer) {
    const struct counter *counter = loop->node->counter;
    const double trips =
        counter && is_tracked_state(counter->variable) ? bound_outer_loop(prover, counter, &(struct range){0}) : -1;
    result->bounded &= trips >= 0;
    result->repeats *= trips < 0 ? 1 : trips + 1;
  }
  prover->phase = result;
}

/* A byte takes about as long as an operation when every access misses the cache. A thread may do as many atomics as
 * between two looks at the clock. */
static bool is_within(struct lang_work work, double weight) {
  return work.operations + work.bytes + work.atomics * ATOMIC_WEIGHT * PROVED_WEIGHT / POLL_WEIGHT <= weight;
}

void prove_phase(struct prover *prover, const struct lang_kernel *kernel, uint32_t index, union variant variant,
                 struct lang_phase *result) {
  const struct phase *phase = &kernel->phases[index];
  const struct team team = prover->team = team_of(kernel, phase, variant);
  *result = (struct lang_phase){.nest = phase->level_count,
                                .proved = true,
                                .reduces = phase->reductions.count,
                                .queues = phase->queue.count,
                                .sized = true,
                                .bounded = true,
                                .block = {team.size[0], team.size[1], team.size[2]},
                                .tile_iterations = tile_iterations(phase),
                                .iterations = 1,
                                .repeats = 1};
  count_repeats(prover, phase->loop, result);
  prover->direct = variant.policy == GPUPRIM_DIRECT;
  walk_ends(prover, kernel, index);
  result->runs = !result->proved || phase->opening;
  /* Those happen once, or hit the cache. */
  result->work = result->thread_work = (struct lang_work){.operations = result->work.operations + 1};
  for (uint32_t i = 0; i < phase->level_count; i++) {
    double trips = enter_loop(prover, phase->levels[i]);
    if (trips > 0 && i + 2 == phase->level_count && runs_in_columns(phase))
      trips += phase->batch.size - 1; /* so that there are blocks for the last, short batch */
    result->sized &= trips >= 0;
    result->iterations *= trips < 0 ? 1 : trips;
  }
  if (may_run_short(kernel, phase) && result->sized && result->iterations <= SHORT_NEST)
    result->tile_iterations = SHORT_BATCH * LANG_BLOCK_THREADS;
  if (result->iterations != 0)
    walk(prover, phase->body);
  forget(prover, 0);
  result->runs |= result->iterations != 0;
  result->bounded &= result->sized;
  /* With no iterations the other levels may be too large to multiply, or the checked entry point has work to do. */
  result->proved &= result->iterations < (double)WIDE_LIMIT && (result->iterations != 0 || !result->runs);
  result->proved &= !phase->has_counted_loop || (is_within(result->thread_work, PROVED_WEIGHT) &&
                                                 is_within(result->work, (double)PROVED_WEIGHT * LANG_BLOCK_THREADS));
  prover->wide |= result->iterations >= (double)NARROW_LIMIT ||
                  (!result->reduces && result->iterations > (double)LANG_MOST_BLOCKS * result->tile_iterations);
}
