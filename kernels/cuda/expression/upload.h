/* The kernel that puts an interpreter's code into device memory, for C to launch. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_UPLOAD_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_UPLOAD_H

enum { UPLOAD_WORDS = 500, UPLOAD_THREADS = 512 };

struct upload {
  unsigned long long *to;
  unsigned count;
  unsigned long long words[UPLOAD_WORDS];
};

#ifdef __cplusplus
extern "C" {
#endif

extern const void *const upload_kernel;

#ifdef __cplusplus
}
#endif

#endif
