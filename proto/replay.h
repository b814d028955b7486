/* A replay: a client that sends the same few requests round and round names them once, in a "replay" message. From
 * then on it sends each only by counting it in its page's `bell`, until the next "replay" ends that. The message takes
 * no ticket, and its `count` is how many requests the bell stood for since the one before.
 *
 * To the daemon a ring of the bell is the request's frame. But a GPU can watch the bell too, and then a request and its
 * end no longer pass through the daemon at all (server/queue/cycles.h). */
#ifndef GPUPRIM_PROTO_REPLAY_H
#define GPUPRIM_PROTO_REPLAY_H

#include <stdint.h>

#define FEATURE_REPLAY "replay"

enum {
  REPLAY_FRAMES = 8, /* the most that go round, and the most that are rung and not done */
  REPLAY_FRAME_BYTES = 512,
  BELL_COUNT_BITS = 48, /* above them is the number of "replay" messages so far */
};

#define BELL_COUNT(bell) ((bell) & ((UINT64_C(1) << BELL_COUNT_BITS) - 1))

/* What the bell starts from after another message. */
#define BELL_RENEWED(bell) ((((bell) >> BELL_COUNT_BITS) + 1) << BELL_COUNT_BITS)

/* Whether the bell is ahead of what has been taken. One of another replay, or one that a client has spoilt, is not. */
#define BELL_HAS_RUNG(bell, taken) ((bell) - (taken)-1 < REPLAY_FRAMES)

#endif
