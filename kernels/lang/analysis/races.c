/* Refuses a race that it can show. It runs some iterations of each nest, the first few and the last ones of every loop,
 * and looks for two that touch one element with nothing to order them.
 *
 * The scalars are not known yet, so each integer is computed for several samples of them at once, all large. Two
 * indices count as the same only if they are so in every sample. That tells a[i - 1] from a[i - n], which is a race
 * only for some arguments. What an array holds is never known, and code whose running depends on that is passed over.
 * So a refusal rests on two accesses that do happen, and all doubt lets the kernel compile. */
#include "kernels/lang/analysis/analyse.h"

enum {
  SAMPLES = 4,
  ALL_SAMPLES = (1 << SAMPLES) - 1,
  MOST_STEPS = 1 << 16, /* for a kernel, shared evenly among its phases: a few milliseconds */
  RECORD_STEPS = 8,     /* what a new record counts as, which bounds the memory */
  BUCKETS = 1024,
  MOST_LOOPS = 2 * MAX_LEVELS,
  /* Of a plain loop. One that the scalars end may be meant to be short, as in a[4 * i + c] for c < channels. */
  FIXED_TRIPS = 16,
  SIZED_TRIPS = 2,
};

struct sample {
  bool known;
  bool sized;        /* it depends on a scalar */
  uint64_t identity; /* values that share it are equal, known or not */
  wide at[SAMPLES];
};

enum access_kind { ACCESS_READ, ACCESS_STORE, ACCESS_ATOMIC, ACCESS_KINDS };

/* An iteration of a loop that runs in parallel. */
struct turn {
  const struct node *loop;
  uint64_t identity; /* of its number */
  int32_t number;    /* from FAR on for the last of many */
  bool open;         /* the scalars say how long the loop is */
};
enum { FAR = 1 << 30 };

struct access {
  const struct node *element, *statement;
  enum access_kind kind;
  unsigned live;
  uint64_t epoch, value;
  struct turn turns[MOST_LOOPS]; /* the nest's levels, and from MAX_LEVELS on the threads loops */
  uint64_t threads_nest;         /* 0 outside them */
};

/* The first and the latest access of one kind to one element. */
struct record {
  uint64_t key;
  struct record *next;
  struct access accesses[2];
};

struct race {
  struct access earlier, later;
  const struct node *loop; /* NULL between two threads nests */
};

struct local {
  struct sample value;
  unsigned live; /* where it was declared */
};

struct runner {
  struct sample previous, result; /* of the latest update, and of the latest helper that returned early */
  struct compiler *compiler;
  const struct phase *phase;
  int64_t steps;
  uint64_t serial;
  struct local *locals;
  struct sample (*extents)[MAX_DIMENSIONS];
  struct record *buckets[BUCKETS];
  struct race race;
  unsigned reach[LANG_MAX_PHASES + 1]; /* the samples that get to each phase */

  struct turn turns[MOST_LOOPS];
  uint64_t threads_nest;
  uint64_t epoch;          /* changes wherever a team may meet at a barrier */
  const struct node *jump; /* that has just been taken */
  unsigned jump_live;      /* by these samples */
  unsigned live;           /* a bit for each sample that gets here */
  uint32_t threads_depth;
  bool lost;    /* a jump may have been taken */
  bool strayed; /* the iteration has left an array, so no launch that succeeds has it */
  bool hasty;   /* every loop is cut short, so that a long body leaves steps for the outer ones */
};

/* ---- Values ---- */

static struct sample opaque(uint64_t identity) { return (struct sample){.identity = identity}; }
static struct sample unknown(struct runner *runner) { return opaque(mix_bits(1, ++runner->serial)); }

static struct sample settled(struct sample value) {
  static const uint64_t weights[SAMPLES] = {0x94d049bb133111eb, 0xd6e8feb86659fd93, 0xa0761d6478bd642f, 2};
  uint64_t sum = 0;
  for (int s = 0; s < SAMPLES; s++)
    sum += weights[s] * (uint64_t)value.at[s];
  value.known = true;
  value.identity = mix_bits(sum, (uint64_t)value.at[SAMPLES - 1]);
  return value;
}

static bool is_steady(const struct sample *value) {
  for (int s = 1; s < SAMPLES; s++)
    if (value->at[s] != value->at[0])
      return false;
  return true;
}

static unsigned truth_of(const struct sample *value) {
  unsigned truth = 0;
  for (int s = 0; s < SAMPLES; s++)
    truth |= (unsigned)(value->at[s] != 0) << s;
  return truth;
}

/* Rising and falling with the parameter's place, all ones, and a power of two. Of four neighbours no two have the same
 * parity throughout, which tells u[from % 2] from u[to % 2]. */
static struct sample sample_scalar(const struct variable *scalar) {
  const int number = (int)scalar->number % LIMIT_PARAMETERS;
  if (is_floating(scalar->type))
    return opaque(mix_bits(2, scalar->number));
  const int second_bit = number >> 1 & 1;
  struct sample value = {.sized = true,
                         .at = {1009 + 421 * number, 16001 - 446 * number + second_bit, 4095, 1024 << number % 3}};
  if (gpuprim_type_size(scalar->type) == 1)
    value = (struct sample){.sized = true, .at = {37 + number, 113 - 2 * number + second_bit, 127, 64}};
  if (scalar->type == GPUPRIM_BOOL)
    value = (struct sample){.sized = true, .at = {number & 1, second_bit, 1, 0}};
  return settled(value);
}

/* ---- Accesses ---- */

static bool is_far(const struct turn *a, const struct turn *b) {
  return (a->open || b->open) && (a->number - b->number > 1 || b->number - a->number > 1);
}

/* The outermost of some loops in which two accesses differ, or NULL. Where they differ in several, a long way in one
 * that the scalars size shows nothing: a[4 * y + c] is meant for at most four c. */
static const struct node *find_parting(const struct access *a, const struct access *b, bool *far) {
  const struct node *loop = NULL;
  uint32_t count = 0;
  for (uint32_t i = 0; i < MOST_LOOPS; i++) {
    const struct turn *first = &a->turns[i], *second = &b->turns[i];
    if (first->identity == second->identity)
      continue;
    loop = loop ? loop : second->loop ? second->loop : first->loop;
    *far |= is_far(first, second);
    count++;
  }
  *far &= count > 1;
  return loop;
}

static void compare(struct runner *runner, const struct access *earlier, const struct access *later) {
  if (!(earlier->live & later->live) ||
      (earlier->kind == later->kind && (later->kind != ACCESS_STORE || earlier->value == later->value)))
    return;
  bool far = false;
  const struct node *loop = find_parting(earlier, later, &far);
  if (!loop || far)
    return;
  if (loop->counter->region == REGION_THREADS) {
    if (!earlier->threads_nest || !later->threads_nest || earlier->epoch != later->epoch)
      return;
    loop = earlier->threads_nest == later->threads_nest ? loop : NULL;
  }
  /* Two stores say more about what was meant than the read that comes before the second. */
  const struct race *held = &runner->race;
  if (!held->later.element || (earlier->kind == later->kind && held->earlier.kind != held->later.kind))
    runner->race = (struct race){*earlier, *later, loop};
}

static struct record *find_record(struct runner *runner, uint64_t key) {
  struct record *record = runner->buckets[key % BUCKETS];
  for (; record && record->key != key; record = record->next)
    runner->steps--;
  return record;
}

/* An element, as its indices pick it. */
struct spot {
  const struct node *element;
  uint64_t key;
  bool known;
};

static void touch(struct runner *runner, struct spot spot, enum access_kind kind, const struct node *statement,
                  uint64_t value) {
  const struct variable *array = spot.element->variable;
  runner->epoch += !runner->threads_nest && is_common(array);
  if (!spot.known || !is_common(array) || !array->written || !runner->phase->level_count || runner->steps < 0)
    return;
  struct access access = {
      spot.element, statement, kind, runner->live, runner->epoch, value, .threads_nest = runner->threads_nest};
  for (uint32_t i = 0; i < MOST_LOOPS; i++)
    access.turns[i] = runner->turns[i];
  struct record *own = NULL;
  for (enum access_kind other = 0; other < ACCESS_KINDS; other++) {
    struct record *record = find_record(runner, mix_bits(spot.key, other));
    for (int i = 0; record && i < 2; i++)
      compare(runner, &record->accesses[i], &access);
    own = other == kind ? record : own;
  }
  if (!own) {
    own = allocate(runner->compiler, &runner->compiler->temporary, sizeof *own);
    own->key = mix_bits(spot.key, kind);
    own->next = runner->buckets[own->key % BUCKETS];
    runner->buckets[own->key % BUCKETS] = own;
    own->accesses[0] = access;
    runner->steps -= RECORD_STEPS;
  }
  own->accesses[1] = access;
}

/* ---- Refusals ---- */

struct mention {
  const struct variable *array;
  bool found;
};

static bool see_mention(const struct node *node, void *context) {
  struct mention *mention = context;
  mention->found |= node->kind == NODE_ELEMENT && node->variable == mention->array;
  return true;
}

static bool is_update(const struct node *assignment) {
  struct mention mention = {assignment->operands[0]->variable, assignment->updates};
  visit(assignment->operands[1], see_mention, &mention);
  return mention.found;
}

static _Noreturn void refuse_race(struct runner *runner) {
  struct compiler *compiler = runner->compiler;
  const struct race *race = &runner->race;
  const bool later_reads = race->later.kind == ACCESS_READ, reads = later_reads || race->earlier.kind == ACCESS_READ;
  const struct access *here = reads && !later_reads ? &race->earlier : &race->later;
  const struct access *there = here == &race->later ? &race->earlier : &race->later;
  const uint32_t offset = here->element->offset, line = line_of(compiler->kernel, there->element->offset);
  const char *name = here->element->variable->name;
  if (!race->loop)
    refuse(compiler, offset,
           "this is a race: one thread %s an element of '%.64s' here that another writes on line %u, and nothing makes "
           "either wait; put barrier() between their threads loops",
           reads ? "reads" : "writes", name, line);
  const enum region region = race->loop->counter->region;
  const char *who = region == REGION_TEAM ? "team" : region == REGION_THREADS ? "thread" : "iteration";
  const uint32_t loop_line = line_of(compiler->kernel, race->loop->offset);
  if (reads)
    refuse(compiler, offset,
           "this is a race: one %s of the loop on line %u reads an element of '%.64s' here that another writes on line "
           "%u; write the results to a second array%s, or if each needs the one before, use a scan or a plain for",
           who, loop_line, name, line, region == REGION_THREADS ? " and copy them back after a barrier()" : "");
  if (here->kind == ACCESS_STORE && here->statement == there->statement && is_update(here->statement))
    refuse(compiler, offset,
           "this is a race: several %ss of the loop on line %u update one element of '%.64s' at once; write "
           "reduce_sum(element, value), reduce_min or reduce_max if all share that element, and otherwise atomic_add, "
           "atomic_min or atomic_max, or make that loop a plain for",
           who, loop_line, name);
  refuse(compiler, offset,
         "this is a race: one %s of the loop on line %u writes an element of '%.64s' here that another writes on line "
         "%u; give each its own element, let one write by a condition such as 'if (i == 0)', or combine their values "
         "with reduce_sum, reduce_min or reduce_max",
         who, loop_line, name, line);
}

/* ---- Code that may or may not run ---- */

struct passing {
  struct runner *runner;
  bool in_loop, in_helper;
};

static bool see_passed(const struct node *node, void *context) {
  const struct passing *passing = context;
  struct runner *runner = passing->runner;
  if (--runner->steps < 0)
    return false;
  if (node->kind == NODE_ASSIGN && node->operands[0]->kind == NODE_VARIABLE)
    runner->locals[node->operands[0]->variable->number].value = unknown(runner);
  if (node->kind == NODE_DECLARE)
    runner->locals[node->variable->number].value = unknown(runner);
  if (node->kind == NODE_BREAK || node->kind == NODE_CONTINUE)
    runner->lost |= !passing->in_loop;
  if (node->kind == NODE_LEAVE || node->kind == NODE_RETURN)
    runner->lost |= !passing->in_helper;
  const bool loops = node->kind == NODE_LOOP || node->kind == NODE_PARALLEL, calls = node->kind == NODE_INLINE;
  if ((!loops || passing->in_loop) && (!calls || passing->in_helper))
    return true;
  visit(node, see_passed, &(struct passing){runner, passing->in_loop || loops, passing->in_helper || calls});
  return false;
}

/* Forgets all that it could change. */
static void pass_over(struct runner *runner, const struct node *node) {
  runner->epoch += !runner->threads_nest;
  visit(node, see_passed, &(struct passing){.runner = runner});
}

/* ---- Expressions ---- */

static struct sample evaluate(struct runner *runner, const struct node *node);
static void run(struct runner *runner, const struct node *node);

static struct spot locate(struct runner *runner, const struct node *element) {
  const struct variable *array = element->variable;
  struct spot spot = {element, mix_bits(runner->locals[array->number].value.identity, array->number), true};
  for (uint32_t i = 0; i < array->rank; i++) {
    const struct sample index = evaluate(runner, element->operands[i]);
    spot.key = mix_bits(spot.key, index.identity);
    spot.known &= index.known;
    if (!index.known || index.sized)
      continue;
    bool outside = true;
    for (int s = 0; s < SAMPLES; s++)
      outside &= index.at[s] < 0 ||
                 index.at[s] >= (array->storage == STORAGE_PARAMETER ? runner->extents[array->number][i].at[s]
                                                                     : constant_value(array->extents[i]));
    runner->strayed |= outside;
    spot.known &= !outside;
  }
  return spot;
}

static struct sample load(struct runner *runner, struct spot spot) {
  touch(runner, spot, ACCESS_READ, NULL, 0);
  return spot.element->variable->written ? unknown(runner) : opaque(spot.key);
}

static struct sample assign(struct runner *runner, const struct node *node) {
  const struct node *target = node->operands[0];
  struct local *local = &runner->locals[target->variable->number];
  struct spot spot = target->kind == NODE_ELEMENT ? locate(runner, target) : (struct spot){0};
  spot.known &= !node->queued;
  const struct sample previous = spot.element && node->updates ? load(runner, spot) : local->value;
  runner->previous = previous;
  const struct sample value = evaluate(runner, node->operands[1]);
  if (spot.element)
    touch(runner, spot, ACCESS_STORE, node, value.identity);
  else
    local->value = local->live == runner->live ? value : unknown(runner);
  return node->postfix ? previous : value;
}

static struct sample combine(struct runner *runner, const struct node *node) {
  const struct spot spot = locate(runner, node->operands[0]);
  run(runner, node->operands[2]);
  evaluate(runner, node->operands[1]);
  runner->epoch += !runner->threads_nest;
  if (!node->combiner.reduces)
    touch(runner, spot, ACCESS_ATOMIC, node, 0);
  return unknown(runner);
}

static struct sample choose(struct runner *runner, const struct node *node) {
  const struct sample condition = evaluate(runner, node->operands[0]);
  if (!condition.known) {
    pass_over(runner, node->operands[1]);
    pass_over(runner, node->operands[2]);
    return unknown(runner);
  }
  const unsigned live = runner->live, truth = truth_of(&condition);
  struct sample chosen;
  if (!(live & truth) || !(live & ~truth)) {
    chosen = evaluate(runner, node->operands[live & truth ? 1 : 2]);
  } else {
    runner->live = live & truth;
    const struct sample yes = evaluate(runner, node->operands[1]);
    runner->live = live & ~truth;
    chosen = evaluate(runner, node->operands[2]);
    runner->live = live;
    for (int s = 0; s < SAMPLES; s++)
      chosen.at[s] = truth >> s & 1 ? yes.at[s] : chosen.at[s];
    chosen = yes.known && chosen.known ? settled(chosen) : unknown(runner);
  }
  chosen.sized |= condition.sized;
  return chosen;
}

/* Says whether all samples that entered a loop or a helper have left it alike, or have not left it. */
static bool stays_together(const struct runner *runner, unsigned live) {
  return !runner->lost && (!runner->jump || runner->jump_live == live);
}

static void resume(struct runner *runner, unsigned live) {
  runner->live = live;
  runner->jump = NULL;
  runner->lost = false;
}

static struct sample call(struct runner *runner, const struct node *node) {
  const unsigned live = runner->live;
  run(runner, node->operands[0]);
  const bool together = stays_together(runner, live), left = runner->jump;
  resume(runner, live);
  if (!together) {
    pass_over(runner, node);
    return unknown(runner);
  }
  return left ? runner->result : node->operands[1] ? evaluate(runner, node->operands[1]) : unknown(runner);
}

static struct sample compute(struct runner *runner, const struct node *node) {
  struct sample operands[3] = {0}, value = {.known = !is_floating(node->type)};
  value.identity = mix_bits(node->kind << 8 | node->type, node->kind == NODE_CALL     ? (uintptr_t)node->function
                                                          : node->kind == NODE_BINARY ? node->operation
                                                                                      : 0);
  const gpuprim_type type = node->operands[0]->type;
  for (size_t i = 0; i < 3 && node->operands[i]; i++) {
    operands[i] = evaluate(runner, node->operands[i]);
    value.known &= operands[i].known && node->kind != NODE_CALL;
    value.sized |= operands[i].sized;
    value.identity = mix_bits(value.identity, operands[i].identity);
  }
  /* Fields that are packed, as in y << 8 | x, are meant for sizes that fit them. */
  value.known &= !(value.sized && node->kind == NODE_BINARY && node->operation == BIT_OR);
  for (int s = 0; value.known && s < SAMPLES; s++)
    value.at[s] = node->kind == NODE_CAST ? integer_wrap(operands[0].at[s], node->type)
                                          : integer_apply(node->operation, operands[0].at[s], operands[1].at[s], type);
  return value.known ? settled(value) : value;
}

static struct sample evaluate(struct runner *runner, const struct node *node) {
  if (--runner->steps < 0)
    return unknown(runner);
  switch (node->kind) {
  case NODE_CONSTANT: {
    if (is_floating(node->type))
      return opaque(mix_bits(3, node->bits));
    const wide value = constant_value(node);
    return settled((struct sample){.at = {value, value, value, value}});
  }
  case NODE_VARIABLE:
    return runner->locals[node->variable->number].value;
  case NODE_PREVIOUS:
    return runner->previous;
  case NODE_ELEMENT:
    return load(runner, locate(runner, node));
  case NODE_ASSIGN:
    return assign(runner, node);
  case NODE_COMBINE:
    return combine(runner, node);
  case NODE_CHOICE:
    return choose(runner, node);
  case NODE_INLINE:
    return call(runner, node);
  case NODE_COMMA:
    evaluate(runner, node->operands[0]);
    return evaluate(runner, node->operands[1]);
  default:
    return compute(runner, node);
  }
}

/* ---- Statements ---- */

static void declare_local(struct runner *runner, const struct variable *variable) {
  runner->epoch += variable->storage == STORAGE_SHARED;
  const struct sample value = variable->initial ? evaluate(runner, variable->initial) : unknown(runner);
  runner->locals[variable->number] = (struct local){value, runner->live};
}

static void run_if(struct runner *runner, const struct node *node) {
  const struct sample condition = evaluate(runner, node->operands[0]);
  const unsigned live = runner->live, truth = truth_of(&condition);
  for (size_t i = 1; i <= 2; i++) {
    const unsigned taking = live & (i == 1 ? truth : ~truth);
    if (!condition.known || (taking && (runner->jump || runner->lost))) { /* the other samples may have jumped */
      pass_over(runner, node->operands[i]);
    } else if (taking) {
      runner->live = taking;
      run(runner, node->operands[i]);
    }
  }
  runner->live = live;
}

static void run_loop(struct runner *runner, const struct node *loop) {
  const unsigned live = runner->live;
  for (uint32_t trip = 0; runner->steps >= 0; trip++) {
    if (trip || !loop->body_first) {
      const struct sample condition = evaluate(runner, loop->operands[0]);
      const unsigned going = truth_of(&condition) & live;
      if (condition.known && !going)
        return;
      if (!condition.known || going != live || trip >= (condition.sized || runner->hasty ? SIZED_TRIPS : FIXED_TRIPS))
        break;
    }
    run(runner, loop->operands[1]);
    if (!stays_together(runner, live))
      break;
    const enum node_kind jump = runner->jump ? runner->jump->kind : NODE_CONTINUE;
    if (jump == NODE_BREAK || jump == NODE_CONTINUE)
      resume(runner, live);
    if (jump != NODE_CONTINUE)
      return;
    run(runner, loop->operands[2]);
  }
  resume(runner, live);
  pass_over(runner, loop);
}

/* How many iterations run from a loop's start. Deep nests get few, so that their outer loops get their turn. */
static int32_t count_first_turns(const struct runner *runner, const struct node *loop, bool parallel) {
  static const int32_t forall_turns[] = {0, 260, 9, 4}, threads_turns[] = {0, 34, 5, 3};
  const struct phase *phase = runner->phase;
  return !parallel || runner->hasty             ? SIZED_TRIPS
         : loop->counter->region == REGION_TEAM ? (phase->level_count == 1 ? 3 : 2)
         : phase->region == REGION_TEAM         ? threads_turns[phase->depth]
                                                : forall_turns[phase->level_count];
}

static struct sample count_trips(const struct counter *counter, const struct sample *start, const struct sample *bound,
                                 const struct sample *step) {
  struct sample trips = {.sized = true};
  for (int s = 0; s < SAMPLES; s++) {
    const wide distance = bound->at[s] - integer_wrap(start->at[s], counter->bound->type) - !counter->inclusive;
    const wide steps = distance < 0 || step->at[s] < 1 ? -1 : distance / step->at[s];
    trips.at[s] = start->at[s] + steps * step->at[s] > type_ranges[counter->variable->type].most ? 0 : steps + 1;
  }
  return trips;
}

static void run_parallel(struct runner *runner, const struct node *loop, uint32_t level);

static void run_iteration(struct runner *runner, const struct node *loop, uint32_t level, bool parallel) {
  const struct phase *phase = runner->phase;
  const bool strayed = runner->strayed;
  if (level + 1 < phase->level_count)
    run_parallel(runner, phase->levels[level + 1], level + 1);
  else
    run(runner, level < phase->level_count ? phase->body : loop->operands[1]);
  if (!parallel)
    return;
  if (runner->race.later.element && !runner->strayed)
    refuse_race(runner);
  runner->race.later.element = NULL;
  runner->strayed = strayed;
}

/* `level` is MAX_LEVELS unless the loop is one of its nest's. */
static void run_parallel(struct runner *runner, const struct node *loop, uint32_t level) {
  const struct counter *counter = loop->counter;
  const bool parallel = level < MAX_LEVELS || counter->spread;
  const struct sample start = evaluate(runner, counter->start);
  struct sample bound = evaluate(runner, counter->bound);
  const struct sample step = evaluate(runner, counter->step);
  if (!bound.known && level < MAX_LEVELS && is_count(counter->bound)) /* which is as free as a scalar */
    bound = sample_scalar(counter->variable);
  if (!start.known || !bound.known || !step.known) {
    pass_over(runner, loop);
    return;
  }
  const struct sample trips = count_trips(counter, &start, &bound, &step);
  const unsigned live = runner->live;
  const uint64_t outer_nest = runner->threads_nest;
  struct turn unused, *turn = level < MAX_LEVELS ? &runner->turns[level]
                              : parallel         ? &runner->turns[MAX_LEVELS + runner->threads_depth++]
                                                 : &unused;
  if (counter->spread && !outer_nest)
    runner->threads_nest = ++runner->serial;
  const int32_t first_turns = count_first_turns(runner, loop, parallel);
  /* Two at the end, where steps allow, show a race under a condition such as i > n / 2. */
  const int32_t last_turns = level < MAX_LEVELS && runner->phase->level_count < MAX_LEVELS ? 2 : 1;
  for (int32_t k = 0; k < first_turns + last_turns && runner->steps-- > 0; k++) {
    struct sample number = {0}, index = {.sized = start.sized || step.sized || (k >= first_turns && bound.sized)};
    unsigned taking = 0;
    for (int s = 0; s < SAMPLES; s++) {
      taking |= (unsigned)(k < trips.at[s]) << s;
      number.at[s] = k < first_turns ? k : trips.at[s] - 1 - (k - first_turns);
      index.at[s] =
          integer_wrap(start.at[s] + number.at[s] * (step.at[s] < 1 ? 0 : step.at[s]), counter->variable->type);
    }
    if (!(live & taking))
      break;
    resume(runner, live & taking);
    *turn = (struct turn){loop, k ? settled(number).identity : 0, k < first_turns ? k : FAR + k - first_turns,
                          !is_steady(&trips)};
    runner->locals[counter->variable->number] = (struct local){settled(index), runner->live};
    run_iteration(runner, loop, level, parallel);
  }
  resume(runner, live);
  *turn = (struct turn){0};
  runner->threads_depth -= counter->spread;
  runner->threads_nest = outer_nest;
  runner->epoch += !outer_nest && (!counter->spread || counter->reductions.count);
}

static void run(struct runner *runner, const struct node *node) {
  if (!node || --runner->steps < 0)
    return;
  switch (node->kind) {
  case NODE_BLOCK:
    for (node = node->operands[0]; node && !runner->jump && !runner->lost && runner->steps >= 0; node = node->next)
      run(runner, node);
    break;
  case NODE_DECLARE:
    declare_local(runner, node->variable);
    break;
  case NODE_IF:
    run_if(runner, node);
    break;
  case NODE_LOOP:
    run_loop(runner, node);
    break;
  case NODE_PARALLEL:
    run_parallel(runner, node, MAX_LEVELS);
    break;
  case NODE_BARRIER:
    runner->epoch++;
    break;
  case NODE_BREAK:
  case NODE_CONTINUE:
  case NODE_RETURN:
  case NODE_LEAVE:
    if (node->operands[0])
      runner->result = evaluate(runner, node->operands[0]);
    runner->jump = node;
    runner->jump_live = runner->live;
    break;
  default:
    evaluate(runner, node);
  }
}

static void run_nest(struct runner *runner, bool hasty) {
  runner->hasty = hasty;
  runner->strayed = false;
  for (size_t i = 0; i < BUCKETS; i++)
    runner->buckets[i] = NULL;
  run_parallel(runner, runner->phase->levels[0], 0);
}

/* ---- Phases ----
 *
 * Each runs once, in the order of the text, for the samples that can get to it. */

/* Some samples may take a jump. One that goes back counts as leaving its loop, whose last phase it is in. */
static bool see_jump(const struct node *node, void *context) {
  struct runner *runner = context;
  const struct lang_kernel *kernel = runner->compiler->kernel;
  const uint32_t next = (uint32_t)(runner->phase - kernel->phases) + 1;
  if (node->kind == NODE_RETURN)
    runner->reach[destination_of(kernel, node) < next ? next : destination_of(kernel, node)] |= runner->live;
  return true;
}

/* Returns the samples that go on to the next phase. */
static unsigned run_between_nests(struct runner *runner, const struct node *body) {
  const unsigned live = runner->live;
  runner->hasty = true;
  run(runner, body);
  const struct node *jump = runner->jump;
  if (jump && runner->jump_live == live) {
    see_jump(jump, runner);
    return 0;
  }
  const unsigned going = jump ? live & ~runner->jump_live : live;
  if (jump || runner->lost) {
    visit(body, see_jump, runner);
    pass_over(runner, body);
  }
  return going;
}

/* Where ways meet, a local may come from any of them. The samples are in different trips of a loop. */
static void meet_at_label(struct runner *runner, uint32_t index) {
  for (const struct variable *variable = runner->compiler->kernel->state; variable; variable = variable->next)
    if (variable->assignments && !variable->counter)
      runner->locals[variable->number].value = unknown(runner);
  const struct outer_loop *loop = runner->phase->loop;
  const struct counter *counter = loop && loop->head.phase == index ? loop->node->counter : NULL;
  if (!counter)
    return;
  struct sample *value = &runner->locals[counter->variable->number].value;
  const struct sample step = is_tracked(counter->step) ? evaluate(runner, counter->step) : unknown(runner);
  const bool known = value->known && step.known;
  for (int s = 0; known && s < SAMPLES; s++)
    value->at[s] = integer_wrap(value->at[s] + (counter->down ? -s : s) * step.at[s], counter->variable->type);
  value->sized = true;
  *value = known ? settled(*value) : unknown(runner);
}

void check_races(struct compiler *compiler) {
  const struct lang_kernel *kernel = compiler->kernel;
  const uint32_t parameter_count = kernel->signature.parameter_count;
  struct runner runner = {.compiler = compiler, .phase = &(struct phase){0}, .steps = MOST_STEPS, .live = ALL_SAMPLES};
  runner.locals = allocate(compiler, &compiler->temporary, kernel->variable_count * sizeof *runner.locals);
  runner.extents = allocate(compiler, &compiler->temporary, parameter_count * sizeof *runner.extents);
  for (uint32_t i = 0; i < parameter_count; i++) {
    const struct variable *parameter = kernel->parameters[i];
    runner.locals[i].value = sample_scalar(parameter);
    for (uint32_t dimension = 0; dimension < parameter->rank; dimension++)
      runner.extents[i][dimension] = evaluate(&runner, parameter->extents[dimension]);
  }
  for (const struct variable *variable = kernel->uniforms; variable; variable = variable->next)
    declare_local(&runner, variable);
  runner.reach[0] = ALL_SAMPLES;
  for (uint32_t i = 0; i < kernel->phase_count; i++) {
    const struct phase *phase = runner.phase = &kernel->phases[i];
    runner.steps = MOST_STEPS / kernel->phase_count;
    resume(&runner, runner.reach[i]);
    if (!runner.live)
      continue;
    if (phase->is_label)
      meet_at_label(&runner, i);
    if (phase->level_count) {
      run_nest(&runner, true);
      run_nest(&runner, false);
      runner.reach[i + 1] |= runner.live;
    } else {
      const unsigned going = run_between_nests(&runner, phase->body);
      runner.reach[i + 1] |= going;
      if (runner.steps < 0) /* so some locals are out of date */
        return;
    }
  }
}
