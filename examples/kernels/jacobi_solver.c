/* Solves Laplace's equation for the edges that u holds, by Jacobi sweeps, until none changes a point by more than the
 * tolerance. The test is made on the device, so the whole solution is one request. */
#include <gpuprim/kernel.h>

static void sweep(int height, int width, double in[height][width], double out[height][width], double change[1]) {
  change[0] = 0;
  forall (int y = 1; y < height - 1; y++)
    forall (int x = 1; x < width - 1; x++) {
      const double mean = 0.25 * (in[y - 1][x] + in[y][x - 1] + in[y][x + 1] + in[y + 1][x]);
      reduce_max(change[0], fabs(mean - in[y][x]));
      out[y][x] = mean;
    }
}

kernel void jacobi_solver(int height, int width, double tolerance, double u[height][width], double spare[height][width],
                          double change[1], int sweeps[1]) {
  forall (int y = 0; y < height; y++)
    forall (int x = 0; x < width; x++)
      spare[y][x] = u[y][x];
  int count = 0;
  do {
    sweep(height, width, u, spare, change);
    sweep(height, width, spare, u, change);
    count += 2;
  } while (change[0] > tolerance);
  sweeps[0] = count;
}
