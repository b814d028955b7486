/* The atomics that few kernels need: products and bitwise ones, all on 8 and 16 bits, and those that give a value. */
#include "kernels/lang/emit/emit.h"

/* clang-format off */
const char more_atomics_prelude[] =
    "INTEGER_OPERATORS(i8, u32) INTEGER_OPERATORS(u8, u32) INTEGER_OPERATORS(i16, u32) INTEGER_OPERATORS(u16, u32)\n";

/* A narrow element is changed through the word U that holds it, whose other bytes keep their values. */
const char cuda_more_atomics_prelude[] =
    "template <class T, class U> struct within {\n"
    "  U *word, mask;\n"
    "  u32 shift;\n"
    "  __device__ within(T *at) {\n"
    "    const u32 before = sizeof(T) < sizeof(U) ? (u32)((u64)at % sizeof(U)) : 0;\n"
    "    word = (U *)((char *)at - before), shift = 8 * before;\n"
    "    mask = ~(U)0 >> 8 * (sizeof(U) - sizeof(T)) << shift;\n"
    "  }\n"
    "  __device__ U placed(T x) const { return (U)x << shift & mask; }\n"
    "};\n"
    "template <class T, class U, T (*op)(T, T)> FUNCTION void swap_in(T *at, T x) {\n"
    "  const within<T, U> w(at);\n"
    "  for (U held = *(volatile U *)w.word, seen;; held = seen) {\n"
    "    const U wanted = (held & ~w.mask) | w.placed(op((T)(held >> w.shift), x));\n"
    "    if (wanted == held || (seen = atomicCAS(w.word, held, wanted)) == held) return;\n"
    "  }\n"
    "}\n"
    "#define ANYWHERE(name, T, ...) \\\n"
    "  FUNCTION void shared_##name(T *at, T x) { __VA_ARGS__; } \\\n"
    "  FUNCTION void global_##name(T *at, T x) { __VA_ARGS__; }\n"
    "#define MORE_ATOMICS(T, U) \\\n"
    "  FUNCTION void shared_prod_##T(T *at, T x) { swap_in<T, U, prod_##T>(at, x); } \\\n"
    "  ANYWHERE(and_##T, T, const within<T, U> w(at); atomicAnd(w.word, w.placed(x) | ~w.mask)) \\\n"
    "  ANYWHERE(or_##T, T, const within<T, U> w(at); atomicOr(w.word, w.placed(x))) \\\n"
    "  ANYWHERE(xor_##T, T, const within<T, U> w(at); atomicXor(w.word, w.placed(x)))\n"
    "#define NARROW_ATOMICS(T) \\\n"
    "  MORE_ATOMICS(T, u32) \\\n"
    "  FUNCTION void shared_sum_##T(T *at, T x) { swap_in<T, u32, sum_##T>(at, x); } \\\n"
    "  ANYWHERE(min_##T, T, swap_in<T, u32, min_##T>(at, x)) \\\n"
    "  ANYWHERE(max_##T, T, swap_in<T, u32, max_##T>(at, x))\n"
    "NARROW_ATOMICS(i8) NARROW_ATOMICS(u8) NARROW_ATOMICS(i16) NARROW_ATOMICS(u16)\n"
    "MORE_ATOMICS(i32, u32) MORE_ATOMICS(u32, u32) MORE_ATOMICS(i64, u64) MORE_ATOMICS(u64, u64)\n";

/* Each takes the element, the value and, for a compare-and-swap, what the element must hold. */
const char cuda_fetch_prelude[] =
    "#define FETCH(old, how, T, at, value, expected, word) \\\n"
    "  do { \\\n"
    "    bool late = false; \\\n"
    "    old = fetch_##how##_##T(at, value, expected, a, late); \\\n"
    "    if (late) FAIL(word), stopped = 1, fuel = -1; \\\n"
    "  } while (0)\n"
    "#define FETCHING(how, T) FUNCTION T fetch_##how##_##T(T *at, T x, T expected, const lang_arguments *a, bool &late)\n"
    "#define INTEGER_FETCHES(T, U) \\\n"
    "  FETCHING(sum, T) { return atomicAdd((U *)at, (U)x); } \\\n"
    "  FETCHING(min, T) { return atomicMin(at, x); } \\\n"
    "  FETCHING(max, T) { return atomicMax(at, x); } \\\n"
    "  FETCHING(and, T) { return atomicAnd((U *)at, (U)x); } \\\n"
    "  FETCHING(or, T) { return atomicOr((U *)at, (U)x); } \\\n"
    "  FETCHING(xor, T) { return atomicXor((U *)at, (U)x); } \\\n"
    "  FETCHING(swap, T) { return atomicExch((U *)at, (U)x); } \\\n"
    "  FETCHING(cas, T) { return atomicCAS((U *)at, (U)expected, (U)x); }\n"
    "INTEGER_FETCHES(i32, u32) INTEGER_FETCHES(u32, u32) INTEGER_FETCHES(i64, u64) INTEGER_FETCHES(u64, u64)\n"
    /* Threads that want one element get through one at a time, so they look at the clock while they wait. */
    "#define RETRYING(op, F, U) \\\n"
    "  for (U held = *(volatile U *)at, seen, tries = 1;; held = seen, tries++) { \\\n"
    "    const U wanted = F##_bits(op##_##F(F##_from_bits(held), x)); \\\n"
    "    if (wanted == held || (seen = atomicCAS((U *)at, held, wanted)) == held || \\\n"
    "        (late = tries % 16 == 0 && expired(a))) \\\n"
    "      return F##_from_bits(held); \\\n"
    "  }\n"
    "#define FLOAT_FETCHES(F, U) \\\n"
    "  FETCHING(min, F) { RETRYING(min, F, U) } \\\n"
    "  FETCHING(max, F) { RETRYING(max, F, U) } \\\n"
    "  FETCHING(swap, F) { return F##_from_bits(atomicExch((U *)at, F##_bits(x))); } \\\n"
    "  FETCHING(cas, F) { return F##_from_bits(atomicCAS((U *)at, F##_bits(expected), F##_bits(x))); }\n"
    "FLOAT_FETCHES(f32, u32) FLOAT_FETCHES(f64, u64)\n"
    "FETCHING(sum, f64) { return atomicAdd(at, x); }\n"
    "FETCHING(sum, f32) {\n" /* see global_sum_f32 */
    "  if (!(fabsf(x) < 0x1p-101f)) return atomicAdd(at, x);\n"
    "  RETRYING(sum, f32, u32)\n"
    "}\n";
/* clang-format on */
