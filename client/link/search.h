/* The search for a daemon: the named one, or else the user's, the system's, and the one on demand, which is started if
 * need be. */
#ifndef GPUPRIM_CLIENT_LINK_SEARCH_H
#define GPUPRIM_CLIENT_LINK_SEARCH_H

#include "client/link/starter.h"

#include <gpuprim/connection.h>
#include <sys/types.h>

struct search {
  const char *named;
  struct starter starter;
  int64_t timeout_ms; /* the caller's */
  uint64_t began_ns;
  unsigned starts;
  /* Of what the last attempt reached. */
  bool is_on_demand;
  pid_t pid; /* 0 for any other daemon */
};

struct search search_begin(const gpuprim_connect_options *options);

/* When to give up on a daemon that was last heard of at `heard_ns`, and the error for that. */
uint64_t search_deadline_ns(const struct search *search, uint64_t heard_ns);
gpuprim_status search_time_out(const struct search *search, struct error *error);

/* One attempt, with a new socket. */
gpuprim_status search_connect(struct search *search, int socket, struct error *error);

/* Takes the outcome of an attempt and its greeting, and says whether to make another. If not, *status is final. */
bool search_goes_on(struct search *search, gpuprim_status *status, struct error *error);

#endif
