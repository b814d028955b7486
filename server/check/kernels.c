/* Requests about loop kernels. */
#include "kernels/lang/lang.h"
#include "server/check/check.h"
#include "server/check/mapped_launch.h"
#include "server/objects/buffer.h"
#include "server/objects/programs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static gpuprim_status take_name(wire_text text, const char *what, char name[LIMIT_NAME_BYTES + 1],
                                struct error *error) {
  if (text.size > LIMIT_NAME_BYTES)
    return FAIL(error, GPUPRIM_LIMIT, "%s has %zu bytes, and the limit is %d", what, text.size, LIMIT_NAME_BYTES);
  if (text.size && memchr(text.data, 0, text.size))
    return FAIL(error, GPUPRIM_INVALID, "%s holds a NUL byte", what);
  if (text.size)
    *(char *)mempcpy(name, text.data, text.size) = 0;
  return GPUPRIM_OK;
}

static void send_signature(struct request *request) {
  const struct lang_signature *signature = lang_signature(request->kernel->code);
  struct signature_body body = {
      .name = text_of(signature->name), .parameters.count = signature->parameter_count, .result = signature->result};
  for (uint32_t i = 0; i < signature->parameter_count; i++) {
    const struct lang_parameter *parameter = &signature->parameters[i];
    wire_parameter *sent = &body.parameters.items[i];
    *sent = (wire_parameter){text_of(parameter->name),
                             parameter->type,
                             parameter->writable,
                             {.count = parameter->rank},
                             .needed = parameter->needed && request->stream->session->version >= 2};
    for (uint32_t k = 0; k < parameter->rank; k++) {
      const struct lang_extent *extent = &parameter->extents[k];
      sent->extents.items[k] = (wire_extent){text_of(extent->text), extent->parameter, extent->scale, extent->offset};
    }
  }
  session_reply(request, MESSAGE_SIGNATURE, &body, -1);
}

static gpuprim_status create(struct request *request, const struct create_kernel_body *body, bool function,
                             struct error *error) {
  struct session *session = request->stream->session;
  char name[LIMIT_NAME_BYTES + 1] = "", file_name[LIMIT_NAME_BYTES + 1];
  snprintf(file_name, sizeof file_name, "%s", function ? "function" : "kernel");
  if (session->kernels >= LIMIT_KERNELS)
    return FAIL(error, GPUPRIM_LIMIT, "a connection may have %d kernels and functions", LIMIT_KERNELS);
  TRY(take_name(body->name, "the name", name, error));
  TRY(take_name(body->file_name, "the file's name", file_name, error));
  struct lang_kernel *code;
  TRY((function ? lang_compile_function : lang_compile)(body->source.data, body->source.size,
                                                        body->name.data ? name : NULL, file_name, &code, error));
  return kernel_adopt(session->user, code, body->source.data, body->source.size, &request->kernel, error);
}

static void keep(struct request *request, const struct create_kernel_body *body, const struct request_type *type) {
  struct session *session = request->stream->session;
  session->objects[body->id].kernel = kernel_retain(request->kernel);
  session->kernels++;
  request_weigh(request, body->source.size);
  request->type = type;
}

gpuprim_status check_create_kernel(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type compiles = {.start = request_compile, .finish = send_signature};
  TRY(create(request, &message->body.create_kernel, false, error));
  request->plan.recipe.kernel = request->kernel->code;
  TRY(lang_variant(request->kernel->code, message->header.determinism, NULL, &request->plan.recipe.variant, error));
  keep(request, &message->body.create_kernel, &compiles);
  return GPUPRIM_OK;
}

/* A function becomes a program only as part of a scan. */
gpuprim_status check_create_function(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type parses = {.finish = send_signature};
  const struct create_function_body *given = &message->body.create_function;
  const struct create_kernel_body body = {
      .id = given->id, .source = given->source, .name = given->name, .file_name = given->file_name};
  TRY(create(request, &body, true, error));
  keep(request, &body, &parses);
  return GPUPRIM_OK;
}

static gpuprim_status take_kernel(struct request *request, uint32_t id, const wire_arguments *given,
                                  struct lang_argument arguments[LIMIT_PARAMETERS], struct error *error) {
  struct object object;
  TRY(session_find(request->stream->session, id, OBJECT_KERNEL, &object, error));
  request->kernel = kernel_retain(object.kernel);
  for (size_t i = 0; i < given->count; i++)
    arguments[i] =
        (struct lang_argument){given->items[i].scalar, given->items[i].view.type, given->items[i].view.count};
  return GPUPRIM_OK;
}

static void send_shape(struct request *request) { session_reply(request, MESSAGE_SHAPE, request->block, -1); }

gpuprim_status check_get_shape(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type asks = {.finish = send_shape};
  const struct get_shape_body *body = &message->body.get_shape;
  struct lang_argument arguments[LIMIT_PARAMETERS];
  TRY(take_kernel(request, body->kernel, &body->args, arguments, error));
  const struct lang_signature *signature = lang_signature(request->kernel->code);
  if (body->parameter >= signature->parameter_count)
    return FAIL(error, GPUPRIM_INVALID, "%s has no parameter %u", signature->name, body->parameter);
  TRY(check_block(request, sizeof(struct shape_body), error));
  wire_sizes *extents = &((struct shape_body *)request->block)->extents;
  extents->count = signature->parameters[body->parameter].rank;
  request->type = &asks;
  return lang_shape(request->kernel->code, arguments, body->args.count, body->parameter, extents->items, error);
}

static gpuprim_status check_words(const struct request *request, const struct use *use, const char *name,
                                  struct error *error) {
  if (request->stream->session->queue->backend->device.shares_host_memory || use->begin == use->end ||
      (use->begin % 4 == 0 && (use->end % 4 == 0 || use->end == use->buffer->size_bytes)))
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_UNSUPPORTED,
              "the GPU updates '%s' 4 bytes at a time, which could undo the host's writes beside its view: start and "
              "end the view at multiples of 4 bytes, or use device memory",
              name);
}

static gpuprim_status check_arrays(struct request *request, const wire_arguments *args, struct error *error) {
  const struct lang_parameter *parameters = lang_signature(request->kernel->code)->parameters;
  size_t arrays = 0;
  for (size_t i = 0; i < args->count; i++)
    arrays += args->items[i].view.type != GPUPRIM_NO_TYPE;
  TRY(request_reserve_uses(request, MAX(arrays, mapped_launch_uses(request->kernel)), error));
  for (uint32_t i = 0; i < args->count; i++) {
    struct operand operand;
    if (!args->items[i].view.type)
      continue;
    TRY(check_view(request, &args->items[i].view, parameters[i].writable, parameters[i].name, &operand, error));
    struct use *added = &request->uses[request->use_count - 1];
    added->operand = NULL;
    added->parameter = (uint8_t)i;
    request->operation.loop.on_host |= operand.on_host;
    if (operand.on_host && parameters[i].has_narrow_atomics)
      TRY(check_words(request, added, parameters[i].name, error));
    /* A length is read before anything is written. */
    for (const struct use *use = request->uses; parameters[i].rank && use < added; use++)
      if (parameters[use->parameter].rank && (use->writes || added->writes))
        TRY(check_apart(added, parameters[i].name, use, parameters[use->parameter].name, NULL, error));
  }
  return GPUPRIM_OK;
}

static gpuprim_status find_variant(const struct request *request, const struct message *message,
                                   const wire_sizes *team_size, struct lang_policy policy, uint64_t *variant,
                                   struct error *error) {
  if (team_size->count > 3)
    return FAIL(error, GPUPRIM_INVALID, "a team has at most 3 dimensions");
  for (size_t i = 0; team_size->count && i < 3; i++)
    if (!(policy.team_size[i] = i < team_size->count ? team_size->items[i] : 1))
      return FAIL(error, GPUPRIM_INVALID, "a team needs at least one thread along each dimension");
  return lang_variant(request->kernel->code, message->header.determinism, &policy, variant, error);
}

/* For a body with POLICY_KEYS. */
#define FIND_VARIANT(body, variant)                                                                                    \
  find_variant(request, message, &(body)->team_size,                                                                   \
               (struct lang_policy){{0},                                                                               \
                                    (body)->policy,                                                                    \
                                    (body)->cache_thread_idx,                                                          \
                                    (body)->cache_block_dim,                                                           \
                                    (body)->cache_block_idx,                                                           \
                                    (body)->cache_grid_dim},                                                           \
               variant, error)

gpuprim_status check_launch(struct request *request, const struct message *message, struct error *error) {
  const struct launch_body *body = &message->body.launch;
  struct operation *operation = &request->operation;
  const uint32_t most_ms = request->stream->session->queue->options.kernel_time_limit_ms;
  struct lang_argument arguments[LIMIT_PARAMETERS];
  uint64_t variant;
  TRY(take_kernel(request, body->kernel, &body->args, arguments, error));
  if (body->time_limit_ms > most_ms)
    return FAIL(error, GPUPRIM_LIMIT, "a time limit of %u ms is above the daemon's --kernel-time-limit, %u ms",
                body->time_limit_ms, most_ms);
  operation->kind = OPERATION_LOOP;
  operation->determinism = message->header.determinism ? message->header.determinism : GPUPRIM_RUN_TO_RUN;
  operation->loop.time_limit_ms = body->time_limit_ms ? body->time_limit_ms : most_ms;
  TRY(FIND_VARIANT(body, &variant));
  TRY(lang_rebind(&request->kernel->memo, request->kernel->code, variant, arguments, body->args.count,
                  &operation->loop.launch, error));
  request->block = operation->loop.launch;
  TRY(check_arrays(request, &body->args, error));
  return launch_plan(request, error);
}

static void send_description(struct request *request) {
  const struct backend *backend = request->stream->session->queue->backend;
  const struct program_needs needs = backend->table->describe(request->operation.program);
  const struct description_body body = {needs.registers, needs.shared_bytes, needs.local_bytes, text_of(request->block),
                                        0};
  session_reply(request, MESSAGE_DESCRIPTION, &body, -1);
}

static gpuprim_status write_code(struct request *request, gpuprim_code code, struct error *error) {
  char *text = NULL;
  size_t size_bytes = 0;
  FILE *out = open_memstream(&text, &size_bytes);
  TRY(check_memory(out, error));
  const struct recipe *recipe = &request->plan.recipe;
  const gpuprim_status status =
      lang_emit(recipe->kernel, recipe->variant, code == GPUPRIM_C_CODE ? LANG_C : LANG_CUDA, out, error);
  const bool closed = !fclose(out);
  request->block = text;
  TRY(status);
  TRY(check_memory(closed ? text : NULL, error));
  request_weigh(request, size_bytes);
  if (size_bytes > LIMIT_INLINE_BYTES)
    return FAIL(error, GPUPRIM_LIMIT, "the generated code has %zu bytes, and at most %d can be shown", size_bytes,
                LIMIT_INLINE_BYTES);
  return GPUPRIM_OK;
}

gpuprim_status check_describe(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type describes = {.start = request_compile, .finish = send_description};
  const struct describe_body *body = &message->body.describe;
  struct object object;
  TRY(session_find(request->stream->session, body->kernel, OBJECT_KERNEL, &object, error));
  request->kernel = kernel_retain(object.kernel);
  request->plan.recipe.kernel = request->kernel->code;
  TRY(FIND_VARIANT(body, &request->plan.recipe.variant));
  if (body->code)
    TRY(write_code(request, body->code, error));
  request->type = &describes;
  return GPUPRIM_OK;
}
