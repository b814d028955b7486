/* The group-by against its definition in docs/groups.md, bit for bit, on data that takes each of its ways. */
#include "tests/kernels/primitives/arrays.h"
#include "tests/support/clients.h"

#include <math.h>

TestSuite(groups, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

enum { MOST_KEYS = 3, MOST_VALUES = 2, MOST_AGGREGATES = 5, TERM_BITS = 95 };

struct wish {
  gpuprim_statistic statistic;
  unsigned values, ddof;
  gpuprim_type type; /* of the result, if it is not the usual one */
};

struct trial {
  struct twin keys[MOST_KEYS], values[MOST_VALUES], where, length;
  struct wish wishes[MOST_AGGREGATES];
  unsigned key_count, wish_count;
  size_t rows, room; /* the rows that the length leaves */
  bool bins;
};

static double as_double(gpuprim_scalar x) {
  return x.kind == GPUPRIM_FLOATING ? x.as.f : x.kind == GPUPRIM_SIGNED ? (double)x.as.i : (double)x.as.u;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* NaN is last. */
static int order_of(gpuprim_scalar a, gpuprim_scalar b) {
  if (a.kind != GPUPRIM_FLOATING)
    return a.kind == GPUPRIM_SIGNED ? ORDER(a.as.i, b.as.i) : ORDER(a.as.u, b.as.u);
  return isnan(a.as.f) || isnan(b.as.f) ? !isnan(b.as.f) - !isnan(a.as.f) : ORDER(a.as.f, b.as.f);
}

static int compare_rows(const void *one, const void *other, void *context) {
  const struct trial *trial = context;
  int order = 0;
  for (unsigned k = 0; !order && k < trial->key_count; k++)
    order = order_of(value_at(trial->keys[k], *(const size_t *)one), value_at(trial->keys[k], *(const size_t *)other));
  return order;
}

static double sum_of(const double *terms, size_t count, bool as_f32) {
  double others = 0;
  int top = -1021;
  for (size_t i = 0; i < count; i++)
    if (!isfinite(terms[i]))
      others += terms[i];
    else if (terms[i] != 0 && ilogb(terms[i]) >= top)
      top = ilogb(terms[i]) + 1;
  if (others != 0)
    return others;
  __int128 units = 0;
  for (size_t i = 0; i < count; i++)
    units += (__int128)ldexp(terms[i], TERM_BITS - top);
  return ldexp(as_f32 ? (float)units : (double)units, top - TERM_BITS);
}

static gpuprim_scalar extreme_of(struct twin values, const size_t *rows, size_t count, int direction) {
  gpuprim_scalar best = value_at(values, rows[0]);
  for (size_t i = 0; i < count; i++) {
    const gpuprim_scalar x = value_at(values, rows[i]);
    if (isnan(as_double(x)))
      return x;
    const int order = order_of(x, best);
    if ((order ? order : !signbit(as_double(x)) - !signbit(as_double(best))) == direction)
      best = x;
  }
  return best;
}

static gpuprim_scalar result_of(const struct trial *trial, struct wish wish, const size_t *rows, size_t count) {
  const struct twin values = trial->values[wish.values];
  if (wish.statistic == GPUPRIM_GROUP_COUNT)
    return gpuprim_int((int64_t)count);
  if (wish.statistic == GPUPRIM_GROUP_MIN || wish.statistic == GPUPRIM_GROUP_MAX)
    return extreme_of(values, rows, count, wish.statistic == GPUPRIM_GROUP_MAX ? 1 : -1);
  uint64_t wrapped = 0;
  double *terms = new_array(GPUPRIM_F64, count);
  for (size_t i = 0; i < count; i++)
    wrapped += value_at(values, rows[i]).as.u, terms[i] = as_double(value_at(values, rows[i]));
  double result = sum_of(terms, count, wish.statistic == GPUPRIM_GROUP_SUM && wish.type == GPUPRIM_F32);
  if (wish.statistic == GPUPRIM_GROUP_VAR && count) {
    const double least = as_double(extreme_of(values, rows, count, -1)), mean = result / (double)count;
    const double greatest = as_double(extreme_of(values, rows, count, 1));
    for (size_t i = 0; i < count; i++) {
      terms[i] -= mean < least ? least : mean > greatest ? greatest : mean;
      terms[i] *= terms[i];
    }
    result = sum_of(terms, count, false);
  }
  free(terms);
  if (wish.statistic != GPUPRIM_GROUP_SUM)
    result = count > wish.ddof ? result / (double)(count - wish.ddof) : NAN;
  return is_float(wish.type) ? gpuprim_float(result) : gpuprim_int((int64_t)wrapped);
}

static gpuprim_type usual_type(struct wish wish, gpuprim_type in) {
  if (wish.statistic == GPUPRIM_GROUP_COUNT)
    return GPUPRIM_I64;
  if (is_float(in) || wish.statistic == GPUPRIM_GROUP_MIN || wish.statistic == GPUPRIM_GROUP_MAX)
    return in;
  return wish.statistic == GPUPRIM_GROUP_SUM ? GPUPRIM_I64 : GPUPRIM_F64;
}

struct outputs {
  struct twin keys[MOST_KEYS], results[MOST_AGGREGATES];
};

static void expect_group(const struct trial *trial, const struct outputs *out, size_t group, const size_t *rows,
                         size_t count) {
  for (unsigned k = 0; k < trial->key_count && !trial->bins; k++) {
    const gpuprim_scalar key = value_at(trial->keys[k], rows[0]);
    reference_store(out->keys[k].type, out->keys[k].expected, group, as_double(key) == 0 ? gpuprim_int(0) : key);
  }
  for (unsigned i = 0; i < trial->wish_count; i++) {
    const struct wish wish = trial->wishes[i];
    const bool is_least = wish.statistic == GPUPRIM_GROUP_MIN;
    const bool has_nothing = !count && (is_least || wish.statistic == GPUPRIM_GROUP_MAX);
    const double of_nothing = is_least ? INFINITY : wish.type == GPUPRIM_BOOL ? 0 : -INFINITY;
    reference_store(wish.type, out->results[i].expected, group,
                    has_nothing ? gpuprim_float(of_nothing) : result_of(trial, wish, rows, count));
  }
}

/* Returns the number of groups. */
static size_t expect_groups(const struct trial *trial, const struct outputs *out) {
  size_t *rows = new_array(GPUPRIM_U64, trial->rows), listed = 0, groups = 0;
  for (size_t row = 0; row < trial->rows; row++)
    if (!trial->where.type || value_at(trial->where, row).as.u)
      rows[listed++] = row;
  qsort_r(rows, listed, sizeof *rows, compare_rows, (void *)trial);
  for (size_t bin = 0; trial->bins && bin < trial->room; bin++)
    expect_group(trial, out, bin, NULL, 0);
  for (size_t first = 0, end = 0; first < listed; first = end, groups++) {
    while (end < listed && !compare_rows(&rows[first], &rows[end], (void *)trial))
      end++;
    const size_t place = trial->bins ? value_at(trial->keys[0], rows[first]).as.u : groups;
    if (place < trial->room)
      expect_group(trial, out, place, rows + first, end - first);
  }
  free(rows);
  return groups;
}

static void assert_follows_definition(struct trial trial) {
  struct outputs out;
  gpuprim_view keys[MOST_KEYS], keys_out[MOST_KEYS];
  gpuprim_aggregate aggregates[MOST_AGGREGATES];
  for (unsigned k = 0; k < trial.key_count; k++) {
    keys[k] = trial.keys[k].view;
    keys_out[k] = (out.keys[k] = twin_of(keys[k].type, trial.room, NULL)).view;
  }
  for (unsigned i = 0; i < trial.wish_count; i++) {
    struct wish *wish = &trial.wishes[i];
    const struct twin values = wish->statistic == GPUPRIM_GROUP_COUNT ? (struct twin){0} : trial.values[wish->values];
    wish->type = wish->type ? wish->type : usual_type(*wish, values.type);
    out.results[i] = twin_of(wish->type, trial.room, NULL);
    aggregates[i] = (gpuprim_aggregate){values.view, out.results[i].view, wish->statistic, wish->ddof};
  }
  const struct twin count = trial.bins ? (struct twin){0} : twin_of(GPUPRIM_I32, 1, NULL);
  const gpuprim_grouping grouping = {.keys = keys,
                                     .keys_out = trial.bins ? NULL : keys_out,
                                     .aggregates = aggregates,
                                     .key_count = trial.key_count,
                                     .aggregate_count = trial.wish_count,
                                     .count = count.view,
                                     .where = trial.where.view,
                                     .length = trial.length.view,
                                     .bins = trial.bins};
  const size_t groups = expect_groups(&trial, &out);
  expect_number(count, 0, (int64_t)groups);
  if (trial.bins || groups <= trial.room)
    assert_ok(gpuprim_group_by(gpu, &grouping, NULL));
  else
    assert_fails(gpuprim_group_by(gpu, &grouping, NULL), GPUPRIM_OUT_OF_RANGE, "groups, but the results have room");
  assert_all_as_expected();
}

/* From `first` on, `step` apart. */
static struct twin keys_among(gpuprim_type type, size_t rows, size_t variety, int64_t first, uint64_t step) {
  const struct twin twin = twin_of(type, rows, NULL);
  for (size_t row = 0; row < rows; row++)
    expect_number(twin, row, (int64_t)((uint64_t)first + below(&dice, variety) * step));
  upload(twin);
  return twin;
}

/* Of either sign, with all their digits, and with exponents from `least` on. */
static struct twin numbers(gpuprim_type type, size_t rows, int least, size_t exponents) {
  const struct twin twin = twin_of(type, rows, NULL);
  for (size_t row = 0; row < rows; row++) {
    const double x = ldexp((double)(int64_t)random_next(&dice), least + (int)below(&dice, exponents) - 63);
    reference_store(type, twin.expected, row, gpuprim_float(x));
  }
  upload(twin);
  return twin;
}

static void change(struct twin twin, size_t row, double value) {
  reference_store(twin.type, twin.expected, row, gpuprim_float(value));
  upload(twin);
}

static unsigned pick(unsigned choices) { return (unsigned)below(&dice, choices); }
static gpuprim_type any_type(void) { return GPUPRIM_BOOL + pick(GPUPRIM_F64); }

static struct trial random_trial(size_t rows) {
  struct trial trial = {.rows = rows, .bins = one_in(&dice, 5), .wish_count = 1 + pick(MOST_AGGREGATES - 1)};
  trial.key_count = trial.bins || one_in(&dice, 2) ? 1 : 1 + pick(MOST_KEYS);
  trial.wish_count -= !trial.bins && one_in(&dice, 3);
  trial.room = one_in(&dice, 4) ? below(&dice, 50) : rows;
  for (unsigned k = 0; k < trial.key_count; k++) {
    const gpuprim_type type = trial.bins ? (gpuprim_type)(GPUPRIM_BOOL + below(&dice, GPUPRIM_U64)) : any_type();
    trial.keys[k] =
        one_in(&dice, 2) ? random_twin(type, rows) : keys_among(type, rows, 1 + below(&dice, rows + 1), -3, 1);
  }
  for (unsigned i = 0; i < MOST_VALUES; i++) {
    const gpuprim_type type = one_in(&dice, 2) ? any_type() : one_in(&dice, 2) ? GPUPRIM_F32 : GPUPRIM_F64;
    trial.values[i] = one_in(&dice, 2) ? random_twin(type, rows) : numbers(type, rows, -9, 1 + below(&dice, 40));
  }
  for (struct wish *wish = trial.wishes; wish < trial.wishes + trial.wish_count; wish++) {
    *wish = (struct wish){.statistic = pick(GPUPRIM_GROUP_VAR + 1), .values = pick(MOST_VALUES)};
    wish->ddof = wish->statistic == GPUPRIM_GROUP_VAR ? pick(3) : 0;
    wish->type = wish->statistic == GPUPRIM_GROUP_SUM && one_in(&dice, 3) ? GPUPRIM_F64 : GPUPRIM_NO_TYPE;
  }
  if (one_in(&dice, 3))
    trial.where = keys_among(GPUPRIM_BOOL, rows, 1 + below(&dice, 3), 0, 1);
  if (one_in(&dice, 4)) {
    const int64_t length = (int64_t)below(&dice, rows + 5) - 2;
    trial.length = TWIN(I64, int64_t, length);
    trial.rows = length < 0 ? 0 : (size_t)length < rows ? (size_t)length : rows;
  }
  return trial;
}

Test(groups, random_requests_follow_the_definition) {
  for (uint64_t seed = 0; seed < (uint64_t)(120 * test_scale()); seed++) {
    seed_dice(seed);
    assert_follows_definition(random_trial(below(&dice, (size_t[]){3, 300, 3000, 20000}[seed % 4])));
  }
}

enum { MANY = 60000 };

static struct trial usual_trial(struct twin keys, struct twin values) {
  return (struct trial){.keys = {keys},
                        .values = {values},
                        .wishes = {{.statistic = GPUPRIM_GROUP_SUM},
                                   {.statistic = GPUPRIM_GROUP_MAX},
                                   {.statistic = GPUPRIM_GROUP_COUNT},
                                   {.statistic = GPUPRIM_GROUP_VAR}},
                        .key_count = 1,
                        .wish_count = 4,
                        .rows = keys.count,
                        .room = keys.count};
}

Test(groups, more_groups_than_fit_on_the_chip_get_their_rows) {
  for (uint64_t seed = 0; seed < 8; seed++) {
    seed_dice(seed);
    const gpuprim_type type = (gpuprim_type[]){GPUPRIM_F32, GPUPRIM_F64, GPUPRIM_I32, GPUPRIM_F32}[seed % 4];
    struct trial trial = usual_trial(keys_among(GPUPRIM_I64, MANY, 45000, -7, seed % 3 ? 1 : 1234567891011),
                                     seed % 4 == 3 ? random_twin(type, MANY) : numbers(type, MANY, 3, 4));
    trial.wish_count = seed < 4 ? 1 : 4;
    assert_follows_definition(trial);
  }
}

Test(groups, one_row_that_no_sample_foresees_counts_in_full) {
  for (uint64_t seed = 0; seed < 8; seed++) {
    seed_dice(seed);
    const struct trial trial = usual_trial(keys_among(GPUPRIM_I32, MANY, 6, 0, seed > 4 && seed < 7 ? 1 << 20 : 1),
                                           numbers(seed % 2 ? GPUPRIM_F32 : GPUPRIM_F64, MANY, 0, 1));
    change(seed < 4 ? trial.keys[0] : trial.values[0], 12345, (double[]){-40, 2e9, 1e30, 1e-30}[seed / 2]);
    assert_follows_definition(trial);
  }
}

/* The GPU then adds with no carries, and finds the filled slots by their sums. */
Test(groups, narrow_values_in_many_groups_may_cancel_or_lie_outside_the_sample) {
  static const double odd_ones[] = {0, 1e-9, 1e-30, 255, 3e4, 1e9, INFINITY, NAN};
  for (uint64_t seed = 0; seed < 2 * LENGTH(odd_ones); seed++) {
    seed_dice(seed);
    const struct twin keys = keys_among(GPUPRIM_I32, MANY / 2, 20000, 0, 1);
    const struct twin values = keys_among(GPUPRIM_F32, keys.count, 3, -1, 1);
    for (size_t row = 0; row < keys.count; row += 5)
      ((float *)values.expected)[row] *= 0x1.234568p-7F;
    change(values, 12345, odd_ones[seed / 2]);
    struct trial trial = usual_trial(keys, values);
    trial.wish_count = seed % 2 ? 1 : 1 + (unsigned)seed / 2 % 3;
    trial.bins = seed % 8 == 0;
    assert_follows_definition(trial);
  }
}

/* No sample has them, and each is small enough to be added with no carry. */
Test(groups, many_large_values_in_one_group_do_not_wrap_its_sum) {
  for (uint64_t seed = 0; seed < 6; seed++) {
    seed_dice(seed);
    const struct twin keys = keys_among(GPUPRIM_I32, MANY, seed % 2 ? 20000 : 3000, 0, 1);
    const struct twin values = keys_among(GPUPRIM_F32, MANY, 3, -1, 1);
    for (size_t row = 1; row < 6; row++)
      expect_number(keys, row, 7), expect_number(values, row, (int64_t[]){1 << 17, 1 << 19, 1 << 21}[seed / 2]);
    upload(keys), upload(values);
    struct trial trial = usual_trial(keys, values);
    trial.wish_count = 1;
    assert_follows_definition(trial);
  }
}

Test(groups, sums_carry_through_all_their_words) {
  for (uint64_t seed = 0; seed < 4; seed++) {
    seed_dice(seed);
    const struct twin keys = keys_among(GPUPRIM_I32, MANY, 45000, 0, 1), values = twin_of(GPUPRIM_F64, MANY, NULL);
    for (size_t row = 0; row < MANY; row++) {
      expect_number(keys, row, row % 3 && row > MANY / 2 ? (int64_t)row % 40 : value_at(keys, row).as.i);
      ((double *)values.expected)[row] = (seed % 2 ? -1 : 1) * nextafter(row % 7 ? 2 : 0x1p-35, 0);
    }
    upload(keys);
    change(values, 777, seed < 2 ? 1 : 1e-300);
    assert_follows_definition(usual_trial(keys, values));
  }
}

Test(groups, a_small_group_beside_a_huge_one_keeps_its_digits) {
  const struct twin keys = keys_among(GPUPRIM_U8, MANY, 1, 0, 0), values = numbers(GPUPRIM_F64, MANY, 900, 1);
  const struct twin sums = twin_of(GPUPRIM_F64, 3, NULL);
  static const double small[] = {0x1p-1000, 0x1p-1074, -0x1p-1000, 1, 0x1p-53, 0x1p-90};
  for (size_t i = 0; i < LENGTH(small); i++)
    change(keys, 5000 * i + 1, i < 3 ? 1 : 2), change(values, 5000 * i + 1, small[i]);
  const gpuprim_aggregate sum = {values.view, sums.view, GPUPRIM_GROUP_SUM, 0};
  assert_ok(gpuprim_group_by(gpu, &(gpuprim_grouping){&keys.view, NULL, &sum, 1, 1, .bins = true}, NULL));
  assert_ok(gpuprim_read(gpu, part_of(sums.view, 0, 1), sums.expected, NULL));
  ((double *)sums.expected)[1] = 0x1p-1074;
  ((double *)sums.expected)[2] = 1 + 0x1p-52;
  assert_all_as_expected();
}

/* Most keys are distinct, so the GPU sorts all rows. The others come in runs of all lengths. */
static struct twin keys_with_runs(gpuprim_type type, size_t rows) {
  const struct twin keys = keys_among(type, rows, 1 << 30, -(1 << 29), 3);
  static const size_t lengths[] = {2, 47, 48, 49, 100, 255, 256, 257, 258, 511, 512, 513, 1500};
  for (size_t run = 0, row = 0; run < LENGTH(lengths); run++)
    for (size_t first = row, end = row + lengths[run]; row < end; row++)
      reference_store(type, keys.expected, 2 * row, value_at(keys, 2 * first));
  upload(keys);
  return keys;
}

Test(groups, runs_of_any_length_among_distinct_keys_get_their_rows) {
  enum { ROWS = 12000 };
  for (uint64_t seed = 0; seed < (uint64_t)(8 + 40 * test_scale()); seed++) {
    seed_dice(seed);
    struct trial trial;
    do
      trial = random_trial(ROWS);
    while (trial.bins && (assert_all_as_expected(), true));
    trial.keys[0] = keys_with_runs((gpuprim_type[]){GPUPRIM_I32, GPUPRIM_F64, GPUPRIM_U64}[seed % 3], ROWS);
    for (unsigned k = 1; k < trial.key_count; k++)
      trial.keys[k] = keys_among(trial.keys[k].type, ROWS, 1 + seed % 2, 0, 1);
    if (seed % 4 == 0) {
      trial = usual_trial(trial.keys[0], trial.values[0]);
      trial.room = seed % 8 ? 40 : ROWS;
    }
    assert_follows_definition(trial);
  }
}

static uint64_t inverse_of(uint64_t odd) {
  uint64_t inverse = odd;
  for (int step = 0; step < 5; step++)
    inverse *= 2 - odd * inverse;
  return inverse;
}

/* The keys undo the GPU's hash, so that all have one place in its table, and many one fingerprint. */
Test(groups, keys_that_collide_stay_apart) {
  const struct twin keys = twin_of(GPUPRIM_U64, MANY / 3, NULL);
  for (size_t row = 0; row < keys.count; row++) {
    uint64_t key = (below(&dice, 500) << 32 | below(&dice, 3)) * inverse_of(0xd6e8feb86659fd93);
    key = (key ^ key >> 32) * inverse_of(0x9e3779b97f4a7c15);
    ((uint64_t *)keys.expected)[row] = key ^ key >> 32;
  }
  upload(keys);
  assert_follows_definition(usual_trial(keys, numbers(GPUPRIM_F32, keys.count, 0, 10)));
}

/* Output 0 is input 0 times the scalar, and output 1 is whether input 1 is less than input 0. */
static const gpuprim_step two_formulas[] = {
    {GPUPRIM_STEP_INPUT, GPUPRIM_I32, {0}},     {GPUPRIM_STEP_SCALAR, GPUPRIM_I32, {0}},
    {GPUPRIM_FN_MULTIPLY, GPUPRIM_I32, {0, 1}}, {GPUPRIM_STEP_STORE, GPUPRIM_I32, {2, 0}},
    {GPUPRIM_STEP_INPUT, GPUPRIM_I32, {1}},     {GPUPRIM_FN_LESS, GPUPRIM_BOOL, {4, 0}},
    {GPUPRIM_STEP_STORE, GPUPRIM_BOOL, {5, 1}}};

Test(groups, steps_compute_a_key_values_and_a_filter_up_to_the_length) {
  const gpuprim_view inputs[] = {TWIN(I32, int32_t, 2, 1, 2, 3, 0, 1).view, TWIN(I32, int32_t, 0, 0, 1, 3, -1, 0).view};
  const gpuprim_view product = {NULL, GPUPRIM_I32, 0, 6};
  const gpuprim_scalar factor = gpuprim_int(2);
  const struct twin sums = twin_of(GPUPRIM_F32, 7, NULL);
  const gpuprim_aggregate sum = {product, sums.view, GPUPRIM_GROUP_SUM, 0};
  const gpuprim_grouping grouping = {.keys = &product,
                                     .key_count = 1,
                                     .aggregates = &sum,
                                     .aggregate_count = 1,
                                     .where = {NULL, GPUPRIM_BOOL, 1, 6},
                                     .length = TWIN(I64, int64_t, 5).view,
                                     .bins = true,
                                     .steps = two_formulas,
                                     .step_count = LENGTH(two_formulas),
                                     .inputs = inputs,
                                     .input_count = 2,
                                     .scalars = &factor,
                                     .scalar_count = 1};
  assert_ok(gpuprim_group_by(gpu, &grouping, NULL));
  memcpy(sums.expected, (float[]){0, 0, 2, 0, 8, 0, 0}, 7 * sizeof(float));
  assert_all_as_expected();
}

Test(groups, wrong_steps_are_refused_with_their_cause) {
  gpuprim_view inputs[] = {random_twin(GPUPRIM_I32, 6).view, random_twin(GPUPRIM_I32, 6).view};
  gpuprim_view key = {NULL, GPUPRIM_I32, 0, 6}, out = twin_of(GPUPRIM_I32, 6, NULL).view;
  gpuprim_scalar factor = gpuprim_int(2);
  gpuprim_step steps[LENGTH(two_formulas)];
  memcpy(steps, two_formulas, sizeof steps);
  gpuprim_grouping grouping = {&key, &out, .key_count = 1, .count = twin_of(GPUPRIM_I32, 1, NULL).view};
  grouping.steps = steps, grouping.inputs = inputs, grouping.scalars = &factor;
  grouping.step_count = LENGTH(steps), grouping.input_count = 2, grouping.scalar_count = 1;
#define REFUSED_WITH(place, wrong, status, words)                                                                      \
  do {                                                                                                                 \
    const __typeof__(place) right = (place);                                                                           \
    (place) = (wrong);                                                                                                 \
    assert_fails(gpuprim_group_by(gpu, &grouping, NULL), GPUPRIM_##status, words);                                     \
    (place) = right;                                                                                                   \
  } while (0)
  REFUSED_WITH(key.offset, 2, INVALID, "`keys[0]` has no buffer, and is none of the 2 outputs");
  REFUSED_WITH(key.offset, 1, INVALID, "`keys[0]` is i32, but must be bool");
  REFUSED_WITH(key.count, 7, INVALID, "`keys[0]` has 7 elements and input 0 has 6");
  REFUSED_WITH(inputs[1].count, 5, INVALID, "input 1 has 5 elements");
  REFUSED_WITH(inputs[1].type, GPUPRIM_F32, INVALID, "input 1 is f32, but must be i32");
  REFUSED_WITH(inputs[1], out, INVALID, "overlap");
  REFUSED_WITH(grouping.input_count, 1, INVALID, "the steps need 2 inputs and 1 scalars");
  REFUSED_WITH(grouping.scalar_count, 0, INVALID, "the steps need 2 inputs and 1 scalars");
  REFUSED_WITH(factor, gpuprim_float(0.5), INVALID, "scalar 0");
  REFUSED_WITH(steps[2].code, GPUPRIM_FN_POW, UNSUPPORTED, "step 2, pow, is none that a group-by runs");
  REFUSED_WITH(steps[2].arguments[0], 1, UNSUPPORTED, "step 2, multiply, follows from no input");
  REFUSED_WITH(steps[2].arguments[0], 5, INVALID, "does not come before it");
  REFUSED_WITH(steps[3].arguments[0], 0, INVALID, "step 0 is stored as it is");
  REFUSED_WITH(steps[4].code, GPUPRIM_STEP_LINE_INPUT, UNSUPPORTED, "step 4, line_input");
  REFUSED_WITH(steps[2], ((gpuprim_step){GPUPRIM_STEP_SCAN, GPUPRIM_I32, {0}}), INVALID, "must be a map");
  assert_all_as_expected();
}

Test(groups, a_wrong_request_is_refused_with_its_cause) {
  gpuprim_buffer *buffer = random_twin(GPUPRIM_U8, 4096).view.buffer;
#define VIEW(type, offset, count) ((gpuprim_view){buffer, GPUPRIM_##type, offset, count})
#define ONE(statistic, ...)                                                                                            \
  .aggregates = &(gpuprim_aggregate){__VA_ARGS__, GPUPRIM_GROUP_##statistic, 0}, .aggregate_count = 1
#define REFUSED(words, ...)                                                                                            \
  assert_fails(gpuprim_group_by(gpu, &(gpuprim_grouping){.keys = keys, __VA_ARGS__}, NULL), GPUPRIM_INVALID, words)
  const gpuprim_view keys[GPUPRIM_MAX_GROUP_KEYS + 1] = {VIEW(I32, 0, 200), VIEW(I32, 0, 7)}, none = {0};
  const gpuprim_view in = VIEW(F32, 200, 200), out = VIEW(F32, 400, 8), ints = VIEW(I32, 408, 8);
  const gpuprim_view count = VIEW(I32, 500, 1);
  REFUSED("needs a key", .count = count);
  REFUSED("`keys[1]` has 7 elements and `keys[0]` has 200", .key_count = 2);
  REFUSED("needs an aggregate or `keys_out`", .key_count = 1, .count = count);
  REFUSED("`keys_out[0]` is f32, but must be i32", .key_count = 1, .keys_out = &out);
  REFUSED("needs `count`", .key_count = 1, .keys_out = &ints);
  REFUSED("`count` is i8, but may have to hold 200", .key_count = 1, .keys_out = &ints, .count = VIEW(I8, 4000, 1));
  REFUSED("`bins` excludes", .key_count = 1, .bins = true, .count = count);
  REFUSED("`bins` takes one key", .key_count = 2, .bins = true);
  REFUSED("`aggregates[0]` needs `in`", .key_count = 1, ONE(SUM, none, out));
  REFUSED("is a count, which takes no `in`", .key_count = 1, ONE(COUNT, in, ints));
  REFUSED("`aggregates[0].out` is i32, but must have a floating type", .key_count = 1, ONE(SUM, in, ints));
  REFUSED("`aggregates[0].out` is i32, but must be f32", .key_count = 1, ONE(MIN, in, ints));
  REFUSED("`where` is f32, but must be bool", .key_count = 1, ONE(SUM, in, out), .where = in);
  REFUSED("overlap", .key_count = 1, ONE(SUM, in, in), .count = count);
  assert_fails(gpuprim_group_by(gpu, &(gpuprim_grouping){.keys = keys, .key_count = LENGTH(keys)}, NULL), GPUPRIM_LIMIT,
               "9 keys");
  assert_all_as_expected();
}
