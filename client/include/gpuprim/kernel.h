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

/* NaN wins, and -0 is below +0. */
#define GPUPRIM_KEEP_IF(target, value, beats, sign)                                                                    \
  do {                                                                                                                 \
    __typeof__(target) *const gpuprim_held = &(target), gpuprim_new = (__typeof__(target))(value);                     \
    if (gpuprim_new beats * gpuprim_held || isnan((double)gpuprim_new) ||                                              \
        (gpuprim_new == *gpuprim_held && sign signbit((double)gpuprim_new)))                                           \
      *gpuprim_held = gpuprim_new;                                                                                     \
  } while (0)

#define atomic_add(target, value) ((void)((target) += (__typeof__(target))(value)))
#define atomic_min(target, value) GPUPRIM_KEEP_IF(target, value, <, )
#define atomic_max(target, value) GPUPRIM_KEEP_IF(target, value, >, !)
#define reduce_sum atomic_add
#define reduce_min atomic_min
#define reduce_max atomic_max

#endif
