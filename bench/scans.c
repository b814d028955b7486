/* Scans and reductions in device buffers, beside a copy and CUB. */
#include "bench/peer.h"
#include "bench/random.h"
#include "bench/reference.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define LARGE (UINT64_C(1) << 28)
#define LONGEST_COPY_BYTES (UINT64_C(2) << 30) /* a longer one goes over the same memory again */
#define SPELL(text) #text
#define SPELL_VALUE(macro) SPELL(macro)
enum { WINDOW_BYTES = 64 << 20, REHEARSAL_COUNT = 1 << 17 };

struct description {
  struct problem problem; /* without its segments */
  enum { WHOLE, BY_KEYS, BY_OFFSETS } cut;
  uint64_t in_offset, out_offset;
  bool beside_cub, no_bulk_copy;
};

struct rig {
  struct problem problem;
  struct reference *reference;

  gpuprim *gpu;
  gpuprim_buffer *window; /* in host memory, for the way between the reference and our buffers */
  gpuprim_view in, out;
  uint64_t shape[3];
  gpuprim_scan_options options;

  void *peer_in, *peer_out, *peer_keys;
  uint64_t copy_bytes;
};

static void shrink(struct problem *problem) {
  while (problem->outer * problem->length * problem->inner > REHEARSAL_COUNT) {
    uint64_t *longest = problem->outer > problem->inner ? &problem->outer : &problem->inner;
    longest = *longest > problem->length ? longest : &problem->length;
    *longest = (*longest + 1) / 2;
  }
}

/* Keys have runs of 1 to 1,000. Offsets have segments of 0 to 32, round one that holds half of the elements. */
static int64_t *cut_into_segments(struct problem *problem, bool by_keys) {
  const int64_t length = (int64_t)problem->length;
  int64_t *offsets = allocate_zeros(problem->length / 16, sizeof *offsets);
  bool has_giant = false;
  for (int64_t end = 0; end < length;) {
    const uint64_t bits = random_bits(3, problem->segments);
    const bool giant = !by_keys && !has_giant && end >= length / 4;
    has_giant |= giant;
    end += giant ? length / 2 : (int64_t)(by_keys ? 1 + bits % 1000 : bits % 33);
    offsets[++problem->segments] = MIN(end, length);
  }
  problem->offsets = offsets;
  return offsets;
}

static gpuprim_view new_device_view(const struct rig *rig, gpuprim_type type, uint64_t offset, uint64_t count) {
  return part_of(new_view(rig->gpu, type, offset + count, GPUPRIM_DEVICE_MEMORY), offset, count);
}

static gpuprim_view new_input(const struct rig *rig, enum input input, gpuprim_type type, uint64_t offset) {
  const gpuprim_view view = new_device_view(rig, type, offset, rig->shape[0] * rig->shape[1] * rig->shape[2]);
  const gpuprim_view window = gpuprim_buffer_view(rig->window, type);
  for (uint64_t first = 0; first < view.count; first += window.count) {
    const uint64_t count = MIN(window.count, view.count - first);
    reference_input(rig->reference, input, first, count, gpuprim_buffer_data(rig->window));
    MUST(gpuprim_copy(rig->gpu, part_of(window, 0, count), part_of(view, first, count), NULL));
  }
  return view;
}

static void check_ours(const struct rig *rig) {
  const gpuprim_view window = gpuprim_buffer_view(rig->window, rig->out.type);
  for (uint64_t first = 0; first < rig->out.count; first += window.count) {
    const uint64_t count = MIN(window.count, rig->out.count - first);
    MUST(gpuprim_copy(rig->gpu, part_of(rig->out, first, count), part_of(window, 0, count), NULL));
    reference_check(rig->reference, "gpuprim", first, count, gpuprim_buffer_data(rig->window), 0);
  }
}

static void set_up_ours(struct rig *rig, const struct description *description) {
  const struct problem *problem = &rig->problem;
  memcpy(rig->shape, (uint64_t[]){problem->outer, problem->length, problem->inner}, sizeof rig->shape);
  const uint64_t lines = problem->outer * problem->inner;
  gpuprim_scan_options *options = &rig->options;
  *options = (gpuprim_scan_options){.op = problem->op, .reverse = problem->reverse};
  if (lines > 1) {
    options->shape = rig->shape;
    options->rank = 3;
    options->axis = 1;
  }
  rig->in = new_input(rig, VALUES, problem->in_type, description->in_offset);
  rig->out = new_device_view(rig, problem->out_type, description->out_offset,
                             problem->reduces ? lines * MAX(problem->segments, 1) : rig->in.count);
  if (problem->recurs)
    options->decays = new_input(rig, DECAYS, GPUPRIM_F32, 0);
  if (description->cut == BY_KEYS)
    options->keys = new_input(rig, KEYS, GPUPRIM_I32, 0);
  if (description->cut == BY_OFFSETS) {
    options->offsets = new_device_view(rig, GPUPRIM_I64, 0, problem->segments + 1);
    MUST(gpuprim_write(rig->gpu, problem->offsets, options->offsets, NULL));
  }
  if (problem->transformed)
    MUST(gpuprim_function_create(rig->gpu, &options->transform_function,
                                 "float f(float x) { return " SPELL_VALUE(TRANSFORM_OF_X) "; }", NULL, NULL));
}

static uint64_t bytes_of(gpuprim_view view) { return view.count * gpuprim_type_size(view.type); }

static void set_up_peers(struct rig *rig) {
  const gpuprim_scan_options *options = &rig->options;
  const uint64_t read_bytes =
      bytes_of(rig->in) + bytes_of(options->decays) + bytes_of(options->keys) + bytes_of(options->offsets);
  rig->copy_bytes = (read_bytes + bytes_of(rig->out)) / 2;
  const uint64_t size_bytes = MIN(MAX(rig->copy_bytes, bytes_of(rig->in)), LONGEST_COPY_BYTES);
  rig->peer_in = peer_allocate(size_bytes);
  rig->peer_out = peer_allocate(size_bytes);
  reference_input(rig->reference, VALUES, 0, size_bytes / gpuprim_type_size(rig->in.type), rig->peer_in);
  if (options->keys.count)
    reference_input(rig->reference, KEYS, 0, options->keys.count,
                    rig->peer_keys = peer_allocate(bytes_of(options->keys)));
}

static void our_wait(void *context) { MUST(gpuprim_wait(((struct rig *)context)->gpu, NULL, GPUPRIM_FOREVER)); }

static void our_scan(void *context) {
  static const gpuprim_env later = {.nosync = true};
  const struct rig *rig = context;
  if (rig->problem.reduces)
    MUST(gpuprim_reduce(rig->gpu, rig->in, rig->out, &rig->options, &later));
  else
    MUST(gpuprim_scan(rig->gpu, rig->in, rig->out, &rig->options, &later));
}

static void their_copy(void *context) {
  const struct rig *rig = context;
  for (uint64_t done = 0; done < rig->copy_bytes; done += LONGEST_COPY_BYTES)
    peer_copy(rig->peer_in, rig->peer_out, MIN(rig->copy_bytes - done, LONGEST_COPY_BYTES));
}

static void their_scan(void *context) {
  const struct rig *rig = context;
  if (rig->problem.reduces)
    peer_sum(rig->peer_in, rig->peer_out, rig->in.count);
  else if (rig->peer_keys)
    peer_sum_by_key(rig->peer_keys, rig->peer_in, rig->peer_out, rig->in.count);
  else
    peer_scan(rig->in.type, rig->problem.op, rig->peer_in, rig->peer_out, rig->in.count);
}

/* Its output is wiped, so that what is checked comes from a timed run. */
static void use_first(struct rig *rig) {
  const uint64_t compiles = daemon_usage(rig->gpu).compiles;
  const double start_us = now_us();
  our_scan(rig);
  our_wait(rig);
  const double took_us = now_us() - start_us;
  if (daemon_usage(rig->gpu).compiles > compiles)
    report_figure("first_use_ms", took_us / 1000);
  MUST(gpuprim_fill(rig->gpu, gpuprim_int(77), rig->out, NULL));
}

static void bench_scan(const struct row *row) {
  const struct description *description = row->details;
  struct rig rig = {description->problem,
                    .gpu = description->no_bulk_copy ? no_bulk_copy_daemon_connect() : daemon_connect()};
  rig.window = new_view(rig.gpu, GPUPRIM_U8, rehearsing ? REHEARSAL_COUNT : WINDOW_BYTES, GPUPRIM_HOST_MEMORY).buffer;
  if (rehearsing)
    shrink(&rig.problem);
  else
    peer_pin(gpuprim_buffer_data(rig.window), WINDOW_BYTES);
  int64_t *offsets = description->cut ? cut_into_segments(&rig.problem, description->cut == BY_KEYS) : NULL;
  rig.reference = reference_open(&rig.problem);
  set_up_ours(&rig, description);
  free(offsets);
  if (!rehearsing)
    set_up_peers(&rig);
  use_first(&rig);

  struct contender sides[] = {{our_scan, our_wait, 0}, {their_copy, peer_wait, 0}, {their_scan, peer_wait, 0}};
  race(sides, rehearsing ? 1 : description->beside_cub ? 3 : 2, &rig);
  check_ours(&rig);
  report(row, "copy", sides[0].time_us, sides[1].time_us);
  if (!rehearsing) {
    if (description->beside_cub) {
      reference_check(rig.reference, "CUB", 0, rig.out.count, rig.peer_out, reference_tolerance(&rig.problem));
      report(row, "cub", sides[0].time_us, sides[2].time_us);
    }
    peer_free(rig.peer_in);
    peer_free(rig.peer_out);
    peer_free(rig.peer_keys);
    peer_unpin(gpuprim_buffer_data(rig.window));
  }
  reference_close(rig.reference);
  gpuprim_disconnect(rig.gpu);
}

#define ROW(name, ...)                                                                                                 \
  {                                                                                                                    \
    name, bench_scan, &(const struct description) { .problem = __VA_ARGS__ }                                           \
  }
#define FLAT(type, count) GPUPRIM_##type, GPUPRIM_##type, .outer = 1, .length = (count), .inner = 1
#define ROWS(count, size) GPUPRIM_F32, GPUPRIM_F32, .outer = (count), .length = (size), .inner = 1
#define COLUMNS(size, count) GPUPRIM_F32, GPUPRIM_F32, .outer = 1, .length = (size), .inner = (count)

const struct row scan_rows[] = {
    ROW("scan/f32/2^12", {FLAT(F32, 1 << 12)}, .beside_cub = true),
    ROW("scan/f32/2^16", {FLAT(F32, 1 << 16)}, .beside_cub = true),
    ROW("scan/f32/2^20", {FLAT(F32, 1 << 20)}, .beside_cub = true),
    ROW("scan/f32/2^24", {FLAT(F32, 1 << 24)}, .beside_cub = true),
    ROW("scan/f32/2^28", {FLAT(F32, LARGE)}, .beside_cub = true),
    ROW("scan/i32/2^28", {FLAT(I32, LARGE)}, .beside_cub = true),
    ROW("scan/f64/2^28", {FLAT(F64, LARGE)}, .beside_cub = true),
    ROW("scan/i64/2^28", {FLAT(I64, LARGE)}, .beside_cub = true),
    ROW("scan/u8/2^28", {FLAT(U8, LARGE)}),
    ROW("scan/f16/2^28", {FLAT(F16, LARGE)}),
    ROW("scan/u8-to-i64/2^28", {GPUPRIM_U8, GPUPRIM_I64, .outer = 1, .length = LARGE, .inner = 1}),
    ROW("scan/max-f32/2^28", {FLAT(F32, LARGE), .op = GPUPRIM_MAX}),
    ROW("scan/unaligned/2^28", {FLAT(F32, LARGE)}, .in_offset = 1, .out_offset = 3),
    ROW("scan/reverse/2^28", {FLAT(F32, LARGE), .reverse = true}),
    ROW("scan/transform/2^28", {FLAT(F32, LARGE), .transformed = true}),
    ROW("scan/recurrence/2^28", {FLAT(F32, LARGE), .recurs = true}),
    ROW("scan/by-key/2^28", {FLAT(F32, LARGE)}, .cut = BY_KEYS, .beside_cub = true),
    ROW("scan/offsets/2^28", {FLAT(F32, LARGE)}, .cut = BY_OFFSETS),
    ROW("scan/rows/4x2^26", {ROWS(4, 1 << 26)}),
    ROW("scan/rows/2^18x1024", {ROWS(1 << 18, 1024)}),
    ROW("scan/rows/268435x1000", {ROWS(LARGE / 1000, 1000)}),
    ROW("scan/rows/2684354x100", {ROWS(LARGE / 100, 100)}),
    ROW("scan/rows/15790320x17", {ROWS(LARGE / 17, 17)}),
    ROW("scan/rows/2^24x16", {ROWS(1 << 24, 16)}),
    ROW("scan/rows/89478485x3", {ROWS(LARGE / 3, 3)}),
    ROW("scan/columns/2^14x2^14", {COLUMNS(1 << 14, 1 << 14)}),
    ROW("scan/columns/268435x1000", {COLUMNS(LARGE / 1000, 1000)}),
    ROW("scan/columns/2^26x4", {COLUMNS(1 << 26, 4)}),
    ROW("scan/columns/89478485x3", {COLUMNS(LARGE / 3, 3)}),
    ROW("reduce/f32/2^28", {FLAT(F32, LARGE), .reduces = true}, .beside_cub = true),
    ROW("reduce/rows/2^18x1024", {ROWS(1 << 18, 1024), .reduces = true}),
    ROW("reduce/rows/2^24x16", {ROWS(1 << 24, 16), .reduces = true}),
    ROW("reduce/columns/2^14x2^14", {COLUMNS(1 << 14, 1 << 14), .reduces = true}),
    ROW("reduce/columns/2^26x4", {COLUMNS(1 << 26, 4), .reduces = true}),
    ROW("reduce/offsets/2^28", {FLAT(F32, LARGE), .reduces = true}, .cut = BY_OFFSETS),
    ROW("scan/no-bulk-copy/2^28", {FLAT(F32, LARGE)}, .beside_cub = true, .no_bulk_copy = true),
    ROW("scan/i32/2^32+9", {FLAT(I32, (UINT64_C(1) << 32) + 9)}),
    {0},
};
