/* Rows that are bound by the GPU's memory. */
#include "bench/bench.h"
#include "bench/peer.h"

#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 28 };
static const gpuprim_env later = {.nosync = true};

/* One array, in a buffer of ours and in the peer's own memory. */
struct twin {
  gpuprim_view ours;
  void *theirs;
};

struct arrays {
  gpuprim *gpu;
  gpuprim_view host; /* through which both sides get their inputs and show their outputs */
  void *data, *expected;
  size_t size_bytes;
  struct twin out, in[2];
  gpuprim_kernel *triad;
};

static struct twin new_twin(const struct arrays *arrays, uint64_t seed) {
  const struct twin twin = {new_view(arrays->gpu, arrays->host.type, COUNT, GPUPRIM_DEVICE_MEMORY),
                            peer_allocate(arrays->size_bytes)};
  fill_random(arrays->host.type, arrays->data, COUNT, seed);
  MUST(gpuprim_copy(arrays->gpu, arrays->host, twin.ours, NULL));
  peer_transfer(arrays->data, twin.theirs, arrays->size_bytes);
  return twin;
}

/* Leaves the first input in `expected`, and the last in `data`. */
static struct arrays open_arrays(gpuprim_type type, size_t inputs) {
  struct arrays arrays = {.gpu = daemon_connect(), .size_bytes = COUNT * gpuprim_type_size(type)};
  arrays.host = new_view(arrays.gpu, type, COUNT, GPUPRIM_HOST_MEMORY);
  arrays.data = gpuprim_buffer_data(arrays.host.buffer);
  arrays.out =
      (struct twin){new_view(arrays.gpu, type, COUNT, GPUPRIM_DEVICE_MEMORY), peer_allocate(arrays.size_bytes)};
  arrays.in[0] = new_twin(&arrays, 1);
  if (!(arrays.expected = malloc(arrays.size_bytes)))
    die("no memory for the expected result");
  memcpy(arrays.expected, arrays.data, arrays.size_bytes);
  if (inputs > 1)
    arrays.in[1] = new_twin(&arrays, 2);
  return arrays;
}

static void check_and_close(const struct arrays *arrays, double our_tolerance, double their_tolerance) {
  MUST(gpuprim_copy(arrays->gpu, arrays->out.ours, arrays->host, NULL));
  check_equal("gpuprim", arrays->host.type, arrays->data, arrays->expected, COUNT, our_tolerance);
  peer_transfer(arrays->out.theirs, arrays->data, arrays->size_bytes);
  check_equal("the peer", arrays->host.type, arrays->data, arrays->expected, COUNT, their_tolerance);
  free(arrays->expected);
  peer_free(arrays->out.theirs);
  peer_free(arrays->in[0].theirs);
  peer_free(arrays->in[1].theirs);
  gpuprim_disconnect(arrays->gpu);
}

static void our_wait(void *context) { MUST(gpuprim_wait(((struct arrays *)context)->gpu, NULL, GPUPRIM_FOREVER)); }

static void our_scan(void *context) {
  const struct arrays *arrays = context;
  MUST(gpuprim_scan(arrays->gpu, arrays->in[0].ours, arrays->out.ours, NULL, &later));
}

static void their_copy(void *context) {
  const struct arrays *arrays = context;
  peer_copy(arrays->in[0].theirs, arrays->out.theirs, arrays->size_bytes);
}

static void their_scan(void *context) {
  const struct arrays *arrays = context;
  peer_scan(arrays->host.type, GPUPRIM_SUM, arrays->in[0].theirs, arrays->out.theirs, COUNT);
}

static void bench_scan(const struct row *row) {
  const gpuprim_type type = *(const gpuprim_type *)row->details;
  struct arrays arrays = open_arrays(type, 1);
  struct contender sides[] = {{our_scan, our_wait, {0}}, {their_copy, peer_wait, {0}}, {their_scan, peer_wait, {0}}};
  race(sides, 3, &arrays);
  scan_in_pairwise_order(type, GPUPRIM_SUM, arrays.expected, COUNT);
  check_and_close(&arrays, 0, type == GPUPRIM_F32 ? 1e-3 : 1e-11);
  report(row, "copy", sides[0].timing, sides[1].timing);
  report(row, "cub", sides[0].timing, sides[2].timing);
}

const struct row scan_rows[] = {{"scan/f32/2^28", bench_scan, &(gpuprim_type){GPUPRIM_F32}},
                                {"scan/i32/2^28", bench_scan, &(gpuprim_type){GPUPRIM_I32}},
                                {"scan/f64/2^28", bench_scan, &(gpuprim_type){GPUPRIM_F64}},
                                {"scan/i64/2^28", bench_scan, &(gpuprim_type){GPUPRIM_I64}},
                                {0}};
