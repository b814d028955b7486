/* The host cannot know the data, so it launches the kernels of every way, and those that are not needed end at once.
 *
 *   guess, clear, add        one pass, which is all that it takes if the sample was a fair one
 *   survey                   otherwise the true ranges of the keys,
 *   list, sort, rank         ranks if those are too wide,
 *   clear, add, add          and a pass for the tops of the float sums, and one to add
 *   centre, add              for variances
 *   count_filled, write      the results */
#include "kernels/cuda/group/group.h"

#include "kernels/cuda/group/task.h"
#include "kernels/cuda/primitives/primitives.h"
#include "kernels/cuda/primitives/steps.h"
#include "kernels/cuda/scan/board.h"
#include "kernels/group/grouping.h"

#include <sys/param.h>

struct launching {
  struct steps *steps;
  const struct cuda *cuda;
  struct group_task task;
};

static void launch(struct launching *the, const void *kernel, uint64_t threads, size_t shared_bytes) {
  const uint64_t most = MIN(scan_multiprocessors(the->cuda), MOST_GROUP_BLOCKS);
  steps_launch_overlapping(the->steps, kernel, MAX(MIN(divide_up(threads, GROUP_THREADS), most), 1), GROUP_THREADS,
                           shared_bytes, &the->task);
}

static uint64_t row_threads(const struct launching *the) { return divide_up(the->task.job.rows, GROUP_ITEMS); }

static void clear(struct launching *the, enum group_pass pass) {
  the->task.pass = pass;
  launch(the, group_clear_kernel, (uint64_t)the->task.job.most_slots * the->task.job.slot_bytes / 64, 0);
}

/* An entry also has a count, and an eighth of an owner. */
static void add(struct launching *the, enum group_pass pass) {
  const struct group_job *job = &the->task.job;
  const uint32_t bytes = MIN(the->cuda->shared_bytes, MOST_CHIP_BYTES);
  const uint32_t all_words = bytes / (uint32_t)sizeof(u32) - 1;
  uint32_t words = 1;
  for (uint32_t i = 0; i < job->accumulator_count; i++)
    words += chip_words(job, job->accumulators[i], pass);
  the->task.pass = pass;
  the->task.chip_entries = 8 * all_words / (8 * words + 1) / 2 * 2;
  launch(the, group_add_kernel, row_threads(the), bytes);
}

static gpuprim_type unsigned_type(uint32_t size) {
  return size == 8 ? GPUPRIM_U64 : size == 4 ? GPUPRIM_U32 : size == 2 ? GPUPRIM_U16 : GPUPRIM_U8;
}

static void *scratch_for(struct launching *the, uint64_t bytes) {
  return steps_scratch(the->steps, GPUPRIM_U8, bytes).address;
}

/* A stable sort by each key, from the last. */
static void rank(struct launching *the) {
  struct group_task *task = &the->task;
  const struct group_job *job = &task->job;
  const struct column rows = steps_scratch(the->steps, GPUPRIM_U32, job->rows);
  uint32_t widest = 0;
  for (uint32_t k = 0; k < job->key_count; k++)
    widest = MAX(widest, job->keys[k].size);
  task->leaders = scratch_for(the, job->rows * sizeof *task->leaders);
  task->ranks = scratch_for(the, job->rows * sizeof *task->ranks);
  task->sorted_rows = rows.address;
  task->sorted_keys = scratch_for(the, (uint64_t)job->rows * widest);
  launch(the, group_list_kernel, row_threads(the), 0);
  const uint64_t mark = steps_mark(the->steps);
  for (task->key = job->key_count; task->key--;) {
    const gpuprim_type type = unsigned_type(job->keys[task->key].size);
    const struct column keys = {task->sorted_keys, job->rows, type, format_of(type)};
    launch(the, group_take_keys_kernel, row_threads(the), 0);
    steps_sort(the->steps, &(struct sorting){keys, rows, keys, rows, 1, .length = (const uint64_t *)task->state});
    steps_free_since(the->steps, mark);
  }
  launch(the, group_count_heads_kernel, job->rows, 0);
  launch(the, group_rank_kernel, job->rows, 0);
}

_Static_assert(offsetof(struct group_state, listed) == 0, "the sorts take it as their length");

static void group_steps(struct steps *steps, const struct cuda *cuda, const struct operation *operation,
                        uint64_t *failure) {
  struct launching the = {steps, cuda, {.job = grouping_job(operation->grouping), .failure = failure}};
  struct group_task *task = &the.task;
  const struct group_job *job = &task->job;
  const bool has_floats = grouping_has(job, FLOAT_SUM), sorts = job->may_sort && job->rows;
  task->state = scratch_for(&the, sizeof *task->state);
  task->table = scratch_for(&the, padded_slots(job->most_slots) * job->slot_bytes);
  if (sorts)
    task->leader_table = scratch_for(&the, sizeof *task->leader_table << leader_bits(job->rows));

  steps_launch_overlapping(steps, group_guess_kernel, job->key_count + (has_floats ? job->values_count : 0),
                           GROUP_THREADS, 0, task);
  clear(&the, PASS_GUESSED);
  add(&the, PASS_GUESSED);
  if (!job->bins)
    launch(&the, group_survey_kernel, row_threads(&the), 0);
  if (sorts)
    rank(&the);
  if (!job->bins || has_floats) {
    clear(&the, PASS_EXACT);
    if (has_floats)
      add(&the, PASS_TOPS);
    add(&the, PASS_EXACT);
  }
  if (grouping_has(job, SQUARES)) {
    launch(&the, group_centre_kernel, job->most_slots, 0);
    add(&the, PASS_SQUARES);
  }
  if (!job->bins)
    launch(&the, group_count_filled_kernel, job->most_slots, 0);
  launch(&the, group_write_kernel, job->most_slots, 0);
}

gpuprim_status cuda_group_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                               struct error *error) {
  const cudaError_t result = steps_plan(cuda, operation, group_steps, plan);
  plan->cost_ns += 2 * (grouping_input_bytes(operation->grouping, false) / DEVICE_BYTES_PER_NS +
                        grouping_input_bytes(operation->grouping, true) / HOST_BYTES_PER_NS);
  return cuda_check(result, "plan a group-by", error);
}

cudaError_t cuda_group_launch(const struct operation *operation, uint32_t index, struct place *place) {
  return steps_run(operation, group_steps, index, place);
}
