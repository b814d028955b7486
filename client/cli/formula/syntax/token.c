#include "client/cli/formula/syntax/token.h"

#include <string.h>

/* What word processors, web pages and other languages put in place of Python's signs. */
static const struct mistaken {
  const char *text, *cause;
} mistakens[] = {
#define QUOTE "this is a typographic quote, which the shell does not know either: write '"
#define DASH "this is a typographic dash or minus sign: write -"
#define SPACE "this is a special kind of space: write a plain one"
#define UNSEEN "there is an invisible character here: remove it"
#define TIMES "write * for a product"
    {"\u2018", QUOTE},
    {"\u2019", QUOTE},
    {"\u201c", QUOTE},
    {"\u201d", QUOTE},
    {"\u201e", QUOTE},
    {"\u00b4", QUOTE},
    {"\u2212", DASH},
    {"\u2010", DASH},
    {"\u2011", DASH},
    {"\u2013", DASH},
    {"\u2014", DASH},
    {"\u00a0", SPACE},
    {"\u2009", SPACE},
    {"\u202f", SPACE},
    {"\u3000", SPACE},
    {"\u200b", UNSEEN},
    {"\u00ad", UNSEEN},
    {"\ufeff", UNSEEN},
    {"\u00d7", TIMES},
    {"\u00b7", TIMES},
    {"\u22c5", TIMES},
    {"\u2217", TIMES},
    {"\u00f7", "write / for a quotient"},
    {"\u2264", "write <="},
    {"\u2265", "write >="},
    {"\u2260", "write !="},
    {"\u00b2", "write ** 2"},
    {"\u00b3", "write ** 3"},
    {"\u2026", "write three points"},
    {"\uff08", "write a plain ("},
    {"\uff09", "write a plain )"},
    {"\uff0c", "write a plain comma"},
    {"&&", "write & between conditions, and put each in parentheses"},
    {"||", "write | between conditions, and put each in parentheses"},
    {"<>", "write != for 'is not equal'"},
    {"=>", "write >="},
    {"=<", "write <="},
    {"?", "write a choice as where(condition, a, b)"},
    {"$", "the shell puts no variables between single quotes: use a name, and give it as NAME=$VARIABLE"},
};

static const char *const signs[] = {"...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+",
                                    "-",   "*",  "/",  "%",  "@",  "&",  "|",  "^",  "~",  "<",
                                    ">",   "=",  "(",  ")",  "[",  "]",  ",",  ":",  ";",  "."};

static bool starts_with(const char *at, const char *text) { return !strncmp(at, text, strlen(text)); }

static const struct mistaken *mistaken_at(const char *at) {
  for (size_t i = 0; i < sizeof mistakens / sizeof *mistakens; i++)
    if (starts_with(at, mistakens[i].text))
      return &mistakens[i];
  return NULL;
}

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/* The letters of other alphabets count, whatever the locale. */
static bool is_in_name(const char *at) {
  const int lower = *at | 0x20;
  return *at & 0x80 ? !mistaken_at(at) : (lower >= 'a' && lower <= 'z') || *at == '_' || is_digit(*at);
}

static const char *end_of_name(const char *at) {
  while (is_in_name(at))
    at++;
  return at;
}

/* Letters that follow at once are taken too, so that 2x is one mistake. */
static const char *end_of_number(const char *start) {
  const bool hexadecimal = start[0] == '0' && (start[1] | 0x20) == 'x';
  const char *at = start + 1;
  while (is_in_name(at) || *at == '.' || ((*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e' && !hexadecimal))
    at++;
  return at;
}

static const char *skip_space(const char *at, bool in_brackets) {
  for (;;) {
    at += strspn(at, in_brackets ? " \t\f\r\n" : " \t\f");
    if (*at == '#')
      at += strcspn(at, "\r\n");
    else if (*at == '\\' && (at[1] == '\r' || at[1] == '\n'))
      at += 2 + starts_with(at + 1, "\r\n");
    else
      return at;
  }
}

static bool found(struct token *token, enum token_kind kind, const char *at, const char *end) {
  *token = (struct token){kind, {at, (int)(end - at)}};
  return true;
}

bool token_read(const char *formula, const char *at, bool in_brackets, struct token *token) {
  at = skip_space(at, in_brackets);
  const struct mistaken *mistaken = mistaken_at(at);
  if (mistaken)
    return FAILURE_AT(formula, ((struct span){at, (int)strlen(mistaken->text)}), "%s", mistaken->cause);
  if (!*at)
    return found(token, TOKEN_END, at, at);
  if (*at == '\r' || *at == '\n')
    return found(token, TOKEN_NEW_LINE, at, at + 1);
  if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
    return found(token, TOKEN_NUMBER, at, end_of_number(at));
  if (is_in_name(at))
    return found(token, TOKEN_NAME, at, end_of_name(at));
  const struct span here = {at, 1};
  if (*at == '\'' || *at == '"') {
    const char *end = at + 1 + strcspn(at + 1, (char[]){*at, '\r', '\n', '\0'});
    return *end == *at ? found(token, TOKEN_STRING, at, end + 1)
                       : FAILURE_AT(formula, here, "this quote is never closed");
  }
  for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
    if (starts_with(at, signs[i]))
      return found(token, TOKEN_SIGN, at, at + strlen(signs[i]));
  if (*at == '!')
    return FAILURE_AT(formula, here, "write ~ for 'not', and put the condition in parentheses");
  return FAILURE_AT(formula, here, "'%c' has no meaning in an expression", *at);
}

bool is_reserved(struct span word) {
  static const char *const words[] = {"and", "or",     "not",    "if",   "else",  "for", "in",
                                      "is",  "import", "lambda", "True", "False", "None"};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++)
    if (span_is(word, words[i]))
      return true;
  return false;
}

bool is_name(struct span text) {
  return text.length && !is_digit(*text.at) && end_of_name(text.at) == text.at + text.length && !is_reserved(text);
}
