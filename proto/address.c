#include "proto/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static const char *variable(const char *name) {
  const char *value = secure_getenv(name);
  return value && *value ? value : NULL;
}

const char *named_socket_path(void) { return variable(SOCKET_VARIABLE); }

bool user_socket_path(char path[PATH_MAX]) {
  const char *folder = variable("XDG_RUNTIME_DIR");
  return folder && snprintf(path, PATH_MAX, "%s/gpuprim.sock", folder) > 0;
}

gpuprim_status socket_address(const char *path, struct sockaddr_un *address, struct error *error) {
  const size_t length = strlen(path);
  if (!length || length >= sizeof address->sun_path)
    return FAIL(error, GPUPRIM_INVALID, "a socket's path must have 1 to %zu bytes, and \"%s\" has %zu",
                sizeof address->sun_path - 1, path, length);
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  memcpy(address->sun_path, path, length);
  return GPUPRIM_OK;
}
