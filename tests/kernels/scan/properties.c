/* What docs/scans.md says follows from the order. None of these tests uses the reference scan. */
#include "tests/kernels/scan/support.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

TestSuite(properties, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

enum { COUNT = 1234567 };

static const struct description f32_sum = {.scan = {.in_type = GPUPRIM_F32, .out_type = GPUPRIM_F32}, .count = COUNT};

/* From 0 up to `most`, over many magnitudes. */
static float *non_negative_floats(float most) {
  float *values = new_array(GPUPRIM_F32, COUNT);
  uint64_t state = 1;
  for (size_t i = 0; i < COUNT; i++) {
    const uint64_t bits = random_next(&state);
    values[i] = ldexpf((float)(bits >> 40), -24 - (int)(bits % 30)) * most;
  }
  return values;
}

Test(properties, an_output_depends_on_no_length_offset_or_kind_of_memory) {
  float *in = non_negative_floats(1), *whole = run_scan(&f32_sum, in);
  for (size_t count = 1; count < COUNT; count = 2 * count + count % 7) {
    struct description part = random_description(count, GPUPRIM_F32, GPUPRIM_F32, GPUPRIM_SUM, count);
    part.scan = f32_sum.scan;
    part.determinism = GPUPRIM_GPU_TO_GPU;
    assert_scan_gives(&part, in, whole);
  }
  float *plain = new_array(GPUPRIM_F32, COUNT);
  assert_ok(gpuprim_scan_array(gpu, GPUPRIM_F32, in, plain, COUNT, NULL, NULL));
  assert_same(&f32_sum, plain, whole);
  free(in), free(whole), free(plain);
}

Test(properties, an_exclusive_scan_is_the_inclusive_one_shifted) {
  float *in = non_negative_floats(1);
  for (int with_init = 0; with_init < 2; with_init++) {
    struct description description = f32_sum;
    description.scan.init = with_init ? gpuprim_float(0.1) : (gpuprim_scalar){0};
    float *shifted = run_scan(&description, in);
    memmove(shifted + 1, shifted, (COUNT - 1) * sizeof *shifted);
    shifted[0] = with_init ? 0.1F : 0;
    description.scan.exclusive = true;
    assert_scan_gives(&description, in, shifted);
    free(shifted);
  }
  free(in);
}

Test(properties, the_error_of_a_sum_grows_with_the_logarithm_of_its_length) {
  float *in = new_array(GPUPRIM_F32, COUNT);
  for (size_t i = 0; i < COUNT; i++)
    in[i] = 0.1F; /* a serial loop ends 1% off */
  float *out = run_scan(&f32_sum, in);
  size_t i = 0;
  for (double count = 1; i < COUNT && fabs(out[i] - count * 0.1F) <= count * 0.1F * ceil(log2(count)) * 0x1p-24; i++)
    count++;
  cr_assert(i == COUNT, "index %zu is %.9g", i, out[i]);
  free(in), free(out);
}

Test(properties, a_sum_of_non_negative_numbers_never_falls_nor_comes_back_from_infinity) {
  const float mosts[] = {1, FLT_MAX / 20000};
  for (size_t run = 0; run < LENGTH(mosts); run++) {
    float *in = non_negative_floats(mosts[run]), *out = run_scan(&f32_sum, in);
    size_t i = 1;
    while (i < COUNT && out[i] >= out[i - 1])
      i++;
    cr_assert(i == COUNT, "index %zu falls from %a to %a", i, out[i - 1], out[i]);
    cr_assert(isfinite(out[COUNT / 4]) && (out[COUNT - 1] == INFINITY) == (run == 1));
    free(in), free(out);
  }
}

Test(properties, minus_zero_survives_a_sum_with_no_initial_value) {
  float *zeros = new_array(GPUPRIM_F32, COUNT + 1);
  for (size_t i = 1; i <= COUNT; i++)
    zeros[i] = -0.0F;
  struct description description = f32_sum;
  assert_scan_gives(&description, zeros + 1, zeros + 1);
  description.scan.exclusive = true;
  assert_scan_gives(&description, zeros + 1, zeros);
  free(zeros);
}

static float *mirror(float *values) {
  for (size_t i = 0, j = COUNT - 1; i < j; i++, j--) {
    const float first = values[i];
    values[i] = values[j];
    values[j] = first;
  }
  return values;
}

Test(properties, a_reverse_scan_is_the_mirrored_scan_of_the_mirrored_input) {
  float *in = non_negative_floats(1), *forwards = run_scan(&f32_sum, in);
  struct description reverse = f32_sum;
  reverse.scan.reverse = true;
  assert_scan_gives(&reverse, mirror(in), mirror(forwards));
  free(in), free(forwards);
}

Test(properties, a_reduction_is_the_scans_last_output) {
  float *in = non_negative_floats(1), *whole = run_scan(&f32_sum, in);
  struct description reduction = f32_sum;
  reduction.scan.reduces = true;
  for (reduction.count = COUNT; reduction.count; reduction.count = reduction.count * 2 / 3)
    assert_scan_gives(&reduction, in, &whole[reduction.count - 1]);
  free(in), free(whole);
}

Test(properties, a_line_has_the_bits_that_it_has_alone) {
  float *in = non_negative_floats(1), *alone = run_scan(&f32_sum, in);
  float *copies = new_array(GPUPRIM_F32, COUNT), *expected = new_array(GPUPRIM_F32, COUNT);
  for (size_t lines = 3; lines < COUNT; lines = 9 * lines + 1)
    for (int as_columns = 0; as_columns < 2; as_columns++) {
      struct description table = f32_sum;
      const size_t length = COUNT / lines;
      table.count = lines * length;
      *(as_columns ? &table.scan.inner : &table.scan.outer) = lines;
      for (size_t i = 0; i < table.count; i++) {
        copies[i] = in[as_columns ? i / lines : i % length];
        expected[i] = alone[as_columns ? i / lines : i % length];
      }
      assert_scan_gives(&table, copies, expected);
    }
  free(in), free(alone), free(copies), free(expected);
}

/* -0 changes no sum. */
Test(properties, a_segment_is_the_whole_scan_with_the_rest_left_out_by_keys_or_by_offsets) {
  static const int64_t offsets[] = {0, 5, 5, 70001, 1 << 18, 1000003, COUNT};
  float *in = non_negative_floats(1), *masked = new_array(GPUPRIM_F32, COUNT),
        *expected = new_array(GPUPRIM_F32, COUNT);
  int32_t *keys = new_array(GPUPRIM_I32, COUNT);
  for (int segment = 0; segment + 1 < (int)LENGTH(offsets); segment++) {
    for (int64_t i = 0; i < COUNT; i++)
      masked[i] = i < offsets[segment] ? -0.0F : in[i];
    float *whole = run_scan(&f32_sum, masked);
    for (int64_t i = offsets[segment]; i < offsets[segment + 1]; i++)
      expected[i] = whole[i], keys[i] = segment;
    free(whole);
  }
  struct description by_keys = f32_sum, by_offsets = f32_sum;
  by_keys.scan.keys = (struct reference_array){GPUPRIM_I32, COUNT, keys};
  by_offsets.scan.offsets = (struct reference_array){GPUPRIM_I64, LENGTH(offsets), offsets};
  assert_scan_gives(&by_keys, in, expected);
  assert_scan_gives(&by_offsets, in, expected);
  free(in), free(masked), free(expected), free(keys);
}

Test(properties, a_decay_of_one_and_a_function_that_adds_give_the_bits_of_the_sum) {
  static const struct reference_function add = {.source = "float add(float a, float b) { return a + b; }"};
  float *in = non_negative_floats(1), *sums = run_scan(&f32_sum, in);
  struct description by_decay = f32_sum, by_function = f32_sum;
  by_decay.scan.decay = gpuprim_int(1);
  by_function.scan.op_function = &add;
  assert_scan_gives(&by_decay, in, sums);
  assert_scan_gives(&by_function, in, sums);
  free(in), free(sums);
}

Test(properties, offsets_that_change_under_a_scan_or_a_reduction_harm_only_its_output) {
  enum { SEGMENTS = 20000, GAP = 1000, OUT = SEGMENTS + 1 + GAP, END = OUT + COUNT + GAP };
  gpuprim_buffer *buffer, *input;
  assert_ok(
      gpuprim_buffer_create(gpu, &buffer, END * sizeof(int32_t), &(gpuprim_buffer_options){GPUPRIM_HOST_MEMORY}, NULL));
  assert_ok(gpuprim_buffer_create(gpu, &input, COUNT * sizeof(int32_t), NULL, NULL));
  const gpuprim_view in = gpuprim_buffer_view(input, GPUPRIM_I32);
  volatile int32_t *words = gpuprim_buffer_data(buffer);
  for (int i = 0; i <= SEGMENTS; i++)
    words[i] = (int32_t)((int64_t)COUNT * i / SEGMENTS);
  gpuprim_scan_options options = {.offsets = {buffer, GPUPRIM_I32, 0, SEGMENTS + 1}};
  uint64_t state = 1;
  for (int run = 0; run < 40; run++) {
    options.init = run % 2 ? gpuprim_int(1) : (gpuprim_scalar){0};
    const uint64_t count = run < 20 ? SEGMENTS : COUNT;
    const gpuprim_view out = {buffer, GPUPRIM_I32, OUT, count};
    assert_ok((run < 20 ? gpuprim_reduce : gpuprim_scan)(gpu, in, out, &options, &(gpuprim_env){.nosync = true}));
    gpuprim_status status;
    while ((status = gpuprim_wait(gpu, NULL, 0)) == GPUPRIM_TIMEOUT)
      for (int i = 0; i < 100; i++) { /* each is wrong for a moment only, so that some checks pass */
        const size_t index = below(&state, SEGMENTS + 1);
        const int32_t right = words[index];
        words[index] = (int32_t)random_next(&state) >> below(&state, 16);
        words[index] = right;
      }
    cr_assert(status == GPUPRIM_OK || status == GPUPRIM_BAD_INDEX, "%s", gpuprim_last_error());
    for (size_t i = 1; i <= GAP; i++)
      cr_assert(!words[OUT - i] && !words[OUT + count - 1 + i]);
  }
}

Test(properties, input_that_changes_under_a_scan_harms_only_its_output) {
  gpuprim_buffer *buffer;
  const gpuprim_buffer_options on_host = {GPUPRIM_HOST_MEMORY};
  assert_ok(gpuprim_buffer_create(gpu, &buffer, (2 * COUNT + 2) * sizeof(uint32_t), &on_host, NULL));
  volatile uint32_t *words = gpuprim_buffer_data(buffer);
  const gpuprim_view in = {buffer, GPUPRIM_F32, 0, COUNT}, out = {buffer, GPUPRIM_F32, COUNT + 1, COUNT};
  for (int run = 0; run < 20; run++)
    assert_ok(gpuprim_scan(gpu, in, out, NULL, &(gpuprim_env){.nosync = true}));
  uint64_t state = 1;
  gpuprim_status status;
  while ((status = gpuprim_wait(gpu, NULL, 0)) == GPUPRIM_TIMEOUT)
    for (int i = 0; i < 1000; i++) {
      const uint64_t bits = random_next(&state);
      words[bits % COUNT] = (uint32_t)(bits >> 32);
    }
  assert_ok(status);
  cr_assert(words[COUNT] == 0 && words[2 * COUNT + 1] == 0);
}
