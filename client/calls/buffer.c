#include "client/calls/buffer.h"

struct mapping_reply {
  gpuprim_buffer *buffer;
  struct error error;
};

static void take_mapping(gpuprim *gpu, const union body *event, const struct reply *reply) {
  struct mapping_reply *result = reply->to;
  result->buffer->mapped_bytes = event->mapping.size_bytes;
  transport_map(gpu, event->mapping.size_bytes, true, &result->buffer->mapping, &result->error);
}

static gpuprim_status request_memory(struct call *call, gpuprim_buffer *buffer, gpuprim_memory memory) {
  const bool exportable = memory == GPUPRIM_MAPPABLE_MEMORY;
  const struct create_buffer_body body = {.id = buffer->object.id,
                                          .size_bytes = buffer->size_bytes,
                                          .memory = exportable ? WIRE_DEVICE_MEMORY : (wire_memory)memory,
                                          .exportable = exportable};
  if (memory != GPUPRIM_HOST_MEMORY)
    return call_send(call, MESSAGE_CREATE_BUFFER, &body, NULL);
  struct mapping_reply result = {.buffer = buffer};
  TRY(call_ask(call, MESSAGE_CREATE_BUFFER, &body, &(struct reply){MESSAGE_MAPPING, take_mapping, &result, 0}));
  if (result.error.status)
    last_error = result.error;
  return result.error.status;
}

static gpuprim_status add(struct call *call, uint64_t size_bytes, gpuprim_memory memory, gpuprim_buffer **result) {
  gpuprim_buffer *buffer;
  TRY(buffer_new(call->gpu, &buffer));
  buffer->size_bytes = size_bytes;
  TRY(object_settle(call, &buffer->object, request_memory(call, buffer, memory)));
  *result = buffer;
  return GPUPRIM_OK;
}

gpuprim_status buffer_add(struct call *call, uint64_t size_bytes, gpuprim_buffer **buffer) {
  return add(call, size_bytes, GPUPRIM_DEVICE_MEMORY, buffer);
}

gpuprim_status gpuprim_buffer_create_sized(gpuprim *gpu, gpuprim_buffer **result, uint64_t size_bytes,
                                           const gpuprim_buffer_options *given, size_t given_size,
                                           const gpuprim_env *env, size_t env_size) {
  TRY(need(result, "the place for the buffer"));
  *result = NULL;
  struct call call;
  gpuprim_buffer_options options;
  gpuprim_buffer *buffer;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_buffer_options"));
  TRY(add(&call, size_bytes, options.memory, &buffer));
  TRY(object_settle(&call, &buffer->object, call_end(&call)));
  *result = buffer;
  return GPUPRIM_OK;
}

gpuprim_status gpuprim_buffer_destroy_sized(gpuprim *gpu, gpuprim_buffer *buffer, const gpuprim_env *env,
                                            size_t env_size) {
  return object_destroy(gpu, (struct object *)buffer, env, env_size);
}

void *gpuprim_buffer_data(const gpuprim_buffer *buffer) { return buffer ? buffer->mapping : NULL; }

gpuprim_view gpuprim_buffer_view(gpuprim_buffer *buffer, gpuprim_type type) {
  const size_t size = gpuprim_type_size(type);
  return (gpuprim_view){buffer, type, 0, buffer && size ? buffer->size_bytes / size : 0};
}

gpuprim_status view_to_wire(const gpuprim *gpu, const gpuprim_view *view, const char *what, wire_view *wire) {
  TRY(object_check(gpu, (const struct object *)view->buffer, what));
  if (!gpuprim_type_size(view->type))
    return FAIL(&last_error, GPUPRIM_INVALID, "%s has a view whose type, %u, is no element type", what, view->type);
  *wire = (wire_view){view->buffer->object.id, view->type, view->offset, view->count, NULL};
  return GPUPRIM_OK;
}

gpuprim_status gpuprim_copy_sized(gpuprim *gpu, gpuprim_view from, gpuprim_view to, const gpuprim_env *env,
                                  size_t env_size) {
  struct call call;
  struct copy_body body = {0};
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(view_to_wire(gpu, &from, "the input's buffer", &body.in));
  TRY(view_to_wire(gpu, &to, "the output's buffer", &body.out));
  return call_make(&call, MESSAGE_COPY, &body);
}

gpuprim_status gpuprim_fill_sized(gpuprim *gpu, gpuprim_scalar value, gpuprim_view to, const gpuprim_env *env,
                                  size_t env_size) {
  struct call call;
  struct fill_body body = {.value = value};
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(view_to_wire(gpu, &to, "the output's buffer", &body.out));
  return call_make(&call, MESSAGE_FILL, &body);
}
