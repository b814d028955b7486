// The primitives that put elements in order.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_SORT_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_SORT_CUH

#include "kernels/cuda/primitives/sorting.cuh"

static sorting sorting_of(const Job &job, column values, column keys_out, column values_out) {
  return {job.in, values, keys_out, values_out, job.rows, job.lengths, job.descending};
}

STEPS(sort) {
  const sorting sorting = sorting_of(job, job.side, job.out, job.side_out);
  steps_sort(steps, &sorting);
}

// `out` gets the elements that the indices in `side` name, and `side_out` their places. A bad index counts as 0.
KERNEL(follow_order) {
  const uint64_t length = length_of(job), row_length = job.rows > 1 ? job.row_length : length;
  for (uint64_t tile = blockIdx.x; tile * PRIMITIVE_TILE < length; tile += gridDim.x) {
    const Items items(length, tile);
    Bits places = load(job.side, items), sources;
    bool bad = false;
    EACH_ITEM (item) {
      const uint64_t place = place_of(job.side.format, places.of[item], row_length);
      bad |= place >= row_length;
      places.of[item] = place < row_length ? place : 0;
      sources.of[item] = items.has(item) ? side_row_start(job, items[item]) + places.of[item] : NOWHERE;
    }
    store(job.out, items, load_at(job.in, sources));
    store(job.side_out, items, places);
    if (bad)
      *job.failure = PRIMITIVE_BAD_INDEX;
  }
}

STEPS(argsort) {
  sorting sorting = sorting_of(job, ABSENT, ABSENT, job.out);
  if (job.side.type) {
    const uint64_t tiles = divide_up(job.extent, PRIMITIVE_TILE);
    job.out = sorting.keys = steps_scratch(steps, job.in.type, job.extent);
    job.side_out = sorting.values = steps_scratch(steps, GPUPRIM_U32, job.extent);
    steps_jump(steps, job.extent);
    launch(steps, primitive_follow_order, tiles < COUNT_PIECES ? tiles : uint64_t(COUNT_PIECES), 0, job);
  }
  steps_sort(steps, &sorting);
}

static partition_task partition_of(const Job &job) {
  partition_task task = {};
  task.in = job.in;
  task.out = job.out;
  task.indices = job.side_out;
  task.rows = rows_of(job.in, job.rows, job.lengths);
  task.kept = uint32_t(job.out.count / job.rows);
  task.descending = job.descending;
  return task;
}

STEPS(partition) {
  partition_task task = partition_of(job);
  task.kth = uint32_t(steps_settings(steps)->kth);
  if (job.extent)
    partition_rows(steps, task);
}

// The candidates start as zeros, since a client that changes its elements meanwhile can leave some unwritten.
STEPS(top_k) {
  partition_task task = partition_of(job);
  const column indices = job.side_out.type ? job.side_out : steps_scratch(steps, GPUPRIM_U32, job.out.count);
  sorting sorting = sorting_of(job, ABSENT, job.out, indices);
  if (!task.kept || sort_on_chip(steps, sorting, 0, task.kept))
    return;
  task.out = sorting.keys = steps_zeros(steps, job.in.type, job.out.count);
  task.indices = sorting.values = steps_zeros(steps, GPUPRIM_U32, job.out.count);
  task.kth = task.kept - 1;
  task.any_order = true;
  partition_rows(steps, task);
  steps_sort(steps, &sorting);
}

#endif
