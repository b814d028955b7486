/* The primitives' calls, made from the rows of proto/primitives.h. The compiler holds them against the public header.
 */
#include "client/calls/buffer.h"

#include <gpuprim/joins.h>
#include <gpuprim/primitives.h>
#include <inttypes.h>

typedef gpuprim_extreme_options gpuprim_argmin_options, gpuprim_argmax_options;

static gpuprim_status take_view(const gpuprim *gpu, const gpuprim_view *view, const char *what, wire_view *wire) {
  return view->buffer || view->type || view->offset || view->count ? view_to_wire(gpu, view, what, wire) : GPUPRIM_OK;
}

static gpuprim_status need_kind(const gpuprim_scalar *scalar, const char *name) {
  return !scalar || scalar->kind || !scalar->as.u
             ? GPUPRIM_OK
             : FAIL(&last_error, GPUPRIM_INVALID,
                    "`%s` has a value but no kind: make it with gpuprim_int or gpuprim_float", name);
}

static size_t later(size_t offset, size_t other) { return offset > other ? offset : other; }

#define PARAMETER_NEEDED(type, key, ...) gpuprim_##type key,
#define PARAMETER_OPTIONAL(...)
#define PARAMETER_SETTING(...)

/* What follows the last option is reserved. */
#define END_NEEDED(...)
#define END_OPTIONAL(type, key, ...) end = later(end, offsetof(__typeof__(taken), key) + sizeof taken.key);
#define END_SETTING END_OPTIONAL

#define TAKE_NEEDED(type, key, ...) TRY(type##_to_wire(gpu, &(key), "the buffer of `" #key "`", &body.key));
#define TAKE_OPTIONAL(type, key, ...) TRY(take_##type(gpu, &taken.key, "the buffer of `" #key "`", &body.key));
#define TAKE_SETTING(type, key, ...)                                                                                   \
  TRY(need_kind(_Generic(taken.key, gpuprim_scalar : &taken.key, default : NULL), #key));                              \
  body.key = taken.key;

#define DEFINE_CALL(NAME, name, version)                                                                               \
  gpuprim_status gpuprim_##name##_sized(gpuprim *gpu,                                                                  \
                                        NAME##_KEYS(BY_NEED, PARAMETER) const gpuprim_##name##_options *options,       \
                                        size_t options_size, const gpuprim_env *env, size_t env_size) {                \
    struct call call;                                                                                                  \
    gpuprim_##name##_options taken;                                                                                    \
    struct name##_body body = {0};                                                                                     \
    size_t end = 0;                                                                                                    \
    TRY(call_begin(&call, gpu, env, env_size));                                                                        \
    TRY(take_options(&taken, sizeof taken, options, options_size, "the options"));                                     \
    NAME##_KEYS(BY_NEED, END) TRY(check_reserved((char *)&taken + end, sizeof taken - end, "the options"));            \
    NAME##_KEYS(BY_NEED, TAKE) return call_make(&call, MESSAGE_##NAME, &body);                                         \
  }

PRIMITIVES(DEFINE_CALL)

/* A stable sort by each key in turn, from the least important. */
gpuprim_status gpuprim_argsort_by_sized(gpuprim *gpu, const gpuprim_sort_key *keys, size_t key_count, gpuprim_view out,
                                        const gpuprim_argsort_by_options *options, size_t options_size,
                                        const gpuprim_env *env, size_t env_size) {
  struct call call;
  gpuprim_argsort_by_options taken;
  struct argsort_body body = {0};
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(take_options(&taken, sizeof taken, options, options_size, "the options"));
  if (!keys || !key_count)
    return FAIL(&last_error, GPUPRIM_INVALID, "there is no key to sort by");
  TRY(view_to_wire(gpu, &out, "the buffer of `out`", &body.out));
  TRY(take_view(gpu, &taken.length, "the buffer of `length`", &body.length));
  body.rows = taken.rows;
  for (size_t key = 0; key < key_count; key++) {
    TRY(view_to_wire(gpu, &keys[key].view, "the buffer of a key", &body.in));
    if (keys[key].view.count != out.count)
      return FAIL(&last_error, GPUPRIM_INVALID, "keys[%zu] has %" PRIu64 " elements, but `out` has %" PRIu64, key,
                  keys[key].view.count, out.count);
  }
  for (size_t key = key_count; key--; body.order = body.out) {
    TRY(view_to_wire(gpu, &keys[key].view, "the buffer of a key", &body.in));
    body.descending = keys[key].descending;
    TRY(call_send(&call, MESSAGE_ARGSORT, &body, NULL));
  }
  return call_end(&call);
}
