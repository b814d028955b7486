// The functions that CUDA C++ has without an #include, and that concern one thread alone. The math is the host's.
#ifndef GPUPRIM_TESTS_EMULATOR_LIBRARY_CUH
#define GPUPRIM_TESTS_EMULATOR_LIBRARY_CUH

#include "tests/emulator/language.cuh"

using size_t = decltype(sizeof 0);

// clang-format off
#define EMULATED_MATH(T, f) \
  T sqrt##f(T), cbrt##f(T), fabs##f(T), floor##f(T), ceil##f(T), trunc##f(T), round##f(T), rint##f(T), nearbyint##f(T), \
    exp##f(T), exp2##f(T), exp10##f(T), expm1##f(T), log##f(T), log2##f(T), log10##f(T), log1p##f(T), logb##f(T), \
    sin##f(T), cos##f(T), tan##f(T), asin##f(T), acos##f(T), atan##f(T), \
    sinh##f(T), cosh##f(T), tanh##f(T), asinh##f(T), acosh##f(T), atanh##f(T), \
    erf##f(T), erfc##f(T), lgamma##f(T), tgamma##f(T), \
    pow##f(T, T), atan2##f(T, T), hypot##f(T, T), fmod##f(T, T), remainder##f(T, T), fdim##f(T, T), \
    copysign##f(T, T), nextafter##f(T, T), fma##f(T, T, T), ldexp##f(T, int), scalbn##f(T, int), frexp##f(T, int *);
extern "C" {
EMULATED_MATH(double, )
EMULATED_MATH(float, f)
void *memcpy(void *, const void *, size_t) noexcept, *memset(void *, int, size_t) noexcept;
int printf(const char *, ...), abs(int) noexcept;
long long llabs(long long) noexcept;
}
// clang-format on

// A GPU drops a NaN, and puts -0 below +0.
template <class A, class B, class T = decltype(A() + B())> T min(A a, B b) {
  if constexpr (T(0.5) != 0)
    return b != b || a < b || (a == b && __builtin_signbit(T(a))) ? a : b;
  else
    return T(a) < T(b) ? a : b;
}
template <class A, class B, class T = decltype(A() + B())> T max(A a, B b) {
  if constexpr (T(0.5) != 0)
    return b != b || a > b || (a == b && __builtin_signbit(T(b))) ? a : b;
  else
    return T(a) > T(b) ? a : b;
}
#define fmin min<double, double>
#define fmax max<double, double>
#define fminf min<float, float>
#define fmaxf max<float, float>

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dmul_rn(double a, double b) { return a * b; }

inline float __uint_as_float(unsigned x) { return emulated::bits_as<float>(x); }
inline float __int_as_float(int x) { return emulated::bits_as<float>(x); }
inline double __longlong_as_double(long long x) { return emulated::bits_as<double>(x); }
inline unsigned __float_as_uint(float x) { return emulated::bits_as<unsigned>(x); }
inline int __float_as_int(float x) { return emulated::bits_as<int>(x); }
inline long long __double_as_longlong(double x) { return emulated::bits_as<long long>(x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return emulated::Word(a) * b >> 32; }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline long long __mul64hi(long long a, long long b) { return __int128_t(a) * b >> 64; }

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (emulated::Word(high) << 32 | low) >> shift % 32;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (emulated::Word(high) << 32 | low) << shift % 32 >> 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= ((emulated::Word(high) << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
inline unsigned __brev(unsigned x) {
  unsigned result = 0;
  for (int i = 0; i < 32; i++)
    result |= (x >> i & 1) << (31 - i);
  return result;
}

template <class T> T __ldg(const T *at) { return *at; }
template <class T> T __ldcs(const T *at) { return *at; }
template <class T> T __ldcg(const T *at) { return __threadfence(), *at; }
template <class T> void __stcs(T *at, emulated::Same<T> x) { *at = x; }
template <class T> void __stcg(T *at, emulated::Same<T> x) { *at = x; }

#define EMULATED_VECTORS(name, T)                                                                                      \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                                           \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EMULATED_VECTORS(int, int)
EMULATED_VECTORS(uint, unsigned)
EMULATED_VECTORS(float, float)

#endif
