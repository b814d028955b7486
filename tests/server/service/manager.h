/* A stand-in for systemd: it listens for clients, hears the daemon's notices, keeps its descriptors, and passes all of
 * that to the next daemon. A test has one, in the folder of a shell suite. $GPUPRIM_SOCKET names its socket, and the
 * daemons' log is the file "log". */
#ifndef GPUPRIM_TESTS_SERVER_SERVICE_MANAGER_H
#define GPUPRIM_TESTS_SERVER_SERVICE_MANAGER_H

#include "tests/support/daemon.h"

#define MANAGED_SUITE(name) TestSuite(name, .init = manager_enter, .fini = manager_leave, .timeout = 120)

extern struct test_daemon managed;

void manager_enter(void);
void manager_leave(void);

/* `option` may be NULL. The second waits until the daemon serves, and connects. */
void manager_spawn(const char *program, const char *option);
gpuprim *manager_start(const char *program, const char *option);

/* Sends the signal unless it is 0, and returns the wait status. The socket and the store stay. */
int manager_end(int signal_number);

/* These see all that the daemon has sent so far. The names come in the order of storing, each behind a space. */
const char *manager_names(void);
int manager_find(const char *name);
void manager_put(const char *name, int descriptor);
void manager_drop(const char *name);

#endif
