#include "tests/support/clients.h"

#include "tests/support/faulty.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

const gpuprim_env later = {.nosync = true};

static gpuprim_view new_view(gpuprim *gpu, gpuprim_type type, uint64_t count, gpuprim_memory memory,
                             const gpuprim_env *env) {
  gpuprim_buffer *buffer;
  assert_ok(
      gpuprim_buffer_create(gpu, &buffer, count * gpuprim_type_size(type), &(gpuprim_buffer_options){memory}, env));
  return gpuprim_buffer_view(buffer, type);
}

gpuprim_view device_view(gpuprim *gpu, gpuprim_type type, uint64_t count, const gpuprim_env *env) {
  return new_view(gpu, type, count, GPUPRIM_DEVICE_MEMORY, env);
}

gpuprim_view host_view(gpuprim *gpu, gpuprim_type type, uint64_t count) {
  return new_view(gpu, type, count, GPUPRIM_HOST_MEMORY, NULL);
}

gpuprim_view part_of(gpuprim_view view, uint64_t offset, uint64_t count) {
  return (gpuprim_view){view.buffer, view.type, view.offset + offset, count};
}

gpuprim_stream *new_stream(gpuprim *gpu) {
  gpuprim_stream *stream;
  assert_ok(gpuprim_stream_create(gpu, &stream));
  return stream;
}

gpuprim_usage usage_of(gpuprim *gpu) {
  gpuprim_usage usage;
  assert_ok(gpuprim_get_usage(gpu, &usage, NULL));
  return usage;
}

uint64_t metric_of(gpuprim *gpu, const char *name) {
  char *text, start[128];
  assert_ok(gpuprim_get_metrics(gpu, &text, NULL));
  snprintf(start, sizeof start, "\ngpuprim_%s{", name);
  const char *line = strstr(text, start);
  cr_assert(line, "there is no metric %s", name);
  const uint64_t value = strtoull(strstr(line, "} ") + 2, NULL, 10);
  free(text);
  return value;
}

static size_t ramp_length(const int32_t *values, size_t count, int32_t first, int32_t step) {
  size_t i = 0;
  while (i < count && (uint32_t)values[i] == (uint32_t)first + (uint32_t)step * (uint32_t)i)
    i++;
  return i;
}

void assert_ramp(gpuprim *gpu, gpuprim_view view, int32_t first, int32_t step, const gpuprim_env *env) {
  int32_t *values = calloc(view.count + 1, sizeof *values);
  assert_ok(gpuprim_read(gpu, view, values, env));
  assert_ok(gpuprim_wait(gpu, env ? env->stream : NULL, GPUPRIM_FOREVER));
  const size_t right = ramp_length(values, view.count, first, step);
  cr_assert_eq(right, view.count, "element %zu is %d, not %d + %d * %zu", right, values[right], first, step, right);
  free(values);
}

bool scans_right(gpuprim *gpu, int32_t value, size_t count) {
  int32_t *values = calloc(count, sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = value;
  const gpuprim_status status = gpuprim_scan_array(gpu, GPUPRIM_I32, values, values, count, NULL, NULL);
  if (status)
    fprintf(stderr, "%s\n", gpuprim_last_error());
  const size_t right = ramp_length(values, count, value, value);
  if (!status && right < count)
    fprintf(stderr, "element %zu of a scan of %zu times %d is %d\n", right, count, value, values[right]);
  free(values);
  return !status && right == count;
}

void hold_stream(gpuprim *gpu, const gpuprim_env *env) {
  const gpuprim_view word = device_view(gpu, GPUPRIM_U64, 1, env);
  assert_ok(gpuprim_fill(gpu, gpuprim_uint(FILL_THAT_HOLDS), word, env));
  assert_ok(gpuprim_buffer_destroy(gpu, word.buffer, env));
}

void release_streams(const struct test_daemon *daemon) { kill(daemon->pid, SIGUSR1); }

void freeze(const struct test_daemon *daemon) {
  kill(daemon->pid, SIGSTOP);
  cr_assert_eq(waitpid(daemon->pid, NULL, WUNTRACED), daemon->pid);
}

void thaw(const struct test_daemon *daemon) { kill(daemon->pid, SIGCONT); }

void in_processes(unsigned count, bool (*play)(unsigned index, void *context), void *context) {
  pid_t *children = calloc(count, sizeof *children);
  for (unsigned i = 0; i < count; i++)
    if (!(children[i] = fork()))
      _exit(!play(i, context));
  for (unsigned i = 0; i < count; i++) {
    int status = -1;
    cr_assert(children[i] > 0 && waitpid(children[i], &status, 0) > 0 && status == 0, "process %u ended with %#x", i,
              status);
  }
  free(children);
}

void await_idle(gpuprim *gpu) {
  for (gpuprim_usage usage; usage = usage_of(gpu), usage.clients > 1 || usage.device_bytes || usage.host_bytes;)
    usleep(1000);
}

size_t count_descriptors(pid_t pid) {
  char pattern[64];
  glob_t found;
  snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", pid);
  cr_assert_eq(glob(pattern, 0, NULL, &found), 0);
  const size_t count = found.gl_pathc;
  globfree(&found);
  return count;
}

uint64_t process_figure(pid_t pid, const char *name) {
  char line[256];
  snprintf(line, sizeof line, "/proc/%d/status", pid);
  FILE *file = fopen(line, "re");
  cr_assert(file);
  while (fgets(line, sizeof line, file) && strncmp(line, name, strlen(name)) != 0)
    continue;
  cr_assert(!feof(file), "%s is not in the status", name);
  fclose(file);
  return strtoull(line + strlen(name) + 1, NULL, 10);
}
