/* These need systemd's tools, but no running systemd. */
#include "tests/packaging/installed.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

INSTALLED_SUITE(activation);

Test(activation, the_first_client_starts_the_daemon_which_reports_that_it_is_ready) {
  const int notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "notices"};
  cr_assert(notices >= 0 && !bind(notices, (const struct sockaddr *)&address, sizeof address));

  /* The socket is systemd's, so it must outlast the daemon. */
  expect_output("export GPUPRIM_SOCKET=$PWD/socket;"
                "systemd-socket-activate -l $GPUPRIM_SOCKET -E NOTIFY_SOCKET=$PWD/notices -E XDG_RUNTIME_DIR=$PWD"
                "  \"$BIN/gpuprimd\" --exit-with-parent --backend ${GPUPRIM_TEST_BACKEND:-cpu} 2> log & daemon=$!;"
                "trap 'kill $daemon; cat log >&2' EXIT; await grep -qs Listening log; seq 3 | gpuprim scan;"
                "trap - EXIT; kill $daemon; wait $daemon; ls",
                "1 3 6 log notices socket");

  bool ready = false;
  for (ssize_t length = 0; !ready && length >= 0;) {
    char notice[512] = "";
    length = recv(notices, notice, sizeof notice - 1, MSG_DONTWAIT);
    ready = strstr(notice, "READY=1");
  }
  cr_expect(ready);
  close(notices);
}

/* strace stands in for the service's filters, while the daemon compiles, caches, loads and runs a kernel. */
Test(activation, the_daemon_and_its_compiler_keep_within_the_confinement) {
  write_text("squares.c", "kernel void squares(int n, int y[n]) { forall (int i = 0; i < n; i++) y[i] = i * i; }");
  expect_output("export GPUPRIM_SOCKET=$PWD/socket; mkdir -m 700 tmp cache;"
                "systemd-socket-activate -l $GPUPRIM_SOCKET -E TMPDIR=$PWD/tmp -E CACHE_DIRECTORY=$PWD/cache"
                "  $(which strace) -D -f -q -y -o trace \"$BIN/gpuprimd\" --backend cpu 2> log & daemon=$!;"
                "trap 'kill $daemon; cat log >&2' EXIT; await grep -qs Listening log; gpuprim run squares.c n=4;"
                "trap - EXIT; kill $daemon; wait $daemon; await grep -qE \"^$daemon +\\+\\+\\+ exited\" trace;"
                "ls cache | wc -l",
                "0 1 4 9 1");

  expect_output("allowed() { systemd-analyze syscall-filter $1 | grep -oP '^ +\\K[^ #]+' | while read -r name; do"
                "  if [[ $name == @* ]]; then allowed $name; else echo $name; fi; done; };"
                "grep -oP '^\\d+ +\\K\\w+(?=\\()' trace | sort -u > used; grep -x pidfd_open used;"
                "filter=$(sed -n s/^SystemCallFilter=//p \"$PREFIX/lib/systemd/system/gpuprim.service\");"
                "comm -23 used <(allowed $filter | sort -u)",
                "pidfd_open");
  expect_output("grep -P ' socket(pair)?\\((?!AF_UNIX)|CLONE_NEW| (unshare|setns|personality)\\(' trace || true", "");
  expect_output("grep -E 'O_(WRONLY|RDWR|CREAT)| mkdir' trace | grep -v EEXIST > writes;"
                "grep -vE \"$PWD/(tmp|cache)|\\\"/proc/self/fd/|\\\"/dev/null|\\\"/dev/tty\" writes || true",
                "");
}
