/* Each row gets its slot, from its keys or by a sort. Then each accumulator is a task that goes through the rows. */
#include "kernels/cpu/primitives/group.h"

#include "kernels/arithmetic/operators.h"
#include "kernels/cpu/expression/evaluate.h"
#include "kernels/cpu/host/convert.h"
#include "kernels/cpu/primitives/job.h"
#include "kernels/cpu/primitives/sort.h"
#include "kernels/expression/evaluation.h"
#include "kernels/group/grouping.h"

#include <string.h>
#include <sys/param.h>

struct work {
  struct group_job job;
  struct workers *workers;
  uint32_t length;
  struct key_range ranges[MOST_SHARES][GPUPRIM_MAX_GROUP_KEYS];
  struct slotting slotting;
  struct group_table table;
  bool centred; /* the SQUARES can be added */

  struct series computed[GPUPRIM_MAX_OUTPUTS];
  uint32_t *slots; /* of each row */
  uint64_t *sorted_keys;
  uint32_t *sorted_rows;
  void *for_sort;
};

static void *take(char *scratch, uint64_t *taken_bytes, uint64_t bytes) {
  void *address = scratch ? scratch + *taken_bytes : NULL;
  *taken_bytes += roundup(bytes, (uint64_t)MEMORY_ALIGNMENT);
  return address;
}

/* Returns its size. */
static uint64_t divide_scratch(struct work *work, const struct grouping *grouping, char *scratch) {
  const struct group_job *job = &grouping->job;
  const uint64_t sorted = job->may_sort ? job->rows : 0;
  uint64_t bytes = 0;
  work->table.memory = take(scratch, &bytes, padded_slots(job->most_slots + 1) * job->slot_bytes);
  work->slots = take(scratch, &bytes, job->rows * sizeof *work->slots);
  work->sorted_keys = take(scratch, &bytes, sorted * sizeof *work->sorted_keys);
  work->sorted_rows = take(scratch, &bytes, sorted * sizeof *work->sorted_rows);
  work->for_sort = take(scratch, &bytes, sorted ? cpu_sort_scratch_bytes(sorted) : 0);
  for (uint32_t output = 0; output < grouping->formulas.count; output++) {
    work->computed[output] = grouping_computed(grouping, output);
    work->computed[output].address = take(scratch, &bytes, (uint64_t)job->rows * work->computed[output].size);
  }
  return bytes;
}

/* The computed columns are stored first. */
static void compute(const struct work *work, const struct grouping *grouping) {
  const struct expression *expression = grouping->expression;
  struct evaluated operands[GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS];
  uint64_t scalars[GPUPRIM_MAX_SCALARS];
  struct evaluation evaluation = {expression,       .rank = 1,          .shape = {work->length}, .lines = work->length,
                                  .line_length = 1, .scalars = scalars, .operands = operands};
  for (uint32_t place = 0; place < evaluation_operand_count(&evaluation); place++) {
    const struct port *port = &expression->ports[place];
    void *address =
        place < expression->input_count ? grouping->inputs[port->number].address : work->computed[port->number].address;
    operands[place] = (struct evaluated){{.address = address, .count = work->length, .type = port->type}, 0, {1}};
  }
  for (uint32_t place = 0; place < expression->scalar_count; place++)
    scalars[place] = grouping->scalars[expression->scalar_ports[place].number];
  evaluation_simplify(&evaluation, 0);
  cpu_evaluate(work->workers, &(struct operation){.kind = OPERATION_EVALUATE, .evaluation = &evaluation});
}

/* The rows that count get slot 0 for now. */
static void survey(void *context, struct share share) {
  struct work *work = context;
  for (uint32_t row = (uint32_t)share.first; row < share.end; row++)
    work->slots[row] = is_wanted(&work->job, row) ? 0 : NO_SLOT;
  for (uint32_t k = 0; k < work->job.key_count && !work->job.bins; k++) {
    const struct series keys = work->job.keys[k];
    const struct format format = format_of(keys.type);
    struct key_range range = {UINT64_MAX, 0};
    for (uint32_t row = (uint32_t)share.first; row < share.end; row++) {
      const u64 key = key_at(keys, format, row);
      if (!work->slots[row])
        range = (struct key_range){MIN(range.low, key), MAX(range.high, key)};
    }
    work->ranges[share.number][k] = range;
  }
}

static void find_slots(void *context, struct share share) {
  struct work *work = context;
  for (uint32_t k = 0; k < work->job.key_count; k++) {
    const struct series keys = work->job.keys[k];
    const struct format format = format_of(keys.type);
    const u64 low = work->slotting.lows[k], span = work->slotting.spans[k];
    for (uint32_t row = (uint32_t)share.first; row < share.end; row++) {
      const u64 digit = key_at(keys, format, row) - low, slot = work->slots[row];
      work->slots[row] = slot != NO_SLOT && digit < span ? (uint32_t)(slot * span + digit) : NO_SLOT;
    }
  }
}

/* Writes the groups' keys, and returns their number. */
static uint32_t rank_rows(struct work *work) {
  const struct group_job *job = &work->job;
  uint32_t listed = 0, groups = 0, *const rows = work->sorted_rows;
  for (uint32_t row = 0; row < work->length; row++)
    if (!work->slots[row])
      rows[listed++] = row;
  const struct column keys = {work->sorted_keys, listed, GPUPRIM_U64, format_of(GPUPRIM_U64)};
  const struct column values = {rows, listed, GPUPRIM_U32, format_of(GPUPRIM_U32)};
  for (uint32_t k = job->key_count; k--;) {
    const struct format format = format_of(job->keys[k].type);
    for (uint32_t i = 0; i < listed; i++)
      work->sorted_keys[i] = key_at(job->keys[k], format, rows[i]) - work->ranges[0][k].low;
    cpu_sort(work->workers, &(struct sorting){keys, values, keys, values, .rows = 1}, work->for_sort);
  }
  for (uint32_t i = 0; i < listed; i++) {
    if (!i || work->sorted_keys[i] != work->sorted_keys[i - 1] || !have_same_keys(job, 1, rows[i], rows[i - 1]))
      put_keys_of_row(job, 0, groups++, rows[i]);
    work->slots[rows[i]] = groups <= job->room ? groups - 1 : NO_SLOT;
  }
  work->slotting = (struct slotting){.slots = MIN(groups, job->room), .ranked = true};
  return groups;
}

static void add_integers(const struct work *work, struct accumulator accumulator) {
  const struct series values = work->job.values[accumulator.values];
  const struct format format = format_of(values.type);
  const u64 sign = format.kind == GPUPRIM_SIGNED ? format.sign : 0;
  u64 *cells = cells_of(work->table, accumulator);
  for (uint32_t row = 0; row < work->length; row++) {
    const u64 bits = load_bits(values.address, values.size, row), slot = work->slots[row];
    if (slot == NO_SLOT)
      continue;
    if (accumulator.kind == INTEGER_SUM) {
      cells[slot] += (canonical(format, bits) ^ sign) - sign;
    } else {
      const u64 key = exact_key(format, bits, accumulator.kind == LEAST);
      cells[slot] = MAX(cells[slot], key);
    }
  }
}

static void add_term(const struct float_sums *sums, uint32_t slot, f64 x) {
  if (exponent_of(x) == SPECIAL_EXPONENT) {
    sums->specials[slot] |= specials_of(x);
    return;
  }
  const struct term term = term_of(x, sums->tops[slot]);
  sums->carries[slot] += carry_of(sums->highs[slot], term.high);
  sums->highs[slot] += (u64)term.high;
  sums->lows[slot] += term.low;
}

static void add_floats(const struct work *work, struct accumulator accumulator, bool finds_tops) {
  const struct series values = work->job.values[accumulator.values];
  const struct float_sums sums = float_sums_of(work->table, accumulator);
  for (uint64_t first = 0; first < work->length; first += BLOCK_ELEMENTS) {
    f64 numbers[BLOCK_ELEMENTS];
    const size_t count = MIN(BLOCK_ELEMENTS, work->length - first);
    convert(values.type, (const char *)values.address + first * values.size, GPUPRIM_F64, numbers, count);
    for (size_t i = 0; i < count; i++) {
      const uint32_t slot = work->slots[first + i];
      if (slot == NO_SLOT)
        continue;
      if (finds_tops)
        sums.tops[slot] = MAX(sums.tops[slot], top_of(numbers[i]));
      else
        add_term(&sums, slot, accumulator.kind == SQUARES ? square_f64(numbers[i] - sums.centres[slot]) : numbers[i]);
    }
  }
}

/* The task after the last accumulator's counts the rows. */
static void accumulate(void *context, uint64_t number) {
  const struct work *work = context;
  if (number == work->job.accumulator_count) {
    for (uint32_t row = 0; row < work->length && !work->centred; row++)
      if (work->slots[row] != NO_SLOT)
        counts_of(work->table)[work->slots[row]]++;
    return;
  }
  const struct accumulator accumulator = work->job.accumulators[number];
  if (work->centred != (accumulator.kind == SQUARES))
    return;
  if (accumulator.kind == FLOAT_SUM)
    add_floats(work, accumulator, true);
  if (accumulator.kind == FLOAT_SUM || accumulator.kind == SQUARES)
    add_floats(work, accumulator, false);
  else
    add_integers(work, accumulator);
}

static void accumulate_all(struct work *work) {
  if (work->length >= LEAST_SHARE_ELEMENTS)
    workers_run(work->workers, work->job.accumulator_count + 1, accumulate, work);
  else
    for (uint32_t number = 0; number <= work->job.accumulator_count; number++)
      accumulate(work, number);
}

void cpu_group_run(struct workers *workers, struct operation *operation) {
  struct work work = {.workers = workers};
  const struct group_job *job = &work.job;
  divide_scratch(&work, operation->grouping, operation->scratch);
  work.job = grouping_job(operation->grouping, work.computed);
  work.length = length_of_rows(job);
  if (operation->grouping->expression && work.length)
    compute(&work, operation->grouping);
  struct key_range *ranges = work.ranges[0];
  for (unsigned share = share_out(workers, work.length, 1, survey, &work); --share;)
    for (uint32_t k = 0; k < job->key_count; k++)
      ranges[k] = (struct key_range){MIN(ranges[k].low, work.ranges[share][k].low),
                                     MAX(ranges[k].high, work.ranges[share][k].high)};
  uint32_t groups = 0;
  if (slot_by_keys(job, ranges, work.length, &work.slotting))
    share_out(workers, work.length, 1, find_slots, &work);
  else
    groups = rank_rows(&work);

  work.table.slots = work.slotting.slots;
  memset(work.table.memory, 0, padded_slots(work.table.slots) * job->slot_bytes);
  accumulate_all(&work);
  if (grouping_has(job, SQUARES)) {
    for (uint32_t slot = 0; slot < work.table.slots; slot++)
      find_centres(job, work.table, slot);
    work.centred = true;
    accumulate_all(&work);
  }
  const bool has_gaps = !job->bins && !work.slotting.ranked;
  for (uint32_t slot = 0; slot < work.table.slots; slot++)
    if (!has_gaps || counts_of(work.table)[slot])
      put_group(job, work.table, &work.slotting, has_gaps ? groups++ : slot, slot);
  if (!job->bins)
    put_count(job, groups, &operation->failure);
}

void cpu_group_plan(const struct operation *operation, struct plan *plan) {
  struct work work = {.job = operation->grouping->job};
  const struct formulas *formulas = &operation->grouping->formulas;
  const uint64_t columns = work.job.key_count + work.job.accumulator_count + formulas->starts[formulas->count];
  plan->scratch_bytes = divide_scratch(&work, operation->grouping, NULL);
  plan->cost_ns += (work.job.rows + (uint64_t)work.job.room) * columns * ELEMENT_NS;
}
