#include "kernels/cuda/expression/lean.h"

#include "kernels/cuda/expression/code.h"

#include <string.h>
#include <sys/param.h>

enum { MOST_EXTENT = 1 << 30, LEAST_RESIDENT_BLOCKS = 2 };

uint32_t lean_most_runs(const struct expression *expression) {
  for (const struct instruction *at = expression->instructions; at < expression->instructions + expression->count; at++)
    if (gpuprim_type_size(at->type) > 4 || gpuprim_type_size(at->from) > 4)
      return LEAN_WIDE_RUNS;
  return LEAN_RUNS;
}

/* Whether an element's address takes two products of 32 bits. */
static bool is_near(const struct evaluation *evaluation) {
  if (evaluation->kept > 1 || evaluation->rank - evaluation->kept > 1 || evaluation->lines > MOST_EXTENT ||
      evaluation->line_length > MOST_EXTENT)
    return false;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++)
    for (uint32_t axis = 0; axis < evaluation->rank; axis++)
      if (stride_size(evaluation->operands[place].strides[axis]) > INT32_MAX / 8)
        return false;
  return true;
}

static bool has_step(struct step step) {
#define IS_FUNCTION(FN, name, V, E, arguments) (step.detail == FN_##FN && step.flags >> TYPE_SHIFT == GPUPRIM_##E) ||
  if (step.op == OP_ROLLED)
    return step.flags & IN_PLANE && (LEAN_FUNCTIONS(IS_FUNCTION) false);
  return step.op != OP_LOAD || step.detail >= 4;
}

static size_t shared_bytes(const struct job_head *head, uint32_t threads) {
  return head->own_bytes + LEAN_ALIGNMENT + (size_t)threads * head->pitch_bytes;
}

bool lean_write_job(const struct cuda *cuda, struct use use, struct interpreter_job *job) {
  return lean_write_job_within(cuda->shared_bytes / LEAST_RESIDENT_BLOCKS, use, job);
}

bool lean_write_job_within(uint32_t room_bytes, struct use use, struct interpreter_job *job) {
  const uint32_t plane_bytes = use.runs * RUN * 4;
  const uint32_t most_planes = room_bytes / (use.threads * plane_bytes);
  use.is_lean = true;
  if (!is_near(use.evaluation) || !evaluator_write_job(use, MAX(most_planes, LEAST_PLANES), job))
    return false;
  for (uint32_t parts = use.parts; parts; parts &= parts - 1) {
    const unsigned long long *word = job->words + job->head.starts[__builtin_ctz(parts)];
    for (struct step step; memcpy(&step, word++, sizeof step), step.op != OP_END;)
      if (!has_step(step))
        return false;
  }
  job->head.pitch_bytes = (uint16_t)(job->head.pitch_bytes / plane_bytes * plane_bytes); /* with no padding */
  return shared_bytes(&job->head, use.threads) <= room_bytes;
}

cudaError_t lean_launch(const void *const kernels[2], struct use use, uint64_t blocks, void *task,
                        struct interpreter_job *job, const struct place *place) {
  return cuda_launch_overlapping(place->cuda, kernels[use.runs == LEAN_WIDE_RUNS],
                                 (dim3){(unsigned)MAX(blocks, 1), 1, 1}, (dim3){use.threads, 1, 1},
                                 shared_bytes(&job->head, use.threads), (void *[]){task, job}, place->stream);
}
