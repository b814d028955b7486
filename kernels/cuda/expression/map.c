#include "kernels/cuda/expression/map.h"

#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/forms.h"

#include <stddef.h>
#include <sys/param.h>

EMBED_TEXT(map_text, TEXT_OF("kernels/cuda/expression/map_task.h") TEXT_OF("kernels/cuda/expression/map.cuh"));

enum {
  MERGED_MOST_ELEMENTS = 16384,
  SHARED_MOST_ELEMENTS = 65536, /* of a small map that several blocks share */
  MERGED_PLANES = 20,           /* which leave room for two warps */
  STEP_NS = 80,                 /* of a merged map's tile, beside INSTRUCTION_NS for each that an element costs */
  INSTRUCTION_NS = 12,
  WALKS = WALK_BOXES + 1,
  LEAST_BOXED = 8,      /* places along both axes of a box */
  LEAST_SPREAD = 1024,  /* elements of a line that is dealt out to whole warps, with some idle at its end */
  MOST_UNROLLED = 100,  /* the cost of an expression that is compiled for several runs */
  BYTES_IN_FLIGHT = 48, /* about what a compiled thread should load at once */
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
  const uint32_t last = evaluation->kept;
  for (uint32_t place = 0; evaluation->rank && place < evaluation_operand_count(evaluation); place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    const size_t size = gpuprim_type_size(operand->operand.type);
    if (!size || !operand->strides[last])
      continue;
    uint64_t offsets = (uintptr_t)operand->operand.address;
    for (uint32_t axis = 0; axis < last; axis++)
      offsets |= (uint64_t)operand->strides[axis] * size;
    if (operand->strides[last] != 1 || RUN * size > VECTOR_BYTES || offsets & (RUN * size - 1))
      return false;
  }
  return true;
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
  if (!is_dense(&view->evaluation)) {
    const bool by_warps = length >= LEAST_SPREAD;
    task->mask = by_warps ? -32 : 0;
    task->step = by_warps ? 32 : (unsigned)width;
    width = by_warps ? roundup(width, 32UL) : width;
  }
  task->width = divisor_of(width);
  return howmany(lines * width, (uint64_t)threads * runs);
}

static uint32_t compiled_runs(const struct view *view) {
  const struct expression *expression = view->evaluation.expression;
  size_t bytes = 0;
  for (uint32_t place = 0; place < expression->input_count; place++)
    bytes += gpuprim_type_size(view->evaluation.operands[place].operand.type);
  const size_t wanted = view->walk == WALK_BOXES ? 3 * BYTES_IN_FLIGHT : BYTES_IN_FLIGHT;
  return expression->cost > MOST_UNROLLED || RUN * bytes >= wanted ? 1 : RUN * bytes * 2 >= wanted / 2 ? 2 : 4;
}

bool map_touches_host(const struct evaluation *evaluation) {
  bool on_host = false;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++)
    on_host |= evaluation->operands[place].operand.on_host;
  return on_host;
}

static struct use use_of(const struct view *view) {
  return (struct use){&view->evaluation, 1U << PART_WHOLE, MAP_THREADS, MAP_RUNS, 0};
}

/* Returns 0 if a block has no room for it. A thread whose runs all exist takes the interpreter's quick way. */
static size_t write_small(const struct view *view, struct small_map *map) {
  const size_t job_bytes = evaluator_write_job(use_of(view), MERGED_PLANES, &map->job);
  if (!job_bytes)
    return 0;
  const uint64_t runs = view->evaluation.lines * howmany(view->evaluation.line_length, RUN);
  map->threads = MIN(MERGED_THREADS, (unsigned)MERGED_PLANES_BYTES / map->job.head.pitch_bytes / 32 * 32);
  if (view->walk == WALK_FLAT)
    map->threads = (unsigned)MIN(map->threads, roundup(howmany(runs, MAP_RUNS), 32UL));
  map->tiles = (unsigned)share(view, map->threads, MAP_RUNS, &map->task);
  return offsetof(struct small_map, job) + job_bytes;
}

size_t small_map_write(const struct evaluation *evaluation, struct small_map *map) {
  struct view view;
  view_of(evaluation, &view);
  return write_small(&view, map);
}

/* Returns 0 if it does not suit the blocks. One has too few warps to hide anything, so its time is the sum of its
 * latencies. */
static uint64_t small_time_ns(const struct view *view, uint32_t blocks, size_t *size_bytes) {
  const struct expression *expression = view->evaluation.expression;
  struct small_map map;
  if (evaluation_elements(&view->evaluation) > MIN(blocks * MERGED_MOST_ELEMENTS, SHARED_MOST_ELEMENTS) ||
      !(*size_bytes = write_small(view, &map)))
    return 0;
  const uint64_t trip_ns = map_touches_host(&view->evaluation) ? HOST_TRIP_NS : DEVICE_TRIP_NS;
  const uint64_t steps_ns = (uint64_t)STEP_NS * expression->count + (uint64_t)INSTRUCTION_NS * expression->cost;
  const uint64_t time_ns = howmany(map.tiles, blocks) * (trip_ns + steps_ns);
  return time_ns <= MERGED_MAP_NS ? time_ns : 0;
}

bool small_map_suits(const struct evaluation *evaluation, uint32_t blocks) {
  if (evaluation->expression->form != EXPRESSION_MAP)
    return false;
  struct view view;
  view_of(evaluation, &view);
  return small_time_ns(&view, blocks, &(size_t){0});
}

static bool plan_merged(const struct view *view, struct plan *plan) {
  size_t size_bytes;
  const uint64_t time_ns = small_time_ns(view, 1, &size_bytes);
  if (!time_ns)
    return false;
  plan->merged_bytes = (uint32_t)size_bytes;
  plan->merged_ns = HOST_TRIP_NS + time_ns;
  plan->cost_ns = LAUNCH_NS + time_ns;
  return true;
}

static gpuprim_status plan_map(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                               struct error *error) {
  (void)error;
  struct view view;
  view_of(operation->evaluation, &view);
  if (!plan_merged(&view, plan))
    evaluator_plan(cuda, use_of(&view), compiled_runs(&view) * WALKS + view.walk, 1, plan);
  return GPUPRIM_OK;
}

static cudaError_t launch_map(const struct operation *operation, uint32_t index, struct place *place) {
  (void)index;
  struct view view;
  view_of(operation->evaluation, &view);
  struct use use = use_of(&view);
  const uint64_t filling = (uint64_t)MAP_FILLING_BLOCKS * place->cuda->backend.device.multiprocessors;
  if (operation->program) {
    use.runs = compiled_runs(&view);
    if (operation->evaluation->lines >= filling * COMPILED_MAP_THREADS * use.runs * RUN)
      use.threads = COMPILED_MAP_THREADS;
  }
  struct map_task task;
  const uint64_t tiles = share(&view, use.threads, use.runs, &task);
  /* Blocks that a length leaves nothing for would still have to start. */
  const uint64_t most = map_touches_host(&view.evaluation) ? HOST_MAP_BLOCKS
                        : view.evaluation.length.type      ? filling
                        : operation->program               ? tiles
                                                           : MAX(filling, tiles / MAP_BLOCK_TILES);
  return evaluator_launch(operation, use, map_kernels[0], 0, MIN(tiles, most), &task, place);
}

static void emit_map(const struct expression *expression, uint32_t variant, FILE *source) {
  (void)expression;
  fputs(map_text, source);
  fprintf(source,
          "EXPRESSION_KERNEL(kernel0, COMPILED_MAP_THREADS, 1, map_task, gpuprim::fused::map<%u>, "
          "gpuprim::fused::Compiled<%u>)\n",
          variant % WALKS, variant / WALKS);
}

const struct cuda_form map_on_gpu = {map_kernels, plan_map, launch_map, emit_map};
