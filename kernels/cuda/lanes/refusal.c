#include "kernels/cuda/lanes/refusal.h"

#include "kernels/expression/evaluation.h"
#include "kernels/primitive.h"

/* Such memory still holds what its last owner left, and launches that read it may be on the lane already. */
static cudaError_t zero_if_new(const struct operand *operand, cudaStream_t stream) {
  return operand->is_new ? cudaMemsetAsync(operand->address, 0, operand_bytes(operand), stream) : cudaSuccess;
}

cudaError_t cuda_refuse(struct operation *const *operations, uint32_t count, cudaError_t cause, cudaStream_t stream) {
  if (cuda_has_failed())
    return cause;
  for (uint32_t i = 0; i < count; i++) {
    struct operation *operation = operations[i];
    operation->failure = OPERATION_REFUSED | (uint32_t)cause;
    CUDA_TRY(zero_if_new(&operation->out, stream));
    if (operation->kind == OPERATION_PRIMITIVE) {
      CUDA_TRY(zero_if_new(&operation->primitive->side_out, stream));
      CUDA_TRY(zero_if_new(&operation->primitive->count, stream));
    }
    for (uint32_t k = 0; operation->kind == OPERATION_EVALUATE && k < evaluation_operand_count(operation->evaluation);
         k++)
      CUDA_TRY(zero_if_new(&operation->evaluation->operands[k].operand, stream));
  }
  return cudaSuccess;
}

void cuda_explain_refusal(uint32_t cause, struct error *error) {
  if (cause == cudaErrorMemoryAllocation)
    error_set(error, GPUPRIM_OUT_OF_MEMORY, "the device has no memory for the kernel's local variables");
  else
    error_set(error, GPUPRIM_SYSTEM_ERROR, "CUDA cannot launch the request: %s", cudaGetErrorString(cause));
}
