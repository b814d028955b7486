/* What a client's ids stand for. */
#ifndef GPUPRIM_SERVER_QUEUE_HANDLES_H
#define GPUPRIM_SERVER_QUEUE_HANDLES_H

#include "server/queue/session.h"

enum object_kind { OBJECT_NONE, OBJECT_BUFFER, OBJECT_POOL, OBJECT_KERNEL, OBJECT_FUNCTION };
extern const char *const object_kind_names[];

/* What an id stands for. A request to create always takes its id, even if it is refused, so that the client can destroy
 * it without knowing; the pointer is then NULL. */
struct object {
  enum object_kind kind;
  bool attached, read_only; /* a buffer that was found by its name */
  bool is_readers;          /* and whose user may not write it, by any handle */
  bool awaits_piece;        /* a buffer in the middle of an upload, which counts as one of its writers */
  union {
    void *any;
    struct buffer *buffer;
    struct pool *pool;
    struct kernel *kernel; /* a function too */
  };
};

/* It takes the id even if the user has too many objects, and then refuses. */
gpuprim_status session_claim(struct session *session, uint32_t id, enum object_kind kind, struct object **object,
                             struct error *error);

static inline gpuprim_status session_find(const struct session *session, uint32_t id, enum object_kind kind,
                                          struct object *object, struct error *error) {
  if (id >= session->object_capacity || session->objects[id].kind != kind)
    return FAIL(error, GPUPRIM_UNKNOWN_ID, "there is no %s with the id %u", object_kind_names[kind], id);
  *object = session->objects[id];
  if (!object->any)
    return FAIL(error, GPUPRIM_DEPENDENCY, "creating %s %u was refused", object_kind_names[kind], id);
  return GPUPRIM_OK;
}

gpuprim_status session_remove(struct session *session, uint32_t id, struct error *error);
void session_remove_all(struct session *session);

/* After a write or a copy to this id, which may be wrong. `more` says that it is a piece of an upload, and not the
 * last. */
void session_note_piece(struct session *session, uint32_t id, bool more);

/* Whether a process may still map the host buffer with this id once the client has destroyed it, or has gone. A client
 * that cannot tell of its forks may itself read its mappings after it has closed the socket. */
bool session_leaves_mapping(const struct session *session, uint32_t id, bool destroyed);

#endif
