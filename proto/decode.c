#include "proto/frame.h"
#include "proto/schema.h"

#include <string.h>

/* The arguments for a "%.*s" that quotes a token. */
#define QUOTE(token) (int)((token)->size < 64 ? (token)->size : 64), (token)->data

static const struct token *after(const struct token *token) { return token + token->span; }

/* Names are a few bytes long, and a call of memcmp would cost more than the loop. */
static inline bool spells(const struct token *token, wire_text name) {
  if (token->size != name.size || !name.data)
    return false;
  for (size_t i = 0; i < name.size; i++)
    if (token->data[i] != name.data[i])
      return false;
  return true;
}

static __attribute__((cold)) gpuprim_status wrong(const char *key, const char *expected, struct error *error) {
  return FAIL(error, GPUPRIM_INVALID, "\"%s\" must be %s", key, expected);
}

static gpuprim_status decode_scalar(const struct token *token, const char *key, wire_scalar *to, struct error *error) {
  static const gpuprim_class classes[] = {[TOKEN_FLAG] = GPUPRIM_UNSIGNED,
                                          [TOKEN_UNSIGNED] = GPUPRIM_UNSIGNED,
                                          [TOKEN_NEGATIVE] = GPUPRIM_SIGNED,
                                          [TOKEN_FLOAT] = GPUPRIM_FLOATING};
  if (token->kind > TOKEN_FLOAT)
    return wrong(key, "a number", error);
  *to = (wire_scalar){classes[token->kind], .as.u = token->u};
  return GPUPRIM_OK;
}

static inline gpuprim_status decode_word(const struct token *token, const struct schema *schema, const char *key,
                                         unsigned *to, struct error *error) {
  if (token->kind != TOKEN_TEXT)
    return wrong(key, "a string", error);
  for (unsigned i = 0; i < schema->count; i++)
    if (spells(token, schema->words[i])) {
      *to = i;
      return GPUPRIM_OK;
    }
  return FAIL(error, GPUPRIM_UNSUPPORTED, "unknown %s \"%.*s\"", key, QUOTE(token));
}

struct record {
  const struct schema *schema;
  char *memory;
  uint32_t seen, needed_count;
};

static gpuprim_status decode_map(struct tokens *scratch, const struct token *map, const char *name,
                                 struct record *records, size_t record_count, struct error *error);

/* A view's values are most of a request, so their forms are inlined there. */
static inline __attribute__((always_inline)) gpuprim_status
decode_simple(const struct token *token, const struct schema *schema, const char *key, void *to, struct error *error) {
  if (schema->form == FORM_WORD)
    return decode_word(token, schema, key, to, error);
  if (schema->form == FORM_U64) {
    if (token->kind != TOKEN_UNSIGNED)
      return wrong(key, "an integer that is not negative", error);
    *(uint64_t *)to = token->u;
  } else {
    if (token->kind != TOKEN_UNSIGNED || token->u > UINT32_MAX)
      return wrong(key, "an integer from 0 to 2^32 - 1", error);
    *(uint32_t *)to = (uint32_t)token->u;
  }
  return GPUPRIM_OK;
}

static __attribute__((noinline)) gpuprim_status decode_layout(struct tokens *scratch, const struct token *shape,
                                                              const char *key, wire_view *view, struct error *error) {
  const struct token *strides = after(shape);
  if (shape->kind != TOKEN_ARRAY || strides->kind != TOKEN_ARRAY || shape->size != strides->size)
    return wrong(key, "a view with an array of extents, and one of as many strides", error);
  if (shape->size > LAYOUT_RANK)
    return FAIL(error, GPUPRIM_LIMIT, "\"%s\" has %u dimensions, and the limit is %d", key, shape->size, LAYOUT_RANK);
  if (scratch->layout_count == LIMIT_LAYOUTS)
    return FAIL(error, GPUPRIM_LIMIT, "a message may have %d views with strides", LIMIT_LAYOUTS);
  struct layout *layout = &scratch->layouts[scratch->layout_count++];
  for (layout->rank = 0; layout->rank < shape->size; layout->rank++) {
    const struct token *extent = shape + 1 + layout->rank, *stride = strides + 1 + layout->rank;
    if (extent->kind != TOKEN_UNSIGNED)
      return wrong(key, "a view whose extents are integers that are not negative", error);
    if (stride->kind != (stride->i < 0 ? TOKEN_NEGATIVE : TOKEN_UNSIGNED))
      return wrong(key, "a view whose strides are signed 64-bit integers", error);
    layout->shape[layout->rank] = extent->u;
    layout->strides[layout->rank] = stride->i;
  }
  view->layout = layout;
  view->count = layout_count(layout);
  return GPUPRIM_OK;
}

static gpuprim_status decode(struct tokens *scratch, const struct token *token, const struct schema *schema,
                             const char *key, void *to, struct error *error) {
  const struct token *item = token + 1;
  switch (schema->form) {
  case FORM_U32:
  case FORM_U64:
  case FORM_WORD:
    return decode_simple(token, schema, key, to, error);
  case FORM_I64:
    if (token->kind != (token->i < 0 ? TOKEN_NEGATIVE : TOKEN_UNSIGNED))
      return wrong(key, "a signed 64-bit integer", error);
    *(int64_t *)to = token->i;
    break;
  case FORM_FLAG:
    if (token->kind != TOKEN_FLAG)
      return wrong(key, "true or false", error);
    *(bool *)to = token->u;
    break;
  case FORM_TEXT:
  case FORM_BINARY:
    if (token->kind != (schema->form == FORM_TEXT ? TOKEN_TEXT : TOKEN_BINARY))
      return wrong(key, schema->form == FORM_TEXT ? "a string" : "binary", error);
    *(wire_text *)to = (wire_text){token->data, token->size};
    break;
  case FORM_SCALAR:
    return decode_scalar(token, key, to, error);
  case FORM_ARGUMENT:
    if (token->kind == TOKEN_ARRAY)
      return decode(scratch, token, &schema_view, key, &((wire_argument *)to)->view, error);
    return decode_scalar(token, "an argument", &((wire_argument *)to)->scalar, error);
  case FORM_TUPLE: {
    const bool strided = token->size == schema->count + 1;
    if (token->kind != TOKEN_ARRAY || token->size != schema->count + strided)
      return wrong(key, "a view: [buffer, type, offset, count], or [buffer, type, offset, shape, strides]", error);
    for (const struct key *part = schema->keys; part < schema->keys + schema->count - strided; part++, item++)
      TRY(decode_simple(item, part->schema, part->name.data, (char *)to + part->offset, error));
    return strided ? decode_layout(scratch, item, key, to, error) : GPUPRIM_OK;
  }
  case FORM_MAP:
    if (token->kind != TOKEN_MAP)
      return wrong(key, "a map", error);
    return decode_map(scratch, token, key, &(struct record){schema, to, .seen = 0}, 1, error);
  case FORM_LIST:
    if (token->kind != TOKEN_ARRAY)
      return wrong(key, "an array", error);
    if (token->size > schema->count)
      return FAIL(error, GPUPRIM_LIMIT, "\"%s\" has %u items, and the limit is %u", key, token->size, schema->count);
    for (size_t i = 0; i < token->size; i++, item = after(item))
      TRY(decode(scratch, item, schema->item, key, (char *)to + LIST_ITEMS_OFFSET + i * schema->item->size_bytes,
                 error));
    *(uint64_t *)to = token->size;
    break;
  }
  return GPUPRIM_OK;
}

static gpuprim_status decode_entry(struct tokens *scratch, const struct token *name, const char *owner,
                                   struct record *records, size_t record_count, struct error *error) {
  if (name->kind != TOKEN_TEXT)
    return FAIL(error, GPUPRIM_INVALID, "a key of \"%s\" is not a string", owner);
  for (struct record *record = records; record < records + record_count; record++)
    for (uint32_t i = 0; i < record->schema->count; i++) {
      const struct key *key = &record->schema->keys[i];
      if (!spells(name, key->name))
        continue;
      if (record->seen >> i & 1)
        return FAIL(error, GPUPRIM_INVALID, "\"%s\" has the key \"%s\" twice", owner, key->name.data);
      record->seen |= 1U << i;
      record->needed_count += key->needed;
      return decode(scratch, name + 1, key->schema, key->name.data, record->memory + key->offset, error);
    }
  return FAIL(error, GPUPRIM_UNSUPPORTED, "\"%s\" has no key \"%.*s\"", owner, QUOTE(name));
}

/* Spreads the map's entries over the records. It reports the first that is wrong, and still takes the others. */
static gpuprim_status decode_map(struct tokens *scratch, const struct token *map, const char *name,
                                 struct record *records, size_t record_count, struct error *error) {
  gpuprim_status status = GPUPRIM_OK;
  struct error later;
  for (const struct token *key = map + 1; key < after(map); key = after(after(key))) {
    const gpuprim_status entry = decode_entry(scratch, key, name, records, record_count, status ? &later : error);
    status = status ? status : entry;
  }
  TRY(status);
  for (const struct record *record = records; record < records + record_count; record++)
    for (uint32_t i = 0; record->needed_count < record->schema->needed_count; i++)
      if (record->schema->keys[i].needed && !(record->seen >> i & 1))
        return FAIL(error, GPUPRIM_INVALID, "\"%s\" needs the key \"%s\"", name, record->schema->keys[i].name.data);
  return GPUPRIM_OK;
}

/* A refusal goes to the message's stream, so that much of a wrong message must be right. */
static gpuprim_status find_stream(const struct token *map, uint32_t *stream, struct error *error) {
  const struct key *wanted = schema_request_header.keys;
  for (const struct token *key = map + 1; key < after(map); key = after(after(key)))
    if (key->kind == TOKEN_TEXT && spells(key, wanted->name))
      return decode_simple(key + 1, wanted->schema, wanted->name.data, stream, error)
                 ? error->status = GPUPRIM_PROTOCOL_ERROR
                 : GPUPRIM_OK;
  return GPUPRIM_OK;
}

gpuprim_status frame_decode(const char *frame, size_t size_bytes, enum direction direction, struct tokens *scratch,
                            struct message *message, struct error *error) {
  TRY(tokens_read(frame + FRAME_PREFIX_BYTES, size_bytes - FRAME_PREFIX_BYTES, scratch, error));
  scratch->layout_count = 0;
  const struct token *pair = scratch->list, *name = pair + 1, *map = pair + 2;
  if (pair->kind != TOKEN_ARRAY || pair->size != 2 || name->kind != TOKEN_TEXT || map->kind != TOKEN_MAP)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "a message must be an array of a name and a map");

  enum message_kind kind = direction == TO_DAEMON ? MESSAGE_HELLO : MESSAGE_WELCOME;
  const enum message_kind end = direction == TO_DAEMON ? MESSAGE_WELCOME : MESSAGE_KINDS;
  while (kind < end && !spells(name, message_schemas[kind].name))
    kind++;
  message->header = (struct header){.kind = kind < end ? kind : MESSAGE_UNKNOWN};
  gpuprim_status status;
  if (kind < end) {
    struct record records[] = {
        {&message_schemas[kind].body, (char *)&message->body, .seen = 0},
        {is_event(kind) ? &schema_event_header : &schema_request_header, (char *)&message->header, .seen = 0}};
    memset(&message->body, 0, records[0].schema->size_bytes);
    status = decode_map(scratch, map, message_name(kind), records, 2, error);
    message->keys = records[0].seen;
  } else {
    status = FAIL(error, GPUPRIM_UNSUPPORTED, "unknown message \"%.*s\"", QUOTE(name));
  }
  if (status)
    TRY(find_stream(map, &message->header.stream, error));
  return status;
}
