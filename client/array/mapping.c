/* Arrays whose memory the program's own CUDA work reaches: for as long as it likes, or for one copy. */
#include "client/link/mapping.h"
#include "client/array/crossing.h"
#include "client/array/sharing.h"
#include "client/link/connection.h"

/* Memory that can be mapped comes in granules of this size on a GPU. Shorter arrays pass through one of them. */
enum { GRANULE_BYTES = 2 << 20 };

static bool check(struct operation *operation, gpuprim_status status) {
  return status ? operation_fail(operation, status, "%s", gpuprim_last_error()) : !operation->failure;
}

static gpuprim_ticket find_unfinished_use(struct order *order, const struct ledger *ledger) {
  for (size_t i = 0; i < ledger->read_count; i++)
    if (!order_poll(order, ledger->reads[i]))
      return ledger->reads[i];
  return order_poll(order, ledger->written) ? (gpuprim_ticket){0} : ledger->written;
}

/* Once the daemon is done with the memory. The mapping is borrowed from the buffer's handle. */
static struct mapping *map(struct operation *operation, struct storage *storage) {
  struct order *order = &operation->graph->order;
  for (gpuprim_ticket use; !operation->failure && (use = find_unfinished_use(order, storage->ledger)).sequence;)
    operation_await(operation, use, GPUPRIM_FOREVER);
  if (operation_take(operation, ledger_failure(storage->ledger)) && !storage->buffer->mapped) {
    const gpuprim_mapping *mapping;
    const gpuprim_env env = operation_leave(operation);
    if (operation_come_back(operation, gpuprim_buffer_map(order->gpu, storage->buffer, &mapping, &env)))
      mapping_release((struct mapping *)mapping);
  }
  storage->is_mappable |= !operation->failure;
  return operation->failure ? NULL : storage->buffer->mapped;
}

/* So that the node gets memory that need not move. */
static void store_for_mapping(struct operation *operation, struct node *node) {
  struct storages *storages = &operation->graph->storages;
  storages->mapped_next_bytes = node ? node_bytes(node) : 0;
  operation_store(operation, node, NULL);
  storages->mapped_next_bytes = 0;
}

gpuprim_status gpuprim_array_map(gpuprim_array *array, const gpuprim_mapping **result) {
  struct operation operation;
  TRY(need(result, "the place for the mapping"));
  *result = NULL;
  if (!operation_begin_on(&operation, "map", &array, 1) || !array_resolve(&operation, array))
    return operation_end(&operation);
  struct cell *cell = array->cell;
  if (!window_count(&array->window))
    operation_fail(&operation, GPUPRIM_INVALID, "the array has no elements");
  operation.graph->storages.mapped_next_bytes = node_bytes(cell->node);
  const bool is_pinned = cell_pin(&operation, cell);
  operation.graph->storages.mapped_next_bytes = 0;
  if (!is_pinned)
    return operation_end(&operation);
  struct mapping *mapping = map(&operation, cell->node->storage);
  if (mapping) {
    mapping->references++;
    cell->node->storage->ledger->mappings++;
    *result = &mapping->shown;
  } else {
    cell->pins--;
  }
  return operation_end(&operation);
}

void gpuprim_array_unmap(gpuprim_array *array, const gpuprim_mapping *mapping) {
  struct operation operation;
  if (!mapping)
    return;
  if (operation_begin_on(&operation, "unmap", &array, 1)) {
    operation_leave(&operation);
    gpuprim_mapping_release(mapping);
    operation_return(&operation);
    array->cell->node->storage->ledger->mappings--;
    array->cell->pins--;
    (void)operation_end(&operation);
  } else {
    gpuprim_mapping_release(mapping);
  }
}

/* Gives the elements' window, whose place 0 is at their address. */
static bool check_elements(struct operation *operation, const gpuprim_device_elements *elements,
                           struct window *window) {
  struct cuda_device *device;
  if (!elements)
    return operation_fail(operation, GPUPRIM_INVALID, "the elements are NULL");
  if (!check_type(operation, elements->type) || !check_shape(operation, elements->rank, elements->shape))
    return false;
  window_fill(window, elements->rank, elements->shape);
  if (!window_count(window))
    return true;
  for (uint32_t axis = 0; axis < window->rank; axis++) {
    if (window->shape[axis] > 1 && magnitude(elements->strides[axis]) > MOST_ELEMENTS / window->shape[axis])
      return operation_fail(operation, GPUPRIM_OUT_OF_RANGE, "the strides reach past 2^48 elements");
    window->strides[axis] = window->shape[axis] > 1 ? elements->strides[axis] : 0;
  }
  operation_pause(operation);
  return check(operation, need(elements->address, "the address")) &&
         check(operation, cuda_find(operation->graph->order.gpu, &device)) &&
         (!device || check(operation, cuda_check_address(device, elements->address)));
}

static bool copy(struct operation *operation, struct node *node, const struct crossing *plan,
                 const gpuprim_device_elements *elements) {
  const struct mapping *mapping = operation->failure || !node ? NULL : map(operation, node->storage);
  if (!mapping)
    return false;
  operation_leave(operation);
  const gpuprim_status status = crossing_copy(plan, mapping, elements);
  operation_return(operation);
  return check(operation, status);
}

gpuprim_array *gpuprim_array_from_device(gpuprim_graph *graph, const gpuprim_device_elements *from) {
  struct operation operation;
  struct window window = {0};
  if (!operation_begin(&operation, "from_device", graph) || !check_elements(&operation, from, &window))
    return value_return(&operation, NO_VALUE);
  const uint64_t count = window_count(&window);
  if (!count)
    return value_return(
        &operation, value_view(&operation, operation_node(&operation, NODE_EMPTY, from->type, 0, NULL, NULL), &window));
  const size_t size = gpuprim_type_size(from->type);
  const struct crossing plan = crossing_plan(&window, size, false);
  const uint64_t room = plan.count * size < GRANULE_BYTES / 2 ? GRANULE_BYTES / size : plan.count;
  struct node *node = operation_node(&operation, NODE_EMPTY, from->type, room, NULL, NULL);
  operation_free_stranded(&operation);
  store_for_mapping(&operation, node);
  if (!copy(&operation, node, &plan, from))
    return value_return(&operation, NO_VALUE);
  const struct value value = value_view(&operation, node, &plan.staged);
  if (room > count)
    operation_store(&operation, value.node, NULL);
  return value_return(&operation, value);
}

gpuprim_status gpuprim_array_to_device(gpuprim_array *array, const gpuprim_device_elements *to) {
  struct operation operation;
  struct window window = {0};
  if (!operation_begin_on(&operation, "to_device", &array, 1) || !array_resolve(&operation, array) ||
      !check_elements(&operation, to, &window))
    return operation_end(&operation);
  const struct window *own = &array->window;
  if (to->type != array->type || window.rank != own->rank ||
      memcmp(window.shape, own->shape, own->rank * sizeof *own->shape) != 0)
    operation_fail(&operation, GPUPRIM_INVALID, "%s of %s cannot be copied to %s of %s",
                   shape_words(own->rank, own->shape).text, gpuprim_type_name(array->type),
                   shape_words(window.rank, window.shape).text, gpuprim_type_name(to->type));
  if (operation.failure || !window_count(&window))
    return operation_end(&operation);
  if (!window_nests(&window)) {
    operation_fail(&operation, GPUPRIM_INVALID, "the elements that are to be written overlap");
    return operation_end(&operation);
  }
  const struct crossing plan = crossing_plan(&window, gpuprim_type_size(to->type), true);
  struct value value = value_view(&operation, value_of(&operation, array).node, &plan.gathered);
  if (value.node && value.node->storage && !value.node->storage->is_mappable)
    value = value_copy(&operation, value); /* as quick as a move, and it needs no right to write */
  store_for_mapping(&operation, value.node);
  copy(&operation, value.node, &plan, to);
  return operation_end(&operation);
}
