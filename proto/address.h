/* Where the daemon listens. */
#ifndef GPUPRIM_PROTO_ADDRESS_H
#define GPUPRIM_PROTO_ADDRESS_H

#include "proto/error.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/un.h>

#define SOCKET_VARIABLE "GPUPRIM_SOCKET"
#define SYSTEM_SOCKET_PATH "/run/gpuprim/gpuprim.sock"

/* $GPUPRIM_SOCKET, or NULL if that is unset or empty. */
const char *named_socket_path(void);

/* $XDG_RUNTIME_DIR/gpuprim.sock. False if the user has no such folder. */
bool user_socket_path(char path[PATH_MAX]);

gpuprim_status socket_address(const char *path, struct sockaddr_un *address, struct error *error);

#endif
