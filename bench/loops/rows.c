/* Loop kernels, beside hand-written CUDA and beside serial C. */
#include "bench/loops/trial.h"

#include <math.h>

static const char *peer_name(enum trial_peer peer) { return peer == SERIAL_PEER ? "serial" : "cuda"; }

static void bench_one(const struct row *row) {
  struct trial trial = *(const struct trial *)row->details;
  trials_prepare(&trial, 1);
  if (trial.right) {
    double ours_us, theirs_us;
    trial_time(&trial, &ours_us, &theirs_us);
    report(row, trial.id == SUITE_time_steps ? "cuda-graph" : peer_name(trial.peer), ours_us, theirs_us);
  }
  trials_end(&trial, 1);
}

static void report_part(const struct row *row, const char *separator, const char *part, double ours_us,
                        double theirs_us) {
  char name[64];
  snprintf(name, sizeof name, "%s%s%s", row->name, separator, part);
  report(&(struct row){.name = name}, peer_name(*(const enum trial_peer *)row->details), ours_us, theirs_us);
}

/* Reports each kernel that is right, and if all are, their geometric mean and the worst of them. */
static void bench_suite(const struct row *row) {
  struct trial trials[SUITE_KERNEL_COUNT];
  for (enum suite_id id = 0; id < SUITE_KERNEL_COUNT; id++)
    trials[id] = (struct trial){id, .peer = *(const enum trial_peer *)row->details};
  trials_prepare(trials, LENGTH(trials));

  double our_mean_us = 1, their_mean_us = 1, our_worst_us = 0, their_worst_us = 0;
  size_t timed = 0;
  for (struct trial *trial = trials; trial < trials + LENGTH(trials); trial++) {
    if (!trial->right)
      continue;
    double ours_us, theirs_us;
    trial_time(trial, &ours_us, &theirs_us);
    report_part(row, "/", exercises[trial->id].name, ours_us, theirs_us);
    our_mean_us *= pow(ours_us, 1.0 / SUITE_KERNEL_COUNT);
    their_mean_us *= pow(theirs_us, 1.0 / SUITE_KERNEL_COUNT);
    if (!timed++ || theirs_us / ours_us < their_worst_us / our_worst_us)
      our_worst_us = ours_us, their_worst_us = theirs_us;
  }
  if (timed == LENGTH(trials)) {
    report_part(row, "-", "geomean", our_mean_us, their_mean_us);
    report_part(row, "-", "worst", our_worst_us, their_worst_us);
  }
  trials_end(trials, LENGTH(trials));
}

const struct row loop_rows[] = {
    {"loop/triad/2^28", bench_one, &(const struct trial){SUITE_triad, TWIN_PEER, .extents = (const long[]){1 << 28}}},
    {"loop/suite", bench_suite, &(const enum trial_peer){TWIN_PEER}},
    {"loop/cg", bench_one, &(const struct trial){SUITE_conjugate_gradients, .peer = TWIN_PEER}},
    {"loop/time-steps", bench_one, &(const struct trial){SUITE_time_steps, .peer = TWIN_PEER}},
    {"loop/policies", bench_policies, NULL},
    {"cpu/loop/suite", bench_suite, &(const enum trial_peer){SERIAL_PEER}},
    {0},
};
