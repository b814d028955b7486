/* Worked examples, whole jobs, large inputs, and inputs that do not stay still. */
#include "tests/kernels/primitives/arrays.h"
#include "tests/support/clients.h"

#include <math.h>

TestSuite(cases, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

#define EXPECT(twin, element, ...) memcpy((twin).expected, (element[]){__VA_ARGS__}, sizeof((element[]){__VA_ARGS__}))

Test(cases, the_zeros_tie_and_nan_comes_last_either_way) {
  const struct twin in = TWIN(F32, float, 0.0F, -NAN, 2, -0.0F, -INFINITY, NAN, 0.0F);
  const struct twin up = twin_of(GPUPRIM_I8, 7, NULL), down = twin_of(GPUPRIM_I8, 7, NULL);
  const struct twin least = twin_of(GPUPRIM_I64, 1, NULL), sorted = twin_of(GPUPRIM_F32, 7, NULL);
  assert_ok(gpuprim_argsort(gpu, in.view, up.view, NULL, NULL));
  assert_ok(gpuprim_argsort(gpu, in.view, down.view, &(gpuprim_argsort_options){.descending = true}, NULL));
  assert_ok(gpuprim_argmin(gpu, in.view, least.view, NULL, NULL));
  assert_ok(gpuprim_sort(gpu, in.view, sorted.view, NULL, NULL));
  EXPECT(up, int8_t, 4, 0, 3, 6, 2, 1, 5);
  EXPECT(down, int8_t, 2, 0, 3, 6, 4, 1, 5);
  EXPECT(least, int64_t, 1);
  EXPECT(sorted, float, -INFINITY, -0.0F, 0.0F, 0.0F, 2, NAN, NAN);
  assert_all_as_expected();
}

Test(cases, filter_sort_and_group_by_need_one_wait) {
  const struct twin keys = TWIN(I32, int32_t, 7, -2, 7, 5, -2, 7, 9, 5),
                    wanted = TWIN(BOOL, bool, 1, 1, 0, 1, 1, 1, 0, 0);
  const struct twin values = TWIN(F64, double, 1, 2, 4, 8, 16, 32, 64, 128);
  const struct twin groups = twin_of(GPUPRIM_I32, 5, NULL), sums = twin_of(GPUPRIM_F64, 5, NULL);
  const struct twin group_count = twin_of(GPUPRIM_U8, 1, NULL), largest = twin_of(GPUPRIM_I64, 1, NULL);
  const struct twin running = twin_of(GPUPRIM_F64, 5, NULL);
  const gpuprim_view kept_keys = device_view(gpu, GPUPRIM_I32, 8, &later),
                     kept = device_view(gpu, GPUPRIM_F64, 8, &later);
  const gpuprim_view count = device_view(gpu, GPUPRIM_I64, 1, &later);
  assert_ok(gpuprim_select(gpu, keys.view, wanted.view, kept_keys, count, NULL, &later));
  assert_ok(gpuprim_select(gpu, values.view, wanted.view, kept, count, NULL, &later));
  assert_ok(gpuprim_sort(gpu, kept_keys, kept_keys, &(gpuprim_sort_options){count, .values = kept, .values_out = kept},
                         &later));
  assert_ok(gpuprim_reduce_by_key(gpu, kept_keys, kept, sums.view, group_count.view,
                                  &(gpuprim_reduce_by_key_options){count, .keys_out = groups.view}, &later));
  assert_ok(
      gpuprim_argmax(gpu, sums.view, largest.view, &(gpuprim_extreme_options){.length = group_count.view}, &later));
  assert_ok(gpuprim_scan(gpu, sums.view, running.view, &(gpuprim_scan_options){.length = group_count.view}, &later));
  assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
  EXPECT(groups, int32_t, -2, 5, 7);
  EXPECT(sums, double, 18, 8, 33);
  EXPECT(running, double, 18, 26, 59);
  EXPECT(group_count, uint8_t, 3);
  EXPECT(largest, int64_t, 2);
  assert_all_as_expected();
}

Test(cases, a_result_that_does_not_fit_fails_what_would_read_it) {
  const struct twin in = TWIN(I32, int32_t, 1, 2, 3, 4, 5), kept = twin_of(GPUPRIM_I32, 2, NULL);
  const struct twin count = twin_of(GPUPRIM_I64, 1, NULL), sum = twin_of(GPUPRIM_I32, 1, NULL);
  const gpuprim_scan_options counted = {.length = count.view};
  assert_ok(gpuprim_select(gpu, in.view, in.view, kept.view, count.view, NULL, &later));
  assert_fails(gpuprim_reduce(gpu, kept.view, sum.view, &counted, NULL), GPUPRIM_OUT_OF_RANGE,
               "there are 5 results, but `out` has room for 2");
  assert_ok(gpuprim_select(gpu, in.view, in.view, kept.view, count.view, &(gpuprim_select_options){.truncate = true},
                           &later));
  assert_ok(gpuprim_reduce(gpu, kept.view, sum.view, &counted, NULL));
  EXPECT(kept, int32_t, 1, 2);
  EXPECT(count, int64_t, 5);
  EXPECT(sum, int32_t, 3);
  assert_all_as_expected();
}

Test(cases, nanoseconds_fall_into_their_own_seconds) {
  const int64_t t = INT64_C(1700000000000000000), second = 1000000000;
  const struct twin in = TWIN(I64, int64_t, t - 1, t + 5, t + second - 1, t + second);
  const struct twin edges = TWIN(I64, int64_t, t, t + second, t + 2 * second);
  const gpuprim_histogram_options ways[] = {{.edges = edges.view},
                                            {.low = gpuprim_int(t), .high = gpuprim_int(t + 2 * second)},
                                            {.low = gpuprim_float(1.7e18), .high = gpuprim_float(1.700000002e18)},
                                            {.low = gpuprim_int(t + 1), .high = gpuprim_float(1.700000002e18)}};
  for (size_t way = 0; way < LENGTH(ways); way++) {
    const struct twin out = twin_of(GPUPRIM_I32, 2, NULL);
    assert_ok(gpuprim_histogram(gpu, in.view, out.view, &ways[way], NULL));
    EXPECT(out, int32_t, 2, 1);
  }
  assert_all_as_expected();
}

Test(cases, edges_that_do_not_ascend_fail) {
  const struct twin ins[] = {TWIN(F32, float, 1), TWIN(I64, int64_t, 1)};
  const struct twin edges[] = {TWIN(I8, int8_t, 0, 2, 1), TWIN(F32, float, 0, 1, NAN), TWIN(F64, double, NAN, 1, 2),
                               TWIN(I64, int64_t, 0, INT64_MAX, INT64_MAX - 1)};
  const gpuprim_view out = device_view(gpu, GPUPRIM_I32, 2, NULL);
  for (size_t i = 0; i < LENGTH(ins) * LENGTH(edges); i++)
    assert_fails(
        gpuprim_histogram(gpu, ins[i % 2].view, out, &(gpuprim_histogram_options){.edges = edges[i / 2].view}, NULL),
        GPUPRIM_INVALID, "`edges` must ascend");
  assert_all_as_expected();
}

Test(cases, a_conversion_works_in_place) {
  const struct twin numbers = TWIN(I32, int32_t, -3, 16777217);
  gpuprim_view floats = numbers.view;
  floats.type = GPUPRIM_F32;
  assert_ok(gpuprim_convert(gpu, numbers.view, floats, NULL, NULL));
  EXPECT(numbers, float, -3, 16777216);
  assert_all_as_expected();
}

Test(cases, a_bad_index_is_named_and_the_rest_is_done) {
  const struct twin in = TWIN(U8, uint8_t, 5, 6, 7), indices = TWIN(I64, int64_t, INT64_MIN, -3, INT64_MAX);
  const struct twin gathered = twin_of(GPUPRIM_U8, 3, NULL), scattered = twin_of(GPUPRIM_U8, 4, NULL);
  assert_fails(gpuprim_gather(gpu, in.view, indices.view, gathered.view, NULL, NULL), GPUPRIM_BAD_INDEX,
               "3 elements of `in`");
  assert_fails(gpuprim_scatter(gpu, in.view, indices.view, scattered.view, NULL,
                               &(gpuprim_env){.determinism = GPUPRIM_NOT_GUARANTEED}),
               GPUPRIM_BAD_INDEX, "4 elements of `out`");
  EXPECT(gathered, uint8_t, 0, 5, 0);
  expect_number(scattered, 1, 6);
  assert_all_as_expected();
}

Test(cases, the_last_of_equal_indices_wins_in_a_far_larger_output) {
  for (size_t count = 1; count < 5000; count = 4 * count + 3) {
    const size_t room = 50 * count;
    const struct twin in = random_twin(GPUPRIM_U16, count), indices = twin_of(GPUPRIM_I32, count, NULL);
    const struct twin out = twin_of(GPUPRIM_U16, room, NULL);
    for (size_t i = 0; i < count; i++) {
      const size_t place = 50 * below(&dice, count);
      expect_number(indices, i, (int64_t)place);
      expect_element(out, place, in, i);
    }
    upload(indices);
    assert_ok(gpuprim_scatter(gpu, in.view, indices.view, out.view, NULL, NULL));
    assert_all_as_expected();
  }
}

/* The memory was just another buffer's. */
static gpuprim_view recycled(uint64_t count) {
  const gpuprim_view used = device_view(gpu, GPUPRIM_I32, count, NULL);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(-1), used, NULL));
  assert_ok(gpuprim_buffer_destroy(gpu, used.buffer, NULL));
  return device_view(gpu, GPUPRIM_I32, count, NULL);
}

Test(cases, what_is_left_unwritten_in_a_new_buffer_reads_as_zeros) {
  enum { COUNT = 5000 };
  const gpuprim_view zeros = device_view(gpu, GPUPRIM_I32, COUNT, NULL), none = part_of(zeros, 0, 1);
  const gpuprim_view count = device_view(gpu, GPUPRIM_I32, 1, NULL);
  gpuprim_view out;
#define ASSERT_LEAVES_ZEROS(call)                                                                                      \
  out = recycled(COUNT);                                                                                               \
  assert_ok(call);                                                                                                     \
  assert_ramp(gpu, out, 0, 0, NULL)
  ASSERT_LEAVES_ZEROS(gpuprim_select(gpu, zeros, zeros, out, count, NULL, NULL));
  ASSERT_LEAVES_ZEROS(gpuprim_runs(gpu, zeros, out, count, NULL, NULL));
  ASSERT_LEAVES_ZEROS(gpuprim_reduce_by_key(gpu, zeros, zeros, out, count, NULL, NULL));
  ASSERT_LEAVES_ZEROS(gpuprim_scatter(gpu, zeros, zeros, out, NULL, NULL));
  ASSERT_LEAVES_ZEROS(gpuprim_sort(gpu, zeros, out, &(gpuprim_sort_options){.length = none}, NULL));
  ASSERT_LEAVES_ZEROS(gpuprim_convert(gpu, zeros, out, &(gpuprim_convert_options){none}, NULL));
}

Test(cases, a_sort_of_keys_that_change_meanwhile_gives_only_keys_that_were_there) {
  enum { COUNT = 1 << 17 };
  static const int32_t choices[] = {0x01020304, 0x7a6b5c4d};
  const gpuprim_view keys = host_view(gpu, GPUPRIM_I32, COUNT), out = recycled(COUNT);
  volatile int32_t *changing = gpuprim_buffer_data(keys.buffer);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(choices[0]), keys, NULL));
  assert_ok(gpuprim_sort(gpu, keys, out, NULL, &later));
  for (size_t turn = 1; gpuprim_wait(gpu, NULL, 0) == GPUPRIM_TIMEOUT; turn++)
    for (size_t i = 0; i < COUNT; i++)
      changing[i] = choices[turn % 2];
  static int32_t sorted[COUNT];
  assert_ok(gpuprim_read(gpu, out, sorted, NULL));
  size_t i = 0;
  for (size_t choice = 0; choice < LENGTH(choices); choice++)
    while (i < COUNT && sorted[i] == choices[choice])
      i++;
  cr_assert_eq(i, COUNT);
}

static size_t large_count(void) { return testing_on_gpu() && test_scale() >= 1 ? (1 << 24) + 4099 : (1 << 19) + 21; }

/* The keys are a permutation of a ramp, as 7919 is a prime that does not divide the count. */
Test(cases, large_arrays_are_sorted_found_and_put_back) {
  const size_t count = large_count();
  const gpuprim_view keys = device_view(gpu, GPUPRIM_I32, count, NULL),
                     order = device_view(gpu, GPUPRIM_I32, count, NULL);
  const gpuprim_view out = device_view(gpu, GPUPRIM_I32, count, NULL),
                     more = device_view(gpu, GPUPRIM_I32, count, NULL);
  int32_t *data = new_array(GPUPRIM_I32, count), found;
  for (size_t i = 0; i < count; i++)
    data[i] = (int32_t)(i * 7919 % count);
  assert_ok(gpuprim_write(gpu, data, keys, NULL));
  assert_ok(gpuprim_argsort(gpu, keys, order, NULL, NULL));
  assert_ok(gpuprim_gather(gpu, keys, order, out, NULL, NULL));
  assert_ramp(gpu, out, 0, 1, NULL);
  assert_ok(gpuprim_sort(gpu, keys, out,
                         &(gpuprim_sort_options){.values = keys, .values_out = more, .descending = true}, NULL));
  assert_ramp(gpu, out, (int32_t)count - 1, -1, NULL);
  assert_ramp(gpu, more, (int32_t)count - 1, -1, NULL);
  assert_ok(gpuprim_sort(gpu, keys, more, NULL, NULL));
  assert_ramp(gpu, more, 0, 1, NULL);
  assert_ok(gpuprim_sort(gpu, out, out, &(gpuprim_sort_options){.values = more, .values_out = more}, NULL));
  assert_ramp(gpu, out, 0, 1, NULL);
  assert_ramp(gpu, more, (int32_t)count - 1, -1, NULL);
  assert_ok(gpuprim_scatter(gpu, keys, keys, order, NULL, NULL));
  assert_ramp(gpu, order, 0, 1, NULL);
  assert_ok(gpuprim_search(gpu, out, more, order, NULL, NULL));
  assert_ramp(gpu, order, (int32_t)count - 1, -1, NULL);
  assert_ok(gpuprim_histogram(gpu, keys, more, NULL, NULL));
  assert_ramp(gpu, more, 1, 0, NULL);
  assert_ok(gpuprim_runs(gpu, out, more, part_of(order, 0, 1), NULL, NULL));
  assert_ramp(gpu, more, 0, 1, NULL);
  assert_ok(gpuprim_argmax(gpu, keys, part_of(order, 0, 1), NULL, NULL));
  assert_ok(gpuprim_read(gpu, part_of(order, 0, 1), &found, NULL));
  cr_assert_eq(data[found], (int32_t)count - 1);
  free(data);
}

Test(cases, a_sort_of_more_than_2_to_the_28_pairs_is_right) {
  static const char source[] = "kernel void mix(int n, int keys[n], int values[n]) {\n"
                               "  forall (int i = 0; i < n; i++) {\n"
                               "    keys[i] = (int)(i * 7919L % n) - n / 2;\n"
                               "    values[i] = ~keys[i];\n"
                               "  }\n"
                               "}\n"
                               "kernel void count(int n, const int keys[n], const int values[n], int right[1]) {\n"
                               "  forall (int i = 0; i < n; i++)\n"
                               "    reduce_sum(right[0], keys[i] == i - n / 2 && values[i] == ~keys[i]);\n"
                               "}\n";
  enum { COUNT = 600000001 };
  if (!testing_on_gpu())
    cr_skip_test("it takes a GPU's memory");
  const gpuprim_view keys = device_view(gpu, GPUPRIM_I32, COUNT, NULL), right = device_view(gpu, GPUPRIM_I32, 1, NULL),
                     values = device_view(gpu, GPUPRIM_I32, COUNT, NULL);
  const gpuprim_arg args[] = {{.scalar = gpuprim_int(COUNT)}, {.array = keys}, {.array = values}, {.array = right}};
  gpuprim_kernel *mix, *count;
  assert_ok(gpuprim_kernel_create(gpu, &mix, source, &(gpuprim_kernel_options){.name = "mix"}, NULL));
  assert_ok(gpuprim_kernel_create(gpu, &count, source, &(gpuprim_kernel_options){.name = "count"}, NULL));
  assert_ok(gpuprim_launch(gpu, mix, args, 3, NULL, NULL));
  assert_ok(gpuprim_sort(gpu, keys, keys, &(gpuprim_sort_options){.values = values, .values_out = values}, NULL));
  assert_ok(gpuprim_launch(gpu, count, args, 4, NULL, NULL));
  assert_ramp(gpu, right, COUNT, 0, NULL);
}

Test(cases, a_histogram_of_many_bins_counts_frequent_and_rare_ones_up_to_its_length) {
  enum { COUNT = 70000, TAKEN = 50001, BINS = 100000 };
  const struct twin in = twin_of(GPUPRIM_I32, COUNT, NULL), out = twin_of(GPUPRIM_I64, BINS, NULL);
  int32_t *const elements = (int32_t *)in.expected;
  int64_t *const counts = memset(out.expected, 0, BINS * sizeof *counts);
  for (size_t i = 0; i < COUNT; i++)
    counts[elements[i] = (int32_t)below(&dice, i % 3 ? 5 : BINS)] += i < TAKEN;
  upload(in);
  const gpuprim_histogram_options options = {.length = TWIN(I32, int32_t, TAKEN).view};
  assert_ok(gpuprim_histogram(gpu, in.view, out.view, &options, NULL));
  assert_all_as_expected();
}
