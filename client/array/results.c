/* What can be asked of an array: its form, its elements, and its work. */
#include "client/array/value.h"
#include "client/calls/call.h"

#include <inttypes.h>

gpuprim_status gpuprim_array_status(const gpuprim_array *array) {
  TRY(need(array, "the array"));
  return failure_report(array->failure);
}

gpuprim_type gpuprim_array_type(const gpuprim_array *array) { return array ? array->type : GPUPRIM_NO_TYPE; }
uint32_t gpuprim_array_rank(const gpuprim_array *array) { return array ? array->window.rank : 0; }

gpuprim_status gpuprim_array_shape(gpuprim_array *array, uint64_t *shape, uint64_t *count) {
  struct operation operation;
  if (operation_begin_on(&operation, "shape", &array, 1) && array_resolve(&operation, array)) {
    if (shape)
      memcpy(shape, array->window.shape, array->window.rank * sizeof *shape);
    if (count)
      *count = window_count(&array->window);
  }
  return operation_end(&operation);
}

gpuprim_status gpuprim_array_describe_sized(gpuprim_array *array, gpuprim_array_info *result, size_t result_size) {
  struct operation operation;
  TRY(need(result, "the place for the description"));
  if (!operation_begin_on(&operation, "describe", &array, 1))
    return operation_end(&operation);
  if (array->length && array->length->known)
    array_resolve(&operation, array);
  const struct window *window = &array->window;
  gpuprim_array_info info = {.type = array->type,
                             .rank = window->rank,
                             .offset = window->offset,
                             .base = array->cell,
                             .has_length = array->length != NULL,
                             .is_number = array->is_number,
                             .writable = !array->read_only && window_nests(window),
                             .shared = array->cell->pins != 0,
                             .length = array->length};
  memcpy(info.shape, window->shape, window->rank * sizeof *info.shape);
  memcpy(info.strides, window->strides, window->rank * sizeof *info.strides);
  give_struct(result, result_size, &info, sizeof info);
  return operation_end(&operation);
}

gpuprim_status gpuprim_array_read(gpuprim_array *array, void *to, size_t size_bytes) {
  struct operation operation;
  if (!operation_begin_on(&operation, "read", &array, 1))
    return operation_end(&operation);
  cell_restore_formula(operation.graph, array->cell);
  if (array->length && operation_store(&operation, array->cell->node, array->length))
    array_resolve(&operation, array);
  const struct window window = array->window;
  const uint64_t count = window_count(&window), needed = count * gpuprim_type_size(array->type);
  if (needed > size_bytes || (count && !to))
    operation_fail(&operation, GPUPRIM_OUT_OF_RANGE, "%s of %s takes %" PRIu64 " bytes, and there is room for %zu",
                   shape_words(window.rank, window.shape).text, gpuprim_type_name(array->type), needed,
                   to ? size_bytes : 0);
  if (operation.failure || !count)
    return operation_end(&operation);
  const bool lies_there = !node_is_pending(array->cell->node) && window_is_contiguous(&window);
  struct node *node = lies_there ? array_base(&operation, array) : value_of(&operation, array).node;
  node_read(&operation, node, lies_there ? window.offset : 0, count, to);
  return operation_end(&operation);
}

static bool plan_for(struct operation *operation, gpuprim_array *const *arrays, size_t count) {
  struct plan *plan = &operation->graph->plan;
  for (size_t i = 0; i < count; i++) {
    cell_restore_formula(operation->graph, arrays[i]->cell);
    plan_add_root(plan, arrays[i]->cell->node);
    if (arrays[i]->length)
      plan_add_root(plan, arrays[i]->length);
  }
  operation_plan(operation, PLAN_ROOTS);
  for (size_t i = 0; i < count; i++) {
    operation_take(operation, failure_retain(arrays[i]->cell->node->failure));
    operation_take(operation, failure_retain(arrays[i]->length ? arrays[i]->length->failure : NULL));
  }
  return !operation->failure;
}

static bool begin_and_store(struct operation *operation, const char *name, gpuprim_array *const *arrays, size_t count) {
  if (!operation_begin_on(operation, name, arrays, count))
    return false;
  operation_let_device_catch_up(operation);
  operation_begin_plan(operation);
  return !operation->failure && plan_for(operation, arrays, count);
}

gpuprim_status gpuprim_array_evaluate(gpuprim_array *const *arrays, size_t count) {
  struct operation operation;
  if (!count)
    return GPUPRIM_OK;
  begin_and_store(&operation, "evaluate", arrays, count);
  return operation_end(&operation);
}

gpuprim_status gpuprim_array_explain(gpuprim_array *const *arrays, size_t count, gpuprim_pass_visitor *visit,
                                     void *context) {
  struct operation operation;
  if (!count)
    return GPUPRIM_OK;
  if (operation_begin_on(&operation, "explain", arrays, count)) {
    plan_begin(&operation.graph->plan, true, visit, context);
    operation.graph->plan.thread = (uint32_t)operation.thread;
    plan_for(&operation, arrays, count);
  }
  return operation_end(&operation);
}

static bool await_write(struct operation *operation, struct node *node, int64_t timeout_ms) {
  if (!operation_hold(operation, node_retain(node)))
    return false;
  struct ledger *ledger = node->storage->ledger;
  if (!order_knows(&operation->graph->order, ledger->written) &&
      !operation_await(operation, ledger->written, timeout_ms))
    return false;
  return operation_take(operation, ledger_failure(ledger));
}

gpuprim_status gpuprim_array_wait(gpuprim_array *array, int64_t timeout_ms) {
  struct operation operation;
  if (begin_and_store(&operation, "wait", &array, 1) && await_write(&operation, array->cell->node, timeout_ms) &&
      array->length)
    await_write(&operation, array->length, timeout_ms);
  return operation_end(&operation);
}

gpuprim_status gpuprim_array_ticket(gpuprim_array *array, gpuprim_ticket *ticket) {
  struct operation operation;
  TRY(need(ticket, "the place for the ticket"));
  *ticket = (gpuprim_ticket){0};
  if (!begin_and_store(&operation, "ticket", &array, 1))
    return operation_end(&operation);
  struct order *order = &operation.graph->order;
  struct ledger *ledger = array->cell->node->storage->ledger;
  if (!array->length) {
    if (operation_take(&operation, ledger_failure(ledger)) && !order_knows(order, ledger->written))
      *ticket = ledger->written;
  } else if (operation_take(&operation, order_open(order))) {
    operation_take(&operation, order_follow(order, ledger, false));
    operation_take(&operation, order_follow(order, array->length->storage->ledger, false));
    *ticket = order_sent(order, operation.name);
  }
  order_expose(order, *ticket);
  return operation_end(&operation);
}
