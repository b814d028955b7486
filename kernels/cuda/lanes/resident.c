#include "kernels/cuda/lanes/resident.h"

#include "kernels/cuda/expression/map.h"
#include "kernels/cuda/lanes/merged.h"
#include "proto/spin.h"

#include <stddef.h>
#include <string.h>
#include <sys/param.h>

_Static_assert(sizeof(struct merged_job) + sizeof(struct small_map) <= sizeof((struct post *)0)->jobs,
               "a post has no room for a lone map");

cudaError_t resident_open(struct resident *resident, const struct cuda *cuda, int priority) {
  const uint32_t blocks = MIN(cuda->backend.device.multiprocessors, RESIDENT_BLOCKS);
  memset(resident, 0, sizeof *resident);
  resident->blocks = blocks;
  resident->free = (1U << blocks) - 1;
  CUDA_TRY(cudaHostAlloc((void **)&resident->mailboxes, blocks * sizeof(struct mailbox), cudaHostAllocMapped));
  memset(resident->mailboxes, 0, blocks * sizeof(struct mailbox));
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
    return first->kind != OPERATION_LOOP &&
           howmany(launch.chain_bytes, sizeof(struct merged_job)) + launch.chain_length <= POST_JOBS;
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

/* `size_bytes` is a multiple of 16. */
static void send_post(struct resident *resident, unsigned index, const struct post *post, size_t size_bytes) {
  struct sent *sent = &resident->sent[index];
  volatile uint64_t *words = resident->mailboxes[index].words;
  const uint32_t number = ++resident->posts[index];
  uint32_t count = 0;
  for (size_t offset = 0; offset < size_bytes; offset += 16) {
    uint32_t pieces[4], *before = sent->pieces + offset / sizeof *pieces;
    memcpy(pieces, (const char *)post + offset, sizeof pieces);
    const bool is_known = offset < sent->known_bytes;
    if (is_known && !memcmp(pieces, before, sizeof pieces))
      continue;
    for (unsigned i = 0; i < 4; i++)
      if (!is_known || pieces[i] != before[i])
        words[++count] = CHANGE(number, before + i - sent->pieces, before[i] = pieces[i]);
  }
  for (; sent->changes > count; sent->changes--)
    words[sent->changes] = 0;
  sent->changes = count;
  sent->known_bytes = MAX(sent->known_bytes, (uint32_t)size_bytes);
  __atomic_store_n(words, (uint64_t)number << 32 | count, __ATOMIC_RELEASE);
}

/* The blocks that are still alive may yet take the posts, so this waits the fraction of a millisecond for their end. */
static void withdraw(struct resident *resident, uint32_t *mailboxes) {
  resident->generations--;
  cudaStreamSynchronize(resident->stream);
  resident->free |= *mailboxes;
  for (; *mailboxes; *mailboxes &= *mailboxes - 1) {
    const unsigned index = (unsigned)__builtin_ctz(*mailboxes);
    resident->mailboxes[index].done = resident->posts[index];
    resident->sent[index].known_bytes = 0;
  }
}

/* Takes one chain out of a launch's jobs, and returns the size of the post. */
static size_t gather_chain(const struct merged_job *jobs, uint32_t chain, struct post *post) {
  const struct merged_job *first = &jobs[chain];
  const uint32_t length = 1U + first->followers;
  size_t size_bytes = length * sizeof *jobs;
  for (uint32_t i = 0; i < length; i++) {
    const struct merged_job *job = i ? &jobs[first->first_follower + i - 1] : first;
    struct merged_job *to = memset(&post->jobs[i], 0, sizeof *to); /* stray bytes would be changes */
    memcpy(&to->what, &job->what, offsetof(struct scan_job, has_init) + sizeof job->what.has_init);
    to->kind = job->kind;
    if (job->kind != MERGED_MAP)
      continue;
    memcpy((char *)post->jobs + size_bytes, (const uint64_t *)jobs + job->what.init,
           job->what.count * sizeof(uint64_t));
    to->what.init = size_bytes / sizeof(uint64_t);
    size_bytes += job->what.count * sizeof(uint64_t);
  }
  post->jobs->followers = first->followers;
  return offsetof(struct post, jobs) + size_bytes;
}

/* Returns the mailboxes. */
static uint32_t write_posts(struct resident *resident, struct launch launch, struct place *place) {
  const struct written_chains written = cuda_merged_write_chains(launch, place, resident->jobs);
  struct post post;
  memset(&post, 0, offsetof(struct post, jobs));
  post.blocks = (uint8_t)(launch.count == 1 && written.tiles ? MIN(written.tiles, most_sharers(resident)) : 1);
  post.touches_host = written.reads_host || written.writes_host;
  uint32_t mailboxes = 0;
  for (uint32_t chain = 0; chain < launch.chains; chain++) {
    const size_t size_bytes = gather_chain(resident->jobs, chain, &post);
    for (post.block = 0; post.block < post.blocks; post.block++) {
      const unsigned index = (unsigned)__builtin_ctz(resident->free);
      resident->free ^= 1U << index;
      mailboxes |= 1U << index;
      send_post(resident, index, &post, size_bytes);
    }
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
    if (__atomic_load_n(&resident->mailboxes[index].done, __ATOMIC_ACQUIRE) == resident->posts[index])
      resident->free |= 1U << index;
  }
  return mailboxes & ~resident->free;
}
