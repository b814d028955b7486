/* What the commands `join` and `isin` do beyond their rows. These are members of their struct primitive_hook. */
#ifndef GPUPRIM_CLIENT_CLI_COMMANDS_JOIN_HOOKS_H
#define GPUPRIM_CLIENT_CLI_COMMANDS_JOIN_HOOKS_H

#include "client/cli/commands/primitive_job.h"

bool join_inspect(struct job *job);
bool join_run(struct job *job);
bool isin_run(struct job *job);

#endif
