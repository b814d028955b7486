/* Starts the user's daemon on demand. The daemon's program does the work, in server/residence.c, so that the caller's
 * process needs no fork, lock or handler, and is left with no child. */
#ifndef GPUPRIM_CLIENT_LINK_STARTER_H
#define GPUPRIM_CLIENT_LINK_STARTER_H

#include "proto/error.h"

struct starter {
  const char *program; /* NULL if none may be started */
  char stamp[96];      /* tells this installation of the program from others. Empty if there is no such file. */
};

/* `given` is gpuprim_connect_options.daemon_path. */
struct starter starter_choose(const char *given);

/* Returns once a daemon listens, which may be one that another process has started. */
gpuprim_status starter_run(const struct starter *starter, uint64_t deadline_ns, struct error *error);

#endif
