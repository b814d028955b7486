#include "kernels/cpu/expression/count.h"

#include <string.h>
#include <sys/param.h>

/* After a task's own bins come one for the values that are no bin, and one for those that are not kept. */
enum { MOST_PRIVATE_BINS = 1 << 17, OTHER_BINS = 2 };

size_t count_plan(struct run *run, uint64_t task_elements) {
  const uint64_t bins = bins_of(run)->count;
  run->private_bins = bins <= MOST_PRIVATE_BINS && bins <= task_elements ? bins : 0;
  return (run->private_bins + OTHER_BINS) * sizeof(uint32_t);
}

void count_start(const struct machine *machine) {
  memset(machine->own, 0, (machine->run->private_bins + OTHER_BINS) * sizeof(uint32_t));
}

static void add_to_bin(const struct operand *bins, bool is_wide, uint64_t bin, uint32_t count) {
  if (is_wide)
    __atomic_fetch_add((uint64_t *)bins->address + bin, count, __ATOMIC_RELAXED);
  else
    __atomic_fetch_add((uint32_t *)bins->address + bin, count, __ATOMIC_RELAXED);
}

static inline __attribute__((always_inline)) void count_values(const struct machine *machine, struct values values,
                                                               struct values keeps, bool is_private) {
  const struct operand *output = bins_of(machine->run);
  const uint64_t bins = output->count;
  const size_t count = machine_elements(machine);
  const bool is_wide = gpuprim_type_size(output->type) == 8;
  uint32_t *own = (uint32_t *)machine->own;
  for (size_t i = 0; i < count; i++) {
    const uint64_t dropped = keeps.data ? ~((const uint32_t *)keeps.data)[i & keeps.mask] & 1 : 0;
    const uint64_t value = ((const uint64_t *)values.data)[i & values.mask] | -dropped; /* a branch would be a guess */
    if (is_private)
      own[MIN(value, bins) + dropped]++;
    else if (value < bins)
      add_to_bin(output, is_wide, value, 1);
    else
      own[dropped]++;
  }
}

void count_tile(const struct machine *machine, const struct action *action) {
  const struct values values = machine->values[action->sources[0]], none = {0};
  const struct values keeps = action->source_count > 1 ? machine->values[action->sources[1]] : none;
  if (machine->run->private_bins != bins_of(machine->run)->count)
    count_values(machine, values, keeps, false);
  else if (keeps.data)
    count_values(machine, values, keeps, true);
  else
    count_values(machine, values, none, true);
}

void count_finish(const struct machine *machine) {
  struct run *run = machine->run;
  const uint32_t *own = (const uint32_t *)machine->own;
  const bool is_wide = gpuprim_type_size(bins_of(run)->type) == 8;
  for (uint64_t bin = 0; bin < run->private_bins; bin++)
    if (own[bin])
      add_to_bin(bins_of(run), is_wide, bin, own[bin]);
  if (own[run->private_bins])
    atomic_store_explicit(&run->has_no_bin, true, memory_order_relaxed);
}
