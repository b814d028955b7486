/* msgpack-c's parser, with callbacks that list the values in one fixed array. Its ready-made unpacker allocates
 * whatever count a header declares, so that five bytes can ask for 128 GiB. */
#ifndef GPUPRIM_PROTO_TOKENS_H
#define GPUPRIM_PROTO_TOKENS_H

#include "proto/error.h"
#include "proto/layout.h"
#include "proto/limits.h"

enum token_kind {
  TOKEN_NIL,
  TOKEN_FLAG,
  TOKEN_UNSIGNED,
  TOKEN_NEGATIVE,
  TOKEN_FLOAT,
  TOKEN_TEXT,
  TOKEN_BINARY,
  TOKEN_ARRAY, /* its items follow */
  TOKEN_MAP,   /* its keys and values follow in turn */
};

struct token {
  uint16_t kind;
  uint16_t span; /* how many tokens it takes, with all that it holds */
  uint32_t size; /* in bytes, items or keys */
  union {
    uint64_t u;
    int64_t i;
    double f;
    const char *data;
  };
};

struct tokens {
  struct token list[4096];
  /* The decoder's: those of the message's views. */
  uint32_t layout_count;
  struct layout layouts[LIMIT_LAYOUTS];
};

/* The bytes must be exactly one msgpack value. */
gpuprim_status tokens_read(const char *data, size_t size_bytes, struct tokens *tokens, struct error *error);

#endif
