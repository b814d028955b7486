#include "server/check/primitive_hooks.h"

#include "kernels/join.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define REFUSE(...) FAIL(error, GPUPRIM_INVALID, __VA_ARGS__)

static gpuprim_status check_extreme(const struct operation *operation, struct error *error) {
  const bool greatest = operation->primitive->settings.descending = operation->primitive->kind == PRIMITIVE_ARGMAX;
  return operation->in.count ? GPUPRIM_OK
                             : REFUSE("`in` is empty, so it has no %s element", greatest ? "greatest" : "least");
}

static gpuprim_status check_room_for_top(const struct operation *operation, struct error *error) {
  struct primitive_settings *settings = &operation->primitive->settings;
  settings->descending = !settings->smallest;
  return operation->out.count <= operation->in.count
             ? GPUPRIM_OK
             : REFUSE("`out` has %" PRIu64 " elements, but `in` has only %" PRIu64 " to choose from",
                      operation->out.count, operation->in.count);
}

static gpuprim_status check_kth(const struct operation *operation, struct error *error) {
  const struct primitive_settings *settings = &operation->primitive->settings;
  const uint64_t row_length = operation->in.count / settings->rows;
  return settings->kth < row_length || !operation->in.count
             ? GPUPRIM_OK
             : REFUSE("`kth` is %" PRIu64 ", but %s`in` has only %" PRIu64 " elements", settings->kth,
                      settings->rows > 1 ? "a row of " : "", row_length);
}

static gpuprim_status check_operator(const struct operation *operation, struct error *error) {
  const gpuprim_op op = operation->primitive->settings.op;
  const gpuprim_type type = operation->out.type;
  const bool bitwise = op == GPUPRIM_AND || op == GPUPRIM_OR || op == GPUPRIM_XOR;
  if (bitwise ? gpuprim_type_class(type) == GPUPRIM_FLOATING
              : type == GPUPRIM_BOOL && (op == GPUPRIM_SUM || op == GPUPRIM_PROD))
    return REFUSE("there is no %s into %s: give `out` an integer type", gpuprim_op_name(op), gpuprim_type_name(type));
  return GPUPRIM_OK;
}

static struct exact number_of(gpuprim_scalar scalar) {
  const gpuprim_type type = scalar.kind == GPUPRIM_FLOATING ? GPUPRIM_F64
                            : scalar.kind == GPUPRIM_SIGNED ? GPUPRIM_I64
                                                            : GPUPRIM_U64;
  return exact_of(format_of(type), scalar.as.u);
}

static __int128 integer_of(gpuprim_scalar scalar) {
  return scalar.kind == GPUPRIM_SIGNED ? (__int128)scalar.as.i : (__int128)scalar.as.u;
}

/* With one bin the quotient may not fit, but then no edge needs it. */
static void cut_exactly(struct primitive *primitive, __int128 low, __int128 high, uint64_t bins) {
  primitive->binning = BY_WIDE_RANGE;
  primitive->wide.whole = true;
  primitive->wide.first = low;
  primitive->wide.quotient = (uint64_t)((high - low) / bins);
  primitive->wide.remainder = (uint64_t)((high - low) % bins);
  primitive->even.per_unit = (double)bins / (double)(high - low);
}

/* The edges are NumPy's, unless the ends are integers for which doubles are too coarse. */
static gpuprim_status set_range(const struct operation *operation, struct error *error) {
  struct primitive *primitive = operation->primitive;
  const gpuprim_scalar from = primitive->settings.low, to = primitive->settings.high;
  const uint64_t bins = operation->out.count;
  struct wide_range *wide = &primitive->wide;
  *wide = (struct wide_range){.low = number_of(from), .high = number_of(to)};
  const double low = wide->low.nearest, high = wide->high.nearest;
  const double step = (high - low) / (double)bins, reach = fmax(fabs(low), fabs(high));
  if (exact_at_most(wide->high, wide->low) || !isfinite(step))
    return REFUSE("the range from %g to %g must rise, and have a finite width", low, high);
  const bool narrow = step < DBL_MIN || step < 8 * DBL_EPSILON * reach, far = reach >= ALL_INTEGERS_BELOW;
  if (from.kind != GPUPRIM_FLOATING && to.kind != GPUPRIM_FLOATING && (narrow || far)) {
    cut_exactly(primitive, integer_of(from), integer_of(to), bins);
    return GPUPRIM_OK;
  }
  if (narrow)
    return REFUSE("the range from %.17g to %.17g is too narrow for %" PRIu64 " bins", low, high, bins);
  const bool rounds = is_wide_integer(format_of(operation->in.type)) || wide->low.rest != 0 || wide->high.rest != 0;
  primitive->binning = far && rounds ? BY_WIDE_RANGE : BY_RANGE;
  primitive->even = (struct even_bins){low, high, step, 1 / step};
  return GPUPRIM_OK;
}

static gpuprim_status check_bins(const struct operation *operation, struct error *error) {
  struct primitive *primitive = operation->primitive;
  const struct operand *in = &operation->in, *edges = &primitive->side;
  const bool has_range = primitive->settings.low.kind;
  if (!operation->out.count)
    return REFUSE("`out` is empty, but a histogram needs a bin");
  if (!has_range != !primitive->settings.high.kind)
    return REFUSE("`low` and `high` need each other");
  if (has_range && edges->type)
    return REFUSE("a range and edges exclude each other");
  if (has_range)
    return set_range(operation, error);
  if (!edges->type)
    return gpuprim_type_class(in->type) == GPUPRIM_FLOATING
               ? REFUSE("a histogram of %s needs a range or edges", gpuprim_type_name(in->type))
               : GPUPRIM_OK;
  if (edges->count != operation->out.count + 1)
    return REFUSE("`edges` has %" PRIu64 " elements, but must have %" PRIu64, edges->count, operation->out.count + 1);
  primitive->binning = is_wide_integer(format_of(in->type)) ? BY_WIDE_EDGES : BY_EDGES;
  return GPUPRIM_OK;
}

static gpuprim_status check_join_keys(const struct operation *operation, struct error *error) {
  struct primitive *primitive = operation->primitive;
  const gpuprim_join_kind how = primitive->settings.how;
  const uint64_t width = primitive->settings.width += !primitive->settings.width;
  if (width > MOST_PLACES || operation->in.count % width || primitive->side.count % width)
    return REFUSE("`left` has %" PRIu64 " elements and `right` %" PRIu64 ", which do not make keys of %" PRIu64 " each",
                  operation->in.count, primitive->side.count, width);
  if (gives_pairs(how) == !primitive->side_out.type)
    return REFUSE(gives_pairs(how) ? "an inner or a left join needs `right_indices`"
                                   : "a semi or an anti join has no `right_indices`");
  if (how == GPUPRIM_LEFT_JOIN && gpuprim_type_class(primitive->side_out.type) == GPUPRIM_UNSIGNED)
    return REFUSE("`right_indices` is %s, but may have to hold -1", gpuprim_type_name(primitive->side_out.type));
  if (gpuprim_type_size(primitive->count.type) != sizeof(uint64_t))
    return REFUSE("`count` is %s, but that of a join must be i64 or u64", gpuprim_type_name(primitive->count.type));
  return GPUPRIM_OK;
}

static gpuprim_status check_membership(const struct operation *operation, struct error *error) {
  operation->primitive->settings.width = 1;
  return operation->out.type == GPUPRIM_BOOL
             ? GPUPRIM_OK
             : REFUSE("`out` is %s, but must be bool", gpuprim_type_name(operation->out.type));
}

gpuprim_status (*const primitive_hooks[PRIMITIVE_KINDS])(const struct operation *operation, struct error *error) = {
    [PRIMITIVE_TOP_K] = check_room_for_top,     [PRIMITIVE_PARTITION] = check_kth,
    [PRIMITIVE_ARGMIN] = check_extreme,         [PRIMITIVE_ARGMAX] = check_extreme,
    [PRIMITIVE_REDUCE_BY_KEY] = check_operator, [PRIMITIVE_HISTOGRAM] = check_bins,
    [PRIMITIVE_JOIN] = check_join_keys,         [PRIMITIVE_ISIN] = check_membership,
};
