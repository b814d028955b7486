/* Random kernels that have no race and leave nothing to C's whim, so that their serial build is an oracle.
 *
 * A few may stray outside their arrays. The oracle's text spells out what that means: a read gives 0, a store does
 * nothing, and the request fails. So they also show whether a check was dropped that was needed. */
#ifndef GPUPRIM_TESTS_KERNELS_LANG_RANDOM_PROGRAM_H
#define GPUPRIM_TESTS_KERNELS_LANG_RANDOM_PROGRAM_H

#include <gpuprim/gpuprim.h>

enum { PROGRAM_SCALARS = 3, PROGRAM_MOST_ARRAYS = 12 };

struct program {
  char *source;
  /* Serial C that defines `bool oracle(void **arrays)`, which returns whether an index was out of range. */
  char *oracle;
  int scalars[PROGRAM_SCALARS]; /* the first parameters; the arrays follow */
  size_t array_count;
  struct {
    gpuprim_type type;
    size_t count;
  } arrays[PROGRAM_MOST_ARRAYS];
  gpuprim_launch_options options;
  bool fetches; /* it may use the values of atomics, and so can ask for no determinism */
};

/* The same arguments give the same program everywhere. */
void program_make(struct program *program, uint64_t seed, bool may_fetch);
void program_free(struct program *program);

uint64_t random_next(uint64_t *state);

#endif
