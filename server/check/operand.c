#include "server/check/operand.h"

#include "server/check/check.h"
#include "server/check/overlap.h"
#include "server/objects/buffer.h"

#include <inttypes.h>

struct words {
  char text[LAYOUT_RANK * sizeof "-9223372036854775808, " + sizeof "[]"];
};

static struct words list_of(const struct layout *layout, bool strides) {
  struct words words = {"["};
  char *end = words.text + 1;
  for (uint32_t i = 0; i < layout->rank; i++)
    end += strides ? sprintf(end, "%s%" PRId64, i ? ", " : "", layout->strides[i])
                   : sprintf(end, "%s%" PRIu64, i ? ", " : "", layout->shape[i]);
  *end = ']';
  return words;
}

#define LAYOUT_FORMAT "shape %s and strides %s"
#define LAYOUT_WORDS(layout) list_of(layout, false).text, list_of(layout, true).text

/* Moves `*lowest` and `*end`, in elements, out from the first element. False if that leaves what can be counted. */
static bool find_bounds(const struct layout *layout, uint64_t *lowest, uint64_t *end) {
  bool overflows = __builtin_add_overflow(*end, 1, end);
  for (uint32_t i = 0; i < layout->rank; i++) {
    uint64_t reach;
    overflows |= __builtin_mul_overflow(stride_size(layout->strides[i]), layout->shape[i] - 1, &reach);
    overflows |= layout->strides[i] < 0 ? __builtin_sub_overflow(*lowest, reach, lowest)
                                        : __builtin_add_overflow(*end, reach, end);
  }
  return !overflows;
}

static __attribute__((cold)) gpuprim_status refuse_extent(const wire_view *view, const char *what,
                                                          const struct buffer *buffer, struct error *error) {
  if (view->layout)
    return FAIL(error, GPUPRIM_OUT_OF_RANGE,
                "%s, with " LAYOUT_FORMAT " from element %" PRIu64 " of %s, leaves its buffer of %" PRIu64 " bytes",
                what, LAYOUT_WORDS(view->layout), view->offset, gpuprim_type_name(view->type), buffer->size_bytes);
  return FAIL(error, GPUPRIM_OUT_OF_RANGE,
              "%s, %" PRIu64 " elements of %s from element %" PRIu64 ", leaves its buffer of %" PRIu64 " bytes", what,
              view->count, gpuprim_type_name(view->type), view->offset, buffer->size_bytes);
}

/* `layout` is the view's, or NULL if that is contiguous. A use's bounds hold all its elements, and what lies between.
 */
static inline __attribute__((always_inline)) gpuprim_status add_use(struct request *request, const wire_view *view,
                                                                    const struct layout *layout, bool writes,
                                                                    const char *what, struct operand *operand,
                                                                    struct error *error) {
  struct object object;
  TRY(session_find(request->stream->session, view->buffer, OBJECT_BUFFER, &object, error));
  if (writes && object.read_only)
    return FAIL(error, GPUPRIM_FORBIDDEN, "%s would be written, but its buffer is attached read-only", what);
  struct buffer *buffer = object.buffer;
  const uint64_t size = type_bytes(view->type);
  uint64_t lowest = view->offset, end = view->offset;
  if ((layout ? !find_bounds(layout, &lowest, &end) : __builtin_add_overflow(end, view->count, &end)) ||
      __builtin_mul_overflow(end, size, &end) || end > buffer->size_bytes)
    return refuse_extent(view, what, buffer, error);
  buffer->references++;
  request->uses[request->use_count++] = (struct use){buffer, lowest * size, end, operand, .writes = writes};
  *operand = (struct operand){.count = view->count, .type = view->type, .on_host = buffer->on_host, .layout = layout};
  return GPUPRIM_OK;
}

static gpuprim_status check_count(const wire_view *view, const char *what, struct error *error) {
  if (view->count <= MOST_ELEMENTS)
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_LIMIT, "%s has the shape %s, and the limit is 2^48 elements", what,
              list_of(view->layout, false).text);
}

gpuprim_status check_view(struct request *request, const wire_view *view, bool writes, const char *what,
                          struct operand *operand, struct error *error) {
  if (view->layout) {
    TRY(check_count(view, what, error));
    if (!layout_is_contiguous(view->layout))
      return FAIL(error, GPUPRIM_UNSUPPORTED, "%s must be contiguous, but has " LAYOUT_FORMAT ": copy it first", what,
                  LAYOUT_WORDS(view->layout));
  }
  return add_use(request, view, NULL, writes, what, operand, error);
}

gpuprim_status check_borrowed_operand(struct request *request, const wire_view *view, bool writes, const char *what,
                                      struct operand *operand, struct error *error) {
  if (!view->layout)
    return add_use(request, view, NULL, writes, what, operand, error);
  if (layout_is_contiguous(view->layout))
    return check_view(request, view, writes, what, operand, error);
  TRY(check_count(view, what, error));
  const struct layout *layout = view->layout;
  TRY(add_use(request, view, layout, writes, what, operand, error));
  const enum overlap overlap = writes ? overlap_within(layout) : OVERLAP_NONE;
  if (overlap == OVERLAP_FOUND)
    return FAIL(error, GPUPRIM_INVALID, "%s has elements that overlap each other, with " LAYOUT_FORMAT, what,
                LAYOUT_WORDS(layout));
  if (overlap == OVERLAP_UNDECIDED)
    return FAIL(error, GPUPRIM_LIMIT,
                "it would take too long to decide whether the elements of %s overlap each other, with " LAYOUT_FORMAT,
                what, LAYOUT_WORDS(layout));
  return GPUPRIM_OK;
}

gpuprim_status check_operand(struct request *request, const wire_view *view, bool writes, const char *what,
                             struct operand *operand, struct error *error) {
  if (!view->layout)
    return add_use(request, view, NULL, writes, what, operand, error);
  TRY(check_borrowed_operand(request, view, writes, what, operand, error));
  if (!operand->layout)
    return GPUPRIM_OK;
  if (!request->block)
    TRY(check_block(request, 2 * sizeof(struct layout), error));
  operand->layout =
      memcpy((struct layout *)request->block + request->use_count - 1, view->layout, sizeof *view->layout);
  return GPUPRIM_OK;
}

static bool repeat_to(const struct layout *own, const struct layout *wanted, int64_t strides[LAYOUT_RANK]) {
  bool fits = own->rank <= wanted->rank;
  for (uint32_t i = 0, added = wanted->rank - own->rank; fits && i < wanted->rank; i++) {
    const bool repeats = i < added || own->shape[i - added] == 1;
    fits = repeats || own->shape[i - added] == wanted->shape[i];
    strides[i] = repeats ? 0 : own->strides[i - added];
  }
  return fits;
}

static bool squeeze_to(const struct layout *own, const struct layout *wanted, int64_t strides[LAYOUT_RANK]) {
  for (uint32_t from = 0, to = 0;; from++, to++) {
    while (from < own->rank && own->shape[from] == 1)
      from++;
    while (to < wanted->rank && wanted->shape[to] == 1)
      strides[to++] = 0;
    if (from == own->rank || to == wanted->rank || own->shape[from] != wanted->shape[to])
      return from == own->rank && to == wanted->rank;
    strides[to] = own->strides[from];
  }
}

gpuprim_status check_strides(const wire_view *view, const struct layout *wanted, bool repeats, const char *what,
                             int64_t strides[LAYOUT_RANK], struct error *error) {
  if (!view->layout && view->count == layout_count(wanted)) {
    memcpy(strides, wanted->strides, sizeof wanted->strides);
    return GPUPRIM_OK;
  }
  const struct layout flat = {1, {view->count}, {1}}, *own = view->layout ? view->layout : &flat;
  if ((repeats ? repeat_to : squeeze_to)(own, wanted, strides))
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_INVALID, "%s has the shape %s, %s %s", what, list_of(own, false).text,
              repeats ? "which cannot be broadcast to" : "but must have", list_of(wanted, false).text);
}

gpuprim_status check_length(struct request *request, const wire_view *view, const char *what, struct operand *length,
                            struct error *error) {
  if (!view->type)
    return GPUPRIM_OK;
  const gpuprim_class class = gpuprim_type_class(view->type);
  if ((class != GPUPRIM_SIGNED && class != GPUPRIM_UNSIGNED) || view->count != 1)
    return FAIL(error, GPUPRIM_INVALID, "%s must be one integer, but holds %" PRIu64 " of %s", what, view->count,
                gpuprim_type_name(view->type));
  return check_view(request, view, false, what, length, error);
}

static bool same_shape(const struct layout *a, const struct layout *b) {
  return a->rank == b->rank && !memcmp(a->shape, b->shape, a->rank * sizeof *a->shape);
}

gpuprim_status check_same_shape(const wire_view *in, const wire_view *out, struct error *error) {
  const struct layout *from = in->layout, *to = out->layout;
  if (from && to && !same_shape(from, to))
    return FAIL(error, GPUPRIM_INVALID, "the input has the shape %s and the output %s: the shapes must agree",
                list_of(from, false).text, list_of(to, false).text);
  if (in->count != out->count)
    return FAIL(error, GPUPRIM_INVALID,
                "the input has %" PRIu64 " elements and the output %" PRIu64 ": the counts must agree", in->count,
                out->count);
  return GPUPRIM_OK;
}

static struct layout squeezed(const struct layout *layout) {
  struct layout kept = {0};
  for (uint32_t i = 0; i < layout->rank; i++)
    if (layout->shape[i] != 1)
      kept.shape[kept.rank++] = layout->shape[i];
  return kept;
}

gpuprim_status check_reduced_shape(const struct layout *wanted, const struct layout *out, struct error *error) {
  const struct layout a = squeezed(wanted), b = squeezed(out);
  if (same_shape(&a, &b))
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_INVALID, "the output has the shape %s, but the reduction gives %s",
              list_of(out, false).text, list_of(wanted, false).text);
}

bool uses_coincide(const struct use *one, const struct use *other) {
  const struct layout *a = one->operand->layout, *b = other->operand->layout;
  bool alike = one->buffer == other->buffer && one->begin == other->begin && one->end == other->end && !a == !b;
  for (uint32_t i = 0; a && b && i < a->rank; i++)
    alike &= a->shape[i] == 1 || a->strides[i] == b->strides[i];
  return alike;
}

gpuprim_status refuse_undecided(const char *one_name, const char *other_name, struct error *error) {
  return FAIL(error, GPUPRIM_LIMIT, "it would take too long to decide whether %s overlaps %s: copy one of them first",
              one_name, other_name);
}

gpuprim_status check_interleaved(const struct use *one, const char *one_name, const struct use *other,
                                 const char *other_name, bool *in_place, struct error *error) {
  if (in_place && uses_coincide(one, other)) {
    *in_place = true;
    return GPUPRIM_OK;
  }
  const bool strided = one->operand && (one->operand->layout || other->operand->layout);
  const enum overlap overlap =
      strided ? overlap_between(one->operand, other->operand, other->end - 1 - one->begin, &(unsigned){0})
              : OVERLAP_FOUND;
  if (overlap == OVERLAP_UNDECIDED)
    return refuse_undecided(one_name, other_name, error);
  return overlap ? FAIL(error, GPUPRIM_INVALID, "%s overlaps %s%s", one_name, other_name,
                        in_place ? " without lying exactly on it" : "")
                 : GPUPRIM_OK;
}

gpuprim_status check_flat_pair(struct request *request, const wire_view *in, const wire_view *out,
                               struct operand *input, struct operand *output, struct error *error) {
  TRY(add_use(request, in, NULL, false, "the input", input, error));
  return add_use(request, out, NULL, true, "the output", output, error);
}

gpuprim_status check_in_and_out(struct request *request, const wire_view *in, const wire_view *out,
                                struct error *error) {
  struct operation *operation = &request->operation;
  if (!in->layout && !out->layout && in->count == out->count) { /* most small requests */
    TRY(check_flat_pair(request, in, out, &operation->in, &operation->out, error));
  } else {
    TRY(check_operand(request, in, false, "the input", &operation->in, error));
    TRY(check_operand(request, out, true, "the output", &operation->out, error));
    TRY(check_same_shape(in, out, error));
  }
  return check_apart(&request->uses[1], "the output", &request->uses[0], "the input", &(bool){false}, error);
}
