#include "client/link/connection.h"
#include "client/link/mapping.h"
#include "proto/table.h"

#include <inttypes.h>
#include <sys/mman.h>

static gpuprim_status give_id(gpuprim *gpu, struct object *object) {
  struct objects *objects = &gpu->objects;
  if (objects->first_free) {
    object->id = objects->first_free;
    objects->first_free = objects->slots[object->id].next_free;
  } else {
    if (objects->last_id >= gpu->device.max_objects)
      return FAIL(&last_error, GPUPRIM_LIMIT, "a connection may have %" PRIu32 " buffers, pools and kernels",
                  gpu->device.max_objects);
    struct object_slot *slots = table_reach(objects->slots, &objects->capacity, objects->last_id + 1, sizeof *slots);
    if (!slots)
      return FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for a handle");
    objects->slots = slots;
    object->id = ++objects->last_id;
  }
  objects->slots[object->id].object = object;
  return GPUPRIM_OK;
}

gpuprim_status object_new(gpuprim *gpu, size_t size_bytes, void (*clear)(struct object *), struct object **result) {
  struct object *object = calloc(1, size_bytes);
  if (!object)
    return FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for a handle");
  *object = (struct object){.gpu = gpu, .clear = clear};
  pthread_mutex_lock(&gpu->lock);
  const gpuprim_status status = give_id(gpu, object);
  pthread_mutex_unlock(&gpu->lock);
  if (status)
    free(object);
  else
    *result = object;
  return status;
}

static void dispose(struct object *object) {
  if (object->clear)
    object->clear(object);
  free(object);
}

void object_forget(struct object *object) {
  gpuprim *gpu = object->gpu;
  pthread_mutex_lock(&gpu->lock);
  gpu->objects.slots[object->id] = (struct object_slot){NULL, gpu->objects.first_free};
  gpu->objects.first_free = object->id;
  pthread_mutex_unlock(&gpu->lock);
  dispose(object);
}

gpuprim_status object_check(const gpuprim *gpu, const struct object *object, const char *what) {
  TRY(need(object, what));
  return object->gpu == gpu ? GPUPRIM_OK : FAIL(&last_error, GPUPRIM_INVALID, "%s is another connection's", what);
}

static void clear_buffer(struct object *object) {
  const gpuprim_buffer *buffer = (gpuprim_buffer *)object;
  if (buffer->mapping)
    munmap(buffer->mapping, buffer->mapped_bytes);
  mapping_release(buffer->mapped);
  free(buffer->entry);
}

gpuprim_status buffer_new(gpuprim *gpu, gpuprim_buffer **buffer) {
  struct object *object;
  TRY(object_new(gpu, sizeof **buffer, clear_buffer, &object));
  *buffer = (gpuprim_buffer *)object;
  return GPUPRIM_OK;
}

void buffers_note_fork(gpuprim *gpu) {
  for (uint32_t id = 1; gpu->goodbye.granted && !gpu->forked && id <= gpu->objects.last_id; id++) {
    const gpuprim_buffer *buffer = (gpuprim_buffer *)gpu->objects.slots[id].object;
    if (buffer && buffer->object.clear == clear_buffer && buffer->mapping && buffer != gpu->staging.buffer) {
      page_set_forked(gpu->page, id, true);
      gpu->goodbye.shares = true;
    }
  }
}

void objects_free(struct objects *objects) {
  for (uint32_t id = 1; id <= objects->last_id; id++)
    if (objects->slots[id].object)
      dispose(objects->slots[id].object);
  free(objects->slots);
}
