#include "bench/loops/trial.h"

#include "bench/loops/twins.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TWIN(name) twin_##name,
static void (*const twins[])(const union slot *) = {SUITE_TWINNED(TWIN)};

static bool has_twin(const struct trial *trial) { return trial->peer == TWIN_PEER && !rehearsing; }

static pthread_t start_thread(void *(*run)(void *), void *context) {
  pthread_t thread;
  const int error = pthread_create(&thread, NULL, run, context);
  if (error)
    die("cannot start a thread: %s", strerror(error));
  return thread;
}

static void *solve(void *problem) {
  problem_solve(problem);
  return NULL;
}

static void place_twin(struct trial *trial) {
  for (size_t i = 0; i < trial->problem.count; i++) {
    const struct value *value = &trial->problem.values[i];
    trial->theirs[i] = value->count ? (union slot){.p = peer_allocate(value_bytes(value))} : value->initial;
    if (value->count)
      peer_transfer(value->initial.p, trial->theirs[i].p, value_bytes(value));
  }
}

static bool check_twin(struct trial *trial) {
  twins[trial->id](trial->theirs);
  char message[200];
  bool right = true;
  for (size_t i = 0; right && i < trial->problem.count; i++) {
    const struct value *value = &trial->problem.values[i];
    if (!value->written)
      continue;
    void *got = value_allocate(value);
    peer_transfer(trial->theirs[i].p, got, value_bytes(value));
    right = problem_agrees(&trial->problem, i, got, false, message, sizeof message);
    free(got);
  }
  if (!right)
    snprintf(trial->remote.message, sizeof trial->remote.message, "in the twin, %s", message);
  return right;
}

static void *prepare(void *context) {
  struct trial *trial = context;
  const enum suite_size size = rehearsing ? SUITE_SMALL : trial->peer == SERIAL_PEER ? SUITE_MEDIUM : SUITE_LARGE;
  problem_make(&trial->problem, trial->id,
               trial->extents && !rehearsing ? trial->extents : exercises[trial->id].extents[size]);
  const pthread_t solver = start_thread(solve, &trial->problem);
  if (has_twin(trial))
    place_twin(trial);
  trial->right = remote_open(&trial->remote);
  if (trial->right && trial->meanwhile)
    trial->meanwhile(trial);
  pthread_join(solver, NULL);
  const bool twin_right = !has_twin(trial) || check_twin(trial);
  trial->right = trial->right && twin_right && remote_check(&trial->remote, false);
  if (trial->right && trial->afterwards)
    trial->afterwards(trial);
  if (trial->peer == SERIAL_PEER)
    problem_slots(&trial->problem, trial->theirs);
  return NULL;
}

void trials_prepare(struct trial *trials, size_t count) {
  pthread_t threads[SUITE_COUNT];
  for (struct trial *trial = trials; trial < trials + count; trial++) {
    trial->remote.gpu = trial->peer == SERIAL_PEER ? cpu_daemon_connect() : daemon_connect();
    trial->remote.problem = &trial->problem;
    if (has_twin(trial))
      peer_stream();
  }
  for (size_t i = 0; i < count; i++)
    threads
      [i] = start_thread(prepare, &trials[i]);
  for (size_t i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
}

static void our_wait(void *context) {
  struct trial *trial = context;
  if (!remote_wait(&trial->remote))
    die("%s: %s", exercises[trial->id].name, trial->remote.message);
}

/* A solver looks at its residual after each batch of steps, so it waits. */
static void our_queue(void *context) {
  struct trial *trial = context;
  if (!remote_queue(&trial->remote))
    die("%s: %s", exercises[trial->id].name, trial->remote.message);
  if (trial->id == SUITE_conjugate_gradients)
    our_wait(trial);
}

static void twin_queue(void *context) {
  const struct trial *trial = context;
  twins[trial->id](trial->theirs);
  if (trial->id == SUITE_conjugate_gradients)
    peer_wait(NULL);
}

static void serial_run(void *context) {
  const struct trial *trial = context;
  run_serially(trial->id, trial->theirs);
}

static void serial_wait(void *context) { (void)context; }

void trial_time(struct trial *trial, double *ours_us, double *theirs_us) {
  struct contender sides[] = {{our_queue, our_wait, 0}, {twin_queue, peer_wait, 0}};
  if (trial->peer == SERIAL_PEER)
    sides[1] = (struct contender){serial_run, serial_wait, 0};
  race(sides, trial->peer == SERIAL_PEER || has_twin(trial) ? 2 : 1, trial);
  *ours_us = sides[0].time_us;
  *theirs_us = sides[1].time_us;
}

void trials_end(struct trial *trials, size_t count) {
  size_t failures = 0;
  for (struct trial *trial = trials; trial < trials + count; trial++) {
    if (!trial->right)
      report_note("%s: %s", exercises[trial->id].name, trial->remote.message);
    failures += !trial->right;
    for (size_t i = 0; has_twin(trial) && i < trial->problem.count; i++)
      if (trial->problem.values[i].count)
        peer_free(trial->theirs[i].p);
    problem_free(&trial->problem);
    gpuprim_disconnect(trial->remote.gpu);
  }
  if (failures)
    die("%zu of %zu kernels failed", failures, count);
}
