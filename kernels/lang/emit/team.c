/* A team as a CUDA block: its launch context, its shared memory, and the policies of its threads loops.
 *
 * Under every policy, iteration k of a loop that `width` threads share goes to thread k % width. The policies differ in
 * where a thread finds its index and the width, and in whether it loops. */
#include "kernels/lang/emit/emit.h"

enum {
  MOST_COPIES = 8,      /* of a body, by unrolling rounds */
  MOST_OWN_BYTES = 256, /* of a shared array, in a thread's registers */
};

static void cache(struct emitter *emitter, const char *member, const char *source, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    line(emitter, "context.%s.%c = hold(%s.%c);", member, "xyz"[i], source, "xyz"[i]);
}

/* "threadIdx.x" and its kin, from where the policy reads them. */
static struct value thread_index(const struct emitter *emitter, uint32_t dimension) {
  const bool cached = emitter->variant.cache_thread_idx && emitter->variant.policy != GPUPRIM_LOOP;
  if (emitter->team.size[dimension] == 1)
    return text("0");
  if (in_solver(emitter)) {
    const uint32_t *size = emitter->team.size, stride = (dimension > 0 ? size[0] : 1) * (dimension > 1 ? size[1] : 1);
    return text("(thread / %u %% %u)", stride, size[dimension]);
  }
  return text("%s.%c", cached ? "context.thread_idx" : "threadIdx", "xyz"[dimension]);
}

static struct value team_size(const struct emitter *emitter, uint32_t dimension) {
  const gpuprim_policy policy = emitter->variant.policy;
  if (policy != GPUPRIM_LOOP && policy != GPUPRIM_CACHED)
    return text("%u", emitter->team.size[dimension]);
  return text("%s.%c", policy == GPUPRIM_CACHED ? "context.block_dim" : "blockDim", "xyz"[dimension]);
}

/* The dimensions from `first` to `last` as one. */
static void emit_flat(struct emitter *emitter, uint32_t first, uint32_t last, struct value *index,
                      struct value *width) {
  while (last > first && emitter->team.size[last] == 1)
    last--;
  *index = thread_index(emitter, last);
  *width = team_size(emitter, last);
  while (last-- > first) {
    const struct value size = team_size(emitter, last);
    *index = define(emitter, GPUPRIM_U32, "%s * %s + %s", index->text, size.text, thread_index(emitter, last).text);
    *width = define(emitter, GPUPRIM_U32, "%s * %s", width->text, size.text);
  }
}

void emit_context(struct emitter *emitter) {
  const union variant variant = emitter->variant;
  if (emitter->region != REGION_TEAM || in_solver(emitter)) {
    line(emitter, "const u32 thread = threadIdx.x;");
    return;
  }
  if (variant.cache_thread_idx || variant.cache_block_dim || variant.cache_block_idx || variant.cache_grid_dim)
    line(emitter, "struct { struct { u32 x, y, z; } thread_idx, block_dim, block_idx, grid_dim; } context;");
  cache(emitter, "thread_idx", "threadIdx", variant.cache_thread_idx ? 3 : 0);
  cache(emitter, "block_dim", "blockDim", variant.cache_block_dim ? 3 : 0);
  cache(emitter, "block_idx", "blockIdx", variant.cache_block_idx);
  cache(emitter, "grid_dim", "gridDim", variant.cache_grid_dim);
  if (variant.cache_block_idx)
    line(emitter, "block = context.block_idx.x;");
  if (variant.cache_grid_dim)
    line(emitter, "blocks = context.grid_dim.x;");
  struct value index, width;
  emit_flat(emitter, 0, 2, &index, &width);
  line(emitter, "const u32 thread = %s;", index.text);
}

/* How many iterations a thread takes at most if that is small and the policy uses it, or else 0 for a strided loop. */
static uint32_t count_rounds(const struct emitter *emitter, const struct counter *counter) {
  if (emitter->variant.policy != GPUPRIM_AUTO_POLICY)
    return emitter->variant.policy == GPUPRIM_DIRECT;
  const uint32_t width = team_width(&emitter->team, counter), rounds = (counter->most_trips + width - 1) / width;
  return emitter->proved && rounds * (uint64_t)emitter->copies <= MOST_COPIES ? rounds : 0;
}

struct stride {
  const struct node *loop;
  const struct level *level;
  struct value k, width;
};

static void open_batch(struct emitter *emitter, const void *context) {
  const struct stride *stride = context;
  line(emitter, "_Pragma(\"unroll\") for (int u = 0; u < %u; u++) {", stride->loop->counter->batch.size);
  emit_index(emitter, stride->loop, stride->level, text("(%s + u * %s)", stride->k.text, stride->width.text).text);
}

/* The default policy runs whole batches first. */
static void emit_strided(struct emitter *emitter, const struct stride *stride, struct value index) {
  const struct node *loop = stride->loop;
  const struct batch *batch = &loop->counter->batch;
  const char *k = stride->k.text, *width = stride->width.text, *count = stride->level->count.text;
  const bool polls = needs_poll(emitter, loop);
  line(emitter, "%s %s = %s;", gpuprim_type_name(stride->level->type), k, index.text);
  if (emitter->variant.policy == GPUPRIM_AUTO_POLICY && emitter->proved && !polls && batch->size > 1 &&
      !loop->counter->dimension) {
    line(emitter, "for (; %s + %u * %s < %s; %s += %u * %s) {", k, batch->size - 1, width, count, k, batch->size,
         width);
    emit_early_loads(emitter, batch, open_batch, stride);
    open_batch(emitter, stride);
    emit_loop_body(emitter, loop, false);
    emitter->early = false;
    line(emitter, "}");
    line(emitter, "}");
  }
  line(emitter, "for (; %s < %s; %s += %s) {", k, count, k, width);
  /* Or a compiler keeps whole shared tables in registers for the sake of a few rounds, and few teams fit. */
  if (emitter->variant.policy == GPUPRIM_AUTO_POLICY)
    line(emitter, "FORGET();");
  emit_index(emitter, loop, stride->level, k);
  emit_loop_body(emitter, loop, polls);
  line(emitter, "}");
}

void emit_spread(struct emitter *emitter, const struct node *loop, const struct level *level) {
  const struct counter *counter = loop->counter;
  const char *type = gpuprim_type_name(level->type);
  const uint32_t rounds = count_rounds(emitter, counter), outer_copies = emitter->copies;
  const struct value k = text("k%u", emitter->name_count++);
  struct value index, width;
  emit_flat(emitter, counter->dimension, counter->spans ? 2 : counter->dimension, &index, &width);
  if (!rounds) {
    emit_strided(emitter, &(struct stride){loop, level, k, text("(i32)%s", width.text)}, index);
    return;
  }
  /* Where the threads and the trips agree, a compiler would not know that the guard always holds. */
  const bool full = has_fixed_trips(counter) && counter->most_trips > 1 &&
                    counter->most_trips == rounds * team_width(&emitter->team, counter) && emitter->proved;
  if (rounds > 1) {
    line(emitter, "_Pragma(\"unroll\") for (int turn = 0; turn < %u; turn++) {", rounds);
    line(emitter, "const %s %s = (i32)%s + turn * (i32)%s;", type, k.text, index.text, width.text);
  } else {
    line(emitter, "const %s %s = %s;", type, k.text, index.text);
  }
  if (full)
    line(emitter, "{");
  else
    line(emitter, "if (%s < %s) {", k.text, level->count.text);
  emit_index(emitter, loop, level, k.text);
  emitter->copies *= rounds;
  emit_loop_body(emitter, loop, needs_poll(emitter, loop));
  emitter->copies = outer_copies;
  line(emitter, "}");
  if (rounds > 1)
    line(emitter, "}");
}

static bool declares_shared(const struct node *node) {
  return node && node->kind == NODE_DECLARE && node->variable->storage == STORAGE_SHARED;
}

static uint32_t count_from(const struct variable *array, uint32_t dimension) {
  uint32_t count = array->count;
  for (uint32_t i = 0; i < dimension; i++)
    count /= (uint32_t)array->extents[i]->bits;
  return count;
}

uint32_t count_owning_indices(const struct emitter *emitter, const struct variable *array) {
  if (emitter->target != LANG_CUDA || array->storage != STORAGE_SHARED || array->pooled ||
      count_from(array, array->owner_count) * gpuprim_type_size(array->type) > MOST_OWN_BYTES)
    return 0;
  for (uint32_t i = 0; i < array->owner_count; i++)
    if (array->owners[i]->most_trips > team_width(&emitter->team, array->owners[i]))
      return 0;
  return array->owner_count;
}

/* The first barrier is for threads that still read what an earlier iteration left there. */
const struct node *emit_shared(struct emitter *emitter, const struct node *first) {
  const struct node *last = first;
  bool zeroed = false;
  line(emitter, emitter->inside_loop ? "BARRIER();" : "if (!once) BARRIER();");
  for (const struct node *node = first; declares_shared(node); last = node, node = node->next) {
    const struct variable *array = node->variable;
    const char *type = element_type_name(array->type);
    const uint32_t owning = count_owning_indices(emitter, array);
    if (owning)
      line(emitter, "%s p%u[%u] = {0};", type, array->number, count_from(array, owning));
    else
      emit_shared_array(emitter, array);
    /* Where a thread looks at the clock, it may stop before it has filled its share. */
    if (!owning && !(array->filled && emitter->proved && !emitter->inside_polled)) {
      line(emitter, "ZERO(p%u, %u);", array->number, array_bytes(array));
      zeroed = true;
    }
  }
  if (zeroed)
    line(emitter, "BARRIER();");
  return last;
}
