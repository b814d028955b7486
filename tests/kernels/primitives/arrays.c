#include "tests/kernels/primitives/arrays.h"

#include "tests/support/clients.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_TWINS = 16, SENTINELS = 4 };

uint64_t dice;
static uint64_t last_seed;
static struct twin twins[MOST_TWINS];
static size_t twin_count;

void seed_dice(uint64_t seed) { dice = last_seed = seed; }

static gpuprim_view whole(struct twin twin) { return gpuprim_buffer_view(twin.view.buffer, twin.type); }
static char *whole_expected(struct twin twin) {
  return twin.expected - twin.view.offset * gpuprim_type_size(twin.type);
}

void upload(struct twin twin) { assert_ok(gpuprim_write(gpu, whole_expected(twin), whole(twin), &later)); }

struct twin twin_of(gpuprim_type type, size_t count, const void *values) {
  const size_t size = gpuprim_type_size(type), offset = below(&dice, SENTINELS), all = offset + count + SENTINELS;
  const gpuprim_view view = one_in(&dice, 12) ? host_view(gpu, type, all) : device_view(gpu, type, all, &later);
  char *bytes = memset(new_array(type, all), 0x5b, all * size);
  const struct twin twin = {part_of(view, offset, count), type, count, bytes + offset * size};
  if (values)
    memcpy(twin.expected, values, count * size);
  upload(twin);
  cr_assert_lt(twin_count, MOST_TWINS);
  return twins[twin_count++] = twin;
}

struct twin random_twin(gpuprim_type type, size_t count) {
  static const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN};
  const size_t size = gpuprim_type_size(type), variety = (size_t[]){0, 0, 3, 40}[below(&dice, 4)];
  const bool special = is_float(type) && !one_in(&dice, 3);
  char *values = new_array(type, count);
  for (size_t i = 0; i < count; i++) {
    const uint64_t bits = random_next(&dice);
    if (special && one_in(&dice, 8))
      reference_store(type, values, i, gpuprim_float(specials[bits % LENGTH(specials)]));
    else if (variety)
      reference_store(type, values, i, gpuprim_int((int64_t)(bits % variety) - 1));
    else
      memcpy(values + i * size, &bits, size);
  }
  const struct twin twin = twin_of(type, count, values);
  free(values);
  return twin;
}

gpuprim_scalar value_at(struct twin twin, size_t index) { return reference_load(twin.type, twin.expected, index); }

void expect_number(struct twin twin, size_t index, int64_t number) {
  if (index < twin.count)
    reference_store(twin.type, twin.expected, index, gpuprim_int(number));
}

void expect_element(struct twin twin, size_t index, struct twin from, size_t from_index) {
  const size_t size = gpuprim_type_size(twin.type);
  if (index < twin.count)
    memcpy(twin.expected + index * size, from.expected + from_index * size, size);
}

void assert_all_as_expected(void) {
  for (const struct twin *twin = twins; twin < twins + twin_count; twin++) {
    const gpuprim_view view = whole(*twin);
    void *actual = new_array(twin->type, view.count);
    assert_ok(gpuprim_read(gpu, view, actual, NULL));
    const size_t wrong = reference_first_difference(twin->type, actual, whole_expected(*twin), view.count);
    if (wrong < view.count)
      cr_assert_fail("seed %" PRIu64 ": array %td, %zu of %s, holds %#" PRIx64 " at %td, and not %#" PRIx64, last_seed,
                     twin - twins, twin->count, gpuprim_type_name(twin->type),
                     reference_load(twin->type, actual, wrong).as.u, (ptrdiff_t)(wrong - twin->view.offset),
                     reference_load(twin->type, whole_expected(*twin), wrong).as.u);
    assert_ok(gpuprim_buffer_destroy(gpu, view.buffer, &later));
    free(actual);
    free(whole_expected(*twin));
  }
  twin_count = 0;
}
