/* Which nodes are stored, as far as the graph's form decides it: those that would be computed many times over, and
 * those at which a long chain is cut. Cuts are chosen from the oldest node on, where least is alive, so that a loop
 * comes to be cut at the same places in each turn and its programs repeat. */
#include "client/array/plan.h"

#include <sys/param.h>

enum {
  FREE_COST = 3,    /* what may be computed anew for each repeat of its element */
  FOLD_COST = 1000, /* a fold is never worth doing twice */
  LARGE = 1 << 24,  /* where the estimates stop */
  YOUNG_NODES = 64, /* may belong to a statement that is not finished */
  SEGMENT_NODES = 1024,
  SEGMENT_STEPS = GPUPRIM_MAX_STEPS - 32,
  UNCUT_NODES = GPUPRIM_MAX_INPUTS / SOURCE_LENGTH, /* so few fit one pass, whatever they are */
};

_Static_assert(UNCUT_NODES <= +GPUPRIM_MAX_REDUCTIONS && UNCUT_NODES * SOURCE_LENGTH <= GPUPRIM_MAX_SCALARS &&
                   UNCUT_NODES * (1 + SOURCE_LENGTH) <= SEGMENT_STEPS,
               "the inputs are the first to run out");

static bool is_inlined(const struct node *node) { return node_is_pending(node) && !node->mark.stored; }

/* The estimates count shared sources once for each path. */
static void estimate(struct node *node) {
  struct mark *mark = &node->mark;
  uint32_t cost = 0, traffic = 0, size = 1;
  if (node->kind < NODE_VIEW)
    return;
  mark->anchor = node->kind == NODE_REDUCE ? node : NULL;
  if (node->kind == NODE_MAP)
    cost = node->code == GPUPRIM_STEP_CONVERT ? 1 : gpuprim_fn_cost(node->code);
  else if (node->kind > NODE_MAP)
    cost = FOLD_COST;
  for (unsigned i = 0; i < SOURCE_LENGTH && node->sources[i]; i++) {
    const struct node *source = node->sources[i];
    if (i && source == node->sources[0])
      continue;
    if (is_inlined(source)) {
      cost += source->mark.cost;
      size += source->mark.size;
    }
    if (node->count < 2 * source->count)
      traffic += is_inlined(source) ? source->mark.traffic : element_bytes(source);
    if (node->kind == NODE_MAP && !mark->anchor && node_is_pending(source))
      mark->anchor = source->mark.anchor;
  }
  mark->cost = MIN(cost, LARGE);
  mark->traffic = MIN(traffic, LARGE);
  mark->size = MIN(size, LARGE);
}

/* Whether a view brings a reduction's results back to its lines, in a pass that can keep those on the chip. */
static bool stays_in_rows(const struct node *view) {
  const struct node *anchor = node_is_pending(view->sources[0]) ? view->sources[0]->mark.anchor : NULL;
  if (!anchor || anchor->sources[0]->count != view->count)
    return false;
  const struct window *window = view->window, *groups = anchor->window;
  const uint32_t folded = (uint32_t)__builtin_ctz(anchor->axes);
  bool stays = anchor->axes == 1U << folded && window->rank == groups->rank && !window->offset;
  int64_t stride = 1;
  for (uint32_t axis = groups->rank; stays && axis--;) {
    stays = window->shape[axis] == groups->shape[axis] && window->strides[axis] == (axis == folded ? 0 : stride);
    stride *= axis == folded ? 1 : (int64_t)groups->shape[axis];
  }
  return stays && suits_rows(anchor->count, groups->shape[folded], folded + 1 < groups->rank);
}

static uint64_t mix(uint64_t hash, uint64_t word) { return (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15 + 1; }

static uint64_t hash_through(uint64_t hash, const struct window *window) {
  hash = mix(hash, window->offset);
  for (uint32_t axis = 0; axis < window->rank; axis++)
    hash = mix(mix(hash, window->shape[axis]), (uint64_t)window->strides[axis]);
  return hash;
}

/* Users in one frame share the work. */
static void add_demand(struct node *source, uint64_t demand, uint64_t frame) {
  struct mark *mark = &source->mark;
  if (!mark->demand || mark->frame == frame) {
    mark->demand = MAX(mark->demand, demand);
    mark->frame = frame;
  } else {
    mark->demand = MIN(mark->demand + demand, MOST_ELEMENTS << 8);
    mark->frame = mix(mark->frame, frame);
  }
}

static void pass_demand_on(struct node *node) {
  struct mark *mark = &node->mark;
  const bool is_free = mark->cost <= FREE_COST && mark->traffic <= MAX(element_bytes(node), 4);
  if (node->kind >= NODE_MAP && !is_free && mark->demand > node->count + node->count / 4)
    mark->stored = true;
  uint64_t demand = mark->stored ? node->count : mark->demand, frame = mark->stored ? 0 : mark->frame;
  if (node->kind == NODE_VIEW && stays_in_rows(node))
    demand = node->sources[0]->count;
  else if (node->kind == NODE_VIEW)
    frame = hash_through(frame, node->window);
  for (unsigned i = 0; i < SOURCE_LENGTH && node->sources[i]; i++)
    add_demand(node->sources[i], node->kind <= NODE_MAP ? demand : node->sources[i]->count,
               node->kind <= NODE_MAP ? frame : 0);
}

/* Some nodes can be had only from memory, and some need a source there. */
static void note_uses(struct node *node, size_t place) {
  node->mark.place = place;
  node->mark.stored |= node->kind == NODE_EMPTY || node->kind >= NODE_PRODUCT;
  for (unsigned i = 0; i < SOURCE_LENGTH && node->sources[i]; i++) {
    node->sources[i]->mark.last_use = place;
    node->sources[i]->mark.stored |= !i && (node_is_request(node) || node->kind == NODE_UPDATE);
  }
  if (node->sources[SOURCE_LENGTH])
    node->sources[SOURCE_LENGTH]->mark.stored = true;
}

/* Whether a pass gets it with no work, so that it need not be stored at a cut. */
static bool is_leaf(const struct node *node) {
  return !is_inlined(node) || node->kind < NODE_VIEW || node->mark.carried ||
         (node->kind == NODE_VIEW && !is_inlined(node->sources[0]));
}

struct budget {
  unsigned steps, scalars, inputs, reductions;
};

/* Adds a node's needs, and counts the bytes that would have to be stored for a cut behind it. */
static bool spend(struct budget *budget, struct node *node, size_t attempt, uint64_t *live_bytes) {
  if (node->kind < NODE_VIEW || (is_leaf(node) && !node->mark.stored))
    return true;
  budget->steps++;
  budget->reductions += node->kind == NODE_REDUCE;
  for (unsigned i = 0; i < SOURCE_LENGTH && node->sources[i]; i++) {
    struct node *source = node->sources[i];
    if (!is_leaf(source)) {
      if (source->mark.last_use == node->mark.place && source->mark.counted_in != attempt)
        *live_bytes -= node_bytes(source);
      source->mark.counted_in = source->mark.last_use == node->mark.place ? attempt : 0;
    } else if (source->kind == NODE_SCALAR || source->mark.counted_in != attempt) {
      budget->steps++;
      ++*(source->kind == NODE_SCALAR ? &budget->scalars : &budget->inputs);
      source->mark.counted_in = attempt;
    }
  }
  *live_bytes += node->mark.stored ? 0 : node_bytes(node);
  return budget->steps <= SEGMENT_STEPS && budget->scalars <= GPUPRIM_MAX_SCALARS &&
         budget->inputs <= GPUPRIM_MAX_INPUTS && budget->reductions <= GPUPRIM_MAX_REDUCTIONS;
}

static void store_what_crosses(struct node **order, size_t start, size_t end) {
  for (size_t i = start; i < end; i++) {
    struct node *node = order[i];
    if (node->mark.last_use < end || is_leaf(node))
      continue;
    if (node->kind == NODE_VIEW && node->count > node->sources[0]->count)
      node = node->sources[0];
    node->mark.carried = node == order[i] && is_grid(node);
    node->mark.stored |= !node->mark.carried;
  }
}

/* Gives the end of the segment that begins at `start`: the first place where nothing is alive, or else the best one in
 * the second half of what fits a pass. */
static size_t find_cut(struct node **order, size_t start, size_t count, bool *forced) {
  uint64_t live_bytes[SEGMENT_NODES], live = 0;
  struct budget budget = {0};
  size_t length = 0;
  *forced = false;
  while (length < SEGMENT_NODES && (spend(&budget, order[start + length], start + 1, &live) || !length)) {
    live_bytes[length++] = live;
    if (!live || start + length == count)
      return start + length;
  }
  size_t best = length;
  for (size_t each = length; each > length / 2; each--)
    if (live_bytes[each - 1] < live_bytes[best - 1])
      best = each;
  *forced = true;
  store_what_crosses(order, start, start + best);
  return start + best;
}

/* A grid that an array holds is stored only when it is asked for. */
static void leave_grids(struct node **order, size_t count) {
  for (size_t i = 0; i < count; i++) {
    estimate(order[i]);
    if (is_grid(order[i]) && !order[i]->mark.asked)
      order[i]->mark.stored = false;
  }
}

size_t plan_choose(struct plan *plan) {
  struct node **order = (struct node **)plan->order.items;
  const size_t count = plan->order.count;
  bool has_large = false;
  for (size_t i = 0; i < count; i++)
    has_large |= node_bytes(order[i]) >= LARGE_BYTES;
  if (has_large)
    leave_grids(order, count);
  bool repeats = false; /* only a view of a pending node can ask for more than its elements */
  for (size_t i = 0; i < count; i++) {
    note_uses(order[i], i);
    repeats |= order[i]->kind == NODE_VIEW && node_is_pending(order[i]->sources[0]);
  }
  for (size_t i = 0; repeats && i < count; i++)
    estimate(order[i]);
  for (size_t i = count; repeats && i--;)
    pass_demand_on(order[i]);
  size_t older = 0, segment = 0;
  for (size_t start = 0; start < count;) {
    bool forced = false;
    const size_t end = count <= UNCUT_NODES ? count : find_cut(order, start, count, &forced);
    for (; start < end; start++) {
      order[start]->mark.segment = segment;
      estimate(order[start]);
    }
    segment += forced;
    older = end + YOUNG_NODES <= count ? end : older;
  }
  return older;
}
