// CUDA C++ for g++: its keywords, and the functions by which threads work together. `compile` puts this before every
// source, and rewrites the keywords that no macro can stand for.
#ifndef GPUPRIM_TESTS_EMULATOR_LANGUAGE_CUH
#define GPUPRIM_TESTS_EMULATOR_LANGUAGE_CUH

#include "tests/emulator/machine.h"

#undef __global__
#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#undef __forceinline__
#undef __align__
// clang-format off
#define __launch_bounds__(threads, ...) @threads@
// clang-format on
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(truth) ((truth) ? void() : emulated::fail({}, "the assumption %s is false", #truth))
#define __isShared(address) ((address) != nullptr)
#define __CUDA_ARCH__ 900
#ifdef EMULATED_NVRTC
#define __CUDACC_RTC__
#endif

#define threadIdx (emulated::position.thread)
#define blockIdx (emulated::position.block)
#define blockDim (emulated::position.block_size)
#define gridDim (emulated::position.grid_size)
constexpr int warpSize = 32;

namespace emulated {

template <class T> struct Identity { using Type = T; };
template <class T> using Same = typename Identity<T>::Type; // takes no part in deduction

template <class To, class From> To bits_as(From from) {
  static_assert(sizeof(To) <= sizeof(Word) && sizeof(From) <= sizeof(Word));
  To to{};
  __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <class Function> struct Signature;
template <class... Argument> struct Signature<void (*)(Argument...)> {
  static constexpr unsigned bytes[] = {sizeof(Argument)..., 0};
  template <int... I> static void unpack(const void *function, void **arguments) {
    reinterpret_cast<void (*)(Argument...)>(function)(*static_cast<Argument *>(arguments[I])...);
  }
  static void call(const void *function, void **arguments) {
    unpack<__integer_pack(int(sizeof...(Argument)))...>(function, arguments);
  }
};

static inline void *static_shared() {
  static __thread char byte;
  return &byte;
}

// `compile` makes each kernel mention its own.
template <auto function, unsigned most_threads>
static Kernel registered(reinterpret_cast<const void *>(function), most_threads, Signature<decltype(function)>::bytes,
                         Signature<decltype(function)>::call, static_shared);

inline Word pick(const Word *values, unsigned lanes, unsigned lane) {
  return lanes >> lane & 1 ? values[lane] : ~0ULL / 0xff * DIRT;
}

inline Word match(const Word *values, unsigned lanes, unsigned lane) {
  for (unsigned other = 0; other < 32; other++)
    lanes &= ~(unsigned(values[other] != values[lane]) << other);
  return lanes;
}

inline Word ballot(const Word *values, unsigned lanes, unsigned) {
  for (unsigned lane = 0; lane < 32; lane++)
    lanes &= ~(unsigned(!values[lane]) << lane);
  return lanes;
}

inline Word nothing(const Word *, unsigned, unsigned) { return 0; }

// Reads the lane at `place` in this lane's group of `width`, or this lane if there is none.
template <class T> T shuffle(Site site, unsigned mask, T value, int place, int width) {
  const unsigned lane = position.lane, source = place >= 0 && place < width ? (lane & -width) + place : lane;
  return bits_as<T>(meet_warp(site, mask, bits_as<Word>(value), pick, source));
}

template <class T, class Change> T update(T *at, Change change) {
  T old, changed;
  __atomic_load(at, &old, __ATOMIC_RELAXED);
  do
    changed = change(old);
  while (!__atomic_compare_exchange(at, &old, &changed, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  bits_as<Word>(old) == bits_as<Word>(changed) ? poll({}) : progress();
  return old;
}

} // namespace emulated

#define EMULATED_SITE emulated::Site site = {}

inline void __syncthreads(EMULATED_SITE) { emulated::meet_block(site, 0, 0); }
inline int __syncthreads_count(int vote, EMULATED_SITE) { return emulated::meet_block(site, 0, 0, vote).yes; }
inline int __syncthreads_or(int vote, EMULATED_SITE) { return __syncthreads_count(vote, site) != 0; }
inline int __syncthreads_and(int vote, EMULATED_SITE) { return __syncthreads_count(!vote, site) == 0; }
inline void __barrier_sync(unsigned id, EMULATED_SITE) { emulated::meet_block(site, id, 0); }
inline void __barrier_sync_count(unsigned id, unsigned count, EMULATED_SITE) { emulated::meet_block(site, id, count); }

inline void __syncwarp(unsigned mask = ~0U, EMULATED_SITE) { emulated::meet_warp(site, mask, 0, emulated::nothing, 0); }
inline unsigned __activemask() { return 1U << emulated::position.lane; } // lanes need never run together
inline unsigned __ballot_sync(unsigned mask, int vote, EMULATED_SITE) {
  return emulated::meet_warp(site, mask, vote, emulated::ballot, 0);
}
inline int __any_sync(unsigned mask, int vote, EMULATED_SITE) { return __ballot_sync(mask, vote, site) != 0; }
inline int __all_sync(unsigned mask, int vote, EMULATED_SITE) { return __ballot_sync(mask, !vote, site) == 0; }
template <class T> unsigned __match_any_sync(unsigned mask, T x, EMULATED_SITE) {
  return emulated::meet_warp(site, mask, emulated::bits_as<emulated::Word>(x), emulated::match,
                             emulated::position.lane);
}

#define EMULATED_SHUFFLE(name, place)                                                                                  \
  template <class T> auto name(unsigned mask, T x, int n, int width = 32, EMULATED_SITE) {                             \
    [[maybe_unused]] const int own = emulated::position.lane & (width - 1);                                            \
    return emulated::shuffle(site, mask, +x, place, width);                                                            \
  }
EMULATED_SHUFFLE(__shfl_sync, n &(width - 1))
EMULATED_SHUFFLE(__shfl_up_sync, own - (n & 31))
EMULATED_SHUFFLE(__shfl_down_sync, own + (n & 31))
EMULATED_SHUFFLE(__shfl_xor_sync, own ^ (n & 31))

#define EMULATED_REDUCTION(name, combined)                                                                             \
  template <class T> T __reduce_##name##_sync(unsigned mask, T x, EMULATED_SITE) {                                     \
    const auto fold = [](const emulated::Word *values, unsigned lanes, unsigned) -> emulated::Word {                   \
      T a = values[__builtin_ctz(lanes)];                                                                              \
      for (T b; lanes &= lanes - 1; a = combined)                                                                      \
        b = values[__builtin_ctz(lanes)];                                                                              \
      return a;                                                                                                        \
    };                                                                                                                 \
    return emulated::meet_warp(site, mask, x, fold, 0);                                                                \
  }
#define EMULATED_ATOMIC(name, combined)                                                                                \
  template <class T> T name(T *at, emulated::Same<T> b) {                                                              \
    return emulated::update(at, [=]([[maybe_unused]] T a) -> T { return combined; });                                  \
  }                                                                                                                    \
  template <class T> T name##_block(T *at, emulated::Same<T> b) { return name(at, b); }                                \
  template <class T> T name##_system(T *at, emulated::Same<T> b) { return name(at, b); }
#define EMULATED_BOTH(reduction, atomic, combined)                                                                     \
  EMULATED_REDUCTION(reduction, combined) EMULATED_ATOMIC(atomic, combined)
// clang-format off
EMULATED_BOTH(add, atomicAdd, a + b)
EMULATED_BOTH(min, atomicMin, a < b ? a : b)
EMULATED_BOTH(max, atomicMax, a < b ? b : a)
EMULATED_BOTH(and, atomicAnd, a & b)
EMULATED_BOTH(or, atomicOr, a | b)
EMULATED_BOTH(xor, atomicXor, a ^ b)
EMULATED_ATOMIC(atomicSub, a - b)
EMULATED_ATOMIC(atomicExch, b)
EMULATED_ATOMIC(atomicInc, a >= b ? 0 : a + 1)
EMULATED_ATOMIC(atomicDec, a == 0 || a > b ? b : a - 1)
// clang-format on
template <class T> T atomicCAS(T *at, emulated::Same<T> expected, emulated::Same<T> wanted) {
  return emulated::update(at, [=](T old) { return old == expected ? wanted : old; });
}

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned, EMULATED_SITE) { emulated::poll(site); }
[[noreturn]] inline void __trap(EMULATED_SITE) { emulated::fail(site, "trap"); }
inline unsigned long long emulated_clock_ns() { return emulated::clock_ns(); }

#endif
