/* The kernels of examples/kernels/ with inputs, and with the results of their serial build. The tests and the benchmark
 * share this. Different problems and remotes may be used on different threads. */
#ifndef GPUPRIM_EXAMPLES_SUITE_SUITE_H
#define GPUPRIM_EXAMPLES_SUITE_SUITE_H

#include <gpuprim/gpuprim.h>

/* X(name): examples/kernels/NAME.c. The solvers are not among them, and only the first two have twins. */
#define SUITE_KERNELS(X)                                                                                               \
  X(triad)                                                                                                             \
  X(daxpy)                                                                                                             \
  X(quadratic)                                                                                                         \
  X(dot)                                                                                                               \
  X(statistics)                                                                                                        \
  X(nested_init)                                                                                                       \
  X(jacobi) X(moments) X(histogram) X(zone_to_node) X(index_list) X(matrix_product) X(mass) X(diffusion)
#define SUITE_TWINNED(X) SUITE_KERNELS(X) X(conjugate_gradients) X(time_steps)
#define SUITE_EXERCISES(X) SUITE_TWINNED(X) X(jacobi_solver) X(breadth_first)

#define SUITE_ENUMERATOR(name) SUITE_##name,
enum suite_id { SUITE_EXERCISES(SUITE_ENUMERATOR) SUITE_COUNT, SUITE_KERNEL_COUNT = SUITE_conjugate_gradients };

enum suite_size {
  SUITE_SMALL,  /* for tests, and ragged where the kernel allows */
  SUITE_MEDIUM, /* milliseconds on one core */
  SUITE_LARGE,  /* well past a GPU's L2 cache */
  SUITE_SIZES
};

enum { SUITE_MOST_VALUES = 16, SUITE_MOST_KERNELS = 2 };

/* An argument, for functions that take a kernel's arguments as one list. */
union slot {
  long n;
  double f;
  void *p;
};

/* An exercise's values are its last kernel's parameters, in order. These are those of conjugate_gradients. */
enum { CG_N, CG_ENTRIES, CG_STEPS, CG_START, CG_COLUMN, CG_VALUE, CG_B, CG_X, CG_R, CG_P, CG_Q, CG_PQ, CG_RR };

struct value {
  gpuprim_type type;
  size_t count; /* 0 for a scalar */
  bool written;
  union slot initial;
  void *expected; /* of a written array, after problem_solve */
};

struct problem {
  enum suite_id id;
  size_t count;
  struct value values[SUITE_MOST_VALUES];
};

struct exercise {
  const char *name, *source;
  const char *kernels[SUITE_MOST_KERNELS]; /* none: the file's only one */
  void (*describe)(struct problem *problem, const long *extents);
  long extents[SUITE_SIZES][3];
  bool has_threads;   /* so launch policies matter */
  bool orders_freely; /* its reductions or atomics need not give the serial build's bits */
};

extern const struct exercise exercises[SUITE_COUNT];

/* problems.c. Running out of memory ends the program. */
void problem_make(struct problem *problem, enum suite_id id, const long *extents);
void problem_solve(struct problem *problem);
void problem_free(struct problem *problem);
size_t value_bytes(const struct value *value);
void *value_allocate(const struct value *value); /* zeros, for free() */

/* The arguments of a serial run, which changes the expected arrays. */
void problem_slots(const struct problem *problem, union slot *slots);

/* Whether `got` is the written array `index`: to the bit if `exact`, and otherwise but for rounding. If not, `message`
 * says where. */
bool problem_agrees(const struct problem *problem, size_t index, const void *got, bool exact, char *message,
                    size_t message_size);

/* serial.c */
void run_serially(enum suite_id id, const union slot *slots);

/* remote.c: a problem on a daemon. A function that returns false has set `message`. What a remote holds there goes
 * with its connection. */
struct remote {
  gpuprim *gpu;
  const struct problem *problem;
  gpuprim_determinism determinism;
  gpuprim_launch_options options;
  gpuprim_kernel *kernels[SUITE_MOST_KERNELS];
  gpuprim_arg args[SUITE_MOST_VALUES];
  gpuprim_status status;
  char message[1024];
};

bool remote_open(struct remote *remote); /* given the members up to `options` */
bool remote_queue(struct remote *remote);
bool remote_wait(struct remote *remote);

/* Runs the problem from its initial values, and compares with the expected ones. */
bool remote_check(struct remote *remote, bool exact);

#endif
