#include "tests/client/cli/shell.h"

#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

SHELL_SUITE(connection);

Test(connection, info_describes_the_daemons_device) {
  gpuprim *gpu = connect_shared();
  const gpuprim_device_info *device = gpuprim_device(gpu);
  json_t *object = json_loads(shell("gpuprim info --json").out, 0, NULL);
  const char *name = "", *backend = "";
  json_int_t memory_bytes = 0, warp_size = 0, clients = 0;
  int private_daemon = 1;
  cr_assert(!json_unpack(object, "{s:s, s:s, s:I, s:[I], s:I, s:b}", "name", &name, "backend", &backend, "memory_bytes",
                         &memory_bytes, "warp_sizes", &warp_size, "clients", &clients, "private_daemon",
                         &private_daemon));
  cr_expect(!strcmp(name, device->name) && !strcmp(backend, device->backend) && !private_daemon);
  cr_expect((uint64_t)memory_bytes == device->memory_bytes && warp_size == device->warp_sizes[0] && clients >= 2);
  expect_output("gpuprim info | sed -n 's/^backend  *//p'", device->backend);
  json_decref(object);
  gpuprim_disconnect(gpu);
}

Test(connection, the_option_comes_before_the_variable) {
  expect_output("right=$GPUPRIM_SOCKET; export GPUPRIM_SOCKET=none;"
                "echo 1 | gpuprim scan --socket $right; echo 2 | gpuprim --socket $right scan",
                "1 2");
}

Test(connection, a_named_socket_is_never_replaced_by_a_private_daemon) {
  expect_error("gpuprim scan --socket $PWD/nobody", 1, "nobody");
  expect_error("GPUPRIM_SOCKET=$PWD/nobody gpuprim scan", 1, "nobody");
}

/* A copy of the command, beside a gpuprimd that notes its process and then does what $START says. */
static void enter_with_no_daemon(void) {
  shell_enter();
  unsetenv("GPUPRIM_SOCKET");
  write_text("gpuprimd",
             "#!/bin/bash\necho $$ > pid.new; mv pid.new pid; eval \"$START\"; exec \"$BIN/gpuprimd\" \"$@\"\n");
  expect_output("mkdir bin runtime tmp; cp \"$BIN/gpuprim\" gpuprimd bin; chmod +x bin/*; ln -s \"$BIN/../lib\" lib",
                "");
}

#define ALONE                                                                                                          \
  "export XDG_RUNTIME_DIR=$PWD/runtime TMPDIR=$PWD/tmp;"                                                               \
  "nothing_left() { ! grep -qs '^State:.[RSDT]' /proc/$(<pid)/status && [[ -z $(find tmp runtime -mindepth 1) ]]; };"

static void need_no_system_daemon(void) {
  if (!access("/run/gpuprim/gpuprim.sock", F_OK))
    cr_skip_test("this machine has a daemon of its own");
}

TestSuite(private_daemon, .init = enter_with_no_daemon, .fini = shell_leave, .timeout = 120);

Test(private_daemon, serves_one_command_says_so_and_leaves_nothing) {
  need_no_system_daemon();
  expect_output(ALONE "seq 5 | bin/gpuprim scan 2> said; nothing_left; wc -l < said; grep -o 'a private one' said",
                "1 3 6 10 15 1 a private one");
}

Test(private_daemon, leaves_nothing_when_the_command_is_killed_while_it_starts) {
  need_no_system_daemon();
  expect_output(ALONE "START='touch $2; exec sleep 100' bin/gpuprim scan &"
                      "await compgen -G 'tmp/*/socket' > /dev/null; kill -KILL $!; await nothing_left",
                "");
}

Test(private_daemon, leaves_nothing_when_the_command_is_killed_at_work) {
  need_no_system_daemon();
  expect_output(ALONE "mkfifo pipe; seq 200000 > in; bin/gpuprim scan in > pipe &"
                      "exec 3< pipe; read -r -u 3 first; echo $first; kill -KILL $!; await nothing_left",
                "1");
}

Test(private_daemon, a_failed_start_is_explained) {
  need_no_system_daemon();
  expect_error(ALONE "START='echo the reason >&2; exit 1' bin/gpuprim info", 1,
               "the reason\ngpuprim: no daemon is running, and a private one did not start");
  expect_error(ALONE "rm bin/gpuprimd; bin/gpuprim info", 1, "bin/gpuprimd: No such file");
  expect_output(ALONE "nothing_left", "");
}

Test(private_daemon, is_not_started_if_the_user_has_a_daemon) {
  need_no_system_daemon();
  struct test_daemon daemon = daemon_start(NULL);
  cr_assert(!symlink(daemon.socket_path, "runtime/gpuprim.sock"));
  expect_output(ALONE "seq 2 | bin/gpuprim scan 2>&1; test ! -e pid", "1 3");
  daemon_stop(&daemon);
}
