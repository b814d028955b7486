// out[i] = in[side[i]], within each row.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_GATHER_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_GATHER_CUH

#include "kernels/cuda/primitives/long_rows.cuh"

INDEXED_KERNEL(gather, Indexed) {
  each_jump<Offset>(task, false, [&](const Jumps<Offset> &jumps) {
    with_element(task.size, [&](auto zero) {
      using Element = decltype(zero);
      Element values[JUMPS] = {};
      EACH_JUMP(k)
      if (jumps.is_good[k])
        values[k] = static_cast<const Element *>(task.table)[jumps.table[k]];
      EACH_JUMP(k)
      if (jumps.exists[k])
        static_cast<Element *>(task.plain)[jumps.plain[k]] = values[k];
    });
  });
}

extern "C" __global__
__launch_bounds__(PRIMITIVE_THREADS) void primitive_gather_long_rows(const __grid_constant__ Indexed task) {
  gpuprim::await_earlier_kernel();
  move_long_rows<true>(task, [](uint64_t, int64_t) { return true; });
}

STEPS(gather) {
  if (!job.extent)
    return;
  const Walk walk(steps, job, ROLE_IN, ROLE_OUT);
  Indexed task;
  steps_jump(steps, walk.count());
  if (has_long_rows(walk))
    launch_long_rows(steps, walk, primitive_gather_long_rows, task);
  else
    walk.launch(steps, gather_kernels, task);
}

#endif
