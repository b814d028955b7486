#include "client/buffer.h"

#include <inttypes.h>

static gpuprim_status take_scan_options(const gpuprim_scan_options *given, size_t given_size, struct scan_body *body) {
  gpuprim_scan_options options;
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_scan_options"));
  *body = (struct scan_body){.op = options.op, .exclusive = options.exclusive, .init = options.init};
  return check_reserved(options.reserved, sizeof options.reserved, "gpuprim_scan_options");
}

static gpuprim_status send_scan(struct call *call, const gpuprim_view *in, const gpuprim_view *out,
                                struct scan_body *body) {
  TRY(view_to_wire(call->gpu, in, "the input's buffer", &body->in));
  TRY(view_to_wire(call->gpu, out, "the output's buffer", &body->out));
  return call_send(call, MESSAGE_SCAN, body, NULL);
}

gpuprim_status gpuprim_scan_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out, const gpuprim_scan_options *options,
                                  size_t options_size, const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct scan_body body;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(take_scan_options(options, options_size, &body));
  TRY(send_scan(&call, &in, &out, &body));
  return call_end(&call);
}

static gpuprim_status scan_through(struct call *call, gpuprim_view view, const void *in, void *out,
                                   struct scan_body *body) {
  TRY(transfer_write(call, in, view));
  TRY(send_scan(call, &view, &view, body));
  return transfer_read(call, view, out);
}

gpuprim_status gpuprim_scan_array_sized(gpuprim *gpu, gpuprim_type type, const void *in, void *out, uint64_t count,
                                        const gpuprim_scan_options *options, size_t options_size,
                                        const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct scan_body body;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(take_scan_options(options, options_size, &body));
  if (!gpuprim_type_size(type))
    return FAIL(&last_error, GPUPRIM_INVALID, "the type, %u, is no element type", type);
  if (count) {
    TRY(need(in, "the input"));
    TRY(need(out, "the output"));
  }
  /* The daemon would refuse the buffer too, but only after we had sent it the whole input. */
  if (count > gpu->device.memory_bytes / gpuprim_type_size(type))
    return FAIL(&last_error, count > INT64_MAX / gpuprim_type_size(type) ? GPUPRIM_OUT_OF_RANGE : GPUPRIM_OUT_OF_MEMORY,
                "%" PRIu64 " elements of %s do not fit in the device's %" PRIu64 " bytes", count,
                gpuprim_type_name(type), gpu->device.memory_bytes);
  gpuprim_buffer *buffer;
  TRY(buffer_add(&call, count * gpuprim_type_size(type), &buffer));
  TRY(object_settle(&call, &buffer->object, scan_through(&call, gpuprim_buffer_view(buffer, type), in, out, &body)));
  TRY(object_drop(&call, &buffer->object));
  return call_end(&call);
}
