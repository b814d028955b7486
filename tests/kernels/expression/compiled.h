/* Tests of the programs that a GPU compiles for hot expressions. */
#ifndef GPUPRIM_TESTS_KERNELS_EXPRESSION_COMPILED_H
#define GPUPRIM_TESTS_KERNELS_EXPRESSION_COMPILED_H

#include "tests/kernels/expression/trial.h"

/* Connects `gpu` to a daemon that compiles every expression before its first use. It skips the test on the CPU. */
void compiling_start(void);

/* Makes and sends a trial on a stream of its own, so that the compilers run side by side. */
void compiling_send(const struct program *program, struct shape shape, uint64_t seed, struct trial_options options);

/* Checks the trials that were sent, and that no compile has failed. */
void compiling_check(void);

/* Asserts that compiled programs were used. */
void compiling_stop(void);

#endif
