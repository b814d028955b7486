/* Each exercise's text, sizes and inputs. */
#include "examples/suite/values.h"

#include <limits.h>
#include <string.h>

#define EMBED(name)                                                                                                    \
  extern const char name##_text[];                                                                                     \
  __asm__(".pushsection .rodata\n" #name "_text: .incbin \"" KERNEL_FOLDER "/" #name ".c\"\n.byte 0\n.popsection");
SUITE_EXERCISES(EMBED)

static void integers(struct problem *problem, const long *numbers, size_t count) {
  for (size_t i = 0; i < count; i++)
    add_integer(problem, numbers[i]);
}

static void triad(struct problem *problem, const long *n) {
  add_integer(problem, *n);
  add_real(problem, 0.7);
  add_output(problem, GPUPRIM_F32, *n);
  add_input(problem, GPUPRIM_F32, *n);
  add_input(problem, GPUPRIM_F32, *n);
}

static void daxpy(struct problem *problem, const long *n) {
  add_integer(problem, *n);
  add_real(problem, 0.7);
  add_input(problem, GPUPRIM_F64, *n);
  add_updated(problem, GPUPRIM_F64, *n);
}

static void quadratic(struct problem *problem, const long *n) {
  add_integer(problem, *n);
  double *a = add_input(problem, GPUPRIM_F64, *n);
  for (long i = 0; i < *n; i++)
    a[i] += 2;
  add_input(problem, GPUPRIM_F64, *n);
  add_input(problem, GPUPRIM_F64, *n);
  add_output(problem, GPUPRIM_F64, *n);
  add_output(problem, GPUPRIM_F64, *n);
}

static void dot(struct problem *problem, const long *n) {
  add_integer(problem, *n);
  add_input(problem, GPUPRIM_F64, *n);
  add_input(problem, GPUPRIM_F64, *n);
  add_updated(problem, GPUPRIM_F64, 1);
}

static void statistics(struct problem *problem, const long *n) {
  add_integer(problem, *n);
  add_input(problem, GPUPRIM_I32, *n);
  add_output(problem, GPUPRIM_I64, 1);
  *(int *)add_output(problem, GPUPRIM_I32, 1) = INT_MAX;
  *(int *)add_output(problem, GPUPRIM_I32, 1) = INT_MIN;
}

static void nested_init(struct problem *problem, const long *n) {
  integers(problem, n, 3);
  add_output(problem, GPUPRIM_F64, n[0] * n[1] * n[2]);
}

static void jacobi(struct problem *problem, const long *n) {
  integers(problem, n, 2);
  add_input(problem, GPUPRIM_F64, n[0] * n[1]);
  add_output(problem, GPUPRIM_F64, n[0] * n[1]);
}

static void moments(struct problem *problem, const long *n) {
  const long directions = 48, moment_count = 16;
  integers(problem, n, 2);
  add_input(problem, GPUPRIM_F64, moment_count * directions);
  add_input(problem, GPUPRIM_F64, n[0] * n[1] * directions);
  add_updated(problem, GPUPRIM_F64, n[0] * n[1] * moment_count);
}

static void histogram(struct problem *problem, const long *n) {
  const int bins = 256;
  add_integer(problem, *n);
  int *key = add_input(problem, GPUPRIM_I32, *n);
  for (long i = 0; i < *n; i++)
    key[i] &= bins - 1;
  add_output(problem, GPUPRIM_U32, bins);
}

static void zone_to_node(struct problem *problem, const long *n) {
  integers(problem, n, 3);
  add_input(problem, GPUPRIM_F64, n[0] * n[1] * n[2]);
  add_output(problem, GPUPRIM_F64, (n[0] + 1) * (n[1] + 1) * (n[2] + 1));
}

static void index_list(struct problem *problem, const long *n) {
  add_integer(problem, *n);
  add_input(problem, GPUPRIM_F32, *n);
  add_output(problem, GPUPRIM_I32, *n);
  add_output(problem, GPUPRIM_I32, *n);
}

static void matrix_product(struct problem *problem, const long *n) {
  integers(problem, n, 3);
  add_input(problem, GPUPRIM_F32, n[0] * n[2]);
  add_input(problem, GPUPRIM_F32, n[2] * n[1]);
  add_output(problem, GPUPRIM_F32, n[0] * n[1]);
}

/* An operator on finite elements, with `bases` one-dimensional bases and `entries` numbers at each point. */
static void elements(struct problem *problem, long n, long dofs, long points, int bases, long entries) {
  add_integer(problem, n);
  for (int i = 0; i < bases; i++)
    add_input(problem, GPUPRIM_F64, points * dofs);
  add_input(problem, GPUPRIM_F64, n * entries * points * points * points);
  add_input(problem, GPUPRIM_F64, n * dofs * dofs * dofs);
  add_updated(problem, GPUPRIM_F64, n * dofs * dofs * dofs);
}

static void mass(struct problem *problem, const long *n) { elements(problem, *n, 4, 5, 1, 1); }
static void diffusion(struct problem *problem, const long *n) { elements(problem, *n, 3, 4, 2, 6); }

/* The five-point Laplacian on a grid of n[0] by n[1] points, and n[2] steps. */
static void conjugate_gradients(struct problem *problem, const long *n) {
  const long height = n[0], width = n[1], steps = n[2], unknowns = height * width;
  const long entries = 5 * unknowns - 2 * height - 2 * width;
  add_integer(problem, unknowns);
  add_integer(problem, entries);
  add_integer(problem, steps);
  int *start = add_input(problem, GPUPRIM_I32, unknowns + 1), *column = add_input(problem, GPUPRIM_I32, entries);
  double *value = add_input(problem, GPUPRIM_F64, entries);
  int count = start[0] = 0;
  for (long i = 0; i < unknowns; i++) {
    const long neighbours[] = {i - width, i % width ? i - 1 : -1, i, (i + 1) % width ? i + 1 : -1, i + width};
    for (int k = 0; k < 5; k++)
      if (neighbours[k] >= 0 && neighbours[k] < unknowns) {
        column[count] = (int)neighbours[k];
        value[count++] = neighbours[k] == i ? 4 : -1;
      }
    start[i + 1] = count;
  }
  add_input(problem, GPUPRIM_F64, unknowns);
  for (int vector = CG_X; vector <= CG_Q; vector++)
    add_output(problem, GPUPRIM_F64, unknowns);
  add_output(problem, GPUPRIM_F64, steps);
  add_output(problem, GPUPRIM_F64, steps + 1);
}

static void time_steps(struct problem *problem, const long *n) {
  integers(problem, n, 3);
  double *u = add_updated(problem, GPUPRIM_F64, 2 * n[0] * n[1]);
  memcpy(u + n[0] * n[1], u, (size_t)(n[0] * n[1]) * sizeof *u);
}

static void jacobi_solver(struct problem *problem, const long *n) {
  integers(problem, n, 2);
  add_real(problem, 1e-3);
  add_updated(problem, GPUPRIM_F64, n[0] * n[1]);
  add_output(problem, GPUPRIM_F64, n[0] * n[1]);
  add_output(problem, GPUPRIM_F64, 1);
  add_output(problem, GPUPRIM_I32, 1);
}

/* n[0] vertices, each with n[1] edges to random ones. The queue's order is not compared. */
static void breadth_first(struct problem *problem, const long *n) {
  const long vertices = n[0], edges = n[0] * n[1];
  integers(problem, (const long[]){vertices, edges, vertices / 2}, 3);
  int *start = add_input(problem, GPUPRIM_I32, vertices + 1), *target = add_input(problem, GPUPRIM_I32, edges);
  for (long v = 0; v <= vertices; v++)
    start[v] = (int)(v * n[1]);
  for (long e = 0; e < edges; e++)
    target[e] = (int)((unsigned)target[e] % vertices);
  add_output(problem, GPUPRIM_I32, vertices);
  add_input(problem, GPUPRIM_I32, vertices);
  add_output(problem, GPUPRIM_I32, 1);
}

#define EXERCISE(id, ...) [SUITE_##id] = {#id, id##_text, .describe = id, .extents = __VA_ARGS__}
const struct exercise exercises[SUITE_COUNT] = {
    EXERCISE(triad, {{70001}, {1 << 22}, {1 << 26}}),
    EXERCISE(daxpy, {{70001}, {1 << 22}, {1 << 25}}),
    EXERCISE(quadratic, {{70001}, {1 << 19}, {1 << 24}}),
    EXERCISE(dot, {{70001}, {1 << 22}, {1 << 25}}, .orders_freely = true),
    EXERCISE(statistics, {{70001}, {1 << 22}, {1 << 27}}),
    EXERCISE(nested_init, {{19, 37, 101}, {160, 160, 160}, {400, 400, 400}}),
    EXERCISE(jacobi, {{131, 517}, {2000, 2000}, {6000, 6000}}),
    EXERCISE(moments, {{53, 37}, {128, 48}, {16384, 48}}, .has_threads = true),
    EXERCISE(histogram, {{70001}, {1 << 22}, {1 << 27}}, .has_threads = true),
    EXERCISE(zone_to_node, {{19, 37, 101}, {80, 80, 80}, {256, 256, 256}}, .orders_freely = true),
    EXERCISE(index_list, {{70001}, {1 << 20}, {1 << 26}}, .kernels = {"flag_negatives", "list_negatives"}),
    EXERCISE(matrix_product, {{128, 192, 96}, {256, 512, 128}, {6144, 6144, 128}}, .has_threads = true),
    EXERCISE(mass, {{301}, {2048}, {1 << 18}}, .has_threads = true),
    EXERCISE(diffusion, {{301}, {2048}, {1 << 17}}, .has_threads = true),
    EXERCISE(conjugate_gradients, {{47, 61, 20}, {128, 128, 50}, {512, 512, 50}}, .orders_freely = true),
    EXERCISE(time_steps, {{37, 101, 21}, {128, 128, 200}, {256, 256, 1000}}),
    EXERCISE(jacobi_solver, {{23, 61}, {128, 128}, {1024, 1024}}),
    EXERCISE(breadth_first, {{5003, 2}, {1 << 17, 4}, {1 << 22, 8}}, .orders_freely = true),
};
