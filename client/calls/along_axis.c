/* The primitives that take operands with three axes. */
#include "client/calls/operand.h"

/* An operand's length is refused unless there is a `length` to take it. */
static gpuprim_status take(const gpuprim *gpu, const gpuprim_operand *operand, const char *what, bool is_output,
                           wire_view *wire, struct layout *layout, wire_view *length) {
  TRY(named_operand_layout(operand, what, layout));
  if (!length && view_is_given(&operand->length))
    return FAIL(&last_error, GPUPRIM_UNSUPPORTED, "%s has a length, which only a flat view may have here", what);
  return operand_to_wire(gpu, operand, is_output, wire, layout, length ? length : &(wire_view){0});
}

#define TAKE(key, is_output, number, length)                                                                           \
  TRY(take(gpu, key, "`" #key "`", is_output, &body.key, &layouts[number], length))
#define SEND(NAME, name, ...)                                                                                          \
  struct call call;                                                                                                    \
  struct name##_body body = {0};                                                                                       \
  struct layout layouts[3];                                                                                            \
  TRY(call_begin(&call, gpu, env, env_size));                                                                          \
  TAKE(in, false, 0, NULL);                                                                                            \
  TAKE(out, true, 1, NULL);                                                                                            \
  __VA_ARGS__;                                                                                                         \
  return call_make(&call, MESSAGE_##NAME, &body)

gpuprim_status gpuprim_argmin_strided_sized(gpuprim *gpu, const gpuprim_operand *in, const gpuprim_operand *out,
                                            const gpuprim_env *env, size_t env_size) {
  SEND(ARGMIN, argmin, );
}

gpuprim_status gpuprim_argmax_strided_sized(gpuprim *gpu, const gpuprim_operand *in, const gpuprim_operand *out,
                                            const gpuprim_env *env, size_t env_size) {
  SEND(ARGMAX, argmax, );
}

gpuprim_status gpuprim_gather_strided_sized(gpuprim *gpu, const gpuprim_operand *in, const gpuprim_operand *indices,
                                            const gpuprim_operand *out, const gpuprim_env *env, size_t env_size) {
  SEND(GATHER, gather, TAKE(indices, false, 2, &body.length));
}

gpuprim_status gpuprim_scatter_strided_sized(gpuprim *gpu, const gpuprim_operand *in, const gpuprim_operand *indices,
                                             const gpuprim_operand *out, const gpuprim_env *env, size_t env_size) {
  SEND(SCATTER, scatter, TAKE(indices, false, 2, NULL));
}
