#include "proto/frame.h"
#include "proto/schema.h"

#include <arpa/inet.h>
#include <msgpack.h>

/* The first failure sticks, so that no single step has to be checked. */
struct writer {
  char *at, *end; /* the room that `to` has, within the limit */
  struct bytes *to;
  size_t before; /* what that held */
  gpuprim_status status;
  const char *wrong_key;
};

static __attribute__((noinline)) bool make_room(struct writer *writer, size_t size) {
  struct bytes *to = writer->to;
  if (writer->at)
    to->end = (size_t)(writer->at - to->data);
  const size_t allowed = FRAME_PREFIX_BYTES + LIMIT_FRAME_BYTES - (bytes_size(to) - writer->before);
  if (size > allowed || !bytes_reserve(to, size)) {
    writer->status = size > allowed ? GPUPRIM_LIMIT : GPUPRIM_OUT_OF_MEMORY;
    writer->at = writer->end = NULL;
    return false;
  }
  writer->at = to->data + to->end;
  writer->end = writer->at + (to->capacity - to->end < allowed ? to->capacity - to->end : allowed);
  return true;
}

static inline int append(void *context, const char *data, size_t size) {
  struct writer *writer = context;
  if (size && (size <= (size_t)(writer->end - writer->at) || make_room(writer, size))) {
    char *at = writer->at;
    writer->at += size;
    memcpy(at, data, size);
  }
  return 0;
}

/* A packer that is made at each use lets the compiler see which callback it has. */
#define PACK(writer, what, ...) msgpack_pack_##what(&(msgpack_packer){writer, append}, __VA_ARGS__)

static void refuse(struct writer *writer, const char *key) {
  writer->status = GPUPRIM_INVALID;
  writer->wrong_key = key;
}

static __attribute__((flatten)) void encode_text(struct writer *writer, wire_text text) {
  PACK(writer, str_with_body, text.data, text.size);
}

static void encode_scalar(struct writer *writer, const char *key, const wire_scalar *scalar) {
  if (scalar->kind == GPUPRIM_NO_CLASS)
    msgpack_pack_nil(&(msgpack_packer){writer, append});
  else if (scalar->kind == GPUPRIM_SIGNED)
    PACK(writer, int64, scalar->as.i);
  else if (scalar->kind == GPUPRIM_UNSIGNED || scalar->kind == GPUPRIM_LOGICAL)
    PACK(writer, uint64, scalar->as.u);
  else if (scalar->kind == GPUPRIM_FLOATING)
    PACK(writer, double, scalar->as.f);
  else
    refuse(writer, key);
}

static void encode(struct writer *writer, const struct schema *schema, const char *key, const void *value);

static void encode_entries(struct writer *writer, const struct schema *schema, const char *record, uint32_t sent) {
  for (; sent; sent &= sent - 1) {
    const struct key *key = &schema->keys[__builtin_ctz(sent)];
    encode_text(writer, key->name);
    encode(writer, key->schema, key->name.data, record + key->offset);
  }
}

static __attribute__((noinline)) void encode_layout(struct writer *writer, const struct layout *layout) {
  PACK(writer, array, layout->rank);
  for (uint32_t i = 0; i < layout->rank; i++)
    PACK(writer, uint64, layout->shape[i]);
  PACK(writer, array, layout->rank);
  for (uint32_t i = 0; i < layout->rank; i++)
    PACK(writer, int64, layout->strides[i]);
}

static void encode_word(struct writer *writer, const struct schema *schema, const char *key, unsigned word) {
  word < schema->count && schema->words[word].data ? encode_text(writer, schema->words[word]) : refuse(writer, key);
}

/* The only tuple, and most of a small request. */
static __attribute__((flatten, noinline)) void encode_view(struct writer *writer, const wire_view *view) {
  const struct key *type = &schema_view.keys[1];
  PACK(writer, array, view->layout ? 5 : 4);
  PACK(writer, uint32, view->buffer);
  encode_word(writer, type->schema, type->name.data, view->type);
  PACK(writer, uint64, view->offset);
  view->layout ? encode_layout(writer, view->layout) : (void)PACK(writer, uint64, view->count);
}

static void encode(struct writer *writer, const struct schema *schema, const char *key, const void *value) {
  const wire_text *text = value;
  const wire_argument *argument = value;
  switch (schema->form) {
  case FORM_U32:
    PACK(writer, uint32, *(const uint32_t *)value);
    break;
  case FORM_U64:
    PACK(writer, uint64, *(const uint64_t *)value);
    break;
  case FORM_I64:
    PACK(writer, int64, *(const int64_t *)value);
    break;
  case FORM_FLAG:
    (*(const bool *)value ? msgpack_pack_true : msgpack_pack_false)(&(msgpack_packer){writer, append});
    break;
  case FORM_TEXT:
    encode_text(writer, *text);
    break;
  case FORM_BINARY:
    PACK(writer, bin_with_body, text->data, text->size);
    break;
  case FORM_WORD:
    encode_word(writer, schema, key, *(const unsigned *)value);
    break;
  case FORM_SCALAR:
    encode_scalar(writer, key, value);
    break;
  case FORM_ARGUMENT:
    argument->view.buffer ? encode_view(writer, &argument->view) : encode_scalar(writer, key, &argument->scalar);
    break;
  case FORM_TUPLE:
    encode_view(writer, value);
    break;
  case FORM_MAP:
    PACK(writer, map, (size_t)__builtin_popcount(schema->sent(value)));
    encode_entries(writer, schema, value, schema->sent(value));
    break;
  case FORM_LIST:
    PACK(writer, array, *(const uint64_t *)value);
    for (size_t i = 0; i < *(const uint64_t *)value; i++)
      encode(writer, schema->item, key, (const char *)value + LIST_ITEMS_OFFSET + i * schema->item->size_bytes);
    break;
  }
}

gpuprim_status frame_encode(struct bytes *to, const struct header *header, const void *body, struct error *error) {
  const struct message_schema *message = &message_schemas[header->kind];
  const struct schema *common = is_event(header->kind) ? &schema_event_header : &schema_request_header;
  const size_t before = bytes_size(to);
  struct writer writer = {.to = to, .before = before};
  const uint32_t in_header = common->sent(header), in_body = body ? message->body.sent(body) : 0;
  uint32_t length = 0;
  append(&writer, (const char *)&length, sizeof length);
  PACK(&writer, array, 2);
  encode_text(&writer, message->name);
  PACK(&writer, map, (size_t)__builtin_popcountll((uint64_t)in_header << 32 | in_body));
  encode_entries(&writer, common, (const char *)header, in_header);
  encode_entries(&writer, &message->body, body, in_body);

  if (!writer.status) {
    to->end = (size_t)(writer.at - to->data);
    length = htonl((uint32_t)(bytes_size(to) - before - FRAME_PREFIX_BYTES));
    memcpy(to->data + to->start + before, &length, sizeof length);
    return GPUPRIM_OK;
  }
  to->end = to->start + before;
  if (writer.status == GPUPRIM_INVALID)
    return FAIL(error, GPUPRIM_INVALID, "\"%s\" has a value that its enum does not", writer.wrong_key);
  if (writer.status == GPUPRIM_LIMIT)
    return FAIL(error, GPUPRIM_LIMIT, "the message \"%s\" passes the limit of %d bytes", message->name.data,
                LIMIT_FRAME_BYTES);
  return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for the message \"%s\"", message->name.data);
}
