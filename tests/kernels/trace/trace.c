#include "tests/kernels/trace/trace.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool has_any(const char *function, const char *const *words) {
  while (*words && !strstr(function, *words))
    words++;
  return *words;
}

static bool blocks(const char *function) {
  static const char *const always[] = {"Synchronize", "HostRegister", "HostUnregister", "TrimTo",
                                       "ModuleLoad",  "LibraryLoad",  "Unload",         NULL};
  static const char *const unless_async[] = {"Memcpy", "Memset", "Malloc", "MemAlloc", "HostAlloc", "Free", NULL};
  return has_any(function, always) || (has_any(function, unless_async) && !strstr(function, "Async"));
}

struct trace trace_read(FILE *file) {
  struct trace trace = {0};
  char *line = NULL, function[sizeof trace.first_blocking_call];
  for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
    int kernel = 0;
    if (sscanf(line, "loop %127s %n", function, &kernel) != 1)
      continue;
    trace.kernels += line[kernel] != '-';
    trace.cub_scans += strstr(line + kernel, "DeviceScanKernel") != NULL;
    if (blocks(function) && !trace.blocking_calls++)
      memcpy(trace.first_blocking_call, function, sizeof function);
  }
  free(line);
  return trace;
}
