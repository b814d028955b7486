#include "client/array/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool check_type(struct operation *operation, gpuprim_type type) {
  return gpuprim_type_size(type) ? !operation->failure
                                 : operation_fail(operation, GPUPRIM_UNSUPPORTED, "%u is no element type", type);
}

/* Extents of 0 count as 1, so that no stride or part of the product overflows either. */
bool check_shape(struct operation *operation, uint32_t rank, const uint64_t *shape) {
  if (rank > GPUPRIM_MAX_RANK)
    return operation_fail(operation, GPUPRIM_LIMIT, "the shape has %u axes, and the limit is %d", rank,
                          GPUPRIM_MAX_RANK);
  if (rank && !shape)
    return operation_fail(operation, GPUPRIM_INVALID, "the shape is NULL");
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < rank; axis++)
    if (__builtin_mul_overflow(count, shape[axis] ? shape[axis] : 1, &count) || count > MOST_ELEMENTS)
      return operation_fail(operation, GPUPRIM_LIMIT, "the shape %s passes the limit of 2^48 elements",
                            shape_words(rank, shape).text);
  return !operation->failure;
}

bool check_axis(struct operation *operation, int64_t given, uint32_t rank, uint32_t *axis) {
  *axis = (uint32_t)(given < 0 ? given + rank : given);
  if (given < -(int64_t)rank || given >= rank)
    return operation_fail(operation, GPUPRIM_BAD_INDEX, "there is no axis %" PRId64 " among %u", given, rank);
  return !operation->failure;
}

bool check_axes(struct operation *operation, gpuprim_axes given, uint32_t rank, uint32_t *axes) {
  *axes = 0;
  if (given >= 2 * GPUPRIM_KEEPDIMS)
    return operation_fail(operation, GPUPRIM_BAD_INDEX, "an axis is not among the array's %u", rank);
  for (int64_t each = -GPUPRIM_MAX_RANK; each < GPUPRIM_MAX_RANK; each++) {
    uint32_t axis;
    if (!(given & gpuprim_axis(each)))
      continue;
    if (!check_axis(operation, each, rank, &axis))
      return false;
    if (*axes >> axis & 1)
      return operation_fail(operation, GPUPRIM_INVALID, "axis %u is given twice", axis);
    *axes |= 1U << axis;
  }
  *axes |= given & GPUPRIM_ALL_AXES ? (1U << rank) - 1 : 0;
  return !operation->failure;
}

bool whole_fits(gpuprim_scalar whole, gpuprim_type type) {
  const bool is_signed = gpuprim_type_class(type) == GPUPRIM_SIGNED;
  const uint64_t greatest = type == GPUPRIM_BOOL ? 1 : UINT64_MAX >> (64 - 8 * gpuprim_type_size(type) + is_signed);
  return whole.kind == GPUPRIM_SIGNED && whole.as.i < 0 ? is_signed && ~whole.as.u <= greatest : whole.as.u <= greatest;
}

struct node *operation_node(struct operation *operation, enum node_kind kind, gpuprim_type type, uint64_t count,
                            const struct window *window, const struct value *over) {
  if (operation->failure)
    return NULL;
  const bool is_empty = !count && kind != NODE_DATA;
  struct node *node =
      operation_hold(operation, node_new(&operation->graph->nodes, is_empty ? NODE_EMPTY : kind, type, count, window));
  if (!node)
    return NULL;
  node->name = operation->name;
  node->tag = operation->tag;
  node->origin = operation->graph->order.origin;
  if (over && over->length) {
    operation_link(node, SOURCE_LENGTH, over->length);
    node->room = over->shape[0];
  }
  return node;
}

void operation_link(struct node *node, unsigned place, struct node *source) {
  if (node && node->count)
    node_set_source(node, place, source);
}

struct value value_shaped(struct operation *operation, uint32_t rank, const uint64_t *shape) {
  struct value value = NO_VALUE;
  if (check_shape(operation, rank, shape))
    for (; value.rank < rank; value.rank++)
      value.shape[value.rank] = shape[value.rank];
  return value;
}

struct value value_with(const struct operation *operation, const struct value *like, struct node *node) {
  if (operation->failure || !node)
    return NO_VALUE;
  struct value value = *like;
  value.node = node;
  value.type = node->type;
  value.is_number = false;
  return value;
}

static gpuprim_type type_of(gpuprim_scalar number) {
  return number.kind == GPUPRIM_FLOATING ? GPUPRIM_F64 : number.kind == GPUPRIM_SIGNED ? GPUPRIM_I64 : GPUPRIM_U64;
}

static bool check_number(struct operation *operation, gpuprim_scalar number) {
  return (number.kind >= GPUPRIM_SIGNED && number.kind <= GPUPRIM_FLOATING) ||
         operation_fail(operation, GPUPRIM_INVALID, "a number is missing");
}

struct value value_number(struct operation *operation, gpuprim_scalar number) {
  struct value value = value_full(operation, &NO_VALUE, type_of(number), number);
  value.is_number = !operation->failure;
  return value;
}

gpuprim_scalar for_floats(gpuprim_scalar number, gpuprim_type type) {
  const double value = number.kind == GPUPRIM_FLOATING ? number.as.f
                       : number.kind == GPUPRIM_SIGNED ? (double)number.as.i
                                                       : (double)number.as.u;
  const double overflows = type == GPUPRIM_F16    ? 65520
                           : type == GPUPRIM_BF16 ? 0x1.ffp127
                           : type == GPUPRIM_F32  ? 0x1.ffffffp127
                                                  : INFINITY;
  return value >= overflows ? gpuprim_float(INFINITY) : value <= -overflows ? gpuprim_float(-INFINITY) : number;
}

static struct value scalar_as(struct operation *operation, const struct value *like, gpuprim_type type,
                              gpuprim_scalar number) {
  struct node *node = operation_node(operation, NODE_SCALAR, type, value_count(like), NULL, NULL);
  if (node)
    node->scalar = number;
  return value_with(operation, like, node);
}

struct value value_full(struct operation *operation, const struct value *like, gpuprim_type type,
                        gpuprim_scalar number) {
  if (!check_number(operation, number))
    return NO_VALUE;
  if (is_float(type))
    return scalar_as(operation, like, type, for_floats(number, type));
  if (type == GPUPRIM_BOOL)
    return scalar_as(operation, like, type,
                     gpuprim_uint(number.kind == GPUPRIM_FLOATING ? number.as.f != 0 : !!number.as.u));
  if (number.kind == GPUPRIM_FLOATING) {
    const struct value real = scalar_as(operation, like, GPUPRIM_F64, number);
    return value_step(operation, GPUPRIM_STEP_CONVERT, type, &real, NULL, NULL);
  }
  const bool negative = number.kind == GPUPRIM_SIGNED && number.as.i < 0;
  if (!whole_fits(number, type))
    operation_fail(operation, GPUPRIM_OUT_OF_RANGE, "%s%" PRIu64 " does not fit in %s", negative ? "-" : "",
                   negative ? 0 - number.as.u : number.as.u, gpuprim_type_name(type));
  return scalar_as(operation, like, type, number);
}

struct value value_indices(struct operation *operation, const struct value *like, uint64_t first) {
  struct node *node = operation_node(operation, NODE_INDEX, GPUPRIM_I64, value_count(like), NULL, NULL);
  if (node)
    node->scalar = gpuprim_uint(first);
  return value_with(operation, like, node);
}

struct value value_view(struct operation *operation, struct node *node, const struct window *window) {
  if (operation->failure || !node)
    return NO_VALUE;
  struct value value;
  value.node = node;
  value.length = NULL;
  value.type = node->type;
  value.rank = window->rank;
  value.is_number = false;
  memcpy(value.shape, window->shape, sizeof value.shape);
  const uint64_t count = window_count(window);
  if (count == node->count && window_is_contiguous(window))
    return value;
  if (node->kind == NODE_SCALAR)
    return scalar_as(operation, &value, node->type, node->scalar);
  struct node *view = operation_node(operation, NODE_VIEW, node->type, count, window, NULL);
  if (view)
    window_simplify(view->window);
  operation_link(view, 0, node);
  return value_with(operation, &value, view);
}

struct value value_step(struct operation *operation, unsigned code, gpuprim_type type, const struct value *a,
                        const struct value *b, const struct value *c) {
  struct node *node = operation_node(operation, NODE_MAP, type, value_count(a), NULL, a);
  if (!node)
    return NO_VALUE;
  node->code = (uint8_t)code;
  operation_link(node, 0, a->node);
  operation_link(node, 1, b ? b->node : NULL);
  operation_link(node, 2, c ? c->node : NULL);
  return value_with(operation, a, node);
}

struct value value_copy(struct operation *operation, struct value value) {
  return value_step(operation, GPUPRIM_STEP_CONVERT, value.type, &value, NULL, NULL);
}

struct value value_fit(struct operation *operation, const struct value *value, const struct value *like,
                       gpuprim_type type) {
  if (operation->failure)
    return NO_VALUE;
  if (value->is_number)
    return value_full(operation, like, type, value->node->scalar);
  struct value result = *value;
  if (value->rank != like->rank || memcmp(value->shape, like->shape, like->rank * sizeof *like->shape) != 0) {
    struct window window;
    window_fill(&window, value->rank, value->shape);
    if (!window_broadcast(&window, like->rank, like->shape))
      operation_fail(operation, GPUPRIM_INVALID, "the shape %s does not broadcast to %s",
                     shape_words(value->rank, value->shape).text, shape_words(like->rank, like->shape).text);
    result = value_view(operation, value->node, &window);
  }
  result.length = like->length;
  return type == result.type ? result : value_step(operation, GPUPRIM_STEP_CONVERT, type, &result, NULL, NULL);
}

struct value value_convert(struct operation *operation, struct value value, gpuprim_type type) {
  return value_fit(operation, &value, &value, type);
}

enum { SHORT_BYTES = 256 << 10, BUFFERED_WRITE_BYTES = 1 << 20 };

/* A long transfer waits for the device as it goes, so other threads get the lock meanwhile. */
gpuprim_ticket node_transfer(struct operation *operation, struct node *node, gpuprim_view view, const void *from,
                             void *to) {
  struct order *order = &operation->graph->order;
  struct ledger *ledger = node->storage->ledger;
  const uint64_t size_bytes = view.count * element_bytes(node);
  const bool is_long = size_bytes > SHORT_BYTES;
  const gpuprim_env env = order->env;
  gpuprim_ticket before = {0};
  if (!operation_take(operation, order_follow(order, ledger, from))) {
    order_sent(order, operation->name);
    return before;
  }
  /* Once begun it cannot be interrupted, so the stream's earlier work is waited for first. */
  if (operation->graph->options.interrupted && size_bytes > (from ? BUFFERED_WRITE_BYTES : SHORT_BYTES)) {
    order_sent(order, operation->name);
    if (!operation_await(operation, order_unfinished(order, order_stream(order)), GPUPRIM_FOREVER) ||
        !operation_take(operation, order_open(order)) || !operation_take(operation, order_follow(order, ledger, from)))
      return before;
  }
  if (is_long) {
    ledger_note(ledger, order_sent(order, operation->name), from);
    before = gpuprim_last_ticket(order->gpu, env.stream);
    operation_leave(operation);
  }
  const gpuprim_status status =
      from ? gpuprim_write(order->gpu, from, view, &env) : gpuprim_read(order->gpu, view, to, &env);
  if (is_long)
    operation_return(operation);
  operation_take(operation, order_check(order, status, operation->name));
  if (is_long) {
    operation_take(operation, order_open(order));
    operation_take(operation, order_follow(order, ledger, from));
  }
  const gpuprim_ticket ticket = order_sent(order, operation->name);
  if (is_long)
    order_backdate(order, before);
  ledger_note(ledger, ticket, from);
  return ticket;
}

bool node_read(struct operation *operation, struct node *node, uint64_t first, uint64_t count, void *to) {
  if (!operation_store(operation, node, NULL) || !operation_take(operation, order_open(&operation->graph->order)))
    return false;
  const gpuprim_view view = {node->storage->buffer, node->type, first, count};
  const size_t size_bytes = count * element_bytes(node);
  struct landing *landing = NULL;
  if (operation->graph->options.interrupted && size_bytes <= SHORT_BYTES &&
      !(landing = malloc(sizeof *landing + size_bytes)))
    return operation_take(operation, &failure_no_memory);
  const gpuprim_ticket ticket = node_transfer(operation, node, view, NULL, landing ? landing->bytes : to);
  operation->holds_memory = !landing;
  const bool has_read =
      operation_await(operation, ticket, GPUPRIM_FOREVER); /* after a failure too: a part may be on its way */
  operation->holds_memory = false;
  if (landing) {
    if (has_read)
      memcpy(to, landing->bytes, size_bytes);
    landing->ticket = ticket;
    landing_release(operation->graph, landing);
  }
  return has_read;
}

static bool read_length(struct operation *operation, struct node *length) {
  uint64_t value = 0;
  if (operation->failure || length->known)
    return !operation->failure;
  if (!operation_hold(operation, node_retain(length)) || !node_read(operation, length, 0, 1, &value))
    return false;
  length->scalar = gpuprim_uint(value);
  return length->known = true;
}

bool array_resolve(struct operation *operation, gpuprim_array *array) {
  if (array->length && read_length(operation, array->length) &&
      array->length) { /* another thread may have been faster */
    array->window.shape[0] = array->length->scalar.as.u;
    node_release(&operation->graph->nodes, array->length);
    array->length = NULL;
  }
  return !operation->failure;
}

struct value value_resolved(struct operation *operation, struct value value) {
  if (!value.length)
    return value;
  if (!read_length(operation, value.length))
    return NO_VALUE;
  struct window window;
  window_fill(&window, value.rank, value.shape);
  window.shape[0] = value.length->scalar.as.u;
  return value_view(operation, value.node, &window);
}

struct node *array_base(struct operation *operation, gpuprim_array *array) {
  struct node *node = array->cell->node;
  if (operation->failure)
    return NULL;
  if (!array->cell->pins) {
    cell_restore_formula(operation->graph, array->cell);
    if (node_is_refused(node) && !operation_store(operation, node, NULL)) /* or work would pile up behind it */
      return NULL;
    return operation_hold(operation, node_retain(node));
  }
  struct node *moment = operation_node(operation, NODE_DATA, node->type, node->count, NULL, NULL);
  if (moment && node->storage) {
    (moment->storage = node->storage)->references++;
    moment->foreign = operation->reads_pinned = true;
    operation->on_host |= gpuprim_buffer_data(node->storage->buffer) || node->storage->ledger->mappings;
    if (node->storage->ledger->mappings && !operation_await_program(operation))
      return NULL;
  }
  return moment;
}

struct value value_of(struct operation *operation, gpuprim_array *array) {
  if (operation->failure || (array->length && array->length->known && !array_resolve(operation, array)))
    return NO_VALUE;
  struct value value = value_view(operation, array_base(operation, array), &array->window);
  if (operation->failure)
    return NO_VALUE;
  value.is_number = array->is_number;
  if (array->length)
    value.length = operation_hold(operation, node_retain(array->length));
  array->cell->used = true;
  cell_reconsider(operation->graph, array->cell);
  return value;
}

/* Keeps a value from following changes that others make. */
static struct value secure(struct operation *operation, struct value value) {
  if (value.node && value.node->foreign)
    value = value_copy(operation, value);
  if (operation->reads_pinned) {
    operation_store(operation, value.node, value.length);
    operation_await_host(operation);
  }
  return value;
}

gpuprim_array *value_return(struct operation *operation, struct value value) {
  gpuprim_array like;
  value = secure(operation, value);
  like.failure = NULL;
  like.length = value.length;
  like.type = value.type;
  like.is_whole = !value.length;
  like.is_number = like.read_only = value.is_number;
  window_fill(&like.window, value.rank, value.shape);
  return operation_end_with(operation, cell_new(operation, value.node), &like);
}

static bool write_value(struct operation *operation, gpuprim_array *array, struct value value) {
  struct cell *cell = array->cell;
  if (!cell->pins)
    value = secure(operation, value); /* which may wait, while the cell changes */
  else if (value.node && value.node->foreign)
    value = value_copy(operation, value);
  if (operation->failure || !value.node || !value.node->count)
    return !operation->failure;
  struct node *node = value.node;
  if (cell->pins || node->count != cell->node->count || !window_is_contiguous(&array->window)) {
    struct node *old = array_base(operation, array);
    if (!(node = operation_node(operation, NODE_UPDATE, array->type, cell->node->count, &array->window, NULL)))
      return false;
    window_simplify(node->window);
    operation_link(node, 0, old);
    operation_link(node, 1, value.node);
    node->in_place = cell->pins;
  }
  if (cell->pins) {
    operation_store(operation, node, NULL);
    operation_await_host(operation);
  } else if (operation_require_sound(operation, node)) {
    cell_set(operation->graph, cell, node);
    cell->assigned = operation->graph->has_unsent_change = true;
    cell_reconsider(operation->graph, cell);
  }
  return !operation->failure;
}

/* Whether or not a request behind a failure runs, each element is then either the old one or the new one. */
static bool is_safe_in_place(const struct order *order, const struct node *old, const struct node *value) {
  return old->storage && old->references == 1 && !old->foreign && !old->twin && !old->limit && !old->known &&
         !old->storage->ledger->failure &&
         (value->storage ? order_knows(order, value->storage->ledger->written) : value->kind == NODE_SCALAR);
}

bool array_write(struct operation *operation, gpuprim_array *array, struct value value) {
  struct cell *cell = array->cell;
  if (cell->pins || !value.node || !cell_is_at_risk(operation, cell))
    return write_value(operation, array, value);
  if (!is_safe_in_place(&operation->graph->order, cell->node, value.node)) {
    operation_await_risks(operation, value.node);
    return write_value(operation, array, value);
  }
  cell->pins++;
  write_value(operation, array, value);
  cell->pins--;
  return !operation->failure;
}
