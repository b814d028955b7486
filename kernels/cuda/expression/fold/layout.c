#include "kernels/cuda/expression/fold/layout.h"

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/expression/fold/tuning.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SECTOR_BYTES = 32, WARP_BITS = 5 };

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
      const uint64_t stride = (uint64_t)llabs(operand->strides[axis]) * gpuprim_type_size(operand->operand.type);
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

struct fold_block fold_compiled_block(const struct evaluation *evaluation) {
  const struct expression *expression = evaluation->expression;
  unsigned words = 0;
  for (uint32_t place = 0; place < expression->input_count; place++)
    if (expression->ports[place].code == GPUPRIM_STEP_INPUT)
      words += gpuprim_type_size(expression->ports[place].type) > 4 ? 2 : 1;
  struct fold_block block = {FOLD_COMPILED_THREADS, FOLD_MOST_RUNS};
  for (unsigned elements = RUN * block.runs; block.runs > 1; elements /= 2, block.runs /= 2)
    if (elements * words <= FOLD_INPUT_REGISTERS && elements * expression->cost <= FOLD_STEP_INSTRUCTIONS &&
        elements / 2 < evaluation->line_length)
      break;
  /* Longer rows then stay in registers, and fewer of the longest share the cache. */
  if (expression->form == EXPRESSION_ROWS && RUN * block.runs * words <= FOLD_LONG_ROW_REGISTERS)
    while (block.threads < FOLD_LONG_ROW_THREADS &&
           (uint64_t)RUN * block.runs * block.threads < evaluation->line_length)
      block.threads *= 2;
  return block;
}

struct fold_board fold_board_of(const struct fold_layout *layout, unsigned reductions) {
  const uint64_t group = (uint64_t)FOLD_RADIX << (layout->lane_bits + layout->team_bits);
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
  struct fold_layout layout = {.across = across, .lane_bits = across ? 0 : MIN(bits_for(shares), WARP_BITS)};
  const uint64_t spans = ((shares - 1) >> layout.lane_bits) + 1;
  layout.step_bits = bits_for(spans);
  layout = complete(layout, lines, block.threads, spans);
  while (layout.step_bits) {
    const uint64_t steps = 1ULL << layout.step_bits, each = layout.batches * layout.pieces / multiprocessors;
    const unsigned half_width = block.threads >> (layout.lane_bits + layout.team_bits + 1);
    const bool must = layout.step_bits >= FOLD_LEVELS(reductions);
    const bool helps = each < FOLD_FILLING_BLOCKS || (each < FOLD_EVEN_BLOCKS && steps > FOLD_STEPS);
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
  layout.transposes = FOLD_TRANSPOSES && across && !rows && !layout.whole && layout.width % RUN == 0 &&
                      evaluation->shape[evaluation->kept - 1] % RUN == 0;
  return layout;
}
