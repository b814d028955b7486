#include "kernels/cuda/program.h"

#include "kernels/cuda/state.h"

#include <stdlib.h>

cudaError_t cuda_program_open(const void *cubin, size_t capacity, struct cuda_program **program) {
  if (!(*program = calloc(1, sizeof **program + capacity * sizeof(cudaKernel_t))))
    return cudaErrorMemoryAllocation;
  return cudaLibraryLoadData(&(*program)->library, cubin, NULL, NULL, 0, NULL, NULL, 0);
}

cudaError_t cuda_program_add(struct cuda_program *program, const char *name) {
  cudaKernel_t *kernel = &program->kernels[program->count++];
  CUDA_TRY(cudaLibraryGetKernel(kernel, program->library, name));
  return cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, *kernel);
}

void cuda_program_free(struct cuda_program *program) {
  if (program && program->library)
    cudaLibraryUnload(program->library);
  free(program);
}
