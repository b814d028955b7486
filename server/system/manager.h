/* The service manager that may have started the daemon. A program links one of the two files in server/manager/. Any
 * thread may call the first two. */
#ifndef GPUPRIM_SERVER_SYSTEM_MANAGER_H
#define GPUPRIM_SERVER_SYSTEM_MANAGER_H

#include "proto/error.h"

#include <stdbool.h>

/* What the manager passed to this process. */
struct bequest {
  int socket;            /* to listen at, or -1 */
  uint32_t store_size;   /* how many descriptors it keeps for the next daemon */
  uint32_t stored_count; /* those that it kept from the last */
  struct stored {
    int descriptor;
    char *name;
  } * stored;
};

/* The text is as for sd_notify. */
void manager_notify(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* How often it must hear "WATCHDOG=1", or 0. */
uint64_t manager_watchdog_us(void);

/* Once. The caller frees `stored` and its names. */
gpuprim_status manager_take_bequest(struct bequest *bequest, struct error *error);

/* Puts a copy of the descriptor in the manager's store, or with -1 removes the one of that name. The manager does not
 * answer, but takes these in order, and before it takes note of the daemon's end. */
gpuprim_status manager_store(const char *name, int descriptor, struct error *error);

#endif
