#include "client/cli/command.h"
#include "client/cli/message.h"
#include "client/cli/number.h"
#include "client/cli/output.h"

#include <stdlib.h>

enum { KEY_OUT = 'o', KEY_OP = 0x100, KEY_EXCLUSIVE, KEY_INIT, KEY_TYPE, KEY_OUT_TYPE, KEY_DETERMINISM };

static const struct argp_option options[] = {
    {"output", KEY_OUT, "OUT", 0, "Write to this file, not to standard output", 0},
    {"op", KEY_OP, "OP", 0, "The operator, sum by default:" NAMES_IN(GPUPRIM_OPS), 0},
    {"exclusive", KEY_EXCLUSIVE, NULL, 0, "Leave input i out of output i", 0},
    {"init", KEY_INIT, "VALUE", 0, "Combine this on the left of every output", 0},
    {"type", KEY_TYPE, "TYPE", 0, "The type of text or raw input:" NAMES_IN(GPUPRIM_TYPES), 0},
    {"out-type", KEY_OUT_TYPE, "TYPE", 0,
     "The type to convert to and compute in. The default is the input's, but sums and products of integers have 64 "
     "bits",
     0},
    DETERMINISM_OPTION(KEY_DETERMINISM),
    {0}};

struct request {
  struct connection *connection;
  const char *in, *out, *init;
  struct wanted wanted;
  gpuprim_type out_type;
  gpuprim_scan_options scan;
  gpuprim_env env;
};

static error_t parse_option(int key, char *value, struct argp_state *state) {
  struct request *request = state->input;
  switch (key) {
  case ARGP_KEY_INIT:
    state->child_inputs[0] = request->connection;
    break;
  case ARGP_KEY_ARG:
    if (state->arg_num)
      USAGE_ERROR(state, "scan takes one input; to write to '%s', put -o before it", value);
    request->in = value;
    break;
  case KEY_OUT:
    request->out = value;
    break;
  case KEY_OP:
    request->scan.op = parse_op(state, value);
    break;
  case KEY_EXCLUSIVE:
    request->scan.exclusive = true;
    break;
  case KEY_INIT:
    if (!number_parse_argument("--init", value, GPUPRIM_F64, &(gpuprim_scalar){0}))
      exit_with_usage(state);
    request->init = value;
    request->wanted.floating = !number_is_integer(value, strlen(value));
    break;
  case KEY_TYPE:
    request->wanted.type = parse_type(state, value);
    break;
  case KEY_OUT_TYPE:
    request->out_type = parse_type(state, value);
    break;
  case KEY_DETERMINISM:
    request->env.determinism = parse_determinism(state, value);
    break;
  default:
    return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

/* NumPy's rule. */
static gpuprim_type default_out_type(gpuprim_type in, gpuprim_op op) {
  const gpuprim_class class = gpuprim_type_class(in);
  if ((op != GPUPRIM_SUM && op != GPUPRIM_PROD) || class == GPUPRIM_FLOATING)
    return in;
  return class == GPUPRIM_UNSIGNED ? GPUPRIM_U64 : GPUPRIM_I64;
}

/* A scan touches each element once, so the device works on the host buffers themselves. */
static bool scan(struct request *request, struct array *array) {
  const gpuprim_type type = request->out_type ? request->out_type : default_out_type(array->type, request->scan.op);
  const gpuprim_type accumulator = type == GPUPRIM_F16 || type == GPUPRIM_BF16 ? GPUPRIM_F32 : type;
  if (request->init && !number_parse_argument("--init", request->init, accumulator, &request->scan.init))
    return false;

  struct connection *connection = request->connection;
  FILE *file = array_open_output(request->out, type);
  gpuprim_view in;
  if (!file || !connection_open(connection) || !connection_share(connection, array, &in))
    return false;
  gpuprim_view out = {in.buffer, type, 0, in.count};
  if (gpuprim_type_size(type) != gpuprim_type_size(in.type) &&
      !connection_allocate(connection, GPUPRIM_HOST_MEMORY, type, in.count, &out))
    return false;
  if (!succeeded(gpuprim_scan(connection->gpu, in, out, &request->scan, &request->env)))
    return false;

  const struct array result = array_of_view(out, &(struct shape){1, {out.count}});
  array_write(&result, request->out, file);
  return true;
}

int scan_command(int argc, char **argv, struct connection *connection) {
  static const struct argp parser = {
      .options = options,
      .parser = parse_option,
      .args_doc = "[IN]",
      .doc = "Scan an array: output i combines the inputs 0 to i.\v"
             "A file is .npy, .bin (raw, with --type), or else text: numbers between white space, which are i64 if "
             "all are integers and f64 otherwise. No IN, or -, is text on standard input.\n\n"
             "Example: seq 5 | gpuprim scan --op prod",
      .children = connection_options};
  struct request request = {.connection = connection, .in = "-", .out = "-"};
  if (argp_parse(&parser, argc, argv, 0, NULL, &request))
    return EXIT_USAGE;

  struct array array;
  const bool ok = outputs_finish(array_read(&array, request.in, request.wanted) && scan(&request, &array));
  array_free(&array);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
