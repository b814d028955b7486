/* The indices of an array's negative elements, beside cub::DeviceSelect, which takes one pass. We do it as the suite
 * does, by two loop kernels and a scan, and as one expression. */
#include "bench/loops/trial.h"
#include "bench/peer.h"

#include <stdlib.h>

enum { NUMBER, VALUES, RANKS, LIST }; /* of the exercise */

static const gpuprim_env later = {.nosync = true};

static size_t count_of(const struct trial *trial) { return trial->remote.args[VALUES].array.count; }

static void our_wait(void *trial) { MUST(gpuprim_wait(((struct trial *)trial)->remote.gpu, NULL, GPUPRIM_FOREVER)); }

static void our_kernels(void *context) {
  struct trial *trial = context;
  if (!remote_queue(&trial->remote))
    die("%s", trial->remote.message);
}

/* Like the peer, it leaves the list's length in the first rank. */
static void our_expression(void *context) {
  static const gpuprim_step steps[] = {
      {GPUPRIM_STEP_INPUT, GPUPRIM_F32, {0}},     {GPUPRIM_STEP_CONSTANT, GPUPRIM_F32, {0}},
      {GPUPRIM_FN_LESS, GPUPRIM_BOOL, {0, 1}},    {GPUPRIM_STEP_KEEP, GPUPRIM_BOOL, {2}},
      {GPUPRIM_STEP_INDEX, GPUPRIM_I64, {1}},     {GPUPRIM_STEP_CONVERT, GPUPRIM_I32, {4}},
      {GPUPRIM_STEP_SELECT, GPUPRIM_I32, {5, 0}}, {GPUPRIM_STEP_STORE_KEPT, GPUPRIM_I32, {0, 1}}};
  const struct remote *remote = &((struct trial *)context)->remote;
  const uint64_t count = count_of(context);
  const gpuprim_operand inputs[] = {gpuprim_operand_of(remote->args[VALUES].array, 1, NULL),
                                    gpuprim_operand_of((gpuprim_view){NULL, GPUPRIM_I64, 0, count}, 1, NULL)};
  const gpuprim_operand outputs[] = {gpuprim_operand_of(remote->args[LIST].array, 1, NULL),
                                     gpuprim_operand_of(part_of(remote->args[RANKS].array, 0, 1), 1, NULL)};
  const gpuprim_expression expression = {
      steps,    inputs, outputs, .shape = &count, .step_count = LENGTH(steps), .input_count = 2, .output_count = 2,
      .rank = 1};
  MUST(gpuprim_evaluate(remote->gpu, &expression, &later));
}

static void their_selection(void *context) {
  const union slot *theirs = ((struct trial *)context)->theirs;
  peer_list_negatives(theirs[VALUES].p, theirs[LIST].p, theirs[RANKS].p, count_of(context));
}

static void check_list(const struct trial *trial, const char *who, const int32_t *list, int32_t length) {
  const float *values = trial->problem.values[VALUES].initial.p;
  int32_t place = 0;
  for (int32_t i = 0; i < (int32_t)count_of(trial); i++)
    if (values[i] < 0 && list[place++] != i)
      die("%s: element %d of the list is %d, not %d", who, place - 1, list[place - 1], i);
  if (place != length)
    die("%s: the list has %d elements, not %d", who, length, place);
}

/* The lists that the trial's own checks left are wiped first. */
static void check_once(struct trial *trial) {
  const struct remote *remote = &trial->remote;
  const size_t size_bytes = count_of(trial) * sizeof(int32_t);
  int32_t *list = allocate_zeros(count_of(trial), sizeof *list), length;
  if (!rehearsing) {
    peer_transfer(list, trial->theirs[LIST].p, size_bytes);
    their_selection(trial);
    peer_transfer(trial->theirs[LIST].p, list, size_bytes);
    peer_transfer(trial->theirs[RANKS].p, &length, sizeof length);
    check_list(trial, "CUB", list, length);
  }
  MUST(gpuprim_fill(remote->gpu, gpuprim_int(0), remote->args[LIST].array, NULL));
  our_expression(trial);
  MUST(gpuprim_read(remote->gpu, remote->args[LIST].array, list, NULL));
  MUST(gpuprim_read(remote->gpu, part_of(remote->args[RANKS].array, 0, 1), &length, NULL));
  check_list(trial, "gpuprim", list, length);
  free(list);
}

static void bench_index_list(const struct row *row) {
  (void)row;
  struct trial trial = {SUITE_index_list, .peer = TWIN_PEER};
  trials_prepare(&trial, 1);
  if (trial.right) {
    check_once(&trial);
    struct contender sides[] = {
        {our_kernels, our_wait, 0}, {our_expression, our_wait, 0}, {their_selection, peer_wait, 0}};
    race(sides, LENGTH(sides) - rehearsing, &trial);
    report(&(struct row){.name = "index-list/kernels"}, "cub", sides[0].time_us, sides[2].time_us);
    report(&(struct row){.name = "index-list/expression"}, "cub", sides[1].time_us, sides[2].time_us);
  }
  trials_end(&trial, 1);
}

const struct row index_list_rows[] = {{"index-list", bench_index_list, NULL}, {0}};
