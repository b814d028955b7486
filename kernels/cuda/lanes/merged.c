#include "kernels/cuda/lanes/merged.h"

#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/lean_kernels.h"
#include "kernels/cuda/loop/loop.h"
#include "kernels/cuda/move/move.h"
#include "kernels/cuda/scan/scan.h"
#include "kernels/cuda/small/as_expression.h"
#include "kernels/cuda/small/expression.h"
#include "kernels/cuda/small/primitives.h"
#include "kernels/scalar.h"

#include <string.h>
#include <sys/param.h>

_Static_assert(sizeof(struct merged_job) + LAUNCH_JOB_BYTES / LAUNCH_OPERATIONS <= sizeof(struct lang_job),
               "a host_place has no room for the jobs");

bool cuda_merged_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan) {
  if (operation->kind == OPERATION_SCAN && !operation->in.layout && !operation->out.layout &&
      (plan->merged_ns = cuda_scan_merged_ns(cuda, operation))) {
    plan->cost_ns = LAUNCH_NS + plan->merged_ns;
    return true;
  }
  if (operation->kind == OPERATION_PRIMITIVE)
    return small_primitive_plan(operation, plan);
  const struct evaluation *evaluation = small_evaluation_of(operation);
  return evaluation && small_sweep_plan(evaluation, plan);
}

/* A few jobs travel with the launch, which saves the blocks a trip over PCIe. */
static char *room_for_jobs(struct lang_merged *merged, const struct place *place, size_t size_bytes) {
  merged->outside = size_bytes > sizeof merged->inside ? (uint64_t *)place->host->jobs : NULL;
  return merged->outside ? (char *)merged->outside : (char *)merged->inside;
}

void cuda_merged_write_job(const struct operation *operation, struct place *place, struct merged_job *job) {
  if (operation->kind == OPERATION_SCAN) {
    cuda_scan_job(operation, &job->what);
    job->kind = cuda_scan_builtin_index(operation->in.type, operation->out.type, operation->scan.op);
    return;
  }
  const struct move move = cuda_move_prepare(operation, place);
  job->what = (struct scan_job){move.in.address, move.out.address, .count = move.bytes, .init = move.pattern};
  job->kind = operation->kind == OPERATION_FILL ? MERGED_FILL : MERGED_COPY;
}

struct written_chains {
  bool writes_host;
  uint32_t size_bytes, shared_bytes;
};

/* Returns where the job's description goes. */
static void *describe(char *jobs, struct merged_job *job, uint16_t kind, size_t size_bytes,
                      struct written_chains *written) {
  void *description = jobs + written->size_bytes;
  job->what = (struct scan_job){.count = size_bytes / sizeof(uint64_t), .init = written->size_bytes / sizeof(uint64_t)};
  job->kind = kind;
  written->size_bytes += (uint32_t)size_bytes;
  return description;
}

static void write_map(const struct evaluation *evaluation, char *jobs, struct merged_job *job,
                      struct written_chains *written) {
  const struct known_map *known = small_expression_find(evaluation);
  const struct job_head *head = &known->map.job.head;
  const uint32_t lead_bytes = known->map.way == SMALL_LEAN ? LEAN_ALIGNMENT : head->own_bytes;
  known_map_write(known, evaluation, describe(jobs, job, MERGED_MAP, known->size_bytes, written));
  written->shared_bytes = MAX(written->shared_bytes, lead_bytes + (uint32_t)known->map.threads * head->pitch_bytes);
  written->writes_host |= known->touches_host; /* or reads it, which takes the same fence */
}

static void write_primitive(const struct operation *operation, char *jobs, struct merged_job *job,
                            struct written_chains *written) {
  struct small_primitive *small = describe(jobs, job, MERGED_PRIMITIVE, sizeof *small, written);
  const uint32_t shared_bytes = small_primitive_write(operation, small);
  written->shared_bytes = MAX(written->shared_bytes, shared_bytes);
  written->writes_host |= small_primitive_touches_host(operation);
}

static void write_burst(const struct burst *burst, struct merged_job *job) {
  uint16_t kind = 0;
  uint64_t identity = 0;
  for (const struct bare_scan *scan = burst->scans, *end = scan + burst->count; scan < end; scan++) {
    if (scan == burst->scans || scan->in.type != scan[-1].in.type || scan->op != scan[-1].op) {
      kind = cuda_scan_builtin_index(scan->in.type, scan->in.type, scan->op);
      identity = op_identity(scan->op, scan->in.type);
    }
    *job++ = (struct merged_job){
        {scan->in.address, scan->out.address, scan->in.count, identity, scan->exclusive, false}, .kind = kind};
  }
}

static uint32_t jobs_bytes(struct launch launch) {
  return (launch.count + launch.more_jobs) * (uint32_t)sizeof(struct merged_job);
}

/* Writes a merged_job for each operation or scan of a burst, and the descriptions of maps and primitives after those.
 */
static struct written_chains write_chains(struct launch launch, struct place *place, void *jobs) {
  struct written_chains written = {.size_bytes = jobs_bytes(launch)};
  uint16_t lengths[LAUNCH_OPERATIONS], next_places[LAUNCH_OPERATIONS];
  memset(lengths, 0, launch.chains * sizeof *lengths);
  for (uint32_t i = 0; i < launch.count; i++)
    lengths[launch.operations[i]->chain]++;
  for (uint32_t i = 0, begun = 0, followers_end = launch.chains; i < launch.count; i++) {
    const struct operation *operation = launch.operations[i];
    const uint32_t chain = operation->chain;
    if (operation->kind == OPERATION_BURST) {
      write_burst(&operation->burst, (struct merged_job *)jobs + begun);
      begun += operation->burst.count;
      continue;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): chains are numbered in the order in which they begin
    const uint32_t index = chain < begun ? next_places[chain]++ : begun++;
    struct merged_job *job = (struct merged_job *)jobs + index;
    const struct evaluation *evaluation = small_evaluation_of(operation);
    if (evaluation)
      write_map(evaluation, jobs, job, &written);
    else if (operation->kind == OPERATION_PRIMITIVE)
      write_primitive(operation, jobs, job, &written);
    else
      cuda_merged_write_job(operation, place, job);
    if (index == chain) {
      job->first_follower = next_places[chain] = (uint16_t)followers_end;
      job->followers = lengths[chain] - 1;
      followers_end += lengths[chain] - 1U;
    }
    written.writes_host |= operation->out.on_host || operation->kind == OPERATION_READ;
  }
  return written;
}

void cuda_merged_write_chain(struct launch launch, struct place *place, struct merged_job *jobs) {
  write_chains(launch, place, jobs);
}

static void prepare_chains(struct launch launch, struct place *place, struct merged_call *call) {
  struct lang_merged *merged = &call->argument;
  const bool has_descriptions = launch.chain_bytes; /* whose size is known only once they are written */
  char *jobs = room_for_jobs(merged, place, has_descriptions ? SIZE_MAX : jobs_bytes(launch));
  const struct written_chains written = write_chains(launch, place, jobs);
  if (has_descriptions && written.size_bytes <= sizeof merged->inside)
    memcpy(room_for_jobs(merged, place, written.size_bytes), jobs, written.size_bytes);
  merged->writes_to_host = written.writes_host;
  call->shared_bytes = written.shared_bytes;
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
  call->shared_bytes = 0;
  (launch.operations[0]->kind == OPERATION_LOOP ? prepare_loops : prepare_chains)(launch, place, call);
}
