/* Seeded random descriptions of every kind of scan, against the definition.
 *
 * A *kind* is what a back end may compile a program for: types, operator, transform, direction, layout and the sort of
 * segments. Each test takes one kind, so that compiles run side by side, and draws many shapes and lengths for it.
 * $GPUPRIM_TEST_SCALE, 1 by default, multiplies the number of kinds, and if it is below 1 the sizes too. */
#include "tests/kernels/scan/support.h"
#include "tests/support/clients.h"

#include <criterion/parameterized.h>
#include <math.h>
#include <stdlib.h>

TestSuite(family, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

enum feature {
  CONVERSIONS = 1 << 0,
  REVERSE = 1 << 1,
  ROWS = 1 << 2,
  COLUMNS = 1 << 3,
  KEYS = 1 << 4,
  OFFSETS = 1 << 5,
  TRANSFORM = 1 << 6,
  OP_FUNCTION = 1 << 7,
  RECURRENCE = 1 << 8,
  INITS = 1 << 9,
  TRANSFORM_FUNCTION = 1 << 10,
  REDUCTION = 1 << 11,
  LENGTH_FROM = 1 << 12,
};

struct kind {
  unsigned features;
  gpuprim_type length_type;
  struct reference_scan scan; /* with the types of its arrays, and whether it has a decay */
};

#define TYPE_OF(type)                                                                                                  \
  _Generic((type)0, bool                                                                                               \
           : GPUPRIM_BOOL, uint8_t                                                                                     \
           : GPUPRIM_U8, int16_t                                                                                       \
           : GPUPRIM_I16, int32_t                                                                                      \
           : GPUPRIM_I32, int64_t                                                                                      \
           : GPUPRIM_I64, uint64_t                                                                                     \
           : GPUPRIM_U64, float                                                                                        \
           : GPUPRIM_F32, double                                                                                       \
           : GPUPRIM_F64)

/* None of the operators commutes, and most are not even associative, so any other tree or operand shows. */
#define FUNCTION(name, result, make, type, field, parameters, ...)                                                     \
  static gpuprim_scalar call_##name(gpuprim_scalar left, gpuprim_scalar right) {                                       \
    const type a = (type)left.as.field, b = (type)right.as.field;                                                      \
    (void)b;                                                                                                           \
    return make((result)(__VA_ARGS__));                                                                                \
  }                                                                                                                    \
  static const struct reference_function name = {#result " " #name parameters " { return " #__VA_ARGS__ "; }",         \
                                                 call_##name, TYPE_OF(result)};
#define OPERATOR(name, type, make, field, ...)                                                                         \
  FUNCTION(name, type, make, type, field, "(" #type " a, " #type " b)", __VA_ARGS__)
#define MAPPING(name, result, make, type, field, ...)                                                                  \
  FUNCTION(name, result, make, type, field, "(" #type " a)", __VA_ARGS__)
OPERATOR(mix_bool, bool, gpuprim_uint, u, a == b)
OPERATOR(mix_u8, uint8_t, gpuprim_uint, u, a * 3 + b * 5 + 1)
OPERATOR(mix_i16, int16_t, gpuprim_int, i, a - b + (b < 0))
OPERATOR(mix_i32, int32_t, gpuprim_int, i, (uint32_t)a * 7U + (uint32_t)(b ^ b / 8))
OPERATOR(mix_u64, uint64_t, gpuprim_uint, u, (a ^ a >> 7) * 31U + b)
OPERATOR(mix_f32, float, gpuprim_float, f, a * 0.9F + b)
OPERATOR(mix_f64, double, gpuprim_float, f, a - b * 1.1)
MAPPING(map_bool, int, gpuprim_int, bool, u, a ? 3 : -1)
MAPPING(map_u8, float, gpuprim_float, uint8_t, u, (float)a / 7)
MAPPING(map_i16, bool, gpuprim_uint, int16_t, i, a % 3 == 1)
MAPPING(map_i32, int64_t, gpuprim_int, int32_t, i, (int64_t)a * 3 + 1)
MAPPING(map_u64, uint8_t, gpuprim_uint, uint64_t, u, a % 251U)
MAPPING(map_f32, float, gpuprim_float, float, f, a *a - 0.3F)
MAPPING(map_f64, double, gpuprim_float, double, f, a > 0 ? sqrt(a) : a / 3)

static const struct {
  const struct reference_function *op, *transform;
} functions[] = {[GPUPRIM_BOOL] = {&mix_bool, &map_bool}, [GPUPRIM_U8] = {&mix_u8, &map_u8},
                 [GPUPRIM_I16] = {&mix_i16, &map_i16},    [GPUPRIM_I32] = {&mix_i32, &map_i32},
                 [GPUPRIM_U64] = {&mix_u64, &map_u64},    [GPUPRIM_F16] = {&mix_f32, &map_f32},
                 [GPUPRIM_BF16] = {&mix_f32, &map_f32},   [GPUPRIM_F32] = {&mix_f32, &map_f32},
                 [GPUPRIM_F64] = {&mix_f64, &map_f64}};

static gpuprim_type any_type(uint64_t *state) { return (gpuprim_type)(GPUPRIM_BOOL + below(state, GPUPRIM_F64)); }

static gpuprim_type any_integer(uint64_t *state) { return (gpuprim_type)(GPUPRIM_I8 + below(state, 8)); }

static gpuprim_type likely_type(uint64_t *state) {
  static const gpuprim_type common[] = {GPUPRIM_F32, GPUPRIM_F32, GPUPRIM_F64, GPUPRIM_I32};
  return one_in(state, 2) ? common[below(state, LENGTH(common))] : any_type(state);
}

/* Of features that exclude each other, those that are `needed` win. */
static unsigned draw_features(uint64_t *state, unsigned needed, unsigned possible) {
  static const unsigned rivals[][2] = {
      {ROWS, COLUMNS}, {KEYS, OFFSETS}, {KEYS, REDUCTION}, {TRANSFORM, TRANSFORM_FUNCTION}, {OP_FUNCTION, RECURRENCE}};
  unsigned features = needed | (possible & (unsigned)random_next(state));
  for (size_t i = 0; i < LENGTH(rivals); i++)
    if (features & rivals[i][0] && features & rivals[i][1])
      features &= ~rivals[i][needed & rivals[i][0] || (!(needed & rivals[i][1]) && one_in(state, 2))];
  return features;
}

static bool is_possible(const struct reference_scan *scan, unsigned features) {
  if (scan->out_type == GPUPRIM_BOOL && scan->transform && scan->transform < GPUPRIM_NONZERO)
    return false;
  if (features & TRANSFORM_FUNCTION && !scan->transform_function)
    return false;
  return features & OP_FUNCTION ? scan->op_function != NULL : op_fits(scan->op, scan->out_type);
}

/* The first kind of each family is an f32 sum, which is the likeliest to be built in, and shows the order. */
static struct kind draw_kind(uint64_t *state, unsigned features, bool first) {
  struct reference_scan scan = {.reverse = features & REVERSE, .reduces = features & REDUCTION};
  do {
    scan.out_type = first ? GPUPRIM_F32 : features == CONVERSIONS ? any_type(state) : likely_type(state);
    scan.in_type = features & CONVERSIONS ? any_type(state) : scan.out_type;
    scan.op = first || features & RECURRENCE || one_in(state, 2) ? GPUPRIM_SUM : (gpuprim_op)below(state, 7);
    scan.transform = features & TRANSFORM ? (gpuprim_transform)(1 + below(state, GPUPRIM_NAN_TO_ZERO)) : 0;
    scan.op = features & OP_FUNCTION ? GPUPRIM_SUM : scan.op;
    scan.op_function = features & OP_FUNCTION ? functions[scan.out_type].op : NULL;
    scan.transform_function = features & TRANSFORM_FUNCTION ? functions[scan.in_type].transform : NULL;
  } while (!is_possible(&scan, features));
  if (features & CONVERSIONS && !(features & (OP_FUNCTION | INITS)) && one_in(state, 3))
    scan.accumulator = scan.out_type;
  if (features & KEYS)
    scan.keys.type = first ? GPUPRIM_I32 : any_type(state);
  if (features & OFFSETS)
    scan.offsets.type = first || one_in(state, 3) ? GPUPRIM_I64 : any_integer(state);
  if (features & INITS)
    scan.inits.type = scan.out_type;
  if (features & RECURRENCE && !first && one_in(state, 2))
    scan.decay = gpuprim_int(1);
  else if (features & RECURRENCE)
    scan.decays.type = !first && one_in(state, 3) ? any_type(state) : scan.out_type;
  if (features & INITS && one_in(state, 2))
    scan.inits.type = reference_accumulator(&scan);
  return (struct kind){features, !(features & LENGTH_FROM) ? 0 : first ? GPUPRIM_I64 : any_integer(state), scan};
}

/* From 1 to `most`: on, just below or just above a small multiple of a power of two, or anywhere. */
static size_t draw_extent(uint64_t *state, size_t most) {
  static const size_t multiples[] = {1, 1, 1, 1, 3, 5, 31, 33};
  const size_t power = (size_t)1 << below(state, (size_t)log2((double)most) + 1);
  size_t extent = power * multiples[below(state, LENGTH(multiples))];
  extent = one_in(state, 4) ? power + below(state, power) : extent + below(state, 3) - 1;
  return extent > most ? power : extent ? extent : 1;
}

static size_t greatest(gpuprim_type type) {
  return SIZE_MAX >> (64 - 8 * gpuprim_type_size(type) + (gpuprim_type_class(type) == GPUPRIM_SIGNED));
}

/* Three extents whose product is at most `count`, and is near it if `fills`. Returns the length. */
static size_t draw_shape(uint64_t *state, const struct kind *kind, size_t count, bool fills,
                         struct reference_scan *scan) {
  const size_t longest =
      scan->offsets.type && greatest(scan->offsets.type) < count ? greatest(scan->offsets.type) : count;
  if (!(kind->features & (ROWS | COLUMNS)))
    return fills ? longest - below(state, longest / 2 + 1) : draw_extent(state, longest);
  const bool has_columns = kind->features & COLUMNS;
  size_t length = draw_extent(state, longest / 2 + 1);
  scan->inner = has_columns ? 1 + draw_extent(state, count / length + 1) : 1;
  scan->outer =
      has_columns && one_in(state, 2) ? 1 : draw_extent(state, count / length / scan->inner + 1) + !has_columns;
  const size_t spare = fills ? count / (scan->outer * length * scan->inner) : 0;
  if (spare > 1 && one_in(state, 2) && length * spare <= longest)
    length = length * spare - below(state, 2);
  else if (spare > 1)
    *(has_columns && one_in(state, 2) ? &scan->inner : &scan->outer) *= spare;
  return length;
}

/* The length of the next segment. `usual` and `style` stay for an array. */
static size_t draw_run(uint64_t *state, size_t usual, size_t style, size_t length) {
  if (style == 0) /* all alike, so that often they start where tiles do */
    return usual;
  if (style == 1) /* a few giants among dwarfs */
    return one_in(state, length / 16 + 2) ? below(state, length / 2 + 1) : below(state, 9);
  return style == 2 ? draw_extent(state, length + 1) : below(state, 2 * usual + 1);
}

/* Neighbours may differ in one bit only, or in bits that do not count. */
static void store_key(uint64_t *state, gpuprim_type type, void *keys, size_t index, uint64_t key) {
  if (type == GPUPRIM_BOOL)
    ((uint8_t *)keys)[index] = (uint8_t)(key % 2 * (1 + below(state, 255)));
  else if (!is_float(type))
    reference_store(type, keys, index, gpuprim_uint(key % 3 << (key / 3 % 2 ? 8 * gpuprim_type_size(type) - 2 : 0)));
  else
    reference_store(
        type, keys, index,
        gpuprim_float(key % 4 > 1 ? (double)(key % 5) : copysign(key % 4 ? NAN : 0, one_in(state, 2) - 0.5)));
}

static void draw_keys(uint64_t *state, struct description *description, size_t length) {
  struct reference_array *keys = &description->scan.keys;
  const bool shared = one_in(state, 3);
  const size_t inner = !shared && description->scan.inner ? description->scan.inner : 1;
  const size_t usual = draw_extent(state, length + 1), style = below(state, 5);
  keys->count = shared ? length : description->count;
  void *data = new_array(keys->type, keys->count);
  /* Runs go on from one line into the next, which must not join them. */
  for (size_t i = 0, left = 0, key = 0; i < keys->count; i++, left--) {
    for (; !left; key++)
      left = draw_run(state, usual, style, length + 1);
    const size_t line = i / length;
    store_key(state, keys->type, data, (line / inner * length + i % length) * inner + line % inner, key);
  }
  keys->data = data;
}

static void draw_offsets(uint64_t *state, struct description *description, size_t length) {
  struct reference_array *offsets = &description->scan.offsets;
  const size_t usual = draw_extent(state, length), style = below(state, 5), most = 2 * length + 4;
  const size_t burst = one_in(state, 4) ? below(state, length) : SIZE_MAX; /* of empty segments */
  void *data = new_array(offsets->type, most + length);
  size_t count = 1;
  for (size_t end = 0; end < length || (count < most && one_in(state, 3));) {
    const size_t start = end;
    end += count + 1 < most ? draw_run(state, usual, style, length + 1) : length;
    end = end < length ? end : length;
    for (size_t i = start <= burst && burst < end ? burst + 1 : 1; i--;)
      reference_store(offsets->type, data, count++, gpuprim_uint(end));
  }
  *offsets = (struct reference_array){offsets->type, count, data};
}

/* Decays are like the factors of a product, so that early inputs still count at the end. */
static void draw_decays(uint64_t *state, struct description *description, size_t length) {
  struct reference_scan *scan = &description->scan;
  const struct description product = {
      .scan = {.in_type = scan->decays.type, .out_type = scan->out_type, .op = GPUPRIM_PROD},
      .count = description->count,
      .seed = random_next(state)};
  if (scan->decays.type)
    scan->decays = (struct reference_array){scan->decays.type, product.count, random_input(&product)};
  else if (!is_float(scan->out_type))
    scan->decay = random_init(&product, state);
  else
    scan->decay = gpuprim_float((one_in(state, 4) ? -1 : 1) * (1 - 1.0 / (double)(1 + draw_extent(state, length + 1))));
}

static void draw_inits(uint64_t *state, struct description *description, size_t length) {
  struct reference_scan *scan = &description->scan;
  const size_t count = one_in(state, 3) || !length ? 1 : description->count / length;
  void *data = new_array(scan->inits.type, count);
  for (size_t i = 0; i < count; i++)
    reference_store(scan->inits.type, data, i, random_init(description, state));
  scan->inits = (struct reference_array){scan->inits.type, count, data};
  scan->init = (gpuprim_scalar){0};
}

/* The value may lie inside the views, past their end, or below 0. Returns the length that it stands for. */
static size_t draw_length(uint64_t *state, struct description *description, gpuprim_type type, size_t length) {
  const size_t most = greatest(type), style = below(state, 8);
  length = style == 0 ? 0 : length < most ? length : most;
  const bool negative = style == 0 && gpuprim_type_class(type) == GPUPRIM_SIGNED && one_in(state, 2);
  void *data = new_array(type, 1);
  reference_store(type, data, 0,
                  gpuprim_uint(negative     ? ~below(state, most)
                               : style == 1 ? most - below(state, 2) * (most - length) / 2
                                            : length));
  description->length = (struct reference_array){type, 1, data};
  description->spare = style == 1 ? 0 : draw_extent(state, 2 * length + 70000);
  return length;
}

static void check(uint64_t seed, const struct kind *kind, size_t most, bool fills) {
  uint64_t state = seed;
  struct description description = random_description(seed, kind->scan.in_type, kind->scan.out_type, kind->scan.op, 0);
  const struct reference_scan drawn = description.scan;
  struct reference_scan *scan = &description.scan;
  *scan = kind->scan;
  const bool needs_init = scan->reduces && (scan->offsets.type || kind->length_type) &&
                          (scan->op == GPUPRIM_MIN || scan->op == GPUPRIM_MAX);
  if (drawn.init.kind || needs_init)
    scan->init = random_init(&description, &state);
  scan->exclusive = drawn.exclusive && !scan->reduces;
  description.in_place &= !scan->reduces;
  if (is_float(reference_accumulator(scan)) || scan->op_function)
    description.determinism = GPUPRIM_DEFAULT_DETERMINISM;
  if (scan->op_function && (scan->exclusive || (scan->reduces && (scan->offsets.type || kind->length_type))))
    scan->identity = random_init(&description, &state); /* no true one, so it shows wherever it is combined */
  size_t length = draw_shape(&state, kind, most, fills, scan);
  if (kind->length_type)
    length = draw_length(&state, &description, kind->length_type, length);
  description.count = scan->outer ? scan->outer * length * scan->inner : length;
  if (scan->keys.type)
    draw_keys(&state, &description, length);
  if (scan->offsets.type)
    draw_offsets(&state, &description, length);
  if (kind->features & RECURRENCE)
    draw_decays(&state, &description, length);
  if (scan->inits.type)
    draw_inits(&state, &description, length);
  void *input = random_input(&description);
  assert_scan_follows_definition(&description, input);
  free(input), free((void *)description.length.data);
  free((void *)scan->keys.data), free((void *)scan->offsets.data);
  free((void *)scan->decays.data), free((void *)scan->inits.data);
}

/* From small to large, so that the first failure is an easy one. */
static void check_kind(uint64_t *state, const struct kind *kind, double largest) {
  enum { DRAWS = 24 };
  for (int draw = 1; draw <= DRAWS; draw++)
    check(random_next(state), kind, (size_t)pow(largest / 4, 0.3 + 0.7 * draw / DRAWS) + 2, draw % 2);
  check(random_next(state), kind, (size_t)largest + 2, true);
}

/* The CPU compiles nothing but functions and has small tiles, so it takes more kinds and smaller arrays. */
static void check_family(unsigned number, unsigned needed, unsigned possible) {
  uint64_t state = (uint64_t)(needed | possible << 12) << 32 | number;
  const double largest = fmin(test_scale(), 1) * (testing_on_gpu() ? 5 << 20 : 1 << 17);
  for (int i = 0; i < (testing_on_gpu() || needed & (OP_FUNCTION | TRANSFORM_FUNCTION) ? 1 : 3); i++) {
    const bool first = !number && !i;
    const struct kind kind =
        draw_kind(&state, first && needed ? needed : draw_features(&state, needed, possible), first);
    check_kind(&state, &kind, largest);
  }
  cr_expect_eq(metric_of(gpu, "hot_program_failures_total"), 0, "a specialised kernel did not compile");
}

static struct criterion_test_params numbers(double usual_count) {
  enum { MOST = 4096 };
  static unsigned all[MOST];
  for (unsigned i = 0; i < MOST; i++)
    all[i] = i;
  return cr_make_param_array(unsigned, all, (size_t)fmin(ceil(usual_count * test_scale()), MOST));
}

#define FAMILY(name, kinds, needed, possible)                                                                          \
  ParameterizedTestParameters(family, name##_follow_the_definition) { return numbers(kinds); }                         \
  ParameterizedTest(const unsigned *number, family, name##_follow_the_definition) {                                    \
    check_family(*number, needed, possible);                                                                           \
  }

FAMILY(conversions, 6, CONVERSIONS, 0)
FAMILY(reverse_scans, 8, REVERSE, CONVERSIONS)
FAMILY(rows, 12, ROWS, REVERSE)
FAMILY(columns, 12, COLUMNS, REVERSE)
FAMILY(keys, 12, KEYS, REVERSE)
FAMILY(offsets, 12, OFFSETS, REVERSE)
FAMILY(transforms, 10, TRANSFORM, CONVERSIONS)
FAMILY(transform_functions, 6, TRANSFORM_FUNCTION, CONVERSIONS | REVERSE)
FAMILY(operator_functions, 12, OP_FUNCTION, REVERSE | ROWS | COLUMNS | OFFSETS)
FAMILY(recurrences, 10, RECURRENCE, REVERSE)
FAMILY(inits, 6, INITS, ROWS | COLUMNS)
FAMILY(reductions, 16, REDUCTION, ROWS | COLUMNS | OFFSETS | REVERSE)
FAMILY(lengths_from_buffers, 10, LENGTH_FROM, REVERSE | KEYS | RECURRENCE | INITS | REDUCTION | OP_FUNCTION)
FAMILY(combinations, 32, 0, 2 * REDUCTION - 1)
