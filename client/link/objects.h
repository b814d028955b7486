/* Buffers, pools and kernels. The client picks their ids, so making one needs no round trip. */
#ifndef GPUPRIM_CLIENT_LINK_OBJECTS_H
#define GPUPRIM_CLIENT_LINK_OBJECTS_H

#include <gpuprim/gpuprim.h>

/* The head of each of them. */
struct object {
  gpuprim *gpu;
  uint32_t id;
  void (*clear)(struct object *object); /* frees what it points to; may be NULL */
};

struct gpuprim_buffer {
  struct object object;
  uint64_t size_bytes;
  void *mapping; /* of a host buffer */
  uint64_t mapped_bytes;
  struct mapping *_Atomic mapped; /* of a device buffer, once it has been asked for */
  gpuprim_entry *entry;           /* of an attached one; a block from malloc */
  _Atomic uint64_t identity;      /* once it is published or attached */
};

struct gpuprim_pool {
  struct object object;
};

struct objects {
  struct object_slot {
    struct object *object;
    uint32_t next_free;
  } * slots; /* by id, from 1 */
  size_t capacity;
  uint32_t last_id, first_free;
};

/* A zeroed object of `size_bytes`, with an id. */
gpuprim_status object_new(gpuprim *gpu, size_t size_bytes, void (*clear)(struct object *), struct object **result);

/* A buffer that the daemon does not know yet. */
gpuprim_status buffer_new(gpuprim *gpu, gpuprim_buffer **buffer);

/* With the lock held: tells the daemon that another process is about to map the host buffers. */
void buffers_note_fork(gpuprim *gpu);

/* Frees it and its id, which the daemon must not know any more. */
void object_forget(struct object *object);

/* Refuses NULL, and another connection's object. */
gpuprim_status object_check(const gpuprim *gpu, const struct object *object, const char *what);

void objects_free(struct objects *objects);

#endif
