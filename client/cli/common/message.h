/* What the command line says on stderr. A function that returns false has already said why. */
#ifndef GPUPRIM_CLI_MESSAGE_H
#define GPUPRIM_CLI_MESSAGE_H

#include <errno.h>
#include <gpuprim/gpuprim.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

/* Escapes the bytes that a terminal would not show as text. */
void write_as_text(const char *text, FILE *file);

/* Prints one message, whose arguments may hold any bytes. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each says why and is false. Macros, so that analysers see that. */
#define FAILURE(...) (say(__VA_ARGS__), false)
#define SYSTEM_FAILURE(action, name) FAILURE("cannot %s %s: %s", action, name, strerror(errno))

/* How much of gpuprim_last_error() a person needs. */
int last_error_length(void);

/* Says why the library's last call failed. */
void say_last_error(void);

/* Whether a call of the library succeeded. */
static inline bool succeeded(gpuprim_status status) {
  if (status != GPUPRIM_OK)
    say_last_error();
  return status == GPUPRIM_OK;
}

#endif
