/* The daemon's command line. */
#ifndef GPUPRIM_SERVER_OPTIONS_H
#define GPUPRIM_SERVER_OPTIONS_H

#include "server/queue/queue.h"

enum backend_choice { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU };

struct options {
  const char *socket_path; /* NULL: the default */
  const char *stamp;       /* of the client that ran it, as in client/link/starter.h; or empty */
  enum backend_choice backend;
  int device;
  enum scan_engine scan_engine;
  uint64_t memory_limit_bytes, host_memory_limit_bytes, heap_limit_bytes; /* 0: the default */
  struct user_limits user;
  struct queue_options queue;
  uint32_t stop_timeout_seconds, idle_timeout_seconds, compile_after_ms;
  struct cache cache;
  int ready_descriptor; /* or -1 */
  bool no_bulk_copy, quiet, exit_with_parent, on_demand;
  bool names_device, forbids_cache; /* by an option, and not by default */
};

/* Exits for --help, --version and wrong usage. */
void options_parse(int argc, char **argv, struct options *options);

#endif
