/* Graphs, which own lazy arrays and turn their operations into passes over memory. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_GRAPH_H
#define GPUPRIM_GRAPH_H

#include <gpuprim/expression.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct gpuprim_graph gpuprim_graph;
typedef struct gpuprim_array gpuprim_array;

/* All of these are for bindings. The functions may be NULL, and may not call the graph. */
typedef struct gpuprim_graph_options {
  void *context;
  uint64_t (*tag)(void *context);              /* marks the operation that is being recorded, as with a source line */
  void *(*pause)(void *context);               /* the calling thread may be about to block */
  void (*resume)(void *context, void *paused); /* it no longer is, and holds no lock of the library */
  /* Asked every 50 ms of a wait, between `resume` and `pause`, and so it may call the graph. If it says yes, the call
   * fails with GPUPRIM_TIMEOUT, and is done with the caller's plain memory. The work goes on. */
  bool (*interrupted)(void *context);
  bool counted; /* there are no scopes: each array is returned with one reference, for gpuprim_array_release */
  uint8_t reserved[7];
} gpuprim_graph_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_graph_create_sized(gpuprim *gpu, gpuprim_graph **graph,
                                                          const gpuprim_graph_options *options, size_t options_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_graph_use_sized(gpuprim_graph *graph, const gpuprim_env *env, size_t env_size);

/* One graph is enough for a connection and all its threads. Arrays of different graphs do not mix. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_graph_create(gpuprim *gpu, gpuprim_graph **graph,
                                                                  const gpuprim_graph_options *options) {
  return gpuprim_graph_create_sized(gpu, graph, options, sizeof *options);
}

/* Frees the graph and all its arrays, and drops the work that was not sent. It comes before gpuprim_disconnect. It
 * takes NULL, and in a forked child it takes the parent's graph, which it does not disturb. */
void gpuprim_graph_destroy(gpuprim_graph *graph);

/* Gives the stream and the pool of all that the calling thread sends from now on. NULL goes back to the defaults, as it
 * must before either is destroyed. Uses of an array keep the order of the calls, whichever streams they take. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_graph_use(gpuprim_graph *graph, const gpuprim_env *env) {
  return gpuprim_graph_use_sized(graph, env, sizeof *env);
}

/* Sends the work for every array that is retained, was assigned to, or has been no operation's argument yet. */
GPUPRIM_CHECKED gpuprim_status gpuprim_graph_send(gpuprim_graph *graph);

/* Does the same, and waits for all that the graph has sent, on any stream. It returns the first failure that no call
 * has reported yet. A `timeout_ms` of 0 polls. */
GPUPRIM_CHECKED gpuprim_status gpuprim_graph_wait(gpuprim_graph *graph, int64_t timeout_ms);

/* As gpuprim_graph_send, for the work that the calling thread recorded. Unless `ticket` is NULL, it then gives one for
 * all that the graph has sent on that thread's stream, or returns a failure there that no call has reported yet. */
GPUPRIM_CHECKED gpuprim_status gpuprim_graph_ticket(gpuprim_graph *graph, gpuprim_ticket *ticket);

/* As gpuprim_wait_ticket, for a ticket that the graph gave. A failure then counts as reported. */
GPUPRIM_CHECKED gpuprim_status gpuprim_graph_wait_ticket(gpuprim_graph *graph, gpuprim_ticket ticket,
                                                         int64_t timeout_ms);

/* Waits only for the writes to memory that others can reach, and returns a failure among them that no call has reported
 * yet. A process that is about to end needs no more. */
GPUPRIM_CHECKED gpuprim_status gpuprim_graph_wait_shared(gpuprim_graph *graph);

/* ---- Ownership ---- */

typedef struct gpuprim_scope {
  gpuprim_graph *graph;
  size_t mark;
} gpuprim_scope;

/* A new array belongs to the innermost scope that its thread has open, or else to the graph. So a short job releases
 * nothing, and a loop opens a scope for each turn. */
gpuprim_scope gpuprim_scope_open(gpuprim_graph *graph);

/* Releases the scope's arrays, and those of scopes within it. To carry a value out, assign it to an outer array. */
void gpuprim_scope_close(gpuprim_scope scope);

/* Adds a reference, by which the array outlives its scope, and returns the array. */
gpuprim_array *gpuprim_array_retain(gpuprim_array *array);

/* Gives such a reference back. It takes NULL. */
void gpuprim_array_release(gpuprim_array *array);

/* ---- Passes ---- */

/* One request that goes over memory. The library owns it, and later versions add members at the end. */
typedef struct gpuprim_pass {
  const char *kind;       /* "map", "reduce", "rows", "scan", "select", "histogram", "product", "extreme" or "copy" */
  const char *operations; /* the distinct ones in it, such as "less, multiply, where, sum" */
  uint64_t elements;
  uint64_t read_bytes, written_bytes;   /* at most; a repeated element counts once */
  const gpuprim_expression *expression; /* NULL for the last three kinds */
  const uint64_t *tags;                 /* the distinct ones of its operations, but for 0 */
  uint64_t tag_count;
  gpuprim_ticket ticket; /* all zeros if it is only explained */
} gpuprim_pass;

/* It may not call the graph. */
typedef void gpuprim_pass_visitor(const gpuprim_pass *pass, void *context);

/* Has `visit` called for each pass that is sent from now on, in the thread that sends it. NULL ends that. */
GPUPRIM_CHECKED gpuprim_status gpuprim_graph_observe(gpuprim_graph *graph, gpuprim_pass_visitor *visit, void *context);

/* Calls `visit` for each pass that gpuprim_array_evaluate would send now, and sends nothing. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_explain(gpuprim_array *const *arrays, size_t count,
                                                     gpuprim_pass_visitor *visit, void *context);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
