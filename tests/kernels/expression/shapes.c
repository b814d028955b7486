#include "tests/kernels/expression/shapes.h"

#include "tests/kernels/scan/support.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { GPU_EFFORT = 5 };

uint64_t scaled_trials(uint64_t count) {
  const double scale = test_scale();
  return (uint64_t)ceil((double)count * scale * (testing_on_gpu() && scale >= 1 ? GPU_EFFORT : 1));
}

uint64_t scaled_elements(uint64_t count) { return (uint64_t)ceil((double)count * MIN(test_scale(), 1)); }

bool is_wanted(uint64_t seed) {
  const char *wanted = getenv("GPUPRIM_TEST_SEED");
  return !wanted || !*wanted || strtoull(wanted, NULL, 10) == seed;
}

/* From 1 to `most`, evenly on a logarithmic scale, and often at or beside a power of two. */
static uint64_t random_extent(uint64_t most, uint64_t *dice) {
  const uint64_t extent = (uint64_t)pow((double)most + 1, (double)below(dice, 1000) / 1000);
  const uint64_t power = (uint64_t)1 << (63 - __builtin_clzll(extent));
  const uint64_t chosen = one_in(dice, 2) ? extent : one_in(dice, 2) ? power : power + below(dice, 3) - 1;
  return MAX(1, MIN(chosen, most));
}

static struct shape for_form(enum form form, struct shape shape) {
  shape.axes = has_lines(form) ? shape.axes : 0;
  return shape;
}

struct shape arranged(enum form form, enum arrangement arrangement, uint64_t lines, uint64_t length, uint64_t *dice) {
  const uint64_t inner = random_extent(lines, dice), part = random_extent(length, dice);
  const struct shape shapes[] = {
      [AS_ROWS] = {2, 2, {lines, length}},
      [AS_COLUMNS] = {2, 1, {length, lines}},
      [IN_THE_MIDDLE] = {3, 2, {lines / inner, length, inner}},
      [SCATTERED] = one_in(dice, 2) ? (struct shape){3, 5, {length / part, lines, part}}
                                    : (struct shape){4, 5, {length / part, lines / inner, part, inner}},
  };
  return for_form(form, shapes[arrangement]);
}

struct shape random_shape_for(enum form form, uint64_t most, uint64_t *dice) {
  struct shape shape = {0};
  shape.rank = (uint32_t)(one_in(dice, 4) ? below(dice, GPUPRIM_MAX_RANK + 1) : 1 + below(dice, 3));
  most = one_in(dice, 2) ? most : random_extent(most, dice);
  for (uint32_t axis = 0; axis < shape.rank; axis++) {
    const uint64_t extent = axis + 1 == shape.rank ? most - below(dice, most / 2 + 1)
                                                   : random_extent(shape.rank > 4 ? MIN(most, 5) : most, dice);
    const size_t other = below(dice, axis + 1);
    shape.extents[axis] = shape.extents[other];
    shape.extents[other] = extent;
    most /= MAX(extent, 1);
  }
  if (shape.rank && one_in(dice, 25))
    shape.extents[below(dice, shape.rank)] = 0;
  const size_t all = ((size_t)1 << shape.rank) - 1;
  shape.axes = (uint32_t)(all && !one_in(dice, 20) ? 1 + below(dice, all) : 0);
  return for_form(form, shape);
}
