/* Functions of elements, with NumPy 2's rules of types and shapes. */
#include "client/array/value.h"

#include <string.h>

static gpuprim_type of_size(gpuprim_type smallest, size_t size_bytes) {
  return smallest + (gpuprim_type)__builtin_ctzl(size_bytes);
}

/* The narrowest float that holds an integer type's values, or f64. */
static gpuprim_type float_for(gpuprim_type type) {
  const size_t size = gpuprim_type_size(type);
  return is_float(type) ? type : size == 1 ? GPUPRIM_F16 : size == 2 ? GPUPRIM_F32 : GPUPRIM_F64;
}

gpuprim_type gpuprim_promote(gpuprim_type a, gpuprim_type b) {
  const gpuprim_type low = a < b ? a : b, high = a < b ? b : a;
  const size_t low_size = gpuprim_type_size(low), high_size = gpuprim_type_size(high);
  if (!low_size || !high_size)
    return GPUPRIM_NO_TYPE;
  if (low == high || low == GPUPRIM_BOOL)
    return high;
  if (is_float(low))
    return high == GPUPRIM_BF16 ? GPUPRIM_F32 : high;
  if (is_float(high))
    return float_for(low) > high ? float_for(low) : high;
  if (gpuprim_type_class(low) == gpuprim_type_class(high))
    return high;
  return low_size > high_size ? low : high == GPUPRIM_U64 ? GPUPRIM_F64 : of_size(GPUPRIM_I8, 2 * high_size);
}

static gpuprim_type common_type(const struct value *values, unsigned count) {
  gpuprim_type type = GPUPRIM_NO_TYPE, of_numbers = GPUPRIM_NO_TYPE;
  for (const struct value *value = values; value < values + count; value++)
    if (!value->is_number)
      type = type && type != value->type ? gpuprim_promote(type, value->type) : value->type;
    else if (value->type == GPUPRIM_F64 || !whole_fits(value->node->scalar, GPUPRIM_I64))
      of_numbers = of_numbers > value->type ? of_numbers : value->type;
    else if (!of_numbers)
      of_numbers = GPUPRIM_I64;
  if (of_numbers && (type <= GPUPRIM_BOOL || (of_numbers == GPUPRIM_F64 && !is_float(type))))
    return of_numbers;
  return type;
}

/* A length can stay on the device if every argument has that one, or repeats along the first axis. */
static bool agree_on_length(const struct value *values, unsigned count, uint32_t rank, struct node *length) {
  bool agree = true;
  for (const struct value *value = values; value < values + count; value++)
    agree &=
        value->length ? value->length == length && value->rank == rank : value->rank < rank || value->shape[0] == 1;
  return agree;
}

/* The shape and the length that the values broadcast to. */
static struct value common_shape(struct operation *operation, struct value *values, unsigned count) {
  struct value common = NO_VALUE;
  for (unsigned i = 0; i < count; i++) {
    common.rank = values[i].rank > common.rank ? values[i].rank : common.rank;
    common.length = common.length ? common.length : values[i].length;
  }
  if (common.length && !agree_on_length(values, count, common.rank, common.length)) {
    common.length = NULL;
    for (unsigned i = 0; i < count; i++)
      values[i] = value_resolved(operation, values[i]);
  }
  for (uint32_t axis = 0; axis < common.rank; axis++)
    common.shape[axis] = 1;
  for (const struct value *value = values; value < values + count; value++)
    for (uint32_t axis = 0; axis < value->rank; axis++) {
      uint64_t *extent = &common.shape[common.rank - value->rank + axis];
      if (*extent == 1) {
        *extent = value->shape[axis];
      } else if (value->shape[axis] != 1 && value->shape[axis] != *extent) {
        const struct value *other =
            value[-1].rank + axis >= value->rank && value[-1].shape[value[-1].rank - value->rank + axis] == *extent
                ? value - 1
                : values;
        operation_fail(operation, GPUPRIM_INVALID, "the shapes %s and %s do not broadcast together",
                       shape_words(other->rank, other->shape).text, shape_words(value->rank, value->shape).text);
        return NO_VALUE;
      }
    }
  check_shape(operation, common.rank, common.shape);
  return common;
}

/* The step itself, with its arguments in `type`. */
static struct value apply_in(struct operation *operation, gpuprim_fn function, struct value *values,
                             gpuprim_type type) {
  const unsigned count = gpuprim_fn_arity(function);
  const struct value shape = common_shape(operation, values, count);
  for (unsigned i = 0; i < count; i++)
    values[i] = value_fit(operation, &values[i], &shape, function == GPUPRIM_FN_WHERE && !i ? GPUPRIM_BOOL : type);
  return value_step(operation, function, gpuprim_fn_result(function, type), &values[0], count > 1 ? &values[1] : NULL,
                    count > 2 ? &values[2] : NULL);
}

static struct value refuse(struct operation *operation, gpuprim_type type) {
  operation_fail(operation, GPUPRIM_UNSUPPORTED, "it does not take %s", gpuprim_type_name(type));
  return NO_VALUE;
}

static bool is_signed(const struct value *value) { return gpuprim_type_class(value->type) == GPUPRIM_SIGNED; }

/* No type holds both a u64 and a signed integer. But a negative one is the less, and any other is a u64 too. */
static struct value compare_integers(struct operation *operation, gpuprim_fn function, struct value *values) {
  gpuprim_type type = common_type(values, 2);
  for (unsigned i = 0; i < 2; i++)
    if (values[i].is_number && !is_float(type) && !whole_fits(values[i].node->scalar, type)) {
      values[0].is_number = values[1].is_number = false;
      type = common_type(values, 2);
    }
  if (!is_float(type))
    return apply_in(operation, function, values, type);
  const unsigned which = is_signed(&values[1]);
  const struct value negative = APPLY(operation, LESS, values[which], value_number(operation, gpuprim_int(0)));
  const bool then = function == GPUPRIM_FN_NOT_EQUAL ||
                    (which ? function == GPUPRIM_FN_GREATER || function == GPUPRIM_FN_GREATER_EQUAL
                           : function == GPUPRIM_FN_LESS || function == GPUPRIM_FN_LESS_EQUAL);
  const struct value otherwise = apply_in(operation, function, values, GPUPRIM_U64);
  return APPLY(operation, WHERE, negative, value_full(operation, &NO_VALUE, GPUPRIM_BOOL, gpuprim_int(then)),
               otherwise);
}

static bool is_negative(const struct value *value) {
  return value->is_number && value->type == GPUPRIM_I64 && value->node->scalar.as.i < 0;
}

static struct value raise_to_number(struct operation *operation, struct value *values, gpuprim_type type) {
  const gpuprim_scalar number = values[1].node->scalar;
  const double power = values[1].type == GPUPRIM_F64 ? number.as.f
                       : is_negative(&values[1])     ? (double)number.as.i
                                                     : (double)number.as.u;
  if (power < 0 && !is_float(type))
    operation_fail(operation, GPUPRIM_INVALID, "integers cannot be raised to a negative power");
  return apply_in(operation,
                  power == 2     ? GPUPRIM_FN_SQUARE
                  : power == 1   ? GPUPRIM_FN_POSITIVE
                  : power == 0.5 ? GPUPRIM_FN_SQRT
                  : power == -1  ? GPUPRIM_FN_RECIPROCAL
                                 : GPUPRIM_FN_POW,
                  values, type);
}

/* A bound beyond an integer type's range, on its own side, changes nothing. */
static struct value clip(struct operation *operation, struct value *values, gpuprim_type type) {
  for (unsigned i = 1; i < 3 && !is_float(type); i++)
    if (values[i].is_number && !whole_fits(values[i].node->scalar, type) && is_negative(&values[i]) == (i == 1))
      return i == 1 && values[2].is_number && !whole_fits(values[2].node->scalar, type) && !is_negative(&values[2])
                 ? value_convert(operation, values[0], type)
                 : value_apply(operation, i == 1 ? GPUPRIM_FN_MINIMUM : GPUPRIM_FN_MAXIMUM,
                               (struct value[3]){values[0], values[3 - i]});
  if (type == GPUPRIM_BOOL)
    return APPLY(operation, MINIMUM, APPLY(operation, MAXIMUM, values[0], values[1]), values[2]);
  return apply_in(operation, GPUPRIM_FN_CLIP, values, type);
}

static gpuprim_fn for_bools(gpuprim_fn function) {
  switch (function) {
  case GPUPRIM_FN_ADD:
  case GPUPRIM_FN_BITWISE_OR:
    return GPUPRIM_FN_LOGICAL_OR;
  case GPUPRIM_FN_MULTIPLY:
  case GPUPRIM_FN_BITWISE_AND:
    return GPUPRIM_FN_LOGICAL_AND;
  case GPUPRIM_FN_BITWISE_XOR:
    return GPUPRIM_FN_LOGICAL_XOR;
  case GPUPRIM_FN_BITWISE_INVERT:
    return GPUPRIM_FN_LOGICAL_NOT;
  default:
    return function;
  }
}

/* What NumPy does where the steps have no such function of bools or integers. */
static struct value apply_elsewhere(struct operation *operation, gpuprim_fn function, struct value *values,
                                    gpuprim_type type) {
  if (type == GPUPRIM_BOOL && for_bools(function) != function)
    return apply_in(operation, for_bools(function), values, type);
  if (gpuprim_fn_result(function, GPUPRIM_BOOL))
    return apply_in(operation, function, values, GPUPRIM_BOOL);
  if (is_float(type))
    return refuse(operation, type);
  switch (function) {
  case GPUPRIM_FN_SUBTRACT:
  case GPUPRIM_FN_NEGATIVE:
  case GPUPRIM_FN_POSITIVE:
  case GPUPRIM_FN_SIGN:
    return refuse(operation, type);
  case GPUPRIM_FN_ABS:
  case GPUPRIM_FN_CEIL:
  case GPUPRIM_FN_FLOOR:
  case GPUPRIM_FN_ROUND:
  case GPUPRIM_FN_TRUNC:
    return value_convert(operation, values[0], type);
  case GPUPRIM_FN_ISFINITE:
  case GPUPRIM_FN_ISINF:
  case GPUPRIM_FN_ISNAN:
    return value_full(operation, &values[0], GPUPRIM_BOOL, gpuprim_int(function == GPUPRIM_FN_ISFINITE));
  case GPUPRIM_FN_FMIN:
  case GPUPRIM_FN_FMAX:
    return apply_in(operation, function == GPUPRIM_FN_FMIN ? GPUPRIM_FN_MINIMUM : GPUPRIM_FN_MAXIMUM, values, type);
  case GPUPRIM_FN_DIVIDE:
    return apply_in(operation, function, values, GPUPRIM_F64);
  case GPUPRIM_FN_RECIPROCAL:
    return value_convert(operation,
                         APPLY(operation, WHERE, values[0],
                               apply_in(operation, function, (struct value[3]){values[0]}, GPUPRIM_F32),
                               value_number(operation, gpuprim_int(0))),
                         type == GPUPRIM_BOOL ? GPUPRIM_I8 : type);
  default:
    break;
  }
  if (function >= GPUPRIM_FN_RANDOM_BITS)
    return apply_in(operation, function, values, GPUPRIM_U64);
  if (gpuprim_fn_result(function, GPUPRIM_I8))
    return apply_in(operation, function, values, GPUPRIM_I8);
  if (gpuprim_fn_arity(function) == 2 && !values[0].is_number && !values[1].is_number)
    type = gpuprim_promote(float_for(values[0].type), float_for(values[1].type));
  return apply_in(operation, function, values, float_for(type));
}

struct value value_apply(struct operation *operation, gpuprim_fn function, struct value *values) {
  if (operation->failure)
    return NO_VALUE;
  const unsigned first = function == GPUPRIM_FN_WHERE;
  const gpuprim_type type = common_type(values + first, gpuprim_fn_arity(function) - first);
  if (function >= GPUPRIM_FN_EQUAL && function <= GPUPRIM_FN_GREATER_EQUAL && !is_float(values[0].type) &&
      !is_float(values[1].type))
    return compare_integers(operation, function, values);
  if (function == GPUPRIM_FN_CLIP)
    return clip(operation, values, type);
  if (function == GPUPRIM_FN_POW && values[1].is_number)
    return raise_to_number(operation, values, type);
  if (function == GPUPRIM_FN_COPYSIGN && values[1].type == GPUPRIM_F32 && type == GPUPRIM_F64)
    values[1] =
        APPLY(operation, COPYSIGN, value_number(operation, gpuprim_int(1)), values[1]); /* or a NaN loses its sign */
  return gpuprim_fn_result(function, type) ? apply_in(operation, function, values, type)
                                           : apply_elsewhere(operation, function, values, type);
}

static bool is_plain_beside(const gpuprim_array *array, const gpuprim_array *model, gpuprim_type type) {
  if (array->is_number)
    return is_float(type) ||
           (type != GPUPRIM_BOOL && array->type != GPUPRIM_F64 && whole_fits(array->cell->node->scalar, type));
  bool is = !array->length && !array->cell->pins && array->type == type && array->window.rank == model->window.rank;
  for (uint32_t axis = 0; is && array != model && axis < model->window.rank; axis++)
    is = array->window.shape[axis] == model->window.shape[axis];
  return is;
}

static struct node *plain_source(struct operation *operation, gpuprim_array *array, gpuprim_type type, uint64_t count) {
  struct cell *cell = array->cell;
  if (!array->is_number && (!array->is_whole || cell->node->formula || cell->node->failure))
    return value_of(operation, array).node;
  struct node *node = array->is_number ? operation_node(operation, NODE_SCALAR, type, count, NULL, NULL) : cell->node;
  if (node && array->is_number)
    node->scalar = for_floats(cell->node->scalar, type);
  cell->used = true;
  cell_reconsider(operation->graph, cell);
  return node;
}

/* Most operators have arrays of one type and shape, or numbers that fit. They need none of the rules above, and this
 * takes a third of the time. It gives NULL for any other. */
static gpuprim_array *apply_plainly(struct operation *operation, gpuprim_fn function, gpuprim_array *const *arrays) {
  const unsigned first = function == GPUPRIM_FN_WHERE;
  const gpuprim_array *model = arrays[first + (arrays[first]->is_number && arrays[1])];
  function = model->type == GPUPRIM_BOOL ? for_bools(function) : function;
  const gpuprim_type type = gpuprim_fn_result(function, model->type);
  const uint64_t count = window_count(&model->window);
  if (!type || !count || model->is_number || (arrays[2] && !first) || function == GPUPRIM_FN_POW)
    return NULL;
  for (unsigned i = 0; i < 3 && arrays[i]; i++)
    if (!is_plain_beside(arrays[i], model, i < first ? GPUPRIM_BOOL : model->type))
      return NULL;
  struct node *sources[3] = {0};
  for (unsigned i = 0; i < 3 && arrays[i]; i++)
    sources[i] = plain_source(operation, arrays[i], model->type, count);
  struct node *node = operation_node(operation, NODE_MAP, type, count, NULL, NULL);
  for (unsigned i = 0; node && i < 3; i++)
    node_set_source(node, i, sources[i]);
  if (node)
    node->code = (uint8_t)function;
  gpuprim_array like = *model;
  like.type = type;
  like.read_only = false;
  like.is_whole = true;
  if (!model->is_whole)
    window_fill(&like.window, model->window.rank, model->window.shape);
  return operation_end_with(operation, cell_new(operation, node), &like);
}

gpuprim_array *gpuprim_array_apply(gpuprim_fn function, gpuprim_array *a, gpuprim_array *b, gpuprim_array *c) {
  gpuprim_array *const arrays[] = {a, b, c};
  const unsigned count = gpuprim_fn_arity(function);
  struct operation operation;
  if (operation_begin_on(&operation, count ? gpuprim_step_name(function) : "apply", arrays, count ? count : 1)) {
    if (!count)
      operation_fail(&operation, GPUPRIM_INVALID, "there is no function %u", function);
    else if ((count < 3 && c) || (count < 2 && b))
      operation_fail(&operation, GPUPRIM_INVALID, "it takes only %u of the arguments", count);
  }
  operation_let_device_catch_up(&operation);
  gpuprim_array *plain = operation.failure ? NULL : apply_plainly(&operation, function, arrays);
  if (plain)
    return plain;
  struct value values[3];
  for (unsigned i = 0; i < 3; i++)
    values[i] = i >= count ? NO_VALUE : value_of(&operation, arrays[i]);
  return value_return(&operation, value_apply(&operation, function, values));
}

static gpuprim_array *convert(const char *name, gpuprim_array *array, gpuprim_type type) {
  struct operation operation;
  if (operation_begin_on(&operation, name, &array, 1))
    check_type(&operation, type);
  return value_return(&operation, value_convert(&operation, value_of(&operation, array), type));
}

gpuprim_array *gpuprim_array_copy(gpuprim_array *array) { return convert("copy", array, gpuprim_array_type(array)); }
gpuprim_array *gpuprim_array_astype(gpuprim_array *array, gpuprim_type type) { return convert("astype", array, type); }
