#include "kernels/cpu/host/workers.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum { STACK_BYTES = 8 << 20 };

/* One call of workers_run, on its caller's stack. */
struct job {
  void (*task)(void *context, uint64_t index);
  void *context;
  uint64_t count;
  _Atomic uint64_t started;
  unsigned helpers; /* the workers that hold a pointer to the job */
  struct job *prev, *next;
};

struct workers {
  pthread_mutex_t lock; /* for `jobs`, `stopping` and each job's `helpers` */
  pthread_cond_t job_added, job_left;
  struct job *jobs;
  bool stopping;
  unsigned worker_count;
  pthread_t threads[];
};

static void take_tasks(struct job *job) {
  for (uint64_t index; (index = atomic_fetch_add_explicit(&job->started, 1, memory_order_relaxed)) < job->count;)
    job->task(job->context, index);
}

/* Of the jobs with tasks left, the one with the least help. */
static struct job *neediest_job(const struct workers *workers) {
  struct job *best = NULL;
  for (struct job *job = workers->jobs; job; job = job->next)
    if (atomic_load_explicit(&job->started, memory_order_relaxed) < job->count &&
        (!best || job->helpers < best->helpers))
      best = job;
  return best;
}

static void *work(void *argument) {
  struct workers *workers = argument;
  pthread_setname_np(pthread_self(), "gpuprim-worker");
  pthread_mutex_lock(&workers->lock);
  while (!workers->stopping) {
    struct job *job = neediest_job(workers);
    if (!job) {
      pthread_cond_wait(&workers->job_added, &workers->lock);
      continue;
    }
    job->helpers++;
    pthread_mutex_unlock(&workers->lock);
    take_tasks(job);
    pthread_mutex_lock(&workers->lock);
    if (--job->helpers == 0)
      pthread_cond_broadcast(&workers->job_left);
  }
  pthread_mutex_unlock(&workers->lock);
  return NULL;
}

int start_thread_for_tasks(pthread_t *thread, void *(*run)(void *argument), void *argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  const int failure = pthread_create(thread, &attributes, run, argument);
  pthread_attr_destroy(&attributes);
  return failure;
}

gpuprim_status workers_create(unsigned thread_count, struct workers **workers, struct error *error) {
  struct workers *made = malloc(sizeof *made + thread_count * sizeof *made->threads);
  if (!made)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for %u worker threads", thread_count);
  *made = (struct workers){
      .lock = PTHREAD_MUTEX_INITIALIZER, .job_added = PTHREAD_COND_INITIALIZER, .job_left = PTHREAD_COND_INITIALIZER};
  for (; made->worker_count + 1 < thread_count; made->worker_count++) {
    const int failure = start_thread_for_tasks(&made->threads[made->worker_count], work, made);
    if (failure) {
      workers_destroy(made);
      return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot start %u worker threads: %s", thread_count, strerror(failure));
    }
  }
  *workers = made;
  return GPUPRIM_OK;
}

void workers_destroy(struct workers *workers) {
  if (!workers)
    return;
  pthread_mutex_lock(&workers->lock);
  workers->stopping = true;
  pthread_cond_broadcast(&workers->job_added);
  pthread_mutex_unlock(&workers->lock);
  for (unsigned i = 0; i < workers->worker_count; i++)
    pthread_join(workers->threads[i], NULL);
  free(workers);
}

unsigned workers_thread_count(const struct workers *workers) { return workers->worker_count + 1; }

void workers_run(struct workers *workers, uint64_t count, void (*task)(void *context, uint64_t index), void *context) {
  struct job job = {.task = task, .context = context, .count = count};
  if (count < 2 || !workers->worker_count) {
    take_tasks(&job);
    return;
  }
  pthread_mutex_lock(&workers->lock);
  DL_APPEND(workers->jobs, &job);
  pthread_mutex_unlock(&workers->lock);
  for (unsigned woken = 0; woken < workers->worker_count && woken < count - 1; woken++)
    pthread_cond_signal(&workers->job_added);

  take_tasks(&job);

  pthread_mutex_lock(&workers->lock);
  DL_DELETE(workers->jobs, &job);
  while (job.helpers)
    pthread_cond_wait(&workers->job_left, &workers->lock);
  pthread_mutex_unlock(&workers->lock);
}
