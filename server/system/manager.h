/* The service manager that may have started the daemon. A program links one of the two files in server/manager/. Any
 * thread may call these. */
#ifndef GPUPRIM_SERVER_SYSTEM_MANAGER_H
#define GPUPRIM_SERVER_SYSTEM_MANAGER_H

#include "proto/error.h"

/* The text is as for sd_notify. */
void manager_notify(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* How often it must hear "WATCHDOG=1", or 0. */
uint64_t manager_watchdog_us(void);

/* The listening socket that it has passed, or -1. */
gpuprim_status manager_take_socket(int *socket, struct error *error);

#endif
