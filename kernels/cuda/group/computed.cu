// The first pass, where it computes some of its columns.
#include "kernels/cuda/group/add.cuh"

namespace {

INLINED void add_computed(const Task &task, State &state, u32 block) { add<true, true>(task, state, block); }

} // namespace

GROUP_KERNEL(add_computed, add_computed)
