/* What a join is on either back end, for C and CUDA alike.
 *
 * The side with fewer keys goes into a table. Every key of either side then gets a *leader*: the index of one key of
 * that side which equals it, or NO_LEADER. The right indices are grouped by leader, in their order, and each left key
 * is paired with its leader's group. Which of equal keys leads does not show in the result. */
#ifndef GPUPRIM_KERNELS_JOIN_H
#define GPUPRIM_KERNELS_JOIN_H

#include "kernels/arithmetic/elements.h"

#include <gpuprim/join_kinds.h>

#define NO_LEADER 0xffffffffU

#ifdef __CUDA_ARCH__
#define KEEP_ROLLED _Pragma("unroll 1") /* or the loop takes the registers of every kernel that has it */
#else
#define KEEP_ROLLED
#endif

/* The keys of one side. */
struct join_keys {
  const void *elements;
  struct format format;
  uint32_t width;
};

/* Where a leader's right indices lie among the grouped ones. */
struct __attribute__((aligned(8))) join_group {
  uint32_t first, end;
};

ELEMENT_RULE bool gives_pairs(gpuprim_join_kind how) { return how == GPUPRIM_INNER_JOIN || how == GPUPRIM_LEFT_JOIN; }

/* For a left key that equals so many on the right. */
ELEMENT_RULE uint32_t results_for(gpuprim_join_kind how, uint32_t matches) {
  return how == GPUPRIM_INNER_JOIN  ? matches
         : how == GPUPRIM_LEFT_JOIN ? matches + !matches
                                    : (how == GPUPRIM_ANTI_JOIN) == !matches;
}

ELEMENT_RULE uint64_t stirred(uint64_t word, uint64_t seed) {
  word = (word ^ seed) * 0x9e3779b97f4a7c15;
  word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
  word = (word ^ word >> 29) * 0x9e3779b97f4a7c15;
  return word ^ word >> 32;
}

ELEMENT_RULE uint64_t key_element(struct join_keys keys, uint64_t index, uint32_t element) {
  return sort_key(keys.format, load_bits(keys.elements, keys.format.size, index * keys.width + element), false);
}

/* Equal keys have one word. Other keys have another if they are one element wide, and else most likely. */
ELEMENT_RULE uint64_t key_word_from(uint64_t first_bits, struct join_keys keys, uint64_t index, uint64_t seed) {
  uint64_t word = sort_key(keys.format, first_bits, false);
  KEEP_ROLLED
  for (uint32_t element = 1; element < keys.width; element++)
    word = stirred(word, seed) + key_element(keys, index, element);
  return word;
}

ELEMENT_RULE uint64_t key_word(struct join_keys keys, uint64_t index, uint64_t seed) {
  return key_word_from(load_bits(keys.elements, keys.format.size, index * keys.width), keys, index, seed);
}

ELEMENT_RULE bool keys_equal(struct join_keys one, uint64_t index, struct join_keys other, uint64_t other_index) {
  KEEP_ROLLED
  for (uint32_t element = 0; element < one.width; element++)
    if (key_element(one, index, element) != key_element(other, other_index, element))
      return false;
  return true;
}

#endif
