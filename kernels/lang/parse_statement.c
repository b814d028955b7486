/* Scopes, declarations and statements. Variables are told apart by number, so the tree needs no scopes. */
#include "kernels/lang/front.h"

static struct node *parse_statement(struct compiler *compiler, bool outermost);

void open_scope(struct compiler *compiler) { compiler->scope++; }

void close_scope(struct compiler *compiler) {
  for (; compiler->bindings && compiler->bindings->scope == compiler->scope;
       compiler->bindings = compiler->bindings->earlier)
    compiler->bindings->symbol->binding = compiler->bindings->hidden;
  compiler->scope--;
}

const struct binding *find_binding(const struct compiler *compiler) {
  const struct frame *frame = &compiler->frame;
  const struct binding *binding = compiler->token.kind == TOKEN_NAME ? compiler->token.symbol->binding : NULL;
  while (binding && frame->helper && binding->number >= frame->helper->binding_count &&
         binding->number < frame->first_binding)
    binding = binding->hidden;
  return binding;
}

struct token take_name(struct compiler *compiler) {
  const struct token *name = &compiler->token;
  if (name->kind != TOKEN_NAME)
    refuse_next(compiler, "a name");
  const struct word *word = name->symbol->word;
  if (word && word->kind == WORD_REFUSED)
    refuse(compiler, name->offset, "'%s' is reserved; pick another name, or %s", word->name, word->advice);
  if (word && word->kind > WORD_REFUSED)
    refuse(compiler, name->offset, "'%s' is reserved; pick another name", word->name);
  return take(compiler);
}

struct binding *declare(struct compiler *compiler, const struct token *name) {
  struct symbol *symbol = name->symbol;
  if (symbol->binding && symbol->binding->scope == compiler->scope)
    refuse(compiler, name->offset, "'%.*s' is already declared", (int)name->length, name->text);
  struct binding *binding = allocate(compiler, &compiler->temporary, sizeof *binding);
  *binding = (struct binding){symbol, symbol->binding, compiler->bindings, compiler->scope,
                              .number = compiler->binding_count++};
  return compiler->bindings = symbol->binding = binding;
}

struct binding *parse_new_name(struct compiler *compiler) {
  const struct token name = take_name(compiler);
  return declare(compiler, &name);
}

void parse_enum(struct compiler *compiler) {
  if (compiler->token.kind == TOKEN_NAME)
    take_name(compiler);
  if (!take_if(compiler, "{"))
    refuse(compiler, compiler->token.offset, "an enum only names constants; declare a variable as int");
  wide value = 0;
  do {
    const struct token name = take_name(compiler);
    if (take_if(compiler, "=")) {
      const struct node *given = parse_assignment(compiler);
      if (given->kind != NODE_CONSTANT || is_floating(given->type))
        refuse(compiler, given->offset, "an enumerator must be made of integer constants; use #define for others");
      value = constant_value(given);
    }
    if (value < INT32_MIN || value > INT32_MAX)
      refuse(compiler, name.offset, "an enumerator must fit in an int; use #define");
    declare(compiler, &name)->constant = make_integer(compiler, GPUPRIM_I32, value++, name.offset);
  } while (take_if(compiler, ",") && !next_is(compiler, "}"));
  expect(compiler, "}");
  expect(compiler, ";");
}

/* Puts a statement for each variable at *end, and returns the list's new end. */
static struct node **parse_declaration(struct compiler *compiler, struct node **end, bool outermost) {
  bool constant = false;
  const gpuprim_type type = parse_type(compiler, &constant);
  do {
    const uint32_t offset = compiler->token.offset;
    struct variable *variable = make_variable(compiler, type, offset);
    variable->outermost = outermost;
    struct binding *binding = parse_new_name(compiler);
    binding->variable = variable;
    binding->read_only = constant;
    if (next_is(compiler, "["))
      refuse(compiler, offset, "kernels have no local arrays; use scalars, or an array parameter");
    variable->initial =
        make_cast(compiler, type,
                  take_if(compiler, "=") ? parse_assignment(compiler) : make_integer(compiler, GPUPRIM_I32, 0, offset));
    *end = make_statement(compiler, NODE_DECLARE, offset, NULL);
    (*end)->variable = variable;
    end = &(*end)->next;
  } while (take_if(compiler, ","));
  expect(compiler, ";");
  return end;
}

struct node *parse_block(struct compiler *compiler, bool outermost) {
  struct node *block = make_statement(compiler, NODE_BLOCK, compiler->token.offset, NULL);
  struct node **end = &block->operands[0];
  while (!take_if(compiler, "}")) {
    if (compiler->token.kind == TOKEN_END) {
      refuse_next(compiler, "'}'");
    } else if (take_if(compiler, "enum")) {
      parse_enum(compiler);
    } else if (next_is_type(compiler)) {
      end = parse_declaration(compiler, end, outermost);
    } else if (!take_if(compiler, ";")) {
      *end = parse_statement(compiler, outermost);
      end = &(*end)->next;
    }
  }
  return block;
}

static struct node *parse_condition(struct compiler *compiler) {
  expect(compiler, "(");
  struct node *condition = make_cast(compiler, GPUPRIM_BOOL, parse_expression(compiler));
  expect(compiler, ")");
  return condition;
}

static struct node *parse_if(struct compiler *compiler, uint32_t offset) {
  struct node *node = make_statement(compiler, NODE_IF, offset, parse_condition(compiler));
  node->operands[1] = parse_statement(compiler, false);
  if (take_if(compiler, "else"))
    node->operands[2] = parse_statement(compiler, false);
  return node;
}

static void parse_loop_body(struct compiler *compiler, struct node *loop) {
  const struct node *outer = compiler->loop;
  compiler->loop = loop;
  compiler->level += loop->kind == NODE_FORALL;
  loop->operands[1] = parse_statement(compiler, false);
  compiler->level -= loop->kind == NODE_FORALL;
  compiler->loop = outer;
}

static struct node *parse_while(struct compiler *compiler, uint32_t offset) {
  struct node *loop = make_statement(compiler, NODE_LOOP, offset, parse_condition(compiler));
  parse_loop_body(compiler, loop);
  return loop;
}

static struct node *parse_do(struct compiler *compiler, uint32_t offset) {
  struct node *loop = make_statement(compiler, NODE_LOOP, offset, NULL);
  loop->body_first = true;
  parse_loop_body(compiler, loop);
  expect(compiler, "while");
  loop->operands[0] = parse_condition(compiler);
  expect(compiler, ";");
  return loop;
}

/* A plain for becomes a block of its first clause and a loop. */
static struct node *parse_for(struct compiler *compiler, enum node_kind kind, uint32_t offset) {
  struct node *block = make_statement(compiler, NODE_BLOCK, offset, NULL), **end = &block->operands[0];
  struct node *loop = make_statement(compiler, kind, offset, NULL);
  struct variable *variable = NULL;
  open_scope(compiler);
  expect(compiler, "(");
  if (next_is_type(compiler)) {
    end = parse_declaration(compiler, end, false);
    variable = block->operands[0]->next ? NULL : block->operands[0]->variable;
  } else if (!take_if(compiler, ";")) {
    *end = parse_expression(compiler);
    end = &(*end)->next;
    expect(compiler, ";");
  }
  *end = loop;
  loop->operands[0] =
      make_cast(compiler, GPUPRIM_BOOL,
                next_is(compiler, ";") ? make_integer(compiler, GPUPRIM_I32, 1, offset) : parse_expression(compiler));
  expect(compiler, ";");
  loop->operands[2] = next_is(compiler, ")") ? NULL : parse_expression(compiler);
  expect(compiler, ")");
  parse_loop_body(compiler, loop);
  close_scope(compiler);
  loop->counter = find_counter(compiler, variable, loop);
  if (kind == NODE_LOOP)
    return block;
  if (!loop->counter || loop->counter->down)
    refuse(compiler, offset,
           "a forall declares one integer and counts up to an integer, as in 'forall (long i = 0; i < n; i++)'; it may "
           "also have <= and 'i += step'");
  return loop;
}

static struct node *parse_forall(struct compiler *compiler, uint32_t offset, bool outermost) {
  if (!outermost && !compiler->level)
    refuse(compiler, offset,
           "a forall must stand directly in the kernel's body or in another forall; move the if or the loop inside "
           "it, return early, or launch the kernel once for each step");
  if (compiler->level == MAX_LEVELS)
    refuse(compiler, offset, "at most %d forall loops nest; make this one a plain for", MAX_LEVELS);
  return parse_for(compiler, NODE_FORALL, offset);
}

static struct node *parse_leave(struct compiler *compiler, uint32_t offset) {
  const gpuprim_type result = compiler->frame.helper->result;
  if (next_is(compiler, ";") != !result)
    refuse(compiler, offset, result ? "this function must return a value" : "a void function returns no value");
  struct node *value = result ? make_cast(compiler, result, parse_expression(compiler)) : NULL;
  expect(compiler, ";");
  compiler->frame.return_count++;
  return make_statement(compiler, NODE_LEAVE, offset, value);
}

static struct node *parse_jump(struct compiler *compiler, enum node_kind kind, uint32_t offset) {
  if (kind != NODE_RETURN && !compiler->loop)
    refuse(compiler, offset, "break and continue must be in a loop");
  if (kind == NODE_RETURN ? compiler->level > compiler->frame.level
                          : kind == NODE_BREAK && compiler->loop->kind == NODE_FORALL)
    refuse(compiler, offset, "nothing can leave a forall, since its iterations run at once; write continue");
  if (kind == NODE_RETURN && compiler->frame.helper)
    return parse_leave(compiler, offset);
  if (kind == NODE_RETURN && !next_is(compiler, ";"))
    refuse(compiler, offset, "a kernel returns no value; write it to an array");
  expect(compiler, ";");
  return make_statement(compiler, kind, offset, NULL);
}

static struct node *parse_statement(struct compiler *compiler, bool outermost) {
  const uint32_t offset = compiler->token.offset;
  struct node *node = NULL;
  descend(compiler);
  if (take_if(compiler, "{")) {
    open_scope(compiler);
    node = parse_block(compiler, false);
    close_scope(compiler);
  } else if (take_if(compiler, ";")) {
    node = make_statement(compiler, NODE_BLOCK, offset, NULL);
  } else if (take_if(compiler, "if")) {
    node = parse_if(compiler, offset);
  } else if (take_if(compiler, "while")) {
    node = parse_while(compiler, offset);
  } else if (take_if(compiler, "do")) {
    node = parse_do(compiler, offset);
  } else if (take_if(compiler, "for")) {
    node = parse_for(compiler, NODE_LOOP, offset);
  } else if (take_if(compiler, "forall")) {
    node = parse_forall(compiler, offset, outermost);
  } else if (take_if(compiler, "break")) {
    node = parse_jump(compiler, NODE_BREAK, offset);
  } else if (take_if(compiler, "continue")) {
    node = parse_jump(compiler, NODE_CONTINUE, offset);
  } else if (take_if(compiler, "return")) {
    node = parse_jump(compiler, NODE_RETURN, offset);
  } else {
    const struct binding *binding = find_binding(compiler);
    const bool procedure = binding && binding->helper && !binding->helper->result;
    node = procedure ? parse_helper_call(compiler, binding->helper) : parse_expression(compiler);
    expect(compiler, ";");
  }
  ascend(compiler);
  return node;
}
