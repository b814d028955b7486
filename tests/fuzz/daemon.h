/* The real daemon, on a thread of a fuzzer's process, with the CPU back end and low limits. */
#ifndef GPUPRIM_TESTS_FUZZ_DAEMON_H
#define GPUPRIM_TESTS_FUZZ_DAEMON_H

#include <gpuprim/gpuprim.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

#define REQUIRE(condition)                                                                                             \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), abort()))

extern struct sockaddr_un daemon_address;

/* Returns a connection to it. */
gpuprim *start_daemon(unsigned time_limit_ms);

#endif
