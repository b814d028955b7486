/* What a user may hold: one table, from which refusals, `status` and the metrics derive.
 *
 * What the daemon has only so much of is divided as a network switch divides its buffers: a user may hold 15/16 of what
 * the others leave. So one who is alone gets nearly all, and there is always some for the next. The daemon's own user
 * is not held to a share. */
#ifndef GPUPRIM_SERVER_OBJECTS_QUOTA_H
#define GPUPRIM_SERVER_OBJECTS_QUOTA_H

#include "proto/error.h"

struct user;
struct users;

/* X(NAME, name, what it counts, the option that limits a user, what limits all users together) */
#define QUOTAS(X)                                                                                                      \
  X(DEVICE_BYTES, device_bytes, "bytes of device memory", "--user-memory", "--memory-limit")                           \
  X(HOST_BYTES, host_bytes, "bytes of host memory", "--user-host-memory", "--host-memory-limit")                       \
  X(HEAP_BYTES, heap_bytes, "bytes of the daemon's heap", NULL, "--heap-limit")                                        \
  X(DESCRIPTORS, descriptors, "descriptors", NULL, "RLIMIT_NOFILE and vm.max_map_count")                               \
  X(CONNECTIONS, connections, "connections", "--user-connections", NULL)                                               \
  X(OBJECTS, objects, "buffers, pools, kernels, streams and names", "--user-objects", NULL)                            \
  X(HOST_BUFFERS, host_buffers, "host buffers", NULL, NULL)                                                            \
  X(KERNELS, kernels, "kernels and functions", NULL, NULL)                                                             \
  X(PROGRAMS, programs, "compiled programs in use", NULL, NULL)                                                        \
  X(NAMES, names, "published names", NULL, "FileDescriptorStoreMax")                                                   \
  X(COMPILES, compiles, "new programs in a minute", "--user-compiles", NULL)                                           \
  X(QUEUED_REQUESTS, queued_requests, "unfinished requests", "--user-requests", NULL)                                  \
  X(QUEUED_BYTES, queued_bytes, "bytes of queued data and unread replies", NULL, NULL)

#define QUOTA_ENUMERATOR(NAME, ...) QUOTA_##NAME,
enum quota { QUOTAS(QUOTA_ENUMERATOR) QUOTA_COUNT };

struct quota_row {
  const char *name, *what, *user_option, *total_option;
};
extern const struct quota_row quota_rows[QUOTA_COUNT];

/* What the options set for each user. */
struct user_limits {
  uint64_t device_bytes, host_bytes; /* 0: a share */
  uint32_t connections, objects, requests, compiles;
};

struct quotas {
  uint64_t each[QUOTA_COUNT];  /* for one user; 0: only its share */
  uint64_t total[QUOTA_COUNT]; /* for all users; 0: there is none, and no share */
  uint64_t used[QUOTA_COUNT];  /* of those totals */
  uint64_t own_descriptors, most_mappings;
};

/* The limit that binds a user now. */
struct allowance {
  uint64_t most;
  enum { BY_USER_LIMIT, BY_SHARE, BY_TOTAL } bound;
};

/* Once the back end is open, and what an earlier daemon left has been charged. */
void quotas_start(struct quotas *quotas);

/* With the totals that follow from the back end and the options. Whoever is past a new limit keeps what it has. */
void quotas_limit(struct quotas *quotas, const struct user_limits *each, uint64_t device_bytes, uint64_t host_bytes,
                  uint64_t heap_bytes);

/* Reads RLIMIT_NOFILE again, which root may change while the daemon runs. */
void quotas_count_descriptors(struct quotas *quotas);

/* Brings up to date what is charged lazily: call it before showing any user's figures. */
void quotas_settle(struct users *users);

struct allowance quota_allowance(const struct user *user, enum quota quota);

/* What sets the allowance, or NULL if nothing can change it. */
const char *quota_option(enum quota quota, struct allowance allowance);

/* Refuses unless the user may hold `more` than it does. With 0, it refuses a user that is past the limit. */
gpuprim_status quota_check(struct user *user, enum quota quota, uint64_t more, struct error *error);

/* Refuses if the user has more objects than it may, or no heap for them. */
gpuprim_status quota_check_objects(struct user *user, struct error *error);

void quota_charge(struct user *user, enum quota quota, uint64_t amount);
void quota_refund(struct user *user, enum quota quota, uint64_t amount);

/* Some of the heap is taken before a request can be refused: its bytes, its stream and its id. That may overdraw the
 * user's share by a little, and the check refuses once that is used up too. */
void quota_overdraw(struct user *user, uint64_t size_bytes);
gpuprim_status quota_check_overdraft(const struct user *user, struct error *error);

/* The slow part of user_has_queue_room. */
bool quota_extend_queue(struct user *user);

#endif
