/* The kernel of reductions and rows that is built ahead, for C to launch. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_INTERPRETED_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_INTERPRETED_H

#ifdef __cplusplus
extern "C" {
#endif

extern const void *const fold_kernels[2]; /* it, and NULL */

#ifdef __cplusplus
}
#endif

#endif
