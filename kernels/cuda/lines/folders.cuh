// How the kernels of this folder read, combine and write. A folder serves all types of one size and class.
//
// `lift` gives a stored element's Value, and `at` makes a total T of one value and its place. `combine` takes the
// earlier total first. `nothing` changes no total on its left.
#ifndef GPUPRIM_KERNELS_CUDA_LINES_FOLDERS_CUH
#define GPUPRIM_KERNELS_CUDA_LINES_FOLDERS_CUH

#include "kernels/arithmetic/elements.h"
#include "kernels/cuda/device/arithmetic.cuh"
#include "kernels/cuda/expression/tile.cuh"
#include "kernels/cuda/lines/task.h"
#include "kernels/cuda/scan/tile.cuh"

namespace gpuprim::lined {

// Of a number below 2^31.
INLINED unsigned quotient(unsigned x, const divisor &by) {
  return (__umulhi(x, unsigned(by.magic >> 32) + 1) + x) >> unsigned(by.shift);
}

template <class T> INLINED T *bytes_after(T *at, i64 bytes) {
  return reinterpret_cast<T *>(const_cast<char *>(reinterpret_cast<const char *>(at)) + bytes);
}

template <class Raw> struct Floats {
  using Stored = Raw;
  using Type = typename Either<sizeof(Raw) == 8, F64, F32>::Type;
  using Value = typename Type::Value;
  static constexpr bool floating = true;

  static INLINED Value value_of(Raw bits, const line_coding &coding) {
    if constexpr (sizeof bits == 2)
      return coding.is_bf16 ? load_bf16(bits) : load_f16(bits);
    else
      return low_bits<Value>(bits);
  }

  // With one NaN for all, as an expression stores it.
  template <class Out> static INLINED Out stored(Value x, bool is_bf16) {
    if constexpr (sizeof(Out) == 2)
      return is_bf16 ? round_to_bf16(x) : round_to_f16(x);
    else
      return x != x ? Out(sizeof x == 4 ? 0x7fc00000 : 0x7ff8000000000000) : low_bits<Out>(x);
  }

  static INLINED void store(const reduce_task &task, long long offset, Value x) {
    using Wide = typename Either<sizeof x == 8, u64, u32>::Type;
    if constexpr (sizeof x == 4)
      if (task.out_size == 2) {
        static_cast<u16 *>(task.lines.out)[offset] = stored<u16>(x, task.out_is_bf16);
        return;
      }
    static_cast<Wide *>(task.lines.out)[offset] = stored<Wide>(x, false);
  }
};

template <class Raw> struct Integers {
  using Stored = Raw;
  using Type = typename Either<sizeof(Raw) == 8, U64, U32>::Type;
  using Value = typename Type::Value;
  static constexpr bool floating = false;

  static INLINED Value value_of(Raw bits, const line_coding &coding) {
    return min(Value(bits) & Value(coding.mask), Value(coding.cap));
  }
};

INLINED void store_at(void *array, unsigned size, long long offset, u64 bits) {
  store_bits(static_cast<char *>(array) + offset * size, size, 0, bits);
}

template <class V> struct Sum {
  using Value = V;
  using T = V;
  static constexpr bool shows_order = is_floating<V>, has_centre = false;
  static INLINED Value nothing() { return shows_order ? V(-0.0) : V(0); }
  static INLINED T at(Value x, unsigned) { return x; }
  static INLINED T combine(T first, T second) { return first + second; }
};

template <class Raw> struct FloatSum : Sum<typename Floats<Raw>::Value> {
  using Stored = Raw;
  using Out = Raw;
  using T = typename Floats<Raw>::Value;

  static INLINED T lift(Raw bits, const line_coding &coding) { return Floats<Raw>::value_of(bits, coding); }
  static INLINED Out stored(T x, const line_coding &coding) {
    return Floats<Raw>::template stored<Out>(x, coding.is_bf16);
  }
  static INLINED void finish(const reduce_task &task, T total, long long offset, u64, long long) {
    total = task.divides ? total / low_bits<T>(task.divisor) : total;
    Floats<Raw>::store(task, offset, task.takes_root ? sqrt(total) : total);
  }
};

// The kernels square each value's distance from its line's centre.
template <class Raw> struct Deviations : FloatSum<Raw> { static constexpr bool has_centre = true; };

template <class Raw, class T = u64> struct IntegerSum : Sum<T> {
  using Stored = Raw;
  using Out = T;

  static INLINED T lift(Raw bits, const line_coding &coding) {
    const auto value = Integers<Raw>::value_of(bits, coding);
    return sizeof bits == sizeof(T) ? T(value) : T(u32(value) ^ u32(coding.flip)) - u32(coding.flip);
  }
  static INLINED Out stored(T x, const line_coding &) { return x; }
  static INLINED void finish(const reduce_task &task, T total, long long offset, u64, long long) {
    if (task.divides)
      Floats<u64>::store(task, offset, f64(i64(total)) / low_bits<f64>(task.divisor));
    else
      store_at(task.lines.out, task.out_size, offset, total);
  }
};

// The maximum, and the place of the first NaN or else of the first element that equals it.
template <class Class> struct Greatest {
  using Stored = typename Class::Stored;
  using Value = typename Class::Value;
  struct T {
    Value value;
    unsigned place;
  };
  static constexpr bool shows_order = false, has_centre = false;

  static INLINED Value lift(Stored bits, const line_coding &coding) {
    if constexpr (Class::floating)
      return Class::value_of(bits ^ Stored(coding.flip), coding);
    else
      return Class::value_of(bits, coding) ^ Value(coding.flip);
  }
  static INLINED Value nothing() { return MAX<typename Class::Type>::identity(); }
  static INLINED T at(Value x, unsigned place) { return {x, place}; }
  static INLINED T combine(T first, T second) {
    const bool stays = (second.value <= first.value) | (first.value != first.value);
    return {Class::Type::max(first.value, second.value), stays ? unsigned(first.place) : unsigned(second.place)};
  }

  // The piece starts at the place `start` of a line that starts at the offset `line`.
  static INLINED void finish(const reduce_task &task, T total, long long offset, u64 start, long long line) {
    const u64 place = start + total.place;
    if (task.place_size)
      store_at(task.places, task.place_size, offset,
               task.given_places ? task.given_places[line + place * task.lines.along.in] : place);
    if (!task.out_size)
      return;
    if constexpr (Class::floating)
      Class::store(task, offset, task.out_flip ? -total.value : total.value);
    else
      store_at(task.lines.out, task.out_size, offset, total.value ^ task.out_flip);
  }
};

// Of the COUNT totals that get(k) gives from `first` on.
template <class F, int COUNT, class Get> INLINED typename F::T tree(int first, Get get) {
  if constexpr (COUNT == 1) {
    return get(first);
  } else {
    const typename F::T left = tree<F, COUNT / 2>(first, get);
    return F::combine(left, tree<F, COUNT / 2>(first + COUNT / 2, get));
  }
}

// How many of the places from `first` on lie before `end`, but no more than `most`.
INLINED int count_from(u64 first, u64 end, int most) { return first < end ? int(min(end - first, u64(most))) : 0; }

} // namespace gpuprim::lined

#endif
