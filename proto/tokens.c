#include "proto/tokens.h"

#include <msgpack.h>
#include <msgpack/unpack_define.h>

struct cursor {
  struct token *next, *end;
};
typedef struct token *token_pointer;

static inline int add(struct cursor *cursor, struct token token, token_pointer *added) {
  if (cursor->next == cursor->end)
    return MSGPACK_UNPACK_NOMEM_ERROR;
  token.span = 1;
  *added = cursor->next++;
  **added = token;
  return 0;
}

static inline int extend(const struct cursor *cursor, const token_pointer *container) {
  (*container)->span = (uint16_t)(cursor->next - *container);
  return 0;
}

#define ADD(cursor, added, ...) add(cursor, (struct token){__VA_ARGS__}, added)
#define on_uint64(cursor, value, added) ADD(cursor, added, TOKEN_UNSIGNED, .u = (value))
#define on_uint32 on_uint64
#define on_uint16 on_uint64
#define on_uint8 on_uint64
#define on_int64(cursor, value, added) ADD(cursor, added, (value) < 0 ? TOKEN_NEGATIVE : TOKEN_UNSIGNED, .i = (value))
#define on_int32 on_int64
#define on_int16 on_int64
#define on_int8 on_int64
#define on_double(cursor, value, added) ADD(cursor, added, TOKEN_FLOAT, .f = (value))
#define on_float on_double
#define on_nil(cursor, added) ADD(cursor, added, TOKEN_NIL, .u = 0)
#define on_true(cursor, added) ADD(cursor, added, TOKEN_FLAG, .u = 1)
#define on_false(cursor, added) ADD(cursor, added, TOKEN_FLAG, .u = 0)
#define on_str(cursor, base, at, bytes, added)                                                                         \
  ADD(cursor, added, TOKEN_TEXT, .size = (bytes), .data = (bytes) ? (at) : "")
#define on_bin(cursor, base, at, bytes, added)                                                                         \
  ADD(cursor, added, TOKEN_BINARY, .size = (bytes), .data = (bytes) ? (at) : "")
#define on_ext(cursor, base, at, bytes, added) MSGPACK_UNPACK_PARSE_ERROR
#define on_array(cursor, count, added) ADD(cursor, added, TOKEN_ARRAY, .size = (count))
#define on_map(cursor, count, added) ADD(cursor, added, TOKEN_MAP, .size = (count))
#define on_array_item(cursor, array, item) extend(cursor, array)
#define on_map_item(cursor, map, key, value) extend(cursor, map)
#define on_root(cursor) NULL

#define msgpack_unpack_struct(name) struct parser##name
#define msgpack_unpack_func(result, name) static inline result parser##name
#define msgpack_unpack_callback(name) on##name
#define msgpack_unpack_object token_pointer
#define msgpack_unpack_user struct cursor
#include <msgpack/unpack_template.h>

gpuprim_status tokens_read(const char *data, size_t size_bytes, struct tokens *tokens, struct error *error) {
  enum { CAPACITY = sizeof tokens->list / sizeof *tokens->list };
  if (!size_bytes)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "the frame is empty");
  struct parser_context parser;
  parser_init(&parser);
  parser.user = (struct cursor){tokens->list, tokens->list + CAPACITY};
  size_t used = 0;
  const int result = parser_execute(&parser, data, size_bytes, &used);
  if (result == MSGPACK_UNPACK_NOMEM_ERROR)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "the message has more than %d values or %d levels", CAPACITY,
                MSGPACK_EMBED_STACK_SIZE);
  if (result < 0)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "byte %zu of the message is not msgpack, or is an extension", used);
  if (result == 0)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "the frame ends before its message does");
  if (used < size_bytes)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "the frame goes on for %zu bytes after its message", size_bytes - used);
  return GPUPRIM_OK;
}
