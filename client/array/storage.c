#include "client/array/storage.h"

#include <inttypes.h>
#include <stdio.h>

enum {
  MOST_SPARES = 64,
  SLACK_BYTES = 1 << 20, /* above the peak, so that small buffers of many sizes do not drive each other out */
  SPARE_SHARE = 16,      /* of the device's memory, which other processes want too */
};

static void destroy(struct storages *storages, struct storage *storage) {
  struct order *order = storages->order;
  if (storage->owns_handle && !order_open(order))
    order->requests += !gpuprim_buffer_destroy(order->gpu, storage->buffer, &order->env);
  ledger_release(order, storage->ledger);
  link_remove(&storage->link);
  slab_give(&storages->records, storage, sizeof *storage);
}

static void leave_spares(struct storages *storages, const struct storage *storage) {
  storages->spare_bytes -= storage->size_bytes;
  storages->spare_count--;
}

static void trim(struct storages *storages, uint64_t spare_bytes) {
  uint64_t kept_bytes = 0, kept = 0;
  if (storages->spare_bytes <= spare_bytes && storages->spare_count <= MOST_SPARES)
    return;
  for (struct link *link = storages->spare, *next; link; link = next) {
    struct storage *storage = OWNER(link, struct storage, link);
    next = link->next;
    if (kept_bytes + storage->size_bytes <= spare_bytes && kept < MOST_SPARES) {
      kept_bytes += storage->size_bytes;
      kept++;
    } else {
      leave_spares(storages, storage);
      destroy(storages, storage);
    }
  }
}

static void account_for_destroys(struct order *order) {
  if (order->chain && order->requests)
    order_sent(order, NULL);
}

void storages_trim(struct storages *storages, uint64_t spare_bytes) {
  trim(storages, spare_bytes);
  account_for_destroys(storages->order);
}

static struct storage *take_spare(struct storages *storages, uint64_t size_bytes) {
  for (struct link *link = storages->order->env.pool ? NULL : storages->spare; link; link = link->next) {
    struct storage *storage = OWNER(link, struct storage, link);
    if (storage->size_bytes == size_bytes && ledger_is_at_hand(storages->order, storage->ledger)) {
      leave_spares(storages, storage);
      link_remove(link);
      storage->references = 1;
      storage->ledger->made = (gpuprim_ticket){0};
      return storage;
    }
  }
  return NULL;
}

static struct storage *new_record(struct storages *storages, struct ledger *ledger) {
  struct storage *storage = ledger ? slab_take(&storages->records, sizeof *storage) : NULL;
  if (storage)
    *storage = (struct storage){.ledger = ledger, .references = 1};
  else if (ledger)
    ledger_release(storages->order, ledger);
  return storage;
}

struct failure *storage_new(struct storages *storages, uint64_t size_bytes, const char *name, struct storage **result) {
  struct order *order = storages->order;
  const uint64_t used_bytes = storages->used_bytes + size_bytes;
  const uint64_t peak_bytes = used_bytes > storages->peak_bytes ? used_bytes : storages->peak_bytes;
  const uint64_t limit_bytes = gpuprim_device(order->gpu)->memory_bytes;
  if (used_bytes > limit_bytes) { /* the daemon's refusal would take the work behind it too */
    char cause[128];
    snprintf(cause, sizeof cause,
             "no device memory for %" PRIu64 " bytes: the limit is %" PRIu64 ", with %" PRIu64 " in use", size_bytes,
             limit_bytes, storages->used_bytes);
    return order_refuse(order, GPUPRIM_OUT_OF_MEMORY, name, cause);
  }
  struct storage *storage = take_spare(storages, size_bytes);
  if (!storage) {
    trim(storages, peak_bytes - used_bytes + SLACK_BYTES);
    if (!(storage = new_record(storages, ledger_new(order))))
      return &failure_no_memory;
    struct failure *failure =
        order_check(order, gpuprim_buffer_create(order->gpu, &storage->buffer, size_bytes, NULL, &order->env), name);
    if (failure) {
      destroy(storages, storage);
      return failure;
    }
    storage->size_bytes = size_bytes;
    storage->owns_handle = true;
    storage->has_pool = order->env.pool;
  }
  storages->used_bytes = used_bytes;
  storages->peak_bytes = peak_bytes;
  link_add(&storages->used, &storage->link);
  *result = storage;
  return NULL;
}

struct storage *storage_wrap(struct storages *storages, gpuprim_buffer *buffer, bool owns_handle) {
  struct storage *storage = new_record(storages, ledger_find_shared(storages->order, buffer));
  if (storage) {
    storage->buffer = buffer;
    storage->owns_handle = owns_handle;
    link_add(&storages->used, &storage->link);
  }
  return storage;
}

void storage_release(struct storages *storages, struct storage *storage) {
  if (!storage || --storage->references)
    return;
  storages->used_bytes -= storage->size_bytes;
  if (!storage->ledger->shared && !storage->has_pool && !storage->ledger->failure) {
    link_remove(&storage->link);
    link_add(&storages->spare, &storage->link);
    storages->spare_bytes += storage->size_bytes;
    storages->spare_count++;
    trim(storages, gpuprim_device(storages->order->gpu)->memory_bytes / SPARE_SHARE);
  } else {
    destroy(storages, storage);
  }
  account_for_destroys(storages->order);
}

void storages_free(struct storages *storages) {
  while (storages->used)
    destroy(storages, OWNER(storages->used, struct storage, link));
  while (storages->spare)
    destroy(storages, OWNER(storages->spare, struct storage, link));
  slab_free(&storages->records);
}
