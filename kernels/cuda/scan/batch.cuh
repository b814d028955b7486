// The conversions and transforms of the general kernels. They work on several elements, so that a branch on a type
// serves them all.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_BATCH_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_BATCH_CUH

#include "kernels/arithmetic/elements.h"
#include "kernels/cuda/scan/chosen.cuh"
#include "kernels/cuda/scan/general_job.h"

namespace gpuprim {

constexpr int BATCH = 8;

// Each word holds an element in its low bytes. After a conversion its low half is also that element's value type.
template <int COUNT> struct Elements {
  u64 of[COUNT];

  template <class Change> __device__ void change(Change change) {
#pragma unroll
    for (u64 &bits : of)
      bits = change(bits);
  }

  // Extends an integer over its whole word.
  __device__ void wrap(general_type type) {
    const u64 ones = ~0ULL >> (64 - 8 * type.size), sign = type.is_signed ? ones / 2 + 1 : 0;
    change([&](u64 bits) { return ((bits & ones) ^ sign) - sign; });
  }

  // Each element is exact in the widest type of its class: f64, i64 or u64.
  __device__ void widen(general_type from) {
    if (from.type == GPUPRIM_BOOL)
      change([](u64 bits) { return load_bool(u8(bits)); });
    else if (!from.is_floating)
      wrap(from);
    else if (from.type == GPUPRIM_F16)
      change([](u64 bits) { return f64_bits(load_f16(f16(bits))); });
    else if (from.type != GPUPRIM_F64)
      change([&](u64 bits) { return f64_bits(f32_from_bits(u32(bits) << (32 - 8 * from.size))); });
  }

  template <class Convert> __device__ void change_widened(general_type from, Convert convert) {
    if (from.is_floating)
      change([&](u64 bits) { return convert(f64_from_bits(bits)); });
    else if (from.is_signed)
      change([&](u64 bits) { return convert(i64(bits)); });
    else
      change(convert);
  }

  __device__ void narrow(general_type from, general_type to) {
    if (to.type == GPUPRIM_F64) {
      change_widened(from, [](auto x) { return f64_bits(F64::convert(x)); });
    } else if (to.type == GPUPRIM_F32) {
      change_widened(from, [](auto x) { return f32_bits(F32::convert(x)); });
    } else if (to.is_floating) {
      change_widened(from, [](auto x) { return f32_bits(F16::convert(x)); });
      change([&](u64 bits) {
        const f32 x = f32_from_bits(u32(bits));
        return to.type == GPUPRIM_F16 ? round_to_f16(x) : round_to_bf16(x);
      });
    } else if (to.type == GPUPRIM_BOOL) {
      change([&](u64 bits) { return bits << from.is_floating != 0; });
    } else if (!from.is_floating) {
      wrap(to);
    } else if (to.type == GPUPRIM_U64) {
      change([](u64 bits) { return f64_to_u64(f64_from_bits(bits)); });
    } else {
      const i64 highest = i64(~0ULL >> (64 - 8 * to.size + to.is_signed)), lowest = to.is_signed ? ~highest : 0;
      change([&](u64 bits) { return max_i64(lowest, min_i64(highest, f64_to_i64(f64_from_bits(bits)))); });
    }
  }
};

using Batch = Elements<BATCH>;
using Single = Elements<1>; // a call with a whole batch would push its caller's values out of their registers

inline __device__ const general_kind &kind() { return of_block<general_kind>(); }

template <class Some> __device__ __noinline__ Some convert_apart(general_type from, general_type to, Some x) {
  x.widen(from);
  x.narrow(from, to);
  return x;
}

template <class Some> __device__ Some convert(general_type from, general_type to, Some x) {
  return from.type == to.type && from.size >= 4 ? x : convert_apart(from, to, x);
}

template <class Some> __device__ Some to_outputs(Some x) {
  return kind().accumulator.type == kind().out.type ? x : convert_apart(kind().accumulator, kind().out, x);
}

// A bool is its own square, negative and magnitude.
inline __device__ __noinline__ Batch transform(Batch x) {
  const gpuprim_transform transform = kind().transform;
  const general_type own = kind().accumulator;
  general_type from = kind().in;
  if (transform == GPUPRIM_NONZERO) {
    x = convert_apart(from, {GPUPRIM_BOOL, 1}, x);
    from = {GPUPRIM_BOOL, 1};
  } else if (transform == GPUPRIM_NAN_TO_ZERO && from.is_floating) {
    const format in = format_of(gpuprim_type(from.type));
    x.change([&](u64 bits) { return (bits & (in.sign - 1)) > in.infinity ? 0 : bits; });
  }
  x = convert(from, own, x);
  const u64 sign = own.is_floating || own.is_signed ? 1ULL << (8 * own.size - 1) : 0;
  if (transform == GPUPRIM_SQUARE && own.type == GPUPRIM_F32)
    x.change([](u64 bits) { return f32_bits(square_f32(f32_from_bits(u32(bits)))); });
  else if (transform == GPUPRIM_SQUARE)
    x.change([&](u64 bits) { return own.is_floating ? f64_bits(square_f64(f64_from_bits(bits))) : square_u64(bits); });
  else if ((transform == GPUPRIM_NEGATE || transform == GPUPRIM_ABS) && own.type != GPUPRIM_BOOL)
    x.change([&](u64 bits) {
      return transform == GPUPRIM_ABS && !(bits & sign) ? bits : own.is_floating ? bits ^ sign : negate_u64(bits);
    });
  if (own.size < 4)
    x.wrap(own);
  return x;
}

inline __device__ Batch from_inputs(Batch x) {
  return kind().transform ? transform(x) : convert(kind().in, kind().accumulator, x);
}

} // namespace gpuprim

#endif
