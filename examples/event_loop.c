/* Scans in a libuv loop that has other things to do: nothing here ever waits. */
#include <gpuprim/gpuprim.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

enum { JOBS = 3, COUNT = 1000 };

struct job {
  int values[COUNT];
};

static gpuprim *gpu;
static struct job jobs[JOBS];
static int unfinished;

static void check(gpuprim_status status) {
  if (status) {
    fprintf(stderr, "%s\n", gpuprim_last_error());
    exit(1);
  }
}

static void start(struct job *job) {
  check(gpuprim_scan_array(gpu, GPUPRIM_I32, job->values, job->values, COUNT, NULL, &(gpuprim_env){.nosync = true}));
  check(gpuprim_watch(gpu, gpuprim_last_ticket(gpu, NULL), job));
  unfinished++;
}

static void on_readable(uv_poll_t *poll, int status, int events) {
  (void)status, (void)events;
  gpuprim_completion done[16];
  size_t count;
  check(gpuprim_reap(gpu, done, 16, &count));
  for (size_t i = 0; i < count; i++) {
    const struct job *job = done[i].tag;
    if (done[i].status)
      check(gpuprim_wait_ticket(gpu, done[i].ticket, 0)); /* for the message */
    printf("%d\n", job->values[COUNT - 1]);               /* 1000, 2000, 3000 */
    if (!--unfinished)
      uv_close((uv_handle_t *)poll, NULL);
  }
}

int main(void) {
  int descriptor;
  uv_poll_t poll;
  check(gpuprim_connect(&gpu, NULL));
  check(gpuprim_descriptor(gpu, &descriptor));
  uv_poll_init(uv_default_loop(), &poll, descriptor);
  uv_poll_start(&poll, UV_READABLE, on_readable);
  for (int j = 0; j < JOBS; j++) {
    for (int i = 0; i < COUNT; i++)
      jobs[j].values[i] = j + 1;
    start(&jobs[j]);
  }
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  gpuprim_disconnect(gpu);
}
