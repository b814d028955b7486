#include "kernels/cuda/launcher.h"

#include "proto/spin.h"

#include <errno.h>
#include <unistd.h>

enum {
  SPIN_NS = 500000,
  DENSE_NS = 100000, /* launches that are further apart do not wake the thread */
};

static void await_post(struct launcher *launcher, uint64_t number) {
  for (spin_until(&launcher->posted, number, SPIN_NS); launcher->posted < number;
       spin_until(&launcher->posted, number, SPIN_NS)) {
    launcher->asleep = true;
    if (launcher->posted < number)
      TEMP_FAILURE_RETRY(sem_wait(&launcher->wake));
    launcher->asleep = false;
  }
}

static void *launch_posts(void *argument) {
  struct launcher *launcher = argument;
  pthread_setname_np(pthread_self(), "gpuprim-launch");
  cuda_enter(launcher->cuda);
  for (uint64_t done = 0;; launcher->done = ++done) {
    await_post(launcher, done + 1);
    void *flight = launcher->posts[done % LAUNCHER_POSTS];
    if (!flight)
      return NULL;
    launcher->launch(flight);
  }
}

static void post(struct launcher *launcher, void *flight) {
  const uint64_t posted = launcher->posted;
  launcher->posts[posted % LAUNCHER_POSTS] = flight;
  launcher->posted = posted + 1;
  if (launcher->asleep)
    sem_post(&launcher->wake);
}

cudaError_t launcher_open(struct launcher *launcher, const struct cuda *cuda, void (*launch)(void *flight)) {
  *launcher = (struct launcher){.cuda = cuda, .launch = launch};
  sem_init(&launcher->wake, 0, 0);
  return pthread_create(&launcher->thread, NULL, launch_posts, launcher) ? cudaErrorOperatingSystem : cudaSuccess;
}

void launcher_close(struct launcher *launcher) {
  post(launcher, NULL);
  pthread_join(launcher->thread, NULL);
}

void launcher_run(struct launcher *launcher, void *flight, bool hurried) {
  if (launcher_is_busy(launcher) || (hurried && !launcher->asleep)) {
    post(launcher, flight);
    return;
  }
  launcher->launch(flight);
  if (!hurried)
    return;
  const uint64_t before_ns = launcher->last_ns;
  launcher->last_ns = now_ns();
  if (launcher->last_ns - before_ns < DENSE_NS) {
    sem_post(&launcher->wake);
    launcher->last_ns = 0;
  }
}
