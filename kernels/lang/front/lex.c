/* Tokens, on demand, and the few directives that kernels have. The kernel's copy of the source ends with a
 * zero byte and holds no other, so looking ahead is safe up to the first mismatch. */
#include "kernels/lang/front/front.h"

#include <search.h>
#include <string.h>

static int compare_names(const void *left, const void *right) {
  const struct symbol *a = left, *b = right;
  return a->length == b->length ? memcmp(a->name, b->name, a->length) : (int)a->length - (int)b->length;
}

/* The symbols are in a balanced tree, since a file can pick names that all fall into one bucket of a hash table. */
static struct symbol *intern(struct compiler *compiler, const char *name, unsigned length) {
  const struct symbol wanted = {.name = name, .length = length};
  struct symbol **found = (struct symbol **)tfind(&wanted, &compiler->front->symbols, compare_names);
  if (found)
    return *found;
  struct symbol *symbol = allocate(compiler, &compiler->temporary, sizeof *symbol);
  *symbol = wanted;
  if (!tsearch(symbol, &compiler->front->symbols, compare_names))
    refuse_memory(compiler);
  return symbol;
}

static void leave_in_arena(void *symbol) { (void)symbol; }

void lex_finish(struct compiler *compiler) { tdestroy(compiler->front->symbols, leave_in_arena); }

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_name_part(char c) { return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }
static bool is_line_end(char c) { return c == '\n' || c == '\r' || !c; }
static bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

bool spells(const struct token *token, const char *text) {
  return token->text[0] == text[0] && token->length == strlen(text) && !memcmp(token->text, text, token->length);
}

/* The length of a backslash and the line end after it, or 0. */
static uint32_t splice_length(const char *at) {
  if (at[0] != '\\' || !at[1] || !is_line_end(at[1]))
    return 0;
  return starts_with(at + 1, "\r\n") ? 3 : 2;
}

/* Skips white space and comments, up to the end of the line. */
static const char *skip_space(struct compiler *compiler) {
  const char *at = compiler->file.source + compiler->front->position;
  for (;;) {
    if (*at && strchr(" \t\f\v", *at)) {
      at++;
    } else if (splice_length(at)) {
      at += splice_length(at);
    } else if (starts_with(at, "//")) {
      while (!is_line_end(*at))
        at += splice_length(at) ? splice_length(at) : 1;
    } else if (starts_with(at, "/*")) {
      const char *end = at + 2;
      while (*end && !starts_with(end, "*/"))
        end++;
      if (!*end)
        refuse(compiler, (uint32_t)(at - compiler->file.source), "this comment never ends");
      at = end + 2;
    } else {
      compiler->front->position = (uint32_t)(at - compiler->file.source);
      return at;
    }
  }
}

static void scan_punctuation(struct compiler *compiler, struct token *token) {
  const char *at = token->text;
  token->kind = TOKEN_MARK;
  if (starts_with(at, "++") || starts_with(at, "--") || starts_with(at, "->")) {
    token->length = 2;
    return;
  }
  for (enum operation_code operation = 0; operation < OPERATION_COUNT; operation++) {
    const char *spelling = operation_spellings[operation];
    if (*at == *spelling && starts_with(at, spelling) && strlen(spelling) > token->length) {
      token->kind = TOKEN_OPERATOR;
      token->operation = operation;
      token->length = (uint32_t)strlen(spelling);
    }
  }
  if (token->kind == TOKEN_OPERATOR) {
    if (token->operation < LESS && at[token->length] == '=') {
      token->kind = TOKEN_UPDATE;
      token->length++;
    }
  } else if (strchr("()[]{},;?:=!~.", *at)) {
    token->length = 1;
  } else if (*at == '"') {
    refuse(compiler, token->offset, "kernels have no strings; pass text as an array");
  } else if (*at == '#') {
    refuse(compiler, token->offset,
           "'#' must start its line; a macro can neither quote nor paste, so pass whole names");
  } else if (*at == '\\') {
    refuse(compiler, token->offset, "a backslash joins two lines only if nothing follows it, not even a space");
  } else if (*at > ' ' && *at < 0x7f) {
    refuse(compiler, token->offset, "stray '%c'", *at);
  } else {
    refuse(compiler, token->offset, "stray byte 0x%02x; outside comments a kernel is plain ASCII", (unsigned char)*at);
  }
}

static uint32_t number_length(const char *at) {
  uint32_t length = 1;
  while (is_name_part(at[length]) || at[length] == '.' ||
         ((at[length] == '+' || at[length] == '-') && strchr("eEpP", at[length - 1])))
    length++;
  return length;
}

static uint32_t character_length(struct compiler *compiler, const char *at) {
  uint32_t length = 1;
  for (; at[length] != '\''; length++) {
    length += at[length] == '\\';
    if (is_line_end(at[length]))
      refuse(compiler, compiler->front->position, "this character constant never ends");
  }
  return length + 1;
}

struct token scan_line(struct compiler *compiler) {
  const char *at = skip_space(compiler);
  struct token token = {.offset = compiler->front->position, .text = at};
  if (is_line_end(*at))
    return token;
  if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
    token.length = number_length(at);
    read_number(compiler, &token);
  } else if (*at == '\'') {
    token.length = character_length(compiler, at);
    read_character(compiler, &token);
  } else if (is_name_part(*at)) {
    while (is_name_part(at[token.length]))
      token.length++;
    if (token.length > LIMIT_NAME_BYTES)
      refuse_size(compiler, token.offset, "bytes in a name", LIMIT_NAME_BYTES, "shorten it");
    token.kind = TOKEN_NAME;
    token.symbol = intern(compiler, at, token.length);
  } else {
    scan_punctuation(compiler, &token);
  }
  compiler->front->position += token.length;
  return token;
}

static void read_include(struct compiler *compiler) {
  const char *at = skip_space(compiler);
  const char closer = *at == '<' ? '>' : '"';
  for (const char *const *header = headers; *header && (*at == '<' || *at == '"'); header++) {
    if (starts_with(at + 1, *header) && at[1 + strlen(*header)] == closer) {
      compiler->front->position += (uint32_t)strlen(*header) + 2;
      if (!is_line_end(*skip_space(compiler)))
        refuse(compiler, compiler->front->position, "expected the end of the line after #include");
      return;
    }
  }
  char list[256] = "";
  for (const char *const *header = headers; *header; header++)
    snprintf(list + strlen(list), sizeof list - strlen(list), " <%s>", *header);
  refuse(compiler, compiler->front->position,
         "a kernel may include only these, and must hold all else that it needs:%s", list);
}

static void read_directive(struct compiler *compiler) {
  compiler->front->position++;
  const struct token name = scan_line(compiler);
  if (spells(&name, "include"))
    read_include(compiler);
  else if (spells(&name, "define"))
    read_define(compiler);
  else if (name.kind != TOKEN_END)
    refuse(compiler, name.offset, "kernels have only #include and #define; leave this out, or write an if statement");
}

struct token scan_file(struct compiler *compiler) {
  for (const char *at = skip_space(compiler); *at; at = skip_space(compiler)) {
    if (is_line_end(*at)) {
      compiler->front->position++;
      compiler->front->line_started = false;
    } else if (*at == '#' && !compiler->front->line_started) {
      read_directive(compiler);
    } else {
      break;
    }
  }
  compiler->front->line_started = true;
  return scan_line(compiler);
}

void count_token(struct compiler *compiler, uint32_t offset) {
  if (++compiler->front->token_count > MAX_TOKENS)
    refuse_size(compiler, offset, "tokens once macros and calls are expanded", MAX_TOKENS, "write a loop");
}

struct token take(struct compiler *compiler) {
  const struct token taken = compiler->front->token;
  if (compiler->front->replaying) {
    count_token(compiler, taken.offset);
    compiler->front->token = compiler->front->replayed ? compiler->front->replayed->token : (struct token){.text = ""};
    compiler->front->replayed = compiler->front->replayed ? compiler->front->replayed->next : NULL;
    return taken;
  }
  if (compiler->front->recorded)
    compiler->front->recorded = append_token(compiler, compiler->front->recorded, taken);
  compiler->front->taken_end = compiler->front->position;
  compiler->front->token = scan_expanded(compiler);
  return taken;
}

void lex_start(struct compiler *compiler) {
  const char *source = compiler->file.source;
  if (starts_with(source, "\xff\xfe") || starts_with(source, "\xfe\xff"))
    refuse(compiler, 0, "the file is UTF-16; save it as UTF-8");
  if (strlen(source) < compiler->file.source_bytes)
    refuse(compiler, (uint32_t)strlen(source), "the file holds a zero byte; save it as UTF-8 text");
  for (const struct word *word = words; word->name; word++)
    intern(compiler, word->name, (unsigned)strlen(word->name))->word = word;
  take(compiler);
}

bool next_is(const struct compiler *compiler, const char *text) { return spells(&compiler->front->token, text); }

bool take_if(struct compiler *compiler, const char *text) {
  const bool found = next_is(compiler, text);
  if (found)
    take(compiler);
  return found;
}

void expect(struct compiler *compiler, const char *text) {
  if (take_if(compiler, text))
    return;
  char quoted[16];
  snprintf(quoted, sizeof quoted, "'%s'", text);
  refuse_next(compiler, quoted);
}

void refuse_next(struct compiler *compiler, const char *wanted) {
  const struct token *token = &compiler->front->token;
  const struct word *word = token->kind == TOKEN_NAME ? token->symbol->word : NULL;
  if (word && word->kind == WORD_REFUSED)
    refuse(compiler, token->offset, "kernels have no '%s'; %s", word->name, word->advice);
  if (next_is(compiler, ".") || next_is(compiler, "->"))
    refuse(compiler, token->offset, "kernels have no structures; use an array parameter for each member");
  if (next_is(compiler, "*") || next_is(compiler, "&"))
    refuse(compiler, token->offset, "kernels have no pointers; declare an array as in 'float a[n]', and write a[i]");
  if (token->kind == TOKEN_END)
    refuse(compiler, token->offset, "expected %s, but the file ends", wanted);
  /* A semicolon is missing from the line before, as a rule. */
  refuse(compiler, strcmp(wanted, "';'") ? token->offset : compiler->front->taken_end, "expected %s before '%.*s'",
         wanted, (int)token->length, token->text);
}
