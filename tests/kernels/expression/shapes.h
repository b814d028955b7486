/* The shapes that expressions are tried on, and how much work the tests do. */
#ifndef GPUPRIM_TESTS_KERNELS_EXPRESSION_SHAPES_H
#define GPUPRIM_TESTS_KERNELS_EXPRESSION_SHAPES_H

#include "tests/kernels/expression/programs.h"

struct shape {
  uint32_t rank, axes;
  uint64_t extents[GPUPRIM_MAX_RANK];
};

/* The product of the extents that `axes` has bits for. */
static inline uint64_t shape_count(const struct shape *shape, uint32_t axes) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < shape->rank; axis++)
    count *= axes >> axis & 1 ? shape->extents[axis] : 1;
  return count;
}

/* Where the lines lie among the axes. */
enum arrangement { AS_ROWS, AS_COLUMNS, IN_THE_MIDDLE, SCATTERED, ARRANGEMENTS };

/* About so many lines of about that length: only SCATTERED changes the length, and AS_ROWS and AS_COLUMNS nothing. In a
 * form with no lines they only shape the array. */
struct shape arranged(enum form form, enum arrangement arrangement, uint64_t lines, uint64_t length, uint64_t *dice);

/* Of any rank, with up to about `most` elements, and now and then none. */
struct shape random_shape_for(enum form form, uint64_t most, uint64_t *dice);

/* $GPUPRIM_TEST_SCALE applied to a number of trials, of which a real GPU gets more, and to a number of elements. */
uint64_t scaled_trials(uint64_t count);
uint64_t scaled_elements(uint64_t count);

/* Whether the seed is to be run: $GPUPRIM_TEST_SEED, if it is set, picks one. */
bool is_wanted(uint64_t seed);

#endif
