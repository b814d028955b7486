/* A command's connection: to the daemon that is there, or else to a private one. */
#ifndef GPUPRIM_CLI_CONNECTION_H
#define GPUPRIM_CLI_CONNECTION_H

#include "client/cli/files/array.h"

#include <sys/types.h>

struct connection {
  const char *socket_path; /* from --socket, or NULL */
  int64_t timeout_ms;      /* from --connect-timeout, or 0 */
  gpuprim *gpu;
  bool monitors;        /* the command needs only what gpuprim_connect_options.monitor allows */
  pid_t private_daemon; /* 0 if there is none */
};

/* The path from --socket or $GPUPRIM_SOCKET, or NULL. */
const char *connection_named_socket(const struct connection *connection);

/* Whether the library starts a daemon if none is running, as it does for the Python package's command. */
bool connection_starts_on_demand(const struct connection *connection);

/* Both do nothing if it is open. To join is to refuse a private daemon, which has no other clients and no names. */
bool connection_open(struct connection *connection);
bool connection_join(struct connection *connection);

/* Gives back every buffer, and stops the private daemon. It takes a connection that was never opened. */
void connection_close(struct connection *connection);

/* A new buffer of zeros. */
bool connection_allocate(const struct connection *connection, gpuprim_memory memory, gpuprim_type type, uint64_t count,
                         gpuprim_view *view);

/* Moves the array's elements into a new host buffer. The array keeps its type and shape. */
bool connection_share(const struct connection *connection, struct array *array, gpuprim_view *view);

/* The elements of a host buffer as an array, which owns nothing. */
struct array array_of_view(gpuprim_view view, const struct shape *shape);

#endif
