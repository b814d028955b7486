/* A connection's turn: sends what waits, reads a slice, and hands its messages to the checks. */
#ifndef GPUPRIM_SERVER_NET_INTAKE_H
#define GPUPRIM_SERVER_NET_INTAKE_H

#include "server/net/connection.h"

/* After a failure the caller ends the connection. */
gpuprim_status connection_serve(struct connection *connection, struct error *error);

/* Serves it, and ends it after a failure. */
void connection_take_turn(struct connection *connection);

#endif
