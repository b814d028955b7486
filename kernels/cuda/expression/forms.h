/* Expressions on the GPU. Each form has a row of functions, and forms.c has the table of those. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_FORMS_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_FORMS_H

#include "kernels/cuda/device/program.h"
#include "kernels/cuda/expression/source.h"

struct cuda_form {
  /* Its kernels that are built ahead, and then NULL. They are allowed all the shared memory that the GPU has. */
  const void *const *interpreted;
  /* The operands have no addresses yet. It calls evaluator_plan. */
  gpuprim_status (*plan)(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                         struct error *error);
  /* Sets place->host->failures[index] from the device, if the evaluation fails. */
  cudaError_t (*launch)(const struct operation *operation, uint32_t index, struct place *place);
  /* Writes the text of its headers, and an EXPRESSION_KERNEL with gpuprim::fused::Compiled<RUNS> for each of kernel0,
   * kernel1... Before it come device/tuning.h, device/arithmetic.cuh, tile.cuh and all that those include. */
  void (*emit)(const struct expression *expression, uint32_t variant, FILE *source);
};

extern const struct cuda_form map_on_gpu, fold_on_gpu, scan_on_gpu, select_on_gpu, histogram_on_gpu;

/* The expressions' part of the functions in kernels/backend.h. */
cudaError_t cuda_expression_open(struct cuda *cuda);
gpuprim_status cuda_expression_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                                    struct error *error);
void cuda_expression_emit(const struct recipe *recipe, FILE *source);
cudaError_t cuda_expression_load(const struct cuda *cuda, const struct recipe *recipe, const void *image,
                                 struct cuda_program **program);
cudaError_t cuda_expression_launch(const struct operation *operation, uint32_t index, struct place *place);

#endif
