#include "tests/fuzz/daemon.h"

#include "server/daemon.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static char folder[] = "/tmp/gpuprim-fuzz-XXXXXX", time_limit_option[32];
struct sockaddr_un daemon_address;

static void *run_daemon(void *ready_option) {
  sigset_t timer;
  sigemptyset(&timer);
  sigaddset(&timer, SIGALRM); /* libFuzzer's */
  pthread_sigmask(SIG_BLOCK, &timer, NULL);
  char *arguments[] = {"gpuprimd",           "--socket",           daemon_address.sun_path,
                       ready_option,         "--backend=cpu",      "--quiet",
                       "--spin=0",           "--memory-limit=64M", "--host-memory-limit=64M",
                       "--user-compiles=20", "--cache-dir=",       time_limit_option};
  _exit(daemon_main(sizeof arguments / sizeof *arguments, arguments, NULL));
}

static void remove_socket(void) {
  unlink(daemon_address.sun_path);
  rmdir(folder);
}

gpuprim *start_daemon(unsigned time_limit_ms) {
  static char ready_option[32];
  int ready[2];
  pthread_t thread;
  REQUIRE(mkdtemp(folder) && !pipe(ready) && !atexit(remove_socket));
  daemon_address.sun_family = AF_UNIX;
  snprintf(daemon_address.sun_path, sizeof daemon_address.sun_path, "%s/socket", folder);
  snprintf(ready_option, sizeof ready_option, "--ready-fd=%d", ready[1]);
  snprintf(time_limit_option, sizeof time_limit_option, "--kernel-time-limit=%u", time_limit_ms);
  REQUIRE(!pthread_create(&thread, NULL, run_daemon, ready_option));
  REQUIRE(TEMP_FAILURE_RETRY(read(ready[0], &(char){0}, 1)) == 1);
  gpuprim *gpu;
  REQUIRE(!gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = daemon_address.sun_path}));
  return gpu;
}
