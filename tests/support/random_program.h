/* Seeded random programs over several streams, with every result checked against running the requests one by one. It
 * asserts nothing and needs no Criterion, so any process or thread can use it. */
#ifndef GPUPRIM_TESTS_SUPPORT_RANDOM_PROGRAM_H
#define GPUPRIM_TESTS_SUPPORT_RANDOM_PROGRAM_H

#include <gpuprim/gpuprim.h>

struct random_program {
  uint64_t seed;
  unsigned steps;
  uint32_t most_elements; /* of a few buffers; the others are small */
};

/* False, with the cause on stderr, if a call fails or a result is wrong. Otherwise it leaves nothing behind. */
bool random_program_runs_right(gpuprim *gpu, struct random_program program);

#endif
