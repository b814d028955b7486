#include "server/objects/record.h"

#include "proto/limits.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct record) == 48 && sizeof(struct record_slot) == 568, "another layout is another version");
_Static_assert((int)RECORD_DIMENSIONS == LIMIT_DIMENSIONS && RECORD_NAME_BYTES == LIMIT_NAME_BYTES + 1,
               "other limits need another version");

static bool is_name(const char stored[RECORD_NAME_BYTES]) {
  char name[RECORD_NAME_BYTES];
  memcpy(name, stored, sizeof name);
  return *name && memchr(name, '\0', sizeof name) && make_printable(name, false) && !strchr(name, '/');
}

static bool is_sound(const struct record *record, const struct record_name *name) {
  if (name->memory >= record->slot_count || name->mode & ~0666U || name->rank > RECORD_DIMENSIONS ||
      !is_name(name->name))
    return false;
  const struct record_memory *memory = &record->slots[name->memory].memory;
  const uint64_t element_bytes = gpuprim_type_size((gpuprim_type)name->type);
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < name->rank; axis++)
    if (__builtin_mul_overflow(count, name->shape[axis], &count))
      return false;
  return element_bytes && memory->on_host <= 1 && memory->size_bytes <= INT64_MAX &&
         count <= memory->size_bytes / element_bytes;
}

gpuprim_status record_check(const struct record *record, size_t size_bytes, const struct record_device *device,
                            struct error *error) {
  if (size_bytes < offsetof(struct record, slot_count) ||
      memcmp(record->magic, RECORD_MAGIC, sizeof record->magic) != 0)
    return FAIL(error, GPUPRIM_INVALID, "their record is not gpuprim's");
  if (record->version != RECORD_VERSION)
    return FAIL(error, GPUPRIM_UNSUPPORTED, "their record has version %u, and this gpuprimd reads only version %d",
                record->version, RECORD_VERSION);
  if (size_bytes < sizeof *record || record->slot_count > RECORD_SLOTS ||
      record->slot_count > (size_bytes - sizeof *record) / sizeof *record->slots)
    return FAIL(error, GPUPRIM_INVALID, "their record is cut short");
  if (memcmp(&record->device, device, sizeof *device) != 0)
    return FAIL(error, GPUPRIM_UNSUPPORTED, "they were published on another GPU or back end");
  for (uint32_t slot = 0; slot < record->slot_count; slot++)
    if (record->slots[slot].name.serial && !is_sound(record, &record->slots[slot].name))
      return FAIL(error, GPUPRIM_INVALID, "slot %u of their record is corrupt", slot);
  return GPUPRIM_OK;
}

static int by_serial(const void *one, const void *other, void *context) {
  const struct record_slot *slots = context;
  const uint64_t first = slots[*(const uint32_t *)one].name.serial,
                 second = slots[*(const uint32_t *)other].name.serial;
  return (first > second) - (first < second);
}

uint32_t record_list(const struct record *record, uint32_t *slots) {
  uint32_t count = 0;
  for (uint32_t slot = 0; slot < record->slot_count; slot++)
    if (record->slots[slot].name.serial)
      slots[count++] = slot;
  qsort_r(slots, count, sizeof *slots, by_serial, (void *)record->slots);
  return count;
}
