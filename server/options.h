/* The daemon's command line. */
#ifndef GPUPRIM_SERVER_OPTIONS_H
#define GPUPRIM_SERVER_OPTIONS_H

#include "server/queue/queue.h"

enum backend_choice { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU };

enum { OPTION_KEYS = 32 };

struct options {
  const char *socket_path; /* NULL: the default */
  const char *stamp;       /* of the client that ran it, as in client/link/starter.h; or empty */
  enum backend_choice backend;
  int device;
  enum scan_engine scan_engine;
  struct settings {                                                         /* what can change while the daemon runs */
    uint64_t memory_limit_bytes, host_memory_limit_bytes, heap_limit_bytes; /* 0: the default */
    struct user_limits user;
    struct queue_options queue;
    uint32_t stop_timeout_seconds, compile_after_ms;
    bool quiet;
  } settings;
  uint32_t idle_timeout_seconds;
  struct cache cache;
  int ready_descriptor; /* or -1 */
  bool no_bulk_copy, exit_with_parent, on_demand, reloads;
  char file[PATH_MAX]; /* the whole path of --options-file, or empty */

  /* The parser's. */
  const char *given[OPTION_KEYS]; /* each option's last text, or NULL */
  char *file_words;               /* NULL, or an argz vector */
  size_t file_bytes;
  FILE *complaints; /* NULL unless this is a second reading */
  int argc;
  char **argv;
};

/* Exits for --help, --version and wrong usage. */
void options_parse(int argc, char **argv, struct options *options);

/* Reads another command line, and takes its settings unless it is wrong or differs in anything else. With no `argv` it
 * reads the first again, for the sake of its --options-file. */
gpuprim_status options_update(struct options *options, int argc, char **argv, struct error *error);

#endif
