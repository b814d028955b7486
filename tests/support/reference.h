/* Scans by their definition, one element at a time. It shares no code with the product. */
#ifndef GPUPRIM_TESTS_SUPPORT_REFERENCE_H
#define GPUPRIM_TESTS_SUPPORT_REFERENCE_H

#include <gpuprim/types.h>
#include <stdbool.h>

struct reference_scan {
  gpuprim_type in_type, out_type;
  gpuprim_op op;
  bool exclusive;
  gpuprim_scalar init; /* absent, or one that fits the accumulator */
};

/* `out` may be `in`. */
void reference_scan(const struct reference_scan *scan, const void *in, void *out, size_t count);

/* An element's value: signed or unsigned (bool too) or floating, as its type is. */
gpuprim_scalar reference_load(gpuprim_type type, const void *array, size_t index);

/* Converts as a scan converts its inputs. */
void reference_store(gpuprim_type type, void *array, size_t index, gpuprim_scalar value);

/* The first index at which the bits differ, or `count`. All NaNs count as one value. */
size_t reference_first_difference(gpuprim_type type, const void *first, const void *second, size_t count);

#endif
