#include "kernels/cuda/small/primitives.h"

#include "kernels/cuda/device/state.h"
#include "kernels/cuda/device/tuning.h"
#include "kernels/primitive.h"

#include <string.h>
#include <sys/param.h>

enum {
  MOST_SELECTED_ELEMENTS = 16384,
  FEW_ROUND_NS = 700, /* of a round of merging, with FEW_MERGE_ITEMS for each thread and with MERGE_ITEMS */
  ROUND_NS = 2000,
};

static const struct column absent;

/* The bitonic network gives each row a power of two of threads. */
static bool fits_block(const struct operation *operation, uint32_t items) {
  const uint64_t rows = operation->primitive->settings.rows;
  uint64_t row_threads = 1;
  while (row_threads <= MERGED_THREADS && row_threads * items < operation->in.count / rows)
    row_threads *= 2;
  return rows <= MERGED_THREADS / row_threads;
}

/* Of each thread. Fewer end sooner. */
static uint32_t sort_items(const struct operation *operation) {
  return fits_block(operation, FEW_MERGE_ITEMS) ? FEW_MERGE_ITEMS : MERGE_ITEMS;
}

/* An order may hold a bad index. Without indices, the zeros and the NaNs among the greatest would not keep theirs. */
static bool is_plain_sort(const struct operation *operation) {
  const struct primitive *primitive = operation->primitive;
  if (primitive->kind == PRIMITIVE_TOP_K)
    return operation->out.count &&
           (primitive->side_out.type || gpuprim_type_class(operation->in.type) != GPUPRIM_FLOATING);
  return primitive->kind == PRIMITIVE_SORT || (primitive->kind == PRIMITIVE_ARGSORT && !primitive->side.type);
}

bool small_primitive_touches_host(const struct operation *operation) {
  const struct primitive *primitive = operation->primitive;
  return operation->in.on_host || operation->out.on_host || primitive->side.on_host || primitive->side_out.on_host ||
         primitive->count.on_host || primitive->length.on_host;
}

/* Returns 0 if it does not suit a block. */
static uint64_t time_ns(const struct operation *operation) {
  const struct primitive *primitive = operation->primitive;
  const uint64_t count = operation->in.count;
  const uint64_t trip_ns = small_primitive_touches_host(operation) ? HOST_TRIP_NS : DEVICE_TRIP_NS;
  if (primitive->kind == PRIMITIVE_SELECT) {
    const bool has_room = operation->out.count >= count || primitive->settings.truncate;
    return has_room && count <= MOST_SELECTED_ELEMENTS
               ? 2 * trip_ns * howmany(count, (uint64_t)MERGED_THREADS * SELECT_ITEMS)
               : 0;
  }
  if (!count || !is_plain_sort(operation) || !fits_block(operation, MERGE_ITEMS))
    return 0;
  const uint32_t items = sort_items(operation);
  const uint64_t rounds = 64 - (uint64_t)__builtin_clzll((count / primitive->settings.rows - 1) / items | 1);
  return 3 * trip_ns + rounds * (items == MERGE_ITEMS ? ROUND_NS : FEW_ROUND_NS);
}

bool small_primitive_plan(const struct operation *operation, struct plan *plan) {
  const uint64_t block_ns = time_ns(operation);
  if (!block_ns)
    return false;
  plan->merged_bytes = sizeof(struct small_primitive);
  plan->merged_ns = block_ns;
  plan->cost_ns = LAUNCH_NS + block_ns;
  return true;
}

static void write_sort(const struct operation *operation, struct small_primitive *small) {
  const struct primitive *primitive = operation->primitive;
  const uint32_t rows = (uint32_t)primitive->settings.rows;
  const bool gives_order = primitive->kind == PRIMITIVE_ARGSORT;
  struct merge_task *task = &small->sort;
  struct sorting *sorting = &task->sorting;
  sorting->keys = column_of(&operation->in);
  sorting->values = column_of(&primitive->side);
  sorting->keys_out = gives_order ? absent : column_of(&operation->out);
  sorting->values_out = column_of(gives_order ? &operation->out : &primitive->side_out);
  task->coding = coding_of(sorting->keys.format, primitive->settings.descending, sorting->values_out.type);
  small->sort_items = (uint16_t)sort_items(operation);
  small->record_bytes = (uint16_t)merge_record_bytes(sorting);
  task->rows.count = task->block_rows = rows;
  task->row_threads = howmany(small->extent, small->sort_items);
  task->kept = (uint32_t)operation->out.count / rows;
}

uint32_t small_primitive_write(const struct operation *operation, struct small_primitive *small) {
  const struct primitive *primitive = operation->primitive;
  memset(small, 0, sizeof *small);
  small->length = column_of(&primitive->length);
  small->extent = (uint32_t)(operation->in.count / primitive->settings.rows);
  if (primitive->kind != PRIMITIVE_SELECT) {
    write_sort(operation, small);
    return MERGED_THREADS * (small->sort_items + 1U) * small->record_bytes;
  }
  small->selection = (struct small_selection){column_of(&operation->in), column_of(&primitive->side),
                                              column_of(&operation->out), column_of(&primitive->count)};
  return MOST_SELECTED_ELEMENTS / (32 * SELECT_ITEMS) * sizeof(uint32_t); /* a count for each warp of each tile */
}
