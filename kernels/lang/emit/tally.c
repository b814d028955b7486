/* A block's own copies of the arrays that its nest tallies (analysis/tallies.c), in dynamic shared memory.
 *
 *   copies = identity --> the block's tiles, with atomics on the copies --> one atomic for each element that changed
 *
 * The copies follow each other at multiples of 8 bytes. The launch gives room for the arrays' whole views. */
#include "kernels/lang/emit/emit.h"

/* clang-format off */
const char cuda_tally_prelude[] =
    "template <class T> FUNCTION T *take_copy(u64 *&room, u32 count, u32 thread, u32 team, T identity) {\n"
    "  T *copy = (T *)room;\n"
    "  room += (count * sizeof(T) + 7) / 8;\n"
    "  for (u32 i = thread; i < count; i += team) copy[i] = identity;\n"
    "  return copy;\n"
    "}\n"
    "template <class T> FUNCTION bool differs(T x, T y) {\n"
    "  u64 one = 0, other = 0;\n"
    "  memcpy(&one, &x, sizeof x), memcpy(&other, &y, sizeof y);\n"
    "  return one != other;\n"
    "}\n"
    /* A sum of 64 bits in shared memory would be a loop of swaps. Nobody sees a copy between these two. */
    "template <class T> FUNCTION void add_in_halves(T *at, T x) {\n"
    "  const u32 low = (u32)x, high = (u32)((u64)x >> 32) + (atomicAdd((u32 *)at, low) + low < low);\n"
    "  if (high) atomicAdd((u32 *)at + 1, high);\n"
    "}\n";
/* clang-format on */

bool is_tallied(const struct emitter *emitter, const struct variable *array) {
  for (uint32_t i = 0; emitter->tallies && i < emitter->phase->tallies.count; i++)
    if (array_of(emitter->phase->tallies.atomics[i]) == array)
      return true;
  return false;
}

struct value tally_function(const struct node *atomic) {
  const gpuprim_type type = array_of(atomic)->type;
  return atomic->combiner.op == GPUPRIM_SUM && (type == GPUPRIM_I64 || type == GPUPRIM_U64)
             ? text("add_in_halves<%s>", gpuprim_type_name(type))
             : text("shared_%s", combiner_name(atomic).text);
}

void open_tallies(struct emitter *emitter) {
  const struct tallies *tallies = &emitter->phase->tallies;
  line(emitter, "extern __shared__ u64 copies[];");
  line(emitter, "u64 *room = copies;");
  for (uint32_t i = 0; i < tallies->count; i++) {
    const struct variable *array = array_of(tallies->atomics[i]);
    const char *type = gpuprim_type_name(array->type);
    line(emitter, "u32 count%u = 1;", array->number);
    for (uint32_t dimension = 0; dimension < array->rank; dimension++)
      line(emitter, "count%u *= (u32)e%u_%u;", array->number, array->number, dimension);
    line(emitter, "%s *const copy%u = take_copy<%s>(room, count%u, thread, TEAM, %s);", type, array->number, type,
         array->number, identity_text(tallies->atomics[i]).text);
  }
  line(emitter, "BARRIER();");
}

void close_tallies(struct emitter *emitter) {
  const struct tallies *tallies = &emitter->phase->tallies;
  line(emitter, "BARRIER();");
  for (uint32_t i = 0; i < tallies->count; i++) {
    const struct node *atomic = tallies->atomics[i];
    const uint32_t number = array_of(atomic)->number;
    line(emitter, "for (u32 i = thread; i < count%u; i += TEAM)", number);
    line(emitter, "  if (differs<%s>(copy%u[i], %s)) ATOMIC(%s, p%u + i, copy%u[i]);",
         gpuprim_type_name(array_of(atomic)->type), number, identity_text(atomic).text, combiner_name(atomic).text,
         number, number);
  }
}
