#include "kernels/cuda/small/expression.h"

#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/evaluator.h"

#include <string.h>
#include <sys/param.h>

enum {
  MEETING_NS = 300,        /* of a tile's reductions, scan or selection */
  MERGED_SWEEP_NS = 10000, /* a longer one ends sooner with a launch of its own */
};

_Static_assert(sizeof((struct small_sweep *)0)->sizes == GPUPRIM_MAX_OUTPUTS, "each output has a size");

static bool may_fail(const struct evaluation *evaluation) {
  const struct expression *expression = evaluation->expression;
  for (uint32_t place = expression->input_count; place < evaluation_operand_count(evaluation); place++)
    if (expression->ports[place].code == GPUPRIM_STEP_SELECT &&
        evaluation->operands[place].operand.count < evaluation->line_length)
      return true;
  return expression->extreme && evaluation->length.type;
}

/* Returns false if a length may leave the line empty, and the reductions then differ in what they give. */
static bool describe_folds(const struct evaluation *evaluation, struct small_sweep *sweep) {
  const struct expression *expression = evaluation->expression;
  bool is_first = true, agree = true;
  for (const struct instruction *at = expression->instructions; at < expression->instructions + expression->count; at++)
    if (at->code == GPUPRIM_STEP_REDUCE || at->code == GPUPRIM_STEP_SCAN) {
      const uint64_t of_nothing = fold_identity(at);
      agree &= is_first || of_nothing == sweep->of_nothing;
      is_first = false;
      sweep->of_nothing = of_nothing;
      sweep->parts |= 1U << (PART_ROUND + at->round - 1);
    } else if (at->code == GPUPRIM_STEP_STORE) {
      sweep->parts |= 1U << (PART_ROUND + (expression->form == EXPRESSION_ROWS ? expression->rounds : 0));
    } else if (at->code == GPUPRIM_STEP_LINE_STORE) {
      sweep->parts |= 1U << PART_LINES;
    }
  if (expression->form == EXPRESSION_SCAN || expression->form == EXPRESSION_SELECT)
    sweep->parts = 1U << PART_WHOLE;
  return agree || !evaluation->length.type;
}

static void describe_outputs(const struct evaluation *evaluation, struct small_sweep *sweep) {
  const struct expression *expression = evaluation->expression;
  sweep->first_output = (uint8_t)expression->input_count;
  for (uint32_t place = expression->input_count; place < evaluation_operand_count(evaluation); place++) {
    const uint8_t size = (uint8_t)gpuprim_type_size(evaluation->operands[place].operand.type);
    sweep->sizes[place - expression->input_count] = size;
    if (expression->ports[place].code == GPUPRIM_STEP_STORE_KEPT) {
      sweep->count_place = (uint8_t)place;
      sweep->count_size = size;
    }
  }
}

/* Returns 0 if a block has no room for it. */
static size_t write_sweep(const struct evaluation *evaluation, struct small_map *map) {
  const uint32_t totals_bytes = MAX(evaluation->expression->reduction_count, 1) * MOST_SPANS * sizeof(uint64_t);
  memset(map, 0, offsetof(struct small_map, job));
  describe_outputs(evaluation, &map->sweep);
  if (!describe_folds(evaluation, &map->sweep))
    return 0;
  const struct use use = {evaluation, map->sweep.parts, MERGED_THREADS, MAP_RUNS, .own_shared_bytes = totals_bytes};
  const size_t job_bytes = evaluator_write_job(use, SMALL_PLANES, &map->job);
  if (!job_bytes)
    return 0;
  const uint64_t warps = MIN(howmany(evaluation->line_length, SPAN_ELEMENTS),
                             (MERGED_PLANES_BYTES - totals_bytes) / map->job.head.pitch_bytes / 32);
  map->way = SMALL_SWEEP;
  map->threads = (uint16_t)MIN(32 * warps, MERGED_THREADS);
  map->tiles = (uint16_t)howmany(evaluation->line_length, (uint64_t)map->threads * MAP_RUNS * RUN);
  return offsetof(struct small_map, job) + job_bytes;
}

const struct known_map *small_expression_find(const struct evaluation *evaluation) {
  if (evaluation->expression->form == EXPRESSION_MAP)
    return small_map_find(evaluation);
  bool is_known;
  struct known_map *known = known_map_of(evaluation, &is_known);
  if (!is_known)
    known_map_finish(known, evaluation, write_sweep(evaluation, &known->map));
  return known;
}

bool small_sweep_plan(const struct evaluation *evaluation, struct plan *plan) {
  const struct expression *expression = evaluation->expression;
  if (expression->form == EXPRESSION_MAP || expression->form == EXPRESSION_HISTOGRAM || evaluation->kept ||
      !evaluation->line_length || evaluation->line_length > (uint64_t)MOST_SPANS * SPAN_ELEMENTS ||
      may_fail(evaluation))
    return false;
  const struct known_map *known = small_expression_find(evaluation);
  if (!known->size_bytes)
    return false;
  /* The rounds share the steps, but each reads the line again. */
  const uint64_t parts = (uint64_t)__builtin_popcount(known->map.sweep.parts);
  const uint64_t time_ns = known->map.tiles * (known->tile_ns + parts * MEETING_NS);
  if (time_ns > MERGED_SWEEP_NS)
    return false;
  known_map_plan(known->size_bytes, time_ns, plan);
  return true;
}
