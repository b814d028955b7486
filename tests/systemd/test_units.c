/* These need systemd's tools and the build folder, but no running systemd. */
#include "tests/client/cli/shell.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

SHELL_SUITE(units);

Test(units, are_valid_and_confined_where_they_are_installed) {
  expect_output("'" CMAKE_COMMAND "' --install \"$BIN/..\" --prefix \"$PWD/a prefix\" > log; ln -s 'a prefix/lib' lib;"
                "grep -cxF \"ExecStart=\\\"$PWD/a prefix/bin/gpuprimd\\\"\" lib/systemd/system/gpuprim.service",
                "1");
  expect_output("systemd-analyze verify --recursive-errors=no lib/systemd/system/gpuprim.{socket,service}", "");
  expect_output("systemd-analyze security --offline=true --threshold=20 lib/systemd/system/gpuprim.service > log", "");
  expect_output("mkdir -p root/etc; systemd-sysusers --root=\"$PWD/root\" --dry-run - < lib/sysusers.d/gpuprim.conf |&"
                "grep -c \"^Creating user '$(sed -n s/^User=//p lib/systemd/system/gpuprim.service)'\"",
                "1");
}

Test(units, the_first_client_starts_the_daemon_which_reports_that_it_is_ready) {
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
