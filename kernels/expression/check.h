/* The rules that steps must follow, which docs/expressions.md states. They hold for steps that no output needs too. */
#ifndef GPUPRIM_KERNELS_EXPRESSION_CHECK_H
#define GPUPRIM_KERNELS_EXPRESSION_CHECK_H

#include "kernels/expression/expression.h"

/* `steps` may be any bytes. A refusal names the step. */
gpuprim_status steps_check(const gpuprim_step *steps, size_t count, struct error *error);

#endif
