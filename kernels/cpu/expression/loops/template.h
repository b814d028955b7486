/* What the loops are written with. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_LOOPS_TEMPLATE_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_LOOPS_TEMPLATE_H

#include "kernels/arithmetic/types.h"
#include "kernels/cpu/expression/loops/loops.h"

#ifdef LOOPS_FOR_AVX2
#define OWN(name) avx2_##name
#else
#define OWN(name) portable_##name
#endif

/* A call would keep a loop from being vectorised. Where it will not be anyway, inlining only slows the build. */
#if defined LOOPS_INSTRUMENTED || (defined __x86_64__ && !defined LOOPS_FOR_AVX2)
#define FLATTENED
#else
#define FLATTENED __attribute__((flatten))
#endif

#define PRAGMA(text) _Pragma(#text)
#ifdef LOOPS_INSTRUMENTED
#define INDEPENDENT
#elif defined __clang__
#define INDEPENDENT PRAGMA(clang loop vectorize(assume_safety))
#else
#define INDEPENDENT PRAGMA(GCC ivdep)
#endif

enum { TYPE_END = GPUPRIM_F64 + 1 };

/* X(enumerator, name, ...) */
#define WHOLE_VALUES(X, ...)                                                                                           \
  X(I32, i32, __VA_ARGS__) X(U32, u32, __VA_ARGS__) X(I64, i64, __VA_ARGS__) X(U64, u64, __VA_ARGS__)
#define FLOAT_VALUES(X, ...) X(F32, f32, __VA_ARGS__) X(F64, f64, __VA_ARGS__)
#define ALL_VALUES(X, ...) WHOLE_VALUES(X, __VA_ARGS__) FLOAT_VALUES(X, __VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and statements */
/* Runs `body` for each chunk, with its places in `to`, `x`, `y` and `z`. The last chunk ends with the array, and so may
 * repeat some of the one before: no loop needs code for a remainder. */
#define CHUNK_LOOP(name, Out, First, Rest, arguments, body)                                                            \
  static FLATTENED void name(void *restrict out, const struct values *sources, size_t count) {                         \
    const struct values first = sources[0], second = sources[(arguments) > 1],                                         \
                        third = sources[(arguments) > 2 ? 2 : 0];                                                      \
    size_t at = 0, length = count > CHUNK ? count - count % CHUNK : CHUNK;                                             \
    for (;; at = count - CHUNK, length = CHUNK) {                                                                      \
      const First *x = (const First *)first.data + (at & first.mask);                                                  \
      const Rest *y = (const Rest *)second.data + (at & second.mask),                                                  \
                 *z = (const Rest *)third.data + (at & third.mask);                                                    \
      for (Out *to = (Out *)out + at; to != (Out *)out + at + length; to += CHUNK) {                                   \
        body;                                                                                                          \
        x += CHUNK & first.mask, y += CHUNK & second.mask, z += CHUNK & third.mask;                                    \
      }                                                                                                                \
      if (at + length >= count)                                                                                        \
        return;                                                                                                        \
    }                                                                                                                  \
  }

#define EACH_ELEMENT(cost, result)                                                                                     \
  PRAGMA(GCC unroll((cost) <= 3 ? 4 : 1)) for (size_t i = 0; i < CHUNK; i++) to[i] = result
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
