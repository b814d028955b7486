#include "server/system/manager.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Before version 254 systemd does not set $FDSTORE, so the units do. */
gpuprim_status manager_take_bequest(struct bequest *bequest, struct error *error) {
  *bequest = (struct bequest){.socket = -1};
  char **names = NULL;
  const int count = sd_listen_fds_with_names(true, &names);
  if (!count)
    return GPUPRIM_OK;
  if (count < 0 || !(bequest->stored = calloc((size_t)count, sizeof *bequest->stored))) {
    free(names);
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot take the service manager's descriptors: %s",
                strerror(count < 0 ? -count : ENOMEM));
  }
  int sockets = 0;
  for (int i = 0, descriptor = SD_LISTEN_FDS_START; i < count; i++, descriptor++)
    if (sd_is_socket(descriptor, AF_UNSPEC, 0, -1) > 0) {
      sockets++;
      bequest->socket = descriptor;
      free(names[i]);
    } else {
      bequest->stored[bequest->stored_count++] = (struct stored){descriptor, names[i]};
    }
  free(names);
  if (sockets != 1 || sd_is_socket_unix(bequest->socket, SOCK_STREAM, 1, NULL, 0) <= 0)
    return FAIL(error, GPUPRIM_INVALID, "the service manager must pass one listening Unix stream socket");
  const char *size = getenv("FDSTORE");
  bequest->store_size = size ? (uint32_t)strtoul(size, NULL, 10) : 0;
  return GPUPRIM_OK;
}

/* Without FDPOLL=0 systemd would drop a descriptor on which the GPU's driver signals an error. */
gpuprim_status manager_store(const char *name, int descriptor, struct error *error) {
  char text[64];
  const bool adds = descriptor >= 0;
  snprintf(text, sizeof text, "%s\nFDNAME=%s", adds ? "FDSTORE=1\nFDPOLL=0" : "FDSTOREREMOVE=1", name);
  const int sent = sd_pid_notify_with_fds(0, false, text, &descriptor, adds);
  if (sent <= 0)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "the daemon cannot reach the service manager's descriptor store: %s",
                sent ? strerror(-sent) : "$NOTIFY_SOCKET is not set");
  return GPUPRIM_OK;
}
