/* Options that change while the daemon runs, and clients that will not wait for it. */
#include "tests/client/cli/shell.h"
#include "tests/server/service/manager.h"
#include "tests/support/clients.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

MANAGED_SUITE(reloads);

#define RELOAD "gpuprimd --reload --exit-with-parent $BACKEND "

static gpuprim_status allocate(gpuprim *gpu, uint64_t size_bytes) {
  gpuprim_buffer *buffer;
  return gpuprim_buffer_create(gpu, &buffer, size_bytes, NULL, NULL);
}

/* The daemon has dealt with the signal once the log has its word on it. */
static void hang_up(const char *awaited) {
  char script[256];
  snprintf(script, sizeof script, ": > log; kill -HUP %d; await grep -qaF -- \"%s\" log", managed.pid, awaited);
  expect_output(script, "");
}

Test(reloads, change_limits_for_clients_that_are_connected_and_take_nothing_away) {
  gpuprim *gpu = manager_start("gpuprimd", "--user-memory=1M");
  assert_fails(allocate(gpu, 2 << 20), GPUPRIM_OUT_OF_MEMORY, "may have 1048576");
  expect_output(RELOAD "--user-memory 3M --kernel-time-limit 77", "");
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 1 << 19, NULL);
  gpuprim *other = connect_shared();
  cr_expect_eq(gpuprim_device(other)->max_kernel_time_ms, 77);
  expect_output(RELOAD "--memory-limit 1M", "");
  assert_fails(allocate(gpu, 1), GPUPRIM_OUT_OF_MEMORY, "--memory-limit");
  assert_ramp(gpu, view, 0, 0, NULL);
  expect_output(RELOAD, "");
  assert_ok(allocate(gpu, 8 << 20));
  gpuprim_disconnect(other);
  gpuprim_disconnect(gpu);
}

Test(reloads, change_nothing_if_an_option_is_wrong_or_needs_a_restart) {
  gpuprim *gpu = manager_start("gpuprimd", "--user-memory=1M");
  expect_error(RELOAD "--user-memory much", 2, "--user-memory must be a size");
  expect_error(RELOAD "--cache-limit 1G", 1, "nothing has changed: --cache-limit changes only with a restart");
  expect_error("RUNTIME_DIRECTORY=/nowhere " RELOAD, 1, "restart the service instead");
  expect_error("unset RUNTIME_DIRECTORY;" RELOAD, 1, "send it SIGHUP");
  hang_up("SIGHUP changes nothing, since there is no --options-file: use systemctl reload");
  assert_fails(allocate(gpu, 2 << 20), GPUPRIM_OUT_OF_MEMORY, "may have 1048576");
  gpuprim_disconnect(gpu);
}

Test(reloads, are_not_undone_by_sighup) {
  write_text("options", "--spin=100");
  gpuprim *gpu = manager_start("gpuprimd", "--options-file=options");
  expect_output(RELOAD "--options-file=options --user-memory=1M", "");
  hang_up("it would undo the last systemctl reload");
  assert_fails(allocate(gpu, 2 << 20), GPUPRIM_OUT_OF_MEMORY, "may have 1048576");
  gpuprim_disconnect(gpu);
}

Test(reloads, sighup_reads_the_options_file_again) {
  write_text("my options", "\xef\xbb\xbf# Limits\r\n\r\n  --user-memory '1M'  # for now\r\n--spin=100");
  expect_output("ln -s 'my options' options", "");
  gpuprim *gpu = manager_start("gpuprimd", "--options-file=options");
  const char *const wrong[][2] = {{"--user-memory 2M --spin soon", "--spin must be a whole number"},
                                  {"--user-memory 2M --memory-limit 1M", "must not be above --memory-limit"},
                                  {"--user-memory 2M\n--spin '1", "cannot split line 2"},
                                  {"--user-memory $(echo 2M)", "cannot split line 1"},
                                  {"user-memory 2M", "which is no option"},
                                  {"--help", "an option is unknown"},
                                  {"--options-file options", "only one --options-file"},
                                  {"--cache-dir elsewhere", "--cache-dir changes only with a restart"}};
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
    write_text("options", wrong[i][0]);
    hang_up(wrong[i][1]);
  }
  cr_assert(!unlink("options"));
  hang_up("cannot read");
  assert_fails(allocate(gpu, 2 << 20), GPUPRIM_OUT_OF_MEMORY, "may have 1048576");
  write_text("options", "--user-memory 2M\n");
  hang_up("reloaded");
  assert_ok(allocate(gpu, 2 << 20));
  gpuprim_disconnect(gpu);
  expect_error("gpuprimd --options-file .", 2, "Is a directory");
}

/* The manager listens, and starts no daemon. */
Test(reloads, a_client_gives_up_when_it_has_said_that_it_will) {
  gpuprim *gpu;
  assert_fails(gpuprim_connect(&gpu, &(gpuprim_connect_options){.timeout_ms = 20}), GPUPRIM_TIMEOUT, "in 20 ms");
  assert_fails(gpuprim_connect(&gpu, &(gpuprim_connect_options){.timeout_ms = -2}), GPUPRIM_INVALID, "timeout_ms");
  expect_error("gpuprim ls --connect-timeout 0.05", 1, "did not answer in 50 ms");
  expect_error("gpuprim ls --connect-timeout 0", 2, "seconds above 0");
  manager_spawn("gpuprimd", NULL);
  expect_output("gpuprim ls --connect-timeout inf", "");
}

Test(reloads, also_at_a_full_backlog_and_while_it_starts_a_daemon) {
  const struct sockaddr_un address = {AF_UNIX, "full"};
  const int listening = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  cr_assert(!bind(listening, (const struct sockaddr *)&address, sizeof address) && !listen(listening, 0));
  for (int i = 0; i < 3; i++)
    expect_error("gpuprim ls --socket full --connect-timeout 0.02", 1, "did not answer in 20 ms");
  close(listening);
  if (!access("/run/gpuprim/gpuprim.sock", F_OK))
    return; /* the search would end there */
  write_text("slow", "#!/bin/sh\nexec sleep 100\n");
  expect_error("chmod +x slow; unset GPUPRIM_SOCKET; export XDG_RUNTIME_DIR=$PWD TMPDIR=$PWD GPUPRIM_DAEMON=$PWD/slow;"
               "gpuprim ls --connect-timeout 0.02",
               1, "did not answer in 20 ms");
}
