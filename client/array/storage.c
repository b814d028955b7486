#include "client/array/storage.h"

#include "proto/error.h"
#include "proto/spin.h"

#include <gpuprim/gpuprim.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
  MOST_SPARES = 64,
  SLACK_BYTES = 1 << 20,    /* above the peak, so that small buffers of many sizes do not drive each other out */
  SPARE_SHARE = 16,         /* of the device's memory, which other processes want too */
  LEAVING_BYTES = 64 << 20, /* that may be replaced before the device has let go of them */
  FIXED_SCRATCH_BYTES = 16 << 20,
  STALE_MS = 100, /* the age at which the daemon's word on the room no longer counts */
  IDLE_SPARE_BYTES = 16 << 20,
  MOST_RESTS = 2, /* a turn of a loop may take a ticket, and then wait */
};

static void destroy(struct storages *storages, struct storage *storage) {
  struct order *order = storages->order;
  if (storage->owns_handle && !order_open(order))
    order->requests += !gpuprim_buffer_destroy(order->gpu, storage->buffer, &order->env);
  storages->leaving_bytes += storage->size_bytes;
  ledger_release(order, storage->ledger);
  link_remove(&storage->link);
  slab_give(&storages->records, storage, sizeof *storage);
}

static void leave_spares(struct storages *storages, const struct storage *storage) {
  storages->spare_bytes -= storage->size_bytes;
  storages->spare_count--;
}

static bool holds_size(const struct sizes *sizes, uint64_t size_bytes) {
  bool holds = false;
  for (size_t i = 0; i < REMEMBERED_SIZES; i++)
    holds |= sizes->bytes[i] == size_bytes;
  return holds;
}

static void add_size(struct sizes *sizes, uint64_t size_bytes) {
  if (!holds_size(sizes, size_bytes))
    sizes->bytes[sizes->count++ % REMEMBERED_SIZES] = size_bytes;
}

/* `destroyed` may be NULL. */
static void trim(struct storages *storages, uint64_t spare_bytes, struct sizes *destroyed) {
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
      if (destroyed)
        add_size(destroyed, storage->size_bytes);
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
  trim(storages, spare_bytes, NULL);
  account_for_destroys(storages->order);
}

void storages_rest(struct storages *storages) {
  if (storages->spare_bytes <= IDLE_SPARE_BYTES)
    return;
  const struct sizes earlier = storages->given_up;
  uint64_t kept_bytes = 0;
  for (struct link *link = storages->spare, *next; link; link = next) {
    struct storage *storage = OWNER(link, struct storage, link);
    next = link->next;
    if (storage->rests < MOST_RESTS && holds_size(&earlier, storage->size_bytes)) {
      storage->rests++;
    } else if (kept_bytes + storage->size_bytes <= IDLE_SPARE_BYTES) {
      kept_bytes += storage->size_bytes;
    } else {
      add_size(&storages->given_up, storage->size_bytes);
      leave_spares(storages, storage);
      destroy(storages, storage);
    }
  }
  account_for_destroys(storages->order);
}

static bool will_map(const struct storages *storages, uint64_t size_bytes) {
  return size_bytes && size_bytes == storages->mapped_next_bytes;
}

static struct storage *take_spare(struct storages *storages, uint64_t size_bytes) {
  for (struct link *link = storages->order->env.pool ? NULL : storages->spare; link; link = link->next) {
    struct storage *storage = OWNER(link, struct storage, link);
    if (storage->size_bytes == size_bytes && (storage->is_mappable || !will_map(storages, size_bytes)) &&
        ledger_is_at_hand(storages->order, storage->ledger)) {
      leave_spares(storages, storage);
      link_remove(link);
      storage->references = 1;
      storage->rests = 0;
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

static gpuprim_status open_stream(struct storages *storages, gpuprim_env *env) {
  if (!storages->stream)
    TRY(gpuprim_stream_create(storages->order->gpu, &storages->stream));
  *env = (gpuprim_env){.stream = storages->stream, .pool = storages->order->env.pool};
  return GPUPRIM_OK;
}

static void note_room(const gpuprim_limit *limit, void *room_bytes) {
  if (!strcmp(limit->name, "device_bytes") && limit->most > limit->used)
    *(uint64_t *)room_bytes = limit->most - limit->used;
}

/* It asks the daemon only if the last answer leaves too little. */
static bool has_room(struct storages *storages, uint64_t size_bytes) {
  gpuprim *gpu = storages->order->gpu;
  const uint64_t memory_bytes = gpuprim_device(gpu)->memory_bytes;
  gpuprim_env env;
  gpuprim_pool_figures pool;
  if (open_stream(storages, &env) ||
      (env.pool && (gpuprim_pool_get_figures(gpu, env.pool, &pool, &env) ||
                    (pool.limit_bytes && pool.used_bytes + size_bytes > pool.limit_bytes))))
    return false;
  uint64_t room_bytes = 0;
  if (storages->taken_bytes + size_bytes > memory_bytes &&
      !gpuprim_list_limits(gpu, GPUPRIM_OWN_USER, note_room, &room_bytes, &env)) {
    storages->taken_bytes = memory_bytes - MIN(room_bytes, memory_bytes);
    storages->asked_ns = now_ns();
  }
  return storages->taken_bytes + size_bytes <= memory_bytes;
}

static void forget_room(struct storages *storages) {
  storages->taken_bytes = gpuprim_device(storages->order->gpu)->memory_bytes;
}

bool storages_keep_room(struct storages *storages, uint64_t size_bytes, bool looks_around) {
  size_bytes += FIXED_SCRATCH_BYTES;
  if (looks_around && now_ns() - storages->asked_ns > STALE_MS * NS_PER_MS)
    forget_room(storages);
  const bool has = has_room(storages, size_bytes);
  if (has)
    storages->scratch_bytes = MAX(storages->scratch_bytes, size_bytes);
  else
    storages_trim(storages, 0);
  return has;
}

/* It runs ahead of the queued work, so it must neither take that work's scratch memory nor pile up what it holds. */
static gpuprim_status create(struct storages *storages, uint64_t size_bytes, gpuprim_buffer **buffer) {
  struct order *order = storages->order;
  gpuprim_env env;
  TRY(open_stream(storages, &env));
  if (storages->leaving_bytes > LEAVING_BYTES) {
    storages->leaving_bytes = 0;
    order_pace(order);
  }
  if (storages->scratch_bytes && !has_room(storages, size_bytes + storages->scratch_bytes)) {
    storages->scratch_bytes = 0;
    order_drain_all(order);
  }
  storages->taken_bytes += size_bytes;
  const gpuprim_buffer_options options = {will_map(storages, size_bytes) ? GPUPRIM_MAPPABLE_MEMORY
                                                                         : GPUPRIM_DEVICE_MEMORY};
  const gpuprim_status status = gpuprim_buffer_create(order->gpu, buffer, size_bytes, &options, &env);
  if (status != GPUPRIM_OUT_OF_MEMORY)
    return status;
  forget_room(storages);
  storages_trim(storages, 0);
  order_drain_all(order);
  return gpuprim_buffer_create(order->gpu, buffer, size_bytes, &options, &env);
}

struct failure *storage_new(struct storages *storages, uint64_t size_bytes, const char *name, struct storage **result) {
  struct order *order = storages->order;
  const uint64_t used_bytes = storages->used_bytes + size_bytes;
  const uint64_t peak_bytes = used_bytes > storages->peak_bytes ? used_bytes : storages->peak_bytes;
  const uint64_t limit_bytes = gpuprim_device(order->gpu)->memory_bytes;
  if (used_bytes > limit_bytes) { /* no wait could help */
    char cause[128];
    snprintf(cause, sizeof cause,
             "no device memory for %" PRIu64 " bytes: the limit is %" PRIu64 ", with %" PRIu64 " in use", size_bytes,
             limit_bytes, storages->used_bytes);
    return failure_new(&order->failures, GPUPRIM_OUT_OF_MEMORY, name, cause);
  }
  struct storage *storage = take_spare(storages, size_bytes);
  if (!storage) {
    if (holds_size(&storages->displaced, size_bytes))
      storages->regretted_bytes = MIN(storages->regretted_bytes + size_bytes, peak_bytes);
    trim(storages, peak_bytes - used_bytes + storages->regretted_bytes + SLACK_BYTES, &storages->displaced);
    account_for_destroys(order);
    if (!(storage = new_record(storages, ledger_new(order))))
      return &failure_no_memory;
    const gpuprim_status status = create(storages, size_bytes, &storage->buffer);
    if (status) {
      struct failure *failure = order_check(order, status, name);
      destroy(storages, storage);
      return failure;
    }
    storage->size_bytes = size_bytes;
    storage->owns_handle = true;
    storage->is_mappable = will_map(storages, size_bytes);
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
    trim(storages, gpuprim_device(storages->order->gpu)->memory_bytes / SPARE_SHARE, NULL);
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
  gpuprim_stream_destroy(storages->order->gpu, storages->stream);
  slab_free(&storages->records);
}
