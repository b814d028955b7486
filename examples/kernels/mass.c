/* The mass operator of hexahedral finite elements, y += B^T W B x, without its matrix. B takes an element's values to
 * its quadrature points. It is the product of one small basis along each axis, so it is applied an axis at a time.
 *
 * A team takes an element, and a thread takes a line along the axis of the step. i, j and k count degrees of freedom
 * along x, y and z, and p, q and r count points. */
#include <gpuprim/kernel.h>

enum { DOFS = 4, POINTS = 5 };

kernel void mass(int elements, const double basis[POINTS][DOFS], const double weight[elements][POINTS][POINTS][POINTS],
                 const double x[elements][DOFS][DOFS][DOFS], double y[elements][DOFS][DOFS][DOFS]) {
  teams (int e = 0; e < elements; e++) {
    shared double lines[DOFS][DOFS][POINTS], planes[DOFS][POINTS][POINTS];
    threads (int k = 0; k < DOFS; k++)
      threads (int j = 0; j < DOFS; j++)
        for (int p = 0; p < POINTS; p++) {
          double sum = 0;
          for (int i = 0; i < DOFS; i++)
            sum += basis[p][i] * x[e][k][j][i];
          lines[k][j][p] = sum;
        }
    barrier();
    threads (int k = 0; k < DOFS; k++)
      threads (int p = 0; p < POINTS; p++)
        for (int q = 0; q < POINTS; q++) {
          double sum = 0;
          for (int j = 0; j < DOFS; j++)
            sum += basis[q][j] * lines[k][j][p];
          planes[k][q][p] = sum;
        }
    barrier();
    threads (int q = 0; q < POINTS; q++)
      threads (int p = 0; p < POINTS; p++) {
        double weighted[POINTS];
        for (int r = 0; r < POINTS; r++) {
          double sum = 0;
          for (int k = 0; k < DOFS; k++)
            sum += basis[r][k] * planes[k][q][p];
          weighted[r] = weight[e][r][q][p] * sum;
        }
        for (int k = 0; k < DOFS; k++) {
          double sum = 0;
          for (int r = 0; r < POINTS; r++)
            sum += basis[r][k] * weighted[r];
          planes[k][q][p] = sum;
        }
      }
    barrier();
    threads (int k = 0; k < DOFS; k++)
      threads (int p = 0; p < POINTS; p++)
        for (int j = 0; j < DOFS; j++) {
          double sum = 0;
          for (int q = 0; q < POINTS; q++)
            sum += basis[q][j] * planes[k][q][p];
          lines[k][j][p] = sum;
        }
    barrier();
    threads (int k = 0; k < DOFS; k++)
      threads (int j = 0; j < DOFS; j++)
        for (int i = 0; i < DOFS; i++) {
          double sum = 0;
          for (int p = 0; p < POINTS; p++)
            sum += basis[p][i] * lines[k][j][p];
          y[e][k][j][i] += sum;
        }
  }
}
