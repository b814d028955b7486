#include "kernels/cpu/expression/select.h"

#include "kernels/arithmetic/elements.h"

#include <sys/param.h>

void select_places(struct machine *machine, const struct action *action, uint32_t *places) {
  struct run *run = machine->run;
  const uint32_t *keeps = machine_elements_of(machine, action), count = (uint32_t)machine_elements(machine);
  size_t kept = 0;
  for (uint32_t place = 0; place < count; place++) {
    places[kept] = place;
    kept += keeps[place] & 1;
  }
  machine->kept = kept;
  turn_await(&run->turn, machine->task);
  machine->kept_before = run->kept;
  run->kept += kept;
  turn_pass(&run->turn, machine->task);
}

static inline __attribute__((always_inline)) void gather(struct values from, const uint32_t *places, void *to,
                                                         size_t count, unsigned size) {
  for (size_t i = 0; i < count; i++)
    store_bits(to, size, i, load_bits(from.data, size, places[i] & from.mask));
}

void select_values(const struct machine *machine, const struct action *action) {
  const struct operand *output = &machine->run->evaluation->operands[action->place].operand;
  if (machine->kept_before >= output->count)
    return;
  const struct values from = machine->values[action->sources[0]];
  const uint32_t *places = machine->values[action->sources[1]].data;
  const size_t count = MIN(machine->kept, output->count - machine->kept_before);
  char *to = (char *)output->address + machine->kept_before * action->size;
  action->size == 4   ? gather(from, places, to, count, 4)
  : action->size == 8 ? gather(from, places, to, count, 8)
  : action->size == 1 ? gather(from, places, to, count, 1)
                      : gather(from, places, to, count, 2);
}

uint64_t select_finish(const struct run *run) {
  const struct expression *expression = run->evaluation->expression;
  uint64_t failure = 0;
  for (uint32_t place = expression->input_count; place < expression->input_count + expression->output_count; place++) {
    const struct operand *output = &run->evaluation->operands[place].operand;
    if (expression->ports[place].code == GPUPRIM_STEP_STORE_KEPT)
      store_bits(output->address, (unsigned)gpuprim_type_size(output->type), 0, run->kept);
    else if (run->kept > output->count)
      failure = EVALUATION_NO_ROOM + run->kept;
  }
  return failure;
}
