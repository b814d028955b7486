/* The steps that every call of the library takes: check the environment, send one or more requests, and wait unless it
 * says nosync. A failure is left in last_error. */
#ifndef GPUPRIM_CLIENT_CALLS_CALL_H
#define GPUPRIM_CLIENT_CALLS_CALL_H

#include "client/link/connection.h"

struct call {
  gpuprim *gpu;
  gpuprim_env env;   /* with its stream set */
  uint64_t sequence; /* of the last request that was sent, or 0 */
};

gpuprim_status call_begin(struct call *call, gpuprim *gpu, const gpuprim_env *env, size_t env_size);

/* Only a call's first request can give GPUPRIM_TRY_AGAIN, so that none is left half done. `reply` may be NULL. */
gpuprim_status call_send(struct call *call, enum message_kind kind, const void *body, const struct reply *reply);
gpuprim_status call_end(const struct call *call);

/* Sends one request and ends the call. */
gpuprim_status call_make(struct call *call, enum message_kind kind, const void *body);

/* Sends one request and waits for its reply, whatever the environment says. */
gpuprim_status call_ask(struct call *call, enum message_kind kind, const void *body, const struct reply *reply);

/* Ends the call that made the object, with `status`. After a failure the object is gone on both sides. */
gpuprim_status object_settle(struct call *call, struct object *object, gpuprim_status status);

/* Sends the request that destroys it. It is gone unless that gives GPUPRIM_TRY_AGAIN. */
gpuprim_status object_drop(struct call *call, struct object *object);

/* The whole of a public destroy call. */
gpuprim_status object_destroy(gpuprim *gpu, struct object *object, const gpuprim_env *env, size_t env_size);

/* Copies a caller's struct of any version, or NULL, into ours. It refuses members that we do not know, unless zero. */
gpuprim_status take_options(void *ours, size_t our_size, const void *given, size_t given_size, const char *name);

/* The other way: members that we do not know become zero. */
void give_struct(void *theirs, size_t their_size, const void *ours, size_t our_size);

/* Refuses too many items, and a NULL for some. */
gpuprim_status check_list(const void *items, uint32_t count, uint32_t most, const char *what);

/* Refuses members that are kept for later versions, unless zero. */
gpuprim_status check_reserved(const void *bytes, size_t size, const char *name);

#endif
