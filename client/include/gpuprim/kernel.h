/* Makes a file of loop kernels plain serial C, to debug them or to compare results. docs/kernels.md is the manual.
 *
 * Build with -ffp-contract=off, and where char is unsigned with -fsigned-char. `kernel`, `forall`, `teams`, `threads`,
 * `shared` and `barrier` become macros, so include this after any header that uses those names. */
#ifndef GPUPRIM_KERNEL_H
#define GPUPRIM_KERNEL_H

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define kernel
#define forall for
#define teams for
#define threads for
#define shared
#define barrier() ((void)0)

/* Where the compiler has them. */
#ifdef __FLT16_MAX__
__extension__ typedef _Float16 float16_t;
#endif
#ifdef __BFLT16_MAX__
__extension__ typedef __bf16 bfloat16_t;
#endif

/* Gives what the target held. `changed` makes its new value from that, gpuprim_old, and from gpuprim_new. */
#define GPUPRIM_CHANGE(target, expected, value, changed)                                                               \
  __extension__({                                                                                                      \
    __typeof__(target) *const gpuprim_at = &(target), gpuprim_expected = (__typeof__(target))(expected),               \
                              gpuprim_new = (__typeof__(target))(value), gpuprim_old = *gpuprim_at;                    \
    (void)gpuprim_expected;                                                                                            \
    *gpuprim_at = (changed);                                                                                           \
    gpuprim_old;                                                                                                       \
  })

/* NaN wins, and -0 is below +0. */
#define GPUPRIM_KEEP_IF(beats, sign)                                                                                   \
  gpuprim_new beats gpuprim_old || isnan((double)gpuprim_new) ||                                                       \
          (gpuprim_new == gpuprim_old && sign signbit((double)gpuprim_new))                                            \
      ? gpuprim_new                                                                                                    \
      : gpuprim_old

#define atomic_add(target, value) GPUPRIM_CHANGE(target, 0, value, gpuprim_old + gpuprim_new)
#define atomic_min(target, value) GPUPRIM_CHANGE(target, 0, value, GPUPRIM_KEEP_IF(<, ))
#define atomic_max(target, value) GPUPRIM_CHANGE(target, 0, value, GPUPRIM_KEEP_IF(>, !))
#define atomic_and(target, value) GPUPRIM_CHANGE(target, 0, value, gpuprim_old &gpuprim_new)
#define atomic_or(target, value) GPUPRIM_CHANGE(target, 0, value, gpuprim_old | gpuprim_new)
#define atomic_xor(target, value) GPUPRIM_CHANGE(target, 0, value, gpuprim_old ^ gpuprim_new)
#define atomic_exch(target, value) GPUPRIM_CHANGE(target, 0, value, gpuprim_new)
#define atomic_cas(target, expected, value)                                                                            \
  GPUPRIM_CHANGE(target, expected, value,                                                                              \
                 __builtin_memcmp(&gpuprim_old, &gpuprim_expected, sizeof gpuprim_old) ? gpuprim_old : gpuprim_new)
#define reduce_sum atomic_add
#define reduce_min atomic_min
#define reduce_max atomic_max

/* In the order in which a team adds. */
#define scan_sum(count, array)                                                                                         \
  do {                                                                                                                 \
    const long gpuprim_count = (long)(count);                                                                          \
    __typeof__((array)[0]) *const gpuprim_row = (array);                                                               \
    for (long gpuprim_width = 1; gpuprim_width < gpuprim_count; gpuprim_width *= 2)                                    \
      for (long gpuprim_k = gpuprim_width; gpuprim_k < gpuprim_count; gpuprim_k++)                                     \
        if (gpuprim_k & gpuprim_width)                                                                                 \
          gpuprim_row[gpuprim_k] += gpuprim_row[(gpuprim_k & -gpuprim_width) - 1];                                     \
  } while (0)

#endif
