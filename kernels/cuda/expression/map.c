#include "kernels/cuda/expression/map.h"

#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/forms.h"
#include "kernels/cuda/expression/known_maps.h"
#include "kernels/cuda/expression/lean.h"
#include "kernels/cuda/move/strided.h"

#include <stddef.h>
#include <string.h>
#include <sys/param.h>

EMBED_TEXT(map_text, TEXT_OF("kernels/cuda/expression/map_task.h") TEXT_OF("kernels/cuda/expression/map.cuh"));

enum {
  MERGED_MOST_ELEMENTS = 16384,
  SHARED_MOST_ELEMENTS = 65536, /* of a small map that several blocks share */
  LEAST_BOXED = 8,              /* places along both axes of a box */
  MOST_IDLE_SHARE = 8,          /* a line is dealt out to whole warps if that adds no more than so small a part of it */
  MOST_SHORT = 63,              /* elements of a line whose quarters would take only parts of sectors */
  MOST_UNROLLED = 100,          /* the cost of an expression that is compiled for several runs */
  BYTES_IN_FLIGHT = 48,         /* about what a compiled thread should load at once from memory */
  /* Large boxes are slower. On an H200 a + b.T takes 834 us with one run of 128 threads, and 1,008 with four of 256. */
  BOX_BYTES_IN_FLIGHT = 32,
  MOST_LOADED_BYTES = 192, /* what its registers can hold, with what comes from the caches */
  VARIANT_OPERANDS = 12,
  MOST_NARROW_ELEMENTS = 1 << 30, /* whose indices have 32 bits */
};

/* What tells an expression's compiled kernels apart. */
union variant {
  uint32_t bits;
  struct {
    uint32_t walk : 2, run_bits : 2;
    uint32_t wide : 1;                        /* indices have 64 bits, and a block may take several tiles */
    uint32_t neighbours : 1, by_warps : 1;    /* the step is 1, or 32 */
    uint32_t spacings : 2 * VARIANT_OPERANDS; /* of the first operands, from SPACING_APART on */
  };
};

/* The evaluation with its last axis as the line. */
struct view {
  struct evaluation evaluation;
  enum map_walk walk;
  struct evaluated operands[GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS]; /* if the axes are in another order */
};

/* The axis that most bytes lie along which are scattered along the last, or else the last. */
static uint32_t crossing_axis(const struct evaluation *evaluation) {
  const uint32_t last = evaluation->rank - 1;
  uint64_t bytes[LAYOUT_RANK] = {0};
  uint32_t best = last;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    uint32_t closest = last;
    for (uint32_t axis = 0; axis < last; axis++)
      if (operand->strides[axis] && stride_size(operand->strides[axis]) < stride_size(operand->strides[closest]))
        closest = axis;
    const bool stays = evaluation->length.type && closest == evaluation->cut_axis && closest != last - 1;
    if (closest != last && !stays && evaluation->shape[closest] >= LEAST_BOXED)
      bytes[closest] += gpuprim_type_size(operand->operand.type);
    best = bytes[closest] > bytes[best] ? closest : best;
  }
  return evaluation->shape[last] >= LEAST_BOXED ? best : last;
}

#define SWAP(a, b)                                                                                                     \
  do {                                                                                                                 \
    const typeof(a) first = (a);                                                                                       \
    (a) = (b), (b) = first;                                                                                            \
  } while (0)

static void view_of(const struct evaluation *given, struct view *view) {
  struct evaluation *evaluation = &view->evaluation;
  *evaluation = *given;
  view->walk = WALK_FLAT;
  if (!given->rank)
    return;
  const uint32_t last = evaluation->kept = given->rank - 1;
  evaluation->line_length = given->shape[last];
  evaluation->lines = last ? given->lines / given->shape[last] : 1;
  if (!last)
    return;
  const uint32_t crossing = crossing_axis(given);
  view->walk = crossing == last ? WALK_LINES : WALK_BOXES;
  if (crossing >= last - 1)
    return;
  evaluation->operands = view->operands;
  SWAP(evaluation->shape[crossing], evaluation->shape[last - 1]);
  for (uint32_t place = 0; place < evaluation_operand_count(given); place++) {
    view->operands[place] = given->operands[place];
    SWAP(view->operands[place].strides[crossing], view->operands[place].strides[last - 1]);
  }
}

/* Whether every operand that moves along the line has its runs in one access each. */
static bool is_dense(const struct evaluation *evaluation) {
  for (uint32_t place = 0; evaluation->rank && place < evaluation_operand_count(evaluation); place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    const size_t size = gpuprim_type_size(operand->operand.type);
    const enum spacing spacing = spacing_of(evaluation, operand, evaluation->kept);
    if (size && spacing != SPACING_SAME && (spacing != SPACING_ALIGNED || RUN * size > VECTOR_BYTES))
      return false;
  }
  return true;
}

/* Runs across the lines must not pass the end of an axis. */
static void suit_program(struct view *view) {
  const struct evaluation *evaluation = &view->evaluation;
  if (view->walk == WALK_LINES && evaluation->line_length <= MOST_SHORT && !is_dense(evaluation) &&
      (evaluation->kept == 1 || evaluation->shape[evaluation->kept - 1] % SHORT_LINES == 0))
    view->walk = WALK_SHORT;
}

/* Returns the number of tiles. */
static uint64_t share(const struct view *view, uint32_t threads, uint32_t runs, struct map_task *task) {
  const uint64_t lines = view->evaluation.lines, length = view->evaluation.line_length;
  uint64_t width = howmany(length, RUN);
  *task = (struct map_task){.mask = -1, .step = 1, .walk = view->walk};
  if (view->walk == WALK_BOXES) {
    task->width = divisor_of(howmany(width, threads / BOX_LINES));
    return howmany(lines, (uint64_t)BAND_BOXES * BOX_LINES * runs) * BAND_BOXES * task->width.extent;
  }
  if (view->walk == WALK_SHORT) {
    task->width = divisor_of(length);
    task->step = SHORT_STEP;
    return howmany(howmany(lines, SHORT_LINES) * SHORT_STEP * length, (uint64_t)threads * runs);
  }
  if (!is_dense(&view->evaluation)) {
    const bool by_warps = roundup(width, 32UL) - width <= width / MOST_IDLE_SHARE;
    task->mask = by_warps ? -32 : 0;
    task->step = by_warps ? 32 : (unsigned)width;
    width = by_warps ? roundup(width, 32UL) : width;
  }
  task->width = divisor_of(width);
  return howmany(lines * width, (uint64_t)threads * runs);
}

/* An input that is broadcast comes from the caches, and so does nothing to keep the memory busy. */
static uint32_t compiled_runs(const struct view *view) {
  const struct evaluation *evaluation = &view->evaluation;
  size_t bytes = 0, streamed_bytes = 0; /* of a run */
  for (uint32_t place = 0; place < evaluation->expression->input_count; place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    bool repeats = false;
    for (uint32_t axis = 0; axis < evaluation->rank; axis++)
      repeats |= !operand->strides[axis];
    bytes += RUN * gpuprim_type_size(operand->operand.type);
    streamed_bytes += repeats ? 0 : RUN * gpuprim_type_size(operand->operand.type);
  }
  const size_t wanted = view->walk == WALK_BOXES ? BOX_BYTES_IN_FLIGHT : BYTES_IN_FLIGHT;
  uint32_t runs = evaluation->expression->cost > MOST_UNROLLED || streamed_bytes >= wanted ? 1
                  : 4 * streamed_bytes >= wanted                                           ? 2
                                                                                           : 4;
  while (runs > 1 && runs * bytes > MOST_LOADED_BYTES)
    runs /= 2;
  return runs;
}

/* Also where there is not a block for each tile. */
static bool needs_wide_indices(const struct evaluation *evaluation) {
  return evaluation_elements(evaluation) > MOST_NARROW_ELEMENTS || evaluation->length.type ||
         map_touches_host(evaluation);
}

static union variant variant_of(struct view *view) {
  const struct evaluation *evaluation = &view->evaluation;
  struct map_task task;
  suit_program(view);
  share(view, MAP_THREADS, 1, &task);
  union variant variant = {0};
  variant.walk = view->walk & 3;
  variant.run_bits = (unsigned)__builtin_ctz(compiled_runs(view)) & 3;
  variant.wide = needs_wide_indices(evaluation);
  variant.neighbours = task.mask && task.step == 1;
  variant.by_warps = task.mask && task.step == 32;
  const uint32_t axis = evaluation->kept - (view->walk == WALK_SHORT);
  const enum spacing best = variant.neighbours ? SPACING_ALIGNED : SPACING_NEXT;
  variant.spacings = spacings_pack(evaluation, axis, VARIANT_OPERANDS, best) & ((1U << 2 * VARIANT_OPERANDS) - 1);
  return variant;
}

bool map_touches_host(const struct evaluation *evaluation) {
  bool on_host = false;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++)
    on_host |= evaluation->operands[place].operand.on_host;
  return on_host;
}

static struct use use_of(const struct view *view) {
  return (struct use){&view->evaluation, 1U << PART_WHOLE, MAP_THREADS, MAP_RUNS, .own_shared_bytes = 0};
}

/* Returns 0 if the lean interpreter does not suit it, or a block has no room for that. */
static size_t write_small_lean(const struct view *view, struct small_map *map) {
  const struct evaluation *evaluation = &view->evaluation;
  const struct use use = {evaluation, 1U << PART_WHOLE, 32, LEAN_RUNS, .own_shared_bytes = 0};
  const uint32_t room_bytes = MERGED_PLANES_BYTES - LEAN_ALIGNMENT;
  const struct job_head *head = &map->job.head;
  if (view->walk != WALK_FLAT || evaluation->length.type || !is_dense(evaluation) ||
      lean_most_runs(evaluation->expression) != LEAN_RUNS || !lean_write_job_within(room_bytes, use, &map->job))
    return 0;
  const uint64_t warps = howmany(evaluation->line_length, 32UL * LEAN_RUNS * RUN);
  const uint64_t most_warps = MIN(MERGED_THREADS / 32, room_bytes / MAX(32U * head->pitch_bytes, 1));
  map->task = (struct map_task){0};
  map->way = SMALL_LEAN;
  map->threads = (uint16_t)(32 * MIN(warps, most_warps));
  map->tiles = (uint16_t)howmany(warps, most_warps);
  return offsetof(struct small_map, job.words) + head->copied * sizeof *map->job.words;
}

/* Returns 0 if a block has no room for it. A thread whose runs all exist takes the interpreter's quick way. */
static size_t write_small(const struct view *view, struct small_map *map) {
  const size_t job_bytes = evaluator_write_job(use_of(view), SMALL_PLANES, &map->job);
  if (!job_bytes)
    return 0;
  const uint64_t runs = view->evaluation.lines * howmany(view->evaluation.line_length, RUN);
  uint64_t threads = MIN(MERGED_THREADS, (unsigned)MERGED_PLANES_BYTES / map->job.head.pitch_bytes / 32 * 32);
  if (view->walk == WALK_FLAT)
    threads
      = MIN(threads, roundup(howmany(runs, MAP_RUNS), 32UL));
  map->way = SMALL_GENERAL;
  map->threads = (uint16_t)threads;
  map->tiles = (uint16_t)share(view, map->threads, MAP_RUNS, &map->task);
  return offsetof(struct small_map, job) + job_bytes;
}

const struct known_map *small_map_find(const struct evaluation *evaluation) {
  bool is_known;
  struct known_map *known = known_map_of(evaluation, &is_known);
  if (is_known)
    return known;
  struct view view;
  view_of(evaluation, &view);
  const size_t lean_bytes = write_small_lean(&view, &known->map);
  known_map_finish(known, evaluation, lean_bytes ? lean_bytes : write_small(&view, &known->map));
  return known;
}

/* Returns 0 if it does not suit the blocks. */
static uint64_t small_time_ns(const struct evaluation *evaluation, uint32_t blocks, size_t *size_bytes) {
  if (evaluation_elements(evaluation) > MIN(blocks * MERGED_MOST_ELEMENTS, SHARED_MOST_ELEMENTS))
    return 0;
  const struct known_map *known = small_map_find(evaluation);
  const uint64_t time_ns = (*size_bytes = known->size_bytes) ? howmany(known->map.tiles, blocks) * known->tile_ns : 0;
  return time_ns <= MERGED_MAP_NS ? time_ns : 0;
}

bool small_map_suits(const struct evaluation *evaluation, uint32_t blocks) {
  return evaluation->expression->form == EXPRESSION_MAP && small_time_ns(evaluation, blocks, &(size_t){0});
}

static bool plan_merged(const struct evaluation *evaluation, struct plan *plan) {
  size_t size_bytes;
  const uint64_t time_ns = small_time_ns(evaluation, 1, &size_bytes);
  if (time_ns)
    known_map_plan(size_bytes, time_ns, plan);
  return time_ns;
}

/* Few lines would leave some of a box's runs idle. */
static struct use lean_use_of(const struct view *view) {
  const bool is_thin = view->walk == WALK_BOXES && view->evaluation.lines < (uint64_t)BOX_LINES * LEAN_RUNS;
  const uint32_t runs = is_thin ? LEAN_WIDE_RUNS : lean_most_runs(view->evaluation.expression);
  return (struct use){&view->evaluation, 1U << PART_WHOLE, LEAN_MAP_THREADS, runs, .own_shared_bytes = 0};
}

/* Returns false if the map needs the general interpreter. */
static bool write_lean(const struct cuda *cuda, const struct view *view, struct use *use, struct interpreter_job *job) {
  *use = lean_use_of(view);
  return !needs_wide_indices(&view->evaluation) && lean_write_job(cuda, *use, job);
}

static gpuprim_status plan_map(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                               struct error *error) {
  (void)error;
  if (plan_merged(operation->evaluation, plan))
    return GPUPRIM_OK;
  struct view view;
  view_of(operation->evaluation, &view);
  evaluator_plan(cuda, use_of(&view), variant_of(&view).bits, 1, plan);
  return GPUPRIM_OK;
}

/* Whether it only copies one array. */
static bool is_copy(const struct evaluation *evaluation) {
  const struct instruction *steps = evaluation->expression->instructions;
  return evaluation->expression->count == 2 && steps[0].code == GPUPRIM_STEP_INPUT && steps[0].type == steps[1].type &&
         evaluation->rank && !evaluation->length.type && !evaluation->in_place && !map_touches_host(evaluation);
}

/* A conversion to the same type changes the bits that an expression changes. */
static cudaError_t launch_copy(const struct evaluation *evaluation, const struct place *place) {
  struct layout layouts[2];
  struct operand operands[2];
  for (size_t i = 0; i < 2; i++) {
    layouts[i].rank = evaluation->rank;
    memcpy(layouts[i].shape, evaluation->shape, sizeof layouts[i].shape);
    memcpy(layouts[i].strides, evaluation->operands[i].strides, sizeof layouts[i].strides);
    operands[i] = evaluation->operands[i].operand;
    operands[i].count = evaluation->lines;
    operands[i].layout = &layouts[i];
  }
  const struct operation move = {OPERATION_STRIDED, .in = operands[0], .out = operands[1],
                                 .strided.converts = changes_in_passing(operands->type)};
  return cuda_strided_launch(&move, place->stream);
}

static cudaError_t launch_map(const struct operation *operation, uint32_t index, struct place *place) {
  (void)index;
  struct view view;
  view_of(operation->evaluation, &view);
  struct map_task task;
  struct use lean;
  struct interpreter_job job;
  if (!operation->program && write_lean(place->cuda, &view, &lean, &job))
    return lean_launch(lean_map_kernels, lean, share(&view, lean.threads, lean.runs, &task), &task, &job, place);
  if (!operation->program && is_copy(operation->evaluation))
    return launch_copy(operation->evaluation, place);
  struct use use = use_of(&view);
  const uint64_t filling = (uint64_t)MAP_FILLING_BLOCKS * place->cuda->backend.device.multiprocessors;
  if (operation->program) {
    suit_program(&view);
    use.runs = compiled_runs(&view);
    if (view.walk != WALK_BOXES && operation->evaluation->lines >= filling * COMPILED_MAP_THREADS * use.runs * RUN)
      use.threads = COMPILED_MAP_THREADS;
  }
  const uint64_t tiles = share(&view, use.threads, use.runs, &task);
  /* Blocks that a length leaves nothing for would still have to start. */
  const uint64_t most = map_touches_host(&view.evaluation) ? HOST_MAP_BLOCKS
                        : view.evaluation.length.type      ? filling
                        : operation->program               ? tiles
                                                           : MAX(filling, tiles / MAP_BLOCK_TILES);
  return evaluator_launch(operation, use, map_kernels[0], 0, MIN(tiles, most), &task, place);
}

static void emit_map(const struct expression *expression, uint32_t bits, FILE *source) {
  const union variant variant = {bits};
  const unsigned long long spacings = spacings_unpack(expression, variant.spacings, VARIANT_OPERANDS);
  fputs(map_text, source);
  fprintf(
      source,
      "EXPRESSION_KERNEL(kernel0, COMPILED_MAP_THREADS, 1, map_task, (gpuprim::fused::known_map<%s, %d, %d, %#llx>), "
      "gpuprim::fused::Compiled<%u>)\n",
      variant.wide ? "unsigned long long" : "unsigned", variant.walk, variant.by_warps ? 32 : variant.neighbours,
      spacings, 1U << variant.run_bits);
}

const struct cuda_form map_on_gpu = {map_kernels, plan_map, launch_map, emit_map};
