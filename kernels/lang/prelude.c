/* The arithmetic that every program starts with. Each result is defined, and the same as in integer.c. */
#include "kernels/lang/emit.h"

/* clang-format off */
static const char c_opening[] =
    "#ifndef bool\n#define bool _Bool\n#endif\n"
    "#define OWN_FUNCTION static inline\n";

static const char cuda_opening[] =
    "#pragma nv_diag_suppress 111, 128, 177, 186, 550\n" /* of code that is unreachable, unused or pointless */
    "#define OWN_FUNCTION static __device__ __forceinline__\n";

static const char arithmetic[] =
    "typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;\n"
    "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;\n"
    "typedef u16 f16, bf16; typedef float f32; typedef double f64;\n"
    "#define OWN_SATURATE(F, T, x, least, most) (x != x ? (T)0 : x <= (F)least ? least : x >= (F)most ? most : (T)x)\n"
    "#define OWN_DIVISION(S, U) \\\n"
    "  OWN_FUNCTION S divide_##S(S x, S y) { return y == 0 ? 0 : y == -1 ? (S)(0 - (U)x) : x / y; } \\\n"
    "  OWN_FUNCTION S remainder_##S(S x, S y) { return y == 0 ? x : y == -1 ? 0 : x % y; } \\\n"
    "  OWN_FUNCTION U divide_##U(U x, U y) { return y == 0 ? 0 : x / y; } \\\n"
    "  OWN_FUNCTION U remainder_##U(U x, U y) { return y == 0 ? x : x % y; }\n"
    "OWN_DIVISION(i32, u32) OWN_DIVISION(i64, u64)\n"
    "OWN_FUNCTION i32 own_abs(i32 x) { return x < 0 ? (i32)(0 - (u32)x) : x; }\n"
    "OWN_FUNCTION i64 own_labs(i64 x) { return x < 0 ? (i64)(0 - (u64)x) : x; }\n"
    "OWN_FUNCTION i64 own_llabs(i64 x) { return own_labs(x); }\n"
    "#define OWN_FLOATING(F, U, f, largest) \\\n"
    "  OWN_FUNCTION F own_##F(u64 bits) { union { U u; F x; } both; both.u = (U)bits; return both.x; } \\\n"
    "  OWN_FUNCTION U own_bits##f(F x) { union { U u; F x; } both; both.x = x; return both.u; } \\\n"
    "  OWN_FUNCTION i32 own_signbit##f(F x) { return own_bits##f(x) > (U)-1 / 2; } \\\n"
    "  OWN_FUNCTION i32 own_isnan##f(F x) { return x != x; } \\\n"
    "  OWN_FUNCTION i32 own_isinf##f(F x) { return x > largest || x < -largest; } \\\n"
    "  OWN_FUNCTION i32 own_isfinite##f(F x) { return x <= largest && x >= -largest; }\n"
    "OWN_FLOATING(f32, u32, f, 0x1.fffffep127f) OWN_FLOATING(f64, u64, , 0x1.fffffffffffffp1023)\n"
    "#ifdef __CUDA_ARCH__\n"
    "OWN_FUNCTION u64 own_pin(u64 x) { asm(\"\" : \"+l\"(x)); return x; }\n"
    "#define OWN_EXTREMES(F, f) \\\n"
    "  OWN_FUNCTION F own_fmin##f(F x, F y) { return fmin##f(x, y); } \\\n"
    "  OWN_FUNCTION F own_fmax##f(F x, F y) { return fmax##f(x, y); }\n"
    "#else\n"
    "OWN_FUNCTION u64 own_pin(u64 x) { __asm__(\"\" : \"+r\"(x)); return x; }\n"
    /* As on the GPU, -0 is below +0. C leaves that open. */
    "#define OWN_EXTREMES(F, f) \\\n"
    "  OWN_FUNCTION F own_fmin##f(F x, F y) { return (y != y) | (x < y) | ((x == y) & own_signbit##f(x)) ? x : y; } \\\n"
    "  OWN_FUNCTION F own_fmax##f(F x, F y) { return (y != y) | (x > y) | ((x == y) & own_signbit##f(y)) ? x : y; }\n"
    "#endif\n"
    "OWN_EXTREMES(f32, f) OWN_EXTREMES(f64, )\n";

const char kernel_prelude[] =
    "#define FUNCTION OWN_FUNCTION\n"
    "#define uint64_t u64\n"
    EXPAND_AND_QUOTE(LANG_ARGUMENTS) ";\n"
    "#define STATE(T, slot) (*(T *)((u64 *)a->state + (slot)))\n"
    "#define FAIL(word) (fault = fault ? fault : (word))\n"
    "#define POLL(weight, word, label) \\\n"
    "  if (__builtin_expect((fuel -= (weight)) < 0, 0)) { \\\n"
    "    fuel = POLL_WEIGHT; \\\n"
    "    if (EXPIRED()) { FAIL(word); stopped = 1; goto label; } \\\n"
    "  }\n"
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

void emit_arithmetic(enum lang_target target, FILE *out) {
  fputs(target == LANG_C ? c_opening : cuda_opening, out);
  fputs(arithmetic, out);
}
