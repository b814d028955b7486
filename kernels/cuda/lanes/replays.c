#include "kernels/cuda/lanes/replays.h"

#include "kernels/cuda/lanes/merged.h"
#include "kernels/cuda/lanes/post.h"
#include "proto/spin.h"

#include <string.h>
#include <sys/param.h>

enum { DOUBT_NS = 1000000 }; /* a block that takes longer to answer may have died with its context */

cudaError_t replays_open(struct replays *replays, const struct cuda *cuda, int priority) {
  const uint32_t count = MIN(MAX(cuda->backend.device.multiprocessors / 8, CRAMPED_SEATS + 1), REPLAY_SEATS);
  *replays = (struct replays){.count = count, .hush_lock = PTHREAD_MUTEX_INITIALIZER};
  CUDA_TRY(cudaHostAlloc((void **)&replays->seats, count * sizeof(struct seat), cudaHostAllocMapped));
  memset(replays->seats, 0, count * sizeof(struct seat));
  return cudaStreamCreateWithPriority(&replays->stream, cudaStreamNonBlocking, priority);
}

void replays_close(struct replays *replays) {
  cudaStreamSynchronize(replays->stream);
  cudaStreamDestroy(replays->stream);
  cudaFreeHost(replays->seats);
}

static bool is_lent(const struct seat *seat) { return seat->order % 2; }

static bool is_hushed(const struct seat *seat) { return seat->order & SEAT_HUSHED; }

/* Another thread may change the other bits meanwhile. */
static void set_order(struct seat *seat, uint64_t mask, uint64_t bits) {
  __atomic_fetch_xor(&seat->order, (seat->order ^ bits) & mask, __ATOMIC_RELEASE);
}

static void next_turn(struct seat *seat) { set_order(seat, TURN_MASK, seat->order + 1); }

void replays_hush(struct replays *replays, bool begins) {
  pthread_mutex_lock(&replays->hush_lock);
  replays->hushers += begins ? 1 : -1;
  for (struct seat *seat = replays->seats; seat < replays->seats + replays->count; seat++)
    set_order(seat, SEAT_HUSHED, replays->hushers ? SEAT_HUSHED : 0);
  pthread_mutex_unlock(&replays->hush_lock);
}

static void dismiss_from(struct replays *replays, uint32_t first) {
  for (struct seat *seat = replays->seats + first; seat < replays->seats + replays->count; seat++)
    set_order(seat, UINT64_MAX << GENERATION_SHIFT, replays->generations << GENERATION_SHIFT);
  replays->last_blocks = MIN(replays->last_blocks, first);
}

static bool last_has_started(const struct replays *replays) {
  return replays->seats->presence >> GENERATION_SHIFT == replays->generations;
}

static cudaError_t launch(struct replays *replays, bool is_cramped) {
  const uint32_t blocks = is_cramped ? CRAMPED_SEATS : replays->count;
  uint64_t generation = replays->generations + 1;
  CUDA_TRY(cudaLaunchKernel(replay_kernel, (dim3){blocks, 1, 1}, (dim3){MERGED_THREADS, 1, 1},
                            (void *[]){&replays->seats, &generation}, MERGED_PLANES_BYTES, replays->stream));
  replays->generations = generation;
  replays->last_blocks = blocks;
  return cudaSuccess;
}

/* Whether its block is there, and is to stay. */
static bool is_attended(const struct seat *seat) {
  const uint64_t presence = seat->presence;
  return presence & SEAT_INSIDE && presence >> GENERATION_SHIFT > seat->order >> GENERATION_SHIFT;
}

/* A client waits for its seat's block, so that must be there, or come with a launch that has nothing before it. */
static bool find_seat(struct replays *replays, bool is_cramped, unsigned *index) {
  *index = (unsigned)__builtin_ctz(~replays->taken);
  if (*index >= (is_cramped ? CRAMPED_SEATS : replays->count) || is_hushed(replays->seats))
    return false;
  if (is_attended(&replays->seats[*index]))
    return *index < replays->last_blocks;
  return !replays->taken && last_has_started(replays) && launch(replays, is_cramped) == cudaSuccess;
}

bool replays_begin(struct replays *replays, const struct replay_order *order, struct place place, bool is_cramped,
                   unsigned *index) {
  if (!post_has_room(order->launch) || !find_seat(replays, is_cramped, index))
    return false;
  struct seat *seat = &replays->seats[*index];
  seat->rung = order->rung;
  seat->cycle.bell = order->bell;
  seat->cycle.done = order->done;
  seat->cycle.ticket_offset = order->ticket - order->rung;
  seat->cycle.length = order->launch.count;
  seat->cycle.touches_host = order->touches_host;
  cuda_merged_write_chain(order->launch, &place, seat->cycle.jobs);
  next_turn(seat);
  replays->taken |= 1U << *index;
  return true;
}

void replays_end(struct replays *replays, unsigned index) {
  if (!is_lent(&replays->seats[index]))
    return;
  next_turn(&replays->seats[index]);
  fence_fully();
  replays->recalled_ns[index] = now_ns();
}

void replays_make_room(struct replays *replays) {
  if (replays->last_blocks <= CRAMPED_SEATS)
    return;
  for (unsigned index = CRAMPED_SEATS; index < replays->count; index++)
    replays_end(replays, index);
  dismiss_from(replays, CRAMPED_SEATS);
}

/* A launch that is refused only stalls the replays, which the server then ends. */
cudaError_t replays_poll(struct replays *replays, unsigned index, bool is_cramped, uint64_t *rung, bool *has_ended) {
  const struct seat *seat = &replays->seats[index];
  const uint64_t presence = __atomic_load_n(&seat->presence, __ATOMIC_ACQUIRE);
  *rung = seat->rung;
  *has_ended = !is_lent(seat) && (!(presence & SEAT_INSIDE) || !((presence ^ seat->order) & TURN_MASK));
  if (*has_ended && !(replays->taken &= ~(1U << index)))
    dismiss_from(replays, 0);
  if (is_lent(seat) && !is_hushed(seat) && last_has_started(replays))
    launch(replays, is_cramped);
  if (is_lent(seat) || *has_ended || now_ns() - replays->recalled_ns[index] < DOUBT_NS)
    return cudaSuccess;
  const cudaError_t result = cudaStreamQuery(replays->stream);
  return result == cudaErrorNotReady ? cudaSuccess : result;
}
