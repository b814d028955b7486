/* Reductions, scans, counts and products. */
#include "client/cli/formula/functions/function.h"

#include <inttypes.h>
#include <math.h>

static gpuprim_axes axes_of(struct context *context, gpuprim_array *array, struct value axis, struct value keepdims) {
  return as_axes(context, axis, gpuprim_array_rank(array)) | (as_truth(context, keepdims) ? GPUPRIM_KEEPDIMS : 0);
}

NATIVE(reduce) {
  const bool spreads = variant == GPUPRIM_REDUCE_VAR || variant == GPUPRIM_REDUCE_STD;
  gpuprim_array *array = as_array(context, arguments[0]);
  const gpuprim_axes axes = axes_of(context, array, arguments[1], arguments[3]);
  return array_value(gpuprim_array_reduce((gpuprim_reduction)variant, array, axes,
                                          as_type(context, arguments[2], GPUPRIM_NO_TYPE),
                                          spreads ? as_real(context, arguments[4]) : 0));
}

NATIVE(reduce_untyped) {
  return reduce(context, (struct value[5]){arguments[0], arguments[1], {0}, arguments[2]}, variant);
}

NATIVE(extreme_without_nan) {
  gpuprim_array *array = as_array(context, arguments[0]), *missing = gpuprim_isnan(array);
  if (class_of(array) != GPUPRIM_FLOATING)
    return reduce_untyped(context, arguments, variant);
  const gpuprim_axes axes = axes_of(context, array, arguments[1], arguments[2]);
  gpuprim_array *loser = gpuprim_real(context->graph, variant == GPUPRIM_REDUCE_MIN ? INFINITY : -INFINITY);
  gpuprim_array *extreme =
      gpuprim_array_reduce((gpuprim_reduction)variant, gpuprim_where(missing, loser, array), axes, GPUPRIM_NO_TYPE, 0);
  return array_value(gpuprim_where(gpuprim_all(missing, axes), gpuprim_real(context->graph, NAN), extreme));
}

NATIVE(scan) {
  gpuprim_array *array = as_array(context, arguments[0]);
  const uint32_t axis = as_axis_or_flatten(context, arguments[1], &array);
  gpuprim_array *folds = gpuprim_array_scan((gpuprim_op)variant, array, (int32_t)axis,
                                            as_type(context, arguments[2], GPUPRIM_NO_TYPE), false);
  if (!as_truth(context, arguments[3]))
    return array_value(folds);
  struct extents first = extents_of(context, folds);
  first.of[axis] = 1;
  gpuprim_array *identity = gpuprim_array_full(context->graph, gpuprim_array_type(folds), first.rank, first.of,
                                               gpuprim_int(variant == GPUPRIM_PROD));
  return array_value(
      joined(context, (gpuprim_array *[]){identity, folds}, 2, number_as_value(whole_number(axis)), false));
}

NATIVE(running_extreme) {
  return scan(context, (struct value[]){arguments[0], arguments[1], {0}, number_as_value(truth(false))}, variant);
}

NATIVE(bincount) {
  gpuprim_array *array = as_array(context, arguments[0]);
  if (gpuprim_array_rank(array) != 1)
    return complain(context, arguments[0].span, "bincount takes one dimension: write x.ravel()");
  const uint64_t least = as_count(context, arguments[1]);
  return context->failed ? arguments[0] : array_value(gpuprim_array_bincount(array, least, true));
}

static void find_range(struct context *context, gpuprim_array *array, struct value given, double range[2]) {
  if (is_sequence(given) && given.count == 2) {
    range[0] = as_real(context, given.items[0]);
    range[1] = as_real(context, given.items[1]);
  } else if (!is_none(given)) {
    complain(context, given.span, "a range is written (low, high)");
  } else if (extents_of(context, array).count) {
    gpuprim_array *ends[] = {gpuprim_min(array, GPUPRIM_ALL_AXES), gpuprim_max(array, GPUPRIM_ALL_AXES)};
    is_well_after(context, gpuprim_array_evaluate(ends, 2));
    range[0] = as_real(context, array_value(ends[0]));
    range[1] = as_real(context, array_value(ends[1]));
  }
  if (!isfinite(range[0]) || !isfinite(range[1]) || range[0] > range[1])
    complain(context, given.span, "no bins lie from %g to %g: give a finite range=(low, high)", range[0], range[1]);
  if (range[0] == range[1]) {
    range[0] -= 0.5;
    range[1] += 0.5;
  }
}

NATIVE(histogram) {
  gpuprim_array *array = flattened(as_array(context, arguments[0])), *edges = as_operand(context, arguments[1]),
                *counts;
  if (gpuprim_array_rank(edges)) {
    counts = counts_between(context, array, edges);
  } else {
    const uint64_t bins = as_count(context, arguments[1]);
    double range[2] = {0, 1};
    find_range(context, array, arguments[2], range);
    counts = gpuprim_array_histogram(array, bins, range[0], range[1]);
    edges = gpuprim_array_astype(evenly_spaced(context, range[0], range[1], bins + 1, true),
                                 class_of(array) == GPUPRIM_FLOATING ? gpuprim_array_type(array) : GPUPRIM_F64);
  }
  is_well_after(context, gpuprim_array_status(counts));
  return tuple_value(context, (struct value[]){array_value(counts), array_value(edges)}, 2);
}

gpuprim_array *matrix_product(struct context *context, gpuprim_array *left, gpuprim_array *right) {
  const struct extents a = extents_of(context, left), b = extents_of(context, right);
  if (!a.rank || !b.rank) {
    complain(context, context->operation, "a matrix product takes no single numbers: write *");
    return left;
  }
  const uint64_t columns = a.of[a.rank - 1], rows = b.of[b.rank - 1 - (b.rank > 1)];
  if (columns != rows)
    complain(context, context->operation,
             "the left side has rows of %" PRIu64 ", but the right has columns of %" PRIu64, columns, rows);
  if (b.rank > 1)
    left = gpuprim_array_expand(left, -1);
  if (b.rank > 1 && a.rank > 1)
    right = gpuprim_array_expand(right, -3);
  return gpuprim_array_contract(left, right, gpuprim_axis(b.rank > 1 ? -2 : -1));
}

NATIVE(dot) {
  gpuprim_array *left = as_array(context, arguments[0]), *right = as_array(context, arguments[1]);
  if (gpuprim_array_rank(right) > 2)
    return complain(context, arguments[1].span,
                    "dot takes at most two dimensions here: write @ for stacks of matrices");
  return array_value(gpuprim_array_rank(left) && gpuprim_array_rank(right) ? matrix_product(context, left, right)
                                                                           : gpuprim_multiply(left, right));
}

#define TYPED "(a, axis=None, dtype=None, ..., keepdims=False"
#define UNTYPED "(a, axis=None, ..., keepdims=False)"
#define SCANNED "(a, axis=None, dtype=None, ..., include_initial=False)"

/* (a / 1).dtype is the floating type of a mean of a. */
const struct function reducing_functions[] = {
    {"sum" TYPED ")", .native = reduce, GPUPRIM_REDUCE_SUM},
    {"prod" TYPED ")", .native = reduce, GPUPRIM_REDUCE_PROD},
    {"mean" TYPED ")", .native = reduce, GPUPRIM_REDUCE_MEAN},
    {"var" TYPED ", ddof=0)", .native = reduce, GPUPRIM_REDUCE_VAR},
    {"std" TYPED ", ddof=0)", .native = reduce, GPUPRIM_REDUCE_STD},
    {"min" UNTYPED, .native = reduce_untyped, GPUPRIM_REDUCE_MIN},
    {"max" UNTYPED, .native = reduce_untyped, GPUPRIM_REDUCE_MAX},
    {"all" UNTYPED, .native = reduce_untyped, GPUPRIM_REDUCE_ALL},
    {"any" UNTYPED, .native = reduce_untyped, GPUPRIM_REDUCE_ANY},
    {"argmin" UNTYPED, .native = reduce_untyped, GPUPRIM_REDUCE_ARGMIN},
    {"argmax" UNTYPED, .native = reduce_untyped, GPUPRIM_REDUCE_ARGMAX},
    {"ptp" UNTYPED, .definition = "a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)"},
    {"count_nonzero" UNTYPED, .definition = "sum(not_equal(a, 0), axis, keepdims=keepdims)"},
    {"allclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)",
     .definition = "all(isclose(a, b, rtol, atol, equal_nan))"},
    {"norm(a, ..., axis=None, keepdims=False)",
     .definition = "sqrt(sum(square(multiply(a, 1.0)), axis, keepdims=keepdims))"},
    {"nansum" TYPED ")", .definition = "sum(where(isnan(a), False, a), axis, dtype, keepdims=keepdims)"},
    {"nanprod" TYPED ")", .definition = "prod(where(isnan(a), True, a), axis, dtype, keepdims=keepdims)"},
    {"nanmin" UNTYPED, .native = extreme_without_nan, GPUPRIM_REDUCE_MIN},
    {"nanmax" UNTYPED, .native = extreme_without_nan, GPUPRIM_REDUCE_MAX},
    {"nanmean" UNTYPED, .definition = "t = divide(a, 1).dtype; n = sum(~isnan(a), axis, keepdims=keepdims);"
                                      "t(nansum(a, axis, result_type(t, f32), keepdims=keepdims) / n)"},
    {"nanvar(a, axis=None, ..., keepdims=False, ddof=0)",
     .definition = "d = a - nanmean(a, axis, keepdims=True); t = d.dtype; d = astype(d, result_type(t, f32));"
                   "n = sum(~isnan(a), axis, keepdims=keepdims) - ddof;"
                   "t(where(n > 0, sum(where(isnan(a), 0, d * d), axis, keepdims=keepdims) / n, nan))"},
    {"nanstd(a, axis=None, ..., keepdims=False, ddof=0)",
     .definition = "sqrt(nanvar(a, axis, keepdims=keepdims, ddof=ddof))"},
    {"cumsum" SCANNED, .native = scan, GPUPRIM_SUM},
    {"cumprod" SCANNED, .native = scan, GPUPRIM_PROD},
    {"nancumsum(a, axis=None, dtype=None)", .definition = "cumsum(where(isnan(a), False, a), axis, dtype)"},
    {"cummin(a, axis=None)", .native = running_extreme, GPUPRIM_MIN},
    {"cummax(a, axis=None)", .native = running_extreme, GPUPRIM_MAX},
    {"bincount(x, ..., minlength=0)", .native = bincount},
    {"histogram(a, bins=10, range=None)", .native = histogram},
    {"matmul(x1, x2)", .definition = "x1 @ x2"},
    {"dot(a, b)", .native = dot},
    {"vecdot(x1, x2, ..., axis=-1)",
     .definition = "(moveaxis(x1, axis, -1)[..., None, :] @ moveaxis(x2, axis, -1)[..., None])[..., 0, 0]"},
    {"outer(a, b)", .definition = "ravel(a)[:, None] * ravel(b)"},
    {0}};
