/* Bursts of small requests, which the daemon merges into few launches, against the same steps done one by one. */
#include "tests/support/clients.h"

#include <stdlib.h>

enum { STREAMS = 4, SLOTS = 48, SLOT = 3000, BURST = 400, ROUNDS = 4 };
enum step { FILL, WRITE, COPY, SCAN, MIX, MIX_AND_SUM };

static const char source[] = "kernel void mix(int n, unsigned k, const unsigned in[n], unsigned out[n]) {\n"
                             "  forall (int i = 0; i < n; i++) out[i] = out[i] * k + in[n - 1 - i];\n"
                             "}\n"
                             "kernel void mix_and_sum(int n, unsigned k, const unsigned in[n], unsigned out[n]) {\n"
                             "  forall (int i = 0; i < n; i++) out[i] = out[i] * k + in[n - 1 - i];\n"
                             "  out[0] += out[n - 1];\n"
                             "}\n";

static gpuprim *gpu;
static gpuprim_kernel *mix, *mix_and_sum;

/* A stream, and the buffer that it alone uses. */
static struct track {
  gpuprim_env env;
  gpuprim_view view;
  uint32_t expected[SLOTS * SLOT];
} tracks[STREAMS];

static uint32_t below(uint32_t end) { return (uint32_t)lrand48() % end; }

static void take_step(struct track *track, enum step step) {
  const uint32_t count = 1 + below(below(4) ? 300 : SLOT - 4), value = below(1000), slot = below(SLOTS);
  const uint32_t from = slot * SLOT + below(4), to = (slot + 1 + below(SLOTS - 1)) % SLOTS * SLOT + below(4);
  const gpuprim_view in_view = part_of(track->view, from, count), out_view = part_of(track->view, to, count);
  const uint32_t *in = track->expected + from;
  uint32_t *out = track->expected + to, sum = 0;
  for (uint32_t i = 0; i < count; i++)
    out[i] = step == FILL    ? value
             : step == WRITE ? value + i
             : step == COPY  ? in[i]
             : step == SCAN  ? (sum += in[i])
                             : out[i] * value + in[count - 1 - i];
  if (step == MIX_AND_SUM)
    out[0] += out[count - 1];

  const gpuprim_arg args[] = {
      {.scalar = gpuprim_int(count)}, {.scalar = gpuprim_int(value)}, {in_view, {0}}, {out_view, {0}}};
  const gpuprim_env *env = &track->env;
  assert_ok(step == FILL    ? gpuprim_fill(gpu, gpuprim_int(value), out_view, env)
            : step == WRITE ? gpuprim_write(gpu, out, out_view, env)
            : step == COPY  ? gpuprim_copy(gpu, in_view, out_view, env)
            : step == SCAN  ? gpuprim_scan(gpu, in_view, out_view, NULL, env)
                            : gpuprim_launch(gpu, step == MIX ? mix : mix_and_sum, args, 4, NULL, env));
}

static void check_bursts(enum step first, enum step last) {
  static uint32_t actual[SLOTS * SLOT];
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = 0; i < BURST; i++)
      take_step(&tracks[below(STREAMS)], first + below(last - first + 1));
    for (struct track *track = tracks; track < tracks + STREAMS; track++) {
      assert_ok(gpuprim_read(gpu, track->view, actual, &(gpuprim_env){.stream = track->env.stream}));
      cr_assert(!memcmp(actual, track->expected, sizeof actual), "round %d, stream %td", round, track - tracks);
    }
  }
}

static void start(void) {
  gpu = connect_shared();
  assert_ok(gpuprim_kernel_create(gpu, &mix, source, &(gpuprim_kernel_options){.name = "mix"}, NULL));
  assert_ok(gpuprim_kernel_create(gpu, &mix_and_sum, source, &(gpuprim_kernel_options){.name = "mix_and_sum"}, NULL));
  const uint32_t count = SLOTS * SLOT;
  for (struct track *track = tracks; track < tracks + STREAMS; track++) {
    track->env = (gpuprim_env){new_stream(gpu), .nosync = true};
    track->view = track == tracks ? host_view(gpu, GPUPRIM_U32, count) : device_view(gpu, GPUPRIM_U32, count, NULL);
    for (uint32_t i = 0; i < count; i++)
      track->expected[i] = below(UINT32_MAX);
    assert_ok(gpuprim_write(gpu, track->expected, track->view, NULL));
  }
}

static void stop(void) { gpuprim_disconnect(gpu); }

TestSuite(merging, .init = start, .fini = stop, .timeout = 120);

Test(merging, moves_and_scans_give_what_they_would_one_by_one) { check_bursts(FILL, SCAN); }
Test(merging, launches_of_one_nest_give_what_they_would_one_by_one) { check_bursts(MIX, MIX); }
Test(merging, launches_of_several_phases_give_what_they_would_one_by_one) { check_bursts(MIX_AND_SUM, MIX_AND_SUM); }
Test(merging, all_kinds_together_give_what_they_would_one_by_one) { check_bursts(FILL, MIX_AND_SUM); }
