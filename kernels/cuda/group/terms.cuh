// Quick ways to the terms of kernels/group/sums.h.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_TERMS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_TERMS_CUH

#include "kernels/cuda/group/rows.cuh"

namespace {

// A sum is roomy if the sizes of its high words add up to less than 2^63, so that its atomics need return nothing. In
// device memory 2^25 of those take 412 us on an H200, and not 575. Each thread keeps to an even share of a budget that
// leaves a bit for its own rounding, or the pass has missed.
constexpr u32 BUDGET_BITS = 62;

INLINED u32 threads_that_meet(bool in_table) { return in_table ? u32(grid_threads()) : u32(GROUP_THREADS); }
INLINED f32 own_budget(bool in_table) { return f32(1ULL << BUDGET_BITS) / f32(threads_that_meet(in_table)); }

// What takes a number to the high word of its term, or 0 if the type has no such power of two.
template <class F> INLINED F scale_for(u32 top) {
  constexpr u32 BIAS = sizeof(F) == 8 ? EXPONENT_BIAS : 127;
  const u32 wanted = BIAS + EXPONENT_BIAS + TERM_BITS - 1 - LOW_BITS - top, field = wanted <= 2 * BIAS ? wanted : 0;
  return sizeof(F) == 8 ? F(f64_from_bits(u64(field) << FRACTION_BITS)) : F(f32_from_bits(field << 23));
}

// Scaled, an f64 from 2^20 to 2^63 is its term, with the low word after the point.
INLINED bool is_plain(f64 x, u32 top) {
  const f64 size = fabs(x * scale_for<f64>(top));
  return (size < 0x1p63) & ((size >= 0x1p20) | (x == 0));
}

// It is nonsense for any other.
INLINED term plain_term(f64 x, u32 top) {
  const f64 scaled = x * scale_for<f64>(top), whole = floor(scaled);
  return {i64(whole), u32(f64_bits(scaled - whole + 0x1p20))};
}

struct Rare {
  i64 high;
  u32 low;
  u8 specials;
  bool is_cut;
};

inline __noinline__ __device__ Rare rare_term(f64 x, u32 top) {
  if (exponent_of(x) == SPECIAL_EXPONENT)
    return {0, 0, u8(specials_of(x)), false};
  const term term = term_of(x, top);
  return {term.high, term.low, 0, !is_whole_term(x, top)};
}

} // namespace

#endif
