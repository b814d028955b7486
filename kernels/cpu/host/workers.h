/* The threads that share out one operation's work on the CPU. */
#ifndef GPUPRIM_KERNELS_CPU_HOST_WORKERS_H
#define GPUPRIM_KERNELS_CPU_HOST_WORKERS_H

#include "proto/error.h"

#include <pthread.h>

struct workers;

/* As pthread_create, with a stack that holds any task's tiles, whatever `ulimit -s` says. */
int start_thread_for_tasks(pthread_t *thread, void *(*run)(void *argument), void *argument);

/* `thread_count` includes the caller of workers_run. */
gpuprim_status workers_create(unsigned thread_count, struct workers **workers, struct error *error);
void workers_destroy(struct workers *workers);
unsigned workers_thread_count(const struct workers *workers);

/* Calls task(context, i) for each i below `count`, starting them in increasing order, and returns when all have
 * returned. Several lanes may call it at once. The caller takes tasks too, so it gets on even when every worker is busy
 * with another lane's endless kernel. */
void workers_run(struct workers *workers, uint64_t count, void (*task)(void *context, uint64_t index), void *context);

#endif
