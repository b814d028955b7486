/* Requests that a client repeats, which go by the bell, and on a GPU straight to a block. */
#include "tests/server/net/pages.h"
#include "tests/support/clients.h"
#include "tests/support/faulty.h"
#include "tests/support/raw.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS = REPLAY_FRAMES + 1, ENOUGH = 100 }; /* rounds, for a replay to begin */

static struct test_daemon own;
static gpuprim *gpu;

/* Step i adds element i to the next. So the elements show any step that was lost, doubled or out of order. */
static gpuprim_view sums;
static uint32_t expected[STEPS + 1];

/* The long spin keeps a cycle on the device however slow the machine is. */
static void start(void) {
  own = daemon_start((const char *[]){"--spin=50000", NULL});
  gpu = daemon_connect(&own);
  sums = device_view(gpu, GPUPRIM_I32, STEPS + 1, NULL);
  expected[0] = 1;
  assert_ok(gpuprim_write(gpu, expected, sums, NULL));
}

static void stop(void) {
  gpuprim_disconnect(gpu);
  daemon_stop(&own);
}

TestSuite(replay, .init = start, .timeout = 120);

static void step(unsigned index) {
  assert_ok(gpuprim_scan(gpu, part_of(sums, index, 2), part_of(sums, index, 2), NULL, &later));
  expected[index + 1] += expected[index];
}

static void go_round(unsigned steps, unsigned rounds) {
  for (unsigned round = 0; round < rounds; round++) {
    for (unsigned index = 0; index < steps; index++)
      step(index);
    assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
  }
}

static void assert_sums(gpuprim *reader, gpuprim_view view) {
  uint32_t got[STEPS + 1];
  assert_ok(gpuprim_read(reader, view, got, NULL));
  for (unsigned i = 0; i <= STEPS; i++)
    cr_assert_eq(got[i], expected[i], "element %u is %u, not %u", i, got[i], expected[i]);
}

/* Asking ends the replay. */
static bool has_reached_device(void) { return !testing_on_gpu() || metric_of(gpu, "replayed_requests_total"); }

/* Leaves a replay on, and as far as a test can tell, on the device. */
static void get_going(unsigned steps) {
  do
    go_round(steps, 2 * ENOUGH);
  while (!has_reached_device());
  go_round(steps, ENOUGH);
}

static gpuprim_view shared_with(gpuprim *other) {
  gpuprim_view view;
  assert_ok(gpuprim_publish(gpu, "sums", sums.buffer, GPUPRIM_I32, NULL, NULL));
  assert_ok(gpuprim_attach(other, &view, "sums", &(gpuprim_attach_options){.writable = true}, NULL));
  return view;
}

Test(replay, up_to_eight_requests_go_round_by_the_bell_with_their_tickets_and_their_counts) {
  const struct page *page = find_page();
  for (unsigned steps = 1; steps <= STEPS; steps++) {
    const uint64_t requests = usage_of(gpu).requests, ticket = gpuprim_last_ticket(gpu, NULL).sequence;
    go_round(steps, ENOUGH);
    const uint64_t written = page->ring.written;
    go_round(steps, 10);
    cr_assert_eq(page->ring.written == written, steps <= REPLAY_FRAMES, "with %u steps", steps);
    cr_assert_eq(page->streams->done, ticket + (ENOUGH + 10UL) * steps);
    cr_assert_eq(usage_of(gpu).requests, requests + (ENOUGH + 10UL) * steps + 1);
    assert_sums(gpu, sums);
  }
  stop();
}

Test(replay, a_replay_may_be_broken_off_anywhere_and_by_anything) {
  unsigned short seed[3] = {17, 1, 2};
  gpuprim_stream *other = new_stream(gpu);
  const gpuprim_view spare = device_view(gpu, GPUPRIM_I32, 4, NULL);
  get_going(1);
  for (int trial = 0; trial < 24; trial++) {
    const unsigned steps = 1 + (unsigned)nrand48(seed) % 4;
    go_round(steps, 64 / steps + 3 + (unsigned)nrand48(seed) % 8);
    for (unsigned index = 0, some = (unsigned)nrand48(seed) % (trial % 4 ? steps + 1 : 20); index < some; index++)
      step(index % steps);
    if (trial % 3 == 0)
      step(STEPS - 1);
    if (trial % 3 == 1) {
      const gpuprim_env there = {.stream = other, .nosync = true};
      assert_ok(gpuprim_after(gpu, gpuprim_last_ticket(gpu, NULL), &there));
      assert_ok(gpuprim_copy(gpu, part_of(sums, 1, 1), part_of(spare, 0, 1), &there));
      assert_ramp(gpu, part_of(spare, 0, 1), (int32_t)expected[1], 0, &(gpuprim_env){.stream = other});
    }
    assert_sums(gpu, sums);
  }
  stop();
}

Test(replay, it_goes_on_after_pauses_in_which_the_daemon_sleeps) {
  const struct page *page = find_page();
  get_going(3);
  const uint64_t written = page->ring.written;
  for (unsigned index = 0; index < 3; index++) {
    while (!page->ring.daemon_sleeps)
      usleep(1000);
    go_round(3, 20);
  }
  cr_assert_eq(page->ring.written, written);
  assert_sums(gpu, sums);
  stop();
}

Test(replay, each_round_sees_what_the_host_has_written_to_its_buffers_since) {
  enum { COUNT = 300 };
  const gpuprim_view in = host_view(gpu, GPUPRIM_I32, COUNT), out = host_view(gpu, GPUPRIM_I32, COUNT);
  const gpuprim_view between = device_view(gpu, GPUPRIM_I32, COUNT, NULL);
  int32_t *from = gpuprim_buffer_data(in.buffer);
  const int32_t *to = gpuprim_buffer_data(out.buffer);
  do {
    for (int32_t round = 0; round < 5 * ENOUGH; round++) {
      for (int i = 0; i < COUNT; i++)
        from[i] = round;
      assert_ok(gpuprim_copy(gpu, in, between, &later));
      assert_ok(gpuprim_scan(gpu, between, out, NULL, NULL));
      for (int i = 0; i < COUNT; i++)
        if (to[i] != round * (i + 1))
          cr_assert_fail("element %d of round %d is %d", i, round, to[i]);
    }
  } while (!has_reached_device());
  stop();
}

Test(replay, a_repeated_request_that_fails_has_its_own_ticket) {
  const gpuprim_view index = host_view(gpu, GPUPRIM_I32, 1), out = device_view(gpu, GPUPRIM_I32, 1, NULL);
  for (int round = 0; round <= ENOUGH; round++) {
    *(int32_t *)gpuprim_buffer_data(index.buffer) = round < ENOUGH ? 1 : 1000;
    step(0);
    assert_ok(gpuprim_gather(gpu, sums, index, out, NULL, &later));
    if (round < ENOUGH)
      assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
  }
  char ticket[64];
  snprintf(ticket, sizeof ticket, "(ticket 0:%lu)", gpuprim_last_ticket(gpu, NULL).sequence);
  cr_assert_gt(BELL_COUNT(find_page()->bell), 0);
  assert_fails(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, ticket);
  assert_sums(gpu, sums);
  stop();
}

Test(replay, a_buffer_can_move_for_another_client_meanwhile) {
  assert_ok(gpuprim_publish(gpu, "sums", sums.buffer, GPUPRIM_I32, NULL, NULL));
  const int other = raw_connect(&own);
  raw_send(other, "['hello', {'version': 2}]");
  raw_expect(other, "welcome");
  raw_send(other, "['attach', {'id': 1, 'name': 'sums', 'writable': true}]");
  raw_expect(other, "attached");
  get_going(2);
  raw_send(other, "['lease', {'buffer': 1}]");
  raw_send(other, "['export', {'buffer': 1}]");
  go_round(2, 4 * ENOUGH);
  raw_expect(other, "mapping");
  raw_expect(other, "exported");
  go_round(2, ENOUGH);
  assert_sums(gpu, sums);
  close(other);
  stop();
}

Test(replay, it_goes_on_beside_large_work_and_the_freeing_of_host_buffers) {
  gpuprim *other = daemon_connect(&own);
  const gpuprim_view large = device_view(other, GPUPRIM_I32, 1 << 25, NULL);
  get_going(2);
  for (int i = 0; i < 3; i++) {
    assert_ok(gpuprim_fill(other, gpuprim_int(i), large, &later));
    go_round(2, 20);
    assert_ok(gpuprim_buffer_destroy(other, host_view(other, GPUPRIM_I32, 1 << 23).buffer, &later));
    go_round(2, 20);
  }
  assert_ramp(other, part_of(large, large.count - 100, 100), 2, 0, NULL);
  assert_sums(gpu, sums);
  gpuprim_disconnect(other);
  stop();
}

Test(replay, shared_writes_that_were_only_rung_for_outlast_their_client) {
  gpuprim *other = daemon_connect(&own);
  const gpuprim_view view = shared_with(other);
  get_going(4);
  freeze(&own);
  usleep(20000); /* until the blocks have left too */
  for (unsigned index = 0; index < 7; index++)
    step(index % 4);
  if (!fork())
    _exit(usleep(20000) || kill(own.pid, SIGCONT));
  assert_ok(gpuprim_finish(gpu));
  assert_sums(other, view);
  gpuprim_disconnect(other);
  stop();
}

/* The held stream keeps the daemon from ending. */
Test(replay, so_do_those_of_a_client_that_leaves_a_daemon_which_is_stopping) {
  stop();
  own = daemon_start_program(FAULTY_DAEMON, NULL);
  gpu = daemon_connect(&own);
  sums = host_view(gpu, GPUPRIM_I32, STEPS + 1);
  uint32_t *got = gpuprim_buffer_data(sums.buffer);
  got[0] = 1;
  assert_ok(gpuprim_publish(gpu, "sums", sums.buffer, GPUPRIM_I32, NULL, NULL));
  hold_stream(gpu, &(gpuprim_env){.stream = new_stream(gpu), .nosync = true});
  go_round(1, ENOUGH);
  kill(own.pid, SIGTERM);
  while (!access(own.socket_path, F_OK))
    usleep(1000);
  usleep(20000);
  step(0);
  step(0);
  assert_ok(gpuprim_finish(gpu));
  cr_assert_eq(got[1], ENOUGH + 2);
  release_streams(&own);
  gpuprim_disconnect(gpu);
  cr_assert_eq(daemon_end(&own, 0), 0);
}

Test(replay, a_daemon_that_stops_finishes_what_was_rung_for) {
  get_going(2);
  step(0);
  daemon_stop(&own);
  assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
  gpuprim_disconnect(gpu);
}

static bool replay_and_die(unsigned index, void *context) {
  (void)context;
  gpuprim *mine;
  gpuprim_buffer *buffer;
  int32_t pair[2] = {1, 0};
  if (gpuprim_connect(&mine, &(gpuprim_connect_options){.socket_path = own.socket_path}) ||
      gpuprim_buffer_create(mine, &buffer, sizeof pair, NULL, NULL))
    return false;
  const gpuprim_view view = gpuprim_buffer_view(buffer, GPUPRIM_I32);
  const int rounds = testing_on_gpu() ? 10 * ENOUGH : ENOUGH;
  bool right = !gpuprim_write(mine, pair, view, NULL);
  for (int round = 0; right && round < rounds; round++)
    right = !gpuprim_scan(mine, view, view, NULL, NULL);
  if (index % 2)
    return right && !gpuprim_read(mine, view, pair, NULL) && pair[1] == rounds;
  return right && !gpuprim_scan(mine, view, view, NULL, &later);
}

Test(replay, clients_that_replay_together_and_die_at_it_leave_nothing) {
  assert_ok(gpuprim_buffer_destroy(gpu, sums.buffer, NULL));
  in_processes(1, replay_and_die, NULL);
  in_processes(6, replay_and_die, NULL);
  await_idle(gpu);
  stop();
}

static void begin_raw(int client, struct page *page, const char *request, unsigned times, size_t cut_bytes) {
  size_t size;
  char *frame = raw_frame(request, &size), message[4096], *end = message;
  end += sprintf(end, "['replay', {'frames': 'hex:");
  for (size_t i = 0; i < times * size - cut_bytes; i++)
    end += sprintf(end, "%02x", (unsigned char)frame[i % size]);
  sprintf(end, "'}]");
  ring_send(client, &page->ring, message);
  free(frame);
}

#define SCAN "['scan', {'in': [1, 'i32', 0, 2], 'out': [1, 'i32', 0, 2]}]"

Test(replay, a_wrong_replay_ends_the_connection_with_its_cause) {
  static const struct {
    const char *request, *then, *cause;
    unsigned times, cut_bytes;
  } cases[] = {
      {SCAN, NULL, "up to 8 whole frames", REPLAY_FRAMES + 1, 0},
      {SCAN, NULL, "up to 8 whole frames", 2, 1},
      {"['scan', {'inn': 1}]", NULL, "inn", 1, 0},
      {"['wait', {}]", NULL, "cannot be replayed", 1, 0},
      {"['replay', {}]", NULL, "cannot be replayed", 1, 0},
      {SCAN, "['wait', {}]", "that ends a replay", 1, 0},
      {SCAN, "['replay', {'count': 9}]", "cannot end at 9 requests", 1, 0},
      {SCAN, "['replay', {'count': 'many'}]", "count", 1, 0},
      {SCAN, "['replay', {'count': 1}]", "cannot end at 1 requests", 0, 0},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    struct page *page;
    const int client = ring_greet(&own, true, &page);
    begin_raw(client, page, cases[i].request, cases[i].times, cases[i].cut_bytes);
    if (cases[i].then)
      ring_send(client, &page->ring, cases[i].then);
    raw_expect(client, "protocol_error", cases[i].cause);
    raw_expect(client, "closed");
    close(client);
  }
  const int client = raw_connect(&own);
  raw_send(client, "['hello', {'version': 2}]");
  raw_expect(client, "welcome");
  raw_send(client, "['replay', {}]");
  raw_expect(client, "unsupported", "needs the feature");
  close(client);
  stop();
}

Test(replay, a_bell_that_makes_no_sense_runs_nothing) {
  struct page *page;
  const int client = ring_greet(&own, true, &page);
  ring_send(client, &page->ring, "['create_buffer', {'id': 1, 'size_bytes': 8}]");
  ring_send(client, &page->ring, "['write', {'out': [1, 'i32', 0, 2], 'data': 'hex:0100000000000000'}]");
  begin_raw(client, page, SCAN, 1, 0);
  const uint64_t first = BELL_RENEWED(UINT64_C(0));
  for (uint64_t count = 1; count <= 0xff; count++) {
    const uint64_t wrong[] = {first + count + REPLAY_FRAMES, first + count - 2, count, BELL_RENEWED(first) + count};
    page->bell = wrong[count % 4];
    usleep(50);
    page->bell = first + count;
    send(client, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    while (page->streams->done < 2 + count)
      usleep(10);
  }
  ring_send(client, &page->ring, "['replay', {'count': 255}]");
  ring_send(client, &page->ring, "['read', {'in': [1, 'i32', 0, 2]}]");
  raw_expect(client, "'sequence':258", "hex:01000000ff000000");
  close(client);
  stop();
}
