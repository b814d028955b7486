#include "client/calls/operand.h"

_Static_assert((int)GPUPRIM_MAX_RANK == LAYOUT_RANK, "the wire takes every operand");

gpuprim_status operand_layout(const gpuprim_operand *operand, bool is_output, struct layout *layout) {
  return named_operand_layout(operand, is_output ? "the output" : "the input", layout);
}

gpuprim_status named_operand_layout(const gpuprim_operand *operand, const char *what, struct layout *layout) {
  TRY(need(operand, what));
  if (operand->mistake)
    return FAIL(&last_error, GPUPRIM_INVALID, "%s is no operand: %s", what, operand->mistake);
  if (operand->rank > LAYOUT_RANK)
    return FAIL(&last_error, GPUPRIM_LIMIT, "%s has %u dimensions, and the limit is %d", what, operand->rank,
                LAYOUT_RANK);
  layout->rank = operand->rank;
  memcpy(layout->shape, operand->shape, sizeof layout->shape);
  memcpy(layout->strides, operand->strides, sizeof layout->strides);
  return GPUPRIM_OK;
}

gpuprim_status operand_to_wire(const gpuprim *gpu, const gpuprim_operand *operand, bool is_output, wire_view *wire,
                               struct layout *layout, wire_view *length) {
  TRY(operand_layout(operand, is_output, layout));
  if (gpu->version < 2)
    return FAIL(&last_error, GPUPRIM_UNSUPPORTED, "gpuprimd %s takes no strides", gpu->device.daemon_version);
  TRY(view_to_wire(gpu, &(gpuprim_view){operand->buffer, operand->type, operand->offset, 0},
                   is_output ? "the output's buffer" : "the input's buffer", wire));
  wire->layout = layout;
  return length_to_wire(gpu, &operand->length, length);
}

gpuprim_status length_to_wire(const gpuprim *gpu, const gpuprim_view *given, wire_view *length) {
  if (!view_is_given(given))
    return GPUPRIM_OK;
  const wire_view other = *length;
  TRY(view_to_wire(gpu, given, "the length's buffer", length));
  if (other.type && (other.buffer != length->buffer || other.type != length->type || other.offset != length->offset ||
                     other.count != length->count))
    return FAIL(&last_error, GPUPRIM_INVALID, "a call takes one length, but this one has two that differ");
  return GPUPRIM_OK;
}

gpuprim_status gpuprim_copy_strided_sized(gpuprim *gpu, const gpuprim_operand *from, const gpuprim_operand *to,
                                          const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct copy_body body = {0};
  struct layout layouts[2];
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(operand_to_wire(gpu, from, false, &body.in, &layouts[0], &body.length));
  TRY(operand_to_wire(gpu, to, true, &body.out, &layouts[1], &body.length));
  return call_make(&call, MESSAGE_COPY, &body);
}

gpuprim_status gpuprim_fill_strided_sized(gpuprim *gpu, gpuprim_scalar value, const gpuprim_operand *to,
                                          const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct fill_body body = {.value = value};
  struct layout layout;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(operand_to_wire(gpu, to, true, &body.out, &layout, &body.length));
  return call_make(&call, MESSAGE_FILL, &body);
}

gpuprim_status gpuprim_convert_strided_sized(gpuprim *gpu, const gpuprim_operand *in, const gpuprim_operand *out,
                                             const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct convert_body body = {0};
  struct layout layouts[2];
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(operand_to_wire(gpu, in, false, &body.in, &layouts[0], &body.length));
  TRY(operand_to_wire(gpu, out, true, &body.out, &layouts[1], &body.length));
  return call_make(&call, MESSAGE_CONVERT, &body);
}
