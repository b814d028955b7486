// The kernels that every group-by needs.
#include "kernels/cuda/group/add.cuh"
#include "kernels/cuda/group/results.cuh"
#include "kernels/cuda/group/sample.cuh"
#include "kernels/cuda/group/slots.cuh"

GROUP_KERNEL(guess, guess)
GROUP_KERNEL(clear, clear<true>)
GROUP_KERNEL(add, add<true>)
GROUP_KERNEL(write, write_results)
