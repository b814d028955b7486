/* Chooses how the kernels' threads cover the lines. */
#include "kernels/cuda/lines/lines.h"

#include "kernels/arithmetic/elements.h"
#include "kernels/cuda/expression/evaluator.h"

#include <sys/param.h>

enum {
  ENOUGH_THREAD_BITS = 19, /* fill a GPU two or three times; further work goes into steps */
  SERIAL_STEP_BITS = 2,    /* so many steps take no longer than another launch */
  ROW_BYTES_BITS = 7,      /* what a block reads of each row, at least */
  CACHED_STEP_BITS = 2,    /* with so many steps, the lines of an SM's blocks stay in its cache for a second round */
  LEAST_LONG_PAIR = 4096,
  SECTOR_BYTES = 32,
  SETTLING_BLOCKS = 1024,
};

/* Of the least power of two that is at least `count`. */
static unsigned bits_for(uint64_t count) { return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0; }
static unsigned excess(unsigned bits, unsigned taken) { return bits > taken ? bits - taken : 0; }
static uint64_t blocks_of(uint64_t count, unsigned bits) { return ((count - 1) >> bits) + 1; }
static bool is_floating(gpuprim_type type) { return gpuprim_type_class(type) == GPUPRIM_FLOATING; }
static uint64_t line_count(const struct lines *lines) { return lines->outer.extent * lines->inner.extent; }

/* The inner axis becomes the one along which the input lies closest, and takes in the outer if that continues it. */
static struct lines simplified(struct lines lines) {
  struct line_axis outer = lines.outer, inner = lines.inner;
  if (inner.extent == 1 || (outer.extent > 1 && stride_size(outer.in) < stride_size(inner.in)))
    outer = lines.inner, inner = lines.outer;
  if ((uint64_t)outer.in == (uint64_t)inner.in * inner.extent &&
      (uint64_t)outer.out == (uint64_t)inner.out * inner.extent)
    inner.extent *= outer.extent, outer.extent = 1;
  lines.outer = outer.extent > 1 ? outer : (struct line_axis){1, 0, 0};
  lines.inner = inner.extent > 1 ? inner : (struct line_axis){1, 0, 0};
  lines.along = lines.along.extent > 1 ? lines.along : (struct line_axis){1, 0, 0};
  return lines;
}

bool lines_are_columns(const struct lines *lines) {
  const struct lines simple = simplified(*lines);
  const bool wraps_early = simple.wrap.extent && simple.wrap.extent * gpuprim_type_size(simple.in_type) < SECTOR_BYTES;
  const uint64_t apart = MAX(stride_size(simple.along.in), wraps_early ? stride_size(simple.wrap.in) : 0);
  return simple.inner.extent > 1 && stride_size(simple.inner.in) < apart;
}

static enum line_folder folder_of(gpuprim_type type, gpuprim_op op) {
  const unsigned size_bits = bits_for(gpuprim_type_size(type));
  return (op == GPUPRIM_SUM ? 0 : LINE_extreme_f16) + (is_floating(type) ? size_bits - 1 : LINE_sum_8 + size_bits);
}

/* As which the kernels read the input. */
static gpuprim_type read_type(const struct line_fold *fold) {
  const gpuprim_type type = fold->lines.in_type;
  return fold->is_of_truth ? GPUPRIM_U8 + bits_for(gpuprim_type_size(type)) : type;
}

static struct line_coding coding_of(const struct line_fold *fold) {
  const struct format given = format_of(fold->lines.in_type), format = format_of(read_type(fold));
  const uint64_t reversal = fold->op != GPUPRIM_MIN ? 0 : format.kind == GPUPRIM_FLOATING ? format.sign : format.ones;
  return (struct line_coding){(format.kind == GPUPRIM_SIGNED ? format.sign : 0) ^ reversal,
                              given.kind == GPUPRIM_FLOATING ? given.sign - 1 : UINT64_MAX,
                              fold->is_of_truth || given.kind == GPUPRIM_LOGICAL ? 1 : UINT64_MAX,
                              fold->lines.in_type == GPUPRIM_BF16};
}

/* What a folder computes in. */
static gpuprim_type total_type(gpuprim_type type, gpuprim_op op) {
  const bool is_wide = gpuprim_type_size(type) == 8;
  if (is_floating(type))
    return is_wide ? GPUPRIM_F64 : GPUPRIM_F32;
  return is_wide || op == GPUPRIM_SUM ? GPUPRIM_U64 : GPUPRIM_U32;
}

/* A line has `units` steps, of 2^lane_bits threads each. */
static void share_steps(struct reduce_task *task, uint64_t units, unsigned lane_bits, unsigned most_team_bits) {
  const unsigned bits = bits_for(units), thread_bits = bits_for(task->line_count * units) + lane_bits;
  task->step_bits = MIN(MIN(excess(thread_bits, ENOUGH_THREAD_BITS), LINE_STEP_BITS), bits);
  task->team_bits = MIN(bits - task->step_bits, most_team_bits);
  const unsigned rest = bits - task->step_bits - task->team_bits;
  if (rest <= SERIAL_STEP_BITS && task->step_bits + rest <= LINE_STEP_BITS)
    task->step_bits += rest;
  for (; task->finds_centres && task->step_bits > CACHED_STEP_BITS && task->team_bits < most_team_bits;
       task->team_bits++)
    task->step_bits--;
  task->pieces = (unsigned)blocks_of(units, task->step_bits + task->team_bits);
}

/* Each returns the number of blocks. */
static uint64_t lay_out_along(struct reduce_task *task) {
  const struct lines *lines = &task->lines;
  const uint64_t size = gpuprim_type_size(lines->in_type), elements = LINE_VECTOR_ELEMENTS(size);
  const uint64_t vectors = howmany(lines->along.extent, elements);
  task->lane_bits = MIN(bits_for(vectors), LANE_BITS);
  task->run_bits = MIN(bits_for(vectors) - task->lane_bits, LINE_RUN_BITS);
  task->side_by_side = lines->along.in == 1 && lines->along.extent >= elements;
  task->aligned =
      task->side_by_side && !(((uintptr_t)lines->in / size | (uint64_t)(lines->outer.in | lines->inner.in)) % elements);
  task->side_by_side &= task->aligned || size < 4 || lines->wrap.extent; /* wide elements are quicker one by one */
  share_steps(task, blocks_of(vectors, LANE_BITS + LINE_RUN_BITS), LANE_BITS, LINE_WARP_BITS);
  const unsigned line_bits = LINE_THREAD_BITS + LINE_RUN_BITS - task->lane_bits - task->run_bits - task->team_bits;
  const uint64_t groups = blocks_of(task->line_count, line_bits);
  task->lines_are_near = lines_are_columns(lines);
  task->by_near = divisor_of(task->lines_are_near ? groups : task->pieces);
  return groups * task->pieces;
}

static uint64_t lay_out_across(struct reduce_task *task) {
  const unsigned row_bits = MAX(ROW_BYTES_BITS - bits_for(gpuprim_type_size(task->lines.in_type)), LANE_BITS);
  share_steps(task, blocks_of(task->lines.along.extent, LINE_ROW_BITS), 0,
              LINE_THREAD_BITS - MIN(bits_for(task->line_count), row_bits));
  return blocks_of(task->line_count, LINE_THREAD_BITS - task->team_bits) * task->pieces;
}

/* Whether neighbouring threads had better take the next wraps. Only an order that shows can leave them the closer. */
static bool turns(const struct lines *lines) {
  const bool has_many_columns = stride_size(lines->inner.in) < stride_size(lines->wrap.in) &&
                                lines->inner.extent * gpuprim_type_size(lines->in_type) >= SECTOR_BYTES;
  return lines->wrap.extent >= 1U << LINE_ROW_BITS && stride_size(lines->wrap.in) < stride_size(lines->along.in) &&
         !has_many_columns && line_count(lines) * lines->along.extent <= INT32_MAX;
}

static uint64_t lay_out_turned(struct reduce_task *task) {
  const struct lines *lines = &task->lines;
  const uint64_t wraps = lines->along.extent / lines->wrap.extent;
  task->lines_are_near = stride_size(lines->inner.in) < stride_size(lines->wrap.in);
  task->by_near = divisor_of(task->lines_are_near ? task->line_count : wraps);
  task->by_far = divisor_of(task->lines_are_near ? wraps : task->line_count);
  task->pieces = (unsigned)blocks_of(lines->along.extent, LINE_ROW_BITS);
  return blocks_of(task->line_count * wraps * howmany(lines->wrap.extent, LINE_TURNED_STRETCH), LINE_THREAD_BITS);
}

static void *take_scratch(char *scratch, uint64_t *used_bytes, uint64_t size_bytes) {
  void *taken = scratch ? scratch + *used_bytes : NULL;
  *used_bytes += roundup(size_bytes, (uint64_t)MEMORY_ALIGNMENT);
  return taken;
}

static void set_results(struct reduce_task *task, const struct line_fold *fold) {
  const unsigned size = (unsigned)gpuprim_type_size(fold->lines.out_type);
  task->places = fold->lines.out;
  task->place_size = fold->result == LINE_PLACE ? size : 0;
  task->out_size = size - task->place_size;
  task->out_flip = coding_of(fold).flip;
  task->out_is_bf16 = fold->lines.out_type == GPUPRIM_BF16;
  task->divides = fold->result == LINE_QUOTIENT || fold->result == LINE_VARIANCE;
  task->takes_root = fold->takes_root;
  task->divisor = fold->divisor;
}

/* Sends the totals of the pieces to scratch memory, and returns the task that goes on with them. */
static struct reduce_task set_pieces(struct reduce_task *task, const struct line_fold *fold, bool across, char *scratch,
                                     uint64_t *used_bytes) {
  struct lines *lines = &task->lines;
  struct reduce_task next = {.lines = *lines, .coding = {.mask = UINT64_MAX, .cap = UINT64_MAX}};
  const uint64_t count = (uint64_t)task->line_count * task->pieces;
  next.lines.in_type = total_type(lines->in_type, fold->op);
  task->out_size = (unsigned)gpuprim_type_size(next.lines.in_type);
  next.lines.in = lines->out = take_scratch(scratch, used_bytes, count * task->out_size);
  task->place_size = fold->result == LINE_PLACE ? sizeof(uint64_t) : 0;
  if (task->place_size)
    next.given_places = task->places = take_scratch(scratch, used_bytes, count * task->place_size);
  next.lines.wrap.extent = 0;
  next.lines.along.extent = task->pieces;
  next.lines.along.in = lines->along.out = across ? (int64_t)task->line_count : 1;
  next.lines.inner.in = lines->inner.out = across ? 1 : task->pieces;
  next.lines.outer.in = lines->outer.out = lines->inner.out * (int64_t)lines->inner.extent;
  return next;
}

struct cover {
  const void *kernel;
  uint64_t blocks;
  bool across;
};

static struct cover lay_out(struct reduce_task *task, enum line_folder folder) {
  const struct lines *lines = &task->lines;
  const bool wraps = lines->wrap.extent;
  task->line_count = (unsigned)line_count(lines);
  task->by_inner = divisor_of(lines->inner.extent);
  task->by_wrap = divisor_of(MAX(lines->wrap.extent, 1));
  if (reduce_turned_kernels[folder] && turns(lines))
    return (struct cover){reduce_turned_kernels[folder], lay_out_turned(task), false};
  /* Short columns would leave a thread few loads, and the other kernel gives it four lines. Of a long pair of columns
   * that kernel's warps still use half of what they read, and the next block finds the rest in the cache. */
  const bool is_short = lines->along.extent <= MAX(LINE_VECTOR_ELEMENTS(gpuprim_type_size(lines->in_type)), 8);
  const bool is_long_pair = lines->along.extent > LEAST_LONG_PAIR && stride_size(lines->along.in) <= 2 && !wraps;
  if (lines_are_columns(lines) && !is_short && !is_long_pair)
    return (struct cover){reduce_across_kernels[wraps][folder], lay_out_across(task), true};
  return (struct cover){reduce_along_kernels[wraps][folder], lay_out_along(task), false};
}

static struct reduce_task first_task(const struct line_fold *fold, enum line_folder *folder) {
  struct reduce_task task = {.lines = simplified(fold->lines), .coding = coding_of(fold), .length = fold->length};
  task.lines.in_type = read_type(fold);
  *folder = folder_of(task.lines.in_type, fold->op);
  if (fold->result != LINE_VARIANCE)
    return task;
  *folder = task.lines.in_type == GPUPRIM_F32 ? LINE_deviations_f32 : LINE_deviations_f64;
  task.centres = fold->has_centres ? fold->centres : fold->lines.out;
  task.outer_centres = task.lines.outer.out;
  task.inner_centres = task.lines.inner.out;
  task.finds_centres = !fold->has_centres;
  task.centre_divisor = fold->centre_divisor;
  return task;
}

/* With no `place` it only adds up the scratch. NOLINTNEXTLINE(misc-no-recursion) */
static cudaError_t reduce(const struct line_fold *fold, char *scratch, uint64_t *used_bytes,
                          const struct place *place) {
  enum line_folder folder;
  for (struct reduce_task task = first_task(fold, &folder);; folder = folder_of(task.lines.in_type, fold->op)) {
    const struct cover cover = lay_out(&task, folder);
    if (task.finds_centres && task.pieces > 1) { /* the output holds the means meanwhile */
      const struct line_fold means = {fold->lines, GPUPRIM_SUM, LINE_QUOTIENT, .divisor = fold->centre_divisor};
      CUDA_TRY(reduce(&means, scratch, used_bytes, place));
      task.finds_centres = false;
    }
    struct reduce_task next = {0};
    if (task.pieces > 1)
      next = set_pieces(&task, fold, cover.across, scratch, used_bytes);
    else
      set_results(&task, fold);
    if (place)
      CUDA_TRY(cuda_launch_overlapping(place->cuda, cover.kernel, (dim3){(unsigned)cover.blocks, 1, 1},
                                       (dim3){LINE_THREADS, 1, 1}, 0, (void *[]){&task}, place->stream));
    if (task.pieces == 1)
      return cudaSuccess;
    task = next;
  }
}

static struct slot_steps steps_of(const struct sum_scan_task *task, int64_t along, int64_t across, gpuprim_type type) {
  const int64_t size = (int64_t)gpuprim_type_size(type), within = along * size * (1 << task->lane_bits);
  return (struct slot_steps){within,
                             across * size * (int64_t)task->by_apart.extent - within * ((1 << task->slot_bits) - 1)};
}

/* Slots that a short line leaves over take further lines, from equal parts of the longer of their axes. */
static void set_slots(struct sum_scan_task *task, unsigned most_bits) {
  const struct lines *lines = &task->lines;
  task->splits_outer = lines->outer.extent >= MIN(lines->inner.extent, 1U << (most_bits - task->slot_bits + 2));
  const struct line_axis split = task->splits_outer ? lines->outer : lines->inner;
  uint64_t apart = blocks_of(split.extent, most_bits - task->slot_bits);
  if (!task->splits_outer && apart > 32) /* the parts then start in the same place of a sector */
    apart = MIN(roundup(apart, 32U), split.extent);
  task->by_apart = divisor_of(apart);
  task->outer_count = (unsigned)(task->splits_outer ? apart : lines->outer.extent);
  task->inner_count = (unsigned)(task->splits_outer ? lines->inner.extent : apart);
  for (unsigned slot = 0; slot < 1U << most_bits; slot += 1U << task->slot_bits)
    task->first_slots |= 1U << slot;
  task->in = steps_of(task, lines->along.in, split.in, lines->in_type);
  task->out = steps_of(task, lines->along.out, split.out, lines->out_type);
}

static cudaError_t scan(const struct line_fold *fold, char *scratch, uint64_t *used_bytes, const struct place *place) {
  struct sum_scan_task task = {.lines = simplified(fold->lines), .coding = coding_of(fold)};
  const struct lines *lines = &task.lines;
  const uint64_t value_bytes = MAX(gpuprim_type_size(lines->out_type), 4);
  const unsigned bits = bits_for(lines->along.extent), most_slot_bits = bits_for(LINE_SCAN_BYTES / value_bytes);
  const bool writes_columns = lines->inner.extent > 1 && stride_size(lines->inner.out) < stride_size(lines->along.out);
  task.column_bits = lines_are_columns(lines) || writes_columns ? MIN(bits_for(lines->inner.extent), LANE_BITS) : 0;
  task.lane_bits = MIN(bits, LANE_BITS - task.column_bits);
  task.slot_bits = MIN(bits - task.lane_bits, most_slot_bits);
  task.team_bits = MIN(bits - task.lane_bits - task.slot_bits, LINE_WARP_BITS);
  task.tiles = (unsigned)blocks_of(lines->along.extent, task.lane_bits + task.slot_bits + task.team_bits);
  set_slots(&task, most_slot_bits);
  task.by_inner = divisor_of(MAX(task.inner_count, 1U << task.column_bits));
  const unsigned line_bits = LINE_THREAD_BITS - task.lane_bits - task.team_bits;
  task.groups = (unsigned)blocks_of(task.outer_count * task.by_inner.extent, line_bits);

  for (unsigned level = task.tiles > 1 ? task.tiles : 0; level; level >>= LINE_DIGIT_BITS)
    task.nodes += level;
  const uint64_t board_bytes = ((uint64_t)task.nodes * task.groups << LANE_BITS) * 2 * value_bytes;
  task.board = take_scratch(scratch, used_bytes, board_bytes);
  if (!place)
    return cudaSuccess;
  if (board_bytes)
    CUDA_TRY(cudaMemsetAsync(task.board, 0, board_bytes, place->stream));
  const void *kernel = !is_floating(lines->in_type) && value_bytes == 4
                           ? narrow_sum_scan_kernel
                           : sum_scan_kernels[folder_of(lines->in_type, GPUPRIM_SUM)];
  return cudaLaunchKernel(kernel, (dim3){task.groups * task.tiles, 1, 1}, (dim3){LINE_THREADS, 1, 1}, (void *[]){&task},
                          0, place->stream);
}

/* The totals of most reductions fit the lane's own memory. */
uint64_t lines_scratch_bytes(const struct line_fold *fold) {
  uint64_t used_bytes = 0;
  if (line_count(&fold->lines) > MOST_LINES) /* no memory holds so many lines that are long enough for pieces */
    return 0;
  (fold->result == LINE_RUNNING ? scan : reduce)(fold, NULL, &used_bytes, NULL);
  return fold->result != LINE_RUNNING && used_bytes <= FOLD_TOTALS * sizeof(uint64_t) ? 0 : used_bytes;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
cudaError_t lines_launch(const struct line_fold *fold, void *scratch, const struct place *place) {
  if (line_count(&fold->lines) > MOST_LINES) {
    struct line_fold half = *fold;
    struct line_axis *axis = half.lines.outer.extent > half.lines.inner.extent ? &half.lines.outer : &half.lines.inner;
    const uint64_t whole = axis->extent;
    axis->extent /= 2;
    CUDA_TRY(lines_launch(&half, scratch, place));
    half.lines.in =
        (const char *)half.lines.in + axis->in * (int64_t)(axis->extent * gpuprim_type_size(half.lines.in_type));
    half.lines.out =
        (char *)half.lines.out + axis->out * (int64_t)(axis->extent * gpuprim_type_size(half.lines.out_type));
    axis->extent = whole - axis->extent;
    return lines_launch(&half, scratch, place);
  }
  if (fold->result == LINE_RUNNING)
    return scan(fold, scratch, &(uint64_t){0}, place);
  return reduce(fold, lines_scratch_bytes(fold) ? scratch : place->device->fold_totals, &(uint64_t){0}, place);
}

cudaError_t lines_settle_sums(const struct operand *sums, const struct place *place) {
  struct settle_task task = {sums->address, sums->count, sums->type == GPUPRIM_F64};
  return cuda_launch_overlapping(place->cuda, settle_sums_kernel, (dim3){SETTLING_BLOCKS, 1, 1},
                                 (dim3){LINE_THREADS, 1, 1}, 0, (void *[]){&task}, place->stream);
}

uint64_t lines_cost_ns(const struct line_fold *fold) {
  const struct lines lines = simplified(fold->lines);
  const uint64_t elements = line_count(&lines) * lines.along.extent;
  const uint64_t stride = MAX(stride_size(lines_are_columns(&lines) ? lines.inner.in : lines.along.in), 1);
  const uint64_t bytes =
      elements * MIN(stride * gpuprim_type_size(lines.in_type), SECTOR_BYTES) +
      (fold->result == LINE_RUNNING ? elements : line_count(&lines)) * gpuprim_type_size(lines.out_type);
  return LAUNCH_NS + bytes / DEVICE_BYTES_PER_NS;
}

void lines_plan(const struct line_fold *fold, struct plan *plan) {
  plan->scratch_bytes = lines_scratch_bytes(fold);
  plan->cost_ns = lines_cost_ns(fold);
}
