/* Python's grammar of expressions and assignments, by recursive descent. A function that gives NULL has said why. */
#include "client/cli/common/message.h"
#include "client/cli/formula/syntax/token.h"
#include "client/cli/formula/syntax/tree.h"

#include <stdlib.h>

struct parser {
  struct tree *tree;
  struct token token;
  struct span previous;
  int depth, brackets;
};

#define MISTAKE(parser, ...) (say_at((parser)->tree->formula, __VA_ARGS__), NULL)

enum level { NO_LEVEL, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, UNARY, POWER };

static const struct operation {
  const char *sign;
  enum level level;
  gpuprim_fn fn;
} binaries[] = {{"<", COMPARISON, GPUPRIM_FN_LESS},
                {"<=", COMPARISON, GPUPRIM_FN_LESS_EQUAL},
                {">", COMPARISON, GPUPRIM_FN_GREATER},
                {">=", COMPARISON, GPUPRIM_FN_GREATER_EQUAL},
                {"==", COMPARISON, GPUPRIM_FN_EQUAL},
                {"!=", COMPARISON, GPUPRIM_FN_NOT_EQUAL},
                {"|", BIT_OR, GPUPRIM_FN_BITWISE_OR},
                {"^", BIT_XOR, GPUPRIM_FN_BITWISE_XOR},
                {"&", BIT_AND, GPUPRIM_FN_BITWISE_AND},
                {"<<", SHIFT, GPUPRIM_FN_BITWISE_LEFT_SHIFT},
                {">>", SHIFT, GPUPRIM_FN_BITWISE_RIGHT_SHIFT},
                {"+", SUM, GPUPRIM_FN_ADD},
                {"-", SUM, GPUPRIM_FN_SUBTRACT},
                {"*", PRODUCT, GPUPRIM_FN_MULTIPLY},
                {"/", PRODUCT, GPUPRIM_FN_DIVIDE},
                {"//", PRODUCT, GPUPRIM_FN_FLOOR_DIVIDE},
                {"%", PRODUCT, GPUPRIM_FN_REMAINDER},
                {"@", PRODUCT, GPUPRIM_NO_FN},
                {"**", POWER, GPUPRIM_FN_POW},
                {0}},
  unaries[] = {{"-", UNARY, GPUPRIM_FN_NEGATIVE},
               {"+", UNARY, GPUPRIM_FN_POSITIVE},
               {"~", UNARY, GPUPRIM_FN_BITWISE_INVERT},
               {0}};

static bool is_at(const struct parser *parser, const char *text) { return span_is(parser->token.span, text); }

static bool is_at_one_of(const struct parser *parser, const char *signs) {
  return parser->token.kind == TOKEN_SIGN && parser->token.span.length == 1 && strchr(signs, *parser->token.span.at);
}

static bool is_at_end_of_statement(const struct parser *parser) {
  return parser->token.kind == TOKEN_END || parser->token.kind == TOKEN_NEW_LINE || is_at(parser, ";");
}

/* The table's last row, of no level, if there is none. */
static const struct operation *operation_at(const struct parser *parser, const struct operation *table) {
  while (table->sign && !is_at(parser, table->sign))
    table++;
  return table;
}

static bool advance(struct parser *parser) {
  parser->brackets += is_at_one_of(parser, "([") - is_at_one_of(parser, ")]");
  parser->previous = parser->token.span;
  return token_read(parser->tree->formula, parser->previous.at + parser->previous.length, parser->brackets > 0,
                    &parser->token);
}

static void adopt(struct node *parent, struct node *child) {
  *(parent->child_count++ ? &parent->last->next : &parent->first) = child;
  parent->last = child;
}

/* The node reaches from the start of its span to the last token that was taken. */
static struct node *finish(struct parser *parser, struct node node) {
  node.span = span_from_to(node.span, parser->previous);
  struct node *place = &parser->tree->nodes[parser->tree->node_count++];
  *place = node;
  return place;
}

static struct node *unexpected(struct parser *parser, const char *expected) {
  const struct span span = parser->token.span;
  if (is_at(parser, "and") || is_at(parser, "or"))
    return MISTAKE(parser, span, "'%.*s' does not work on arrays: write %s, and put each condition in parentheses",
                   SPAN(span), is_at(parser, "or") ? "|" : "&");
  if (is_at(parser, "not"))
    return MISTAKE(parser, span, "'not' does not work on arrays: write ~, and put the condition in parentheses");
  if (is_at(parser, "if"))
    return MISTAKE(parser, span, "'if' does not work on arrays: write where(condition, a, b)");
  if (is_at(parser, "import"))
    return MISTAKE(parser, span, "nothing needs importing: NumPy's names work with or without 'np.'");
  if (parser->token.kind == TOKEN_NAME && is_reserved(span) && !is_at(parser, "None") && !is_at(parser, "True") &&
      !is_at(parser, "False"))
    return MISTAKE(parser, span, "Python's '%.*s' has no meaning here", SPAN(span));
  if (is_at(parser, "=") && parser->previous.at + parser->previous.length == span.at &&
      strchr("+-*/%&|^@", span.at[-1]))
    return MISTAKE(parser, span_from_to(parser->previous, span), "arrays are not changed in place: write x = x %.*s y",
                   SPAN(parser->previous));
  if (is_at(parser, "@"))
    return MISTAKE(parser, span,
                   "use a plain name here, and give the published array after the expression, as x=@NAME");
  if (parser->token.kind == TOKEN_END || parser->token.kind == TOKEN_NEW_LINE)
    return MISTAKE(parser, span, "%s is missing at the end", expected);
  if (is_at_one_of(parser, ")]") && parser->brackets <= 0)
    return MISTAKE(parser, span, "this '%.*s' closes nothing", SPAN(span));
  if (is_at(parser, "=") && parser->brackets)
    return MISTAKE(parser, span, "write == to compare");
  return MISTAKE(parser, span, "%s is missing before '%.*s'", expected, SPAN(span));
}

static bool take_closing(struct parser *parser, struct span opening) {
  const bool round = *opening.at == '(';
  if (is_at(parser, round ? ")" : "]"))
    return advance(parser);
  if (parser->token.kind == TOKEN_END)
    return MISTAKE(parser, opening, "this '%.*s' is never closed", SPAN(opening));
  return unexpected(parser, round ? "an operator, a comma or ')'" : "an operator, a comma or ']'");
}

static struct node *parse_level(struct parser *parser, enum level level);
static struct node *parse_expression(struct parser *parser) { return parse_level(parser, COMPARISON); }

typedef struct node *item_parser(struct parser *parser);

/* Items between commas, perhaps with one after the last. */
static bool parse_items(struct parser *parser, struct node *parent, item_parser *parse_item) {
  while (!is_at_one_of(parser, ")]=") && !is_at_end_of_statement(parser)) {
    struct node *item = parse_item(parser);
    if (!item)
      return false;
    adopt(parent, item);
    if (!is_at(parser, ","))
      break;
    if (!advance(parser))
      return false;
  }
  return true;
}

/* One item, or a tuple if there is a comma. */
static struct node *parse_tuple(struct parser *parser, item_parser *parse_item) {
  struct node *first = parse_item(parser);
  if (!first || !is_at(parser, ","))
    return first;
  struct node tuple = {.kind = NODE_TUPLE, .span = first->span};
  adopt(&tuple, first);
  return advance(parser) && parse_items(parser, &tuple, parse_item) ? finish(parser, tuple) : NULL;
}

static struct node *parse_bracketed(struct parser *parser) {
  const struct span opening = parser->token.span;
  if (!advance(parser))
    return NULL;
  if (*opening.at == '[' || is_at(parser, ")")) {
    struct node items = {.kind = *opening.at == '[' ? NODE_LIST : NODE_TUPLE, .span = opening};
    return parse_items(parser, &items, parse_expression) && take_closing(parser, opening) ? finish(parser, items)
                                                                                          : NULL;
  }
  struct node *inner = parse_tuple(parser, parse_expression);
  if (!inner || !take_closing(parser, opening))
    return NULL;
  inner->in_parentheses = true;
  inner->span = span_from_to(opening, parser->previous);
  return inner;
}

static struct node *parse_atom(struct parser *parser) {
  const struct token token = parser->token;
  struct node atom = {.kind = NODE_NUMBER, .span = token.span, .word = token.span};
  if (is_at_one_of(parser, "(["))
    return parse_bracketed(parser);
  if (token.kind == TOKEN_NUMBER) {
    const char *problem = number_from_literal(token.span.at, (size_t)token.span.length, &atom.number);
    if (problem)
      return MISTAKE(parser, token.span, "%s", problem);
  } else if (token.kind == TOKEN_STRING) {
    atom.kind = NODE_STRING;
    atom.word = (struct span){token.span.at + 1, token.span.length - 2};
  } else if (is_at(parser, "True") || is_at(parser, "False")) {
    atom.number = truth(is_at(parser, "True"));
  } else if (is_at(parser, "None") || is_at(parser, "...")) {
    atom.kind = is_at(parser, "None") ? NODE_NONE : NODE_ELLIPSIS;
  } else if (token.kind == TOKEN_NAME && !is_reserved(token.span)) {
    atom.kind = NODE_NAME;
  } else {
    return unexpected(parser, "a value");
  }
  return advance(parser) ? finish(parser, atom) : NULL;
}

static struct node *parse_argument(struct parser *parser) {
  const struct token name = parser->token;
  struct token after = {0};
  if (name.kind == TOKEN_NAME && !token_read(parser->tree->formula, name.span.at + name.span.length, true, &after))
    return NULL;
  if (!span_is(after.span, "="))
    return parse_expression(parser);
  parser->token = after;
  struct node *argument = advance(parser) ? parse_expression(parser) : NULL;
  if (argument)
    argument->keyword = name.span;
  return argument;
}

static struct node *parse_bound(struct parser *parser) {
  return is_at_one_of(parser, ":,]") || parser->token.kind == TOKEN_END
             ? finish(parser, (struct node){.kind = NODE_NONE, .span = parser->previous})
             : parse_expression(parser);
}

static struct node *parse_index(struct parser *parser) {
  struct node slice = {.kind = NODE_SLICE, .span = parser->token.span};
  struct node *part = is_at(parser, ":") ? parse_bound(parser) : parse_expression(parser);
  if (!part || !is_at(parser, ":"))
    return part;
  for (adopt(&slice, part); slice.child_count < 3 && is_at(parser, ":"); adopt(&slice, part))
    if (!advance(parser) || !(part = parse_bound(parser)))
      return NULL;
  return finish(parser, slice);
}

/* An attribute, a call or a subscript. */
static struct node *parse_trailer(struct parser *parser, struct node *owner) {
  const struct span opening = parser->token.span;
  struct node node = {.span = owner->span, .word = owner->word};
  adopt(&node, owner);
  if (!advance(parser))
    return NULL;
  if (*opening.at == '.') {
    if (parser->token.kind != TOKEN_NAME)
      return unexpected(parser, "a name");
    node.kind = NODE_ATTRIBUTE;
    node.word = parser->token.span;
    return advance(parser) ? finish(parser, node) : NULL;
  }
  if (*opening.at == '(') {
    node.kind = NODE_CALL;
    owner->is_called = true;
    if (!parse_items(parser, &node, parse_argument))
      return NULL;
  } else {
    node.kind = NODE_SUBSCRIPT;
    struct node *index = parse_tuple(parser, parse_index);
    if (!index)
      return NULL;
    adopt(&node, index);
  }
  return take_closing(parser, opening) ? finish(parser, node) : NULL;
}

/* `left` is NULL for a unary operator. */
static struct node *parse_operation(struct parser *parser, const struct operation *operation, struct node *left) {
  const struct span sign = parser->token.span;
  struct node node = {.kind = NODE_OPERATOR, .span = left ? left->span : sign, .word = sign, .fn = operation->fn};
  if (left)
    adopt(&node, left);
  const enum level tighter = operation->level >= UNARY ? UNARY : operation->level + 1;
  struct node *right = advance(parser) ? parse_level(parser, tighter) : NULL;
  if (!right)
    return NULL;
  adopt(&node, right);
  return finish(parser, node);
}

static struct node *parse_operand(struct parser *parser) {
  const struct operation *unary = operation_at(parser, unaries);
  if (unary->sign)
    return parse_operation(parser, unary, NULL);
  struct node *node = parse_atom(parser);
  while (node && is_at_one_of(parser, ".(["))
    node = parse_trailer(parser, node);
  return node;
}

bool node_is_comparison(const struct node *node) {
  return node->kind == NODE_OPERATOR && node->fn >= GPUPRIM_FN_EQUAL && node->fn <= GPUPRIM_FN_GREATER_EQUAL;
}

bool node_is_bare_bitwise(const struct node *node) {
  return node->kind == NODE_OPERATOR && !node->in_parentheses && strchr("&|^", *node->word.at);
}

static struct node *refuse_chain(struct parser *parser, const struct node *middle) {
  if (node_is_bare_bitwise(middle))
    return MISTAKE(parser, middle->word, BINDS_TIGHTER, SPAN(middle->word), SPAN(middle->word));
  return MISTAKE(parser, parser->token.span, "comparisons of arrays cannot be chained: write (a < x) & (x < b)");
}

/* An expression whose operators bind at least as tightly as `level`. */
static struct node *parse_level(struct parser *parser, enum level level) {
  if (++parser->depth > FORMULA_MAX_DEPTH)
    return MISTAKE(parser, parser->token.span,
                   "this is nested more than %d deep: give its parts names, as in a = ...; b = ...", FORMULA_MAX_DEPTH);
  struct node *left = parse_operand(parser);
  for (const struct operation *operation; left && (operation = operation_at(parser, binaries))->level >= level;)
    left = operation->level == COMPARISON && node_is_comparison(left) && !left->in_parentheses
               ? refuse_chain(parser, left->last)
               : parse_operation(parser, operation, left);
  parser->depth--;
  return left;
}

static bool make_target(struct parser *parser, struct node *node) {
  if (node->kind == NODE_SUBSCRIPT)
    return MISTAKE(parser, node->span, "arrays are not changed in place: write x = where(condition, new, x)");
  if (node->kind != NODE_NAME)
    return MISTAKE(parser, node->span, "only a name can be given a value: write == to compare");
  node->kind = NODE_TARGET;
  return true;
}

static struct node *parse_statement(struct parser *parser) {
  struct node *target = parse_tuple(parser, parse_expression);
  if (!target || !is_at(parser, "="))
    return target;
  if (target->kind != NODE_TUPLE && !make_target(parser, target))
    return NULL;
  for (struct node *item = target->first; item; item = item->next)
    if (!make_target(parser, item))
      return NULL;
  struct node assignment = {.kind = NODE_ASSIGN, .span = target->span, .word = parser->token.span};
  struct node *value = advance(parser) ? parse_tuple(parser, parse_expression) : NULL;
  if (!value)
    return NULL;
  adopt(&assignment, target);
  adopt(&assignment, value);
  return finish(parser, assignment);
}

static bool gives_value(const struct node *statement) {
  return statement->kind != NODE_ASSIGN && !(statement->kind == NODE_CALL && span_is(statement->word, "seed"));
}

static bool parse_statements(struct parser *parser) {
  const struct node *last = NULL;
  while (parser->token.kind != TOKEN_END) {
    if (is_at_end_of_statement(parser)) {
      if (!advance(parser))
        return false;
    } else if (last && gives_value(last)) {
      return MISTAKE(parser, last->span,
                     "only the last value is the result: give this one a name, put a comma between results, or put a "
                     "long line in parentheses");
    } else if (!(last = parse_statement(parser))) {
      return false;
    } else if (!is_at_end_of_statement(parser)) {
      return unexpected(parser, "an operator");
    }
  }
  if (!last)
    return FAILURE("the expression is empty");
  return last->kind != NODE_ASSIGN ||
         FAILURE_AT(parser->tree->formula, last->word,
                    "there is no result: end with a value, as in 'y = 2 * x; y', or write == to compare");
}

bool tree_parse(struct tree *tree, const char *formula) {
  *tree = (struct tree){.formula = formula};
  const size_t length = strnlen(formula, FORMULA_MAX_BYTES + 1);
  if (length > FORMULA_MAX_BYTES)
    return FAILURE("the expression is longer than %d bytes: give its data in files", FORMULA_MAX_BYTES);
  /* A colon makes the most nodes: a slice, and a bound on either side. */
  if (!(tree->nodes = calloc(3 * length + 1, sizeof *tree->nodes)))
    return FAILURE("out of memory");
  struct parser parser = {.tree = tree, .token.span.at = formula};
  return advance(&parser) && parse_statements(&parser);
}

void tree_free(struct tree *tree) { free(tree->nodes); }
