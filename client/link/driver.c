/* The library is built without CUDA's headers, so the little that it needs of the driver's ABI is declared here. */
#include "client/link/driver.h"

#include "client/link/connection.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
  OUT_OF_MEMORY = 2,
  POSIX_DESCRIPTOR = 1,
  ON_DEVICE = 1,
  READ = 1,
  READ_WRITE = 3,
  DEVICE_MEMORY = 2,
  ORDINAL = 9
};

struct access { /* CUmemAccessDesc */
  int location_type, device, flags;
};

struct copy { /* CUDA_MEMCPY2D */
  struct side {
    size_t x_bytes, y;
    int memory_type;
    const void *host, *device, *array;
    size_t pitch_bytes;
  } from, to;
  size_t width_bytes, height;
};

/* X(symbol, parameters) */
// clang-format off
#define CALLS(X) \
  X(cuInit, unsigned) \
  X(cuGetErrorString, int, const char **) \
  X(cuDeviceGetCount, int *) \
  X(cuDeviceGet, int *, int) \
  X(cuDeviceGetUuid_v2, char *, int) \
  X(cuDevicePrimaryCtxRetain, void **, int) \
  X(cuCtxPushCurrent_v2, void *) \
  X(cuCtxPopCurrent_v2, void **) \
  X(cuCtxSynchronize, void) \
  X(cuStreamSynchronize, void *) \
  X(cuPointerGetAttribute, void *, int, const void *) \
  X(cuMemcpyDtoDAsync_v2, void *, const void *, size_t, void *) \
  X(cuMemcpy2DAsync_v2, const struct copy *, void *) \
  X(cuMemImportFromShareableHandle, uint64_t *, intptr_t, int) \
  X(cuMemRelease, uint64_t) \
  X(cuMemAddressReserve, void **, size_t, size_t, void *, uint64_t) \
  X(cuMemAddressFree, void *, size_t) \
  X(cuMemMap, void *, size_t, size_t, uint64_t, uint64_t) \
  X(cuMemUnmap, void *, size_t) \
  X(cuMemSetAccess, void *, size_t, const struct access *, size_t)
// clang-format on

#define MEMBER(symbol, ...) int (*symbol)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
static struct { CALLS(MEMBER) } driver;

struct cuda_device {
  int ordinal, handle;
  char uuid[16];
  void *_Atomic context; /* the primary one, which is made only for work, and is never given back */
};

static struct cuda_device *devices;
static int device_count;
static struct error load_error;

static gpuprim_status check(int result, const char *doing, struct error *error) {
  const char *text = NULL;
  if (!result)
    return GPUPRIM_OK;
  driver.cuGetErrorString(result, &text);
  return FAIL(error, result == OUT_OF_MEMORY ? GPUPRIM_OUT_OF_MEMORY : GPUPRIM_SYSTEM_ERROR,
              "CUDA in this process cannot %s: %s", doing, text ? text : "an unknown error");
}

static gpuprim_status find_calls(struct error *error) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(symbol, ...) &&(*(void **)&driver.symbol = dlsym(library, #symbol))
  if (library CALLS(FIND))
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_UNSUPPORTED, "this process cannot load NVIDIA's driver: %s", dlerror());
}

static gpuprim_status list_devices(struct error *error) {
  int count = 0;
  TRY(check(driver.cuInit(0), "start", error));
  TRY(check(driver.cuDeviceGetCount(&count), "count its GPUs", error));
  if (!(devices = calloc((size_t)count + 1, sizeof *devices)))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for the list of GPUs");
  for (; device_count < count; device_count++) {
    struct cuda_device *device = &devices[device_count];
    TRY(check(driver.cuDeviceGet(&device->handle, device->ordinal = device_count), "find a GPU", error));
    TRY(check(driver.cuDeviceGetUuid_v2(device->uuid, device->handle), "identify a GPU", error));
  }
  return GPUPRIM_OK;
}

static void load(void) {
  if (!find_calls(&load_error))
    list_devices(&load_error);
}

gpuprim_status cuda_find(const gpuprim *gpu, struct cuda_device **device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  *device = NULL;
  if (gpu->version < 2)
    return FAIL(&last_error, GPUPRIM_UNSUPPORTED, "gpuprimd %s shares no device memory", gpu->device.daemon_version);
  if (!gpu->is_cuda)
    return GPUPRIM_OK;
  pthread_once(&once, load);
  if (load_error.status)
    return FAIL(&last_error, GPUPRIM_UNSUPPORTED, "%s", load_error.message);
  for (int i = 0; i < device_count; i++)
    if (!memcmp(devices[i].uuid, gpu->uuid, sizeof gpu->uuid)) {
      *device = &devices[i];
      return GPUPRIM_OK;
    }
  return FAIL(&last_error, GPUPRIM_UNSUPPORTED,
              "the daemon's GPU, the %s, is not among the %d that this process sees: look at CUDA_VISIBLE_DEVICES",
              gpu->device.name, device_count);
}

int32_t cuda_ordinal(const struct cuda_device *device) { return device->ordinal; }

/* The thread gets its own context back from `leave`. */
static gpuprim_status enter(struct cuda_device *device, struct error *error) {
  void *context = device->context;
  if (!context) {
    TRY(check(driver.cuDevicePrimaryCtxRetain(&context, device->handle), "make a context", error));
    device->context = context;
  }
  return check(driver.cuCtxPushCurrent_v2(context), "use its context", error);
}

static gpuprim_status leave(int result, const char *doing) {
  driver.cuCtxPopCurrent_v2(&(void *){NULL});
  return check(result, doing, &last_error);
}

gpuprim_status cuda_map(struct cuda_device *device, int descriptor, uint64_t size_bytes, bool writable,
                        void **address) {
  const struct access access = {ON_DEVICE, device->ordinal, writable ? READ_WRITE : READ};
  uint64_t handle;
  void *range;
  TRY(enter(device, &last_error));
  int result = driver.cuMemImportFromShareableHandle(&handle, descriptor, POSIX_DESCRIPTOR);
  if (result)
    return leave(result, "import the daemon's memory");
  if (!(result = driver.cuMemAddressReserve(&range, size_bytes, 0, NULL, 0))) {
    if (!(result = driver.cuMemMap(range, size_bytes, 0, handle, 0)) &&
        (result = driver.cuMemSetAccess(range, size_bytes, &access, 1)))
      driver.cuMemUnmap(range, size_bytes);
    if (result)
      driver.cuMemAddressFree(range, size_bytes);
    else
      *address = range;
  }
  driver.cuMemRelease(handle); /* the mapping holds the memory */
  return leave(result, "map the daemon's memory");
}

void cuda_unmap(struct cuda_device *device, void *address, uint64_t size_bytes) {
  if (enter(device, &(struct error){0}))
    return;
  driver.cuMemUnmap(address, size_bytes);
  driver.cuMemAddressFree(address, size_bytes);
  leave(0, NULL);
}

gpuprim_status cuda_await(struct cuda_device *device) {
  TRY(enter(device, &last_error));
  return leave(driver.cuCtxSynchronize(), "finish its work");
}

gpuprim_status cuda_await_stream(struct cuda_device *device, void *stream) {
  TRY(enter(device, &last_error));
  return leave(driver.cuStreamSynchronize(stream), "finish a copy");
}

gpuprim_status cuda_check_address(struct cuda_device *device, const void *address) {
  int ordinal;
  TRY(enter(device, &last_error));
  if (leave(driver.cuPointerGetAttribute(&ordinal, ORDINAL, address), "place an address"))
    return FAIL(&last_error, GPUPRIM_INVALID, "the address %p is in no GPU's memory", address);
  if (ordinal != device->ordinal)
    return FAIL(&last_error, GPUPRIM_INVALID, "the array is on CUDA device %d, and the daemon's GPU is device %d",
                ordinal, device->ordinal);
  return GPUPRIM_OK;
}

gpuprim_status cuda_queue_copy(struct cuda_device *device, const struct rows *rows, void *stream) {
  const struct copy copy = {{.memory_type = DEVICE_MEMORY, .device = rows->from, .pitch_bytes = rows->from_pitch_bytes},
                            {.memory_type = DEVICE_MEMORY, .device = rows->to, .pitch_bytes = rows->to_pitch_bytes},
                            rows->width_bytes,
                            rows->count};
  TRY(enter(device, &last_error));
  return leave(rows->count == 1 ? driver.cuMemcpyDtoDAsync_v2(rows->to, rows->from, rows->width_bytes, stream)
                                : driver.cuMemcpy2DAsync_v2(&copy, stream),
               "copy an array");
}
