/* Launches kernels through a daemon, on copies of plain arrays that lie between margins. */
#ifndef GPUPRIM_TESTS_KERNELS_LANG_RUNNER_H
#define GPUPRIM_TESTS_KERNELS_LANG_RUNNER_H

#include "tests/kernels/lang/support.h"
#include "tests/support/daemon.h"

extern gpuprim *gpu;
extern const char *source;             /* of the kernels to choose from */
extern gpuprim_kernel *function;       /* the chosen one */
extern gpuprim_launch_options options; /* of the next run */
extern char message[1024];             /* of the last */

struct argument {
  gpuprim_scalar scalar;
  gpuprim_type type;
  void *data;
  size_t size_bytes;
};

#define INT(value) ((struct argument){.scalar = gpuprim_int(value)})
#define ARRAY(T, array) ((struct argument){.type = GPUPRIM_##T, .data = (array), .size_bytes = sizeof(array)})
#define RUN_FOR(time_limit_ms, ...)                                                                                    \
  run(time_limit_ms, (struct argument[]){__VA_ARGS__}, COUNT(((struct argument[]){__VA_ARGS__})))
#define RUN(...) RUN_FOR(0, __VA_ARGS__)
#define assert_same(got, expected) cr_assert_arr_eq(got, expected, sizeof(got))

void runner_start(const char *text);
void runner_finish(void);

void choose_for(const char *name, gpuprim_determinism determinism);
static inline void choose(const char *name) { choose_for(name, GPUPRIM_DEFAULT_DETERMINISM); }
static inline void choose_portable(const char *name) { choose_for(name, GPUPRIM_GPU_TO_GPU); }

/* Copies the arrays back even if it fails. */
gpuprim_status run(uint32_t time_limit_ms, const struct argument *arguments, size_t count);
void assert_result(gpuprim_status got, gpuprim_status status, const char *words);
static inline void assert_ran(gpuprim_status got) { assert_result(got, GPUPRIM_OK, ""); }
/* For a kernel of a count and `unsigned out[1000]`. On a GPU, `n` makes it end by itself within seconds. */
void assert_stops(const char *name, long n);

uint64_t next_random(void);
float random_real(void);

#endif
