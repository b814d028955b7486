#include "client/calls/call.h"

#include "client/link/process.h"
#include "client/link/wait.h"

#include <string.h>

/* A member that a later version adds must not land in what is padding now, which callers need not have zeroed. */
_Static_assert(sizeof(gpuprim_env) == offsetof(gpuprim_env, reserved) + 2, "gpuprim_env ends in padding");

gpuprim_status check_reserved(const void *bytes, size_t size, const char *name) {
  for (size_t i = 0; i < size; i++)
    if (((const char *)bytes)[i])
      return FAIL(&last_error, GPUPRIM_UNSUPPORTED, "%s has a member set that libgpuprim %s does not know", name,
                  GPUPRIM_VERSION);
  return GPUPRIM_OK;
}

void give_struct(void *theirs, size_t their_size, const void *ours, size_t our_size) {
  if (their_size > our_size)
    memset((char *)theirs + our_size, 0, their_size - our_size);
  memcpy(theirs, ours, their_size < our_size ? their_size : our_size);
}

gpuprim_status take_options(void *ours, size_t our_size, const void *given, size_t given_size, const char *name) {
  if (!given) {
    memset(ours, 0, our_size);
    return GPUPRIM_OK;
  }
  give_struct(ours, our_size, given, given_size);
  return given_size > our_size ? check_reserved((const char *)given + our_size, given_size - our_size, name)
                               : GPUPRIM_OK;
}

gpuprim_status call_begin(struct call *call, gpuprim *gpu, const gpuprim_env *env, size_t env_size) {
  call->gpu = gpu;
  call->sequence = 0;
  TRY(take_options(&call->env, sizeof call->env, env, env_size, "gpuprim_env"));
  TRY(check_reserved(call->env.reserved, sizeof call->env.reserved, "gpuprim_env"));
  TRY(process_choose_stream(gpu, call->env.stream, &call->env.stream));
  return call->env.pool ? object_check(gpu, &call->env.pool->object, "the pool") : GPUPRIM_OK;
}

gpuprim_status call_send(struct call *call, enum message_kind kind, const void *body, const struct reply *reply) {
  const gpuprim_env *env = &call->env;
  const struct header header = {.kind = kind,
                                .stream = env->stream->id,
                                .pool = env->pool && kind != MESSAGE_DESTROY ? env->pool->object.id : 0,
                                .determinism = env->determinism};
  uint64_t sequence;
  TRY(stream_send(env->stream, &header, body, reply, env->try_again && !call->sequence, &sequence));
  call->sequence = sequence;
  return GPUPRIM_OK;
}

gpuprim_status call_end(const struct call *call) {
  return call->env.nosync ? GPUPRIM_OK : wait_for(call->env.stream, call->sequence, GPUPRIM_FOREVER, AWAIT_TICKET);
}

gpuprim_status call_make(struct call *call, enum message_kind kind, const void *body) {
  TRY(call_send(call, kind, body, NULL));
  return call_end(call);
}

gpuprim_status call_ask(struct call *call, enum message_kind kind, const void *body, const struct reply *reply) {
  TRY(call_send(call, kind, body, reply));
  return wait_for(call->env.stream, call->sequence, GPUPRIM_FOREVER, AWAIT_TICKET);
}

gpuprim_status object_drop(struct call *call, struct object *object) {
  const gpuprim_status status = call_send(call, MESSAGE_DESTROY, &(struct destroy_body){.id = object->id}, NULL);
  if (!status || status == GPUPRIM_DISCONNECTED)
    object_forget(object);
  else if (status != GPUPRIM_TRY_AGAIN) /* the daemon still knows the id, so that stays taken */
    object->gpu = NULL;
  return status;
}

gpuprim_status object_settle(struct call *call, struct object *object, gpuprim_status status) {
  if (status && !call->sequence) {
    object_forget(object);
  } else if (status) {
    const struct error cause = last_error;
    object_drop(call, object);
    last_error = cause;
  }
  return status;
}

gpuprim_status object_destroy(gpuprim *gpu, struct object *object, const gpuprim_env *env, size_t env_size) {
  if (!object)
    return GPUPRIM_OK;
  struct call call;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(object_check(gpu, object, "the handle"));
  TRY(object_drop(&call, object));
  return call_end(&call);
}

gpuprim_status check_list(const void *items, uint32_t count, uint32_t most, const char *what) {
  if (count > most)
    return FAIL(&last_error, GPUPRIM_LIMIT, "there are %u %s, and the limit is %u", count, what, most);
  return count && !items ? FAIL(&last_error, GPUPRIM_INVALID, "there are %u %s, but their pointer is NULL", count, what)
                         : GPUPRIM_OK;
}
