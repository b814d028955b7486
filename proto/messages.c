#include "proto/schema.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TEXT(literal)                                                                                                  \
  { literal, sizeof(literal) - 1 }

#define NEEDED true
#define OPTIONAL false
#define SETTING false
#define KEY(record, type, key, need, ...) {TEXT(#key), &schema_##type, offsetof(record, key), need},
#define COUNT_NEEDED(record, type, key, need, ...) +(need) // NOLINT(bugprone-macro-parentheses): a term of a sum
#define NOTE_SENT(record, type, key, need, ...)                                                                        \
  bits |= (need) || !is_absent(&schema_##type, (const char *)memory + offsetof(record, key)) ? bit : 0;                \
  bit <<= 1;
#define RECORD(form, record, table)                                                                                    \
  { form, sizeof(record), COUNT(table) - 1, .keys = (table), table##_needed, table##_sent }
/* The empty key at the end lets a record have none. */
#define DEFINE_KEYS(table, KEYS, record)                                                                               \
  static const struct key table[] = {KEYS(KEY, record){.needed = false}};                                              \
  enum { table##_needed = 0 KEYS(COUNT_NEEDED, record) };                                                              \
  static uint32_t table##_sent(const void *memory) {                                                                   \
    uint32_t bits = 0, bit = 1;                                                                                        \
    KEYS(NOTE_SENT, record)(void) memory, (void)bit;                                                                   \
    return bits;                                                                                                       \
  }

/* Most keys of a request are absent, so this is compiled in for each. */
static inline __attribute__((always_inline)) bool is_absent(const struct schema *schema, const void *value) {
  switch (schema->form) {
  case FORM_FLAG:
    return !*(const bool *)value;
  case FORM_U32:
  case FORM_WORD:
    return !*(const uint32_t *)value;
  case FORM_U64:
  case FORM_LIST:
    return !*(const uint64_t *)value;
  case FORM_SCALAR:
    return !((const wire_scalar *)value)->kind;
  case FORM_TUPLE:
    return !((const wire_view *)value)->buffer && !((const wire_view *)value)->type;
  case FORM_TEXT:
  case FORM_BINARY:
    return !((const wire_text *)value)->data;
  default:
    return false;
  }
}

#define DEFINE_PLAIN(type, form) static const struct schema schema_##type = {form, sizeof(wire_##type), .count = 0};
#define DEFINE_WORDS(type, ...)                                                                                        \
  static const wire_text type##_words[] = {__VA_ARGS__};                                                               \
  static const struct schema schema_##type = {FORM_WORD, sizeof(wire_##type), COUNT(type##_words),                     \
                                              .words = type##_words};
#define DEFINE_MAP(type, KEYS)                                                                                         \
  DEFINE_KEYS(type##_keys, KEYS, wire_##type)                                                                          \
  static const struct schema schema_##type = RECORD(FORM_MAP, wire_##type, type##_keys);
#define DEFINE_LIST(type, of)                                                                                          \
  static const struct schema schema_##type = {FORM_LIST, sizeof(wire_##type), COUNT(((wire_##type *)0)->items),        \
                                              .item = &schema_##of};

#define WORD(enumerator, name) TEXT(name),
#define FIRST_WORD(enumerator, name, ...) TEXT(name),

// clang-format off
DEFINE_PLAIN(u32, FORM_U32)
DEFINE_PLAIN(u64, FORM_U64)
DEFINE_PLAIN(i64, FORM_I64)
DEFINE_PLAIN(flag, FORM_FLAG)
DEFINE_PLAIN(text, FORM_TEXT)
DEFINE_PLAIN(binary, FORM_BINARY)
DEFINE_PLAIN(scalar, FORM_SCALAR)
DEFINE_PLAIN(argument, FORM_ARGUMENT)
DEFINE_WORDS(type, {NULL, 0}, GPUPRIM_TYPES(FIRST_WORD))
DEFINE_WORDS(op, GPUPRIM_OPS(WORD))
DEFINE_WORDS(join_kind, GPUPRIM_JOIN_KINDS(WORD))
DEFINE_WORDS(transform, GPUPRIM_TRANSFORMS(WORD))
DEFINE_WORDS(policy, GPUPRIM_POLICIES(WORD))
DEFINE_WORDS(code, GPUPRIM_CODES(WORD))
DEFINE_WORDS(determinism, GPUPRIM_DETERMINISMS(WORD))
DEFINE_WORDS(status, GPUPRIM_STATUSES(FIRST_WORD))
DEFINE_WORDS(memory, MEMORIES(WORD))
DEFINE_MAP(extent, EXTENT_KEYS)
DEFINE_LIST(extents, extent)
DEFINE_MAP(parameter, PARAMETER_KEYS)
DEFINE_LIST(parameters, parameter)
DEFINE_LIST(arguments, argument)
DEFINE_LIST(inputs, view)
DEFINE_LIST(outputs, view)
DEFINE_LIST(scalars, scalar)
DEFINE_WORDS(statistic, GPUPRIM_STATISTICS(WORD))
DEFINE_LIST(columns, view)
DEFINE_MAP(aggregate, AGGREGATE_KEYS)
DEFINE_LIST(aggregates, aggregate)
DEFINE_LIST(features, text)
DEFINE_LIST(warp_sizes, u32)
DEFINE_LIST(sizes, u64)
DEFINE_LIST(dimensions, u64)
DEFINE_MAP(entry, ENTRY_KEYS)
DEFINE_LIST(entries, entry)
DEFINE_MAP(client, CLIENT_KEYS)
DEFINE_LIST(clients, client)
DEFINE_MAP(limit, LIMIT_KEYS)
DEFINE_LIST(limits, limit)
DEFINE_KEYS(view_keys, VIEW_KEYS, wire_view)
DEFINE_KEYS(request_keys, REQUEST_KEYS, struct header)
DEFINE_KEYS(event_keys, EVENT_KEYS, struct header)

const struct schema schema_view = RECORD(FORM_TUPLE, wire_view, view_keys);
const struct schema schema_request_header = RECORD(FORM_MAP, struct header, request_keys);
const struct schema schema_event_header = RECORD(FORM_MAP, struct header, event_keys);

#define BODY_KEYS(NAME, name, version) DEFINE_KEYS(name##_keys, NAME##_KEYS, struct name##_body)
REQUESTS(BODY_KEYS)
EVENTS(BODY_KEYS)

#define ROW(NAME, name, version) [MESSAGE_##NAME] = {TEXT(#name), RECORD(FORM_MAP, struct name##_body, name##_keys)},
const struct message_schema message_schemas[MESSAGE_KINDS] = {REQUESTS(ROW) EVENTS(ROW)};
// clang-format on

const char *message_name(enum message_kind kind) { return message_schemas[kind].name.data; }
