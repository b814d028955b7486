#include "client/cli/commands/command.h"

#include "client/cli/common/message.h"
#include "client/cli/common/number.h"
#include "client/cli/daemon/operand.h"

#include <math.h>
#include <stdlib.h>

enum { KEY_SOCKET = 0x1000, KEY_CONNECT_TIMEOUT };

static int64_t parse_timeout_ms(const struct argp_state *state, const char *text) {
  double seconds;
  if (number_parse(text, GPUPRIM_F64, &seconds) != NUMBER_OK || !(seconds > 0))
    USAGE_ERROR(state, "--connect-timeout is '%s', but must be a number of seconds above 0, or inf", text);
  return seconds < 1e9 ? (int64_t)ceil(seconds * 1000) : GPUPRIM_FOREVER;
}

static error_t parse_connection_option(int key, char *value, struct argp_state *state) {
  if (key == ARGP_KEY_ARG) /* the command's own parser has passed it on */
    USAGE_ERROR(state, "'%s' is one argument too many", value);
  if (key == KEY_CONNECT_TIMEOUT) {
    ((struct connection *)state->input)->timeout_ms = parse_timeout_ms(state, value);
    return 0;
  }
  if (key != KEY_SOCKET)
    return ARGP_ERR_UNKNOWN;
  if (!*value)
    USAGE_ERROR(state, "--socket needs a path");
  ((struct connection *)state->input)->socket_path = value;
  return 0;
}

static const struct argp_option socket_option[] = {
    {"socket", KEY_SOCKET, "PATH", 0,
     "The daemon's socket. The default is $GPUPRIM_SOCKET, or else the daemon that is running, or a new one", 0},
    {"connect-timeout", KEY_CONNECT_TIMEOUT, "SECONDS", 0,
     "Wait no longer for the daemon (default 60, and more while it starts)", 0},
    {0}};
static const struct argp connection_parser = {.options = socket_option, .parser = parse_connection_option};

static error_t hand_out_inputs(int key, char *value, struct argp_state *state) {
  (void)value;
  if (key == ARGP_KEY_INIT)
    memcpy(state->child_inputs, state->input, 2 * sizeof(void *));
  return ARGP_ERR_UNKNOWN;
}

void command_parse(struct argp parser, unsigned flags, int argc, char **argv, void *request,
                   struct connection *connection) {
  const struct argp both = {.parser = hand_out_inputs,
                            .children =
                                (const struct argp_child[]){{.argp = &parser}, {.argp = &connection_parser}, {0}}};
  if (argp_parse(&both, argc, argv, flags, NULL, (void *[]){request, connection}))
    exit(EXIT_USAGE);
}

int command_finish(bool ok) { return results_finish(ok) ? EXIT_SUCCESS : EXIT_FAILURE; }

void parse_positive(const struct argp_state *state, const char *option, const char *text, const char *unit,
                    gpuprim_type type, void *number) {
  if (number_parse(text, type, number) != NUMBER_OK || !number_value(number, type).as.u)
    USAGE_ERROR(state, "%s is '%s', but must be a whole number of %s, from 1", option, text, unit);
}

struct choice {
  const char *name;
  int value;
};

static int choose(const struct argp_state *state, const char *what, const char *name, const struct choice *choices,
                  const char *names) {
  for (; choices->name; choices++)
    if (!strcmp(choices->name, name))
      return choices->value;
  USAGE_ERROR(state, "there is no %s '%s'; choose from:%s", what, name, names);
}

#define CHOICE(enumerator, name, ...) {name, GPUPRIM_##enumerator},
#define CHOICES_IN(TABLE) (const struct choice[]){TABLE(CHOICE){0}}, NAMES_IN(TABLE)

gpuprim_type parse_type(const struct argp_state *state, const char *name) {
  return (gpuprim_type)choose(state, "type", name, CHOICES_IN(GPUPRIM_TYPES));
}

gpuprim_op parse_op(const struct argp_state *state, const char *name) {
  return (gpuprim_op)choose(state, "operator", name, CHOICES_IN(GPUPRIM_OPS) OR_A_FUNCTION);
}

gpuprim_transform parse_transform(const struct argp_state *state, const char *name) {
  return (gpuprim_transform)choose(state, "transform", name, CHOICES_IN(GPUPRIM_TRANSFORMS) OR_A_FUNCTION);
}

gpuprim_determinism parse_determinism(const struct argp_state *state, const char *name) {
  return (gpuprim_determinism)choose(state, "level of determinism", name, CHOICES_IN(GPUPRIM_DETERMINISMS));
}

gpuprim_join_kind parse_join_kind(const struct argp_state *state, const char *name) {
  return (gpuprim_join_kind)choose(state, "kind of join", name, CHOICES_IN(GPUPRIM_JOIN_KINDS));
}

gpuprim_policy parse_policy(const struct argp_state *state, const char *name) {
  return (gpuprim_policy)choose(state, "policy", name, CHOICES_IN(GPUPRIM_POLICIES));
}

void exit_with_usage(const struct argp_state *state) {
  argp_state_help(state, stderr, ARGP_HELP_SEE);
  exit(EXIT_USAGE);
}
