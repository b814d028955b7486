/* `stop` ends the daemon on demand. Any other has somebody who started it. */
#include "client/cli/commands/command.h"
#include "client/cli/common/message.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { KEY_FORCE = 0x100, LOOKS = 50, LOOK_PERIOD_MS = 10 };

static error_t parse_option(int key, char *value, struct argp_state *state) {
  (void)value;
  *(bool *)state->input |= key == KEY_FORCE;
  return key == KEY_FORCE ? 0 : ARGP_ERR_UNKNOWN;
}

static void count_entry(const gpuprim_entry *entry, void *count) {
  (void)entry;
  ++*(uint64_t *)count;
}

static bool is_unused(gpuprim *gpu) {
  gpuprim_usage usage;
  uint64_t entries = 0;
  /* A client that has just ended counts until its memory is freed. */
  for (unsigned look = 0; !look || (usage.clients > 1 && look < LOOKS); look++) {
    poll(NULL, 0, look ? LOOK_PERIOD_MS : 0);
    if (!succeeded(gpuprim_get_usage(gpu, &usage, NULL)))
      return false;
  }
  if (!succeeded(gpuprim_list_entries(gpu, count_entry, &entries, NULL)))
    return false;
  return (!entries && usage.clients <= 1) ||
         FAILURE("the daemon has published arrays (%" PRIu64 ") or other clients (%" PRIu64 "), which 'gpuprim ls' and "
                 "'gpuprim status' show: to lose their data, add --force",
                 entries, usage.clients - 1);
}

static bool end_process(pid_t process) {
  const int descriptor = (int)syscall(SYS_pidfd_open, process, 0);
  if (descriptor < 0)
    return SYSTEM_FAILURE("watch", "the daemon");
  const bool ok = !kill(process, SIGTERM) || SYSTEM_FAILURE("stop", "the daemon");
  if (ok)
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1));
  close(descriptor);
  return ok;
}

static bool stop(struct connection *connection, bool force) {
  const gpuprim_connect_options options = {
      .socket_path = connection->socket_path, .monitor = true, .daemon_path = "", .timeout_ms = connection->timeout_ms};
  const gpuprim_status status = gpuprim_connect(&connection->gpu, &options);
  if (status)
    return (status == GPUPRIM_NO_DAEMON && !connection_named_socket(connection)) || succeeded(status);
  const pid_t daemon = gpuprim_device(connection->gpu)->on_demand_pid;
  if (!daemon)
    return FAILURE("this daemon did not start on demand: stop it as it was started, with systemctl or kill");
  return (force || is_unused(connection->gpu)) && end_process(daemon);
}

int stop_command(int argc, char **argv, struct connection *connection) {
  static const struct argp_option options[] = {
      {"force", KEY_FORCE, NULL, 0, "Even if it has other clients or published arrays, whose data is then lost", 0},
      {0}};
  static const struct argp parser = {options, parse_option,
                                     .doc = "End the daemon that started on demand, and wait until it has gone.\v"
                                            "It is no failure if none is running."};
  bool force = false;
  command_parse(parser, 0, argc, argv, &force, connection);
  return command_finish(stop(connection, force));
}
