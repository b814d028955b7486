/* The sum, the count and the maximum of f32 values by unsorted i32 keys, beside a copy that moves as many bytes. */
#include "bench/bench.h"
#include "bench/random.h"

#include <stdlib.h>

enum { COUNT = 1 << 26, REHEARSAL_COUNT = 1 << 16, MOST_GROUPS = 1000 };

struct rig {
  gpuprim *gpu;
  gpuprim_view keys, values, copied, keys_out;
  gpuprim_aggregate aggregates[3];
  gpuprim_grouping grouping;
};

struct results {
  int32_t keys[MOST_GROUPS];
  float sums[MOST_GROUPS], maxima[MOST_GROUPS];
  int64_t counts[MOST_GROUPS];
};

static const gpuprim_env later = {.nosync = true};

static void queue_group_by(void *context) {
  const struct rig *rig = context;
  MUST(gpuprim_group_by(rig->gpu, &rig->grouping, &later));
}

static void queue_copy(void *context) {
  const struct rig *rig = context;
  MUST(gpuprim_copy(rig->gpu, rig->values, rig->copied, &later));
}

static void wait_for_all(void *context) { MUST(gpuprim_wait(((struct rig *)context)->gpu, NULL, GPUPRIM_FOREVER)); }

/* The values are multiples of 2^-31, so their sums are exact as integers. */
static void make_rows(const struct rig *rig, uint32_t groups, struct results *expected) {
  const size_t count = rig->keys.count;
  int32_t *keys = allocate_zeros(count, sizeof *keys);
  float *values = allocate_zeros(count, sizeof *values);
  int64_t sums[MOST_GROUPS] = {0};
  fill_random(GPUPRIM_F32, values, count, 1);
  for (size_t i = 0; i < count; i++) {
    const int32_t key = keys[i] = (int32_t)((random_bits(2, i) >> 32) * groups >> 32);
    if (!expected->counts[key]++ || values[i] > expected->maxima[key])
      expected->maxima[key] = values[i];
    sums[key] += (int64_t)(values[i] * 0x1p31F);
  }
  for (uint32_t key = 0; key < groups; key++)
    expected->keys[key] = (int32_t)key, expected->sums[key] = (float)sums[key] * 0x1p-31F;
  MUST(gpuprim_write(rig->gpu, keys, rig->keys, NULL));
  MUST(gpuprim_write(rig->gpu, values, rig->values, NULL));
  free(keys);
  free(values);
}

static void check_view(const struct rig *rig, gpuprim_view view, const void *expected, uint32_t count) {
  int64_t got[MOST_GROUPS];
  MUST(gpuprim_read(rig->gpu, part_of(view, 0, count), got, NULL));
  check_equal("gpuprim", view.type, got, expected, count, 0);
}

/* The results have room for as many groups as there are rows, so nothing tells how few there are. */
static void run(const struct row *row) {
  const uint32_t groups = *(const uint32_t *)row->details;
  const size_t count = rehearsing ? REHEARSAL_COUNT : COUNT;
  struct rig rig = {.gpu = daemon_connect()};
#define COLUMN(type) new_view(rig.gpu, GPUPRIM_##type, count, GPUPRIM_DEVICE_MEMORY)
  rig.keys = COLUMN(I32), rig.values = COLUMN(F32), rig.copied = COLUMN(F32), rig.keys_out = COLUMN(I32);
  rig.aggregates[0] = (gpuprim_aggregate){rig.values, COLUMN(F32), .statistic = GPUPRIM_GROUP_SUM};
  rig.aggregates[1] = (gpuprim_aggregate){.out = COLUMN(I64), .statistic = GPUPRIM_GROUP_COUNT};
  rig.aggregates[2] = (gpuprim_aggregate){rig.values, COLUMN(F32), .statistic = GPUPRIM_GROUP_MAX};
  rig.grouping = (gpuprim_grouping){
      &rig.keys, &rig.keys_out,          rig.aggregates,
      1,         LENGTH(rig.aggregates), .count = new_view(rig.gpu, GPUPRIM_U32, 1, GPUPRIM_DEVICE_MEMORY)};
  struct results expected = {0};
  make_rows(&rig, groups, &expected);

  struct contender contenders[] = {{.queue = queue_copy, .wait = wait_for_all},
                                   {.queue = queue_group_by, .wait = wait_for_all}};
  race(contenders, LENGTH(contenders), &rig);
  check_view(&rig, rig.grouping.count, &groups, 1);
  check_view(&rig, rig.keys_out, expected.keys, groups);
  check_view(&rig, rig.aggregates[0].out, expected.sums, groups);
  check_view(&rig, rig.aggregates[1].out, expected.counts, groups);
  check_view(&rig, rig.aggregates[2].out, expected.maxima, groups);
  report(row, "copy", contenders[1].time_us, contenders[0].time_us);
  gpuprim_disconnect(rig.gpu);
}

const struct row group_rows[] = {
    {"group/6/2^26", run, &(const uint32_t){6}}, {"group/1000/2^26", run, &(const uint32_t){MOST_GROUPS}}, {0}};
