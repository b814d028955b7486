/* Discrete-ordinates transport: the moments of the angular flux, phi[z][g][m] += ell[m][d] psi[z][g][d], summed over
 * the directions d. A team takes a zone, and keeps ell transposed so that neighbouring threads read neighbours. */
#include <gpuprim/kernel.h>

enum { DIRECTIONS = 48, MOMENTS = 16 };

kernel void moments(int zones, int groups, const double ell[MOMENTS][DIRECTIONS],
                    const double psi[zones][groups][DIRECTIONS], double phi[zones][groups][MOMENTS]) {
  teams (int z = 0; z < zones; z++) {
    shared double weight[DIRECTIONS][MOMENTS];
    threads (int d = 0; d < DIRECTIONS; d++)
      threads (int m = 0; m < MOMENTS; m++)
        weight[d][m] = ell[m][d];
    barrier();
    threads (int g = 0; g < groups; g++)
      threads (int m = 0; m < MOMENTS; m++) {
        double sum = 0;
        for (int d = 0; d < DIRECTIONS; d++)
          sum += weight[d][m] * psi[z][g][d];
        phi[z][g][m] += sum;
      }
  }
}
