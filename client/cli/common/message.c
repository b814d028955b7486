#include "client/cli/common/message.h"

#include <stdarg.h>
#include <wchar.h>
#include <wctype.h>

void write_as_text(const char *text, FILE *file) {
  for (const char *at = text, *end = text + strlen(text); at < end;) {
    wchar_t character;
    const size_t length = mbrtowc(&character, at, (size_t)(end - at), &(mbstate_t){0});
    if (length <= (size_t)(end - at) && (character == L'\n' || iswprint((wint_t)character))) {
      fwrite(at, 1, length, file);
      at += length;
    } else {
      fprintf(file, "\\x%02x", (unsigned char)*at++);
    }
  }
}

void say(const char *format, ...) {
  char text[8192];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);

  fputs("gpuprim: ", stderr);
  write_as_text(text, stderr);
  fputc('\n', stderr);
}

/* The library ends a message with the request's ticket, which only a program can use. */
int last_error_length(void) {
  const char *message = gpuprim_last_error(), *ticket = strrchr(message, '(');
  int length = 0;
  if (ticket && ticket > message)
    sscanf(ticket, "(ticket %*[0-9]:%*[0-9])%n", &length);
  return length && !ticket[length] ? (int)(ticket - message) - 1 : (int)strlen(message);
}

void say_last_error(void) { say("%.*s", last_error_length(), gpuprim_last_error()); }
