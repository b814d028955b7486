/* The search for a daemon: the named one, or else the user's, the system's, and the one on demand, which is started if
 * need be. */
#ifndef GPUPRIM_CLIENT_LINK_SEARCH_H
#define GPUPRIM_CLIENT_LINK_SEARCH_H

#include "client/link/starter.h"

#include <sys/types.h>

struct search {
  const char *named;
  struct starter starter;
  uint64_t deadline_ns;
  unsigned starts;
  /* Of what the last attempt reached. */
  bool is_on_demand;
  pid_t pid; /* 0 for any other daemon */
};

/* Its arguments are those of gpuprim_connect_options. */
struct search search_begin(const char *socket_path, const char *daemon_path);

/* One attempt, with a new socket. */
gpuprim_status search_connect(struct search *search, int socket, struct error *error);

/* Takes the outcome of an attempt and its greeting, and says whether to make another. If not, *status is final. */
bool search_goes_on(struct search *search, gpuprim_status *status, struct error *error);

#endif
