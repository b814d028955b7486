/* The socket that clients connect to: systemd's, or one that the daemon makes. */
#ifndef GPUPRIM_SERVER_NET_LISTENER_H
#define GPUPRIM_SERVER_NET_LISTENER_H

#include "proto/address.h"

#include <uv.h>

enum { LISTENER_RESERVE = 8 };

struct listener {
  uv_poll_t poll;
  uv_timer_t pause;
  struct connections *connections;
  int socket;
  int reserve[LISTENER_RESERVE]; /* descriptors that it gives up to let root in when there are no others */
  unsigned reserved;
  uint64_t short_since_ms; /* 0, or since when clients have waited for descriptors */
  struct sockaddr_un address;
  bool owns_path;
  ino_t inode; /* of the file that it made there */
};

/* Clients can connect from now on, and wait. A stale socket file is replaced, and a live one is not. */
gpuprim_status listener_open(struct listener *listener, const char *path, struct error *error);
/* In its place, for the service manager's socket. */
void listener_adopt(struct listener *listener, int socket);
void listener_start(struct listener *listener, struct connections *connections);

/* Whether the file that it made is still there. */
bool listener_has_path(const struct listener *listener);

/* Removes the socket's file if the daemon made it. Its handles are closed once the loop has run. */
void listener_close(struct listener *listener);

#endif
