#include "proto/bytes.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_BYTES = 1 << 10, KEPT_BYTES = 64 << 10 };

bool bytes_reserve(struct bytes *bytes, size_t size) {
  if (bytes->capacity - bytes->end >= size)
    return true;
  const size_t held = bytes_size(bytes);
  /* Moving down only when that frees as much as it moves keeps appending linear. */
  if (bytes->start >= held && bytes->start) {
    memcpy(bytes->data, bytes->data + bytes->start, held);
    bytes->start = 0;
    bytes->end = held;
    if (bytes->capacity - held >= size)
      return true;
  }
  size_t capacity = bytes->capacity ? 2 * bytes->capacity : LEAST_BYTES;
  if (capacity < bytes->end + size)
    capacity = bytes->end + size;
  char *data = realloc(bytes->data, capacity);
  if (!data)
    return false;
  bytes->data = data;
  bytes->capacity = capacity;
  return true;
}

void bytes_consume(struct bytes *bytes, size_t size) {
  bytes->start += size;
  if (bytes->start < bytes->end)
    return;
  if (bytes->capacity > KEPT_BYTES)
    bytes_free(bytes);
  bytes->start = bytes->end = 0;
}

void bytes_free(struct bytes *bytes) {
  free(bytes->data);
  *bytes = (struct bytes){0};
}
