/* Makes a file of loop kernels plain serial C, to debug them or to compare results. docs/kernels.md is the manual.
 *
 * Build with -ffp-contract=off, and where char is unsigned with -fsigned-char. `kernel` and `forall` become macros, so
 * include this after any header that uses those names. */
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

#endif
