/* Bursts of small requests, which the daemon merges into few launches, against the same steps done one by one. */
#include "tests/support/clients.h"

#include <stdlib.h>
#include <unistd.h>

enum { STREAMS = 4, SLOTS = 48, SLOT = 3000, BURST = 400, ROUNDS = 4, WAITED_ROUNDS = 1500 };
enum step { FILL, WRITE, COPY, SCAN, BLEND, MIX, MIX_AND_SUM };

static const char source[] = "kernel void blend(int n, unsigned k, const unsigned in[n], unsigned out[n]) {\n"
                             "  forall (int i = 0; i < n; i++) out[i] = out[i] * k + in[i];\n"
                             "}\n"
                             "kernel void mix(int n, unsigned k, const unsigned in[n], unsigned out[n]) {\n"
                             "  forall (int i = 0; i < n; i++) out[i] = out[i] * k + in[n - 1 - i];\n"
                             "}\n"
                             "kernel void mix_and_sum(int n, unsigned k, const unsigned in[n], unsigned out[n]) {\n"
                             "  forall (int i = 0; i < n; i++) out[i] = out[i] * k + in[n - 1 - i];\n"
                             "  out[0] += out[n - 1];\n"
                             "}\n";

static gpuprim *gpu;
static gpuprim_kernel *kernels[MIX_AND_SUM + 1];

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
                             : out[i] * value + in[step == BLEND ? i : count - 1 - i];
  if (step == MIX_AND_SUM)
    out[0] += out[count - 1];

  const gpuprim_arg args[] = {
      {.scalar = gpuprim_int(count)}, {.scalar = gpuprim_int(value)}, {in_view, {0}}, {out_view, {0}}};
  const gpuprim_env *env = &track->env;
  assert_ok(step == FILL    ? gpuprim_fill(gpu, gpuprim_int(value), out_view, env)
            : step == WRITE ? gpuprim_write(gpu, out, out_view, env)
            : step == COPY  ? gpuprim_copy(gpu, in_view, out_view, env)
            : step == SCAN  ? gpuprim_scan(gpu, in_view, out_view, NULL, env)
                            : gpuprim_launch(gpu, kernels[step], args, 4, NULL, env));
}

static void check_tracks(int round) {
  static uint32_t actual[SLOTS * SLOT];
  for (struct track *track = tracks; track < tracks + STREAMS; track++) {
    assert_ok(gpuprim_read(gpu, track->view, actual, &(gpuprim_env){.stream = track->env.stream}));
    cr_assert(!memcmp(actual, track->expected, sizeof actual), "round %d, stream %td", round, track - tracks);
  }
}

static void check_bursts(enum step first, enum step last) {
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = 0; i < BURST; i++)
      take_step(&tracks[below(STREAMS)], first + below(last - first + 1));
    check_tracks(round);
  }
}

static void start(void) {
  gpu = connect_shared();
  assert_ok(gpuprim_kernel_create(gpu, &kernels[BLEND], source, &(gpuprim_kernel_options){.name = "blend"}, NULL));
  assert_ok(gpuprim_kernel_create(gpu, &kernels[MIX], source, &(gpuprim_kernel_options){.name = "mix"}, NULL));
  assert_ok(gpuprim_kernel_create(gpu, &kernels[MIX_AND_SUM], source, &(gpuprim_kernel_options){.name = "mix_and_sum"},
                                  NULL));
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
Test(merging, elementwise_kernels_among_them_give_what_they_would_one_by_one) { check_bursts(FILL, BLEND); }
Test(merging, launches_of_one_nest_give_what_they_would_one_by_one) { check_bursts(MIX, MIX); }
Test(merging, launches_of_several_phases_give_what_they_would_one_by_one) { check_bursts(MIX_AND_SUM, MIX_AND_SUM); }
Test(merging, all_kinds_together_give_what_they_would_one_by_one) { check_bursts(FILL, MIX_AND_SUM); }

/* On a GPU, resident blocks run these. Their kernels come and go during the pauses, and must not keep what they once
 * read: between steps the host, other blocks and other kernels change it. */
Test(merging, so_do_a_few_steps_at_a_time_that_are_waited_for) {
  static uint32_t actual[SLOT];
  uint32_t *on_host = gpuprim_buffer_data(tracks->view.buffer);
  for (int round = 0; round < WAITED_ROUNDS; round++) {
    const uint32_t streams = 1 + below(STREAMS), first = below(SLOTS) * SLOT;
    for (uint32_t i = below(SLOT); i < SLOT; i += 7)
      on_host[first + i] = tracks->expected[first + i] = below(UINT32_MAX);
    for (uint32_t steps = 1 + below(2 * streams); steps; steps--)
      take_step(&tracks[below(streams)], below(16) ? below(BLEND + 1) : MIX);
    for (struct track *track = tracks; track < tracks + streams; track++) {
      assert_ok(
          gpuprim_read(gpu, part_of(track->view, first, SLOT), actual, &(gpuprim_env){.stream = track->env.stream}));
      if (memcmp(actual, track->expected + first, sizeof actual) != 0)
        cr_assert_fail("round %d, stream %td", round, track - tracks);
    }
    if (!below(8))
      usleep(below(500));
    if (round % 50 == 49)
      check_tracks(round);
  }
}

Test(merging, a_scan_that_is_waited_for_again_and_again_sees_each_new_input) {
  enum { COUNT = 256 };
  uint32_t *in = gpuprim_buffer_data(tracks->view.buffer), *out = in + COUNT;
  const gpuprim_view in_view = part_of(tracks->view, 0, COUNT), out_view = part_of(tracks->view, COUNT, COUNT),
                     middle = part_of(tracks[1].view, 0, COUNT);
  for (uint32_t round = 0; round < WAITED_ROUNDS; round++) {
    for (uint32_t i = 0; i < COUNT; i++)
      in[i] = round;
    assert_ok(gpuprim_scan(gpu, in_view, middle, NULL, NULL));
    assert_ok(gpuprim_copy(gpu, middle, out_view, NULL));
    for (uint32_t i = 0; i < COUNT; i++)
      if (out[i] != round * (i + 1))
        cr_assert_fail("round %u, element %u", round, i);
  }
}
