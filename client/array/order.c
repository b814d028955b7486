#include "client/array/order.h"

#include "proto/table.h"

#include <gpuprim/sharing.h>
#include <stdio.h>

enum { FAR_AHEAD = 2048 }; /* requests: half of what the daemon queues for a connection */
enum { FIRST_BUCKETS = 16 };

struct sending {
  uint64_t before, last; /* tickets */
  gpuprim_ticket followed;
  char name[24];
};

struct chain {
  uint64_t stream;
  uint64_t last, judged;   /* the ledgers know the outcome of all up to `judged` */
  uint64_t exposed;        /* the last that may be waited for without the lock */
  uint64_t risk;           /* the last that its data can make fail */
  uint64_t paced;          /* what `last` was at the latest order_pace */
  gpuprim_ticket followed; /* the last of another stream that this one was held back for */
  struct failure *failure; /* the latest */
  struct failure *refusal; /* the latest of order_refuse */
  struct sending *log;     /* all that is not judged, and some that is */
  size_t count, capacity;
  gpuprim_stream *detour; /* the stream, if it is the graph's own; and who used it last */
  uint64_t plan, origin;
  struct chain *next_detour;
};

void order_keep(struct order *order, struct failure *failure) {
  if (failure && !failure->reported && (!order->unreported || order->unreported->reported)) {
    failure_retain(failure);
    failure_release(order->unreported);
    order->unreported = failure;
  }
}

struct failure *order_check(struct order *order, gpuprim_status status, const char *name) {
  order->requests += !status;
  return status ? failure_new(&order->failures, status, name, gpuprim_last_error()) : NULL;
}

void order_refuse(struct order *order, struct failure *failure) {
  order_keep(order, failure);
  if (order_open(order) || (order->chain->refusal && !order->chain->refusal->reported))
    return;
  failure_release(order->chain->refusal);
  order->chain->refusal = failure_retain(failure);
}

struct failure *order_take_detour(struct order *order, uint64_t plan, uint64_t origin, const char *name) {
  struct chain *chain = order->detours;
  while (chain && (chain->plan != plan || chain->origin != origin) &&
         !order_poll(order, (gpuprim_ticket){chain->stream, chain->last}))
    chain = chain->next_detour;
  gpuprim_stream *stream = chain ? chain->detour : NULL;
  const gpuprim_status status = chain ? GPUPRIM_OK : gpuprim_stream_create(order->gpu, &stream);
  if (status)
    return order_check(order, status, name);
  order->env.stream = stream;
  order->chain = NULL;
  struct failure *failure = order_open(order);
  if (!(chain = order->chain)) {
    gpuprim_stream_destroy(order->gpu, stream);
    return failure;
  }
  if (!chain->detour) {
    order_poll(order, (gpuprim_ticket){chain->stream, chain->last}); /* its last user may have left a failure */
    chain->detour = stream;
    chain->next_detour = order->detours;
    order->detours = chain;
  }
  chain->plan = plan;
  chain->origin = origin;
  return failure;
}

void order_come_home(struct order *order, gpuprim_stream *home) {
  order->env.stream = home;
  order->chain = NULL;
}

/* The daemon's queue has a limit, so the log has one too. */
static struct failure *make_room(struct order *order, struct chain *chain) {
  if (chain->count < chain->capacity)
    return NULL;
  if (chain->count)
    order_poll(order, (gpuprim_ticket){chain->stream, chain->log[chain->count / 2].last});
  size_t judged = 0;
  while (judged < chain->count && chain->log[judged].last <= chain->judged)
    judged++;
  if (judged > chain->count / 4) {
    chain->count -= judged;
    memmove(chain->log, chain->log + judged, chain->count * sizeof *chain->log);
    return NULL;
  }
  struct sending *log = table_reach(chain->log, &chain->capacity, chain->count + 128, sizeof *log);
  chain->log = log ? log : chain->log;
  return log ? NULL : &failure_no_memory;
}

uint64_t order_stream(const struct order *order) { return gpuprim_last_ticket(order->gpu, order->env.stream).stream; }

struct failure *order_open(struct order *order) {
  if (order->chain)
    return make_room(order, order->chain);
  order->may_block(order);
  const uint64_t stream = order_stream(order);
  struct chain **chains = table_reach(order->chains, &order->chain_capacity, stream, sizeof(void *));
  if (chains)
    order->chains = chains;
  if (!chains || (!chains[stream] && !(chains[stream] = calloc(1, sizeof(struct chain)))))
    return &failure_no_memory;
  order->chain = chains[stream];
  order->chain->stream = stream;
  order->requests = 0;
  return make_room(order, order->chain);
}

static gpuprim_status outcome(const struct order *order, const struct chain *chain, uint64_t sequence) {
  return gpuprim_wait_ticket(order->gpu, (gpuprim_ticket){chain->stream, sequence}, 0);
}

/* The first run that failed, given that `ticket` did. It also gives the last good ticket before that. */
static struct sending find_failed(const struct order *order, gpuprim_ticket ticket, uint64_t *good) {
  const struct chain *chain = order->chains[ticket.stream];
  *good = chain->judged;
  for (const struct sending *each = chain->log; each < chain->log + chain->count && each->last <= ticket.sequence;
       each++) {
    if (each->last <= *good)
      continue;
    if (outcome(order, chain, each->last))
      return *each;
    *good = each->last;
  }
  return (struct sending){.last = ticket.sequence, .name = "wait"};
}

static struct failure *explain(struct order *order, const struct chain *chain, const struct sending *failed) {
  const bool skipped = failed->before > chain->judged && outcome(order, chain, failed->before);
  const gpuprim_status status = outcome(order, chain, failed->last);
  char words[sizeof failed->name + sizeof " was skipped"];
  snprintf(words, sizeof words, "%s%s", failed->name, skipped && status != GPUPRIM_DISCONNECTED ? " was skipped" : "");
  return failure_new(&order->failures, status ? status : GPUPRIM_DISCONNECTED, words, gpuprim_last_error());
}

/* `cause` is NULL, or the failure of another stream that this one waited for. */
static void spread_failure(struct order *order, gpuprim_ticket ticket, struct failure *cause) {
  struct chain *chain = order->chains[ticket.stream];
  uint64_t good;
  const struct sending failed = find_failed(order, ticket, &good);
  struct failure *failure = cause ? failure_retain(cause) : explain(order, chain, &failed);
  failure_release(chain->failure);
  chain->failure = failure;
  order->mishaps++;
  order_keep(order, chain->failure);
  for (size_t shared = 0; shared < 2; shared++)
    for (struct link *link = order->ledgers[shared]; link; link = link->next) {
      struct ledger *ledger = OWNER(link, struct ledger, link);
      const bool is_unmade = ledger->made.stream == chain->stream && ledger->made.sequence > good;
      if (!ledger->failure &&
          (is_unmade || (ledger->written.stream == chain->stream && ledger->written.sequence > good))) {
        ledger->failure = failure_retain(chain->failure);
        ledger->only_change_failed =
            !is_unmade && ledger->made.sequence &&
            (ledger->made.stream == chain->stream || !cause || order_knows(order, ledger->made));
      }
    }
  /* The stream goes on only once a wait has seen the chain's end fail. */
  order->may_block(order);
  const gpuprim_status expected =
      gpuprim_wait_ticket(order->gpu, (gpuprim_ticket){chain->stream, chain->last}, GPUPRIM_FOREVER);
  (void)expected;
  chain->judged = chain->last;
  chain->followed = (gpuprim_ticket){0};
}

/* Goes back from stream to stream, to the failure that the others only waited for. */
static void notice_failure(struct order *order, gpuprim_ticket ticket) {
  gpuprim_ticket origin = ticket;
  for (uint64_t good; !order_knows(order, origin);) {
    const struct sending failed = find_failed(order, origin, &good);
    if (outcome(order, order->chains[origin.stream], failed.last) != GPUPRIM_DEPENDENCY || !failed.followed.sequence ||
        outcome(order, order->chains[failed.followed.stream], failed.followed.sequence) <= GPUPRIM_TIMEOUT)
      spread_failure(order, origin, NULL);
    else
      origin = failed.followed;
  }
  if (!order_knows(order, ticket))
    spread_failure(order, ticket, order->chains[origin.stream]->failure);
}

struct failure *order_judge(struct order *order, gpuprim_ticket ticket, gpuprim_status status) {
  if (!ticket.sequence)
    return NULL;
  struct chain *chain = order->chains[ticket.stream];
  if (ticket.sequence > chain->judged && status)
    notice_failure(order, ticket);
  else if (ticket.sequence > chain->judged)
    chain->judged = ticket.sequence;
  if (!status)
    return NULL;
  return chain->failure ? failure_retain(chain->failure) : order_check(order, status, "wait");
}

bool order_has_sent(const struct order *order, gpuprim_ticket ticket) {
  return ticket.stream < order->chain_capacity && order->chains[ticket.stream] &&
         ticket.sequence <= order->chains[ticket.stream]->last;
}

bool order_knows(const struct order *order, gpuprim_ticket ticket) {
  return !ticket.sequence || ticket.sequence <= order->chains[ticket.stream]->judged;
}

bool order_poll(struct order *order, gpuprim_ticket ticket) {
  if (order_knows(order, ticket))
    return true;
  const gpuprim_status status = gpuprim_wait_ticket(order->gpu, ticket, 0);
  if (status != GPUPRIM_TIMEOUT)
    failure_release(order_judge(order, ticket, status));
  return status != GPUPRIM_TIMEOUT;
}

static void await_locked(struct order *order, gpuprim_ticket ticket) {
  if (!order_knows(order, ticket))
    failure_release(order_judge(order, ticket, gpuprim_wait_ticket(order->gpu, ticket, GPUPRIM_FOREVER)));
}

void order_drain_all(struct order *order) {
  for (size_t stream = 0; stream < order->chain_capacity; stream++)
    await_locked(order, order_unfinished(order, stream));
}

void order_drain(struct order *order) { await_locked(order, order_unfinished(order, order->chain->stream)); }

void order_pace(struct order *order) {
  await_locked(order, (gpuprim_ticket){order->chain->stream, order->chain->paced});
  order->chain->paced = order->chain->last;
}

gpuprim_ticket order_unfinished(const struct order *order, size_t stream) {
  const struct chain *chain = order->chains[stream];
  return chain && chain->last > chain->judged ? (gpuprim_ticket){stream, chain->last} : (gpuprim_ticket){0};
}

gpuprim_ticket order_halfway(struct order *order) {
  const uint64_t stream = order_stream(order);
  const struct chain *chain = stream < order->chain_capacity ? order->chains[stream] : NULL;
  order->is_far_ahead = false;
  if (chain && chain->last - chain->judged > FAR_AHEAD)
    for (const struct sending *each = chain->log; each < chain->log + chain->count; each++)
      if (each->last >= chain->last - FAR_AHEAD / 2)
        return (gpuprim_ticket){stream, each->last};
  return (gpuprim_ticket){0};
}

void order_expose(struct order *order, gpuprim_ticket ticket) {
  if (ticket.sequence && ticket.sequence > order->chains[ticket.stream]->exposed)
    order->chains[ticket.stream]->exposed = ticket.sequence;
}

struct failure *order_unreported(const struct order *order, size_t stream) {
  const struct chain *chain = order->chains[stream];
  struct failure *failure = chain->failure && !chain->failure->reported ? chain->failure : chain->refusal;
  return failure && !failure->reported ? failure_retain(failure) : NULL;
}

static struct failure *follow(struct order *order, gpuprim_ticket ticket) {
  struct chain *chain = order->chain;
  if (ticket.stream == chain->stream ||
      (chain->followed.stream == ticket.stream && chain->followed.sequence == ticket.sequence &&
       !order_knows(order, ticket)) ||
      order_poll(order, ticket))
    return NULL;
  chain->followed = ticket;
  return order_check(order, gpuprim_after(order->gpu, ticket, &order->env), "wait");
}

/* NULL if memory ran out. The read then counts as a write, which comes after the other reads. */
static gpuprim_ticket *place_of_read(struct ledger *ledger, uint64_t stream) {
  for (gpuprim_ticket *read = ledger->reads; read < ledger->reads + ledger->read_count; read++)
    if (read->stream == stream)
      return read;
  if (ledger->read_count == ledger->read_capacity) {
    gpuprim_ticket *reads = malloc(2 * ledger->read_capacity * sizeof *reads);
    if (!reads)
      return NULL;
    memcpy(reads, ledger->reads, ledger->read_count * sizeof *reads);
    if (ledger->reads != ledger->first_reads)
      free(ledger->reads);
    ledger->reads = reads;
    ledger->read_capacity *= 2;
  }
  ledger->reads[ledger->read_count] = (gpuprim_ticket){.stream = stream};
  return &ledger->reads[ledger->read_count++];
}

struct failure *ledger_failure(struct ledger *ledger) {
  struct failure *failure = ledger->failure;
  if (!failure || !(ledger->shared || ledger->only_change_failed))
    return failure_retain(failure);
  ledger->failure = NULL;
  if (!failure->reported)
    return failure;
  failure_release(failure);
  return NULL;
}

struct failure *order_follow(struct order *order, struct ledger *ledger, bool writes) {
  struct failure *failure = follow(order, ledger->written);
  if (writes || !place_of_read(ledger, order->chain->stream))
    for (size_t i = 0; !failure && i < ledger->read_count; i++)
      failure = follow(order, ledger->reads[i]);
  return failure ? failure : ledger_failure(ledger);
}

gpuprim_ticket order_sent(struct order *order, const char *name) {
  struct chain *chain = order->chain;
  gpuprim_ticket ticket = gpuprim_last_ticket(order->gpu, order->env.stream);
  const uint64_t before = ticket.sequence - order->requests;
  order->requests = 0;
  if (ticket.sequence <= chain->last)
    return (gpuprim_ticket){chain->stream, chain->last};
  if ((before != chain->last || chain->exposed > chain->judged) && chain->last > chain->judged &&
      !gpuprim_after(order->gpu, (gpuprim_ticket){chain->stream, chain->last}, &order->env))
    ticket = gpuprim_last_ticket(order->gpu, order->env.stream);
  chain->last = ticket.sequence;
  order->is_far_ahead |= chain->last - chain->judged > FAR_AHEAD;
  if (name && chain->count < chain->capacity) {
    struct sending *sending = &chain->log[chain->count++];
    *sending = (struct sending){before, ticket.sequence, chain->followed, ""};
    memcpy(sending->name, name, strnlen(name, sizeof sending->name - 1));
  }
  return ticket;
}

void order_backdate(struct order *order, gpuprim_ticket before) {
  const struct chain *chain = order->chain;
  if (chain->count && before.stream == chain->stream && chain->log[chain->count - 1].last > before.sequence)
    chain->log[chain->count - 1].before = before.sequence;
}

void order_note_risk(struct order *order, gpuprim_ticket ticket) {
  order->risks++;
  if (ticket.sequence)
    order->chains[ticket.stream]->risk = ticket.sequence;
}

void order_note_unsent_risk(struct order *order) {
  order->risks++;
  order->has_unsent_risk = true;
}

bool order_has_open_risk(struct order *order) {
  for (size_t stream = 0; stream < order->chain_capacity; stream++)
    if (order->chains[stream] && !order_poll(order, (gpuprim_ticket){stream, order->chains[stream]->risk}))
      return true;
  return false;
}

gpuprim_ticket order_risk_of_stream(const struct order *order) {
  const uint64_t stream = order_stream(order);
  return (gpuprim_ticket){stream,
                          stream < order->chain_capacity && order->chains[stream] ? order->chains[stream]->risk : 0};
}

void ledger_note(struct ledger *ledger, gpuprim_ticket ticket, bool writes) {
  gpuprim_ticket *read = writes ? NULL : place_of_read(ledger, ticket.stream);
  if (!read)
    ledger->read_count = 0;
  *(read ? read : &ledger->written) = ticket;
  if (writes && !ledger->made.sequence)
    ledger->made = ticket;
}

struct ledger *ledger_new(struct order *order) {
  struct ledger *ledger = slab_take(&order->ledger_records, sizeof *ledger);
  if (ledger) {
    *ledger = (struct ledger){.reads = ledger->first_reads, .read_capacity = FIRST_READS, .references = 1};
    link_add(&order->ledgers[0], &ledger->link);
  }
  return ledger;
}

static void ledger_free(struct order *order, struct ledger *ledger) {
  failure_release(ledger->failure);
  if (ledger->reads != ledger->first_reads)
    free(ledger->reads);
  order->shared_count -= ledger->shared;
  link_remove(&ledger->link);
  link_remove(&ledger->in_bucket);
  slab_give(&order->ledger_records, ledger, sizeof *ledger);
}

/* Queued work outlives its handle, and the buffer's next handle must come after it. So a shared one lingers. */
void ledger_release(struct order *order, struct ledger *ledger) {
  if (!--ledger->references && !ledger->shared)
    ledger_free(order, ledger);
}

/* A buffer is known by its identity, or until it has one by its handle. */
static struct link **bucket_of(struct order *order, uint64_t identity, const gpuprim_buffer *buffer) {
  const uint64_t hash = (identity ? identity : (uintptr_t)buffer) * 0x9e3779b97f4a7c15 >> 32;
  return order->buckets ? &order->buckets[hash & (order->bucket_count - 1)] : &order->first_bucket;
}

static void put_in_bucket(struct order *order, struct ledger *ledger) {
  link_remove(&ledger->in_bucket);
  link_add(bucket_of(order, ledger->identity, ledger->buffer), &ledger->in_bucket);
}

/* Without the memory, searches only take longer. */
static void add_buckets(struct order *order) {
  const size_t count = order->bucket_count ? 2 * order->bucket_count : FIRST_BUCKETS;
  struct link **old = order->buckets, **buckets = calloc(count, sizeof(void *));
  if (!buckets)
    return;
  order->buckets = buckets;
  order->bucket_count = count;
  for (struct link *link = order->ledgers[1]; link; link = link->next)
    put_in_bucket(order, OWNER(link, struct ledger, link));
  free(old);
}

void ledger_share(struct order *order, struct ledger *ledger, const gpuprim_buffer *buffer) {
  if (order->shared_count >= order->bucket_count)
    add_buckets(order);
  order->shared_count += !ledger->shared;
  ledger->shared = true;
  ledger->buffer = buffer;
  ledger->identity = gpuprim_buffer_identity(buffer);
  link_remove(&ledger->link);
  link_add(&order->ledgers[1], &ledger->link);
  put_in_bucket(order, ledger);
}

static bool is_settled(struct order *order, const struct ledger *ledger) {
  bool is = order_poll(order, ledger->written);
  for (size_t i = 0; is && i < ledger->read_count; i++)
    is = order_poll(order, ledger->reads[i]);
  return is;
}

static bool free_if_settled(struct order *order, struct ledger *ledger) {
  const bool frees = !ledger->references && is_settled(order, ledger);
  if (frees)
    ledger_free(order, ledger);
  return frees;
}

/* Of those that linger. It comes whenever the number has doubled, so its cost for each ledger is constant. */
static void sweep(struct order *order) {
  for (struct link *link = order->ledgers[1], *next; link; link = next) {
    next = link->next;
    free_if_settled(order, OWNER(link, struct ledger, link));
  }
  order->sweep_at = 2 * order->shared_count;
}

static struct ledger *search_bucket(struct order *order, uint64_t identity, const gpuprim_buffer *buffer) {
  for (struct link *link = *bucket_of(order, identity, buffer), *next; link; link = next) {
    struct ledger *ledger = OWNER(link, struct ledger, in_bucket);
    next = link->next;
    if (ledger->identity == identity && (identity || ledger->buffer == buffer) && !free_if_settled(order, ledger))
      return ledger;
  }
  return NULL;
}

struct ledger *ledger_find_shared(struct order *order, const gpuprim_buffer *buffer) {
  const uint64_t identity = gpuprim_buffer_identity(buffer);
  if (order->shared_count >= order->sweep_at)
    sweep(order);
  struct ledger *found = search_bucket(order, 0, buffer);
  if (!found && identity)
    found = search_bucket(order, identity, buffer);
  if (found)
    found->references++;
  else if (!(found = ledger_new(order)))
    return NULL;
  ledger_share(order, found, buffer);
  return found;
}

bool ledger_is_at_hand(const struct order *order, const struct ledger *ledger) {
  const uint64_t stream = order->chain->stream;
  bool is = !ledger->failure && (ledger->written.stream == stream || order_knows(order, ledger->written));
  for (const gpuprim_ticket *read = ledger->reads; read < ledger->reads + ledger->read_count; read++)
    is &= read->stream == stream || order_knows(order, *read);
  return is;
}

void order_free(struct order *order) {
  for (const struct chain *chain = order->detours; chain; chain = chain->next_detour)
    gpuprim_stream_destroy(order->gpu, chain->detour);
  for (size_t shared = 0; shared < 2; shared++)
    for (struct link *link = order->ledgers[shared], *next; link; link = next) {
      next = link->next;
      ledger_free(order, OWNER(link, struct ledger, link));
    }
  for (size_t stream = 0; stream < order->chain_capacity; stream++) {
    if (order->chains[stream])
      free(order->chains[stream]->log);
    free(order->chains[stream]);
  }
  free(order->chains);
  free(order->buckets);
  slab_free(&order->ledger_records);
  failures_free(&order->failures);
}
