/* Where a user's daemon on demand keeps its socket, lock and log: in a folder that no other user can read, change or
 * replace. That is among the temporary files, and not in $XDG_RUNTIME_DIR, which cron's jobs lack and a logout
 * removes. Each value of $CUDA_VISIBLE_DEVICES has its own files there, and so its own daemon. */
#ifndef GPUPRIM_PROTO_ON_DEMAND_H
#define GPUPRIM_PROTO_ON_DEMAND_H

#include "proto/address.h"

#define VISIBLE_DEVICES_VARIABLE "CUDA_VISIBLE_DEVICES"
#define DAEMON_OPTIONS_VARIABLE "GPUPRIMD_OPTIONS"

struct on_demand_place {
  int folder; /* the caller closes it */
  char lock_path[PATH_MAX], log_path[PATH_MAX];
  char socket_path[sizeof((struct sockaddr_un *)0)->sun_path]; /* by way of `folder` if it would be too long */
};

/* The first of $TMPDIR, /tmp and /dev/shm that this user can write, and in which no other can rename. Or NULL. */
const char *on_demand_parent(void);

/* Opens the user's folder in `parent`, which may be NULL. Without `makes`, GPUPRIM_NO_DAEMON means that there is none.
 */
gpuprim_status on_demand_open(const char *parent, bool makes, struct on_demand_place *place, struct error *error);

#endif
