#include "server/objects/names.h"

#include "server/objects/buffer.h"
#include "server/system/heap.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { NAME_BYTES = sizeof(struct entry) + OBJECT_BYTES }; /* it may be all that holds its buffer */

gpuprim_status names_parse(const struct peer *peer, wire_text text, struct entry_key *key, struct error *error) {
  *key = (struct entry_key){.owner = peer->user->id};
  const char *slash = memchr(text.data, '/', text.size);
  if (slash) {
    uint64_t owner = 0;
    const char *at = text.data;
    for (; *at >= '0' && *at <= '9' && owner <= UINT32_MAX; at++)
      owner = 10 * owner + (uint64_t)(*at - '0');
    if (at == text.data || at != slash || owner > UINT32_MAX)
      return FAIL(error, GPUPRIM_INVALID, "a name has no slash, except after its owner's id, as in 1000/weights");
    key->owner = (uint32_t)owner;
    text = (wire_text){slash + 1, text.size - (size_t)(slash + 1 - text.data)};
  }
  if (!text.size || text.size > LIMIT_NAME_BYTES)
    return FAIL(error, GPUPRIM_INVALID, "a name has 1 to %d bytes, not %zu", LIMIT_NAME_BYTES, text.size);
  memcpy(key->name, text.data, text.size);
  if (strlen(key->name) < text.size || !make_printable(key->name, false) || strchr(key->name, '/'))
    return FAIL(error, GPUPRIM_INVALID, "the name \"%s\" must be printable UTF-8, with no slash", key->name);
  return GPUPRIM_OK;
}

bool names_allow(const struct peer *peer, const struct entry *entry, unsigned bits) {
  const uint32_t user = peer->user->id;
  const unsigned shift = user == entry->key.owner ? 6 : peer_is_in(peer, entry->group) ? 3 : 0;
  return (entry->mode >> shift & bits) == bits || (user == 0 && user != entry->key.owner);
}

bool names_shows(const struct peer *peer, const struct entry *entry) {
  return peer->user->id == entry->key.owner || names_allow(peer, entry, S_IROTH);
}

static struct entry *look_up(const struct names *names, const struct entry_key *key) {
  struct entry *entry;
  HASH_FIND(hh, names->table, key, sizeof *key, entry);
  return entry;
}

gpuprim_status names_find(const struct names *names, const struct peer *peer, const struct entry_key *key,
                          struct entry **entry, struct error *error) {
  if ((*entry = look_up(names, key)) && names_shows(peer, *entry))
    return GPUPRIM_OK;
  if (key->owner != peer->user->id)
    return FAIL(error, GPUPRIM_UNKNOWN_ID, "user %u has published nothing named \"%s\" that you may read", key->owner,
                key->name);
  struct entry_key other = *key;
  for (const struct user *user = peer->user->all->table; user; user = user->hh.next) {
    other.owner = user->id;
    if ((*entry = look_up(names, &other)) && names_shows(peer, *entry))
      return FAIL(error, GPUPRIM_UNKNOWN_ID, "you have published nothing named \"%s\", but there is \"%u/%s\"",
                  key->name, user->id, key->name);
  }
  return FAIL(error, GPUPRIM_UNKNOWN_ID, "you have published nothing named \"%s\"", key->name);
}

static gpuprim_status insert(struct names *names, const struct entry *given, struct entry **result,
                             struct error *error) {
  struct entry *entry = *result = malloc(sizeof *entry);
  TRY(check_memory(entry, error));
  *entry = *given;
  HASH_ADD(hh, names->table, key, sizeof entry->key, entry);
  if (!entry->hh.tbl) {
    free(entry);
    return check_memory(NULL, error);
  }
  entry->buffer->references++;
  entry->buffer->names++;
  buffer_recount(entry->buffer);
  quota_charge(entry->user, QUOTA_NAMES, 1);
  quota_charge(entry->user, QUOTA_OBJECTS, 1);
  quota_charge(entry->user, QUOTA_HEAP_BYTES, NAME_BYTES);
  return GPUPRIM_OK;
}

gpuprim_status names_add(struct names *names, const struct entry *entry, bool replace, struct error *error) {
  struct entry *old = look_up(names, &entry->key);
  if (old && !replace && !entry_is_damaged(old))
    return FAIL(error, GPUPRIM_INVALID, "\"%s\" is published already: remove or replace it", entry->key.name);
  if (!old) {
    TRY(quota_check(entry->user, QUOTA_NAMES, 1, error));
    TRY(quota_check(entry->user, QUOTA_OBJECTS, 1, error));
    TRY(quota_check(entry->user, QUOTA_HEAP_BYTES, NAME_BYTES, error));
  }
  struct entry *added;
  TRY(insert(names, entry, &added, error));
  const gpuprim_status status = keeper_add(&names->keeper, added, error);
  if (status || old)
    names_remove(names, status ? added : old);
  return status;
}

gpuprim_status names_restore(struct names *names, const struct entry *entry, struct error *error) {
  struct entry *old = look_up(names, &entry->key), *added;
  TRY(insert(names, entry, &added, error));
  if (old) { /* the last daemon ended as it replaced this. Its memory may have more names to come */
    old->kept->serial = 0;
    old->kept = NULL;
    names_remove(names, old);
  }
  return GPUPRIM_OK;
}

bool entry_is_damaged(const struct entry *entry) { return !entry->buffer->has_memory; }

void names_remove(struct names *names, struct entry *entry) {
  keeper_remove(&names->keeper, entry);
  HASH_DEL(names->table, entry);
  quota_refund(entry->user, QUOTA_NAMES, 1);
  quota_refund(entry->user, QUOTA_OBJECTS, 1);
  quota_refund(entry->user, QUOTA_HEAP_BYTES, NAME_BYTES);
  entry->buffer->names--;
  buffer_recount(entry->buffer);
  buffer_release(entry->buffer);
  free(entry);
}

void names_free(struct names *names) {
  for (struct entry *entry = names->table; entry; entry = entry->hh.next) {
    entry->kept = NULL;
    entry->buffer->kept = NULL;
  }
  keeper_close(&names->keeper);
  while (names->table)
    names_remove(names, names->table); // NOLINT(clang-analyzer-unix.Malloc): removing the head moves it on
}

wire_entry names_describe(const struct entry *entry) {
  return (wire_entry){.name = text_of(entry->key.name),
                      .type = entry->type,
                      .shape = entry->shape,
                      .memory = entry->buffer->on_host ? WIRE_HOST_MEMORY : WIRE_DEVICE_MEMORY,
                      .size_bytes = entry->buffer->size_bytes,
                      .owner = entry->key.owner,
                      .group = entry->group,
                      .mode = entry->mode};
}
