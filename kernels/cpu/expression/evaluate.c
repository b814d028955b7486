/* The elements are cut into tiles (grid.h), and a task runs the program (program.h) on one tile after another, so that
 * an action's dispatch is shared by a thousand elements and its result stays in the cache.
 *
 * If a tile holds whole lines, one pass does everything. Reductions of longer lines take a pass for each round: a task
 * does all of them for its strips or, if there are too few strips for the threads, one of them for a part of a strip.
 */
#include "kernels/cpu/expression/evaluate.h"

#include "kernels/cpu/expression/count.h"
#include "kernels/cpu/expression/fold.h"
#include "kernels/cpu/expression/scan.h"
#include "kernels/cpu/expression/select.h"
#include "kernels/cpu/host/memory.h"

#include <sys/param.h>

enum {
  USUAL_TILE = 1 << 10,
  SQUARE_TILE = 1 << 12,  /* where operands lie both ways, each needs several cache lines in a row */
  ORDERED_TILE = 1 << 13, /* one that waits for its turn */
  ROW_TILE = 1 << 15,     /* the second cache is quicker than computing each round anew */
  WINDING_TILE = 1 << 15, /* it should hold several runs, which share their cache lines */
  REGISTERS_BYTES = 1 << 20,
  LEVELS_BYTES = 512 << 10,
  TOTALS_BYTES = 256 << 10,

  THREAD_TASKS = 8,
  LEAST_TASK_NS = 40000, /* waking a thread takes about half of that */
  MOST_TASK_ELEMENTS = 1 << 20,

  START_NS = 300,
  INSTRUCTION_NS = 40,
  INSTRUCTIONS_PER_NS = 8,
  BYTES_PER_NS = 8,
  CACHE_LINE_BYTES = 64,
};

uint64_t cpu_evaluation_cost_ns(const struct evaluation *evaluation) {
  const struct expression *expression = evaluation->expression;
  const bool is_serial = expression->form >= EXPRESSION_SCAN;
  const double elements = (double)evaluation->lines * (double)MAX(evaluation->line_length, 1);
  const double ns = START_NS + INSTRUCTION_NS * expression->count +
                    elements * (is_serial + (double)expression->cost / INSTRUCTIONS_PER_NS) +
                    (double)evaluation_traffic_bytes(evaluation, CACHE_LINE_BYTES) / BYTES_PER_NS;
  return (uint64_t)MIN(ns, 0x1p56);
}

static size_t power_of_two_within(size_t count) { return (size_t)1 << (63 - __builtin_clzll(count)); }
static uint32_t bit_length(uint64_t number) { return 64 - (uint32_t)__builtin_clzll(number); }

/* The sizes that suit the form, as far as the program's registers leave room. */
static struct tile_sizes tile_sizes(const struct run *run) {
  const struct expression *expression = run->evaluation->expression;
  const size_t most = power_of_two_within(REGISTERS_BYTES / VALUE_BYTES / (run->program.slots + SPARE_SLOTS));
  const size_t part = run->grid.mixed ? SQUARE_TILE : USUAL_TILE;
  struct tile_sizes sizes = {USUAL_TILE, MAX((size_t)2 * USUAL_TILE, part), part, USUAL_TILE};
  if (expression->form == EXPRESSION_SCAN || expression->form == EXPRESSION_SELECT)
    sizes.whole = sizes.part = ORDERED_TILE;
  if (run->grid.winds)
    sizes.part = WINDING_TILE;
  if (expression->form == EXPRESSION_ROWS)
    sizes.whole = ROW_TILE;
  sizes = (struct tile_sizes){MIN(sizes.usual, most), MIN(sizes.whole, most), MIN(sizes.part, most),
                              MIN(sizes.widest, most)};
  if (expression->form == EXPRESSION_SCAN)
    sizes.widest = MIN(SCAN_LINES, sizes.part / SCAN_PLACES);
  const size_t line_bytes = (size_t)expression->reduction_count * VALUE_BYTES;
  while (sizes.widest * line_bytes * (bit_length(run->grid.axes[PLACES].count | 1) + 1) > LEVELS_BYTES)
    sizes.widest /= 2;
  return sizes;
}

/* How many of `tiles` a task takes. */
static uint64_t task_tiles(const struct run *run, const struct workers *workers, uint64_t tiles) {
  if (tiles == 1)
    return 1;
  const uint64_t tasks = MIN((uint64_t)THREAD_TASKS * workers_thread_count(workers),
                             cpu_evaluation_cost_ns(run->evaluation) / LEAST_TASK_NS);
  return MIN(howmany(tiles, MAX(tasks, 1)), MOST_TASK_ELEMENTS / (run->tiling.lines * MAX(run->tiling.places, 1)));
}

static void run_tiles(void *context, uint64_t task) {
  struct run *run = context;
  const struct tiling *tiling = &run->tiling;
  const struct pass *pass = &run->program.passes[0];
  const bool counts = run->evaluation->expression->form == EXPRESSION_HISTOGRAM;
  char memory[run->machine_bytes];
  struct machine machine;
  machine_start(&machine, run, task, memory);
  if (counts)
    count_start(&machine);
  const uint64_t first = task * run->task_tiles, end = MIN(first + run->task_tiles, tiling->strips * tiling->tiles);
  uint64_t strip = first ? first / tiling->tiles : 0;
  machine.tile = first - strip * tiling->tiles;
  for (uint64_t tile = first; tile < end; tile++) {
    if (tile == first || !machine.tile)
      side_of_strip(&run->grid, tiling, strip++, &machine.lines);
    side_of_tile(&run->grid, tiling, machine.tile, &machine.places);
    machine_do(&machine, tile == first ? pass->setup : pass->body, pass->end);
    machine.tile = machine.tile + 1 < tiling->tiles ? machine.tile + 1 : 0;
  }
  if (counts)
    count_finish(&machine);
}

static void run_once(struct workers *workers, struct run *run) {
  const enum expression_form form = run->evaluation->expression->form;
  const struct tiling *tiling = &run->tiling;
  const bool carries_over = form == EXPRESSION_SCAN && tiling->tiles > 1;
  const uint64_t tiles = tiling->strips * tiling->tiles;
  uint64_t carries[carries_over ? tiling->lines * MOST_LEVELS : 1];
  run->carries = carries;
  run->task_tiles = carries_over || form == EXPRESSION_SELECT ? 1 : task_tiles(run, workers, tiles);
  machine_plan(run,
               form == EXPRESSION_HISTOGRAM ? count_plan(run, run->task_tiles * tiling->lines * tiling->places) : 0);
  workers_run(workers, tiles == 1 ? 1 : howmany(tiles, run->task_tiles), run_tiles, run);
}

/* The room for one reduction's value of each line of a strip. */
static size_t row_bytes(const struct run *run) { return run->tiling.lines * VALUE_BYTES; }

/* Runs a pass on the tiles `first` to `end` - 1 of the machine's strip, and leaves the reductions' totals at `totals`.
 */
static void run_pass(struct machine *machine, uint32_t number, uint64_t first, uint64_t end, char *totals) {
  const struct run *run = machine->run;
  const struct pass *pass = &run->program.passes[number];
  if (number == run->program.pass_count - 1)
    end = first + 1;
  for (machine->tile = 0; machine->tile < end - first; machine->tile++) {
    side_of_tile(&run->grid, &run->tiling, first + machine->tile, &machine->places);
    const bool is_as_before = machine->tile && machine->places.count == run->tiling.places;
    machine_do(machine, is_as_before ? pass->body : pass->setup, pass->end);
  }
  for (const struct action *action = &run->program.actions[pass->body]; action < &run->program.actions[pass->end];
       action++)
    if (action->kind == ACTION_ACCUMULATE)
      fold_total(machine, action, end - first, totals + (size_t)action->place * machine->results_pitch);
}

static void run_strips(void *context, uint64_t task) {
  struct run *run = context;
  char memory[run->machine_bytes];
  struct machine machine;
  machine_start(&machine, run, task, memory);
  char *results = machine.own + row_bytes(run) * run->evaluation->expression->reduction_count * run->levels;
  machine.results = results;
  machine.results_pitch = row_bytes(run);
  const uint64_t strips = run->task_tiles / run->tiling.tiles;
  for (uint64_t strip = task * strips; strip < MIN((task + 1) * strips, run->tiling.strips); strip++) {
    side_of_strip(&run->grid, &run->tiling, strip, &machine.lines);
    for (uint32_t pass = 0; pass < run->program.pass_count; pass++)
      run_pass(&machine, pass, 0, run->tiling.tiles, results);
  }
}

static char *totals_of(const struct run *run, uint64_t strip, uint64_t reduction) {
  return run->totals + (strip * run->evaluation->expression->reduction_count + reduction) * run->parts * row_bytes(run);
}

/* The tasks are numbered part by part, so the first of them cover each strip once. */
static void run_part(void *context, uint64_t task) {
  struct run *run = context;
  char memory[run->machine_bytes];
  struct machine machine;
  machine_start(&machine, run, task, memory);
  const uint64_t strip = task % run->tiling.strips, part = task / run->tiling.strips, first = part * run->task_tiles;
  machine.results = totals_of(run, strip, 0);
  machine.results_pitch = run->parts * row_bytes(run);
  side_of_strip(&run->grid, &run->tiling, strip, &machine.lines);
  run_pass(&machine, run->pass, first, MIN(first + run->task_tiles, run->tiling.tiles),
           totals_of(run, strip, 0) + part * row_bytes(run));
}

static void run_in_parts(struct workers *workers, struct run *run) {
  const uint64_t strips = run->tiling.strips, reductions = run->evaluation->expression->reduction_count;
  uint64_t totals[strips * reductions * run->parts * run->tiling.lines];
  run->totals = (char *)totals;
  for (run->pass = 0; run->pass + 1 < run->program.pass_count; run->pass++) {
    const struct pass *pass = &run->program.passes[run->pass];
    workers_run(workers, strips * run->parts, run_part, run);
    for (uint64_t strip = 0; strip < strips; strip++) {
      struct side lines;
      side_of_strip(&run->grid, &run->tiling, strip, &lines);
      for (const struct action *action = &run->program.actions[pass->body]; action < &run->program.actions[pass->end];
           action++)
        if (action->kind == ACTION_ACCUMULATE)
          fold_parts(action, totals_of(run, strip, (uint64_t)action->place), run->parts, row_bytes(run), lines.count);
    }
  }
  for (uint64_t strip = 0; strip < strips; strip++)
    run_part(run, strip);
}

static void run_in_rounds(struct workers *workers, struct run *run) {
  const struct tiling *tiling = &run->tiling;
  const size_t results_bytes = run->evaluation->expression->reduction_count * row_bytes(run);
  const uint64_t wanted = task_tiles(run, workers, tiling->strips * tiling->tiles);
  const bool has_enough_strips = tiling->strips >= (uint64_t)THREAD_TASKS / 2 * workers_thread_count(workers);
  run->task_tiles = wanted >= tiling->tiles || has_enough_strips ? tiling->tiles : power_of_two_within(wanted);
  while ((run->parts = howmany(tiling->tiles, run->task_tiles)) > 1 &&
         tiling->strips * run->parts * results_bytes > TOTALS_BYTES)
    run->task_tiles *= 2;
  run->levels = bit_length(MIN(run->task_tiles, tiling->tiles));
  machine_plan(run, (run->levels + 1) * results_bytes);
  if (run->parts > 1) {
    run_in_parts(workers, run);
  } else {
    const uint64_t strips = MAX(wanted / tiling->tiles, 1);
    run->task_tiles = strips * tiling->tiles;
    workers_run(workers, howmany(tiling->strips, strips), run_strips, run);
  }
}

static void run_grid(struct workers *workers, struct run *run) {
  const struct expression *expression = run->evaluation->expression;
  struct action actions[most_actions(expression)];
  run->program.actions = actions;
  program_make(run->evaluation, &run->program);
  run->tiling = tiling_of(&run->grid, tile_sizes(run));
  if (!expression->reduction_count || run->tiling.tiles == 1) {
    run_once(workers, run);
    return;
  }
  program_make_rounds(run->evaluation, &run->program);
  run->tiling = tiling_of(&run->grid, tile_sizes(run));
  run_in_rounds(workers, run);
}

void cpu_evaluate(struct workers *workers, struct operation *operation) {
  const struct expression *expression = operation->evaluation->expression;
  struct run run; /* its grid is large, and little of that is used */
  run.evaluation = operation->evaluation;
  run.turn = (struct turn)TURN_INITIALIZER;
  run.kept = 0;
  atomic_init(&run.has_no_bin, false);
  grid_make(run.evaluation, &run.grid);
  const bool has_lines = run.grid.axes[LINES].count, has_places = run.grid.axes[PLACES].count;
  if (expression->form == EXPRESSION_HISTOGRAM)
    cpu_fill(workers, bins_of(&run), 0);
  if (has_lines && (has_places || expression->reduction_count))
    run_grid(workers, &run);
  if (expression->form == EXPRESSION_SELECT)
    operation->failure = select_finish(&run);
  else if (run.has_no_bin)
    operation->failure = EVALUATION_NO_BIN;
  else if (has_lines && !has_places && expression->extreme)
    operation->failure = EVALUATION_NO_EXTREME;
}
