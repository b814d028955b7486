/* Random operands, in arrays that a test holds twice, and where their elements lie by the definition. */
#ifndef GPUPRIM_TESTS_KERNELS_STRIDED_OPERANDS_H
#define GPUPRIM_TESTS_KERNELS_STRIDED_OPERANDS_H

#include "tests/kernels/primitives/arrays.h"
#include "tests/support/clients.h"

/* From `first` on, `least` seeds and then `scaled` more times the test scale. */
#define EACH_SEED(first, least, scaled)                                                                                \
  for (uint64_t seed = (first); seed_dice(seed), seed < (first) + (least) + (uint64_t)((scaled)*test_scale()); seed++)

struct shape {
  uint32_t rank;
  uint64_t extents[GPUPRIM_MAX_RANK];
};

struct strided {
  gpuprim_operand operand;
  struct twin twin;
};

/* Of at most `most` elements. */
struct shape random_shape(uint64_t most);

/* Its axes lie in any order, in either direction, with gaps. An input's may also repeat, or overlap like windows. */
struct strided random_operand(gpuprim_type type, struct shape shape, bool is_output);

uint64_t count_of(gpuprim_operand operand);

/* The element with that row-major index, in `twin.expected`. */
char *element_at(struct strided array, uint64_t index);

/* The elements in row-major order, for free(). */
void *packed(struct strided array);

/* Expects the first `count` elements to be these. */
void expect_packed(struct strided array, const void *elements, uint64_t count);

#endif
