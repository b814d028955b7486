#include "server/options.h"

#include "proto/on_demand.h"

#include <argp.h>
#include <argz.h>
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <wordexp.h>

#define DEFAULT_KERNEL_TIME_LIMIT_MS 10000
#define DEFAULT_USER_CONNECTIONS 4096
#define DEFAULT_USER_OBJECTS 1048576
#define DEFAULT_USER_REQUESTS 262144
#define DEFAULT_USER_COMPILES 6000
#define DEFAULT_COMPILE_AFTER_MS 5
#define DEFAULT_STOP_TIMEOUT_SECONDS 20
#define DEFAULT_IDLE_TIMEOUT_SECONDS 300
#define HANG_MARGIN_MS 60000
#define DEFAULT_SPIN_US 200
#define DEFAULT_CACHE_LIMIT_BYTES (256 << 20)
#define SPELL(text) #text
#define DEFAULT(macro) " (default " SPELL(macro) ")"

enum {
  SOCKET = 256,
  BACKEND,
  DEVICE,
  SCAN_ENGINE,
  NO_BULK_COPY,
  MEMORY_LIMIT,
  HOST_MEMORY_LIMIT,
  HEAP_LIMIT,
  CACHE_DIR,
  CACHE_LIMIT,
  COMPILE_AFTER,
  USER_MEMORY,
  USER_HOST_MEMORY,
  USER_CONNECTIONS,
  USER_OBJECTS,
  USER_REQUESTS,
  USER_COMPILES,
  KERNEL_TIME_LIMIT,
  HANG_TIMEOUT,
  STOP_TIMEOUT,
  SPIN,
  READY_FD,
  EXIT_WITH_PARENT,
  ON_DEMAND,
  IDLE_TIMEOUT,
  STAMP,
  QUIET,
  OPTIONS_FILE,
  RELOAD,
  KEYS_END,
};
_Static_assert(KEYS_END - SOCKET <= OPTION_KEYS, "struct options has no room for all");

__attribute__((visibility("default"))) const char *argp_program_version = "gpuprimd " GPUPRIM_VERSION;

static const struct argp_option table[] = {
    {"socket", SOCKET, "PATH", 0,
     "Listen here (default: $" SOCKET_VARIABLE ", $XDG_RUNTIME_DIR/gpuprim.sock or " SYSTEM_SOCKET_PATH ")", 0},
    {"backend", BACKEND, "auto|cuda|cpu", 0, "auto picks the CPU only where there is no NVIDIA GPU", 0},
    {"device", DEVICE, "N", 0, "The CUDA device (default 0)", 0},
    {"scan-engine", SCAN_ENGINE, "auto|cub", 0, "cub uses cub::DeviceScan wherever a request allows it", 0},
    {"no-bulk-copy", NO_BULK_COPY, NULL, 0, "Use the scan kernels for GPUs before Hopper", 0},
    {"memory-limit", MEMORY_LIMIT, "SIZE", 0, "For all device buffers, as in 512M or 8G (default: what is free)", 0},
    {"host-memory-limit", HOST_MEMORY_LIMIT, "SIZE", 0,
     "For all host buffers (default: half the memory, or of the cgroup's limit)", 0},
    {"heap-limit", HEAP_LIMIT, "SIZE", 0,
     "For all connections, ids, kernels, names and queues (default: an eighth of the memory)", 0},
    {"cache-dir", CACHE_DIR, "PATH", 0,
     "Keep compiled programs here, or nowhere if it is empty (default: $CACHE_DIRECTORY, $XDG_CACHE_HOME/gpuprim or "
     "~/.cache/gpuprim)",
     0},
    {"cache-limit", CACHE_LIMIT, "SIZE", 0, "For the programs on disk, in bytes or as in 1G (default 256M)", 0},
    {"compile-after", COMPILE_AFTER, "MS", 0,
     "Compile an expression in the background once it has used this much device time. With never, none is compiled; "
     "with 0, each is before its first use, which waits" DEFAULT(DEFAULT_COMPILE_AFTER_MS),
     0},
    {"user-memory", USER_MEMORY, "SIZE", 0, "For one user's device buffers (default: 15/16 of what the others leave)",
     0},
    {"user-host-memory", USER_HOST_MEMORY, "SIZE", 0, "For one user's host buffers (default: likewise)", 0},
    {"user-connections", USER_CONNECTIONS, "N", 0, "For one user" DEFAULT(DEFAULT_USER_CONNECTIONS), 0},
    {"user-objects", USER_OBJECTS, "N", 0,
     "One user's buffers, pools, kernels, streams and names" DEFAULT(DEFAULT_USER_OBJECTS), 0},
    {"user-requests", USER_REQUESTS, "N", 0,
     "One user's unfinished requests; more have to wait" DEFAULT(DEFAULT_USER_REQUESTS), 0},
    {"user-compiles", USER_COMPILES, "N", 0, "New programs for one user in a minute" DEFAULT(DEFAULT_USER_COMPILES), 0},
    {"kernel-time-limit", KERNEL_TIME_LIMIT, "MS", 0, "For one launch" DEFAULT(DEFAULT_KERNEL_TIME_LIMIT_MS), 0},
    {"hang-timeout", HANG_TIMEOUT, "MS", 0,
     "Exit if a launch is this late (default: a minute more than --kernel-time-limit)", 0},
    {"stop-timeout", STOP_TIMEOUT, "SECONDS", 0,
     "For accepted work, after SIGTERM" DEFAULT(DEFAULT_STOP_TIMEOUT_SECONDS), 0},
    {"spin", SPIN, "US", 0, "How long the daemon and its clients spin before they sleep" DEFAULT(DEFAULT_SPIN_US), 0},
    {"ready-fd", READY_FD, "N", 0, "Write a line feed to this descriptor once clients are served", 0},
    {"exit-with-parent", EXIT_WITH_PARENT, NULL, 0, "Stop when the parent process ends", 0},
    {"on-demand", ON_DEMAND, NULL, 0,
     "Become this user's daemon in the background, unless there is one, with more options from "
     "$" DAEMON_OPTIONS_VARIABLE,
     0},
    {"idle-timeout", IDLE_TIMEOUT, "SECONDS", 0,
     "With --on-demand, stop after this long with no client and nothing published" DEFAULT(
         DEFAULT_IDLE_TIMEOUT_SECONDS),
     0},
    {"stamp", STAMP, "TEXT", OPTION_HIDDEN, NULL, 0},
    {"quiet", QUIET, NULL, 0, "Log only errors", 0},
    {"options-file", OPTIONS_FILE, "PATH", 0, "Read more options from this file, now and on SIGHUP", 0},
    {"reload", RELOAD, NULL, 0, "For the systemd units: give these options to the daemon that is running, and exit", 0},
    {0},
};

static const int needing_restart[] = {SOCKET,      BACKEND,  DEVICE,           SCAN_ENGINE, NO_BULK_COPY, CACHE_DIR,
                                      CACHE_LIMIT, READY_FD, EXIT_WITH_PARENT, ON_DEMAND,   IDLE_TIMEOUT};

static const char *name_of(int key) { return table[key - SOCKET].name; }

/* The place of `text` among the words of the option's own help. */
static unsigned choice(const struct argp_state *state, int key, const char *text) {
  const char *words = table[key - SOCKET].arg;
  for (unsigned index = 0; *words; index++) {
    const size_t length = strcspn(words, "|");
    if (length == strlen(text) && !strncmp(words, text, length))
      return index;
    words += length + (words[length] == '|');
  }
  argp_error(state, "--%s must be %s, not \"%s\"", name_of(key), table[key - SOCKET].arg, text);
  return 0;
}

static uint32_t number(const struct argp_state *state, int key, const char *text, uint32_t least, uint32_t most) {
  char *end;
  const uintmax_t value = strtoumax(text, &end, 10);
  if (!isdigit((unsigned char)*text) || *end || value < least || value > most)
    argp_error(state, "--%s must be a whole number from %u to %u, not \"%s\"", name_of(key), least, most, text);
  return (uint32_t)value;
}

static uint64_t size(const struct argp_state *state, int key, const char *text) {
  static const char units[] = "KMGT";
  char *end;
  const uintmax_t value = strtoumax(text, &end, 10);
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  const int shift = unit ? 10 * (int)(unit - units + 1) : 0;
  const bool ends = unit ? !end[1] || !strcmp(end + 1, "iB") : !*end;
  if (!isdigit((unsigned char)*text) || !ends || !value || value > (uint64_t)INT64_MAX >> shift)
    argp_error(state, "--%s must be a size above 0, such as 4096, 512M or 8G, not \"%s\"", name_of(key), text);
  return value << shift;
}

/* One that was asked for must work. The default one is not made until there is something to keep. */
static void take_cache(const struct argp_state *state, const char *folder, struct cache *cache) {
  struct error error;
  if (snprintf(cache->folder, sizeof cache->folder, "%s", folder) >= (int)sizeof cache->folder)
    argp_error(state, "--%s is too long", name_of(CACHE_DIR));
  if (*folder && cache_prepare(cache, &error))
    argp_failure(state, EXIT_FAILURE, 0, "%s", error.message);
}

static struct cache default_cache(void) {
  struct cache cache = {0};
  const char *service = getenv("CACHE_DIRECTORY"), *user = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (service) /* systemd puts colons between several */
    snprintf(cache.folder, sizeof cache.folder, "%.*s", (int)strcspn(service, ":"), service);
  else if (user && *user == '/')
    snprintf(cache.folder, sizeof cache.folder, "%s/gpuprim", user);
  else if (home && *home == '/')
    snprintf(cache.folder, sizeof cache.folder, "%s/.cache/gpuprim", home);
  return cache;
}

static void refuse_above(const struct argp_state *state, int key, uint64_t value, int bound_key, uint64_t bound,
                         const char *unit) {
  if (bound && value > bound)
    argp_error(state, "--%s (%" PRIu64 " %s) must not be above --%s (%" PRIu64 " %s)", name_of(key), value, unit,
               name_of(bound_key), bound, unit);
}

/* The defaults that give way to other options are still 0 here. */
static void refuse_contradictions(const struct argp_state *state, const struct options *options) {
  refuse_above(state, KERNEL_TIME_LIMIT, options->settings.queue.kernel_time_limit_ms, HANG_TIMEOUT,
               options->settings.queue.hang_timeout_ms, "ms");
  refuse_above(state, USER_MEMORY, options->settings.user.device_bytes, MEMORY_LIMIT,
               options->settings.memory_limit_bytes, "bytes");
  refuse_above(state, USER_HOST_MEMORY, options->settings.user.host_bytes, HOST_MEMORY_LIMIT,
               options->settings.host_memory_limit_bytes, "bytes");
  const int for_cuda = options->given[DEVICE - SOCKET]           ? DEVICE
                       : options->scan_engine == SCAN_ENGINE_CUB ? SCAN_ENGINE
                       : options->no_bulk_copy                   ? NO_BULK_COPY
                                                                 : 0;
  if (for_cuda && options->backend == BACKEND_CPU)
    argp_error(state, "--%s is for a GPU, and --%s cpu uses none", name_of(for_cuda), name_of(BACKEND));
  const char *cache_folder = options->given[CACHE_DIR - SOCKET];
  if (options->cache.limit_bytes && cache_folder && !*cache_folder)
    argp_error(state, "--%s is for a cache, and an empty --%s keeps none", name_of(CACHE_LIMIT), name_of(CACHE_DIR));
  const int for_a_parent = options->socket_path             ? SOCKET
                           : options->ready_descriptor >= 0 ? READY_FD
                           : options->exit_with_parent      ? EXIT_WITH_PARENT
                                                            : 0;
  if (for_a_parent && options->on_demand)
    argp_error(state, "--%s is for a daemon that you run yourself, and not for --%s", name_of(for_a_parent),
               name_of(ON_DEMAND));
  if (options->idle_timeout_seconds && !options->on_demand)
    argp_error(state, "--%s is only for --%s", name_of(IDLE_TIMEOUT), name_of(ON_DEMAND));
}

/* To hide every GPU is how a program's user asks for the CPU. And the daemon leaves its working folder. */
static void complete_on_demand(struct options *options) {
  const char *devices = getenv(VISIBLE_DEVICES_VARIABLE);
  if (options->backend == BACKEND_AUTO && devices && (!*devices || *devices == '-'))
    options->backend = BACKEND_CPU;
  if (!options->idle_timeout_seconds)
    options->idle_timeout_seconds = DEFAULT_IDLE_TIMEOUT_SECONDS;
  char whole[PATH_MAX];
  if (realpath(options->cache.folder, whole) && strlen(whole) < sizeof options->cache.folder)
    memcpy(options->cache.folder, whole, strlen(whole) + 1);
}

static void complete_defaults(struct options *options) {
  if (!options->settings.queue.kernel_time_limit_ms)
    options->settings.queue.kernel_time_limit_ms =
        MIN(DEFAULT_KERNEL_TIME_LIMIT_MS,
            options->settings.queue.hang_timeout_ms ? options->settings.queue.hang_timeout_ms : UINT32_MAX);
  if (!options->settings.queue.hang_timeout_ms)
    options->settings.queue.hang_timeout_ms = options->settings.queue.kernel_time_limit_ms + HANG_MARGIN_MS;
  if (!options->cache.limit_bytes)
    options->cache.limit_bytes = DEFAULT_CACHE_LIMIT_BYTES;
}

/* The number of one that is closed would soon be that of a file of the daemon's own. */
static int writable_descriptor(const struct argp_state *state, int key, const char *text) {
  const int descriptor = (int)number(state, key, text, 0, INT32_MAX), flags = fcntl(descriptor, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
    argp_error(state, "--%s %d is not open for writing", name_of(key), descriptor);
  return descriptor;
}

/* Not by WRDE_APPEND, with which a failure leaves glibc's earlier words freed. */
static bool add_words(const char *line, struct options *options) {
  wordexp_t words;
  if (wordexp(line, &words, WRDE_NOCMD))
    return false;
  bool has_room = true;
  for (size_t i = 0; has_room && i < words.we_wordc; i++)
    has_room = !argz_add(&options->file_words, &options->file_bytes, words.we_wordv[i]);
  wordfree(&words);
  return has_room;
}

/* Lines are split as a shell would split them. The first word stands for the program's name. */
static void read_words(const struct argp_state *state, FILE *file, struct options *options) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  char *line = NULL;
  bool is_right = add_words("gpuprimd", options);
  for (unsigned count = 1; is_right && getline(&line, &(size_t){0}, file) > 0; count++, free(line), line = NULL) {
    char *text = line + (strncmp(line, byte_order_mark, strlen(byte_order_mark)) ? 0 : strlen(byte_order_mark));
    text[strcspn(text, "\r\n")] = '\0';
    char *comment = strchr(text, '#');
    while (comment && comment > text && !isspace((unsigned char)comment[-1]))
      comment = strchr(comment + 1, '#');
    if (comment)
      *comment = '\0';
    if (!(is_right = add_words(text, options)))
      argp_error(state, "cannot split line %u of %s into words, as a shell would", count, options->file);
  }
  free(line);
}

static error_t take(int key, char *argument, struct argp_state *state);

static error_t take_from_file(int key, char *text, struct argp_state *state) {
  if (key == ARGP_KEY_ARG)
    argp_error(state, "%s has \"%s\", which is no option", ((struct options *)state->input)->file, text);
  return key == ARGP_KEY_END ? 0 : take(key, text, state);
}

/* A second reading has the whole path already, since the daemon may have left its folder. */
static error_t take_file(const struct argp_state *state, const char *path, struct options *options) {
  if (options->file_words) {
    argp_error(state, "there can be only one --%s", name_of(OPTIONS_FILE));
    return EINVAL;
  }
  if (*path == '/' || !*options->file) {
    char folder[PATH_MAX] = "";
    if (snprintf(options->file, sizeof options->file, "%s%s%s",
                 *path != '/' && getcwd(folder, sizeof folder) ? folder : "", *path == '/' ? "" : "/",
                 path) >= (int)sizeof options->file)
      argp_error(state, "--%s is too long", name_of(OPTIONS_FILE));
  }
  FILE *file = fopen(options->file, "re");
  if (file)
    read_words(state, file, options);
  if (!file || ferror(file))
    argp_error(state, "cannot read %s: %s", options->file, strerror(errno));
  if (file)
    fclose(file);
  const size_t count = argz_count(options->file_words, options->file_bytes);
  char **words = count ? calloc(count + 1, sizeof *words) : NULL;
  if (!words)
    return EINVAL;
  argz_extract(options->file_words, options->file_bytes, words);
  const error_t failed = argp_parse(&(struct argp){.options = table, .parser = take_from_file}, (int)count, words,
                                    state->flags, NULL, options);
  free(words);
  return failed;
}

static error_t take(int key, char *argument, struct argp_state *state) {
  const char *text = argument ? argument : "";
  struct options *options = state->input;
  if (key >= SOCKET && key < KEYS_END)
    options->given[key - SOCKET] = text;
  uint64_t *const sizes[KEYS_END] = {[MEMORY_LIMIT] = &options->settings.memory_limit_bytes,
                                     [HOST_MEMORY_LIMIT] = &options->settings.host_memory_limit_bytes,
                                     [HEAP_LIMIT] = &options->settings.heap_limit_bytes,
                                     [CACHE_LIMIT] = &options->cache.limit_bytes,
                                     [USER_MEMORY] = &options->settings.user.device_bytes,
                                     [USER_HOST_MEMORY] = &options->settings.user.host_bytes};
  uint32_t *const counts[KEYS_END] = {[USER_CONNECTIONS] = &options->settings.user.connections,
                                      [USER_OBJECTS] = &options->settings.user.objects,
                                      [USER_REQUESTS] = &options->settings.user.requests,
                                      [USER_COMPILES] = &options->settings.user.compiles,
                                      [KERNEL_TIME_LIMIT] = &options->settings.queue.kernel_time_limit_ms,
                                      [HANG_TIMEOUT] = &options->settings.queue.hang_timeout_ms,
                                      [IDLE_TIMEOUT] = &options->idle_timeout_seconds};
  switch (key) {
  case SOCKET:
    options->socket_path = text;
    return 0;
  case BACKEND:
    options->backend = choice(state, key, text);
    return 0;
  case DEVICE:
    options->device = (int)number(state, key, text, 0, 1023);
    return 0;
  case SCAN_ENGINE:
    options->scan_engine = choice(state, key, text);
    return 0;
  case NO_BULK_COPY:
    options->no_bulk_copy = true;
    return 0;
  case CACHE_DIR:
    if (!options->complaints)
      take_cache(state, text, &options->cache);
    return 0;
  case STOP_TIMEOUT:
    options->settings.stop_timeout_seconds = number(state, key, text, 0, 86400);
    return 0;
  case COMPILE_AFTER:
    if (!isdigit((unsigned char)*text) && strcmp(text, "never") != 0)
      argp_error(state, "--%s must be a whole number or never, not \"%s\"", name_of(key), text);
    options->settings.compile_after_ms = *text == 'n' ? COMPILE_NEVER : number(state, key, text, 0, 86400000);
    return 0;
  case SPIN:
    options->settings.queue.spin_us = number(state, key, text, 0, 1000000);
    return 0;
  case READY_FD:
    if (!options->complaints)
      options->ready_descriptor = writable_descriptor(state, key, text);
    return 0;
  case EXIT_WITH_PARENT:
    options->exit_with_parent = true;
    return 0;
  case ON_DEMAND:
    options->on_demand = true;
    return 0;
  case STAMP:
    options->stamp = text;
    return 0;
  case QUIET:
    options->settings.quiet = true;
    return 0;
  case OPTIONS_FILE:
    return take_file(state, text, options);
  case RELOAD:
    options->reloads = true;
    return 0;
  case ARGP_KEY_INIT:
    state->err_stream = options->complaints ? options->complaints : stderr;
    return 0;
  case ARGP_KEY_END:
    refuse_contradictions(state, options);
    complete_defaults(options);
    if (options->on_demand)
      complete_on_demand(options);
    return 0;
  default:
    if (key < SOCKET || key >= KEYS_END)
      return ARGP_ERR_UNKNOWN;
    if (sizes[key])
      *sizes[key] = size(state, key, text);
    else
      *counts[key] = number(state, key, text, 1, INT32_MAX);
    return 0;
  }
}

/* No command line reaches a daemon that a client starts. The words last as long as the process. */
static void add_options_from_variable(int *argc, char ***argv) {
  static wordexp_t words;
  const char *text = getenv(DAEMON_OPTIONS_VARIABLE);
  bool on_demand = false;
  for (int i = 1; i < *argc; i++)
    on_demand |= !strcmp((*argv)[i], "--on-demand");
  if (!on_demand || !text)
    return;
  words.we_offs = (size_t)*argc;
  if (wordexp(text, &words, WRDE_DOOFFS | WRDE_NOCMD))
    errx(2, "cannot split $" DAEMON_OPTIONS_VARIABLE " into words, as a shell would");
  *argv = memcpy(words.we_wordv, *argv, words.we_offs * sizeof **argv);
  *argc += (int)words.we_wordc;
}

static const struct argp parser = {table, take,
                                   .doc = "Owns a GPU, and runs scans and loop kernels for many processes."};

static void set_defaults(struct options *options) {
  *options = (struct options){.settings = {.user = {.connections = DEFAULT_USER_CONNECTIONS,
                                                    .objects = DEFAULT_USER_OBJECTS,
                                                    .requests = DEFAULT_USER_REQUESTS,
                                                    .compiles = DEFAULT_USER_COMPILES},
                                           .queue.spin_us = DEFAULT_SPIN_US,
                                           .stop_timeout_seconds = DEFAULT_STOP_TIMEOUT_SECONDS,
                                           .compile_after_ms = DEFAULT_COMPILE_AFTER_MS},
                              .cache = default_cache(),
                              .stamp = "",
                              .ready_descriptor = -1};
}

void options_parse(int argc, char **argv, struct options *options) {
  set_defaults(options);
  argp_err_exit_status = 2;
  add_options_from_variable(&argc, &argv);
  if (argp_parse(&parser, options->argc = argc, options->argv = argv, 0, NULL, options))
    errx(EXIT_FAILURE, "no memory for the options");
}

/* argp starts a complaint with the program's name. That of getopt has gone to the log instead. */
static gpuprim_status read_again(struct options *fresh, int argc, char **argv, struct error *error) {
  char complaints[sizeof error->message] = "";
  if (!(fresh->complaints = fmemopen(complaints, sizeof complaints - 1, "w")))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory to read options");
  const error_t failed = argp_parse(&parser, argc, argv, ARGP_NO_EXIT | ARGP_NO_HELP, NULL, fresh);
  fclose(fresh->complaints);
  complaints[strcspn(complaints, "\n")] = '\0';
  const char *colon = strstr(complaints, ": ");
  if (failed || *complaints)
    return FAIL(error, GPUPRIM_INVALID, "%s", colon ? colon + 2 : "an option is unknown, or lacks its value");
  return GPUPRIM_OK;
}

static gpuprim_status check_same_but_settings(const struct options *options, const struct options *fresh,
                                              struct error *error) {
  for (size_t i = 0; i < sizeof needing_restart / sizeof *needing_restart; i++) {
    const char *old = options->given[needing_restart[i] - SOCKET], *new = fresh->given[needing_restart[i] - SOCKET];
    if (old && new ? strcmp(old, new) != 0 : old != new)
      return FAIL(error, GPUPRIM_INVALID, "--%s changes only with a restart", name_of(needing_restart[i]));
  }
  return GPUPRIM_OK;
}

gpuprim_status options_update(struct options *options, int argc, char **argv, struct error *error) {
  struct options fresh;
  set_defaults(&fresh);
  if (!argv)
    memcpy(fresh.file, options->file, sizeof fresh.file);
  gpuprim_status status = read_again(&fresh, argv ? argc : options->argc, argv ? argv : options->argv, error);
  status = status ? status : check_same_but_settings(options, &fresh, error);
  if (!status)
    options->settings = fresh.settings;
  free(fresh.file_words);
  return status;
}
