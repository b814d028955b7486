/* The table of messages as data, for the encoder and the decoder. */
#ifndef GPUPRIM_PROTO_SCHEMA_H
#define GPUPRIM_PROTO_SCHEMA_H

#include "proto/messages.h"

enum form {
  FORM_U32,
  FORM_U64,
  FORM_I64,
  FORM_FLAG,
  FORM_TEXT,
  FORM_BINARY,
  FORM_WORD, /* an enumerator, by its name */
  FORM_SCALAR,
  FORM_ARGUMENT,
  FORM_TUPLE, /* a record of u32, u64 and words, as the array of its values */
  FORM_MAP,
  FORM_LIST, /* a WIRE_LIST */
};

struct key {
  wire_text name;
  const struct schema *schema;
  uint32_t offset;
  bool needed;
};

struct schema {
  enum form form;
  uint32_t size_bytes;
  uint32_t count; /* of words or keys, or a list's capacity */
  union {
    const wire_text *words;
    const struct key *keys;
    const struct schema *item;
  };
  uint32_t needed_count;                /* of a record's keys */
  uint32_t (*sent)(const void *record); /* a bit for each key that is needed or not zero */
};

struct message_schema {
  wire_text name;
  struct schema body;
};

enum { LIST_ITEMS_OFFSET = offsetof(wire_sizes, items) };

extern const struct schema schema_view, schema_request_header, schema_event_header;
extern const struct message_schema message_schemas[MESSAGE_KINDS];

static inline bool is_event(enum message_kind kind) { return kind >= MESSAGE_WELCOME; }

#endif
