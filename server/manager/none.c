/* For the wheel's daemon. libsystemd would bring six more libraries into the wheel, some under the LGPL. */
#include "server/system/manager.h"

#include <stdlib.h>
#include <unistd.h>

void manager_notify(const char *format, ...) { (void)format; }

uint64_t manager_watchdog_us(void) { return 0; }

gpuprim_status manager_take_bequest(struct bequest *bequest, struct error *error) {
  *bequest = (struct bequest){.socket = -1};
  const char *meant = getenv("LISTEN_PID");
  if (meant && strtol(meant, NULL, 10) == getpid())
    return FAIL(error, GPUPRIM_UNSUPPORTED, "the Python package's gpuprimd cannot take a socket from systemd");
  return GPUPRIM_OK;
}

gpuprim_status manager_store(const char *name, int descriptor, struct error *error) {
  (void)name, (void)descriptor;
  return FAIL(error, GPUPRIM_UNSUPPORTED, "the Python package's gpuprimd has no descriptor store");
}
