/* A primitive is a few steps on its lane. They are written once and gone through twice: first only to add up their
 * scratch memory and their time, and then to launch them. After a failure the other steps do nothing. */
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_STEPS_H
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_STEPS_H

#include "kernels/cuda/expression/job.h"
#include "kernels/cuda/primitives/job.h"
#include "kernels/sorting.h"
#include "proto/layout.h"
#include "proto/primitives.h"

#ifdef __cplusplus
extern "C" {
#endif

/* On the emulator, the primitives' files are in a library of their own. */
#pragma GCC visibility push(default)

struct steps;

/* All steps of a primitive. */
void take_steps(struct steps *steps, enum primitive_kind kind, struct primitive_job job);

#define DECLARE_STEPS(NAME, name, version) void name##_steps(struct steps *steps, struct primitive_job job);
PRIMITIVES(DECLARE_STEPS)

/* The request. While planning, its columns have no addresses. */
struct column steps_column(const struct steps *steps, enum role role);
const struct primitive_settings *steps_settings(const struct steps *steps);
bool steps_on_host(const struct steps *steps, enum role role);
bool steps_must_repeat(const struct steps *steps); /* its result is the same in every run */

static inline bool steps_has(const struct steps *steps, enum role role) { return steps_column(steps, role).type; }

/* While planning, its address is NULL. */
struct column steps_scratch(struct steps *steps, gpuprim_type type, uint64_t count);
struct column steps_zeros(struct steps *steps, gpuprim_type type, uint64_t count);

/* Lets later steps use again the scratch memory that was taken since a mark. */
uint64_t steps_mark(const struct steps *steps);
void steps_free_since(struct steps *steps, uint64_t mark);

/* An input that is read out of order, or a copy of it: not while an output overwrites it, and not across the bus. */
struct column steps_near_and_still(struct steps *steps, enum role role);

/* Counts the time of so many loads or stores out of order. That of one pass over each view is counted already. */
void steps_jump(struct steps *steps, uint64_t jumps);

/* Counts the time of moving so many more bytes in order. */
void steps_move(struct steps *steps, uint64_t bytes);

/* A kernel's only argument is a `task` of its own. Unless it has static shared memory, it may take up to
 * steps_shared_bytes. */
void steps_launch_task(struct steps *steps, const void *kernel, uint64_t blocks, unsigned threads, size_t shared_bytes,
                       const void *task);
size_t steps_shared_bytes(const struct steps *steps);

/* Likewise, and quicker, for a kernel that starts with await_earlier_kernel. */
void steps_launch_overlapping(struct steps *steps, const void *kernel, uint64_t blocks, unsigned threads,
                              size_t shared_bytes, const void *task);

void steps_launch(struct steps *steps, const void *kernel, uint64_t blocks, size_t shared_bytes,
                  const struct primitive_job *job);

/* From the job's `in`, which is not empty, to its `out` and its `count`. */
void steps_select(struct steps *steps, const struct primitive_job *job, const uint8_t *flags);

/* Its time follows the length, and the digits in which the keys differ. */
void steps_sort(struct steps *steps, const struct sorting *sorting);

/* Gives each run its result in a reduction by key. `job` has the starts of the runs, and their summed tallies. */
void steps_fold(struct steps *steps, const struct primitive_job *job);

/* As divisor_of and primitive_axes. */
struct divisor steps_divisor(uint64_t extent);
void steps_axes(const struct steps *steps, enum role role, struct layout *axes);

/* All of an argmin or an argmax, but its failure. */
void steps_find_extremes(struct steps *steps, const struct primitive_job *job);

#pragma GCC visibility pop

static inline uint64_t divide_up(uint64_t count, uint64_t each) { return (count + each - 1) / each; }
static inline unsigned halvings(uint64_t count) { return 63 - (unsigned)__builtin_clzll(count | 1); }

#ifdef __cplusplus
}
#endif

#endif
