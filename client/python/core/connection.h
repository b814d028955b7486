/* A connection with its graph, and the failures of its calls as exceptions. Every array and handle holds a reference to
 * its connection. One is current, and new arrays belong to that. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_CONNECTION_H
#define GPUPRIM_CLIENT_PYTHON_CORE_CONNECTION_H

#include "client/python/core/python.h"

enum { IDLE_STREAMS = 32 };

typedef struct {
  PyObject head;
  gpuprim *gpu;
  gpuprim_graph *graph;
  PyObject *end; /* once it is of no more use: the name of a status, and words for the connection */
  gpuprim_stream *idle[IDLE_STREAMS]; /* for errands */
  size_t idle_count;
} Connection;

extern PyTypeObject *connection_type;

/* A new reference. It connects if there is none, or if the last has ended. */
Connection *connection_current(void);

/* Fails if the connection has ended. `what` belongs to it. */
bool connection_require(Connection *connection, const char *what);

/* Raises the thread's last error, unless a signal's handler has raised something already. It gives NULL. */
void *connection_fail(Connection *connection, gpuprim_status status);

static inline bool connection_check(Connection *connection, gpuprim_status status) {
  return !status || connection_fail(connection, status);
}

/* Requests that depend on no queued work take a stream of their own. So they never wait behind a long kernel, where
 * Ctrl-C could not reach them, and never report a failure that is not theirs. The GIL is let go in between.
 *
 * Those streams are kept apart, because a stream tells only its last few failures exactly: many refused errands would
 * make good work that had the same id look failed. */
struct errand {
  Connection *connection;
  gpuprim_env env;
  PyThreadState *thread;
};

bool errand_begin(struct errand *errand, Connection *connection);
bool errand_end(struct errand *errand, gpuprim_status status);

/* The function that marks recorded operations, or NULL; and its mark for this one, or 0. */
extern PyObject *tagger;
uint64_t connection_tag(void);

#endif
