#include "kernels/cuda/expression/fold/layout.h"

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/expression/fold/tuning.h"

#include <string.h>
#include <sys/param.h>

enum { SECTOR_BYTES = 32, WARP_BITS = 5, MOST_TURN_SHIFT = 3 };

/* Of the least power of two that is at least `count`. */
static unsigned bits_for(uint64_t count) { return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0; }

/* The bytes that are fetched for each element, if neighbouring lanes lie along `axis`, and jump after `extent`. */
static uint64_t fetched_bytes(const struct evaluation *evaluation, uint32_t axis, uint64_t extent) {
  const struct expression *expression = evaluation->expression;
  uint64_t bytes = 0;
  for (uint32_t place = 0; place < expression->input_count + expression->output_count; place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    const unsigned code = expression->ports[place].code;
    if (code == GPUPRIM_STEP_INPUT || code == GPUPRIM_STEP_STORE) {
      const uint64_t stride = stride_size(operand->strides[axis]) * gpuprim_type_size(operand->operand.type);
      bytes += MAX(MIN(stride, SECTOR_BYTES), SECTOR_BYTES / extent);
    }
  }
  return bytes;
}

/* Whether neighbouring lanes should take neighbouring lines, as for columns. */
static bool goes_across(const struct evaluation *evaluation) {
  const uint32_t kept = evaluation->kept, rank = evaluation->rank;
  if (!kept || evaluation->line_length < 2)
    return false;
  const uint64_t extent = rank > kept + 1 ? evaluation->shape[rank - 1] : UINT64_MAX;
  return fetched_bytes(evaluation, kept - 1, UINT64_MAX) < fetched_bytes(evaluation, rank - 1, extent);
}

/* Whether an input has the same columns at each place of the axis before theirs, as b has in a @ b. */
static bool repeats_columns(const struct evaluation *evaluation) {
  for (uint32_t place = 0; place < evaluation->expression->input_count; place++) {
    const int64_t *strides = evaluation->operands[place].strides;
    if (!strides[evaluation->kept - 2] && strides[evaluation->kept - 1] && strides[evaluation->rank - 1])
      return true;
  }
  return false;
}

/* Such columns are cut into panels, which become the outer axis. The warps of a block then share what they read. */
const struct evaluation *fold_view_of(const struct evaluation *given, struct fold_view *view) {
  const uint32_t last = given->kept - 1;
  if (given->kept < 2 || given->rank == LAYOUT_RANK || given->length.type || given->shape[last] <= FOLD_PANEL_WIDTH ||
      given->shape[last] % FOLD_PANEL_WIDTH || !goes_across(given) || !repeats_columns(given))
    return given;
  struct evaluation *cut = &view->evaluation;
  const size_t moved = given->rank - (last - 1);
  *cut = *given;
  cut->operands = view->operands;
  cut->kept++;
  cut->rank++;
  memcpy(&cut->shape[last], &given->shape[last - 1], moved * sizeof *cut->shape);
  cut->shape[last - 1] = given->shape[last] / FOLD_PANEL_WIDTH;
  cut->shape[last + 1] = FOLD_PANEL_WIDTH;
  for (uint32_t place = 0; place < evaluation_operand_count(given); place++) {
    const int64_t *strides = given->operands[place].strides;
    cut->operands[place] = given->operands[place];
    memcpy(&cut->operands[place].strides[last], &strides[last - 1], moved * sizeof *strides);
    cut->operands[place].strides[last - 1] = (int64_t)((uint64_t)strides[last] * FOLD_PANEL_WIDTH);
  }
  return cut;
}

struct fold_block fold_interpreted_block(const struct evaluation *evaluation) {
  const bool rows = evaluation->expression->form == EXPRESSION_ROWS;
  return (struct fold_block){rows ? FOLD_INTERPRETED_ROWS_THREADS : FOLD_INTERPRETED_THREADS, FOLD_INTERPRETED_RUNS};
}

unsigned fold_resident_blocks(const struct expression *expression, unsigned threads) {
  bool light = expression->input_count == 1 && expression->reduction_count == 1 && expression->cost <= FOLD_LIGHT_COST;
  for (uint32_t i = 0; i < expression->count; i++)
    light &= gpuprim_type_size(expression->instructions[i].type) <= 4;
  return MAX((light ? FOLD_CROWDED_THREADS : FOLD_LEAST_RESIDENT_THREADS) / threads, 1);
}

struct fold_block fold_compiled_block(const struct evaluation *evaluation) {
  const struct expression *expression = evaluation->expression;
  unsigned words = 0;
  for (uint32_t place = 0; place < expression->input_count; place++)
    if (expression->ports[place].code == GPUPRIM_STEP_INPUT)
      words += gpuprim_type_size(expression->ports[place].type) > 4 ? 2 : 1;
  const bool rows = expression->form == EXPRESSION_ROWS;
  struct fold_block block = {rows ? FOLD_ROWS_THREADS : FOLD_COMPILED_THREADS, FOLD_MOST_RUNS};
  for (unsigned elements = RUN * block.runs; block.runs > 1; elements /= 2, block.runs /= 2)
    if (elements * words <= FOLD_INPUT_REGISTERS && elements * expression->cost <= FOLD_STEP_INSTRUCTIONS &&
        elements / 2 < evaluation->line_length)
      break;
  /* A row that one warp can hold needs no meeting of warps. */
  const unsigned doubled = 2 * RUN * block.runs;
  if (rows && !goes_across(evaluation) && bits_for(evaluation->line_length) == bits_for(doubled) + WARP_BITS &&
      doubled * words <= FOLD_CROWDED_INPUT_REGISTERS && doubled * expression->cost <= FOLD_STEP_INSTRUCTIONS &&
      block.runs == FOLD_MOST_RUNS &&
      fold_resident_blocks(expression, block.threads) * block.threads < FOLD_CROWDED_THREADS)
    return (struct fold_block){block.threads, 2 * block.runs};
  /* Longer rows then stay in registers, and fewer of the longest share the cache. */
  const unsigned most =
      RUN * block.runs * words <= FOLD_CROWDED_INPUT_REGISTERS ? FOLD_CROWDED_THREADS : FOLD_LEAST_RESIDENT_THREADS;
  const uint64_t together = goes_across(evaluation) ? FOLD_LEAST_ROWS_WIDTH : 1;
  while (rows && block.threads < most &&
         (uint64_t)RUN * block.runs * block.threads < together * evaluation->line_length)
    block.threads *= 2;
  return block;
}

struct fold_board fold_board_of(const struct fold_layout *layout, unsigned reductions) {
  const uint64_t group = UINT64_C(1) << (FOLD_BOARD_BITS + layout->lane_bits + layout->team_bits);
  struct fold_board board = {0, 0};
  for (uint64_t pieces = layout->pieces; pieces > 1; pieces = howmany(pieces, group)) {
    board.counters += layout->batches * howmany(pieces, group);
    board.totals += layout->batches * pieces * layout->width * reductions;
  }
  return board;
}

bool fold_board_fits(struct fold_board board) { return board.counters <= FOLD_COUNTERS && board.totals <= FOLD_TOTALS; }

/* Fills in what follows from the logarithms. */
static struct fold_layout complete(struct fold_layout layout, uint64_t lines, unsigned threads, uint64_t spans) {
  layout.width = (unsigned)MIN(lines, threads >> (layout.lane_bits + layout.team_bits));
  layout.batches = howmany(lines, layout.width);
  layout.pieces = (unsigned)(((spans - 1) >> (layout.step_bits + layout.team_bits)) + 1);
  return layout;
}

/* It starts with one team for each line, and halves the chunks while that helps: first among the teams of a block,
 * which meet cheaply, and then among blocks. */
struct fold_layout fold_lay_out(const struct evaluation *evaluation, struct fold_block block,
                                unsigned multiprocessors) {
  const unsigned reductions = evaluation->expression->reduction_count;
  const bool across = goes_across(evaluation), rows = evaluation->expression->form == EXPRESSION_ROWS;
  const unsigned least_width = !across ? 1 : rows ? FOLD_LEAST_ROWS_WIDTH : FOLD_LEAST_WIDTH;
  const uint64_t lines = evaluation->lines,
                 shares = howmany(MAX(evaluation->line_length, 1), (uint64_t)RUN * block.runs);
  struct fold_layout layout = {.lane_bits = across ? 0 : MIN(bits_for(shares), WARP_BITS)};
  const uint64_t spans = ((shares - 1) >> layout.lane_bits) + 1;
  layout.step_bits = bits_for(spans);
  layout = complete(layout, lines, block.threads, spans);
  while (layout.step_bits) {
    const uint64_t steps = 1ULL << layout.step_bits;
    const uint64_t each = layout.batches * layout.pieces * block.threads / multiprocessors;
    const unsigned half_width = block.threads >> (layout.lane_bits + layout.team_bits + 1);
    const bool must = layout.step_bits >= FOLD_LEVELS(reductions);
    const bool helps = each < FOLD_FILLING_THREADS || (each < FOLD_EVEN_THREADS && steps > FOLD_STEPS);
    struct fold_layout more_pieces = layout;
    more_pieces.step_bits--;
    more_pieces = complete(more_pieces, lines, block.threads, spans);
    const bool may_cut = !rows && fold_board_fits(fold_board_of(&more_pieces, reductions));
    if (half_width >= lines || (half_width >= least_width && (helps || rows)) || (half_width && must && !may_cut)) {
      layout.step_bits--;
      layout.team_bits++;
      layout = complete(layout, lines, block.threads, spans);
    } else if (must || (may_cut && helps && (layout.pieces > 1 || steps > FOLD_SERIAL_STEPS))) {
      layout = more_pieces;
    } else {
      break;
    }
  }
  /* A whole line's results are stored by its first element. */
  const bool may_be_empty =
      !evaluation->line_length || (evaluation->length.type && evaluation->cut_axis >= evaluation->kept);
  layout.whole = layout.pieces == 1 && !layout.step_bits && !may_be_empty;
  layout.transposes =
      across && !rows && !layout.whole && layout.width % RUN == 0 && evaluation->shape[evaluation->kept - 1] % RUN == 0;
  layout.turn_shift = MIN(bits_for(layout.width / RUN), MOST_TURN_SHIFT);
  return layout;
}
