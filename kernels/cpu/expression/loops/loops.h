/* The inner loops of expressions: one function, conversion or fold over an array that lies in the cache. On x86-64 this
 * folder is compiled a second time, for AVX2 with FMA, and both give the same bits. Any thread may call them. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_LOOPS_LOOPS_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_LOOPS_LOOPS_H

#include <gpuprim/types.h>
#include <stdbool.h>

/* A loop works on this many elements at a time, so its arrays have room for at least one chunk. */
enum { CHUNK = 32 };

/* The array `data`, or with a mask of 0 one value, of which `data` holds a chunk of copies. */
struct values {
  const void *data;
  size_t mask; /* 0 or SIZE_MAX */
};

/* `out` overlaps no source. */
typedef void element_loop(void *restrict out, const struct values *sources, size_t count);

struct fold_loops {
  /* `out` may be either source. */
  void (*combine)(const void *left, const void *right, void *out, size_t count);
  /* Row i of `out` combines rows 2 i and 2 i + 1 of `in`. */
  void (*pairs)(const void *restrict in, void *restrict out, size_t pairs, size_t width);
};

/* `value` and `from` are value types. A conversion gives the value type of `to`. */
#define LOOP_FINDERS(X)                                                                                                \
  X(element_loop, function_loop, (unsigned code, gpuprim_type value), (code, value))                                   \
  X(element_loop, conversion_loop, (gpuprim_type from, gpuprim_type to), (from, to))                                   \
  X(element_loop, widening_loop, (gpuprim_type stored), (stored))                                                      \
  X(element_loop, narrowing_loop, (gpuprim_type stored), (stored))                                                     \
  X(const struct fold_loops, fold_loops, (gpuprim_op op, gpuprim_type value), (op, value))

#ifdef __x86_64__
#define FASTEST(name) (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? avx2_##name : portable_##name)
#else
#define FASTEST(name) portable_##name
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
#define LOOP_FINDER(Result, name, parameters, arguments)                                                               \
  Result *portable_##name parameters;                                                                                  \
  Result *avx2_##name parameters;                                                                                      \
  static inline Result *name parameters { return FASTEST(name) arguments; }
/* NOLINTEND(bugprone-macro-parentheses) */
LOOP_FINDERS(LOOP_FINDER)
#undef LOOP_FINDER

#endif
