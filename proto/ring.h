/* The ring: a queue of bytes in shared memory, which carries a client's frames just as its socket would. Positions
 * count all the bytes that it has ever carried. Each side keeps its own position, and only publishes it here.
 *
 * Either side sleeps by setting its word and then looking at the other's position again, while the other stores its
 * position and then looks at that word. All four steps are sequentially consistent, so no wake-up is lost. */
#ifndef GPUPRIM_PROTO_RING_H
#define GPUPRIM_PROTO_RING_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

enum { RING_BYTES = 64 << 10 };

/* Processors fetch cache lines in pairs, hence 128. */
struct ring {
  alignas(128) _Atomic uint64_t written;
  alignas(128) _Atomic uint64_t taken;
  alignas(128) _Atomic uint64_t daemon_sleeps; /* a client that finds it set clears it, and sends any byte */
  _Atomic uint64_t wanted;                     /* 0, or the `taken` at which the daemon clears it and sends "wake" */
  alignas(4096) char bytes[RING_BYTES];
};

/* How much of `size` lies before the ring's end. */
static inline size_t ring_first_part(uint64_t position, size_t size) {
  const size_t room = RING_BYTES - position % RING_BYTES;
  return size < room ? size : room;
}

/* In both, `size` is at most RING_BYTES. */
static inline void ring_put(struct ring *ring, uint64_t position, const char *from, size_t size) {
  const size_t first = ring_first_part(position, size);
  memcpy(ring->bytes + position % RING_BYTES, from, first);
  if (first < size)
    memcpy(ring->bytes, from + first, size - first);
}

static inline void ring_get(const struct ring *ring, uint64_t position, char *to, size_t size) {
  const size_t first = ring_first_part(position, size);
  memcpy(to, ring->bytes + position % RING_BYTES, first);
  if (first < size)
    memcpy(to + first, ring->bytes, size - first);
}

#endif
