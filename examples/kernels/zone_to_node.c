/* Each zone of a mesh of boxes gives an eighth of its mass to each of its corners. Neighbours share corners, hence the
 * atomics, whose order changes the low bits from run to run. */
#include <gpuprim/kernel.h>

kernel void zone_to_node(int depth, int height, int width, const double zone[depth][height][width],
                         double node[depth + 1][height + 1][width + 1]) {
  forall (int z = 0; z < depth; z++)
    forall (int y = 0; y < height; y++)
      forall (int x = 0; x < width; x++) {
        const double share = zone[z][y][x] / 8;
        for (int up = 0; up < 2; up++)
          for (int back = 0; back < 2; back++)
            for (int right = 0; right < 2; right++)
              atomic_add(node[z + up][y + back][x + right], share);
      }
}
