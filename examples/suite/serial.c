/* The kernels' files as serial C. */
#include "examples/suite/suite.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "examples/kernels/breadth_first.c"
#include "examples/kernels/conjugate_gradients.c"
#include "examples/kernels/daxpy.c"
#include "examples/kernels/diffusion.c"
#include "examples/kernels/dot.c"
#include "examples/kernels/histogram.c"
#include "examples/kernels/index_list.c"
#include "examples/kernels/jacobi.c"
#include "examples/kernels/jacobi_solver.c"
#include "examples/kernels/mass.c"
#include "examples/kernels/matrix_product.c"
#include "examples/kernels/moments.c"
#include "examples/kernels/nested_init.c"
#include "examples/kernels/quadratic.c"
#include "examples/kernels/statistics.c"
#include "examples/kernels/time_steps.c"
#include "examples/kernels/triad.c"
#include "examples/kernels/zone_to_node.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define INT(index) (int)v[index].n

static void serial_triad(const union slot *v) { triad(v[0].n, (float)v[1].f, v[2].p, v[3].p, v[4].p); }
static void serial_daxpy(const union slot *v) { daxpy(v[0].n, v[1].f, v[2].p, v[3].p); }
static void serial_quadratic(const union slot *v) { quadratic(v[0].n, v[1].p, v[2].p, v[3].p, v[4].p, v[5].p); }
static void serial_dot(const union slot *v) { dot(v[0].n, v[1].p, v[2].p, v[3].p); }
static void serial_statistics(const union slot *v) { statistics(v[0].n, v[1].p, v[2].p, v[3].p, v[4].p); }
static void serial_nested_init(const union slot *v) { nested_init(INT(0), INT(1), INT(2), v[3].p); }
static void serial_jacobi(const union slot *v) { jacobi(INT(0), INT(1), v[2].p, v[3].p); }
static void serial_moments(const union slot *v) { moments(INT(0), INT(1), v[2].p, v[3].p, v[4].p); }
static void serial_histogram(const union slot *v) { histogram(v[0].n, v[1].p, v[2].p); }
static void serial_zone_to_node(const union slot *v) { zone_to_node(INT(0), INT(1), INT(2), v[3].p, v[4].p); }
static void serial_mass(const union slot *v) { mass(INT(0), v[1].p, v[2].p, v[3].p, v[4].p); }
static void serial_diffusion(const union slot *v) { diffusion(INT(0), v[1].p, v[2].p, v[3].p, v[4].p, v[5].p); }

static void serial_matrix_product(const union slot *v) {
  matrix_product(INT(0), INT(1), INT(2), v[3].p, v[4].p, v[5].p);
}

static void serial_index_list(const union slot *v) {
  int *rank = v[2].p, sum = 0;
  flag_negatives(INT(0), v[1].p, rank);
  for (long i = 0; i < v[0].n; i++)
    rank[i] = sum += rank[i];
  list_negatives(INT(0), v[1].p, rank, v[3].p);
}

static void serial_conjugate_gradients(const union slot *v) {
  conjugate_gradients(INT(CG_N), INT(CG_ENTRIES), INT(CG_STEPS), v[CG_START].p, v[CG_COLUMN].p, v[CG_VALUE].p,
                      v[CG_B].p, v[CG_X].p, v[CG_R].p, v[CG_P].p, v[CG_Q].p, v[CG_PQ].p, v[CG_RR].p);
}

static void serial_time_steps(const union slot *v) { time_steps(INT(0), INT(1), INT(2), v[3].p); }

static void serial_jacobi_solver(const union slot *v) {
  jacobi_solver(INT(0), INT(1), v[2].f, v[3].p, v[4].p, v[5].p, v[6].p);
}

static void serial_breadth_first(const union slot *v) {
  breadth_first(INT(0), INT(1), INT(2), v[3].p, v[4].p, v[5].p, v[6].p, v[7].p);
}

void run_serially(enum suite_id id, const union slot *slots) {
#define SERIAL(name) serial_##name,
  static void (*const runs[])(const union slot *) = {SUITE_EXERCISES(SERIAL)};
  runs[id](slots);
}
