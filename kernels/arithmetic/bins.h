/* Finds an element's bin in a histogram, for C and CUDA alike. Every comparison is exact, and is made in doubles
 * wherever that gives the same answer. The functions return `bins` for a value that is in none. */
#ifndef GPUPRIM_KERNELS_ARITHMETIC_BINS_H
#define GPUPRIM_KERNELS_ARITHMETIC_BINS_H

#include "kernels/arithmetic/exact.h"

enum binning {                /* a table in scratch memory holds each edge as */
               BY_INTEGER,    /* */
               BY_RANGE,      /* */
               BY_EDGES,      /* a double, rounded so that no element changes its side */
               BY_WIDE_RANGE, /* a struct exact */
               BY_WIDE_EDGES, /* a struct exact */
};

/* Edge i is low + i * step, as in NumPy's linspace. A step is several times the rounding error of an edge. */
struct even_bins {
  double low, high, step, per_unit;
};

/* What BY_WIDE_RANGE needs beside that. With `whole`, edge i is first + i * (quotient + remainder / bins). */
struct wide_range {
  struct exact low, high;
  __int128 first;
  uint64_t quotient, remainder;
  bool whole;
};

/* In doubles. */
ELEMENT_RULE uint64_t table_size(enum binning binning, uint64_t bins) {
  return (bins + 1) * (binning == BY_EDGES ? 1 : binning == BY_WIDE_RANGE || binning == BY_WIDE_EDGES ? 2 : 0);
}

/* Puts one of the client's edges in the table. Returns whether it is in order with the next. */
ELEMENT_RULE bool take_edge(enum binning binning, const struct column *edges, uint64_t index, void *table) {
  const bool last = index + 1 == edges->count;
  const struct exact edge = exact_of(edges->format, column_get(edges, index));
  if (binning == BY_WIDE_EDGES)
    ((struct exact *)table)[index] = edge;
  else
    ((double *)table)[index] = exact_rounded(edge, !last);
  return last || exact_at_most(edge, exact_of(edges->format, column_get(edges, index + 1)));
}

/* A fraction is rounded, but never to an integer. */
ELEMENT_RULE struct exact wide_range_edge(const struct even_bins *even, const struct wide_range *range, uint64_t bins,
                                          uint64_t index) {
  if (index == 0 || index == bins)
    return index ? range->high : range->low;
  if (!range->whole)
    return exact_sum((double)index * even->step + even->low, 0);
  const uint64_t parts = index * range->remainder;
  const __int128 integer = range->first + (__int128)index * range->quotient + parts / bins;
  const struct exact floor =
      exact_sum((double)(int64_t)(integer >> FINE_BITS) * FINE_VALUES, (double)((uint64_t)integer % FINE_VALUES));
  return exact_sum(floor.nearest, floor.rest + (double)(parts % bins) / (double)bins);
}

ELEMENT_RULE uint32_t integer_bin(struct format format, uint32_t bins, uint64_t bits) {
  const uint64_t number = canonical(format, bits);
  return number < bins && !is_negative_integer(format, number) ? (uint32_t)number : bins;
}

ELEMENT_RULE uint32_t even_bin(const struct even_bins *even, uint32_t bins, double value) {
  /* The sum rounds to the nearest edge's number, and has that in its low bits. Only that edge is in doubt. */
  union {
    double number;
    uint64_t bits;
  } nearest = {(value - even->low) * even->per_unit + 0x1p52};
  const bool below = value < (nearest.number - 0x1p52) * even->step + even->low;
  const uint32_t bin = (uint32_t)nearest.bits - below;
  return !(value >= even->low && value <= even->high) ? bins : bin < bins ? bin : bins - 1;
}

ELEMENT_RULE uint32_t wide_even_bin(const struct exact *edges, double per_unit, uint32_t bins, struct exact value) {
  if (!exact_at_most(edges[0], value) || !exact_at_most(value, edges[bins]))
    return bins;
  const double place = ((value.nearest - edges[0].nearest) + (value.rest - edges[0].rest)) * per_unit + 0.5;
  const uint32_t nearest = place < bins ? (uint32_t)place : bins;
  return nearest - (nearest == bins || !exact_at_most(edges[nearest], value));
}

ELEMENT_RULE struct even_bins as_if_even(const double *edges, uint32_t bins) {
  const struct even_bins even = {edges[0], edges[bins], 0, bins / (edges[bins] - edges[0])};
  return even;
}

/* Most edges are even but for their rounding, so the bin that that would give is tried before a search. */
ELEMENT_RULE uint32_t bin_between(const double *edges, const struct even_bins *even, uint32_t bins, double value) {
  if (!(value >= even->low && value <= even->high))
    return bins;
  const uint32_t likely = (uint32_t)f64_bits((value - even->low) * even->per_unit - 0.5 + 0x1.8p52);
  if (likely < bins && edges[likely] <= value && value < edges[likely + 1])
    return likely;
  uint32_t low = 0;
  for (uint32_t end = bins; end - low > 1;) {
    const uint32_t middle = low + (end - low) / 2;
    if (edges[middle] <= value)
      low = middle;
    else
      end = middle;
  }
  return low;
}

ELEMENT_RULE uint32_t wide_bin_between(const struct exact *edges, uint32_t bins, struct exact value) {
  if (!exact_at_most(edges[0], value) || !exact_at_most(value, edges[bins]))
    return bins;
  uint32_t low = 0;
  for (uint32_t end = bins; end - low > 1;) {
    const uint32_t middle = low + (end - low) / 2;
    if (exact_at_most(edges[middle], value))
      low = middle;
    else
      end = middle;
  }
  return low;
}

#endif
