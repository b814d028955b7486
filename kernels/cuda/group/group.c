/* The host cannot know the data, so it launches the kernels of every way, and those that are not needed end at once.
 *
 *   guess, clear, add   one pass, which is all that it takes if the sample was a fair one
 *   phases, sort        for each key: the true ranges of the keys, and if those are too wide their order
 *   phases              the ranks, the passes that are still needed, and the number of each group; or, if all rows
 *                       were sorted, the results of their runs
 *   write               the results */
#include "kernels/cuda/group/group.h"

#include "kernels/cuda/group/moves.h"
#include "kernels/cuda/primitives/primitives.h"
#include "kernels/cuda/primitives/steps.h"
#include "kernels/cuda/scan/board.h"
#include "kernels/group/grouping.h"

#include <sys/param.h>

#define BIT(phase) (1U << (phase))

/* The next tiles of wider rows would leave the second cache before their turn. On an H200, 60 million rows of 43 bytes
 * take 1,132 us if they are asked for and 763 if not, and 2^26 rows of 8 bytes 193 and 202. */
enum { NARROW_ROW_BYTES = 16 };

struct launching {
  struct steps *steps;
  uint64_t blocks;
  struct group_task task;
};

static void launch(struct launching *the, const void *kernel, size_t shared_bytes) {
  steps_launch_overlapping(the->steps, kernel, the->blocks, GROUP_THREADS, shared_bytes, &the->task);
}

static gpuprim_type unsigned_type(uint32_t size) {
  return size == 8 ? GPUPRIM_U64 : size == 4 ? GPUPRIM_U32 : size == 2 ? GPUPRIM_U16 : GPUPRIM_U8;
}

static void *scratch_for(struct launching *the, uint64_t bytes) {
  return steps_scratch(the->steps, GPUPRIM_U8, bytes).address;
}

static void take_formulas(struct launching *the, const struct grouping *grouping) {
  struct group_task *task = &the->task;
  const struct formulas *formulas = &grouping->formulas;
  task->computed_count = formulas->count;
  group_take_moves(task, grouping);
  for (uint32_t output = 0; output < formulas->count; output++) {
    task->computed[output] = grouping_computed(grouping, output);
    task->computed[output].address = scratch_for(the, (uint64_t)grouping->job.rows * task->computed[output].size);
  }
}

/* What comes first after a miss. */
static uint32_t first_phases(const struct group_task *task) {
  return (task->computed_count ? BIT(PHASE_COMPUTE) : 0) | (task->job.bins ? 0 : BIT(PHASE_SURVEY));
}

/* A stable sort by each key, from the last. */
static void sort_rows(struct launching *the) {
  struct group_task *task = &the->task;
  const struct group_job *job = &task->job;
  task->carries_values = job->key_count == 1 && job->values_count == 1;
  const bool is_wide = task->carries_values && job->values[0].size == 8;
  const struct column rows = steps_scratch(the->steps, is_wide ? GPUPRIM_U64 : GPUPRIM_U32, job->rows);
  const uint64_t pieces = divide_up(job->rows, GROUP_PIECE);
  uint32_t widest = 0;
  for (uint32_t k = 0; k < job->key_count; k++)
    widest = MAX(widest, job->keys[k].size);
  task->leader_table = scratch_for(the, sizeof *task->leader_table << leader_bits(job->rows));
  task->leaders = scratch_for(the, job->rows * sizeof *task->leaders);
  task->ranks = scratch_for(the, (job->rows + 1) * sizeof *task->ranks);
  task->heads = scratch_for(the, pieces * GROUP_PIECE / GROUP_ITEMS);
  task->heads_before = scratch_for(the, (pieces + 1) * sizeof *task->heads_before);
  task->sorted_rows = (struct series){rows.address, rows.type, (uint16_t)rows.format.size, 0};
  task->sorted_keys = scratch_for(the, (uint64_t)job->rows * widest);
  task->phases = first_phases(task) | BIT(PHASE_LIST_LEADERS) | BIT(PHASE_LIST_ALL) | BIT(PHASE_TAKE_KEYS);
  const uint64_t mark = steps_mark(the->steps);
  for (task->key = job->key_count; task->key--; task->phases = BIT(PHASE_TAKE_KEYS)) {
    const gpuprim_type type = unsigned_type(job->keys[task->key].size);
    const struct column keys = {task->sorted_keys, job->rows, type, format_of(type)};
    launch(the, group_phases_kernel, SMALL_CHIP_BYTES);
    steps_sort(the->steps, &(struct sorting){keys, rows, keys, rows, 1, .length = (const uint64_t *)task->state});
    steps_free_since(the->steps, mark);
  }
}

_Static_assert(offsetof(struct group_state, listed) == 0, "the sorts take it as their length");

static uint32_t last_phases(const struct group_task *task, bool sorts) {
  const struct group_job *job = &task->job;
  uint32_t phases = sorts ? BIT(PHASE_COUNT_HEADS) | BIT(PHASE_RANK) : first_phases(task);
  if (!job->bins)
    phases |= BIT(PHASE_CLEAR) | BIT(PASS_GUESSED) | BIT(PHASE_COUNT_FILLED);
  if (grouping_has(job, FLOAT_SUM))
    phases |= BIT(PHASE_CLEAR_AGAIN) | BIT(PASS_TOPS) | BIT(PASS_EXACT);
  if (grouping_has(job, SQUARES))
    phases |= BIT(PHASE_CENTRE) | (task->computed_count ? BIT(PHASE_COMPUTE_LATE) : 0) | BIT(PASS_SQUARES);
  return phases;
}

static uint32_t run_phases(const struct group_job *job) {
  uint32_t phases = BIT(PHASE_COUNT_HEADS) | BIT(PHASE_RANK) | BIT(PHASE_CLEAR_AGAIN);
  if (job->aggregate_count)
    phases |= BIT(LONG_RUNS_TOPS) | BIT(PHASE_FOLD_RUNS);
  if (grouping_has(job, FLOAT_SUM))
    phases |= BIT(LONG_RUNS_EXACT);
  return phases | (grouping_has(job, SQUARES) ? BIT(PHASE_CENTRE) | BIT(LONG_RUNS_SQUARES) : 0);
}

static void group_steps(struct steps *steps, const struct cuda *cuda, const struct operation *operation,
                        uint64_t *failure) {
  struct launching the = {.steps = steps};
  struct group_task *task = &the.task;
  take_formulas(&the, operation->grouping);
  task->job = grouping_job(operation->grouping, task->computed);
  const struct group_job *job = &task->job;
  const bool sorts = job->may_sort && job->rows;
  const uint32_t guesses = job->key_count + 1 + (grouping_has(job, FLOAT_SUM) ? job->values_count : 0);
  const uint64_t tiles = divide_up(MAX(job->rows, job->bins ? job->room : 0), GROUP_TILE);
  the.blocks = MIN(MAX(tiles, 1), MIN(scan_multiprocessors(cuda), MOST_GROUP_BLOCKS));
  task->failure = failure;
  task->looks_ahead = grouping_input_bytes(operation->grouping, false) <= (uint64_t)job->rows * NARROW_ROW_BYTES;
  task->chip_bytes = MIN(cuda->shared_bytes, MOST_CHIP_BYTES);
  task->state = scratch_for(&the, sizeof *task->state);
  task->table = scratch_for(&the, padded_slots(job->most_slots) * job->slot_bytes);

  steps_launch_overlapping(steps, group_guess_kernel, guesses, GROUP_THREADS, SAMPLE_CHIP_BYTES, task);
  launch(&the, group_clear_kernel, SMALL_CHIP_BYTES);
  launch(&the, task->computed_count ? group_add_computed_kernel : group_add_kernel, task->chip_bytes);
  if (sorts)
    sort_rows(&the);
  task->key = job->key_count;
  task->run_phases = run_phases(job);
  if ((task->phases = last_phases(task, sorts)))
    launch(&the, group_phases_kernel, task->chip_bytes);
  launch(&the, group_write_kernel, SMALL_CHIP_BYTES);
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
