/* The arrays by id that both sides keep, which grow as ids are used. */
#ifndef GPUPRIM_PROTO_TABLE_H
#define GPUPRIM_PROTO_TABLE_H

#include <stdlib.h>
#include <string.h>

/* The array with room for `index` and zeros in what is new, or NULL with the array as it was. */
static inline void *table_reach(void *items, size_t *capacity, size_t index, size_t item_bytes) {
  if (index < *capacity)
    return items;
  const size_t wanted = 2 * index + 8;
  char *grown = reallocarray(items, wanted, item_bytes);
  if (grown) {
    memset(grown + *capacity * item_bytes, 0, (wanted - *capacity) * item_bytes);
    *capacity = wanted;
  }
  return grown;
}

#endif
