/* `put`, `get`, `ls` and `rm`. */
#include "client/cli/commands/command.h"
#include "client/cli/commands/report.h"
#include "client/cli/common/message.h"
#include "client/cli/daemon/operand.h"
#include "client/cli/daemon/owner.h"
#include "client/cli/files/output.h"

#include <stdlib.h>

enum { KEY_TYPE = 0x100, KEY_MODE, KEY_GROUP, KEY_HOST, KEY_REPLACE, KEY_JSON };

struct request {
  struct connection *connection;
  int most_arguments, argument_count;
  char **arguments;
  char path[OWNED_NAME_BYTES + 1]; /* the first argument, as @NAME */
  const char *out;
  gpuprim_type type;
  gpuprim_publish_options publish;
  bool host, json;
};

static uint32_t parse_mode(const struct argp_state *state, const char *text) {
  const unsigned long mode = strtoul(text, NULL, 8);
  if (text[strspn(text, "01234567")] || !mode || mode & ~0666UL)
    USAGE_ERROR(state, "--mode is '%s', but must be octal bits for reading and writing, as in 640", text);
  return (uint32_t)mode;
}

/* Where only a name can stand, its @ may be left out. */
static const char *bare(const char *name) { return name + is_published(name); }

static error_t parse_option(int key, char *value, struct argp_state *state) {
  struct request *request = state->input;
  switch (key) {
  case ARGP_KEY_ARGS:
    request->arguments = state->argv + state->next;
    request->argument_count = state->argc - state->next;
    if (request->argument_count > request->most_arguments)
      USAGE_ERROR(state, "'%s' is one argument too many", request->arguments[request->most_arguments]);
    snprintf(request->path, sizeof request->path, "@%s", bare(request->arguments[0]));
    break;
  case ARGP_KEY_NO_ARGS:
    if (request->most_arguments)
      USAGE_ERROR(state, "the name is missing");
    break;
  case 'o':
    request->out = value;
    break;
  case KEY_TYPE:
    request->type = parse_type(state, value);
    break;
  case KEY_MODE:
    request->publish.mode = parse_mode(state, value);
    break;
  case KEY_GROUP:
    if (!(request->publish.has_group = group_find(value, &request->publish.group)))
      USAGE_ERROR(state, "there is no group '%s'", value);
    break;
  case KEY_HOST:
    request->host = true;
    break;
  case KEY_REPLACE:
    request->publish.replace = true;
    break;
  case KEY_JSON:
    request->json = true;
    break;
  default:
    return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

static int command(int argc, char **argv, struct argp parser, struct request request,
                   bool (*act)(const struct request *)) {
  parser.parser = parse_option;
  command_parse(parser, 0, argc, argv, &request, request.connection);
  return command_finish(connection_join(request.connection) && act(&request));
}

static bool open_name(const struct request *request, struct result *result) {
  if (!result_open(result, request->connection, request->path, GPUPRIM_NO_TYPE))
    return false;
  if (result->options.replace && !request->publish.replace)
    return FAILURE("%s is published already: add --replace, or remove it", request->path);
  result->memory = request->host ? GPUPRIM_HOST_MEMORY : GPUPRIM_DEVICE_MEMORY;
  result->options.replace = request->publish.replace;
  if (request->publish.mode)
    result->options.mode = request->publish.mode;
  if (request->publish.has_group) {
    result->options.has_group = true;
    result->options.group = request->publish.group;
  }
  return true;
}

static bool put(const struct request *request) {
  const char *in = request->argument_count > 1 ? request->arguments[1] : "-";
  struct result result;
  struct array array = {0};
  gpuprim_view view;
  bool ok = open_name(request, &result) &&
            operand_read(request->connection, &array, in, (struct wanted){.type = request->type});
  result.type = array.type;
  ok = ok && operand_view(request->connection, &array, &view) && result_write(&result, view, &array.shape);
  array_free(&array);
  return ok;
}

int put_command(int argc, char **argv, struct connection *connection) {
  static const struct argp_option options[] = {
      {"type", KEY_TYPE, "TYPE", 0, "The type of text or a .bin file:" NAMES_IN(GPUPRIM_TYPES), 0},
      {"mode", KEY_MODE, "MODE", 0, "Who may read and write it, in octal as for a file (default 600)", 0},
      {"group", KEY_GROUP, "GROUP", 0, "One of your groups, by name or id", 0},
      {"host", KEY_HOST, NULL, 0, "Keep it in host memory, which clients can map, and not on the device", 0},
      {"replace", KEY_REPLACE, NULL, 0, "Take the name if it is in use, and keep its mode and group", 0},
      {0}};
  return command(argc, argv,
                 (struct argp){options, .args_doc = "NAME [FILE]",
                               .doc = "Publish an array under a name, until it is removed or the daemon is stopped.\v"
                                      "@NAME can then stand for a file in any command, and OWNER/NAME is how other "
                                      "users name it.\n\nExample: gpuprim put weights w.npy --mode 640 --group lab"},
                 (struct request){connection, .most_arguments = 2}, put);
}

static bool get(const struct request *request) {
  struct array array;
  struct result result;
  return operand_read(request->connection, &array, request->path, (struct wanted){0}) &&
         result_open(&result, request->connection, request->out, array.type) &&
         result_write(&result, array.published, &array.shape);
}

int get_command(int argc, char **argv, struct connection *connection) {
  static const struct argp_option options[] = {
      {"output", 'o', "OUT", 0, "Write to this file, and not to standard output", 0}, {0}};
  return command(argc, argv, (struct argp){options, .args_doc = "[OWNER/]NAME", .doc = "Write out a published array."},
                 (struct request){connection, .most_arguments = 1, .out = "-"}, get);
}

static const char *memory_name(const gpuprim_entry *entry) {
  return entry->memory == GPUPRIM_HOST_MEMORY ? "host" : "device";
}

static void add_entry(const gpuprim_entry *entry, void *rows) {
  char mode[16];
  json_t *shape = json_array();
  for (uint32_t axis = 0; axis < entry->rank; axis++)
    json_array_append_new(shape, json_integer((json_int_t)entry->shape[axis]));
  snprintf(mode, sizeof mode, "%04o", entry->mode);
  rows_add(rows, json_pack("{ss ss so ss sI ss sI sI sb}", "name", entry->name, "type", gpuprim_type_name(entry->type),
                           "shape", shape, "memory", memory_name(entry), COUNT(entry, size_bytes), "mode", mode,
                           COUNT(entry, owner), COUNT(entry, group), "damaged", entry->damaged));
}

/* The name comes last, since it may hold spaces. */
static void print_entry(const gpuprim_entry *entry, void *file) {
  const struct shape shape = shape_of_entry(entry);
  fprintf(file, "%04o %-10s %-10s %-7s %7s %-4s %-16s %s\n", entry->mode, user_name(entry->owner),
          group_name(entry->group), entry->damaged ? "DAMAGED" : memory_name(entry),
          in_units((double)entry->size_bytes).text, gpuprim_type_name(entry->type),
          shape_format(&shape, (char[SHAPE_TEXT_BYTES]){0}), entry->name);
}

static bool list(const struct request *request) {
  gpuprim *gpu = request->connection->gpu;
  FILE *file = output_open("-");
  if (!file || !request->json)
    return file && succeeded(gpuprim_list_entries(gpu, print_entry, file, NULL));
  json_t *rows = json_array();
  const bool ok = succeeded(gpuprim_list_entries(gpu, add_entry, &rows, NULL)) && (rows || FAILURE("out of memory"));
  if (ok)
    print_json(rows, file);
  json_decref(rows);
  return ok;
}

int ls_command(int argc, char **argv, struct connection *connection) {
  static const struct argp_option options[] = {{"json", KEY_JSON, NULL, 0, "Print one JSON array", 0}, {0}};
  connection->monitors = true;
  return command(
      argc, argv,
      (struct argp){options, .doc = "List the published arrays that you own or may read, the oldest first.\v"
                                    "Each line has the mode, owner, group, memory, size, type, shape and name."},
      (struct request){.connection = connection}, list);
}

static bool remove_all(const struct request *request) {
  bool ok = true;
  for (int i = 0; i < request->argument_count; i++) {
    char name[OWNED_NAME_BYTES];
    ok &= owner_resolve(bare(request->arguments[i]), name) &&
          succeeded(gpuprim_unpublish(request->connection->gpu, name, NULL));
  }
  return ok;
}

int rm_command(int argc, char **argv, struct connection *connection) {
  connection->monitors = true;
  return command(argc, argv,
                 (struct argp){.args_doc = "[OWNER/]NAME...",
                               .doc = "Remove published names. An array's memory goes when its last user lets go."},
                 (struct request){connection, .most_arguments = argc}, remove_all);
}
