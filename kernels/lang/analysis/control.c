/* Turns the loops, conditions and helpers round nests into jumps between phases:
 *
 *   for (start; test; step) body      start   head: if (!test) goto end   body   next: step, goto head   end:
 *   if (test) yes else no             if (!test) goto other   yes   goto end   other: no   end:
 *
 * A label starts a phase, and a jump is a NODE_RETURN. The text has no goto, so a local's declaration has still run
 * wherever the local is used. */
#include "kernels/lang/analysis/phases.h"

static bool see_nest(const struct node *node, void *found) {
  *(bool *)found |= node->kind == NODE_PARALLEL;
  return !*(bool *)found;
}

static struct label *make_label(struct splitter *splitter) {
  struct compiler *compiler = splitter->analysis.compiler;
  return allocate(compiler, &compiler->kept, sizeof(struct label));
}

static void place_label(struct splitter *splitter, struct label *label) {
  if (!label->used)
    return;
  label->phase = splitter->analysis.compiler->kernel->phase_count;
  splitter->labels |= UINT64_C(1) << label->phase;
  splitter->last = NULL;
}

static struct node *become_jump(struct node *node, struct label *label) {
  node->kind = NODE_RETURN;
  node->label = label;
  label->used = true;
  return node;
}

static struct node *make_jump(struct splitter *splitter, struct label *label, uint32_t offset) {
  return become_jump(make_statement(splitter->analysis.compiler, NODE_RETURN, offset, NULL), label);
}

static void jump_if(struct splitter *splitter, struct node *test, bool truth, struct label *label) {
  struct compiler *compiler = splitter->analysis.compiler;
  if (is_integer_constant(test) && test->bits != truth)
    return;
  struct node *statement = make_statement(compiler, NODE_IF, test->offset, test);
  statement->operands[1] = make_statement(compiler, NODE_BLOCK, test->offset, NULL);
  statement->operands[truth ? 1 : 2] = make_jump(splitter, label, test->offset);
  add_statement(splitter, statement);
}

/* For a statement that holds no nest, but may leave a loop or a helper that does. */
static void redirect(struct splitter *splitter, struct node *node, bool in_loop) {
  if (!node)
    return;
  if (node->kind == NODE_LEAVE)
    become_jump(node, splitter->on_leave);
  else if ((node->kind == NODE_BREAK || node->kind == NODE_CONTINUE) && !in_loop)
    become_jump(node, node->kind == NODE_BREAK ? splitter->on_break : splitter->on_continue);
  else if (node->kind == NODE_LOOP)
    redirect(splitter, node->operands[1], true);
  for (size_t i = 1; node->kind == NODE_IF && i <= 2; i++)
    redirect(splitter, node->operands[i], in_loop);
  for (struct node *inner = node->kind == NODE_BLOCK ? node->operands[0] : NULL; inner; inner = inner->next)
    redirect(splitter, inner, in_loop);
}

static void flatten(struct splitter *splitter, struct node *statement);

static void flatten_if(struct splitter *splitter, struct node *node) {
  struct label *other = make_label(splitter), *end = make_label(splitter);
  jump_if(splitter, node->operands[0], false, other);
  flatten(splitter, node->operands[1]);
  if (node->operands[2])
    add_statement(splitter, make_jump(splitter, end, node->offset));
  place_label(splitter, other);
  flatten(splitter, node->operands[2]);
  place_label(splitter, end);
}

/* Its range holds for the nests, which then need no checks for u[t % 2] or history[t]. */
static void track_counter(struct splitter *splitter, const struct node *loop) {
  struct analysis apart = {.compiler = splitter->analysis.compiler, .phase = &(struct phase){0}};
  const unsigned uses = analyse_counter(&apart, loop);
  loop->counter->variable->uses = (uint8_t)(USES_STATE | (uses & USES_UNTRACKED));
  loop->counter->most_trips = 0; /* nothing checks that it cannot wrap */
}

static void flatten_loop(struct splitter *splitter, struct node *node) {
  struct compiler *compiler = splitter->analysis.compiler;
  struct label *const on_break = splitter->on_break, *const on_continue = splitter->on_continue;
  struct outer_loop *loop = allocate(compiler, &compiler->kept, sizeof *loop);
  *loop = (struct outer_loop){node, splitter->loop, .head.used = true};
  compiler->kernel->is_solver = true;
  if (node->counter)
    track_counter(splitter, node);
  splitter->loop = loop;
  splitter->on_break = make_label(splitter);
  splitter->on_continue = make_label(splitter);
  place_label(splitter, &loop->head);
  if (!node->body_first)
    jump_if(splitter, node->operands[0], false, splitter->on_break);
  flatten(splitter, node->operands[1]);
  place_label(splitter, splitter->on_continue);
  flatten(splitter, node->operands[2]);
  if (node->body_first)
    jump_if(splitter, node->operands[0], false, splitter->on_break);
  add_statement(splitter, make_jump(splitter, &loop->head, node->offset));
  splitter->on_break->used = true; /* so that what follows is outside the loop */
  place_label(splitter, splitter->on_break);
  splitter->loop = loop->outer;
  splitter->on_break = on_break;
  splitter->on_continue = on_continue;
}

static void flatten_helper(struct splitter *splitter, struct node *node) {
  struct label *const on_leave = splitter->on_leave;
  splitter->on_leave = make_label(splitter);
  flatten_block(splitter, node->operands[0]);
  place_label(splitter, splitter->on_leave);
  splitter->on_leave = on_leave;
}

static void flatten(struct splitter *splitter, struct node *statement) {
  if (!statement)
    return;
  bool holds_nest = false;
  visit(statement, see_nest, &holds_nest);
  if (!holds_nest || statement->kind == NODE_PARALLEL) {
    redirect(splitter, statement, false);
    add_statement(splitter, statement);
    return;
  }
  splitter->depth++;
  (statement->kind == NODE_BLOCK  ? flatten_block
   : statement->kind == NODE_IF   ? flatten_if
   : statement->kind == NODE_LOOP ? flatten_loop
                                  : flatten_helper)(splitter, statement);
  splitter->depth--;
}

void flatten_block(struct splitter *splitter, struct node *block) {
  for (struct node *statement = block->operands[0], *next = NULL; statement; statement = next) {
    next = statement->next;
    flatten(splitter, statement);
  }
}
