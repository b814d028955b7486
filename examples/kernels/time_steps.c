/* Lets heat spread over a plate whose edges keep their temperatures. The two halves of u take turns, so both must hold
 * the edges. The plate starts as u[0], and ends as u[steps % 2]. */
#include <gpuprim/kernel.h>

kernel void time_steps(int height, int width, int steps, double u[2][height][width]) {
  for (int step = 0; step < steps; step++) {
    const int old = step % 2;
    forall (int y = 1; y < height - 1; y++)
      forall (int x = 1; x < width - 1; x++)
        u[1 - old][y][x] =
            0.2 * (u[old][y - 1][x] + u[old][y][x - 1] + u[old][y][x] + u[old][y][x + 1] + u[old][y + 1][x]);
  }
}
