/* Types and expressions. */
#include "kernels/lang/front/front.h"

#include <string.h>

#define PRECEDENCE(enumerator, spelling, precedence) precedence,
static const int precedences[] = {OPERATIONS(PRECEDENCE)};

void descend(struct compiler *compiler) {
  if (++compiler->front->nesting > MAX_NESTING)
    refuse_size(compiler, compiler->front->token.offset, "statements and brackets in one another", MAX_NESTING,
                "flatten them with locals");
}

void ascend(struct compiler *compiler) { compiler->front->nesting--; }

bool next_is_type(const struct compiler *compiler) {
  const struct word *word = compiler->front->token.kind == TOKEN_NAME ? compiler->front->token.symbol->word : NULL;
  const struct binding *binding = find_binding(compiler);
  return binding ? binding->type : word && (word->kind == WORD_TYPE || word->kind == WORD_SPECIFIER);
}

static _Noreturn void refuse_type(struct compiler *compiler, const struct token *name) {
  refuse(compiler, name->offset,
         "'%.*s' is not a type that kernels have; write one such as long, unsigned, float or uint8_t",
         (int)name->length, name->text);
}

gpuprim_type parse_type(struct compiler *compiler, bool *constant) {
  const uint32_t offset = compiler->front->token.offset;
  unsigned counts[SPECIFIERS] = {0}, bases = 0;
  const struct word *base = NULL;
  struct word named = {.name = ""};
  while (next_is_type(compiler)) {
    const struct binding *binding = find_binding(compiler);
    if (binding && (base || counts[SPECIFIER_SIGNED] + counts[SPECIFIER_UNSIGNED] + counts[SPECIFIER_SHORT] +
                                counts[SPECIFIER_LONG]))
      break; /* it is being declared again */
    const struct word *word = take(compiler).symbol->word;
    if (binding) {
      named.type = binding->type;
      counts[SPECIFIER_CONST] += binding->read_only;
      base = &named;
      bases++;
    } else if (word->kind == WORD_SPECIFIER) {
      counts[word->specifier]++;
    } else {
      base = word;
      bases++;
    }
  }
  *constant = counts[SPECIFIER_CONST];
  const unsigned signs = counts[SPECIFIER_SIGNED] + counts[SPECIFIER_UNSIGNED];
  const unsigned shorts = counts[SPECIFIER_SHORT], longs = counts[SPECIFIER_LONG];
  if (!signs && !shorts && !longs && bases < 2) {
    if (!base && compiler->front->token.kind == TOKEN_NAME && !compiler->front->token.symbol->word)
      refuse_type(compiler, &compiler->front->token);
    if (!base)
      refuse_next(compiler, "a type");
    return base->type;
  }
  if (base && base->type == GPUPRIM_F64 && longs)
    refuse(compiler, offset, "kernels have no long double; write double");
  const bool is_char = base && !strcmp(base->name, "char");
  if (bases > 1 || signs > 1 || longs > 2 || shorts + (longs > 0) + is_char > 1 ||
      (base && !is_char && strcmp(base->name, "int") != 0))
    refuse(compiler, offset, "these words do not make a type");
  static const gpuprim_type types[][2] = {
      {GPUPRIM_I8, GPUPRIM_U8}, {GPUPRIM_I16, GPUPRIM_U16}, {GPUPRIM_I32, GPUPRIM_U32}, {GPUPRIM_I64, GPUPRIM_U64}};
  return types[is_char ? 0 : shorts ? 1 : longs ? 3 : 2][counts[SPECIFIER_UNSIGNED]];
}

struct node *parse_element(struct compiler *compiler, const struct binding *binding, uint32_t open_count) {
  const struct token name = take(compiler);
  struct variable *variable = binding->variable;
  const uint32_t rank = variable->rank - binding->pick_count;
  if (variable->storage == STORAGE_TABLE)
    variable = use_table(compiler, variable, name.offset);
  if (binding->bypassed)
    refuse(compiler, name.offset, "'%.*s' is declared under an earlier case; declare it before the switch",
           (int)name.length, name.text);
  if (variable->incomplete)
    refuse(compiler, name.offset, "'%.*s' is used in its own initial value", (int)name.length, name.text);
  struct node *indices[MAX_DIMENSIONS] = {0};
  uint32_t count = 0;
  for (; count < binding->pick_count; count++)
    indices[count] = make_use(compiler, binding->picks[count], name.offset);
  for (; count < variable->rank && take_if(compiler, "["); count++) {
    indices[count] = parse_expression(compiler);
    if (is_floating(indices[count]->type))
      refuse(compiler, indices[count]->offset, "an index must be an integer; add a cast");
    expect(compiler, "]");
  }
  if (!rank && next_is(compiler, "["))
    refuse(compiler, name.offset, "'%.*s' is a scalar, so it takes no [index]", (int)name.length, name.text);
  if (open_count && count + open_count != variable->rank)
    refuse(compiler, name.offset, "this argument must be an array of %u dimension%s", open_count,
           open_count == 1 ? "" : "s");
  if (count + open_count < variable->rank || next_is(compiler, "["))
    refuse(compiler, name.offset, "'%.*s' has %u dimension%s, and needs one [index] for each", (int)name.length,
           name.text, rank, rank == 1 ? "" : "s");
  struct node *node = is_array(variable) ? make_element(compiler, variable, indices, name.offset)
                                         : make_use(compiler, variable, name.offset);
  node->read_only = binding->read_only;
  return node;
}

static struct node *parse_call(struct compiler *compiler, const struct function *function, uint32_t offset) {
  const uint32_t arity = function->parameters[2] ? 3 : function->parameters[1] ? 2 : 1;
  struct node *arguments[3] = {0};
  uint32_t count = 0;
  expect(compiler, "(");
  for (; count < arity && !next_is(compiler, ")"); count++) {
    if (count)
      expect(compiler, ",");
    struct node *argument = parse_assignment(compiler);
    const gpuprim_type floating = argument->type == GPUPRIM_F32 ? GPUPRIM_F32 : GPUPRIM_F64;
    arguments[count] = make_cast(compiler, function->parameters[0] ? function->parameters[count] : floating, argument);
  }
  if (count < arity || next_is(compiler, ","))
    refuse(compiler, offset, "%s takes %u argument%s", function->name, arity, arity == 1 ? "" : "s");
  expect(compiler, ")");
  struct node *node =
      make_node(compiler, NODE_CALL, function->result, offset, arguments[0], arguments[1], arguments[2]);
  node->function = function;
  return node;
}

struct node *parse_combination(struct compiler *compiler, bool gives_value) {
  const struct token name = take(compiler);
  const struct word *word = name.symbol->word;
  expect(compiler, "(");
  if (next_is(compiler, "&"))
    refuse(compiler, compiler->front->token.offset, "kernels have no pointers; leave the & out");
  struct node *target = parse_assignment(compiler), *expected = NULL;
  expect(compiler, ",");
  if (word->compares) {
    expected = parse_assignment(compiler);
    expect(compiler, ",");
  }
  struct node *value = parse_assignment(compiler);
  struct node *node = make_combination(compiler, word, target, expected, value, gives_value, name.offset);
  expect(compiler, ")");
  return node;
}

/* In an extent a const local counts as its value. */
static const struct node *constant_of(const struct compiler *compiler, const struct binding *binding) {
  if (!binding || !binding->variable)
    return binding ? binding->constant : NULL;
  const struct node *initial = binding->variable->initial;
  return compiler->front->in_extent && binding->read_only && initial && is_integer_constant(initial) ? initial : NULL;
}

static struct node *parse_name(struct compiler *compiler) {
  const struct word *word = compiler->front->token.symbol->word;
  const struct binding *binding = find_binding(compiler);
  if (word && !binding && (word->kind == WORD_SCAN || (word->kind == WORD_COMBINER && word->combiner.reduces)))
    refuse(compiler, compiler->front->token.offset, "%s returns nothing, so it must be a statement of its own",
           word->name);
  if (word && !binding && (word->kind == WORD_COMBINER || word->kind == WORD_ATOMIC))
    return parse_combination(compiler, true);
  if ((word && word->kind >= WORD_REFUSED) || next_is_type(compiler))
    refuse_next(compiler, "an expression");
  const struct node *constant = constant_of(compiler, binding);
  if (constant) {
    const uint32_t offset = take(compiler).offset;
    return is_floating(constant->type) ? make_real(compiler, constant->type, constant->real, offset)
                                       : make_integer(compiler, constant->type, constant_value(constant), offset);
  }
  if (binding && binding->variable)
    return parse_element(compiler, binding, 0);
  if (binding && binding->helper && binding->helper->result && !compiler->front->in_extent)
    return parse_helper_call(compiler, binding->helper);
  const struct token name = take(compiler);
  if (binding && binding->helper)
    refuse(compiler, name.offset,
           compiler->front->in_extent ? "an extent cannot call a function; write the expression out"
                                      : "this function returns nothing, so its call must be a statement of its own");
  if (binding)
    refuse(compiler, name.offset, "a kernel cannot call a kernel; launch one after the other");
  if (!word && compiler->front->token.kind == TOKEN_NAME)
    refuse_type(compiler, &name);
  if (!word && compiler->front->in_extent && !next_is(compiler, "("))
    refuse(compiler, name.offset, "'%.*s' is not declared; put a scalar before the arrays whose extents use it",
           (int)name.length, name.text);
  if (!word)
    refuse(compiler, name.offset, "'%.*s' is not %s", (int)name.length, name.text,
           next_is(compiler, "(") ? "a function that kernels have; define it above its first use" : "declared");
  if (word->kind == WORD_MISSING)
    refuse(compiler, name.offset, "kernels have no '%s'; %s", word->name, word->advice);
  if (word->kind == WORD_FUNCTION)
    return parse_call(compiler, &word->function, name.offset);
  return is_floating(word->type) ? make_real(compiler, word->type, (double)word->value, name.offset)
                                 : make_integer(compiler, word->type, (wide)word->value, name.offset);
}

static struct node *parse_primary(struct compiler *compiler) {
  if (compiler->front->token.kind == TOKEN_NAME)
    return parse_name(compiler);
  if (compiler->front->token.kind != TOKEN_CONSTANT)
    refuse_next(compiler, "an expression");
  const struct token token = take(compiler);
  return is_floating(token.type) ? make_real(compiler, token.type, token.real, token.offset)
                                 : make_integer(compiler, token.type, token.bits, token.offset);
}

static bool next_is_increment(const struct compiler *compiler) {
  return next_is(compiler, "++") || next_is(compiler, "--");
}

static struct node *make_increment(struct compiler *compiler, struct token sign, struct node *target) {
  return make_update(compiler, *sign.text == '+' ? ADD : SUBTRACT, target,
                     make_integer(compiler, GPUPRIM_I32, 1, sign.offset), sign.offset);
}

static struct node *parse_postfix(struct compiler *compiler, struct node *node) {
  while (next_is_increment(compiler)) {
    node = make_increment(compiler, take(compiler), node);
    node->postfix = true;
  }
  return node;
}

static struct node *parse_unary(struct compiler *compiler) {
  struct node *node = NULL;
  descend(compiler);
  if (next_is_increment(compiler)) {
    const struct token sign = take(compiler);
    node = make_increment(compiler, sign, parse_unary(compiler));
  } else if (compiler->front->token.length == 1 && strchr("+-~!", *compiler->front->token.text)) {
    const struct token sign = take(compiler);
    node = make_unary(compiler, *sign.text, parse_unary(compiler), sign.offset);
  } else if (!take_if(compiler, "(")) {
    node = parse_postfix(compiler, parse_primary(compiler));
  } else if (next_is(compiler, "void")) {
    refuse(compiler, compiler->front->token.offset,
           "kernels have no cast to void; leave it out, since nothing need be used");
  } else if (next_is_type(compiler)) {
    bool constant = false;
    const gpuprim_type type = parse_type(compiler, &constant);
    expect(compiler, ")");
    node = make_cast(compiler, type, parse_unary(compiler));
  } else {
    node = parse_expression(compiler);
    expect(compiler, ")");
    node = parse_postfix(compiler, node);
  }
  ascend(compiler);
  return node;
}

static struct node *parse_binary(struct compiler *compiler, int least_precedence) {
  struct node *left = parse_unary(compiler);
  while (compiler->front->token.kind == TOKEN_OPERATOR &&
         precedences[compiler->front->token.operation] >= least_precedence) {
    const struct token sign = take(compiler);
    if (sign.operation == MULTIPLY && next_is(compiler, "*"))
      refuse(compiler, sign.offset, "kernels have neither '**' nor pointers; write x * x, pow(x, y) or a[i]");
    struct node *right = parse_binary(compiler, precedences[sign.operation] + 1);
    left = make_binary(compiler, sign.operation, left, right, sign.offset);
  }
  return left;
}

static struct node *parse_choice(struct compiler *compiler) {
  struct node *condition = parse_binary(compiler, 1);
  if (!take_if(compiler, "?"))
    return condition;
  descend(compiler);
  struct node *yes = parse_expression(compiler);
  expect(compiler, ":");
  struct node *no = parse_choice(compiler);
  ascend(compiler);
  return make_choice(compiler, condition, yes, no);
}

struct node *parse_assignment(struct compiler *compiler) {
  struct node *target = parse_choice(compiler);
  if (compiler->front->token.kind != TOKEN_UPDATE && !next_is(compiler, "="))
    return target;
  const struct token sign = take(compiler);
  descend(compiler);
  struct node *value = parse_assignment(compiler);
  ascend(compiler);
  return sign.kind == TOKEN_UPDATE ? make_update(compiler, sign.operation, target, value, sign.offset)
                                   : make_assignment(compiler, target, value, sign.offset);
}

struct node *parse_expression(struct compiler *compiler) {
  struct node *node = parse_assignment(compiler);
  while (take_if(compiler, ",")) {
    struct node *right = parse_assignment(compiler);
    node = make_node(compiler, NODE_COMMA, right->type, right->offset, node, right, NULL);
  }
  return node;
}
