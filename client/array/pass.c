/* Turns nodes into steps. The visits recurse, but never deeper than MOST_DEPTH. What does not fit becomes an obstacle,
 * which the planner stores before it tries again. */
#include "client/array/pass.h"

#include <string.h>
#include <sys/param.h>

enum {
  MOST_DEPTH = GPUPRIM_MAX_STEPS + 32,
  SHORT_LINE = 8192, /* one block gets through it in about the time of a launch */
  ENOUGH_LINES = 64, /* to keep a GPU busy with a block for each */
  COLUMNS = 16,      /* that a block takes together, so that it loads whole sectors */
  SMALL_PASS = 1 << 16,
  NO_SOURCE = GPUPRIM_MAX_STEPS,
};

bool suits_rows(uint64_t lines, uint64_t line_length, bool are_columns) {
  if (are_columns)
    return line_length * MIN(lines, COLUMNS) <= SHORT_LINE;
  return line_length <= SHORT_LINE || (line_length <= GPUPRIM_MAX_ROW && lines >= ENOUGH_LINES);
}

static int stop_at(struct pass *pass, struct node *obstacle) {
  if (!pass->obstacle)
    pass->obstacle = obstacle;
  return NO_STEP;
}

static bool computes(const struct node *node) { return !is_at_hand(node) && node->kind > NODE_INDEX; }

/* The node that took most steps, up to `most`: storing it helps most, and it is known to fit. */
static struct node *largest_part(const struct pass *pass, unsigned most) {
  const struct visit *best = NULL;
  for (const struct visit *each = pass->visits; each < pass->visits + pass->has.visits; each++)
    if (each->node != pass->root && computes(each->node) && each->node->kind != NODE_VIEW && each->step_count <= most &&
        (!best || each->step_count > best->step_count))
      best = each;
  return best ? best->node : NULL;
}

static int overflow(struct pass *pass) { return stop_at(pass, largest_part(pass, GPUPRIM_MAX_STEPS)); }

/* Each step is listed under one of its sources, where an equal one finds it. */
static int emit(struct pass *pass, struct node *node, gpuprim_step step, int listed_under) {
  if (pass->has.steps == GPUPRIM_MAX_STEPS)
    return overflow(pass);
  const int16_t number = (int16_t)pass->has.steps++;
  pass->steps[number] = step;
  pass->step_nodes[number] = node;
  pass->last_user[number] = NO_STEP;
  pass->used[number] = (int16_t)listed_under;
  if (listed_under != NO_STEP) {
    pass->earlier_user[number] = pass->last_user[listed_under];
    pass->last_user[listed_under] = number;
  }
  return number;
}

static gpuprim_step step_of(unsigned code, unsigned type, int first, int second, int third) {
  return (gpuprim_step){(uint8_t)code, (uint8_t)type, {(uint8_t)first, (uint8_t)second, (uint8_t)third}};
}

static int emit_scalar(struct pass *pass, struct node *node) {
  if (pass->has.scalars == GPUPRIM_MAX_SCALARS)
    return overflow(pass);
  pass->scalars[pass->has.scalars] = node->scalar;
  return emit(pass, node, step_of(GPUPRIM_STEP_SCALAR, node->type, (int)pass->has.scalars++, 0, 0), NO_STEP);
}

static int reuse(struct pass *pass, int step) {
  pass->shares |= (unsigned)step < pass->steps_before;
  return step;
}

static bool is_same_input(const struct node *one, const struct node *other) {
  if (one == other || one->kind != other->kind || one->type != other->type)
    return one == other;
  if (one->kind == NODE_INDEX && !one->mark.done && !other->mark.done)
    return one->scalar.as.u == other->scalar.as.u;
  return one->storage && one->storage == other->storage;
}

static int emit_input(struct pass *pass, struct node *node, int frame) {
  for (unsigned i = 0; i < pass->has.inputs; i++)
    if (pass->inputs[i].frame == frame && is_same_input(pass->inputs[i].node, node))
      return reuse(pass, pass->input_steps[i]);
  if (pass->has.inputs == GPUPRIM_MAX_INPUTS)
    return overflow(pass);
  const gpuprim_step_kind kind = is_at_hand(node) ? GPUPRIM_STEP_INPUT : GPUPRIM_STEP_INDEX;
  const int step = emit(pass, node, step_of(kind, node->type, (int)pass->has.inputs, 0, 0), NO_STEP);
  if (step != NO_STEP) {
    pass->input_steps[pass->has.inputs] = (uint8_t)step;
    pass->inputs[pass->has.inputs++] = (struct pass_operand){node, frame, kind};
  }
  return step;
}

static int visit(struct pass *pass, struct node *node, int frame);

static bool is_scalar(const struct node *node) { return node->kind == NODE_SCALAR && !node->mark.done; }

static bool holds_scalar(const struct pass *pass, unsigned number, const struct node *node) {
  const gpuprim_step *step = &pass->steps[number];
  if (step->code != GPUPRIM_STEP_SCALAR || step->type != node->type)
    return false;
  const gpuprim_scalar *scalar = &pass->scalars[step->arguments[0]];
  return scalar->kind == node->scalar.kind && scalar->as.u == node->scalar.as.u;
}

/* Equal scalars share a step only where their users do, so that a program does not depend on their values. */
static int visit_map(struct pass *pass, struct node *node, int frame) {
  struct node *const *sources = node->sources;
  if (node->code == GPUPRIM_STEP_CONVERT && node->type == sources[0]->type)
    return visit(pass, sources[0], frame);
  const unsigned count = sources[2] ? 3 : sources[1] ? 2 : 1;
  int arguments[3] = {0}, latest = NO_STEP;
  unsigned left = 0;
  for (unsigned i = 0; i < count; i++)
    left |= (unsigned)!is_scalar(sources[i]) << i;
  while (left) { /* the largest first, so that few results wait */
    unsigned next = left & 1 ? 0 : left & 2 ? 1 : 2;
    for (unsigned i = next + 1; i < count; i++)
      if (left >> i & 1 && computes(sources[i]) &&
          (!computes(sources[next]) || sources[i]->mark.size > sources[next]->mark.size))
        next = i;
    left ^= 1U << next;
    if ((arguments[next] = visit(pass, sources[next], frame)) == NO_STEP)
      return NO_STEP;
    latest = MAX(latest, arguments[next]);
  }
  latest = latest == NO_STEP ? NO_SOURCE : latest;
  for (int other = pass->last_user[latest]; other != NO_STEP; other = pass->earlier_user[other]) {
    const gpuprim_step *step = &pass->steps[other];
    bool equal = step->code == node->code && step->type == node->type;
    for (unsigned i = 0; equal && i < count; i++)
      equal = is_scalar(sources[i]) ? holds_scalar(pass, step->arguments[i], sources[i])
                                    : step->arguments[i] == arguments[i];
    if (equal)
      return reuse(pass, other);
  }
  for (unsigned i = 0; i < count; i++)
    if (is_scalar(sources[i]) && (arguments[i] = emit_scalar(pass, sources[i])) == NO_STEP)
      return NO_STEP;
  return emit(pass, node, step_of(node->code, node->type, arguments[0], arguments[1], arguments[2]), latest);
}

static int visit_fold(struct pass *pass, struct node *node, int frame) {
  const bool scans = node->kind == NODE_SCAN;
  const enum pass_form form = scans ? FORM_SCAN : FORM_REDUCE;
  if ((pass->has.form != FORM_MAP && pass->has.form != form) || !frame_fold(pass, node) ||
      frame != (scans ? WHOLE_FRAME : frame_of_lines(pass)))
    return stop_at(pass, node);
  pass->has.form = form;
  const int source = visit(pass, node->sources[0], WHOLE_FRAME);
  if (source == NO_STEP)
    return NO_STEP;
  const gpuprim_step step =
      step_of(scans ? GPUPRIM_STEP_SCAN : GPUPRIM_STEP_REDUCE, node->type, source, node->code, node->exclusive);
  for (int other = pass->last_user[source]; other != NO_STEP; other = pass->earlier_user[other])
    if (!memcmp(&pass->steps[other], &step, sizeof step))
      return reuse(pass, other);
  if (pass->has.reductions == (scans ? 1 : GPUPRIM_MAX_REDUCTIONS)) {
    unsigned last = pass->has.steps - 1;
    while (pass->steps[last].code != step.code)
      last--;
    return stop_at(pass, pass->step_nodes[last]);
  }
  pass->has.reductions++;
  return emit(pass, node, step, source);
}

static int visit_anew(struct pass *pass, struct node *node, int frame) {
  if (is_at_hand(node) || node->kind == NODE_INDEX)
    return emit_input(pass, node, frame);
  if (node->kind == NODE_SCALAR)
    return emit_scalar(pass, node);
  if ((node->mark.stored && node != pass->root) || pass->depth > MOST_DEPTH)
    return stop_at(pass, node);
  switch (node->kind) {
  case NODE_VIEW:
    frame = frame_through(pass, frame, node->window);
    return frame < 0 ? stop_at(pass, node) : visit(pass, node->sources[0], frame);
  case NODE_MAP:
    return visit_map(pass, node, frame);
  case NODE_REDUCE:
  case NODE_SCAN:
    return visit_fold(pass, node, frame);
  default:
    return stop_at(pass, node);
  }
}

static int visit(struct pass *pass, struct node *node, int frame) {
  for (unsigned seen = node->mark.visit; seen; seen = pass->visits[seen - 1].earlier)
    if (pass->visits[seen - 1].frame == frame)
      return reuse(pass, pass->visits[seen - 1].step);
  const unsigned before = pass->has.steps;
  pass->depth++;
  int step = visit_anew(pass, node, frame);
  pass->depth--;
  if (step != NO_STEP && pass->has.visits == PASS_VISITS)
    step = overflow(pass);
  if (step == NO_STEP)
    return computes(node) && node != pass->root ? stop_at(pass, node) : NO_STEP;
  pass->visits[pass->has.visits++] =
      (struct visit){node, (int16_t)frame, (int16_t)step, node->mark.visit, (uint16_t)(pass->has.steps - before)};
  node->mark.visit = (uint16_t)pass->has.visits;
  return step;
}

static bool emit_output(struct pass *pass, struct node *node, gpuprim_step_kind kind, int source, int frame) {
  if (source == NO_STEP || pass->has.outputs == GPUPRIM_MAX_OUTPUTS ||
      emit(pass, node, step_of(kind, node->type, source, (int)pass->has.outputs, 0), NO_STEP) == NO_STEP)
    return false;
  pass->outputs[pass->has.outputs++] = (struct pass_operand){node, frame, kind};
  return true;
}

/* The reduction whose lines are a node's elements, if it is still to be done. */
static struct node *find_anchor(struct node *node) {
  while (node && !is_at_hand(node) && node->kind == NODE_MAP) {
    struct node *next = NULL;
    for (unsigned i = SOURCE_LENGTH; i--;)
      if (node->sources[i] && !is_at_hand(node->sources[i]) && node->sources[i]->mark.anchor)
        next = node->sources[i];
    node = next;
  }
  return node && !is_at_hand(node) && node->kind == NODE_REDUCE ? node : NULL;
}

static struct node *value_of(struct node *node) { return node->kind == NODE_UPDATE ? node->sources[1] : node; }

/* The node whose length a pass that stores `node` has, and how many elements the pass runs over. */
static const struct node *find_domain(struct node *node, uint64_t *elements) {
  const struct node *anchor = find_anchor(value_of(node)), *domain = anchor ? anchor : node;
  const bool folds = anchor || node->kind == NODE_KEPT || node->kind == NODE_COUNT;
  *elements = folds ? domain->sources[0]->count : value_of(node)->count;
  return domain;
}

static bool add_value(struct pass *pass, struct node *node) {
  struct node *value = value_of(node), *anchor = find_anchor(value);
  if (pass->has.form > FORM_SCAN || (anchor && !frame_fold(pass, anchor)))
    return false;
  const int frame = anchor ? frame_of_lines(pass) : WHOLE_FRAME;
  const int written = frame >= 0 && node->kind == NODE_UPDATE ? frame_through(pass, frame, node->window) : frame;
  if (written < 0) {
    stop_at(pass, anchor);
    return false;
  }
  return emit_output(pass, node, anchor ? GPUPRIM_STEP_LINE_STORE : GPUPRIM_STEP_STORE, visit(pass, value, frame),
                     written);
}

static bool add_mask(struct pass *pass, struct node *mask, enum pass_form form) {
  const bool is_first = !pass->has.outputs;
  if (!is_first && (pass->has.form != FORM_SELECT || form != FORM_SELECT))
    return false;
  pass->has.form = form;
  const int step = mask ? visit(pass, mask, WHOLE_FRAME) : 0;
  if (step == NO_STEP || !is_first)
    return step != NO_STEP && step == pass->has.kept;
  pass->has.kept = step;
  return !mask || emit(pass, mask, step_of(GPUPRIM_STEP_KEEP, GPUPRIM_BOOL, step, 0, 0), NO_STEP) != NO_STEP;
}

/* With no selection to count it, it is a sum. */
static bool add_kept(struct pass *pass, struct node *node) {
  for (unsigned i = 0; i < pass->has.outputs; i++)
    if (pass->outputs[i].kind == GPUPRIM_STEP_STORE_KEPT)
      return false;
  if (pass->has.outputs)
    return add_mask(pass, node->sources[0], FORM_SELECT) &&
           emit_output(pass, node, GPUPRIM_STEP_STORE_KEPT, 0, WHOLE_FRAME);
  pass->has.form = FORM_HISTOGRAM; /* which takes no other fold */
  int step = visit(pass, node->sources[0], WHOLE_FRAME);
  if (step != NO_STEP)
    step = emit(pass, node, step_of(GPUPRIM_STEP_CONVERT, node->type, step, 0, 0), NO_STEP);
  if (step != NO_STEP)
    step = emit(pass, node, step_of(GPUPRIM_STEP_REDUCE, node->type, step, GPUPRIM_SUM, 0), NO_STEP);
  pass->has.form = FORM_REDUCE;
  pass->has.reductions = 1;
  pass->axes = (1U << pass->rank) - 1;
  const int frame = frame_of_lines(pass);
  return frame >= 0 && emit_output(pass, node, GPUPRIM_STEP_LINE_STORE, step, frame);
}

static bool add(struct pass *pass, struct node *node) {
  pass->root = node;
  pass->obstacle = NULL;
  pass->steps_before = pass->has.steps;
  pass->shares = false;
  if (node->kind == NODE_KEPT)
    return add_kept(pass, node);
  if (node->kind != NODE_SELECT && node->kind != NODE_COUNT)
    return add_value(pass, node);
  const bool selects = node->kind == NODE_SELECT;
  return add_mask(pass, node->sources[1], selects ? FORM_SELECT : FORM_HISTOGRAM) &&
         emit_output(pass, node, selects ? GPUPRIM_STEP_SELECT : GPUPRIM_STEP_COUNT,
                     visit(pass, node->sources[0], WHOLE_FRAME), WHOLE_FRAME);
}

static uint64_t line_length(const struct pass *pass) {
  uint64_t length = 1;
  for (uint32_t axis = 0; axis < pass->rank; axis++)
    length *= pass->axes >> axis & 1 ? pass->shape[axis] : 1;
  return length;
}

/* The folded axes must be neighbours. Where it matters, the inputs must be rows or columns as the index has them. */
static bool may_be_rows(const struct pass *pass) {
  const uint64_t length = line_length(pass);
  const uint32_t last = pass->rank - 1, is_folded = pass->axes >> last & 1;
  if (pass->axes & (pass->axes + (pass->axes & -pass->axes)) ||
      !suits_rows(pass->elements / length, length, !is_folded))
    return false;
  for (unsigned i = 0; pass->elements > SMALL_PASS && i < pass->has.inputs; i++) {
    const int64_t *strides = pass->frames[pass->inputs[i].frame].strides;
    for (uint32_t axis = 0; pass->inputs[i].kind != GPUPRIM_STEP_INDEX && axis < last; axis++)
      if ((pass->axes >> axis & 1) != is_folded && strides[axis] && magnitude(strides[axis]) < magnitude(strides[last]))
        return false;
  }
  return true;
}

static unsigned source_count(const gpuprim_step *step) {
  if (step->code > GPUPRIM_NO_FN)
    return gpuprim_fn_arity(step->code);
  return step->code >= GPUPRIM_STEP_CONVERT && step->code != GPUPRIM_STEP_STORE_KEPT;
}

/* What to store so that the result of `step`, one for each line, comes from memory. */
static bool stop_at_lines(struct pass *pass, unsigned step) {
  struct node *node = pass->step_nodes[step];
  if (node == pass->root || node->count == pass->elements || !computes(node)) {
    while (step && pass->steps[step].code != GPUPRIM_STEP_REDUCE)
      step--;
    node = pass->step_nodes[step];
  }
  stop_at(pass, node);
  return false;
}

/* Gives inputs their kinds, and finds out whether a reduction comes back to its elements. */
static bool check_lines(struct pass *pass) {
  bool per_element[GPUPRIM_MAX_STEPS];
  uint8_t rounds[GPUPRIM_MAX_STEPS];
  pass->rows = false;
  for (unsigned i = 0; i < pass->has.inputs; i++) {
    struct pass_operand *input = &pass->inputs[i];
    const bool per_line = pass->has.form == FORM_REDUCE && !frame_varies_along_lines(pass, input->frame);
    if (input->kind != GPUPRIM_STEP_INDEX)
      input->kind = per_line ? GPUPRIM_STEP_LINE_INPUT : GPUPRIM_STEP_INPUT;
    pass->steps[pass->input_steps[i]].code = (uint8_t)input->kind;
  }
  for (unsigned i = 0; pass->has.form == FORM_REDUCE && i < pass->has.steps; i++) {
    const gpuprim_step *step = &pass->steps[i];
    const unsigned code = step->code, count = source_count(step);
    bool element = code == GPUPRIM_STEP_INPUT || code == GPUPRIM_STEP_INDEX || code == GPUPRIM_STEP_STORE ||
                   code == GPUPRIM_STEP_REDUCE;
    unsigned latest = 0;
    rounds[i] = 0;
    for (unsigned k = 0; k < count; k++) {
      element |= per_element[step->arguments[k]];
      if (rounds[step->arguments[k]] > rounds[i])
        rounds[i] = rounds[latest = step->arguments[k]];
    }
    if (code == GPUPRIM_STEP_LINE_STORE && element) {
      stop_at(pass, find_anchor(value_of(pass->root)));
      return false;
    }
    if (element && rounds[i] && !pass->rows && !(pass->rows = may_be_rows(pass)))
      return stop_at_lines(pass, latest);
    if (code == GPUPRIM_STEP_REDUCE && ++rounds[i] > GPUPRIM_MAX_ROUNDS)
      return stop_at_lines(pass, latest);
    per_element[i] = element && code != GPUPRIM_STEP_REDUCE;
  }
  return true;
}

static bool check(struct pass *pass) {
  if (pass->has.steps <= GPUPRIM_MAX_LIVE || gpuprim_steps_most_live(pass->steps, pass->has.steps) <= GPUPRIM_MAX_LIVE)
    return check_lines(pass);
  stop_at(pass, largest_part(pass, pass->has.steps / 2));
  return false;
}

static void forget_visits(struct pass *pass, unsigned count) {
  while (pass->has.visits > count) {
    const struct visit *last = &pass->visits[--pass->has.visits];
    last->node->mark.visit = last->earlier;
  }
}

/* The splits stay, and do no harm. */
static bool undo(struct pass *pass, const struct pass_extent *before) {
  forget_visits(pass, before->visits);
  for (unsigned step = pass->has.steps; step-- > before->steps;)
    if (pass->used[step] != NO_STEP)
      pass->last_user[pass->used[step]] = pass->earlier_user[step];
  pass->has = *before;
  if (pass->has.form != FORM_REDUCE && pass->has.form != FORM_SCAN)
    pass->axes = 0;
  check_lines(pass);
  return false;
}

/* A root whose sources are all stored always fits. */
static struct node *find_obstacle(const struct pass *pass, struct node *root) {
  if (pass->obstacle && pass->obstacle != root)
    return pass->obstacle;
  for (unsigned i = SOURCE_LENGTH; i--;)
    if (root->sources[i] && !is_at_hand(root->sources[i]))
      return root->sources[i];
  return root;
}

struct node *pass_begin(struct pass *pass, struct node *root) {
  const struct node *domain = find_domain(root, &pass->elements);
  pass->length = domain->sources[SOURCE_LENGTH];
  pass->has = (struct pass_extent){.frames = 1, .kept = NO_STEP};
  pass->last_user[NO_SOURCE] = NO_STEP;
  pass->rank = pass->axes = pass->depth = 0;
  struct frame *whole = memset(&pass->frames[WHOLE_FRAME], 0, sizeof *whole);
  const uint64_t outer = pass->length ? domain->room : 1, inner = pass->elements / outer;
  if (outer > 1) {
    whole->strides[pass->rank] = (int64_t)inner;
    pass->shape[pass->rank++] = outer;
  }
  if (inner > 1) {
    whole->strides[pass->rank] = 1;
    pass->shape[pass->rank++] = inner;
  }
  if (pass->length && !is_at_hand(pass->length))
    return pass->length;
  return add(pass, root) && check(pass) ? NULL : find_obstacle(pass, root);
}

bool pass_join(struct pass *pass, struct node *node) {
  if (node->kind < NODE_VIEW || node_is_request(node) || node->kind == NODE_UPDATE || node->mark.visit)
    return false;
  uint64_t elements;
  if (find_domain(node, &elements)->sources[SOURCE_LENGTH] != pass->length || elements != pass->elements)
    return false;
  const struct pass_extent before = pass->has;
  return (add(pass, node) && pass->shares && check(pass)) || undo(pass, &before);
}

bool pass_keep(struct pass *pass, const struct visit *seen) {
  struct node *node = seen->node;
  const struct pass_extent before = pass->has;
  const bool has_length = node->sources[SOURCE_LENGTH] == pass->length;
  gpuprim_step_kind kind = GPUPRIM_STEP_STORE;
  if (pass->has.form > FORM_SCAN)
    return false;
  if (seen->frame != WHOLE_FRAME || node->count != pass->elements || !has_length) {
    if (pass->has.form != FORM_REDUCE || node->count != pass->elements / line_length(pass) ||
        (pass->length && !(pass->axes & 1) && !has_length) || seen->frame != frame_of_lines(pass))
      return false;
    kind = GPUPRIM_STEP_LINE_STORE;
  }
  pass->root = node;
  return (emit_output(pass, node, kind, seen->step, seen->frame) && check(pass)) || undo(pass, &before);
}

bool pass_stores(const struct pass *pass, const struct node *node) {
  for (unsigned i = 0; i < pass->has.outputs; i++)
    if (pass->outputs[i].node == node)
      return true;
  return false;
}

void pass_window(const struct pass *pass, const struct pass_operand *operand, struct window *window) {
  if (operand->kind >= GPUPRIM_STEP_SELECT) {
    window_fill(window, 1, &operand->node->count);
    return;
  }
  const bool per_line = operand->kind == GPUPRIM_STEP_LINE_INPUT || operand->kind == GPUPRIM_STEP_LINE_STORE;
  const struct frame *frame = &pass->frames[operand->frame];
  window->rank = pass->rank;
  window->offset = (uint64_t)frame->offset + (operand->kind == GPUPRIM_STEP_INDEX ? operand->node->scalar.as.u : 0);
  for (uint32_t axis = 0; axis < pass->rank; axis++) {
    window->shape[axis] = per_line && pass->axes >> axis & 1 ? 1 : pass->shape[axis];
    window->strides[axis] = frame->strides[axis];
  }
}

void pass_end(struct pass *pass) { forget_visits(pass, 0); }
