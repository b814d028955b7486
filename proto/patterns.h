/* A short cut for the decoder. A busy client sends the same few requests again and again, with other ids, offsets and
 * counts, and decoding one takes as long as all else that the daemon does with it. So some decoded frames are kept, and
 * a frame that differs from one of those only in the digits of its integers gets that message with its own integers. */
#ifndef GPUPRIM_PROTO_PATTERNS_H
#define GPUPRIM_PROTO_PATTERNS_H

#include "proto/frame.h"

enum { PATTERN_SETS = 32, PATTERN_WAYS = 8, PATTERN_BYTES = 384, PATTERN_NUMBERS = 48 };

struct pattern {
  uint32_t size_bytes, number_count; /* a size of 0 matches nothing */
  unsigned char bytes[PATTERN_BYTES], fixed_bits[PATTERN_BYTES];
  struct pattern_number {
    uint64_t bits;     /* those of its word in the message, which start at `shift` */
    uint16_t from, to; /* where four bytes end with it in the frame, and where that word is */
    uint8_t shift;
  } numbers[PATTERN_NUMBERS];
  struct message message;
};

/* All zeros is empty. */
struct patterns {
  uint64_t misses;
  struct tokens tokens;
  struct message message;
  struct pattern_set {
    uint32_t learnt;
    struct pattern ways[PATTERN_WAYS];
  } sets[PATTERN_SETS]; /* frames of one kind and size share a set */
};

/* As frame_decode for a request. The message is valid until the next call. */
gpuprim_status patterns_decode(struct patterns *patterns, const char *frame, size_t size_bytes,
                               const struct message **message, struct error *error);

#endif
