#include "kernels/cpu/expression/grid.h"

#include "kernels/arithmetic/elements.h"
#include "kernels/cpu/expression/box.h"

#include <sys/param.h>

enum {
  ACROSS_LINES = 64, /* the fewest that a tile should have if they lie side by side in memory */
  MIXED_LINES = 64,
};

static uint32_t operand_count(const struct evaluation *evaluation) {
  return evaluation->expression->input_count + evaluation->expression->output_count;
}

/* -1 if the operand lies closer along the first axis, 1 if along the second, and 0 if it does not care. */
static int preference(const struct evaluated *operand, uint32_t first, uint32_t second) {
  const uint64_t one = stride_size(operand->strides[first]), other = stride_size(operand->strides[second]);
  return !operand->operand.type || !one || !other ? 0 : (one > other) - (one < other);
}

/* The axis before the last along which some operand lies closest, or else the last but one. */
static uint32_t second_closest_axis(const struct evaluation *evaluation) {
  const uint32_t last = evaluation->rank - 1;
  for (const struct evaluated *operand = evaluation->operands;
       operand < evaluation->operands + operand_count(evaluation); operand++) {
    uint32_t closest = last;
    for (uint32_t axis = 0; axis < last; axis++)
      closest = preference(operand, axis, closest) < 0 ? axis : closest;
    if (closest != last)
      return closest;
  }
  return last - 1;
}

static void set_axes(const struct evaluation *evaluation, const uint64_t *shape, const uint32_t *order, uint32_t rank,
                     enum direction direction, struct grid *grid) {
  struct axes *axes = &grid->axes[direction];
  axes->rank = MAX(rank, 1);
  axes->count = axes->shape[0] = 1;
  for (uint32_t i = 0; i < rank; i++)
    axes->count *= axes->shape[i] = shape[order[i]];
  for (uint32_t place = 0; place < operand_count(evaluation); place++) {
    int64_t *strides = grid->operands[place].strides[direction];
    bool even = true;
    strides[0] = 0;
    for (uint32_t i = 0; i < rank; i++) {
      strides[i] = evaluation->operands[place].strides[order[i]];
      even &= !i || (uint64_t)strides[i - 1] == (uint64_t)strides[i] * axes->shape[i];
    }
    grid->operands[place].even[direction] = even;
  }
}

static void choose_order(const struct evaluation *evaluation, uint32_t line_axis, uint32_t place_axis, bool has_lines,
                         struct grid *grid) {
  unsigned across = 0, along = 0;
  for (uint32_t place = 0; place < operand_count(evaluation); place++) {
    const int prefers = preference(&evaluation->operands[place], line_axis, place_axis);
    across += prefers < 0;
    along += prefers > 0;
  }
  grid->across = has_lines && across > along;
  grid->mixed = grid->across ? along : across;
}

void grid_make(const struct evaluation *evaluation, struct grid *grid) {
  const enum expression_form form = evaluation->expression->form;
  const bool has_lines = form != EXPRESSION_MAP && form != EXPRESSION_HISTOGRAM;
  const uint32_t rank = evaluation->rank, kept = has_lines ? evaluation->kept : rank - !!rank;
  uint64_t shape[LAYOUT_RANK];
  uint32_t order[LAYOUT_RANK];
  for (uint32_t axis = 0; axis < LAYOUT_RANK; axis++) {
    shape[axis] = evaluation->shape[axis];
    order[axis] = axis;
  }
  if (!has_lines && kept > 1) {
    const uint32_t axis = second_closest_axis(evaluation);
    order[axis] = kept - 1;
    order[kept - 1] = axis;
  }
  if (evaluation->length.type) {
    const struct format format = format_of(evaluation->length.type);
    const uint64_t given = load_bits(evaluation->length.address, format.size, 0);
    shape[evaluation->cut_axis] = clamped_length(format, given, evaluation->full_length) * evaluation->cut_unit;
  }
  set_axes(evaluation, shape, order, kept, LINES, grid);
  set_axes(evaluation, shape, order + kept, rank - kept, PLACES, grid);
  if (!evaluation->line_length)
    grid->axes[PLACES].count = 0;
  for (uint32_t place = 0; place < operand_count(evaluation); place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    struct placed *placed = &grid->operands[place];
    placed->address = operand->operand.address;
    placed->first = (uint64_t)operand->first;
    placed->size = gpuprim_type_size(operand->operand.type);
  }
  grid->across = grid->mixed = grid->winds = false;
  for (uint32_t place = 0; rank - kept > 1 && place < operand_count(evaluation); place++)
    grid->winds |= preference(&evaluation->operands[place], rank - 2, rank - 1) < 0;
  if (kept && kept < rank)
    choose_order(evaluation, order[kept - 1], rank - 1, has_lines, grid);
}

static size_t power_of_two_within(size_t count) { return (size_t)1 << (63 - __builtin_clzll(count)); }

struct tiling tiling_of(const struct grid *grid, struct tile_sizes sizes) {
  const struct axes *lines = &grid->axes[LINES];
  const uint64_t length = grid->axes[PLACES].count, run = lines->shape[lines->rank - 1];
  if (lines->count <= sizes.usual && length <= sizes.usual && lines->count * length <= sizes.usual)
    return (struct tiling){lines->count, length, 1, 1, lines->count, 1};

  const size_t fewest = MIN(MIN(run, sizes.widest), grid->across ? ACROSS_LINES : grid->mixed ? MIXED_LINES : 1);
  const bool whole = length <= sizes.whole / fewest;
  struct tiling tiling = {.places = length, .tiles = 1, .period = lines->count};
  if (whole)
    tiling.lines = MAX(fewest, sizes.usual / MAX(length, 1));
  else
    tiling.lines = grid->across && !grid->mixed ? MIN(run, sizes.widest) : fewest;
  if (tiling.lines >= run) {
    tiling.lines = MIN(tiling.lines / run * run, lines->count);
  } else {
    tiling.period = run;
    tiling.lines = howmany(run, howmany(run, tiling.lines));
  }
  /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the grid has lines */
  tiling.period_strips = howmany(tiling.period, tiling.lines);
  tiling.strips = lines->count / tiling.period * tiling.period_strips;
  if (!whole) {
    tiling.places = MIN(length, power_of_two_within(sizes.part / tiling.lines));
    tiling.tiles = howmany(length, tiling.places);
  }
  return tiling;
}

static void set_side(const struct grid *grid, enum direction direction, uint64_t first, size_t count,
                     struct side *side) {
  const struct axes *axes = &grid->axes[direction];
  const uint32_t last = axes->rank - 1;
  side->direction = direction;
  side->count = count;
  for (uint32_t i = last; i; i--) {
    side->index[i] = first ? first % axes->shape[i] : 0;
    first = first ? first / axes->shape[i] : 0;
  }
  side->index[0] = first;
  side->straight = side->index[last] + count <= axes->shape[last];
}

void side_of_strip(const struct grid *grid, const struct tiling *tiling, uint64_t strip, struct side *side) {
  const uint64_t periods = strip < tiling->period_strips ? 0 : strip / tiling->period_strips;
  const uint64_t within = (strip - periods * tiling->period_strips) * tiling->lines;
  set_side(grid, LINES, periods * tiling->period + within, MIN(tiling->lines, tiling->period - within), side);
}

void side_of_tile(const struct grid *grid, const struct tiling *tiling, uint64_t tile, struct side *side) {
  const uint64_t first = tile * tiling->places;
  set_side(grid, PLACES, first, MIN(tiling->places, grid->axes[PLACES].count - first), side);
}

/* Offsets are unsigned, since an index's wrap. */
static uint64_t offset_of(const struct grid *grid, const struct side *side, const struct placed *operand) {
  uint64_t offset = 0;
  for (uint32_t i = 0; i < grid->axes[side->direction].rank; i++)
    offset += side->index[i] * (uint64_t)operand->strides[side->direction][i];
  return offset;
}

static int64_t stride_of(const struct grid *grid, const struct side *side, const struct placed *operand) {
  return operand->strides[side->direction][grid->axes[side->direction].rank - 1];
}

static char *address_at(const struct placed *operand, uint64_t offset) {
  return operand->address + (int64_t)offset * (int64_t)operand->size;
}

static bool is_one_run(const struct side *side, const struct placed *operand) {
  return side->straight || operand->even[side->direction];
}

enum lie grid_find(struct tile tile, const struct placed *operand, char **first) {
  const struct side *outer = tile.outer, *inner = tile.inner;
  if (!is_one_run(outer, operand) || !is_one_run(inner, operand))
    return LIE_APART;
  const int64_t down = stride_of(tile.grid, outer, operand), along = stride_of(tile.grid, inner, operand);
  *first = address_at(operand, offset_of(tile.grid, outer, operand) + offset_of(tile.grid, inner, operand));
  if ((outer->count == 1 || !down) && (inner->count == 1 || !along))
    return LIE_ON_ONE;
  const bool in_order = (outer->count == 1 || down == (int64_t)inner->count) && (inner->count == 1 || along == 1);
  return in_order ? LIE_IN_ORDER : LIE_APART;
}

/* Walks a side in runs of elements that lie evenly. */
struct walker {
  const struct axes *axes;
  const int64_t *strides;
  uint64_t index[LAYOUT_RANK], offset;
  size_t done, run, count;
};

static void walker_start(struct walker *walker, const struct grid *grid, const struct side *side,
                         const struct placed *operand) {
  const struct axes *axes = walker->axes = &grid->axes[side->direction];
  walker->strides = operand->strides[side->direction];
  for (uint32_t i = 0; i < axes->rank; i++)
    walker->index[i] = side->index[i];
  walker->offset = offset_of(grid, side, operand);
  walker->done = 0;
  walker->count = side->count;
  walker->run = is_one_run(side, operand) ? side->count : axes->shape[axes->rank - 1] - side->index[axes->rank - 1];
}

static void walker_next(struct walker *walker) {
  const struct axes *axes = walker->axes;
  if ((walker->done += walker->run) == walker->count)
    return;
  walker->run = MIN(axes->shape[axes->rank - 1], walker->count - walker->done);
  for (uint32_t i = axes->rank; i > 1; i--) {
    walker->offset += (uint64_t)walker->strides[i - 2] - walker->index[i - 1] * (uint64_t)walker->strides[i - 1];
    walker->index[i - 1] = 0;
    if (++walker->index[i - 2] < axes->shape[i - 2])
      break;
  }
}

static void number_box(uint64_t first, uint64_t down, uint64_t along, uint64_t *to, size_t pitch, size_t height,
                       size_t width) {
  for (size_t row = 0; row < height; row++, first += down) {
    uint64_t value = first;
    for (size_t column = 0; column < width; column++, value += along)
      to[row * pitch + column] = value;
  }
}

static void move_box(const struct placed *operand, uint64_t offset, struct box memory, struct box held, size_t height,
                     size_t width, bool stores) {
  if (!operand->size) {
    number_box(operand->first + offset, (uint64_t)memory.down, (uint64_t)memory.along, (uint64_t *)held.first,
               (size_t)held.down, height, width);
    return;
  }
  memory.first = address_at(operand, offset);
  box_copy(stores ? held : memory, stores ? memory : held, height, width, operand->size);
}

/* How many whole runs follow each other along the last axis but one. The walker moves on to the last of them. */
static size_t walker_stack(struct walker *walker) {
  const uint32_t last = walker->axes->rank - 1;
  if (walker->axes->rank < 2 || walker->index[last] || walker->run != walker->axes->shape[last])
    return 1;
  const size_t more =
      MIN((walker->count - walker->done) / walker->run, walker->axes->shape[last - 1] - walker->index[last - 1]) - 1;
  walker->index[last - 1] += more;
  walker->offset += more * (uint64_t)walker->strides[last - 1];
  walker->done += more * walker->run;
  return more + 1;
}

static void move_tile(struct tile tile, const struct placed *operand, const char *first, bool is_one, bool stores) {
  const size_t size = is_one ? 0 : operand->size ? operand->size : sizeof(uint64_t);
  struct box memory = {NULL, stride_of(tile.grid, tile.outer, operand), stride_of(tile.grid, tile.inner, operand)};
  struct walker rows, columns;
  for (walker_start(&rows, tile.grid, tile.outer, operand); rows.done < rows.count; walker_next(&rows))
    for (walker_start(&columns, tile.grid, tile.inner, operand); columns.done < columns.count; walker_next(&columns)) {
      const uint64_t offset = rows.offset + columns.offset;
      struct box held = {first + (rows.done * columns.count + columns.done) * size, is_one ? 0 : (int64_t)columns.count,
                         !is_one};
      size_t height = rows.run;
      if (rows.count == 1 && (height = walker_stack(&columns)) > 1) {
        memory.down = columns.strides[columns.axes->rank - 2];
        held.down = is_one ? 0 : (int64_t)columns.run;
      }
      move_box(operand, offset, memory, held, height, columns.run, stores);
    }
}

void grid_load(struct tile tile, const struct placed *operand, void *to) { move_tile(tile, operand, to, false, false); }

void grid_store(struct tile tile, const struct placed *operand, const void *from, bool is_one) {
  move_tile(tile, operand, from, is_one, true);
}
