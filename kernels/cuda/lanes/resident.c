#include "kernels/cuda/lanes/resident.h"

#include "kernels/cuda/expression/map.h"
#include "proto/spin.h"

#include <string.h>
#include <sys/param.h>

cudaError_t resident_open(struct resident *resident, const struct cuda *cuda, int priority) {
  const uint32_t blocks = MIN(cuda->backend.device.multiprocessors, RESIDENT_BLOCKS);
  memset(resident, 0, sizeof *resident);
  resident->blocks = blocks;
  resident->free = (1U << blocks) - 1;
  CUDA_TRY(cudaHostAlloc((void **)&resident->mailboxes, blocks * sizeof(struct mailbox), cudaHostAllocMapped));
  memset(resident->mailboxes, 0, blocks * sizeof(struct mailbox));
  for (uint32_t index = 0; index < blocks; index++)
    resident->senders[index].mailbox = &resident->mailboxes[index];
  CUDA_TRY(cudaMalloc((void **)&resident->device_posts, blocks * sizeof(struct post)));
  CUDA_TRY(cudaStreamCreateWithPriority(&resident->stream, cudaStreamNonBlocking, priority));
  return cudaMemsetAsync(resident->device_posts, 0, blocks * sizeof(struct post), resident->stream);
}

void resident_close(struct resident *resident) {
  cudaStreamSynchronize(resident->stream);
  cudaStreamDestroy(resident->stream);
  cudaFree(resident->device_posts);
  cudaFreeHost(resident->mailboxes);
}

/* That a lone map may have, which leaves some for other clients. */
static uint32_t most_sharers(const struct resident *resident) {
  return howmany((uint32_t)__builtin_popcount(resident->free), 2U);
}

/* The blocks interpret. A map that was too long to merge ends sooner by a launch, once it has its program. */
static bool suits(const struct resident *resident, struct launch launch) {
  const struct operation *first = launch.operations[0];
  if (launch.chains)
    return first->kind != OPERATION_LOOP && post_has_room(launch);
  return first->kind == OPERATION_EVALUATE && !first->program &&
         small_map_suits(first->evaluation, most_sharers(resident));
}

bool resident_takes(struct resident *resident, struct launch launch) {
  if (!suits(resident, launch))
    return false;
  const uint64_t before_ns = resident->asked_ns;
  resident->asked_ns = now_ns();
  return resident->asked_ns - before_ns < RESIDENT_LIFE_NS &&
         launch.chains <= (uint32_t)__builtin_popcount(resident->free);
}

/* The blocks that are still alive may yet take the posts, so this waits the fraction of a millisecond for their end. */
static void withdraw(struct resident *resident, uint32_t *mailboxes) {
  resident->generations--;
  cudaStreamSynchronize(resident->stream);
  resident->free |= *mailboxes;
  for (; *mailboxes; *mailboxes &= *mailboxes - 1) {
    const unsigned index = (unsigned)__builtin_ctz(*mailboxes);
    resident->mailboxes[index].done = resident->senders[index].posts;
    resident->senders[index].doubts = true;
  }
}

cudaError_t resident_post(struct resident *resident, struct launch launch, struct place *place, uint32_t *mailboxes) {
  if (!launch.chains) {
    launch.chains = 1;
    launch.operations[0]->chain = 0;
  }
  *mailboxes = post_launch(launch, place, resident->senders, resident->free, most_sharers(resident));
  resident->free &= ~*mailboxes;
  fence_fully();
  bool has_started = false;
  for (uint32_t left = *mailboxes; left; left &= left - 1)
    has_started |= resident->mailboxes[__builtin_ctz(left)].generation == resident->generations;
  if (!has_started)
    return cudaSuccess;
  resident->generations++;
  const cudaError_t result =
      cudaLaunchKernel(resident_kernel, (dim3){resident->blocks, 1, 1}, (dim3){MERGED_THREADS, 1, 1},
                       (void *[]){&resident->mailboxes, &resident->device_posts, &resident->generations},
                       MERGED_PLANES_BYTES, resident->stream);
  if (result != cudaSuccess)
    withdraw(resident, mailboxes);
  return result;
}

void resident_dismiss(struct resident *resident) {
  if (resident->dismissed == resident->generations)
    return;
  resident->dismissed = resident->generations;
  for (uint32_t index = 0; index < resident->blocks; index++)
    resident->mailboxes[index].dismissed = resident->dismissed;
}

uint32_t resident_collect(struct resident *resident, uint32_t mailboxes) {
  for (uint32_t left = mailboxes; left; left &= left - 1) {
    const unsigned index = (unsigned)__builtin_ctz(left);
    if (__atomic_load_n(&resident->mailboxes[index].done, __ATOMIC_ACQUIRE) == resident->senders[index].posts)
      resident->free |= 1U << index;
  }
  return mailboxes & ~resident->free;
}
