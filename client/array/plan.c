#include "client/array/plan.h"

#include <string.h>

enum {
  NEAR_WANTED = 32,     /* the youngest, which may share the passes of a read */
  MOST_PUT_OFF = 256,   /* nodes that a read looks at and leaves, for the next read to look at again */
  NEAR_CANDIDATES = 24, /* on either side of a pass's root, that are asked to join it */
  MOST_RECOMPUTING = 3, /* passes */
  FEW_NODES = 16,       /* are sorted in less time than it takes to get memory for it */
};

static void push(struct plan *plan, struct pile *pile, struct node *node) {
  plan->lacks_memory |= !pile_push(pile, node);
}

static void enter(struct plan *plan, struct node *node) {
  if (node->mark.plan == plan->number)
    return;
  static const struct mark blank;
  node->mark = blank;
  node->mark.plan = plan->number;
  node->mark.holders[ALL_HOLDERS] = node->references;
  node->mark.computed = node->computed;
  if (node_is_refused(node)) { /* it gets another try, whose outcome is what counts */
    if (!plan->rehearses)
      failure_dismiss(node->failure);
    failure_release(node->failure);
    node->failure = NULL;
    node_count_holder(plan->nodes, node, 0, 0);
  }
  push(plan, &plan->entered, node);
}

/* Enters all that the nodes from `next` on follow from. */
static void gather(struct plan *plan, size_t next, bool needed) {
  for (; next < plan->entered.count; next++) {
    struct node *node = plan->entered.items[next];
    node->mark.needed = needed;
    if (node->kind < NODE_VIEW)
      continue;
    for (unsigned i = 0; i < SOURCES; i++)
      if (node->sources[i]) {
        enter(plan, node->sources[i]);
        node->sources[i]->mark.holders[PLANNED_HOLDERS]++;
      }
  }
}

void plan_begin(struct plan *plan, bool rehearses, gpuprim_pass_visitor *visit, void *context) {
  plan->rehearses = rehearses;
  plan->visit = visit;
  plan->context = context;
  plan->lacks_memory = plan->is_frugal = false;
  plan->thread = 0;
  plan->number++;
  plan->entered.count = plan->order.count = plan->candidates.count = plan->waiting.count = 0;
}

void plan_add_root(struct plan *plan, struct node *node) {
  if (!node_is_pending(node))
    return;
  enter(plan, node);
  node->mark.holders[PLANNED_HOLDERS] += !node->mark.root;
  node->mark.root = node->mark.stored = true;
}

/* Counts the holders of a node's sources down, as when it is stored, or back up. A pending source that thus loses its
 * last holder, or gets its first, does the same. */
static void count_holders(struct node *node, enum holders holders, bool down) {
  for (node->next = NULL; node;) {
    struct node *const *sources = node->sources;
    node = node->next;
    for (unsigned i = 0; i < SOURCES; i++)
      if (sources[i] && !(down ? --sources[i]->mark.holders[holders] : sources[i]->mark.holders[holders]++) &&
          sources[i]->kind >= NODE_VIEW && !sources[i]->mark.done) {
        sources[i]->next = node;
        node = sources[i];
      }
  }
}

/* An output is done from now on, so that a cascade stops at it. */
static void take_as_done(struct node *node) {
  node->mark.done = true;
  for (enum holders holders = ALL_HOLDERS; holders <= PLANNED_HOLDERS; holders++)
    if (node->mark.holders[holders]) /* otherwise the cascade has passed it */
      count_holders(node, holders, true);
}

static void take_back(struct pass *pass) {
  for (unsigned i = pass->has.outputs; i--;) {
    struct node *node = pass->outputs[i].node;
    for (enum holders holders = ALL_HOLDERS; holders <= PLANNED_HOLDERS; holders++)
      if (node->mark.holders[holders])
        count_holders(node, holders, false);
    node->mark.done = false;
  }
}

/* Makes a root of a node while the plan runs. It may be new to it, or have been given up. */
static void add_late_root(struct plan *plan, struct node *node) {
  const size_t entered = plan->entered.count;
  if (node->mark.plan == plan->number && !is_at_hand(node) && !node->mark.holders[PLANNED_HOLDERS])
    count_holders(node, PLANNED_HOLDERS, false);
  plan_add_root(plan, node);
  gather(plan, entered, false);
}

static void release_if_unheld(struct plan *plan, struct node *node) {
  if (node && !plan->rehearses && !node->mark.holders[ALL_HOLDERS] && node->storage) {
    storage_release(plan->nodes->storages, node->storage);
    node->storage = NULL;
  }
}

static bool may_share_pass(const struct plan *plan, const struct node *node) {
  return !must_stay_apart(plan, node->origin, plan->pass.outputs[0].node->origin);
}

static bool may_join(const struct plan *plan, const struct node *node) {
  return !is_at_hand(node) && node->mark.holders[PLANNED_HOLDERS] && !pass_stores(&plan->pass, node) &&
         may_share_pass(plan, node);
}

static void add_siblings(struct plan *plan, const struct node *root) {
  struct pass *pass = &plan->pass;
  struct node *kept = root->kind == NODE_SELECT ? root->sources[1]->twin : NULL;
  if (kept && kept->kind == NODE_KEPT && kept->sources[0] == root->sources[1] &&
      (kept->mark.plan != plan->number || kept->mark.holders[ALL_HOLDERS])) {
    add_late_root(plan, kept);
    if (may_join(plan, kept))
      pass_join(pass, kept);
  }
  const size_t first = plan->cursor > NEAR_CANDIDATES ? plan->cursor - NEAR_CANDIDATES : 0;
  for (int stored = 1; stored >= 0; stored--) /* a reduction is stored by itself only if nothing takes it in */
    for (size_t i = first; i < plan->candidates.count && i <= plan->cursor + NEAR_CANDIDATES; i++) {
      struct node *node = plan->candidates.items[i];
      if (node->mark.stored == stored && node->mark.segment == root->mark.segment &&
          pass->has.outputs < GPUPRIM_MAX_OUTPUTS && may_join(plan, node))
        pass_join(pass, node);
    }
}

static bool is_worth_storing(const struct node *node) {
  const struct mark *mark = &node->mark;
  if (is_at_hand(node) || node->kind < NODE_VIEW || !mark->cost || !mark->holders[ALL_HOLDERS] || is_grid(node))
    return false;
  const bool costly = mark->cost > COSTLY || mark->traffic > 2 * element_bytes(node);
  return mark->computed >= MOST_RECOMPUTING || (costly && (mark->holders[PLANNED_HOLDERS] || mark->computed));
}

/* Stores what later passes would have to compute again. It gives one that has to be stored before this pass. */
static struct node *keep_costly_parts(struct plan *plan) {
  struct pass *pass = &plan->pass;
  for (unsigned i = pass->has.visits; i--;) {
    struct node *node = pass->visits[i].node;
    if (!is_worth_storing(node))
      continue;
    const bool repeats = node->kind == NODE_VIEW && node->count > node->sources[0]->count;
    if (!repeats && may_share_pass(plan, node) && pass_keep(pass, &pass->visits[i]))
      take_as_done(node);
    else if (!repeats && node->count / 4 <= pass->elements)
      return node;
  }
  return NULL;
}

static bool share_memory(const struct node *one, const struct node *other) {
  return one == other || (one->storage && other->storage && one->storage->ledger == other->storage->ledger);
}

/* Whether an update in place would change what its own pass has yet to read. */
static bool reads_what_it_writes(const struct pass *pass, const struct node *old) {
  const struct pass_operand *output = &pass->outputs[0];
  for (const struct pass_operand *input = pass->inputs; input < pass->inputs + pass->has.inputs; input++) {
    if (input->kind == GPUPRIM_STEP_INDEX || !share_memory(input->node, old))
      continue;
    if (input->node->type != old->type)
      return true;
    struct window read, written;
    pass_window(pass, input, &read);
    pass_window(pass, output, &written);
    if ((input->frame != output->frame || output->kind != GPUPRIM_STEP_STORE) && windows_may_overlap(&read, &written))
      return true;
  }
  return pass->length == old;
}

/* If only small views still hold the old values, it is cheaper to copy those than the whole. This gives one. */
static struct node *find_small_view(struct plan *plan, const struct node *old) {
  struct node *found = NULL;
  uint64_t count = 0, elements = 0;
  for (struct link *link = old->views; link; link = link->next) {
    struct node *view = OWNER(link, struct node, as_view);
    if (view->mark.plan != plan->number || (!view->mark.done && view->mark.holders[ALL_HOLDERS])) {
      found = view;
      count++;
      elements += view->count;
    }
  }
  return count == old->mark.holders[ALL_HOLDERS] && elements < old->count / 2 ? found : NULL;
}

/* It gives NULL, or a node to store first, which may be new to the plan. */
static struct node *place_update(struct plan *plan, struct node *update, enum placement *placement) {
  struct node *old = update->sources[0], *value = update->sources[1];
  const bool is_large = value->count > old->count / 2, clashes = reads_what_it_writes(&plan->pass, old);
  const bool is_free = !old->foreign && !old->mark.holders[ALL_HOLDERS];
  *placement = PLACE_ON_OLD;
  if (update->in_place || (is_free && !(clashes && is_large)))
    return clashes ? value : NULL;
  *placement = value->count == old->count ||
                       (is_large && node_bytes(old) >= LARGE_BYTES && update->window->rank < GPUPRIM_MAX_RANK)
                   ? PLACE_ANEW
                   : PLACE_ON_COPY;
  return !old->foreign && !is_large ? find_small_view(plan, old) : NULL;
}

static struct node *try_pass(struct plan *plan, struct node *root) {
  struct pass *pass = &plan->pass;
  enum placement placement = PLACE_ANEW;
  struct node *obstacle = pass_begin(pass, root);
  if (obstacle)
    return obstacle;
  if (!plan->is_frugal && (root->kind != NODE_UPDATE || pass->outputs[0].kind == GPUPRIM_STEP_LINE_STORE))
    add_siblings(plan, root);
  for (unsigned i = 0; i < pass->has.outputs; i++)
    take_as_done(pass->outputs[i].node);
  obstacle = plan->is_frugal ? NULL : keep_costly_parts(plan);
  if (!obstacle && root->kind == NODE_UPDATE)
    obstacle = place_update(plan, root, &placement);
  if (obstacle || !send_pass(plan, placement)) {
    take_back(pass);
    return obstacle;
  }
  for (unsigned i = 0; i < pass->has.visits; i++) {
    struct node *node = pass->visits[i].node;
    if (node->mark.computed < MOST_RECOMPUTING && !pass->visits[i].earlier)
      node->mark.computed++;
    release_if_unheld(plan, node);
    release_if_unheld(plan, node->sources[SOURCE_LENGTH]);
  }
  release_if_unheld(plan, root->sources[0]);
  release_if_unheld(plan, pass->length);
  return NULL;
}

/* A selection counts its mask for nothing. */
static struct node *find_selection(const struct plan *plan, const struct node *kept) {
  const size_t first = plan->cursor > NEAR_CANDIDATES ? plan->cursor - NEAR_CANDIDATES : 0;
  for (size_t i = first; i < plan->candidates.count && i <= plan->cursor + NEAR_CANDIDATES; i++) {
    struct node *node = plan->candidates.items[i];
    if (node->kind == NODE_SELECT && !node->mark.done && node->mark.holders[PLANNED_HOLDERS] &&
        node->sources[1] == kept->sources[0])
      return node;
  }
  return NULL;
}

/* Stores a node, gives one that must come first, or sets the plan's refusal. */
static struct node *try_node(struct plan *plan, struct node *node) {
  struct node *obstacle = NULL;
  if (node->kind == NODE_KEPT && !node->mark.deferred && !plan->is_frugal && (obstacle = find_selection(plan, node))) {
    node->mark.deferred = true;
    return obstacle;
  }
  if ((node->kind == NODE_UPDATE || node_is_request(node)) && !is_at_hand(node->sources[0]))
    return node->sources[0];
  if (node->kind == NODE_EMPTY) {
    if (send_empty(plan, node))
      take_as_done(node);
  } else if (node_is_request(node)) {
    if (node->sources[SOURCE_LENGTH] && !is_at_hand(node->sources[SOURCE_LENGTH]))
      return node->sources[SOURCE_LENGTH];
    if (send_request(plan, node))
      take_as_done(node);
    release_if_unheld(plan, node->sources[0]);
  } else {
    obstacle = try_pass(plan, node);
    pass_end(&plan->pass);
  }
  return obstacle;
}

static void refuse(struct plan *plan, struct node *node, struct failure *cause) {
  if (node->mark.done || node->failure)
    return;
  node->failure = failure_retain(cause);
  node->origin = 0;
  node_count_holder(plan->nodes, node, 0, 0);
}

/* The first refusal may have been of memory that only saves time. After that, what waits for a node needs it. */
static void take_refusal(struct plan *plan) {
  for (size_t i = 0; plan->is_frugal && i < plan->waiting.count; i++)
    refuse(plan, plan->waiting.items[i], plan->refusal);
  plan->waiting.count = !plan->is_frugal;
  plan->is_frugal = true;
  failure_release(plan->refusal);
  plan->refusal = NULL;
}

static void store(struct plan *plan, struct node *node) {
  push(plan, &plan->waiting, node);
  while (plan->waiting.count && !plan->lacks_memory) {
    node = plan->waiting.items[plan->waiting.count - 1];
    struct node *obstacle = NULL;
    if (!node->mark.done && node->mark.holders[ALL_HOLDERS] && !(plan->refusal = failure_retain(node->failure)))
      obstacle = try_node(plan, node);
    if (plan->refusal) {
      take_refusal(plan);
      continue;
    }
    plan->lacks_memory |= obstacle == node; /* cannot be, and must not loop */
    if (!obstacle) {
      plan->waiting.count--;
      continue;
    }
    add_late_root(plan, obstacle);
    push(plan, &plan->waiting, obstacle);
  }
}

static int by_age(const void *one, const void *other) {
  const uint64_t a = (*(struct node *const *)one)->serial, b = (*(struct node *const *)other)->serial;
  return (a > b) - (a < b);
}

static void insert_by_age(void **nodes, size_t count) {
  for (size_t i = 1; i < count; i++) {
    struct node *node = nodes[i];
    size_t place = i;
    for (; place && ((struct node *)nodes[place - 1])->serial > node->serial; place--)
      nodes[place] = nodes[place - 1];
    nodes[place] = node;
  }
}

/* Pending nodes are mostly of nearly one age, and then each goes straight to its place. */
static void put_in_order(struct plan *plan) {
  struct pile *order = &plan->order;
  uint64_t oldest = UINT64_MAX, youngest = 0;
  for (size_t i = plan->entered.count; i--;) { /* users are entered before their sources */
    struct node *node = plan->entered.items[i];
    if (node_is_pending(node)) {
      push(plan, order, node);
      oldest = node->serial < oldest ? node->serial : oldest;
      youngest = node->serial > youngest ? node->serial : youngest;
    }
  }
  if (order->count <= FEW_NODES) {
    insert_by_age(order->items, order->count);
    return;
  }
  void **places = youngest - oldest < 8 * order->count ? calloc(youngest - oldest + 1, sizeof *places) : NULL;
  if (!places) {
    qsort(order->items, order->count, sizeof *order->items, by_age);
    return;
  }
  for (size_t i = 0; i < order->count; i++)
    places[((struct node *)order->items[i])->serial - oldest] = order->items[i];
  for (size_t i = 0, count = 0; count < order->count; i++)
    if (places[i])
      order->items[count++] = places[i];
  free(places);
}

/* What follows from a refused node is refused too, so that plans leave it alone until it is used. */
static void report_refusals(struct plan *plan) {
  for (size_t i = 0; i < plan->order.count; i++) {
    struct node *node = plan->order.items[i];
    for (struct node **source = node->sources; source < node->sources + SOURCES; source++)
      if (*source && !is_at_hand(*source) && (*source)->failure)
        refuse(plan, node, (*source)->failure);
    if (!node->mark.done && node->failure && node->mark.holders[ALL_HOLDERS])
      order_refuse(plan->nodes->storages->order, node->failure);
  }
}

static void commit(struct plan *plan) {
  struct node **entered = (struct node **)plan->entered.items;
  size_t count = 0;
  for (size_t i = 0; i < plan->entered.count; i++) {
    entered[i]->computed = entered[i]->mark.computed;
    if (entered[i]->mark.done)
      entered[count++] = node_retain(entered[i]);
  }
  for (size_t i = 0; i < count; i++) {
    node_settle(plan->nodes, entered[i]);
    node_release(plan->nodes, entered[i]);
  }
}

bool plan_run(struct plan *plan, enum plan_aim aim) {
  if (aim == PLAN_ROOTS && !plan->entered.count)
    return !plan->lacks_memory;
  const size_t asked = plan->entered.count;
  size_t optional = 0;
  if (aim == PLAN_ROOTS) {
    gather(plan, 0, true);
    optional = plan->entered.count;
  }
  struct link *link = plan->nodes->wanted;
  for (size_t count = 0; link && (aim != PLAN_ROOTS || count < NEAR_WANTED); link = link->next, count++)
    if (!plan->thread || (uint32_t)OWNER(link, struct node, wanted)->origin == plan->thread)
      plan_add_root(plan, OWNER(link, struct node, wanted));
  for (size_t i = 0; i < (aim == PLAN_WANTED ? plan->entered.count : asked); i++)
    ((struct node *)plan->entered.items[i])->mark.asked = true;
  gather(plan, optional, aim != PLAN_ROOTS);
  const bool needs_all = plan->entered.count - optional > MOST_PUT_OFF;
  put_in_order(plan);
  if (plan->lacks_memory)
    return false;
  const size_t older = plan_choose(plan), count = aim == PLAN_OLDER ? older : plan->order.count;
  for (size_t i = 0; i < count; i++) {
    struct node *node = plan->order.items[i];
    if (node->mark.stored || node->kind == NODE_REDUCE)
      push(plan, &plan->candidates, node);
  }
  for (plan->cursor = 0; plan->cursor < plan->candidates.count; plan->cursor++) {
    struct node *node = plan->candidates.items[plan->cursor];
    if (node->mark.stored && (node->mark.needed || needs_all) && node->mark.holders[PLANNED_HOLDERS])
      store(plan, node);
  }
  if (plan->is_frugal)
    report_refusals(plan);
  if (!plan->rehearses)
    commit(plan);
  return !plan->lacks_memory;
}

void plan_free(struct plan *plan) {
  free(plan->entered.items);
  free(plan->order.items);
  free(plan->candidates.items);
  free(plan->waiting.items);
}
