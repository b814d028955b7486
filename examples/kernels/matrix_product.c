/* c = a b, for matrices that are padded to whole tiles and slices: other sizes fail the request. A team makes one tile
 * of c, and takes SLICE terms of each sum at a time through shared memory. A thread makes a patch of the tile, so that
 * each value that it reads serves PATCH products. A patch's columns lie SIDE apart, so that neighbouring threads store
 * neighbours, but side by side in b_slice, so that a thread reads them with one instruction. */
#include <gpuprim/kernel.h>

enum { SIDE = 16, PATCH = 4, TILE = SIDE * PATCH, SLICE = 32 };

kernel void matrix_product(int rows, int columns, int terms, const float a[rows][terms], const float b[terms][columns],
                           float c[rows][columns]) {
  teams (int top = 0; top < rows; top += TILE)
    teams (int left = 0; left < columns; left += TILE) {
      shared float a_slice[TILE][SLICE], b_slice[SLICE][SIDE][PATCH];
      shared float patch[SIDE][SIDE][PATCH][PATCH]; /* a thread names only its own, so a GPU keeps it in registers */
      threads (int y = 0; y < SIDE; y++)
        threads (int x = 0; x < SIDE; x++)
          for (int i = 0; i < PATCH; i++)
            for (int j = 0; j < PATCH; j++)
              patch[y][x][i][j] = 0;
      for (int first = 0; first < terms; first += SLICE) {
        threads (int y = 0; y < SIDE; y++)
          threads (int x = 0; x < SIDE; x++)
            for (int i = 0; i < PATCH; i++)
              for (int k = 0; k < SLICE; k += SIDE) {
                a_slice[SIDE * i + y][k + x] = a[top + SIDE * i + y][first + k + x];
                b_slice[k + y][x][i] = b[first + k + y][left + x + SIDE * i];
              }
        barrier();
        threads (int y = 0; y < SIDE; y++)
          threads (int x = 0; x < SIDE; x++)
            for (int k = 0; k < SLICE; k++)
              for (int i = 0; i < PATCH; i++)
                for (int j = 0; j < PATCH; j++)
                  patch[y][x][i][j] += a_slice[PATCH * y + i][k] * b_slice[k][x][j];
        barrier();
      }
      threads (int y = 0; y < SIDE; y++)
        threads (int x = 0; x < SIDE; x++)
          for (int i = 0; i < PATCH; i++)
            for (int j = 0; j < PATCH; j++)
              c[top + PATCH * y + i][left + x + SIDE * j] = patch[y][x][i][j];
    }
}
