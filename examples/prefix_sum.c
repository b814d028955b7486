#include <gpuprim/gpuprim.h>
#include <stdio.h>

int main(void) {
  float in[] = {3, 1, 4, 1, 5}, out[5];
  gpuprim *gpu;
  if (gpuprim_connect(&gpu, NULL) || gpuprim_scan_array(gpu, GPUPRIM_F32, in, out, 5, NULL, NULL)) {
    fprintf(stderr, "%s\n", gpuprim_last_error());
    return 1;
  }
  printf("%g %g %g %g %g\n", out[0], out[1], out[2], out[3], out[4]); /* 3 4 8 9 14 */
  gpuprim_disconnect(gpu);
}
