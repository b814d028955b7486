#include "client/link/search.h"

#include "proto/on_demand.h"
#include "proto/spin.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, PAUSE_MS = 2, MOST_STARTS = 8 };

struct search search_begin(const char *socket_path, const char *daemon_path) {
  const char *named = socket_path ? socket_path : named_socket_path();
  return (struct search){.named = named,
                         .starter = starter_choose(named ? "" : daemon_path),
                         .deadline_ns = now_ns() + PATIENCE_SECONDS * NS_PER_SECOND};
}

static gpuprim_status reach(int socket, const char *path, struct error *error) {
  struct sockaddr_un address;
  TRY(socket_address(path, &address, error));
  if (!TEMP_FAILURE_RETRY(connect(socket, (struct sockaddr *)&address, sizeof address)))
    return GPUPRIM_OK;
  if (errno == ENOENT || errno == ECONNREFUSED)
    return FAIL(error, GPUPRIM_NO_DAEMON, "no gpuprimd listens at %s", path);
  return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot connect to %s: %s", path, strerror(errno));
}

/* su and containers can leave a process with an $XDG_RUNTIME_DIR that is closed to it. */
static gpuprim_status reach_users(int socket, const char *path, struct error *error) {
  const gpuprim_status status = reach(socket, path, error);
  return status && faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) ? GPUPRIM_NO_DAEMON : status;
}

/* The folders above the user's were not checked, but the peer says for certain whose daemon this is. */
static gpuprim_status reach_on_demand(struct search *search, int socket, struct error *error) {
  struct on_demand_place place;
  TRY(on_demand_open(on_demand_parent(), false, &place, error));
  const gpuprim_status status = reach(socket, place.socket_path, error);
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
    return reach(socket, search->named, error);
  char own[PATH_MAX];
  const bool has_own = user_socket_path(own);
  gpuprim_status status = has_own ? reach_users(socket, own, error) : GPUPRIM_NO_DAEMON;
  if (status == GPUPRIM_NO_DAEMON || status == GPUPRIM_INVALID)
    status = reach(socket, SYSTEM_SOCKET_PATH, error);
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
  if (*status == GPUPRIM_DISCONNECTED && search->is_on_demand && now_ns() < search->deadline_ns) {
    search->starts = 0;
    poll(NULL, 0, PAUSE_MS);
    return true;
  }
  if (*status != GPUPRIM_NO_DAEMON || !search->starter.program)
    return false;
  if (search->starts++ < MOST_STARTS)
    return !(*status = starter_run(&search->starter, error));
  error_set(error, *status, "%s was started %d times, and never answered", search->starter.program, MOST_STARTS);
  return false;
}
