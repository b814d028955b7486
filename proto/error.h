/* How every module reports a failure: it fills the caller's `struct error` and returns the status. */
#ifndef GPUPRIM_PROTO_ERROR_H
#define GPUPRIM_PROTO_ERROR_H

#include <gpuprim/types.h>
#include <stdbool.h>

struct error {
  gpuprim_status status;
  char message[1024]; /* names the cause, in lower case with no full stop; valid UTF-8 with no control characters but
                         line feeds */
};

#ifdef __cplusplus
extern "C" {
#endif

/* Replaces control characters and what is not UTF-8. Returns whether there were none. */
bool make_printable(char *text, bool keep_lines);

/* Formats the message, whose arguments may hold a client's bytes or the message that is already there. */
void error_set(struct error *error, gpuprim_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

#ifdef __cplusplus
}
#endif

/* Sets the error and is its status. A macro, so that analysers see that the result is not GPUPRIM_OK. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), (status))

/* Returns from the calling function unless `call` gives GPUPRIM_OK. */
#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    const gpuprim_status tried = (call);                                                                               \
    if (tried != GPUPRIM_OK)                                                                                           \
      return tried;                                                                                                    \
  } while (0)

#endif
