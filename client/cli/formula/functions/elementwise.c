#include "client/cli/formula/functions/function.h"

#include <float.h>
#include <math.h>

static bool is_negative_whole(struct value value) {
  return value.kind == VALUE_NUMBER && value.number.kind == GPUPRIM_SIGNED && value.number.whole < 0;
}

NATIVE(apply) {
  const gpuprim_fn fn = (gpuprim_fn)variant;
  gpuprim_array *operands[3] = {0};
  for (unsigned i = 0; i < gpuprim_fn_arity(fn); i++)
    operands[i] = as_operand(context, arguments[i]);
  if (fn == GPUPRIM_FN_POW && is_negative_whole(arguments[1]) && class_of(operands[0]) != GPUPRIM_FLOATING)
    return complain(context, arguments[1].span,
                    "integers have no negative powers: write this as a float, such as -1.0");
  if (fn == GPUPRIM_FN_BITWISE_XOR &&
      (class_of(operands[0]) == GPUPRIM_FLOATING || class_of(operands[1]) == GPUPRIM_FLOATING))
    return complain(context, context->operation, "an exclusive or takes no floats: write ** for a power");
  return array_value(gpuprim_array_apply(fn, operands[0], operands[1], operands[2]));
}

struct value operate(struct context *context, gpuprim_fn fn, const struct value *operands, int count) {
  const struct value left = operands[0], right = operands[count - 1];
  if (fn == GPUPRIM_NO_FN)
    return array_value(matrix_product(context, as_array(context, left), as_array(context, right)));
  if (left.kind == VALUE_NUMBER && right.kind == VALUE_NUMBER) {
    struct number result;
    const char *problem = number_operate(fn, left.number, right.number, &result);
    return problem ? complain(context, context->operation, "%s", problem) : number_as_value(result);
  }
  if ((is_sequence(left) || is_sequence(right)) && left.kind != VALUE_ARRAY && right.kind != VALUE_ARRAY)
    return complain(context, (is_sequence(left) ? left : right).span,
                    "in Python this is no array: write array([...]) to compute with it");
  return apply(context, operands, (int)fn);
}

NATIVE(clip) {
  if (!is_none(arguments[1]) && !is_none(arguments[2]))
    return apply(context, arguments, GPUPRIM_FN_CLIP);
  if (!is_none(arguments[1]))
    return apply(context, arguments, GPUPRIM_FN_MAXIMUM);
  if (!is_none(arguments[2]))
    return apply(context, (struct value[]){arguments[0], arguments[2]}, GPUPRIM_FN_MINIMUM);
  return array_value(as_array(context, arguments[0]));
}

NATIVE(round_to_decimals) {
  const int64_t decimals = as_whole(context, arguments[1]);
  gpuprim_array *array = as_array(context, arguments[0]);
  if (!decimals || (decimals > 0 && class_of(array) != GPUPRIM_FLOATING))
    return array_value(gpuprim_round(array));
  gpuprim_array *scale = gpuprim_real(context->graph, pow(10, fabs((double)decimals)));
  gpuprim_array *rounded = decimals > 0 ? gpuprim_divide(gpuprim_round(gpuprim_multiply(array, scale)), scale)
                                        : gpuprim_multiply(gpuprim_round(gpuprim_divide(array, scale)), scale);
  return array_value(gpuprim_array_astype(rounded, gpuprim_array_type(array)));
}

NATIVE(nan_to_num) {
  static const double greatest[] = {
      [GPUPRIM_F16] = 65504, [GPUPRIM_BF16] = 0x1.fep127, [GPUPRIM_F32] = FLT_MAX, [GPUPRIM_F64] = DBL_MAX};
  gpuprim_array *const array = as_array(context, arguments[0]), *result = array;
  if (class_of(array) != GPUPRIM_FLOATING)
    return array_value(array);
  const double most = greatest[gpuprim_array_type(array)], defaults[] = {0, most, -most};
  for (int i = 0; i < 3; i++) {
    gpuprim_array *found =
        i ? gpuprim_equal(array, gpuprim_real(context->graph, defaults[i] * INFINITY)) : gpuprim_isnan(array);
    const double instead = is_none(arguments[i + 1]) ? defaults[i] : as_real(context, arguments[i + 1]);
    result = gpuprim_where(found, gpuprim_real(context->graph, instead), result);
  }
  return array_value(result);
}

struct value call_type(struct context *context, struct value type, struct value value) {
  if (!type.is_pythons)
    return array_value(as_array_of(context, value, type.type));
  const struct number number = as_number(context, value);
  if (type.type == GPUPRIM_F64)
    return number_as_value(real_number(number_as_real(number)));
  if (number.kind == GPUPRIM_FLOATING && !(fabs(number.real) < 0x1p127))
    return complain(context, value.span, "%g cannot be made a whole number", number.real);
  return number_as_value(whole_number(number.kind == GPUPRIM_FLOATING ? (__int128)number.real : number.whole));
}

NATIVE(astype) {
  return array_value(
      gpuprim_array_astype(as_array(context, arguments[0]), as_type(context, arguments[1], GPUPRIM_F64)));
}

#define PARAMETERS_1 "(x)"
#define PARAMETERS_2 "(x1, x2)"
#define PARAMETERS_3 "(condition, x, y)"
#define ROW(enumerator, name, count, ...) {#name PARAMETERS_##count, .native = apply, GPUPRIM_FN_##enumerator},

/* The first row of a name counts. copysign(x, x) is x in the floating type that NumPy would compute in. */
const struct function elementwise_functions[] = {
    {"clip(a, min=None, max=None)", .native = clip},
    {"round(a, decimals=0)", .native = round_to_decimals},
    {"nan_to_num(x, ..., nan=None, posinf=None, neginf=None)", .native = nan_to_num},
    {"astype(x, dtype)", .native = astype},
    {"fabs(x)", .definition = "abs(copysign(x, x))"},
    {"rint(x)", .definition = "round(copysign(x, x))"},
    {"degrees(x)", .definition = "copysign(x, x) * (180 / pi)"},
    {"radians(x)", .definition = "copysign(x, x) * (pi / 180)"},
    {"divmod(x1, x2)", .definition = "x1 // x2, x1 % x2"},
    {"float_power(x1, x2)", .definition = "f64(x1) ** f64(x2)"},
    {"isposinf(x)", .definition = "equal(x, inf)"},
    {"isneginf(x)", .definition = "equal(x, -inf)"},
    {"isclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)",
     .definition = "b = b * 1.0; (abs(a - b) <= atol + rtol * abs(b)) & isfinite(b) | (a == b) | equal_nan & isnan(a) "
                   "& isnan(b)"},
    {"real(x)", .definition = "asarray(x)", .is_attribute = true},
    {"imag(x)", .definition = "zeros_like(x)", .is_attribute = true},
    {"conj(x)", .definition = "asarray(x)"},
    GPUPRIM_FUNCTIONS(ROW){0}};
