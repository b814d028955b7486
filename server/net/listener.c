#include "server/net/listener.h"

#include "server/net/admission.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ACCEPTS_PER_TURN = 16, PAUSE_MS = 5, PATIENCE_MS = 3000 };

static gpuprim_status remove_stale(const struct sockaddr_un *address, struct error *error) {
  struct stat file;
  if (lstat(address->sun_path, &file))
    return GPUPRIM_OK;
  if (!S_ISSOCK(file.st_mode))
    return FAIL(error, GPUPRIM_INVALID, "cannot listen at %s: it exists, and is not a socket", address->sun_path);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool stale = connect(probe, (const struct sockaddr *)address, sizeof *address) && errno == ECONNREFUSED;
  close(probe);
  if (!stale)
    return FAIL(error, GPUPRIM_INVALID, "cannot listen at %s: another process listens there", address->sun_path);
  unlink(address->sun_path);
  return GPUPRIM_OK;
}

void listener_adopt(struct listener *listener, int socket) {
  *listener = (struct listener){.socket = socket};
  getsockname(socket, (struct sockaddr *)&listener->address, &(socklen_t){sizeof listener->address - 1});
}

gpuprim_status listener_open(struct listener *listener, const char *path, struct error *error) {
  *listener = (struct listener){.socket = -1};
  char own[PATH_MAX];
  if (!path && !(path = named_socket_path()) && !user_socket_path(own)) {
    mkdir(dirname((char[]){SYSTEM_SOCKET_PATH}), 0755);
    path = SYSTEM_SOCKET_PATH;
  }
  TRY(socket_address(path ? path : own, &listener->address, error));
  TRY(remove_stale(&listener->address, error));
  path = listener->address.sun_path;
  struct stat file;
  listener->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (listener->socket < 0 || bind(listener->socket, (struct sockaddr *)&listener->address, sizeof listener->address) ||
      listen(listener->socket, SOMAXCONN) || stat(path, &file))
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot listen at %s: %s", path, strerror(errno));
  listener->owns_path = true;
  listener->inode = file.st_ino;
  return GPUPRIM_OK;
}

static void on_clients(uv_poll_t *handle, int status, int events);

static void resume(uv_timer_t *timer) {
  struct listener *listener = timer->data;
  uv_poll_start(&listener->poll, UV_READABLE, on_clients);
}

static void fill_reserve(struct listener *listener) {
  while (listener->reserved < LISTENER_RESERVE &&
         (listener->reserve[listener->reserved] = fcntl(listener->socket, F_DUPFD_CLOEXEC, 0)) >= 0)
    listener->reserved++;
}

/* Without a descriptor for its page, a client would get in only to be turned away. */
static bool take_client(struct listener *listener, bool is_last) {
  const int spare = fcntl(listener->socket, F_DUPFD_CLOEXEC, 0);
  const int client = spare < 0 ? -1 : accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (client >= 0)
    connections_add(listener->connections, client, spare, is_last);
  else if (spare >= 0)
    close(spare);
  return client >= 0;
}

/* Root may be behind those who wait, so after a while they are turned away. */
static bool take_from_reserve(struct listener *listener) {
  const uint64_t now_ms = uv_now(listener->poll.loop);
  if (!listener->short_since_ms)
    listener->short_since_ms = now_ms;
  if (now_ms - listener->short_since_ms < PATIENCE_MS)
    return false;
  if (listener->reserved < CONNECTION_DESCRIPTORS) {
    connections_free_seat(listener->connections);
    return false;
  }
  for (unsigned i = 0; i < CONNECTION_DESCRIPTORS; i++)
    close(listener->reserve[--listener->reserved]);
  return take_client(listener, true);
}

static void on_clients(uv_poll_t *handle, int status, int events) {
  (void)status, (void)events;
  struct listener *listener = (struct listener *)handle;
  for (unsigned i = 0; i < ACCEPTS_PER_TURN; i++) {
    fill_reserve(listener);
    if (take_client(listener, false))
      continue;
    if (errno == EAGAIN || !poll(&(struct pollfd){listener->socket, POLLIN, 0}, 1, 0)) {
      listener->short_since_ms = 0;
      return;
    }
    /* Out of descriptors or memory: the client stays in the backlog, which would wake the loop again at once. */
    if (!take_from_reserve(listener)) {
      uv_poll_stop(handle);
      uv_timer_start(&listener->pause, resume, PAUSE_MS, 0);
      return;
    }
  }
}

void listener_start(struct listener *listener, struct connections *connections) {
  listener->connections = connections;
  uv_timer_init(connections->loop, &listener->pause);
  listener->pause.data = listener;
  uv_poll_init(connections->loop, &listener->poll, listener->socket);
  fill_reserve(listener);
  resume(&listener->pause);
}

bool listener_has_path(const struct listener *listener) {
  struct stat file;
  return listener->owns_path && !stat(listener->address.sun_path, &file) && file.st_ino == listener->inode;
}

void listener_close(struct listener *listener) {
  if (listener_has_path(listener))
    unlink(listener->address.sun_path);
  if (listener->connections) {
    uv_close((uv_handle_t *)&listener->poll, NULL);
    uv_close((uv_handle_t *)&listener->pause, NULL);
  }
  while (listener->reserved)
    close(listener->reserve[--listener->reserved]);
  if (listener->socket >= 0)
    close(listener->socket);
  listener->owns_path = false;
  listener->connections = NULL;
  listener->socket = -1;
}
