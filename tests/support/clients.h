/* Small steps that tests of the daemon and of the library share. */
#ifndef GPUPRIM_TESTS_SUPPORT_CLIENTS_H
#define GPUPRIM_TESTS_SUPPORT_CLIENTS_H

#include "tests/support/daemon.h"

extern const gpuprim_env later; /* nosync, on the default stream */

gpuprim_view device_view(gpuprim *gpu, gpuprim_type type, uint64_t count, const gpuprim_env *env);
gpuprim_view host_view(gpuprim *gpu, gpuprim_type type, uint64_t count);
gpuprim_view part_of(gpuprim_view view, uint64_t offset, uint64_t count);
gpuprim_stream *new_stream(gpuprim *gpu);
gpuprim_usage usage_of(gpuprim *gpu);

/* The first sample of a series, such as "hot_programs". */
uint64_t metric_of(gpuprim *gpu, const char *name);

/* Reads a view of i32, and asserts that element i is first + step * i. */
void assert_ramp(gpuprim *gpu, gpuprim_view view, int32_t first, int32_t step, const gpuprim_env *env);

/* Whether a scan of `count` copies of `value` is right. It asserts nothing, so child processes and threads can use it.
 */
bool scans_right(gpuprim *gpu, int32_t value, size_t count);

/* Blocks the environment's stream on a faulty daemon (tests/support/faulty.h), and lets all such streams go. */
void hold_stream(gpuprim *gpu, const gpuprim_env *env);
void release_streams(const struct test_daemon *daemon);

/* While the daemon stands still requests pile up, so that it finds them all at once. */
void freeze(const struct test_daemon *daemon);
void thaw(const struct test_daemon *daemon);

/* Runs `play` in `count` child processes at once, and asserts that it returns true in all. */
void in_processes(unsigned count, bool (*play)(unsigned index, void *context), void *context);

/* Returns when `gpu` is the only client and the daemon holds no memory. The test's timeout bounds it. */
void await_idle(gpuprim *gpu);

size_t count_descriptors(pid_t pid);

/* A number from /proc/PID/status, such as "VmRSS". */
uint64_t process_figure(pid_t pid, const char *name);

#endif
