/* What one user may have, however many connections it makes, and the figures that show it. */
#include "tests/support/clients.h"
#include "tests/support/faulty.h"
#include "tests/support/raw.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct test_daemon own;
static gpuprim *first, *second;

static void start(const char *option) {
  own = daemon_start_program(FAULTY_DAEMON, (const char *[]){option, NULL});
  first = daemon_connect(&own);
  second = daemon_connect(&own);
}

static void stop(void) {
  gpuprim_disconnect(first);
  gpuprim_disconnect(second);
  daemon_stop(&own);
}

TestSuite(limits, .fini = stop, .timeout = 120);
TestSuite(monitor, .fini = stop, .timeout = 120);

static void check_memory_limit(gpuprim_memory memory, const char *name) {
  const gpuprim_buffer_options options = {memory};
  gpuprim_buffer *buffer;
  assert_ok(gpuprim_buffer_create(first, &buffer, 600 << 10, &options, NULL));
  assert_ok(gpuprim_publish(first, "kept", buffer, GPUPRIM_U8, NULL, NULL));
  assert_ok(gpuprim_buffer_destroy(first, buffer, NULL));
  assert_fails(gpuprim_buffer_create(second, &buffer, 600 << 10, &options, NULL), GPUPRIM_OUT_OF_MEMORY, name);
  assert_ok(gpuprim_unpublish(second, "kept", NULL));
  assert_ok(gpuprim_buffer_create(second, &buffer, 1 << 20, &options, NULL));
}

Test(limits, device_memory) {
  start("--user-memory=1M");
  check_memory_limit(GPUPRIM_DEVICE_MEMORY, "--user-memory");
}

Test(limits, pinned_memory) {
  start("--user-host-memory=1M");
  check_memory_limit(GPUPRIM_HOST_MEMORY, "--user-host-memory");
}

Test(limits, connections) {
  start("--user-connections=2");
  gpuprim *third;
  const gpuprim_connect_options options = {.socket_path = own.socket_path};
  for (int i = 0; i < 20; i++)
    assert_fails(gpuprim_connect(&third, &options), GPUPRIM_LIMIT, "--user-connections");
  for (int i = 0; i < 200; i++) {
    gpuprim_disconnect(second);
    assert_ok(gpuprim_connect(&second, &options));
  }
}

/* The daemon finds both at once, and takes in new clients before it gives the others their turns. */
Test(limits, a_connection_that_has_hung_up_makes_room_for_the_next) {
  start("--user-connections=3");
  static const char hello[] = "['hello', {'version': 1, 'features': ['page']}]";
  const int earlier = raw_connect(&own);
  raw_send(earlier, hello);
  raw_expect(earlier, "'welcome'", "'page'");
  freeze(&own);
  gpuprim_disconnect(second);
  second = NULL;
  close(earlier);
  int sockets[3];
  for (int i = 0; i < 3; i++)
    raw_send(sockets[i] = raw_connect(&own), hello);
  thaw(&own);
  raw_expect(sockets[0], "'welcome'", "'page'");
  raw_expect(sockets[1], "'welcome'", "'page'");
  raw_expect(sockets[2], "'limit'", "--user-connections");
}

Test(limits, objects) {
  start("--user-objects=12");
  gpuprim_buffer *buffer = NULL, *refused;
  for (int i = 0; i < 10; i++) /* and a stream each */
    assert_ok(gpuprim_buffer_create(i % 2 ? first : second, &buffer, 1, NULL, NULL));
  assert_fails(gpuprim_buffer_create(second, &refused, 1, NULL, NULL), GPUPRIM_LIMIT, "--user-objects");
  assert_ok(gpuprim_wait(second, NULL, GPUPRIM_FOREVER));
  assert_fails(gpuprim_publish(first, "x", buffer, GPUPRIM_U8, NULL, NULL), GPUPRIM_LIMIT, "--user-objects");
  assert_ok(gpuprim_buffer_destroy(first, buffer, NULL));
  assert_ok(gpuprim_buffer_create(second, &buffer, 1, NULL, NULL));
}

Test(limits, a_stream_too_many_is_refused_and_the_connection_goes_on) {
  start("--user-objects=20");
  gpuprim_buffer *spare = device_view(second, GPUPRIM_U8, 1, NULL).buffer;
  const gpuprim_view view = device_view(first, GPUPRIM_I32, 1, NULL);
  gpuprim_env env = {0};
  for (int i = 0; i < 16; i++) {
    env.stream = new_stream(first);
    assert_ok(gpuprim_fill(first, gpuprim_int(1), view, &env));
  }
  env.stream = new_stream(first);
  for (int i = 0; i < 2; i++)
    assert_fails(gpuprim_fill(first, gpuprim_int(2), view, &env), GPUPRIM_LIMIT, "--user-objects");
  assert_ok(gpuprim_buffer_destroy(second, spare, NULL));
  assert_ramp(first, view, 1, 0, &env);
}

Test(limits, queued_requests_wait_and_none_is_lost) {
  start("--user-requests=50");
  const gpuprim_view mine = device_view(first, GPUPRIM_I32, 2, NULL), yours = device_view(second, GPUPRIM_I32, 2, NULL);
  assert_ok(gpuprim_fill(first, gpuprim_int(1), mine, NULL));
  hold_stream(first, &later);
  int32_t accepted = 0;
  while (!gpuprim_scan(first, mine, mine, NULL, &(gpuprim_env){.nosync = true, .try_again = true}) &&
         gpuprim_wait(first, NULL, accepted % 100 ? 0 : 10) == GPUPRIM_TIMEOUT)
    accepted++;
  cr_assert(strstr(gpuprim_last_error(), "--user-requests") && accepted < 4096, "%d", accepted);
  for (int i = 0; i < 10; i++) /* another client goes on, a request at a time */
    assert_ok(gpuprim_fill(second, gpuprim_int(i), yours, &later));
  assert_ramp(second, yours, 9, 0, NULL);
  release_streams(&own);
  assert_ramp(first, mine, 1, accepted, NULL);
}

Test(limits, compiles) {
  start("--user-compiles=1");
  gpuprim_kernel *made;
  static const char one[] = "kernel void k(int a[1]) { a[0] = 1; }", two[] = "kernel void k(int a[1]) { a[0] = 2; }";
  assert_ok(gpuprim_kernel_create(first, &made, one, NULL, NULL));
  assert_fails(gpuprim_kernel_create(second, &made, two, NULL, NULL), GPUPRIM_LIMIT, "--user-compiles");
  assert_ok(gpuprim_kernel_create(second, &made, one, NULL, NULL));
}

struct census {
  unsigned count;
  gpuprim_client caller;
  char last_name[64];
};

static void count_client(const gpuprim_client *client, void *context) {
  struct census *census = context;
  cr_assert(client->id == ++census->count && client->pid == (uint32_t)getpid() && client->user == geteuid());
  if (client->is_caller)
    census->caller = *client;
  snprintf(census->last_name, sizeof census->last_name, "%s", client->name);
}

Test(monitor, every_client_is_listed_with_its_figures_and_a_harmless_name) {
  start(NULL);
  for (int i = 0; i < 70; i++)
    raw_greet(&own);
  const int odd = raw_connect(&own);
  raw_send(odd, "['hello', {'version': 1, 'name': 'a\\u001b[2J\\nb'}]");
  raw_expect(odd, "welcome");
  const gpuprim_view view = device_view(second, GPUPRIM_I32, 1024, NULL);
  host_view(second, GPUPRIM_U8, (uint64_t)getpagesize());
  assert_ok(gpuprim_scan(second, view, view, NULL, NULL));
  assert_fails(gpuprim_fill(second, gpuprim_float(0.5), view, NULL), GPUPRIM_INVALID, "the value");
  struct census census = {0};
  assert_ok(gpuprim_list_clients(second, count_client, &census, NULL));
  const gpuprim_client *caller = &census.caller;
  cr_assert(census.count == 73 && caller->id == 2 && caller->objects == 2 && caller->failures == 1);
  cr_assert(caller->device_bytes == 4096 && caller->host_bytes == (uint64_t)getpagesize());
  cr_assert(caller->requests == 6 && !caller->queued_requests && caller->busy_ns && caller->age_ns);
  cr_assert_str_eq(census.last_name, "a?[2J b");
}

Test(monitor, metrics_count_what_happened) {
  start(NULL);
  const gpuprim_view view = device_view(first, GPUPRIM_I32, 1024, NULL);
  assert_ok(gpuprim_fill(first, gpuprim_int(1), view, NULL));
  for (int i = 0; i < 3; i++)
    assert_ok(gpuprim_scan(first, view, view, NULL, NULL));
  assert_fails(gpuprim_scan(first, view, part_of(view, 1, 1024), NULL, NULL), GPUPRIM_OUT_OF_RANGE, "leaves");
  char *text, mine[64], line[256];
  assert_ok(gpuprim_get_metrics(second, &text, NULL));
  snprintf(mine, sizeof mine, ",uid=\"%u\"} 2", geteuid());
  const char *lines[][2] = {{"requests_total", ",kind=\"scan\"} 4"},
                            {"errors_total", ",status=\"out_of_range\"} 1"},
                            {"launches_total", "} 4"},
                            {"batch_size_bucket", ",le=\"1\"} 4"},
                            {"request_duration_seconds_count", "} 6"},
                            {"device_bytes", "} 4096"},
                            {"user_connections", mine}};
  for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
    snprintf(line, sizeof line, "\ngpuprim_%s{socket=\"%s\"%s\n", lines[i][0], own.socket_path, lines[i][1]);
    cr_assert(strstr(text, line), "no%sin %s", line, text);
  }
  free(text);
}
