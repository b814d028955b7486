#include "client/calls/buffer.h"
#include "proto/spin.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* An entry with all that it points to. */
struct kept_entry {
  gpuprim_entry entry;
  wire_dimensions shape;
  char name[LIMIT_NAME_BYTES + 1];
};

static void keep(const wire_entry *sent, struct kept_entry *kept) {
  kept->shape = sent->shape;
  snprintf(kept->name, sizeof kept->name, "%.*s", (int)sent->name.size, sent->name.data);
  kept->entry = (gpuprim_entry){.name = kept->name,
                                .type = sent->type,
                                .memory = (gpuprim_memory)sent->memory,
                                .shape = kept->shape.items,
                                .rank = (uint32_t)sent->shape.count,
                                .owner = sent->owner,
                                .group = sent->group,
                                .mode = sent->mode,
                                .count = 1,
                                .size_bytes = sent->size_bytes,
                                .damaged = sent->damaged};
  for (size_t i = 0; i < sent->shape.count; i++)
    kept->entry.count *= sent->shape.items[i];
}

/* Two buffers that share a number are only ordered needlessly, so the time of the first publishing will do. */
static uint64_t identify(gpuprim_buffer *buffer) {
  atomic_compare_exchange_strong(&buffer->identity, &(uint64_t){0}, now_ns());
  return buffer->identity;
}

gpuprim_status gpuprim_publish_sized(gpuprim *gpu, const char *name, gpuprim_buffer *buffer, gpuprim_type type,
                                     const gpuprim_publish_options *given, size_t given_size, const gpuprim_env *env,
                                     size_t env_size) {
  struct call call;
  gpuprim_publish_options options;
  const gpuprim_view all = gpuprim_buffer_view(buffer, type);
  wire_view view;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(need(name, "the name"));
  TRY(view_to_wire(gpu, &all, "the buffer", &view));
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_publish_options"));
  TRY(check_reserved(options.reserved, sizeof options.reserved, "gpuprim_publish_options"));
  if (options.rank > LIMIT_DIMENSIONS)
    return FAIL(&last_error, GPUPRIM_LIMIT, "a published array may have %d dimensions, not %u", LIMIT_DIMENSIONS,
                options.rank);
  if (options.rank)
    TRY(need(options.shape, "the shape"));
  if (options.shape && !options.rank && view.count != 1)
    return FAIL(
        &last_error, GPUPRIM_INVALID,
        "there is a shape, but its rank is 0, and the buffer is no scalar: set `rank` to its number of extents");
  if (options.group && !options.has_group)
    return FAIL(&last_error, GPUPRIM_INVALID, "a group needs has_group");
  struct publish_body body = {.name = text_of(name),
                              .buffer = view.buffer,
                              .type = type,
                              .shape = {1, {view.count}},
                              .mode = options.mode,
                              .group = options.has_group ? gpuprim_uint(options.group) : (gpuprim_scalar){0},
                              .replace = options.replace,
                              .identity = gpu->version >= 2 && !buffer->entry ? identify(buffer) : 0};
  if (options.shape)
    memcpy(body.shape.items, options.shape, (body.shape.count = options.rank) * sizeof *options.shape);
  gpu->goodbye.shares = true;
  return call_make(&call, MESSAGE_PUBLISH, &body);
}

gpuprim_status gpuprim_unpublish_sized(gpuprim *gpu, const char *name, const gpuprim_env *env, size_t env_size) {
  struct call call;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(need(name, "the name"));
  gpu->goodbye.shares = true;
  return call_make(&call, MESSAGE_UNPUBLISH, &(struct unpublish_body){.name = text_of(name)});
}

struct attachment {
  gpuprim_buffer *buffer;
  bool writable;
  struct error error;
};

static void take_attached(gpuprim *gpu, const union body *event, const struct reply *reply) {
  struct attachment *attachment = reply->to;
  gpuprim_buffer *buffer = attachment->buffer;
  keep(&event->attached.entry, (struct kept_entry *)buffer->entry);
  buffer->size_bytes = buffer->entry->size_bytes;
  buffer->identity = event->attached.identity;
  buffer->mapped_bytes = event->attached.mapping_bytes;
  if (buffer->mapped_bytes)
    transport_map(gpu, buffer->mapped_bytes, attachment->writable, &buffer->mapping, &attachment->error);
}

static gpuprim_status attach(struct call *call, const char *name, struct attachment *attachment) {
  gpuprim_buffer *buffer = attachment->buffer;
  struct kept_entry *kept = malloc(sizeof *kept);
  if (!(buffer->entry = (gpuprim_entry *)kept))
    return FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for a handle");
  const struct attach_body body = {.id = buffer->object.id, .name = text_of(name), .writable = attachment->writable};
  TRY(call_ask(call, MESSAGE_ATTACH, &body, &(struct reply){MESSAGE_ATTACHED, take_attached, attachment, 0}));
  if (attachment->error.status)
    last_error = attachment->error;
  return attachment->error.status;
}

gpuprim_status gpuprim_attach_sized(gpuprim *gpu, gpuprim_view *view, const char *name,
                                    const gpuprim_attach_options *given, size_t given_size, const gpuprim_env *env,
                                    size_t env_size) {
  TRY(need(view, "the place for the view"));
  *view = (gpuprim_view){0};
  struct call call;
  gpuprim_attach_options options;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(need(name, "the name"));
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_attach_options"));
  TRY(check_reserved(options.reserved, sizeof options.reserved, "gpuprim_attach_options"));
  /* The daemon looks a name up as soon as it reads the request, and an earlier one may publish or remove it. */
  TRY(gpuprim_wait(gpu, call.env.stream, GPUPRIM_FOREVER));
  gpu->goodbye.shares = true;
  struct attachment attachment = {.writable = options.writable};
  TRY(buffer_new(gpu, &attachment.buffer));
  TRY(object_settle(&call, &attachment.buffer->object, attach(&call, name, &attachment)));
  *view = (gpuprim_view){attachment.buffer, attachment.buffer->entry->type, 0, attachment.buffer->entry->count};
  return GPUPRIM_OK;
}

const gpuprim_entry *gpuprim_buffer_entry(const gpuprim_buffer *buffer) { return buffer ? buffer->entry : NULL; }

uint64_t gpuprim_buffer_identity(const gpuprim_buffer *buffer) { return buffer ? buffer->identity : 0; }

struct entry_page {
  struct entry_page *next;
  size_t count;
  struct kept_entry entries[LIMIT_LISTED];
};

static void take_entries(gpuprim *gpu, const union body *event, const struct reply *reply) {
  (void)gpu;
  struct entry_page *page = reply->to;
  for (page->count = 0; page->count < event->entries.entries.count; page->count++)
    keep(&event->entries.entries.items[page->count], &page->entries[page->count]);
}

/* All are fetched before the first is visited, so that a visitor that removes some misses none. */
gpuprim_status gpuprim_list_entries_sized(gpuprim *gpu, gpuprim_entry_visitor *visit, void *context,
                                          const gpuprim_env *env, size_t env_size) {
  struct call call;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(need(visit ? gpu : NULL, "the visitor"));
  struct entry_page *first = NULL, **place = &first;
  gpuprim_status status = GPUPRIM_OK;
  for (struct get_entries_body body = {0}; !status; body.skip += LIMIT_LISTED, place = &(*place)->next) {
    if (!(*place = calloc(1, sizeof **place))) {
      status = FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for the list of entries");
      break;
    }
    status = call_ask(&call, MESSAGE_GET_ENTRIES, &body, &(struct reply){MESSAGE_ENTRIES, take_entries, *place, 0});
    if ((*place)->count < LIMIT_LISTED)
      break;
  }
  for (struct entry_page *page; (page = first); free(page)) {
    first = page->next;
    for (size_t i = 0; i < page->count && !status; i++)
      visit(&page->entries[i].entry, context);
  }
  return status;
}
