/* The recorder appends a line to a file for each call of CUDA's runtime or driver that a daemon makes: "loop" for its
 * main thread or else "other", the function, and the kernel that the driver is to launch or "-". */
#ifndef GPUPRIM_TESTS_KERNELS_TRACE_TRACE_H
#define GPUPRIM_TESTS_KERNELS_TRACE_TRACE_H

#include <stdio.h>

#define TRACE_FILE_VARIABLE "GPUPRIM_TEST_TRACE"

struct trace {
  unsigned kernels, cub_scans; /* launched by the loop thread */
  unsigned blocking_calls;     /* on the loop thread */
  char first_blocking_call[128];
};

struct trace trace_read(FILE *file);

#endif
