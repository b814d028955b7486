#include "server/system/manager.h"

#include <stdarg.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>

void manager_notify(const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  sd_notify(false, text);
}

uint64_t manager_watchdog_us(void) {
  uint64_t period_us;
  return sd_watchdog_enabled(true, &period_us) > 0 ? period_us : 0;
}

gpuprim_status manager_take_socket(int *socket, struct error *error) {
  const int count = sd_listen_fds(true);
  if (count && (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) <= 0))
    return FAIL(error, GPUPRIM_INVALID, "the service manager must pass one listening Unix stream socket");
  *socket = count ? SD_LISTEN_FDS_START : -1;
  return GPUPRIM_OK;
}
