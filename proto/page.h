/* The completion page: memory that the daemon and one client share, so that a wait needs no system call. The daemon
 * keeps its own copy of everything that it writes here, so a client that scribbles on the page confuses only itself.
 *
 * To sleep, a client lowers `wanted` to its ticket and looks at `done` again. The daemon stores `done` and then looks
 * at `wanted`; if that is reached, it clears it and sends "wake". Each side has a full fence between its steps, so one
 * sees the other.
 *
 * With the feature "goodbye", a client that ends in good order sets `said` and shuts its side of the socket. The daemon
 * finishes its shared writes, answers here, and closes. One that hangs up without `said` was killed. */
#ifndef GPUPRIM_PROTO_PAGE_H
#define GPUPRIM_PROTO_PAGE_H

#include "proto/limits.h"
#include "proto/replay.h"
#include "proto/ring.h"

#include <stdbool.h>

#define FEATURE_GOODBYE "goodbye"

struct page_stream {
  alignas(32) _Atomic uint64_t done; /* the last ticket that is done */
  _Atomic uint64_t events; /* how many of the socket's events a client must have read to know how those tickets ended */
  _Atomic uint64_t wanted; /* 0, or the first ticket that a sleeper waits for */
  _Atomic uint64_t told;   /* with "goodbye": the last ticket whose failure the client's caller has heard of */
};

struct page_goodbye {
  alignas(4096) _Atomic uint32_t said;
  _Atomic uint32_t answered;
  uint32_t status; /* a gpuprim_status: that of a shared write that failed and was never told of */
  char message[1024];
  /* A bit for each id. The client sets it when a fork copies that host buffer's mapping, and the daemon clears it with
   * the handle. */
  _Atomic uint8_t forked[LIMIT_OBJECTS / 8 + 1];
};

struct page {
  alignas(4096) _Atomic uint32_t spin_ns; /* how long a client should spin before it sleeps */
  _Atomic uint32_t nap_after_ns;          /* 0, or how much of that if it has more work queued; it naps for the rest */
  _Atomic uint32_t last_spin_ns;          /* how long at least if it has none: the device is then about to be idle */
  alignas(128) _Atomic uint64_t bell;     /* with the feature "replay" */
  alignas(4096) struct page_stream streams[LIMIT_STREAMS];
  struct ring ring; /* with the feature "ring" */
  struct page_goodbye goodbye;
};

static inline bool page_is_forked(const struct page *page, uint32_t id) {
  return page->goodbye.forked[id / 8] >> id % 8 & 1;
}

static inline void page_set_forked(struct page *page, uint32_t id, bool forked) {
  if (forked)
    page->goodbye.forked[id / 8] |= (uint8_t)(1U << id % 8);
  else
    page->goodbye.forked[id / 8] &= (uint8_t) ~(1U << id % 8);
}

#endif
