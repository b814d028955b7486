// The interpreter's costly and rare functions: one copy of each, in a loop over a thread's elements in shared memory.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_ROLLED_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_ROLLED_CUH

#include "kernels/arithmetic/functions.h"
#include "kernels/cuda/expression/code.h"
#include "kernels/cuda/expression/tile.cuh"

namespace gpuprim::fused {

// A `struct step` in two registers.
struct Step {
  u32 low, high;
  INLINED bool has(unsigned flag) const { return low & flag; }
  INLINED unsigned type() const { return low >> TYPE_SHIFT & 15; }
  INLINED unsigned op() const { return __byte_perm(low, 0, 0x4442); }
  INLINED unsigned detail() const { return low >> 24; }
  INLINED unsigned a() const { return high & 0xff; }
  INLINED unsigned b() const { return __byte_perm(high, 0, 0x4441); }
  INLINED unsigned c() const { return __byte_perm(high, 0, 0x4442); }
  INLINED unsigned to() const { return high >> 24; }
};

INLINED Fold fold_of(Step step) {
  return {GPUPRIM_STEP_REDUCE + int(step.c() >> FOLD_CODE_SHIFT),
          int(step.detail()),
          int(step.type()),
          int(step.low >> OPERATOR_SHIFT & 7),
          int(step.c() % (1 << FOLD_CODE_SHIFT)),
          step.has(EXCLUSIVE_FOLD)};
}

template <class V> INLINED u64 bits_of(V value) {
  if constexpr (sizeof value == 4)
    return low_bits<u32>(value);
  else
    return low_bits<u64>(value);
}

// A key is dense in the functions of one type, so that the switch is a table.
constexpr __host__ __device__ unsigned rolled_key(unsigned detail, unsigned type) {
  return (type < GPUPRIM_U32   ? type - GPUPRIM_I32
          : type < GPUPRIM_F32 ? type - GPUPRIM_U32 + 2
                               : type - GPUPRIM_F32 + 4) *
             FN_END +
         detail;
}

// clang-format off
constexpr __host__ __device__ bool is_unrolled(unsigned key) {
#define IS_FUNCTION(FN, name, V, E, arguments) key == rolled_key(FN_##FN, GPUPRIM_##E) ||
  return UNROLLED_FUNCTIONS(IS_FUNCTION) false;
#undef IS_FUNCTION
}

// It is not inlined, and keeps no state of the loop, so that the rarest function leaves the kernel enough registers.
static __noinline__ __device__ u64 rolled_function(unsigned key, u64 a, u64 b, u64 c) {
#define ON_BOOLS(Y, ...) Y(u32, U32, u32, __VA_ARGS__)
#define ON_FLOATS(Y, ...) Y(f32, F32, f32, __VA_ARGS__) Y(f64, F64, f64, __VA_ARGS__)
#define ON_INTEGERS(Y, ...) \
  ON_BOOLS(Y, __VA_ARGS__) Y(i32, I32, i32, __VA_ARGS__) Y(i64, I64, i64, __VA_ARGS__) Y(u64, U64, u64, __VA_ARGS__)
#define ON_NUMBERS(Y, ...) ON_INTEGERS(Y, __VA_ARGS__) ON_FLOATS(Y, __VA_ARGS__)
#define ON_ANY ON_NUMBERS
#define ON_U64S(Y, gives, ...) U64S_TO_##gives(Y, gives, __VA_ARGS__)
#define U64S_TO_SAME(Y, ...) Y(u64, U64, u64, __VA_ARGS__)
#define U64S_TO_FLOAT(Y, ...) Y(f32, F32, u64, __VA_ARGS__) Y(f64, F64, u64, __VA_ARGS__)
#define ARGUMENTS_1(S) low_bits<S>(a)
#define ARGUMENTS_2(S) ARGUMENTS_1(S), low_bits<S>(b)
#define ARGUMENTS_3(S) ARGUMENTS_2(S), low_bits<S>(c)
#define FUNCTION_CASE(V, E, Source, gives, code, function, arguments) \
  case rolled_key(code, GPUPRIM_##E): \
    if constexpr (code != FN_WHERE && !is_unrolled(rolled_key(code, GPUPRIM_##E))) \
      return bits_of(function##V(ARGUMENTS_##arguments(Source))); \
    break;
#define FUNCTION_CASES(FN, name, arguments, takes, gives, cost) \
  ON_##takes(FUNCTION_CASE, gives, FN_##FN, fn_##name##_, arguments)
#define CONVERSION_CASE(V, E, Source, to, load, conversion) \
  case rolled_key(to, GPUPRIM_##E): \
    return bits_of(load(V##conversion(low_bits<V>(a))));
#define CONVERSION_CASES(TO, T, ...) ON_NUMBERS(CONVERSION_CASE, GPUPRIM_##TO, load_##T, _to_##T)
  switch (key) {
    INSTRUCTION_FUNCTIONS(FUNCTION_CASES)
    ELEMENT_TYPES(CONVERSION_CASES, )
  }
  return 0;
#undef FUNCTION_CASE
#undef FUNCTION_CASES
#undef CONVERSION_CASE
#undef CONVERSION_CASES
}
// clang-format on

// `count` is a power of two, of at least RUN.
INLINED void run_rolled(Step step, char *planes, const char *constants, unsigned count) {
  const unsigned key = rolled_key(step.detail(), step.type());
  const bool wide = step.has(WIDE_SOURCES);
  const unsigned places[] = {step.a(), step.b(), step.c()};
  char *results = planes + step.to() * 4 * count;
#pragma unroll 1
  for (unsigned turn = 0; turn < count; turn++) {
    const unsigned element = turn ^ (threadIdx.x / 8 % RUN); // so the lanes meet in no bank
    const char *own = planes + element * (wide ? 8 : 4);
    u64 sources[3];
    UNROLLED_FOR(k, 3) {
      const char *at = step.has(IN_PLANE << k) ? own + places[k] * 4 * count : constants + places[k] * 16;
      sources[k] = wide ? *reinterpret_cast<const u64 *>(at) : *reinterpret_cast<const u32 *>(at);
    }
    const u64 result = rolled_function(key, sources[0], sources[1], sources[2]);
    if (step.has(WIDE_RESULT))
      reinterpret_cast<u64 *>(results)[element] = result;
    else
      reinterpret_cast<u32 *>(results)[element] = u32(result);
  }
}

} // namespace gpuprim::fused

#endif
