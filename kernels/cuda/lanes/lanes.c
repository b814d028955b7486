#include "kernels/cuda/lanes/lanes.h"

#include "kernels/cuda/expression/forms.h"
#include "kernels/cuda/group/group.h"
#include "kernels/cuda/lanes/launcher.h"
#include "kernels/cuda/lanes/merged.h"
#include "kernels/cuda/lanes/partition.h"
#include "kernels/cuda/lanes/refusal.h"
#include "kernels/cuda/lanes/replays.h"
#include "kernels/cuda/lanes/resident.h"
#include "kernels/cuda/lines/lines.h"
#include "kernels/cuda/loop/loop.h"
#include "kernels/cuda/move/kernels.h"
#include "kernels/cuda/move/move.h"
#include "kernels/cuda/primitives/primitives.h"
#include "kernels/cuda/scan/staged.h"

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
  struct launch launch;
  cudaEvent_t end;
  cudaEvent_t clock_start, clock_end; /* of a launch that is timed */
  bool recorded;
};

struct lane {
  struct cuda *cuda;
  cudaStream_t stream; /* of its last launch: its own, or the partition's */
  cudaStream_t own_stream;
  struct host_part *host;
  cudaEvent_t allocated;
  struct place place;
  struct flight flights[LANE_DEPTH];
  uint64_t submitted, finished, allocations_seen;
  uint32_t mailboxes; /* those that have yet to finish its only launch, if that was posted */

  pthread_t waker;
  sem_t armed;
  _Atomic(cudaEvent_t) awaited; /* NULL ends the thread */
  uint64_t armed_for;           /* the launch whose end that is */
};

/* A merged launch that only remains to be made. */
struct departure {
  alignas(128) const struct cuda *cuda;
  cudaStream_t stream;
  struct operation *const *operations;
  uint32_t lane, count;
  bool of_loops;
  struct merged_call call;
};

struct lanes {
  struct launcher launcher;
  struct departure departure; /* the launcher's */
  struct lane all[LANES];
  struct resident resident;
  struct replays replays;
  struct partition partition;
  struct host_part *host;
  struct device_place *device;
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
  lane->own_stream = lane->stream;
  lane->place = (struct place){cuda, lane->stream, cuda->backend.device.multiprocessors, &lanes->device[index],
                               .finished = (void *)&lane->host->finished};
  if (getentropy(&lane->place.serial, sizeof lane->place.serial))
    return cudaErrorOperatingSystem;
  lane->place.serial /= 2;
  CUDA_TRY(cudaMemsetAsync(lane->place.device, 0, sizeof *lane->place.device, lane->stream));
  for (struct flight *flight = lane->flights; flight < lane->flights + LANE_DEPTH; flight++) {
    CUDA_TRY(cudaEventCreateWithFlags(&flight->end, cudaEventDisableTiming | cudaEventBlockingSync));
    CUDA_TRY(cudaEventCreateWithFlags(&flight->clock_start, cudaEventDefault));
    CUDA_TRY(cudaEventCreateWithFlags(&flight->clock_end, cudaEventDefault));
  }
  CUDA_TRY(cudaEventCreateWithFlags(&lane->allocated, cudaEventDisableTiming));
  sem_init(&lane->armed, 0, 0);
  return pthread_create(&lane->waker, NULL, wake_on_events, lane) ? cudaErrorOperatingSystem : cudaSuccess;
}

static void depart(void *argument);

cudaError_t cuda_lanes_open(struct cuda *cuda) {
  struct lanes *lanes = cuda->lanes = aligned_alloc(alignof(struct lanes), sizeof *lanes);
  if (!lanes)
    return cudaErrorMemoryAllocation;
  memset(lanes, 0, sizeof *lanes);
  CUDA_TRY(cudaHostAlloc((void **)&lanes->host, LANES * sizeof *lanes->host, cudaHostAllocMapped));
  CUDA_TRY(cudaMalloc((void **)&lanes->device, LANES * sizeof *lanes->device));
  CUDA_TRY(launcher_open(&lanes->launcher, cuda, depart, &lanes->departure));
  int last, first;
  CUDA_TRY(cudaDeviceGetStreamPriorityRange(&last, &first));
  for (unsigned index = 0; index < LANES; index++)
    CUDA_TRY(open_lane(cuda, index, index < SMALL_LANES ? first : last));
  CUDA_TRY(resident_open(&lanes->resident, cuda, first));
  CUDA_TRY(replays_open(&lanes->replays, cuda, first));
  partition_open(&lanes->partition, cuda, last);
  return cudaDeviceSynchronize();
}

void cuda_lanes_close(struct cuda *cuda) {
  struct lanes *lanes = cuda->lanes;
  launcher_close(&lanes->launcher);
  for (struct lane *lane = lanes->all; lane < lanes->all + LANES; lane++) {
    lane->awaited = NULL;
    sem_post(&lane->armed);
    pthread_join(lane->waker, NULL);
    for (const struct flight *flight = lane->flights; flight < lane->flights + LANE_DEPTH; flight++) {
      cudaEventDestroy(flight->end);
      cudaEventDestroy(flight->clock_start);
      cudaEventDestroy(flight->clock_end);
    }
    cudaEventDestroy(lane->allocated);
    cudaStreamDestroy(lane->own_stream);
  }
  partition_close(&lanes->partition);
  resident_close(&lanes->resident);
  replays_close(&lanes->replays);
  cudaFree(lanes->device);
  cudaFreeHost(lanes->host);
  free(lanes);
}

static cudaError_t launch_one(const struct operation *operation, uint32_t index, struct place *place) {
  if (operation->kind == OPERATION_PRIMITIVE)
    return cuda_primitive_launch(operation, index, place);
  if (operation->kind == OPERATION_GROUP)
    return cuda_group_launch(operation, index, place);
  if (operation->kind == OPERATION_EVALUATE)
    return cuda_expression_launch(operation, index, place);
  struct line_fold bare;
  if (operation->kind == OPERATION_SCAN && line_fold_of(operation, &bare))
    return lines_launch(&bare, operation->scratch, place);
  if (operation->kind == OPERATION_SCAN)
    return (scan_is_strided(operation) ? cuda_staged_launch : cuda_scan_launch)(operation, index, place);
  if (operation->kind == OPERATION_STRIDED)
    return cuda_strided_launch(operation, place->stream);
  return operation->kind == OPERATION_LOOP ? cuda_loop_launch(operation, index, place)
                                           : cuda_move_launch(operation, place);
}

/* For Nsight: the category is the lane, from 1, and the payload the number of requests. */
static void begin_range(const char *name, unsigned lane, uint32_t count) {
  nvtxRangePushEx(&(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                           .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                           .category = lane + 1,
                                           .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
                                           .payload.ullValue = count,
                                           .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                           .message.ascii = name});
}

static cudaError_t write_word(const struct cuda *cuda, cudaStream_t stream, uint64_t *word, uint64_t value) {
  if (cuda->write_value) /* the runtime numbers its errors as the driver does */
    return (cudaError_t)cuda->write_value(stream, (CUdeviceptr)word, value, 0);
  return cudaLaunchKernel(builtin_tell, (dim3){1, 1, 1}, (dim3){1, 1, 1}, (void *[]){&word, &value}, 0, stream);
}

static void depart(void *argument) {
  struct departure *departure = argument;
  struct merged_call *call = &departure->call;
  for (size_t offset = 64; offset < 1024; offset += 64) /* another core wrote it */
    __builtin_prefetch((char *)departure + offset);
  begin_range(departure->of_loops ? "merged loop kernels" : "merged chains", departure->lane, departure->count);
  cudaError_t result = cuda_launch_overlapping(departure->cuda, call->kernel, call->grid, call->block,
                                               call->shared_bytes, (void *[]){&call->argument}, departure->stream);
  nvtxRangePop();
  if (result != cudaSuccess &&
      !(result = cuda_refuse(departure->operations, departure->count, result, departure->stream)))
    result = write_word(departure->cuda, departure->stream, call->argument.finished, call->argument.number);
  if (result != cudaSuccess)
    departure->cuda->lanes->failure = result;
}

/* The launcher is never busy when a small lane gets a launch, and a large lane's is followed by an event. */
static void start_merged(struct lanes *lanes, unsigned index, struct launch launch) {
  struct place *place = &lanes->all[index].place;
  struct departure own, *departure = index < SMALL_LANES ? &lanes->departure : &own;
  departure->cuda = place->cuda;
  departure->stream = place->stream;
  departure->operations = launch.operations;
  departure->lane = index;
  departure->count = launch.count;
  departure->of_loops = launch.operations[0]->kind == OPERATION_LOOP;
  cuda_merged_prepare(launch, place, &departure->call);
  if (index < SMALL_LANES)
    launcher_run(&lanes->launcher, launch.hurried);
  else
    depart(departure);
}

static cudaError_t start_each(struct lanes *lanes, unsigned index, struct launch launch) {
  static const char *const names[] = {[OPERATION_FILL] = "fill",           [OPERATION_COPY] = "copy",
                                      [OPERATION_WRITE] = "write",         [OPERATION_READ] = "read",
                                      [OPERATION_SCAN] = "scan",           [OPERATION_LOOP] = "loop kernel",
                                      [OPERATION_PRIMITIVE] = "primitive", [OPERATION_STRIDED] = "strided move",
                                      [OPERATION_EVALUATE] = "expression", [OPERATION_GROUP] = "group-by"};
  struct place *place = &lanes->all[index].place;
  for (uint32_t i = 0; i < launch.count; i++) {
    const enum operation_kind kind = launch.operations[i]->kind;
    if (kind == OPERATION_LOOP && launch.operations[i]->loop.stopped)
      continue;
    begin_range(names[kind], index, 1);
    const cudaError_t result = launch_one(launch.operations[i], i, place);
    nvtxRangePop();
    if (kind == OPERATION_LOOP)
      launch.operations[i]->loop.serial = place->serial;
    if (result != cudaSuccess)
      CUDA_TRY(cuda_refuse(&launch.operations[i], 1, result, place->stream));
  }
  return cudaSuccess;
}

static struct flight *board(struct lane *lane, struct launch launch) {
  struct flight *flight = &lane->flights[lane->submitted % LANE_DEPTH];
  flight->launch = launch;
  flight->recorded = false;
  lane->place.host = &lane->host->places[lane->submitted % LANE_DEPTH];
  lane->place.launches = ++lane->submitted;
  lane->place.staged_bytes = 0;
  return flight;
}

/* For a large lane, each of whose launches is followed by an event. */
static cudaError_t choose_stream(const struct cuda *cuda, unsigned index, bool confined) {
  const struct partition *partition = &cuda->lanes->partition;
  struct lane *lane = &cuda->lanes->all[index];
  confined &= partition->context != NULL;
  cudaStream_t stream = confined ? partition->streams[index - SMALL_LANES] : lane->own_stream;
  if (stream == lane->stream)
    return cudaSuccess;
  lane->place.stream = lane->stream = stream;
  lane->place.multiprocessors = confined ? partition->multiprocessors : cuda->backend.device.multiprocessors;
  return lane->submitted ? cudaStreamWaitEvent(stream, lane->flights[(lane->submitted - 1) % LANE_DEPTH].end, 0)
                         : cudaSuccess;
}

static cudaError_t submit(const struct cuda *cuda, unsigned index, struct launch launch) {
  struct lanes *lanes = cuda->lanes;
  struct lane *lane = &lanes->all[index];
  if (index >= SMALL_LANES)
    CUDA_TRY(choose_stream(cuda, index, launch.confined));
  struct flight *flight = board(lane, launch);
  if (lane->allocations_seen != cuda->allocations) {
    lane->allocations_seen = cuda->allocations;
    CUDA_TRY(cudaEventRecord(lane->allocated, cuda->memory_stream));
    CUDA_TRY(cudaStreamWaitEvent(lane->stream, lane->allocated, 0));
  }
  if (index >= SMALL_LANES) {
    resident_dismiss(&lanes->resident);
    replays_make_room(&lanes->replays);
  }
  if (launch.took_ns)
    CUDA_TRY(cudaEventRecord(flight->clock_start, lane->stream));
  if (launch.chains)
    start_merged(lanes, index, launch);
  else
    CUDA_TRY(start_each(lanes, index, launch));
  if (launch.took_ns)
    CUDA_TRY(cudaEventRecord(flight->clock_end, lane->stream));
  if (!launch.chains) /* a merged kernel tells of its own end */
    CUDA_TRY(write_word(cuda, lane->stream, lane->place.finished, lane->place.launches));
  /* On a small lane, an event behind the last launch is soon enough, and is recorded only if the daemon sleeps. */
  flight->recorded = index >= SMALL_LANES;
  return flight->recorded ? cudaEventRecord(flight->end, lane->stream) : lanes->failure;
}

static gpuprim_status check_fatal(cudaError_t result, struct error *error) {
  if (result == cudaSuccess)
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_DEVICE_ERROR, "the GPU has failed, and all device buffers are lost: %s",
              cudaGetErrorString(result));
}

gpuprim_status cuda_submit(struct backend *backend, unsigned index, struct launch launch, struct error *error) {
  return check_fatal(submit(cuda_of(backend), index, launch), error);
}

static bool has_large_work(const struct lanes *lanes) {
  for (const struct lane *large = lanes->all + SMALL_LANES; large < lanes->all + LANES; large++)
    if (large->finished < large->submitted)
      return true;
  return false;
}

/* Large work leaves little room on the device, and resident blocks must not take that from the small lanes. A lane that
 * has finished a launch since the last allocation has waited for that. */
bool cuda_post(struct backend *backend, unsigned index, struct launch launch) {
  const struct cuda *cuda = cuda_of(backend);
  struct lanes *lanes = cuda->lanes;
  struct lane *lane = &lanes->all[index];
  if (has_large_work(lanes) || lane->allocations_seen != cuda->allocations || !resident_takes(&lanes->resident, launch))
    return false;
  board(lane, launch);
  begin_range("posted chains", index, launch.count);
  cudaError_t result = resident_post(&lanes->resident, launch, &lane->place, &lane->mailboxes);
  nvtxRangePop();
  if (result != cudaSuccess && !(result = cuda_refuse(launch.operations, launch.count, result, lane->stream)))
    result = write_word(cuda, lane->stream, lane->place.finished, lane->place.launches);
  if (result != cudaSuccess)
    lanes->failure = result;
  return true;
}

bool cuda_begin_replay(struct backend *backend, const struct replay_order *order, unsigned *seat) {
  struct lanes *lanes = cuda_of(backend)->lanes;
  struct place place = lanes->all->place;
  place.host = lanes->host->places; /* whose staging it has no use for */
  return replays_begin(&lanes->replays, order, place, has_large_work(lanes), seat);
}

void cuda_hush_replays(struct backend *backend, bool begins) {
  replays_hush(&cuda_of(backend)->lanes->replays, begins);
}

void cuda_end_replay(struct backend *backend, unsigned seat) { replays_end(&cuda_of(backend)->lanes->replays, seat); }

gpuprim_status cuda_poll_replay(struct backend *backend, unsigned seat, uint64_t *rung, bool *has_ended,
                                struct error *error) {
  struct lanes *lanes = cuda_of(backend)->lanes;
  return check_fatal(replays_poll(&lanes->replays, seat, has_large_work(lanes), rung, has_ended), error);
}

/* The word goes by a stream that nothing holds up. If it cannot be sent, the kernel still ends at its time limit. */
void cuda_stop(struct backend *backend, unsigned index, const struct operation *operation) {
  const struct cuda *cuda = cuda_of(backend);
  const struct lane *lane = &cuda->lanes->all[index];
  const struct launch launch = lane->flights[lane->finished % LANE_DEPTH].launch;
  for (uint32_t i = 0; lane->finished < lane->submitted && i < launch.count; i++)
    if (launch.operations[i] == operation)
      write_word(cuda, cuda->memory_stream, (uint64_t *)lane->place.device->loop_controls[i], operation->loop.serial);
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
      memcpy(operation->data, staged, operand_bytes(&operation->in));
    staged += inline_bytes(operation);
    if (host->failures[i]) {
      operation->failure = operation->failure ? operation->failure : host->failures[i]; /* a refusal is the cause */
      host->failures[i] = 0;
    }
  }
}

/* False if the oldest launch is timed, and has told of its end before the event behind it came. */
static bool read_clock(const struct lane *lane) {
  const struct flight *flight = &lane->flights[lane->finished % LANE_DEPTH];
  float milliseconds = 0;
  if (!flight->launch.took_ns)
    return true;
  const cudaError_t result = cudaEventElapsedTime(&milliseconds, flight->clock_start, flight->clock_end);
  *flight->launch.took_ns = (uint64_t)(milliseconds * 1e6);
  return result != cudaErrorNotReady;
}

gpuprim_status cuda_poll(struct backend *backend, uint64_t finished[LANES], struct error *error) {
  struct lanes *lanes = cuda_of(backend)->lanes;
  for (unsigned index = 0; index < LANES; index++) {
    struct lane *lane = &lanes->all[index];
    if (lane->mailboxes && !(lane->mailboxes = resident_collect(&lanes->resident, lane->mailboxes)))
      land(lane);
    while (lane->finished < lane->submitted && lane->finished < lane->host->finished && read_clock(lane))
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
    if (!recorded) /* if the device has failed, the waker's wait says so */
      cudaEventRecord(event, lane->mailboxes ? cuda->lanes->resident.stream : lane->stream);
    lane->awaited = event;
    sem_post(&lane->armed);
  }
}
