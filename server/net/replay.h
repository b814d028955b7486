/* A connection's replay (proto/replay.h). It keeps the frames, and takes one again for each count of the bell. When
 * they come densely and suit the device, it has that serve the bell instead. A failure ends the connection. */
#ifndef GPUPRIM_SERVER_NET_REPLAY_H
#define GPUPRIM_SERVER_NET_REPLAY_H

#include "server/net/connection.h"

static inline bool replay_is_on(const struct connection *connection) {
  return connection->inlet.listens || connection->session->cycle;
}

/* While one is on, and no whole frame has come. It may pause the connection, until the device has let go of the bell.
 */
gpuprim_status replay_serve(struct connection *connection, struct error *error);

/* Whether the device has let go of the bell. If not, it is asked to, and the connection will then be made ready. */
bool replay_take_back(struct connection *connection);

/* After that: takes what must be a "replay". */
gpuprim_status replay_change(struct connection *connection, const struct message *message, struct error *error);

#endif
