#include "client/cli/commands/command.h"
#include "client/cli/commands/primitives.h"
#include "client/cli/common/message.h"

#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

/* X(name, summary), or for a primitive P(NAME, name, version) */
#define COMMANDS(X, P)                                                                                                 \
  X(eval, "an expression in NumPy's spelling, on arrays in files")                                                     \
  X(scan, "running sums, products, minima and more of an array")                                                       \
  X(reduce, "the total of an array, or of each of its lines or segments")                                              \
  PRIMITIVES(P)                                                                                                        \
  X(group_by, "sums, means, counts and more of the rows that have equal keys")                                         \
  X(run, "a loop kernel, on arrays in files")                                                                          \
  X(put, "publish an array under a name, for @NAME")                                                                   \
  X(get, "write out a published array")                                                                                \
  X(ls, "list the published arrays")                                                                                   \
  X(rm, "remove published arrays")                                                                                     \
  X(info, "the daemon's device, limits and use")                                                                       \
  X(status, "each client's memory, queue and rates")                                                                   \
  X(top, "the busiest clients, kept fresh")                                                                            \
  X(metrics, "the daemon's metrics, for Prometheus")                                                                   \
  X(doctor, "why the connection or the GPU does not work")                                                             \
  X(stop, "end the daemon that started on demand")

#define ROW(name, summary) {#name, "gpuprim " #name, name##_command},
#define HELP(name, summary) {#name, 0, NULL, OPTION_DOC | OPTION_NO_USAGE, summary, -2},
#define PRIMITIVE_ROW(NAME, name, version) ROW(name, )
#define PRIMITIVE_HELP(NAME, name, version) HELP(name, PRIMITIVE_SUMMARY(NAME))

static const struct command {
  const char *name, *full_name;
  int (*run)(int argc, char **argv, struct connection *connection);
} commands[] = {COMMANDS(ROW, PRIMITIVE_ROW){0}};

static const struct argp_option options[] = {{.doc = "Commands:", .group = -2}, COMMANDS(HELP, PRIMITIVE_HELP){0}};

struct invocation {
  struct connection connection;
  const struct command *command;
  int position; /* of the command's name among the arguments */
};

static error_t parse_option(int key, char *value, struct argp_state *state) {
  struct invocation *invocation = state->input;
  switch (key) {
  case ARGP_KEY_ARG:
    for (invocation->command = commands; strcmp(invocation->command->name, value) != 0;)
      if (!(++invocation->command)->name)
        USAGE_ERROR(state, "there is no command '%s'", value);
    invocation->position = state->next - 1;
    state->next = state->argc;
    return 0;
  case ARGP_KEY_NO_ARGS:
    argp_state_help(state, stderr, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC | ARGP_HELP_EXIT_ERR);
    return 0;
  default:
    return ARGP_ERR_UNKNOWN;
  }
}

/* If a standard descriptor is closed, the next file or socket would take its number, and get what was meant for it. */
static void reserve_standard_descriptors(void) {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/", O_PATH); /* which can be neither read nor written */
}

int main(int argc, char **argv) {
  reserve_standard_descriptors();
  setlocale(LC_CTYPE, "");          /* for what counts as text; numbers always have a decimal point */
  setvbuf(stderr, NULL, _IOLBF, 0); /* so that the messages of commands in one pipeline do not mix */
  argp_program_version = "gpuprim " GPUPRIM_VERSION;
  argp_err_exit_status = EXIT_USAGE;

  static const struct argp parser = {.options = options,
                                     .parser = parse_option,
                                     .args_doc = "COMMAND [ARGUMENT...]",
                                     .doc = "Expressions, scans and loop kernels on the GPU that gpuprimd "
                                            "owns.\v'gpuprim COMMAND --help' describes a command."};
  struct invocation invocation = {0};
  command_parse(parser, ARGP_IN_ORDER, argc, argv, &invocation, &invocation.connection);
  if (!invocation.command)
    return EXIT_USAGE;

  argv[invocation.position] = (char *)invocation.command->full_name;
  const int status =
      invocation.command->run(argc - invocation.position, argv + invocation.position, &invocation.connection);
  connection_close(&invocation.connection);
  return status;
}
