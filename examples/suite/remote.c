/* Problems on a daemon. */
#include "examples/suite/suite.h"

#include <stdio.h>
#include <stdlib.h>

static bool fine(struct remote *remote, gpuprim_status status) {
  remote->status = status;
  if (status != GPUPRIM_OK)
    snprintf(remote->message, sizeof remote->message, "%s", gpuprim_last_error());
  return status == GPUPRIM_OK;
}

static bool add_argument(struct remote *remote, const struct value *value, gpuprim_arg *arg) {
  if (!value->count) {
    arg->scalar = value->type == GPUPRIM_F64 ? gpuprim_float(value->initial.f) : gpuprim_int(value->initial.n);
    return true;
  }
  gpuprim_buffer *buffer;
  if (!fine(remote, gpuprim_buffer_create(remote->gpu, &buffer, value_bytes(value), NULL, NULL)))
    return false;
  arg->array = gpuprim_buffer_view(buffer, value->type);
  return value->written || fine(remote, gpuprim_write(remote->gpu, value->initial.p, arg->array, NULL));
}

bool remote_open(struct remote *remote) {
  const struct exercise *exercise = &exercises[remote->problem->id];
  const gpuprim_env env = {.determinism = remote->determinism};
  for (size_t i = 0; i < (exercise->kernels[0] ? SUITE_MOST_KERNELS : 1); i++) {
    const gpuprim_kernel_options options = {.name = exercise->kernels[i], .file_name = exercise->name};
    if (!fine(remote, gpuprim_kernel_create(remote->gpu, &remote->kernels[i], exercise->source, &options, &env)))
      return false;
  }
  for (size_t i = 0; i < remote->problem->count; i++)
    if (!add_argument(remote, &remote->problem->values[i], &remote->args[i]))
      return false;
  return true;
}

static bool launch(struct remote *remote, size_t which) {
  gpuprim_kernel *function = remote->kernels[which];
  const gpuprim_env later = {.determinism = remote->determinism, .nosync = true};
  return fine(remote, gpuprim_launch(remote->gpu, function, remote->args, gpuprim_kernel_parameter_count(function),
                                     &remote->options, &later));
}

bool remote_queue(struct remote *remote) {
  if (remote->problem->id != SUITE_index_list)
    return launch(remote, 0);
  const gpuprim_view rank = remote->args[2].array;
  return launch(remote, 0) &&
         fine(remote, gpuprim_scan(remote->gpu, rank, rank, NULL, &(gpuprim_env){.nosync = true})) && launch(remote, 1);
}

bool remote_wait(struct remote *remote) { return fine(remote, gpuprim_wait(remote->gpu, NULL, GPUPRIM_FOREVER)); }

bool remote_check(struct remote *remote, bool exact) {
  const struct problem *problem = remote->problem;
  bool right = true;
  for (size_t i = 0; right && i < problem->count; i++)
    if (problem->values[i].written)
      right = fine(remote, gpuprim_write(remote->gpu, problem->values[i].initial.p, remote->args[i].array, NULL));
  right = right && remote_queue(remote) && remote_wait(remote);
  for (size_t i = 0; right && i < problem->count; i++)
    if (problem->values[i].written) {
      void *got = value_allocate(&problem->values[i]);
      right = fine(remote, gpuprim_read(remote->gpu, remote->args[i].array, got, NULL)) &&
              problem_agrees(problem, i, got, exact, remote->message, sizeof remote->message);
      free(got);
    }
  return right;
}
