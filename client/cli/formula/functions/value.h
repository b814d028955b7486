/* What a part of a formula stands for, and how a function reads it as an argument.
 *
 * As in lazy arrays, a failure need not be checked at each step. The first one is said, the context remembers it, and
 * the call that failed returns something harmless. */
#ifndef GPUPRIM_CLI_FORMULA_FUNCTIONS_VALUE_H
#define GPUPRIM_CLI_FORMULA_FUNCTIONS_VALUE_H

#include "client/cli/formula/syntax/number.h"
#include "client/cli/formula/syntax/source.h"

enum value_kind {
  VALUE_NONE,
  VALUE_ELLIPSIS,
  VALUE_NUMBER,
  VALUE_ARRAY,
  VALUE_STRING,
  VALUE_TUPLE,
  VALUE_LIST,
  VALUE_SLICE,
  VALUE_TYPE,
  VALUE_FUNCTION,
  VALUE_MODULE,
  VALUE_GENERATOR
};

struct value {
  enum value_kind kind;
  struct span span; /* where it is written */
  union {
    struct number number;
    gpuprim_array *array;
    struct span text;
    struct { /* of a tuple, a list or a slice */
      const struct value *items;
      int count;
    };
    struct {
      gpuprim_type type;
      bool is_pythons; /* int or float, which make a number and not an array */
    };
    struct {
      const struct function *function;
      const struct value *owner; /* of a method, or NULL */
    };
    gpuprim_generator *generator;
  };
};

/* Start with the members up to `visit_context` set, and the rest zero. */
struct context {
  const char *formula;
  gpuprim *gpu;
  gpuprim_graph *graph;
  gpuprim_pass_visitor *visit; /* NULL, or told of each primitive that runs outside the graph */
  void *visit_context;

  struct span operation; /* the part of the formula that is being evaluated */
  bool failed;
  bool has_named_axis;
  gpuprim_generator random;
  struct allocation *allocations;
  size_t allocated_bytes;
};

/* Zeros that last until context_free. Past a limit it complains too, and it exits if memory has run out. */
void *context_allocate(struct context *context, size_t count, size_t size_bytes);
void context_free(struct context *context);

/* Returns None. A span outside the formula, as in a function's definition, stands for the current operation. */
struct value complain(struct context *context, struct span span, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Complains that the value is not what is `needed`, such as "a type". */
struct value complain_of_kind(struct context *context, struct value value, const char *needed);

/* Complains if a call of the library failed, and returns whether all is still well. */
bool is_well_after(struct context *context, gpuprim_status status);

static inline struct value array_value(gpuprim_array *array) {
  return (struct value){.kind = VALUE_ARRAY, .array = array};
}

static inline struct value number_as_value(struct number number) {
  return (struct value){.kind = VALUE_NUMBER, .number = number};
}

static inline bool is_none(struct value value) { return value.kind == VALUE_NONE; }
static inline bool is_sequence(struct value value) { return value.kind == VALUE_TUPLE || value.kind == VALUE_LIST; }

static inline gpuprim_class class_of(const gpuprim_array *array) {
  return gpuprim_type_class(gpuprim_array_type(array));
}

/* Copies the items. */
struct value tuple_value(struct context *context, const struct value *items, int count);

/* A sequence as it is, and anything else as a sequence of one. */
struct value as_sequence(struct context *context, struct value value);

/* A number stays one with no type. */
gpuprim_array *as_operand(struct context *context, struct value value);
gpuprim_array *as_array(struct context *context, struct value value);

/* With GPUPRIM_NO_TYPE, as_array. A whole number must fit the type, and an array is converted. */
gpuprim_array *as_array_of(struct context *context, struct value value, gpuprim_type type);

/* These wait for the value of an array of one element. */
struct number as_number(struct context *context, struct value value);
gpuprim_scalar as_scalar(struct context *context, struct value value);
double as_real(struct context *context, struct value value);
int64_t as_whole(struct context *context, struct value value); /* clamped */
uint64_t as_count(struct context *context, struct value value);
bool as_truth(struct context *context, struct value value);

/* None is `otherwise`. */
gpuprim_type as_type(struct context *context, struct value value, gpuprim_type otherwise);

/* One of NumPy's names of types, or of gpuprim's; or GPUPRIM_NO_TYPE. `guess` may be NULL. */
gpuprim_type type_named(struct span name, struct guess *guess);

/* From 0 to rank - 1. */
uint32_t as_axis(struct context *context, struct value value, uint32_t rank);

/* One or a tuple of them. None is all. */
gpuprim_axes as_axes(struct context *context, struct value value, uint32_t rank);

/* The axis, or for None the only one of the flattened array. */
uint32_t as_axis_or_flatten(struct context *context, struct value value, gpuprim_array **array);

struct extents {
  uint32_t rank;
  uint64_t of[GPUPRIM_MAX_RANK];
  uint64_t count;
};

struct extents as_extents(struct context *context, struct value value);
struct extents extents_of(struct context *context, gpuprim_array *array);

gpuprim_array *flattened(gpuprim_array *array);

/* Moves `count` neighbouring axes, so that the first of them, `from`, becomes `to`. */
gpuprim_array *with_axes_moved(gpuprim_array *array, uint32_t from, uint32_t count, uint32_t to);

/* As NumPy's concatenate along an axis, or its stack along a new one. */
gpuprim_array *joined(struct context *context, gpuprim_array *const *arrays, int count, struct value axis, bool stacks);

#endif
