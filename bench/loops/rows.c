/* Loop kernels, beside hand-written CUDA. */
#include "bench/bench.h"
#include "bench/peer.h"

#include <stdlib.h>

enum { COUNT = 1 << 28, A = 0, B, C, ARRAYS };
#define SCALE 0.7F

/* a = b + s * c, for a count that is a multiple of 1,024. */
void peer_triad(size_t count, float s, float *a, const float *b, const float *c);

struct triad {
  gpuprim *gpu;
  gpuprim_kernel *kernel;
  gpuprim_view ours[ARRAYS];
  float *theirs[ARRAYS];
};

static void our_wait(void *context) { MUST(gpuprim_wait(((struct triad *)context)->gpu, NULL, GPUPRIM_FOREVER)); }

static void our_triad(void *context) {
  const struct triad *triad = context;
  const gpuprim_arg args[] = {{.scalar = gpuprim_int(COUNT)},
                              {.scalar = gpuprim_float(SCALE)},
                              {.array = triad->ours[A]},
                              {.array = triad->ours[B]},
                              {.array = triad->ours[C]}};
  MUST(gpuprim_launch(triad->gpu, triad->kernel, args, LENGTH(args), NULL, &(gpuprim_env){.nosync = true}));
}

static void their_triad(void *context) {
  const struct triad *triad = context;
  peer_triad(COUNT, SCALE, triad->theirs[A], triad->theirs[B], triad->theirs[C]);
}

static void bench_triad(const struct row *row) {
  static const char source[] = "kernel void triad(long n, float s, float a[n], const float b[n], const float c[n]) {\n"
                               "  forall (long i = 0; i < n; i++) a[i] = b[i] + s * c[i];\n"
                               "}\n";
  struct triad triad = {.gpu = daemon_connect()};
  const gpuprim_view host = new_view(triad.gpu, GPUPRIM_F32, COUNT, GPUPRIM_HOST_MEMORY);
  float *data = gpuprim_buffer_data(host.buffer), *expected = calloc(COUNT, sizeof *expected);
  if (!expected)
    die("no memory for the expected result");
  for (size_t array = A; array < ARRAYS; array++) {
    triad.ours[array] = new_view(triad.gpu, GPUPRIM_F32, COUNT, GPUPRIM_DEVICE_MEMORY);
    triad.theirs[array] = peer_allocate(COUNT * sizeof *data);
    if (array == A)
      continue;
    fill_random(GPUPRIM_F32, data, COUNT, array);
    MUST(gpuprim_copy(triad.gpu, host, triad.ours[array], NULL));
    peer_transfer(data, triad.theirs[array], COUNT * sizeof *data);
    for (size_t i = 0; i < COUNT; i++)
      expected[i] += (array == C ? SCALE : 1) * data[i];
  }
  MUST(gpuprim_kernel_create(triad.gpu, &triad.kernel, source, NULL, NULL));
  struct contender sides[] = {{our_triad, our_wait, {0}}, {their_triad, peer_wait, {0}}};
  race(sides, LENGTH(sides), &triad);

  MUST(gpuprim_copy(triad.gpu, triad.ours[A], host, NULL));
  check_equal("gpuprim", GPUPRIM_F32, data, expected, COUNT, 1e-6); /* both may use a fused multiply-add */
  peer_transfer(triad.theirs[A], data, COUNT * sizeof *data);
  check_equal("the peer", GPUPRIM_F32, data, expected, COUNT, 1e-6);
  report(row, "cuda", sides[0].timing, sides[1].timing);

  free(expected);
  for (size_t array = A; array < ARRAYS; array++)
    peer_free(triad.theirs[array]);
  gpuprim_disconnect(triad.gpu);
}

const struct row loop_rows[] = {{"loop/triad/2^28", bench_triad, NULL}, {0}};
