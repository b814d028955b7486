/* The processes that the benchmark starts. */
#include "bench/bench.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

FILE *process_start(char *const *arguments, pid_t *pid) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
    die("cannot make a socket: %s", strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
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
