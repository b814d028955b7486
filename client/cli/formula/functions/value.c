#include "client/cli/formula/functions/value.h"

#include "client/cli/common/message.h"
#include "client/cli/common/number.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

/* Names let a short formula copy a long list many times. */
enum { MOST_MEBIBYTES = 256 };

struct allocation {
  struct allocation *next;
  max_align_t bytes[];
};

void *context_allocate(struct context *context, size_t count, size_t size_bytes) {
  struct allocation *allocation = calloc(1, sizeof *allocation + count * size_bytes);
  if (!allocation) {
    say("out of memory");
    exit(EXIT_FAILURE);
  }
  context->allocated_bytes += count * size_bytes;
  if (context->allocated_bytes > (size_t)MOST_MEBIBYTES << 20)
    complain(context, context->operation, "the expression's lists take over %d MiB: make an array once, and name it",
             MOST_MEBIBYTES);
  allocation->next = context->allocations;
  context->allocations = allocation;
  return allocation->bytes;
}

void context_free(struct context *context) {
  for (struct allocation *allocation; (allocation = context->allocations); free(allocation))
    context->allocations = allocation->next;
}

struct value complain(struct context *context, struct span span, const char *format, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (!context->failed) {
    const bool in_formula = (uintptr_t)span.at - (uintptr_t)context->formula <= strlen(context->formula);
    say_at(context->formula, in_formula ? span : context->operation, "%s", text);
  }
  context->failed = true;
  return (struct value){0};
}

struct value complain_of_kind(struct context *context, struct value value, const char *needed) {
  static const char *const kinds[] = {[VALUE_NONE] = "None",
                                      [VALUE_ELLIPSIS] = "an ellipsis",
                                      [VALUE_NUMBER] = "a whole number",
                                      [VALUE_ARRAY] = "an array of ",
                                      [VALUE_STRING] = "text",
                                      [VALUE_TUPLE] = "a tuple",
                                      [VALUE_LIST] = "a list",
                                      [VALUE_SLICE] = "a slice",
                                      [VALUE_TYPE] = "a type",
                                      [VALUE_FUNCTION] = "a function: call it, with parentheses",
                                      [VALUE_MODULE] = "a module",
                                      [VALUE_GENERATOR] = "a generator of random numbers"};
  const gpuprim_class number = value.kind == VALUE_NUMBER ? value.number.kind : GPUPRIM_NO_CLASS;
  const char *type = value.kind == VALUE_ARRAY ? gpuprim_type_name(gpuprim_array_type(value.array)) : NULL;
  return complain(context, value.span, "%s is needed here, but this is %s%s", needed,
                  number == GPUPRIM_FLOATING  ? "a float"
                  : number == GPUPRIM_LOGICAL ? "a bool"
                                              : kinds[value.kind],
                  type ? type : "");
}

bool is_well_after(struct context *context, gpuprim_status status) {
  if (status)
    complain(context, context->operation, "%.*s", last_error_length(), gpuprim_last_error());
  return !context->failed;
}

struct value tuple_value(struct context *context, const struct value *items, int count) {
  struct value *copy = context_allocate(context, (size_t)count, sizeof *copy);
  for (int i = 0; i < count; i++)
    copy[i] = items[i];
  return (struct value){.kind = VALUE_TUPLE, .items = copy, .count = count};
}

struct value as_sequence(struct context *context, struct value value) {
  return is_sequence(value) ? value : tuple_value(context, &value, 1);
}

struct number as_number(struct context *context, struct value value) {
  if (value.kind == VALUE_NUMBER)
    return value.number;
  uint64_t element = 0;
  if (value.kind != VALUE_ARRAY || extents_of(context, value.array).count != 1)
    complain_of_kind(context, value, "one number");
  if (context->failed || !is_well_after(context, gpuprim_array_read(value.array, &element, sizeof element)))
    return whole_number(1);
  const gpuprim_scalar scalar = number_value(&element, gpuprim_array_type(value.array));
  return scalar.kind == GPUPRIM_FLOATING            ? real_number(scalar.as.f)
         : class_of(value.array) == GPUPRIM_LOGICAL ? truth(scalar.as.u)
         : scalar.kind == GPUPRIM_SIGNED            ? whole_number(scalar.as.i)
                                                    : whole_number(scalar.as.u);
}

gpuprim_scalar as_scalar(struct context *context, struct value value) {
  const struct number number = as_number(context, value);
  if (number.kind == GPUPRIM_FLOATING)
    return gpuprim_float(number.real);
  if (number.whole < INT64_MIN || number.whole > UINT64_MAX)
    complain(context, value.span, "this whole number does not fit in 64 bits: write a float, such as 1e20");
  return number.whole > INT64_MAX ? gpuprim_uint((uint64_t)number.whole) : gpuprim_int((int64_t)number.whole);
}

double as_real(struct context *context, struct value value) { return number_as_real(as_number(context, value)); }

int64_t as_whole(struct context *context, struct value value) {
  const struct number number =
      value.kind == VALUE_NUMBER || value.kind == VALUE_ARRAY ? as_number(context, value) : real_number(0);
  if (number.kind != GPUPRIM_SIGNED)
    complain_of_kind(context, value, "a whole number");
  return number.whole < INT64_MIN ? INT64_MIN : number.whole > INT64_MAX ? INT64_MAX : (int64_t)number.whole;
}

uint64_t as_count(struct context *context, struct value value) {
  const int64_t count = as_whole(context, value);
  if (count < 0)
    complain(context, value.span, "this cannot be negative");
  return context->failed ? 0 : (uint64_t)count;
}

bool as_truth(struct context *context, struct value value) {
  if (value.kind == VALUE_NUMBER && value.number.kind != GPUPRIM_FLOATING)
    return value.number.whole;
  complain_of_kind(context, value, "True or False");
  return false;
}

gpuprim_type type_named(struct span name, struct guess *guess) {
#define OURS(enumerator, text, ...) {text, GPUPRIM_##enumerator},
  static const struct {
    const char *name;
    gpuprim_type type;
  } names[] = {GPUPRIM_TYPES(OURS){"bool_", GPUPRIM_BOOL},
               {"int8", GPUPRIM_I8},
               {"int16", GPUPRIM_I16},
               {"int32", GPUPRIM_I32},
               {"int64", GPUPRIM_I64},
               {"int", GPUPRIM_I64},
               {"intp", GPUPRIM_I64},
               {"uint8", GPUPRIM_U8},
               {"uint16", GPUPRIM_U16},
               {"uint32", GPUPRIM_U32},
               {"uint64", GPUPRIM_U64},
               {"float16", GPUPRIM_F16},
               {"half", GPUPRIM_F16},
               {"bfloat16", GPUPRIM_BF16},
               {"float32", GPUPRIM_F32},
               {"single", GPUPRIM_F32},
               {"float64", GPUPRIM_F64},
               {"double", GPUPRIM_F64},
               {"float", GPUPRIM_F64}};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    if (span_is(name, names[i].name))
      return names[i].type;
    if (guess)
      guess_consider(guess, span_of(names[i].name));
  }
  return GPUPRIM_NO_TYPE;
}

gpuprim_type as_type(struct context *context, struct value value, gpuprim_type otherwise) {
  if (value.kind == VALUE_TYPE)
    return value.type;
  if (value.kind == VALUE_STRING) {
    struct guess guess = {.typed = value.text};
    const gpuprim_type type = type_named(value.text, &guess);
    if (span_is(value.text, "i8") || span_is(value.text, "u8"))
      complain(context, value.span, "in quotes this is 64 bits to NumPy, and 8 to gpuprim: write %s",
               *value.text.at == 'u' ? "uint64 or uint8" : "int64 or int8");
    if (type)
      return type;
    complain(context, value.span, "there is no type '%.*s'%s", SPAN(value.text), guess_text(&guess));
  } else if (!is_none(value)) {
    complain_of_kind(context, value, "a type");
  }
  return otherwise;
}

uint32_t as_axis(struct context *context, struct value value, uint32_t rank) {
  const int64_t axis = as_whole(context, value);
  context->has_named_axis = true;
  if (axis < -(int64_t)rank || axis >= rank)
    complain(context, value.span, "there is no axis %" PRId64 " in an array of %" PRIu32 " dimension%s", axis, rank,
             rank == 1 ? "" : "s");
  return context->failed ? 0 : (uint32_t)(axis < 0 ? axis + rank : axis);
}

gpuprim_axes as_axes(struct context *context, struct value value, uint32_t rank) {
  if (is_none(value))
    return GPUPRIM_ALL_AXES;
  const struct value list = as_sequence(context, value);
  gpuprim_axes axes = 0;
  for (int i = 0; i < list.count; i++) {
    const gpuprim_axes axis = gpuprim_axis(as_axis(context, list.items[i], rank));
    if (axes & axis)
      complain(context, list.items[i].span, "this axis is given twice");
    axes |= axis;
  }
  return axes;
}

uint32_t as_axis_or_flatten(struct context *context, struct value value, gpuprim_array **array) {
  if (!is_none(value))
    return as_axis(context, value, gpuprim_array_rank(*array));
  *array = flattened(*array);
  return 0;
}

struct extents as_extents(struct context *context, struct value value) {
  const struct value list = as_sequence(context, value);
  struct extents extents = {.count = 1};
  if (list.count > GPUPRIM_MAX_RANK)
    complain(context, value.span, "an array has at most %d dimensions", GPUPRIM_MAX_RANK);
  for (; !context->failed && extents.rank < (uint32_t)list.count; extents.rank++)
    extents.count *= extents.of[extents.rank] = as_count(context, list.items[extents.rank]);
  return extents;
}

struct extents extents_of(struct context *context, gpuprim_array *array) {
  struct extents extents = {.rank = gpuprim_array_rank(array)};
  if (!context->failed)
    is_well_after(context, gpuprim_array_shape(array, extents.of, &extents.count));
  return extents;
}
