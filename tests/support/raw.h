/* A client that speaks the protocol with msgpack-c's own packer and unpacker, and nothing of ours. Messages are written
 * as JSON with ' for ", and a string "hex:0a0b" stands for binary. */
#ifndef GPUPRIM_TESTS_SUPPORT_RAW_H
#define GPUPRIM_TESTS_SUPPORT_RAW_H

#include "tests/support/daemon.h"

/* With NULL, to the shared daemon. raw_greet also says "hello", and takes the "welcome". */
int raw_connect(const struct test_daemon *daemon);
int raw_greet(const struct test_daemon *daemon);

/* The frame of a message, from malloc. */
char *raw_frame(const char *message, size_t *size_bytes);
void raw_send(int socket, const char *message);
void raw_send_bytes(int socket, const void *bytes, size_t size_bytes);

/* The next event as compact JSON, or "closed". The next call reuses the text. */
const char *raw_receive(int socket);

/* The descriptor that comes with the next event, which is left to be received. */
int raw_peek_descriptor(int socket);

/* The next event holds all of the `words`, which end with NULL. */
void raw_expect_all(int socket, const char *const *words);
#define raw_expect(socket, ...) raw_expect_all(socket, (const char *[]){__VA_ARGS__, NULL})

#endif
