/* Buffers that are published under a name, for other connections to use with no copy. Include <gpuprim/gpuprim.h>.
 *
 * Each user has names of its own. "weights" is the caller's, and "1000/weights" that of the user with the id 1000. A
 * name is 1 to 255 bytes of printable UTF-8, without a slash. */
#ifndef GPUPRIM_SHARING_H
#define GPUPRIM_SHARING_H

#include <gpuprim/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct gpuprim_publish_options {
  const uint64_t *shape; /* `rank` extents, at most 32; NULL: as many elements as the buffer holds, flat */
  uint32_t rank;         /* with a shape, 0 is only for a buffer of one element, which is then a scalar */
  uint32_t mode;         /* the read and write bits of a file's mode; 0: 0600 */
  uint32_t group;        /* with `has_group`, one that the caller is in; otherwise the caller's own */
  bool has_group;
  bool replace; /* take the name from the buffer that has it, instead of failing */
  uint8_t reserved[2];
} gpuprim_publish_options;

typedef struct gpuprim_attach_options {
  bool writable;
  uint8_t reserved[7];
} gpuprim_attach_options;

/* What is published under a name. The library owns it, and later versions add members at the end. */
typedef struct gpuprim_entry {
  const char *name; /* without its owner */
  gpuprim_type type;
  gpuprim_memory memory;
  const uint64_t *shape;
  uint32_t rank;
  uint32_t owner, group, mode;
  uint64_t count, size_bytes; /* the shape's elements, and the buffer's size */
  bool damaged;               /* it did not outlast a daemon whole, and cannot be attached to */
} gpuprim_entry;

typedef void gpuprim_entry_visitor(const gpuprim_entry *entry, void *context);

GPUPRIM_CHECKED gpuprim_status gpuprim_publish_sized(gpuprim *gpu, const char *name, gpuprim_buffer *buffer,
                                                     gpuprim_type type, const gpuprim_publish_options *options,
                                                     size_t options_size, const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_unpublish_sized(gpuprim *gpu, const char *name, const gpuprim_env *env,
                                                       size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_attach_sized(gpuprim *gpu, gpuprim_view *view, const char *name,
                                                    const gpuprim_attach_options *options, size_t options_size,
                                                    const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_list_entries_sized(gpuprim *gpu, gpuprim_entry_visitor *visit, void *context,
                                                          const gpuprim_env *env, size_t env_size);

/* Publishes the whole of a buffer that this connection made, once the stream's earlier requests have succeeded. It then
 * outlives its handle and its connection, until gpuprim_unpublish. That handle can still write, whatever the mode. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_publish(gpuprim *gpu, const char *name, gpuprim_buffer *buffer,
                                                             gpuprim_type type, const gpuprim_publish_options *options,
                                                             const gpuprim_env *env) {
  return gpuprim_publish_sized(gpu, name, buffer, type, options, sizeof *options, env, sizeof *env);
}

/* Removes a name, which only its owner and root may. The memory stays until the last handle to it has gone. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_unpublish(gpuprim *gpu, const char *name, const gpuprim_env *env) {
  return gpuprim_unpublish_sized(gpu, name, env, sizeof *env);
}

/* Gives a view of the published elements, through a new handle for gpuprim_buffer_destroy. That is read-only unless
 * asked otherwise, a host buffer's mapping too. GPUPRIM_UNKNOWN_ID means that there is no such name, or that the caller
 * may not read it, and GPUPRIM_FORBIDDEN that the caller may not write it. Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_attach(gpuprim *gpu, gpuprim_view *view, const char *name,
                                                            const gpuprim_attach_options *options,
                                                            const gpuprim_env *env) {
  return gpuprim_attach_sized(gpu, view, name, options, sizeof *options, env, sizeof *env);
}

/* What a handle from gpuprim_attach was attached to, for as long as the handle lives. NULL for any other. */
const gpuprim_entry *gpuprim_buffer_entry(const gpuprim_buffer *buffer);

/* The same for the handle that published a buffer and for all that attach to it, under any name. So handles that differ
 * in it never need ordering. It is 0 before publishing, and if the publisher's protocol had no such number. */
uint64_t gpuprim_buffer_identity(const gpuprim_buffer *buffer);

/* Calls `visit` for each entry that the caller owns or may read, the oldest first. Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_list_entries(gpuprim *gpu, gpuprim_entry_visitor *visit,
                                                                  void *context, const gpuprim_env *env) {
  return gpuprim_list_entries_sized(gpu, visit, context, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
