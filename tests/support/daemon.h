/* Real daemons for tests.
 *
 * A test program that links this fixture starts one daemon for all its tests, and fails if that does not exit cleanly
 * at the end. $GPUPRIM_SOCKET names it. $GPUPRIM_TEST_BACKEND is the back end of every daemon: "cpu" by default, and
 * with "cuda" a missing GPU is a failure. $GPUPRIM_TEST_OPTION has more options for them, such as --scan-engine=cub.
 */
#ifndef GPUPRIM_TESTS_SUPPORT_DAEMON_H
#define GPUPRIM_TESTS_SUPPORT_DAEMON_H

#include <criterion/criterion.h>
#include <gpuprim/gpuprim.h>
#include <string.h>
#include <sys/types.h>

#define assert_ok(call)                                                                                                \
  do {                                                                                                                 \
    const gpuprim_status returned = (call);                                                                            \
    if (returned != GPUPRIM_OK)                                                                                        \
      cr_assert_fail("%s: %s: %s", #call, gpuprim_status_name(returned), gpuprim_last_error());                        \
  } while (0)

/* The call fails with `status` and a message that holds `words`. */
#define assert_fails(call, status, words)                                                                              \
  do {                                                                                                                 \
    const gpuprim_status returned = (call);                                                                            \
    cr_assert(returned == (status) && strstr(gpuprim_last_error(), words), "%s: %s: %s", #call,                        \
              gpuprim_status_name(returned), returned ? gpuprim_last_error() : "");                                    \
  } while (0)

struct test_daemon {
  pid_t pid;
  char socket_path[108];
};

bool testing_on_gpu(void);

/* The path of one of the product's programs, or of a test program, in static storage that the next call reuses. */
const char *program_path(const char *name);

/* A connection to the shared daemon. */
gpuprim *connect_shared(void);

/* A daemon of the test's own, which dies with the test. `options` is NULL or ends with NULL. On the GPU a start takes
 * about a second, so use the shared daemon where it will do. */
struct test_daemon daemon_start(const char *const *options);
struct test_daemon daemon_start_program(const char *name, const char *const *options);
gpuprim *daemon_connect(const struct test_daemon *daemon);

/* Sends `signal_number` unless that is 0, and returns the daemon's wait status. */
int daemon_end(struct test_daemon *daemon, int signal_number);

/* Stops the daemon, and asserts that it exits cleanly. */
void daemon_stop(struct test_daemon *daemon);

#endif
