/* Seeded random descriptions against the definition. */
#include "tests/kernels/scan/support.h"

#include <stdlib.h>

TestSuite(random, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

enum { OP_COUNT = GPUPRIM_XOR + 1, LEAST_TILE = 1 << 10, MOST_TILE = 1 << 15 };

static void check(uint64_t *state, gpuprim_type in_type, gpuprim_type out_type, gpuprim_op op, size_t count) {
  if ((double)count > test_scale() * (testing_on_gpu() ? 1 << 23 : 1 << 21))
    return; /* the CPU's tiles are smaller, and the long sums below have its higher levels */
  const struct description description = random_description(random_next(state), in_type, out_type, op, count);
  void *input = random_input(&description);
  assert_scan_follows_definition(&description, input);
  free(input);
}

/* Half are sums, on which a wrong or misplaced operand shows best. */
static void check_any_op(uint64_t *state, gpuprim_type type, size_t count) {
  gpuprim_op op = (gpuprim_op)(random_next(state) % OP_COUNT);
  if (!op_fits(op, type) || random_next(state) % 3 == 0)
    op = GPUPRIM_SUM;
  check(state, type, type, op, count);
}

static size_t near(uint64_t *state, size_t count) { return count - 1 + random_next(state) % 3; }

static void check_lengths(gpuprim_type type) {
  uint64_t state = type;
  for (size_t power = 1; power < 1 << 20; power *= 2)
    for (size_t count = power - 1; count <= power + 1; count++)
      check_any_op(&state, type, count);
  for (size_t exponent = 20; exponent <= 22; exponent++) /* the types take turns at below, at and above */
    check_any_op(&state, type, ((size_t)1 << exponent) - 1 + (type + exponent) % 3);
  /* The GPU's tiles are grouped by 32, and by 1024. */
  static const size_t multiples[] = {3, 7, 31, 33, 65};
  for (size_t tile = LEAST_TILE; tile <= MOST_TILE; tile *= 2)
    for (size_t i = 0; i < LENGTH(multiples); i++)
      check_any_op(&state, type, near(&state, multiples[i] * tile));
  for (size_t tile = LEAST_TILE; tile <= 1 << 12; tile *= 2)
    check_any_op(&state, type, near(&state, (1024 + 33) * tile));
  for (int op = 0; op < OP_COUNT; op++)
    for (size_t most = 10; op_fits((gpuprim_op)op, type) && most <= 1000000; most *= 10)
      for (int i = 0; i < (most < 1000000 ? 4 : 1); i++)
        check(&state, type, type, (gpuprim_op)op, 1 + random_next(&state) % most);
}

Test(random, u8_scans_follow_the_definition) { check_lengths(GPUPRIM_U8); }
Test(random, i32_scans_follow_the_definition) { check_lengths(GPUPRIM_I32); }
Test(random, u32_scans_follow_the_definition) { check_lengths(GPUPRIM_U32); }
Test(random, i64_scans_follow_the_definition) { check_lengths(GPUPRIM_I64); }
Test(random, u64_scans_follow_the_definition) { check_lengths(GPUPRIM_U64); }
Test(random, f32_scans_follow_the_definition) { check_lengths(GPUPRIM_F32); }
Test(random, f64_scans_follow_the_definition) { check_lengths(GPUPRIM_F64); }

/* A GPU runs these as expressions, which have no product of floats and compute in no float of 16 bits. */
Test(random, short_reductions_and_short_scans_with_a_length_follow_the_definition) {
  uint64_t state = 0;
  for (size_t number = 0; number < (size_t)3 * GPUPRIM_F64 * GPUPRIM_F64; number++) {
    const gpuprim_type in = GPUPRIM_BOOL + number % GPUPRIM_F64,
                       out = GPUPRIM_BOOL + number / GPUPRIM_F64 % GPUPRIM_F64;
    gpuprim_op op;
    do
      op = (gpuprim_op)below(&state, OP_COUNT);
    while (!op_fits(op, out) || (is_float(out) && op == GPUPRIM_PROD));
    if (out == GPUPRIM_F16 || out == GPUPRIM_BF16)
      continue;
    const bool reduces = one_in(&state, 2), needs_elements = reduces && (op == GPUPRIM_MIN || op == GPUPRIM_MAX);
    const uint64_t count = needs_elements + below(&state, 8000 >> number % 11);
    struct description description = random_description(number, in, out, op, count);
    description.scan.init = (gpuprim_scalar){0};
    description.scan.reduces = reduces;
    description.scan.exclusive &= !reduces;
    description.in_place &= !reduces;
    if (!reduces || (!needs_elements && one_in(&state, 2))) {
      description.length = (struct reference_array){GPUPRIM_U64, 1, &count};
      description.spare = below(&state, 190);
    }
    void *input = random_input(&description);
    assert_scan_follows_definition(&description, input);
    free(input);
  }
}

static void check_long_sum(uint64_t seed, gpuprim_type type, size_t count) {
  count >>= (test_scale() < 1 ? 3 : 0) + (testing_on_gpu() ? 0 : 2);
  struct description description = random_description(seed, type, type, GPUPRIM_SUM, count);
  description.determinism = GPUPRIM_DEFAULT_DETERMINISM;
  description.in.memory = description.out.memory = GPUPRIM_DEVICE_MEMORY;
  description.scan.init = seed % 2 ? gpuprim_int(3) : (gpuprim_scalar){0};
  void *input = random_input(&description);
  assert_scan_follows_definition(&description, input);
  free(input);
}

Test(random, a_long_f32_sum_follows_the_definition) { check_long_sum(2, GPUPRIM_F32, (1 << 26) + (33 << 15) + 5); }
Test(random, a_long_f64_sum_follows_the_definition) { check_long_sum(3, GPUPRIM_F64, (3 << 23) + 1); }
Test(random, a_long_u8_sum_follows_the_definition) { check_long_sum(4, GPUPRIM_U8, (1 << 25) + (33 << 15) + 1); }
Test(random, a_long_i64_sum_follows_the_definition) { check_long_sum(5, GPUPRIM_I64, (1 << 24) - 1); }

/* Each costs the GPU a compile. Every type is an input and an output, and every operator is there. */
#define MIX(in, out, op)                                                                                               \
  { GPUPRIM_##in, GPUPRIM_##out, GPUPRIM_##op }
static const struct {
  gpuprim_type in_type, out_type;
  gpuprim_op op;
} mixes[] = {
    MIX(BOOL, BOOL, XOR), MIX(BOOL, BOOL, MIN), MIX(I8, I8, MAX),   MIX(I16, I16, SUM),  MIX(U16, U16, PROD),
    MIX(F16, F16, SUM),   MIX(BF16, BF16, SUM), MIX(F16, F16, MIN), MIX(BOOL, I64, SUM), MIX(U8, U64, SUM),
    MIX(U32, U64, SUM),   MIX(I8, I32, SUM),    MIX(I8, U16, AND),  MIX(U8, F16, SUM),   MIX(I16, U8, OR),
    MIX(U16, F64, SUM),   MIX(I32, I64, PROD),  MIX(I32, F32, SUM), MIX(I32, BOOL, AND), MIX(U32, I16, MIN),
    MIX(I64, I8, SUM),    MIX(I64, BF16, SUM),  MIX(U64, F32, SUM), MIX(U64, F64, MAX),  MIX(F16, F32, PROD),
    MIX(BF16, U32, SUM),  MIX(F32, BOOL, XOR),  MIX(F32, U8, SUM),  MIX(F32, I32, SUM),  MIX(F32, F64, SUM),
    MIX(F64, I16, XOR),   MIX(F64, I64, SUM),   MIX(F64, U64, SUM), MIX(F64, F32, SUM),  MIX(F64, F16, MAX),
};

/* In four parts, so that their compiles run side by side. */
static void check_mixes(size_t part) {
  uint64_t state = 100 + part;
  static const size_t counts[] = {2, 33, 1000, 4096, 20000, MOST_TILE, 100000, 33 << 15};
  for (size_t i = part; i < LENGTH(mixes); i += 4)
    for (size_t j = 0; j < LENGTH(counts); j++)
      check(&state, mixes[i].in_type, mixes[i].out_type, mixes[i].op, near(&state, counts[j]));
  if (testing_on_gpu())
    return;
  for (size_t in = GPUPRIM_BOOL + part; gpuprim_type_name((gpuprim_type)in); in += 4)
    for (gpuprim_type out = GPUPRIM_BOOL; gpuprim_type_name(out); out++)
      for (gpuprim_op op = 0; gpuprim_op_name(op); op++)
        for (size_t most = 30; op_fits(op, out) && most < 100000; most *= 14)
          check(&state, (gpuprim_type)in, out, op, 1 + random_next(&state) % most);
}

Test(random, other_types_follow_the_definition_part_1) { check_mixes(0); }
Test(random, other_types_follow_the_definition_part_2) { check_mixes(1); }
Test(random, other_types_follow_the_definition_part_3) { check_mixes(2); }
Test(random, other_types_follow_the_definition_part_4) { check_mixes(3); }

Test(random, floats_in_any_order_are_right_where_no_order_rounds) {
  uint64_t state = 200;
  for (gpuprim_type type = GPUPRIM_F32; type <= GPUPRIM_F64; type++)
    for (gpuprim_op op = GPUPRIM_SUM; op <= GPUPRIM_MAX; op++)
      for (size_t count = 1; count < 1 << 21; count = 3 * count + 1) {
        struct description description = random_description(random_next(&state), type, type, op, count);
        description.determinism = GPUPRIM_NOT_GUARANTEED;
        description.scan.init = description.scan.init.kind ? gpuprim_int(5) : description.scan.init;
        void *input = random_input(&description);
        assert_scan_follows_definition(&description, input);
        free(input);
      }
}

Test(random, every_pair_of_misalignments_works) {
  static const gpuprim_type types[] = {GPUPRIM_U8, GPUPRIM_F32, GPUPRIM_I64};
  for (size_t i = 0; i < LENGTH(types); i++) {
    struct description description = {
        .scan = {.in_type = types[i], .out_type = types[i]}, .count = 2 * MOST_TILE + 77, .seed = 300 + i};
    void *input = random_input(&description), *expected = new_array(types[i], description.count);
    reference_scan(&description.scan, input, expected, description.count);
    const size_t offsets = 16 / gpuprim_type_size(types[i]);
    for (description.in.offset = 0; description.in.offset < offsets; description.in.offset++)
      for (description.out.offset = 0; description.out.offset < offsets; description.out.offset++)
        assert_scan_gives(&description, input, expected);
    free(input);
    free(expected);
  }
}

Test(random, a_flat_reduction_by_offsets_takes_empty_short_and_long_segments) {
  static const gpuprim_type types[] = {GPUPRIM_F32, GPUPRIM_F64, GPUPRIM_I32, GPUPRIM_U8};
  enum { SEGMENTS = 6000 };
  for (uint64_t seed = 0, state = 1; seed < 2 * LENGTH(types); seed++) {
    int64_t offsets[SEGMENTS + 1] = {0};
    for (size_t i = 0; i < SEGMENTS; i++)
      offsets[i + 1] = offsets[i] + (int64_t)below(&state, one_in(&state, 1500) ? 20000 : seed % 2 ? 3 : 33);
    const struct description description = {
        .scan = {types[seed / 2], types[seed / 2], .reduces = true, .offsets = {GPUPRIM_I64, SEGMENTS + 1, offsets}},
        .count = (size_t)offsets[SEGMENTS],
        .seed = seed};
    void *input = random_input(&description);
    assert_scan_follows_definition(&description, input);
    free(input);
  }
}

/* Segments that end on each side of every power of two, with crowds of empty ones at some of those places. */
Test(random, a_flat_reduction_by_offsets_takes_any_number_of_empty_segments_at_any_place) {
  static const struct reference_scan scans[] = {{GPUPRIM_F32, GPUPRIM_F32, .op = GPUPRIM_SUM},
                                                {GPUPRIM_F16, GPUPRIM_F64, .op = GPUPRIM_SUM},
                                                {GPUPRIM_F32, GPUPRIM_F32, .op = GPUPRIM_PROD},
                                                {GPUPRIM_F64, GPUPRIM_F64, .op = GPUPRIM_PROD},
                                                {GPUPRIM_I16, GPUPRIM_I16, .op = GPUPRIM_AND}};
  enum { CUTS = 40, CROWD = 13000 };
  static uint32_t offsets[CUTS * (CROWD + 1) + 1];
  for (uint64_t seed = 0, state = 2; seed < 2 * LENGTH(scans); seed++) {
    size_t count = 1;
    for (uint32_t cut = 0, end = 0; cut < CUTS; cut++) {
      const uint32_t step = 1U << below(&state, 15);
      end = cut ? (end / step + 1) * step + (uint32_t)below(&state, 3) - 1 : 0;
      const bool is_crowded = one_in(&state, cut % (CUTS - 1) ? 8 : 2);
      for (uint64_t left = is_crowded ? 1 + below(&state, CROWD) : cut > 0; left; left--)
        offsets[count++] = end;
    }
    struct description description = {.scan = scans[seed / 2], .count = offsets[count - 1], .seed = seed};
    description.scan.reduces = true;
    description.scan.offsets = (struct reference_array){GPUPRIM_U32, count, offsets};
    description.in.offset = seed % 2;
    void *input = random_input(&description);
    assert_scan_follows_definition(&description, input);
    free(input);
  }
}
