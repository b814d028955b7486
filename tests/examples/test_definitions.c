/* The serial build is the oracle for the daemon. Here the kernels that take a roundabout way meet their definitions. */
#include "examples/suite/suite.h"

#include <criterion/criterion.h>
#include <math.h>

static struct problem problem;

static const struct value *solved(enum suite_id id, const long *extents) {
  problem_make(&problem, id, extents);
  problem_solve(&problem);
  return problem.values;
}

static void free_problem(void) { problem_free(&problem); }

TestSuite(definitions, .fini = free_problem);

static void assert_near(double got, double right, double tolerance) {
  if (!(fabs(got - right) <= tolerance))
    cr_assert_fail("%.17g is not %.17g", got, right);
}

Test(definitions, the_roots_of_quadratics_have_their_sum_and_product) {
  const struct value *v = solved(SUITE_quadratic, (long[]){1000});
  const double *a = v[1].initial.p, *b = v[2].initial.p, *c = v[3].initial.p;
  const double *low = v[4].expected, *high = v[5].expected;
  for (int i = 0; i < 1000; i++) {
    const bool real = b[i] * b[i] >= 4 * a[i] * c[i];
    assert_near(low[i] + high[i], real ? -b[i] / a[i] : 0, 1e-14);
    assert_near(low[i] * high[i], real ? c[i] / a[i] : 0, 1e-14);
  }
}

Test(definitions, the_tiled_product_is_the_matrix_product) {
  enum { ROWS = 128, COLUMNS = 192, TERMS = 96 };
  const struct value *v = solved(SUITE_matrix_product, (long[]){ROWS, COLUMNS, TERMS});
  const float(*a)[TERMS] = v[3].initial.p, (*b)[COLUMNS] = v[4].initial.p, (*c)[COLUMNS] = v[5].expected;
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++) {
      float sum = 0;
      for (int k = 0; k < TERMS; k++)
        sum += a[row][k] * b[k][column];
      assert_near(c[row][column], sum, 0);
    }
}

Test(definitions, the_index_list_holds_the_negative_elements_in_order) {
  const struct value *v = solved(SUITE_index_list, (long[]){1000});
  const int *list = v[3].expected;
  int length = 0;
  for (int i = 0; i < 1000; i++)
    if (((const float *)v[1].initial.p)[i] < 0)
      cr_assert_eq(list[length++], i);
  cr_assert(length > 0 && ((const int *)v[2].expected)[999] == length);
}

/* A shape function's value at a point, or with an axis from 0 to 2 its derivative. */
static double shape(const double *basis, const double *slope, int dofs, int points, int dof, int point, int axis) {
  double product = 1;
  for (int along = 0; along < 3; along++, dof /= dofs, point /= points)
    product *= (along == axis ? slope : basis)[point % points * dofs + dof % dofs];
  return product;
}

Test(definitions, the_mass_operator_is_its_assembled_matrix) {
  const struct value *v = solved(SUITE_mass, (long[]){2});
  const double *basis = v[1].initial.p, (*weight)[125] = v[2].initial.p, (*x)[64] = v[3].initial.p;
  const double(*before)[64] = v[4].initial.p, (*after)[64] = v[4].expected;
  for (int i = 0; i < 64; i++) {
    double sum = before[1][i];
    for (int j = 0; j < 64; j++)
      for (int q = 0; q < 125; q++)
        sum += shape(basis, basis, 4, 5, i, q, 0) * weight[1][q] * shape(basis, basis, 4, 5, j, q, 0) * x[1][j];
    assert_near(after[1][i], sum, 1e-11);
  }
}

Test(definitions, the_diffusion_operator_is_its_assembled_matrix) {
  static const int entry[3][3] = {{0, 1, 2}, {1, 3, 4}, {2, 4, 5}};
  const struct value *v = solved(SUITE_diffusion, (long[]){2});
  const double *basis = v[1].initial.p, *slope = v[2].initial.p, (*c)[6][64] = v[3].initial.p;
  const double(*x)[27] = v[4].initial.p, (*before)[27] = v[5].initial.p, (*after)[27] = v[5].expected;
  for (int i = 0; i < 27; i++) {
    double sum = before[1][i];
    for (int j = 0; j < 27; j++)
      for (int q = 0; q < 64; q++)
        for (int axes = 0; axes < 9; axes++)
          sum += shape(basis, slope, 3, 4, i, q, axes / 3) * c[1][entry[axes / 3][axes % 3]][q] *
                 shape(basis, slope, 3, 4, j, q, axes % 3) * x[1][j];
    assert_near(after[1][i], sum, 1e-11);
  }
}

Test(definitions, jacobi_sweeps_end_at_the_plane_through_the_edges) {
  enum { SIDE = 9 };
  problem_make(&problem, SUITE_jacobi_solver, (long[]){SIDE, SIDE});
  problem.values[2].initial.f = 1e-13;
  double(*u)[SIDE] = problem.values[3].initial.p;
  for (int i = 0; i < SIDE; i++)
    u[0][i] = i, u[SIDE - 1][i] = i + 2 * (SIDE - 1), u[i][0] = 2 * i, u[i][SIDE - 1] = 2 * i + SIDE - 1;
  problem_solve(&problem);
  u = problem.values[3].expected;
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      assert_near(u[y][x], x + 2 * y, 1e-11);
}

Test(definitions, breadth_first_search_gives_the_distances_that_relaxing_every_edge_does) {
  enum { VERTICES = 500, DEGREE = 2 };
  const struct value *v = solved(SUITE_breadth_first, (long[]){VERTICES, DEGREE});
  const int *target = v[4].initial.p, *found = v[5].expected;
  int distance[VERTICES];
  for (int i = 0; i < VERTICES; i++)
    distance[i] = i == v[2].initial.n ? 0 : VERTICES;
  for (int round = 0; round < VERTICES; round++)
    for (int e = 0; e < VERTICES * DEGREE; e++)
      if (distance[e / DEGREE] + 1 < distance[target[e]])
        distance[target[e]] = distance[e / DEGREE] + 1;
  for (int i = 0; i < VERTICES; i++)
    cr_assert_eq(found[i], distance[i] == VERTICES ? -1 : distance[i]);
  cr_assert_gt(*(const int *)v[7].expected, VERTICES / 2);
}
