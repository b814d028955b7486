/* The text that `gpuprim eval` is given, and messages that point into it. It is called a formula here, since an
 * expression is what the daemon runs in one pass. */
#ifndef GPUPRIM_CLI_FORMULA_SYNTAX_SOURCE_H
#define GPUPRIM_CLI_FORMULA_SYNTAX_SOURCE_H

#include <stdbool.h>
#include <stddef.h>

/* Some bytes of the formula. */
struct span {
  const char *at;
  int length;
};

/* For "%.*s". A message shows only the start of a long one. */
#define SPAN(span) ((span).length < 80 ? (span).length : 80), (span).at

struct span span_of(const char *text);
struct span span_from_to(struct span first, struct span last);
bool spans_match(struct span one, struct span other);
bool span_is(struct span span, const char *text);

/* Says what is wrong, and shows the line of `formula` with a caret under the span. */
void say_at(const char *formula, struct span span, const char *format, ...) __attribute__((format(printf, 3, 4)));
#define FAILURE_AT(...) (say_at(__VA_ARGS__), false)

/* Finds the known name that an unknown one is most likely a slip for. Start with only `typed` set. */
struct guess {
  struct span typed, best;
  int distance;
  char text[128];
};

void guess_consider(struct guess *guess, struct span known);

/* "; did you mean 'NAME'?", or nothing. */
const char *guess_text(struct guess *guess);

#endif
