/* Plain memory travels a piece at a time: through the staging area if there is much, and otherwise inside frames. */
#include "client/calls/buffer.h"

/* A view that leaves its buffer goes out whole, and without data. So the daemon refuses it in its own words, before any
 * piece has changed anything. */
static bool fits(const gpuprim_view *view) {
  const uint64_t capacity = gpuprim_buffer_view(view->buffer, view->type).count;
  return view->offset <= capacity && view->count <= capacity - view->offset;
}

/* On a stream of its own, since the caller's may be busy or be skipping requests. */
static gpuprim_buffer *make_buffer(gpuprim *gpu) {
  gpuprim_env env = {0};
  gpuprim_buffer *buffer = NULL;
  const gpuprim_buffer_options options = {GPUPRIM_HOST_MEMORY};
  const bool made = !gpuprim_stream_create(gpu, &env.stream) &&
                    !gpuprim_buffer_create(gpu, &buffer, (uint64_t)STAGING_SLOTS * STAGING_SLOT_BYTES, &options, &env);
  gpuprim_stream_destroy(gpu, env.stream);
  return made ? buffer : NULL;
}

/* Moves at most a slot. One of `from` and `to` is NULL. */
static gpuprim_status stage(struct call *call, wire_view view, const void *from, void *to, bool more) {
  gpuprim *gpu = call->gpu;
  const size_t size = gpuprim_type_size(view.type);
  struct staging_slot *slot;
  TRY(staging_take(gpu, call->env.try_again && !call->sequence, from, view.count * size, &slot));
  const wire_view staged = {gpu->staging.buffer->object.id, view.type, staging_offset(&gpu->staging, slot) / size,
                            .count = view.count};
  const struct copy_body body = {.in = to ? view : staged, .out = to ? staged : view, .more = more};
  const gpuprim_status status = call_send(call, MESSAGE_COPY, &body, NULL);
  const struct staging_slot copy = {call->env.stream, call->sequence, to, .size_bytes = view.count * size};
  staging_release(gpu, slot, status ? NULL : &copy);
  return status;
}

static bool is_staged(gpuprim *gpu, const gpuprim_view *view) {
  return view->count * gpuprim_type_size(view->type) > LIMIT_INLINE_BYTES && staging_is_open(gpu, make_buffer);
}

/* Cuts the next piece off the front of `rest`, and returns its size. */
static size_t cut(wire_view *rest, bool staged, wire_view *piece) {
  const size_t size = gpuprim_type_size(rest->type), most = (staged ? STAGING_SLOT_BYTES : LIMIT_INLINE_BYTES) / size;
  *piece = *rest;
  piece->count = rest->count < most ? rest->count : most;
  rest->offset += piece->count;
  rest->count -= piece->count;
  return piece->count * size;
}

gpuprim_status transfer_write(struct call *call, const void *from, gpuprim_view to) {
  struct write_body body = {.data = {from, 0}};
  TRY(view_to_wire(call->gpu, &to, "the output's buffer", &body.out));
  if (!to.count || !fits(&to))
    return call_send(call, MESSAGE_WRITE, &body, NULL);
  TRY(need(from, "the input"));
  const bool staged = is_staged(call->gpu, &to);
  for (wire_view rest = body.out; rest.count; body.data.data += body.data.size) {
    body.data.size = cut(&rest, staged, &body.out);
    body.more = rest.count && call->gpu->version >= 2;
    TRY(staged ? stage(call, body.out, body.data.data, NULL, body.more) : call_send(call, MESSAGE_WRITE, &body, NULL));
  }
  return GPUPRIM_OK;
}

static void take_data(gpuprim *gpu, const union body *event, const struct reply *reply) {
  (void)gpu;
  if (reply->size_bytes)
    give_struct(reply->to, reply->size_bytes, event->data.data.data, event->data.data.size);
}

gpuprim_status transfer_read(struct call *call, gpuprim_view from, void *to) {
  struct read_body body;
  struct reply reply = {MESSAGE_DATA, take_data, to, 0};
  TRY(view_to_wire(call->gpu, &from, "the input's buffer", &body.in));
  if (!from.count || !fits(&from))
    return call_send(call, MESSAGE_READ, &body, &reply);
  TRY(need(to, "the output"));
  const bool staged =
      is_staged(call->gpu, &from) || staging_will_touch(call->gpu, to, from.count * gpuprim_type_size(from.type));
  for (wire_view rest = body.in; rest.count; reply.to = (char *)reply.to + reply.size_bytes) {
    reply.size_bytes = cut(&rest, staged, &body.in);
    TRY(staged ? stage(call, body.in, NULL, reply.to, false) : call_send(call, MESSAGE_READ, &body, &reply));
  }
  return GPUPRIM_OK;
}

gpuprim_status gpuprim_write_sized(gpuprim *gpu, const void *from, gpuprim_view to, const gpuprim_env *env,
                                   size_t env_size) {
  struct call call;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(transfer_write(&call, from, to));
  return call_end(&call);
}

gpuprim_status gpuprim_read_sized(gpuprim *gpu, gpuprim_view from, void *to, const gpuprim_env *env, size_t env_size) {
  struct call call;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(transfer_read(&call, from, to));
  return call_end(&call);
}
