#include "server/system/jobs.h"

#include <stdlib.h>
#include <uv.h>

struct work {
  uv_work_t request;
  struct job job;
};

void *job_new(struct jobs *jobs, size_t size_bytes, void (*run)(struct job *), void (*finish)(struct job *)) {
  struct work *work = calloc(1, offsetof(struct work, job) + size_bytes);
  if (!work)
    return NULL;
  work->job = (struct job){.jobs = jobs, .run = run, .finish = finish};
  return &work->job;
}

static struct work *work_of(struct job *job) { return (struct work *)((char *)job - offsetof(struct work, job)); }

void job_discard(struct job *job) { free(job ? work_of(job) : NULL); }

static void on_worker(uv_work_t *request) {
  struct job *job = &((struct work *)request)->job;
  job->run(job);
}

static void on_loop(uv_work_t *request, int status) {
  (void)status; /* nothing is ever cancelled */
  struct job *job = &((struct work *)request)->job;
  job->jobs->running--;
  if (job->finish)
    job->finish(job);
  if (!job->unawaited)
    job->jobs->on_end(job->jobs->context);
  free(request);
}

void job_start(struct job *job) {
  job->jobs->running++;
  uv_queue_work(job->jobs->loop, &work_of(job)->request, on_worker, on_loop);
}
