/* A request that fails takes with it all that is queued behind it, and an array whose new values were among that would
 * have lost its old ones too. So while a request that may fail is on its way, an older array either gets values that
 * are beyond doubt, where it lies, or its change waits for the outcome. */
#include "client/array/graph.h"

bool cell_is_at_risk(struct operation *operation, struct cell *cell) {
  struct order *order = &operation->graph->order;
  if (cell->risks == order->risks || operation->failure || !operation_take(operation, order_open(order)))
    return false;
  if (order->has_unsent_risk) {
    operation_begin_plan(operation);
    if (!operation_plan(operation, PLAN_WANTED))
      return false;
  }
  const bool is = order_has_open_risk(order);
  if (!is)
    cell->risks = order->risks;
  return operation_take(operation, order_unreported(order, order_stream(order))) && is;
}

void operation_await_risks(struct operation *operation, struct node *value) {
  struct order *order = &operation->graph->order;
  if (value && value->kind > NODE_INDEX)
    operation_store(operation, value, NULL);
  if (!operation->failure && value && value->storage && !order_knows(order, value->storage->ledger->written))
    operation_await(operation, value->storage->ledger->written, GPUPRIM_FOREVER);
  const gpuprim_ticket own = order_risk_of_stream(order);
  if (!operation->failure && !order_knows(order, own))
    operation_await(operation, own, GPUPRIM_FOREVER);
}

bool operation_require_sound(struct operation *operation, struct node *node) {
  struct order *order = &operation->graph->order;
  if (operation->failure || node->sound == order->mishaps)
    return !operation->failure;
  for (node->next = NULL; node;) {
    struct node *const *sources = node->sources;
    if (!node_is_pending(node) && !operation_take(operation, node->storage ? ledger_failure(node->storage->ledger)
                                                                           : failure_retain(node->failure))) {
      order->mishaps++; /* what has been marked may follow from it */
      return false;
    }
    node->sound = order->mishaps;
    node = node->next;
    for (unsigned i = 0; i < SOURCES; i++)
      if (sources[i] && sources[i]->sound != order->mishaps) {
        sources[i]->sound = order->mishaps;
        sources[i]->next = node;
        node = sources[i];
      }
  }
  return true;
}

void cell_restore_formula(gpuprim_graph *graph, struct cell *cell) {
  struct node *node = cell->node;
  const struct ledger *ledger = node->formula && node->storage ? node->storage->ledger : NULL;
  if (cell->pins || !ledger || !ledger->failure || !ledger->failure->reported || ledger->only_change_failed ||
      ledger->shared || ledger->made.stream != ledger->written.stream)
    return;
  node_set_stranded(&graph->nodes, node, false);
  storage_release(&graph->storages, node->storage);
  node->storage = NULL;
  node->kind = node->formula;
  node->formula = NODE_DATA;
}
