/* The primitives on files. What would make the daemon refuse is checked here too, where the files have names. */
#include "client/cli/commands/primitives.h"

#include "client/cli/commands/command.h"
#include "client/cli/commands/primitive_job.h"
#include "client/cli/common/message.h"

#include <inttypes.h>

/* All but the last axis. */
static struct shape outer_shape(struct shape shape) {
  shape.rank--;
  return shape;
}

static bool same_shape(struct shape one, struct shape other) {
  return one.rank == other.rank && !memcmp(one.extents, other.extents, one.rank * sizeof *one.extents);
}

static bool misfit(const struct array *side, const struct array *in, const char *advice) {
  char side_text[SHAPE_TEXT_BYTES], in_text[SHAPE_TEXT_BYTES];
  return FAILURE("%s has the shape %s, and %s has %s: %s", side->file.name, shape_format(&side->shape, side_text),
                 in->file.name, shape_format(&in->shape, in_text), advice);
}

bool has_one_for_each(const struct array *side, const struct array *in) {
  return (side->count == in->count &&
          (side->shape.rank < 2 || in->shape.rank < 2 || same_shape(side->shape, in->shape))) ||
         misfit(side, in, "give one entry for each element");
}

static bool read_source(struct job *job, struct source *source, const char *path, struct wanted wanted) {
  const struct array *array = &source->array;
  if (!operand_read(job->connection, &source->array, path, wanted))
    return false;
  const bool by_rows = job->by_rows && array->shape.rank;
  source->shape = by_rows ? array->shape : flat(array->count);
  if (by_rows && array->uneven_line)
    return FAILURE("%s:%" PRIu64 ": this line holds another count of numbers than those before it, but --rows needs a "
                   "table",
                   array->file.name, array->uneven_line);
  return source == &job->in || same_shape(outer_shape(source->shape), outer_shape(job->in.shape)) ||
         misfit(array, &job->in.array, "give one row for each row");
}

static bool read_side(struct job *job) {
  const struct primitive_view *rule = &job->rules[ROLE_SIDE];
  const struct array *array = &job->side.array;
  char option[32];
  snprintf(option, sizeof option, "--%s", option_name(rule));
  const struct wanted wanted = {.option = option, .text_type = rule->integers ? GPUPRIM_I64 : 0};
  if (!read_source(job, &job->side, job->paths[ROLE_SIDE], wanted))
    return false;
  if (rule->integers && (gpuprim_type_class(array->type) == GPUPRIM_FLOATING || array->type == GPUPRIM_BOOL))
    return FAILURE("%s holds %s, but %s are integers", array->file.name, gpuprim_type_name(array->type), rule->key);
  return rule->count != ROLE_IN || has_one_for_each(array, &job->in.array);
}

static bool read_inputs(struct job *job) {
  const struct primitive_hook *hook = &primitive_hooks[job->kind];
  const bool has_side = job->paths[ROLE_SIDE], has_into = job->into_path;
  if (!read_source(job, &job->in, job->paths[ROLE_IN], (struct wanted){.type = job->in_type}) ||
      (has_side && !read_side(job)) ||
      (has_into && !read_source(job, &job->into, job->into_path, (struct wanted){.option = "--into"})) ||
      (hook->inspect && !hook->inspect(job)))
    return false;
  const struct shape outer = outer_shape(job->in.shape);
  job->settings.rows = shape_count(&outer);
  return (!has_side || operand_view(job->connection, &job->side.array, &job->views[ROLE_SIDE])) &&
         (!has_into || operand_view(job->connection, &job->into.array, &job->into_view)) &&
         operand_view(job->connection, &job->in.array, &job->views[ROLE_IN]);
}

static bool open_output(struct job *job, enum role role, gpuprim_type type) {
  return !job->paths[role] || (result_open(&job->results[role], job->connection, job->paths[role], type) &&
                               result_allocate(&job->results[role], shape_count(&job->shape), &job->views[role]));
}

static gpuprim_type usual_type(const struct job *job, enum role role) {
  const struct primitive_view *rule = &job->rules[role];
  return rule->indexes || rule->counts ? GPUPRIM_I64 : job->views[rule->type ? rule->type : ROLE_IN].type;
}

static struct shape usual_shape(const struct job *job) {
  const bool follows_side = job->rules[ROLE_OUT].count == ROLE_SIDE || job->rules[ROLE_SIDE].count == ROLE_OUT;
  const struct source *model = follows_side ? &job->side : &job->in;
  return job->rules[ROLE_OUT].one_per_row         ? outer_shape(model->shape)
         : primitive_commands[job->kind].flattens ? model->shape
                                                  : model->array.shape;
}

bool job_open(struct job *job, gpuprim_type type, struct shape shape) {
  job->shape = shape;
  if (shape_count(&shape) == UINT64_MAX)
    return FAILURE("the result of %s would have too many elements", job->in.array.file.name);
  return open_output(job, ROLE_OUT, job->out_type ? job->out_type : type) &&
         open_output(job, ROLE_SIDE_OUT, usual_type(job, ROLE_SIDE_OUT)) &&
         (!job->rules[ROLE_COUNT].key ||
          connection_allocate(job->connection, GPUPRIM_HOST_MEMORY, GPUPRIM_U64, 1, &job->views[ROLE_COUNT]));
}

bool job_bring_near(struct job *job, enum role role, gpuprim_type type) {
  const gpuprim_view far = job->views[role];
  return (type == far.type && !gpuprim_buffer_data(far.buffer)) ||
         (connection_allocate(job->connection, GPUPRIM_DEVICE_MEMORY, type, far.count, &job->views[role]) &&
          succeeded(gpuprim_convert(job->connection->gpu, far, job->views[role], NULL, NULL)));
}

typedef gpuprim_extreme_options gpuprim_argmin_options, gpuprim_argmax_options;

#define ARGUMENT_NEEDED(type, key, role, ...) job->views[ROLE_##role],
#define ARGUMENT_OPTIONAL(...)
#define ARGUMENT_SETTING(...)
#define OPTION_NEEDED(...)
#define OPTION_OPTIONAL(type, key, role, ...) .key = job->views[ROLE_##role],
#define OPTION_SETTING(type, key, help) .key = job->settings.key,
#define CALL(NAME, name, version)                                                                                      \
  case PRIMITIVE_##NAME:                                                                                               \
    return gpuprim_##name(job->connection->gpu,                                                                        \
                          NAME##_KEYS(BY_NEED, ARGUMENT) & (gpuprim_##name##_options){NAME##_KEYS(BY_NEED, OPTION)},   \
                          NULL);

gpuprim_status job_call(const struct job *job) {
  switch (job->kind) {
    PRIMITIVES(CALL)
  default:
    return GPUPRIM_UNSUPPORTED;
  }
}

static bool run(struct job *job) {
  EACH_ROLE (role)
    if (job->rules[role].out_of_order && !job_bring_near(job, role, job->views[role].type))
      return false;
  if (primitive_hooks[job->kind].run)
    return primitive_hooks[job->kind].run(job);
  return job_open(job, usual_type(job, ROLE_OUT), usual_shape(job)) && succeeded(job_call(job));
}

static bool write_output(struct job *job, enum role role) {
  gpuprim_view view = job->views[role];
  if (job->views[ROLE_COUNT].buffer)
    job->shape = flat(view.count = *(const uint64_t *)gpuprim_buffer_data(job->views[ROLE_COUNT].buffer));
  return !view.buffer || result_write(&job->results[role], view, &job->shape);
}

static int command(enum primitive_kind kind, int argc, char **argv, struct connection *connection) {
  struct job job = {.kind = kind, .rules = primitive_views[kind], .connection = connection};
  job_parse(&job, argc, argv);
  const int status = command_finish(read_inputs(&job) && run(&job) && write_output(&job, ROLE_OUT) &&
                                    write_output(&job, ROLE_SIDE_OUT));
  array_free(&job.in.array);
  array_free(&job.side.array);
  array_free(&job.into.array);
  return status;
}

#define DEFINE_COMMAND(NAME, name, version)                                                                            \
  int name##_command(int argc, char **argv, struct connection *connection) {                                           \
    return command(PRIMITIVE_##NAME, argc, argv, connection);                                                          \
  }
PRIMITIVES(DEFINE_COMMAND)
