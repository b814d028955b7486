/* One use of a program: random operands that the test holds twice, in buffers and as what those should hold. A seed
 * decides all of it, and a failure prints the seed and the request. */
#ifndef GPUPRIM_TESTS_KERNELS_EXPRESSION_TRIAL_H
#define GPUPRIM_TESTS_KERNELS_EXPRESSION_TRIAL_H

#include "tests/kernels/expression/shapes.h"

/* An operand, and all of its buffer. An index has neither a buffer nor a copy. */
struct held {
  gpuprim_operand operand;
  char *expected;
  uint64_t count;
  bool is_borrowed; /* another owns the buffer */
  bool on_host, is_new;
};

struct trial_options {
  gpuprim *gpu;
  gpuprim_stream *stream;
  bool is_tidy;  /* all operands are contiguous and aligned, on the device, and there is no length */
  bool is_whole; /* there is no length, and it does not fail for want of room */
  bool sweeps;   /* the first two inputs run through all pairs of edges, and others are edges too */
  /* Inputs are that trial's outputs, where they fit. It has the same shape, and is checked after both were sent. */
  const struct trial *after;
};

struct trial {
  struct trial_options options;
  struct program program;
  struct shape shape;
  uint64_t seed, dice;
  struct held inputs[GPUPRIM_MAX_INPUTS], outputs[GPUPRIM_MAX_OUTPUTS], length;
  gpuprim_scalar scalars[GPUPRIM_MAX_SCALARS];
  uint64_t scalar_elements[GPUPRIM_MAX_SCALARS];
  int64_t given_length;
  gpuprim_status failure; /* the expected one; its outputs may then hold anything */
};

/* Uploads the operands, and works out what they should hold afterwards. */
struct trial *trial_make(const struct program *program, struct shape shape, uint64_t seed,
                         struct trial_options options);

/* It waits if it is asked to, or if the request should fail. */
void trial_send(const struct trial *trial, bool waits);

/* Compares all buffers whole. A test goes on after a wrong result, but not after several. */
void trial_check(const struct trial *trial);
void trial_free(struct trial *trial);

/* All four, unless the seed is not wanted. */
void trial_run(const struct program *program, struct shape shape, uint64_t seed, struct trial_options options);

/* definition.c: applies the steps to the `expected` copies, and sets `failure`. */
void trial_expect(struct trial *trial);

/* report.c: the request in words, and where a buffer differs from what is expected. For free(). */
char *trial_describe(const struct trial *trial);
char *held_difference(const struct held *held, const char *actual);

/* Asserts that a call for the trial has succeeded. */
void trial_assert_ok(const struct trial *trial, gpuprim_status status);

/* The stride with which an operand is broadcast along an axis of the trial. */
static inline int64_t stride_along(const gpuprim_operand *operand, const struct shape *shape, uint32_t axis) {
  const uint32_t missing = shape->rank - operand->rank;
  return axis < missing || operand->shape[axis - missing] == 1 ? 0 : operand->strides[axis - missing];
}

#endif
