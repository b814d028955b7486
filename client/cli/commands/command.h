/* The commands, and the options that they share. */
#ifndef GPUPRIM_CLI_COMMAND_H
#define GPUPRIM_CLI_COMMAND_H

#include "client/cli/daemon/connection.h"

#include <argp.h>

/* Each takes its own part of the command line, opens the connection when it needs it, and returns the exit status.
 * The caller closes the connection. */
int eval_command(int argc, char **argv, struct connection *connection);
int scan_command(int argc, char **argv, struct connection *connection);
int reduce_command(int argc, char **argv, struct connection *connection);
int group_by_command(int argc, char **argv, struct connection *connection);
int run_command(int argc, char **argv, struct connection *connection);
int put_command(int argc, char **argv, struct connection *connection);
int get_command(int argc, char **argv, struct connection *connection);
int ls_command(int argc, char **argv, struct connection *connection);
int rm_command(int argc, char **argv, struct connection *connection);
int status_command(int argc, char **argv, struct connection *connection);
int top_command(int argc, char **argv, struct connection *connection);
int metrics_command(int argc, char **argv, struct connection *connection);
int doctor_command(int argc, char **argv, struct connection *connection);
int stop_command(int argc, char **argv, struct connection *connection);
int info_command(int argc, char **argv, struct connection *connection);

/* Reads a command's own options and --socket, or exits with a usage error. `request` is the parser's input. */
void command_parse(struct argp parser, unsigned flags, int argc, char **argv, void *request,
                   struct connection *connection);

/* Puts the command's results in place if `ok`, and gives its exit status. */
int command_finish(bool ok);

/* The names in one of the tables of <gpuprim/types.h>, as a string literal with a space before each. */
#define NAMES_IN(TABLE) TABLE(NAME_AFTER_SPACE)
#define NAME_AFTER_SPACE(enumerator, name, ...) " " name

#define OR_A_FUNCTION ", or a function FILE.c[:NAME]"

#define DETERMINISM_OPTION(key)                                                                                        \
  { "determinism", key, "LEVEL", 0, "Require one of:" NAMES_IN(GPUPRIM_DETERMINISMS), 0 }

/* Each exits with a usage error that lists the names, if `name` is not one of them. */
gpuprim_type parse_type(const struct argp_state *state, const char *name);
gpuprim_op parse_op(const struct argp_state *state, const char *name);
gpuprim_transform parse_transform(const struct argp_state *state, const char *name);
gpuprim_determinism parse_determinism(const struct argp_state *state, const char *name);
gpuprim_join_kind parse_join_kind(const struct argp_state *state, const char *name);
gpuprim_policy parse_policy(const struct argp_state *state, const char *name);

/* Of an unsigned type. */
void parse_positive(const struct argp_state *state, const char *option, const char *text, const char *unit,
                    gpuprim_type type, void *number);

/* Says what is wrong and where help is, and exits. */
#define USAGE_ERROR(state, ...) (say(__VA_ARGS__), exit_with_usage(state))
_Noreturn void exit_with_usage(const struct argp_state *state);

#endif
