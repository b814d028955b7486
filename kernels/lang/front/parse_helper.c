/* Functions of the file's own. A definition is read once, with stand-ins for its arguments, so that its mistakes show
 * even if nothing calls it. Each call reads it again in place. */
#include "kernels/lang/front/front.h"

static struct node *make_stand_in(struct compiler *compiler, gpuprim_type type, uint32_t rank,
                                  const struct token *name) {
  struct lang_kernel *kernel = compiler->kernel;
  struct variable *variable = make_variable(compiler, type, name->offset);
  variable->storage = STORAGE_PARAMETER;
  variable->rank = rank;
  kernel->parameters[kernel->signature.parameter_count] = variable;
  kernel->signature.parameters[kernel->signature.parameter_count++] =
      (struct lang_parameter){.name = keep_text(compiler, name->text, name->length), .type = type, .rank = rank};
  return make_use(compiler, variable, name->offset);
}

/* Indices are checked against the argument's own extents, so the declared ones only have to agree with those. */
static uint32_t parse_extents(struct compiler *compiler, const struct node *extents[MAX_DIMENSIONS]) {
  uint32_t rank = 0;
  for (; take_if(compiler, "["); rank++) {
    if (rank == MAX_DIMENSIONS)
      refuse(compiler, compiler->front->token.offset, "an array has at most %d dimensions", MAX_DIMENSIONS);
    const bool in_extent = compiler->front->in_extent;
    compiler->front->in_extent = true;
    extents[rank] = !rank && next_is(compiler, "]") ? NULL : parse_assignment(compiler);
    compiler->front->in_extent = in_extent;
    expect(compiler, "]");
  }
  return rank;
}

static void check_array(struct compiler *compiler, const struct node *argument, gpuprim_type type, bool read_only,
                        const struct node *const *extents, uint32_t rank) {
  const struct variable *array = argument->variable;
  if (array->type != type)
    refuse(compiler, argument->offset, "this is an array of %s, but the function takes one of %s",
           gpuprim_type_name(array->type), gpuprim_type_name(type));
  if (argument->read_only && !read_only)
    refuse(compiler, argument->offset, "this array is const, so declare the function's parameter const too");
  for (uint32_t i = 1; i < rank; i++) {
    const struct node *given = array->extents[array->rank - rank + i];
    if (given && given->kind == NODE_CONSTANT && extents[i]->kind == NODE_CONSTANT && given->bits != extents[i]->bits)
      refuse(compiler, argument->offset, "the rows of this array have another length than the function declares");
  }
}

/* Puts the declarations that take the argument's values at *end, and returns the list's new end. */
static struct node **parse_parameter(struct compiler *compiler, struct node *argument, struct node **end) {
  bool read_only = false;
  const gpuprim_type type = parse_type(compiler, &read_only);
  const struct token name = take_name(compiler);
  const struct node *extents[MAX_DIMENSIONS];
  const uint32_t rank = parse_extents(compiler, extents);
  struct binding *binding = declare(compiler, &name);
  binding->read_only = read_only;
  if (!argument)
    argument = make_stand_in(compiler, type, rank, &name);
  if (!rank) {
    *end = make_declaration(compiler, make_cast(compiler, type, argument));
    binding->variable = (*end)->variable;
    return &(*end)->next;
  }
  check_array(compiler, argument, type, read_only, extents, rank);
  binding->variable = argument->variable;
  for (; binding->pick_count < argument->variable->rank - rank; end = &(*end)->next) {
    *end = make_declaration(compiler, argument->operands[binding->pick_count]);
    binding->picks[binding->pick_count++] = (*end)->variable;
  }
  return end;
}

/* A last return becomes the body's value, which the prover can follow. */
static struct node *finish_body(struct compiler *compiler, struct node *block, uint32_t offset) {
  const struct frame *frame = &compiler->front->frame;
  if (frame->helper->result && !frame->return_count)
    refuse(compiler, frame->helper->name.offset, "this function must return a value");
  struct node **last = &block->operands[0], *value = NULL;
  while (*last && (*last)->next)
    last = &(*last)->next;
  const bool ends_with_return = *last && (*last)->kind == NODE_LEAVE;
  if (ends_with_return) {
    value = (*last)->operands[0];
    *last = NULL;
  }
  struct node *body = make_node(compiler, NODE_INLINE, frame->helper->result, offset, block, value, NULL);
  body->left_early = frame->return_count > ends_with_return;
  return body;
}

/* `arguments` holds nothing unless this is a call. */
static struct node *parse_definition(struct compiler *compiler, const struct helper *helper,
                                     struct node *const *arguments, uint32_t offset) {
  const struct frame outer = compiler->front->frame;
  const struct node *outer_loop = compiler->front->loop;
  const struct node *outer_bulky = compiler->bulky;
  const uint16_t outer_tallest = compiler->tallest;
  compiler->front->frame = (struct frame){helper, compiler->front->binding_count, compiler->level, 0};
  const bool in_switch = compiler->front->in_switch, in_value = compiler->front->in_value;
  compiler->front->loop = compiler->bulky = NULL;
  compiler->front->in_switch = false;
  compiler->front->in_value |= helper->result != GPUPRIM_NO_TYPE;
  open_scope(compiler);
  struct node *block = make_statement(compiler, NODE_BLOCK, offset, NULL), **end = &block->operands[0];
  compiler->tallest = 0;
  expect(compiler, "(");
  if (!take_if(compiler, "void") && !next_is(compiler, ")")) {
    uint32_t count = 0;
    do {
      if (count == LIMIT_PARAMETERS)
        refuse_size(compiler, compiler->front->token.offset, "parameters", LIMIT_PARAMETERS,
                    "pass some of them in an array");
      if (arguments[count] && arguments[count]->height > compiler->tallest)
        compiler->tallest = arguments[count]->height;
      end = parse_parameter(compiler, arguments[count++], end);
    } while (take_if(compiler, ","));
  }
  expect(compiler, ")");
  if (next_is(compiler, ";"))
    refuse(compiler, compiler->front->token.offset, "leave prototypes out, and define a function above its first use");
  expect(compiler, "{");
  uint32_t argument_count = 0;
  for (const struct node *taken = block->operands[0]; taken; taken = taken->next)
    argument_count++;
  *end = parse_block(compiler)->operands[0];
  struct node *body = finish_body(compiler, block, offset);
  body->argument_count = argument_count;
  body->pure = !compiler->bulky;
  close_scope(compiler);
  compiler->bulky = outer_bulky ? outer_bulky : compiler->bulky;
  compiler->front->frame = outer;
  compiler->front->loop = outer_loop;
  compiler->front->in_switch = in_switch;
  compiler->front->in_value = in_value;
  compiler->tallest = outer_tallest > body->height ? outer_tallest : body->height;
  return body;
}

void parse_helper(struct compiler *compiler, gpuprim_type result, const struct token *name) {
  struct helper *helper = allocate(compiler, &compiler->temporary, sizeof *helper);
  declare(compiler, name)->helper = helper;
  *helper = (struct helper){.name = *name, .result = result, .binding_count = compiler->front->binding_count};
  compiler->kernel->signature.name = keep_text(compiler, name->text, name->length);
  compiler->kernel->signature.result = result;
  compiler->front->recorded = &helper->tokens;
  compiler->front->region = REGION_UNKNOWN;
  compiler->front->shared_bytes = 0;
  compiler->kernel->result = parse_definition(compiler, helper, (struct node *[LIMIT_PARAMETERS]){0}, name->offset);
  compiler->front->region = REGION_KERNEL;
  compiler->front->recorded = NULL;
  const struct lang_signature *signature = &compiler->kernel->signature;
  for (; helper->parameter_count < signature->parameter_count; helper->parameter_count++)
    helper->ranks[helper->parameter_count] = signature->parameters[helper->parameter_count].rank;
  helper->complete = true;
}

struct node *parse_argument(struct compiler *compiler, uint32_t rank) {
  if (!rank)
    return parse_assignment(compiler);
  const struct binding *binding = find_binding(compiler);
  if (!binding || !binding->variable)
    refuse(compiler, compiler->front->token.offset, "this argument must be an array, or a part of one such as a[i]");
  return parse_element(compiler, binding, rank);
}

struct node *parse_helper_call(struct compiler *compiler, const struct helper *helper) {
  const struct token name = take(compiler);
  if (!helper->complete)
    refuse(compiler, name.offset, "a function cannot call itself; write a loop");
  struct node *arguments[LIMIT_PARAMETERS] = {0};
  uint32_t count = 0;
  expect(compiler, "(");
  for (; count < helper->parameter_count && !next_is(compiler, ")"); count++) {
    if (count)
      expect(compiler, ",");
    arguments[count] = parse_argument(compiler, helper->ranks[count]);
  }
  if (count < helper->parameter_count || next_is(compiler, ",") || (!count && !next_is(compiler, ")")))
    refuse(compiler, name.offset, "%.*s takes %u argument%s", (int)name.length, name.text, helper->parameter_count,
           helper->parameter_count == 1 ? "" : "s");
  expect(compiler, ")");

  const struct token following = compiler->front->token;
  const struct replacement *replayed = compiler->front->replayed;
  const bool replaying = compiler->front->replaying;
  compiler->front->token = helper->tokens->token;
  compiler->front->replayed = helper->tokens->next;
  compiler->front->replaying = true;
  struct node *body = parse_definition(compiler, helper, arguments, name.offset);
  compiler->front->token = following;
  compiler->front->replayed = replayed;
  compiler->front->replaying = replaying;
  return body;
}
