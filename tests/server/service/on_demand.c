/* The daemon that a client starts. Each test has a $TMPDIR of its own, and so a daemon of its own. */
#include "proto/on_demand.h"
#include "tests/client/cli/shell.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* `pid` starts the daemon if need be, and prints its process. `hold` keeps a client connected until `let_go`. */
#define TOOLS                                                                                                          \
  "own=$TMPDIR/gpuprim-$UID;"                                                                                          \
  "pid() { { gpuprim doctor || true; } | sed -n '1s/.* is process //p'; };"                                            \
  "gone() { ! grep -qs '^State:.[RSDT]' /proc/$1/status; };"                                                           \
  "hold() { seq 99999 > many; mkfifo pipe; gpuprim scan many > pipe & exec 3< pipe; read -r -u 3 _; };"                \
  "let_go() { cat <&3 > /dev/null; wait; };"                                                                           \
  "install() { mkdir -p package lib; cp -u \"$BIN\"/../lib/*.so* lib;"                                                 \
  "  cp \"$BIN/gpuprimd\" package/new; mv package/new package/gpuprimd;"                                               \
  "  export GPUPRIM_DAEMON=$PWD/package/gpuprimd; };"
#define IMPATIENT "GPUPRIMD_OPTIONS+=' --idle-timeout 1';"

static char temporary[PATH_MAX];

static void enter(void) {
  shell_enter();
  cr_assert(!mkdir("tmp", 0700) && realpath("tmp", temporary));
  setenv("TMPDIR", temporary, true);
  setenv("GPUPRIM_DAEMON", program_path("gpuprimd"), true);
  setenv("GPUPRIMD_OPTIONS", "--backend cpu", true);
  unsetenv("GPUPRIM_SOCKET");
  unsetenv("XDG_RUNTIME_DIR");
  unsetenv("CUDA_VISIBLE_DEVICES");
  if (!access(SYSTEM_SOCKET_PATH, F_OK))
    cr_skip_test("this machine has a daemon of its own");
}

/* If a test has failed with its folder spoilt, the command would go on to the user's real one. */
static void leave(void) {
  const char *parent = on_demand_parent();
  if (access(SYSTEM_SOCKET_PATH, F_OK) && parent && !strcmp(parent, temporary))
    expect_output("gpuprim stop --force", "");
  shell_leave();
}

TestSuite(on_demand, .init = enter, .fini = leave, .timeout = 120);

/* In place of the daemon's program: a script that does `first`, and then becomes it. */
static void wrap_daemon(const char *first) {
  char script[1024];
  snprintf(script, sizeof script, "#!/bin/bash\n%s\nexec \"$BIN/gpuprimd\" \"$@\"\n", first);
  write_text("wrapper", script);
  cr_assert(!chmod("wrapper", 0700) && realpath("wrapper", script));
  setenv("GPUPRIM_DAEMON", script, true);
}

Test(on_demand, is_shared_by_later_processes_in_a_folder_that_is_closed_to_others) {
  expect_output(TOOLS "umask 0; seq 3 | gpuprim put x 2>&1; GPUPRIM_DAEMON= gpuprim scan @x 2>&1; stat -c %a $own",
                "1 3 6 700");
}

Test(on_demand, sixteen_that_start_at_once_get_one) {
  wrap_daemon("touch come-$$; until (($(ls come-* | wc -l) == 16)); do sleep 0.1; done");
  expect_output(TOOLS "for i in {1..16}; do echo $i | gpuprim put x$i 2>&1 & done; wait;"
                      "gpuprim ls | grep -cw 'x[0-9][0-9]*'; grep -c serving $own/daemon.log; wc -l < $own/daemon.log",
                "16 1 1");
}

Test(on_demand, keeps_nothing_of_the_process_that_started_it) {
  expect_output(TOOLS
                "mkdir here; core=$(grep -oP 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status);"
                "(cd here; trap '' TERM; taskset -c $core gpuprim info 7> ../held 2>&1 | cat > /dev/null); p=$(pid);"
                "readlink /proc/$p/cwd /proc/$p/fd/[01]; ls -l /proc/$p/fd | { grep -c held || true; };"
                "read -r _ _ _ _ group session terminal _ < /proc/$p/stat; ((group == p && session == p && !terminal));"
                "(($(nproc) == 1)) || grep -q 'Cpus_allowed_list:.*[,-]' /proc/$p/status;"
                "kill $p; await gone $p",
                "/ /dev/null /dev/null 0");
}

Test(on_demand, leaves_its_starter_no_child_even_if_that_has_closed_descriptors_and_ignores_children) {
  gpuprim *gpu;
  assert_ok(gpuprim_connect(&gpu, NULL));
  cr_expect_eq(waitpid(-1, NULL, WNOHANG), -1);
  gpuprim_disconnect(gpu);
  expect_output("gpuprim stop", "");
  const pid_t child = fork();
  if (!child) {
    signal(SIGCHLD, SIG_IGN);
    closefrom(STDIN_FILENO);
    unsetenv("GPUPRIM_DAEMON");
    _exit((int)gpuprim_connect(&gpu, &(gpuprim_connect_options){.daemon_path = program_path("gpuprimd")}));
  }
  int status = -1;
  cr_expect(waitpid(child, &status, 0) == child && !status, "wait status %#x", status);
}

Test(on_demand, stays_for_a_client_or_a_published_array_and_then_leaves) {
  expect_output(TOOLS IMPATIENT "hold; p=$(pid); sleep 1.5; seq 3 | gpuprim put x; let_go; sleep 1.5; gpuprim get x;"
                                "(($(pid) == p)); gpuprim rm x; await gone $p; tail -1 $own/daemon.log; ls $own",
                "1 2 3 gpuprimd: stopping since it is idle daemon.lock daemon.log");
}

/* The daemon is frozen while its time runs out and a client connects, so it finds both when it wakes. */
Test(on_demand, a_client_that_comes_as_it_leaves_is_served_all_the_same) {
  expect_output(TOOLS "GPUPRIMD_OPTIONS+=' --idle-timeout 2'; p=$(pid); sleep 0.1; kill -STOP $p;"
                      "seq 3 | gpuprim put x 2>&1 & sleep 2.2; kill -CONT $p; wait $!; gpuprim get x",
                "1 2 3");
}

Test(on_demand, one_that_dies_before_its_welcome_is_replaced) {
  expect_output(TOOLS "p=$(pid); kill -STOP $p; seq 3 | gpuprim scan 2>&1 & sleep 0.3; kill -KILL $p; wait $!",
                "1 3 6");
}

Test(on_demand, a_named_daemon_that_is_missing_stays_an_error) {
  expect_error("gpuprim info --socket $PWD/nobody", 1, "no gpuprimd listens at");
  expect_error("GPUPRIM_SOCKET=$PWD/nobody gpuprim ls", 1, "no gpuprimd listens at");
  expect_output("ls $TMPDIR", "");
}

Test(on_demand, is_not_started_if_the_user_has_a_daemon_and_stop_leaves_that_alone) {
  struct test_daemon daemon = daemon_start(NULL);
  cr_assert(!symlink(daemon.socket_path, "gpuprim.sock"));
  expect_output("seq 2 | XDG_RUNTIME_DIR=$PWD gpuprim scan; ls $TMPDIR", "1 3");
  expect_error("XDG_RUNTIME_DIR=$PWD gpuprim stop --force", 1, "did not start on demand");
  daemon_stop(&daemon);
}

Test(on_demand, a_failed_start_says_why_to_each_of_many) {
  expect_error("GPUPRIM_DAEMON=$PWD/absent gpuprim info", 1, "absent cannot be run: No such file");
  expect_error("GPUPRIMD_OPTIONS='--spin fast' gpuprim ls", 1, "--spin must be a whole number");
  expect_error("GPUPRIMD_OPTIONS='--socket mine' gpuprim ls", 1, "not for --on-demand");
  expect_error("GPUPRIMD_OPTIONS='$(touch made)' gpuprim ls", 1, "cannot split $GPUPRIMD_OPTIONS");
  expect_error("gpuprimd --idle-timeout 5", 2, "only for --on-demand");
  expect_output("export GPUPRIMD_OPTIONS='--backend cuda --device 1000';"
                "for i in {1..16}; do gpuprim info 2>> said & done; wait;"
                "grep -cE 'did not start .*: gpuprimd: .*(CUDA|GPU)' said; wc -l < said",
                "16 16");
  wrap_daemon("kill -KILL $$");
  expect_error("gpuprim info", 1, "wrapper ended with signal 9");
  wrap_daemon("exit");
  expect_error("gpuprim info", 1, "never answered");
}

/* On a GPU a start takes a while to fail, and all who wait for it meanwhile are sent away. */
Test(on_demand, the_failed_starts_of_others_use_up_no_turn) {
  write_text("hang_up.py", "import os, socket, sys\n"
                           "listener = socket.create_server(sys.argv[1], family=socket.AF_UNIX)\n"
                           "if not os.fork():\n"
                           "    listener.settimeout(30)\n"
                           "    client = listener.accept()\n"
                           "    os.unlink(sys.argv[1])\n");
  wrap_daemon("own=$TMPDIR/gpuprim-$UID; mkdir -p -m 700 $own; echo >> starts;"
              "(( $(wc -l < starts) > 12 )) || exec python3 hang_up.py $own/daemon.sock");
  expect_output("seq 3 | gpuprim scan; wc -l < starts", "1 3 6 13");
}

Test(on_demand, an_upgrade_replaces_an_idle_one_once) {
  expect_output(TOOLS "install; p=$(pid); install; for i in {1..8}; do echo $i | gpuprim put x$i 2>&1 & done; wait;"
                      "gone $p; gpuprim ls | grep -cw 'x[0-9]'; grep -c serving $own/daemon.log",
                "8 2");
}

Test(on_demand, an_upgrade_keeps_published_arrays_and_says_that_the_daemon_is_old) {
  expect_output(TOOLS "install; seq 3 | gpuprim put x; p=$(pid); install; gpuprim get x 2> said;"
                      "grep -c 'before an upgrade.*published arrays (1)' said; gpuprim rm x 2> said;"
                      "seq 2 | gpuprim scan 2>&1; gone $p",
                "1 2 3 1 1 3");
}

Test(on_demand, another_installation_shares_one_that_has_a_client) {
  expect_output(TOOLS "hold; p=$(pid); install; seq 2 | gpuprim scan 2>&1; (($(pid) == p)); let_go; (($(pid) != p))",
                "1 3");
}

Test(on_demand, stop_loses_nothing_unless_it_is_forced) {
  expect_output("gpuprim stop; ls $TMPDIR; seq 3 | gpuprim put x", "");
  expect_error("gpuprim stop", 1, "published arrays (1) or other clients (0)");
  expect_error(TOOLS "gpuprim rm x; hold; trap let_go EXIT; gpuprim stop", 1, "(0) or other clients (1)");
  expect_output(TOOLS "seq 3 | gpuprim put x; p=$(pid); gpuprim stop --force; gone $p", "");
}

Test(on_demand, published_arrays_outlast_the_deletion_of_its_folder) {
  expect_output(TOOLS IMPATIENT "seq 3 | gpuprim put x; mv $own deleted; await test -S $own/daemon.sock; gpuprim get x;"
                                "rm $own/daemon.sock; gpuprim get x",
                "1 2 3 1 2 3");
}

Test(on_demand, leaves_if_it_can_never_be_reached_again) {
  expect_output(TOOLS IMPATIENT "seq 3 | gpuprim put x; p=$(pid); mv tmp deleted; await gone $p; mv deleted tmp;"
                                "tail -1 $own/daemon.log",
                "gpuprimd: stopping since its socket was deleted");
}

Test(on_demand, each_choice_of_gpus_has_its_own_and_none_means_the_cpu) {
  expect_output("seq 3 | gpuprim put x; export CUDA_VISIBLE_DEVICES= GPUPRIMD_OPTIONS=; trap 'gpuprim stop' EXIT;"
                "gpuprim ls; gpuprim info | sed -n 's/^backend *//p'; ls $TMPDIR/*/*.sock | wc -l",
                "cpu 2");
}

Test(on_demand, works_in_a_folder_whose_path_is_too_long_for_a_socket) {
  expect_output("export TMPDIR=$TMPDIR/$(printf %0200d 0); mkdir -m 700 $TMPDIR; trap 'gpuprim stop --force' EXIT;"
                "seq 3 | gpuprim put x; gpuprim get x; ls $TMPDIR/*/*.sock | wc -l",
                "1 2 3 1");
}

Test(on_demand, passes_over_a_link_and_a_folder_that_is_open_or_anothers) {
  expect_output(TOOLS "mkdir -m 700 elsewhere; ln -s $PWD/elsewhere $own; mkdir -m 770 $own.1; mkdir -m 700 $own.2;"
                      "if ((UID)); then chmod 755 $own.2; else chown 61001 $own.2; fi;"
                      "seq 3 | gpuprim put x; find elsewhere $own.[12] -mindepth 1; test -S $own.3/daemon.sock;"
                      "rm -r $own $own.[12]; gpuprim get x",
                "1 2 3");
}

Test(on_demand, uses_no_temporary_folder_in_which_others_can_rename) {
  static const struct {
    mode_t mode;
    bool is_safe;
  } cases[] = {{0777, false}, {0770, false}, {01777, true}, {0755, true}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    cr_assert(!chmod(temporary, cases[i].mode));
    cr_expect_eq(!strcmp(on_demand_parent(), temporary), cases[i].is_safe, "mode %o", cases[i].mode);
  }
  if (!chown(temporary, 61001, 61001)) {
    cr_expect_str_neq(on_demand_parent(), temporary);
    cr_assert(!chown(temporary, geteuid(), getegid()));
  }
  setenv("TMPDIR", "tmp", true);
  cr_expect_str_neq(on_demand_parent(), "tmp");
  setenv("TMPDIR", temporary, true);
}

Test(on_demand, works_for_a_user_whose_runtime_folder_is_anothers) {
  if (geteuid())
    cr_skip_test("only root can become other users");
  expect_output(TOOLS "install; cp \"$BIN/gpuprim\" package; chmod 755 . ..; chmod 1777 tmp; mkdir -m 700 runtime;"
                      "as() { XDG_RUNTIME_DIR=$PWD/runtime setpriv --reuid 61001 --regid 61001 --clear-groups "
                      "  package/gpuprim \"$@\"; }; trap 'as stop --force' EXIT;"
                      "seq 3 | as put x; as get x; gpuprim ls; stat -c %u tmp/gpuprim-61001",
                "1 2 3 61001");
}

Test(on_demand, a_build_without_cuda_says_so_where_there_is_a_driver) {
  if (!strstr(shell("gpuprimd --backend cuda --device 1000 --socket absent").err, "built without CUDA"))
    cr_skip_test("this build has the CUDA back end");
  expect_output("cc -shared -x c -o libcuda.so.1 /dev/null; export LD_LIBRARY_PATH=$PWD GPUPRIMD_OPTIONS=;"
                "seq 2 | gpuprim scan 2> said; grep -c 'built without the CUDA toolkit' said",
                "1 3 1");
}
