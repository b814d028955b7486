/* One Jacobi sweep for Laplace's equation: each inner point becomes the mean of its four neighbours. */
#include <gpuprim/kernel.h>

kernel void jacobi(int height, int width, const double in[height][width], double out[height][width]) {
  forall (int y = 1; y < height - 1; y++)
    forall (int x = 1; x < width - 1; x++)
      out[y][x] = 0.25 * (in[y - 1][x] + in[y][x - 1] + in[y][x + 1] + in[y + 1][x]);
}
