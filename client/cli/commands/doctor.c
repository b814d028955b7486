/* `doctor` follows a client's way from the socket to a result, and says what to do where that breaks off. */
#include "client/cli/commands/command.h"
#include "client/cli/commands/device_wait.h"
#include "client/cli/commands/limits.h"
#include "client/cli/commands/report.h"
#include "client/cli/common/message.h"
#include "client/cli/daemon/owner.h"
#include "client/cli/files/output.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_SOCKET "/run/gpuprim/gpuprim.sock"
#define SEE_THE_LOG "read the daemon's log, as with: journalctl -u gpuprim"

enum { PATIENCE_MS = 30000, NVIDIA_VENDOR = 0x10de, DISPLAY_CLASS = 3 };

static FILE *out;

static void print_finding(const char *verdict, const char *text, const char *advice) {
  fprintf(out, "%-8s", verdict);
  write_as_text(text, out);
  if (advice) {
    fputs("\n        To do: ", out);
    write_as_text(advice, out);
  }
  fputc('\n', out);
  fflush(out);
}

/* Prints a finding. With `advice` it is a problem, and the result is false. */
__attribute__((format(printf, 2, 3))) static bool find(const char *advice, const char *format, ...) {
  char text[2 * PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  print_finding(advice ? "PROBLEM" : "ok", text, advice);
  return !advice;
}

#define FINE(...) find(NULL, __VA_ARGS__)

static bool explain_socket(const char *path) {
  struct stat file;
  char advice[1024];
  if (stat(path, &file))
    return find(errno == ENOENT ? "check the path, or start a daemon: 'gpuprimd &', or 'sudo systemctl enable --now "
                                  "gpuprim.socket'. In a container, mount the socket's folder"
                                : "check the path, and the modes of its folders",
                "there is no socket at %s: %s", path, strerror(errno));
  if (!S_ISSOCK(file.st_mode))
    return find("name the daemon's socket with --socket or $GPUPRIM_SOCKET", "%s is not a socket", path);
  if (!access(path, W_OK))
    return find("start the daemon again, which replaces the file; if it stops again, " SEE_THE_LOG,
                "%s is there, but the daemon that made it has gone", path);
  snprintf(advice, sizeof advice, "run 'sudo usermod -aG %s %s', and log in again", group_name(file.st_gid),
           user_name(getuid()));
  return find(file.st_mode & S_IWGRP ? advice : "ask its owner to let your group write to it, or use another daemon",
              "you may not connect to %s, which has the mode %04o, the owner %s and the group %s", path,
              file.st_mode & 0777, user_name(file.st_uid), group_name(file.st_gid));
}

/* The library tries the user's socket and then the system's. Without a daemon, a file that is there says the most. */
static const char *likely_socket(const char *named, char own[PATH_MAX]) {
  const char *folder = getenv("XDG_RUNTIME_DIR");
  if (named)
    return named;
  snprintf(own, PATH_MAX, "%s/gpuprim.sock", folder ? folder : "");
  return folder && *folder && access(SYSTEM_SOCKET, F_OK) ? own : SYSTEM_SOCKET;
}

static bool check_connection(struct connection *connection, bool *is_refused) {
  const char *named = connection_named_socket(connection);
  const gpuprim_status status = gpuprim_connect(
      &connection->gpu, &(gpuprim_connect_options){.socket_path = named, .timeout_ms = connection->timeout_ms});
  const gpuprim_device_info *device = gpuprim_device(connection->gpu);
  *is_refused = status == GPUPRIM_LIMIT;
  if (!status && device->on_demand_pid)
    return FINE("gpuprimd %s answers, on %s (%s). It started on demand, and is process %d", device->daemon_version,
                device->name, device->backend, device->on_demand_pid);
  if (!status)
    return FINE("gpuprimd %s answers, on %s (%s)", device->daemon_version, device->name, device->backend);
  if (status == GPUPRIM_NO_DAEMON && connection_starts_on_demand(connection))
    return find("mend that, or set CUDA_VISIBLE_DEVICES= to do without a GPU", "%s", gpuprim_last_error());
  char own[PATH_MAX];
  const char *path = likely_socket(named, own);
  if (status == GPUPRIM_NO_DAEMON || (status == GPUPRIM_SYSTEM_ERROR && access(path, W_OK)))
    return explain_socket(path);
  return find(status == GPUPRIM_LIMIT     ? "end some of your clients, or have the limit raised"
              : status == GPUPRIM_INVALID ? "use a shorter path"
                                          : SEE_THE_LOG,
              "%s", gpuprim_last_error());
}

static unsigned long read_hex(const char *folder, const char *name) {
  char text[PATH_MAX];
  snprintf(text, sizeof text, "%s/%s", folder, name);
  FILE *file = fopen(text, "re");
  if (!file)
    return 0;
  const bool got = fgets(text, sizeof text, file);
  fclose(file);
  return got ? strtoul(text, NULL, 16) : 0;
}

static bool has_nvidia_card(void) {
  glob_t devices = {0};
  bool found = !access("/dev/nvidiactl", F_OK);
  glob("/sys/bus/pci/devices/*", 0, NULL, &devices);
  for (size_t i = 0; !found && i < devices.gl_pathc; i++)
    found = read_hex(devices.gl_pathv[i], "vendor") == NVIDIA_VENDOR &&
            read_hex(devices.gl_pathv[i], "class") >> 16 == DISPLAY_CLASS;
  globfree(&devices);
  return found;
}

#define RELEASE(version) (version) / 1000, (version) % 1000 / 10

/* Machine code runs on any driver of the toolkit's major version, but PTX on none that is older than the toolkit. */
static bool check_driver(void *libcuda) {
  enum { FIRST_WITH_OUR_CALLS = 12080, MAJOR = GPUPRIM_CUDA_VERSION / 1000 * 1000 };
  const int least = MAJOR > FIRST_WITH_OUR_CALLS ? MAJOR : FIRST_WITH_OUR_CALLS;
  int (*get_version)(int *) = (int (*)(int *))dlsym(libcuda, "cuDriverGetVersion"), version = 0;
  if (!get_version || get_version(&version))
    return find("install the driver's libcuda, and not the toolkit's stub", "libcuda.so.1 does not tell its version");
  if (version < least)
    return find("update NVIDIA's driver", "the driver is for CUDA %d.%d, and gpuprim needs one for %d.%d or later",
                RELEASE(version), RELEASE(least));
  if (version < GPUPRIM_CUDA_VERSION)
    return FINE("the driver is for CUDA %d.%d, which will do unless the GPU needs PTX: that takes %d.%d",
                RELEASE(version), RELEASE(GPUPRIM_CUDA_VERSION));
  return FINE("the driver is for CUDA %d.%d, which will do", RELEASE(version));
}

/* Whether a daemon that this process started could use a GPU. */
static bool check_gpu(const gpuprim_device_info *device) {
  static const char *const files[] = {"/dev/nvidiactl", "/dev/nvidia-uvm"};
  if (!GPUPRIM_BUILT_FOR_GPUS && !find(has_nvidia_card() ? "install the CUDA toolkit, and build gpuprim again" : NULL,
                                       "this gpuprim was built without the CUDA toolkit, so its daemon can use no GPU"))
    return false;
  if (!has_nvidia_card())
    return FINE("no NVIDIA GPU is to be seen here, so a daemon here computes on the CPU");
  if (access("/proc/driver/nvidia/version", F_OK))
    return find("install NVIDIA's driver, and run 'sudo modprobe nvidia'", "there is an NVIDIA GPU, but no driver");
  for (size_t i = 0; i < sizeof files / sizeof *files; i++)
    if (access(files[i], R_OK | W_OK))
      return find(errno == ENOENT ? "run 'sudo nvidia-modprobe -c 0 -u'; give a container the GPU"
                                  : "add the daemon's user to that file's group",
                  "cannot use %s: %s", files[i], strerror(errno));
  void *libcuda = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!libcuda)
    return find("install the driver's libcuda", "%s", dlerror());
  if (!check_driver(libcuda))
    return false;
  if (device)
    return find("restart it with --backend cuda, and it will use the GPU or say why it cannot",
                "the GPU and its driver are there, but the daemon computes on the CPU");
  return FINE("the GPU and its driver are there");
}

static bool check_room(const char *kind, uint64_t used_bytes, uint64_t limit_bytes) {
  return find(used_bytes < limit_bytes - limit_bytes / 20 ? NULL : "see who holds it: gpuprim status; gpuprim ls",
              "%s of %s of %s memory is in use", in_units((double)used_bytes).text, in_units((double)limit_bytes).text,
              kind);
}

static bool check_memory(gpuprim *gpu) {
  const gpuprim_device_info *device = gpuprim_device(gpu);
  gpuprim_usage usage;
  if (gpuprim_get_usage(gpu, &usage, NULL))
    return find(SEE_THE_LOG, "%s", gpuprim_last_error());
  const bool ok = check_room("device", usage.device_bytes, device->memory_bytes);
  return check_room("host", usage.host_bytes, device->host_memory_bytes) && ok;
}

/* Memory is always shown, and any other limit once the user is near it. */
static bool check_limits(gpuprim *gpu) {
  json_t *limits = json_array();
  bool ok = !limits_fetch(gpu, GPUPRIM_OWN_USER, &limits) || find(SEE_THE_LOG, "%s", gpuprim_last_error());
  for (size_t i = 0; i < json_array_size(limits); i++) {
    const json_t *limit = json_array_get(limits, i);
    const bool is_near = number_at(limit, "used") >= 0.95 * number_at(limit, "most");
    char text[512];
    limit_describe(limit, text, sizeof text);
    if (is_near || limit_is_memory(limit))
      ok &= find(is_near ? "see what holds it: gpuprim status; gpuprim ls. Free some, or have the limit raised" : NULL,
                 "%s", text);
  }
  json_decref(limits);
  return ok;
}

static const gpuprim_env later = {.nosync = true};

/* The last of the requests so far has left `expected` at the end of the view. */
static bool check_result(gpuprim *gpu, const char *what, gpuprim_status status, gpuprim_view view, int32_t expected,
                         const char *advice) {
  static int32_t last; /* a read that is late may still land */
  view.offset = view.count - 1;
  view.count = 1;
  status = status ? status : gpuprim_read(gpu, view, &last, &later);
  status = status ? status : gpuprim_wait(gpu, NULL, PATIENCE_MS);
  if (status == GPUPRIM_TIMEOUT)
    return find("see who keeps the device busy: gpuprim top", "%s has not finished in %d s", what, PATIENCE_MS / 1000);
  if (status)
    return find(status == GPUPRIM_OUT_OF_MEMORY || status == GPUPRIM_LIMIT ? "free some, or have the limit raised"
                                                                           : advice,
                "%s fails: %s", what, gpuprim_last_error());
  return last == expected
             ? FINE("%s gives the right result", what)
             : find("check the device's health: nvidia-smi -q", "%s gives %d, not %d", what, last, expected);
}

static bool check_work(gpuprim *gpu, bool on_cpu) {
  enum { COUNT = 1000 };
  static const char source[] = "kernel void twice(int n, int x[n]) { forall (int i = 0; i < n; i++) x[i] *= 2; }";
  gpuprim_view view = {.type = GPUPRIM_I32, .count = COUNT};
  gpuprim_status status = gpuprim_buffer_create(gpu, &view.buffer, COUNT * sizeof(int32_t), NULL, &later);
  status = status ? status : gpuprim_fill(gpu, gpuprim_int(1), view, &later);
  status = status ? status : gpuprim_scan(gpu, view, view, NULL, &later);
  if (!check_result(gpu, "a scan", status, view, COUNT, SEE_THE_LOG))
    return false;
  gpuprim_kernel *kernel;
  const gpuprim_arg args[] = {{.scalar = gpuprim_int(COUNT)}, {.array = view}};
  status = gpuprim_kernel_create(gpu, &kernel, source, NULL, NULL);
  status = status ? status : gpuprim_launch(gpu, kernel, args, 2, NULL, &later);
  return check_result(gpu, "a loop kernel", status, view, 2 * COUNT,
                      on_cpu ? "give the daemon a C compiler, as cc on its PATH, and a $TMPDIR that it may write"
                             : "give the daemon NVRTC, from the CUDA toolkit or by \"pip install 'gpuprim[nvrtc]'\", "
                               "with gpuprim-nvrtc beside it, and a $TMPDIR that it may write");
}

/* Slow is no problem: all results are still right. */
static bool check_turns(gpuprim *gpu) {
  enum { TURN_US = 600 }; /* a context's turn takes 1 to 2 ms, and a launch 20 us */
  struct device_wait wait;
  if (device_wait_measure(gpu, &wait))
    return find(SEE_THE_LOG, "%s", gpuprim_last_error());
  const bool under_mps = gpuprim_device(gpu)->under_mps;
  char text[256];
  const int length = snprintf(text, sizeof text, "a small job waits %.0f us for the GPU%s", wait.median_us,
                              under_mps ? ", under MPS" : "");
  if (wait.median_us < TURN_US)
    return FINE("%s", text);
  snprintf(text + length, sizeof text - (size_t)length, ", since %s",
           wait.has_company ? "the daemon's other clients keep it busy, or other processes do"
           : under_mps      ? "other processes fill it, or run outside MPS and take turns with the daemon"
                            : "other CUDA processes take turns with the daemon");
  print_finding("SLOW", text,
                wait.has_company ? "see who they are: gpuprim top; nvidia-smi"
                : under_mps ? "nvidia-smi lists them. Start those of type C under MPS too, and leave some of the GPU "
                              "free, as with CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=94 for those of type M+C"
                            : "nvidia-smi lists them. Start MPS, and then both them and the daemon again, with the "
                              "same $CUDA_MPS_PIPE_DIRECTORY: see docs/mps.md");
  return true;
}

static void count_damaged(const gpuprim_entry *entry, void *count) { *(unsigned *)count += entry->damaged; }

static bool check_arrays(gpuprim *gpu) {
  unsigned damaged = 0;
  if (gpuprim_list_entries(gpu, count_damaged, &damaged, NULL))
    return find(SEE_THE_LOG, "%s", gpuprim_last_error());
  return !damaged || find("publish them again, or remove them: gpuprim ls; gpuprim rm",
                          "the end of a daemon has damaged %u of the published arrays", damaged);
}

static bool examine(struct connection *connection) {
  bool is_refused;
  if (!check_connection(connection, &is_refused)) {
    const gpuprim_connect_options to_look = {.socket_path = connection_named_socket(connection), .monitor = true};
    if (is_refused && !gpuprim_connect(&connection->gpu, &to_look))
      check_limits(connection->gpu);
    check_gpu(NULL);
    return false;
  }
  const gpuprim_device_info *device = gpuprim_device(connection->gpu);
  const bool on_cpu = !strcmp(device->backend, "cpu");
  bool ok = !*device->notice || find("as it says", "%s", device->notice);
  ok &= !on_cpu || check_gpu(device);
  ok &= check_memory(connection->gpu);
  ok &= check_limits(connection->gpu);
  ok &= check_arrays(connection->gpu);
  return check_work(connection->gpu, on_cpu) && (on_cpu || check_turns(connection->gpu)) && ok;
}

int doctor_command(int argc, char **argv, struct connection *connection) {
  static const struct argp parser = {
      .doc =
          "Check the socket, the daemon, the GPU and the compiler, and say what to do about any that does not work.\v"
          "The exit status is 1 if there is a problem."};
  command_parse(parser, 0, argc, argv, NULL, connection);
  out = output_open("-");
  const bool healthy = out && examine(connection);
  return outputs_finish(out) && healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}
