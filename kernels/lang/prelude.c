/* The arithmetic that every program starts with. Each result is defined, and the same as in integer.c. */
#include "kernels/lang/emit.h"

#define QUOTE(...) #__VA_ARGS__
#define EXPAND_AND_QUOTE(...) QUOTE(__VA_ARGS__)

/* clang-format off */
const char shared_prelude[] =
    "typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;\n"
    "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;\n"
    "typedef float f32; typedef double f64; typedef u64 uint64_t;\n"
    EXPAND_AND_QUOTE(LANG_ARGUMENTS) ";\n"
    "#define STATE(T, slot) (*(T *)((u64 *)a->state + (slot)))\n"
    "#define FAIL(word) (fault = fault ? fault : (word))\n"
    "#define POLL(weight, word, label) \\\n"
    "  if (__builtin_expect((fuel -= (weight)) < 0, 0)) { \\\n"
    "    fuel = POLL_WEIGHT; \\\n"
    "    if (EXPIRED()) { FAIL(word); stopped = 1; goto label; } \\\n"
    "  }\n"
    "#define SATURATE(F, T, x, least, most) (x != x ? (T)0 : x <= (F)least ? least : x >= (F)most ? most : (T)x)\n"
    "#define DIVISION(S, U) \\\n"
    "  FUNCTION S divide_##S(S x, S y) { return y == 0 ? 0 : y == -1 ? (S)(0 - (U)x) : x / y; } \\\n"
    "  FUNCTION S remainder_##S(S x, S y) { return y == 0 ? x : y == -1 ? 0 : x % y; } \\\n"
    "  FUNCTION U divide_##U(U x, U y) { return y == 0 ? 0 : x / y; } \\\n"
    "  FUNCTION U remainder_##U(U x, U y) { return y == 0 ? x : x % y; }\n"
    "DIVISION(i32, u32) DIVISION(i64, u64)\n"
    "FUNCTION i32 own_abs(i32 x) { return x < 0 ? (i32)(0 - (u32)x) : x; }\n"
    "FUNCTION i64 own_labs(i64 x) { return x < 0 ? (i64)(0 - (u64)x) : x; }\n"
    "#define own_llabs own_labs\n"
    "#define FLOATING(F, U, f, largest) \\\n"
    "  FUNCTION F F##_from_bits(u64 bits) { union { U u; F x; } both; both.u = (U)bits; return both.x; } \\\n"
    "  FUNCTION i32 own_signbit##f(F x) { union { U u; F x; } both; both.x = x; return both.u > (U)-1 / 2; } \\\n"
    "  FUNCTION i32 own_isnan##f(F x) { return x != x; } \\\n"
    "  FUNCTION i32 own_isinf##f(F x) { return x > largest || x < -largest; } \\\n"
    "  FUNCTION i32 own_isfinite##f(F x) { return x <= largest && x >= -largest; }\n"
    "FLOATING(f32, u32, f, 0x1.fffffep127f) FLOATING(f64, u64, , 0x1.fffffffffffffp1023)\n"
    /* Counts stop at 2^62, which no launch lives to reach, so that sums of them cannot wrap. */
    "#define MOST_TRIPS (1ull << 62)\n"
    /* For a forall whose index may go `distance` up by its bound and `room` by its type: 0 if it cannot be run. */
    "FUNCTION u64 trips(u64 distance, u64 step, u64 room, u64 largest) {\n"
    "  if (step == 0 || step > largest || step >> 63) return 0;\n"
    "  const u64 steps = distance / step;\n"
    "  return steps * step > room ? 0 : steps < MOST_TRIPS ? steps + 1 : MOST_TRIPS;\n"
    "}\n"
    "FUNCTION u64 capped_product(u64 x, u64 y) {\n"
    "  return (x | y) >> 31 && y && x > MOST_TRIPS / y ? MOST_TRIPS : x * y;\n"
    "}\n";
/* clang-format on */
