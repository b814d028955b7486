/* A switch becomes statements that the rest of the compiler knows:
 *
 *   const T value = ...;
 *   const int entry = the number of the part at whose label it starts, by a binary search;
 *   if (entry >= first && entry <= 0) { part 0 }      `first` is the earliest part that falls through to this one
 *   if (entry >= first && entry <= 1) { part 1 } ...
 *
 * A break at the end of its part needs no code. Any other sets a flag, and the rest of the switch is under that. */
#include "kernels/lang/front/front.h"

#include <stdlib.h>

struct case_label {
  wide value;
  uint32_t part, offset;
  struct case_label *next;
};

struct selection {
  struct compiler *compiler;
  struct variable *value, *entry;
  struct node *left; /* the flag's declaration, once a break needs it */
  struct case_label *labels;
  uint32_t label_count, part_count;
  uint32_t default_part; /* past all parts if there is none */
};

static struct node *make_int(struct compiler *compiler, uint32_t value, uint32_t offset) {
  return make_integer(compiler, GPUPRIM_I32, value, offset);
}

static struct node *make_if(struct compiler *compiler, struct node *condition, struct node *statements) {
  struct node *node =
      make_statement(compiler, NODE_IF, condition->offset, make_cast(compiler, GPUPRIM_BOOL, condition));
  node->operands[1] = make_statement(compiler, NODE_BLOCK, condition->offset, statements);
  return node;
}

static struct node *has_not_left(struct selection *selection, uint32_t offset) {
  return make_unary(selection->compiler, '!', make_use(selection->compiler, selection->left->variable, offset), offset);
}

/* Takes a break off the end of a list of statements, and returns whether that never gets past its end. */
static bool strip_break(struct node **last) {
  while (*last && (*last)->next)
    last = &(*last)->next;
  const struct node *statement = *last;
  if (statement && statement->kind == NODE_BLOCK)
    return strip_break(&(*last)->operands[0]);
  if (statement && statement->kind == NODE_BREAK)
    *last = NULL;
  return statement && statement->kind >= NODE_BREAK;
}

/* Returns whether the list had any. Each rest that goes under the flag makes the tree taller, so they are counted. */
static bool flag_breaks(struct selection *selection, struct node *statement) {
  struct compiler *compiler = selection->compiler;
  bool found = false;
  for (; statement && !found; statement = statement->next) {
    const uint32_t offset = statement->offset;
    if (statement->kind == NODE_BREAK) {
      if (!selection->left)
        selection->left = make_declaration(compiler, make_int(compiler, 0, offset));
      struct node *flag = make_use(compiler, selection->left->variable, offset);
      statement->kind = NODE_BLOCK;
      statement->operands[0] = make_assignment(compiler, flag, make_int(compiler, 1, offset), offset);
      found = true;
    } else if (statement->kind == NODE_BLOCK) {
      found = flag_breaks(selection, statement->operands[0]);
    } else if (statement->kind == NODE_IF) {
      found = flag_breaks(selection, statement->operands[1]);
      found |= flag_breaks(selection, statement->operands[2]);
    }
    if (!found || !statement->next)
      continue;
    if (++compiler->front->rest_count > MAX_NESTING)
      refuse_size(compiler, offset, "breaks in a function that do not end their case", MAX_NESTING,
                  "write if and else");
    flag_breaks(selection, statement->next);
    statement->next = make_if(compiler, has_not_left(selection, offset), statement->next);
  }
  return found;
}

static int by_value(const void *first, const void *second) {
  const struct case_label *a = first, *b = second;
  return a->value != b->value ? (a->value > b->value) - (a->value < b->value)
                              : (a->offset > b->offset) - (a->offset < b->offset);
}

static struct node *search(struct selection *selection, const struct case_label *labels, uint32_t count,
                           uint32_t offset) {
  struct compiler *compiler = selection->compiler;
  if (!count)
    return make_int(compiler, selection->default_part, offset);
  const uint32_t half = count / 2;
  struct node *value = make_use(compiler, selection->value, offset);
  struct node *test = make_binary(compiler, half ? LESS : EQUAL, value,
                                  make_integer(compiler, value->type, labels[half].value, offset), offset);
  struct node *yes = half ? search(selection, labels, half, offset) : make_int(compiler, labels->part, offset);
  return make_choice(compiler, test, yes, search(selection, labels + half, half ? count - half : 0, offset));
}

static struct node *find_entry(struct selection *selection, uint32_t offset) {
  struct compiler *compiler = selection->compiler;
  struct case_label *sorted = allocate(compiler, &compiler->temporary, selection->label_count * sizeof *sorted);
  uint32_t count = 0;
  for (const struct case_label *label = selection->labels; label; label = label->next)
    sorted[count++] = *label;
  qsort(sorted, count, sizeof *sorted, by_value);
  for (uint32_t i = 1; i < count; i++)
    if (sorted[i].value == sorted[i - 1].value)
      refuse(compiler, sorted[i].offset, "the switch already has a case of this value");
  return search(selection, sorted, count, offset);
}

static bool next_is_label(const struct compiler *compiler) {
  return next_is(compiler, "case") || next_is(compiler, "default");
}

static void parse_label(struct selection *selection) {
  struct compiler *compiler = selection->compiler;
  const struct token word = take(compiler);
  if (*word.text == 'd') {
    if (selection->default_part <= selection->part_count)
      refuse(compiler, word.offset, "the switch already has a default");
    selection->default_part = selection->part_count;
  } else {
    const struct node *given = parse_assignment(compiler);
    if (!is_integer_constant(given))
      refuse(compiler, given->offset, "a case must be made of integer constants; write if and else");
    struct case_label *label = allocate(compiler, &compiler->temporary, sizeof *label);
    *label = (struct case_label){integer_wrap(constant_value(given), selection->value->type), selection->part_count,
                                 word.offset, selection->labels};
    selection->labels = label;
    selection->label_count++;
  }
  expect(compiler, ":");
}

/* Its labels and statements. Later parts cannot use the variables that it declares. */
static struct node *parse_part(struct selection *selection) {
  struct compiler *compiler = selection->compiler;
  const struct binding *before = compiler->front->bindings;
  if (!next_is_label(compiler))
    refuse_next(compiler, "'case' or 'default'");
  while (next_is_label(compiler))
    parse_label(selection);
  struct node *statements = NULL;
  for (struct node **end = &statements; !next_is_label(compiler) && !next_is(compiler, "}");)
    end = parse_block_item(compiler, end);
  for (struct binding *binding = compiler->front->bindings; binding != before; binding = binding->earlier)
    binding->bypassed = binding->variable && binding->variable->storage != STORAGE_TABLE;
  return statements;
}

/* Returns the list of the parts, each under its condition. */
static struct node *parse_parts(struct selection *selection) {
  struct compiler *compiler = selection->compiler;
  struct node *parts = NULL, **end = &parts;
  bool may_have_left = false;
  for (uint32_t first = 0; !take_if(compiler, "}"); selection->part_count++, end = &(*end)->next) {
    const uint32_t offset = compiler->front->token.offset, part = selection->part_count;
    struct node *statements = parse_part(selection);
    struct node *runs =
        make_binary(compiler, first == part ? EQUAL : LESS_EQUAL, make_use(compiler, selection->entry, offset),
                    make_int(compiler, part, offset), offset);
    if (first < part) {
      struct node *reaches = make_binary(compiler, GREATER_EQUAL, make_use(compiler, selection->entry, offset),
                                         make_int(compiler, first, offset), offset);
      runs = make_binary(compiler, LOGICAL_AND, reaches, runs, offset);
    }
    if (may_have_left)
      runs = make_binary(compiler, LOGICAL_AND, runs, has_not_left(selection, offset), offset);
    const bool ends = strip_break(&statements);
    may_have_left = (flag_breaks(selection, statements) || may_have_left) && !ends;
    first = ends ? part + 1 : first;
    *end = make_if(compiler, runs, statements);
  }
  return parts;
}

struct node *parse_switch(struct compiler *compiler, uint32_t offset) {
  expect(compiler, "(");
  struct node *given = parse_expression(compiler);
  if (is_floating(given->type))
    refuse(compiler, given->offset, "a switch needs an integer; add a cast, or write if and else");
  expect(compiler, ")");
  struct node *value = make_declaration(compiler, make_cast(compiler, promoted(given->type), given));
  struct node *entry = value->next = make_declaration(compiler, make_int(compiler, 0, offset));
  struct selection selection = {compiler, value->variable, entry->variable, .default_part = MAX_TOKENS};
  const bool in_switch = compiler->front->in_switch;
  compiler->front->in_switch = true;
  open_scope(compiler);
  expect(compiler, "{");
  struct node *parts = parse_parts(&selection);
  close_scope(compiler);
  compiler->front->in_switch = in_switch;
  entry->variable->initial = find_entry(&selection, offset);
  entry->next = selection.left ? selection.left : parts;
  if (selection.left)
    selection.left->next = parts;
  return make_statement(compiler, NODE_BLOCK, offset, value);
}
