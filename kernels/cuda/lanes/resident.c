#include "kernels/cuda/lanes/resident.h"

#include "kernels/cuda/lanes/mailbox.h"
#include "kernels/cuda/lanes/merged.h"
#include "proto/spin.h"

#include <string.h>
#include <sys/param.h>

cudaError_t resident_open(struct resident *resident, const struct cuda *cuda, int priority) {
  const uint32_t blocks = MIN(cuda->backend.device.multiprocessors, RESIDENT_BLOCKS);
  *resident = (struct resident){.blocks = blocks, .free = (1U << blocks) - 1};
  CUDA_TRY(cudaHostAlloc((void **)&resident->mailboxes, blocks * sizeof(struct mailbox), cudaHostAllocMapped));
  memset(resident->mailboxes, 0, blocks * sizeof(struct mailbox));
  return cudaStreamCreateWithPriority(&resident->stream, cudaStreamNonBlocking, priority);
}

void resident_close(struct resident *resident) {
  cudaStreamSynchronize(resident->stream);
  cudaStreamDestroy(resident->stream);
  cudaFreeHost(resident->mailboxes);
}

bool resident_takes(struct resident *resident, struct launch launch) {
  const uint64_t before_ns = resident->asked_ns;
  resident->asked_ns = now_ns();
  return resident->asked_ns - before_ns < RESIDENT_LIFE_NS &&
         launch.chains <= (uint32_t)__builtin_popcount(resident->free);
}

static void write_post(struct mailbox *mailbox, const struct post *post, uint32_t number) {
  uint32_t pieces[POST_PIECES];
  memcpy(pieces, post, sizeof pieces);
  for (size_t i = 0; i < POST_PIECES; i++)
    mailbox->words[i] = (uint64_t)number << 32 | pieces[i];
}

/* The blocks that are still alive may yet take the posts, so this waits the fraction of a millisecond for their end. */
static void withdraw(struct resident *resident, uint32_t *mailboxes) {
  resident->generations--;
  cudaStreamSynchronize(resident->stream);
  resident->free |= *mailboxes;
  for (; *mailboxes; *mailboxes &= *mailboxes - 1)
    resident->mailboxes[__builtin_ctz(*mailboxes)].done = resident->posts[__builtin_ctz(*mailboxes)];
}

cudaError_t resident_post(struct resident *resident, struct launch launch, struct place *place, uint32_t *mailboxes) {
  const struct merged_job *jobs = (const void *)place->host->jobs;
  struct post post = {.jobs = (const uint64_t *)jobs};
  const struct written_chains written = cuda_merged_write_chains(launch, place, place->host->jobs);
  post.touches_host = written.reads_host || written.writes_host || launch.count > launch.chains;
  fence_fully();
  *mailboxes = 0;
  for (uint32_t chain = 0; chain < launch.chains; chain++) {
    const unsigned index = (unsigned)__builtin_ctz(resident->free);
    resident->free ^= 1U << index;
    *mailboxes |= 1U << index;
    memcpy(&post.first, &jobs[chain], sizeof post.first);
    write_post(&resident->mailboxes[index], &post, ++resident->posts[index]);
  }
  fence_fully();
  bool has_started = false;
  for (uint32_t left = *mailboxes; left; left &= left - 1)
    has_started |= resident->mailboxes[__builtin_ctz(left)].generation == resident->generations;
  if (!has_started)
    return cudaSuccess;
  resident->generations++;
  const cudaError_t result =
      cudaLaunchKernel(resident_kernel, (dim3){resident->blocks, 1, 1}, (dim3){MERGED_THREADS, 1, 1},
                       (void *[]){&resident->mailboxes, &resident->generations}, MERGED_PLANES_BYTES, resident->stream);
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
    if (__atomic_load_n(&resident->mailboxes[index].done, __ATOMIC_ACQUIRE) == resident->posts[index])
      resident->free |= 1U << index;
  }
  return mailboxes & ~resident->free;
}
