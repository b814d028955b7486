// CUB selects, by flags of one byte. It would take the time of the whole room, so with a length the kept elements are
// written as the starts of runs are.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_SELECT_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_SELECT_CUH

#include "kernels/cuda/primitives/convert.cuh"
#include "kernels/cuda/primitives/runs.cuh"

KERNEL(select_few) {
  find_and_write(job, [&](unsigned origin, unsigned length) {
    return vote_on(job.side, origin, length, [](uint64_t flag, uint64_t) { return flag != 0; });
  });
}

// A byte for each element of `in`, also past the length: whether it is not zero.
KERNEL(mark_flags) {
  Bits marks = load(job.in, Items(length_of(job)));
  EACH_ITEM (item)
    marks.of[item] = is_nonzero(job.in.format, marks.of[item]);
  store(job.out, Items(job.extent), marks);
}

static const uint8_t *mark_flags(Steps *steps, Job job) {
  if (job.side.format.size == 1 && !steps_has(steps, ROLE_LENGTH))
    return static_cast<const uint8_t *>(job.side.address);
  job.in = job.side;
  job.out = steps_scratch(steps, GPUPRIM_U8, job.extent);
  pass(steps, primitive_mark_flags, job);
  return static_cast<const uint8_t *>(job.out.address);
}

STEPS(select) {
  if (steps_has(steps, ROLE_LENGTH) && job.extent <= INT32_MAX)
    pass_with_board(steps, primitive_select_few, job);
  else if (job.extent)
    steps_select(steps, &job, mark_flags(steps, job));
  else
    convert_all(steps, steps_zeros(steps, GPUPRIM_U8, 1), job.count);
}

#endif
