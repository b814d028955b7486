/* The source, the log and the image are memfds, so nothing can block on a pipe. The compiler's own temporary files go
 * into a folder that is removed afterwards, since a compiler that is killed cannot tidy up.
 *
 * The compiler joins the process group of a guard: a shell that waits for the end of a pipe, which comes when the
 * daemon dies in any way, and then kills the group. PR_SET_PDEATHSIG would not reach the compiler's children. */
#include "kernels/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
  IMAGE_DESCRIPTOR = 3, /* COMMAND_OUTPUT */
  FILE_LIMIT_BYTES = 64 << 20,
  ABANDON_PERIOD_MS = 10,
  EXIT_CANNOT_RUN = 126, /* these two are the shell's and the dynamic loader's */
  EXIT_NOT_FOUND = 127,
};

enum { UNAWAITED_NICENESS = 5 }; /* with more, a machine whose cores are all busy would hardly ever finish it */

struct run {
  const char *compiler;
  const struct toolchain_limits *limits;
  int source, log, image;
  int lifeline[2]; /* the guard's pipe */
  char folder[PATH_MAX];
};

static gpuprim_status system_failure(const char *action, int number, struct error *error) {
  return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot %s: %s", action, strerror(number));
}

/* Its number is above those that the child gets, so that moving one into place cannot close another. */
static gpuprim_status open_memory_file(int *file, struct error *error) {
  const int first = memfd_create("gpuprim-compiler", MFD_CLOEXEC);
  *file = first < 0 ? -1 : fcntl(first, F_DUPFD_CLOEXEC, IMAGE_DESCRIPTOR + 1);
  const int number = errno;
  if (first >= 0)
    close(first);
  return *file < 0 ? system_failure("make a file for the compiler", number, error) : GPUPRIM_OK;
}

static gpuprim_status prepare(struct run *run, const char *source, size_t source_bytes, struct error *error) {
  TRY(open_memory_file(&run->source, error));
  TRY(open_memory_file(&run->log, error));
  TRY(open_memory_file(&run->image, error));
  if (pipe2(run->lifeline, O_CLOEXEC))
    return system_failure("make a pipe for the compiler", errno, error);
  for (size_t done = 0; done < source_bytes;) {
    const ssize_t written = pwrite(run->source, source + done, source_bytes - done, (off_t)done);
    if (written < 0)
      return system_failure("write the compiler's input", errno, error);
    done += (size_t)written;
  }
  const char *parent = getenv("TMPDIR");
  parent = parent && *parent ? parent : P_tmpdir;
  snprintf(run->folder, sizeof run->folder, "%s/gpuprim-compiler-XXXXXX", parent);
  if (mkdtemp(run->folder))
    return GPUPRIM_OK;
  run->folder[0] = '\0';
  return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot make a folder for the compiler in %s: %s", parent, strerror(errno));
}

/* A child cannot raise the limits that the daemon was given. */
static uint64_t within_own_limit(unsigned resource, uint64_t wanted) {
  struct rlimit own;
  return getrlimit(resource, &own) == 0 && own.rlim_max < wanted ? own.rlim_max : wanted;
}

/* `input` becomes its standard input. With a `group` of 0 it leads a new one. */
static gpuprim_status spawn_shell(const struct run *run, const char *const *arguments, int input, pid_t group,
                                  pid_t *child, struct error *error) {
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const int files[IMAGE_DESCRIPTOR + 1] = {input, run->log, run->log, run->image};
  int failure = 0;
  for (int i = 0; i <= IMAGE_DESCRIPTOR && !failure; i++)
    failure = posix_spawn_file_actions_adddup2(&actions, files[i], i);
  if (!failure)
    failure = posix_spawn_file_actions_addclosefrom_np(&actions, IMAGE_DESCRIPTOR + 1);
  if (!failure)
    failure = posix_spawn(child, "/bin/sh", &actions, &attributes, (char *const *)arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return failure ? system_failure("start the compiler", failure, error) : GPUPRIM_OK;
}

static gpuprim_status start_guard(const struct run *run, pid_t *guard, struct error *error) {
  const char *const arguments[] = {"sh", "-c", "read -r _; rm -rf \"$1\"; kill -s KILL 0", "sh", run->folder, NULL};
  return spawn_shell(run, arguments, run->lifeline[0], 0, guard, error);
}

static gpuprim_status start(const struct run *run, const struct command *command, pid_t guard, pid_t *child,
                            struct error *error) {
  /* posix_spawn sets no limits, and prlimit() would come after the compiler has started children. So a shell sets them
   * and becomes the compiler. Memory counts as data, which leaves out libraries and address space that is only
   * reserved. */
  char script[256];
  snprintf(script, sizeof script,
           "ulimit -c 0 && ulimit -d %" PRIu64 " && ulimit -f %" PRIu64 " && ulimit -t %" PRIu64
           " && export LC_ALL=C TMPDIR=\"$1\" && shift && exec \"$@\"",
           within_own_limit(RLIMIT_DATA, run->limits->memory_bytes) / 1024,
           within_own_limit(RLIMIT_FSIZE, FILE_LIMIT_BYTES) / 512,
           within_own_limit(RLIMIT_CPU, run->limits->time_ms / 1000 + 2));
  enum { SHELL_ARGUMENTS = 5 };
  const char *arguments[SHELL_ARGUMENTS + sizeof command->arguments / sizeof *command->arguments] = {"sh", "-c", script,
                                                                                                     "sh", run->folder};
  memcpy(arguments + SHELL_ARGUMENTS, command->arguments, sizeof command->arguments);
  return spawn_shell(run, arguments, run->source, guard, child, error);
}

static int64_t now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_abandoned(const struct run *run) { return run->limits->abandoned && *run->limits->abandoned; }

static gpuprim_status await_exit(const struct run *run, pid_t child, struct error *error) {
  const int64_t deadline_ms = now_ms() + run->limits->time_ms;
  struct pollfd process = {.fd = (int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN};
  if (process.fd < 0)
    return system_failure("watch the compiler", errno, error);
  bool exited = false;
  for (int64_t left_ms; !exited && !is_abandoned(run) && (left_ms = deadline_ms - now_ms()) > 0;)
    exited = poll(&process, 1, left_ms < ABANDON_PERIOD_MS ? (int)left_ms : ABANDON_PERIOD_MS) > 0;
  close(process.fd);
  if (exited)
    return GPUPRIM_OK;
  if (is_abandoned(run))
    return FAIL(error, GPUPRIM_DISCONNECTED, "nobody waits for the compiler any more");
  return FAIL(error, GPUPRIM_LIMIT, "the compiler %s passed its time limit of %" PRIu32 " ms", run->compiler,
              run->limits->time_ms);
}

/* A refused allocation leaves no trace but the compiler's own words. */
static bool tells_of_memory(const char *log) {
  static const char *const phrases[] = {
      "out of memory", "out_of_memory", "memory exhausted", "cannot allocate", "memory allocation failure",
      "bad_alloc"};
  for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++)
    if (strcasestr(log, phrases[i]))
      return true;
  return false;
}

static gpuprim_status explain(const struct run *run, int wait_status, struct error *error) {
  char log[sizeof error->message];
  ssize_t length = pread(run->log, log, sizeof log - 1, 0);
  while (length > 0 && log[length - 1] == '\n')
    length--;
  log[length > 0 ? length : 0] = '\0';
  const char *colon = *log ? ": " : "";
  const int signal_number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  const int code = signal_number ? 0 : WEXITSTATUS(wait_status);

  if (signal_number == SIGXFSZ || strstr(log, "File size limit exceeded"))
    return FAIL(error, GPUPRIM_LIMIT, "the compiler %s passed its output limit of %d MiB", run->compiler,
                FILE_LIMIT_BYTES >> 20);
  if (tells_of_memory(log))
    return FAIL(error, GPUPRIM_LIMIT, "the compiler %s passed its memory limit of %" PRIu64 " MiB", run->compiler,
                run->limits->memory_bytes >> 20);
  if (code == EXIT_CANNOT_RUN || code == EXIT_NOT_FOUND)
    return FAIL(error, GPUPRIM_UNSUPPORTED, "cannot run the compiler %s%s%s", run->compiler, colon, log);
  return FAIL(error, GPUPRIM_COMPILE_ERROR, "the compiler %s ended with %s %d%s%s", run->compiler,
              signal_number ? "signal" : "status", signal_number ? signal_number : code, colon, log);
}

static gpuprim_status compile(const struct run *run, const struct command *command, struct error *error) {
  pid_t guard, child = 0;
  TRY(start_guard(run, &guard, error));
  gpuprim_status status = start(run, command, guard, &child, error);
  if (run->limits->unawaited)
    setpriority(PRIO_PGRP, (id_t)guard, getpriority(PRIO_PROCESS, 0) + UNAWAITED_NICENESS);
  if (status == GPUPRIM_OK)
    status = await_exit(run, child, error);
  kill(-guard, SIGKILL); /* after an exit too, for whatever it has left running */
  TEMP_FAILURE_RETRY(waitpid(guard, NULL, 0));
  if (!child)
    return status;
  kill(child, SIGKILL); /* it may have left the group */
  int wait_status;
  if (TEMP_FAILURE_RETRY(waitpid(child, &wait_status, 0)) < 0)
    return system_failure("wait for the compiler", errno, error);
  return status == GPUPRIM_OK && wait_status ? explain(run, wait_status, error) : status;
}

static gpuprim_status read_image(const struct run *run, void **image, size_t *image_bytes, struct error *error) {
  const off_t size_bytes = lseek(run->image, 0, SEEK_END);
  if (size_bytes <= 0)
    return FAIL(error, GPUPRIM_COMPILE_ERROR, "the compiler %s wrote nothing", run->compiler);
  void *bytes = malloc((size_t)size_bytes);
  if (!bytes)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for the compiler's output");
  if (pread(run->image, bytes, (size_t)size_bytes, 0) != size_bytes) {
    free(bytes);
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot read the compiler's output");
  }
  *image = bytes;
  *image_bytes = (size_t)size_bytes;
  return GPUPRIM_OK;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

gpuprim_status toolchain_run(const struct command *command, const struct toolchain_limits *limits, const char *source,
                             size_t source_bytes, void **image, size_t *image_bytes, struct error *error) {
  struct run run = {
      .compiler = command->arguments[0], .limits = limits, .source = -1, .log = -1, .image = -1, .lifeline = {-1, -1}};
  gpuprim_status status = prepare(&run, source, source_bytes, error);
  if (status == GPUPRIM_OK)
    status = compile(&run, command, error);
  if (status == GPUPRIM_OK)
    status = read_image(&run, image, image_bytes, error);

  if (*run.folder)
    nftw(run.folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  const int files[] = {run.source, run.log, run.image, run.lifeline[0], run.lifeline[1]};
  for (size_t i = 0; i < sizeof files / sizeof *files; i++)
    if (files[i] >= 0)
      close(files[i]);
  return status;
}
