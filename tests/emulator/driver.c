/* With virtual_memory.c, the libcuda.so.1 of a client that maps the emulated GPU's memory. All work is done at once.
 * It is compiled against CUDA's header, which the library is not, so it also checks the library's copy of the ABI. */
#include "tests/emulator/virtual_memory.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local unsigned contexts; /* on the thread's stack */

static CUresult in_context(void) { return contexts ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }
static char *pointer_to(CUdeviceptr address) { return (char *)address; } // NOLINT(performance-no-int-to-ptr)

CUresult cuInit(unsigned flags) { return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult error, const char **text) {
  return (void)error, *text = "an emulated error", CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int *count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return *device = ordinal, CUDA_SUCCESS; }

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  memcpy(uuid, EMULATED_UUID, sizeof *uuid); // NOLINT(bugprone-not-null-terminated-result)
  return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  static char primary;
  *context = (CUcontext)&primary;
  return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return contexts += context && !contexts, CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { return contexts += context != NULL, in_context(); }
CUresult cuCtxPopCurrent(CUcontext *context) { return *context = NULL, contexts--, CUDA_SUCCESS; }
CUresult cuCtxSynchronize(void) { return in_context(); }
CUresult cuStreamSynchronize(CUstream stream) { return (void)stream, in_context(); }

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  *(int *)value = 0;
  return address && attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { return *address = (CUdeviceptr)malloc(bytes), in_context(); }
CUresult cuMemFree(CUdeviceptr address) { return free(pointer_to(address)), in_context(); }

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return memcpy(pointer_to(to), pointer_to(from), bytes), in_context();
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return (void)stream, cuMemcpy(to, from, bytes);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream) {
  (void)stream;
  if (copy->srcMemoryType != CU_MEMORYTYPE_DEVICE || copy->dstMemoryType != CU_MEMORYTYPE_DEVICE ||
      copy->srcPitch < copy->WidthInBytes || copy->dstPitch < copy->WidthInBytes)
    return CUDA_ERROR_INVALID_VALUE;
  for (size_t row = 0; row < copy->Height; row++)
    cuMemcpy(copy->dstDevice + row * copy->dstPitch, copy->srcDevice + row * copy->srcPitch, copy->WidthInBytes);
  return in_context();
}
