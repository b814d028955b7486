/* Lazy arrays that the program maps, and copies between them and its own device memory. */
#include "tests/client/array/fixture.h"
#include "tests/client/mapping/own_side.h"

#include <stdlib.h>

ARRAY_SUITE(arrays);

static gpuprim_array *ramp(uint64_t count) {
  return gpuprim_array_arange(graph, GPUPRIM_I32, gpuprim_int(0), gpuprim_int(1), count);
}

static gpuprim_array *plus(gpuprim_array *array, int64_t value) {
  return gpuprim_array_apply(GPUPRIM_FN_ADD, array, whole(value), NULL);
}

static const gpuprim_mapping *map(gpuprim_array *array) {
  const gpuprim_mapping *mapping;
  assert_ok(gpuprim_array_map(array, &mapping));
  return mapping;
}

Test(arrays, both_sides_see_their_uses_in_the_order_of_the_calls) {
  gpuprim_array *x = ramp(3), *unsent = plus(x, 10), *view = part(x, 1, 3);
  const gpuprim_mapping *mapping = map(view);
  assert_own_ramp(mapping->address, 3, 0, 1);
  gpuprim_array *before = plus(x, 20);
  own_copy(mapping->address, (int32_t[]){5, 6, 7}, 3 * sizeof(int32_t));
  assert_holds(unsent, 10, 11, 12);
  assert_holds(before, 20, 21, 22);
  assert_holds(view, 6, 7);
  for (int i = 1; i < 200; i++) {
    assert_ok(gpuprim_array_assign(x, plus(x, 1)));
    assert_own_ramp(mapping->address, 3, 5 + i, 1);
  }
  gpuprim_array_unmap(view, mapping);
}

Test(arrays, work_fuses_again_once_it_is_unmapped) {
  gpuprim_array *x = ramp(100);
  gpuprim_array_unmap(x, map(x));
  cr_assert_eq(passes_of(plus(plus(x, 1), 2)).count, 1);
}

Test(arrays, a_loop_of_mapped_results_soon_asks_for_no_more_memory) {
  const void *seen[20];
  for (int i = 0; i < 20; i++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    gpuprim_array *x = plus(ramp(5000), i);
    const gpuprim_mapping *mapping = map(x);
    assert_own_ramp(seen[i] = mapping->address, 5000, i, 1);
    gpuprim_array_unmap(x, mapping);
    gpuprim_scope_close(scope);
    cr_assert_eq(seen[i], seen[0]);
  }
  cr_assert_eq(memory_figures().peak_bytes, (20000 + granule_bytes() - 1) / granule_bytes() * granule_bytes());
}

enum { ROOM = 1 << 20 };

/* Up to four axes in any order, with gaps and some turned round. Unless they must nest, they may repeat and overlap. */
static gpuprim_device_elements draw(int32_t *memory, bool nests, int64_t *first) {
  gpuprim_device_elements drawn = {.type = GPUPRIM_I32, .rank = (uint32_t)random() % 5};
  int64_t span = 1;
  *first = 0;
  for (uint32_t placed = 0; placed < drawn.rank; placed++) {
    uint32_t axis = (uint32_t)random() % drawn.rank;
    while (drawn.shape[axis])
      axis = (axis + 1) % drawn.rank;
    const int64_t extent = 1 + random() % 6, gap = random() % 3 ? 0 : random() % (span < 50 ? 2000 : 3);
    const int64_t stride = nests || random() % 4 ? span + gap : random() % span;
    const bool falls = random() % 3 == 0;
    drawn.shape[axis] = (uint64_t)extent;
    drawn.strides[axis] = falls ? -stride : stride;
    *first += falls ? stride * (extent - 1) : 0;
    span += stride * (extent - 1);
  }
  cr_assert_leq(span, ROOM);
  drawn.address = memory + *first;
  return drawn;
}

static int32_t place_of(const gpuprim_device_elements *elements, int64_t place, uint64_t index) {
  for (uint32_t axis = elements->rank; axis--; index /= elements->shape[axis])
    place += (int64_t)(index % elements->shape[axis]) * elements->strides[axis];
  return (int32_t)place;
}

Test(arrays, elements_with_any_strides_cross_both_ways) {
  static int32_t places[ROOM], seen[ROOM], got[6 * 6 * 6 * 6];
  int32_t *memory = own_allocate(gpu, sizeof places);
  for (int32_t i = 0; i < ROOM; i++)
    places[i] = i;
  own_copy(memory, places, sizeof places);
  srandom(16);
  for (int round = 0; round < 200; round++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    int64_t first;
    uint64_t count;
    const gpuprim_device_elements elements = draw(memory, round % 2, &first);
    gpuprim_array *x = gpuprim_array_from_device(graph, &elements);
    assert_ok(gpuprim_array_shape(x, NULL, &count));
    assert_ok(gpuprim_array_read(x, got, sizeof got));
    for (uint64_t i = 0; i < count; i++)
      if (got[i] != place_of(&elements, first, i))
        cr_assert_fail("round %d: element %lu is %d", round, i, got[i]);
    if (round % 2) {
      assert_ok(gpuprim_array_to_device(plus(x, ROOM), &elements));
      own_copy(seen, memory, sizeof seen);
      for (uint64_t i = 0; i < count; i++)
        seen[got[i]] -= ROOM;
      cr_assert(!memcmp(seen, places, sizeof seen), "round %d", round);
      assert_ok(gpuprim_array_to_device(x, &elements));
    }
    gpuprim_scope_close(scope);
  }
  own_free(memory);
}

Test(arrays, a_long_array_crosses_with_no_pass_and_short_ones_take_no_granules) {
  int32_t *memory = own_allocate(gpu, ROOM * sizeof *memory);
  gpuprim_device_elements elements = {memory, NULL, GPUPRIM_I32, 1, {ROOM}, {1}};
  assert_ok(gpuprim_array_to_device(ramp(ROOM), &elements));
  assert_own_ramp(memory, ROOM, 0, 1);
  gpuprim_array *x = gpuprim_array_from_device(graph, &elements);
  cr_assert_eq(passes_of(x).count, 0);
  assert_holds(part(x, -2, END), ROOM - 2, ROOM - 1);
  elements.shape[0] = 2;
  for (int i = 0; i < 100; i++)
    x = gpuprim_array_from_device(graph, &elements);
  own_copy(memory, &(int32_t){9}, sizeof(int32_t));
  assert_holds(x, 0, 1);
  cr_assert_lt(memory_figures().used_bytes, ROOM * sizeof *memory * 3, "two long arrays, and one granule");
  own_free(memory);
}

Test(arrays, wrong_elements_are_refused) {
  int32_t *memory = own_allocate(gpu, 64);
  const gpuprim_mapping *mapping;
  gpuprim_device_elements elements = {memory, NULL, GPUPRIM_I32, 1, {3}, {0}};
  assert_fails(gpuprim_array_to_device(ramp(3), &elements), GPUPRIM_INVALID, "overlap");
  assert_fails(gpuprim_array_to_device(ramp(2), &elements), GPUPRIM_INVALID, "cannot be copied");
  assert_fails(gpuprim_array_map(ramp(0), &mapping), GPUPRIM_INVALID, "no elements");
  assert_fails(gpuprim_array_status(gpuprim_array_from_device(graph, NULL)), GPUPRIM_INVALID, "NULL");
  elements.strides[0] = INT64_MIN;
  assert_fails(gpuprim_array_status(gpuprim_array_from_device(graph, &elements)), GPUPRIM_OUT_OF_RANGE, "strides");
  elements = (gpuprim_device_elements){NULL, NULL, GPUPRIM_I32, 1, {0}, {1}};
  assert_ok(gpuprim_array_status(gpuprim_array_from_device(graph, &elements)));
  elements.shape[0] = 1;
  assert_fails(gpuprim_array_status(gpuprim_array_from_device(graph, &elements)), GPUPRIM_INVALID, "address");
  own_free(memory);
}
