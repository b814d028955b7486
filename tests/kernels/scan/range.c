/* Products and recurrences whose partial results leave the type's range, although a loop's values do not. */
#include "tests/kernels/scan/support.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

TestSuite(range, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

/* Past a tile, and on a GPU past what the plain kernel takes. */
static size_t long_count(void) { return testing_on_gpu() ? (size_t)(fmin(test_scale(), 1) * (5 << 20)) + 3 : 70003; }

static double top_exponent(gpuprim_type type) { return type == GPUPRIM_F32 ? FLT_MAX_EXP : DBL_MAX_EXP; }
static double from_to(uint64_t *state, double low, double high) {
  return low + (high - low) * (double)(random_next(state) >> 11) * 0x1p-53;
}

static double at(gpuprim_type type, const void *array, size_t index) { return reference_load(type, array, index).as.f; }

static struct description scan_of(gpuprim_type type, size_t count, const void *decays) {
  return (struct description){.scan = {.in_type = type,
                                       .out_type = type,
                                       .op = decays ? GPUPRIM_SUM : GPUPRIM_PROD,
                                       .decays = {decays ? type : GPUPRIM_NO_TYPE, count, decays}},
                              .count = count};
}

Test(range, a_product_that_has_met_zero_stays_zero) {
  for (size_t count = 100; count <= long_count(); count = count < 1000 ? 20000 : count + long_count() - 20000) {
    float *in = new_array(GPUPRIM_F32, count), *zeros = new_array(GPUPRIM_F32, count);
    for (size_t i = 0; i < count; i++)
      in[i] = (float)i;
    struct description description = scan_of(GPUPRIM_F32, count, NULL);
    for (description.determinism = 0; description.determinism <= GPUPRIM_NOT_GUARANTEED; description.determinism++)
      assert_scan_gives(&description, in, zeros);
    description = scan_of(GPUPRIM_F32, count, NULL);
    description.scan.reduces = true;
    assert_scan_gives(&description, in, zeros);
    free(in), free(zeros);
  }
}

Test(range, a_growing_recurrence_of_zeros_stays_zero) {
  static const float zeros[300];
  struct description description = {.scan = {.in_type = GPUPRIM_F32, .out_type = GPUPRIM_F32, .decay = gpuprim_int(2)},
                                    .count = LENGTH(zeros)};
  assert_scan_gives(&description, zeros, zeros);
  description.scan.init = gpuprim_int(0);
  assert_scan_gives(&description, zeros, zeros);
}

Test(range, a_partial_result_neither_vanishes_nor_overflows) {
  const float down[] = {0x1p120F, 1, 0x1p-100F, 0x1p-100F}, up[] = {0x1p-120F, 1, 0x1p100F, 0x1p100F};
  struct description description = scan_of(GPUPRIM_F32, 4, NULL);
  assert_scan_gives(&description, down, (float[]){0x1p120F, 0x1p120F, 0x1p20F, 0x1p-80F});
  assert_scan_gives(&description, up, (float[]){0x1p-120F, 0x1p-120F, 0x1p-20F, 0x1p80F});
  description = scan_of(GPUPRIM_F32, 4, down);
  assert_scan_gives(&description, (float[]){0x1p120F, 0, 0, 0}, (float[]){0x1p120F, 0x1p120F, 0x1p20F, 0x1p-80F});
  description = scan_of(GPUPRIM_F32, 4, (float[]){1, 1, 1, 1});
  assert_scan_gives(&description, (float[]){-FLT_MAX, 0, FLT_MAX, FLT_MAX}, (float[]){-FLT_MAX, -FLT_MAX, 0, FLT_MAX});
}

Test(range, the_initial_value_brings_a_product_back_into_range) {
  const double in[] = {0x1p-1000, 0x1p-1000};
  struct description description = scan_of(GPUPRIM_F64, 2, NULL);
  description.scan.init = gpuprim_float(0x1p1000);
  assert_scan_gives(&description, in, (double[]){1, 0x1p-1000});
  description = scan_of(GPUPRIM_F64, 2, in);
  description.scan.init = gpuprim_float(0x1p1000);
  assert_scan_gives(&description, (double[]){0, 0}, (double[]){1, 0x1p-1000});
}

Test(range, a_reduction_by_key_keeps_its_products_in_range) {
  enum { COUNT = 20000, RUN = 5000 };
  static float values[COUNT];
  static int32_t keys[COUNT];
  for (int i = 0; i < COUNT; i++)
    keys[i] = i / RUN, values[i] = (float)(i % RUN);
  gpuprim_buffer *buffer;
  assert_ok(gpuprim_buffer_create(gpu, &buffer, sizeof values * 3, NULL, NULL));
  const gpuprim_view in = {buffer, GPUPRIM_F32, 0, COUNT}, by = {buffer, GPUPRIM_I32, COUNT, COUNT};
  const gpuprim_view out = {buffer, GPUPRIM_F32, (uint64_t)2 * COUNT + 1, COUNT / RUN};
  assert_ok(gpuprim_write(gpu, values, in, NULL));
  assert_ok(gpuprim_write(gpu, keys, by, NULL));
  assert_ok(gpuprim_fill(gpu, gpuprim_int(7), out, NULL));
  assert_ok(gpuprim_reduce_by_key(gpu, by, in, out, (gpuprim_view){buffer, GPUPRIM_I32, (uint64_t)2 * COUNT, 1},
                                  &(gpuprim_reduce_by_key_options){.op = GPUPRIM_PROD}, NULL));
  assert_ok(gpuprim_read(gpu, out, values, NULL));
  cr_assert_arr_eq(values, ((float[COUNT / RUN]){0}), sizeof(float[COUNT / RUN]));
}

/* The running product leaps about the whole range, so the products of stretches leave it. A recurrence with those
 * decays and no input but the first has the same values. */
static void check_leaps(gpuprim_type type, size_t count, uint64_t seed) {
  void *factors = new_array(type, count), *inputs = new_array(type, count);
  long double *loop = calloc(count, sizeof *loop), value = 1;
  const double most = top_exponent(type) - 8;
  for (size_t i = 0; i < count; i++) {
    const double now = (double)log2l(value), next = from_to(&seed, fmax(-most, now - most), fmin(most, now + most));
    reference_store(type, factors, i, gpuprim_float(exp2(next - now)));
    loop[i] = value *= at(type, factors, i);
  }
  reference_store(type, inputs, 0, gpuprim_float(at(type, factors, 0)));
  for (int recurs = 0; recurs < 2; recurs++) {
    struct description description = scan_of(type, count, recurs ? factors : NULL);
    description.in_place = count % 2;
    assert_scan_follows_definition(&description, recurs ? inputs : factors);
    void *out = run_scan(&description, recurs ? inputs : factors);
    size_t right = 0;
    while (right < count && fabsl(at(type, out, right) / loop[right] - 1) < 1e-3)
      right++;
    cr_assert_eq(right, count, "output %zu is %a, and a loop's %La", right, at(type, out, right), loop[right]);
    free(out);
  }
  free(factors), free(inputs), free(loop);
}

Test(range, f32_results_are_a_loops_wherever_that_stays_in_range) {
  for (size_t count = 5; count < 50000; count *= 6)
    check_leaps(GPUPRIM_F32, count, count);
  check_leaps(GPUPRIM_F32, long_count(), 1);
}

Test(range, f64_results_are_a_loops_wherever_that_stays_in_range) {
  for (size_t count = 5; count < 50000; count *= 6)
    check_leaps(GPUPRIM_F64, count, count);
  check_leaps(GPUPRIM_F64, long_count() / 2, 2);
}

/* The order of the docs, in plain floats. */
static void scan_plainly(float *sums, float *decays, size_t count) {
  for (size_t half = 1; half < count; half *= 2)
    for (size_t i = half; i < count; i++)
      if (i & half) {
        sums[i] = decays[i] * sums[(i & -half) - 1] + sums[i];
        decays[i] *= decays[(i & -half) - 1];
      }
}

Test(range, bits_are_those_of_plain_floats_where_nothing_leaves_the_range) {
  const size_t count = long_count();
  uint64_t state = 3;
  float *in = new_array(GPUPRIM_F32, 4 * count), *decays = in + count, *sums = decays + count, *products = sums + count;
  for (size_t i = 0; i < count; i++) {
    sums[i] = in[i] = (float)from_to(&state, -1, 1);
    products[i] = decays[i] = (float)from_to(&state, 0.999, 1.001);
  }
  scan_plainly(sums, products, count);
  const struct description recurrence = scan_of(GPUPRIM_F32, count, decays),
                           product = scan_of(GPUPRIM_F32, count, NULL);
  assert_scan_gives(&recurrence, in, sums);
  assert_scan_gives(&product, decays, products);
  free(in);
}

/* A GPU stops where the past can change no sum. Here rare inputs, and the initial value, outweigh many tiles of decay.
 */
Test(range, a_large_input_is_felt_for_as_long_as_it_outweighs_its_decay) {
  for (uint64_t seed = 0; seed < 8; seed++) {
    const gpuprim_type type = seed == 7 ? GPUPRIM_F64 : GPUPRIM_F32;
    const size_t count = seed < 2 ? long_count() : 200003;
    const double fall = exp2(-(double)(7 + seed % 3)), large = type == GPUPRIM_F32 ? 0x1p60 : 0x1p150;
    uint64_t state = seed;
    void *in = new_array(type, count), *decays = new_array(type, count);
    for (size_t i = 0; i < count; i++) {
      reference_store(type, decays, i, gpuprim_float(exp2(from_to(&state, -fall, 0))));
      reference_store(type, in, i, gpuprim_float(from_to(&state, 1, 2) * (one_in(&state, 70000) ? large : 1)));
    }
    struct description description = scan_of(type, count, decays);
    description.scan.exclusive = seed & 2;
    description.scan.init = seed % 4 == 1 ? gpuprim_float(large) : (gpuprim_scalar){0};
    assert_scan_follows_definition(&description, in);
    free(in), free(decays);
  }
}

/* Each draw lies near some edge of what quick numbers can do: decays that grow or not, and sparse inputs of any size,
 * which die away through the subnormal numbers. */
static void check_edges(gpuprim_type type, size_t count, uint64_t seed, struct reference_scan layout) {
  uint64_t state = seed;
  void *in = new_array(type, count), *decays = new_array(type, count);
  const double top = top_exponent(type), fall = exp2(from_to(&state, -8, 4)) * top / 128;
  const double rise = one_in(&state, 3) ? fall * from_to(&state, 0, 1.2) : 0;
  const double size = one_in(&state, 2) ? from_to(&state, -top, top - 1) : top * from_to(&state, 0.15, 0.6);
  const size_t gap = (size_t)1 << below(&state, 12);
  for (size_t i = 0; i < count; i++) {
    const double decay = one_in(&state, 20000) ? 0 : exp2(from_to(&state, -fall, rise));
    reference_store(type, decays, i, gpuprim_float(one_in(&state, 9) ? -decay : decay));
    reference_store(type, in, i, gpuprim_float(one_in(&state, gap) ? exp2(size) * from_to(&state, -1, 1) : 0));
  }
  for (int recurs = 0; recurs < 2; recurs++) {
    struct description description = scan_of(type, count, recurs ? decays : NULL);
    description.seed = seed;
    description.scan.inner = layout.inner, description.scan.reduces = layout.reduces;
    description.scan.exclusive = !layout.reduces && one_in(&state, 2);
    description.in_place = !layout.reduces && one_in(&state, 3);
    description.scan.init = one_in(&state, 2) ? gpuprim_float(exp2(size)) : (gpuprim_scalar){0};
    assert_scan_follows_definition(&description, recurs ? in : decays);
  }
  free(in), free(decays);
}

static void check_all_edges(gpuprim_type type, struct reference_scan layout) {
  for (uint64_t seed = 0; (double)seed < 100 * test_scale(); seed++)
    check_edges(type, 3 * (1 + seed * seed), seed, layout);
  for (uint64_t seed = 0; seed < 2; seed++)
    check_edges(type, long_count() / 3 * 3, seed, layout);
}

Test(range, f32_lines_follow_the_definition_at_the_edges) { check_all_edges(GPUPRIM_F32, (struct reference_scan){0}); }
Test(range, f64_lines_follow_the_definition_at_the_edges) { check_all_edges(GPUPRIM_F64, (struct reference_scan){0}); }
Test(range, columns_follow_the_definition_at_the_edges) {
  check_all_edges(GPUPRIM_F32, (struct reference_scan){.inner = 3});
}
Test(range, reductions_follow_the_definition_at_the_edges) {
  check_all_edges(GPUPRIM_F32, (struct reference_scan){.reduces = true});
}
