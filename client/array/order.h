/* The order of a buffer's uses between streams, and what became of them.
 *
 * A graph's requests on a stream form a chain: if one fails, so do all later ones, until the graph has noticed. The
 * daemon does that by itself unless somebody else waits on the stream. So wherever a foreign ticket comes between two
 * of ours, or one of ours may be waited for without the graph's lock, the second is made to depend on the first. One
 * good ticket thus vouches for all before it. */
#ifndef GPUPRIM_CLIENT_ARRAY_ORDER_H
#define GPUPRIM_CLIENT_ARRAY_ORDER_H

#include "client/array/failure.h"

#include <gpuprim/connection.h>

enum { FIRST_READS = 3 };

/* The uses of one buffer, through any handle. */
struct ledger {
  gpuprim_ticket written; /* it comes after every earlier use */
  gpuprim_ticket *reads;  /* the last since then, of each stream; in `first_reads` while they fit */
  size_t read_count, read_capacity;
  gpuprim_ticket first_reads[FIRST_READS];
  gpuprim_ticket made;     /* the write that gave it its elements, which later ones only change; or none yet */
  struct failure *failure; /* of the write */
  bool only_change_failed; /* then the failure is told once, and the elements can be used again */
  size_t references;
  size_t mappings;              /* that the program holds, and through which it may use the buffer at any time */
  bool shared;                  /* others can reach the buffer; a failure is then told once, since they may repair it */
  const gpuprim_buffer *buffer; /* these two find a shared one, and are never followed */
  uint64_t identity;
  struct link link, in_bucket;
};

struct order {
  gpuprim *gpu;
  void (*may_block)(struct order *order);
  struct link *failures, *ledgers[2]; /* private and shared */
  struct failure *unreported;
  bool is_far_ahead; /* a stream may have so much queued that a request would have to wait for room */
  bool has_unsent_risk;
  uint64_t risks;   /* how many operations have been recorded or sent that their data can make fail */
  uint32_t mishaps; /* it grows with each failure of work */
  struct slab ledger_records;
  struct chain *detours;
  struct link *first_bucket, **buckets; /* of the shared ledgers; the first serves until there are others */
  size_t bucket_count;                  /* 0, or a power of two */
  size_t shared_count, sweep_at;
  struct chain **chains; /* by stream */
  size_t chain_capacity;

  /* Of the thread that holds the graph's lock. */
  gpuprim_env env;
  uint64_t origin;     /* the thread in the lower half, and the stream that it has set in the upper */
  struct chain *chain; /* NULL until order_open */
  uint64_t requests;   /* since the last order_sent */
};

/* What gives a failure here gives a reference to it, and NULL for none. */

/* Comes before each run of requests with `env`, which order_sent ends. */
struct failure *order_open(struct order *order);

/* The thread's stream. */
uint64_t order_stream(const struct order *order);

/* Counts a request that was sent, or turns the status and the last error into a failure. */
struct failure *order_check(struct order *order, gpuprim_status status, const char *name);

/* Keeps the cause for which work was not sent, for the stream's next wait to report. */
void order_refuse(struct order *order, struct failure *failure);

/* Between two runs of requests, the thread changes to a stream of the graph's own, and back to its `home`. That stream
 * holds no unfinished work but what was sent with the same `plan` and `origin`. The first includes order_open. */
struct failure *order_take_detour(struct order *order, uint64_t plan, uint64_t origin, const char *name);
void order_come_home(struct order *order, gpuprim_stream *home);

/* These wait with the graph's lock held, which only a want of memory justifies. The first waits for all streams, the
 * second for the thread's, and the third for what that stream held at the previous order_pace. */
void order_drain_all(struct order *order);
void order_drain(struct order *order);
void order_pace(struct order *order);

/* Holds the stream back for the uses that a new one must come after. It fails if the buffer holds no result. */
struct failure *order_follow(struct order *order, struct ledger *ledger, bool writes);

/* The ticket for all that has been sent, which goes by `name` if it fails. With NULL nothing depends on it. */
gpuprim_ticket order_sent(struct order *order, const char *name);

/* The last run also stands for the caller's own requests after `before`. */
void order_backdate(struct order *order, gpuprim_ticket before);

/* The data can make the requests up to a ticket of order_sent fail, or an operation that is only recorded. */
void order_note_risk(struct order *order, gpuprim_ticket ticket);
void order_note_unsent_risk(struct order *order);

/* Whether such a ticket of any stream is not done; and the last of the thread's stream. */
bool order_has_open_risk(struct order *order);
gpuprim_ticket order_risk_of_stream(const struct order *order);

void ledger_note(struct ledger *ledger, gpuprim_ticket ticket, bool writes);

bool order_has_sent(const struct order *order, gpuprim_ticket ticket);

/* Whether the ledgers know the outcome of a ticket of order_sent. */
bool order_knows(const struct order *order, gpuprim_ticket ticket);

/* Whether it is done, with no wait. A failure reaches the ledgers, and `unreported`. */
bool order_poll(struct order *order, gpuprim_ticket ticket);

/* The same once gpuprim_wait_ticket has given `status` for it. It gives the failure, if there is one. */
struct failure *order_judge(struct order *order, gpuprim_ticket ticket, gpuprim_status status);

/* The last ticket of a stream, if it may not be done. */
gpuprim_ticket order_unfinished(const struct order *order, size_t stream);

/* If the thread's stream is far ahead of the device, a ticket that is halfway. */
gpuprim_ticket order_halfway(struct order *order);

/* Somebody may wait for the ticket without the graph's lock. */
void order_expose(struct order *order, gpuprim_ticket ticket);

/* A reference to the stream's latest failure if no call has reported it, or NULL. */
struct failure *order_unreported(const struct order *order, size_t stream);

/* Keeps a failure for the next wait, unless an older one is waiting. */
void order_keep(struct order *order, struct failure *failure);

/* Each gives a reference, or NULL if memory ran out. */
struct ledger *ledger_new(struct order *order);
struct ledger *ledger_find_shared(struct order *order, const gpuprim_buffer *buffer);

void ledger_share(struct order *order, struct ledger *ledger, const gpuprim_buffer *buffer);
void ledger_release(struct order *order, struct ledger *ledger);
struct failure *ledger_failure(struct ledger *ledger);

/* Whether the thread's stream can write with no wait for another. */
bool ledger_is_at_hand(const struct order *order, const struct ledger *ledger);

void order_free(struct order *order);

#endif
