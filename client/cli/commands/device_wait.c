#include "client/cli/commands/device_wait.h"

#include <poll.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 15, PAUSE_MS = 1 }; /* in a pause another context gets its turn */

static double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int by_size(const void *one, const void *other) {
  return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static double median(double times_us[ROUNDS]) {
  qsort(times_us, ROUNDS, sizeof *times_us, by_size);
  return times_us[ROUNDS / 2];
}

static void note_client(const gpuprim_client *client, void *wait) {
  ((struct device_wait *)wait)->has_company |= !client->is_caller && client->queued_requests;
}

gpuprim_status device_wait_measure(gpuprim *gpu, struct device_wait *wait) {
  gpuprim_view view = {.type = GPUPRIM_I32, .count = 1};
  gpuprim_usage before, after = {0};
  double without_us[ROUNDS] = {0}, with_us[ROUNDS] = {0};
  gpuprim_status status = gpuprim_buffer_create(gpu, &view.buffer, sizeof(int32_t), NULL, NULL);
  status = status ? status : gpuprim_get_usage(gpu, &before, NULL);
  for (unsigned round = 0; round < ROUNDS && !status; round++) {
    poll(NULL, 0, PAUSE_MS);
    status = gpuprim_get_usage(gpu, &after, NULL); /* which wakes the daemon */
    const double start_us = now_us();
    status = status ? status : gpuprim_get_usage(gpu, &after, NULL);
    without_us[round] = now_us() - start_us;
    status = status ? status : gpuprim_fill(gpu, gpuprim_int(1), view, NULL);
    with_us[round] = now_us() - start_us - without_us[round];
  }
  if (status)
    return status;
  const double more_us = median(with_us) - median(without_us);
  *wait = (struct device_wait){more_us > 0 ? more_us : 0,
                               after.other_queued_requests || after.launches - before.launches > ROUNDS};
  return gpuprim_list_clients(gpu, note_client, wait, NULL);
}
