/* Work that may block, on libuv's worker threads: compiling, loading, pinning and trimming. They also read busy
 * sockets. */
#ifndef GPUPRIM_SERVER_SYSTEM_JOBS_H
#define GPUPRIM_SERVER_SYSTEM_JOBS_H

#include "proto/error.h"

#include <stddef.h>

#define JOB_THREADS "20"
enum { BUSY_JOBS = 16 }; /* with more, the last four workers are left to those that cannot wait */

struct jobs {
  struct uv_loop_s *loop;
  unsigned running;
  void (*on_end)(void *context); /* after the finish of each job that is awaited */
  void *context;
};

/* The head of a job's own struct. */
struct job {
  struct jobs *jobs;
  struct error error;
  void (*run)(struct job *job);    /* on a worker; it may use the back end's W functions, and what the job holds */
  void (*finish)(struct job *job); /* then on the loop; may be NULL. The job is freed after it. */
  bool unawaited;
};

/* Zeroed but for the head, or NULL if memory ran out. */
void *job_new(struct jobs *jobs, size_t size_bytes, void (*run)(struct job *), void (*finish)(struct job *));
void job_start(struct job *job);
void job_discard(struct job *job); /* that was never started; or NULL */

#endif
