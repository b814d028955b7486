/* A queue of bytes that grows as needed. All zeros is an empty one. */
#ifndef GPUPRIM_PROTO_BYTES_H
#define GPUPRIM_PROTO_BYTES_H

#include <stdbool.h>
#include <stddef.h>

struct bytes {
  char *data;
  size_t start, end, capacity;
};

static inline size_t bytes_size(const struct bytes *bytes) { return bytes->end - bytes->start; }

/* Makes room for `size` more after `end`. It may move the contents. False if memory ran out. */
bool bytes_reserve(struct bytes *bytes, size_t size);

/* Drops `size` from the front. A large queue that becomes empty gives its memory back. */
void bytes_consume(struct bytes *bytes, size_t size);

void bytes_free(struct bytes *bytes);

#endif
