/* Who is at the other end of a socket, as the kernel says, and what all connections of that user hold together. Limits
 * are per user, so that more connections gain nothing. A user is remembered until the daemon ends. */
#ifndef GPUPRIM_SERVER_OBJECTS_USER_H
#define GPUPRIM_SERVER_OBJECTS_USER_H

#include "server/objects/quota.h"

#include <sys/types.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum {
  CONNECTION_DESCRIPTORS = 2, /* its socket, and its page */
  /* What is charged to the heap for things whose size has a bound. */
  CONNECTION_BYTES = 128 << 10, /* with its ring, and the usual room for frames */
  OBJECT_BYTES = 256,
  REQUEST_BYTES = 8 << 10, /* with the largest launch */
};

#define QUOTA_MEMBER(NAME, name, ...) uint64_t name;

struct user {
  uint32_t id;
  bool owns_daemon;
  struct users *all;
  union { /* only the queue's two are changed directly, and not by quota_charge */
    uint64_t used[QUOTA_COUNT];
    struct {
      QUOTAS(QUOTA_MEMBER)
    };
  };
  uint64_t queue_credit_bytes, overdraft_bytes;  /* of heap_bytes; see quota.h */
  uint64_t published_bytes[2], removed_bytes[2]; /* of its device and its host memory */
  uint64_t leaving_host_bytes;
  struct host_memory *mapped;           /* that only mappings keep */
  uint64_t minute_ns;                   /* since when `compiles` counts */
  uint64_t hot_minute_ns, hot_compiles; /* likewise, those in the background that its requests have set off */
  uint64_t past_requests, past_failures, past_busy_ns; /* of its clients that have ended */
  unsigned seats, jobs, compiling;
  unsigned shares[2], lanes;   /* the scheduler's: its clients with small and with large work, and their large lanes */
  uint64_t served_ns;          /* and the most that one of its past clients was served */
  uint64_t rests_until_ns;     /* and 0, or the end of the pause that it owes for kernels that hit their limits */
  struct stream *room_waiters; /* the queue's: in line for host memory that is being unpinned */
  UT_hash_handle hh;
};

struct users {
  struct user *table;
  unsigned connected;
  struct quotas quotas;
};

struct peer {
  struct user *user;
  pid_t pid;
  gid_t *groups; /* its own first */
  size_t group_count;
};

/* Makes it if it is new. */
gpuprim_status user_find(struct users *users, uint32_t id, struct user **result, struct error *error);

/* After a success the caller frees `peer->groups`. */
gpuprim_status user_identify(struct users *users, int socket, struct peer *peer, struct error *error);

/* Refuses a connection that would pass one of the user's limits. */
gpuprim_status user_admit(struct user *user, struct error *error);

/* A connection that is refused may still have a seat, from which it can ask for figures and see why. Root's seats are
 * its own, so that it can always get a status. */
bool user_has_seat(const struct user *user);

void user_connect(struct user *user, bool in_seat);
void user_disconnect(struct user *user, bool in_seat);
void users_free(struct users *users);

/* Whether it has to leave some of the workers and the lanes to other users. */
static inline bool user_has_company(const struct user *user) { return user->all->connected > 1; }

/* Root and the daemon's user, who could read its memory anyway. */
static inline bool user_is_trusted(const struct user *user) { return !user->id || user->owns_daemon; }

/* Whether `viewer` is shown the other's clients and figures, and not only the totals that they are part of. */
static inline bool user_sees(const struct user *viewer, const struct user *other) {
  return viewer == other || user_is_trusted(viewer);
}

bool peer_is_in(const struct peer *peer, uint32_t group);

static inline uint64_t user_queue_bytes(const struct user *user) {
  return user->queued_bytes + user->queued_requests * REQUEST_BYTES;
}

/* Queues take the heap on credit, a step at a time, so that a request costs no more than these comparisons. */
static inline bool user_has_queue_room(struct user *user) {
  return user->queued_requests < user->all->quotas.each[QUOTA_QUEUED_REQUESTS] &&
         user->queued_bytes < user->all->quotas.each[QUOTA_QUEUED_BYTES] &&
         (user_queue_bytes(user) < user->queue_credit_bytes || quota_extend_queue(user));
}

/* Counts a program that has to be built for the user, or refuses it. */
gpuprim_status user_compile(struct user *user, struct error *error);

#endif
