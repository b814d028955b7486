/* The benchmark's own daemon, and the processes that it starts in other roles. */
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

static char folder[] = "/tmp/gpuprim-bench-XXXXXX";
static pid_t daemon_pid;

static FILE *start(char *const *arguments, pid_t *pid) {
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

static void daemon_stop(void) {
  kill(daemon_pid, SIGTERM);
  waitpid(daemon_pid, NULL, 0);
  rmdir(folder);
}

void daemon_start(void) {
  char self[PATH_MAX] = "", program[PATH_MAX + 16], socket_path[sizeof folder + 8];
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 || !mkdtemp(folder))
    die("cannot set up a daemon: %s", strerror(errno));
  snprintf(program, sizeof program, "%s/gpuprimd", dirname(self));
  snprintf(socket_path, sizeof socket_path, "%s/socket", folder);
  setenv("GPUPRIM_SOCKET", socket_path, true);
  FILE *ready =
      start((char *[]){program, "--backend=cuda", "--ready-fd=1", "--exit-with-parent", "--quiet", NULL}, &daemon_pid);
  atexit(daemon_stop);
  if (fgetc(ready) == EOF)
    die("the daemon did not start");
  fclose(ready);
}

gpuprim *daemon_connect(void) {
  gpuprim *gpu;
  MUST(gpuprim_connect(&gpu, NULL));
  return gpu;
}

gpuprim_view new_view(gpuprim *gpu, gpuprim_type type, size_t count, gpuprim_memory memory) {
  gpuprim_buffer *buffer;
  MUST(gpuprim_buffer_create(gpu, &buffer, count * gpuprim_type_size(type), &(gpuprim_buffer_options){memory}, NULL));
  return gpuprim_buffer_view(buffer, type);
}

FILE *role_start(const char *role, pid_t *pid) {
  return start((char *[]){"/proc/self/exe", "--role", (char *)role, NULL}, pid);
}

void role_end(FILE *output, pid_t pid) {
  int status;
  fclose(output);
  if (waitpid(pid, &status, 0) < 0 || status)
    die("a process of the benchmark failed");
}
