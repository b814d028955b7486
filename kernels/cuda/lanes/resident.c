#include "kernels/cuda/lanes/resident.h"

#include "kernels/cuda/expression/map.h"
#include "kernels/cuda/lanes/mailbox.h"
#include "kernels/cuda/lanes/merged.h"
#include "proto/spin.h"

#include <stddef.h>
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

/* That a lone map may have, which leaves some for other clients. */
static uint32_t most_sharers(const struct resident *resident) {
  return howmany((uint32_t)__builtin_popcount(resident->free), 2U);
}

/* The blocks interpret. A map that was too long to merge ends sooner by a launch, once it has its program. */
static bool suits(const struct resident *resident, struct launch launch) {
  const struct operation *first = launch.operations[0];
  if (launch.chains)
    return first->kind != OPERATION_LOOP;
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

static void write_post(struct mailbox *mailbox, const struct post *post, uint32_t number) {
  for (size_t i = post->pieces; i--;) { /* the size comes last, so that it sends no block after the rest too soon */
    uint32_t piece;
    memcpy(&piece, (const char *)post + i * sizeof piece, sizeof piece);
    mailbox->words[i] = (uint64_t)number << 32 | piece;
  }
}

/* The blocks that are still alive may yet take the posts, so this waits the fraction of a millisecond for their end. */
static void withdraw(struct resident *resident, uint32_t *mailboxes) {
  resident->generations--;
  cudaStreamSynchronize(resident->stream);
  resident->free |= *mailboxes;
  for (; *mailboxes; *mailboxes &= *mailboxes - 1)
    resident->mailboxes[__builtin_ctz(*mailboxes)].done = resident->posts[__builtin_ctz(*mailboxes)];
}

/* Returns the mailboxes. Where it can, a post carries the launch's jobs, which saves its block a trip for them. */
static uint32_t write_posts(struct resident *resident, struct launch launch, struct place *place) {
  const struct merged_job *jobs = (const void *)place->host->jobs;
  const struct written_chains written = cuda_merged_write_chains(launch, place, place->host->jobs);
  struct post post;
  memset(&post, 0, offsetof(struct post, inside));
  post.blocks = (uint8_t)(launch.count == 1 && written.tiles ? MIN(written.tiles, most_sharers(resident)) : 1);
  const bool fits = written.size_bytes <= sizeof post.inside && post.blocks <= ROOMY_MAILBOXES;
  if (fits)
    memcpy(post.inside, jobs, written.size_bytes);
  fence_fully();
  uint32_t mailboxes = 0;
  for (uint32_t i = 0; i < launch.chains * post.blocks; i++) {
    const unsigned index = (unsigned)__builtin_ctz(resident->free);
    resident->free ^= 1U << index;
    mailboxes |= 1U << index;
    memcpy(&post.first, &jobs[i / post.blocks], sizeof post.first);
    const bool carries = fits && index < ROOMY_MAILBOXES && (post.first.followers || post.first.kind == MERGED_MAP);
    post.pieces = LEAST_POST_PIECES + (carries ? written.size_bytes / (uint32_t)sizeof(uint32_t) : 0);
    post.block = (uint8_t)(i % post.blocks);
    post.touches_host = written.reads_host || written.writes_host || (post.first.followers && !carries);
    post.jobs = carries ? NULL : (const uint64_t *)jobs;
    write_post(&resident->mailboxes[index], &post, ++resident->posts[index]);
  }
  return mailboxes;
}

cudaError_t resident_post(struct resident *resident, struct launch launch, struct place *place, uint32_t *mailboxes) {
  if (!launch.chains) {
    launch.chains = 1;
    launch.operations[0]->chain = 0;
  }
  *mailboxes = write_posts(resident, launch, place);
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
