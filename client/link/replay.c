#include "client/link/connection.h"

#include <string.h>

/* A replay that ends at once has cost about as much as one waited request. */
enum { LEAST_STREAK = 64 };

static struct noted_frame *noted_before(struct replay *replay, uint64_t distance) {
  return &replay->frames[(replay->noted - distance) % REPLAY_FRAMES];
}

static bool is_same(const struct noted_frame *frame, const struct bytes *out) {
  return frame->size_bytes == bytes_size(out) && !memcmp(frame->bytes, out->data + out->start, frame->size_bytes);
}

/* Returns after how many frames the stream repeats itself, or 0. */
static unsigned note(struct replay *replay, const struct bytes *out) {
  unsigned period = 0;
  for (unsigned distance = REPLAY_FRAMES; distance; distance--) {
    unsigned *streak = &replay->streaks[distance - 1];
    *streak = distance <= replay->noted && is_same(noted_before(replay, distance), out) ? *streak + 1 : 0;
    period = *streak >= LEAST_STREAK ? distance : period;
  }
  struct noted_frame *frame = noted_before(replay, 0);
  memcpy(frame->bytes, out->data + out->start, frame->size_bytes = bytes_size(out));
  replay->noted++;
  return period;
}

static gpuprim_status append_beginning(struct replay *replay, struct bytes *out) {
  char frames[REPLAY_FRAMES * REPLAY_FRAME_BYTES];
  struct replay_body body = {.frames.data = frames};
  for (unsigned distance = replay->next_length; distance; distance--) {
    const struct noted_frame *frame = noted_before(replay, distance);
    memcpy(frames + body.frames.size, frame->bytes, frame->size_bytes);
    body.frames.size += frame->size_bytes;
  }
  return frame_encode(out, &(struct header){.kind = MESSAGE_REPLAY}, &body, &last_error);
}

static gpuprim_status prepend_end(const struct replay *replay, struct bytes *out) {
  const size_t rest_bytes = bytes_size(out);
  const struct replay_body body = {.count = BELL_COUNT(replay->bell)};
  TRY(frame_encode(out, &(struct header){.kind = MESSAGE_REPLAY}, &body, &last_error));
  char end[64], *first = out->data + out->start;
  const size_t end_bytes = bytes_size(out) - rest_bytes;
  memcpy(end, first + rest_bytes, end_bytes);
  memmove(first + end_bytes, first, rest_bytes);
  memcpy(first, end, end_bytes);
  return GPUPRIM_OK;
}

gpuprim_status replay_offer(const gpuprim_stream *stream, bool is_work) {
  gpuprim *gpu = stream->gpu;
  struct replay *replay = &gpu->replay;
  struct bytes *out = &gpu->transport.out;
  const bool suits = replay->granted && is_work && stream == replay->stream &&
                     stream->issued - stream->waited < REPLAY_FRAMES && bytes_size(out) <= REPLAY_FRAME_BYTES;
  replay->stream = stream;
  if (replay->length && suits &&
      is_same(noted_before(replay, replay->length - BELL_COUNT(replay->bell) % replay->length), out)) {
    bytes_consume(out, bytes_size(out));
    gpu->page->bell = ++replay->bell;
    transport_rouse(&gpu->transport);
    return GPUPRIM_OK;
  }
  if (replay->length) {
    replay->next_length = 0;
    return prepend_end(replay, out);
  }
  if (!suits)
    replay->noted = 0;
  else if ((replay->next_length = note(replay, out)))
    return append_beginning(replay, out);
  return GPUPRIM_OK;
}

void replay_settle(gpuprim *gpu, bool was_sent) {
  struct replay *replay = &gpu->replay;
  if (replay->next_length == replay->length)
    return;
  if (was_sent) {
    replay->length = replay->next_length;
    gpu->page->bell = replay->bell = BELL_RENEWED(replay->bell);
  }
  replay->next_length = replay->length;
  if (!replay->length)
    replay->noted = 0;
}
