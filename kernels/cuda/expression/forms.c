#include "kernels/cuda/expression/forms.h"

#include "kernels/cuda/expression/lean_kernels.h"

static const struct cuda_form *const forms[EXPRESSION_HISTOGRAM + 1] = {
    [EXPRESSION_MAP] = &map_on_gpu,   [EXPRESSION_REDUCE] = &fold_on_gpu,   [EXPRESSION_ROWS] = &fold_on_gpu,
    [EXPRESSION_SCAN] = &scan_on_gpu, [EXPRESSION_SELECT] = &select_on_gpu, [EXPRESSION_HISTOGRAM] = &histogram_on_gpu,
};

static cudaError_t allow_shared_memory(const struct cuda *cuda, const void *kernel) {
  struct cudaFuncAttributes attributes;
  CUDA_TRY(cudaFuncGetAttributes(&attributes, kernel));
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              (int)(cuda->shared_bytes - attributes.sharedSizeBytes));
}

cudaError_t cuda_expression_open(struct cuda *cuda) {
  int shared_bytes;
  CUDA_TRY(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, cuda->options.device));
  cuda->shared_bytes = (uint32_t)shared_bytes;
  for (size_t form = 0; form < sizeof forms / sizeof(void *); form++)
    for (size_t i = 0; forms[form]->interpreted[i]; i++)
      CUDA_TRY(allow_shared_memory(cuda, forms[form]->interpreted[i]));
  for (size_t i = 0; i < sizeof lean_map_kernels / sizeof *lean_map_kernels; i++) {
    CUDA_TRY(allow_shared_memory(cuda, lean_map_kernels[i]));
    CUDA_TRY(allow_shared_memory(cuda, lean_fold_kernels[i]));
  }
  return cudaSuccess;
}

gpuprim_status cuda_expression_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                                    struct error *error) {
  return forms[operation->evaluation->expression->form]->plan(cuda, operation, plan, error);
}

void cuda_expression_emit(const struct recipe *recipe, FILE *source) {
  const union program_kind kind = {.variant = recipe->variant};
  evaluator_emit(recipe->expression, kind, source);
  forms[recipe->expression->form]->emit(recipe->expression, kind.of_form, source);
}

cudaError_t cuda_expression_load(const struct cuda *cuda, const struct recipe *recipe, const void *image,
                                 struct cuda_program **program) {
  const union program_kind kind = {.variant = recipe->variant};
  CUDA_TRY(cuda_program_open(image, kind.kernels, program));
  for (unsigned i = 0; i < kind.kernels; i++) {
    char name[24];
    snprintf(name, sizeof name, "kernel%u", i);
    CUDA_TRY(cuda_program_add(*program, name));
    CUDA_TRY(allow_shared_memory(cuda, (*program)->kernels[i]));
  }
  return cudaSuccess;
}

cudaError_t cuda_expression_launch(const struct operation *operation, uint32_t index, struct place *place) {
  return forms[operation->evaluation->expression->form]->launch(operation, index, place);
}
