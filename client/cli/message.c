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
