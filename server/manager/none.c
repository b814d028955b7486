/* For the wheel's daemon. libsystemd would bring six more libraries into the wheel, some under the LGPL. */
#include "server/system/manager.h"

#include <stdlib.h>
#include <unistd.h>

void manager_notify(const char *format, ...) { (void)format; }

uint64_t manager_watchdog_us(void) { return 0; }

gpuprim_status manager_take_socket(int *socket, struct error *error) {
  const char *meant = getenv("LISTEN_PID");
  if (meant && strtol(meant, NULL, 10) == getpid())
    return FAIL(error, GPUPRIM_UNSUPPORTED, "the Python package's gpuprimd cannot take a socket from systemd");
  *socket = -1;
  return GPUPRIM_OK;
}
