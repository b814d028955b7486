/* The statements that update an element, in the ways that people spell them, and what they become. */
#include "kernels/lang/analysis/updates.h"

/* Like is_same, but of any type and size, and with elements. */
static bool is_twin(const struct node *a, const struct node *b) {
  if (!a || !b)
    return a == b;
  if (a->kind != b->kind || a->type != b->type || a->kind > NODE_CALL)
    return false;
  bool same = a->kind == NODE_CONSTANT                              ? a->bits == b->bits
              : a->kind == NODE_VARIABLE || a->kind == NODE_ELEMENT ? a->variable == b->variable
              : a->kind == NODE_BINARY                              ? a->operation == b->operation
                                       : a->kind != NODE_CALL || a->function == b->function;
  for (size_t i = 0; same && i < MAX_OPERANDS; i++)
    same = is_twin(a->operands[i], b->operands[i]);
  return same;
}

struct effects {
  bool in_helper, found;
};

/* The scalars that a helper assigns are its own. */
static bool see_effect(const struct node *node, void *context) {
  struct effects *effects = context;
  if (node->kind == NODE_INLINE && !effects->in_helper) {
    struct effects inside = {.in_helper = true};
    const struct node *statement = node->operands[0]->operands[0];
    for (uint32_t i = 0; statement; statement = statement->next, i++)
      visit(statement, see_effect, i < node->argument_count ? effects : &inside);
    visit(node->operands[1], see_effect, &inside);
    effects->found |= inside.found;
    return false;
  }
  effects->found |= node->kind == NODE_COMBINE || node->kind == NODE_BARRIER ||
                    (node->kind == NODE_ASSIGN && (!effects->in_helper || node->operands[0]->kind == NODE_ELEMENT));
  return !effects->found;
}

static bool has_effect(const struct node *node) {
  struct effects effects = {0};
  visit(node, see_effect, &effects);
  return effects.found;
}

static struct node *target_of(const struct update *update) { return update->assignment->operands[0]; }

static bool is_previous(const struct update *update, const struct node *node) {
  return node->kind == NODE_PREVIOUS || is_twin(node, target_of(update));
}

static void add_operand(struct update *update, struct node **place, bool conditional) {
  while ((*place)->kind == NODE_CAST)
    place = &(*place)->operands[0];
  if ((*place)->kind == NODE_CONSTANT)
    return;
  /* The operand will be computed once and first, where one that stood under a condition might fail. */
  update->queueable &=
      update->operand_count ? is_twin(*place, *update->operands[0]) : !conditional || (*place)->kind == NODE_VARIABLE;
  update->queueable &= update->operand_count < MOST_UPDATE_LEAVES;
  if (update->queueable)
    update->operands[update->operand_count++] = place;
}

/* Returns whether an expression uses the previous value. Its parts that do not are operands. */
static bool find_leaves(struct update *update, struct node **place, bool conditional) {
  struct node *node = *place;
  if (is_previous(update, node)) {
    update->reads_always |= !conditional;
    update->queueable &= update->previous_count < MOST_UPDATE_LEAVES;
    if (update->previous_count < MOST_UPDATE_LEAVES)
      update->previous[update->previous_count++] = place;
    return true;
  }
  if (node->kind < NODE_CAST || node->kind > NODE_CALL)
    return false;
  bool uses[3] = {false};
  for (size_t i = 0; i < 3 && node->operands[i]; i++)
    uses[i] = find_leaves(update, &node->operands[i], conditional || (node->kind == NODE_CHOICE && i));
  if (!uses[0] && !uses[1] && !uses[2])
    return false;
  for (size_t i = 0; i < 3 && node->operands[i]; i++)
    if (!uses[i])
      add_operand(update, &node->operands[i], conditional || (node->kind == NODE_CHOICE && i));
  return true;
}

/* ---- Which updates commute ---- */

/* Whether a value is the previous one, combined with others by one operator. The low bits of such a result depend only
 * on the low bits of its parts, so wider types on the way change nothing. */
static bool is_chain(const struct update *update, const struct node *node, gpuprim_op op) {
  static const enum operation_code operations[] = {[GPUPRIM_SUM] = ADD,
                                                   [GPUPRIM_PROD] = MULTIPLY,
                                                   [GPUPRIM_AND] = BIT_AND,
                                                   [GPUPRIM_OR] = BIT_OR,
                                                   [GPUPRIM_XOR] = BIT_XOR};
  const gpuprim_type type = target_of(update)->type;
  if (is_floating(node->type) || gpuprim_type_size(node->type) < gpuprim_type_size(type) ||
      ((node->type == GPUPRIM_BOOL || type == GPUPRIM_BOOL) && (type != GPUPRIM_BOOL || op != GPUPRIM_OR)))
    return false;
  if (node == *update->previous[0])
    return true;
  if (node->kind == NODE_CAST) /* a bool is true if any bit is, so it must lose none */
    return (type != GPUPRIM_BOOL || node->type == GPUPRIM_BOOL || node->operands[0]->type == GPUPRIM_BOOL) &&
           is_chain(update, node->operands[0], op);
  if (node->kind == NODE_BINARY && node->operation == SUBTRACT)
    return op == GPUPRIM_SUM && is_chain(update, node->operands[0], op);
  return node->kind == NODE_BINARY && node->operation == operations[op] &&
         (is_chain(update, node->operands[0], op) || is_chain(update, node->operands[1], op));
}

static void find_chain(struct update *update) {
  static const gpuprim_op ops[] = {GPUPRIM_SUM, GPUPRIM_PROD, GPUPRIM_AND, GPUPRIM_OR, GPUPRIM_XOR};
  for (size_t i = 0; !update->commutes && i < sizeof ops / sizeof *ops; i++)
    update->commutes = is_chain(update, update->assignment->operands[1], update->op = ops[i]);
}

static bool fits(const struct node *node, gpuprim_type type) {
  const bool constant = node->kind == NODE_CONSTANT;
  return !is_floating(node->type) && !is_floating(type) &&
         range_fits(constant ? (struct range){constant_value(node), constant_value(node)} : type_ranges[node->type],
                    type);
}

/* Without the conversions that keep its value. */
static struct node *bare(struct node *node) {
  while (node->kind == NODE_CAST && fits(node->operands[0], node->type))
    node = node->operands[0];
  return node;
}

static bool is_equal(const struct node *a, const struct node *b) {
  return is_integer_constant(a) && is_integer_constant(b) ? constant_value(a) == constant_value(b) : is_twin(a, b);
}

/* For "condition ? yes : no". */
static void find_extreme(struct update *update, struct node *condition, struct node *yes, struct node *no) {
  const struct node *test = condition->kind == NODE_CAST ? condition->operands[0] : condition;
  const gpuprim_type type = target_of(update)->type;
  if (test->kind != NODE_BINARY || test->operation < LESS || test->operation > GREATER_EQUAL || type == GPUPRIM_BOOL)
    return;
  struct node *left = bare(test->operands[0]), *right = bare(test->operands[1]);
  const bool previous_left = is_previous(update, left), keeps = is_previous(update, bare(yes));
  update->extreme = previous_left ? right : left;
  update->op = (previous_left == keeps) == (test->operation >= GREATER) ? GPUPRIM_MAX : GPUPRIM_MIN;
  update->keeps_extreme = is_previous(update, previous_left ? left : right) &&
                          is_previous(update, bare(keeps ? yes : no)) &&
                          is_equal(bare(keeps ? no : yes), update->extreme);
  update->commutes = update->keeps_extreme && fits(update->extreme, type) &&
                     update->previous_count == (update->statement == update->assignment ? 2 : 1);
}

bool recognise_update(struct node *statement, struct update *update) {
  const bool guarded = statement->kind == NODE_IF && !statement->operands[2];
  struct node *assignment = guarded ? without_braces(statement->operands[1]) : statement;
  if (assignment->kind != NODE_ASSIGN || assignment->operands[0]->kind != NODE_ELEMENT ||
      !is_common(assignment->operands[0]->variable))
    return false;
  *update = (struct update){statement, assignment, .queueable = true};
  if (guarded && !(find_leaves(update, &statement->operands[0], false) && update->reads_always))
    return false;
  if (!find_leaves(update, &assignment->operands[1], guarded))
    add_operand(update, &assignment->operands[1], guarded);
  struct node *value = assignment->operands[1];
  const bool effects = has_effect(target_of(update)) || has_effect(value) || has_effect(statement->operands[0]);
  if (!update->previous_count || (effects && (guarded || !assignment->updates)))
    return false;
  update->queueable &= !effects;
  struct node *choice = value->kind == NODE_CAST ? value->operands[0] : value;
  if (guarded)
    find_extreme(update, statement->operands[0], value, target_of(update));
  else if (choice->kind == NODE_CHOICE)
    find_extreme(update, choice->operands[0], choice->operands[1], choice->operands[2]);
  else if (update->previous_count == 1)
    find_chain(update);
  return true;
}

bool is_part_of(const struct update *update, const struct node *element) {
  for (uint32_t i = 0; i < update->previous_count; i++)
    if (*update->previous[i] == element)
      return true;
  return element == target_of(update);
}

/* ---- What they become ---- */

static void replace(struct node *statement, const struct node *by) {
  struct node *next = statement->next;
  *statement = *by;
  statement->next = next;
}

void make_atomic(struct compiler *compiler, const struct update *update) {
  struct node *target = target_of(update);
  const int identity = update->op == GPUPRIM_AND ? -1 : update->op == GPUPRIM_PROD;
  if (!update->extreme)
    *update->previous[0] = make_integer(compiler, target->type, identity, target->offset);
  struct node *value =
      update->extreme ? make_cast(compiler, target->type, update->extreme) : update->assignment->operands[1];
  replace(update->statement, &(struct node){.kind = NODE_COMBINE,
                                            .offset = update->assignment->offset,
                                            .operands = {target, value},
                                            .combiner.op = update->op});
  compiler->kernel->has_more_atomics = true;
  if (target->variable->storage == STORAGE_PARAMETER && gpuprim_type_size(target->variable->type) < 4)
    compiler->kernel->signature.parameters[target->variable->number].has_narrow_atomics = true;
}

/* The statement becomes "{ T operand = ...; target = f(previous, operand); }". */
void make_queued(struct compiler *compiler, const struct update *update, uint32_t number) {
  struct node *target = target_of(update);
  const uint32_t offset = update->assignment->offset;
  struct node *declaration = make_declaration(
      compiler, update->operand_count ? *update->operands[0] : make_integer(compiler, GPUPRIM_I32, 0, offset));
  for (uint32_t i = 0; i < update->operand_count; i++)
    *update->operands[i] = make_use(compiler, declaration->variable, offset);
  struct node *previous = make_statement(compiler, NODE_PREVIOUS, offset, NULL);
  previous->type = target->type;
  for (uint32_t i = 0; i < update->previous_count; i++)
    *update->previous[i] = previous;
  struct node *value = update->assignment->operands[1];
  if (update->statement != update->assignment)
    value = make_node(compiler, NODE_CHOICE, target->type, offset, update->statement->operands[0], value, previous);
  struct node *assignment = declaration->next =
      make_node(compiler, NODE_ASSIGN, target->type, offset, target, value, NULL);
  assignment->updates = true;
  assignment->queued = (uint8_t)number;
  assignment->variable = declaration->variable;
  replace(update->statement, &(struct node){.kind = NODE_BLOCK, .offset = offset, .operands = {declaration}});
}
