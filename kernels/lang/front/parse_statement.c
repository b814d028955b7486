/* Scopes and statements. Variables are told apart by number, so the tree needs no scopes. */
#include "kernels/lang/front/front.h"

static struct node *parse_statement(struct compiler *compiler);

void open_scope(struct compiler *compiler) { compiler->front->scope++; }

void close_scope(struct compiler *compiler) {
  for (; compiler->front->bindings && compiler->front->bindings->scope == compiler->front->scope;
       compiler->front->bindings = compiler->front->bindings->earlier)
    compiler->front->bindings->symbol->binding = compiler->front->bindings->hidden;
  compiler->front->scope--;
}

const struct binding *find_binding(const struct compiler *compiler) {
  const struct frame *frame = &compiler->front->frame;
  const struct binding *binding =
      compiler->front->token.kind == TOKEN_NAME ? compiler->front->token.symbol->binding : NULL;
  while (binding && frame->helper && binding->number >= frame->helper->binding_count &&
         binding->number < frame->first_binding)
    binding = binding->hidden;
  return binding;
}

struct token take_name(struct compiler *compiler) {
  const struct token *name = &compiler->front->token;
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
  if (symbol->binding && symbol->binding->scope == compiler->front->scope)
    refuse(compiler, name->offset, "'%.*s' is already declared", (int)name->length, name->text);
  struct binding *binding = allocate(compiler, &compiler->temporary, sizeof *binding);
  *binding = (struct binding){symbol, symbol->binding, compiler->front->bindings, compiler->front->scope,
                              .number = compiler->front->binding_count++};
  return compiler->front->bindings = symbol->binding = binding;
}

struct binding *parse_new_name(struct compiler *compiler) {
  const struct token name = take_name(compiler);
  return declare(compiler, &name);
}

gpuprim_type parse_enum(struct compiler *compiler) {
  if (compiler->front->token.kind == TOKEN_NAME)
    take_name(compiler);
  if (!take_if(compiler, "{"))
    refuse(compiler, compiler->front->token.offset,
           "an enum only names constants; declare a variable as int, or write typedef enum {...} name");
  wide value = 0;
  gpuprim_type type = GPUPRIM_U32;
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
    type = value < 0 ? GPUPRIM_I32 : type;
    declare(compiler, &name)->constant = make_integer(compiler, GPUPRIM_I32, value++, name.offset);
  } while (take_if(compiler, ",") && !next_is(compiler, "}"));
  expect(compiler, "}");
  return type;
}

struct node **parse_block_item(struct compiler *compiler, struct node **end) {
  if (compiler->front->token.kind == TOKEN_END)
    refuse_next(compiler, "'}'");
  if (next_is_declaration(compiler))
    return parse_declaration(compiler, end);
  if (parse_names(compiler) || take_if(compiler, ";"))
    return end;
  *end = parse_statement(compiler);
  return &(*end)->next;
}

struct node *parse_block(struct compiler *compiler) {
  struct node *block = make_statement(compiler, NODE_BLOCK, compiler->front->token.offset, NULL);
  for (struct node **end = &block->operands[0]; !take_if(compiler, "}");)
    end = parse_block_item(compiler, end);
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
  node->operands[1] = parse_statement(compiler);
  if (take_if(compiler, "else"))
    node->operands[2] = parse_statement(compiler);
  return node;
}

static const char *const loop_names[] = {
    [REGION_FORALL] = "forall", [REGION_TEAM] = "teams", [REGION_THREADS] = "threads"};

static void parse_loop_body(struct compiler *compiler, struct node *loop) {
  const struct node *outer = compiler->front->loop;
  const bool in_switch = compiler->front->in_switch;
  compiler->front->loop = loop;
  compiler->front->in_switch = false;
  loop->operands[1] = parse_statement(compiler);
  compiler->front->loop = outer;
  compiler->front->in_switch = in_switch;
}

static void parse_parallel_body(struct compiler *compiler, struct node *loop, enum region region) {
  const enum region outer = compiler->front->region;
  const uint32_t outer_depth = compiler->front->depth;
  compiler->front->depth = outer == region ? outer_depth + 1 : 1;
  compiler->front->region = region;
  compiler->level++;
  parse_loop_body(compiler, loop);
  compiler->level--;
  compiler->front->region = outer;
  compiler->front->depth = outer_depth;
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

/* A plain for, which opens no region, becomes a block of its first clause and a loop. */
static struct node *parse_for(struct compiler *compiler, enum region region, uint32_t offset) {
  struct node *block = make_statement(compiler, NODE_BLOCK, offset, NULL), **end = &block->operands[0];
  struct node *loop = make_statement(compiler, region ? NODE_PARALLEL : NODE_LOOP, offset, NULL);
  struct variable *variable = NULL;
  open_scope(compiler);
  expect(compiler, "(");
  if (next_is_type(compiler)) {
    end = parse_declaration(compiler, end);
    const struct node *first = block->operands[0];
    variable = first && !first->next && !is_array(first->variable) ? first->variable : NULL;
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
  if (region)
    parse_parallel_body(compiler, loop, region);
  else
    parse_loop_body(compiler, loop);
  close_scope(compiler);
  loop->counter = find_counter(compiler, variable, loop);
  if (!region)
    return block;
  if (!loop->counter || loop->counter->down)
    refuse(compiler, offset,
           "a %s loop declares one integer and counts up to an integer, as in '%s (long i = 0; i < n; i++)'; it may "
           "also have <= and 'i += step'",
           loop_names[region], loop_names[region]);
  loop->counter->region = region;
  loop->counter->variable->level++;
  return loop;
}

bool in_team(const struct compiler *compiler) {
  return compiler->front->region == REGION_TEAM || compiler->front->region == REGION_UNKNOWN;
}

static struct node *parse_parallel(struct compiler *compiler, enum region region, uint32_t offset) {
  const char *name = loop_names[region];
  if (compiler->front->region == region && compiler->front->depth == MAX_LEVELS)
    refuse(compiler, offset, "at most %d %s loops nest; make this one a plain for", MAX_LEVELS, name);
  if (region == REGION_THREADS && compiler->front->region != region && !in_team(compiler))
    refuse(compiler, offset, "a threads loop must stand in a teams loop; without teams, write forall");
  if (region != REGION_THREADS && compiler->level && compiler->front->region != region)
    refuse(compiler, offset, "a %s loop cannot stand in a %s loop; write %s, or a plain for", name,
           loop_names[compiler->front->region], compiler->front->region == REGION_FORALL ? "forall" : "threads");
  if (region != REGION_THREADS && compiler->front->in_value)
    refuse(compiler, offset, "a %s loop cannot stand in a function that returns a value; write the result to an array",
           name);
  if (region != REGION_THREADS && !compiler->level)
    compiler->front->shared_bytes = 0;
  return parse_for(compiler, region, offset);
}

static struct node *parse_barrier(struct compiler *compiler, uint32_t offset) {
  if (!in_team(compiler))
    refuse(compiler, offset, "a whole team must reach a barrier; put it in a teams loop, between two threads loops");
  expect(compiler, "(");
  expect(compiler, ")");
  expect(compiler, ";");
  return make_statement(compiler, NODE_BARRIER, offset, NULL);
}

static struct node *parse_leave(struct compiler *compiler, uint32_t offset) {
  const gpuprim_type result = compiler->front->frame.helper->result;
  if (next_is(compiler, ";") != !result)
    refuse(compiler, offset, result ? "this function must return a value" : "a void function returns no value");
  struct node *value = result ? make_cast(compiler, result, parse_expression(compiler)) : NULL;
  expect(compiler, ";");
  compiler->front->frame.return_count++;
  return make_statement(compiler, NODE_LEAVE, offset, value);
}

static struct node *parse_jump(struct compiler *compiler, enum node_kind kind, uint32_t offset) {
  const bool ends_case = kind == NODE_BREAK && compiler->front->in_switch;
  if (kind != NODE_RETURN && !compiler->front->loop && !ends_case)
    refuse(compiler, offset, kind == NODE_BREAK ? "break must be in a loop or a switch" : "continue must be in a loop");
  if (kind == NODE_RETURN ? compiler->level > compiler->front->frame.level
                          : kind == NODE_BREAK && !ends_case && compiler->front->loop->kind == NODE_PARALLEL)
    refuse(compiler, offset, "nothing can leave a parallel loop, since its iterations run at once; write continue");
  if (kind == NODE_RETURN && compiler->front->frame.helper)
    return parse_leave(compiler, offset);
  if (kind == NODE_RETURN && !next_is(compiler, ";"))
    refuse(compiler, offset, "a kernel returns no value; write it to an array");
  expect(compiler, ";");
  return make_statement(compiler, kind, offset, NULL);
}

static struct node *parse_statement(struct compiler *compiler) {
  const uint32_t offset = compiler->front->token.offset;
  const struct binding *binding = find_binding(compiler);
  const struct word *word =
      compiler->front->token.kind == TOKEN_NAME && !binding ? compiler->front->token.symbol->word : NULL;
  struct node *node = NULL;
  descend(compiler);
  if (take_if(compiler, "{")) {
    open_scope(compiler);
    node = parse_block(compiler);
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
    node = parse_for(compiler, REGION_KERNEL, offset);
  } else if (take_if(compiler, "forall")) {
    node = parse_parallel(compiler, REGION_FORALL, offset);
  } else if (take_if(compiler, "teams")) {
    node = parse_parallel(compiler, REGION_TEAM, offset);
  } else if (take_if(compiler, "threads")) {
    node = parse_parallel(compiler, REGION_THREADS, offset);
  } else if (take_if(compiler, "barrier")) {
    node = parse_barrier(compiler, offset);
  } else if (take_if(compiler, "switch")) {
    node = parse_switch(compiler, offset);
  } else if (next_is(compiler, "case") || next_is(compiler, "default")) {
    refuse(compiler, offset, "a case must stand directly in the braces of its switch");
  } else if (word && word->kind == WORD_SCAN) {
    node = parse_scan(compiler, take(compiler).offset);
  } else if (word && (word->kind == WORD_COMBINER || word->kind == WORD_ATOMIC)) {
    node = parse_combination(compiler, false);
    expect(compiler, ";");
  } else if (take_if(compiler, "break")) {
    node = parse_jump(compiler, NODE_BREAK, offset);
  } else if (take_if(compiler, "continue")) {
    node = parse_jump(compiler, NODE_CONTINUE, offset);
  } else if (take_if(compiler, "return")) {
    node = parse_jump(compiler, NODE_RETURN, offset);
  } else {
    const bool procedure = binding && binding->helper && !binding->helper->result;
    node = procedure ? parse_helper_call(compiler, binding->helper) : parse_expression(compiler);
    expect(compiler, ";");
  }
  ascend(compiler);
  return node;
}
