/* Arrays that come from no input: constants, ranges and random numbers. */
#include "client/cli/formula/functions/function.h"

#include <math.h>
#include <sys/random.h>

NATIVE(asarray) {
  return array_value(as_array_of(context, arguments[0], as_type(context, arguments[1], GPUPRIM_NO_TYPE)));
}

NATIVE(arange) {
  const bool from_zero = is_none(arguments[1]);
  const struct number start = from_zero ? whole_number(0) : as_number(context, arguments[0]);
  const struct number stop = as_number(context, arguments[!from_zero]), step = as_number(context, arguments[2]);
  if (number_as_real(step) == 0)
    return complain(context, arguments[2].span, "a step cannot be 0");
  const bool floating =
      start.kind == GPUPRIM_FLOATING || stop.kind == GPUPRIM_FLOATING || step.kind == GPUPRIM_FLOATING;
  gpuprim_scalar first = as_scalar(context, number_as_value(start)), stride = as_scalar(context, number_as_value(step));
  const gpuprim_scalar last = as_scalar(context, number_as_value(stop));
  if (context->failed)
    return arguments[0];
  long double count;
  if (floating) {
    count = ceil((number_as_real(stop) - number_as_real(start)) / number_as_real(step));
    first = gpuprim_float(number_as_real(start));
    stride = gpuprim_float(first.as.f + number_as_real(step) - first.as.f); /* as NumPy rounds it */
  } else {
    const __int128 steps = (stop.whole - start.whole + step.whole - (step.whole < 0 ? -1 : 1)) / step.whole;
    count = (long double)steps;
  }
  if (!(count < 0x1p63))
    return complain(context, context->operation, "this range has no end, or too many elements");
  const bool is_unsigned = first.kind == GPUPRIM_UNSIGNED || last.kind == GPUPRIM_UNSIGNED;
  const gpuprim_type type = as_type(context, arguments[3],
                                    floating      ? GPUPRIM_F64
                                    : is_unsigned ? GPUPRIM_U64
                                                  : GPUPRIM_I64);
  return array_value(gpuprim_array_arange(context->graph, type, first, stride, count > 0 ? (uint64_t)count : 0));
}

gpuprim_array *evenly_spaced(struct context *context, double start, double stop, uint64_t count, bool endpoint) {
  gpuprim_graph *graph = context->graph;
  const double step = (stop - start) / (double)(count > 1 ? count - endpoint : 1);
  gpuprim_array *points = gpuprim_array_arange(graph, GPUPRIM_F64, gpuprim_float(start), gpuprim_float(step), count);
  if (!endpoint || count < 2)
    return points;
  gpuprim_array *index = gpuprim_array_arange(graph, GPUPRIM_I64, gpuprim_int(0), gpuprim_int(1), count);
  return gpuprim_where(gpuprim_equal(index, gpuprim_whole(graph, (int64_t)(count - 1))), gpuprim_real(graph, stop),
                       points);
}

NATIVE(linspace) {
  const double start = as_real(context, arguments[0]), stop = as_real(context, arguments[1]);
  const uint64_t count = as_count(context, arguments[2]);
  gpuprim_array *points = evenly_spaced(context, start, stop, count, as_truth(context, arguments[3]));
  const gpuprim_type type = as_type(context, arguments[4], GPUPRIM_F64);
  const bool rounds_down = gpuprim_type_class(type) != GPUPRIM_FLOATING && type != GPUPRIM_BOOL;
  return array_value(gpuprim_array_astype(rounds_down ? gpuprim_floor(points) : points, type));
}

const struct function creating_functions[] = {
    {"asarray(a, dtype=None)", .native = asarray},
    {"arange(start, stop=None, step=1, dtype=None)", .native = arange},
    {"linspace(start, stop, num=50, endpoint=True, ..., dtype=None)", .native = linspace},
    {"full(shape, fill_value, dtype=None)", .definition = "broadcast_to(asarray(fill_value, dtype), shape)"},
    {"zeros(shape, dtype=f64)", .definition = "full(shape, 0, dtype)"},
    {"ones(shape, dtype=f64)", .definition = "full(shape, 1, dtype)"},
    {"full_like(a, fill_value, dtype=a.dtype)", .definition = "full(a.shape, fill_value, dtype)"},
    {"zeros_like(a, dtype=a.dtype)", .definition = "full(a.shape, 0, dtype)"},
    {"ones_like(a, dtype=a.dtype)", .definition = "full(a.shape, 1, dtype)"},
    {"eye(N, M=N, k=0, dtype=f64)",
     .definition = "astype(broadcast_to(arange(N)[:, None] + k == arange(M), (N, M)), dtype)"},
    {"identity(n, dtype=f64)", .definition = "eye(n, dtype=dtype)"},
    {0}};

uint64_t fresh_seed(void) {
  uint64_t seed = 0;
  while (getrandom(&seed, sizeof seed, 0) < 0) /* only a signal can make it fail */
    continue;
  return seed;
}

NATIVE(seed) {
  const gpuprim_scalar given = is_none(arguments[1]) ? gpuprim_uint(fresh_seed()) : as_scalar(context, arguments[1]);
  if (given.kind == GPUPRIM_FLOATING || (given.kind == GPUPRIM_SIGNED && given.as.i < 0))
    return complain(context, arguments[1].span, "a seed is a whole number, from 0");
  gpuprim_generator *generator = variant ? context_allocate(context, 1, sizeof *generator) : arguments[0].generator;
  *generator = (gpuprim_generator){.seed = given.as.u};
  return (struct value){.kind = variant ? VALUE_GENERATOR : VALUE_NONE, .generator = generator};
}

static struct extents as_size(struct context *context, struct value size) {
  return is_none(size) ? (struct extents){0} : as_extents(context, size);
}

NATIVE(floats) {
  const struct extents size = as_size(context, arguments[1]);
  return array_value((variant ? gpuprim_array_normal : gpuprim_array_uniform)(
      context->graph, as_type(context, arguments[2], GPUPRIM_F64), size.rank, size.of, arguments[0].generator));
}

NATIVE(integers) {
  const bool from_zero = is_none(arguments[2]);
  const struct number least = from_zero ? whole_number(0) : as_number(context, arguments[1]);
  const struct number high = as_number(context, arguments[from_zero ? 1 : 2]);
  const bool endpoint = as_truth(context, arguments[5]);
  if (least.kind == GPUPRIM_FLOATING || high.kind == GPUPRIM_FLOATING || high.whole < least.whole ||
      (high.whole == least.whole && !endpoint))
    return complain(context, context->operation, "low and high must be whole numbers, and high the greater");
  const struct extents size = as_size(context, arguments[3]);
  return array_value(gpuprim_array_integers(context->graph, as_type(context, arguments[4], GPUPRIM_I64), size.rank,
                                            size.of, arguments[0].generator, as_scalar(context, number_as_value(least)),
                                            as_scalar(context, number_as_value(whole_number(high.whole - !endpoint)))));
}

const struct function generator_functions[] = {
    {"default_rng(self, seed=None)", .native = seed, true},
    {"seed(self, seed=None)", .native = seed},
    {"random(self, size=None, dtype=None)", .native = floats},
    {"standard_normal(self, size=None, dtype=None)", .native = floats, true},
    {"integers(self, low, high=None, size=None, dtype=None, endpoint=False)", .native = integers},
    {"uniform(self, low=0.0, high=1.0, size=shape(subtract(high, low)))",
     .definition = "broadcast_to(low + subtract(high, low) * self.random(size), size)"},
    {"normal(self, loc=0.0, scale=1.0, size=shape(add(loc, scale)))",
     .definition = "broadcast_to(loc + scale * self.standard_normal(size), size)"},
    {"exponential(self, scale=1.0, size=shape(scale))",
     .definition = "broadcast_to(scale * -log1p(-self.random(size)), size)"},
    {"rand(self, size=None)", .definition = "self.random(size)", .gathers = true},
    {"randn(self, size=None)", .definition = "self.standard_normal(size)", .gathers = true},
    {"randint(self, low, high=None, size=None, dtype=None)", .definition = "self.integers(low, high, size, dtype)"},
    {0}};
