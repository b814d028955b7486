/* Macros, by C's rules: an argument is expanded before it is put in, the result is read again with what follows it, and
 * a macro's name within its own expansion is left alone for good. Every token that is read or copied is counted, which
 * bounds the time and the memory. */
#include "kernels/lang/front/front.h"

struct replacement **append_token(struct compiler *compiler, struct replacement **end, struct token token) {
  *end = allocate(compiler, &compiler->temporary, sizeof **end);
  (*end)->token = token;
  return &(*end)->next;
}

/* From the opening parenthesis on. */
static void read_parameters(struct compiler *compiler, struct symbol *macro, struct symbol **parameters) {
  scan_line(compiler);
  struct token token = scan_line(compiler);
  for (bool more = !spells(&token, ")"); more;) {
    if (token.kind != TOKEN_NAME || token.symbol->parameter)
      refuse(compiler, token.offset, "expected a new name; a macro has a fixed list of parameters, as in MAX(a, b)");
    if (macro->parameter_count == LIMIT_PARAMETERS)
      refuse_size(compiler, token.offset, "parameters", LIMIT_PARAMETERS, "split the macro");
    parameters[macro->parameter_count++] = token.symbol;
    token.symbol->parameter = macro->parameter_count;
    token = scan_line(compiler);
    if ((more = spells(&token, ",")))
      token = scan_line(compiler);
    else if (!spells(&token, ")"))
      refuse(compiler, token.offset, "expected ',' or ')' after a macro's parameter");
  }
}

void read_define(struct compiler *compiler) {
  const struct token name = scan_line(compiler);
  if (name.kind != TOKEN_NAME)
    refuse(compiler, name.offset, "expected a name after #define");
  struct symbol *macro = name.symbol, *parameters[LIMIT_PARAMETERS] = {0};
  if (macro->macro)
    refuse(compiler, name.offset, "the macro '%.*s' is already defined", (int)name.length, name.text);
  macro->macro = true;
  if ((macro->takes_arguments = name.text[name.length] == '('))
    read_parameters(compiler, macro, parameters);
  struct replacement **end = &macro->replacement;
  for (struct token token = scan_line(compiler); token.kind != TOKEN_END; token = scan_line(compiler)) {
    token.parameter = token.kind == TOKEN_NAME ? token.symbol->parameter : 0;
    end = append_token(compiler, end, token);
  }
  for (size_t i = 0; i < LIMIT_PARAMETERS && parameters[i]; i++)
    parameters[i]->parameter = 0;
}

static void push(struct compiler *compiler, struct symbol *macro, const struct replacement *tokens, uint32_t offset) {
  struct front *front = compiler->front;
  if (front->expansion_count == MAX_NESTING)
    refuse_size(compiler, offset, "macros in one another", MAX_NESTING, "write some of them out");
  front->expansions[front->expansion_count++] = (struct expansion){macro, tokens};
  if (macro)
    macro->expanding = true;
}

/* The next token of the innermost expansion, or else of the file. */
static struct token unexpanded(struct compiler *compiler) {
  struct front *front = compiler->front;
  for (; front->expansion_count && !front->expansions[front->expansion_count - 1].next; front->expansion_count--)
    if (front->expansions[front->expansion_count - 1].macro)
      front->expansions[front->expansion_count - 1].macro->expanding = false;
  struct token token;
  if (front->expansion_count) {
    struct expansion *expansion = &front->expansions[front->expansion_count - 1];
    token = expansion->next->token;
    expansion->next = expansion->next->next;
  } else {
    token = scan_file(compiler);
    count_token(compiler, token.offset);
  }
  token.spent |= token.kind == TOKEN_NAME && token.symbol->expanding;
  return token;
}

static struct replacement *expand_argument(struct compiler *compiler, const struct replacement *given,
                                           uint32_t offset) {
  struct replacement *expanded = NULL, **end = &expanded;
  const uint32_t outer_count = compiler->front->expansion_count;
  push(compiler, NULL, given, offset);
  for (struct token token = scan_expanded(compiler); token.kind != TOKEN_END; token = scan_expanded(compiler))
    end = append_token(compiler, end, token);
  compiler->front->expansion_count = outer_count; /* what is left above holds no macro and no token */
  return expanded;
}

/* After the opening parenthesis. Each argument ends with a TOKEN_END. */
static void read_arguments(struct compiler *compiler, const struct token *name, struct replacement **arguments) {
  const uint32_t wanted = name->symbol->parameter_count;
  uint32_t count = 0;
  struct replacement **end = arguments;
  for (uint32_t depth = 1; depth;) {
    const struct token token = unexpanded(compiler);
    if (token.kind == TOKEN_END)
      refuse(compiler, name->offset, "the arguments of this macro never end; add a ')'");
    depth = depth + spells(&token, "(") - spells(&token, ")");
    const bool ends = !depth || (depth == 1 && spells(&token, ","));
    if (wanted ? ends && (count + 1 == wanted) != !depth : depth)
      refuse(compiler, name->offset, "%.*s takes %u argument%s", (int)name->length, name->text, wanted,
             wanted == 1 ? "" : "s");
    if (compiler->front->expansion_count)
      count_token(compiler, token.offset);
    end = append_token(compiler, end, ends ? (struct token){.offset = token.offset, .text = ""} : token);
    end = ends ? &arguments[++count] : end;
  }
}

/* What comes from the macro's own text points to its use. */
static void expand(struct compiler *compiler, const struct token *name) {
  struct symbol *macro = name->symbol;
  struct replacement *arguments[LIMIT_PARAMETERS] = {0}, *result = NULL, **end = &result;
  if (macro->takes_arguments)
    read_arguments(compiler, name, arguments);
  for (uint32_t i = 0; i < macro->parameter_count; i++)
    arguments[i] = expand_argument(compiler, arguments[i], name->offset);
  for (const struct replacement *part = macro->replacement; part; part = part->next) {
    struct replacement own = {part->token, NULL};
    own.token.offset = name->offset;
    const struct replacement *from = part->token.parameter ? arguments[part->token.parameter - 1] : &own;
    if (!from)
      count_token(compiler, name->offset);
    for (; from; from = from->next) {
      count_token(compiler, name->offset);
      end = append_token(compiler, end, from->token);
    }
  }
  push(compiler, macro, result, name->offset);
}

struct token scan_expanded(struct compiler *compiler) {
  for (;;) {
    const struct token token = unexpanded(compiler);
    if (token.kind != TOKEN_NAME || !token.symbol->macro || token.spent)
      return token;
    if (token.symbol->takes_arguments) {
      const struct token following = unexpanded(compiler);
      if (!spells(&following, "(")) {
        struct replacement *again = NULL;
        append_token(compiler, &again, following);
        push(compiler, NULL, again, token.offset);
        return token;
      }
    }
    expand(compiler, &token);
  }
}
