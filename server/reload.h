/* How `systemctl reload` reaches the daemon. A signal would bring neither the unit's new options nor an answer. So
 * systemd runs `gpuprimd --reload` with them, which sends its command line to a socket in the unit's
 * $RUNTIME_DIRECTORY. That folder's mode keeps out all but the daemon's user and root. */
#ifndef GPUPRIM_SERVER_RELOAD_H
#define GPUPRIM_SERVER_RELOAD_H

#include "proto/error.h"

#include <uv.h>

struct reloader {
  uv_poll_t poll;
  int socket;
  gpuprim_status (*reload)(void *context, int argc, char **argv, struct error *error);
  void *context;
};

/* With `reload` and `context` set. It does nothing if the unit has no such folder. */
gpuprim_status reloader_start(struct reloader *reloader, uv_loop_t *loop, struct error *error);

/* All that `gpuprimd --reload` does. */
gpuprim_status reload_ask(char **argv, struct error *error);

#endif
