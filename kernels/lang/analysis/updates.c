/* Finds the updates in which iterations may collide because of their data, and settles how each is to run.
 *
 * A walk over the nest works out which parallel loops each value varies with, and which of them reach it through an
 * array. An element is scattered over a loop if no index keeps that loop's iterations apart, and data either goes into
 * its indices or decides whether iterations get to an element that several of them share. */
#include "kernels/lang/analysis/updates.h"

#include <stdlib.h>

enum {
  MOST_ROUNDS = 6, /* for what loops carry round to settle; after that every assigned local may hold anything */
  LEAST_HASH_FACTOR = 1 << 16, /* a smaller one may be the length of a row */
  PLAIN_LOOP = 1,
  ALL_LOOPS = (1 << (2 * MAX_LEVELS + 1)) - 2,
};

/* Of a value. A loop is the bit of its index's level. */
struct origin {
  uint8_t loops;   /* that it varies with */
  uint8_t by_data; /* those that reach it through an array */
  bool read;       /* some array goes into it */
  bool crooked;    /* it is more than a sum of multiples of parallel indices and what stands still */
  uint64_t print;  /* the same for values that are spelled alike */
  uint8_t folded;  /* the loops of which several iterations get one value, as from i / 32, i % 4 or i + j */
  uint8_t paced;   /* the loops, and PLAIN_LOOP, that it goes up or down with one by one */
};

/* What decides whether some code runs. */
struct guard {
  struct guard *outer;
  struct origin origin;
  struct origin *jumps; /* of a loop or a helper: what decides whether it is left */
  bool is_helper;
  uint8_t picked; /* the loops of which it lets one iteration through */
  uint32_t depth;
};

struct contact {
  const struct node *element;
  const struct node *by;      /* the assignment or combination, or NULL for a read */
  struct update *update;      /* that it is part of, or NULL */
  const struct node *threads; /* the threads nest round it */
  uint64_t print, times;      /* the second is for one iteration, and capped */
  uint32_t number;
  uint8_t scattered;
  struct contact *next;
};

struct survey {
  struct compiler *compiler;
  struct origin *locals, *jumps;
  uint32_t *depths; /* of the guard at each declaration */
  uint32_t jump_count;
  bool changed, saturated, recording;
  uint8_t loops, nest_loops; /* those round this place that run in parallel, and the levels among them */
  uint8_t dense_loops;       /* those that count by ones */
  struct guard *guard;
  const struct node *threads, *next_spread;
  struct update *update;
  struct origin previous;
  uint64_t times;
  struct contact *contacts;
  uint32_t contact_count;
};

/* A second use of an index may undo a fold, as in a[i / w][i % w]. */
static struct origin joined(struct origin a, struct origin b) {
  return (struct origin){a.loops | b.loops, a.by_data | b.by_data,
                         a.read || b.read,  a.crooked || b.crooked,
                         a.print,           .folded = (uint8_t)((a.folded & ~b.loops) | (b.folded & ~a.loops))};
}

static unsigned innermost_of(unsigned loops) { return loops ? 1U << (31 - __builtin_clz(loops)) : 0; }

static void widen(struct survey *survey, struct origin *origin, struct origin more) {
  const struct origin wider = joined(*origin, more);
  survey->changed |= wider.loops != origin->loops || wider.by_data != origin->by_data || wider.read != origin->read;
  *origin = wider;
}

static void open_guard(struct survey *survey, struct guard *guard, bool takes_jumps) {
  guard->outer = survey->guard;
  guard->depth = survey->guard ? survey->guard->depth + 1 : 1;
  if (takes_jumps) {
    guard->jumps = &survey->jumps[survey->jump_count++];
    guard->origin = joined(guard->origin, *guard->jumps);
  }
  survey->guard = guard;
}

/* Of the guards that are deeper than `depth`. */
static struct origin control(const struct survey *survey, uint32_t depth) {
  struct origin origin = {0};
  for (const struct guard *guard = survey->guard; guard && guard->depth > depth; guard = guard->outer)
    origin = joined(origin, guard->origin);
  return origin;
}

static struct origin trace(struct survey *survey, struct node *node);
static void walk(struct survey *survey, struct node *node);

/* ---- Elements ---- */

/* The loop whose iterations get different values of an index, while those round it stand still; or 0. */
static unsigned kept_apart(struct origin index) {
  return index.crooked ? 0 : innermost_of(index.loops) & ~index.by_data;
}

/* Whether each team adds a float of its own to an element, which it does by an atomic. */
static bool is_team_sum(const struct node *by) {
  return by && by->kind == NODE_COMBINE && by->combiner.reduces && by->combiner.op == GPUPRIM_SUM &&
         is_floating(by->operands[0]->type) && !is_whole_nests(by->operands[0]);
}

static void record(struct survey *survey, const struct node *element, const struct node *by, struct origin indices,
                   unsigned apart) {
  const struct variable *array = element->variable;
  const unsigned loops = survey->loops & (array->storage == STORAGE_SHARED ? ~survey->nest_loops : ALL_LOOPS);
  for (const struct guard *guard = survey->guard; guard; guard = guard->outer)
    apart |= guard->picked;
  const unsigned ignored =
      indices.read || control(survey, 0).read || is_team_sum(by) ? ~indices.loops | indices.folded : 0;
  struct contact *contact = allocate(survey->compiler, &survey->compiler->temporary, sizeof *contact);
  *contact = (struct contact){.element = element,
                              .by = by,
                              .update = survey->update && is_part_of(survey->update, element) ? survey->update : NULL,
                              .threads = survey->threads,
                              .print = indices.print,
                              .times = survey->times,
                              .number = survey->contact_count++,
                              .scattered = (uint8_t)(loops & ~apart & (indices.by_data & loops ? ALL_LOOPS : ignored)),
                              .next = survey->contacts};
  survey->contacts = contact;
}

/* Returns the origin of what the element holds. */
static struct origin trace_element(struct survey *survey, const struct node *element, const struct node *by) {
  const struct variable *array = element->variable;
  struct origin origin = {.print = array->number};
  unsigned apart = 0;
  for (uint32_t i = 0; i < array->rank; i++) {
    const struct origin index = trace(survey, element->operands[i]);
    apart |= kept_apart(index);
    origin = joined(origin, index);
    origin.print = mix_bits(origin.print, index.print);
  }
  if (survey->recording && is_common(array) && array->written)
    record(survey, element, by, origin, apart);
  origin = joined(origin, survey->locals[array->number]);
  if (array->storage == STORAGE_SHARED)
    origin.loops |= survey->nest_loops;
  origin.by_data = origin.loops;
  origin.read = true;
  origin.crooked = false;
  return origin;
}

static struct origin trace_assignment(struct survey *survey, struct node *node) {
  struct node *target = node->operands[0];
  const struct variable *variable = target->variable;
  struct origin origin = target->kind == NODE_ELEMENT ? trace_element(survey, target, node) : trace(survey, target);
  survey->previous = origin;
  origin = joined(origin, trace(survey, node->operands[1]));
  if (node->operands[2])
    origin = joined(origin, trace(survey, node->operands[2]));
  if (variable->storage == STORAGE_LOCAL && !variable->counter)
    widen(survey, &survey->locals[variable->number], joined(origin, control(survey, survey->depths[variable->number])));
  if (is_common(variable) &&
      (node->updates || node->kind == NODE_COMBINE)) /* what others have left there, as in list[count[0]++] */
    origin.by_data = origin.loops |= survey->loops;
  origin.crooked = true;
  return origin;
}

/* ---- Other expressions ---- */

static struct origin trace_variable(const struct survey *survey, const struct variable *variable) {
  struct origin origin = survey->locals[variable->number];
  if (variable->outermost || variable->storage == STORAGE_PARAMETER)
    return (struct origin){.read = variable->uses & (USES_MEMORY | USES_UNTRACKED),
                           .print = mix_bits(1, variable->number)};
  if (survey->saturated && variable->assignments && !variable->counter)
    origin = (struct origin){survey->loops, survey->loops, .read = true};
  if (variable->assignments)
    origin.print = mix_bits(1, variable->number);
  origin.crooked |= variable->assignments && !variable->counter;
  return origin;
}

static bool see_jump_target(const struct node *node, void *count) {
  *(uint32_t *)count += node->kind == NODE_LOOP || node->kind == NODE_PARALLEL || node->kind == NODE_INLINE;
  return true;
}

/* The loops that a condition lets one iteration of through, as "x == 0 && ..." does. */
static unsigned find_picked(struct survey *survey, const struct node *condition) {
  struct node *const *operands = condition->operands;
  if (condition->kind == NODE_CAST)
    return find_picked(survey, operands[0]);
  if (condition->kind == NODE_CHOICE && is_integer_constant(operands[2]) && !operands[2]->bits)
    return find_picked(survey, operands[0]) | find_picked(survey, operands[1]);
  uint32_t helper_count = 0;
  visit(condition, see_jump_target, &helper_count);
  if (condition->kind != NODE_BINARY || condition->operation != EQUAL || helper_count)
    return 0;
  survey->recording = false;
  const struct origin left = trace(survey, operands[0]), right = trace(survey, operands[1]);
  survey->recording = true;
  return kept_apart(joined(left, right));
}

/* Of an if or a choice. */
static struct origin trace_branches(struct survey *survey, struct node *node) {
  struct guard guard = {.origin = trace(survey, node->operands[0])};
  struct origin origin = guard.origin;
  guard.picked = survey->recording && node->kind == NODE_IF ? (uint8_t)find_picked(survey, node->operands[0]) : 0;
  open_guard(survey, &guard, false);
  for (size_t i = 1; i <= 2; i++, guard.picked = 0) {
    if (node->kind == NODE_IF) {
      walk(survey, node->operands[i]);
    } else {
      const struct origin branch = trace(survey, node->operands[i]);
      origin = joined(origin, branch);
      origin.print = mix_bits(origin.print, branch.print);
    }
  }
  survey->guard = guard.outer;
  origin.crooked |= origin.loops;
  return origin;
}

/* Each call has locals of its own, so only its arguments go into its print. */
static struct origin trace_helper(struct survey *survey, struct node *node) {
  struct guard guard = {.is_helper = true};
  open_guard(survey, &guard, true);
  walk(survey, node->operands[0]);
  struct origin origin = node->operands[1] ? trace(survey, node->operands[1]) : (struct origin){0};
  survey->guard = guard.outer;
  origin = joined(origin, *guard.jumps);
  origin.crooked |= node->left_early;
  origin.print = 0;
  const struct node *argument = node->operands[0]->operands[0];
  for (uint32_t i = 0; i < node->argument_count; i++, argument = argument->next)
    origin.print = mix_bits(origin.print, survey->locals[argument->variable->number].print);
  return origin;
}

/* Whether it is a step of a hash or of a random number. What comes out is as good as data. */
static bool scrambles(const struct node *node, uint32_t varying_operands) {
  if (node->kind != NODE_BINARY || node->operation != MULTIPLY)
    return node->kind == NODE_BINARY && node->operation == BIT_XOR && varying_operands == 2;
  const struct node *factor = look_through(node->operands[is_integer_constant(look_through(node->operands[1]))]);
  return is_integer_constant(factor) && factor->bits % 2 && constant_value(factor) > LEAST_HASH_FACTOR;
}

static bool folds(const struct node *node) {
  return node->kind == NODE_BINARY && (node->operation == DIVIDE || node->operation == REMAINDER ||
                                       node->operation == SHIFT_RIGHT || node->operation == BIT_AND);
}

static struct origin trace_operation(struct survey *survey, struct node *node) {
  const bool binary = node->kind == NODE_BINARY;
  const bool commutes = binary && (node->operation == ADD || node->operation == MULTIPLY);
  struct origin origin = {.print = binary ? (uint64_t)node->operation : (uint64_t)node->kind};
  uint32_t varying = 0;
  uint8_t paced[3] = {0};
  bool opaque = node->kind == NODE_CALL;
  for (size_t i = 0; i < 3 && node->operands[i]; i++) {
    const struct origin operand = trace(survey, node->operands[i]);
    origin = joined(origin, operand);
    origin.print = node->kind == NODE_CAST ? operand.print : origin.print + mix_bits(commutes ? 0 : i, operand.print);
    varying += operand.loops != 0;
    paced[i] = operand.paced;
    opaque |= is_floating(node->operands[i]->type);
  }
  const bool straight =
      node->kind == NODE_CAST ? gpuprim_type_size(node->type) >= 4
      : binary ? node->operation == ADD || node->operation == SUBTRACT || (node->operation == MULTIPLY && varying < 2)
               : false;
  /* races.c cannot follow floats or calls, so an integer that comes of one counts as data. */
  if ((opaque && !is_floating(node->type)) || (varying && scrambles(node, varying))) {
    origin.by_data = origin.loops;
    origin.read = true;
  }
  if (straight && (!binary || node->operation != MULTIPLY))
    origin.paced = paced[0] ^ paced[1];
  if (paced[0] && paced[1])
    origin.folded |= origin.paced & ALL_LOOPS;
  if (varying == 1 && folds(node))
    origin.folded |= (uint8_t)(innermost_of(origin.loops) & survey->dense_loops);
  origin.crooked |= varying && (!straight || is_floating(node->type));
  return origin;
}

static struct origin trace(struct survey *survey, struct node *node) {
  switch (node->kind) {
  case NODE_CONSTANT:
    return (struct origin){.print = mix_bits(2, node->bits)};
  case NODE_VARIABLE:
    return trace_variable(survey, node->variable);
  case NODE_PREVIOUS:
    return survey->previous;
  case NODE_ELEMENT:
    return trace_element(survey, node, NULL);
  case NODE_ASSIGN:
  case NODE_COMBINE:
    return trace_assignment(survey, node);
  case NODE_CHOICE:
  case NODE_IF:
    return trace_branches(survey, node);
  case NODE_INLINE:
    return trace_helper(survey, node);
  default:
    return trace_operation(survey, node);
  }
}

/* ---- Statements ---- */

/* Whether a loop runs from row[i] to row[i + 1] for a parallel i. Such segments lie end to end unless the offsets are
 * broken, and to run them in order would cost every sparse matrix its speed. */
static bool is_segment(const struct counter *counter) {
  const struct node *start = look_through(counter->start), *bound = look_through(counter->bound);
  if (counter->down || counter->inclusive || !is_count(start) || !is_count(bound) ||
      start->variable != bound->variable || start->variable->rank != 1)
    return false;
  const struct node *row = look_through(start->operands[0]), *next = look_through(bound->operands[0]);
  return row->kind == NODE_VARIABLE && row->variable->counter && row->variable->counter->region &&
         next->kind == NODE_BINARY && next->operation == ADD && is_same(look_through(next->operands[0]), row) &&
         is_integer_constant(next->operands[1]) && next->operands[1]->bits == 1;
}

/* Gives a loop's index its origin, and returns that of its range. */
static struct origin trace_range(struct survey *survey, const struct node *loop, unsigned bit) {
  const struct counter *counter = loop->counter;
  struct origin *index = &survey->locals[counter->variable->number];
  const struct origin start = loop->kind == NODE_PARALLEL ? trace(survey, counter->start) : *index;
  *index = joined(start, trace(survey, counter->step));
  const struct origin range = joined(*index, trace(survey, counter->bound));
  if (is_segment(counter))
    index->by_data = survey->locals[look_through(look_through(counter->start)->operands[0])->variable->number].by_data;
  index->loops |= (uint8_t)bit;
  index->crooked |= !bit;
  const bool dense = is_integer_constant(counter->step) && counter->step->bits == 1;
  index->paced = (uint8_t)(!dense ? 0 : bit ? bit : PLAIN_LOOP);
  index->folded |= dense ? start.paced & ALL_LOOPS : 0;
  survey->dense_loops = (uint8_t)(dense ? survey->dense_loops | bit : survey->dense_loops & ~bit);
  const wide trips = constant_trips(loop);
  survey->loops |= trips == 0 || trips == 1 ? 0 : (uint8_t)bit;
  return range;
}

static void walk_loop(struct survey *survey, struct node *loop) {
  const struct survey outer = *survey;
  const bool spread = is_loop_of(loop, REGION_THREADS) && (!survey->threads || loop == survey->next_spread);
  const wide trips = constant_trips(loop);
  survey->times = trips < 0 || trips * survey->times > MAX_QUEUED ? MAX_QUEUED + 1 : (uint64_t)trips * survey->times;
  struct guard guard = {0};
  open_guard(survey, &guard, true);
  const struct origin range = loop->counter
                                  ? trace_range(survey, loop, (unsigned)spread << loop->counter->variable->level)
                                  : trace(survey, loop->operands[0]);
  widen(survey, guard.jumps, range);
  guard.origin = *guard.jumps;
  if (spread) {
    survey->threads = outer.threads ? outer.threads : loop;
    survey->next_spread = find_spread_inner(loop);
  }
  walk(survey, loop->operands[1]);
  if (!loop->counter && loop->operands[2])
    trace(survey, loop->operands[2]);
  survey->guard = outer.guard;
  survey->loops = outer.loops;
  survey->threads = outer.threads;
  survey->times = outer.times;
}

static void walk_jump(struct survey *survey, struct node *node) {
  struct origin origin = node->operands[0] ? trace(survey, node->operands[0]) : (struct origin){0};
  const struct guard *guard = survey->guard;
  for (; guard->outer && (!guard->jumps || (node->kind == NODE_LEAVE && !guard->is_helper)); guard = guard->outer)
    origin = joined(origin, guard->origin);
  widen(survey, guard->jumps, origin);
}

static void walk_expression(struct survey *survey, struct node *node) {
  struct update update, *outer = survey->update;
  survey->update = NULL;
  if (survey->recording && recognise_update(node, &update)) {
    survey->update = allocate(survey->compiler, &survey->compiler->temporary, sizeof update);
    *survey->update = update;
  }
  trace(survey, node);
  survey->update = outer;
}

static void walk(struct survey *survey, struct node *node) {
  if (!node || node->kind == NODE_BARRIER)
    return;
  if (node->kind == NODE_BLOCK) {
    for (struct node *statement = node->operands[0]; statement; statement = statement->next)
      walk(survey, statement);
  } else if (node->kind == NODE_DECLARE) {
    const struct variable *variable = node->variable;
    const struct origin initial = variable->initial ? trace(survey, variable->initial) : (struct origin){0};
    survey->depths[variable->number] = survey->guard->depth;
    struct origin *local = &survey->locals[variable->number];
    *local = joined(initial, *local);
    const bool stays = !variable->assignments || variable->counter;
    local->folded = stays ? initial.folded : 0;
    local->paced = stays ? initial.paced : 0;
  } else if (node->kind == NODE_LOOP || node->kind == NODE_PARALLEL) {
    walk_loop(survey, node);
  } else if (node->kind >= NODE_BREAK) {
    walk_jump(survey, node);
  } else if (survey->update && node == survey->update->assignment) {
    trace(survey, node);
  } else {
    walk_expression(survey, node);
  }
}

static void walk_nest(struct survey *survey, const struct phase *phase) {
  struct guard guard = {0};
  survey->changed = false;
  survey->jump_count = survey->loops = 0;
  open_guard(survey, &guard, true);
  for (uint32_t i = 0; i < phase->level_count; i++) {
    const struct node *loop = phase->levels[i];
    const struct origin range = trace_range(survey, loop, 2U << i);
    survey->nest_loops |= (uint8_t)(2U << i);
    guard.origin.read |= range.read && !is_count(loop->counter->bound); /* or races.c can tell */
  }
  walk(survey, phase->body);
  survey->guard = NULL;
}

/* ---- What becomes of them ---- */

static int compare_numbers(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

/* By array, and then in the order of the source, which keeps a threads nest's together. */
static int by_place(const void *first, const void *second) {
  const struct contact *a = first, *b = second;
  const int order = compare_numbers(a->element->variable->number, b->element->variable->number);
  return order ? order : compare_numbers(a->number, b->number);
}

static int by_print(const void *first, const void *second) {
  return compare_numbers(((const struct contact *)first)->print, ((const struct contact *)second)->print);
}

/* Contacts with one array. */
struct group {
  struct contact *first, *end;
};

/* Whether an element that is scattered over one of `loops` is both read and assigned. */
static bool collides(struct group group, unsigned loops) {
  const size_t count = (size_t)(group.end - group.first);
  qsort(group.first, count, sizeof *group.first, by_print);
  bool found = false, read = false, stored = false;
  for (const struct contact *contact = group.first; contact < group.end; contact++) {
    if (contact > group.first && contact->print != contact[-1].print)
      read = stored = false;
    const bool scatters = contact->by && contact->by->kind == NODE_ASSIGN && contact->scattered & loops;
    read |= !contact->by || (scatters && contact->by->updates);
    stored |= scatters;
    found |= read && stored;
  }
  qsort(group.first, count, sizeof *group.first, by_place);
  return found;
}

/* A GPU has no instruction for a product or for a narrow sum. Retrying a swap is bearable among a team's threads, but
 * takes seconds when a whole device wants one word. */
static bool has_atomic(const struct variable *array, gpuprim_op op) {
  return !is_floating(array->type) &&
         (array->storage == STORAGE_SHARED ||
          (op != GPUPRIM_PROD && (op != GPUPRIM_SUM || gpuprim_type_size(array->type) >= 4)));
}

static bool all_commute(struct group group) {
  gpuprim_op op = GPUPRIM_SUM;
  for (const struct contact *contact = group.first; contact < group.end; contact++) {
    const bool atomic = contact->by && contact->by->kind == NODE_COMBINE && !contact->by->combiner.reduces;
    if (!atomic && !(contact->update && contact->update->commutes))
      return false;
    const gpuprim_op own = atomic ? contact->by->combiner.op : contact->update->op;
    if (contact > group.first && own != op)
      return false;
    op = own;
  }
  return has_atomic(group.first->element->variable, op);
}

/* How many updates an iteration may queue, or more than MAX_QUEUED if they cannot be queued. */
static uint64_t count_queued(struct group group) {
  uint64_t count = 0;
  for (const struct contact *contact = group.first; contact < group.end; contact++) {
    if (!contact->update || !contact->update->queueable)
      return MAX_QUEUED + 1;
    count += !contact->by ? 0 : contact->times ? contact->times : 1;
  }
  return count;
}

static void make_atomics(struct compiler *compiler, struct group group) {
  for (const struct contact *contact = group.first; contact < group.end; contact++)
    if (contact->by && contact->update)
      make_atomic(compiler, contact->update);
}

static void queue_all(struct compiler *compiler, struct phase *phase, struct group group) {
  struct queue *queue = &phase->queue;
  queue->room += (uint32_t)count_queued(group);
  for (const struct contact *contact = group.first; contact < group.end; contact++) {
    if (contact->by) {
      make_queued(compiler, contact->update, queue->count + 1);
      queue->updates[queue->count++] = contact->update->statement->operands[0]->next;
    }
  }
}

static void settle_threads_nests(struct compiler *compiler, struct group array) {
  for (struct group nest = {.end = array.first}; (nest.first = nest.end) < array.end;) {
    while (nest.end < array.end && nest.end->threads == nest.first->threads)
      nest.end++;
    if (!nest.first->threads || !collides(nest, ALL_LOOPS))
      continue;
    if (all_commute(nest))
      make_atomics(compiler, nest);
    else
      nest.first->threads->counter->in_order = true;
  }
}

/* Moves on to the next array's contacts. */
static bool next_array(struct group *array, const struct contact *end) {
  array->first = array->end;
  while (array->end < end && array->end->element->variable == array->first->element->variable)
    array->end++;
  return array->first < end;
}

bool settle_updates(struct compiler *compiler, struct phase *phase) {
  struct survey survey = {.compiler = compiler, .times = 1, .changed = true};
  uint32_t jump_count = 1;
  for (uint32_t i = 0; i < phase->level_count; i++)
    visit(phase->levels[i], see_jump_target, &jump_count);
  survey.jumps = allocate(compiler, &compiler->temporary, jump_count * sizeof *survey.jumps);
  survey.locals = allocate(compiler, &compiler->temporary, compiler->kernel->variable_count * sizeof *survey.locals);
  survey.depths = allocate(compiler, &compiler->temporary, compiler->kernel->variable_count * sizeof *survey.depths);
  for (int round = 0; round < MOST_ROUNDS && survey.changed; round++)
    walk_nest(&survey, phase);
  survey.saturated = survey.changed;
  survey.recording = true;
  walk_nest(&survey, phase);

  struct contact *contacts = allocate(compiler, &compiler->temporary, survey.contact_count * sizeof *contacts);
  for (const struct contact *contact = survey.contacts; contact; contact = contact->next)
    contacts[contact->number] = *contact;
  qsort(contacts, survey.contact_count, sizeof *contacts, by_place);
  const struct contact *end = contacts + survey.contact_count;
  uint64_t queued = 0;
  for (struct group array = {.end = contacts}; next_array(&array, end);)
    if (collides(array, survey.nest_loops) && !all_commute(array))
      queued += phase->region == REGION_FORALL ? count_queued(array) : MAX_QUEUED + 1;
  if (queued > MAX_QUEUED)
    return false;
  for (const struct contact *contact = contacts; contact < end; contact++)
    if (is_team_sum(contact->by) && contact->scattered & survey.nest_loops && !compiler->kernel->unordered)
      compiler->kernel->unordered = contact->by;
  for (struct group array = {.end = contacts}; next_array(&array, end);) {
    if (!collides(array, survey.nest_loops))
      settle_threads_nests(compiler, array);
    else if (all_commute(array))
      make_atomics(compiler, array);
    else
      queue_all(compiler, phase, array);
  }
  return true;
}
