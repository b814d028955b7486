/* Records of one size, and lists of them. An operator makes several, and a graph frees all that are left in one go. */
#ifndef GPUPRIM_CLIENT_ARRAY_SLAB_H
#define GPUPRIM_CLIENT_ARRAY_SLAB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

/* All zeros is empty. */
struct slab {
  void *first_free, *blocks; /* each starts with the address of the next */
};

static inline void slab_give(struct slab *slab, void *record, size_t size_bytes) {
  *(void **)record = slab->first_free;
  slab->first_free = record;
  ASAN_POISON_MEMORY_REGION(record, size_bytes);
}

/* A record with any contents, or NULL. */
static inline void *slab_take(struct slab *slab, size_t size_bytes) {
  enum { RECORDS = 64 };
  if (!slab->first_free) {
    void **block = malloc(sizeof *block + RECORDS * size_bytes);
    if (!block)
      return NULL;
    *block = slab->blocks;
    slab->blocks = block;
    for (size_t i = RECORDS; i--;)
      slab_give(slab, (char *)(block + 1) + i * size_bytes, size_bytes);
  }
  void *record = slab->first_free;
  ASAN_UNPOISON_MEMORY_REGION(record, size_bytes);
  slab->first_free = *(void **)record;
  return record;
}

static inline void slab_free(struct slab *slab) {
  for (void **block; (block = slab->blocks); free(block))
    slab->blocks = *block;
}

/* A member of a list whose head is a pointer to the youngest. All zeros is in no list. */
struct link {
  struct link *next, **back;
};

#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline void link_remove(struct link *link) {
  if (link->back && (*link->back = link->next))
    link->next->back = link->back;
  link->back = NULL;
}

static inline void link_add(struct link **head, struct link *link) {
  *link = (struct link){*head, head};
  if (*head)
    (*head)->back = &link->next;
  *head = link;
}

/* An array of pointers that grows. All zeros is empty. */
struct pile {
  void **items;
  size_t count, capacity;
};

static inline bool pile_push(struct pile *pile, void *item) {
  if (pile->count == pile->capacity) {
    void **grown = reallocarray(pile->items, 2 * pile->capacity + 64, sizeof *grown);
    if (!grown)
      return false;
    pile->items = grown;
    pile->capacity = 2 * pile->capacity + 64;
  }
  pile->items[pile->count++] = item;
  return true;
}

#endif
