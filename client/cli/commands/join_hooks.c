#include "client/cli/commands/join_hooks.h"

#include "client/cli/common/message.h"

#include <inttypes.h>

static bool has_right_indices(const struct job *job) {
  return job->settings.how == GPUPRIM_INNER_JOIN || job->settings.how == GPUPRIM_LEFT_JOIN;
}

/* In a table, each row is one key. */
static bool find_width(const struct array *array, uint64_t *width) {
  char text[SHAPE_TEXT_BYTES];
  *width = array->shape.rank == 2 ? array->shape.extents[1] : 1;
  if (array->uneven_line)
    return FAILURE("%s:%" PRIu64 ": this line holds another count of numbers than those before it, but each is one key",
                   array->file.name, array->uneven_line);
  return (array->shape.rank <= 2 && *width) ||
         FAILURE("%s has the shape %s, but keys are a flat array or the rows of a table", array->file.name,
                 shape_format(&array->shape, text));
}

bool join_inspect(struct job *job) {
  const struct array *left = &job->in.array, *right = &job->side.array;
  uint64_t left_width, right_width;
  if (job->paths[ROLE_SIDE_OUT] && !has_right_indices(job))
    return FAILURE("a semi or an anti join has no right indices for --right-out");
  if (!find_width(left, &left_width) || !find_width(right, &right_width))
    return false;
  job->settings.width = left->count ? left_width : right_width;
  return !right->count || right_width == job->settings.width ||
         FAILURE("a key in %s is %" PRIu64 " numbers, and one in %s is %" PRIu64 ": in a table, each row is one key",
                 left->file.name, left_width, right->file.name, right_width);
}

static bool give_one_type(struct job *job) {
  gpuprim_type type;
  return job_common_type(job, &job->side.array, &job->views[ROLE_SIDE], &type) && job_bring_near(job, ROLE_IN, type) &&
         job_bring_near(job, ROLE_SIDE, type);
}

/* A join into no room. */
static bool count_results(const struct job *job, uint64_t *count) {
  struct job trial = *job;
  gpuprim_view *views = trial.views;
  if (!connection_allocate(job->connection, GPUPRIM_HOST_MEMORY, GPUPRIM_I64, 1, &views[ROLE_COUNT]))
    return false;
  views[ROLE_OUT] = (gpuprim_view){views[ROLE_COUNT].buffer, GPUPRIM_I64, .count = 0};
  if (has_right_indices(job))
    views[ROLE_SIDE_OUT] = views[ROLE_OUT];
  trial.settings.truncate = true;
  if (!succeeded(job_call(&trial)))
    return false;
  *count = *(const uint64_t *)gpuprim_buffer_data(views[ROLE_COUNT].buffer);
  return true;
}

/* Writes both sides' indices to the output, as a table with a row for each pair. */
static bool join_into_table(struct job *job, uint64_t count) {
  gpuprim_view *views = job->views, both;
  if (!job_open(job, GPUPRIM_I64, (struct shape){2, {count, 2}}) ||
      !connection_allocate(job->connection, GPUPRIM_DEVICE_MEMORY, views[ROLE_OUT].type, 2 * count, &both))
    return false;
  struct job apart = *job;
  apart.views[ROLE_OUT] = (gpuprim_view){both.buffer, both.type, 0, count};
  apart.views[ROLE_SIDE_OUT] = (gpuprim_view){both.buffer, both.type, count, count};
  views[ROLE_COUNT] = (gpuprim_view){0}; /* or it would make the output flat */
  const gpuprim_operand rows = gpuprim_operand_transpose(gpuprim_operand_of(both, 2, (uint64_t[]){2, count}), 0, 1);
  return succeeded(job_call(&apart)) &&
         succeeded(gpuprim_convert_strided(job->connection->gpu, rows,
                                           gpuprim_operand_of(views[ROLE_OUT], 2, job->shape.extents), NULL));
}

bool join_run(struct job *job) {
  uint64_t count;
  if (!give_one_type(job) || !count_results(job, &count))
    return false;
  const bool has_run = has_right_indices(job) && !job->paths[ROLE_SIDE_OUT]
                           ? join_into_table(job, count)
                           : job_open(job, GPUPRIM_I64, flat(count)) && succeeded(job_call(job));
  return has_run || FAILURE("the join has %" PRIu64 " results, and none was written", count);
}

bool isin_run(struct job *job) {
  return give_one_type(job) && job_open(job, GPUPRIM_BOOL, job->in.array.shape) && succeeded(job_call(job));
}
