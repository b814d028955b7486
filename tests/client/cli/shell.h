/* Runs programs as a user does: from bash, in an empty folder of the test's own, with the product's on the PATH. */
#ifndef GPUPRIM_TESTS_CLIENT_CLI_SHELL_H
#define GPUPRIM_TESTS_CLIENT_CLI_SHELL_H

#include "tests/support/daemon.h"

#define SHELL_SUITE(name) TestSuite(name, .init = shell_enter, .fini = shell_leave, .timeout = 120)

struct outcome {
  int status;
  const char *out, *err; /* valid until the next script */
};

void shell_enter(void);
void shell_leave(void);

/* Runs a script under `set -e -o pipefail`. $BIN is the folder of the product's programs, and `await COMMAND` repeats
 * a command until it succeeds. */
struct outcome shell(const char *script);

/* The script succeeds and prints `expected`, in which a space may stand for a line feed and the last is left out. */
void expect_output(const char *script, const char *expected);

/* The script exits with `status`, prints nothing, and says something that holds `words`. */
void expect_error(const char *script, int status, const char *words);

void write_file(const char *path, const void *bytes, size_t size_bytes);
void write_text(const char *path, const char *text);

/* With a NUL after its bytes, for the caller to free. `size_bytes` may be NULL. */
char *read_file(const char *path, size_t *size_bytes);

#endif
