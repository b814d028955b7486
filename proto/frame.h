/* A frame is a length, as four bytes in big-endian order, and that many bytes of one msgpack message. */
#ifndef GPUPRIM_PROTO_FRAME_H
#define GPUPRIM_PROTO_FRAME_H

#include "proto/bytes.h"
#include "proto/error.h"
#include "proto/messages.h"
#include "proto/tokens.h"

#include <arpa/inet.h>

enum { FRAME_PREFIX_BYTES = 4 };

/* Appends a frame. `body` is the kind's own struct, or NULL if that has no keys. On failure `to` is as it was. */
gpuprim_status frame_encode(struct bytes *to, const struct header *header, const void *body, struct error *error);

/* The size of the first frame with its prefix, or of the prefix if even that is not all there. */
static inline gpuprim_status frame_size(const struct bytes *from, size_t *size_bytes, struct error *error) {
  uint32_t length = 0;
  if (bytes_size(from) >= FRAME_PREFIX_BYTES)
    memcpy(&length, from->data + from->start, sizeof length);
  length = ntohl(length);
  if (length > LIMIT_FRAME_BYTES)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "a frame declares %u bytes, and the limit is %d", length,
                LIMIT_FRAME_BYTES);
  *size_bytes = FRAME_PREFIX_BYTES + length;
  return GPUPRIM_OK;
}

enum direction { TO_DAEMON, TO_CLIENT };

/* Decodes a whole frame, whose bytes the message borrows. It allocates nothing, whatever counts the frame declares.
 * GPUPRIM_PROTOCOL_ERROR means that not even the stream is known. After any other failure the message's stream is
 * right, and so is its kind, unless that is MESSAGE_UNKNOWN, and every key that was not wrong. */
gpuprim_status frame_decode(const char *frame, size_t size_bytes, enum direction direction, struct tokens *scratch,
                            struct message *message, struct error *error);

#endif
