/* Seeded random programs, run lazily and by the model. $GPUPRIM_TEST_PROGRAMS sets their number. */
#include "tests/client/array/fixture.h"
#include "tests/client/array/model.h"

#include <math.h>
#include <stdlib.h>

ARRAY_SUITE(programs);

enum { VARIABLES = 10, STREAMS = 5, MOST_COUNT = 400, BUFFER_COUNT = 48 };

/* An array in both worlds. */
struct both {
  gpuprim_array *array;
  struct model model;
  bool repeats;
};

static struct both variables[VARIABLES];
static gpuprim_stream *streams[STREAMS];
static uint64_t seed, state;
static bool retains;

static uint32_t below(uint64_t bound) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)((state >> 33) % bound);
}

static struct both made(gpuprim_array *array, struct model model) { return (struct both){array, model, false}; }

static void store_element(void *to, uint64_t index, gpuprim_type type, double value) {
  if (type == GPUPRIM_F32)
    ((float *)to)[index] = (float)value;
  else if (type == GPUPRIM_I32)
    ((int32_t *)to)[index] = (int32_t)value;
  else
    ((uint8_t *)to)[index] = value != 0;
}

static void compare(const struct both *x) {
  uint32_t got[MOST_COUNT] = {0}, expected[MOST_COUNT] = {0};
  uint64_t shape[GPUPRIM_MAX_RANK];
  cr_assert(!gpuprim_array_read(x->array, got, sizeof got), "seed %lu: %s", seed, gpuprim_last_error());
  assert_ok(gpuprim_array_shape(x->array, shape, NULL));
  bool same = gpuprim_array_type(x->array) == x->model.type && gpuprim_array_rank(x->array) == x->model.rank &&
              !memcmp(shape, x->model.shape, x->model.rank * sizeof *shape);
  for (uint64_t i = 0; i < model_count(&x->model); i++)
    if (isnan(*model_at(&x->model, i)) && (got[i] & 0x7fffffff) > 0x7f800000)
      expected[i] = got[i];
    else
      store_element(expected, i, x->model.type, *model_at(&x->model, i));
  if (!same || memcmp(got, expected, sizeof got) != 0)
    cr_assert_fail("seed %lu: the %s differ", seed, same ? "elements" : "forms");
}

static struct both fresh(gpuprim_type type, uint32_t rank, const uint64_t *shape) {
  const struct model model = model_new(type, rank, shape);
  const uint32_t way = below(6);
  uint32_t elements[MOST_COUNT];
  for (uint64_t i = 0; i < model_count(&model); i++) {
    const double value = way == 0              ? 1
                         : way == 1            ? (double)i
                         : type == GPUPRIM_F32 ? (float)below(2000) / 300 - 3
                                               : (float)below(9);
    store_element(elements, i, type,
                  model.first[i] = type == GPUPRIM_BOOL ? (way < 2 ? value != 0 : value > 4) : value);
  }
  if (way == 0)
    return made(gpuprim_array_full(graph, type, rank, shape, gpuprim_int(1)), model);
  if (way > 1)
    return made(gpuprim_array_from(graph, type, rank, shape, elements), model);
  gpuprim_array *flat = gpuprim_array_arange(graph, type, gpuprim_int(0), gpuprim_int(1), model_count(&model));
  return made(gpuprim_array_reshape(flat, rank, (const int64_t *)shape), model);
}

static struct both any_fresh(void) {
  static const gpuprim_type types[] = {GPUPRIM_F32, GPUPRIM_F32, GPUPRIM_I32, GPUPRIM_BOOL};
  static const uint64_t extents[] = {4, 4, 4, 6, 6, 2, 3, 1};
  const uint64_t shape[] = {extents[below(8)], extents[below(8)], extents[below(8)]};
  return fresh(types[below(4)], (below(11) + 3) / 4, shape);
}

static struct both convert(struct both x, gpuprim_type type) {
  return made(gpuprim_array_astype(x.array, type), model_convert(&x.model, type));
}

static struct both numeric(struct both x) { return x.model.type == GPUPRIM_BOOL ? convert(x, GPUPRIM_F32) : x; }

static void drop_axis(struct model *model, uint32_t axis) {
  for (model->rank--; axis < model->rank; axis++) {
    model->shape[axis] = model->shape[axis + 1];
    model->strides[axis] = model->strides[axis + 1];
  }
}

static struct both slice(struct both x, uint32_t axis, int64_t first, int64_t count, int64_t step) {
  const int64_t stop = first + count * step;
  x.array = gpuprim_array_slice(x.array, (int32_t)axis, first, stop < 0 ? INT64_MIN : stop, step);
  x.model.first += first * x.model.strides[axis];
  x.model.shape[axis] = (uint64_t)count;
  x.model.strides[axis] *= step;
  return x;
}

static struct both flip(struct both x, uint32_t axis) {
  x.array = gpuprim_array_flip(x.array, gpuprim_axis(axis));
  x.model.first += x.model.shape[axis] ? (int64_t)(x.model.shape[axis] - 1) * x.model.strides[axis] : 0;
  x.model.strides[axis] *= -1;
  return x;
}

static struct both reshape(struct both x) {
  const uint64_t count = model_count(&x.model);
  uint64_t shape[] = {1 + below(8), 1};
  while (count % shape[0])
    shape[0]--;
  shape[1] = count / shape[0];
  x = convert(x, x.model.type);
  const uint32_t rank = shape[0] == 1 ? 1 : 2;
  struct model model = model_new(x.model.type, rank, shape + 2 - rank);
  model.first = x.model.first;
  return made(gpuprim_array_reshape(x.array, rank, (int64_t *)shape + 2 - rank), model);
}

static struct both view(struct both x) {
  struct model *model = &x.model;
  const uint32_t axis = model->rank ? below(model->rank) : 0, way = model->rank && model_count(model) ? below(8) : 7;
  const int64_t extent = (int64_t)model->shape[axis], first = way < 7 ? below((uint64_t)extent) : 0;
  if (way < 2)
    return slice(x, axis, first / 2, extent - first / 2 - (extent > 2 && way), 1);
  if (way == 2)
    return below(2) ? slice(x, axis, first, (extent - first + 1) / 2, 2) : slice(x, axis, first, first / 2 + 1, -2);
  if (way == 3)
    return flip(x, axis);
  if (way == 4) {
    x.array = gpuprim_array_index(x.array, (int32_t)axis, first);
    model->first += first * model->strides[axis];
    drop_axis(model, axis);
  } else if (way == 5) {
    const struct model old = *model;
    int32_t order[GPUPRIM_MAX_RANK];
    for (uint32_t i = 0; i < old.rank; i++) {
      order[i] = (int32_t)((i + 1) % old.rank);
      model->shape[i] = old.shape[order[i]];
      model->strides[i] = old.strides[order[i]];
    }
    x.array = gpuprim_array_permute(x.array, order);
  } else if (way == 6) {
    return reshape(x);
  } else if (model->rank < 4 && 2 * model_count(model) <= MOST_COUNT) {
    x.array = gpuprim_array_expand(x.array, -1);
    model->strides[model->rank] = 0;
    model->shape[model->rank++] = 1 + below(2);
    x.repeats |= model->shape[model->rank - 1] > 1;
    x.array = gpuprim_array_broadcast(x.array, model->rank, model->shape);
  }
  return x;
}

static struct both reduce(struct both x, bool keeps) {
  static const gpuprim_reduction reductions[] = {GPUPRIM_REDUCE_SUM, GPUPRIM_REDUCE_SUM, GPUPRIM_REDUCE_MEAN,
                                                 GPUPRIM_REDUCE_MAX, GPUPRIM_REDUCE_ARGMAX};
  const gpuprim_reduction reduction = reductions[below(model_count(&x.model) ? 5 : 3)];
  const uint32_t axes = below(2) ? below(1U << x.model.rank) : 1U << x.model.rank >> 1;
  x = reduction == GPUPRIM_REDUCE_MEAN ? convert(x, GPUPRIM_F32) : x;
  struct model model = model_reduce(&x.model, axes, reduction);
  for (uint32_t axis = model.rank; !keeps && axis--;)
    if (axes >> axis & 1)
      drop_axis(&model, axis);
  return made(gpuprim_array_reduce(reduction, x.array, axes | (keeps ? GPUPRIM_KEEPDIMS : 0), model.type, 0), model);
}

static struct both number(gpuprim_type type) {
  const struct model model = model_new(type, 0, NULL);
  *model.first = type == GPUPRIM_F32 ? (below(16) - 4.5) / 8 : below(4);
  return made(type == GPUPRIM_F32 ? real(*model.first) : whole((int64_t)*model.first), model);
}

static struct both expression(unsigned depth);

/* Something of x's type that broadcasts with it, or with `within` to it. */
static struct both partner(const struct both *x, unsigned depth, bool within) {
  for (unsigned attempt = 0; attempt < 4; attempt++) {
    const uint32_t way = below(8);
    if (way == 0 && x->model.type != GPUPRIM_BOOL)
      return number(x->model.type);
    struct both y = way == 1                    ? reduce(*x, true)
                    : way == 2 && x->model.rank ? flip(*x, below(x->model.rank))
                    : way == 3                  ? *x
                                                : expression(attempt ? 0 : depth);
    struct model one = x->model, other = y.model;
    if (within ? model_broadcast(&other, one.rank, one.shape)
               : model_align(&one, &other) && model_count(&one) <= MOST_COUNT)
      return y.model.type == one.type ? y : convert(y, one.type);
  }
  return fresh(x->model.type, x->model.rank, x->model.shape);
}

static struct both combine(gpuprim_fn function, struct both x, struct both y) {
  model_align(&x.model, &y.model);
  return made(gpuprim_array_apply(function, x.array, y.array, NULL), model_apply(function, &x.model, &y.model, NULL));
}

static gpuprim_fn any_function(gpuprim_type type) { return GPUPRIM_FN_ADD + below(type == GPUPRIM_F32 ? 4 : 3); }

static struct both choose(struct both x, unsigned depth) {
  struct both y = partner(&x, depth, true), mask = combine(GPUPRIM_FN_LESS, x, partner(&x, 0, true));
  model_broadcast(&y.model, x.model.rank, x.model.shape);
  return made(gpuprim_where(mask.array, x.array, y.array),
              model_apply(GPUPRIM_FN_WHERE, &mask.model, &x.model, &y.model));
}

static struct both select_some(struct both x) {
  struct both mask = x;
  if (x.model.rank > 1 && x.model.shape[x.model.rank - 1] && below(3) == 0) {
    mask.array = gpuprim_array_index(x.array, -1, 0);
    mask.model.rank--;
  }
  mask = combine(GPUPRIM_FN_LESS, mask, partner(&mask, 0, true));
  const struct both one = made(gpuprim_array_select(x.array, mask.array), model_select(&x.model, &mask.model));
  if (below(2))
    return one;
  x = combine(GPUPRIM_FN_MULTIPLY, x, x);
  return combine(GPUPRIM_FN_ADD, one,
                 made(gpuprim_array_select(x.array, mask.array), model_select(&x.model, &mask.model)));
}

/* Long enough to be cut. Going back over its links keeps them all alive. */
static struct both chain(struct both x) {
  struct both links[120];
  const unsigned count = 1 + below(120);
  for (unsigned i = 0; i < count; i++)
    x = links[i] = combine(GPUPRIM_FN_ADD + below(3), x, below(3) ? number(x.model.type) : partner(&x, 0, true));
  for (unsigned i = below(2) * count; i--;)
    x = combine(GPUPRIM_FN_SUBTRACT, links[i], x);
  return x;
}

static struct both expression(unsigned depth) {
  if (!depth)
    return variables[below(VARIABLES)];
  struct both x = expression(depth - 1);
  const uint32_t way = below(40), axis = x.model.rank ? below(x.model.rank) : 0;
  if (way < 10)
    return view(x);
  if (way < 12)
    return convert(x, way == 10 ? GPUPRIM_I32 : x.model.type);
  if (way < 17)
    return reduce(x, below(2));
  if (way < 20 && x.model.rank) {
    const gpuprim_op op = way == 17 ? GPUPRIM_MAX : GPUPRIM_SUM;
    return made(gpuprim_array_scan(op, x.array, (int32_t)axis, x.model.type, false), model_scan(&x.model, axis, op));
  }
  if (way < 23)
    return choose(x, depth - 1);
  if (way < 26 && x.model.rank < 4)
    return select_some(x);
  x = numeric(x);
  if (way == 26 && below(3) == 0)
    return chain(x);
  return combine(way == 27 ? GPUPRIM_FN_LESS : any_function(x.model.type), x, partner(&x, depth - 1, false));
}

static void write_model(const struct model *to, const struct model *from) {
  struct model copy = model_convert(from, to->type);
  model_broadcast(&copy, to->rank, to->shape);
  for (uint64_t i = 0; i < model_count(to); i++)
    *model_at(to, i) = *model_at(&copy, i);
}

static void assign(struct both to) {
  struct both from = partner(&to, 2, true);
  if (to.model.type != GPUPRIM_BOOL && below(2))
    from = combine(any_function(to.model.type), to, from);
  cr_assert(!gpuprim_array_assign(to.array, from.array), "seed %lu: %s", seed, gpuprim_last_error());
  write_model(&to.model, &from.model);
}

static void assign_neighbours(struct both x) {
  const uint32_t axis = below(x.model.rank);
  const int64_t count = (int64_t)x.model.shape[axis] - 2;
  if (count < 1 || !model_count(&x.model))
    return;
  const struct both sum = combine(GPUPRIM_FN_ADD, slice(x, axis, 0, count, 1), slice(x, axis, 2, count, 1));
  const struct both to = slice(x, axis, 1, count, 1);
  assert_ok(gpuprim_array_assign(to.array, sum.array));
  write_model(&to.model, &sum.model);
}

static void reverse_by_a_loan(struct both to) {
  const struct both from = convert(fresh(to.model.type, to.model.rank, to.model.shape), to.model.type);
  gpuprim_loan loans[] = {{.array = from.array}, {.array = to.array, .writes = true}};
  gpuprim_env env;
  assert_ok(gpuprim_array_lend(loans, 2, &env));
  assert_ok(
      gpuprim_array_take_back(loans, 2, "reverse", gpuprim_reverse(gpu, loans[0].view, loans[1].view, NULL, &env)));
  for (uint64_t i = 0, count = model_count(&to.model); i < count; i++)
    *model_at(&to.model, i) = from.model.first[count - 1 - i];
}

static void set(unsigned variable, struct both x) {
  if (retains) {
    gpuprim_array_retain(x.array);
    gpuprim_array_release(variables[variable].array);
  }
  variables[variable] = x;
}

static void statement(unsigned reads_in_100) {
  const uint32_t way = below(100);
  struct both x = expression(0);
  if (below(100) < reads_in_100) {
    x = expression(below(4));
    if (way < 30)
      passes_of(x.array);
    compare(&x);
  } else if (way < 45) {
    set(below(VARIABLES), expression(1 + below(3)));
  } else if (way < 53) {
    set(below(VARIABLES), any_fresh());
  } else if (way < 57) {
    assert_ok(gpuprim_graph_use(graph, &(gpuprim_env){.stream = streams[below(STREAMS)]}));
  } else if (way == 57) {
    assert_ok(gpuprim_graph_send(graph));
  } else if (!(x = below(3) ? view(x) : x).repeats) {
    (way < 62 ? reverse_by_a_loan : way < 70 && x.model.rank ? assign_neighbours : assign)(x);
  }
}

/* Two arrays over one buffer, which the library learns of one by one. */
static gpuprim_buffer *wrap_twice(void) {
  gpuprim_buffer *buffer;
  assert_ok(gpuprim_buffer_create(gpu, &buffer, 4UL * BUFFER_COUNT, &(gpuprim_buffer_options){below(2)}, NULL));
  const double *first = model_new(GPUPRIM_F32, SHAPE(BUFFER_COUNT)).first;
  for (unsigned i = 0; i < 2; i++) {
    const uint64_t shape[] = {4 + 4 * i, 12 - 6 * i};
    struct model model = model_new(GPUPRIM_F32, 2, shape);
    model.first = (double *)first;
    const gpuprim_operand operand = gpuprim_operand_of(gpuprim_buffer_view(buffer, GPUPRIM_F32), 2, shape);
    set(i, made(gpuprim_array_wrap(graph, operand, GPUPRIM_WRITABLE), model));
  }
  return buffer;
}

static void run_program(void) {
  static const unsigned reads_in_100[] = {0, 3, 30};
  const gpuprim_scope whole_program = gpuprim_scope_open(graph);
  state = seed;
  retains = below(4);
  memset(variables, 0, sizeof variables);
  for (unsigned i = 0; i < VARIABLES; i++)
    set(i, any_fresh());
  gpuprim_buffer *buffer = below(3) ? NULL : wrap_twice();
  const unsigned reads = reads_in_100[below(3)];
  for (unsigned count = 20 + below(200); count--;) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    statement(reads);
    if (retains)
      gpuprim_scope_close(scope);
  }
  for (unsigned i = 0; i < VARIABLES; i++) {
    compare(&variables[i]);
    set(i, (struct both){0});
  }
  gpuprim_scope_close(whole_program);
  cr_assert(!gpuprim_graph_wait(graph, GPUPRIM_FOREVER), "seed %lu: %s", seed, gpuprim_last_error());
  assert_ok(gpuprim_buffer_destroy(gpu, buffer, NULL));
  model_clear();
}

Test(programs, give_the_bits_of_an_eager_model) {
  const char *given = getenv("GPUPRIM_TEST_PROGRAMS");
  for (size_t i = 1; i < STREAMS; i++)
    assert_ok(gpuprim_stream_create(gpu, &streams[i]));
  for (seed = 0; seed < (given ? strtoul(given, NULL, 10) : (uint64_t)turns(250)); seed++)
    run_program();
  cr_assert_leq(memory_figures().used_bytes, 64 * 8UL * MOST_COUNT, "more than the spare buffers is left");
}
