#include "client/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct gpuprim_kernel {
  struct object object;
  const char *name;
  size_t parameter_count;
  gpuprim_parameter parameters[LIMIT_PARAMETERS];
  gpuprim_extent extents[LIMIT_PARAMETERS][LIMIT_RANK];
  bool out_of_memory;
};

static void clear_signature(struct object *object) {
  const gpuprim_kernel *kernel = (gpuprim_kernel *)object;
  free((char *)kernel->name);
  for (size_t i = 0; i < kernel->parameter_count; i++) {
    free((char *)kernel->parameters[i].name);
    for (size_t k = 0; k < kernel->parameters[i].rank; k++)
      free((char *)kernel->extents[i][k].text);
  }
}

static const char *keep_text(gpuprim_kernel *kernel, wire_text text) {
  const char *copy = strndup(text.data, text.size);
  kernel->out_of_memory |= !copy;
  return copy;
}

static void take_signature(gpuprim *gpu, const union body *event, const struct reply *reply) {
  (void)gpu;
  gpuprim_kernel *kernel = reply->to;
  kernel->name = keep_text(kernel, event->signature.name);
  kernel->parameter_count = event->signature.parameters.count;
  for (size_t i = 0; i < kernel->parameter_count; i++) {
    const wire_parameter *parameter = &event->signature.parameters.items[i];
    kernel->parameters[i] =
        (gpuprim_parameter){keep_text(kernel, parameter->name), parameter->type, (uint32_t)parameter->extents.count,
                            parameter->writable, kernel->extents[i]};
    for (size_t k = 0; k < parameter->extents.count; k++) {
      const wire_extent *extent = &parameter->extents.items[k];
      kernel->extents[i][k] =
          (gpuprim_extent){keep_text(kernel, extent->text), (int32_t)extent->parameter, extent->scale, extent->offset};
    }
  }
}

static gpuprim_status compile(struct call *call, gpuprim_kernel *kernel, const char *source,
                              const gpuprim_kernel_options *options) {
  const struct create_kernel_body body = {.id = kernel->object.id,
                                          .source = text_of(source),
                                          .name = text_of(options->name),
                                          .file_name = text_of(options->file_name)};
  if (body.source.size > call->gpu->device.max_source_bytes)
    return FAIL(&last_error, GPUPRIM_LIMIT, "the source has %zu bytes, and the limit is %" PRIu32, body.source.size,
                call->gpu->device.max_source_bytes);
  TRY(call_ask(call, MESSAGE_CREATE_KERNEL, &body, &(struct reply){MESSAGE_SIGNATURE, take_signature, kernel, 0}));
  return kernel->out_of_memory ? FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for the signature") : GPUPRIM_OK;
}

gpuprim_status gpuprim_kernel_create_sized(gpuprim *gpu, gpuprim_kernel **function, const char *source,
                                           const gpuprim_kernel_options *given, size_t given_size,
                                           const gpuprim_env *env, size_t env_size) {
  TRY(need(function, "the place for the kernel"));
  *function = NULL;
  struct call call;
  gpuprim_kernel_options options;
  struct object *object;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_kernel_options"));
  TRY(need(source, "the source"));
  TRY(object_new(gpu, sizeof **function, clear_signature, &object));
  TRY(object_settle(&call, object, compile(&call, (gpuprim_kernel *)object, source, &options)));
  *function = (gpuprim_kernel *)object;
  return GPUPRIM_OK;
}

gpuprim_status gpuprim_kernel_destroy_sized(gpuprim *gpu, gpuprim_kernel *function, const gpuprim_env *env,
                                            size_t env_size) {
  return object_destroy(gpu, (struct object *)function, env, env_size);
}

const char *gpuprim_kernel_name(const gpuprim_kernel *function) { return function ? function->name : NULL; }
size_t gpuprim_kernel_parameter_count(const gpuprim_kernel *function) {
  return function ? function->parameter_count : 0;
}

const gpuprim_parameter *gpuprim_kernel_parameter(const gpuprim_kernel *function, size_t index) {
  return index < gpuprim_kernel_parameter_count(function) ? &function->parameters[index] : NULL;
}

static gpuprim_status take_arguments(const gpuprim *gpu, const gpuprim_kernel *function, const gpuprim_arg *args,
                                     size_t count, size_t arg_size, wire_arguments *wire) {
  TRY(object_check(gpu, (const struct object *)function, "the kernel"));
  if (count > LIMIT_PARAMETERS)
    return FAIL(&last_error, GPUPRIM_INVALID, "%s takes %zu arguments, not %zu", function->name,
                function->parameter_count, count);
  if (count)
    TRY(need(args, "the array of arguments"));
  wire->count = count;
  for (size_t i = 0; i < count; i++) {
    gpuprim_arg arg;
    TRY(take_options(&arg, sizeof arg, (const char *)args + i * arg_size, arg_size, "gpuprim_arg"));
    wire->items[i] = (wire_argument){.scalar = arg.scalar};
    if (arg.array.buffer)
      TRY(view_to_wire(gpu, &arg.array, "an argument's buffer", &wire->items[i].view));
  }
  return GPUPRIM_OK;
}

static void take_shape(gpuprim *gpu, const union body *event, const struct reply *reply) {
  (void)gpu;
  give_struct(reply->to, reply->size_bytes, event->shape.extents.items, sizeof event->shape.extents.items);
}

gpuprim_status gpuprim_kernel_shape_sized(gpuprim *gpu, gpuprim_kernel *function, const gpuprim_arg *args,
                                          size_t arg_count, size_t arg_size, size_t parameter, uint64_t *shape,
                                          const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct get_shape_body body;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(take_arguments(gpu, function, args, arg_count, arg_size, &body.args));
  TRY(need(shape, "the place for the shape"));
  if (parameter >= function->parameter_count)
    return FAIL(&last_error, GPUPRIM_INVALID, "%s has no parameter %zu", function->name, parameter);
  body.kernel = function->object.id;
  body.parameter = (uint32_t)parameter;
  return call_ask(
      &call, MESSAGE_GET_SHAPE, &body,
      &(struct reply){MESSAGE_SHAPE, take_shape, shape, function->parameters[parameter].rank * sizeof *shape});
}

gpuprim_status gpuprim_launch_sized(gpuprim *gpu, gpuprim_kernel *function, const gpuprim_arg *args, size_t arg_count,
                                    size_t arg_size, const gpuprim_launch_options *given, size_t given_size,
                                    const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct launch_body body = {0};
  gpuprim_launch_options options;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_launch_options"));
  TRY(take_arguments(gpu, function, args, arg_count, arg_size, &body.args));
  body.kernel = function->object.id;
  body.time_limit_ms = options.time_limit_ms;
  return call_make(&call, MESSAGE_LAUNCH, &body);
}
