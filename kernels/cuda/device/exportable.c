#include "kernels/cuda/device/exportable.h"

#include "kernels/cuda/device/device.h"
#include "kernels/cuda/device/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define CALLS(X)                                                                                                       \
  X(cuMemGetAllocationGranularity)                                                                                     \
  X(cuMemCreate)                                                                                                       \
  X(cuMemRelease)                                                                                                      \
  X(cuMemExportToShareableHandle)                                                                                      \
  X(cuMemImportFromShareableHandle)                                                                                    \
  X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)
#define MEMBER(name) PFN_##name##_v10020 name;
#define FIND(name) found &= !!(driver.name = cuda_driver_function(#name, 10020));

static struct { CALLS(MEMBER) } driver;

static CUmemAllocationProp kind_on(const struct cuda *cuda) {
  return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                               .location = {CU_MEM_LOCATION_TYPE_DEVICE, cuda->options.device}};
}

void cuda_exportable_open(struct cuda *cuda) {
  bool found = true;
  CALLS(FIND)
  const CUmemAllocationProp kind = kind_on(cuda);
  size_t granule_bytes;
  if (found && !driver.cuMemGetAllocationGranularity(&granule_bytes, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM))
    cuda->backend.device.granule_bytes = granule_bytes;
}

/* The mapping holds the memory from here on, so the handle is released. The runtime numbers its errors as the driver
 * does. */
static cudaError_t map(const struct cuda *cuda, CUmemGenericAllocationHandle handle, struct exportable *memory) {
  const CUmemAccessDesc access = {kind_on(cuda).location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const size_t size_bytes = memory->size_bytes;
  CUdeviceptr address = 0;
  CUresult result = driver.cuMemAddressReserve(&address, size_bytes, 0, 0, 0);
  if (!result) {
    if (!(result = driver.cuMemMap(address, size_bytes, 0, handle, 0)) &&
        (result = driver.cuMemSetAccess(address, size_bytes, &access, 1)))
      driver.cuMemUnmap(address, size_bytes);
    if (result)
      driver.cuMemAddressFree(address, size_bytes);
  }
  driver.cuMemRelease(handle);
  memory->address = result ? NULL : (void *)address; // NOLINT(performance-no-int-to-ptr)
  return (cudaError_t)result;
}

/* On a stream of its own, since those of the lanes and of the pool must never be behind. */
static cudaError_t zero(const struct exportable *memory) {
  cudaStream_t stream;
  CUDA_TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaError_t result = cudaMemsetAsync(memory->address, 0, memory->size_bytes, stream);
  if (result == cudaSuccess)
    result = cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
  return result;
}

static cudaError_t allocate(struct cuda *cuda, struct exportable *memory) {
  const CUmemAllocationProp kind = kind_on(cuda);
  CUmemGenericAllocationHandle handle;
  CUresult result = driver.cuMemCreate(&handle, memory->size_bytes, &kind, 0);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) { /* the pool may be sitting on it */
    cuda_trim(&cuda->backend);
    result = driver.cuMemCreate(&handle, memory->size_bytes, &kind, 0);
  }
  CUDA_TRY((cudaError_t)result);
  if ((result = driver.cuMemExportToShareableHandle(&memory->descriptor, handle, kind.requestedHandleTypes, 0))) {
    driver.cuMemRelease(handle);
    return (cudaError_t)result;
  }
  fcntl(memory->descriptor, F_SETFD, FD_CLOEXEC);
  CUDA_TRY(map(cuda, handle, memory));
  return zero(memory);
}

gpuprim_status cuda_allocate_exportable(struct backend *backend, uint64_t size_bytes, struct exportable *memory,
                                        struct error *error) {
  cuda_enter(cuda_of(backend));
  *memory = (struct exportable){.size_bytes = size_bytes, .descriptor = -1};
  const cudaError_t result = allocate(cuda_of(backend), memory);
  if (result != cudaSuccess)
    cuda_release_exportable(backend, memory);
  if (result == cudaErrorMemoryAllocation)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no device memory for %" PRIu64 " bytes: the GPU is full", size_bytes);
  return cuda_check(result, "allocate exportable memory", error);
}

gpuprim_status cuda_adopt(struct backend *backend, int descriptor, uint64_t size_bytes, struct exportable *memory,
                          struct error *error) {
  cuda_enter(cuda_of(backend));
  *memory = (struct exportable){.size_bytes = size_bytes, .descriptor = descriptor};
  CUmemGenericAllocationHandle handle;
  void *shared = (void *)(intptr_t)descriptor; // NOLINT(performance-no-int-to-ptr)
  cudaError_t result =
      (cudaError_t)driver.cuMemImportFromShareableHandle(&handle, shared, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  if (result != cudaSuccess || (result = map(cuda_of(backend), handle, memory)) != cudaSuccess)
    close(descriptor);
  return cuda_check(result, "map memory from its descriptor", error);
}

void cuda_release_exportable(struct backend *backend, const struct exportable *memory) {
  cuda_enter(cuda_of(backend));
  if (memory->address) {
    driver.cuMemUnmap((CUdeviceptr)memory->address, memory->size_bytes);
    driver.cuMemAddressFree((CUdeviceptr)memory->address, memory->size_bytes);
  }
  if (memory->descriptor >= 0)
    close(memory->descriptor);
}
