/* Graphs and arrays, and the steps that every call on them takes. One lock guards a graph. It is held while requests
 * are sent, and let go while a call waits for the device.
 *
 * Each module of this folder calls only those before it: window, failure, order, storage, node, frame, pass, choose,
 * send, plan, graph, waits, rescue, value, and then the files of the public calls. */
#ifndef GPUPRIM_CLIENT_ARRAY_GRAPH_H
#define GPUPRIM_CLIENT_ARRAY_GRAPH_H

#include "client/array/plan.h"

#include <gpuprim/array.h>
#include <pthread.h>

/* What an array and its views share. An assignment gives it another node. */
struct cell {
  struct node *node;
  size_t arrays, retained;
  size_t
      pins; /* while there are any, others write to the node's memory, so the node stays and is no operation's source */
  uint64_t risks; /* the order's, when it was made or last known to be out of their reach */
  bool used, assigned, wanted;
};

struct gpuprim_array {
  gpuprim_graph *graph;    /* NULL for the lasting ones, which are never freed */
  struct failure *failure; /* then the rest is unset */
  size_t references;
  struct cell *cell;
  struct node *length; /* with one, the window is the whole cell */
  gpuprim_type type;
  bool is_number, read_only;
  bool is_whole; /* it is known to be all of its cell, in row-major order */
  struct window window;
};

/* What a thread has set, and the arrays of its scopes. */
struct caller {
  uint64_t thread;
  gpuprim_env env;
  struct pile arrays;
  struct caller *next;
};

/* Where a short read arrives if its wait can be interrupted, since the caller's memory may then be gone. */
struct landing {
  gpuprim_ticket ticket;
  struct landing *next;
  char bytes[];
};

struct gpuprim_graph {
  pthread_mutex_t lock;
  uint64_t forks; /* of the process, when the graph was made */
  gpuprim_graph_options options;
  gpuprim_pass_visitor *observer;
  void *observer_context;
  struct operation *operation; /* that has the lock */
  struct caller *callers;
  struct caller *spare_caller; /* so that a loop of scopes allocates nothing */
  struct landing *landings;    /* that nobody waits for any more */
  struct slab arrays, cells;
  bool has_unsent_change;  /* an assignment may be pending */
  uint64_t planned_serial; /* of the youngest node when the bound was last looked at */
  struct order order;
  struct storages storages;
  struct nodes nodes;
  struct plan plan;
};

enum { OPERATION_NODES = 160 };

/* One public call. Once it has a failure, all that is asked of it does nothing. */
struct operation {
  gpuprim_graph *graph; /* NULL if it could not begin */
  const char *name;
  uint64_t tag, thread;
  struct failure *failure;
  struct caller *caller;      /* or NULL */
  bool reads_pinned, on_host; /* so its result is sent at once, or also waited for */
  bool holds_memory;          /* a read into the caller's is on its way, so no wait may be interrupted */
  bool is_paused;
  void *paused;
  unsigned held_count;
  struct node *held[OPERATION_NODES]; /* until it ends */
};

/* Each takes the lock if there is a graph, and gives whether all is well. Either way an end must follow. */
bool operation_begin(struct operation *operation, const char *name, gpuprim_graph *graph);
bool operation_begin_on(struct operation *operation, const char *name, gpuprim_array *const *arrays, size_t count);

gpuprim_status operation_end(struct operation *operation);

/* Ends with a new array on `cell`, whose other members are those of `like`; or with one that holds the failure. */
gpuprim_array *operation_end_with(struct operation *operation, struct cell *cell, const gpuprim_array *like);

/* The first failure counts. Both give false, or whether there is still none. The second takes over a reference. */
bool operation_fail(struct operation *operation, gpuprim_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));
bool operation_take(struct operation *operation, struct failure *failure);

/* Takes over a reference, until the operation ends or lets go. NULL stands for a lack of memory. */
struct node *operation_hold(struct operation *operation, struct node *node);
void operation_let_go(struct operation *operation, unsigned held_count);

/* Runs the plan that has been begun. */
bool operation_plan(struct operation *operation, enum plan_aim aim);
void operation_begin_plan(struct operation *operation);

/* Stores one or two nodes, and fails if either has failed. `other` may be NULL. */
bool operation_store(struct operation *operation, struct node *node, struct node *other);

/* Before new memory is taken: frees that of arrays which are gone, and which only pending work still needs. */
void operation_free_stranded(struct operation *operation);

/* Lets go of the lock for a call that blocks, and gives the environment for it. */
gpuprim_env operation_leave(struct operation *operation);
void operation_return(struct operation *operation);

/* Around a call of the binding, with no lock held. */
void operation_pause(struct operation *operation);
void operation_resume(struct operation *operation);

/* ---- waits.c ---- */

/* Frees it once its read is done, and earlier ones too. */
void landing_release(gpuprim_graph *graph, struct landing *landing);
void landings_free(gpuprim_graph *graph);

/* Waits for a ticket of order_sent, or for all that the operation has sent if it took host memory. */
bool operation_await(struct operation *operation, gpuprim_ticket ticket, int64_t timeout_ms);
void operation_await_host(struct operation *operation);

/* Waits for the CUDA work that the program itself has queued, which may use memory that it has mapped. */
bool operation_await_program(struct operation *operation);

/* A wait for room in the daemon's queue cannot be interrupted. So where waits can, calls that loops are made of wait
 * here first, before the queue is full. */
static inline void operation_let_device_catch_up(struct operation *operation) {
  if (!operation->failure && operation->graph->order.is_far_ahead && operation->graph->options.interrupted)
    operation_await(operation, order_halfway(&operation->graph->order), GPUPRIM_FOREVER);
}

/* ---- rescue.c ---- */

/* Whether a request that may fail, and that came after the cell was made, has no outcome yet. If one has failed on the
 * thread's stream, and no call has said so, the operation fails. */
bool cell_is_at_risk(struct operation *operation, struct cell *cell);

/* Waits for those of the thread's stream, and for `value` unless that is NULL. */
void operation_await_risks(struct operation *operation, struct node *value);

/* Fails if the node follows from one that is known to have failed. */
bool operation_require_sound(struct operation *operation, struct node *node);

/* If storing a node with a `formula` failed, and that has been reported, it is pending again. */
void cell_restore_formula(gpuprim_graph *graph, struct cell *cell);

/* ---- Cells ---- */

/* NULL if the operation has failed. A cell with no array is freed when the operation ends with it. */
struct cell *cell_new(struct operation *operation, struct node *node);
void cell_set(gpuprim_graph *graph, struct cell *cell, struct node *node);

static inline void cell_reconsider(gpuprim_graph *graph, struct cell *cell) {
  const bool wanted = cell->arrays && (cell->retained || cell->assigned || !cell->used);
  if (wanted != cell->wanted)
    node_count_holder(&graph->nodes, cell->node, 0, wanted ? 1 : -1);
  cell->wanted = wanted;
}

void array_release(gpuprim_array *array);

#endif
