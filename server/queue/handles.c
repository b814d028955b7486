#include "server/queue/handles.h"

#include "proto/page.h"
#include "proto/table.h"
#include "server/objects/buffer.h"
#include "server/objects/programs.h"
#include "server/queue/queue.h"

const char *const object_kind_names[] = {
    [OBJECT_BUFFER] = "buffer", [OBJECT_POOL] = "pool", [OBJECT_KERNEL] = "kernel", [OBJECT_FUNCTION] = "function"};

_Static_assert(sizeof(struct buffer) < OBJECT_BYTES, "an object is charged for less than it takes");

bool session_leaves_mapping(const struct session *session, uint32_t id, bool destroyed) {
  return session->departure.promised ? page_is_forked(session->page.address, id) : !destroyed;
}

static bool is_code(enum object_kind kind) { return kind == OBJECT_KERNEL || kind == OBJECT_FUNCTION; }

/* After a departure the client's own mapping may stay too, as its process runs on towards its end. */
static void drop_mapping(struct session *session, struct buffer *buffer, uint32_t id) {
  const bool destroyed = session->connection, stays = session_leaves_mapping(session, id, destroyed);
  buffer->shared |= stays;
  buffer->outlives_handles |= stays || !destroyed;
  if (stays && session->departure.promised)
    page_set_forked(session->page.address, id, false);
}

static void drop(struct session *session, struct object *object) {
  if (!object->kind)
    return;
  session->object_count--;
  quota_refund(session->user, QUOTA_OBJECTS, 1);
  quota_refund(session->user, QUOTA_KERNELS, is_code(object->kind));
  quota_refund(session->user, QUOTA_HEAP_BYTES, OBJECT_BYTES);
  if (object->any && object->kind == OBJECT_BUFFER) {
    session->host_buffers -= object->buffer->on_host;
    const bool daemon_ends = session->queue->stopping || session->queue->fatal.status;
    if (object->awaits_piece && !daemon_ends) /* otherwise the daemon has cut the upload short */
      buffer_end_write(object->buffer);
    if (object->buffer->on_host)
      drop_mapping(session, object->buffer, (uint32_t)(object - session->objects));
    object->buffer->maker_let_go |= !object->attached;
    if (object->buffer->was_published)
      buffer_recount(object->buffer);
    buffer_release(object->buffer);
  } else if (object->any && is_code(object->kind)) {
    session->kernels--;
    kernel_release(object->kernel);
  } else if (object->kind == OBJECT_POOL) {
    pool_release(object->pool);
  }
  *object = (struct object){0};
}

gpuprim_status session_claim(struct session *session, uint32_t id, enum object_kind kind, struct object **object,
                             struct error *error) {
  if (!id || id > LIMIT_OBJECTS)
    return FAIL(error, GPUPRIM_LIMIT, "ids run from 1 to %d, so %u is none", LIMIT_OBJECTS, id);
  TRY(quota_check_overdraft(session->user, error));
  const size_t capacity = session->object_capacity;
  struct object *objects = table_reach(session->objects, &session->object_capacity, id, sizeof *objects);
  if (!objects)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for another id");
  session->objects = objects;
  if (session->object_capacity > capacity)
    session_charge(session, (session->object_capacity - capacity) * sizeof *objects);
  if (objects[id].kind)
    return FAIL(error, GPUPRIM_INVALID, "the id %u is taken by a %s", id, object_kind_names[objects[id].kind]);
  objects[id].kind = kind;
  *object = &objects[id];
  session->object_count++;
  quota_charge(session->user, QUOTA_OBJECTS, 1);
  quota_charge(session->user, QUOTA_KERNELS, is_code(kind));
  quota_overdraw(session->user, OBJECT_BYTES);
  if (is_code(kind))
    TRY(quota_check(session->user, QUOTA_KERNELS, 0, error));
  return quota_check_objects(session->user, error);
}

gpuprim_status session_remove(struct session *session, uint32_t id, struct error *error) {
  if (id >= session->object_capacity || !session->objects[id].kind)
    return FAIL(error, GPUPRIM_UNKNOWN_ID, "there is nothing with the id %u to destroy", id);
  drop(session, &session->objects[id]);
  return GPUPRIM_OK;
}

void session_note_piece(struct session *session, uint32_t id, bool more) {
  struct object *object = id < session->object_capacity ? &session->objects[id] : NULL;
  if (!object || object->kind != OBJECT_BUFFER || !object->buffer || object->read_only || object->awaits_piece == more)
    return;
  object->awaits_piece = more;
  (more ? buffer_begin_write : buffer_end_write)(object->buffer);
}

void session_remove_all(struct session *session) {
  for (size_t id = 0; id < session->object_capacity; id++)
    drop(session, &session->objects[id]);
}
