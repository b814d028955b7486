/* Scans and reductions: every front end becomes one `struct scan`. */
#include "kernels/scan.h"
#include "kernels/lang/lang.h"
#include "kernels/scalar.h"
#include "server/check/check.h"
#include "server/objects/programs.h"

#include <inttypes.h>

_Static_assert(sizeof(struct scan_body) == sizeof(struct reduce_body), "a reduction is read as a scan");

static gpuprim_status check_either(bool one, bool other, const char *both, struct error *error) {
  return one && other ? FAIL(error, GPUPRIM_INVALID, "%s exclude each other", both) : GPUPRIM_OK;
}

/* That of the key "shape", or else of the input, or else of a scan's output. */
static const uint64_t *shape_of(const struct scan *scan, const struct scan_body *body, uint64_t *rank) {
  const struct layout *layout = body->in.layout || scan->reduces ? body->in.layout : body->out.layout;
  *rank = body->shape.count ? body->shape.count : layout && layout->rank ? layout->rank : 1;
  return body->shape.count ? body->shape.items : *rank > 1 ? layout->shape : &body->in.count;
}

static gpuprim_status check_shape(struct scan *scan, const struct scan_body *body, struct error *error) {
  uint64_t rank;
  const uint64_t *shape = shape_of(scan, body, &rank);
  if (body->axis >= rank)
    return FAIL(error, GPUPRIM_INVALID, "there is no axis %u in an array of rank %" PRIu64, body->axis, rank);
  scan->outer = scan->inner = 1;
  scan->length = body->in.count;
  if (shape == &body->in.count)
    return GPUPRIM_OK;
  bool overflows = false;
  for (uint32_t i = 0; i < rank; i++) {
    uint64_t *side = i < body->axis ? &scan->outer : &scan->inner;
    overflows |= i != body->axis && __builtin_mul_overflow(*side, shape[i], side);
  }
  scan->length = shape[body->axis];
  uint64_t count;
  if (overflows || __builtin_mul_overflow(scan->outer, scan->inner, &count) ||
      __builtin_mul_overflow(count, scan->length, &count))
    return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the shape's product overflows");
  if (count != body->in.count)
    return FAIL(error, GPUPRIM_INVALID, "the shape has %" PRIu64 " elements, but the input has %" PRIu64, count,
                body->in.count);
  return GPUPRIM_OK;
}

/* A view that is read beside the input, if it is present. The output is the request's second use. */
static gpuprim_status check_side_view(struct request *request, const wire_view *view, const char *what,
                                      struct operand *operand, struct error *error) {
  if (!view->type)
    return GPUPRIM_OK;
  TRY(check_view(request, view, false, what, operand, error));
  return check_apart(&request->uses[1], "the output", &request->uses[request->use_count - 1], what, NULL, error);
}

static bool is_integer(gpuprim_type type) {
  return gpuprim_type_class(type) == GPUPRIM_SIGNED || gpuprim_type_class(type) == GPUPRIM_UNSIGNED;
}

static gpuprim_status check_cut(struct request *request, const struct scan_body *body, struct error *error) {
  const wire_view *length = &body->length;
  if (!length->type)
    return GPUPRIM_OK;
  const bool has_axes = (body->in.layout && body->in.layout->rank > 1) ||
                        (!request->operation.scan.reduces && body->out.layout && body->out.layout->rank > 1);
  TRY(check_either(true, body->shape.count || has_axes, "a length and a shape", error));
  TRY(check_either(true, body->offsets.type, "a length and offsets", error));
  const char *what = "the view of the length";
  TRY(check_length(request, length, what, &request->operation.scan.length_from, error));
  return check_apart(&request->uses[1], "the output", &request->uses[request->use_count - 1], what, NULL, error);
}

static gpuprim_status check_segments(struct request *request, const struct scan_body *body, struct error *error) {
  struct scan *scan = &request->operation.scan;
  const wire_view *keys = &body->keys, *offsets = &body->offsets;
  if (!keys->type && !offsets->type)
    return GPUPRIM_OK;
  TRY(check_either(keys->type, offsets->type, "keys and offsets", error));
  TRY(check_side_view(request, keys, "the view of keys", &scan->keys, error));
  TRY(check_side_view(request, offsets, "the view of offsets", &scan->offsets, error));
  if (keys->type && keys->count != body->in.count && keys->count != scan->length)
    return scan->length == body->in.count
               ? FAIL(error, GPUPRIM_INVALID, "there are %" PRIu64 " keys for %" PRIu64 " elements", keys->count,
                      body->in.count)
               : FAIL(error, GPUPRIM_INVALID,
                      "there are %" PRIu64 " keys for %" PRIu64 " elements in lines of %" PRIu64
                      ": give one for each element, or for each place in a line",
                      keys->count, body->in.count, scan->length);
  if (!offsets->type)
    return GPUPRIM_OK;
  if (!is_integer(offsets->type))
    return FAIL(error, GPUPRIM_INVALID, "the offsets are %s, but must be integers", gpuprim_type_name(offsets->type));
  if (offsets->count < (scan->length ? 2 : 1))
    return FAIL(error, GPUPRIM_INVALID, "the offsets need an entry for each segment's start, and one for the end");
  return GPUPRIM_OK;
}

static gpuprim_status check_inits(struct request *request, const struct scan_body *body, struct error *error) {
  struct scan *scan = &request->operation.scan;
  const gpuprim_type accumulator = scan->accumulator;
  const wire_view *inits = &body->inits;
  scan->has_init = body->init.kind != GPUPRIM_NO_CLASS;
  TRY(check_either(scan->has_init, inits->type, "init and inits", error));
  if (scan->has_init && !body->accumulator && is_integer(accumulator) && accumulator != body->out.type)
    TRY(scalar_fit(body->init, body->out.type, "the initial value", &scan->init, error)); /* or it would wrap unseen */
  if (!inits->type)
    return scan->has_init ? scalar_fit(body->init, accumulator, "the initial value", &scan->init, error) : GPUPRIM_OK;
  if (inits->type != body->out.type && inits->type != accumulator)
    return FAIL(error, GPUPRIM_INVALID, "the initial values are %s, but the output is %s",
                gpuprim_type_name(inits->type), gpuprim_type_name(body->out.type));
  if (inits->count != 1 && inits->count != scan->outer * scan->inner)
    return FAIL(error, GPUPRIM_INVALID, "there are %" PRIu64 " initial values: give 1, or one for each line, %" PRIu64,
                inits->count, scan->outer * scan->inner);
  return check_side_view(request, inits, "the view of initial values", &scan->inits, error);
}

static gpuprim_status check_recurrence(struct request *request, const struct scan_body *body, struct error *error) {
  struct scan *scan = &request->operation.scan;
  scan->has_decay = body->decay.kind != GPUPRIM_NO_CLASS;
  if (!scan->has_decay && !body->decays.type)
    return GPUPRIM_OK;
  TRY(check_either(scan->has_decay, body->decays.type, "decay and decays", error));
  TRY(check_either(true, body->op || body->op_function, "a decay and an operator", error));
  if (scan->has_decay)
    return scalar_fit(body->decay, scan->accumulator, "the decay", &scan->decay, error);
  if (body->decays.count != body->in.count)
    return FAIL(error, GPUPRIM_INVALID, "there are %" PRIu64 " decays for %" PRIu64 " elements", body->decays.count,
                body->in.count);
  return check_side_view(request, &body->decays, "the view of decays", &scan->decays, error);
}

enum function_slot { TRANSFORM, OPERATOR };

/* A transform takes one value of `type`. An operator takes two, and returns one. */
static gpuprim_status check_function(struct request *request, uint32_t id, enum function_slot slot, gpuprim_type type,
                                     const struct lang_kernel **code, struct error *error) {
  struct object object;
  TRY(session_find(request->stream->session, id, OBJECT_FUNCTION, &object, error));
  request->functions[slot] = kernel_retain(object.kernel);
  *code = object.kernel->code;
  const struct lang_signature *signature = lang_signature(*code);
  const char *name = gpuprim_type_name(type);
  bool fits =
      signature->parameter_count == (slot == TRANSFORM ? 1 : 2) && (slot == TRANSFORM || signature->result == type);
  for (uint32_t i = 0; i < signature->parameter_count; i++)
    fits &= signature->parameters[i].type == type;
  if (!fits && slot == TRANSFORM)
    return FAIL(error, GPUPRIM_INVALID, "%s must take one %s to be the transform of this input", signature->name, name);
  if (!fits)
    return FAIL(error, GPUPRIM_INVALID, "%s must take two %s and return %s to be the operator of this output",
                signature->name, name, name);
  return GPUPRIM_OK;
}

static gpuprim_type asked_type(const struct scan_body *body) {
  return body->accumulator ? body->accumulator : body->out.type;
}

static gpuprim_status check_transform(struct request *request, const struct scan_body *body, struct error *error) {
  struct scan *scan = &request->operation.scan;
  scan->transform = body->transform;
  TRY(check_either(body->transform, body->transform_function, "transform and transform_function", error));
  if (body->transform_function)
    return check_function(request, body->transform_function, TRANSFORM, accumulator_type(body->in.type),
                          &scan->transform_function, error);
  if (asked_type(body) == GPUPRIM_BOOL &&
      (body->transform == GPUPRIM_ABS || body->transform == GPUPRIM_SQUARE || body->transform == GPUPRIM_NEGATE))
    return FAIL(error, GPUPRIM_INVALID, "there is no %s into bool: give the output an integer type",
                gpuprim_transform_name(body->transform));
  return GPUPRIM_OK;
}

/* An operator that is a function has said what it computes in. */
static gpuprim_type accumulator_of(const struct scan *scan, const struct scan_body *body) {
  if (body->accumulator || body->op_function)
    return accumulator_type(asked_type(body));
  const gpuprim_type in = scan->transform_function             ? lang_signature(scan->transform_function)->result
                          : body->transform == GPUPRIM_NONZERO ? GPUPRIM_BOOL
                                                               : body->in.type;
  const gpuprim_type natural = natural_accumulator(in, body->out.type, body->op, body->transform);
  const bool decays_by_floats = body->decays.type && gpuprim_type_class(body->decays.type) == GPUPRIM_FLOATING;
  return decays_by_floats && is_integer(natural) ? GPUPRIM_F64 : natural;
}

static __attribute__((noinline)) gpuprim_status check_op_function(struct request *request, const struct scan_body *body,
                                                                  struct error *error) {
  struct scan *scan = &request->operation.scan;
  const gpuprim_type accumulator = scan->accumulator;
  TRY(check_either(body->op, true, "op and op_function", error));
  TRY(check_function(request, body->op_function, OPERATOR, accumulator, &scan->op_function, error));
  if (body->identity.kind != GPUPRIM_NO_CLASS)
    return scalar_fit(body->identity, accumulator, "the identity", &scan->identity, error);
  const bool folds_nothing =
      scan->exclusive || (scan->reduces && (body->offsets.type || body->length.type || !scan->length));
  if (folds_nothing && !scan->has_init && !body->inits.type)
    return FAIL(error, GPUPRIM_INVALID, "%s needs an initial value, or the identity of %s",
                scan->exclusive ? "an exclusive scan" : "a reduction that may be of nothing",
                lang_signature(scan->op_function)->name);
  return GPUPRIM_OK;
}

/* That of the type which was asked for, so that it comes through the output's conversion. */
static uint64_t identity_of(gpuprim_op op, gpuprim_type asked, gpuprim_type accumulator) {
  if (asked == accumulator || (op != GPUPRIM_MIN && op != GPUPRIM_MAX))
    return op_identity(op, accumulator);
  if (asked == GPUPRIM_BOOL)
    return op_identity(op == GPUPRIM_MIN ? GPUPRIM_PROD : GPUPRIM_SUM, accumulator);
  return op_identity(op, is_integer(accumulator) ? asked : accumulator);
}

static gpuprim_status check_op(struct request *request, const struct scan_body *body, struct error *error) {
  struct scan *scan = &request->operation.scan;
  if (body->op_function)
    return check_op_function(request, body, error);
  if (body->identity.kind != GPUPRIM_NO_CLASS)
    return FAIL(error, GPUPRIM_INVALID, "only an operator that is a function takes an identity");
  const gpuprim_class class = gpuprim_type_class(asked_type(body));
  const bool arithmetic = body->op == GPUPRIM_SUM || body->op == GPUPRIM_PROD;
  const bool bitwise = body->op == GPUPRIM_AND || body->op == GPUPRIM_OR || body->op == GPUPRIM_XOR;
  if ((arithmetic && class == GPUPRIM_LOGICAL) || (bitwise && class == GPUPRIM_FLOATING))
    return FAIL(error, GPUPRIM_INVALID, "there is no %s into %s: give the output an integer type",
                body->decay.kind || body->decays.type ? "recurrence" : gpuprim_op_name(body->op),
                gpuprim_type_name(asked_type(body)));
  scan->op = body->op;
  scan->identity = identity_of(body->op, asked_type(body), scan->accumulator);
  scan->needs_elements =
      scan->reduces && (body->op == GPUPRIM_MIN || body->op == GPUPRIM_MAX) && !scan->has_init && !body->inits.type;
  if (scan->needs_elements && !scan->length && body->out.count)
    return scan_explain(scan, SCAN_NO_EXTREME, error);
  return GPUPRIM_OK;
}

static gpuprim_status reserve_views(struct request *request, const struct scan_body *body, struct error *error) {
  const bool more = body->inits.type || body->decays.type || body->keys.type || body->offsets.type || body->length.type;
  return more ? request_reserve_uses(request, 6, error) : GPUPRIM_OK;
}

/* All but the input and the output. The request's operation starts as zeros. */
static __attribute__((noinline)) gpuprim_status check_description(struct request *request, const struct scan_body *body,
                                                                  struct error *error) {
  struct scan *scan = &request->operation.scan;
  request->operation.kind = OPERATION_SCAN;
  scan->exclusive = body->exclusive;
  scan->reverse = body->reverse;
  TRY(check_shape(scan, body, error));
  TRY(check_cut(request, body, error));
  TRY(check_segments(request, body, error));
  TRY(check_transform(request, body, error));
  scan->accumulator = accumulator_of(scan, body);
  TRY(check_inits(request, body, error));
  TRY(check_op(request, body, error));
  return check_recurrence(request, body, error);
}

/* What check_description comes to for a bare scan. */
static gpuprim_status check_bare(struct request *request, const struct scan_body *body, struct error *error) {
  struct scan *scan = &request->operation.scan;
  request->operation.kind = OPERATION_SCAN;
  scan->exclusive = body->exclusive;
  scan->outer = scan->inner = 1;
  scan->length = body->in.count;
  scan->accumulator = natural_accumulator(body->in.type, body->out.type, body->op, GPUPRIM_NO_TRANSFORM);
  return check_op(request, body, error);
}

gpuprim_status check_scan(struct request *request, const struct message *message, struct error *error) {
  const struct scan_body *body = &message->body.scan;
  const bool bare = scan_is_bare(message);
  if (!bare)
    TRY(reserve_views(request, body, error));
  TRY(check_in_and_out(request, &body->in, &body->out, error));
  TRY(bare ? check_bare(request, body, error) : check_description(request, body, error));
  return check_plan(request, error);
}

gpuprim_status check_reduce(struct request *request, const struct message *message, struct error *error) {
  const struct scan_body *body = &message->body.scan;
  struct operation *operation = &request->operation;
  if (body->exclusive)
    return FAIL(error, GPUPRIM_INVALID, "a reduction cannot be exclusive");
  if (body->keys.type)
    return FAIL(error, GPUPRIM_INVALID, "a reduction takes its segments from offsets, not from keys");
  TRY(reserve_views(request, body, error));
  TRY(check_operand(request, &body->in, false, "the input", &operation->in, error));
  TRY(check_operand(request, &body->out, true, "the output", &operation->out, error));
  TRY(check_apart(&request->uses[1], "the output of a reduction", &request->uses[0], "its input", NULL, error));
  operation->scan.reduces = true;
  TRY(check_description(request, body, error));
  uint64_t count = body->offsets.type ? body->offsets.count - 1 : 1;
  if (__builtin_mul_overflow(count, operation->scan.outer * operation->scan.inner, &count))
    return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the number of the reduction's results overflows");
  if (count != body->out.count)
    return FAIL(error, GPUPRIM_INVALID, "the output has %" PRIu64 " elements, but the reduction gives %" PRIu64,
                body->out.count, count);
  if (body->in.layout && body->out.layout && !body->shape.count) {
    struct layout reduced = *body->in.layout;
    reduced.shape[body->axis] = body->offsets.type ? body->offsets.count - 1 : 1;
    TRY(check_reduced_shape(&reduced, body->out.layout, error));
  }
  return check_plan(request, error);
}
