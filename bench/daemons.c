/* The benchmark's own daemons, which end with the process that starts them. */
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
  char *name, *backend, *options[2];
  pid_t pid;
};

static struct daemon on_gpu = {"gpu.sock", "cuda", {"--compile-after=0"}, 0}, on_cpu = {"cpu.sock", "cpu", {NULL}, 0},
                     interpreting = {"interpreting.sock", "cuda", {"--compile-after=never"}, 0},
                     fresh = {"fresh.sock", "cuda", {"--cache-dir="}, 0},
                     without_bulk_copy = {"no-bulk-copy.sock", "cuda", {"--compile-after=0", "--no-bulk-copy"}, 0};

static void start(struct daemon *daemon) {
  char self[PATH_MAX] = "", program[PATH_MAX + 16];
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
    die("cannot find the daemon: %s", strerror(errno));
  snprintf(program, sizeof program, "%s/gpuprimd", dirname(self));
  FILE *ready = process_start((char *[]){program, "--backend", rehearsing ? "cpu" : daemon->backend, "--ready-fd=1",
                                         "--exit-with-parent", "--quiet", "--cache-dir", (char *)private_path("cache"),
                                         daemon->options[0], daemon->options[1], NULL},
                              &daemon->pid);
  if (fgetc(ready) == EOF)
    die("the daemon did not start");
  fclose(ready);
}

static void stop(struct daemon *daemon) {
  if (!daemon->pid)
    return;
  kill(daemon->pid, SIGTERM);
  waitpid(daemon->pid, NULL, 0);
  daemon->pid = 0;
}

static gpuprim *connect_to(struct daemon *daemon) {
  setenv("GPUPRIM_SOCKET", private_path(daemon->name), true); /* for the daemon and the row's processes, too */
  if (!daemon->pid)
    start(daemon);
  gpuprim *gpu;
  MUST(gpuprim_connect(&gpu, NULL));
  report_device(gpuprim_device(gpu)->name);
  return gpu;
}

gpuprim *daemon_connect(void) { return connect_to(&on_gpu); }
gpuprim *no_bulk_copy_daemon_connect(void) { return connect_to(&without_bulk_copy); }
gpuprim *cpu_daemon_connect(void) { return connect_to(&on_cpu); }
gpuprim *interpreting_daemon_connect(void) { return connect_to(&interpreting); }

gpuprim *fresh_daemon_connect(void) {
  stop(&fresh);
  return connect_to(&fresh);
}

void daemon_stop(void) { stop(&on_gpu); }

gpuprim_view new_view(gpuprim *gpu, gpuprim_type type, size_t count, gpuprim_memory memory) {
  gpuprim_buffer *buffer;
  MUST(gpuprim_buffer_create(gpu, &buffer, count * gpuprim_type_size(type), &(gpuprim_buffer_options){memory}, NULL));
  return gpuprim_buffer_view(buffer, type);
}

gpuprim_view part_of(gpuprim_view view, uint64_t first, uint64_t count) {
  return (gpuprim_view){view.buffer, view.type, view.offset + first, count};
}

gpuprim_usage daemon_usage(gpuprim *gpu) {
  gpuprim_usage usage;
  MUST(gpuprim_get_usage(gpu, &usage, NULL));
  return usage;
}
