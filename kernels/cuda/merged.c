#include "kernels/cuda/merged.h"

#include "kernels/cuda/loop.h"
#include "kernels/cuda/merged_job.h"
#include "kernels/cuda/move.h"
#include "kernels/cuda/scan.h"
#include "kernels/cuda/tuning.h"

#include <string.h>

_Static_assert(sizeof(struct merged_job) <= sizeof(struct lang_job), "a host_place has no room for the jobs");

/* A few jobs travel with the launch, which saves the blocks a trip over PCIe. */
static char *room_for_jobs(struct lang_merged *merged, const struct place *place, size_t size_bytes) {
  merged->outside = size_bytes > sizeof merged->inside ? (uint64_t *)place->host->jobs : NULL;
  return merged->outside ? (char *)merged->outside : (char *)merged->inside;
}

static struct merged_job job_of(const struct operation *operation, struct place *place, struct lang_merged *merged) {
  merged->writes_to_host |= operation->out.on_host || operation->kind == OPERATION_READ;
  if (operation->kind == OPERATION_SCAN)
    return (struct merged_job){cuda_scan_job(operation), .kind = cuda_scan_builtin_index(operation)};
  const struct move move = cuda_move_prepare(operation, place);
  return (struct merged_job){
      {.in = move.in.address, .out = move.out.address, .count = move.bytes, .init = move.pattern},
      .kind = operation->kind == OPERATION_FILL ? MERGED_FILL : MERGED_COPY};
}

static void prepare_chains(struct launch launch, struct place *place, struct merged_call *call) {
  struct lang_merged *merged = &call->argument;
  uint16_t lengths[LAUNCH_OPERATIONS], next_places[LAUNCH_OPERATIONS];
  memset(lengths, 0, launch.chains * sizeof *lengths);
  for (uint32_t i = 0; i < launch.count; i++)
    lengths[launch.operations[i]->chain]++;
  char *jobs = room_for_jobs(merged, place, launch.count * sizeof(struct merged_job));
  for (uint32_t i = 0, begun = 0, followers_end = launch.chains; i < launch.count; i++) {
    const uint32_t chain = launch.operations[i]->chain;
    struct merged_job job = job_of(launch.operations[i], place, merged);
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): chains are numbered in the order in which they begin
    const uint32_t index = chain < begun ? next_places[chain]++ : begun++;
    if (index == chain) {
      job.first_follower = next_places[chain] = (uint16_t)followers_end;
      job.followers = lengths[chain] - 1;
      followers_end += job.followers;
    }
    memcpy(jobs + index * sizeof job, &job, sizeof job);
  }
  call->kernel = merged_kernel;
  call->grid = (dim3){launch.chains, 1, 1};
  call->block = (dim3){MERGED_THREADS, 1, 1};
}

static void prepare_loops(struct launch launch, struct place *place, struct merged_call *call) {
  struct lang_merged *merged = &call->argument;
  const size_t job_bytes = cuda_loop_job_bytes(launch.operations[0]);
  char *jobs = room_for_jobs(merged, place, launch.count * job_bytes);
  uint32_t most_blocks = 1;
  for (uint32_t i = 0; i < launch.count; i++) {
    struct lang_job job;
    cuda_loop_job(launch.operations[i], i, place, &job);
    memcpy(jobs + i * job_bytes, &job, job_bytes);
    most_blocks = job.blocks > most_blocks ? (uint32_t)job.blocks : most_blocks;
    merged->writes_to_host |= launch.operations[i]->loop.on_host;
  }
  merged->job_words = (uint32_t)(job_bytes / sizeof(uint64_t));
  call->kernel = cuda_loop_merged_kernel(launch.operations[0]);
  call->grid = (dim3){launch.count, most_blocks, 1};
  call->block = (dim3){LANG_BLOCK_THREADS, 1, 1};
}

void cuda_merged_prepare(struct launch launch, struct place *place, struct merged_call *call) {
  struct lang_merged *merged = &call->argument;
  merged->ended_blocks = &place->device->ended_blocks;
  merged->finished = place->finished;
  merged->number = place->launches;
  merged->writes_to_host = false;
  (launch.operations[0]->kind == OPERATION_LOOP ? prepare_loops : prepare_chains)(launch, place, call);
}
