/* The benchmark's own daemons. */
#include "bench/bench.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct daemon {
  char *backend;
  pid_t pid;
  char socket_path[64];
};

static char folder[] = "/tmp/gpuprim-bench-XXXXXX";
static struct daemon on_gpu = {.backend = "cuda"}, on_cpu = {.backend = "cpu"};

static void stop(struct daemon *daemon) {
  if (!daemon->pid)
    return;
  kill(daemon->pid, SIGTERM);
  waitpid(daemon->pid, NULL, 0);
  daemon->pid = 0;
}

static void stop_all(void) {
  stop(&on_gpu);
  stop(&on_cpu);
  rmdir(folder);
}

static void start(struct daemon *daemon) {
  static bool has_folder;
  char self[PATH_MAX] = "", program[PATH_MAX + 16];
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 || (!has_folder && (!mkdtemp(folder) || atexit(stop_all))))
    die("cannot set up a daemon: %s", strerror(errno));
  has_folder = true;
  snprintf(program, sizeof program, "%s/gpuprimd", dirname(self));
  snprintf(daemon->socket_path, sizeof daemon->socket_path, "%s/%s", folder, daemon->backend);
  FILE *ready = process_start((char *[]){program, "--backend", daemon->backend, "--socket", daemon->socket_path,
                                         "--ready-fd=1", "--exit-with-parent", "--quiet", NULL},
                              &daemon->pid);
  if (fgetc(ready) == EOF)
    die("the daemon did not start");
  fclose(ready);
}

static gpuprim *connect_to(struct daemon *daemon) {
  if (!daemon->pid)
    start(daemon);
  setenv("GPUPRIM_SOCKET", daemon->socket_path, true); /* for the processes that the row starts, too */
  gpuprim *gpu;
  MUST(gpuprim_connect(&gpu, NULL));
  report_device(gpuprim_device(gpu)->name);
  return gpu;
}

gpuprim *daemon_connect(void) { return connect_to(&on_gpu); }
gpuprim *cpu_daemon_connect(void) { return connect_to(&on_cpu); }
void daemon_stop(void) { stop(&on_gpu); }

gpuprim_view new_view(gpuprim *gpu, gpuprim_type type, size_t count, gpuprim_memory memory) {
  gpuprim_buffer *buffer;
  MUST(gpuprim_buffer_create(gpu, &buffer, count * gpuprim_type_size(type), &(gpuprim_buffer_options){memory}, NULL));
  return gpuprim_buffer_view(buffer, type);
}
