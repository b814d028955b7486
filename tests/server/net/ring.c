/* The ring, and sleep. */
#include "tests/server/net/pages.h"
#include "tests/support/clients.h"
#include "tests/support/raw.h"

#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

TestSuite(ring, .timeout = 120);

Test(ring, it_carries_the_requests_unless_it_is_switched_off) {
  for (int off = 0; off < 2; off++) {
    gpuprim *gpu;
    assert_ok(gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_only = off}));
    for (size_t count = 1; count < 70000; count = 3 * count + 1) /* the last frames are larger than the ring */
      cr_assert(scans_right(gpu, 2, count));
    const struct ring *ring = &find_page()->ring;
    cr_assert(off ? ring->written == 0 : ring->written > 2 * (uint64_t)RING_BYTES && ring->taken == ring->written);
    gpuprim_disconnect(gpu);
  }
}

static void send_burst(const struct test_daemon *daemon, gpuprim *gpu, gpuprim_view pair, int scans) {
  freeze(daemon);
  for (int i = 0; i < scans; i++)
    assert_ok(gpuprim_scan(gpu, pair, pair, NULL, &later));
  thaw(daemon);
}

Test(ring, without_it_workers_read_bursts_in_order_even_as_their_client_leaves) {
  enum { SCANS = 150, ROUNDS = 20 };
  cpu_set_t cores;
  cr_assert_eq(sched_getaffinity(0, sizeof cores, &cores), 0);
  struct test_daemon daemon = daemon_start(NULL);
  const uint64_t threads = process_figure(daemon.pid, "Threads");
  const size_t descriptors = count_descriptors(daemon.pid);
  for (int leaver = 0; leaver < 10; leaver++) {
    gpuprim *gpu;
    int32_t pair[2] = {1, 0};
    assert_ok(gpuprim_connect(&gpu, &(gpuprim_connect_options){daemon.socket_path, .socket_only = true}));
    const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 2, NULL);
    assert_ok(gpuprim_write(gpu, pair, view, NULL));
    usleep(50000); /* until the last client no longer counts as busy */
    for (int round = 0; round < ROUNDS; round++) {
      send_burst(&daemon, gpu, view, SCANS);
      assert_ok(gpuprim_read(gpu, view, pair, NULL));
      cr_assert_eq(pair[1], SCANS * (round + 1));
    }
    cr_assert(CPU_COUNT(&cores) < 2 || process_figure(daemon.pid, "Threads") > threads);
    send_burst(&daemon, gpu, view, SCANS);
    gpuprim_disconnect(gpu);
  }
  while (count_descriptors(daemon.pid) > descriptors)
    usleep(1000);
  daemon_stop(&daemon);
}

Test(ring, a_position_that_cannot_be_ends_the_connection_with_its_cause) {
  static const uint64_t jumps[] = {RING_BYTES + 1, UINT64_MAX, UINT64_C(1) << 63};
  for (size_t i = 0; i < sizeof jumps / sizeof *jumps; i++) {
    struct page *page;
    const int client = ring_greet(NULL, false, &page);
    ring_send(client, &page->ring, "['wait', {}]");
    raw_expect(client, "['done'");
    page->ring.written += jumps[i];
    send(client, "", 1, MSG_NOSIGNAL);
    raw_expect(client, "protocol_error", "the ring claims to hold");
    raw_expect(client, "closed");
    close(client);
  }
}

Test(ring, a_client_that_scribbles_on_its_ring_and_page_harms_only_itself) {
  struct test_daemon daemon = daemon_start(NULL);
  gpuprim *bystander = daemon_connect(&daemon);
  unsigned short seed[3] = {1, 2, 3};
  for (int round = 0; round < 100; round++) {
    struct page *page;
    const int client = ring_greet(&daemon, false, &page);
    struct ring *ring = &page->ring;
    ring_send(client, ring, "['create_buffer', {'id': 1, 'size_bytes': 4000}]");
    for (int i = 0; i < 100; i++) {
      ring_send(client, ring, "['scan', {'in': [1, 'i32', 0, 1000], 'out': [1, 'i32', 0, 1000]}]");
      const uint64_t junk = (uint64_t)jrand48(seed) >> nrand48(seed) % 64;
      _Atomic uint64_t *words[] = {&page->streams->done, &page->streams->events, &page->streams->wanted, &ring->taken,
                                   &ring->wanted,        &ring->daemon_sleeps,   &ring->written};
      *words[nrand48(seed) % (round % 4 == 3 && i > 50 ? 7 : 6)] = junk;
      if (round % 2) /* a frame that the daemon may be reading */
        ring->bytes[(ring->written - junk % 48) % RING_BYTES] = (char)nrand48(seed);
    }
    cr_assert(scans_right(bystander, round, 1000));
    munmap(page, sizeof *page);
    close(client);
  }
  await_idle(bystander);
  gpuprim_disconnect(bystander);
  daemon_stop(&daemon);
}

/* Of the threads that are the daemon's own. The GPU's driver has others, which wake by themselves. */
static uint64_t count_wake_ups(pid_t pid) {
  char pattern[64];
  glob_t threads;
  snprintf(pattern, sizeof pattern, "/proc/%d/task/*/comm", pid);
  cr_assert_eq(glob(pattern, 0, NULL, &threads), 0);
  uint64_t count = 0;
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    char name[32] = "";
    FILE *file = fopen(threads.gl_pathv[i], "re");
    const pid_t thread = (pid_t)strtol(strstr(threads.gl_pathv[i], "task/") + 5, NULL, 10);
    if (file && fgets(name, sizeof name, file) && (thread == pid || !strncmp(name, "gpuprim-", 8)))
      count += process_figure(thread, "voluntary_ctxt_switches") + process_figure(thread, "nonvoluntary_ctxt_switches");
    if (file)
      fclose(file);
  }
  globfree(&threads);
  return count;
}

Test(ring, an_idle_daemon_with_a_thousand_idle_clients_never_wakes_and_stays_small) {
  enum { CLIENTS = 1000 };
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
  struct test_daemon daemon = daemon_start(NULL);
  static gpuprim *clients[CLIENTS];
  uint64_t first_kib = 0;
  for (int i = 0; i < CLIENTS; i++) {
    cr_assert(scans_right(clients[i] = daemon_connect(&daemon), i, 1000));
    first_kib = i ? first_kib : process_figure(daemon.pid, "VmRSS");
  }
  cr_assert_lt((process_figure(daemon.pid, "VmRSS") - first_kib) / CLIENTS, 256);
  sleep(3); /* freed memory goes back to the driver first */
  const uint64_t before = count_wake_ups(daemon.pid);
  sleep(1);
  cr_assert_eq(count_wake_ups(daemon.pid), before);
  for (int i = 0; i < CLIENTS; i++) {
    cr_assert(scans_right(clients[i], i, 10));
    gpuprim_disconnect(clients[i]);
  }
  daemon_stop(&daemon);
}

static bool scan_often(unsigned index, void *path) {
  gpuprim *gpu;
  bool right = !gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = path});
  for (int i = 0; right && i < 100; i++)
    right = scans_right(gpu, (int32_t)index, 64);
  return right;
}

Test(ring, two_hundred_clients_on_two_cores_are_told_not_to_spin_and_all_finish) {
  cpu_set_t cores;
  cr_assert_eq(sched_getaffinity(0, sizeof cores, &cores), 0);
  for (size_t core = 0; CPU_COUNT(&cores) > 2; core++)
    CPU_CLR(core, &cores);
  cr_assert_eq(sched_setaffinity(0, sizeof cores, &cores), 0);
  struct test_daemon daemon = daemon_start((const char *[]){"--spin=20000", NULL});
  gpuprim *gpu = daemon_connect(&daemon);
  const struct page *page = find_page();
  gpuprim *other = daemon_connect(&daemon);
  while (page->spin_ns)
    cr_assert(scans_right(other, 1, 1) && scans_right(gpu, 1, 1));
  in_processes(200, scan_often, daemon.socket_path);
  while (CPU_COUNT(&cores) > 1 && page->spin_ns != 20000000) /* alone again */
    cr_assert(scans_right(gpu, 1, 1));
  gpuprim_disconnect(gpu);
  gpuprim_disconnect(other);
  daemon_stop(&daemon);
}
