#include "client/cli/daemon/connection.h"

#include "client/cli/common/message.h"
#include "client/cli/daemon/private_daemon.h"

#include <stdlib.h>

const char *connection_named_socket(const struct connection *connection) {
  const char *path = connection->socket_path ? connection->socket_path : getenv("GPUPRIM_SOCKET");
  return path && *path ? path : NULL;
}

bool connection_starts_on_demand(const struct connection *connection) {
  const char *program = getenv("GPUPRIM_DAEMON");
  return program && *program && !connection_named_socket(connection);
}

static gpuprim_status connect_once(struct connection *connection) {
  const gpuprim_connect_options options = {
      .socket_path = connection->socket_path, .monitor = connection->monitors, .timeout_ms = connection->timeout_ms};
  if (connection->gpu)
    return GPUPRIM_OK;
  const gpuprim_status status = gpuprim_connect(&connection->gpu, &options);
  if (!status && *gpuprim_device(connection->gpu)->notice)
    say("%s", gpuprim_device(connection->gpu)->notice);
  return status;
}

bool connection_join(struct connection *connection) {
  if (connection->private_daemon)
    return FAILURE("@NAME needs a daemon that stays: start gpuprimd");
  const gpuprim_status status = connect_once(connection);
  if (status == GPUPRIM_NO_DAEMON && !connection_starts_on_demand(connection))
    return FAILURE("%s, and this needs one: 'gpuprim doctor' says more", gpuprim_last_error());
  return succeeded(status);
}

bool connection_open(struct connection *connection) {
  const gpuprim_status status = connect_once(connection);
  if (status != GPUPRIM_NO_DAEMON || connection_named_socket(connection) || connection_starts_on_demand(connection))
    return succeeded(status);
  if (!private_daemon_start(&connection->private_daemon, &connection->gpu))
    return false;
  const gpuprim_device_info *device = gpuprim_device(connection->gpu);
  say("no daemon is running, so this command uses a private one, on %s (%s)", device->backend, device->name);
  return true;
}

void connection_close(struct connection *connection) {
  gpuprim_disconnect(connection->gpu);
  if (connection->private_daemon)
    private_daemon_stop(connection->private_daemon);
}

bool connection_allocate(const struct connection *connection, gpuprim_memory memory, gpuprim_type type, uint64_t count,
                         gpuprim_view *view) {
  *view = (gpuprim_view){.type = type, .count = count};
  /* Never empty, so that a host buffer always has an address. */
  const uint64_t size_bytes = count ? count * gpuprim_type_size(type) : 1;
  return succeeded(gpuprim_buffer_create(connection->gpu, &view->buffer, size_bytes,
                                         &(gpuprim_buffer_options){.memory = memory}, NULL));
}

bool connection_share(const struct connection *connection, struct array *array, gpuprim_view *view) {
  if (!connection_allocate(connection, GPUPRIM_HOST_MEMORY, array->type, array->count, view))
    return false;
  memcpy(gpuprim_buffer_data(view->buffer), array->elements, array->count * gpuprim_type_size(array->type));
  array_free(array);
  return true;
}

struct array array_of_view(gpuprim_view view, const struct shape *shape) {
  return (struct array){
      .type = view.type, .shape = *shape, .count = view.count, .elements = gpuprim_buffer_data(view.buffer)};
}
