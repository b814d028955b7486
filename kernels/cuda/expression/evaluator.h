/* The host's side of the evaluators, which every form's kernels share (tile.cuh has the device's). */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_EVALUATOR_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_EVALUATOR_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/expression/job.h"
#include "kernels/expression/evaluation.h"

/* With no more elements in a block, of at most 256 threads, and no more static shared memory, the interpreter has room
 * on any GPU. */
enum { MOST_INTERPRETED_ELEMENTS = 2048, MOST_STATIC_SHARED_BYTES = 6 << 10 };

/* How a form's kernels use their evaluator. */
struct use {
  /* The operation's, or a copy whose axes are in another order or otherwise divided into kept ones and the rest. */
  const struct evaluation *evaluation;
  uint32_t parts;            /* a bit for each expression_part that they run */
  uint32_t threads, runs;    /* of a block, and of the Interpreter: RUN * runs * threads is limited as above */
  uint32_t own_shared_bytes; /* dynamic: up to evaluator_own_room, or with the static up to MOST_STATIC_SHARED_BYTES */
  bool is_lean;              /* set by lean_write_job */
};

/* For a form's plan, once that has set `scratch_bytes` to what it needs itself, at the start of the scratch. It adds
 * the evaluator's, sets the cost of one pass, and names the program that would gain: the one with `kernels` kernels,
 * which the form emits for `variant`. */
void evaluator_plan(const struct cuda *cuda, struct use use, uint32_t variant, unsigned kernels, struct plan *plan);

/* Launches an EXPRESSION_KERNEL with `task`: kernel number `compiled` of the operation's program if it has one, and
 * otherwise `interpreted`. For that `use` is the one that was planned, perhaps with fewer parts or threads.
 *
 * It may launch fewer blocks than asked, but at least one, so kernels loop over their work. */
cudaError_t evaluator_launch(const struct operation *operation, struct use use, const void *interpreted,
                             unsigned compiled, uint64_t blocks, void *task, struct place *place);

/* The most `own_shared_bytes` that leave the interpreter room on this GPU, beside MOST_STATIC_SHARED_BYTES. */
uint32_t evaluator_own_room(const struct cuda *cuda, uint32_t threads, uint32_t runs);

/* Writes the interpreter's job for a kernel with room for `most_planes`, which are at least LEAST_PLANES (code.h).
 * Returns its size in bytes, or 0 if it needs more planes or words. */
size_t evaluator_write_job(struct use use, uint32_t most_planes, struct interpreter_job *job);

/* An operand's first word in a job: its address, or an index's first value. */
static inline uint64_t evaluator_origin(const struct evaluated *operand) {
  return operand->operand.type ? (uintptr_t)operand->operand.address : (uint64_t)operand->first;
}

/* A recipe's variant. The ranks are those of a job_head. */
union program_kind {
  struct {
    uint8_t kept, rank, parts, kernels;
    uint32_t of_form;
  };
  uint64_t variant;
};

/* Of runs along `axis` that start at multiples of RUN. */
enum spacing spacing_of(const struct evaluation *evaluation, const struct evaluated *operand, uint32_t axis);

/* For a variant: two bits for each of the first `count` operands, with none above `best`. Unpacked, they are a Tile's.
 */
uint32_t spacings_pack(const struct evaluation *evaluation, uint32_t axis, uint32_t count, enum spacing best);
unsigned long long spacings_unpack(const struct expression *expression, uint32_t packed, uint32_t count);

/* `extent` is from 1 to 2^63. */
struct divisor divisor_of(uint64_t extent);

#endif
