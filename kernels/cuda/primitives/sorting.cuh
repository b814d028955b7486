// The steps of a sort and of a partition, for any primitive that needs one. Their kernels are in kernels/cuda/sort.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_SORTING_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_SORTING_CUH

#include "kernels/cuda/primitives/kernel.cuh"
#include "kernels/cuda/sort/tasks.h"

static sort_rows rows_of(const column &keys, uint64_t rows, const uint64_t *length) {
  return {uint32_t(rows), uint32_t(keys.count / rows), length};
}

static coding coding_for(const sorting &sorting) {
  return coding_of(sorting.keys.format, sorting.descending, sorting.values_out.type);
}

static uint64_t counting_blocks(sort_rows rows) {
  const uint64_t pieces = rows.count * divide_up(rows.room, LEAST_PIECE);
  return pieces < COUNT_PIECES ? pieces : uint64_t(COUNT_PIECES);
}

// Writes `kept` results of each row, after its first `skipped`. It does nothing and returns false if a row does not
// fit.
static bool sort_on_chip(Steps *steps, const sorting &sorting, uint64_t skipped, uint64_t kept) {
  merge_task task = {};
  task.sorting = sorting;
  task.coding = coding_for(sorting);
  task.rows = rows_of(sorting.keys, sorting.rows, sorting.length);
  task.skipped = uint32_t(skipped);
  task.kept = uint32_t(kept);
  const merge_shape shape = merge_shape_of(&task);
  task.row_threads = uint32_t(divide_up(task.rows.room, shape.items));
  task.block_rows = task.row_threads < MERGE_THREADS ? MERGE_THREADS / task.row_threads : 1;
  const uint64_t threads = divide_up(task.block_rows * task.row_threads, WORD_BITS) * WORD_BITS;
  if (threads > MOST_MERGE_THREADS || threads * shape.shared_bytes > steps_shared_bytes(steps))
    return false;
  steps_move(steps, sorting.keys.count * shape.shared_bytes / shape.items * halvings(task.rows.room));
  steps_launch_task(steps, shape.kernel, divide_up(sorting.rows, task.block_rows), unsigned(threads),
                    threads * shape.shared_bytes, &task);
  return true;
}

static void sort_by_digits(Steps *steps, const sorting &sorting) {
  const auto word_size = [](const column &of) { return of.format.size == 8 ? 8U : 4U; };
  const radix_shape shape =
      radix_shape_of(word_size(sorting.keys), sorting.values_out.type ? word_size(sorting.values) : 0);
  radix_task task = {};
  task.sorting = sorting;
  task.rows = rows_of(sorting.keys, sorting.rows, sorting.length);
  task.coding = coding_for(sorting);
  task.tile = shape.tile;
  task.digits = sorting.keys.format.size + (sorting.keys.format.size == 1 && sorting.values.type);
  const uint64_t count = sorting.keys.count, tiles = sorting.rows * divide_up(task.rows.room, shape.tile);
  for (int i = 0; i < 2; i++) {
    task.keys[i] = steps_scratch(steps, GPUPRIM_U8, count * shape.key_size).address;
    task.values[i] = steps_scratch(steps, GPUPRIM_U8, count * shape.value_size).address;
    set(task.boards[i], steps_scratch(steps, GPUPRIM_U32, tiles * DIGIT_VALUES));
  }
  const uint64_t counts = sorting.rows * task.digits * DIGIT_VALUES;
  set(task.counts, steps_scratch(steps, GPUPRIM_U32, counts + sizeof(radix_state) / sizeof(uint32_t)));
  task.state = task.counts ? reinterpret_cast<radix_state *>(task.counts + counts) : nullptr;

  steps_move(steps, 3 * count * (shape.key_size + shape.value_size) * task.digits);
  steps_launch_overlapping(steps, radix_clear_kernel, sorting.rows * task.digits, DIGIT_VALUES, 0, &task);
  steps_launch_overlapping(steps, shape.count, counting_blocks(task.rows), COUNT_THREADS, 0, &task);
  const uint64_t blocks = divide_up(tiles, RADIX_BLOCK_TILES) + RADIX_SPARE_BLOCKS;
  for (; task.digit < task.digits; task.digit++)
    steps_launch_overlapping(steps, shape.pass, tiles < blocks ? tiles : blocks, shape.threads, shape.shared_bytes,
                             &task);
}

void steps_sort(Steps *steps, const sorting *sorting) {
  if (sorting->keys.count && !sort_on_chip(steps, *sorting, 0, sorting->keys.count / sorting->rows))
    sort_by_digits(steps, *sorting);
}

// A short row's pivot comes from a sort, and a long one's bit by bit.
static void find_pivots(Steps *steps, partition_task *task) {
  const uint64_t rows = task->rows.count;
  task->pivot_elements = steps_scratch(steps, task->in.type, rows);
  if (sort_on_chip(steps, {task->in, ABSENT, task->pivot_elements, ABSENT, rows, task->rows.length, task->descending},
                   task->kth, 1))
    return;
  set(task->buckets, steps_zeros(steps, GPUPRIM_U8, rows * (BUCKETS * sizeof(uint32_t) + sizeof(pivot))));
  task->pivots = task->buckets ? reinterpret_cast<pivot *>(task->buckets + rows * BUCKETS) : nullptr;
  for (task->shift = 8 * task->in.format.size; task->shift;) {
    task->shift = task->shift > BUCKET_BITS ? task->shift - BUCKET_BITS : 0;
    steps_move(steps, task->in.count * task->in.format.size);
    steps_launch_task(steps, partition_kernels_of(task->in.format.size).narrow, counting_blocks(task->rows),
                      COUNT_THREADS, 0, task);
  }
}

// The task has its columns, its rows and its settings. `in` is not empty.
static void partition_rows(Steps *steps, partition_task task) {
  const partition_kernels kernels = partition_kernels_of(task.in.format.size);
  const uint64_t rows = task.rows.count, chunks = divide_up(task.rows.room, LEAST_CHUNK);
  task.chunks = uint32_t(chunks < MOST_CHUNKS ? chunks : uint64_t(MOST_CHUNKS));
  const uint64_t blocks = divide_up(rows * task.chunks, COUNT_THREADS / WORD_BITS);
  task.coding = coding_of(task.in.format, task.descending, true);
  find_pivots(steps, &task);
  if (task.chunks > 1) {
    set(task.tallies, steps_scratch(steps, GPUPRIM_U64, rows * (task.chunks + 1)));
    steps_launch_task(steps, kernels.tally, blocks, COUNT_THREADS, 0, &task);
    steps_launch_task(steps, kernels.sum, rows, COUNT_THREADS, 0, &task);
  }
  steps_move(steps, task.in.count * task.in.format.size);
  steps_launch_task(steps, kernels.move, blocks, COUNT_THREADS, 0, &task);
}

#endif
