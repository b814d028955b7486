#include "kernels/cuda/expression/known_maps.h"

#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/evaluator.h"
#include "kernels/cuda/expression/lean_kernels.h"

#include <string.h>

enum { KNOWN_MAPS = 64, MOST_KEY_WORDS = 24, ALIGNMENT_BITS = 2 };
enum {
  STEP_NS = 80, /* of a tile, for each step */
  RUN_NS = 6,   /* and for each of a thread's runs, times what an element costs */
};

_Static_assert(1 << ALIGNMENT_BITS == RUN, "an operand's spacing depends on its first element's place in a run");
_Static_assert((MOST_KEY_WORDS - 3) * (ALIGNMENT_BITS + 1) <= 64, "the operands' places fill one word");

struct entry {
  uint64_t key[MOST_KEY_WORDS]; /* all that a map of one axis depends on. The first word is a serial, and so not 0. */
  struct known_map known;
};

/* Returns the bits in which it differed. */
static uint64_t exchange(uint64_t *word, uint64_t value) {
  const uint64_t difference = *word ^ value;
  *word = value;
  return difference;
}

struct known_map *known_map_of(const struct evaluation *evaluation, bool *is_known) {
  static struct entry entries[KNOWN_MAPS];
  static struct known_map passing;
  const struct expression *expression = evaluation->expression;
  const uint32_t operands = evaluation_operand_count(evaluation);
  *is_known = false;
  if (evaluation->rank != 1 || evaluation->length.type || 3 + operands + expression->scalar_count > MOST_KEY_WORDS)
    return &passing;
  struct entry *entry = &entries[(expression->serial + evaluation_elements(evaluation) % 61) % KNOWN_MAPS];
  uint64_t *word = entry->key, places = 0;
  uint64_t difference = exchange(word++, expression->serial);
  difference |= exchange(word++, evaluation_elements(evaluation));
  for (const struct evaluated *operand = evaluation->operands; operand < evaluation->operands + operands; operand++) {
    difference |= exchange(word++, (uint64_t)operand->strides[0]);
    places = (places << ALIGNMENT_BITS | (uint64_t)operand->first % RUN) << 1 | operand->operand.on_host;
  }
  difference |= exchange(word++, places);
  for (uint32_t i = 0; i < expression->scalar_count; i++)
    difference |= exchange(word++, evaluation->scalars[i]);
  *is_known = !difference;
  return &entry->known;
}

/* A block has too few warps to hide anything, so its time is the sum of its latencies. */
void known_map_finish(struct known_map *known, const struct evaluation *evaluation, size_t size_bytes) {
  static uint64_t stamps;
  const struct expression *expression = evaluation->expression;
  known->size_bytes = size_bytes;
  known->stamp = ++stamps;
  known->touches_host = map_touches_host(evaluation);
  known->tile_ns = (known->touches_host ? HOST_TRIP_NS : DEVICE_TRIP_NS) + (uint64_t)STEP_NS * expression->count +
                   (uint64_t)RUN_NS * (known->map.way == SMALL_LEAN ? LEAN_RUNS : MAP_RUNS) * expression->cost;
}

void known_map_plan(size_t size_bytes, uint64_t time_ns, struct plan *plan) {
  plan->merged_bytes = (uint32_t)size_bytes;
  plan->merged_ns = HOST_TRIP_NS + time_ns;
  plan->cost_ns = LAUNCH_NS + time_ns;
}

void known_map_write(const struct known_map *known, const struct evaluation *evaluation, void *to) {
  memcpy(to, &known->map, known->size_bytes);
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    const uint64_t origin = evaluator_origin(&evaluation->operands[place]);
    memcpy((char *)to + known_map_origin_offset(known, place), &origin, sizeof origin);
  }
}
