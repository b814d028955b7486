// The steps before and after those of every primitive.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_COMMON_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_COMMON_CUH

#include "kernels/cuda/primitives/kernel.cuh"

// `in` and `side` are the client's two lengths, or absent. Later kernels must agree on them, so they get a copy.
KERNEL(take_lengths) {
  if (threadIdx.x > 1)
    return;
  const column length = threadIdx.x ? job.side : job.in;
  const uint64_t most = threadIdx.x ? job.side_row_length : job.extent;
  column_put(&job.out, threadIdx.x, length.count ? clamped_length(length.format, column_get(&length, 0), most) : most);
}

// One thread. `count` holds the number of results.
KERNEL(check_room) {
  if (threadIdx.x)
    return;
  const uint64_t results = min(column_get(&job.count, 0), job.extent);
  if (results > job.out.count)
    *job.failure = PRIMITIVE_NO_ROOM + results;
}

static const uint64_t *take_lengths(Steps *steps, Job job) {
  job.in = steps_column(steps, ROLE_LENGTH);
  job.side = steps_column(steps, ROLE_SIDE_LENGTH);
  if (!job.in.type && !job.side.type)
    return nullptr;
  job.out = steps_scratch(steps, GPUPRIM_U64, 2);
  launch(steps, primitive_take_lengths, 1, 0, job);
  return static_cast<const uint64_t *>(job.out.address);
}

void take_steps(Steps *steps, primitive_kind kind, Job job) {
#define ROW(NAME, name, version) name##_steps,
  static void (*const table[])(Steps *, Job) = {PRIMITIVES(ROW)};
#undef ROW
  job.lengths = take_lengths(steps, job);
  table[kind](steps, job);
  if (job.count.type && job.out.count < job.extent && !job.truncate && kind != PRIMITIVE_JOIN) // it has its own
    launch(steps, primitive_check_room, 1, 0, job);
}

#endif
