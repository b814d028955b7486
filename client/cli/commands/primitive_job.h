/* A primitive's command. Its options, its files and the shape of its result follow from its row in
 * proto/primitives.h, and the few that need more have a hook. */
#ifndef GPUPRIM_CLIENT_CLI_COMMANDS_PRIMITIVE_JOB_H
#define GPUPRIM_CLIENT_CLI_COMMANDS_PRIMITIVE_JOB_H

#include "client/cli/daemon/operand.h"
#include "proto/primitives.h"

#include <argp.h>

struct source {
  struct array array;
  struct shape shape; /* the array's with --rows, and else flat */
};

struct job {
  enum primitive_kind kind;
  const struct primitive_view *rules; /* by role, as `paths` and `views` are */
  struct connection *connection;

  const char *paths[ROLE_END], *into_path; /* NULL if not given */
  struct primitive_settings settings;
  bool by_rows, has_size;
  uint64_t size; /* of the result, where an option gives it */
  gpuprim_type in_type, out_type;

  struct source in, side, into; /* the result starts as a copy of `into` */
  gpuprim_view views[ROLE_END], into_view;
  struct result results[ROLE_END];
  struct shape shape; /* of the results */
};

/* Each member may be NULL. */
struct primitive_hook {
  const struct argp *options;       /* beside the row's; its input is the job */
  bool (*inspect)(struct job *job); /* once the files are read */
  bool (*run)(struct job *job);     /* instead of job_open and job_call */
};

extern const struct primitive_hook primitive_hooks[PRIMITIVE_KINDS];
extern const struct primitive_command primitive_commands[PRIMITIVE_KINDS];

/* Exits on wrong usage. */
void job_parse(struct job *job, int argc, char **argv);
uint64_t parse_count(const struct argp_state *state, const char *option, const char *text);

/* A flat array goes with any shape of its count. */
bool has_one_for_each(const struct array *side, const struct array *in);

/* Makes the outputs. --out-type overrules `type`. */
bool job_open(struct job *job, gpuprim_type type, struct shape shape);
gpuprim_status job_call(const struct job *job);

/* Moves an input to the device, if it is not there with that type. */
bool job_bring_near(struct job *job, enum role role, gpuprim_type type);

/* A type that holds every element of the input and of another array. Between i64 and u64, their values decide. */
bool job_common_type(struct job *job, struct array *other, const gpuprim_view *other_view, gpuprim_type *type);

static inline const char *option_name(const struct primitive_view *view) {
  return view->option ? view->option : view->key;
}

static inline struct shape flat(uint64_t count) { return (struct shape){1, {count}}; }

#endif
