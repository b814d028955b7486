/* Fills a volume from its coordinates. It reads nothing, so it shows what index arithmetic costs. */
#include <gpuprim/kernel.h>

kernel void nested_init(int depth, int height, int width, double a[depth][height][width]) {
  forall (int z = 0; z < depth; z++)
    forall (int y = 0; y < height; y++)
      forall (int x = 0; x < width; x++)
        a[z][y][x] = x + 1e-3 * y + 1e-6 * z;
}
