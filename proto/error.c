#include "proto/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The length of the printable UTF-8 character at `text`, or 0. */
static size_t printable_length(const unsigned char *text) {
  if (text[0] < 0x80)
    return text[0] >= ' ' && text[0] != 0x7f;
  static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
  if (text[0] < 0xc0 || text[0] >= 0xf8)
    return 0;
  const size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
  uint32_t code = text[0] & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

bool make_printable(char *text, bool keep_lines) {
  bool was = true;
  for (char *at = text; *at;) {
    const size_t length = *at == '\n' ? keep_lines : printable_length((const unsigned char *)at);
    if (!length)
      *at = *at == '\t' || *at == '\n' ? ' ' : '?';
    was &= length > 0;
    at += length ? length : 1;
  }
  return was;
}

void error_set(struct error *error, gpuprim_status status, const char *format, ...) {
  char text[sizeof error->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  make_printable(text, true); /* messages quote clients, and end up in terminals, logs and msgpack strings */
  error->status = status;
  memcpy(error->message, text, strlen(text) + 1);
}
