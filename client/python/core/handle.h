/* The daemon's objects other than arrays, each of which lives as long as its Python object does; and the stream that a
 * thread's work takes. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_HANDLE_H
#define GPUPRIM_CLIENT_PYTHON_CORE_HANDLE_H

#include "client/python/core/connection.h"

enum handle_kind { HANDLE_STREAM, HANDLE_POOL, HANDLE_BUFFER, HANDLE_KERNEL, HANDLE_FUNCTION };

typedef struct {
  PyObject head;
  Connection *connection;
  enum handle_kind kind;
  union {
    gpuprim_env env; /* of a stream */
    gpuprim_pool *pool;
    gpuprim_buffer *buffer;
    gpuprim_kernel *kernel;
    gpuprim_function *function;
  };
  PyObject *pool_handle; /* of a stream, or NULL */
} Handle;

extern PyTypeObject *handle_type;

/* One for the current connection, with an errand begun to make its object. handle_end then gives it, or NULL. */
Handle *handle_begin(enum handle_kind kind, struct errand *errand);
PyObject *handle_end(Handle *handle, struct errand *errand, gpuprim_status status);

/* The object as a handle of that kind, whose connection has not ended. */
Handle *handle_of(PyObject *object, enum handle_kind kind);

/* Comes before any call on the graph, which then sends on the stream that the caller has entered. */
bool stream_follow(Connection *connection);

/* Of that stream. */
gpuprim_determinism stream_determinism(void);

#endif
