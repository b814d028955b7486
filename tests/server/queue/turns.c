/* Whose turn it is when workers take part. The test is the daemon's loop and its workers, so every step has its place.
 */
#include "server/net/turns.h"
#include "server/net/admission.h"
#include "server/options.h"
#include "server/queue/scheduler.h"
#include "tests/support/raw.h"

#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

enum { CLIENTS = 3, BURST = 40 }; /* enough for a worker to get the next, and all of them would fit into one turn */

enum { CORES = 64 };

static struct store store;
static struct queue queue;
static struct connections connections;
static uv_loop_t loop;
static int clients[CLIENTS];

static struct held_work {
  uv_work_t *request;
  uv_work_cb run;
  uv_after_work_cb finish;
} held[CLIENTS];
static size_t held_count;

/* The linker's --wrap sends the calls here. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker picks the name
int __wrap_uv_queue_work(uv_loop_t *unused, uv_work_t *request, uv_work_cb run, uv_after_work_cb finish);
int __wrap_uv_queue_work(uv_loop_t *unused, uv_work_t *request, uv_work_cb run, uv_after_work_cb finish) {
  (void)unused;
  cr_assert_lt(held_count, CLIENTS);
  held[held_count++] = (struct held_work){request, run, finish};
  return 0;
}

static void let_workers_run(void) {
  struct held_work now[CLIENTS];
  const size_t count = held_count;
  memcpy(now, held, sizeof now);
  held_count = 0;
  for (size_t i = 0; i < count; i++) {
    now[i].run(now[i].request);
    now[i].finish(now[i].request, 0);
  }
}

static void serve_all(void) {
  uv_run(&loop, UV_RUN_NOWAIT);
  for (int turn = 0; turn < 100 && connections_serve(&connections); turn++)
    continue;
}

static void send_bursts(void) {
  for (int i = 0; i < CLIENTS * BURST; i++)
    raw_send(clients[i % CLIENTS], "['wait', {}]");
  serve_all();
}

static void start_server(void) {
  static struct backend backend = {.table = &cpu_backend};
  static struct options options;
  options_parse(1, (char *[]){"gpuprimd", NULL}, &options);
  cr_assert(!uv_loop_init(&loop));
  quotas_limit(&store.users.quotas, &options.settings.user, 1 << 20, 2 * (uint64_t)getpagesize(), 1 << 30);
  quotas_start(&store.users.quotas);
  store_open(&store, &backend, &loop, &options.cache, CORES);
  queue_open(&queue, &store, options.settings.queue, CORES);
  cr_assert(!connections_open(&connections, &queue, &loop, &(struct error){0}));
  for (int i = 0; i < CLIENTS; i++) {
    int pair[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    connections_add(&connections, pair[0], -1, false);
    raw_send(clients[i] = pair[1], "['hello', {'version': 1}]");
  }
  serve_all();
}

/* Leaves a burst in each socket, and a worker about to read it. */
static void start(void) {
  start_server();
  send_bursts();
  send_bursts();
  cr_assert(queue.requests == (uint64_t)CLIENTS * BURST && held_count == CLIENTS);
}

TestSuite(turns, .init = start, .timeout = 60);

static void assert_one_burst_in_each_turn(void) {
  for (uint64_t turn = 1; turn <= CLIENTS; turn++) {
    connections_serve(&connections);
    cr_assert_eq(queue.requests, (CLIENTS + turn) * BURST);
  }
}

Test(turns, a_socket_gets_no_turn_while_a_worker_reads_it) {
  uv_run(&loop, UV_RUN_NOWAIT);
  cr_assert(!connections_serve(&connections));
  let_workers_run();
  assert_one_burst_in_each_turn();
}

Test(turns, sockets_that_workers_have_read_go_one_at_a_time_though_events_await_them) {
  for (const struct session *session = queue.clients; session; session = session->next)
    connection_send(session->connection, &(struct header){.kind = MESSAGE_WAKE}, NULL, -1);
  let_workers_run();
  assert_one_burst_in_each_turn();
}

static void do_nothing(struct job *job) { (void)job; }

Test(turns, a_workers_read_wakes_no_stream_that_waits_for_a_job) {
  struct stream *stream = queue.clients->streams[0];
  stream_park(stream, &queue.job_waiters);
  let_workers_run();
  cr_assert_eq(stream->list, &queue.job_waiters);
  job_start(job_new(&store.jobs, sizeof(struct job), do_nothing, NULL));
  let_workers_run();
  cr_assert_eq(stream->list, &queue.runnable);
}

TestSuite(room, .init = start_server, .timeout = 60);

static void take_requests(void) {
  serve_all();
  scheduler_dispatch(&queue);
  serve_all();
}

static void ask_for_pages(int client, int id, int pages) {
  char message[128];
  snprintf(message, sizeof message, "['create_buffer', {'id': %d, 'size_bytes': %d, 'memory': 'host'}]", id,
           pages * getpagesize());
  raw_send(client, message);
  take_requests();
}

static void work_once(void) {
  let_workers_run();
  take_requests();
}

Test(room, a_small_host_buffer_does_not_take_the_room_that_a_large_one_waits_for) {
  for (int id = 1; id <= 2; id++) { /* all that there is */
    ask_for_pages(clients[0], id, 1);
    work_once();
  }
  raw_send(clients[0], "['destroy', {'id': 1}]");
  raw_send(clients[0], "['destroy', {'id': 2}]");
  take_requests();
  ask_for_pages(clients[1], 1, 2);
  work_once(); /* they are unpinned one at a time */
  ask_for_pages(clients[2], 1, 1);
  while (held_count)
    work_once();
  raw_expect(clients[1], "['welcome'");
  raw_expect(clients[1], "['mapping'");
}

static unsigned locks;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker picks the names
int __real_flock(int descriptor, int operation);
int __wrap_flock(int descriptor, int operation);
int __wrap_flock(int descriptor, int operation) {
  locks++;
  return __real_flock(descriptor, operation);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Returns the descriptor that keeps it. */
static int leave_page_mapped(void) {
  struct host_memory *memory = host_memory_new(&store.host, queue.clients->pool, (uint64_t)getpagesize());
  let_workers_run();
  int descriptor;
  cr_assert(!shared_memory_open(&memory->shared, false, &descriptor, &(struct error){0}));
  host_memory_release(memory, true);
  return descriptor;
}

static bool room_comes(void) {
  bool comes;
  const gpuprim_status status = host_memory_check_room(&store.host, queue.clients->user, 1, &comes, &(struct error){0});
  cr_assert_eq(status, GPUPRIM_OUT_OF_MEMORY);
  return comes;
}

Test(room, a_refusal_looks_at_only_some_of_the_mappings_that_are_left_and_the_next_at_others) {
  enum { PAGES = 192 };
  int last = -1;
  for (int i = 0; i < PAGES; i++)
    last = leave_page_mapped();
  store.users.quotas.total[QUOTA_HOST_BYTES] = PAGES * (uint64_t)getpagesize();
  close(last);
  locks = 0;
  cr_assert(!room_comes());
  cr_assert_eq(locks, PAGES / 3);
  cr_assert(!room_comes() && room_comes());
  let_workers_run();
  cr_assert_eq(queue.clients->user->host_buffers, PAGES - 1);
}

Test(room, a_host_buffer_that_is_released_while_it_is_being_pinned_is_freed_afterwards) {
  const struct user *user = queue.clients->user;
  host_memory_release(host_memory_new(&store.host, queue.clients->pool, (uint64_t)getpagesize()), false);
  cr_assert_eq(held_count, 1);
  let_workers_run();
  cr_assert(user->host_bytes && !user->jobs);
  let_workers_run();
  cr_assert(!user->host_bytes && !user->host_buffers && queue.clients->pool->holder->ties == 1);
}
