/* What the daemon tells the service manager and the journal. */
#include "tests/client/cli/shell.h"
#include "tests/support/clients.h"
#include "tests/support/faulty.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

SHELL_SUITE(notices);

static int listen_for_notices(void) {
  const int notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  cr_assert(getcwd(address.sun_path, sizeof address.sun_path - sizeof "/notices"));
  stpcpy(strchr(address.sun_path, '\0'), "/notices");
  cr_assert(notices >= 0 && !bind(notices, (const struct sockaddr *)&address, sizeof address));
  setenv("NOTIFY_SOCKET", address.sun_path, true);
  return notices;
}

static bool next_notice_is(int notices, const char *start) {
  char notice[512] = "";
  cr_assert_gt(recv(notices, notice, sizeof notice - 1, 0), 0);
  return !strncmp(notice, start, strlen(start));
}

/* More than the socket can have queued from before. */
static void expect_pings(int notices) {
  for (int i = 0; i < 20; i++)
    cr_assert(next_notice_is(notices, "WATCHDOG=1"));
}

Test(notices, the_watchdog_is_fed_while_the_daemon_sleeps_and_while_a_launch_is_long) {
  const int notices = listen_for_notices();
  setenv("WATCHDOG_USEC", "60000", true);
  struct test_daemon daemon = daemon_start_program(FAULTY_DAEMON, NULL);
  cr_assert(next_notice_is(notices, "READY=1\nSTATUS=Serving on "));
  gpuprim *gpu = daemon_connect(&daemon);
  expect_pings(notices);
  hold_stream(gpu, &later);
  expect_pings(notices);
  close(notices);
  release_streams(&daemon);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
}

Test(notices, without_a_watchdog_it_only_says_that_it_is_ready_and_that_it_stops) {
  const int notices = listen_for_notices();
  unsetenv("WATCHDOG_USEC");
  struct test_daemon daemon = daemon_start(NULL);
  daemon_stop(&daemon);
  cr_assert(next_notice_is(notices, "READY=1") && next_notice_is(notices, "STOPPING=1"));
  close(notices);
}

/* A client with an evil name says something wrong, and a second daemon fails. */
#define LIFE                                                                                                           \
  "gpuprimd --socket socket --backend cpu 2>> log & daemon=$!; trap 'kill $daemon' EXIT; await grep -q serving log;"   \
  "python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect(\"socket\");"                               \
  "hello = b\"\\x92\\xa5hello\\x82\\xa7version\\x01\\xa4name\\xa6a\\n<0>b\";"                                          \
  "s.sendall(len(hello).to_bytes(4, \"big\") + hello + b\"\\xff\" * 4); s.makefile(\"rb\").read()';"                   \
  "gpuprimd --socket socket 2>> log || true; trap - EXIT; kill $daemon; wait $daemon;"

Test(notices, the_journal_gets_each_lines_level_and_a_client_cannot_forge_one) {
  expect_output("touch log; export JOURNAL_STREAM=$(stat -c %d:%i log);" LIFE
                "cut -d ' ' -f 1 log; grep -o '\"a.*b\"' log",
                "<6>serving <5>closed <3>cannot <6>stopping \"a <0>b\"");
}

Test(notices, another_stream_than_the_journals_gets_no_levels) {
  expect_output("touch log other; export JOURNAL_STREAM=$(stat -c %d:%i other);" LIFE
                "cut -d ' ' -f 1 log | uniq -c | tr -d ' '",
                "4gpuprimd:");
}
