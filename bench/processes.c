/* The processes that the benchmark starts. */
#include "bench/bench.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

FILE *process_start(char *const *arguments, pid_t *pid) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC))
    die("cannot make a pipe: %s", strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const int cause = posix_spawn(pid, arguments[0], &actions, NULL, arguments, environ);
  if (cause)
    die("cannot start %s: %s", arguments[0], strerror(cause));
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  return fdopen(ends[0], "r");
}

FILE *role_start(const char *role, pid_t *pid) {
  return process_start((char *[]){"/proc/self/exe", "--role", (char *)role, NULL}, pid);
}

void role_end(FILE *output, pid_t pid) {
  int status;
  fclose(output);
  if (waitpid(pid, &status, 0) < 0 || status)
    die("a process of the benchmark failed");
}
