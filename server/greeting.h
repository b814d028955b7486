/* A connection's first message, which agrees on a version and on features. */
#ifndef GPUPRIM_SERVER_GREETING_H
#define GPUPRIM_SERVER_GREETING_H

#include "server/session.h"

gpuprim_status greet(struct session *session, const struct message *message, struct error *error);

#endif
