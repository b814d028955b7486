#include "bench/crowd.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  NOBODY = 65534,
  LIMIT_MS = 700,
  SETTLING_US = 30000,
  TRIPS = 100000000,       /* a few seconds, should the limit fail */
  THREADS_FOR_EACH = 4096, /* multiprocessor: twice what it can hold */
};

static const char source[] = "kernel void spin(int n, const long trips[1], unsigned x[n]) {\n"
                             "  forall (int i = 0; i < n; i++) {\n"
                             "    unsigned state = x[i];\n"
                             "    for (long k = 0; k < trips[0]; k++) state = state * state + 12345;\n"
                             "    x[i] = state;\n"
                             "  }\n"
                             "}\n";

static gpuprim *connect_as_nobody(void) {
  gpuprim *gpu;
  const char *socket = getenv("GPUPRIM_SOCKET");
  if (!socket || chmod(private_path(""), 0711) || chmod(socket, 0666) || seteuid(NOBODY))
    die("cannot become another user: %s", strerror(errno));
  MUST(gpuprim_connect(&gpu, NULL));
  if (seteuid(0) || chmod(private_path(""), 0700))
    die("cannot become root again: %s", strerror(errno));
  return gpu;
}

static void expect_time_limit(gpuprim *gpu) {
  if (gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER) != GPUPRIM_TIME_LIMIT)
    die("the runaway did not end at its time limit: %s", gpuprim_last_error());
}

/* The daemon keeps room from one's own kernels only once one has run away. */
gpuprim *runaway_start(void) {
  const bool is_other = !geteuid();
  report_figure("other_user", is_other);
  gpuprim *gpu = is_other ? connect_as_nobody() : daemon_connect();
  gpuprim_kernel *kernel;
  MUST(gpuprim_kernel_create(gpu, &kernel, source, NULL, NULL));
  const uint64_t count = (uint64_t)THREADS_FOR_EACH * gpuprim_device(gpu)->multiprocessors;
  const gpuprim_arg args[] = {{.scalar = gpuprim_uint(count)},
                              {.array = new_view(gpu, GPUPRIM_I64, 1, GPUPRIM_DEVICE_MEMORY)},
                              {.array = new_view(gpu, GPUPRIM_U32, count, GPUPRIM_DEVICE_MEMORY)}};
  MUST(gpuprim_fill(gpu, gpuprim_int(TRIPS), args[1].array, NULL));
  const gpuprim_env later = {.nosync = true};
  if (!is_other) {
    MUST(gpuprim_launch(gpu, kernel, args, LENGTH(args), &(gpuprim_launch_options){.time_limit_ms = 1}, &later));
    expect_time_limit(gpu);
  }
  MUST(gpuprim_launch(gpu, kernel, args, LENGTH(args), &(gpuprim_launch_options){.time_limit_ms = LIMIT_MS}, &later));
  usleep(SETTLING_US);
  return gpu;
}

bool runaway_end(gpuprim *gpu) {
  const bool runs = gpuprim_wait_ticket(gpu, gpuprim_last_ticket(gpu, NULL), 0) == GPUPRIM_TIMEOUT;
  expect_time_limit(gpu);
  gpuprim_disconnect(gpu);
  return runs;
}
