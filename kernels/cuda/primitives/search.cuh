// A binary search for each element.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_SEARCH_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_SEARCH_CUH

#include "kernels/cuda/primitives/sorting.cuh"

// Each load waits for the one before, so a thread takes only one element.
KERNEL(search) {
  const uint64_t index = grid_thread();
  if (index >= length_of(job))
    return;
  const uint64_t first = side_row_start(job, index), end = first + (job.lengths ? job.lengths[1] : job.side_row_length);
  with_type(job.in.type, [&](format format, auto) {
    const uint64_t bits = load_bits(job.in.address, format.size, index);
    column_put(&job.out, index, count_before(format, job.side.address, first, end, bits, job.right));
  });
}

// The same, where `side` has another type than `in`.
KERNEL(search_mixed) {
  const uint64_t index = grid_thread();
  if (index >= length_of(job))
    return;
  const uint64_t first = side_row_start(job, index), end = first + (job.lengths ? job.lengths[1] : job.side_row_length);
  const exact value = exact_of(job.in.format, column_get(&job.in, index));
  with_type(job.side.type, [&](format format, auto) {
    column_put(&job.out, index, count_before_exact(format, job.side.address, first, end, value, job.right));
  });
}

static void search_by_warps(Steps *steps, const Job &job) {
  const uint64_t bytes = job.side.count * job.side.format.size;
  const bool is_large = bytes > MOST_TREELESS_BYTES;
  const uint32_t tree_bytes = is_large || bytes < LEAST_TREELESS_BYTES ? SEARCH_TREE_BYTES : 0;
  const search_task task = {job.in,
                            job.side,
                            job.out,
                            coding_of(job.in.format, false, true),
                            rows_of(job.in, 1, job.lengths),
                            rows_of(job.side, 1, job.lengths ? job.lengths + 1 : nullptr),
                            job.right,
                            tree_bytes / (job.in.format.size == 8 ? 8 : 4)};
  const uint64_t tiles = divide_up(job.extent, SEARCH_TILE),
                 blocks = (is_large ? LARGE_SEARCH_BLOCKS : SEARCH_BLOCKS) + tiles / SEARCH_BLOCK_TILES;
  steps_launch_task(steps, search_kernel_of(job.in.format), tiles < blocks ? tiles : blocks, COUNT_THREADS, tree_bytes,
                    &task);
}

STEPS(search) {
  steps_jump(steps, job.extent * halvings(job.side.count));
  if (job.side.type == job.in.type && job.rows == 1 && job.extent <= INT32_MAX && job.side.count <= INT32_MAX)
    return search_by_warps(steps, job);
  launch(steps, job.side.type == job.in.type ? primitive_search : primitive_search_mixed,
         divide_up(job.extent, PRIMITIVE_THREADS), 0, job);
}

#endif
