/* What every program starts with. */
#include "kernels/arithmetic/source.h"
#include "kernels/lang/emit/emit.h"

/* clang-format off */
static const char c_opening[] =
    "#ifndef bool\n#define bool _Bool\n#endif\n"
    "#define OWN_FUNCTION static inline\n";

static const char cuda_opening[] =
    "#pragma nv_diag_suppress 111, 128, 177, 186, 550, 39\n" /* of code that is unreachable, unused or pointless */
    "#define OWN_FUNCTION static __device__ __forceinline__\n";

static const char pins[] =
    "#ifdef __CUDA_ARCH__\n"
    "OWN_FUNCTION u32 own_pin32(u32 x) { asm(\"\" : \"+r\"(x)); return x; }\n"
    "OWN_FUNCTION u64 own_pin(u64 x) { asm(\"\" : \"+l\"(x)); return x; }\n"
    "#else\n"
    "OWN_FUNCTION u32 own_pin32(u32 x) { __asm__(\"\" : \"+r\"(x)); return x; }\n"
    "OWN_FUNCTION u64 own_pin(u64 x) { __asm__(\"\" : \"+r\"(x)); return x; }\n"
    "#endif\n";

/* For Hopper, ptxas 13.0 gets max(min(x, y), 0) == y wrong. It finds no such comparison in these, which cost no more. */
static const char differences[] =
    "#if defined __CUDACC_VER_MAJOR__ && __CUDA_ARCH__ >= 900\n"
    "OWN_FUNCTION u32 own_xor32(u32 x, u32 y) { asm(\"xor.b32 %0, %0, %1;\" : \"+r\"(x) : \"r\"(y)); return x; }\n"
    "OWN_FUNCTION u64 own_xor64(u64 x, u64 y) { asm(\"xor.b64 %0, %0, %1;\" : \"+l\"(x) : \"l\"(y)); return x; }\n"
    "#else\n"
    "#define own_xor32(x, y) ((x) ^ (y))\n"
    "#define own_xor64(x, y) ((x) ^ (y))\n"
    "#endif\n";

const char kernel_prelude[] =
    "#define FUNCTION OWN_FUNCTION\n"
    "#define uint64_t u64\n"
    EXPAND_AND_QUOTE(LANG_ARGUMENTS) ";\n"
    "#define STATE(T, slot) (*(T *)((u64 *)a->state + (slot)))\n"
    "#define POLL(weight, word, label) \\\n"
    "  if (__builtin_expect((fuel -= (weight)) < 0, 0)) { \\\n"
    "    fuel = POLL_WEIGHT; \\\n"
    "    if (EXPIRED()) { FAIL(word); stopped = 1; fuel = -1; goto label; } \\\n"
    "  }\n"
    "#define UPDATE(op, at, value) *(at) = op(*(at), value)\n"
    /* Counts stop at 2^62, which no launch lives to reach, so that sums of them cannot wrap. */
    "#define MOST_TRIPS (1ull << 62)\n"
    /* For a parallel loop whose index may go `distance` up by its bound and `room` by its type: 0 if it cannot be run. */
    "FUNCTION u64 trips(u64 distance, u64 step, u64 room, u64 largest) {\n"
    "  if (step == 0 || step > largest || step >> 63) return 0;\n"
    "  const u64 steps = distance / step;\n"
    "  return steps * step > room ? 0 : steps < MOST_TRIPS ? steps + 1 : MOST_TRIPS;\n"
    "}\n"
    "FUNCTION u64 capped_product(u64 x, u64 y) {\n"
    "  return (x | y) >> 31 && y && x > MOST_TRIPS / y ? MOST_TRIPS : x * y;\n"
    "}\n";
/* clang-format on */

void lang_emit_prelude(enum lang_target target, FILE *out) {
  fputs(target == LANG_C ? c_opening : cuda_opening, out);
  arithmetic_emit(out);
  fputs(pins, out);
  if (target == LANG_CUDA)
    fputs(differences, out);
}
