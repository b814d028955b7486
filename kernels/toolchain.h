/* Runs one compiler in a child process, under limits on time and memory. It blocks, and is for worker threads.
 * Neither the compiler nor its children outlive the run, or the calling process. */
#ifndef GPUPRIM_KERNELS_TOOLCHAIN_H
#define GPUPRIM_KERNELS_TOOLCHAIN_H

#include "proto/error.h"

/* The compiler reads the source on standard input and writes the image to the file COMMAND_OUTPUT. */
#define COMMAND_OUTPUT "/proc/self/fd/3"

struct command {
  const char *arguments[24]; /* ends with NULL; the first is looked up in PATH. They outlive the run. */
};

struct toolchain_limits {
  uint32_t time_ms;
  uint64_t memory_bytes;
  const _Atomic bool
      *abandoned; /* or NULL. Any thread may set it, which soon ends the run with GPUPRIM_DISCONNECTED. */
  bool unawaited; /* so the compiler gives way to other processes */
};

/* On success the caller frees *image. A missing compiler is GPUPRIM_UNSUPPORTED, a passed limit GPUPRIM_LIMIT, and any
 * other failure of the compiler GPUPRIM_COMPILE_ERROR with the start of what it printed. */
gpuprim_status toolchain_run(const struct command *command, const struct toolchain_limits *limits, const char *source,
                             size_t source_bytes, void **image, size_t *image_bytes, struct error *error);

#endif
