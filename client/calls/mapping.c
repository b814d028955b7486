#include "client/link/mapping.h"
#include "client/calls/call.h"

#include <unistd.h>

gpuprim_status gpuprim_cuda_device(gpuprim *gpu, int32_t *ordinal) {
  struct cuda_device *device;
  TRY(need(ordinal, "the place for the device"));
  TRY(connection_check(gpu));
  TRY(cuda_find(gpu, &device));
  *ordinal = device ? cuda_ordinal(device) : -1;
  return GPUPRIM_OK;
}

struct opening {
  struct mapping *mapping;
  int descriptor;
  struct error error;
};

static void take_lease(gpuprim *gpu, const union body *event, const struct reply *reply) {
  struct opening *opening = reply->to;
  struct mapping *mapping = opening->mapping;
  transport_map(gpu, mapping->lease_bytes = event->mapping.size_bytes, false, &mapping->lease, &opening->error);
}

static void take_exported(gpuprim *gpu, const union body *event, const struct reply *reply) {
  struct opening *opening = reply->to;
  opening->mapping->mapped_bytes = event->exported.size_bytes;
  opening->mapping->shown.writable = event->exported.writable;
  transport_take_descriptor(gpu, &opening->descriptor, &opening->error);
}

static gpuprim_status open_memory(struct call *call, uint32_t id, struct opening *opening) {
  TRY(call_ask(call, MESSAGE_LEASE, &(struct lease_body){.buffer = id},
               &(struct reply){MESSAGE_MAPPING, take_lease, opening, 0}));
  TRY(call_ask(call, MESSAGE_EXPORT, &(struct export_body){.buffer = id},
               &(struct reply){MESSAGE_EXPORTED, take_exported, opening, 0}));
  if (opening->error.status)
    return (last_error = opening->error).status;
  return mapping_open(opening->mapping, opening->descriptor);
}

/* If two threads are at it, the first one's stays. */
static gpuprim_status map_anew(struct call *call, gpuprim_buffer *buffer) {
  struct opening opening = {.descriptor = -1};
  TRY(mapping_new(call->gpu, &opening.mapping));
  opening.mapping->shown.size_bytes = buffer->size_bytes;
  const gpuprim_status status = open_memory(call, buffer->object.id, &opening);
  if (opening.descriptor >= 0)
    close(opening.descriptor);
  if (status || !atomic_compare_exchange_strong(&buffer->mapped, &(struct mapping *){NULL}, opening.mapping))
    mapping_release(opening.mapping);
  return status;
}

gpuprim_status gpuprim_buffer_map_sized(gpuprim *gpu, gpuprim_buffer *buffer, const gpuprim_mapping **result,
                                        const gpuprim_env *env, size_t env_size) {
  struct call call;
  TRY(need(result, "the place for the mapping"));
  *result = NULL;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(object_check(gpu, (struct object *)buffer, "the buffer"));
  TRY(buffer->mapped ? gpuprim_wait(gpu, call.env.stream, GPUPRIM_FOREVER) : map_anew(&call, buffer));
  struct mapping *mapping = buffer->mapped;
  mapping->references++;
  *result = &mapping->shown;
  return GPUPRIM_OK;
}

void gpuprim_mapping_release(const gpuprim_mapping *mapping) {
  if (mapping)
    mapping_await((const struct mapping *)mapping);
  mapping_release((struct mapping *)mapping);
}
