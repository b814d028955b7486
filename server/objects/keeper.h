/* Keeps published arrays for the next daemon: their descriptors in the service manager's store, and what describes them
 * in the record (record.h), which is there too. It is told as things happen, so a daemon's end needs no last word. */
#ifndef GPUPRIM_SERVER_OBJECTS_KEEPER_H
#define GPUPRIM_SERVER_OBJECTS_KEEPER_H

#include "server/objects/record.h"

#include <stdbool.h>

struct entry;

enum { KEEPER_WORDS = (RECORD_SLOTS + 63) / 64 };

/* All zeros is closed, and keeps nothing. */
struct keeper {
  struct record *record;
  char letter;
  uint64_t last_serial;
  uint64_t names_taken[KEEPER_WORDS], memories_taken[KEEPER_WORDS]; /* a bit for each slot */
};

static inline bool keeper_is_open(const struct keeper *keeper) { return keeper->record; }

/* Makes an empty record under a letter that nothing in the store has. */
gpuprim_status keeper_create(struct keeper *keeper, char letter, const struct record_device *device,
                             struct error *error);

/* Goes on with an earlier daemon's record, unless record_check refuses it. The descriptor stays the caller's. */
gpuprim_status keeper_resume(struct keeper *keeper, char letter, int descriptor, const struct record_device *device,
                             struct error *error);

/* The store and the record stay as they are. Nothing may point into the record any more. */
void keeper_close(struct keeper *keeper);

/* After the entry has been counted among its buffer's names, and before it no longer is. A device buffer is exportable.
 */
gpuprim_status keeper_add(struct keeper *keeper, struct entry *entry, struct error *error);
void keeper_remove(struct keeper *keeper, struct entry *entry);

/* The number of the memory that has this name in the store, or RECORD_SLOTS if it is not of this record. */
uint32_t keeper_memory_named(const struct keeper *keeper, const char *name);

/* Takes a memory's descriptor out of the store. If that fails, the number is never used again. */
void keeper_forget(struct keeper *keeper, uint32_t memory);

#endif
