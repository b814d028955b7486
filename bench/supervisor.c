/* Rows run in a worker process, so that they can share daemons and CUDA contexts while a crash or a hang costs only one
 * of them. This process uses no CUDA, and outlives the worker to stop whatever that has started. */
#include "bench/bench.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER_VARIABLE "GPUPRIM_BENCH_FOLDER"
enum { GRACE_US = 5000000 };

struct schedule {
  const struct row *const *rows;
  size_t count;
  unsigned timeout_s;
  volatile size_t next; /* the row that is running */
};

const char *private_path(const char *name) {
  static char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", getenv(FOLDER_VARIABLE), name);
  return path;
}

static _Noreturn void work(struct schedule *schedule, const sigset_t *blocked) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_UNBLOCK, blocked, NULL);
  for (; schedule->next < schedule->count; schedule->next++) {
    alarm(schedule->timeout_s);
    schedule->rows[schedule->next]->run(schedule->rows[schedule->next]);
  }
  _exit(0);
}

/* Returns the signal that told this process to stop, or 0. */
static int await_worker(pid_t worker, const sigset_t *blocked, int *status) {
  int stop_signal = 0;
  while (!waitpid(worker, status, WNOHANG)) {
    const int number = sigwaitinfo(blocked, NULL);
    if (number > 0 && number != SIGCHLD) {
      stop_signal = number;
      kill(worker, SIGKILL);
    }
  }
  return stop_signal;
}

/* The worker's children leave when it has gone. They get time to, since killing a client can wedge an MPS server. */
static void await_group(pid_t group) {
  const double deadline_us = now_us() + GRACE_US;
  for (pid_t ended; (ended = waitpid(-group, NULL, WNOHANG)) >= 0;) {
    if (!ended && now_us() > deadline_us)
      kill(-group, SIGKILL);
    if (!ended)
      usleep(5000);
  }
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place) {
  (void)file, (void)kind, (void)place;
  return remove(path);
}

static void note_failure(const struct schedule *schedule, int status) {
  const char *name = schedule->rows[schedule->next]->name;
  if (!WIFSIGNALED(status))
    report_note("%s failed", name);
  else if (WTERMSIG(status) == SIGALRM)
    report_note("%s failed: it was stopped after %u s", name, schedule->timeout_s);
  else
    report_note("%s failed: %s", name, strsignal(WTERMSIG(status)));
}

int supervise(const struct row *const *rows, size_t count, unsigned timeout_s) {
  struct schedule *schedule = mmap(NULL, sizeof *schedule, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (schedule == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1))
    die("cannot supervise the rows: %s", strerror(errno));
  *schedule = (struct schedule){rows, count, timeout_s, 0};
  static const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
  sigset_t blocked;
  sigemptyset(&blocked);
  for (size_t i = 0; i < LENGTH(signals); i++)
    sigaddset(&blocked, signals[i]);
  sigprocmask(SIG_BLOCK, &blocked, NULL);

  int exit_status = 0;
  for (; schedule->next < count; schedule->next++) {
    char folder[] = "/tmp/gpuprim-bench-XXXXXX";
    const pid_t worker = mkdtemp(folder) && !setenv(FOLDER_VARIABLE, folder, true) ? fork() : -1;
    if (worker < 0)
      die("cannot start a worker: %s", strerror(errno));
    if (!worker)
      work(schedule, &blocked);
    int status;
    int stop_signal = await_worker(worker, &blocked, &status);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE) /* nobody reads the results */
      stop_signal = SIGPIPE;
    if (!stop_signal && schedule->next < count) {
      note_failure(schedule, status);
      exit_status = 1;
    }
    await_group(worker);
    mps_stop();
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (stop_signal)
      return 128 + stop_signal;
  }
  return exit_status;
}
