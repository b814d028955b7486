/* The keys of kernels/arithmetic/elements.h as masks, so that a kernel has no branch on the type. */
#ifndef GPUPRIM_KERNELS_CUDA_SORT_CODING_H
#define GPUPRIM_KERNELS_CUDA_SORT_CODING_H

#include "kernels/arithmetic/elements.h"

struct coding {
  uint64_t most; /* of an element's bits, which makes every true a 1 */
  uint64_t sign, ones, offset;
  uint64_t to_key[2], to_element[2];     /* the bits to flip, by whether the sign's is set */
  uint64_t last, lower_zero, upper_zero; /* keys above the first tie with it, and the second with the third */
};

/* Without `ties`, the zeros differ, and so do the NaNs. */
static inline struct coding coding_of(struct format format, bool descending, bool ties) {
  const bool is_float = format.kind == GPUPRIM_FLOATING;
  struct coding coding = {format.ones, format.sign, format.ones, 0, {0, 0}, {0, 0}, UINT64_MAX, 0, 0};
  coding.most = format.kind == GPUPRIM_LOGICAL ? 1 : format.ones;
  coding.offset = is_float ? format.sign - 1 - format.infinity : 0;
  for (int is_set = 0; is_set < 2; is_set++) {
    const uint64_t bits = is_set ? format.sign : 0;
    coding.to_key[is_set] = ((exact_key(format, bits, descending) + coding.offset) & format.ones) ^ bits;
    coding.to_element[is_set] = element_of(format, (bits - coding.offset) & format.ones, descending) ^ bits;
  }
  if (is_float && ties) {
    coding.last = exact_key(format, format.infinity, false) + 1;
    coding.upper_zero = exact_key(format, 0, false);
    coding.lower_zero = coding.upper_zero - 1;
  }
  return coding;
}

#endif
