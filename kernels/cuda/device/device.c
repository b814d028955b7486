#include "kernels/cuda/device/device.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum {
  LEAST_CAPABILITY = 75,
  /* CUDA tells that there is a watchdog, but not its patience. The shortest is Windows' 2 s, which holds under WSL. */
  WATCHED_KERNEL_TIME_MS = 1000,
};

#define RELEASE(version) (version) / 1000, (version) % 1000 / 10
#define WITHOUT_IT " (--backend cpu does without the GPU)"

static int driver_version(void) {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

gpuprim_status cuda_device_check_start(cudaError_t result, struct error *error) {
  if (result == cudaSuccess)
    return GPUPRIM_OK;
  const int driver = driver_version();
  if (!driver || driver >= CUDART_VERSION)
    return FAIL(error, GPUPRIM_DEVICE_ERROR, "CUDA cannot start the GPU: %s" WITHOUT_IT,
                driver ? cudaGetErrorString(result) : "the driver's libcuda.so.1 is missing");
  return FAIL(error, GPUPRIM_DEVICE_ERROR,
              "CUDA cannot start the GPU: %s. NVIDIA's driver is for CUDA %d.%d, and gpuprimd was built with %d.%d: "
              "update the driver" WITHOUT_IT,
              cudaGetErrorString(result), RELEASE(driver), RELEASE(CUDART_VERSION));
}

static bool has_device_file(void) {
  glob_t found;
  const bool any = !glob("/dev/nvidia[0-9]*", 0, NULL, &found);
  globfree(&found);
  return any;
}

static gpuprim_status find_device(int device, struct error *error) {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if ((!driver_version() || result == cudaErrorNoDevice) && !has_device_file())
    return FAIL(error, GPUPRIM_UNSUPPORTED, "there is no NVIDIA GPU");
  TRY(cuda_device_check_start(result, error));
  if (device >= count)
    return FAIL(error, GPUPRIM_INVALID, "there is no CUDA device %d: they run from 0 to %d", device, count - 1);
  return GPUPRIM_OK;
}

static bool has(const struct cuda *cuda, enum cudaDeviceAttr attribute) {
  int value = 0;
  return cudaDeviceGetAttribute(&value, attribute, cuda->options.device) == cudaSuccess && value;
}

void *cuda_driver_function(const char *name, unsigned version) {
  void *function = NULL;
  cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, NULL);
  return function;
}

/* The runtime has no name for this attribute. */
static bool writes_values(int ordinal) {
  const PFN_cuDeviceGet_v2000 get_device = cuda_driver_function("cuDeviceGet", 2000);
  const PFN_cuDeviceGetAttribute_v2000 get_attribute = cuda_driver_function("cuDeviceGetAttribute", 2000);
  CUdevice device;
  int value = 0;
  return get_device && get_attribute && !get_device(&device, ordinal) &&
         !get_attribute(&value, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, device) && value;
}

/* Machine code runs on the later minor versions of its major one. */
static bool has_machine_code(int capability) {
  static const int built[] = {GPUPRIM_MACHINE_CODE 0};
  for (const int *code = built; *code; code++)
    if (*code / 10 == capability / 10 && *code <= capability)
      return true;
  return false;
}

/* The driver compiles all PTX while it makes the context, unless its cache has the result. */
static gpuprim_status choose_code(struct cuda *cuda, int capability, struct error *error) {
  const char *forced = getenv("CUDA_FORCE_PTX_JIT");
  const bool only_ptx = forced && !strcmp(forced, "1"); /* the driver then ignores all machine code */
  snprintf(cuda->architecture_option, sizeof cuda->architecture_option, "--gpu-architecture=%s_%d",
           only_ptx ? "compute" : "sm", capability);
  if (!only_ptx && has_machine_code(capability))
    return GPUPRIM_OK;
  char why[128] = "CUDA_FORCE_PTX_JIT is set";
  if (!only_ptx)
    snprintf(why, sizeof why, "this gpuprimd has no machine code for compute capability %d.%d", capability / 10,
             capability % 10);
  if (capability < GPUPRIM_LEAST_PTX)
    return FAIL(error, GPUPRIM_DEVICE_ERROR,
                "%s, and there is no PTX for this GPU: build with -DCMAKE_CUDA_ARCHITECTURES=%d" WITHOUT_IT, why,
                capability);
  if (driver_version() < CUDART_VERSION)
    return FAIL(error, GPUPRIM_DEVICE_ERROR,
                "%s, and NVIDIA's driver, which is for CUDA %d.%d, cannot compile the PTX of CUDA %d.%d: update the "
                "driver" WITHOUT_IT,
                why, RELEASE(driver_version()), RELEASE(CUDART_VERSION));
  char doing[256];
  snprintf(doing, sizeof doing, "the driver compiles the kernels, since %s. That takes minutes unless they are cached",
           why);
  cuda->options.starts_slowly(cuda->options.wake_context, doing);
  return GPUPRIM_OK;
}

gpuprim_status cuda_device_examine(struct cuda *cuda, struct error *error) {
  struct cudaDeviceProp properties;
  TRY(find_device(cuda->options.device, error));
  TRY(cuda_device_check_start(cudaGetDeviceProperties(&properties, cuda->options.device), error));
  const int capability = 10 * properties.major + properties.minor;
  const char *lack = capability < LEAST_CAPABILITY                   ? "compute capability 7.5 (Turing) or later"
                     : !properties.canUseHostPointerForRegisteredMem ? "pinned memory at the host's addresses"
                     : !has(cuda, cudaDevAttrMemoryPoolsSupported)   ? "memory pools"
                                                                     : NULL;
  if (lack)
    return FAIL(error, GPUPRIM_DEVICE_ERROR, "the %s lacks %s" WITHOUT_IT, properties.name, lack);
  struct device *device = &cuda->backend.device;
  *device = (struct device){.shares_host_memory = properties.integrated,
                            .most_kernel_time_ms = has(cuda, cudaDevAttrKernelExecTimeout) ? WATCHED_KERNEL_TIME_MS : 0,
                            .multiprocessors = (uint32_t)properties.multiProcessorCount,
                            .side_by_side = (uint32_t)properties.multiProcessorCount,
                            .warp_sizes = {(uint32_t)properties.warpSize},
                            .warp_size_count = 1,
                            .under_mps = has(cuda, cudaDevAttrMpsEnabled),
                            .preferred_warp_size = (uint32_t)properties.warpSize};
  snprintf(device->name, sizeof device->name, "%s", properties.name);
  memcpy(device->uuid, &properties.uuid, sizeof device->uuid);
  cuda->write_value = writes_values(cuda->options.device) ? cuda_driver_function("cuStreamWriteValue64", 11070) : NULL;
  return choose_code(cuda, capability, error);
}
