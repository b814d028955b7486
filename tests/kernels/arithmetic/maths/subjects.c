#include "tests/kernels/arithmetic/maths/subjects.h"

#include "kernels/arithmetic/functions.h"

#define CALL_1(function, x, y) ((void)(y), function(x))
#define CALL_2(function, x, y) function(x, y)

#define ONE_BY_ONE(name, arguments, ...)                                                                               \
  static f32 plain_##name##_f32(f32 x, f32 y) { return CALL_##arguments(fn_##name##_f32, x, y); }                      \
  static f64 plain_##name##_f64(f64 x, f64 y) { return CALL_##arguments(fn_##name##_f64, x, y); }
SUBJECTS(ONE_BY_ONE)

#define ROW(name, ...) {#name, __VA_ARGS__, plain_##name##_f32, plain_##name##_f64},
const struct subject subjects[SUBJECT_COUNT] = {SUBJECTS(ROW)};

#ifdef __x86_64__
#define VECTORS __attribute__((target("avx2,fma"), flatten))
#define HAS_VECTORS (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#define VECTORS __attribute__((flatten))
#define HAS_VECTORS true
#endif

/* As the CPU back end runs a function with rare arguments. */
#define APPLY_USUAL(name)                                                                                              \
  if (id == SUBJECT_##name) {                                                                                          \
    for (size_t i = 0; i < count; i++)                                                                                 \
      out[i] = usual_##name##_f32(x[i]);                                                                               \
    for (size_t i = 0; i < count; i++)                                                                                 \
      if (is_rare_##name##_f32(x[i]))                                                                                  \
        out[i] = fn_##name##_f32(x[i]);                                                                                \
    return;                                                                                                            \
  }

VECTORS static void apply_in_vectors(enum subject_id id, size_t count, const f32 *x, const f32 *y, f32 *restrict out) {
  APPLY_USUAL(sin)
  APPLY_USUAL(cos)
  APPLY_USUAL(tan)
#define LOOP(name, arguments, ...)                                                                                     \
  case SUBJECT_##name:                                                                                                 \
    for (size_t i = 0; i < count; i++)                                                                                 \
      out[i] = CALL_##arguments(fn_##name##_f32, x[i], y[i]);                                                          \
    break;
  switch (id) {
    SUBJECTS(LOOP)
  default:
    break;
  }
}

void apply_to_f32(enum subject_id id, size_t count, const f32 *x, const f32 *y, f32 *out) {
  if (HAS_VECTORS)
    apply_in_vectors(id, count, x, y, out);
  else
    for (size_t i = 0; i < count; i++)
      out[i] = subjects[id].of_f32(x[i], y[i]);
}
