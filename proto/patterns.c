#include "proto/patterns.h"

#include "proto/schema.h"

#include <arpa/inet.h>

enum { LEARNING_PERIOD = 127 }; /* misses. Learning decodes a frame once for each of its integers. */

typedef uint64_t piece __attribute__((vector_size(16)));

static piece piece_at(const void *bytes, size_t offset) {
  piece found;
  memcpy(&found, (const char *)bytes + offset, sizeof found);
  return found;
}

static piece difference_at(const struct pattern *pattern, const char *frame, size_t offset) {
  return (piece_at(frame, offset) ^ piece_at(pattern->bytes, offset)) & piece_at(pattern->fixed_bits, offset);
}

static bool apply(struct pattern *pattern, const char *frame, size_t size_bytes) {
  if (pattern->size_bytes != size_bytes)
    return false;
  const size_t last = size_bytes - sizeof(piece);
  piece difference = difference_at(pattern, frame, last);
  for (size_t offset = 0; offset < last; offset += sizeof(piece))
    difference |= difference_at(pattern, frame, offset);
  if (difference[0] | difference[1])
    return false;
  /* Whole words are stored, since the load of one would have to wait for a store of its half to reach the cache. */
  for (const struct pattern_number *number = pattern->numbers, *end = number + pattern->number_count; number < end;
       number++) {
    uint32_t value;
    uint64_t word;
    char *to = (char *)&pattern->message + number->to;
    memcpy(&value, frame + number->from, sizeof value);
    memcpy(&word, to, sizeof word);
    word ^= (word ^ (uint64_t)ntohl(value) << number->shift) & number->bits;
    memcpy(to, &word, sizeof word);
  }
  return true;
}

/* How many bytes of a number or a length follow a msgpack marker. */
static size_t digits_after(unsigned char marker) {
  static const unsigned char digits[32] = {[0x04] = 1, 2, 4, [0x0a] = 4, 8, 1, 2, 4, 8, 1,
                                           2,          4, 8, [0x19] = 1, 2, 4, 2, 4, 2, 4};
  return marker >= 0xc0 && marker < 0xe0 ? digits[marker - 0xc0] : 0;
}

/* The first byte in which two messages of one kind differ, or 0, which is their kind's. */
static size_t first_difference(const struct message *one, const struct message *other) {
  const size_t size = offsetof(struct message, body) + message_schemas[one->header.kind].body.size_bytes;
  for (size_t i = 0; i < size; i++)
    if (((const char *)one)[i] != ((const char *)other)[i])
      return i;
  return 0;
}

/* The decoder itself shows where an integer goes: it is given the frame again, with that one changed. Every key that
 * takes an integer takes all of up to 32 bits. */
static bool learn_number(struct patterns *patterns, struct pattern *pattern, size_t size_bytes, size_t last,
                         size_t digits) {
  pattern->bytes[last] ^= 1;
  const gpuprim_status status = frame_decode((char *)pattern->bytes, size_bytes, TO_DAEMON, &patterns->tokens,
                                             &patterns->message, &(struct error){0});
  pattern->bytes[last] ^= 1;
  const size_t place = status ? 0 : first_difference(&pattern->message, &patterns->message);
  if (!place || pattern->number_count == PATTERN_NUMBERS)
    return false;
  const uint64_t bits = digits ? UINT32_MAX >> 8 * (4 - digits) : 0x7f;
  const uint8_t shift = place % 8 < 4 ? 0 : 32;
  pattern->numbers[pattern->number_count++] =
      (struct pattern_number){bits << shift, (uint16_t)(last - 3), (uint16_t)(place / 8 * 8), shift};
  memset(pattern->fixed_bits + last + 1 - digits, 0, digits);
  pattern->fixed_bits[last] = digits ? 0 : 0x80;
  return true;
}

/* `patterns` holds the frame's message. One that borrows from its frame differs from that of a copy, and is not kept,
 * but for an expression, whose steps come again: they are borrowed from the pattern. Nor is one that borrows layouts.
 */
static bool learn(struct patterns *patterns, struct pattern *pattern, const char *frame, size_t size_bytes) {
  pattern->number_count = 0;
  memcpy(pattern->bytes, frame, size_bytes);
  memset(pattern->fixed_bits, 0xff, size_bytes);
  if (frame_decode((char *)pattern->bytes, size_bytes, TO_DAEMON, &patterns->tokens, &pattern->message,
                   &(struct error){0}) ||
      patterns->tokens.layout_count ||
      (pattern->message.header.kind != MESSAGE_EVALUATE && first_difference(&pattern->message, &patterns->message)))
    return false;
  const struct token *token = patterns->tokens.list;
  for (size_t at = FRAME_PREFIX_BYTES; at < size_bytes; token++) {
    const unsigned char marker = pattern->bytes[at];
    const size_t digits = digits_after(marker);
    if ((marker < 0x80 || (marker >= 0xcc && marker <= 0xce)) &&
        !learn_number(patterns, pattern, size_bytes, at + digits, digits))
      return false;
    for (size_t half = 4; marker == 0xcb && half <= digits; half += 4) /* a double, as two numbers */
      if (!learn_number(patterns, pattern, size_bytes, at + half, 4))
        return false;
    at += 1 + digits + (token->kind == TOKEN_TEXT || token->kind == TOKEN_BINARY ? token->size : 0);
  }
  return true;
}

/* NULL if such a frame is never kept. */
static struct pattern_set *set_of(struct patterns *patterns, const char *frame, size_t size_bytes) {
  enum { FIRST_LETTER = FRAME_PREFIX_BYTES + 2 };
  if (size_bytes < sizeof(piece) || size_bytes > PATTERN_BYTES)
    return NULL;
  return &patterns->sets[(size_bytes + 23 * (size_t)(unsigned char)frame[FIRST_LETTER]) % PATTERN_SETS];
}

static __attribute__((noinline)) gpuprim_status decode_and_learn(struct patterns *patterns, struct pattern_set *set,
                                                                 const char *frame, size_t size_bytes,
                                                                 struct error *error) {
  TRY(frame_decode(frame, size_bytes, TO_DAEMON, &patterns->tokens, &patterns->message, error));
  if (!set || ++patterns->misses % LEARNING_PERIOD)
    return GPUPRIM_OK;
  struct pattern *pattern = &set->ways[set->learnt % PATTERN_WAYS];
  pattern->size_bytes = learn(patterns, pattern, frame, size_bytes) ? (uint32_t)size_bytes : 0;
  set->learnt += pattern->size_bytes > 0;
  return frame_decode(frame, size_bytes, TO_DAEMON, &patterns->tokens, &patterns->message, error);
}

gpuprim_status patterns_decode(struct patterns *patterns, const char *frame, size_t size_bytes,
                               const struct message **message, struct error *error) {
  struct pattern_set *set = set_of(patterns, frame, size_bytes);
  for (size_t way = 0; set && way < PATTERN_WAYS; way++)
    if (apply(&set->ways[way], frame, size_bytes)) {
      *message = &set->ways[way].message;
      return GPUPRIM_OK;
    }
  *message = &patterns->message;
  return decode_and_learn(patterns, set, frame, size_bytes, error);
}
