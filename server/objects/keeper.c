#include "server/objects/keeper.h"

#include "server/objects/buffer.h"
#include "server/objects/names.h"
#include "server/system/log.h"
#include "server/system/manager.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only the pages of the slots that were used take memory. */
static const size_t record_bytes = sizeof(struct record) + RECORD_SLOTS * sizeof(struct record_slot);

struct store_name {
  char text[16];
};

static struct store_name name_of(const struct keeper *keeper, uint32_t memory) {
  struct store_name name;
  snprintf(name.text, sizeof name.text, "%c%04x", keeper->letter, memory);
  return name;
}

uint32_t keeper_memory_named(const struct keeper *keeper, const char *name) {
  const unsigned long memory = *name ? strtoul(name + 1, NULL, 16) : RECORD_SLOTS;
  return memory < RECORD_SLOTS && !strcmp(name, name_of(keeper, (uint32_t)memory).text) ? (uint32_t)memory
                                                                                        : RECORD_SLOTS;
}

static void mark(uint64_t *taken, uint32_t slot, bool is_taken) {
  const uint64_t bit = UINT64_C(1) << slot % 64;
  taken[slot / 64] = is_taken ? taken[slot / 64] | bit : taken[slot / 64] & ~bit;
}

static uint32_t first_free(const uint64_t *taken) {
  for (uint32_t word = 0; word < KEEPER_WORDS; word++)
    if (~taken[word])
      return 64 * word + (uint32_t)__builtin_ctzll(~taken[word]);
  return RECORD_SLOTS;
}

static uint32_t slot_of(const struct keeper *keeper, const void *part) {
  return (uint32_t)((size_t)((const char *)part - (const char *)keeper->record->slots) / sizeof(struct record_slot));
}

static gpuprim_status cannot(const char *doing, struct error *error) {
  return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot %s the record of published arrays: %s", doing, strerror(errno));
}

static struct record *map(int descriptor) {
  void *address = mmap(NULL, record_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  return address == MAP_FAILED ? NULL : address;
}

gpuprim_status keeper_create(struct keeper *keeper, char letter, const struct record_device *device,
                             struct error *error) {
  const int descriptor = memfd_create("gpuprim-record", MFD_CLOEXEC);
  if (descriptor < 0)
    return cannot("make", error);
  gpuprim_status status;
  if (ftruncate(descriptor, (off_t)record_bytes) || !(keeper->record = map(descriptor))) {
    status = cannot("make", error);
  } else {
    *keeper->record = (struct record){RECORD_MAGIC, RECORD_VERSION, .device = *device};
    keeper->letter = letter;
    status = manager_store((char[]){letter, '\0'}, descriptor, error);
  }
  close(descriptor);
  return status;
}

gpuprim_status keeper_resume(struct keeper *keeper, char letter, int descriptor, const struct record_device *device,
                             struct error *error) {
  struct stat file;
  if (fstat(descriptor, &file) || !(keeper->record = map(descriptor)))
    return cannot("map", error);
  gpuprim_status status = record_check(keeper->record, (size_t)file.st_size, device, error);
  if (!status && ftruncate(descriptor, (off_t)record_bytes))
    status = cannot("extend", error);
  if (status) {
    keeper_close(keeper);
    return status;
  }
  keeper->letter = letter;
  for (uint32_t slot = 0; slot < keeper->record->slot_count; slot++) {
    const struct record_name *name = &keeper->record->slots[slot].name;
    if (!name->serial)
      continue;
    mark(keeper->names_taken, slot, true);
    mark(keeper->memories_taken, name->memory, true);
    keeper->last_serial = name->serial > keeper->last_serial ? name->serial : keeper->last_serial;
  }
  return GPUPRIM_OK;
}

void keeper_close(struct keeper *keeper) {
  if (keeper->record)
    munmap(keeper->record, record_bytes);
  keeper->record = NULL;
}

static struct record_slot *take(struct keeper *keeper, uint64_t *taken, uint32_t slot) {
  mark(taken, slot, true);
  if (slot >= keeper->record->slot_count)
    keeper->record->slot_count = slot + 1;
  return &keeper->record->slots[slot];
}

static gpuprim_status add_memory(struct keeper *keeper, struct buffer *buffer, uint32_t slot, struct error *error) {
  const int descriptor = buffer->on_host ? buffer->host->shared.descriptor : buffer_descriptor(buffer);
  if (descriptor >= 0)
    TRY(manager_store(name_of(keeper, slot).text, descriptor, error));
  buffer_keep(buffer, &take(keeper, keeper->memories_taken, slot)->memory);
  *buffer->kept = (struct record_memory){buffer->size_bytes, buffer->on_host, .is_torn = buffer->writers > 0};
  return GPUPRIM_OK;
}

gpuprim_status keeper_add(struct keeper *keeper, struct entry *entry, struct error *error) {
  if (!keeper_is_open(keeper))
    return GPUPRIM_OK;
  struct buffer *buffer = entry->buffer;
  const uint32_t slot = first_free(keeper->names_taken), memory_slot = first_free(keeper->memories_taken);
  if (slot >= RECORD_SLOTS || memory_slot >= RECORD_SLOTS)
    return FAIL(error, GPUPRIM_LIMIT, "the record of published arrays has no free slot until the daemon is restarted");
  if (!buffer->kept)
    TRY(add_memory(keeper, buffer, memory_slot, error));
  struct record_name *name = entry->kept = &take(keeper, keeper->names_taken, slot)->name;
  *name = (struct record_name){.identity = entry->identity,
                               .memory = slot_of(keeper, buffer->kept),
                               .owner = entry->key.owner,
                               .group = entry->group,
                               .mode = entry->mode,
                               .type = entry->type,
                               .rank = (uint32_t)entry->shape.count};
  memcpy(name->shape, entry->shape.items, entry->shape.count * sizeof *name->shape);
  memcpy(name->name, entry->key.name, sizeof name->name);
  name->serial = ++keeper->last_serial;
  return GPUPRIM_OK;
}

void keeper_forget(struct keeper *keeper, uint32_t memory) {
  struct error error;
  if (manager_store(name_of(keeper, memory).text, -1, &error)) {
    log_line(LOG_WARNING, "an array's memory stays until the next restart: %s", error.message);
    mark(keeper->memories_taken, memory, true);
  }
}

void keeper_remove(struct keeper *keeper, struct entry *entry) {
  if (!entry->kept)
    return;
  entry->kept->serial = 0;
  mark(keeper->names_taken, slot_of(keeper, entry->kept), false);
  if (entry->buffer->names > 1)
    return;
  const uint32_t memory = slot_of(keeper, entry->buffer->kept);
  entry->buffer->kept = NULL;
  mark(keeper->memories_taken, memory, false);
  keeper_forget(keeper, memory);
}
