#include "kernels/group/grouping.h"

#include "proto/error.h"

#include <inttypes.h>
#include <sys/param.h>

static uint8_t accumulator_for(struct group_job *job, enum accumulation kind, uint32_t values) {
  uint32_t number = 0;
  while (number < job->accumulator_count &&
         (job->accumulators[number].kind != kind || job->accumulators[number].values != values))
    number++;
  if (number == job->accumulator_count)
    job->accumulators[job->accumulator_count++] =
        (struct accumulator){.kind = (uint8_t)kind, .values = (uint8_t)values};
  return (uint8_t)number;
}

static uint8_t squares_for(struct group_job *job, uint32_t values) {
  const uint8_t number = accumulator_for(job, SQUARES, values);
  job->accumulators[number].sum = accumulator_for(job, FLOAT_SUM, values);
  job->accumulators[number].least = accumulator_for(job, LEAST, values);
  job->accumulators[number].greatest = accumulator_for(job, GREATEST, values);
  return number;
}

void grouping_add(struct grouping *grouping, gpuprim_statistic statistic, uint32_t values, uint32_t ddof) {
  struct group_job *job = &grouping->job;
  const bool is_floating = gpuprim_type_class(grouping->outs[job->aggregate_count].type) == GPUPRIM_FLOATING;
  struct aggregate *aggregate = &job->aggregates[job->aggregate_count++];
  *aggregate = (struct aggregate){.statistic = (uint8_t)statistic, .ddof = ddof};
  job->uses_counts |=
      statistic == GPUPRIM_GROUP_COUNT || statistic == GPUPRIM_GROUP_MEAN || statistic == GPUPRIM_GROUP_VAR;
  if (statistic == GPUPRIM_GROUP_VAR)
    aggregate->accumulator = squares_for(job, values);
  else if (statistic == GPUPRIM_GROUP_MIN || statistic == GPUPRIM_GROUP_MAX)
    aggregate->accumulator = accumulator_for(job, statistic == GPUPRIM_GROUP_MIN ? LEAST : GREATEST, values);
  else if (statistic != GPUPRIM_GROUP_COUNT)
    aggregate->accumulator = accumulator_for(job, is_floating ? FLOAT_SUM : INTEGER_SUM, values);
}

void grouping_finish(struct grouping *grouping) {
  struct group_job *job = &grouping->job;
  job->slot_bytes = sizeof(uint32_t);
  for (uint32_t i = 0; i < job->accumulator_count; i++) {
    job->accumulators[i].offset_bytes = (uint16_t)job->slot_bytes;
    job->slot_bytes += cell_bytes(job->accumulators[i].kind);
  }
  uint32_t key_bits = 0;
  for (uint32_t k = 0; k < job->key_count; k++)
    key_bits += grouping->keys[k].type == GPUPRIM_BOOL ? 1 : 8 * (uint32_t)gpuprim_type_size(grouping->keys[k].type);
  job->may_sort = !job->bins && (key_bits >= 32 || 1U << key_bits > FREE_SLOTS);
  job->most_slots = job->bins       ? job->room
                    : job->may_sort ? MIN(job->rows + job->rows / 4, 2 * job->room) + FREE_SLOTS
                                    : 1U << key_bits;
}

static struct series series_of(const struct operand *operand) {
  return (struct series){operand->address, operand->type, (uint16_t)gpuprim_type_size(operand->type), 0};
}

struct series grouping_computed(const struct grouping *grouping, uint32_t output) {
  const gpuprim_type type = grouping->computed_types[output];
  return (struct series){NULL, type, (uint16_t)gpuprim_type_size(type), (uint16_t)(output + 1)};
}

static void find_input(struct series *series, const struct operand *operand, const struct series *computed) {
  *series = series->formula ? computed[series->formula - 1] : series_of(operand);
}

struct group_job grouping_job(const struct grouping *grouping, const struct series *computed) {
  struct group_job job = grouping->job;
  find_input(&job.where, &grouping->where, computed);
  job.length = series_of(&grouping->length);
  job.count = series_of(&grouping->count);
  for (uint32_t k = 0; k < job.key_count; k++)
    find_input(&job.keys[k], &grouping->keys[k], computed), job.keys_out[k] = series_of(&grouping->keys_out[k]);
  for (uint32_t i = 0; i < job.values_count; i++)
    find_input(&job.values[i], &grouping->values[i], computed);
  for (uint32_t i = 0; i < job.aggregate_count; i++)
    job.aggregates[i].out = series_of(&grouping->outs[i]);
  return job;
}

bool grouping_has(const struct group_job *job, enum accumulation kind) {
  for (uint32_t i = 0; i < job->accumulator_count; i++)
    if (job->accumulators[i].kind == kind)
      return true;
  return false;
}

static uint64_t bytes_if(const struct operand *operand, bool is_computed, bool on_host) {
  return !is_computed && operand->on_host == on_host ? operand_bytes(operand) : 0;
}

uint64_t grouping_input_bytes(const struct grouping *grouping, bool on_host) {
  const struct group_job *job = &grouping->job;
  uint64_t bytes = bytes_if(&grouping->where, job->where.formula, on_host);
  for (uint32_t k = 0; k < job->key_count; k++)
    bytes += bytes_if(&grouping->keys[k], job->keys[k].formula, on_host);
  for (uint32_t i = 0; i < job->values_count; i++)
    bytes += bytes_if(&grouping->values[i], job->values[i].formula, on_host);
  for (uint32_t i = 0; grouping->expression && i < GPUPRIM_MAX_INPUTS; i++)
    bytes += bytes_if(&grouping->inputs[i], false, on_host);
  return bytes;
}

void grouping_explain(const struct operation *operation, struct error *error) {
  error_set(error, GPUPRIM_OUT_OF_RANGE, "there are %" PRIu64 " groups, but the results have room for %" PRIu32,
            operation->failure, operation->grouping->job.room);
}
