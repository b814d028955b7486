#include "client/cli/formula/syntax/source.h"

#include "client/cli/common/message.h"

#include <ctype.h>
#include <stdarg.h>
#include <wchar.h>
#include <wctype.h>

enum { SHOWN_BYTES = 60 /* on each side of the caret */, LONGEST_GUESS = 32 };

struct span span_of(const char *text) {
  return (struct span){text, (int)strlen(text)};
}

struct span span_from_to(struct span first, struct span last) {
  return (struct span){first.at, (int)(last.at - first.at) + last.length};
}

bool spans_match(struct span one, struct span other) {
  return one.length == other.length && !memcmp(one.at, other.at, (size_t)one.length);
}

bool span_is(struct span span, const char *text) { return spans_match(span, span_of(text)); }

/* As write_as_text, but returns the columns that it took. */
static int show(const char *at, const char *end) {
  int columns = 0;
  while (at < end) {
    wchar_t character;
    const size_t length = mbrtowc(&character, at, (size_t)(end - at), &(mbstate_t){0});
    if (*at == '\t') {
      columns += fprintf(stderr, " ");
      at++;
    } else if (length <= (size_t)(end - at) && iswprint((wint_t)character)) {
      columns += wcwidth(character);
      at += fwrite(at, 1, length, stderr) ? length : 1;
    } else {
      fprintf(stderr, "\\x%02x", (unsigned char)*at++);
      columns += 4;
    }
  }
  return columns;
}

static const char *start_of_character(const char *at, const char *earliest) {
  while (at > earliest && (*at & 0xc0) == 0x80)
    at--;
  return at;
}

void say_at(const char *formula, struct span span, const char *format, ...) {
  char text[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  say("%s", text);

  const char *line = span.at, *const line_end = span.at + strcspn(span.at, "\r\n");
  while (line > formula && !strchr("\r\n", line[-1]))
    line--;
  const char *first = span.at - line > SHOWN_BYTES ? start_of_character(span.at - SHOWN_BYTES, line) : line;
  const char *last = line_end - span.at > SHOWN_BYTES ? start_of_character(span.at + SHOWN_BYTES, span.at) : line_end;
  const char *marked_end = span.at + span.length < last ? span.at + span.length : last;
  const char *margin = first == line ? "  " : "  ...";
  fputs(margin, stderr);
  const int before = (int)strlen(margin) + show(first, span.at);
  int marked = show(span.at, marked_end);
  show(marked_end, last);
  fprintf(stderr, "%s\n%*s^", last == line_end ? "" : "...", before, "");
  while (--marked > 0)
    fputc('~', stderr);
  fputc('\n', stderr);
}

static int least(int one, int other) { return one < other ? one : other; }

/* The fewest insertions, deletions, changes and swaps of neighbours that make one of the other, whatever the case. */
static int edit_distance(struct span one, struct span other) {
  int table[LONGEST_GUESS + 1][LONGEST_GUESS + 1] = {0};
  for (int i = 0; i <= one.length; i++)
    for (int j = 0; j <= other.length; j++) {
      if (!i || !j) {
        table[i][j] = i + j;
        continue;
      }
      const bool same = tolower((unsigned char)one.at[i - 1]) == tolower((unsigned char)other.at[j - 1]);
      table[i][j] = least(table[i - 1][j - 1] + !same, least(table[i - 1][j], table[i][j - 1]) + 1);
      if (i > 1 && j > 1 && one.at[i - 1] == other.at[j - 2] && one.at[i - 2] == other.at[j - 1])
        table[i][j] = least(table[i][j], table[i - 2][j - 2] + 1);
    }
  return table[one.length][other.length];
}

void guess_consider(struct guess *guess, struct span known) {
  if (guess->typed.length > LONGEST_GUESS || known.length > LONGEST_GUESS)
    return;
  const int distance = edit_distance(guess->typed, known);
  if (distance <= (guess->typed.length + 1) / 3 && (!guess->best.at || distance < guess->distance)) {
    guess->best = known;
    guess->distance = distance;
  }
}

const char *guess_text(struct guess *guess) {
  if (guess->best.at)
    snprintf(guess->text, sizeof guess->text, "; did you mean '%.*s'?", SPAN(guess->best));
  return guess->text;
}
