/* Sums of floats that do not depend on the order of their terms, for C and CUDA alike.
 *
 * A sum's `top` is the greatest exponent field of its finite terms as doubles. Each term is cut towards zero to a whole
 * number of units of 2^-94 times that power of two. Those are added as integers, and the total is rounded once. So
 * fewer than 2^31 terms lose less than 2^-63 of the greatest, and mostly nothing.
 *
 * If some greater top cuts nothing off any term, it gives the same result. That lets the GPU guess one for all sums. */
#ifndef GPUPRIM_KERNELS_GROUP_SUMS_H
#define GPUPRIM_KERNELS_GROUP_SUMS_H

#include "kernels/arithmetic/elements.h"

enum {
  FRACTION_BITS = 52,
  EXPONENT_BIAS = 1023,
  SPECIAL_EXPONENT = 0x7ff,
  TERM_BITS = 95,
  SPARE_BITS = TERM_BITS - FRACTION_BITS - 1, /* below the last bit of a term whose exponent is the top */
  LOW_BITS = 32,
};

/* The terms that are not finite leave only these bits. A NaN has both. */
enum { PLUS_INFINITY = 1, MINUS_INFINITY = 2 };

/* So many units: high * 2^LOW_BITS + low. */
struct term {
  i64 high;
  u32 low;
};

/* Subnormal numbers have the scale of the least normal ones. */
ELEMENT_RULE u32 exponent_of(f64 x) {
  const u32 field = (u32)(f64_bits(x) >> FRACTION_BITS) & SPECIAL_EXPONENT;
  return field ? field : 1;
}

ELEMENT_RULE u32 top_of(f64 x) { return exponent_of(x) == SPECIAL_EXPONENT ? 0 : exponent_of(x); }

/* Of a number that is not finite. */
ELEMENT_RULE u32 specials_of(f64 x) { return (x < 0 ? 0 : PLUS_INFINITY) | (x > 0 ? 0 : MINUS_INFINITY); }

ELEMENT_RULE u64 significand_of(f64 x) {
  const u64 one = 1ULL << FRACTION_BITS, magnitude = f64_bits(x) << 1 >> 1;
  return magnitude < one ? magnitude : (magnitude & (one - 1)) | one;
}

/* Of a finite number. One above the top gives 0. */
ELEMENT_RULE struct term term_of(f64 x, u32 top) {
  const u32 drop = top - exponent_of(x);
  const unsigned __int128 units = drop < TERM_BITS ? (unsigned __int128)significand_of(x) << SPARE_BITS >> drop : 0;
  const __int128 whole = (i64)f64_bits(x) < 0 ? -(__int128)units : (__int128)units;
  const struct term term = {(i64)(whole >> LOW_BITS), (u32)whole};
  return term;
}

/* Whether that term is all of the number. */
ELEMENT_RULE bool is_whole_term(f64 x, u32 top) {
  const u32 drop = top - exponent_of(x);
  return drop <= SPARE_BITS || x == 0 || (drop < TERM_BITS && !(significand_of(x) << (64 + SPARE_BITS - drop)));
}

/* What an addition to a signed word carries out of it: -1, 0 or 1. */
ELEMENT_RULE i32 carry_of(u64 before, i64 added) {
  const u64 after = before + (u64)added;
  return (i64)((before ^ after) & ((u64)added ^ after)) >= 0 ? 0 : added < 0 ? -1 : 1;
}

ELEMENT_RULE u32 leading_zeros(u64 bits) {
#ifdef __CUDA_ARCH__
  return (u32)__clzll((i64)bits);
#else
  return (u32)__builtin_clzll(bits);
#endif
}

/* With `to_odd`, any narrower float rounds from the result as it would from the total. */
ELEMENT_RULE f64 rounded_total(__int128 total, u32 top, u32 specials, bool to_odd) {
  if (specials) {
    const u64 infinity = (u64)SPECIAL_EXPONENT << FRACTION_BITS;
    return f64_from_bits(infinity | (specials == PLUS_INFINITY ? 0 : 1ULL << (specials == MINUS_INFINITY ? 63 : 51)));
  }
  if (!total)
    return 0;
  unsigned __int128 size = total < 0 ? -(unsigned __int128)total : (unsigned __int128)total;
  const u32 zeros = size >> 64 ? leading_zeros((u64)(size >> 64)) : 64 + leading_zeros((u64)size);
  size <<= zeros;
  const u64 lost = (1 << (63 - FRACTION_BITS)) - 1;
  u64 head = (u64)(size >> 64) | ((u64)size != 0);
  if (to_odd && head & lost)
    head = (head & ~lost) | (lost + 1);
  /* A total is a multiple of the least double, so one that is subnormal does not round again. */
  const f64 number = C_LIBRARY(ldexp)((f64)head, (int)top - EXPONENT_BIAS - (TERM_BITS - 1) + 64 - (int)zeros);
  return total < 0 ? -number : number;
}

#endif
