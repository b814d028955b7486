#include "kernels/cuda/lanes.h"

#include "kernels/cuda/launcher.h"
#include "kernels/cuda/loop.h"
#include "kernels/cuda/merged.h"
#include "kernels/cuda/move.h"
#include "kernels/cuda/primitives.h"
#include "kernels/cuda/scan.h"

#include <cudaTypedefs.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A lane's mapped host memory. */
struct host_part {
  alignas(MEMORY_ALIGNMENT) _Atomic uint64_t finished;
  struct host_place places[LANE_DEPTH];
};

struct flight {
  alignas(64) struct launch launch;
  struct lane *lane;
  uint64_t number;
  cudaEvent_t end;
  bool recorded, follows_allocation;
};

struct lane {
  struct cuda *cuda;
  cudaStream_t stream;
  struct host_part *host;
  cudaEvent_t allocated;
  alignas(64) struct place place; /* belongs to whichever thread launches */
  struct flight flights[LANE_DEPTH];
  uint64_t submitted, finished, allocations_seen;

  pthread_t waker;
  sem_t armed;
  _Atomic(cudaEvent_t) awaited; /* NULL ends the thread */
  uint64_t armed_for;           /* the launch whose end that is */
};

struct lanes {
  struct lane all[LANES];
  struct host_part *host;
  struct device_place *device;
  struct launcher launcher;
  PFN_cuStreamWriteValue64_v11070 write_value;
  _Atomic cudaError_t failure; /* what a launch or a waker found */
};

static void *wake_on_events(void *argument) {
  struct lane *lane = argument;
  const struct cuda *cuda = lane->cuda;
  pthread_setname_np(pthread_self(), "gpuprim-waker");
  cuda_enter(cuda);
  for (cudaEvent_t event; !TEMP_FAILURE_RETRY(sem_wait(&lane->armed)) && (event = lane->awaited);) {
    const cudaError_t result = cudaEventSynchronize(event);
    if (result != cudaSuccess)
      cuda->lanes->failure = result;
    cuda->options.wake(cuda->options.wake_context);
  }
  return NULL;
}

static cudaError_t open_lane(struct cuda *cuda, unsigned index, int priority) {
  struct lanes *lanes = cuda->lanes;
  struct lane *lane = &lanes->all[index];
  *lane = (struct lane){.cuda = cuda, .host = memset(&lanes->host[index], 0, sizeof *lanes->host)};
  CUDA_TRY(cudaStreamCreateWithPriority(&lane->stream, cudaStreamNonBlocking, priority));
  lane->place = (struct place){cuda, lane->stream, &lanes->device[index], .finished = (void *)&lane->host->finished};
  CUDA_TRY(cudaMemsetAsync(lane->place.device, 0, sizeof *lane->place.device, lane->stream));
  for (struct flight *flight = lane->flights; flight < lane->flights + LANE_DEPTH; flight++)
    CUDA_TRY(cudaEventCreateWithFlags(&flight->end, cudaEventDisableTiming | cudaEventBlockingSync));
  CUDA_TRY(cudaEventCreateWithFlags(&lane->allocated, cudaEventDisableTiming));
  sem_init(&lane->armed, 0, 0);
  return pthread_create(&lane->waker, NULL, wake_on_events, lane) ? cudaErrorOperatingSystem : cudaSuccess;
}

static void take_off(void *argument);

cudaError_t cuda_lanes_open(struct cuda *cuda) {
  struct lanes *lanes = cuda->lanes = aligned_alloc(alignof(struct lanes), sizeof *lanes);
  if (!lanes)
    return cudaErrorMemoryAllocation;
  memset(lanes, 0, sizeof *lanes);
  CUDA_TRY(cudaGetDriverEntryPointByVersion("cuStreamWriteValue64", (void **)&lanes->write_value, 11070,
                                            cudaEnableDefault, NULL));
  if (!lanes->write_value)
    return cudaErrorNotSupported;
  CUDA_TRY(cudaHostAlloc((void **)&lanes->host, LANES * sizeof *lanes->host, cudaHostAllocMapped));
  CUDA_TRY(cudaMalloc((void **)&lanes->device, LANES * sizeof *lanes->device));
  CUDA_TRY(launcher_open(&lanes->launcher, cuda, take_off));
  int last, first;
  CUDA_TRY(cudaDeviceGetStreamPriorityRange(&last, &first));
  for (unsigned index = 0; index < LANES; index++)
    CUDA_TRY(open_lane(cuda, index, index < SMALL_LANES ? first : last));
  return cudaDeviceSynchronize();
}

void cuda_lanes_close(struct cuda *cuda) {
  struct lanes *lanes = cuda->lanes;
  launcher_close(&lanes->launcher);
  for (struct lane *lane = lanes->all; lane < lanes->all + LANES; lane++) {
    lane->awaited = NULL;
    sem_post(&lane->armed);
    pthread_join(lane->waker, NULL);
    for (const struct flight *flight = lane->flights; flight < lane->flights + LANE_DEPTH; flight++)
      cudaEventDestroy(flight->end);
    cudaEventDestroy(lane->allocated);
    cudaStreamDestroy(lane->stream);
  }
  cudaFree(lanes->device);
  cudaFreeHost(lanes->host);
  free(lanes);
}

static cudaError_t launch_one(const struct operation *operation, uint32_t index, struct place *place) {
  if (operation->kind == OPERATION_PRIMITIVE)
    return cuda_primitive_launch(operation, index, place);
  if (operation->kind == OPERATION_SCAN)
    return cuda_scan_launch(operation, index, place);
  return operation->kind == OPERATION_LOOP ? cuda_loop_launch(operation, index, place)
                                           : cuda_move_launch(operation, place);
}

/* Only a client's kernel can need memory to start, and that must not end the daemon. */
static cudaError_t excuse(cudaError_t result, struct launch launch, uint32_t first, uint32_t end, struct place *place) {
  if (result != cudaErrorMemoryAllocation || launch.operations[first]->kind != OPERATION_LOOP)
    return result;
  for (uint32_t i = first; i < end; i++)
    place->host->failures[i] = LOOP_NOT_LAUNCHED;
  return cudaSuccess;
}

static cudaError_t start(const struct lanes *lanes, struct launch launch, struct place *place) {
  if (launch.chains) {
    const cudaError_t result = cuda_merged_launch(launch, place);
    if (result == cudaSuccess)
      return result;
    CUDA_TRY(excuse(result, launch, 0, launch.count, place));
  } else {
    for (uint32_t i = 0; i < launch.count; i++)
      CUDA_TRY(excuse(launch_one(launch.operations[i], i, place), launch, i, i + 1, place));
  }
  /* The runtime numbers its errors as the driver does. */
  return (cudaError_t)lanes->write_value(place->stream, (CUdeviceptr)place->finished, place->launches, 0);
}

/* For Nsight: the category is the lane, from 1, and the payload the number of requests. */
static void begin_range(const struct flight *flight) {
  static const char *const names[] = {
      [OPERATION_FILL] = "fill",          [OPERATION_COPY] = "copy", [OPERATION_WRITE] = "write",
      [OPERATION_READ] = "read",          [OPERATION_SCAN] = "scan", [OPERATION_LOOP] = "loop kernel",
      [OPERATION_PRIMITIVE] = "primitive"};
  const enum operation_kind kind = flight->launch.operations[0]->kind;
  const char *merged = kind == OPERATION_LOOP ? "merged loop kernels" : "merged scans and moves";
  nvtxRangePushEx(&(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                           .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                           .category = (uint32_t)(flight->lane - flight->lane->cuda->lanes->all) + 1,
                                           .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
                                           .payload.ullValue = flight->launch.count,
                                           .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                           .message.ascii = flight->launch.chains ? merged : names[kind]});
}

/* It works on a copy, since the loop may reuse a flight as soon as the device has finished it. */
static cudaError_t start_flight(const struct flight *given) {
  const struct flight flight = *given;
  struct lane *lane = flight.lane;
  if (flight.follows_allocation) {
    CUDA_TRY(cudaEventRecord(lane->allocated, lane->cuda->memory_stream));
    CUDA_TRY(cudaStreamWaitEvent(lane->stream, lane->allocated, 0));
  }
  lane->place.host = &lane->host->places[(flight.number - 1) % LANE_DEPTH];
  lane->place.launches = flight.number;
  lane->place.staged_bytes = 0;
  CUDA_TRY(start(lane->cuda->lanes, flight.launch, &lane->place));
  return flight.recorded ? cudaEventRecord(flight.end, lane->stream) : cudaSuccess;
}

static void take_off(void *argument) {
  const struct flight *flight = argument;
  struct lanes *lanes = flight->lane->cuda->lanes;
  begin_range(flight);
  const cudaError_t result = start_flight(flight);
  nvtxRangePop();
  if (result != cudaSuccess)
    lanes->failure = result;
}

static gpuprim_status check_fatal(cudaError_t result, struct error *error) {
  if (result == cudaSuccess)
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_DEVICE_ERROR, "the GPU has failed, and all device buffers are lost: %s",
              cudaGetErrorString(result));
}

gpuprim_status cuda_submit(struct backend *backend, unsigned index, struct launch launch, struct error *error) {
  const struct cuda *cuda = cuda_of(backend);
  struct lane *lane = &cuda->lanes->all[index];
  struct flight *flight = &lane->flights[lane->submitted++ % LANE_DEPTH];
  /* On a small lane, an event behind the last launch is soon enough, and is recorded only if the daemon sleeps. */
  *flight = (struct flight){launch,
                            lane,
                            lane->submitted,
                            flight->end,
                            .recorded = index >= SMALL_LANES,
                            .follows_allocation = lane->allocations_seen != cuda->allocations};
  lane->allocations_seen = cuda->allocations;
  launcher_run(&cuda->lanes->launcher, flight, launch.hurried);
  return check_fatal(cuda->lanes->failure, error);
}

bool cuda_is_launching(struct backend *backend) { return launcher_is_busy(&cuda_of(backend)->lanes->launcher); }

static void land(struct lane *lane) {
  const size_t slot = lane->finished++ % LANE_DEPTH;
  const struct launch launch = lane->flights[slot].launch;
  struct host_place *host = &lane->host->places[slot];
  const char *staged = host->staging;
  for (uint32_t i = 0; i < launch.count; i++) {
    struct operation *operation = launch.operations[i];
    if (operation->kind == OPERATION_READ)
      memcpy(operation->data, staged, span_bytes(&operation->in));
    staged += inline_bytes(operation);
    if (host->failures[i]) {
      operation->failure = host->failures[i];
      host->failures[i] = 0;
    }
  }
}

gpuprim_status cuda_poll(struct backend *backend, uint64_t finished[LANES], struct error *error) {
  struct lanes *lanes = cuda_of(backend)->lanes;
  for (unsigned index = 0; index < LANES; index++) {
    struct lane *lane = &lanes->all[index];
    while (lane->finished < lane->submitted && lane->finished < lane->host->finished)
      land(lane);
    finished[index] = lane->finished;
  }
  return check_fatal(lanes->failure, error);
}

void cuda_arm(struct backend *backend) {
  const struct cuda *cuda = cuda_of(backend);
  if (cuda_is_launching(backend) || cuda->lanes->failure) { /* some launch has no event to wait for */
    cuda->options.wake(cuda->options.wake_context);
    return;
  }
  for (struct lane *lane = cuda->lanes->all; lane < cuda->lanes->all + LANES; lane++) {
    if (lane->finished == lane->submitted || lane->armed_for > lane->finished)
      continue;
    const bool recorded = lane->flights[lane->finished % LANE_DEPTH].recorded;
    lane->armed_for = recorded ? lane->finished + 1 : lane->submitted;
    cudaEvent_t event = lane->flights[(lane->armed_for - 1) % LANE_DEPTH].end;
    if (!recorded)
      cudaEventRecord(event, lane->stream); /* if the device has failed, the waker's wait says so */
    lane->awaited = event;
    sem_post(&lane->armed);
  }
}
