/* The CUDA back end on GPUs and drivers of other kinds, and on one whose launches fail. */
#include "tests/client/cli/shell.h"
#include "tests/emulator/device.h"
#include "tests/support/clients.h"

#include <driver_types.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

SHELL_SUITE(devices);

enum { SMALL = 100, UNMERGED = 20000, RING = 17 * 8192 };

static volatile struct emulated_device *device;
static struct test_daemon own;
static gpuprim *gpu;

static void plug_in(struct emulated_device kind) {
  write_file("device", &kind, sizeof kind);
  const int file = open("device", O_RDWR);
  device = mmap(NULL, sizeof kind, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  cr_assert(device != MAP_FAILED && !close(file) && !setenv(EMULATED_DEVICE_VARIABLE, "device", true));
}

static void start(struct emulated_device kind, const char *option) {
  plug_in(kind);
  own = daemon_start((const char *[]){option, NULL});
  gpu = daemon_connect(&own);
}

static void stop(void) {
  gpuprim_disconnect(gpu);
  daemon_stop(&own);
}

static void fail_next_launch(cudaError_t error) {
  device->error = (int)error;
  device->countdown = 1;
}

Test(devices, scans_are_right_whatever_the_gpu_and_its_code_have) {
  static const struct emulated_device kinds[] = {{75, 75, .shared_bytes = 64 << 10},
                                                 {86, 80, .shared_bytes = 99 << 10, .lacks_stream_writes = true},
                                                 {120, 120, .shared_bytes = 99 << 10},
                                                 {90, 75, .shared_bytes = 227 << 10}};
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    start(kinds[i], NULL);
    cr_expect(scans_right(gpu, 3, SMALL) && scans_right(gpu, 3, UNMERGED) && scans_right(gpu, 3, RING), "kind %zu", i);
    stop();
  }
}

#define DAEMON "gpuprimd --socket socket "
#define LOG DAEMON "2> log & await grep -q serving log; kill $!; wait $!; "

Test(devices, a_gpu_that_will_not_do_is_refused_with_the_cause) {
  plug_in((struct emulated_device){.capability = 70});
  expect_error(DAEMON, 1, "lacks compute capability 7.5");
  plug_in((struct emulated_device){EMULATED_HOPPER, .lacks_pools = true});
  expect_error(DAEMON, 1, "lacks memory pools");
  plug_in((struct emulated_device){EMULATED_HOPPER, .driver_lag = 1000});
  expect_error(DAEMON, 1, "update the driver");
  plug_in((struct emulated_device){.capability = 86});
  expect_error("CUDA_FORCE_PTX_JIT=1 " DAEMON, 1, "no PTX for this GPU: build with -DCMAKE_CUDA_ARCHITECTURES=86");
}

Test(devices, only_a_start_that_compiles_ptx_says_so) {
  plug_in((struct emulated_device){89, 80, .shared_bytes = 99 << 10});
  expect_output(LOG "grep -c compiles log || true", "0");
  device->capability = 110;
  expect_output("rm log;" LOG "grep -c 'driver compiles .* no machine code for compute capability 11.0' log", "1");
  device->capability = 90;
  expect_output("rm log; CUDA_FORCE_PTX_JIT=1 " LOG "grep -c 'driver compiles .* CUDA_FORCE_PTX_JIT' log", "1");
}

Test(devices, a_driver_older_than_the_toolkit_runs_machine_code_but_no_ptx) {
  start((struct emulated_device){EMULATED_HOPPER, .driver_lag = 10}, NULL);
  cr_expect(scans_right(gpu, 1, SMALL));
  stop();
  device->capability = 130;
  expect_error(DAEMON, 1, "cannot compile the PTX of CUDA");
}

Test(devices, kernels_end_before_a_displays_watchdog_would_strike) {
  start((struct emulated_device){EMULATED_HOPPER, .has_watchdog = true}, "--kernel-time-limit=5000");
  cr_expect_eq(gpuprim_device(gpu)->max_kernel_time_ms, 1000);
  stop();
  start((struct emulated_device){EMULATED_HOPPER, .has_watchdog = true}, "--kernel-time-limit=500");
  cr_expect_eq(gpuprim_device(gpu)->max_kernel_time_ms, 500);
  stop();
}

/* The emulator's new memory is dirty, as another client's would be. */
Test(devices, a_launch_that_fails_is_the_loss_of_its_request_alone_and_shows_no_old_data) {
  static const uint64_t counts[] = {SMALL, UNMERGED, RING};
  for (int lacks = 0; lacks < 2; lacks++) {
    start((struct emulated_device){EMULATED_HOPPER, .lacks_stream_writes = lacks}, "--spin=0");
    gpuprim *other = daemon_connect(&own);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
      const gpuprim_view in = device_view(gpu, GPUPRIM_I32, counts[i], NULL);
      const gpuprim_view out = device_view(gpu, GPUPRIM_I32, counts[i], NULL);
      assert_ok(gpuprim_fill(gpu, gpuprim_int(1), in, NULL));
      fail_next_launch(cudaErrorLaunchOutOfResources);
      assert_fails(gpuprim_scan(gpu, in, out, NULL, NULL), GPUPRIM_SYSTEM_ERROR, "launch the request: emulated error");
      assert_ramp(gpu, out, 0, 0, NULL);
      cr_assert(scans_right(other, 2, SMALL));
      assert_ok(gpuprim_scan(gpu, in, out, NULL, NULL));
      fail_next_launch(cudaErrorMemoryAllocation);
      assert_fails(gpuprim_fill(gpu, gpuprim_int(7), out, NULL), GPUPRIM_OUT_OF_MEMORY, "no memory");
      assert_ramp(gpu, out, 1, 1, NULL);
    }
    gpuprim_disconnect(other);
    stop();
  }
}

Test(devices, new_memory_reads_as_zeros_even_if_the_launch_that_zeroes_it_fails) {
  start((struct emulated_device){EMULATED_HOPPER, .countdown = 0}, "--spin=0");
  const gpuprim_view fresh = device_view(gpu, GPUPRIM_I32, UNMERGED, NULL),
                     seen = host_view(gpu, GPUPRIM_I32, UNMERGED);
  fail_next_launch(cudaErrorInvalidValue);
  assert_fails(gpuprim_copy(gpu, fresh, seen, NULL), GPUPRIM_SYSTEM_ERROR, "cannot launch");
  assert_ramp(gpu, seen, 0, 0, NULL);
  assert_ramp(gpu, fresh, 0, 0, NULL);
  stop();
}

Test(devices, a_primitive_may_fail_at_any_of_its_steps) {
  start((struct emulated_device){EMULATED_HOPPER, .error = cudaErrorInvalidConfiguration}, "--spin=0");
  const gpuprim_view in = device_view(gpu, GPUPRIM_I32, UNMERGED, NULL);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(5), in, NULL));
  for (int step = 1;; step++) {
    const gpuprim_view out = device_view(gpu, GPUPRIM_I32, UNMERGED, NULL);
    device->countdown = step;
    const gpuprim_status status = gpuprim_sort(gpu, in, out, NULL, NULL);
    device->countdown = 0;
    cr_assert(status == GPUPRIM_SYSTEM_ERROR || (!status && step > 2), "step %d: %s", step, gpuprim_last_error());
    assert_ramp(gpu, out, status ? 0 : 5, 0, NULL);
    if (!status)
      break;
  }
  stop();
}

/* Only requests that come close together are posted, and the emulator is slow, so it tries until two have. */
Test(devices, resident_blocks_that_fail_to_launch_lose_one_post) {
  start((struct emulated_device){EMULATED_HOPPER, .only_resident = true}, "--spin=100000");
  const gpuprim_env envs[] = {{.stream = new_stream(gpu), .nosync = true}, {.stream = new_stream(gpu), .nosync = true}};
  const gpuprim_view views[] = {device_view(gpu, GPUPRIM_I32, 4, NULL), device_view(gpu, GPUPRIM_I32, 4, NULL)};
  int failures = 0;
  for (int round = 0; round < 3000 && failures < 3; round++) {
    fail_next_launch(cudaErrorLaunchOutOfResources);
    for (int i = 0; i < 2; i++) {
      assert_ok(gpuprim_fill(gpu, gpuprim_int(round), views[i], &envs[i]));
      usleep(30);
    }
    bool failed[2];
    for (int i = 0; i < 2; i++) {
      const gpuprim_status status = gpuprim_wait(gpu, envs[i].stream, GPUPRIM_FOREVER);
      cr_assert(!(failed[i] = status) || status == GPUPRIM_SYSTEM_ERROR, "%s", gpuprim_last_error());
    }
    cr_assert_eq(failed[0] || failed[1], device->countdown == 0);
    failures += device->countdown == 0;
    device->countdown = 0;
    for (int i = 0; i < 2; i++)
      if (!failed[i])
        assert_ramp(gpu, views[i], round, 0, NULL);
  }
  stop();
  if (!failures)
    cr_skip_test("no request was posted");
}

/* The failure strikes the next kernel of replaying blocks, or the request's own launch once that has stalled. */
Test(devices, a_replay_outlives_a_refused_launch_but_not_a_failed_gpu) {
  start((struct emulated_device){EMULATED_HOPPER, .is_sticky = false}, "--spin=50000");
  const gpuprim_view pair = device_view(gpu, GPUPRIM_I32, 2, NULL);
  assert_ok(gpuprim_write(gpu, (int32_t[]){1, 0}, pair, NULL));
  int32_t scans = 0;
  for (; scans % 200 || !metric_of(gpu, "replayed_requests_total"); scans++)
    assert_ok(gpuprim_scan(gpu, pair, pair, NULL, NULL));
  for (int i = 0; i < 100 || device->countdown; i++) {
    if (i == 99)
      fail_next_launch(cudaErrorLaunchOutOfResources);
    scans += !gpuprim_scan(gpu, pair, pair, NULL, NULL);
  }
  assert_ramp(gpu, pair, 1, scans - 1, NULL);
  gpuprim_status status = GPUPRIM_OK;
  device->is_sticky = true;
  for (int i = 0; !status; i++) {
    if (i == 99)
      fail_next_launch(cudaErrorIllegalAddress);
    status = gpuprim_scan(gpu, pair, pair, NULL, NULL);
  }
  cr_assert_eq(status, GPUPRIM_DEVICE_ERROR, "%s", gpuprim_last_error());
  gpuprim_disconnect(gpu);
  cr_assert_eq(WEXITSTATUS(daemon_end(&own, 0)), 1);
}

/* Each launch adds 1 after a loop of unknown length. Long fills, which are never confined, go between them. */
Test(devices, kernels_are_confined_once_one_has_run_away_and_stay_in_order) {
  enum { COUNT = 1 << 18 };
  static const char source[] = "kernel void spin(int n, const long trips[1], int x[n]) {\n"
                               "  forall (int i = 0; i < n; i++) {\n"
                               "    int sum = x[i] + 1;\n"
                               "    for (long k = 0; k < trips[0]; k++) sum = sum * sum + 1;\n"
                               "    x[i] = sum;\n"
                               "  }\n"
                               "}\n";
  for (int lacks = 0; lacks < 2; lacks++) {
    start((struct emulated_device){EMULATED_HOPPER, .lacks_green_contexts = lacks}, NULL);
    gpuprim_kernel *spin;
    assert_ok(gpuprim_kernel_create(gpu, &spin, source, NULL, NULL));
    const gpuprim_view trips = device_view(gpu, GPUPRIM_I64, 1, NULL), all = device_view(gpu, GPUPRIM_I32, COUNT, NULL);
    const gpuprim_arg args[] = {{.scalar = gpuprim_int(SMALL)}, {.array = trips}, {.array = all}};
    assert_ok(gpuprim_launch(gpu, spin, args, 3, NULL, NULL));
    assert_ok(gpuprim_fill(gpu, gpuprim_int(INT64_MAX), trips, NULL));
    assert_fails(gpuprim_launch(gpu, spin, args, 3, &(gpuprim_launch_options){.time_limit_ms = 1}, NULL),
                 GPUPRIM_TIME_LIMIT, "time limit");
    cr_assert_eq(device->confined_launches, 0);
    assert_ok(gpuprim_fill(gpu, gpuprim_int(0), trips, NULL));
    for (int round = 0; round < 4; round++) {
      assert_ok(gpuprim_launch(gpu, spin, args, 3, NULL, &later));
      assert_ok(gpuprim_fill(gpu, gpuprim_int(round), all, &later));
      assert_ok(gpuprim_launch(gpu, spin, args, 3, NULL, &later));
      assert_ramp(gpu, part_of(all, 0, SMALL), round + 1, 0, NULL);
    }
    cr_assert_eq(device->confined_launches, lacks ? 0 : 8);
    stop();
  }
}

Test(devices, a_sticky_error_of_a_launch_ends_the_daemon) {
  start((struct emulated_device){EMULATED_HOPPER, .is_sticky = true}, "--spin=0");
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, SMALL, NULL);
  fail_next_launch(cudaErrorIllegalAddress);
  assert_fails(gpuprim_fill(gpu, gpuprim_int(1), view, NULL), GPUPRIM_DEVICE_ERROR, "the GPU has failed");
  cr_assert_eq(WEXITSTATUS(daemon_end(&own, 0)), 1);
  gpuprim_disconnect(gpu);
}
