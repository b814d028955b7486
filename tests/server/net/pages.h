/* A client's shared memory, as tests get at it. */
#ifndef GPUPRIM_TESTS_SERVER_NET_PAGES_H
#define GPUPRIM_TESTS_SERVER_NET_PAGES_H

#include "proto/page.h"
#include "tests/support/daemon.h"

/* The page of this process's only connection. */
struct page *find_page(void);

/* A client of the ring that owes nothing to the library. */
int ring_greet(const struct test_daemon *daemon, bool replays, struct page **page);
void ring_send(int client, struct ring *ring, const char *message);

#endif
