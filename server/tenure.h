/* How long a daemon on demand stays. It leaves once it has had no clients and nothing published for a while, and at
 * once if a client then comes that would start another installation of gpuprimd.
 *
 * It welcomes nobody after it has decided to leave, and a client that is not welcomed tries again. So none that has
 * been welcomed loses its daemon this way. */
#ifndef GPUPRIM_SERVER_TENURE_H
#define GPUPRIM_SERVER_TENURE_H

#include "server/net/listener.h"
#include "server/options.h"
#include "server/residence.h"

#include <sys/stat.h>

struct tenure {
  /* The daemon sets these. */
  const struct options *options;
  struct residence *residence;
  struct listener *listener;
  struct connections *connections;
  const char *program;
  bool wastes_gpu; /* NVIDIA's driver is there, but the program was built without CUDA */
  void (*leave)(void *context, const char *why);
  void *context;

  uv_timer_t timer;
  struct stat program_file;
  uint64_t used_ms;
  bool has_served, gives_way;
  char notice[512];
};

void tenure_start(struct tenure *tenure);

#endif
