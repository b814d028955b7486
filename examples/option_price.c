#include <gpuprim/gpuprim.h>
#include <stdio.h>

int main(void) {
  gpuprim *gpu;
  gpuprim_graph *g;
  if (gpuprim_connect(&gpu, NULL) || gpuprim_graph_create(gpu, &g, NULL)) {
    fprintf(stderr, "%s\n", gpuprim_last_error());
    return 1;
  }
  /* The right to buy a share of 100 for 100 in a year, at 5% interest and 20% volatility, in four million futures. */
  gpuprim_array *z = gpuprim_array_normal(g, GPUPRIM_F32, 1, (uint64_t[]){1 << 22}, &(gpuprim_generator){.seed = 1});
  gpuprim_array *growth = gpuprim_exp(gpuprim_add(gpuprim_real(g, 0.03), gpuprim_multiply(gpuprim_real(g, 0.2), z)));
  gpuprim_array *gain = gpuprim_maximum(gpuprim_subtract(growth, gpuprim_real(g, 1)), gpuprim_real(g, 0));
  gpuprim_array *price = gpuprim_multiply(gpuprim_mean(gain, GPUPRIM_ALL_AXES), gpuprim_real(g, 100 * 0.951229));

  float result; /* Nothing has run yet. The read sends it all, fused, and reports any failure above. */
  const gpuprim_status status = gpuprim_array_read(price, &result, sizeof result);
  if (status)
    fprintf(stderr, "%s\n", gpuprim_last_error());
  else
    printf("%.2f\n", result); /* 10.46 */
  gpuprim_graph_destroy(g);
  gpuprim_disconnect(gpu);
  return status != GPUPRIM_OK;
}
