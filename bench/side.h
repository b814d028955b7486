/* What a member of a crowd does, through gpuprim or in a CUDA context of its own. */
#ifndef GPUPRIM_BENCH_SIDE_H
#define GPUPRIM_BENCH_SIDE_H

#include "bench/crowd.h"

enum { MOST_GROUPS = 4, GROUP_JOBS = 64 };

struct array {
  gpuprim_view view; /* without a buffer on the peer's side */
  char *address;     /* on the peer's side */
};

struct job {
  struct array in, out;
  gpuprim_op op;
};

struct side {
  const char *name;
  double tolerance; /* for check_equal */
  void (*open)(const struct order *order);
  void (*close)(const struct job *jobs, size_t count);

  /* These wait. */
  struct array (*allocate)(gpuprim_type type, uint64_t count);
  void (*write)(const void *from, const struct array *to, uint64_t first, uint64_t count);
  void (*read)(const struct array *from, uint64_t first, uint64_t count, void *to);

  /* These do not. A pipeline numbers the positive inputs from 1, and gives the others 0. */
  void (*scan)(const struct job *job);
  void (*pipeline)(const struct job *job);
  void (*triad)(const struct job *job); /* out = a + 3b, for the two halves of its input */
  void (*mark)(unsigned group);

  void (*wait_for_mark)(unsigned group);
  void (*wait)(void);
};

extern const struct side our_side, peer_side, tuned_side;

void peer_side_start(enum crowd crowd); /* makes the context */

#endif
