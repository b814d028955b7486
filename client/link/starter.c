#include "client/link/starter.h"

#include "client/link/transport.h"
#include "proto/on_demand.h"
#include "proto/spin.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct starter starter_choose(const char *given) {
  const char *program = given ? given : secure_getenv("GPUPRIM_DAEMON");
  struct starter starter = {program && *program ? program : NULL, ""};
  struct stat file;
  if (starter.program && !stat(program, &file))
    snprintf(starter.stamp, sizeof starter.stamp, GPUPRIM_VERSION " %jx:%jx:%jx", (uintmax_t)file.st_dev,
             (uintmax_t)file.st_ino, (uintmax_t)file.st_mtime);
  return starter;
}

/* Returns 0, or the cause as errno has it. */
static int spawn(const struct starter *starter, int report, pid_t *child) {
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int cause = posix_spawn_file_actions_adddup2(&actions, report, STDERR_FILENO);
  cause = cause ? cause : posix_spawn_file_actions_adddup2(&actions, report, STDOUT_FILENO);
  cause = cause ? cause : posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const char *const arguments[] = {starter->program, "--on-demand", "--stamp", starter->stamp, NULL};
  cause = cause ? cause : posix_spawn(child, starter->program, &actions, &attributes, (char **)arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return cause;
}

/* The child only waits for the daemon that it has forked, which goes on starting without it. */
static bool ends_by(pid_t child, uint64_t deadline_ns) {
  siginfo_t ended = {0};
  while (deadline_ns != NO_DEADLINE && !waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) &&
         !ended.si_pid) {
    if (now_ns() >= deadline_ns) {
      kill(child, SIGKILL);
      TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
      return false;
    }
    poll(NULL, 0, 1);
  }
  return true;
}

static gpuprim_status await_child(const struct starter *starter, pid_t child, int report, uint64_t deadline_ns,
                                  struct error *error) {
  if (!ends_by(child, deadline_ns))
    return FAIL(error, GPUPRIM_TIMEOUT, "the daemon is still starting");
  int status = 0;
  const bool has_status = TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child; /* unless SIGCHLD is ignored */
  char said[sizeof error->message];
  ssize_t length = pread(report, said, sizeof said - 1, 0);
  while (length > 0 && said[length - 1] == '\n')
    length--;
  said[length > 0 ? length : 0] = '\0';
  if (has_status ? !status : !*said)
    return GPUPRIM_OK;
  if (*said)
    return FAIL(error, GPUPRIM_NO_DAEMON, "the daemon did not start ($%s gives it options): %s",
                DAEMON_OPTIONS_VARIABLE, said);
  return FAIL(error, GPUPRIM_NO_DAEMON, "the daemon did not start: %s ended with %s %d", starter->program,
              WIFSIGNALED(status) ? "signal" : "status", WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

/* What it says goes to a memfd. A pipe would never end if another thread forked meanwhile. */
gpuprim_status starter_run(const struct starter *starter, uint64_t deadline_ns, struct error *error) {
  const int report = memfd_create("gpuprim-start", MFD_CLOEXEC);
  pid_t child = 0;
  const int cause = report < 0 ? errno : spawn(starter, report, &child);
  if (cause)
    error_set(error, GPUPRIM_NO_DAEMON, "no daemon is running, and %s cannot be run: %s", starter->program,
              strerror(cause));
  const gpuprim_status status = cause ? error->status : await_child(starter, child, report, deadline_ns, error);
  if (report >= 0)
    close(report);
  return status;
}
