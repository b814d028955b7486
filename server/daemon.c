#include "server/daemon.h"

#include "proto/spin.h"
#include "server/check/prometheus.h"
#include "server/net/listener.h"
#include "server/net/lobby.h"
#include "server/net/turns.h"
#include "server/objects/inheritance.h"
#include "server/options.h"
#include "server/queue/cycles.h"
#include "server/queue/reply.h"
#include "server/queue/scheduler.h"
#include "server/reload.h"
#include "server/system/log.h"
#include "server/system/machine.h"
#include "server/system/manager.h"
#include "server/tenure.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <sodium.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
  SOCKET_PERIOD_NS = 10000, /* a look at the sockets is a system call, during which the rings wait */
  BUSY_SOCKET_PERIOD_NS = 40000,
  WATCH_PERIOD_MS = 1000,
  RETRY_SECONDS = 30,
};

struct daemon {
  struct options options;
  struct backend *backend;
  struct store store;
  struct queue queue;
  struct connections connections;
  uv_loop_t loop;
  struct bequest bequest;
  struct listener listener;
  struct reloader reloader;
  bool has_new_command; /* from a reload, in place of the one that it started with */
  struct lobby *lobby;
  struct residence residence; /* these two only with --on-demand */
  struct tenure tenure;
  struct courtesy courtesy;
  uv_async_t wake;
  uv_timer_t alarm, watch, watchdog, deadline;
  uv_signal_t signals[3];
  char program[PATH_MAX], nvrtc_helper[PATH_MAX + 32];
  struct error why_cpu; /* what "auto" found instead of a GPU */
  bool wastes_gpu;
  bool risks_arrays; /* an earlier daemon has left some, and this one does not serve them yet */
};

static void wake(void *context) { uv_async_send(&((struct daemon *)context)->wake); }

static void starts_slowly(void *context, const char *doing) {
  struct daemon *daemon = context;
  daemon->lobby = lobby_open(daemon->listener.socket, doing);
}

static gpuprim_status open_backend(struct daemon *daemon,
                                   const struct backend_table *(*wrap)(const struct backend_table *),
                                   struct error *error) {
  if (uv_exepath(daemon->program, &(size_t){sizeof daemon->program}))
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot find the daemon's own path: is /proc mounted?");
  snprintf(daemon->nvrtc_helper, sizeof daemon->nvrtc_helper, "%.*s/gpuprim-nvrtc",
           (int)(strrchr(daemon->program, '/') - daemon->program), daemon->program);
  const struct backend_options options = {.device = daemon->options.device,
                                          .scan_engine = daemon->options.scan_engine,
                                          .no_bulk_copy = daemon->options.no_bulk_copy,
                                          .nvrtc_helper = daemon->nvrtc_helper,
                                          .wake = wake,
                                          .wake_context = daemon,
                                          .starts_slowly = starts_slowly};
  if (daemon->options.backend != BACKEND_CPU) {
#ifdef GPUPRIM_HAVE_CUDA
    const gpuprim_status status = (wrap ? wrap(&cuda_backend) : &cuda_backend)->open(&options, &daemon->backend, error);
#else
    const gpuprim_status status = FAIL(error, GPUPRIM_UNSUPPORTED, "this gpuprimd was built without CUDA");
    daemon->wastes_gpu = daemon->options.on_demand && dlopen("libcuda.so.1", RTLD_LAZY);
#endif
    if (status != GPUPRIM_UNSUPPORTED || daemon->options.backend == BACKEND_CUDA)
      return status;
    daemon->why_cpu = *error;
  }
  return (wrap ? wrap(&cpu_backend) : &cpu_backend)->open(&options, &daemon->backend, error);
}

static void on_deadline(uv_timer_t *timer) {
  struct daemon *daemon = timer->data;
  error_set(&daemon->queue.fatal, GPUPRIM_DISCONNECTED,
            "it was told to stop, and work was unfinished (--stop-timeout)");
  uv_stop(timer->loop);
}

static void stop(void *context, const char *why) {
  static const struct error told = {GPUPRIM_DISCONNECTED, "it was told to stop"};
  struct daemon *daemon = context;
  uv_timer_start(&daemon->deadline, on_deadline, daemon->options.settings.stop_timeout_seconds * UINT64_C(1000) + 1, 0);
  daemon->queue.stopping = true;
  log_line(LOG_INFO, "stopping %s", why);
  manager_notify("STOPPING=1");
  listener_close(&daemon->listener);
  connections_drain(&daemon->connections, &told);
  hot_programs_stop(&daemon->store.hot_programs);
  host_memories_stop(&daemon->store.host);
  exports_stop(&daemon->store.exports);
}

static void apply_settings(struct daemon *daemon) {
  const struct device *device = &daemon->backend->device;
  const struct settings *settings = &daemon->options.settings;
  struct queue_options *queue = &daemon->queue.options;
  log_open(settings->quiet);
  const struct memory_limits asked = {settings->memory_limit_bytes, settings->host_memory_limit_bytes};
  const struct memory_limits limits = machine_limit_memory(asked, machine_memory_bytes(), device);
  quotas_limit(&daemon->store.users.quotas, &settings->user, limits.device_bytes, limits.host_bytes,
               settings->heap_limit_bytes ? settings->heap_limit_bytes : machine_memory_bytes() / 8);
  daemon->store.hot_programs.compile_after_ms = settings->compile_after_ms;
  *queue = settings->queue;
  if (device->most_kernel_time_ms && queue->kernel_time_limit_ms > device->most_kernel_time_ms) {
    queue->kernel_time_limit_ms = device->most_kernel_time_ms;
    log_line(LOG_INFO, "--kernel-time-limit is lowered to %u ms, since a display's watchdog guards this GPU",
             queue->kernel_time_limit_ms);
  }
}

static gpuprim_status reload(void *context, int argc, char **argv, struct error *error) {
  struct daemon *daemon = context;
  TRY(options_update(&daemon->options, argc, argv, error));
  daemon->has_new_command |= argv != NULL;
  apply_settings(daemon);
  log_line(LOG_INFO, "reloaded its options");
  return GPUPRIM_OK;
}

static void on_hangup(struct daemon *daemon) {
  struct error error;
  if (!*daemon->options.file)
    log_line(LOG_WARNING, "SIGHUP changes nothing, since there is no --options-file%s",
             daemon->reloader.poll.loop ? ": use systemctl reload" : "");
  else if (daemon->has_new_command)
    log_line(LOG_WARNING, "SIGHUP changes nothing, since it would undo the last systemctl reload: use that");
  else if (reload(daemon, 0, NULL, &error))
    log_line(LOG_ERR, "SIGHUP changes nothing: %s", error.message);
}

/* A second Ctrl-C does not wait. A second SIGTERM does, since a process group and a dying parent can each send one. */
static void on_signal(uv_signal_t *handle, int number) {
  struct daemon *daemon = handle->data;
  if (number == SIGHUP)
    on_hangup(daemon);
  else if (!daemon->queue.stopping)
    stop(daemon, number == SIGTERM ? "on SIGTERM" : "on SIGINT");
  else if (number == SIGINT)
    uv_timer_start(&daemon->deadline, on_deadline, 1, 0);
}

static void on_watch(uv_timer_t *timer) {
  struct queue *queue = &((struct daemon *)timer->data)->queue;
  queue->now_ns = now_ns();
  scheduler_collect(queue);
  lanes_watch(queue);
  uv_stop(timer->loop);
}

static void on_watchdog(uv_timer_t *timer) {
  (void)timer;
  manager_notify("WATCHDOG=1");
}

static void on_alarm(uv_timer_t *timer) { uv_stop(timer->loop); }

static void open_loop(struct daemon *daemon) {
  static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
  uv_async_init(&daemon->loop, &daemon->wake, NULL);
  uv_timer_t *timers[] = {&daemon->alarm, &daemon->watch, &daemon->watchdog, &daemon->deadline};
  for (size_t i = 0; i < sizeof timers / sizeof(void *); i++) {
    uv_timer_init(&daemon->loop, timers[i]);
    timers[i]->data = daemon;
  }
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    uv_signal_init(&daemon->loop, &daemon->signals[i]);
    daemon->signals[i].data = daemon;
    uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
  }
}

static void close_handle(uv_handle_t *handle, void *context) {
  (void)context;
  if (!uv_is_closing(handle))
    uv_close(handle, NULL);
}

static pid_t parent; /* 0 if it is outside the daemon's PID namespace, where nothing more can be known of it */

static void on_parent_thread_end(int number) {
  (void)number;
  if (!parent || getppid() != parent)
    kill(getpid(), SIGTERM);
}

/* Linux sends the signal when the thread that is the parent ends. Another thread of that process then adopts the
 * daemon, and the signal comes again for each, until the parent's id changes. */
static void follow_parent(void) {
  parent = getppid();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGRTMIN);
  sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_parent_thread_end, .sa_flags = SA_RESTART}, NULL);
  sigprocmask(SIG_UNBLOCK, &signals, NULL);
  prctl(PR_SET_PDEATHSIG, SIGRTMIN);
  if (getppid() != parent)
    raise(SIGTERM);
}

static void prepare_process(const struct options *options) {
  signal(SIGPIPE, SIG_IGN);
  setenv("UV_THREADPOOL_SIZE", JOB_THREADS, true);
  if (options->exit_with_parent)
    follow_parent();
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

static gpuprim_status announce(struct daemon *daemon, struct error *error) {
  const int ready = daemon->options.ready_descriptor;
  const uint64_t watchdog_us = manager_watchdog_us();
  if (watchdog_us)
    uv_timer_start(&daemon->watchdog, on_watchdog, 0, watchdog_us / 3000 + 1);
  const struct device *device = &daemon->backend->device;
  const char *under_mps = device->under_mps ? ", under MPS" : "", *pipes = getenv("CUDA_MPS_PIPE_DIRECTORY");
  if (pipes && !device->under_mps && daemon->backend->table->leaves_cores_free)
    log_line(LOG_WARNING, "it takes turns with other CUDA processes, since no MPS answers in %s", pipes);
  log_line(LOG_INFO, "serving %s on %s (%s)%s%s%s", daemon->listener.address.sun_path, device->name,
           daemon->backend->table->name, under_mps, daemon->why_cpu.status ? ", since " : "", daemon->why_cpu.message);
  manager_notify("READY=1\nSTATUS=Serving on %s%s", device->name, under_mps);
  if (ready >= 0 && (write(ready, "\n", 1) != 1 || close(ready)))
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot write to --ready-fd %d: %s", ready, strerror(errno));
  return GPUPRIM_OK;
}

static void start_tenure(struct daemon *daemon) {
  daemon->tenure = (struct tenure){.options = &daemon->options,
                                   .residence = &daemon->residence,
                                   .listener = &daemon->listener,
                                   .connections = &daemon->connections,
                                   .program = daemon->program,
                                   .wastes_gpu = daemon->wastes_gpu,
                                   .leave = stop,
                                   .context = daemon};
  tenure_start(&daemon->tenure);
}

/* The device's free memory was measured without what the last daemon's arrays hold. */
static gpuprim_status inherit(struct daemon *daemon, struct error *error) {
  struct device *device = &daemon->backend->device;
  uint64_t device_bytes;
  TRY(store_inherit(&daemon->store, &daemon->bequest, &device_bytes, error));
  device->memory_bytes += device->shares_host_memory ? 0 : device_bytes;
  daemon->reloader = (struct reloader){.reload = reload, .context = daemon};
  return daemon->bequest.socket < 0 ? GPUPRIM_OK : reloader_start(&daemon->reloader, &daemon->loop, error);
}

static gpuprim_status start(struct daemon *daemon, const struct backend_table *(*wrap)(const struct backend_table *),
                            struct error *error) {
  if (sodium_init() < 0 || uv_loop_init(&daemon->loop))
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot start the event loop: %s", strerror(errno));
  open_loop(daemon);
  const unsigned cores = machine_cores();
  TRY(open_backend(daemon, wrap, error));
  store_open(&daemon->store, daemon->backend, &daemon->loop, &daemon->options.cache, cores);
  queue_open(&daemon->queue, &daemon->store, daemon->options.settings.queue, cores);
  TRY(inherit(daemon, error));
  quotas_start(&daemon->store.users.quotas);
  apply_settings(daemon);
  metrics_name(&daemon->queue.metrics, daemon->listener.address.sun_path);
  TRY(connections_open(&daemon->connections, &daemon->queue, &daemon->loop, error));
  lobby_close(daemon->lobby, &daemon->connections);
  listener_start(&daemon->listener, &daemon->connections);
  if (daemon->options.on_demand)
    start_tenure(daemon);
  return announce(daemon, error);
}

/* Sleeps until a client, a job, the device or a deadline has something for the loop. */
static void sleep_loop(struct daemon *daemon, uint64_t now) {
  struct queue *queue = &daemon->queue;
  const uint64_t alarm_ns = queue->shares.holding_back ? now : daemon->store.accounts.trim_at_ns;
  if (queue->lanes.in_flight)
    daemon->backend->table->arm(daemon->backend);
  uv_update_time(&daemon->loop);
  if (alarm_ns)
    uv_timer_start(&daemon->alarm, on_alarm, (alarm_ns > now ? alarm_ns - now : 0) / NS_PER_MS + 1, 0);
  uv_run(&daemon->loop, UV_RUN_ONCE);
  uv_timer_stop(&daemon->alarm);
}

/* The timer lapses when nothing is in flight, so that an idle daemon never wakes. */
static void keep_watch(struct daemon *daemon) {
  const uint32_t period_ms = daemon->queue.options.hang_timeout_ms / 4 + 1;
  if (daemon->queue.lanes.in_flight && !uv_is_active((uv_handle_t *)&daemon->watch))
    uv_timer_start(&daemon->watch, on_watch, period_ms < WATCH_PERIOD_MS ? period_ms : WATCH_PERIOD_MS, 0);
}

static bool has_stopped(struct daemon *daemon) {
  if (!daemon->queue.stopping || daemon->queue.sessions)
    return false;
  names_free(&daemon->store.names);
  return !daemon->store.jobs.running;
}

static void serve(struct daemon *daemon) {
  struct queue *queue = &daemon->queue;
  queue->now_ns = now_ns();
  for (uint64_t active_ns = 0, looked_ns = 0;;) {
    bool active = scheduler_collect(queue);
    active |= cycles_tend(queue);
    active |= connections_serve(&daemon->connections);
    active |= scheduler_dispatch(queue);
    sessions_announce(queue);
    sessions_free_ended(queue);
    if (queue->fatal.status || has_stopped(daemon))
      return;
    const uint64_t now = queue->now_ns = now_ns();
    accounts_trim(&daemon->store.accounts, now);
    keep_watch(daemon);
    if (active) {
      queue_note_pause(queue, now - active_ns);
      active_ns = now;
    }
    if (now - active_ns >= queue_spin_ns(queue) && !queue->cycles && scheduler_may_sleep(queue) &&
        connections_doze(&daemon->connections)) {
      sleep_loop(daemon, now);
      looked_ns = queue->now_ns = now_ns();
    } else if (now - looked_ns >= (now - active_ns < SOCKET_PERIOD_NS ? BUSY_SOCKET_PERIOD_NS : SOCKET_PERIOD_NS) ||
               connections_expect_socket(&daemon->connections)) {
      if (!active && is_crowded(&queue->crowd) && courtesy_is_due(&daemon->courtesy, now)) {
        sched_yield();
        courtesy_note(&daemon->courtesy, now, now_ns());
      }
      uv_run(&daemon->loop, UV_RUN_NOWAIT);
      looked_ns = now;
    }
  }
}

/* systemd frees the stored arrays when it gives up on a service: after a wrong option, or many starts in a short time.
 * So a daemon that has some, and cannot start, fails slowly, and in a way that has it started again. */
static void spare_arrays(int status, void *context) {
  const struct daemon *daemon = context;
  if (!status || !daemon->risks_arrays)
    return;
  log_line(LOG_ERR, "the published arrays are kept: mend that and restart the service, or it is tried again in %d s",
           RETRY_SECONDS);
  manager_notify("STATUS=Cannot start, and keeps the published arrays: see the log");
  signal(SIGTERM, SIG_DFL);
  for (unsigned left = RETRY_SECONDS; left;)
    left = sleep(left);
  _exit(1);
}

/* After a failure nothing is tidied up: a device that has failed may never answer, and the system frees it all. */
static _Noreturn void give_up(struct daemon *daemon, const struct error *error) {
  log_line(LOG_ERR, "%s", error->message);
  listener_close(&daemon->listener);
  connections_end(&daemon->connections, error);
  spare_arrays(1, daemon);
  _exit(1);
}

int daemon_main(int argc, char **argv, const struct backend_table *(*wrap)(const struct backend_table *table)) {
  static struct daemon daemon;
  struct error error;
  log_open(false);
  daemon.listener.socket = -1;
  if (manager_take_bequest(&daemon.bequest, &error))
    give_up(&daemon, &error);
  if ((daemon.risks_arrays = daemon.bequest.stored_count > 1)) /* one is the record */
    on_exit(spare_arrays, &daemon);
  options_parse(argc, argv, &daemon.options);
  log_open(daemon.options.settings.quiet);
  if (daemon.options.reloads) {
    if (reload_ask(argv, &error))
      give_up(&daemon, &error);
    return 0;
  }
  if (daemon.options.on_demand) {
    residence_enter(&daemon.residence, &daemon.options.ready_descriptor);
    daemon.options.socket_path = daemon.residence.place.socket_path;
  }
  prepare_process(&daemon.options);
  if (daemon.bequest.socket >= 0)
    listener_adopt(&daemon.listener, daemon.bequest.socket);
  else if (listener_open(&daemon.listener, daemon.options.socket_path, &error))
    give_up(&daemon, &error);
  if (start(&daemon, wrap, &error))
    give_up(&daemon, &error);
  daemon.risks_arrays = false;
  serve(&daemon);
  if (daemon.queue.fatal.status)
    give_up(&daemon, &daemon.queue.fatal);
  programs_free(&daemon.store.programs);
  hot_programs_free(&daemon.store.hot_programs);
  expressions_free(&daemon.store.expressions);
  users_free(&daemon.store.users);
  requests_free_spares(&daemon.queue.spare_requests);
  daemon.backend->table->close(daemon.backend);
  uv_walk(&daemon.loop, close_handle, NULL);
  uv_run(&daemon.loop, UV_RUN_DEFAULT);
  uv_loop_close(&daemon.loop);
  connections_free(&daemon.connections);
  return 0;
}
