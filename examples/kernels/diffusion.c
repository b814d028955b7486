/* The diffusion operator of hexahedral finite elements, y += G^T C G x, without its matrix. G takes an element's values
 * to their gradient at its quadrature points, an axis at a time: by `slope` along the axis of the derivative, and by
 * `basis` along the others. C is a symmetric tensor at each point.
 *
 * A team takes an element, and a thread takes one output of each step. i, j and k count degrees of freedom along x, y
 * and z, and p, q and r count points. */
#include <gpuprim/kernel.h>

enum { NODES = 3, GAUSS = 4 };
enum { XX, XY, XZ, YY, YZ, ZZ, ENTRIES };

kernel void diffusion(int elements, const double basis[GAUSS][NODES], const double slope[GAUSS][NODES],
                      const double c[elements][ENTRIES][GAUSS][GAUSS][GAUSS],
                      const double x[elements][NODES][NODES][NODES], double y[elements][NODES][NODES][NODES]) {
  teams (int e = 0; e < elements; e++) {
    shared double lines[2][NODES][NODES][GAUSS], planes[3][NODES][GAUSS][GAUSS], flux[3][GAUSS][GAUSS][GAUSS];
    threads (int k = 0; k < NODES; k++)
      threads (int j = 0; j < NODES; j++)
        threads (int p = 0; p < GAUSS; p++) {
          double dx = 0, value = 0;
          for (int i = 0; i < NODES; i++) {
            dx += slope[p][i] * x[e][k][j][i];
            value += basis[p][i] * x[e][k][j][i];
          }
          lines[0][k][j][p] = dx;
          lines[1][k][j][p] = value;
        }
    barrier();
    threads (int k = 0; k < NODES; k++)
      threads (int q = 0; q < GAUSS; q++)
        threads (int p = 0; p < GAUSS; p++) {
          double dx = 0, dy = 0, value = 0;
          for (int j = 0; j < NODES; j++) {
            dx += basis[q][j] * lines[0][k][j][p];
            dy += slope[q][j] * lines[1][k][j][p];
            value += basis[q][j] * lines[1][k][j][p];
          }
          planes[0][k][q][p] = dx;
          planes[1][k][q][p] = dy;
          planes[2][k][q][p] = value;
        }
    barrier();
    threads (int r = 0; r < GAUSS; r++)
      threads (int q = 0; q < GAUSS; q++)
        threads (int p = 0; p < GAUSS; p++) {
          double dx = 0, dy = 0, dz = 0;
          for (int k = 0; k < NODES; k++) {
            dx += basis[r][k] * planes[0][k][q][p];
            dy += basis[r][k] * planes[1][k][q][p];
            dz += slope[r][k] * planes[2][k][q][p];
          }
          flux[0][r][q][p] = c[e][XX][r][q][p] * dx + c[e][XY][r][q][p] * dy + c[e][XZ][r][q][p] * dz;
          flux[1][r][q][p] = c[e][XY][r][q][p] * dx + c[e][YY][r][q][p] * dy + c[e][YZ][r][q][p] * dz;
          flux[2][r][q][p] = c[e][XZ][r][q][p] * dx + c[e][YZ][r][q][p] * dy + c[e][ZZ][r][q][p] * dz;
        }
    barrier();
    threads (int k = 0; k < NODES; k++)
      threads (int q = 0; q < GAUSS; q++)
        threads (int p = 0; p < GAUSS; p++) {
          double from_x = 0, from_y = 0, from_z = 0;
          for (int r = 0; r < GAUSS; r++) {
            from_x += basis[r][k] * flux[0][r][q][p];
            from_y += basis[r][k] * flux[1][r][q][p];
            from_z += slope[r][k] * flux[2][r][q][p];
          }
          planes[0][k][q][p] = from_x;
          planes[1][k][q][p] = from_y;
          planes[2][k][q][p] = from_z;
        }
    barrier();
    threads (int k = 0; k < NODES; k++)
      threads (int j = 0; j < NODES; j++)
        threads (int p = 0; p < GAUSS; p++) {
          double from_x = 0, rest = 0;
          for (int q = 0; q < GAUSS; q++) {
            from_x += basis[q][j] * planes[0][k][q][p];
            rest += slope[q][j] * planes[1][k][q][p] + basis[q][j] * planes[2][k][q][p];
          }
          lines[0][k][j][p] = from_x;
          lines[1][k][j][p] = rest;
        }
    barrier();
    threads (int k = 0; k < NODES; k++)
      threads (int j = 0; j < NODES; j++)
        threads (int i = 0; i < NODES; i++) {
          double sum = 0;
          for (int p = 0; p < GAUSS; p++)
            sum += slope[p][i] * lines[0][k][j][p] + basis[p][i] * lines[1][k][j][p];
          y[e][k][j][i] += sum;
        }
  }
}
