/* A formula's words and signs, as Python cuts them. */
#ifndef GPUPRIM_CLI_FORMULA_SYNTAX_TOKEN_H
#define GPUPRIM_CLI_FORMULA_SYNTAX_TOKEN_H

#include "client/cli/formula/syntax/source.h"

enum token_kind { TOKEN_END, TOKEN_NEW_LINE, TOKEN_NAME, TOKEN_NUMBER, TOKEN_STRING, TOKEN_SIGN };

struct token {
  enum token_kind kind;
  struct span span;
};

/* The first token at or after `at`. Between brackets, a new line is only white space. */
bool token_read(const char *formula, const char *at, bool in_brackets, struct token *token);

/* Whether a formula can use the text as a name. */
bool is_name(struct span text);

/* Whether it is one of Python's words that no name can be. */
bool is_reserved(struct span word);

#endif
