#include "tests/support/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER_VARIABLE "GPUPRIM_TEST_FOLDER"
enum { READY_DESCRIPTOR = 200 };

static const char *backend_name(void) {
  const char *name = getenv("GPUPRIM_TEST_BACKEND");
  return name && *name ? name : "cpu";
}

bool testing_on_gpu(void) { return !strcmp(backend_name(), "cuda"); }

const char *program_path(const char *name) {
  static char path[2 * PATH_MAX];
  char self[PATH_MAX] = "";
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
    abort();
  snprintf(path, sizeof path, "%s/%s", dirname(self), name);
  return path;
}

static bool spawn(const char *name, const char *const *options, struct test_daemon *daemon) {
  static unsigned started;
  snprintf(daemon->socket_path, sizeof daemon->socket_path, "%s/%d-%u.sock", getenv(FOLDER_VARIABLE), getpid(),
           started++);
  const char *arguments[32] = {program_path(name), "--socket",       daemon->socket_path, "--backend",
                               backend_name(),     "--ready-fd=200", "--quiet",           "--exit-with-parent"};
  size_t count = 8;
  const char *extra = getenv("GPUPRIM_TEST_OPTION");
  char words[256], *rest = words;
  snprintf(words, sizeof words, "%s", extra ? extra : "");
  for (const char *word; count < 16 && (word = strtok_r(rest, " ", &rest));)
    arguments[count++] = word;
  while (options && *options && count < 31)
    arguments[count++] = *options++;

  int ready[2];
  if (pipe2(ready, O_CLOEXEC))
    return false;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ready[1], READY_DESCRIPTOR);
  const bool spawned = !posix_spawn(&daemon->pid, arguments[0], &actions, NULL, (char **)arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ready[1]);
  const bool serves = spawned && TEMP_FAILURE_RETRY(read(ready[0], &(char){0}, 1)) == 1;
  close(ready[0]);
  return serves;
}

struct test_daemon daemon_start_program(const char *name, const char *const *options) {
  struct test_daemon daemon;
  cr_assert(spawn(name, options, &daemon), "%s did not start on the %s back end", name, backend_name());
  return daemon;
}

struct test_daemon daemon_start(const char *const *options) {
  return daemon_start_program("gpuprimd", options);
}

gpuprim *daemon_connect(const struct test_daemon *daemon) {
  gpuprim *gpu;
  assert_ok(gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = daemon ? daemon->socket_path : NULL}));
  cr_assert_str_eq(gpuprim_device(gpu)->backend, backend_name());
  return gpu;
}

gpuprim *connect_shared(void) { return daemon_connect(NULL); }

int daemon_end(struct test_daemon *daemon, int signal_number) {
  int status = -1;
  kill(daemon->pid, signal_number);
  TEMP_FAILURE_RETRY(waitpid(daemon->pid, &status, 0));
  unlink(daemon->socket_path);
  return status;
}

void daemon_stop(struct test_daemon *daemon) {
  const int status = daemon_end(daemon, SIGTERM);
  cr_assert_eq(status, 0, "the daemon ended with wait status %#x", status);
}

/* Criterion reaps every child of the process that runs the tests, so that is a child of this one, beside the daemon. */
static bool run_tests(int argc, char **argv) {
  const pid_t runner = fork();
  if (!runner) {
    struct criterion_test_set *tests = criterion_initialize();
    const bool passed = !criterion_handle_args(argc, argv, true) || criterion_run_all_tests(tests);
    criterion_finalize(tests);
    exit(!passed);
  }
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(runner, &status, 0));
  return status == 0;
}

/* Criterion starts each test by patching main(), which it looks up by name. */
__attribute__((visibility("default"))) int main(int argc, char **argv) {
  char folder[] = "/tmp/gpuprim-test-XXXXXX";
  struct test_daemon shared;
  setenv("CACHE_DIRECTORY", "", true); /* no daemon of a test touches the user's cache */
  if (!mkdtemp(folder) || setenv(FOLDER_VARIABLE, folder, true) || !spawn("gpuprimd", NULL, &shared)) {
    fprintf(stderr, "gpuprimd did not start on the %s back end\n", backend_name());
    rmdir(folder);
    return 1;
  }
  setenv("GPUPRIM_SOCKET", shared.socket_path, true);
  const bool passed = run_tests(argc, argv);
  const int status = daemon_end(&shared, SIGTERM);
  if (status)
    fprintf(stderr, "the shared daemon ended with wait status %#x\n", status);
  rmdir(folder);
  return !passed || status;
}
