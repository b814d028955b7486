/* Joins and membership against their plain definitions. */
#include "kernels/join.h"
#include "tests/kernels/primitives/arrays.h"
#include "tests/support/clients.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

TestSuite(joins, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

struct side {
  struct twin keys;
  size_t taken;
  gpuprim_view length; /* or absent */
};

struct entry {
  long double key[3]; /* which holds every element exactly */
  size_t index;
};

static int compare_keys(const struct entry *a, const struct entry *b) {
  for (size_t i = 0; i < LENGTH(a->key); i++) {
    const long double x = a->key[i], y = b->key[i];
    const int order = isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : (x > y) - (x < y);
    if (order)
      return order;
  }
  return 0;
}

static int compare_entries(const void *one, const void *other) {
  const struct entry *a = one, *b = other;
  const int order = compare_keys(a, b);
  return order ? order : (a->index > b->index) - (a->index < b->index);
}

static struct entry entry_at(struct twin keys, size_t width, size_t index) {
  struct entry entry = {.index = index};
  for (size_t i = 0; i < width; i++) {
    const gpuprim_scalar value = value_at(keys, index * width + i);
    entry.key[i] = value.kind == GPUPRIM_FLOATING ? value.as.f
                   : value.kind == GPUPRIM_SIGNED ? (long double)value.as.i
                                                  : (long double)value.as.u;
  }
  return entry;
}

/* The number of sorted entries before one. */
static size_t place_among(const struct entry *sorted, size_t count, struct entry entry) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = (low + count) / 2;
    if (compare_entries(&sorted[middle], &entry) < 0)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

/* Returns the number of results, and expects those that fit. */
static size_t expect_join(struct side left, struct side right, size_t width, gpuprim_join_kind how, struct twin lefts,
                          struct twin rights) {
  struct entry *sorted = calloc(right.taken + 1, sizeof *sorted);
  for (size_t j = 0; j < right.taken; j++)
    sorted[j] = entry_at(right.keys, width, j);
  qsort(sorted, right.taken, sizeof *sorted, compare_entries);
  size_t count = 0;
  for (size_t i = 0; i < left.taken; i++) {
    struct entry entry = entry_at(left.keys, width, i);
    entry.index = 0;
    const size_t first = place_among(sorted, right.taken, entry);
    entry.index = SIZE_MAX;
    const size_t matches = place_among(sorted, right.taken, entry) - first;
    if (matches && (how == GPUPRIM_INNER_JOIN || how == GPUPRIM_LEFT_JOIN)) {
      for (size_t k = 0; k < matches && count + k < lefts.count; k++) {
        expect_number(lefts, count + k, (int64_t)i);
        expect_number(rights, count + k, (int64_t)sorted[first + k].index);
      }
      count += matches;
    } else if (matches ? how == GPUPRIM_SEMI_JOIN : how == GPUPRIM_LEFT_JOIN || how == GPUPRIM_ANTI_JOIN) {
      expect_number(lefts, count, (int64_t)i);
      expect_number(rights, count++, -1);
    }
  }
  free(sorted);
  return count;
}

static const struct twin none = {0};

/* If the results do not fit, and are not truncated, the outputs must stay as they were. */
static void check_join(struct side left, struct side right, size_t width, gpuprim_join_kind how, size_t most_room) {
  const size_t results = expect_join(left, right, width, how, none, none);
  const size_t wanted = results && one_in(&dice, 5) ? below(&dice, results) : results + below(&dice, 3);
  const size_t room = wanted < most_room ? wanted : most_room;
  const struct twin lefts = twin_of(one_in(&dice, 2) ? GPUPRIM_I64 : GPUPRIM_U32, room, NULL);
  const struct twin rights =
      gives_pairs(how) ? twin_of(one_in(&dice, 2) ? GPUPRIM_I64 : GPUPRIM_I32, room, NULL) : none;
  const struct twin count = twin_of(one_in(&dice, 2) ? GPUPRIM_I64 : GPUPRIM_U64, 1, NULL);
  const gpuprim_join_options options = {rights.view, left.length, right.length,
                                        width,       how,         .truncate = !one_in(&dice, 3)};
  const gpuprim_status status =
      gpuprim_join(gpu, left.keys.view, right.keys.view, lefts.view, count.view, &options, NULL);
  expect_number(count, 0, (int64_t)results);
  if (results > room && !options.truncate) {
    char words[100];
    snprintf(words, sizeof words, "there are %zu results, but `left_indices` has room for %zu:", results, room);
    assert_fails(status, GPUPRIM_OUT_OF_RANGE, words);
  } else {
    assert_ok(status);
    expect_join(left, right, width, how, lefts, rights);
  }
  assert_all_as_expected();
}

static struct side random_side(gpuprim_type type, size_t count, size_t width) {
  struct side side = {random_twin(type, count * width), count, {0}};
  if (one_in(&dice, 3)) {
    const int64_t given = (int64_t)below(&dice, count + count / 4 + 3) - 1;
    side.length = TWIN(I64, int64_t, given).view;
    side.taken = given < 0 ? 0 : (size_t)given < count ? (size_t)given : count;
  }
  return side;
}

/* Wide random keys would never meet. */
static void share_keys(struct side to, struct side from, size_t width) {
  for (size_t i = 0, count = from.keys.count / width; count && i < to.keys.count; i += width) {
    const size_t source = below(&dice, count) * width;
    for (size_t element = 0, copied = below(&dice, 2 * width + 1); element < width && element < copied; element++)
      expect_element(to.keys, i + element, from.keys, source + element);
  }
  upload(to.keys);
}

static void try_all(void (*check)(struct side left, struct side right, size_t width), bool with_width) {
  static const size_t sizes[] = {1, 9, 70, 600, 5000, 40000};
  const size_t rounds = (size_t)ceil(test_scale() * (with_width ? 24 : 8));
  for (size_t seed = 0; seed < rounds * GPUPRIM_F64; seed++) {
    seed_dice(seed);
    const gpuprim_type type = (gpuprim_type)(GPUPRIM_BOOL + seed % GPUPRIM_F64);
    const size_t width = with_width && one_in(&dice, 3) ? 2 + below(&dice, 2) : 1;
    struct side sides[2];
    for (size_t i = 0; i < 2; i++)
      sides[i] =
          random_side(type, one_in(&dice, 8) ? 2048 : below(&dice, sizes[below(&dice, LENGTH(sizes))] + 1), width);
    const size_t taker = below(&dice, 2);
    share_keys(sides[taker], sides[!taker], width);
    check(sides[0], sides[1], width);
  }
}

static void check_any_join(struct side left, struct side right, size_t width) {
  check_join(left, right, width, (gpuprim_join_kind)below(&dice, GPUPRIM_ANTI_JOIN + 1), 100000);
}

Test(joins, every_kind_follows_its_definition) { try_all(check_any_join, true); }

static void check_isin(struct side in, struct side values, size_t width) {
  const struct twin out = twin_of(GPUPRIM_BOOL, in.keys.count, NULL);
  const gpuprim_isin_options options = {in.length, values.length};
  assert_ok(gpuprim_isin(gpu, in.keys.view, values.keys.view, out.view, &options, NULL));
  int64_t *places = calloc(in.taken + 1, sizeof *places);
  const struct twin members = {.type = GPUPRIM_I64, .count = in.taken, .expected = (char *)places};
  const size_t count = expect_join(in, values, width, GPUPRIM_SEMI_JOIN, members, none);
  memset(out.expected, 0, in.taken);
  for (size_t i = 0; i < count; i++)
    out.expected[places[i]] = 1;
  free(places);
  assert_all_as_expected();
}

Test(joins, isin_follows_its_definition) { try_all(check_isin, false); }

Test(joins, pairs_come_by_left_index_and_zeros_and_nans_are_equal) {
  const struct twin left = TWIN(F32, float, NAN, 7, -0.0F, 2, 7), right = TWIN(F32, float, 7, 0, -NAN, 7, 5);
  const struct twin lefts = twin_of(GPUPRIM_I8, 7, NULL), rights = twin_of(GPUPRIM_I8, 7, NULL);
  const struct twin count = twin_of(GPUPRIM_U64, 1, NULL);
  const gpuprim_join_options options = {rights.view, .how = GPUPRIM_LEFT_JOIN};
  assert_ok(gpuprim_join(gpu, left.view, right.view, lefts.view, count.view, &options, NULL));
  memcpy(lefts.expected, (int8_t[]){0, 1, 1, 2, 3, 4, 4}, 7);
  memcpy(rights.expected, (int8_t[]){2, 0, 3, 1, -1, 0, 3}, 7);
  expect_number(count, 0, 7);
  assert_all_as_expected();
}

static struct side side_from(size_t count, uint64_t (*key)(uint64_t index)) {
  const struct twin keys = twin_of(GPUPRIM_U64, count, NULL);
  for (size_t i = 0; i < count; i++)
    ((uint64_t *)keys.expected)[i] = key(i);
  upload(keys);
  return (struct side){keys, count, {0}};
}

static uint64_t same_key(uint64_t index) { return 0 * index + 7; }
static uint64_t own_key(uint64_t index) { return index; }
static uint64_t mostly_same_key(uint64_t index) { return index % 50 ? 7 : index << 30; }
static uint64_t high_bits_key(uint64_t index) { return index << 45; }

/* Times the first factor of the hash, these agree in all but their lowest bits. */
static uint64_t colliding_key(uint64_t index) { return index * 0xf1de83e19937733d; }

Test(joins, huge_groups_and_keys_made_to_collide_join_as_others_do) {
  uint64_t (*const patterns[][2])(uint64_t) = {{own_key, same_key},
                                               {same_key, own_key},
                                               {mostly_same_key, mostly_same_key},
                                               {high_bits_key, high_bits_key},
                                               {colliding_key, colliding_key}};
  for (size_t seed = 0; seed < 4 * LENGTH(patterns); seed++) {
    seed_dice(seed);
    const struct side left = side_from(seed & 1 ? 70000 : 5000, patterns[seed / 4][0]);
    const struct side right = side_from(seed & 1 ? 5000 : 70000, patterns[seed / 4][1]);
    check_join(left, right, 1, seed & 2 ? GPUPRIM_LEFT_JOIN : GPUPRIM_INNER_JOIN, 200000);
  }
}

Test(joins, a_count_beyond_32_bits_is_reported_and_nothing_is_lost) {
  const struct side keys = side_from(100000, same_key);
  const struct twin lefts = twin_of(GPUPRIM_I64, 50, NULL), rights = twin_of(GPUPRIM_I64, 50, NULL);
  const struct twin count = twin_of(GPUPRIM_U64, 1, NULL);
  assert_fails(gpuprim_join(gpu, keys.keys.view, keys.keys.view, lefts.view, count.view,
                            &(gpuprim_join_options){.right_indices = rights.view}, NULL),
               GPUPRIM_OUT_OF_RANGE, "there are 10000000000 results");
  expect_number(count, 0, 10000000000);
  assert_all_as_expected();
}

Test(joins, mistakes_are_refused_by_name) {
  const gpuprim_view keys = device_view(gpu, GPUPRIM_I32, 6, NULL), floats = device_view(gpu, GPUPRIM_F32, 6, NULL);
  const gpuprim_view lefts = device_view(gpu, GPUPRIM_I32, 36, NULL), rights = device_view(gpu, GPUPRIM_U32, 36, NULL);
  const gpuprim_view count = device_view(gpu, GPUPRIM_I64, 1, NULL), narrow = device_view(gpu, GPUPRIM_I32, 1, NULL);
#define REFUSES(words, right, count, ...)                                                                              \
  assert_fails(gpuprim_join(gpu, keys, right, lefts, count, &(gpuprim_join_options){__VA_ARGS__}, NULL),               \
               GPUPRIM_INVALID, words)
  REFUSES("the types must agree", floats, count, .right_indices = rights);
  REFUSES("needs `right_indices`", keys, count, .how = GPUPRIM_INNER_JOIN);
  REFUSES("has no `right_indices`", keys, count, .right_indices = rights, .how = GPUPRIM_ANTI_JOIN);
  REFUSES("may have to hold -1", keys, count, .right_indices = rights, .how = GPUPRIM_LEFT_JOIN);
  REFUSES("do not make keys of 4 each", keys, count, .right_indices = rights, .width = 4);
  REFUSES("must be i64 or u64", keys, narrow, .right_indices = rights);
  REFUSES("overlap", keys, count, .right_indices = lefts);
  REFUSES("how", keys, count, .right_indices = rights, .how = (gpuprim_join_kind)4);
  assert_fails(gpuprim_isin(gpu, keys, keys, floats, NULL, NULL), GPUPRIM_INVALID, "must be bool");
}
