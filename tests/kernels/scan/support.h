/* Runs a described scan through the public API, and makes data that tells a right scan from a wrong one. */
#ifndef GPUPRIM_TESTS_KERNELS_SCAN_SUPPORT_H
#define GPUPRIM_TESTS_KERNELS_SCAN_SUPPORT_H

#include "tests/support/daemon.h"
#include "tests/support/reference.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

struct placement {
  gpuprim_memory memory;
  size_t offset;
};

struct description {
  struct reference_scan scan;
  size_t count;
  gpuprim_determinism determinism;
  bool in_place;                   /* then `in` is not used */
  struct placement in, out, sides; /* the last is of every other array */
  /* With a length in a buffer, `count` is what that comes to, and the views reach `spare` elements further. */
  struct reference_array length;
  size_t spare;
  uint64_t seed; /* for messages */
};

/* The test's connection, and the `.init` and `.fini` of a suite that uses it. */
extern gpuprim *gpu;
void scan_connect(void);
void scan_disconnect(void);

/* $GPUPRIM_TEST_SCALE, or 1: how much work the random tests do. */
double test_scale(void);

/* Zeros, for free(). */
void *new_array(gpuprim_type type, size_t count);

gpuprim_function *new_function(const char *source);

size_t output_count(const struct description *description);

/* Returns the output, for free(). Asserts that the inputs, and the sentinels round the output, are as they were. */
void *run_scan(const struct description *description, const void *input);

/* Bit for bit. A failure gives the description and the first wrong index. */
void assert_same(const struct description *description, const void *actual, const void *expected);
void assert_scan_gives(const struct description *description, const void *input, const void *expected);
void assert_scan_follows_definition(const struct description *description, const void *input);

bool op_fits(gpuprim_op op, gpuprim_type out_type);
uint64_t random_next(uint64_t *state);
static inline size_t below(uint64_t *state, size_t bound) { return random_next(state) % bound; }
static inline bool one_in(uint64_t *state, size_t chances) { return below(state, chances) == 0; }
static inline bool is_float(gpuprim_type type) { return gpuprim_type_class(type) == GPUPRIM_FLOATING; }

/* One that fits the description's accumulator. */
gpuprim_scalar random_init(const struct description *description, uint64_t *state);

/* The seed picks all that is not given here. */
struct description random_description(uint64_t seed, gpuprim_type in_type, gpuprim_type out_type, gpuprim_op op,
                                      size_t count);

/* For free(). Where the description leaves the order open, every order gives the same result on it. */
void *random_input(const struct description *description);

#endif
