#include "client/cli/daemon/operand.h"

#include "client/cli/common/message.h"
#include "client/cli/daemon/owner.h"
#include "client/cli/files/output.h"

#include <stdlib.h>
#include <unistd.h>

static struct publication {
  struct publication *next;
  struct result result;
  gpuprim_buffer *buffer;
  struct shape shape;
} * publications;

bool operand_read(struct connection *connection, struct array *array, const char *path, struct wanted wanted) {
  if (!is_published(path))
    return array_read(array, path, wanted);
  *array = (struct array){.file.name = path};
  char name[OWNED_NAME_BYTES];
  if (!owner_resolve(path + 1, name) || !connection_join(connection) ||
      !succeeded(gpuprim_attach(connection->gpu, &array->published, name, NULL, NULL)))
    return false;
  const gpuprim_entry *entry = gpuprim_buffer_entry(array->published.buffer);
  array->type = entry->type;
  array->count = entry->count;
  array->shape = shape_of_entry(entry);
  return array_check_type(array, wanted);
}

bool operand_fetch(const struct connection *connection, struct array *array) {
  return !array->published.buffer || array->elements ||
         (array_allocate(array) && succeeded(gpuprim_read(connection->gpu, array->published, array->decoded, NULL)));
}

bool operand_view(struct connection *connection, struct array *array, gpuprim_view *view) {
  *view = array->published;
  return view->buffer || (connection_open(connection) && connection_share(connection, array, view));
}

static void take_after(struct result *result, const gpuprim_entry *entry) {
  result->memory = entry->memory;
  result->options.mode = entry->mode;
  result->options.group = entry->group;
  result->options.has_group = true;
}

static void take_after_own(const gpuprim_entry *entry, void *context) {
  struct result *result = context;
  const char *slash = strchr(result->path, '/');
  if (entry->owner == geteuid() && !strcmp(entry->name, (slash ? slash : result->path) + 1))
    take_after(result, entry);
}

static bool open_name(struct result *result) {
  char name[OWNED_NAME_BYTES];
  if (!owner_resolve(result->path + 1, name) || !connection_join(result->connection))
    return false;
  gpuprim *gpu = result->connection->gpu;
  gpuprim_view old;
  const gpuprim_status status = gpuprim_attach(gpu, &old, name, NULL, NULL);
  if (status == GPUPRIM_DEPENDENCY) /* it is damaged, and gives way unasked */
    return succeeded(gpuprim_list_entries(gpu, take_after_own, result, NULL));
  result->options.replace = status != GPUPRIM_UNKNOWN_ID;
  if (status)
    return status == GPUPRIM_UNKNOWN_ID || status == GPUPRIM_FORBIDDEN || succeeded(status);
  take_after(result, gpuprim_buffer_entry(old.buffer));
  return succeeded(gpuprim_buffer_destroy(gpu, old.buffer, NULL));
}

bool result_open(struct result *result, struct connection *connection, const char *path, gpuprim_type type) {
  *result = (struct result){.connection = connection, .path = path, .type = type};
  if (is_published(path))
    return open_name(result);
  result->memory = GPUPRIM_HOST_MEMORY;
  return (result->file = array_open_output(path, type));
}

bool result_allocate(const struct result *result, uint64_t count, gpuprim_view *view) {
  return connection_open(result->connection) &&
         connection_allocate(result->connection, result->memory, result->type, count, view);
}

static bool copy_to_new(const struct result *result, gpuprim_view from, gpuprim_view *to) {
  return result_allocate(result, from.count, to) && succeeded(gpuprim_copy(result->connection->gpu, from, *to, NULL));
}

static gpuprim_memory memory_of(gpuprim_view view) {
  return gpuprim_buffer_data(view.buffer) ? GPUPRIM_HOST_MEMORY : GPUPRIM_DEVICE_MEMORY;
}

static bool write_file(const struct result *result, gpuprim_view view, const struct shape *shape) {
  gpuprim_view host = view;
  if ((memory_of(view) != GPUPRIM_HOST_MEMORY || view.offset) && !copy_to_new(result, view, &host))
    return false;
  const struct array array = array_of_view(host, shape);
  array_write(&array, result->path, result->file);
  return host.buffer == view.buffer || succeeded(gpuprim_buffer_destroy(result->connection->gpu, host.buffer, NULL));
}

/* A buffer is published whole, so what lies beyond the view would be shared too. */
static bool can_publish(const struct result *result, gpuprim_view view) {
  return memory_of(view) == result->memory && !gpuprim_buffer_entry(view.buffer) &&
         gpuprim_buffer_view(view.buffer, view.type).count == view.count;
}

bool result_write(const struct result *result, gpuprim_view view, const struct shape *shape) {
  if (result->file)
    return write_file(result, view, shape);
  for (const struct publication *other = publications; other; other = other->next)
    if (!strcmp(other->result.path, result->path))
      return FAILURE("cannot write two results to %s", result->path);
  if (!can_publish(result, view) && !copy_to_new(result, view, &view))
    return false;
  struct publication *publication = malloc(sizeof *publication);
  if (!publication)
    return FAILURE("out of memory");
  *publication = (struct publication){publications, *result, view.buffer, *shape};
  publications = publication;
  return true;
}

static bool publish(struct publication *publication) {
  struct result *result = &publication->result;
  char name[OWNED_NAME_BYTES];
  result->options.shape = publication->shape.extents;
  result->options.rank = publication->shape.rank;
  return owner_resolve(result->path + 1, name) &&
         succeeded(
             gpuprim_publish(result->connection->gpu, name, publication->buffer, result->type, &result->options, NULL));
}

bool results_finish(bool keep) {
  keep = outputs_finish(keep);
  for (struct publication *publication; (publication = publications); free(publication)) {
    publications = publication->next;
    keep = keep && publish(publication);
  }
  return keep;
}
