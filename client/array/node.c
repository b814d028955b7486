#include "client/array/node.h"

#include <string.h>

struct node *node_new(struct nodes *nodes, enum node_kind kind, gpuprim_type type, uint64_t count,
                      const struct window *window) {
  struct node *node = slab_take(&nodes->records, sizeof *node);
  if (!node)
    return NULL;
  static const struct node blank = {.references = 1};
  memcpy(node, &blank, offsetof(struct node, mark.holders));
  if (window && !(node->window = slab_take(&nodes->windows, sizeof *window))) {
    slab_give(&nodes->records, node, sizeof *node);
    return NULL;
  }
  if (window)
    *node->window = *window;
  node->kind = (uint8_t)kind;
  node->type = (uint8_t)type;
  node->count = count;
  node->serial = ++nodes->serial;
  return node;
}

void node_part_twins(struct node *node) {
  if (node->twin)
    node->twin->twin = NULL;
  node->twin = NULL;
}

/* Adds the sources that nothing else holds to the list `dead`. */
static struct node *let_go(struct nodes *nodes, struct node *node, struct node *dead) {
  link_remove(&node->as_view);
  link_remove(&node->wanted);
  if (node->window)
    slab_give(&nodes->windows, node->window, sizeof *node->window);
  node->window = NULL;
#pragma GCC unroll 4
  for (unsigned i = 0; i < SOURCES; i++) {
    struct node *source = node->sources[i];
    if (source && !--source->references) {
      source->next = dead;
      dead = source;
    }
  }
  memset(node->sources, 0, sizeof node->sources);
  return dead;
}

static void bury(struct nodes *nodes, struct node *dead) {
  for (struct node *node; (node = dead); slab_give(&nodes->records, node, sizeof *node)) {
    dead = let_go(nodes, node, node->next);
    node_part_twins(node);
    node_set_stranded(nodes, node, false);
    if (node->storage)
      storage_release(nodes->storages, node->storage);
    if (node->failure)
      failure_release(node->failure);
  }
}

void node_free(struct nodes *nodes, struct node *node) {
  node->next = NULL;
  bury(nodes, node);
}

void node_settle(struct nodes *nodes, struct node *node) {
  if (node->kind == NODE_SCALAR || node->kind == NODE_INDEX)
    node->formula = node->kind;
  node->kind = node->failure ? NODE_FAILED : NODE_DATA;
  node_count_holder(nodes, node, 0, 0);
  bury(nodes, let_go(nodes, node, NULL));
}
