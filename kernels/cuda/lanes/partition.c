#include "kernels/cuda/lanes/partition.h"

#include "kernels/cuda/device/device.h"
#include "kernels/cuda/device/tuning.h"

/* A device gives multiprocessors in groups. No more than this part of them is kept back. */
enum { MOST_KEPT_SHARE = 4 };

#define DRIVER(name, version) ((PFN_##name##_v##version)cuda_driver_function(#name, version))

static bool make_context(struct partition *partition, int ordinal) {
  if (!DRIVER(cuGreenCtxStreamCreate, 12050)) /* the youngest of these functions */
    return false;
  CUdevice device;
  CUdevResource all, kept, rest;
  CUdevResourceDesc description;
  unsigned groups = 1;
  if (DRIVER(cuDeviceGet, 2000)(&device, ordinal) ||
      DRIVER(cuDeviceGetDevResource, 12040)(device, &all, CU_DEV_RESOURCE_TYPE_SM) ||
      DRIVER(cuDevSmResourceSplitByCount, 12040)(&kept, &groups, &all, &rest, 0, FREE_MULTIPROCESSORS) || !groups ||
      kept.sm.smCount > all.sm.smCount / MOST_KEPT_SHARE ||
      DRIVER(cuDevResourceGenerateDesc, 12040)(&description, &rest, 1))
    return false;
  partition->multiprocessors = rest.sm.smCount;
  return !DRIVER(cuGreenCtxCreate, 12040)(&partition->context, description, device, CU_GREEN_CTX_DEFAULT_STREAM);
}

void partition_open(struct partition *partition, const struct cuda *cuda, int priority) {
  *partition = (struct partition){0};
  bool works = make_context(partition, cuda->options.device);
  for (cudaStream_t *stream = partition->streams; works && stream < partition->streams + LARGE_LANES; stream++)
    works = !DRIVER(cuGreenCtxStreamCreate, 12050)(stream, partition->context, CU_STREAM_NON_BLOCKING, priority);
  if (!works)
    partition_close(partition);
}

void partition_close(struct partition *partition) {
  for (cudaStream_t *stream = partition->streams; stream < partition->streams + LARGE_LANES && *stream; stream++)
    cudaStreamDestroy(*stream);
  if (partition->context)
    DRIVER(cuGreenCtxDestroy, 12040)(partition->context);
  *partition = (struct partition){0};
}
