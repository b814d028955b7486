/* Each element that the kernel may write has a cell for races between the iterations of a nest, if it is a parameter's,
 * and one for races between the threads of a team. Only loops that may run in parallel count: the levels of a nest, and
 * threads loops that are spread.
 *
 * Those who touch an element are numbered so that one comparison forgets all that is in order: iterations count up
 * through the whole kernel, and a thread's number starts with the count of barriers. */
#include "kernels/lang/interpret/interpret.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TRIPS_PER_LOOK = 1 << 14 }; /* at the clock */

/* Where a statement sends control. */
enum flow { FLOW_ON, FLOW_BREAK, FLOW_CONTINUE, FLOW_LEAVE, FLOW_RETURN };

struct store {
  void *elements;
  uint64_t extents[MAX_DIMENSIONS], count;
  struct cell *across, *within; /* iterations, and a team */
};

struct place {
  const struct node *node;
  uint64_t indices[MAX_DIMENSIONS], offset;
  bool valid;
};

struct machine {
  const struct lang_kernel *kernel;
  const struct phase *phase;
  enum region region;
  bool in_range; /* of a threads nest, which each thread reads by itself unless the kernel may change it */
  uint64_t iteration, first_iteration, barriers;
  uint32_t thread; /* a hash of the iteration's numbers in its spread loops, which decide who runs it */
  union number previous, result;
  uint32_t next_phase;
  uint64_t trips, deadline_ns;
  gpuprim_status status;
  struct lang_race *race;
  jmp_buf ended;
  union number variables[MAX_VARIABLES];
  struct store arrays[MAX_VARIABLES];
};

static uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static _Noreturn void end(struct machine *machine, gpuprim_status status) {
  machine->status = status;
  longjmp(machine->ended, 1);
}

static void count_trip(struct machine *machine) {
  if (++machine->trips % TRIPS_PER_LOOK == 0 && now_ns() > machine->deadline_ns)
    end(machine, GPUPRIM_TIME_LIMIT);
}

static void *zeros(struct machine *machine, uint64_t count, size_t size_bytes) {
  void *memory = calloc(count ? count : 1, size_bytes);
  if (!memory)
    end(machine, GPUPRIM_OUT_OF_MEMORY);
  return memory;
}

/* ---- Elements ---- */

static union number evaluate(struct machine *machine, const struct node *node);
static enum flow execute(struct machine *machine, const struct node *node);

static wide evaluate_whole(struct machine *machine, const struct node *node) {
  return whole_number(evaluate(machine, node), node->type);
}

static void locate(struct machine *machine, const struct node *node, struct place *place) {
  const struct store *store = &machine->arrays[node->variable->number];
  place->node = node;
  place->offset = 0;
  place->valid = true;
  for (uint32_t i = 0; i < node->variable->rank; i++) {
    place->indices[i] = evaluate(machine, node->operands[i]).bits;
    place->valid &= place->indices[i] < store->extents[i];
    place->offset = place->offset * store->extents[i] + place->indices[i];
  }
}

static void note(struct machine *machine, const struct place *place, bool within_team, uint64_t who, unsigned kind,
                 bool changes) {
  const struct variable *array = place->node->variable;
  struct store *store = &machine->arrays[array->number];
  struct cell **cells = within_team ? &store->within : &store->across;
  if (!*cells)
    *cells = zeros(machine, store->count, sizeof **cells);
  const struct touch touch = {.offset = place->node->offset & 0xffffff, .kind = kind & 0x7f};
  const struct touch *earlier = shadow_touch(
      &(*cells)[place->offset], who, within_team ? machine->barriers << 32 : machine->first_iteration, touch, changes);
  if (!earlier)
    return;
  struct race race = {.array = array, .earlier = *earlier, .later = touch, .within_team = within_team};
  memcpy(race.indices, place->indices, array->rank * sizeof *race.indices);
  describe_race(machine->kernel, &race, machine->race);
  end(machine, GPUPRIM_OK);
}

static bool is_of_nest(const struct phase *phase, const struct node *reduction) {
  for (uint32_t i = 0; i < phase->reductions.count; i++)
    if (phase->reductions.nodes[i] == reduction)
      return true;
  return false;
}

/* `reduction` is the statement if the element gets its value only when the nest ends. That is nobody's iteration. */
static void touch(struct machine *machine, const struct place *place, unsigned kind, bool changes,
                  const struct node *reduction) {
  const struct variable *array = place->node->variable;
  const bool watched = place->valid && array->written && machine->region != REGION_KERNEL;
  const unsigned deferred = kind - TOUCH_ATOMIC + TOUCH_REDUCE;
  if (reduction && is_of_nest(machine->phase, reduction)) {
    if (watched)
      note(machine, place, false, machine->first_iteration, deferred, changes);
    return;
  }
  /* What a team does outside its threads loops stands between two barriers. */
  if (machine->region == REGION_TEAM && is_common(array) && (array->written || !machine->in_range))
    machine->barriers++;
  if (watched && array->storage == STORAGE_PARAMETER)
    note(machine, place, false, machine->iteration, kind, changes);
  if (watched && is_common(array) && machine->region == REGION_THREADS)
    note(machine, place, true, machine->barriers << 32 | (reduction ? 0 : machine->thread), reduction ? deferred : kind,
         changes);
}

static union number load(const struct machine *machine, const struct place *place) {
  const struct variable *array = place->node->variable;
  return place->valid ? number_load(array->type, machine->arrays[array->number].elements, place->offset)
                      : (union number){0};
}

static void store(struct machine *machine, const struct place *place, union number value) {
  const struct variable *array = place->node->variable;
  if (place->valid)
    number_store(array->type, machine->arrays[array->number].elements, place->offset, value);
}

static union number assign(struct machine *machine, const struct node *node) {
  const struct node *target = node->operands[0], *given = node->operands[1];
  if (target->kind == NODE_VARIABLE) {
    const union number previous = machine->previous = machine->variables[target->variable->number];
    const union number value = machine->variables[target->variable->number] = evaluate(machine, given);
    return node->postfix ? previous : value;
  }
  struct place place;
  locate(machine, target, &place);
  const union number previous = machine->previous = load(machine, &place);
  const union number value = evaluate(machine, given);
  const bool marks = !(given->uses & (NOT_UNIFORM & ~USES_STATE));
  if (!node->queued)
    touch(machine, &place, marks ? TOUCH_MARK : TOUCH_WRITE, value.bits != previous.bits, NULL);
  store(machine, &place, value);
  return node->postfix ? previous : value;
}

/* In a kernel that asks for the order of its atomics to show, they all go together. */
static union number combine(struct machine *machine, const struct node *node) {
  const struct node *target = node->operands[0];
  struct place place;
  locate(machine, target, &place);
  const union number expected = evaluate(machine, node->operands[2]), value = evaluate(machine, node->operands[1]);
  const union number held = load(machine, &place);
  const gpuprim_op op = node->combiner.op;
  const bool mixes = machine->kernel->fetches && machine->kernel->unordered;
  touch(machine, &place, TOUCH_ATOMIC + (mixes && !node->accumulator ? SWAP : op), true,
        node->accumulator ? node : NULL);
  if (!node->operands[2] || held.bits == expected.bits)
    store(machine, &place, op == SWAP ? value : number_combine(op, target->type, held, value));
  return held;
}

/* ---- Expressions ---- */

static union number read_element(struct machine *machine, const struct node *node) {
  struct place place;
  locate(machine, node, &place);
  touch(machine, &place, TOUCH_READ, false, NULL);
  return load(machine, &place);
}

static union number call(struct machine *machine, const struct node *node) {
  union number arguments[3] = {0};
  for (size_t i = 0; i < 3 && node->operands[i]; i++)
    arguments[i] = evaluate(machine, node->operands[i]);
  return number_call(node, arguments);
}

static union number evaluate(struct machine *machine, const struct node *node) {
  if (!node)
    return (union number){0};
  const struct node *first = node->operands[0], *second = node->operands[1];
  switch (node->kind) {
  case NODE_CONSTANT:
    return is_floating(node->type) ? (union number){.real = node->real} : (union number){.bits = node->bits};
  case NODE_VARIABLE:
    return machine->variables[node->variable->number];
  case NODE_ELEMENT:
    return read_element(machine, node);
  case NODE_CAST:
    return number_cast(first->type, node->type, evaluate(machine, first));
  case NODE_NEGATE:
    return (union number){.real = -evaluate(machine, first).real};
  case NODE_BINARY: {
    const union number left = evaluate(machine, first);
    return number_apply(node->operation, first->type, left, evaluate(machine, second));
  }
  case NODE_CHOICE:
    return evaluate(machine, evaluate(machine, first).bits ? second : node->operands[2]);
  case NODE_CALL:
    return call(machine, node);
  case NODE_COMMA:
    evaluate(machine, first);
    return evaluate(machine, second);
  case NODE_ASSIGN:
    return assign(machine, node);
  case NODE_COMBINE:
    return combine(machine, node);
  case NODE_INLINE:
    return execute(machine, first) == FLOW_LEAVE ? machine->result : evaluate(machine, second);
  default:
    return machine->previous;
  }
}

/* ---- Loops ---- */

struct trips {
  wide start, step, count;
};

/* A range that cannot be run has none, as in emit_checked_level. */
static struct trips count_trips(struct machine *machine, const struct counter *counter) {
  const wide start = evaluate_whole(machine, counter->start), bound = evaluate_whole(machine, counter->bound);
  const wide step = evaluate_whole(machine, counter->step), most = type_ranges[counter->variable->type].most;
  const wide distance = bound - integer_wrap(start, counter->bound->type) - !counter->inclusive;
  const bool runs = distance >= 0 && step > 0 && step <= most && start + distance / step * step <= most;
  return (struct trips){start, step, runs ? distance / step + 1 : 0};
}

static void set_index(struct machine *machine, const struct counter *counter, const struct trips *trips, wide trip) {
  count_trip(machine);
  machine->variables[counter->variable->number].bits = (uint64_t)(trips->start + trip * trips->step);
}

/* Never 0, which stands for a reduction. */
static uint32_t thread_of(uint32_t outer, uint32_t dimension, uint64_t trip) {
  uint64_t mixed = ((uint64_t)outer << 32 ^ (uint64_t)dimension << 30) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
  return (uint32_t)(((mixed >> 32) + trip) % UINT32_MAX) + 1;
}

static void run_parallel(struct machine *machine, const struct node *loop) {
  const struct counter *counter = loop->counter;
  const enum region region = machine->region;
  const uint32_t outer = machine->thread;
  machine->in_range = true;
  const struct trips trips = count_trips(machine, counter);
  machine->in_range = false;
  machine->barriers += counter->in_order;
  machine->region = counter->spans && region == REGION_TEAM ? REGION_THREADS : region;
  for (wide trip = 0; trip < trips.count; trip++) {
    set_index(machine, counter, &trips, trip);
    machine->thread = counter->spread ? thread_of(outer, counter->dimension, (uint64_t)trip) : outer;
    execute(machine, loop->operands[1]);
  }
  machine->thread = outer;
  machine->region = region;
  machine->barriers += counter->in_order || (counter->spans && counter->reductions.count);
}

static enum flow run_loop(struct machine *machine, const struct node *loop) {
  for (bool tests = !loop->body_first; !tests || evaluate(machine, loop->operands[0]).bits; tests = true) {
    count_trip(machine);
    const enum flow flow = execute(machine, loop->operands[1]);
    if (flow != FLOW_ON && flow != FLOW_CONTINUE)
      return flow == FLOW_BREAK ? FLOW_ON : flow;
    execute(machine, loop->operands[2]);
  }
  return FLOW_ON;
}

/* ---- Statements ---- */

static void declare(struct machine *machine, const struct variable *variable) {
  struct store *store = &machine->arrays[variable->number];
  if (!is_array(variable)) {
    machine->variables[variable->number] = evaluate(machine, variable->initial);
    return;
  }
  memset(store->elements, 0, store->count * gpuprim_type_size(variable->type));
  if (store->within)
    memset(store->within, 0, store->count * sizeof *store->within);
}

static enum flow execute(struct machine *machine, const struct node *node) {
  enum flow flow = FLOW_ON;
  if (!node)
    return flow;
  switch (node->kind) {
  case NODE_BLOCK:
    for (const struct node *statement = node->operands[0]; statement && !flow; statement = statement->next)
      flow = execute(machine, statement);
    break;
  case NODE_DECLARE:
    declare(machine, node->variable);
    break;
  case NODE_IF:
    return execute(machine, node->operands[evaluate(machine, node->operands[0]).bits ? 1 : 2]);
  case NODE_LOOP:
    return run_loop(machine, node);
  case NODE_PARALLEL:
    run_parallel(machine, node);
    break;
  case NODE_BARRIER:
    machine->barriers++;
    break;
  case NODE_BREAK:
    return FLOW_BREAK;
  case NODE_CONTINUE:
    return FLOW_CONTINUE;
  case NODE_RETURN:
    machine->next_phase = destination_of(machine->kernel, node);
    return FLOW_RETURN;
  case NODE_LEAVE:
    machine->result = evaluate(machine, node->operands[0]);
    return FLOW_LEAVE;
  default:
    evaluate(machine, node);
  }
  return flow;
}

/* ---- Phases ---- */

static void run_level(struct machine *machine, const struct trips trips[MAX_LEVELS], uint32_t level) {
  const struct phase *phase = machine->phase;
  if (level == phase->level_count) {
    machine->iteration++;
    machine->barriers++;
    execute(machine, phase->body);
    return;
  }
  for (wide trip = 0; trip < trips[level].count; trip++) {
    set_index(machine, phase->levels[level]->counter, &trips[level], trip);
    run_level(machine, trips, level + 1);
  }
}

static void run_phase(struct machine *machine) {
  const uint32_t index = machine->next_phase++;
  count_trip(machine);
  const struct phase *phase = machine->phase = &machine->kernel->phases[index];
  machine->region = REGION_KERNEL;
  for (const struct variable *variable = machine->kernel->uniforms; variable; variable = variable->next)
    if (variable->phase <= index)
      declare(machine, variable);
  if (!phase->level_count) {
    execute(machine, phase->body);
    return;
  }
  execute(machine, phase->opening);
  struct trips trips[MAX_LEVELS] = {0};
  bool runs = true;
  for (uint32_t i = 0; runs && i < phase->level_count; i++) {
    trips[i] = count_trips(machine, phase->levels[i]->counter);
    runs = trips[i].count;
  }
  machine->region = phase->region;
  machine->first_iteration = ++machine->iteration;
  if (runs)
    run_level(machine, trips, 0);
}

static void set_up(struct machine *machine, const struct lang_arguments *arguments) {
  const struct lang_kernel *kernel = machine->kernel;
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++)
    if (!kernel->parameters[i]->rank)
      machine->variables[i] = number_of(kernel->parameters[i]->type, arguments->values[i].bits);
  for (const struct variable *array = kernel->arrays; array; array = array->next_array) {
    struct store *store = &machine->arrays[array->number];
    store->count = 1;
    for (uint32_t i = 0; i < array->rank; i++)
      store->count *= store->extents[i] = evaluate(machine, array->extents[i]).bits;
    store->elements = array->storage == STORAGE_PARAMETER
                          ? arguments->values[array->number].address
                          : zeros(machine, store->count, gpuprim_type_size(array->type));
    for (const struct item *item = array->items; item; item = item->next)
      number_store(array->type, store->elements, item->place, evaluate(machine, item->value));
  }
}

static void run_kernel(struct machine *machine, const struct lang_arguments *arguments) {
  if (setjmp(machine->ended))
    return;
  set_up(machine, arguments);
  while (machine->next_phase < machine->kernel->phase_count)
    run_phase(machine);
}

gpuprim_status lang_find_race(const struct lang_launch *launch, uint64_t time_limit_ms, struct lang_race *race) {
  race->found = false;
  struct machine *machine = calloc(1, sizeof *machine);
  if (!machine)
    return GPUPRIM_OUT_OF_MEMORY;
  machine->kernel = launch->kernel;
  machine->race = race;
  machine->deadline_ns = now_ns() + time_limit_ms * 1000000;
  run_kernel(machine, &launch->arguments);
  for (const struct variable *array = launch->kernel->arrays; array; array = array->next_array) {
    const struct store *store = &machine->arrays[array->number];
    if (array->storage != STORAGE_PARAMETER)
      free(store->elements);
    free(store->across);
    free(store->within);
  }
  const gpuprim_status status = machine->status;
  free(machine);
  return status;
}
