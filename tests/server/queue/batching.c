/* Merged launches, streams that wait for each other, and fairness. */
#include "tests/support/clients.h"
#include "tests/support/faulty.h"
#include "tests/support/random_program.h"

#include <stdlib.h>

TestSuite(batching, .timeout = 120);

enum { CLIENTS = 4, EACH = 48, SLOT = 16384 };

struct client {
  gpuprim *gpu;
  gpuprim_view in, alone, merged; /* of u64 */
  gpuprim_stream *streams[3];
};

/* Request `index` has a slot of its own in each buffer. */
static void scan_slot(const struct client *client, unsigned index, gpuprim_view out, const gpuprim_env *env) {
  static const gpuprim_type types[] = {GPUPRIM_F32, GPUPRIM_I32, GPUPRIM_F64, GPUPRIM_I64, GPUPRIM_F32};
  static const uint64_t lengths[] = {1, 31, 1000, 1024, 4097, 9999, SLOT - 3};
  const gpuprim_type type = types[index % 5];
  const uint64_t first = (uint64_t)index * SLOT * 8 / gpuprim_type_size(type), count = lengths[index % 7];
  const gpuprim_scan_options options = {.op = index % 3 ? GPUPRIM_SUM : GPUPRIM_MAX, .exclusive = index % 4 == 1};
  assert_ok(gpuprim_scan(client->gpu, (gpuprim_view){client->in.buffer, type, first + index % 3, count},
                         (gpuprim_view){out.buffer, type, first + index % 2, count}, &options, env));
}

static uint64_t *contents(gpuprim *gpu, gpuprim_view view) {
  uint64_t *values = calloc(view.count, sizeof *values);
  assert_ok(gpuprim_read(gpu, view, values, NULL));
  return values;
}

Test(batching, mixed_scans_of_several_clients_share_launches_and_keep_their_bits) {
  struct test_daemon daemon = daemon_start(NULL);
  struct client clients[CLIENTS];
  static float values[2 * EACH * SLOT];
  for (size_t i = 0; i < sizeof values / sizeof *values; i++)
    values[i] = (float)((int)(7919 * i % 1009) - 504) / 7;
  for (struct client *client = clients; client < clients + CLIENTS; client++) {
    gpuprim *gpu = daemon_connect(&daemon);
    const uint64_t count = (uint64_t)EACH * SLOT;
    *client = (struct client){gpu,
                              device_view(gpu, GPUPRIM_U64, count, NULL),
                              device_view(gpu, GPUPRIM_U64, count, NULL),
                              device_view(gpu, GPUPRIM_U64, count, NULL),
                              {new_stream(gpu), new_stream(gpu), new_stream(gpu)}};
    assert_ok(gpuprim_write(gpu, values, client->in, NULL));
    assert_ok(gpuprim_fill(gpu, gpuprim_int(0), client->merged, NULL));
    for (unsigned i = 0; i < EACH; i++)
      scan_slot(client, i, client->alone, NULL);
  }
  const uint64_t launches = usage_of(clients->gpu).launches;
  freeze(&daemon);
  for (const struct client *client = clients; client < clients + CLIENTS; client++)
    for (unsigned i = 0; i < EACH; i++)
      scan_slot(client, i, client->merged, &(gpuprim_env){client->streams[i % 3], .nosync = true});
  thaw(&daemon);
  for (unsigned i = 0; i < 3 * CLIENTS; i++)
    assert_ok(gpuprim_wait(clients[i / 3].gpu, clients[i / 3].streams[i % 3], GPUPRIM_FOREVER));
  /* The CPU merges only the four shortest lengths. */
  cr_assert_lt(usage_of(clients->gpu).launches - launches, testing_on_gpu() ? CLIENTS * 3 : CLIENTS * EACH * 3 / 4);
  for (const struct client *client = clients; client < clients + CLIENTS; client++) {
    uint64_t *alone = contents(client->gpu, client->alone), *merged = contents(client->gpu, client->merged);
    cr_assert(alone[SLOT + 1] && !memcmp(alone, merged, sizeof values));
    free(alone);
    free(merged);
    gpuprim_disconnect(client->gpu);
  }
  daemon_stop(&daemon);
}

Test(batching, dependent_requests_keep_their_order_within_a_launch) {
  struct test_daemon daemon = daemon_start(NULL);
  gpuprim *gpu = daemon_connect(&daemon);
  const gpuprim_view all = device_view(gpu, GPUPRIM_I32, 6000, NULL);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(-1), all, NULL));
  const uint64_t launches = usage_of(gpu).launches;
  freeze(&daemon);
  for (int32_t i = 0; i < 30; i++) {
    const gpuprim_view a = part_of(all, 200 * (uint64_t)i, 100), b = part_of(a, 100, 100);
    assert_ok(gpuprim_fill(gpu, gpuprim_int(i), a, &later));
    assert_ok(gpuprim_write(gpu, &(int32_t){7}, part_of(a, 0, 1), &later));
    assert_ok(gpuprim_scan(gpu, a, b, NULL, &later));
    assert_ok(gpuprim_fill(gpu, gpuprim_int(0), a, &later));
    assert_ok(gpuprim_copy(gpu, b, a, &later));
  }
  thaw(&daemon);
  cr_assert_lt(usage_of(gpu).launches - launches, 15);
  for (int32_t i = 0; i < 60; i++)
    assert_ramp(gpu, part_of(all, 100 * (uint64_t)i, 100), 7, i / 2, NULL);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
}

Test(batching, workers_launches_of_one_kernel_merge_and_each_has_its_own_failure) {
  enum { WORKERS = 12, WRONG = 5 };
  static const char source[] = "kernel void ramp(int n, int step, int shift, int out[n]) {"
                               "  forall (int i = 0; i < n; i++) out[i + shift] = step * i; }";
  /* One that spins gives a launcher that is free whatever it has read so far. */
  struct test_daemon daemon = daemon_start((const char *[]){"--spin=0", NULL});
  gpuprim *workers[WORKERS];
  gpuprim_kernel *kernels[WORKERS];
  gpuprim_arg args[WORKERS][4];
  for (int i = 0; i < WORKERS; i++) {
    workers[i] = daemon_connect(&daemon);
    assert_ok(gpuprim_kernel_create(workers[i], &kernels[i], source, NULL, NULL));
    args[i][0] = (gpuprim_arg){.scalar = gpuprim_int(1 + 250 * i)};
    args[i][1] = (gpuprim_arg){.scalar = gpuprim_int(i)};
    args[i][2] = (gpuprim_arg){.scalar = gpuprim_int(i == WRONG)};
    args[i][3] = (gpuprim_arg){.array = device_view(workers[i], GPUPRIM_I32, 1 + 250 * (uint64_t)i, NULL)};
    assert_ok(gpuprim_fill(workers[i], gpuprim_int(-1), args[i][3].array, NULL));
  }
  const gpuprim_usage before = usage_of(workers[0]);
  freeze(&daemon);
  for (int i = 0; i < WORKERS; i++)
    assert_ok(gpuprim_launch(workers[i], kernels[i], args[i], 4, NULL, &later));
  thaw(&daemon);
  for (int i = 0; i < WORKERS; i++)
    cr_assert_eq(gpuprim_wait(workers[i], NULL, GPUPRIM_FOREVER), i == WRONG ? GPUPRIM_BAD_INDEX : GPUPRIM_OK);
  cr_assert_leq(usage_of(workers[0]).launches - before.launches, WORKERS / 2);
  for (int i = 0; i < WORKERS; i++) {
    if (i != WRONG)
      assert_ramp(workers[i], args[i][3].array, 0, i, NULL);
    gpuprim_disconnect(workers[i]);
  }
  daemon_stop(&daemon);
}

Test(batching, a_stream_waits_for_anothers_ticket_and_the_client_does_not) {
  struct test_daemon daemon = daemon_start_program(FAULTY_DAEMON, NULL);
  gpuprim *gpu = daemon_connect(&daemon);
  const gpuprim_env second = {new_stream(gpu), .nosync = true};
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 1000, NULL);
  hold_stream(gpu, &later);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(3), view, &later));
  assert_ok(gpuprim_after(gpu, gpuprim_last_ticket(gpu, NULL), &second));
  assert_ok(gpuprim_scan(gpu, view, view, NULL, &second));
  assert_fails(gpuprim_wait(gpu, second.stream, 5), GPUPRIM_TIMEOUT, "not done");
  release_streams(&daemon);
  assert_ramp(gpu, view, 3, 3, &second);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
}

Test(batching, a_stream_that_waits_for_a_failed_ticket_fails_too) {
  gpuprim *gpu = connect_shared();
  const gpuprim_env second = {.stream = new_stream(gpu)};
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 10, &later);
  const gpuprim_ticket good = gpuprim_last_ticket(gpu, NULL);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(1), part_of(view, 5, 6), &later));
  assert_ok(gpuprim_fill(gpu, gpuprim_int(1), view, &later));
  const gpuprim_ticket skipped = gpuprim_last_ticket(gpu, NULL);
  assert_fails(gpuprim_after(gpu, skipped, &second), GPUPRIM_DEPENDENCY, "leaves its buffer");
  assert_ok(gpuprim_after(gpu, good, &second));
  assert_ok(gpuprim_after(gpu, (gpuprim_ticket){0}, &second));
  assert_fails(gpuprim_after(gpu, (gpuprim_ticket){skipped.stream, skipped.sequence + 1}, &second), GPUPRIM_INVALID,
               "has not been issued");
  gpuprim_disconnect(gpu);
}

Test(batching, thousands_of_streams_hand_a_result_along) {
  enum { STREAMS = 5000 };
  gpuprim *gpu = connect_shared();
  const gpuprim_view pair = device_view(gpu, GPUPRIM_I32, 2, NULL);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(1), pair, &later));
  gpuprim_env env = later;
  for (int i = 0; i < STREAMS; i++) {
    const gpuprim_ticket before = gpuprim_last_ticket(gpu, env.stream);
    env.stream = new_stream(gpu);
    assert_ok(gpuprim_after(gpu, before, &env));
    assert_ok(gpuprim_scan(gpu, pair, pair, NULL, &env));
  }
  assert_ramp(gpu, pair, 1, STREAMS, &env);
  gpuprim_disconnect(gpu);
}

/* Each scan adds the first element to the second, which so counts them. */
static gpuprim_view counting_view(gpuprim *gpu, uint64_t count) {
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, count, NULL);
  assert_ok(gpuprim_write(gpu, &(int32_t){1}, part_of(view, 0, 1), NULL));
  return view;
}

Test(batching, the_device_is_shared_by_the_cost_of_work_and_not_by_requests) {
  enum { RATIO = 8, FEW = 40 };
  const uint64_t count = testing_on_gpu() ? 1 << 24 : 1 << 19;
  struct test_daemon daemon = daemon_start(NULL);
  gpuprim *hog = daemon_connect(&daemon), *modest = daemon_connect(&daemon);
  const gpuprim_view large = counting_view(hog, RATIO * count), small = counting_view(modest, count);
  freeze(&daemon);
  for (int i = 0; i < FEW * RATIO; i++)
    assert_ok(gpuprim_scan(hog, large, large, NULL, &later));
  const gpuprim_ticket last = gpuprim_last_ticket(hog, NULL);
  for (int i = 0; i < FEW * RATIO / 2; i++)
    assert_ok(gpuprim_scan(modest, small, small, NULL, &later));
  thaw(&daemon);
  assert_ok(gpuprim_wait(modest, NULL, GPUPRIM_FOREVER));
  freeze(&daemon);
  /* By cost the hog has had FEW / 2 scans now, and by count FEW * RATIO / 2. */
  const gpuprim_ticket between = {last.stream, last.sequence - (uint64_t)FEW * RATIO + 2 * (uint64_t)FEW};
  assert_fails(gpuprim_wait_ticket(hog, between, 0), GPUPRIM_TIMEOUT, "not done");
  thaw(&daemon);
  assert_ramp(modest, part_of(small, 0, 2), 1, FEW * RATIO / 2 - 1, NULL);
  gpuprim_disconnect(hog);
  gpuprim_disconnect(modest);
  daemon_stop(&daemon);
}

static bool run_programs(unsigned index, void *path) {
  gpuprim *gpu;
  bool right = !gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = path, .socket_only = index % 3 == 2});
  for (unsigned i = 0; right && i < 4; i++)
    right = random_program_runs_right(gpu, (struct random_program){100 * index + i, 1000, i ? 20000 : 600000});
  return right;
}

Test(batching, random_programs_give_what_they_give_one_by_one_though_work_ends_late_and_out_of_order) {
  struct test_daemon daemon = daemon_start_program(FAULTY_DAEMON, NULL);
  in_processes(6, run_programs, daemon.socket_path);
  gpuprim *gpu = daemon_connect(&daemon);
  await_idle(gpu);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
}

Test(batching, random_programs_do_so_at_full_speed_too) { in_processes(6, run_programs, NULL); }
