/* Finds the arrays that a nest only tallies: it combines values into them by atomics of one kind, and never looks at
 * them. Atomics on one element take turns in the whole GPU, so where such arrays are small, each block gathers its
 * share in a copy in shared memory, and adds that when it ends. */
#include "kernels/lang/analysis/analyse.h"

enum {
  MOST_TALLY_BYTES = 32 << 10,
  LEAST_TALLY_THREADS = 128, /* smaller teams need more blocks to fill a GPU than a nest with tallies gets */
};

struct search {
  const struct node *first[LIMIT_PARAMETERS]; /* atomic on each array */
  uint32_t spoilt;                            /* a bit for each that is used in any other way */
};

static bool can_tally(const struct node *atomic) {
  const struct variable *array = array_of(atomic);
  return array->storage == STORAGE_PARAMETER && gpuprim_type_size(array->type) >= 4 && !atomic->type &&
         !atomic->combiner.reduces && atomic->combiner.op != SWAP && atomic->combiner.op != GPUPRIM_PROD;
}

static bool see_use(const struct node *node, void *context) {
  struct search *search = context;
  if (node->kind == NODE_ELEMENT && node->variable->storage == STORAGE_PARAMETER)
    search->spoilt |= 1U << node->variable->number;
  if (node->kind != NODE_COMBINE || !can_tally(node))
    return true;
  const struct node *target = node->operands[0], **first = &search->first[target->variable->number];
  *first = *first ? *first : node;
  search->spoilt |= (uint32_t)((*first)->combiner.op != node->combiner.op) << target->variable->number;
  for (uint32_t i = 0; i < target->variable->rank; i++)
    visit(target->operands[i], see_use, search);
  visit(node->operands[1], see_use, search);
  return false;
}

void find_tallies(const struct lang_kernel *kernel, struct phase *phase) {
  struct search search = {0};
  struct tallies *tallies = &phase->tallies;
  if (kernel->is_solver || !phase->level_count || phase->queue.count)
    return;
  visit(phase->body, see_use, &search);
  visit(phase->opening, see_use, &search);
  for (uint32_t i = 0; i < LIMIT_PARAMETERS && tallies->count < MAX_TALLIES; i++)
    if (search.first[i] && !(search.spoilt >> i & 1))
      tallies->atomics[tallies->count++] = search.first[i];
}

void bind_tallies(const struct lang_kernel *kernel, const struct phase *phase, const struct lang_argument *arguments,
                  struct lang_phase *bound) {
  if (!phase->tallies.count || !bound->proved || !bound->sized ||
      bound->block[0] * bound->block[1] * bound->block[2] < LEAST_TALLY_THREADS)
    return;
  uint64_t count = 0, size_bytes = 0;
  for (uint32_t i = 0; i < phase->tallies.count; i++) {
    const struct variable *array = array_of(phase->tallies.atomics[i]);
    const uint64_t elements = arguments[array->number].view_count;
    if (elements > MOST_TALLY_BYTES)
      return;
    count += elements;
    size_bytes += (elements * gpuprim_type_size(array->type) + 7) / 8 * 8;
  }
  if (size_bytes > MOST_TALLY_BYTES || kernel->shared_bytes + size_bytes > MAX_SHARED_BYTES)
    return;
  bound->tally_bytes = (uint32_t)size_bytes;
  if (bound->work.atomics * bound->iterations <= (double)(count * lang_blocks(bound)))
    bound->tally_bytes = 0;
}
