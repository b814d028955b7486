/* Every primitive against its plain definition, on every type, with random sizes, rows, lengths and places. */
#include "tests/kernels/primitives/arrays.h"
#include "tests/support/clients.h"

#include <math.h>
#include <stdio.h>

TestSuite(definitions, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

struct trial {
  gpuprim_type type;
  size_t rows, row_length, count;
  size_t taken;        /* of each row */
  gpuprim_view length; /* or absent */
};

static gpuprim_type any_type(void) { return (gpuprim_type)(GPUPRIM_BOOL + below(&dice, GPUPRIM_F64)); }

/* One that holds `greatest`. */
static gpuprim_type integer_type(size_t greatest) {
  const size_t least = greatest <= INT8_MAX ? 0 : greatest <= INT16_MAX ? 1 : 2;
  return (gpuprim_type)((one_in(&dice, 2) ? GPUPRIM_I8 : GPUPRIM_U8) + least + below(&dice, 4 - least));
}

static gpuprim_view random_length(size_t count, size_t *taken) {
  *taken = count;
  if (!one_in(&dice, 3))
    return (gpuprim_view){0};
  const int64_t given =
      one_in(&dice, 4) ? (int64_t[]){-1, 0, (int64_t)count + 9}[below(&dice, 3)] : (int64_t)below(&dice, count + 1);
  const struct twin length = twin_of(given < 0 ? GPUPRIM_I16 : integer_type((size_t)given), 1, NULL);
  expect_number(length, 0, given);
  upload(length);
  *taken = given < 0 ? 0 : (size_t)given < count ? (size_t)given : count;
  return length.view;
}

static void try_all(void (*check)(struct trial), bool with_rows) {
  static const size_t sizes[] = {2, 9, 70, 600, 5000, 20000, 90000};
  const size_t rounds = (size_t)ceil(test_scale() * (testing_on_gpu() ? 3 : 2));
  for (size_t seed = 0; seed < rounds * LENGTH(sizes) * GPUPRIM_F64; seed++) {
    seed_dice(seed);
    const size_t count = /* a power of two ends where words and tiles do */
        one_in(&dice, 4) ? (size_t)32 << below(&dice, 10) : below(&dice, sizes[seed % LENGTH(sizes)] + 1);
    struct trial trial = {.type = (gpuprim_type)(GPUPRIM_BOOL + seed % GPUPRIM_F64), .rows = 1};
    if (with_rows && one_in(&dice, 3))
      trial.rows = 2 + below(&dice, one_in(&dice, 2) ? 5 : count / 2 + 1);
    trial.taken = trial.row_length = count / trial.rows;
    trial.count = trial.rows * trial.row_length;
    if (trial.rows == 1)
      trial.length = random_length(count, &trial.taken);
    check(trial);
    assert_all_as_expected();
  }
}

static bool is_nan(gpuprim_scalar value) { return value.kind == GPUPRIM_FLOATING && isnan(value.as.f); }

/* A long double holds every element exactly. */
static long double number_of(gpuprim_scalar value) {
  return value.kind == GPUPRIM_FLOATING ? value.as.f
         : value.kind == GPUPRIM_SIGNED ? (long double)value.as.i
                                        : (long double)value.as.u;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare(gpuprim_scalar a, gpuprim_scalar b, bool descending) {
  if (is_nan(a) || is_nan(b))
    return is_nan(a) - is_nan(b);
  const int order = COMPARE(number_of(a), number_of(b));
  return descending ? -order : order;
}

struct ranked {
  gpuprim_scalar value;
  size_t index;
  int tie;
  bool descending;
};

static int compare_ranked(const void *left, const void *right) {
  const struct ranked *a = left, *b = right;
  const int order = compare(a->value, b->value, a->descending);
  return order ? order : a->tie != b->tie ? a->tie - b->tie : COMPARE(a->index, b->index);
}

/* For free(). */
static struct ranked *rank(struct twin keys, struct trial trial, bool descending, bool zeros_differ) {
  struct ranked *ranks = calloc(trial.count + 1, sizeof *ranks);
  for (size_t i = 0; i < trial.count; i++) {
    const gpuprim_scalar value = value_at(keys, i);
    const bool tells = zeros_differ && is_float(keys.type) && value.as.f == 0;
    ranks[i] = (struct ranked){value, i, tells && !signbit(value.as.f) != descending, descending};
  }
  for (size_t row = 0; row < trial.rows; row++)
    qsort(ranks + row * trial.row_length, trial.taken, sizeof *ranks, compare_ranked);
  return ranks;
}

static size_t room_for(size_t count) { return one_in(&dice, 3) ? below(&dice, count / 4 + 2) : count; }

static void expect_count(struct twin count, size_t results, size_t room, bool truncate, gpuprim_status status) {
  expect_number(count, 0, (int64_t)results);
  char words[80];
  snprintf(words, sizeof words, "there are %zu results, but `out` has room for %zu:", results, room);
  if (results > room && !truncate)
    assert_fails(status, GPUPRIM_OUT_OF_RANGE, words);
  else
    assert_ok(status);
}

static void check_select(struct trial trial) {
  const struct twin in = random_twin(trial.type, trial.count);
  const struct twin flags = random_twin(one_in(&dice, 2) ? GPUPRIM_BOOL : any_type(), trial.count);
  const struct twin out = twin_of(trial.type, room_for(trial.count), NULL);
  const struct twin count = twin_of(integer_type(trial.count), 1, NULL);
  const gpuprim_select_options options = {trial.length, .truncate = one_in(&dice, 2)};
  const gpuprim_status status = gpuprim_select(gpu, in.view, flags.view, out.view, count.view, &options, NULL);
  size_t selected = 0;
  for (size_t i = 0; i < trial.taken; i++)
    if (number_of(value_at(flags, i)) != 0)
      expect_element(out, selected++, in, i);
  expect_count(count, selected, out.count, options.truncate, status);
}

Test(definitions, select_keeps_the_flagged_elements_in_order) { try_all(check_select, false); }

static void check_sort(struct trial trial, bool with_values) {
  const struct twin in = random_twin(trial.type, trial.count);
  const struct twin out = one_in(&dice, 3) ? in : twin_of(trial.type, trial.count, NULL);
  struct twin values = {0}, values_out = {0}, old_values = {0};
  if (with_values) {
    values = random_twin(any_type(), trial.count);
    values_out = one_in(&dice, 3) ? values : twin_of(values.type, trial.count, NULL);
    old_values = twin_of(values.type, trial.count, values.expected);
  }
  const gpuprim_sort_options options = {trial.length, trial.rows, values.view, values_out.view,
                                        .descending = one_in(&dice, 2)};
  assert_ok(gpuprim_sort(gpu, in.view, out.view, &options, NULL));
  struct ranked *ranks = rank(in, trial, options.descending, !with_values);
  for (size_t i = 0; i < trial.rows * trial.taken; i++) {
    reference_store(out.type, out.expected, i, ranks[i].value);
    expect_element(values_out, i, old_values, ranks[i].index);
  }
  free(ranks);
}

static void check_sort_of_keys(struct trial trial) { check_sort(trial, false); }
static void check_sort_of_pairs(struct trial trial) { check_sort(trial, true); }

Test(definitions, keys_are_sorted_with_nan_last) { try_all(check_sort_of_keys, true); }
Test(definitions, values_follow_their_keys_in_a_stable_sort) { try_all(check_sort_of_pairs, true); }

static void check_argsort(struct trial trial) {
  const struct twin in = random_twin(trial.type, trial.count);
  const struct twin out = twin_of(integer_type(trial.row_length), trial.count, NULL);
  const gpuprim_argsort_options options = {trial.length, trial.rows, .descending = one_in(&dice, 2)};
  assert_ok(gpuprim_argsort(gpu, in.view, out.view, &options, NULL));
  struct ranked *ranks = rank(in, trial, options.descending, false);
  for (size_t i = 0; i < trial.rows * trial.taken; i++)
    expect_number(out, i, (int64_t)(ranks[i].index % trial.row_length));
  free(ranks);
}

Test(definitions, argsort_gives_the_indices_of_a_stable_sort) { try_all(check_argsort, true); }

struct several_keys {
  const gpuprim_sort_key *keys;
  const struct twin *twins;
  size_t count;
};

static int compare_by_keys(const void *left, const void *right, void *context) {
  const struct several_keys *by = context;
  const size_t a = *(const size_t *)left, b = *(const size_t *)right;
  int order = 0;
  for (size_t key = 0; key < by->count && !order; key++)
    order = compare(value_at(by->twins[key], a), value_at(by->twins[key], b), by->keys[key].descending);
  return order ? order : COMPARE(a, b);
}

static void check_several_keys(struct trial trial) {
  const struct twin out = twin_of(integer_type(trial.row_length), trial.count, NULL);
  gpuprim_sort_key keys[3];
  struct twin twins[LENGTH(keys)];
  const size_t key_count = 1 + below(&dice, LENGTH(keys));
  for (size_t key = 0; key < key_count; key++) {
    twins[key] = random_twin(key ? any_type() : trial.type, trial.count);
    keys[key] = (gpuprim_sort_key){twins[key].view, one_in(&dice, 2)};
  }
  const gpuprim_argsort_by_options options = {trial.length, trial.rows};
  assert_ok(gpuprim_argsort_by(gpu, keys, key_count, out.view, &options, NULL));
  size_t *order = calloc(trial.count + 1, sizeof *order);
  for (size_t i = 0; i < trial.count; i++)
    order[i] = i;
  for (size_t row = 0; row < trial.rows; row++)
    qsort_r(order + row * trial.row_length, trial.taken, sizeof *order, compare_by_keys,
            &(struct several_keys){keys, twins, key_count});
  for (size_t i = 0; i < trial.rows * trial.taken; i++)
    expect_number(out, i, (int64_t)(order[i] % trial.row_length));
  free(order);
}

Test(definitions, of_several_keys_the_first_that_differs_decides) { try_all(check_several_keys, true); }

static struct twin maybe_twin(gpuprim_type type, size_t count) {
  return one_in(&dice, 4) ? (struct twin){0} : twin_of(type, count, NULL);
}

static void check_top(struct trial trial) {
  const size_t k = below(&dice, (one_in(&dice, 2) && trial.row_length > 20 ? 20 : trial.row_length) + 1);
  const struct twin in = random_twin(trial.type, trial.count), out = twin_of(in.type, trial.rows * k, NULL);
  const struct twin indices = maybe_twin(integer_type(trial.row_length), out.count);
  const gpuprim_top_k_options options = {trial.length, trial.rows, indices.view, .smallest = one_in(&dice, 2)};
  assert_ok(gpuprim_top_k(gpu, in.view, out.view, &options, NULL));
  struct ranked *ranks = rank(in, trial, !options.smallest, false);
  for (size_t row = 0; row < trial.rows; row++)
    for (size_t i = 0; i < k && i < trial.taken; i++) {
      const size_t first = row * trial.row_length;
      reference_store(out.type, out.expected, row * k + i, ranks[first + i].value);
      expect_number(indices, row * k + i, (int64_t)(ranks[first + i].index - first));
    }
  free(ranks);
}

Test(definitions, the_top_k_are_the_first_of_a_stable_sort) { try_all(check_top, true); }

static void check_partition(struct trial trial) {
  const struct twin in = random_twin(trial.type, trial.count), out = twin_of(in.type, trial.count, NULL);
  const struct twin indices = maybe_twin(integer_type(trial.row_length), trial.count);
  const gpuprim_partition_options options = {trial.length, trial.rows, indices.view,
                                             below(&dice, trial.row_length + !trial.row_length),
                                             .descending = one_in(&dice, 2)};
  assert_ok(gpuprim_partition(gpu, in.view, out.view, &options, NULL));
  struct ranked *ranks = rank(in, trial, options.descending, false);
  for (size_t row = 0; row < trial.rows && trial.taken; row++) {
    const size_t first = row * trial.row_length;
    const gpuprim_scalar pivot = ranks[first + (options.kth < trial.taken ? options.kth : trial.taken - 1)].value;
    size_t place = first;
    for (int side = -1; side <= 1; side++)
      for (size_t i = first; i < first + trial.taken; i++)
        if (compare(value_at(in, i), pivot, options.descending) == side) {
          reference_store(out.type, out.expected, place, value_at(in, i));
          expect_number(indices, place++, (int64_t)(i - first));
        }
  }
  free(ranks);
}

Test(definitions, a_partition_keeps_the_order_on_each_side_of_its_pivot) { try_all(check_partition, true); }

static void check_extreme(struct trial trial) {
  const struct twin in = random_twin(trial.type, trial.count);
  const struct twin out = twin_of(integer_type(trial.row_length), trial.rows, NULL);
  const gpuprim_extreme_options options = {trial.length, trial.rows};
  const bool greatest = one_in(&dice, 2);
  const gpuprim_status status = (greatest ? gpuprim_argmax : gpuprim_argmin)(gpu, in.view, out.view, &options, NULL);
  cr_assert_eq(status, !trial.count ? GPUPRIM_INVALID : !trial.taken ? GPUPRIM_BAD_INDEX : GPUPRIM_OK);
  for (size_t row = 0; row < trial.rows && trial.count; row++) {
    const size_t first = row * trial.row_length;
    size_t best = first;
    for (size_t i = first; i < first + trial.taken && !is_nan(value_at(in, best)); i++)
      if (is_nan(value_at(in, i)) || compare(value_at(in, i), value_at(in, best), greatest) < 0)
        best = i;
    expect_number(out, row, (int64_t)(best - first));
  }
}

Test(definitions, argmin_and_argmax_find_the_first_nan_or_extreme) { try_all(check_extreme, true); }

static struct twin keys_in_runs(gpuprim_type type, size_t count) {
  const struct twin keys = random_twin(type, count);
  const size_t mean_length = (size_t[]){1, 3, 100, 30000}[below(&dice, 4)] << (count >> 20);
  for (size_t i = 1; i < count; i++)
    if (!one_in(&dice, mean_length))
      expect_element(keys, i, keys, i - 1);
  upload(keys);
  return keys;
}

static size_t end_of_run(struct twin keys, size_t start, size_t taken) {
  size_t end = start + 1;
  while (end < taken && !compare(value_at(keys, end), value_at(keys, start), false))
    end++;
  return end;
}

static void check_runs(struct trial trial) {
  const struct twin in = keys_in_runs(trial.type, trial.count), out = twin_of(in.type, room_for(trial.count), NULL);
  const struct twin lengths = maybe_twin(integer_type(trial.count), out.count);
  const struct twin count = twin_of(integer_type(trial.count), 1, NULL);
  const gpuprim_runs_options options = {trial.length, lengths.view, .truncate = one_in(&dice, 2)};
  const gpuprim_status status = gpuprim_runs(gpu, in.view, out.view, count.view, &options, NULL);
  size_t runs = 0;
  for (size_t start = 0, end; start < trial.taken; start = end, runs++) {
    end = end_of_run(in, start, trial.taken);
    expect_element(out, runs, in, start);
    expect_number(lengths, runs, (int64_t)(end - start));
  }
  expect_count(count, runs, out.count, options.truncate, status);
}

Test(definitions, runs_give_their_first_elements_and_their_lengths) { try_all(check_runs, false); }

/* On a GPU each kind of scan is compiled when it first comes, so there are few. */
static void check_reduce_by_key(struct trial trial) {
  static const struct reference_scan kinds[] = {{GPUPRIM_F32, GPUPRIM_F32, .op = GPUPRIM_SUM},
                                                {GPUPRIM_I16, GPUPRIM_I64, .op = GPUPRIM_SUM},
                                                {GPUPRIM_F64, GPUPRIM_F16, .op = GPUPRIM_MAX}};
  struct reference_scan scan = kinds[trial.type % LENGTH(kinds)];
  const struct twin keys = keys_in_runs(trial.type, trial.count), in = twin_of(scan.in_type, trial.count, NULL);
  for (size_t i = 0; i < in.count; i++)
    reference_store(in.type, in.expected, i, gpuprim_float((double)below(&dice, 20000) / 7 - 1000));
  upload(in);
  const struct twin out = twin_of(scan.out_type, room_for(trial.count), NULL);
  const struct twin keys_out = maybe_twin(keys.type, out.count), count = twin_of(integer_type(trial.count), 1, NULL);
  const gpuprim_reduce_by_key_options options = {trial.length, keys_out.view, .op = scan.op,
                                                 .truncate = one_in(&dice, 2)};
  const gpuprim_status status = gpuprim_reduce_by_key(gpu, keys.view, in.view, out.view, count.view, &options, NULL);
  const struct twin scanned = {.expected = new_array(out.type, trial.count)};
  scan.keys = (struct reference_array){keys.type, trial.taken, keys.expected};
  reference_scan(&scan, in.expected, scanned.expected, trial.taken);
  size_t runs = 0;
  for (size_t start = 0, end; start < trial.taken; start = end, runs++) {
    end = end_of_run(keys, start, trial.taken);
    expect_element(keys_out, runs, keys, start);
    expect_element(out, runs, scanned, end - 1);
  }
  expect_count(count, runs, out.count, options.truncate, status);
  free(scanned.expected);
}

Test(definitions, a_reduction_by_key_has_the_bits_of_the_scan) { try_all(check_reduce_by_key, false); }

/* A GPU folds these in three launches. */
Test(definitions, so_has_one_whose_runs_hold_millions) {
  enum { COUNT = (9 << 20) - 77 };
  for (uint64_t seed = 0; seed < 4; seed++) {
    seed_dice(seed);
    check_reduce_by_key((struct trial){.type = GPUPRIM_U8, .rows = 1, .count = COUNT, .taken = COUNT});
    assert_all_as_expected();
  }
}

/* Returns how many elements are in no bin. */
static size_t expect_histogram(struct twin out, struct twin in, size_t taken, const long double *edges) {
  int64_t *counts = calloc(out.count, sizeof *counts);
  size_t outside = 0;
  for (size_t i = 0; i < taken; i++) {
    const long double value = number_of(value_at(in, i));
    size_t bin = 0;
    for (size_t stride = 128; stride; stride /= 128)
      while (bin + stride < out.count && edges[bin + stride] <= value)
        bin += stride;
    const bool inside = value >= edges[0] && value <= edges[out.count];
    counts[bin] += inside;
    outside += !inside;
  }
  for (size_t bin = 0; bin < out.count; bin++)
    expect_number(out, bin, counts[bin]);
  free(counts);
  return outside;
}

static void check_histogram(struct trial trial) {
  enum { RANGE, EDGES, INTEGERS };
  const size_t way = below(&dice, is_float(trial.type) ? 2 : 3);
  const size_t bins = 1 + below(&dice, one_in(&dice, 6) ? 16000 : 50);
  const struct twin in = random_twin(trial.type, trial.count), out = twin_of(integer_type(trial.count), bins, NULL);
  const double low = way == INTEGERS ? 0 : (double)below(&dice, 5) / 3 - 1, high = 1 + (double)below(&dice, 300) / 10;
  gpuprim_histogram_options options = {.length = trial.length, .truncate = one_in(&dice, 2)};
  long double *edges = calloc(bins + 1, sizeof *edges);
  for (size_t i = 0; i < bins; i++)
    edges[i] = way == INTEGERS ? (double)i : (double)i * ((high - low) / (double)bins) + low;
  edges[bins] = way == INTEGERS ? (double)bins - 0.5 : high;
  if (way == RANGE) {
    options.low = gpuprim_float(low);
    options.high = gpuprim_float(high);
  } else if (way == EDGES) {
    const struct twin given = twin_of((gpuprim_type[]){GPUPRIM_F64, GPUPRIM_F16, GPUPRIM_I8}[bins % 3], bins + 1, NULL);
    for (size_t i = 0; i <= bins; i++) {
      reference_store(given.type, given.expected, i, gpuprim_float((double)edges[i]));
      edges[i] = number_of(value_at(given, i));
    }
    upload(given);
    options.edges = given.view;
  }
  for (size_t i = 0; i < in.count; i += 2) { /* on an edge, or next to it */
    const double edge = (double)edges[below(&dice, bins + 1)];
    reference_store(in.type, in.expected, i, gpuprim_float(nextafter(edge, edge + (double)below(&dice, 3) - 1)));
  }
  upload(in);
  const bool fails = expect_histogram(out, in, trial.taken, edges) && way == INTEGERS && !options.truncate;
  cr_assert_eq(gpuprim_histogram(gpu, in.view, out.view, &options, NULL), fails ? GPUPRIM_BAD_INDEX : GPUPRIM_OK);
  free(edges);
}

Test(definitions, a_histogram_counts_what_lies_between_its_edges) { try_all(check_histogram, false); }

static gpuprim_scalar scalar_of(__int128 number) {
  return number < 0 ? gpuprim_int((int64_t)number) : gpuprim_uint((uint64_t)number);
}

/* Numbers that f64 cannot tell apart, or small ones, as nearly as the type has them. */
static struct twin crowded_twin(gpuprim_type type, size_t count, size_t crowd) {
  static const __int128 centres[] = {0, INT64_C(1) << 53, -(INT64_C(1) << 60), INT64_MAX, INT64_MIN, UINT64_MAX};
  const struct twin twin = twin_of(type, count, NULL);
  const uint64_t reach = one_in(&dice, 2) ? 3 : 1500;
  for (size_t i = 0; i < count; i++) {
    const __int128 number = centres[crowd % LENGTH(centres)] + below(&dice, 2 * reach + 1) - reach;
    reference_store(type, twin.expected, i, scalar_of(number));
  }
  upload(twin);
  return twin;
}

static void sort_twin(struct twin twin, size_t rows) {
  const struct trial all = {
      .rows = rows, .row_length = twin.count / rows, .count = twin.count, .taken = twin.count / rows};
  struct ranked *ranks = rank(twin, all, false, false);
  for (size_t i = 0; i < twin.count; i++)
    reference_store(twin.type, twin.expected, i, ranks[i].value);
  upload(twin);
  free(ranks);
}

static void check_pair_of_types(gpuprim_type in_type, gpuprim_type side_type, size_t crowd) {
  enum { COUNT = 60, BINS = 9 };
  const struct twin in = crowded_twin(in_type, COUNT, crowd), side = crowded_twin(side_type, BINS + 1, crowd);
  const struct twin counts = twin_of(GPUPRIM_I8, BINS, NULL), places = twin_of(GPUPRIM_I8, COUNT, NULL);
  const gpuprim_search_options options = {.right = one_in(&dice, 2)};
  sort_twin(side, 1);
  assert_ok(gpuprim_histogram(gpu, in.view, counts.view, &(gpuprim_histogram_options){.edges = side.view}, &later));
  assert_ok(gpuprim_search(gpu, side.view, in.view, places.view, &options, &later));
  long double edges[BINS + 1];
  for (size_t i = 0; i <= BINS; i++)
    edges[i] = number_of(value_at(side, i));
  expect_histogram(counts, in, COUNT, edges);
  for (size_t i = 0; i < COUNT; i++) {
    int64_t before = 0;
    for (size_t j = 0; j <= BINS; j++)
      before += compare(value_at(side, j), value_at(in, i), false) < options.right;
    expect_number(places, i, before);
  }
  assert_all_as_expected();
}

Test(definitions, histograms_and_searches_compare_every_pair_of_types_exactly) {
  for (gpuprim_type in = GPUPRIM_BOOL; in <= GPUPRIM_F64; in++)
    for (gpuprim_type side = GPUPRIM_BOOL; side <= GPUPRIM_F64; side++)
      for (size_t crowd = 0; crowd < (gpuprim_type_size(in) == 8 || gpuprim_type_size(side) == 8 ? 6U : 1U); crowd++) {
        seed_dice(((uint64_t)in * 16 + side) * 16 + crowd);
        check_pair_of_types(in, side, crowd);
      }
}

/* The ends are integers, or else floats. Elements lie on the edges and next to them. */
static void check_far_range(gpuprim_type type, bool whole) {
  const size_t bins = 1 + below(&dice, one_in(&dice, 4) ? 9000 : 12), count = 200;
  const __int128 width = (whole ? 1 : 1 << 30) + (random_next(&dice) >> (2 + below(&dice, 62)));
  const __int128 start = (INT64_C(1) << 53) + (random_next(&dice) >> (3 + below(&dice, 20)));
  const bool widest = one_in(&dice, 8), falls = type != GPUPRIM_U64 && one_in(&dice, 2);
  const __int128 low = widest ? INT64_MIN : falls ? -start : start, high = widest ? UINT64_MAX : low + width;
  const gpuprim_histogram_options options = {.low = whole ? scalar_of(low) : gpuprim_float((double)low),
                                             .high = whole ? scalar_of(high) : gpuprim_float((double)high)};
  long double *edges = calloc(bins + 1, sizeof *edges);
  for (size_t i = 0; i < bins; i++) {
    const __int128 ceiling = low + (i * (high - low) + bins - 1) / bins; /* which parts integers as the edge does */
    edges[i] = whole ? (long double)ceiling : (double)i * (((double)high - (double)low) / (double)bins) + (double)low;
  }
  edges[bins] = number_of(options.high);
  const struct twin in = twin_of(type, count, NULL), out = twin_of(GPUPRIM_U8, bins, NULL);
  for (size_t i = 0; i < count; i++)
    reference_store(type, in.expected, i, scalar_of((__int128)edges[below(&dice, bins + 1)] + below(&dice, 3) - 1));
  upload(in);
  assert_ok(gpuprim_histogram(gpu, in.view, out.view, &options, NULL));
  expect_histogram(out, in, count, edges);
  assert_all_as_expected();
  free(edges);
}

Test(definitions, a_range_beyond_2_to_the_53_is_exact) {
  for (uint64_t seed = 0; seed < 240; seed++) {
    seed_dice(seed);
    check_far_range((gpuprim_type[]){GPUPRIM_I64, GPUPRIM_U64, GPUPRIM_F64}[seed % 3], seed % 4);
  }
}

static void check_search(struct trial trial) {
  struct trial haystack = {.rows = trial.rows, .row_length = below(&dice, 40)};
  haystack.taken = haystack.row_length;
  haystack.count = trial.rows * haystack.row_length;
  const struct twin in = random_twin(trial.type, trial.count),
                    sorted = random_twin(one_in(&dice, 2) ? trial.type : any_type(), haystack.count);
  sort_twin(sorted, trial.rows);
  gpuprim_search_options options = {trial.length, trial.rows, .right = one_in(&dice, 2)};
  if (trial.rows == 1)
    options.sorted_length = random_length(haystack.count, &haystack.taken);
  const struct twin out = twin_of(integer_type(haystack.row_length), trial.count, NULL);
  assert_ok(gpuprim_search(gpu, sorted.view, in.view, out.view, &options, NULL));
  for (size_t i = 0; i < trial.rows * trial.taken; i++) {
    const gpuprim_scalar value = value_at(in, i);
    int64_t before = 0;
    for (size_t j = 0, first = i / trial.row_length * haystack.row_length; j < haystack.taken; j++)
      before += compare(value_at(sorted, first + j), value, false) < options.right;
    expect_number(out, i, before);
  }
}

Test(definitions, a_search_counts_the_elements_that_sort_before) { try_all(check_search, true); }

static size_t bisect(struct twin among, gpuprim_scalar value, bool right) {
  size_t low = 0;
  for (size_t end = among.count; low < end;) {
    const size_t middle = low + (end - low) / 2;
    if (compare(value_at(among, middle), value, false) < right)
      low = middle + 1;
    else
      end = middle;
  }
  return low;
}

/* A GPU's warp takes the first steps once for all its elements, so these lie close, or are all the same. */
Test(definitions, a_search_for_neighbours_halves_its_range_even_in_an_array_out_of_order) {
  for (uint64_t seed = 0; seed < 24; seed++) {
    seed_dice(seed);
    const gpuprim_type type = seed % 2 ? GPUPRIM_F64 : GPUPRIM_I32;
    const size_t size = 1 + below(&dice, seed % 3 ? 30000 : 300), count = seed < 2 ? 2300000 : 9000;
    const size_t run = seed < 2 ? count / 2 * 3 : (size_t)1 << below(&dice, 14),
                 spread = seed < 2 ? 1 : 1 + below(&dice, 99);
    const struct twin among = twin_of(type, size, NULL), in = twin_of(type, count, NULL);
    const struct twin out = twin_of(GPUPRIM_I32, count, NULL);
    for (size_t i = 0; i < size; i++)
      reference_store(type, among.expected, i, gpuprim_uint(seed % 4 == 3 ? below(&dice, size) : i - i % 2));
    for (size_t i = 0, base = 0; i < count; i++) {
      base = i % run && i != count - 5000 ? base : below(&dice, size + 9);
      reference_store(type, in.expected, i, gpuprim_uint(base + below(&dice, spread)));
    }
    upload(among);
    upload(in);
    const gpuprim_search_options options = {.right = one_in(&dice, 2)};
    assert_ok(gpuprim_search(gpu, among.view, in.view, out.view, &options, NULL));
    for (size_t i = 0, place = 0; i < count; i++) {
      if (!i || compare(value_at(in, i), value_at(in, i - 1), false))
        place = bisect(among, value_at(in, i), options.right);
      expect_number(out, i, (int64_t)place);
    }
    assert_all_as_expected();
  }
}

static void check_indexing(struct trial trial, bool gathers) {
  const int64_t length = (int64_t)below(&dice, one_in(&dice, 2) ? 20 : 2 * trial.row_length + 1);
  const int64_t reach = length + (!length || one_in(&dice, 4));
  const struct twin indices = twin_of(integer_type((size_t)reach), trial.count, NULL);
  const int64_t least = gpuprim_type_class(indices.type) == GPUPRIM_SIGNED ? -reach : 0;
  for (size_t i = 0; i < trial.count; i++)
    expect_number(indices, i, least + (int64_t)below(&dice, (size_t)(reach - least)));
  upload(indices);
  const struct twin in = random_twin(trial.type, gathers ? trial.rows * (size_t)length : trial.count);
  const struct twin out = twin_of(trial.type, gathers ? trial.count : trial.rows * (size_t)length, NULL);
  const gpuprim_status status = gathers ? gpuprim_gather(gpu, in.view, indices.view, out.view,
                                                         &(gpuprim_gather_options){trial.length, trial.rows}, NULL)
                                        : gpuprim_scatter(gpu, in.view, indices.view, out.view,
                                                          &(gpuprim_scatter_options){trial.length, trial.rows}, NULL);
  bool any_bad = false;
  for (size_t i = 0; i < trial.rows * trial.taken; i++) {
    const int64_t index = value_at(indices, i).as.i;
    const size_t place = i / trial.row_length * (size_t)length + (size_t)(index < 0 ? index + length : index);
    const bool bad = index < -length || index >= length;
    any_bad |= bad;
    if (!bad)
      expect_element(out, gathers ? i : place, in, gathers ? place : i);
    else if (gathers)
      expect_number(out, i, 0);
  }
  cr_assert_eq(status, any_bad ? GPUPRIM_BAD_INDEX : GPUPRIM_OK, "%s", gpuprim_last_error());
}

static void check_gather(struct trial trial) { check_indexing(trial, true); }
static void check_scatter(struct trial trial) { check_indexing(trial, false); }

Test(definitions, a_gather_reads_where_its_indices_point) { try_all(check_gather, true); }
Test(definitions, in_a_scatter_the_last_of_equal_indices_wins) { try_all(check_scatter, true); }

static void check_conversion(struct trial trial, gpuprim_type type) {
  const struct twin in = random_twin(trial.type, trial.count), out = twin_of(type, trial.count, NULL);
  assert_ok(gpuprim_convert(gpu, in.view, out.view, &(gpuprim_convert_options){trial.length}, NULL));
  for (size_t i = 0; i < trial.taken; i++)
    reference_store(type, out.expected, i, value_at(in, i));
}

static void check_any_conversion(struct trial trial) { check_conversion(trial, any_type()); }

Test(definitions, a_conversion_follows_the_rules_of_a_scan) {
  try_all(check_any_conversion, false);
  for (gpuprim_type from = GPUPRIM_BOOL; from <= GPUPRIM_F64; from++)
    for (gpuprim_type to = GPUPRIM_BOOL; to <= GPUPRIM_F64; to++) {
      check_conversion((struct trial){from, .count = 999, .taken = 999}, to);
      assert_all_as_expected();
    }
}

static void check_reversal(struct trial trial) {
  const struct twin in = random_twin(trial.type, trial.count), out = twin_of(trial.type, trial.count, NULL);
  assert_ok(gpuprim_reverse(gpu, in.view, out.view, &(gpuprim_reverse_options){trial.length, trial.rows}, NULL));
  for (size_t row = 0; row < trial.rows; row++)
    for (size_t i = 0; i < trial.taken; i++)
      expect_element(out, row * trial.row_length + i, in, row * trial.row_length + trial.taken - 1 - i);
}

Test(definitions, a_reversal_turns_each_row_round) { try_all(check_reversal, true); }
