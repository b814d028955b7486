/* A failure that arrays hold, until a call that returns a status reports it. The graph's lock guards it. */
#ifndef GPUPRIM_CLIENT_ARRAY_FAILURE_H
#define GPUPRIM_CLIENT_ARRAY_FAILURE_H

#include "client/array/slab.h"

#include <gpuprim/types.h>

struct failure {
  gpuprim_status status;
  const char *message;
  size_t references; /* 0 for the lasting ones */
  bool reported;
  struct link link;
};

extern struct failure failure_no_memory;

/* "name: cause", with one reference and a place in `list`. It never gives NULL. */
struct failure *failure_new(struct link **list, gpuprim_status status, const char *name, const char *cause);

/* Both take NULL. */
struct failure *failure_retain(struct failure *failure);
void failure_release(struct failure *failure);

/* No wait need tell of it any more. It takes NULL. */
void failure_dismiss(struct failure *failure);

/* Makes it the calling thread's last error. NULL gives GPUPRIM_OK. It needs no lock. */
gpuprim_status failure_report(const struct failure *failure);

void failures_free(struct link **list);

#endif
