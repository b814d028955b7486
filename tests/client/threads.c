/* Threads that share connections, for ThreadSanitizer, under which Criterion cannot start. `scripts/test-threads` runs
 * it against the daemon at $GPUPRIM_SOCKET. */
#include "tests/support/random_program.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { THREADS = 6, ROUNDS = 200 };

static gpuprim *clients[2];
static atomic_uint next_seed, failures;

static void *run_programs(void *gpu) {
  for (unsigned i = 0; i < 3; i++)
    failures += !random_program_runs_right(gpu, (struct random_program){next_seed++, 400, i ? 20000 : 400000});
  return NULL;
}

static bool watch_once(gpuprim *gpu, gpuprim_view view, int descriptor) {
  gpuprim_completion completion;
  size_t count = 0;
  if (gpuprim_scan(gpu, view, view, NULL, &(gpuprim_env){.nosync = true}) ||
      gpuprim_watch(gpu, gpuprim_last_ticket(gpu, NULL), &view))
    return false;
  while (!count)
    if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1) != 1 || gpuprim_reap(gpu, &completion, 1, &count))
      return false;
  return completion.tag == &view && !completion.status;
}

static void *run_event_loop(void *gpu) {
  gpuprim_buffer *buffer;
  int descriptor;
  bool right = !gpuprim_buffer_create(gpu, &buffer, 4096, NULL, NULL) && !gpuprim_descriptor(gpu, &descriptor);
  for (unsigned i = 0; right && i < ROUNDS; i++)
    right = watch_once(gpu, gpuprim_buffer_view(buffer, GPUPRIM_I32), descriptor);
  failures += !right;
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS + 2];
  for (unsigned i = 0; i < 2; i++)
    if (gpuprim_connect(&clients[i], &(gpuprim_connect_options){.socket_only = i})) {
      fprintf(stderr, "%s\n", gpuprim_last_error());
      return 1;
    }
  for (unsigned i = 0; i < THREADS + 2; i++)
    pthread_create(&threads[i], NULL, i < THREADS ? run_programs : run_event_loop, clients[i % 2]);
  for (unsigned i = 0; i < THREADS + 2; i++)
    pthread_join(threads[i], NULL);
  gpuprim_disconnect(clients[0]);
  gpuprim_disconnect(clients[1]);
  printf("%u programs, %u failures\n", next_seed, failures);
  return failures != 0;
}
