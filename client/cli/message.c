#include "client/cli/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

void say(const char *format, ...) {
  char text[8192];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);

  fputs("gpuprim: ", stderr);
  for (const char *at = text, *end = text + strlen(text); at < end;) {
    wchar_t character;
    const size_t length = mbrtowc(&character, at, (size_t)(end - at), &(mbstate_t){0});
    if (length <= (size_t)(end - at) && (character == L'\n' || iswprint((wint_t)character))) {
      fwrite(at, 1, length, stderr);
      at += length;
    } else {
      fprintf(stderr, "\\x%02x", (unsigned char)*at++);
    }
  }
  fputc('\n', stderr);
}

/* The library ends a message with the request's ticket, which only a program can use. */
void say_last_error(void) {
  const char *message = gpuprim_last_error(), *ticket = strrchr(message, '(');
  int length = 0;
  if (ticket && ticket > message)
    sscanf(ticket, "(ticket %*[0-9]:%*[0-9])%n", &length);
  say("%.*s", length && !ticket[length] ? (int)(ticket - message) - 1 : (int)strlen(message), message);
}
