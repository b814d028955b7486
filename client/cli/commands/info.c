#include "client/cli/commands/command.h"
#include "client/cli/commands/report.h"
#include "client/cli/common/message.h"
#include "client/cli/files/output.h"

enum { KEY_JSON = 0x100 };

static const struct argp_option options[] = {{"json", KEY_JSON, NULL, 0, "Print one JSON object", 0}, {0}};

static error_t parse_option(int key, char *value, struct argp_state *state) {
  (void)value;
  *(bool *)state->input |= key == KEY_JSON;
  return key == KEY_JSON ? 0 : ARGP_ERR_UNKNOWN;
}

/* Both forms of output come from this object. NULL if memory runs out. */
static json_t *describe(const struct connection *connection, const gpuprim_usage *usage) {
  const gpuprim_device_info *device = gpuprim_device(connection->gpu);
  json_t *warp_sizes = json_array();
  for (uint32_t i = 0; i < device->warp_size_count; i++)
    json_array_append_new(warp_sizes, json_integer(device->warp_sizes[i]));

#define NUMBER(owner, member)                                                                                          \
  { #member, json_integer((json_int_t)(owner)->member) }
  const struct {
    const char *key;
    json_t *value;
  } rows[] = {{"name", json_string(device->name)},
              {"backend", json_string(device->backend)},
              {"daemon_version", json_string(device->daemon_version)},
              {"private_daemon", json_boolean(connection->private_daemon)},
              {"notice", json_string(device->notice)},
              NUMBER(device, on_demand_pid),
              NUMBER(device, memory_bytes),
              NUMBER(device, host_memory_bytes),
              NUMBER(device, multiprocessors),
              {"warp_sizes", warp_sizes},
              NUMBER(device, preferred_warp_size),
              NUMBER(device, max_streams),
              NUMBER(device, max_objects),
              NUMBER(device, max_source_bytes),
              NUMBER(device, max_kernel_time_ms),
              NUMBER(usage, clients),
              NUMBER(usage, device_bytes),
              NUMBER(usage, host_bytes),
              NUMBER(usage, requests),
              NUMBER(usage, launches),
              NUMBER(usage, compiles)};
  json_t *object = json_object();
  int failed = 0;
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
    failed |= json_object_set_new(object, rows[i].key, rows[i].value);
  if (!failed)
    return object;
  json_decref(object);
  return NULL;
}

static void print_table(json_t *object, FILE *file) {
  for (void *row = json_object_iter(object); row; row = json_object_iter_next(object, row)) {
    const char *key = json_object_iter_key(row);
    const json_t *value = json_object_iter_value(row);
    fprintf(file, "%-20s ", key);
    if (json_is_string(value))
      fputs(json_string_value(value), file);
    else
      json_dumpf(value, file, JSON_ENCODE_ANY);
    if (strstr(key, "_bytes") && json_number_value(value) >= 1 << 20)
      fprintf(file, " (%.0f MiB)", json_number_value(value) / (1 << 20));
    fputc('\n', file);
  }
}

static bool info(struct connection *connection, bool json) {
  gpuprim_usage usage;
  FILE *file = output_open("-");
  if (!file || !connection_open(connection) || !succeeded(gpuprim_get_usage(connection->gpu, &usage, NULL)))
    return false;
  json_t *object = describe(connection, &usage);
  if (!object)
    return FAILURE("out of memory");
  if (json)
    print_json(object, file);
  else
    print_table(object, file);
  json_decref(object);
  return true;
}

int info_command(int argc, char **argv, struct connection *connection) {
  static const struct argp parser = {options, parse_option,
                                     .doc = "Show the daemon's device and limits, and what all its clients use."};
  bool json = false;
  command_parse(parser, 0, argc, argv, &json, connection);
  return command_finish(info(connection, json));
}
