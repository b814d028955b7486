#include "client/link/search.h"

#include "client/link/transport.h"
#include "proto/on_demand.h"
#include "proto/spin.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
  PATIENCE_MS = 60000, /* a daemon that its socket starts has a GPU to wake first */
  PAUSE_MS = 2,
  MOST_STARTS = 8,
};

struct search search_begin(const gpuprim_connect_options *options) {
  const char *named = options->socket_path ? options->socket_path : named_socket_path();
  return (struct search){.named = named,
                         .starter = starter_choose(named ? "" : options->daemon_path),
                         .timeout_ms = options->timeout_ms,
                         .began_ns = now_ns()};
}

uint64_t search_deadline_ns(const struct search *search, uint64_t heard_ns) {
  if (!search->timeout_ms)
    return heard_ns + PATIENCE_MS * NS_PER_MS;
  const bool is_endless = (uint64_t)search->timeout_ms > INT64_MAX / NS_PER_MS;
  return is_endless ? NO_DEADLINE : search->began_ns + (uint64_t)search->timeout_ms * NS_PER_MS;
}

gpuprim_status search_time_out(const struct search *search, struct error *error) {
  const int64_t waited_ms = search->timeout_ms ? search->timeout_ms : PATIENCE_MS;
  return FAIL(error, GPUPRIM_TIMEOUT, "the daemon did not answer in %" PRId64 " %s",
              waited_ms % 1000 ? waited_ms : waited_ms / 1000, waited_ms % 1000 ? "ms" : "s");
}

/* It waits while the socket's backlog is full, for as long as a send would. */
static bool connect_by(int socket, const struct sockaddr_un *address, uint64_t deadline_ns) {
  int failed;
  do {
    const uint64_t now = now_ns(), left_us = (deadline_ns > now ? deadline_ns - now : 0) / 1000 + 1;
    const struct timeval left = {(time_t)(left_us / 1000000), (suseconds_t)(left_us % 1000000)};
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &left, sizeof left);
  } while ((failed = connect(socket, (const struct sockaddr *)address, sizeof *address)) && errno == EINTR);
  return !failed && !setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0}, sizeof(struct timeval));
}

static gpuprim_status reach(const struct search *search, int socket, const char *path, struct error *error) {
  struct sockaddr_un address;
  TRY(socket_address(path, &address, error));
  if (connect_by(socket, &address, search_deadline_ns(search, now_ns())))
    return GPUPRIM_OK;
  if (errno == EAGAIN)
    return search_time_out(search, error);
  if (errno == ENOENT || errno == ECONNREFUSED)
    return FAIL(error, GPUPRIM_NO_DAEMON, "no gpuprimd listens at %s", path);
  return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot connect to %s: %s", path, strerror(errno));
}

/* su and containers can leave a process with an $XDG_RUNTIME_DIR that is closed to it. */
static gpuprim_status reach_users(const struct search *search, int socket, const char *path, struct error *error) {
  const gpuprim_status status = reach(search, socket, path, error);
  return status && faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) ? GPUPRIM_NO_DAEMON : status;
}

/* The folders above the user's were not checked, but the peer says for certain whose daemon this is. */
static gpuprim_status reach_on_demand(struct search *search, int socket, struct error *error) {
  struct on_demand_place place;
  TRY(on_demand_open(on_demand_parent(), false, &place, error));
  const gpuprim_status status = reach(search, socket, place.socket_path, error);
  close(place.folder);
  TRY(status);
  struct ucred peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) || peer.uid != geteuid())
    return FAIL(error, GPUPRIM_FORBIDDEN, "another user's process listens at %s", place.socket_path);
  search->is_on_demand = true;
  search->pid = peer.pid;
  return GPUPRIM_OK;
}

gpuprim_status search_connect(struct search *search, int socket, struct error *error) {
  search->is_on_demand = false;
  search->pid = 0;
  if (search->named)
    return reach(search, socket, search->named, error);
  char own[PATH_MAX];
  const bool has_own = user_socket_path(own);
  gpuprim_status status = has_own ? reach_users(search, socket, own, error) : GPUPRIM_NO_DAEMON;
  if (status == GPUPRIM_NO_DAEMON || status == GPUPRIM_INVALID)
    status = reach(search, socket, SYSTEM_SOCKET_PATH, error);
  if (status == GPUPRIM_NO_DAEMON)
    status = reach_on_demand(search, socket, error);
  if (status == GPUPRIM_NO_DAEMON)
    error_set(error, status, "no gpuprimd listens at %s%s" SYSTEM_SOCKET_PATH, has_own ? own : "",
              has_own ? " or " : "");
  return status;
}

/* A daemon on demand that hangs up before its welcome was leaving, or has failed to start for another process. In that
 * case this one gets its own turn, however many come first, and hears why. */
bool search_goes_on(struct search *search, gpuprim_status *status, struct error *error) {
  if (*status == GPUPRIM_DISCONNECTED && search->is_on_demand &&
      now_ns() < search_deadline_ns(search, search->began_ns)) {
    search->starts = 0;
    poll(NULL, 0, PAUSE_MS);
    return true;
  }
  if (*status != GPUPRIM_NO_DAEMON || !search->starter.program)
    return false;
  if (search->starts++ < MOST_STARTS) {
    *status = starter_run(&search->starter, search->timeout_ms ? search_deadline_ns(search, 0) : NO_DEADLINE, error);
    if (*status == GPUPRIM_TIMEOUT)
      search_time_out(search, error);
    return !*status;
  }
  error_set(error, *status, "%s was started %d times, and never answered", search->starter.program, MOST_STARTS);
  return false;
}
