#include "kernels/expression/evaluation.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* Above 0 if the operands mostly lie closer along `axis` than along `other`. Each has a say by the size of its
 * elements. Outputs break a tie, since scattered writes cost more than scattered reads, and then those that are touched
 * once for each line. */
static int64_t closeness(const struct evaluation *evaluation, uint32_t axis, uint32_t other) {
  const struct expression *expression = evaluation->expression;
  int64_t votes = 0;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    const uint64_t one = stride_size(operand->strides[axis]), two = stride_size(operand->strides[other]);
    if (!one || !two || one == two)
      continue;
    const int64_t weight = (int64_t)gpuprim_type_size(operand->operand.type) *
                           (expression->ports[place].per_line && evaluation->line_length > 1 ? 1
                            : place < expression->input_count                                ? 1024
                                                                                             : 1088);
    votes += one < two ? weight : -weight;
  }
  return votes;
}

/* An insertion sort, in which an axis passes those on which no operand has a say only on its way past another. */
static void sort_axes(const struct evaluation *evaluation, uint32_t *axes, uint32_t count) {
  for (uint32_t i = 1; i < count; i++) {
    const uint32_t axis = axes[i];
    uint32_t place = i;
    for (uint32_t earlier = i; earlier--;) {
      const int64_t votes = closeness(evaluation, axis, axes[earlier]);
      if (votes > 0)
        break;
      place = votes ? earlier : place;
    }
    memmove(&axes[place + 1], &axes[place], (i - place) * sizeof *axes);
    axes[place] = axis;
  }
}

/* An index's strides may be anything, and wrap. */
static bool continues(const struct evaluation *evaluation, uint32_t outer, uint32_t inner) {
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    const int64_t *strides = evaluation->operands[place].strides;
    if ((uint64_t)strides[outer] != (uint64_t)strides[inner] * evaluation->shape[inner])
      return false;
  }
  return true;
}

/* The new axes. Each has the strides of the innermost old one that it is made of. */
struct simplified {
  uint32_t rank, axes[LAYOUT_RANK];
  uint64_t shape[LAYOUT_RANK];
};

static void add_group(struct evaluation *evaluation, uint32_t group, bool sorts, struct simplified *result) {
  const bool is_cut = evaluation->length.type && group & 1;
  uint32_t axes[LAYOUT_RANK] = {0}, count = 0;
  for (uint32_t axis = 0; axis < evaluation->rank; axis++)
    if (group >> axis & 1 && (evaluation->shape[axis] != 1 || (is_cut && !axis)))
      axes[count++] = axis;
  if (is_cut)
    evaluation->cut_axis = result->rank;
  if (sorts)
    sort_axes(evaluation, axes + is_cut, count - is_cut);
  for (uint32_t i = 0; i < count; i++) {
    if (!i || !(evaluation->shape[axes[i - 1]] == 1 || continues(evaluation, axes[i - 1], axes[i])))
      result->shape[result->rank++] = 1;
    result->shape[result->rank - 1] *= evaluation->shape[axes[i]];
    result->axes[result->rank - 1] = axes[i];
  }
}

void evaluation_simplify(struct evaluation *evaluation, uint32_t line_axes) {
  if (evaluation->rank == 1 && evaluation->shape[0] > 1 && !evaluation->length.type) { /* most small requests */
    evaluation->kept = !line_axes;
    return;
  }
  struct simplified result = {0};
  evaluation->full_length = evaluation->length.type ? evaluation->shape[0] : 0;
  if (!evaluation->line_length && line_axes & 1)
    evaluation->length.type = GPUPRIM_NO_TYPE; /* the lines cannot get shorter */
  add_group(evaluation, ~line_axes, true, &result);
  evaluation->kept = result.rank;
  if (evaluation->line_length)
    add_group(evaluation, line_axes, false, &result);
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    int64_t *strides = evaluation->operands[place].strides, simple[LAYOUT_RANK] = {0};
    for (uint32_t axis = 0; axis < result.rank; axis++)
      simple[axis] = strides[result.axes[axis]];
    memcpy(strides, simple, sizeof simple);
  }
  evaluation->rank = result.rank + !evaluation->line_length; /* one axis of extent 0, with strides of 0 */
  memcpy(evaluation->shape, result.shape, sizeof result.shape);
  if (evaluation->length.type)
    evaluation->cut_unit = evaluation->shape[evaluation->cut_axis] / evaluation->full_length;
}

uint64_t evaluation_lead(const struct evaluation *evaluation, const struct evaluated *operand) {
  uint64_t lead = 0;
  for (uint32_t axis = 0; axis < evaluation->rank; axis++)
    lead += operand->strides[axis] < 0 ? stride_size(operand->strides[axis]) * (evaluation->shape[axis] - 1) : 0;
  return lead;
}

static uint64_t traffic_bytes(const struct evaluation *evaluation, uint32_t place, uint64_t line_bytes) {
  const struct evaluated *operand = &evaluation->operands[place];
  const uint64_t size = gpuprim_type_size(operand->operand.type);
  if (evaluation->expression->ports[place].code >= GPUPRIM_STEP_SELECT)
    return size * (evaluation->expression->form == EXPRESSION_HISTOGRAM
                       ? operand->operand.count
                       : MIN(operand->operand.count, evaluation_elements(evaluation)));
  uint64_t count = !!operand->operand.count, closest = line_bytes;
  for (uint32_t axis = 0; axis < evaluation->rank; axis++)
    if (operand->strides[axis]) {
      count *= evaluation->shape[axis];
      closest = MIN(closest, stride_size(operand->strides[axis]));
    }
  return count * MIN(closest * size, MAX(line_bytes, size));
}

uint64_t evaluation_traffic_bytes(const struct evaluation *evaluation, uint64_t line_bytes) {
  uint64_t sum = 0;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++)
    if (__builtin_add_overflow(sum, traffic_bytes(evaluation, place, line_bytes), &sum))
      return UINT64_MAX;
  return sum;
}

gpuprim_status evaluation_explain(const struct evaluation *evaluation, uint64_t failure, struct error *error) {
  const struct expression *expression = evaluation->expression;
  if (failure == EVALUATION_NO_EXTREME)
    return FAIL(error, GPUPRIM_INVALID, "a line is empty, and nothing has no %s",
                expression->extreme == GPUPRIM_MIN ? "minimum" : "maximum");
  uint64_t room = UINT64_MAX;
  for (uint32_t place = expression->input_count; place < evaluation_operand_count(evaluation); place++)
    if (expression->ports[place].code != GPUPRIM_STEP_STORE_KEPT)
      room = MIN(room, evaluation->operands[place].operand.count);
  if (failure == EVALUATION_NO_BIN)
    return FAIL(error, GPUPRIM_BAD_INDEX, "a counted value is negative, or not below the number of bins, %" PRIu64,
                room);
  return FAIL(error, GPUPRIM_OUT_OF_RANGE, "%" PRIu64 " elements are selected, but an output has room for %" PRIu64,
              failure - EVALUATION_NO_ROOM, room);
}
