/* Arrays from plain memory, and from nothing. */
#include "client/array/value.h"

#include <math.h>
#include <string.h>

static struct value begin(struct operation *operation, const char *name, gpuprim_graph *graph, gpuprim_type type,
                          uint32_t rank, const uint64_t *shape) {
  operation_begin(operation, name, graph);
  check_type(operation, type);
  return value_shaped(operation, rank, shape);
}

/* One element travels within the requests that use it. A NaN does not, since it might not keep its bits. */
static bool as_scalar(gpuprim_type type, const void *element, gpuprim_scalar *scalar) {
  union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
  } bits = {0};
  const size_t size = gpuprim_type_size(type), spare = 64 - 8 * size;
  memcpy(&bits, element, size);
  const uint64_t word = size == 1 ? bits.u8 : size == 2 ? bits.u16 : size == 4 ? bits.u32 : bits.u64;
  if (is_float(type))
    *scalar = gpuprim_float(type == GPUPRIM_F32 ? bits.f32 : type == GPUPRIM_F64 ? bits.f64 : NAN);
  else
    *scalar = gpuprim_type_class(type) == GPUPRIM_SIGNED ? gpuprim_int((int64_t)(word << spare) >> spare)
                                                         : gpuprim_uint(word);
  return !is_float(type) || !isnan(scalar->as.f);
}

static void upload(struct operation *operation, struct node *node, const void *elements) {
  struct order *order = &operation->graph->order;
  operation_let_device_catch_up(operation);
  operation_free_stranded(operation);
  if (operation->failure || !operation_take(operation, order_open(order)))
    return;
  if (operation_take(operation,
                     storage_new(&operation->graph->storages, node_bytes(node), operation->name, &node->storage)))
    node_transfer(operation, node, (gpuprim_view){node->storage->buffer, node->type, 0, node->count}, elements, NULL);
}

gpuprim_array *gpuprim_array_from(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                  const void *elements) {
  struct operation operation;
  const struct value like = begin(&operation, "from", graph, type, rank, shape);
  const uint64_t count = value_count(&like);
  gpuprim_scalar scalar;
  if (count && !elements)
    operation_fail(&operation, GPUPRIM_INVALID, "the elements are NULL");
  else if (!operation.failure && count == 1 && as_scalar(type, elements, &scalar))
    return value_return(&operation, value_full(&operation, &like, type, scalar));
  struct node *node = operation_node(&operation, count ? NODE_DATA : NODE_EMPTY, type, count, NULL, NULL);
  if (node && count)
    upload(&operation, node, elements);
  return value_return(&operation, value_with(&operation, &like, node));
}

gpuprim_array *gpuprim_array_number(gpuprim_graph *graph, gpuprim_scalar value) {
  struct operation operation;
  if (!operation_begin(&operation, "number", graph) || value.kind < GPUPRIM_SIGNED || value.kind > GPUPRIM_FLOATING)
    return value_return(&operation, value_number(&operation, value));
  static const gpuprim_array numbers[] = {{.type = GPUPRIM_I64, .is_number = true, .read_only = true},
                                          {.type = GPUPRIM_U64, .is_number = true, .read_only = true},
                                          {.type = GPUPRIM_F64, .is_number = true, .read_only = true}};
  const gpuprim_array *like = &numbers[value.kind - GPUPRIM_SIGNED];
  struct node *node = operation_node(&operation, NODE_SCALAR, like->type, 1, NULL, NULL);
  if (node)
    node->scalar = value;
  return operation_end_with(&operation, cell_new(&operation, node), like);
}

gpuprim_array *gpuprim_array_full(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                  gpuprim_scalar value) {
  struct operation operation;
  const struct value like = begin(&operation, "full", graph, type, rank, shape);
  return value_return(&operation, operation.failure ? NO_VALUE : value_full(&operation, &like, type, value));
}

gpuprim_array *gpuprim_array_empty(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape) {
  struct operation operation;
  const struct value like = begin(&operation, "empty", graph, type, rank, shape);
  struct node *node = operation_node(&operation, NODE_EMPTY, type, value_count(&like), NULL, NULL);
  return value_return(&operation, value_with(&operation, &like, node));
}

/* Whole numbers wrap, as the steps do. */
static struct value number_in(struct operation *operation, gpuprim_scalar number, gpuprim_type type) {
  if (type == GPUPRIM_I64 && number.kind == GPUPRIM_UNSIGNED)
    number.kind = GPUPRIM_SIGNED;
  return value_number(operation, number);
}

gpuprim_array *gpuprim_array_arange(gpuprim_graph *graph, gpuprim_type type, gpuprim_scalar start, gpuprim_scalar step,
                                    uint64_t count) {
  struct operation operation;
  struct value value = begin(&operation, "arange", graph, type, 1, &count);
  const gpuprim_type wide = start.kind == GPUPRIM_FLOATING || step.kind == GPUPRIM_FLOATING ? GPUPRIM_F64 : GPUPRIM_I64;
  const struct value first = number_in(&operation, start, wide), distance = number_in(&operation, step, wide);
  const bool counts = wide == GPUPRIM_I64 && step.as.i == 1;
  value = value_convert(&operation, value_indices(&operation, &value, counts ? start.as.u : 0), wide);
  if (!counts)
    value = APPLY(&operation, ADD, APPLY(&operation, MULTIPLY, value, distance), first);
  if (wide == GPUPRIM_I64 && !whole_fits(start, GPUPRIM_I64))
    value = value_convert(&operation, value, GPUPRIM_U64);
  return value_return(&operation, value_convert(&operation, value, type));
}

/* `bound` is 0 for the functions that take none. */
static struct value draw(struct operation *operation, gpuprim_fn function, gpuprim_type type, const struct value *like,
                         gpuprim_generator *generator, uint64_t bound) {
  if (!generator)
    operation_fail(operation, GPUPRIM_INVALID, "the generator is NULL");
  if (!generator || operation->failure)
    return NO_VALUE;
  const struct value seed = value_full(operation, like, GPUPRIM_U64, gpuprim_uint(generator->seed));
  const struct value index = value_convert(operation, value_indices(operation, like, generator->counter), GPUPRIM_U64);
  const struct value below = value_full(operation, like, GPUPRIM_U64, gpuprim_uint(bound));
  generator->counter += value_count(like);
  return value_step(operation, function, type, &seed, &index, bound ? &below : NULL);
}

static gpuprim_array *draw_floats(const char *name, gpuprim_fn function, gpuprim_graph *graph, gpuprim_type type,
                                  uint32_t rank, const uint64_t *shape, gpuprim_generator *generator) {
  struct operation operation;
  const struct value like = begin(&operation, name, graph, type, rank, shape);
  if (!operation.failure && type != GPUPRIM_F32 && type != GPUPRIM_F64)
    operation_fail(&operation, GPUPRIM_UNSUPPORTED, "it gives f32 or f64, not %s", gpuprim_type_name(type));
  return value_return(&operation, draw(&operation, function, type, &like, generator, 0));
}

gpuprim_array *gpuprim_array_uniform(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                     gpuprim_generator *generator) {
  return draw_floats("uniform", GPUPRIM_FN_RANDOM_UNIFORM, graph, type, rank, shape, generator);
}

gpuprim_array *gpuprim_array_normal(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                    gpuprim_generator *generator) {
  return draw_floats("normal", GPUPRIM_FN_RANDOM_NORMAL, graph, type, rank, shape, generator);
}

static bool check_bounds(struct operation *operation, gpuprim_type type, gpuprim_scalar least,
                         gpuprim_scalar greatest) {
  if (operation->failure)
    return false;
  if (is_float(type) || least.kind == GPUPRIM_FLOATING || greatest.kind == GPUPRIM_FLOATING || !least.kind ||
      !greatest.kind)
    return operation_fail(operation, GPUPRIM_UNSUPPORTED, "the type and the bounds must be integers");
  if (!whole_fits(least, type) || !whole_fits(greatest, type))
    return operation_fail(operation, GPUPRIM_OUT_OF_RANGE, "the bounds do not fit in %s", gpuprim_type_name(type));
  if (gpuprim_type_class(type) == GPUPRIM_SIGNED ? least.as.i > greatest.as.i : least.as.u > greatest.as.u)
    return operation_fail(operation, GPUPRIM_INVALID, "the least is above the greatest");
  return true;
}

gpuprim_array *gpuprim_array_integers(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                      gpuprim_generator *generator, gpuprim_scalar least, gpuprim_scalar greatest) {
  struct operation operation;
  struct value value = begin(&operation, "integers", graph, type, rank, shape);
  const uint64_t bound = greatest.as.u - least.as.u + 1;
  check_bounds(&operation, type, least, greatest);
  value =
      draw(&operation, bound ? GPUPRIM_FN_RANDOM_BELOW : GPUPRIM_FN_RANDOM_BITS, GPUPRIM_U64, &value, generator, bound);
  value = APPLY(&operation, ADD, value, value_number(&operation, gpuprim_uint(least.as.u)));
  return value_return(&operation, value_convert(&operation, value, type));
}
