#include "client/array/failure.h"

#include "client/calls/call.h"

#include <stdio.h>
#include <string.h>

struct failure failure_no_memory = {.status = GPUPRIM_OUT_OF_MEMORY,
                                    .message = "no memory for the records of an array"};

struct failure *failure_new(struct link **list, gpuprim_status status, const char *name, const char *cause) {
  struct failure *failure = malloc(sizeof *failure + strlen(name) + strlen(cause) + sizeof ": ");
  if (!failure)
    return &failure_no_memory;
  *failure = (struct failure){.status = status, .message = (char *)(failure + 1), .references = 1};
  sprintf((char *)(failure + 1), "%s: %s", name, cause);
  link_add(list, &failure->link);
  return failure;
}

struct failure *failure_retain(struct failure *failure) {
  if (failure && failure->references)
    failure->references++;
  return failure;
}

void failure_release(struct failure *failure) {
  if (failure && failure->references && !--failure->references) {
    link_remove(&failure->link);
    free(failure);
  }
}

void failure_dismiss(struct failure *failure) {
  if (failure && failure->references)
    failure->reported = true;
}

gpuprim_status failure_report(const struct failure *failure) {
  return failure ? FAIL(&last_error, failure->status, "%s", failure->message) : GPUPRIM_OK;
}

void failures_free(struct link **list) {
  for (struct link *link = *list, *next; link; link = next) {
    next = link->next;
    free(OWNER(link, struct failure, link));
  }
}
