/* A handle is a descriptor. As on a GPU, new memory holds anything, and a mapping is of no use until it has access. */
#include "tests/emulator/virtual_memory.h"

#include <cuda.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GRANULE_BYTES = 2 << 20 };

static CUresult result_of(int failed) { return failed ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS; }
static void *pointer_to(CUdeviceptr address) { return (void *)address; } // NOLINT(performance-no-int-to-ptr)

CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *kind,
                                       CUmemAllocationGranularity_flags flags) {
  (void)kind, (void)flags;
  *bytes = GRANULE_BYTES;
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *kind,
                     unsigned long long flags) {
  if (!bytes || bytes % GRANULE_BYTES || flags ||
      kind->requestedHandleTypes != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
    return CUDA_ERROR_INVALID_VALUE;
  const int file = memfd_create("emulated-gpu", MFD_CLOEXEC);
  *handle = (CUmemGenericAllocationHandle)file;
  return result_of(pwrite(file, "dirt", 4, 0) < 0 || pwrite(file, "dirt", 4, (off_t)bytes - 4) < 0);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return result_of(close((int)handle)); }

CUresult cuMemExportToShareableHandle(void *shared, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type,
                                      unsigned long long flags) {
  (void)type, (void)flags;
  return result_of((*(int *)shared = dup((int)handle)) < 0);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shared,
                                        CUmemAllocationHandleType type) {
  (void)type;
  const int file = fcntl((int)(intptr_t)shared, F_DUPFD_CLOEXEC, 0);
  *handle = (CUmemGenericAllocationHandle)file;
  return result_of(file < 0);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr wanted,
                             unsigned long long flags) {
  (void)alignment, (void)wanted, (void)flags;
  void *range = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *address = (CUdeviceptr)range;
  return result_of(range == MAP_FAILED);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) { return result_of(munmap(pointer_to(address), bytes)); }

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return result_of(offset || flags || lseek((int)handle, 0, SEEK_END) != (off_t)bytes ||
                   mmap(pointer_to(address), bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, (int)handle, 0) == MAP_FAILED);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return result_of(mmap(pointer_to(address), bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
                   MAP_FAILED);
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count) {
  const int writes = access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ? PROT_WRITE : 0;
  return result_of(count != 1 || mprotect(pointer_to(address), bytes, PROT_READ | writes));
}

void *emulated_memory_function(const char *name) {
#define FIND(function)                                                                                                 \
  if (!strcmp(name, #function))                                                                                        \
  return (void *)function
  FIND(cuMemGetAllocationGranularity);
  FIND(cuMemCreate);
  FIND(cuMemRelease);
  FIND(cuMemExportToShareableHandle);
  FIND(cuMemImportFromShareableHandle);
  FIND(cuMemAddressReserve);
  FIND(cuMemAddressFree);
  FIND(cuMemSetAccess);
  return NULL;
}
