#include "server/objects/user.h"

#include "proto/spin.h"
#include "server/system/heap.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { USER_SEATS = 4, TRUSTED_SEATS = 16, UNTRUSTED_SEATS = 64 };

gpuprim_status user_find(struct users *users, uint32_t id, struct user **result, struct error *error) {
  struct user *user;
  HASH_FIND(hh, users->table, &id, sizeof id, user);
  if (!user) {
    TRY(check_memory(user = calloc(1, sizeof *user), error));
    user->id = id;
    user->owns_daemon = id == geteuid();
    user->all = users;
    HASH_ADD(hh, users->table, id, sizeof id, user);
    if (!user->hh.tbl) {
      free(user);
      return check_memory(NULL, error);
    }
  }
  *result = user;
  return GPUPRIM_OK;
}

/* A kernel that does not tell a peer's other groups leaves it with its own. */
static gpuprim_status take_groups(int socket, gid_t own, struct peer *peer, struct error *error) {
  socklen_t size = 0;
  if (!getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) || errno != ERANGE)
    size = 0;
  TRY(check_memory(peer->groups = malloc(sizeof own + size), error));
  if (size && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, peer->groups + 1, &size))
    size = 0;
  peer->groups[0] = own;
  peer->group_count = 1 + size / sizeof own;
  return GPUPRIM_OK;
}

gpuprim_status user_identify(struct users *users, int socket, struct peer *peer, struct error *error) {
  struct ucred credentials;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}))
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot tell who has connected: %s", strerror(errno));
  TRY(user_find(users, credentials.uid, &peer->user, error));
  peer->pid = credentials.pid;
  return take_groups(socket, credentials.gid, peer, error);
}

gpuprim_status user_admit(struct user *user, struct error *error) {
  quotas_count_descriptors(&user->all->quotas);
  TRY(quota_check(user, QUOTA_CONNECTIONS, 1, error));
  TRY(quota_check(user, QUOTA_DESCRIPTORS, CONNECTION_DESCRIPTORS, error));
  return quota_check(user, QUOTA_HEAP_BYTES, CONNECTION_BYTES, error);
}

bool user_has_seat(const struct user *user) {
  if (user_is_trusted(user))
    return user->seats < TRUSTED_SEATS;
  unsigned taken = 0;
  for (const struct user *other = user->all->table; other; other = other->hh.next)
    taken += user_is_trusted(other) ? 0 : other->seats;
  return user->seats < USER_SEATS && taken < UNTRUSTED_SEATS;
}

void user_connect(struct user *user, bool in_seat) {
  user->seats += in_seat;
  user->all->connected += !in_seat && !user->connections;
  quota_charge(user, QUOTA_CONNECTIONS, !in_seat);
}

void user_disconnect(struct user *user, bool in_seat) {
  user->seats -= in_seat;
  quota_refund(user, QUOTA_CONNECTIONS, !in_seat);
  user->all->connected -= !in_seat && !user->connections;
}

void users_free(struct users *users) {
  struct user *user = users->table;
  HASH_CLEAR(hh, users->table);
  for (struct user *following; user; user = following) {
    following = user->hh.next;
    free(user);
  }
}

bool peer_is_in(const struct peer *peer, uint32_t group) {
  for (size_t i = 0; i < peer->group_count; i++)
    if (peer->groups[i] == group)
      return true;
  return false;
}

gpuprim_status user_compile(struct user *user, struct error *error) {
  TRY(quota_check(user, QUOTA_PROGRAMS, 1, error));
  TRY(quota_check(user, QUOTA_DESCRIPTORS, 1, error));
  TRY(quota_check(user, QUOTA_HEAP_BYTES, 0, error));
  TRY(quota_check(user, QUOTA_COMPILES, 1, error));
  if (!user->compiles)
    user->minute_ns = now_ns();
  quota_charge(user, QUOTA_COMPILES, 1);
  return GPUPRIM_OK;
}
