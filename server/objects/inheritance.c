#include "server/objects/inheritance.h"

#include "server/objects/buffer.h"
#include "server/system/heap.h"
#include "server/system/log.h"

#include <sys/param.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 2 }; /* the record's, and that of an array which replaces another */

/* For each number of a memory. */
struct estate {
  struct stored *stored[RECORD_SLOTS];
  struct buffer *buffers[RECORD_SLOTS];
  uint32_t order[RECORD_SLOTS];
};

static bool is_letter(char letter) { return letter >= 'a' && letter <= 'z'; }

/* With the first record that it can read, or else with a new one. */
static gpuprim_status open_keeper(struct store *store, const struct bequest *bequest, struct error *error) {
  const struct backend *backend = store->accounts.backend;
  struct keeper *keeper = &store->names.keeper;
  struct record_device device = {0};
  snprintf(device.backend, sizeof device.backend, "%s", backend->table->name);
  memcpy(device.uuid, backend->device.uuid, sizeof device.uuid);
  uint32_t letters = 0;
  for (uint32_t i = 0; i < bequest->stored_count; i++) {
    const struct stored *stored = &bequest->stored[i];
    const char letter = *stored->name;
    letters |= is_letter(letter) ? 1U << (letter - 'a') : 0;
    if (!is_letter(letter) || stored->name[1])
      continue;
    struct keeper other = {0};
    if (keeper_resume(keeper_is_open(keeper) ? &other : keeper, letter, stored->descriptor, &device, error))
      log_line(LOG_WARNING, "an earlier daemon's published arrays are left alone until the service stops, since %s",
               error->message);
    keeper_close(&other);
  }
  const char letter = (char)('a' + __builtin_ctz(~letters));
  if (keeper_is_open(keeper))
    return GPUPRIM_OK;
  if (!is_letter(letter))
    return FAIL(error, GPUPRIM_LIMIT, "the descriptor store has no name left for a record: stop the service");
  return keeper_create(keeper, letter, &device, error);
}

static void end_nobody(void *client) { (void)client; }

/* Each is charged as if to a client of its owner's that has left. */
static gpuprim_status adopt(struct store *store, struct user *user, const struct record_memory *memory,
                            struct stored *stored, struct buffer **buffer, struct error *error) {
  struct pool *pool = pool_first(&store->accounts, user, end_nobody, NULL);
  TRY(check_memory(pool, error));
  holder_untie(pool->holder);
  gpuprim_status status;
  if (!memory->on_host) {
    status = buffer_adopt(&store->exports, pool, memory->size_bytes, stored->descriptor, buffer, error);
    stored->descriptor = -1;
  } else if (!(status = check_memory(*buffer = buffer_new(0, memory->size_bytes, true), error))) {
    status = host_memory_adopt(&store->host, pool, memory->size_bytes, stored->descriptor, &(*buffer)->host, error);
    stored->descriptor = -1;
    (*buffer)->has_memory = !status;
    (*buffer)->outlives_handles = true; /* the last daemon's clients may still map it */
  }
  pool_release(pool);
  return status;
}

/* One that cannot be had whole becomes a buffer with no memory. Unless it is torn, the next daemon may try again. */
static gpuprim_status revive(struct store *store, struct estate *estate, const struct record_name *name,
                             struct user *user, struct error *error) {
  struct keeper *keeper = &store->names.keeper;
  struct record_memory *memory = &keeper->record->slots[name->memory].memory;
  struct stored *stored = estate->stored[name->memory];
  struct buffer **buffer = &estate->buffers[name->memory];
  const bool is_empty = !memory->size_bytes && !memory->on_host;
  struct error damage = {0};
  if (memory->is_torn && stored)
    keeper_forget(keeper, name->memory);
  if (memory->is_torn)
    error_set(&damage, GPUPRIM_INVALID, "it was being written when a daemon ended");
  else if (!is_empty && !stored)
    error_set(&damage, GPUPRIM_INVALID, "the service manager has not kept its memory");
  else if (!is_empty)
    adopt(store, user, memory, stored, buffer, &damage);
  if (damage.status == GPUPRIM_DEVICE_ERROR)
    return (*error = damage).status;
  if (damage.status)
    log_line(LOG_WARNING, "\"%u/%s\" is damaged: %s", name->owner, name->name, damage.message);
  if (!*buffer)
    TRY(check_memory(*buffer = buffer_new(0, memory->size_bytes, memory->on_host), error));
  (*buffer)->has_memory = !damage.status;
  (*buffer)->shared = (*buffer)->maker_let_go = true;
  buffer_keep(*buffer, memory);
  return GPUPRIM_OK;
}

static gpuprim_status restore(struct store *store, struct estate *estate, struct record_name *name,
                              struct error *error) {
  struct entry entry = {.key.owner = name->owner,
                        .type = (gpuprim_type)name->type,
                        .shape.count = name->rank,
                        .group = name->group,
                        .mode = name->mode,
                        .identity = name->identity,
                        .kept = name};
  memcpy(entry.key.name, name->name, strlen(name->name));
  memcpy(entry.shape.items, name->shape, name->rank * sizeof *name->shape);
  TRY(user_find(&store->users, name->owner, &entry.user, error));
  if (!estate->buffers[name->memory])
    TRY(revive(store, estate, name, entry.user, error));
  entry.buffer = estate->buffers[name->memory];
  return names_restore(&store->names, &entry, error);
}

static void report(const struct names *names) {
  unsigned damaged = 0;
  for (const struct entry *entry = names->table; entry; entry = entry->hh.next)
    damaged += entry_is_damaged(entry);
  if (names->table)
    log_line(LOG_INFO, "took over the published arrays: %u whole, %u damaged", HASH_COUNT(names->table) - damaged,
             damaged);
}

static gpuprim_status take_estate(struct store *store, const struct bequest *bequest, struct estate *estate,
                                  uint64_t *device_bytes, struct error *error) {
  struct keeper *keeper = &store->names.keeper;
  TRY(open_keeper(store, bequest, error));
  uint64_t unavailable = SPARE_DESCRIPTORS;
  for (uint32_t i = 0; i < bequest->stored_count; i++) {
    struct stored *stored = &bequest->stored[i];
    const uint32_t memory = keeper_memory_named(keeper, stored->name);
    if (memory < RECORD_SLOTS)
      estate->stored[memory] = stored;
    else
      unavailable += *stored->name != keeper->letter;
  }
  const uint64_t size = MIN(bequest->store_size, RECORD_SLOTS);
  if (size <= unavailable)
    return FAIL(error, GPUPRIM_LIMIT, "the descriptor store has no room: stop the service, or raise its size");
  store->users.quotas.total[QUOTA_NAMES] = size - unavailable;

  const uint32_t count = record_list(keeper->record, estate->order);
  for (uint32_t i = 0; i < count; i++)
    TRY(restore(store, estate, &keeper->record->slots[estate->order[i]].name, error));
  for (uint32_t memory = 0; memory < RECORD_SLOTS; memory++) {
    struct buffer *buffer = estate->buffers[memory];
    if (!(buffer && buffer->names) &&
        estate->stored[memory]) /* the last daemon ended as it published or removed this */
      keeper_forget(keeper, memory);
    if (buffer && estate->stored[memory] && !buffer->on_host)
      *device_bytes += MAX(buffer->size_bytes, buffer->allocation.size_bytes);
    if (buffer)
      buffer_release(buffer);
  }
  report(&store->names);
  return GPUPRIM_OK;
}

gpuprim_status store_inherit(struct store *store, struct bequest *bequest, uint64_t *device_bytes,
                             struct error *error) {
  *device_bytes = 0;
  if (bequest->store_size && !store->accounts.backend->device.granule_bytes) {
    log_line(LOG_WARNING, "published arrays end with this daemon, since its GPU cannot export memory");
  } else if (bequest->store_size) {
    struct estate *estate = calloc(1, sizeof *estate);
    TRY(check_memory(estate, error));
    const gpuprim_status status = take_estate(store, bequest, estate, device_bytes, error);
    free(estate);
    TRY(status);
  }
  for (uint32_t i = 0; i < bequest->stored_count; i++) {
    struct stored *stored = &bequest->stored[i];
    if (stored->descriptor >= 0)
      close(stored->descriptor);
    free(stored->name);
  }
  free(bequest->stored);
  bequest->stored = NULL;
  bequest->stored_count = 0;
  return GPUPRIM_OK;
}
