/* Sorts and selections of long rows, on data that takes their short cuts. Every type holds the keys exactly. */
#include "tests/kernels/primitives/arrays.h"
#include "tests/support/clients.h"

TestSuite(sorting, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

enum data { CONSTANT, ONE_DIGIT, ONE_HIGH_DIGIT, BOTH_SIGNS, ASCENDING, SKEWED, ONE_APART, KINDS_OF_DATA };

static int64_t key_at(enum data data, size_t index, size_t count) {
  const int64_t byte = (int64_t)below(&dice, 256);
  switch (data) {
  case CONSTANT:
    return -7;
  case ONE_DIGIT:
    return byte;
  case ONE_HIGH_DIGIT:
    return byte << 16;
  case BOTH_SIGNS:
    return (int64_t)below(&dice, 2001) - 1000;
  case ASCENDING:
    return (int64_t)index / 3;
  case SKEWED:
    return one_in(&dice, 4) ? (int64_t)below(&dice, 1 << 24) : 5;
  default:
    return index == count - 1 ? -(1 << 20) : 1;
  }
}

struct pair {
  int64_t key, index;
};

static int compare_pairs(const void *left, const void *right) {
  const struct pair *a = left, *b = right;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)(a->index - b->index);
}

struct table {
  struct twin keys;
  size_t rows, row_length;
  struct pair *sorted;
};

static struct table table_of(gpuprim_type type, enum data data, size_t rows, size_t row_length) {
  const size_t count = rows * row_length;
  const struct table table = {twin_of(type, count, NULL), rows, row_length, calloc(count, sizeof(struct pair))};
  for (size_t i = 0; i < count; i++) {
    table.sorted[i] = (struct pair){key_at(data, i, count), (int64_t)(i % row_length)};
    expect_number(table.keys, i, table.sorted[i].key);
  }
  upload(table.keys);
  for (size_t row = 0; row < rows; row++)
    qsort(table.sorted + row * row_length, row_length, sizeof(struct pair), compare_pairs);
  return table;
}

/* Either output has the first results of each row, or is absent. */
static void expect_sorted(struct table table, struct twin keys, struct twin indices) {
  const size_t kept = (keys.count ? keys.count : indices.count) / table.rows;
  for (size_t i = 0; i < table.rows * kept; i++) {
    const struct pair pair = table.sorted[i / kept * table.row_length + i % kept];
    expect_number(keys, i, pair.key);
    expect_number(indices, i, pair.index);
  }
}

static void try_each_kind(void (*check)(struct table)) {
  static const gpuprim_type types[] = {GPUPRIM_I32, GPUPRIM_I64, GPUPRIM_F32, GPUPRIM_F64};
  for (size_t seed = 0; seed < KINDS_OF_DATA * LENGTH(types); seed++) {
    seed_dice(seed);
    const size_t rows = 1 + below(&dice, 3), row_length = 8193 + below(&dice, (test_scale() < 1 ? 9000 : 90000) / rows);
    const struct table table = table_of(types[seed / KINDS_OF_DATA], seed % KINDS_OF_DATA, rows, row_length);
    check(table);
    assert_all_as_expected();
    free(table.sorted);
  }
}

static void check_keys(struct table table) {
  const struct twin indices = twin_of(GPUPRIM_I64, table.keys.count, NULL);
  assert_ok(gpuprim_argsort(gpu, table.keys.view, indices.view, &(gpuprim_argsort_options){.rows = table.rows}, NULL));
  assert_ok(gpuprim_sort(gpu, table.keys.view, table.keys.view, &(gpuprim_sort_options){.rows = table.rows}, NULL));
  expect_sorted(table, table.keys, indices);
}

Test(sorting, digits_that_are_skipped_change_nothing) { try_each_kind(check_keys); }

static void check_pairs_in_place(struct table table) {
  const struct twin values = twin_of(one_in(&dice, 2) ? GPUPRIM_I32 : GPUPRIM_F64, table.keys.count, NULL);
  for (size_t i = 0; i < values.count; i++)
    expect_number(values, i, (int64_t)(i % table.row_length));
  upload(values);
  const gpuprim_sort_options options = {.rows = table.rows, .values = values.view, .values_out = values.view};
  assert_ok(gpuprim_sort(gpu, table.keys.view, table.keys.view, &options, NULL));
  expect_sorted(table, table.keys, values);
}

Test(sorting, values_move_in_place_however_few_digits_differ) { try_each_kind(check_pairs_in_place); }

static void check_top(struct table table) {
  const size_t k = 1 + below(&dice, one_in(&dice, 2) && table.row_length > 100 ? 100 : table.row_length);
  const struct twin out = twin_of(table.keys.type, table.rows * k, NULL),
                    indices = twin_of(GPUPRIM_I32, out.count, NULL);
  const gpuprim_top_k_options options = {.rows = table.rows, .indices = indices.view, .smallest = true};
  assert_ok(gpuprim_top_k(gpu, table.keys.view, out.view, &options, NULL));
  expect_sorted(table, out, indices);
}

Test(sorting, a_top_k_takes_the_first_of_many_ties) { try_each_kind(check_top); }

Test(sorting, rows_are_right_on_both_sides_of_each_change_of_method) {
  static const size_t lengths[] = {1, 2, 4, 5, 8, 9, 16, 17, 33, 511, 2048, 2049, 4097, 8191, 8192, 8193};
  for (size_t i = 0; i < 2 * LENGTH(lengths); i++) {
    seed_dice(i);
    const size_t length = lengths[i / 2];
    const struct table table = table_of(i % 2 ? GPUPRIM_F64 : GPUPRIM_I16, BOTH_SIGNS, 2 + 3000 / length, length);
    check_top(table);
    check_keys(table);
    assert_all_as_expected();
    free(table.sorted);
  }
}

Test(sorting, an_order_may_count_from_the_end_and_a_bad_one_is_named) {
  const struct twin keys = TWIN(I32, int32_t, 5, 5, 1), order = TWIN(I8, int8_t, -2, -1, 0);
  const struct twin bad = TWIN(I8, int8_t, 1, 3, 2);
  assert_ok(gpuprim_argsort(gpu, keys.view, order.view, &(gpuprim_argsort_options){.order = order.view}, NULL));
  assert_fails(gpuprim_argsort(gpu, keys.view, bad.view, &(gpuprim_argsort_options){.order = bad.view}, NULL),
               GPUPRIM_BAD_INDEX, "an index in `order`");
  for (size_t i = 0; i < 3; i++) {
    expect_number(order, i, 2 - (int64_t)i);
    expect_number(bad, i, 2 - (int64_t)i);
  }
  assert_all_as_expected();
}

static gpuprim_env within(size_t count, size_t gpu_bytes_each, size_t cpu_bytes_each) {
  const gpuprim_pool_options options = {count * (testing_on_gpu() ? gpu_bytes_each : cpu_bytes_each) + 4096};
  gpuprim_env env = {0};
  assert_ok(gpuprim_pool_create(gpu, &env.pool, &options, NULL));
  return env;
}

/* The figures are those of docs/primitives.md. Rows that just miss the chip need the most. */
Test(sorting, scratch_memory_is_no_more_than_stated) {
  enum { ROWS = 4, COUNT = ROWS * 8193 };
  const gpuprim_view in = device_view(gpu, GPUPRIM_I64, COUNT, NULL), out = device_view(gpu, GPUPRIM_I64, COUNT, NULL);
  gpuprim_env env = within(COUNT, 18, 32);
  assert_ok(gpuprim_sort(gpu, in, in, &(gpuprim_sort_options){.rows = ROWS}, &env));
  env = within(COUNT, 18 + 16, 32);
  assert_ok(gpuprim_sort(gpu, in, in, &(gpuprim_sort_options){.rows = ROWS, .values = out, .values_out = out}, &env));
  env = within(COUNT, 18 + 8 + 12, 44);
  assert_ok(gpuprim_argsort(gpu, in, out, &(gpuprim_argsort_options){.rows = ROWS, .order = out}, &env));
  env = within(COUNT, 2, 8);
  assert_ok(gpuprim_partition(gpu, in, out, &(gpuprim_partition_options){.rows = ROWS}, &env));
  env = within(COUNT, 2 + 44, 8 + 44);
  assert_ok(gpuprim_top_k(gpu, in, out, &(gpuprim_top_k_options){.rows = ROWS}, &env));
}
