/* Notices a program that repeats a few requests and waits for them, and sends those by the bell (proto/replay.h).
 * Both functions are called with the connection's lock held, between transport_begin and the end of the sending. */
#ifndef GPUPRIM_CLIENT_LINK_REPLAY_H
#define GPUPRIM_CLIENT_LINK_REPLAY_H

#include "proto/error.h"
#include "proto/replay.h"

#include <gpuprim/gpuprim.h>

struct replay {
  bool granted;
  uint64_t bell;
  unsigned length, next_length; /* of the present replay or 0, and as it will be once `out` is sent */
  const gpuprim_stream *stream;
  unsigned noted;                  /* frames in a row that could have been replayed; the last few are kept */
  unsigned streaks[REPLAY_FRAMES]; /* how many in a row were the same as the frame before, two before, and so on */
  struct noted_frame {
    size_t size_bytes;
    char bytes[REPLAY_FRAME_BYTES];
  } frames[REPLAY_FRAMES];
};

/* Takes the stream's frames out of the transport's `out` if the bell can stand for them, or else adds a "replay" if one
 * is due. `is_work` says that they are one request, which the device runs and which has no reply. */
gpuprim_status replay_offer(const gpuprim_stream *stream, bool is_work);

/* Follows every offer. */
void replay_settle(gpuprim *gpu, bool was_sent);

#endif
