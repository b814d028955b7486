#include "server/queue/prepare.h"

#include "kernels/expression/evaluation.h"
#include "kernels/lang/lang.h"
#include "kernels/primitive.h"
#include "server/objects/buffer.h"
#include "server/queue/queue.h"
#include "server/queue/session.h"

bool buffer_start_on_device(struct request *maker) {
  struct buffer *buffer = maker->uses->buffer;
  bool zeroed = true;
  if (buffer->size_bytes && !request_allocate(maker, buffer->size_bytes, &buffer->allocation, &zeroed))
    return false;
  buffer->has_memory = true;
  buffer->needs_zeros = !zeroed;
  return true;
}

/* An output's elements are distinct, so if they are as large as the buffer they are all of it, whatever the strides.
 * Zeroing after a refused launch starts at the first, which must therefore be the lowest. */
static bool evaluation_fills(const struct evaluation *evaluation, const struct use *use) {
  const struct evaluated *output = (const struct evaluated *)use->operand;
  const uint8_t code = evaluation->expression->ports[output - evaluation->operands].code;
  return (code == GPUPRIM_STEP_STORE || code == GPUPRIM_STEP_LINE_STORE) && !evaluation->length.type &&
         operand_bytes(use->operand) == use->buffer->size_bytes && !evaluation_lead(evaluation, output);
}

/* A loop kernel may fail, or leave elements out, a scan's offsets may be wrong, a length may be short, and strides may
 * skip elements between a use's bounds. */
static bool overwrites(const struct request *request, const struct use *use) {
  const struct operation *operation = &request->operation;
  if (operation->kind == OPERATION_LOOP || operation->kind == OPERATION_GROUP ||
      (operation->kind == OPERATION_SCAN && (operation->scan.offsets.type || operation->scan.length_from.type)) ||
      (operation->kind == OPERATION_STRIDED && operation->strided.length.type) || !use->writes ||
      use->end - use->begin < use->buffer->size_bytes || use->operand->layout)
    return false;
  if (operation->kind == OPERATION_PRIMITIVE && !primitive_fills(operation, use->operand))
    return false;
  if (operation->kind == OPERATION_EVALUATE && !evaluation_fills(operation->evaluation, use))
    return false;
  for (const struct use *other = request->uses; other < request->uses + request->use_count; other++)
    if (other != use && other->buffer == use->buffer)
      return false;
  return true;
}

static bool zero_first(struct request *request, struct buffer *buffer) {
  struct request *fill = request_new(request->stream);
  if (!fill)
    return request_fail_for_memory(request);
  fill->timed = request->timed;
  fill->pool = pool_retain(request->pool);
  buffer->references++;
  fill->uses[fill->use_count++] =
      (struct use){.buffer = buffer, .end = buffer->size_bytes, .operand = &fill->operation.out, .writes = true};
  fill->operation = (struct operation){.kind = OPERATION_FILL,
                                       .determinism = GPUPRIM_GPU_TO_GPU,
                                       .out = {.count = buffer->size_bytes, .type = GPUPRIM_U8}};
  struct error error;
  if (request_plan(fill, &error))
    request_fail(fill, &error);
  stream_imply(request->stream, fill);
  return false;
}

bool buffers_prepare(struct request *request) {
  const struct use *end = request->uses + request->use_count;
  bool any_new = false;
  for (const struct use *use = request->uses; use < end; use++) {
    struct buffer *buffer = use->buffer;
    const struct request *owner = buffer->first_writer ? buffer->first_writer : buffer->maker;
    if (owner && owner->stream != request->stream)
      return stream_park(request->stream, &owner->stream->waiters);
    if (!buffer->has_memory) {
      struct error error;
      error_set(&error, GPUPRIM_DEPENDENCY, "buffer %u has no memory: its creation failed or was skipped", buffer->id);
      return request_fail(request, &error);
    }
    if (buffer->needs_zeros && !overwrites(request, use))
      return zero_first(request, buffer);
    any_new |= buffer->needs_zeros;
  }
  for (const struct use *use = request->uses; any_new && use < end; use++)
    if (use->buffer->needs_zeros) {
      use->buffer->needs_zeros = false;
      use->buffer->first_writer = request;
    }
  return true;
}

static __attribute__((noinline)) void place_any(struct request *request, const struct use *use, char *address) {
  struct operation *operation = &request->operation;
  if (!use->operand) {
    lang_place(operation->loop.launch, use->parameter, address);
    return;
  }
  const struct layout *layout = use->operand->layout;
  uint64_t lead = layout ? layout_lead(layout) : 0;
  if (operation->kind == OPERATION_EVALUATE && use->operand != &operation->evaluation->length)
    lead = evaluation_lead(operation->evaluation, (const struct evaluated *)use->operand);
  use->operand->address = lead ? address + lead * type_bytes(use->operand->type) : address;
}

static inline void place(struct request *request, const struct use *use) {
  char *address = use->begin < use->end ? (char *)buffer_address(use->buffer) + use->begin : NULL;
  if (use->operand && !use->operand->layout && request->operation.kind != OPERATION_EVALUATE)
    use->operand->address = address;
  else
    place_any(request, use, address);
}

bool request_prepare_at_once(struct request *request) {
  for (const struct use *use = request->uses, *end = use + request->use_count; use < end; use++) {
    if (!buffer_is_ready(use->buffer))
      return false;
    place(request, use);
  }
  return true;
}

bool request_prepare(struct request *request) {
  bool zeroed;
  if (request->plan.needs_program && !request_compile(request))
    return false;
  if (request->plan.gains_by_program && !request->plan.needs_program && !request->plan.merged_ns &&
      !request_find_hot_program(request))
    return false;
  if (request->plan.scratch_bytes && !request->scratch.address &&
      !request_allocate(request, request->plan.scratch_bytes, &request->scratch, &zeroed))
    return false;
  if (!buffers_prepare(request))
    return false;
  request->operation.scratch = request->scratch.address;
  request->operation.scratch_bytes = request->scratch.size_bytes;
  for (const struct use *use = request->uses; use < request->uses + request->use_count; use++) {
    place(request, use);
    if (use->operand)
      use->operand->is_new = use->buffer->first_writer == request;
  }
  return true;
}

const struct request_type running_request = {.start = request_prepare, .runs = true};

gpuprim_status request_plan(struct request *request, struct error *error) {
  struct backend *backend = request->stream->session->queue->backend;
  request->type = &running_request;
  return backend->table->plan(backend, &request->operation, &request->plan, error);
}
