#include <gpuprim/kernel.h>
#define WIDTH (2 * 4)

static const float taps[3] = {0.25f, 0.5f, 0.25f};

static float smooth(int n, const float row[n], int at) {
  float sum = 0;
  for (int k = -1; k <= 1; k++)
    if (at + k >= 0 && at + k < n)
      sum += taps[k + 1] * row[at + k];
  return sum;
}

static void clear(float tile[WIDTH]) {
  threads (int x = 0; x < WIDTH; x++)
    tile[x] = 0;
  barrier();
}

kernel void zebra(int h, int w, const float in[h][w], float16_t out[h][w], float peak[h]) {
  int passes = 0;
  do
    passes++;
  while (passes < h >> 2);
  if (!w)
    return;
  teams (int y = 0; y < h; y++) {
    shared float tile[WIDTH], most;
    clear(tile);
    most = -INFINITY;
    barrier();
    threads (int x = 0; x < w; x++) {
      out[y][x] = smooth(w, in[y], x) + tile[x % WIDTH] * (float)passes;
      reduce_max(most, in[y][x]);
    }
    barrier();
    peak[y] = most;
  }
}
