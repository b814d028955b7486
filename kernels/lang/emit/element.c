/* Loads, stores, atomics and reductions.
 *
 * Between threads loops all threads of a CUDA block must keep the same values, or they would part at a barrier. So
 * there thread 0 alone touches memory that others can change, between two barriers, and hands on what it has read. */
#include "kernels/lang/emit/emit.h"

#include <math.h>

/* An element's offset, and whether all its indices are in range: empty if that is proved. */
struct place {
  struct value offset, valid;
};

const char *element_type_name(gpuprim_type type) { return gpuprim_type_name(type == GPUPRIM_BOOL ? GPUPRIM_U8 : type); }

static struct value extent_text(const struct variable *array, uint32_t dimension) {
  return array->storage == STORAGE_PARAMETER ? text("e%u_%u", array->number, dimension)
                                             : text("%u", (unsigned)array->extents[dimension]->bits);
}

static bool is_proved(const struct emitter *emitter, const struct node *element, uint32_t dimension) {
  for (uint32_t i = 0; emitter->passed && i < emitter->passed->count; i++)
    if (emitter->passed->covered[i] == &element->operands[dimension])
      return emitter->proved;
  return emitter->proved && is_tracked(element->operands[dimension]);
}

struct trips {
  struct emitter *emitter;
  const struct variable *counter;
  struct value end;
  struct range_check check;
};

static bool see_counted_element(const struct node *node, void *context) {
  struct trips *trips = context;
  struct range_check *check = &trips->check;
  for (uint32_t i = 0; node->kind == NODE_ELEMENT && i < node->variable->rank && check->count < MOST_COVERED; i++) {
    const struct node *index = node->operands[i];
    if (index->kind != NODE_VARIABLE || index->variable != trips->counter || is_tracked(index))
      continue;
    check->valid = define(trips->emitter, GPUPRIM_BOOL, "%s & ((u64)%s <= %s)", check->valid.text, trips->end.text,
                          extent_text(node->variable, i).text);
    check->covered[check->count++] = &node->operands[i];
  }
  return true;
}

struct range_check emit_range_check(struct emitter *emitter, const struct node *loop, struct value end) {
  const struct variable *counter = loop->counter->variable;
  struct trips trips = {emitter, counter, end, {.valid = text("(v%u >= 0)", counter->number)}};
  visit(loop->operands[1], see_counted_element, &trips);
  return trips.check;
}

/* Signed offsets let a compiler fold their constant parts into addresses, but only proved ones cannot overflow. */
static gpuprim_type offset_type(const struct emitter *emitter, const struct node *node) {
  if (!emitter->narrow)
    return GPUPRIM_U64;
  for (uint32_t i = 0; i < node->variable->rank; i++)
    if (!is_proved(emitter, node, i))
      return GPUPRIM_U32;
  return node->variable->rank == 1 && gpuprim_type_size(node->operands[0]->type) == 8 ? GPUPRIM_I64 : GPUPRIM_I32;
}

static struct place emit_place(struct emitter *emitter, const struct node *node, bool reports) {
  const struct variable *array = node->variable;
  const gpuprim_type type = offset_type(emitter, node);
  const char *name = gpuprim_type_name(type);
  const uint32_t owning = count_owning_indices(emitter, array);
  struct place place = {.offset = {"0"}};
  for (uint32_t i = 0; i < array->rank; i++) {
    const struct node *operand = node->operands[i];
    const struct value extent = extent_text(array, i);
    struct value index = emit_expression(emitter, operand);
    if (!is_proved(emitter, node, i)) {
      const gpuprim_type compared =
          emitter->narrow && gpuprim_type_size(operand->type) <= 4 ? GPUPRIM_U32 : GPUPRIM_U64;
      index = pin(emitter, operand, compared, index);
      const struct value valid =
          define(emitter, GPUPRIM_BOOL, "%s < (%s)%s", index.text, gpuprim_type_name(compared), extent.text);
      if (reports)
        line(emitter, "if (!%s) FAIL(%#x);", valid.text, failure_word(FAILURE_INDEX, node->offset, array->number, i));
      place.valid = *place.valid.text ? define(emitter, GPUPRIM_BOOL, "%s & %s", place.valid.text, valid.text) : valid;
    }
    if (i > owning)
      place.offset =
          define(emitter, type, "%s * (%s)%s + (%s)%s", place.offset.text, name, extent.text, name, index.text);
    else if (i == owning)
      place.offset = define(emitter, type, "(%s)%s", name, index.text);
  }
  return place;
}

static bool is_for_one(const struct emitter *emitter, const struct variable *array) {
  return in_step(emitter) && is_common(array);
}

static struct value emit_load(struct emitter *emitter, const struct node *node, const struct place *place) {
  const struct variable *array = node->variable;
  if (node->early && emitter->early)
    return text("early%u[u]", node->early);
  char loaded[160];
  if (*place->valid.text)
    snprintf(loaded, sizeof loaded, "%s ? p%u[%s] : 0", place->valid.text, array->number, place->offset.text);
  else
    snprintf(loaded, sizeof loaded, "p%u[%s]", array->number, place->offset.text);
  if (!is_for_one(emitter, array))
    return define(emitter, node->type, "%s", loaded);
  line(emitter, "FOR_ONE(*(%s *)exchange() = %s);", gpuprim_type_name(node->type), loaded);
  return define(emitter, node->type, "*(%s *)exchange()", gpuprim_type_name(node->type));
}

struct value emit_element(struct emitter *emitter, const struct node *node) {
  const struct place place = node->early && emitter->early ? (struct place){0} : emit_place(emitter, node, true);
  return emit_load(emitter, node, &place);
}

/* Writes a statement that changes an element, unless that is out of range. */
static void emit_change(struct emitter *emitter, const struct place *place, bool for_one, const char *statement) {
  char guard[64] = "";
  if (*place->valid.text)
    snprintf(guard, sizeof guard, "if (%s) ", place->valid.text);
  line(emitter, for_one ? "FOR_ONE(%s%s);" : "%s%s;", guard, statement);
}

struct value emit_assignment(struct emitter *emitter, const struct node *node) {
  const struct node *target = node->operands[0];
  const uint32_t number = target->variable->number;
  struct place place = {0};
  struct value previous = {0};
  if (target->kind == NODE_ELEMENT)
    place = emit_place(emitter, target, true);
  if (node->queued && emitter->target == LANG_CUDA) {
    emit_enqueue(emitter, node, place.offset, place.valid);
    return previous; /* which nothing uses */
  }
  if (node->updates)
    previous = target->kind == NODE_ELEMENT ? emit_load(emitter, target, &place) : emit_expression(emitter, target);
  emitter->previous = previous;
  const struct value value = emit_expression(emitter, node->operands[1]);
  char statement[128];
  if (target->kind == NODE_VARIABLE)
    snprintf(statement, sizeof statement, "v%u = %s", number, value.text);
  else
    snprintf(statement, sizeof statement, "p%u[%s] = %s", number, place.offset.text, value.text);
  emit_change(emitter, &place, target->kind == NODE_ELEMENT && is_for_one(emitter, target->variable), statement);
  return node->postfix ? previous : value;
}

struct value combiner_name(const struct node *node) {
  return text("%s_%s", gpuprim_op_name(node->combiner.op), element_type_name(node->operands[0]->type));
}

struct value identity_text(const struct node *node) {
  const gpuprim_type type = node->operands[0]->type;
  const gpuprim_op op = node->combiner.op;
  if (is_floating(type))
    return real_text(type, op == GPUPRIM_SUM ? -0.0 : op == GPUPRIM_MIN ? INFINITY : -INFINITY);
  const struct range range = type_ranges[type];
  return integer_text(type, op == GPUPRIM_MIN   ? range.most
                            : op == GPUPRIM_MAX ? range.least
                            : op == GPUPRIM_AND ? integer_wrap(UINT64_MAX, type)
                                                : 0);
}

/* An atomic on shared memory. With a branch for each, a compiler would move a batch's loads down between them. */
static void emit_shared_atomic(struct emitter *emitter, const struct node *node, const struct place *place,
                               struct value value, bool for_one) {
  const struct variable *array = array_of(node);
  const bool tallied = is_tallied(emitter, array);
  char statement[300];
  snprintf(statement, sizeof statement, "%s(%s ? %s%u + %s : (%s *)nowhere(), %s)",
           tallied ? tally_function(node).text : text("shared_%s", combiner_name(node).text).text,
           *place->valid.text ? place->valid.text : "true", tallied ? "copy" : "p", array->number, place->offset.text,
           element_type_name(array->type), value.text);
  emit_change(emitter, &(struct place){0}, for_one, statement);
}

/* `alone`: no other thread can touch the element now. */
static void emit_update(struct emitter *emitter, const struct node *node, const struct place *place, struct value value,
                        bool alone, bool for_one) {
  const struct variable *array = array_of(node);
  if (!alone && (array->storage == STORAGE_SHARED || is_tallied(emitter, array))) {
    emit_shared_atomic(emitter, node, place, value, for_one);
    return;
  }
  char statement[200];
  snprintf(statement, sizeof statement, "%s(%s, p%u + %s, %s)", alone ? "UPDATE" : "ATOMIC", combiner_name(node).text,
           array->number, place->offset.text, value.text);
  emit_change(emitter, place, for_one, statement);
}

/* An atomic that gives the old value, which for an element out of range is 0. */
static struct value emit_fetch(struct emitter *emitter, const struct node *node, const struct place *place) {
  const struct variable *array = array_of(node);
  const char *type = gpuprim_type_name(array->type);
  const struct value expected = node->operands[2] ? emit_expression(emitter, node->operands[2]) : text("0");
  const struct value value = emit_expression(emitter, node->operands[1]);
  const struct value how = node->operands[2]           ? text("cas")
                           : node->combiner.op == SWAP ? text("swap")
                                                       : text("%s", gpuprim_op_name(node->combiner.op));
  const struct value old = text("t%u", emitter->name_count++);
  char statement[300];
  snprintf(statement, sizeof statement, "FETCH(%s, %s, %s, p%u + %s, %s, %s, %#x)", old.text, how.text, type,
           array->number, place->offset.text, value.text, expected.text,
           failure_word(FAILURE_TIME, node->offset, 0, 0));
  line(emitter, "%s %s = 0;", type, old.text);
  if (!in_step(emitter)) {
    emit_change(emitter, place, false, statement);
    return old;
  }
  line(emitter, "FOR_ONE(if (%s) %s; *(%s *)exchange() = %s);", *place->valid.text ? place->valid.text : "1", statement,
       type, old.text);
  return define(emitter, array->type, "*(%s *)exchange()", type);
}

struct value emit_combination(struct emitter *emitter, const struct node *node) {
  const struct node *target = node->operands[0];
  const struct place place = emit_place(emitter, target, true);
  if (node->type)
    return emit_fetch(emitter, node, &place);
  const struct value value = emit_expression(emitter, node->operands[1]);
  const bool shared = target->variable->storage == STORAGE_SHARED;
  if (node->accumulator)
    line(emitter, "%sUPDATE(%s, LANE(r%u, %s), %s);", in_step(emitter) ? "if (!thread) " : "", combiner_name(node).text,
         node->accumulator, emitter->lane.text, value.text);
  else
    emit_update(emitter, node, &place, value,
                emitter->region == REGION_KERNEL || (shared && (in_step(emitter) || emitter->target == LANG_C)),
                in_step(emitter));
  return value; /* which nothing uses */
}

/* The statement has reported a bad index. If no iteration got there, nothing is proved about it. */
void emit_outcome(struct emitter *emitter, const struct node *reduction, struct value value, bool alone) {
  const bool proved = emitter->proved, narrow = emitter->narrow;
  emitter->proved = emitter->narrow = false;
  const struct place place = emit_place(emitter, reduction->operands[0], false);
  emitter->proved = proved;
  emitter->narrow = narrow;
  emit_update(emitter, reduction, &place, value, alone, false);
}
