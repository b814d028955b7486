/* Problems in this process's memory. */
#include "examples/suite/values.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t value_bytes(const struct value *value) { return value->count * gpuprim_type_size(value->type); }

void *value_allocate(const struct value *value) {
  void *memory = calloc(value->count, gpuprim_type_size(value->type));
  if (!memory)
    err(1, "an array of %zu bytes", value_bytes(value));
  return memory;
}

void add_integer(struct problem *problem, long number) {
  problem->values[problem->count++] = (struct value){GPUPRIM_I64, .initial.n = number};
}

void add_real(struct problem *problem, double number) {
  problem->values[problem->count++] = (struct value){GPUPRIM_F64, .initial.f = number};
}

void *add_output(struct problem *problem, gpuprim_type type, long count) {
  struct value *value = &problem->values[problem->count++];
  *value = (struct value){type, (size_t)count, .written = true};
  return value->initial.p = value_allocate(value);
}

void *add_updated(struct problem *problem, gpuprim_type type, long count) {
  void *data = add_output(problem, type, count);
  uint64_t state = problem->count * UINT64_C(0x9e3779b97f4a7c15);
  for (long i = 0; i < count; i++) {
    state = state * UINT64_C(6364136223846793005) + 1; /* whose high bits are good */
    if (type == GPUPRIM_F64)
      ((double *)data)[i] = (double)(int64_t)state * 0x1p-63;
    else if (type == GPUPRIM_F32)
      ((float *)data)[i] = (float)(int64_t)state * 0x1p-63F;
    else
      ((uint32_t *)data)[i] = (uint32_t)(state >> 32);
  }
  return data;
}

void *add_input(struct problem *problem, gpuprim_type type, long count) {
  void *data = add_updated(problem, type, count);
  problem->values[problem->count - 1].written = false;
  return data;
}

void problem_make(struct problem *problem, enum suite_id id, const long *extents) {
  *problem = (struct problem){.id = id};
  exercises[id].describe(problem, extents);
}

void problem_slots(const struct problem *problem, union slot *slots) {
  for (size_t i = 0; i < problem->count; i++)
    slots[i] = problem->values[i].written ? (union slot){.p = problem->values[i].expected} : problem->values[i].initial;
}

void problem_solve(struct problem *problem) {
  for (struct value *value = problem->values; value < problem->values + problem->count; value++)
    if (value->written)
      value->expected = memcpy(value_allocate(value), value->initial.p, value_bytes(value));
  union slot slots[SUITE_MOST_VALUES];
  problem_slots(problem, slots);
  run_serially(problem->id, slots);
}

void problem_free(struct problem *problem) {
  for (struct value *value = problem->values; value < problem->values + problem->count; value++)
    if (value->count) {
      free(value->initial.p);
      free(value->expected);
    }
  problem->count = 0;
}

static double element(gpuprim_type type, const void *data, size_t index) {
  switch (type) {
  case GPUPRIM_F32:
    return ((const float *)data)[index];
  case GPUPRIM_F64:
    return ((const double *)data)[index];
  case GPUPRIM_I64:
    return (double)((const int64_t *)data)[index];
  default:
    return ((const int32_t *)data)[index];
  }
}

bool problem_agrees(const struct problem *problem, size_t index, const void *got, bool exact, char *message,
                    size_t message_size) {
  const struct value *value = &problem->values[index];
  if (!memcmp(got, value->expected, value_bytes(value)))
    return true;
  const size_t size = gpuprim_type_size(value->type);
  const bool rounds = !exact && gpuprim_type_class(value->type) == GPUPRIM_FLOATING;
  const double tolerance = value->type == GPUPRIM_F32 ? 1e-4 : 1e-9;
  for (size_t i = 0; i < value->count; i++) {
    const double theirs = element(value->type, got, i), right = element(value->type, value->expected, i);
    if (rounds ? !(fabs(theirs - right) <= tolerance * (1 + fabs(right)))
               : memcmp((const char *)got + i * size, (const char *)value->expected + i * size, size) != 0) {
      snprintf(message, message_size, "element %zu of argument %zu is %.17g, and %.17g in the serial build", i, index,
               theirs, right);
      return false;
    }
  }
  return true;
}
