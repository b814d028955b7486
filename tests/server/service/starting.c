/* How the daemon starts: its options together, its parent, and a start that takes long. */
#include "tests/client/cli/shell.h"
#include "tests/support/clients.h"
#include "tests/support/faulty.h"
#include "tests/support/raw.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

SHELL_SUITE(starting);

Test(starting, options_that_contradict_each_other_are_both_named) {
  static const char *const cases[][2] = {
      {"--kernel-time-limit 2001 --hang-timeout 2000",
       "--kernel-time-limit (2001 ms) must not be above --hang-timeout (2000 ms)"},
      {"--memory-limit 1K --user-memory 2K", "--user-memory (2048 bytes) must not be above --memory-limit (1024"},
      {"--user-host-memory 2K --host-memory-limit 1K", "--user-host-memory (2048 bytes) must not be above --host-mem"},
      {"--backend cpu --device 0", "--device is for a GPU, and --backend cpu"},
      {"--scan-engine cub --backend cpu", "--scan-engine is for a GPU, and --backend cpu"},
      {"--backend cpu --no-bulk-copy", "--no-bulk-copy is for a GPU, and --backend cpu"},
      {"--cache-limit 1M --cache-dir=", "--cache-limit is for a cache, and an empty --cache-dir"},
      {"--ready-fd 7 7>&-", "--ready-fd 7 is not open for writing"},
      {"--ready-fd 7 7</dev/null", "--ready-fd 7 is not open for writing"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char script[256];
    snprintf(script, sizeof script, "timeout 20 gpuprimd --socket socket %s", cases[i][0]);
    expect_error(script, 2, cases[i][1]);
  }
}

Test(starting, the_default_kernel_time_limit_gives_way_to_a_short_hang_timeout) {
  struct test_daemon daemon = daemon_start((const char *[]){"--hang-timeout=900", NULL});
  const int client = raw_connect(&daemon);
  raw_send(client, "['hello', {'version': 1}]");
  raw_expect(client, "'max_kernel_time_ms':900");
  close(client);
  daemon_stop(&daemon);
}

/* The held launch stands for one that finds no room on the device beside the kernels. */
Test(starting, kernels_that_each_use_up_their_time_make_no_launch_late) {
  struct test_daemon daemon = daemon_start_program(FAULTY_DAEMON, (const char *[]){"--hang-timeout=1000", NULL});
  gpuprim *gpu = daemon_connect(&daemon);
  const gpuprim_env other = {.stream = new_stream(gpu), .nosync = true};
  gpuprim_kernel *kernel;
  assert_ok(gpuprim_kernel_create(
      gpu, &kernel, "kernel void f(long x[1]) { forall (int i = 0; i < 1; i++) while (x[i] >= 0) x[i] ^= 1; }", NULL,
      NULL));
  const gpuprim_arg argument = {.array = device_view(gpu, GPUPRIM_I64, 1, NULL)};
  const gpuprim_launch_options options = {.time_limit_ms = 500};
  for (int i = 0; i < 6; i++) {
    assert_fails(gpuprim_launch(gpu, kernel, &argument, 1, &options, NULL), GPUPRIM_TIME_LIMIT, "500 ms");
    if (!i)
      hold_stream(gpu, &other);
  }
  assert_fails(gpuprim_wait(gpu, other.stream, 0), GPUPRIM_TIMEOUT, "");
  assert_fails(gpuprim_wait(gpu, other.stream, GPUPRIM_FOREVER), GPUPRIM_DEVICE_ERROR, "--hang-timeout");
  daemon_end(&daemon, 0);
  gpuprim_disconnect(gpu);
}

static pid_t thread_id;

static void *start_daemon_and_tell_id(void *daemon) {
  thread_id = gettid();
  *(struct test_daemon *)daemon = daemon_start(NULL);
  return NULL;
}

Test(starting, the_daemon_outlives_the_thread_that_started_it) {
  struct test_daemon daemon;
  pthread_t thread;
  cr_assert(!pthread_create(&thread, NULL, start_daemon_and_tell_id, &daemon) && !pthread_join(thread, NULL));
  while (!tgkill(getpid(), thread_id, 0)) /* a join returns before the thread's children have been told */
    usleep(1000);
  for (int i = 0; i < 3; i++) {
    gpuprim *gpu = daemon_connect(&daemon);
    cr_assert(scans_right(gpu, 1, 100));
    gpuprim_disconnect(gpu);
  }
  daemon_stop(&daemon);
}

Test(starting, the_daemon_stops_with_the_process_whose_thread_started_it) {
  expect_output("python3 -c 'import os, subprocess, sys, threading\n"
                "def start(): subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE).stdout.readline()\n"
                "thread = threading.Thread(target=start); thread.start(); thread.join(); os._exit(0)' "
                "gpuprimd --socket socket --backend cpu --ready-fd 1 --exit-with-parent 2>&1 | cut -d ' ' -f 2; ls",
                "serving stopping");
}

static struct test_daemon start_slowly(void) {
  struct test_daemon daemon = {.socket_path = "socket"};
  const char *arguments[] = {
      program_path(FAULTY_DAEMON), "--socket=socket", "--backend=cpu", "--quiet", "--exit-with-parent", NULL};
  setenv(SLOW_START_VARIABLE, "", true);
  cr_assert(!posix_spawn(&daemon.pid, arguments[0], NULL, NULL, (char **)arguments, environ));
  return daemon;
}

static int listen_for_notices(void) {
  const int notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  cr_assert(getcwd(address.sun_path, sizeof address.sun_path - sizeof "/notices"));
  stpcpy(strchr(address.sun_path, '\0'), "/notices");
  cr_assert(notices >= 0 && !bind(notices, (const struct sockaddr *)&address, sizeof address));
  setenv("NOTIFY_SOCKET", address.sun_path, true);
  return notices;
}

static void expect_notice(int notices, const char *expected) {
  char notice[512] = "";
  cr_assert_gt(recv(notices, notice, sizeof notice - 1, 0), 0);
  cr_assert_str_eq(notice, expected);
}

/* The ticket is done before the wait begins, so only the count of events tells the client to fetch its result. */
static bool gets_a_result_that_came_early(gpuprim *gpu) {
  int32_t values[] = {1, 2, 3};
  if (gpuprim_scan_array(gpu, GPUPRIM_I32, values, values, 3, NULL, &(gpuprim_env){.nosync = true}))
    return false;
  usleep(200000);
  return !gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER) && values[2] == 6;
}

static void *connect_and_scan(void *unused) {
  gpuprim *gpu;
  const bool right =
      !gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = "socket"}) && gets_a_result_that_came_early(gpu);
  void *failure = right ? unused : strdup(gpuprim_last_error());
  gpuprim_disconnect(gpu);
  return failure;
}

Test(starting, a_slow_start_keeps_systemd_and_its_clients_waiting) {
  const int notices = listen_for_notices();
  struct test_daemon daemon = start_slowly();
  expect_notice(notices, "STATUS=Starting: a test holds the start");
  expect_notice(notices, "EXTEND_TIMEOUT_USEC=60000000");
  pthread_t thread;
  cr_assert(!pthread_create(&thread, NULL, connect_and_scan, NULL));
  const int old = raw_connect(&daemon), new = raw_connect(&daemon);
  raw_send(old, "['hello', {'version': 1}]");
  raw_send(new, "['hello', {'version': 2}]");
  raw_expect(new, "['starting'");
  expect_notice(notices, "EXTEND_TIMEOUT_USEC=60000000");
  close(notices);
  release_streams(&daemon);
  raw_expect(old, "['welcome'");
  const char *event;
  while (strstr(event = raw_receive(new), "starting"))
    continue;
  cr_assert(strstr(event, "welcome"), "%s", event);
  void *failure;
  cr_assert(!pthread_join(thread, &failure));
  cr_assert_null(failure, "the client failed: %s", (char *)failure);
  close(old);
  close(new);
  daemon_stop(&daemon);
}

Test(starting, a_slow_start_can_be_stopped) {
  const int notices = listen_for_notices();
  struct test_daemon daemon = start_slowly();
  expect_notice(notices, "STATUS=Starting: a test holds the start");
  expect_notice(notices, "EXTEND_TIMEOUT_USEC=60000000");
  cr_assert_eq(WTERMSIG(daemon_end(&daemon, SIGTERM)), SIGTERM);
  close(notices);
}

/* A mount namespace of its own has the driver's files, and a libcuda that only knows its version. */
static const char *doctor_with_driver(const char *version) {
  char script[1024];
  snprintf(script, sizeof script,
           "echo 'int cuDriverGetVersion(int *v) { *v = %s; return 0; }' | cc -shared -xc -o libcuda.so.1 -;"
           "LD_LIBRARY_PATH=. unshare -rm sh -ec 'mount -t tmpfs none /dev; mount -t tmpfs none /proc/driver;"
           "mkdir /proc/driver/nvidia; touch /proc/driver/nvidia/version /dev/nvidiactl /dev/nvidia-uvm;"
           "gpuprim doctor --socket none'",
           version);
  return shell(script).out;
}

Test(starting, the_doctor_finds_a_driver_that_is_too_old) {
  if (shell("unshare -rm mount -t tmpfs none /proc/driver").status)
    cr_skip_test("there are no user namespaces");
  const char *said = doctor_with_driver("12040");
  if (!GPUPRIM_BUILT_FOR_GPUS) {
    cr_expect(strstr(said, "PROBLEM this gpuprim was built without the CUDA toolkit"), "%s", said);
    return;
  }
  cr_expect(strstr(said, "PROBLEM the driver is for CUDA 12.4, and gpuprim needs one for 1"), "%s", said);
  said = doctor_with_driver("99010");
  cr_expect(strstr(said, "ok      the driver is for CUDA 99.1, which will do\n"), "%s", said);
}
