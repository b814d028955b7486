#include "client/array/graph.h"

#include "client/calls/call.h"

#include <stdarg.h>
#include <stdio.h>

enum {
  MOST_RECORDED = 1024,      /* nodes between two looks at what can be sent */
  STRANDED_BYTES = 32 << 20, /* that pending work may keep alive while more memory is taken */
};

static struct failure forked = {.status = GPUPRIM_FORKED, .message = "the graph belongs to the parent process"},
                      no_graph = {.status = GPUPRIM_INVALID, .message = "the graph is NULL"},
                      no_array = {.status = GPUPRIM_INVALID, .message = "an array is NULL"};

/* For the failures that come where no array can be made. */
static gpuprim_array lasting[] = {
    {.failure = &failure_no_memory}, {.failure = &forked}, {.failure = &no_graph}, {.failure = &no_array}};

/* A child never takes the lock of its parent's graph, which another thread may have had. */
static uint64_t forks;
static int watch_error;
static void count_fork(void) { forks++; }
static void watch_forks(void) { watch_error = pthread_atfork(NULL, NULL, count_fork); }

/* Unlike pthread_self, it is never reused. */
static uint64_t thread_number(void) {
  static _Atomic uint64_t threads;
  static _Thread_local uint64_t number;
  return number ? number : (number = ++threads);
}

void operation_pause(struct operation *operation) {
  const gpuprim_graph_options *options = &operation->graph->options;
  if (options->pause && !operation->is_paused)
    operation->paused = options->pause(options->context);
  operation->is_paused = true;
}

void operation_resume(struct operation *operation) {
  const gpuprim_graph_options *options = &operation->graph->options;
  if (operation->is_paused && options->resume)
    options->resume(options->context, operation->paused);
  operation->is_paused = false;
}

static void may_block(struct order *order) { operation_pause(OWNER(order, gpuprim_graph, order)->operation); }

void operation_return(struct operation *operation) {
  gpuprim_graph *graph = operation->graph;
  if (pthread_mutex_trylock(&graph->lock)) {
    operation_pause(operation);
    pthread_mutex_lock(&graph->lock);
  }
  struct caller *caller = graph->callers;
  while (caller && caller->thread != operation->thread)
    caller = caller->next;
  operation->caller = caller;
  graph->operation = operation;
  graph->order.env = caller ? caller->env : (gpuprim_env){.nosync = true};
  graph->order.origin =
      (graph->order.env.stream ? graph->order.env.stream->id + 1ULL : 0) << 32 | (uint32_t)operation->thread;
  graph->order.chain = NULL;
}

gpuprim_env operation_leave(struct operation *operation) {
  gpuprim_env env = operation->graph->order.env;
  env.nosync = false;
  operation_pause(operation);
  pthread_mutex_unlock(&operation->graph->lock);
  return env;
}

static bool enter(struct operation *operation, const char *name, gpuprim_graph *graph, bool is_tagged) {
  memset(operation, 0, offsetof(struct operation, held));
  operation->name = name;
  if (!graph || graph->forks != forks) {
    operation->failure = graph ? &forked : &no_graph;
    return false;
  }
  operation->graph = graph;
  operation->thread = thread_number();
  if (is_tagged && graph->options.tag)
    operation->tag = graph->options.tag(graph->options.context);
  operation_return(operation);
  return true;
}

bool operation_begin(struct operation *operation, const char *name, gpuprim_graph *graph) {
  return enter(operation, name, graph, true);
}

bool operation_begin_on(struct operation *operation, const char *name, gpuprim_array *const *arrays, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!arrays || !arrays[i] || !arrays[i]->graph) {
      enter(operation, name, NULL, false);
      operation->failure = arrays && arrays[i] ? arrays[i]->failure : &no_array;
      return false;
    }
  if (!operation_begin(operation, name, arrays[0]->graph))
    return false;
  for (size_t i = 0; i < count; i++)
    if (arrays[i]->graph != operation->graph)
      operation_fail(operation, GPUPRIM_INVALID, "the arrays belong to different graphs");
    else if (arrays[i]->failure)
      operation_take(operation, failure_retain(arrays[i]->failure));
  return !operation->failure;
}

bool operation_take(struct operation *operation, struct failure *failure) {
  if (operation->failure)
    failure_release(failure);
  else
    operation->failure = failure;
  return !operation->failure;
}

bool operation_fail(struct operation *operation, gpuprim_status status, const char *format, ...) {
  if (operation->failure)
    return false;
  char cause[sizeof last_error.message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  operation->failure = failure_new(&operation->graph->order.failures, status, operation->name, cause);
  return false;
}

struct node *operation_hold(struct operation *operation, struct node *node) {
  if (node && operation->held_count < OPERATION_NODES)
    return operation->held[operation->held_count++] = node;
  node_release(&operation->graph->nodes, node);
  operation_take(operation, &failure_no_memory);
  return NULL;
}

void operation_let_go(struct operation *operation, unsigned held_count) {
  while (operation->held_count > held_count)
    node_release(&operation->graph->nodes, operation->held[--operation->held_count]);
}

void operation_begin_plan(struct operation *operation) {
  gpuprim_graph *graph = operation->graph;
  plan_begin(&graph->plan, false, graph->observer, graph->observer_context);
  graph->plan.thread = (uint32_t)operation->thread;
}

/* The work of other threads must not get behind a request that may fail. */
static void plan_for_all_threads(gpuprim_graph *graph) {
  if (order_knows(&graph->order, order_risk_of_stream(&graph->order)))
    graph->plan.thread = 0;
}

bool operation_plan(struct operation *operation, enum plan_aim aim) {
  gpuprim_graph *graph = operation->graph;
  if (graph->nodes.stranded_bytes > STRANDED_BYTES && (aim != PLAN_ROOTS || graph->plan.entered.count)) {
    aim = PLAN_WANTED;
    plan_for_all_threads(graph);
  }
  struct order *order = &graph->order;
  if (order->has_unsent_risk && graph->has_unsent_change && graph->plan.entered.count)
    aim = PLAN_WANTED; /* so that the changes from before it are sent before it */
  const bool has_run = plan_run(&graph->plan, aim);
  if (aim != PLAN_ROOTS && !graph->plan.rehearses && !graph->nodes.wanted) {
    graph->planned_serial = graph->nodes.serial;
    graph->has_unsent_change = false;
  }
  if (aim == PLAN_WANTED && !graph->plan.rehearses && order->has_unsent_risk &&
      operation_take(operation, order_open(order))) {
    order->has_unsent_risk = false;
    order_note_risk(order, order_unfinished(order, order_stream(order)));
  }
  return operation_take(operation, has_run ? NULL : &failure_no_memory);
}

bool operation_store(struct operation *operation, struct node *node, struct node *other) {
  if (operation->failure)
    return false;
  operation_begin_plan(operation);
  plan_add_root(&operation->graph->plan, node);
  if (other)
    plan_add_root(&operation->graph->plan, other);
  operation_plan(operation, PLAN_ROOTS);
  return operation_take(operation, failure_retain(node->failure || !other ? node->failure : other->failure));
}

void operation_free_stranded(struct operation *operation) {
  if (!operation->failure && operation->graph->nodes.stranded_bytes > STRANDED_BYTES) {
    operation_begin_plan(operation);
    operation_plan(operation, PLAN_WANTED);
  }
}

/* A failure here is none of the operation's: the nodes that it concerns keep it. */
static void keep_within_bound(struct operation *operation) {
  gpuprim_graph *graph = operation->graph;
  if (graph->nodes.serial - graph->planned_serial >= MOST_RECORDED) {
    graph->planned_serial = graph->nodes.serial;
    operation_begin_plan(operation);
    plan_for_all_threads(graph);
    plan_run(&graph->plan, PLAN_OLDER);
  }
}

static void leave(struct operation *operation) {
  gpuprim_graph *graph = operation->graph;
  if (!graph)
    return;
  if (operation->failure)
    failure_release(operation->failure);
  pthread_mutex_unlock(&graph->lock);
  operation_resume(operation);
}

gpuprim_status operation_end(struct operation *operation) {
  if (operation->graph) {
    operation_let_go(operation, 0);
    keep_within_bound(operation);
  }
  failure_dismiss(operation->failure);
  const gpuprim_status status = failure_report(operation->failure);
  leave(operation);
  return status;
}

void cell_set(gpuprim_graph *graph, struct cell *cell, struct node *node) {
  node_count_holder(&graph->nodes, node_retain(node), 1, cell->wanted);
  node_count_holder(&graph->nodes, cell->node, -1, -cell->wanted);
  node_release(&graph->nodes, cell->node);
  cell->node = node;
}

struct cell *cell_new(struct operation *operation, struct node *node) {
  struct cell *cell = operation->failure ? NULL : slab_take(&operation->graph->cells, sizeof *cell);
  if (!cell) {
    operation_take(operation, &failure_no_memory);
    return NULL;
  }
  *cell = (struct cell){.node = node_retain(node), .risks = operation->graph->order.risks};
  node_count_holder(&operation->graph->nodes, node, 1, 0);
  return cell;
}

static void cell_free_if_unheld(gpuprim_graph *graph, struct cell *cell) {
  if (cell && !cell->arrays) {
    node_count_holder(&graph->nodes, cell->node, -1, -cell->wanted);
    node_release(&graph->nodes, cell->node);
    slab_give(&graph->cells, cell, sizeof *cell);
  }
}

void array_release(gpuprim_array *array) {
  gpuprim_graph *graph = array->graph;
  if (--array->references)
    return;
  if (array->failure) {
    failure_release(array->failure);
  } else {
    array->cell->arrays--;
    cell_free_if_unheld(graph, array->cell);
    node_release(&graph->nodes, array->length);
  }
  slab_give(&graph->arrays, array, sizeof *array);
}

static struct caller *find_caller(struct operation *operation) {
  gpuprim_graph *graph = operation->graph;
  if (operation->caller)
    return operation->caller;
  struct caller *caller = graph->spare_caller ? graph->spare_caller : calloc(1, sizeof *caller);
  if (!caller)
    return NULL;
  *caller = (struct caller){operation->thread, {.nosync = true}, caller->arrays, graph->callers};
  graph->spare_caller = NULL;
  return graph->callers = operation->caller = caller;
}

static void caller_free(struct caller *caller) {
  if (caller)
    free(caller->arrays.items);
  free(caller);
}

/* Threads come and go, so only those with something to remember have a record. */
static void forget_idle_caller(struct operation *operation) {
  struct caller *caller = operation->caller, **place = &operation->graph->callers;
  if (!caller || caller->arrays.count || caller->env.stream || caller->env.pool)
    return;
  while (*place != caller)
    place = &(*place)->next;
  *place = caller->next;
  caller_free(operation->graph->spare_caller);
  operation->graph->spare_caller = caller;
  operation->caller = NULL;
}

static gpuprim_array *new_array(struct operation *operation) {
  gpuprim_graph *graph = operation->graph;
  gpuprim_array *array = slab_take(&graph->arrays, sizeof *array);
  if (!array || graph->options.counted || (find_caller(operation) && pile_push(&operation->caller->arrays, array)))
    return array;
  slab_give(&graph->arrays, array, sizeof *array);
  return NULL;
}

gpuprim_array *operation_end_with(struct operation *operation, struct cell *cell, const gpuprim_array *like) {
  gpuprim_graph *graph = operation->graph;
  gpuprim_array *array = graph ? new_array(operation) : NULL;
  if (!array) {
    array = lasting;
    for (size_t i = 0; i < sizeof lasting / sizeof *lasting; i++)
      array = lasting[i].failure == operation->failure ? &lasting[i] : array;
  } else if (operation->failure) {
    *array = (gpuprim_array){graph, failure_retain(operation->failure), .references = 1};
  } else {
    *array = *like;
    array->graph = graph;
    array->references = 1;
    array->cell = cell;
    if (array->length)
      node_retain(array->length);
    cell->arrays++;
    cell->retained += graph->options.counted;
    cell_reconsider(graph, cell);
  }
  if (graph) {
    cell_free_if_unheld(graph, cell);
    operation_let_go(operation, 0);
    keep_within_bound(operation);
  }
  leave(operation);
  return array;
}

static gpuprim_array *count_reference(gpuprim_array *array, bool adds) {
  struct operation operation;
  if (!array || !enter(&operation, "release", array->graph, false))
    return array;
  if (!array->failure) {
    array->cell->retained += adds ? 1 : SIZE_MAX;
    cell_reconsider(array->graph, array->cell);
  }
  if (adds)
    array->references++;
  else
    array_release(array);
  leave(&operation);
  return array;
}

gpuprim_array *gpuprim_array_retain(gpuprim_array *array) { return count_reference(array, true); }
void gpuprim_array_release(gpuprim_array *array) { count_reference(array, false); }

gpuprim_scope gpuprim_scope_open(gpuprim_graph *graph) {
  struct operation operation;
  enter(&operation, "scope", graph, false);
  const gpuprim_scope scope = {graph, operation.caller ? operation.caller->arrays.count : 0};
  leave(&operation);
  return scope;
}

void gpuprim_scope_close(gpuprim_scope scope) {
  struct operation operation;
  if (!enter(&operation, "scope", scope.graph, false))
    return;
  for (struct caller *caller = operation.caller; caller && caller->arrays.count > scope.mark;)
    array_release(caller->arrays.items[--caller->arrays.count]);
  forget_idle_caller(&operation);
  leave(&operation);
}

gpuprim_status gpuprim_graph_use_sized(gpuprim_graph *graph, const gpuprim_env *given, size_t given_size) {
  struct operation operation;
  gpuprim_env env;
  TRY(take_options(&env, sizeof env, given, given_size, "gpuprim_env"));
  TRY(check_reserved(env.reserved, sizeof env.reserved, "gpuprim_env"));
  if (!enter(&operation, "use", graph, false))
    return operation_end(&operation);
  if (env.stream && env.stream->gpu != graph->order.gpu)
    operation_fail(&operation, GPUPRIM_INVALID, "the stream is another connection's");
  else if (operation_take(&operation, find_caller(&operation) ? NULL : &failure_no_memory))
    operation.caller->env = (gpuprim_env){.stream = env.stream, .pool = env.pool, .nosync = true};
  forget_idle_caller(&operation);
  return operation_end(&operation);
}

gpuprim_status gpuprim_graph_observe(gpuprim_graph *graph, gpuprim_pass_visitor *visit, void *context) {
  struct operation operation;
  if (enter(&operation, "observe", graph, false)) {
    graph->observer = visit;
    graph->observer_context = context;
  }
  return operation_end(&operation);
}

gpuprim_status gpuprim_graph_create_sized(gpuprim *gpu, gpuprim_graph **result, const gpuprim_graph_options *given,
                                          size_t given_size) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  gpuprim_graph_options options;
  TRY(need(result, "the place for the graph"));
  *result = NULL;
  TRY(connection_check(gpu));
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_graph_options"));
  TRY(check_reserved(options.reserved, sizeof options.reserved, "gpuprim_graph_options"));
  pthread_once(&once, watch_forks);
  gpuprim_graph *graph = watch_error ? NULL : calloc(1, sizeof *graph);
  if (!graph)
    return failure_report(&failure_no_memory);
  pthread_mutex_init(&graph->lock, NULL);
  graph->forks = forks;
  graph->options = options;
  graph->order.gpu = gpu;
  graph->order.may_block = may_block;
  graph->storages.order = &graph->order;
  graph->nodes.storages = &graph->storages;
  graph->plan.nodes = &graph->nodes;
  *result = graph;
  return GPUPRIM_OK;
}

void gpuprim_graph_destroy(gpuprim_graph *graph) {
  struct operation operation;
  if (!enter(&operation, "destroy", graph, false))
    return;
  landings_free(graph);
  storages_free(&graph->storages);
  leave(&operation);
  for (struct caller *caller; (caller = graph->callers); caller_free(caller))
    graph->callers = caller->next;
  caller_free(graph->spare_caller);
  plan_free(&graph->plan);
  order_free(&graph->order);
  slab_free(&graph->nodes.records);
  slab_free(&graph->nodes.windows);
  slab_free(&graph->cells);
  slab_free(&graph->arrays);
  pthread_mutex_destroy(&graph->lock);
  free(graph);
}
