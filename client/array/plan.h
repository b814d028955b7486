/* The planner. A plan gathers the pending nodes that some roots follow from, chooses those to store, and sends a pass
 * for each in the order in which they were recorded, with as many others in it as fit. A rehearsal does all that
 * without sending. The nodes change only at the end: until then the marks say what is done and what is still held. */
#ifndef GPUPRIM_CLIENT_ARRAY_PLAN_H
#define GPUPRIM_CLIENT_ARRAY_PLAN_H

#include "client/array/pass.h"

#include <gpuprim/graph.h>

enum {
  COSTLY = 32, /* instructions, which take about as long as storing an element and loading it again */
  LARGE_BYTES = 1 << 22,
};

/* All references to a node; and only those of the plan's nodes that are still to be computed, and of its roots. */
enum holders { ALL_HOLDERS, PLANNED_HOLDERS };

enum plan_aim {
  PLAN_ROOTS,  /* wanted nodes are stored only where that shares a pass */
  PLAN_WANTED, /* all of those too */
  PLAN_OLDER,  /* what can be sent without cutting into the statement that is being recorded */
};

struct plan {
  struct nodes *nodes;
  gpuprim_pass_visitor *visit;
  void *context;
  bool rehearses, lacks_memory;
  bool is_frugal;          /* it has been refused memory, so it stores nothing only to save time */
  struct failure *refusal; /* of the last pass, which was then not sent */
  uint32_t thread; /* only its wanted nodes count, so that its failures skip nobody else's; 0 for all threads' */
  uint64_t number;
  struct pile entered, order, waiting; /* of nodes */
  struct pile candidates;              /* for a pass's outputs: those that are to be stored, and reductions */
  size_t cursor;                       /* among those */
  struct pass pass;
};

void plan_begin(struct plan *plan, bool rehearses, gpuprim_pass_visitor *visit, void *context);

/* The caller holds it until plan_run returns. */
void plan_add_root(struct plan *plan, struct node *node);

/* Afterwards each root is data, failed or refused, unless it rehearses. False if the heap ran out before that. */
bool plan_run(struct plan *plan, enum plan_aim aim);

void plan_free(struct plan *plan);

/* ---- choose.c ---- */

/* Marks the nodes of `order` that are to be stored. It gives how many of them lie before the last cut that is not near
 * the end. */
size_t plan_choose(struct plan *plan);

/* Whether it is large, follows only from indices and from small arrays that repeat, and is computed as quickly as it
 * would be loaded, as grids of coordinates and masks are. Storing it would only take memory. */
static inline bool is_grid(const struct node *node) {
  return node->kind == NODE_MAP && !node->mark.traffic && node->mark.cost <= COSTLY / 2 &&
         node_bytes(node) >= LARGE_BYTES;
}

/* ---- send.c ---- */

/* Where an update's result goes. */
enum placement { PLACE_ANEW, PLACE_ON_OLD, PLACE_ON_COPY };

/* Each gives its outputs a storage or a failure; or sets `refusal`, changes nothing and gives false. A pass's holders
 * have been counted down as if it were done. */
bool send_pass(struct plan *plan, enum placement placement);
bool send_request(struct plan *plan, struct node *node);
bool send_empty(struct plan *plan, struct node *node);

/* Whether a failure of one's work could otherwise take the other's, so that they may not share a pass or a stream. */
bool must_stay_apart(const struct plan *plan, uint64_t origin, uint64_t other);

#endif
