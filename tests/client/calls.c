/* The library's own promises: arguments, growing structs, threads, forks and descriptors. */
#include "tests/support/clients.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(calls, .timeout = 120);

Test(calls, a_missing_daemon_is_an_error_that_names_the_path) {
  gpuprim *gpu;
  assert_fails(gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = "/nonexistent/socket"}),
               GPUPRIM_NO_DAEMON, "/nonexistent/socket");
  cr_assert_null(gpu);
  char path[200] = {0};
  memset(path, 'x', sizeof path - 1);
  assert_fails(gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = path}), GPUPRIM_INVALID, "107 bytes");
}

Test(calls, the_users_default_path_is_found) {
  char folder[] = "/tmp/gpuprim-runtime-XXXXXX", path[64];
  snprintf(path, sizeof path, "%s/gpuprim.sock", mkdtemp(folder));
  const char *shared = getenv("GPUPRIM_SOCKET");
  cr_assert(shared && !symlink(shared, path));
  setenv("XDG_RUNTIME_DIR", folder, true);
  setenv("GPUPRIM_SOCKET", "", true);
  gpuprim_disconnect(connect_shared());
  cr_assert(!unlink(path) && !rmdir(folder));
}

Test(calls, wrong_arguments_fail_at_once_and_take_no_ticket) {
  gpuprim *gpu = connect_shared(), *other = connect_shared();
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 4, NULL), foreign = device_view(other, GPUPRIM_I32, 4, NULL);
  const uint64_t sequence = gpuprim_last_ticket(gpu, NULL).sequence;
  int32_t values[4] = {0};
  assert_fails(gpuprim_scan(NULL, view, view, NULL, NULL), GPUPRIM_INVALID, "connection is NULL");
  assert_fails(gpuprim_scan(gpu, (gpuprim_view){0}, view, NULL, &later), GPUPRIM_INVALID, "input's buffer is NULL");
  assert_fails(gpuprim_scan(gpu, view, foreign, NULL, &later), GPUPRIM_INVALID, "another connection's");
  assert_fails(gpuprim_scan(gpu, view, view, NULL, &(gpuprim_env){.stream = new_stream(other)}), GPUPRIM_INVALID,
               "another connection's");
  assert_fails(gpuprim_scan(gpu, view, (gpuprim_view){view.buffer, 99, 0, 4}, NULL, NULL), GPUPRIM_INVALID, "type");
  assert_fails(gpuprim_scan(gpu, view, view, &(gpuprim_scan_options){.op = 99}, NULL), GPUPRIM_INVALID, "\"op\"");
  assert_fails(gpuprim_scan(gpu, view, view, NULL, &(gpuprim_env){.determinism = 9}), GPUPRIM_INVALID, "determinism");
  assert_fails(gpuprim_read(gpu, view, NULL, NULL), GPUPRIM_INVALID, "output is NULL");
  assert_fails(gpuprim_scan_array(gpu, GPUPRIM_I32, values, values, UINT64_MAX / 2, NULL, NULL), GPUPRIM_OUT_OF_RANGE,
               "do not fit");
  assert_fails(gpuprim_wait_ticket(gpu, (gpuprim_ticket){0, sequence + 1}, 0), GPUPRIM_INVALID, "not been issued");
  cr_assert_eq(gpuprim_last_ticket(gpu, NULL).sequence, sequence);
  cr_assert(scans_right(gpu, 1, 10));
  gpuprim_disconnect(gpu);
  gpuprim_disconnect(other);
}

Test(calls, a_write_that_leaves_its_buffer_changes_nothing) {
  enum { COUNT = 1 << 20 };
  gpuprim *gpu = connect_shared();
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, COUNT, NULL);
  int32_t *ones = memset(malloc(COUNT * sizeof *ones), 1, COUNT * sizeof *ones);
  assert_fails(gpuprim_write(gpu, ones, part_of(view, 1, COUNT), NULL), GPUPRIM_OUT_OF_RANGE, "leaves its buffer");
  assert_fails(gpuprim_read(gpu, part_of(view, 1, COUNT), ones, NULL), GPUPRIM_OUT_OF_RANGE, "leaves its buffer");
  cr_assert_eq(ones[0], 0x01010101);
  assert_ramp(gpu, view, 0, 0, NULL);
  free(ones);
  gpuprim_disconnect(gpu);
}

Test(calls, empty_buffers_and_arrays_work) {
  gpuprim *gpu = connect_shared();
  const gpuprim_view device = device_view(gpu, GPUPRIM_F64, 0, NULL), host = host_view(gpu, GPUPRIM_F64, 0);
  assert_ok(gpuprim_scan(gpu, device, host, NULL, NULL));
  assert_ok(gpuprim_write(gpu, NULL, device, NULL));
  assert_ok(gpuprim_read(gpu, host, NULL, NULL));
  assert_ok(gpuprim_scan_array(gpu, GPUPRIM_F64, NULL, NULL, 0, NULL, NULL));
  assert_ok(gpuprim_buffer_destroy(gpu, NULL, NULL));
  cr_assert(gpuprim_buffer_data(host.buffer) && !gpuprim_buffer_data(device.buffer));
  gpuprim_disconnect(gpu);
}

Test(calls, plain_input_is_consumed_before_a_nosync_call_returns) {
  gpuprim *gpu = connect_shared();
  for (size_t count = 5; count < 1 << 24; count *= 19) {
    int64_t *in = calloc(count, sizeof *in), *out = calloc(3 * count, sizeof *out);
    for (size_t round = 0; round < 3; round++) {
      for (size_t i = 0; i < count; i++)
        in[i] = (int64_t)round + 1;
      assert_ok(gpuprim_scan_array(gpu, GPUPRIM_I64, in, out + round * count, count, NULL, &later));
    }
    free(in);
    assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
    for (size_t i = 0; i < 3 * count; i++)
      if (out[i] != (int64_t)((i / count + 1) * (i % count + 1)))
        cr_assert_fail("element %zu of 3 x %zu is %ld", i, count, out[i]);
    free(out);
  }
  gpuprim_disconnect(gpu);
}

Test(calls, structs_of_other_versions_work_unless_they_ask_for_something_new) {
  gpuprim *gpu = connect_shared();
  struct {
    gpuprim_scan_options known;
    uint64_t added;
  } newer = {{.op = GPUPRIM_MAX, .exclusive = true}, 0};
  int32_t in[] = {3, 1, 4}, out[3];
  assert_ok(gpuprim_scan_array_sized(gpu, GPUPRIM_I32, in, out, 3, &newer.known, sizeof newer, NULL, 0));
  cr_assert(out[0] == INT32_MIN && out[2] == 3);
  assert_ok(gpuprim_scan_array_sized(gpu, GPUPRIM_I32, in, out, 3, &newer.known, sizeof(gpuprim_op), NULL, 0));
  cr_assert(out[0] == 3 && out[2] == 4);
  newer.added = 1;
  assert_fails(gpuprim_scan_array_sized(gpu, GPUPRIM_I32, in, out, 3, &newer.known, sizeof newer, NULL, 0),
               GPUPRIM_UNSUPPORTED, "gpuprim_scan_options");
  assert_fails(gpuprim_scan_array(gpu, GPUPRIM_I32, in, out, 3, NULL, &(gpuprim_env){.reserved = {0, 1}}),
               GPUPRIM_UNSUPPORTED, "gpuprim_env");
  gpuprim_disconnect(gpu);
}

Test(calls, a_reused_stream_knows_nothing_of_its_last_users_failure) {
  gpuprim *gpu = connect_shared();
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 4, NULL);
  for (uint32_t i = 0; i < 2 * gpuprim_device(gpu)->max_streams; i++) {
    gpuprim_stream *stream = new_stream(gpu);
    if (i % 64 == 0)
      assert_ok(gpuprim_fill(gpu, gpuprim_int(1), view, &(gpuprim_env){.stream = stream}));
    assert_ok(gpuprim_fill(gpu, gpuprim_float(0.5), view, &(gpuprim_env){stream, .nosync = true}));
    gpuprim_stream_destroy(gpu, stream);
  }
  gpuprim_disconnect(gpu);
}

Test(calls, the_limits_on_streams_and_objects_are_named) {
  gpuprim *gpu = connect_shared();
  gpuprim_stream *stream;
  gpuprim_pool *pool;
  for (uint32_t i = 0; i < gpuprim_device(gpu)->max_objects; i++)
    assert_ok(gpuprim_pool_create(gpu, &pool, NULL, &later));
  assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
  assert_fails(gpuprim_pool_create(gpu, &pool, NULL, NULL), GPUPRIM_LIMIT, "65536");
  for (uint32_t i = 1; i < gpuprim_device(gpu)->max_streams; i++)
    new_stream(gpu);
  assert_fails(gpuprim_stream_create(gpu, &stream), GPUPRIM_LIMIT, "16384");
  gpuprim_disconnect(gpu);
}

struct worker {
  gpuprim *gpu;
  pthread_t thread;
  int32_t index;
  bool right;
};

static void *work(void *argument) {
  struct worker *worker = argument;
  worker->right = true;
  for (size_t round = 0; round < 60; round++) {
    uint8_t byte = 0;
    const gpuprim_scan_options too_large = {.init = gpuprim_int(1000)};
    worker->right &= scans_right(worker->gpu, worker->index, round % 20 ? 1 + round * 37 : 700000);
    if (worker->index % 2) /* must reach no other thread */
      worker->right &=
          gpuprim_scan_array(worker->gpu, GPUPRIM_U8, &byte, &byte, 1, &too_large, NULL) == GPUPRIM_INVALID;
  }
  return NULL;
}

Test(calls, threads_share_a_connection_and_each_has_its_own_stream) {
  gpuprim *gpu = connect_shared();
  struct worker workers[8];
  for (int generation = 0; generation < 3; generation++) {
    for (int32_t i = 0; i < 8; i++) {
      workers[i] = (struct worker){.gpu = gpu, .index = i};
      cr_assert_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < 8; i++)
      cr_assert(!pthread_join(workers[i].thread, NULL) && workers[i].right);
  }
  cr_assert_leq(gpuprim_last_ticket(gpu, NULL).stream, 8, "the streams of threads that ended were not reused");
  gpuprim_disconnect(gpu);
}

static bool connect_anew(unsigned index, void *inherited) {
  gpuprim *gpu;
  const bool refused = gpuprim_wait(inherited, NULL, 0) == GPUPRIM_FORKED;
  gpuprim_disconnect(inherited);
  return refused && !gpuprim_connect(&gpu, NULL) && scans_right(gpu, (int32_t)index + 2, 5000);
}

Test(calls, forked_workers_connect_anew_and_the_parent_goes_on) {
  gpuprim *gpu = connect_shared();
  cr_assert(scans_right(gpu, 1, 5000));
  in_processes(8, connect_anew, gpu);
  cr_assert(scans_right(gpu, 1, 5000));
  gpuprim_disconnect(gpu);
}

Test(calls, a_child_does_not_keep_its_parents_connection_alive) {
  struct test_daemon daemon = daemon_start(NULL);
  gpuprim *watcher = daemon_connect(&daemon);
  int lifeline[2], status;
  cr_assert_eq(pipe(lifeline), 0);
  const pid_t parent = fork();
  if (!parent) {
    gpuprim *gpu;
    close(lifeline[1]);
    const bool connected = !gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = daemon.socket_path});
    _exit(fork() ? !connected : (int)read(lifeline[0], &status, 1));
  }
  cr_assert(waitpid(parent, &status, 0) == parent && status == 0);
  await_idle(watcher);
  close(lifeline[1]);
  gpuprim_disconnect(watcher);
  daemon_stop(&daemon);
}

Test(calls, no_descriptor_leaks_and_a_lack_of_them_is_an_error) {
  const size_t before = count_descriptors(getpid());
  gpuprim *gpu = connect_shared();
  host_view(gpu, GPUPRIM_U8, 100);
  struct rlimit files;
  gpuprim_buffer *buffer;
  getrlimit(RLIMIT_NOFILE, &files);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, files.rlim_max});
  const gpuprim_status status =
      gpuprim_buffer_create(gpu, &buffer, 100, &(gpuprim_buffer_options){GPUPRIM_HOST_MEMORY}, NULL);
  setrlimit(RLIMIT_NOFILE, &files);
  assert_fails(status, GPUPRIM_SYSTEM_ERROR, "open files");
  cr_assert(scans_right(gpu, 1, 10));
  gpuprim_disconnect(gpu);
  cr_assert_eq(count_descriptors(getpid()), before);
}
