/* Numbers in [0, 1) with 192 bits, for the few results that a pair of floats cannot give. They wrap. */
#ifndef GPUPRIM_KERNELS_ARITHMETIC_MATHS_FRACTIONS_H
#define GPUPRIM_KERNELS_ARITHMETIC_MATHS_FRACTIONS_H

struct long_fraction {
  u64 high, middle, low;
};

ARITHMETIC struct long_fraction fraction_of_words(u64 high, u64 middle, u64 low) {
  const struct long_fraction fraction = {high, middle, low};
  return fraction;
}

/* What lies after the point, of an x of at least 1/4. */
ARITHMETIC struct long_fraction fraction_of(f64 x) {
  return fraction_of_words((u64)((x - C_LIBRARY(floor)(x)) * 0x1p54) << 10, 0, 0);
}

/* x / 2^bits, for 1 to 63 bits. */
ARITHMETIC struct long_fraction fraction_shifted(struct long_fraction x, u32 bits) {
  return fraction_of_words(x.high >> bits, x.high << (64 - bits) | x.middle >> bits,
                           x.middle << (64 - bits) | x.low >> bits);
}

ARITHMETIC struct long_fraction fraction_difference(struct long_fraction x, struct long_fraction y) {
  const u64 middle = x.middle - y.middle, borrowed = x.low < y.low;
  return fraction_of_words(x.high - y.high - (x.middle < y.middle) - (middle < borrowed), middle - borrowed,
                           x.low - y.low);
}

ARITHMETIC struct long_fraction fraction_multiple(struct long_fraction x, u64 times) {
  const u64 carried = high_product(x.low, times), middle = x.middle * times + carried;
  return fraction_of_words(x.high * times + high_product(x.middle, times) + (middle < carried), middle, x.low * times);
}

/* x - y z, to within five of the last place. */
ARITHMETIC struct long_fraction fraction_less_product(struct long_fraction x, struct long_fraction y,
                                                      struct long_fraction z) {
  x = fraction_difference(
      x, fraction_of_words(high_product(y.high, z.high), y.high * z.high, high_product(y.high, z.low)));
  x = fraction_difference(x, fraction_of_words(0, high_product(y.high, z.middle), y.high * z.middle));
  x = fraction_difference(x, fraction_of_words(0, high_product(y.middle, z.high), y.middle * z.high));
  x = fraction_difference(x, fraction_of_words(0, 0, high_product(y.middle, z.middle)));
  return fraction_difference(x, fraction_of_words(0, 0, high_product(y.low, z.high)));
}

#endif
