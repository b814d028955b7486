// out[i] = in[side[i]], within each row.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_GATHER_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_GATHER_CUH

#include "kernels/cuda/primitives/indexed.cuh"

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

STEPS(gather) {
  if (!job.extent)
    return;
  const Walk walk(steps, job, ROLE_IN, ROLE_OUT);
  Indexed task;
  steps_jump(steps, walk.count());
  walk.launch(steps, gather_kernels, task);
}

#endif
