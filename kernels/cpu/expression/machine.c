/* An action's result is where it can be had with the least work: in an input, if the tile lies there in order; in an
 * output, likewise; as one value, if all its sources are; and otherwise in its register. */
#include "kernels/cpu/expression/machine.h"

#include "kernels/cpu/expression/box.h"
#include "kernels/cpu/expression/count.h"
#include "kernels/cpu/expression/fold.h"
#include "kernels/cpu/expression/scan.h"
#include "kernels/cpu/expression/select.h"

#include <string.h>
#include <sys/param.h>

enum { CACHE_LINE_BYTES = 64 };

static size_t values_bytes(const struct run *run) {
  return howmany(run->program.count * sizeof(struct values), CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
}

static size_t slot_count(const struct run *run) {
  return run->program.slots + (run->evaluation->expression->form == EXPRESSION_MAP ? 0 : SPARE_SLOTS);
}

void machine_plan(struct run *run, size_t own_bytes) {
  /* One chunk more keeps registers from lying a multiple of a page apart, which stalls loads behind stores. */
  run->slot_bytes = (howmany(run->tiling.lines * MAX(run->tiling.places, 1), CHUNK) + 1) * CHUNK_BYTES;
  run->machine_bytes = CACHE_LINE_BYTES + values_bytes(run) + (size_t)run->program.small_slots * CHUNK_BYTES +
                       slot_count(run) * run->slot_bytes + own_bytes;
}

void machine_start(struct machine *machine, struct run *run, uint64_t task, char *memory) {
  memory += -(uintptr_t)memory % CACHE_LINE_BYTES;
  machine->run = run;
  machine->values = (struct values *)memory;
  machine->small_slots = memory + values_bytes(run);
  machine->slots = machine->small_slots + (size_t)run->program.small_slots * CHUNK_BYTES;
  machine->spare = machine->slots + run->program.slots * run->slot_bytes;
  machine->own = machine->slots + slot_count(run) * run->slot_bytes;
  machine->task = task;
}

static struct values each(const void *data) { return (struct values){data, SIZE_MAX}; }

static struct values one(const void *element, void *to, size_t size) {
  uint64_t word = 0;
  memcpy(&word, element, size);
  for (size_t bits = 8 * size; bits < 64; bits *= 2)
    word |= word << bits;
  for (size_t i = 0; i < CHUNK * size / sizeof word; i++)
    ((uint64_t *)to)[i] = word;
  return (struct values){to, 0};
}

const void *machine_elements_of(const struct machine *machine, const struct action *action) {
  const struct values source = machine->values[action->sources[0]];
  if (source.mask)
    return source.data;
  char *spare = machine_spare(machine, SPARE_SLOTS - 1);
  repeat_element(source.data, spare, machine_elements(machine), action->size);
  return spare;
}

static struct tile tile_of(const struct machine *machine, enum scope scope) {
  static const struct side first_place = {PLACES, 1, true, {0}};
  const struct grid *grid = &machine->run->grid;
  if (scope == SCOPE_LINE)
    return (struct tile){grid, &first_place, &machine->lines};
  return grid->across ? (struct tile){grid, &machine->places, &machine->lines}
                      : (struct tile){grid, &machine->lines, &machine->places};
}

static struct values load(const struct machine *machine, const struct action *action, size_t count, void *slot) {
  const struct placed *input = &machine->run->grid.operands[action->place];
  const struct tile tile = tile_of(machine, action->scope);
  char *first;
  const enum lie lie = input->size ? grid_find(tile, input, &first) : LIE_APART;
  if (lie == LIE_ON_ONE)
    return one(first, slot, action->size);
  if (lie == LIE_APART)
    grid_load(tile, input, slot);
  else if (count < CHUNK || action->is_private)
    memcpy(slot, first, count * action->size);
  else
    return each(first);
  return each(slot);
}

static struct values call(const struct machine *machine, const struct action *action, size_t count, char *to) {
  struct values sources[3];
  size_t mask = 0;
  for (unsigned k = 0; k < action->source_count; k++)
    mask |= (sources[k] = machine->values[action->sources[k]]).mask;
  char *output;
  if (action->place != NO_PLACE && !action->is_private && mask && count >= CHUNK &&
      grid_find(tile_of(machine, action->scope), &machine->run->grid.operands[action->place], &output) == LIE_IN_ORDER)
    to = output;
  action->loop(to, sources, mask ? count : CHUNK);
  return (struct values){to, mask};
}

static struct values spread(const struct machine *machine, const struct action *action, void *slot) {
  const struct values source = machine->values[action->sources[0]];
  const struct tile tile = tile_of(machine, SCOPE_ELEMENT);
  const bool across = machine->run->grid.across;
  if (!source.mask)
    return one(source.data, slot, action->size);
  box_copy((struct box){source.data, !across, across}, (struct box){slot, (int64_t)tile.inner->count, 1},
           tile.outer->count, tile.inner->count, action->size);
  return each(slot);
}

static struct values of_lines(const struct machine *machine, const struct action *action, const void *from,
                              void *slot) {
  if (machine->lines.count == 1)
    return one(from, slot, action->size);
  return each(memcpy(slot, from, machine->lines.count * action->size));
}

static void store(const struct machine *machine, const struct action *action, size_t count) {
  const struct placed *output = &machine->run->grid.operands[action->place];
  const struct values source = machine->values[action->sources[0]];
  const struct tile tile = tile_of(machine, action->scope);
  char *first;
  if (!source.mask || grid_find(tile, output, &first) == LIE_APART)
    grid_store(tile, output, source.data, !source.mask);
  else if (first != source.data)
    memcpy(first, source.data, count * action->size);
}

static struct values act(struct machine *machine, const struct action *action, size_t count, char *slot) {
  switch ((enum action_kind)action->kind) {
  case ACTION_NUMBER:
    return one(&action->bits, slot, action->size);
  case ACTION_LOAD:
    return load(machine, action, count, slot);
  case ACTION_CALL:
    return call(machine, action, count, slot);
  case ACTION_SPREAD:
    return spread(machine, action, slot);
  case ACTION_FOLD:
    return of_lines(machine, action, fold_tile(machine, action), slot);
  case ACTION_RESULT:
    return of_lines(machine, action, machine->results + (size_t)action->place * machine->results_pitch, slot);
  case ACTION_ACCUMULATE:
    fold_accumulate(machine, action);
    break;
  case ACTION_SCAN:
    scan_tile(machine, action, slot);
    break;
  case ACTION_STORE:
    store(machine, action, count);
    break;
  case ACTION_KEEP:
    select_places(machine, action, (uint32_t *)slot);
    break;
  case ACTION_SELECT:
    select_values(machine, action);
    break;
  case ACTION_COUNT:
    count_tile(machine, action);
    break;
  }
  return each(slot);
}

void machine_do(struct machine *machine, uint32_t first_action, uint32_t end) {
  const struct run *run = machine->run;
  const size_t counts[] = {
      [SCOPE_REQUEST] = 1, [SCOPE_LINE] = machine->lines.count, [SCOPE_ELEMENT] = machine_elements(machine)};
  for (uint32_t i = first_action; i < end; i++) {
    const struct action *action = &run->program.actions[i];
    char *slot = action->scope == SCOPE_REQUEST ? machine->small_slots + (size_t)action->slot * CHUNK_BYTES
                                                : machine->slots + action->slot * run->slot_bytes;
    if (counts[action->scope])
      machine->values[i] = act(machine, action, counts[action->scope], slot);
  }
}
