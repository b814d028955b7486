#include "kernels/lang/front/front.h"

void name_array(struct compiler *compiler, struct variable *array, const struct token *name) {
  array->name = keep_text(compiler, name->text, name->length);
  array->next_array = compiler->kernel->arrays;
  compiler->kernel->arrays = array;
}

struct node *make_element(struct compiler *compiler, struct variable *array, struct node *const *indices,
                          uint32_t offset) {
  struct node *tallest = NULL;
  for (uint32_t i = 0; i < array->rank; i++)
    if (indices[i] && (!tallest || indices[i]->height > tallest->height))
      tallest = indices[i];
  struct node *node = make_node(compiler, NODE_ELEMENT, array->type, offset, tallest, NULL, NULL);
  for (uint32_t i = 0; i < array->rank; i++)
    node->operands[i] = indices[i];
  node->variable = array;
  return node;
}

/* The usual arithmetic conversions. With 32-bit int and 64-bit long they pick the later of the two in this list. */
static gpuprim_type common_type(gpuprim_type left, gpuprim_type right) {
  static const gpuprim_type order[] = {GPUPRIM_I32, GPUPRIM_U32, GPUPRIM_I64, GPUPRIM_U64, GPUPRIM_F32, GPUPRIM_F64};
  size_t i = sizeof order / sizeof *order - 1;
  while (i && order[i] != promoted(left) && order[i] != promoted(right))
    i--;
  return order[i];
}

struct node *make_choice(struct compiler *compiler, struct node *condition, struct node *yes, struct node *no) {
  const gpuprim_type type = common_type(yes->type, no->type);
  condition = make_cast(compiler, GPUPRIM_BOOL, condition);
  if (is_integer_constant(condition))
    return make_value(compiler, type, condition->bits ? yes : no);
  yes = make_cast(compiler, type, yes);
  return make_node(compiler, NODE_CHOICE, type, condition->offset, condition, yes, make_cast(compiler, type, no));
}

struct node *make_unary(struct compiler *compiler, char sign, struct node *operand, uint32_t offset) {
  if (sign == '+')
    return make_value(compiler, promoted(operand->type), operand);
  if (sign == '-' && is_floating(operand->type)) {
    operand = make_cast(compiler, promoted(operand->type), operand);
    return operand->kind == NODE_CONSTANT
               ? make_real(compiler, operand->type, -operand->real, offset)
               : make_node(compiler, NODE_NEGATE, operand->type, offset, operand, NULL, NULL);
  }
  if (sign == '~' && is_floating(operand->type))
    refuse(compiler, offset, "'~' needs an integer; add a cast");
  struct node *constant = make_integer(compiler, GPUPRIM_I32, sign == '~' ? -1 : 0, offset);
  if (sign == '!')
    return make_choice(compiler, operand, constant, make_integer(compiler, GPUPRIM_I32, 1, offset));
  return make_binary(compiler, sign == '~' ? BIT_XOR : SUBTRACT, constant, operand, offset);
}

struct node *make_binary(struct compiler *compiler, enum operation_code operation, struct node *left,
                         struct node *right, uint32_t offset) {
  if (operation == LOGICAL_AND || operation == LOGICAL_OR) {
    struct node *decided = make_integer(compiler, GPUPRIM_I32, operation == LOGICAL_OR, offset);
    right = make_cast(compiler, GPUPRIM_BOOL, right);
    return operation == LOGICAL_OR ? make_choice(compiler, left, decided, right)
                                   : make_choice(compiler, left, right, decided);
  }
  gpuprim_type type = common_type(left->type, right->type);
  if (is_floating(type) && (operation == REMAINDER || (operation >= SHIFT_LEFT && operation <= BIT_OR)))
    refuse(compiler, offset, "'%s' needs integers; %s", operation_spellings[operation],
           operation == REMAINDER ? "write fmod or fmodf" : "add a cast");
  if (operation == SHIFT_LEFT || operation == SHIFT_RIGHT)
    type = promoted(left->type);
  left = make_cast(compiler, type, left);
  right = make_cast(compiler, type, right);
  const gpuprim_type result = is_comparison(operation) ? GPUPRIM_I32 : type;
  if (is_integer_constant(left) && is_integer_constant(right))
    return make_integer(compiler, result, integer_apply(operation, constant_value(left), constant_value(right), type),
                        left->offset);
  if (left->kind == NODE_CONSTANT && right->kind == NODE_CONSTANT && !is_comparison(operation))
    return make_real(compiler, type, number_apply(operation, type, left->constant, right->constant).real, left->offset);
  struct node *node = make_node(compiler, NODE_BINARY, result, offset, left, right, NULL);
  node->operation = operation;
  return node;
}

static void note_assignment(struct compiler *compiler, const struct node *target, uint32_t offset) {
  if (target->kind != NODE_VARIABLE && target->kind != NODE_ELEMENT)
    refuse(compiler, offset, "only a local or an array's element can be assigned");
  struct variable *variable = target->variable;
  if (target->read_only)
    refuse(compiler, target->offset, "this is declared const, so it cannot be assigned");
  if (variable->storage == STORAGE_PARAMETER && !variable->rank)
    refuse(compiler, target->offset, "a scalar parameter cannot be assigned; copy it to a local");
  if (variable->storage == STORAGE_LOCAL && variable->level < compiler->level)
    refuse(compiler, target->offset,
           "a parallel loop cannot assign its index or a local from outside it, since its iterations run at once; "
           "declare the local inside, %s, or use reduce_sum(a[0], v)",
           compiler->front->region == REGION_THREADS ? "make it shared" : "write to an array");
  variable->written |= is_array(variable) ? place_bits(target) : 0;
  variable->assignments++;
}

struct node *make_assignment(struct compiler *compiler, struct node *target, struct node *value, uint32_t offset) {
  note_assignment(compiler, target, offset);
  return make_node(compiler, NODE_ASSIGN, target->type, offset, target, make_cast(compiler, target->type, value), NULL);
}

struct node *make_combination(struct compiler *compiler, const struct word *word, struct node *target,
                              struct node *expected, struct node *value, bool gives_value, uint32_t offset) {
  const gpuprim_op op = word->combiner.op;
  const bool bitwise = op == GPUPRIM_AND || op == GPUPRIM_OR || op == GPUPRIM_XOR, fetches = gives_value || op == SWAP;
  if (target->kind != NODE_ELEMENT || !is_common(target->variable))
    refuse(compiler, target->offset,
           "%s needs something shared, or an element of an array parameter, as in %s(a[0], v)", word->name, word->name);
  if (gpuprim_type_size(target->type) < 4)
    refuse(compiler, target->offset, "%s needs a type of 32 or 64 bits, such as int, long, float or double",
           word->name);
  if (bitwise && is_floating(target->type))
    refuse(compiler, target->offset, "%s needs an integer", word->name);
  note_assignment(compiler, target, offset);
  value = make_cast(compiler, target->type, value);
  struct node *node = make_node(compiler, NODE_COMBINE, fetches ? target->type : GPUPRIM_NO_TYPE, offset, target, value,
                                expected ? make_cast(compiler, target->type, expected) : NULL);
  compiler->kernel->fetches |= fetches;
  compiler->kernel->has_more_atomics |= bitwise;
  node->combiner = word->combiner;
  return node;
}

struct node *make_update(struct compiler *compiler, enum operation_code operation, struct node *target,
                         struct node *operand, uint32_t offset) {
  struct node *previous = make_node(compiler, NODE_PREVIOUS, target->type, offset, NULL, NULL, NULL);
  struct node *node =
      make_assignment(compiler, target, make_binary(compiler, operation, previous, operand, offset), offset);
  node->updates = true;
  return node;
}

static bool is_variable(const struct node *node, const struct variable *variable) {
  return node->kind == NODE_VARIABLE && node->variable == variable;
}

static const struct node *without_cast(const struct node *node) {
  return node->kind == NODE_CAST ? node->operands[0] : node;
}

struct counter *find_counter(struct compiler *compiler, struct variable *variable, const struct node *loop) {
  const struct node *test = without_cast(loop->operands[0]), *update = loop->operands[2];
  if (!variable || variable->assignments != 1 || variable->type == GPUPRIM_BOOL || !update ||
      update->kind != NODE_ASSIGN || !is_variable(update->operands[0], variable))
    return NULL;
  if (test->kind != NODE_BINARY || test->operation < LESS || test->operation > GREATER_EQUAL)
    return NULL;
  const struct node *sum = without_cast(update->operands[1]), *compared = test->operands[0];
  const bool down = test->operation >= GREATER;
  if (sum->kind != NODE_BINARY || sum->operation != (down ? SUBTRACT : ADD))
    return NULL;
  const struct node *summand = without_cast(sum->operands[0]);
  if (!is_variable(without_cast(compared), variable) ||
      (summand->kind != NODE_PREVIOUS && !is_variable(summand, variable)))
    return NULL;
  /* A cast in the source could narrow the variable. */
  for (size_t i = 0; i < 2; i++) {
    const gpuprim_type type = i ? sum->type : compared->type;
    if (is_floating(type) || common_type(type, variable->type) != type)
      return NULL;
  }
  struct counter *counter = allocate(compiler, &compiler->kept, sizeof *counter);
  *counter = (struct counter){.variable = variable,
                              .loop = loop,
                              .start = variable->initial,
                              .bound = test->operands[1],
                              .step = sum->operands[1],
                              .down = down,
                              .inclusive = test->operation == LESS_EQUAL || test->operation == GREATER_EQUAL};
  variable->counter = counter;
  return counter;
}
