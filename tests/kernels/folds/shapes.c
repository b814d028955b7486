/* Reductions and rows of the shapes at which a GPU covers lines in another way, which random shapes seldom reach. */
#include "tests/support/clients.h"

#include <math.h>
#include <stdlib.h>

TestSuite(folds, .timeout = 600);

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define STEP(kind, type, ...)                                                                                          \
  {                                                                                                                    \
    GPUPRIM_STEP_##kind, GPUPRIM_##type, { __VA_ARGS__ }                                                               \
  }
#define CALL(function, type, ...)                                                                                      \
  {                                                                                                                    \
    GPUPRIM_FN_##function, GPUPRIM_##type, { __VA_ARGS__ }                                                             \
  }

struct cube {
  uint64_t shape[3];
  uint32_t axes;
};

enum { FIRST = 1, MIDDLE = 2, LAST = 4 };

static const struct cube cubes[] = {
    {{1, 1, 1}, LAST},        {{1, 700, 3}, LAST},          {{1, 700, 8}, LAST},          {{1, 300, 17}, LAST},
    {{1, 70, 100}, LAST},     {{1, 11, 1000}, LAST},        {{1, 9, 1024}, LAST},         {{1, 3, 4096}, LAST},
    {{1, 2, 9001}, LAST},     {{1, 3, 50000}, LAST},        {{1, 1, 250007}, LAST},       {{1, 30011, 8}, MIDDLE},
    {{1, 20001, 2}, MIDDLE},  {{1, 9001, 16}, MIDDLE},      {{1, 9001, 17}, MIDDLE},      {{1, 9001, 64}, MIDDLE},
    {{1, 301, 1028}, MIDDLE}, {{1, 8, 3001}, MIDDLE},       {{1, 17, 3000}, MIDDLE},      {{37, 150, 12}, MIDDLE},
    {{5, 700, 33}, MIDDLE},   {{300, 5, 49}, FIRST | LAST}, {{500, 70, 2}, FIRST | LAST}, {{1, 1, 1200003}, LAST},
};

/* A cube of random f32, with its elements' places line by line. */
struct sample {
  gpuprim *gpu;
  struct cube cube;
  uint64_t count, lines, line_length, line_shape[3];
  float *values;
  uint64_t *places;
  gpuprim_view view;
};

static struct sample sample_of(gpuprim *gpu, struct cube cube) {
  struct sample sample = {gpu, cube, .count = 1, .lines = 1};
  for (unsigned axis = 0; axis < 3; axis++) {
    sample.count *= cube.shape[axis];
    sample.lines *= sample.line_shape[axis] = cube.axes >> axis & 1 ? 1 : cube.shape[axis];
  }
  sample.line_length = sample.count / sample.lines;
  sample.values = calloc(sample.count, sizeof(float));
  sample.places = calloc(sample.count, sizeof(uint64_t));
  unsigned short seed[3] = {1, 2, 3};
  for (uint64_t i = 0; i < sample.count; i++) {
    const uint64_t index[] = {i / cube.shape[2] / cube.shape[1], i / cube.shape[2] % cube.shape[1], i % cube.shape[2]};
    uint64_t flat[2] = {0, 0};
    for (unsigned axis = 0; axis < 3; axis++)
      flat[cube.axes >> axis & 1] = flat[cube.axes >> axis & 1] * cube.shape[axis] + index[axis];
    sample.places[flat[0] * sample.line_length + flat[1]] = i;
    sample.values[i] = (float)(2e6 * erand48(seed) - 1e6);
  }
  sample.view = device_view(gpu, GPUPRIM_F32, sample.count, NULL);
  assert_ok(gpuprim_write(gpu, sample.values, sample.view, NULL));
  return sample;
}

static void sample_free(struct sample *sample) {
  free(sample->values);
  free(sample->places);
}

static float pairwise(const struct sample *sample, uint64_t first, uint64_t count) { // NOLINT(misc-no-recursion)
  if (count < 2)
    return count ? sample->values[sample->places[first]] : 0;
  const uint64_t half = UINT64_C(1) << (63 - __builtin_clzll(count - 1));
  return pairwise(sample, first, half) + pairwise(sample, first + half, count - half);
}

static float greatest(const struct sample *sample, uint64_t first) {
  float most = -INFINITY;
  for (uint64_t i = first; i < first + sample->line_length; i++)
    most = fmaxf(most, sample->values[sample->places[i]]);
  return most;
}

static void assert_holds(const struct sample *sample, gpuprim_view view, const void *expected, const char *what) {
  const size_t size_bytes = view.count * gpuprim_type_size(view.type);
  void *found = malloc(size_bytes);
  assert_ok(gpuprim_read(sample->gpu, view, found, NULL));
  const uint64_t *shape = sample->cube.shape;
  cr_expect(!memcmp(found, expected, size_bytes), "%s of %lu x %lu x %lu along axes %#x", what, shape[0], shape[1],
            shape[2], sample->cube.axes);
  free(found);
}

/* The first output has the cube's shape, and the others one element for each line. */
static gpuprim_status evaluate(const struct sample *sample, const gpuprim_step *steps, uint32_t step_count,
                               const gpuprim_view *outputs, uint32_t output_count, gpuprim_view length) {
  const gpuprim_operand input = gpuprim_operand_of(sample->view, 3, sample->cube.shape);
  gpuprim_operand operands[GPUPRIM_MAX_OUTPUTS];
  for (uint32_t i = 0; i < output_count; i++)
    operands[i] = gpuprim_operand_of(outputs[i], 3, i ? sample->line_shape : sample->cube.shape);
  const gpuprim_expression expression = {steps, &input,       operands, NULL, sample->cube.shape, step_count,
                                         1,     output_count, 0,        3,    sample->cube.axes,  length};
  return gpuprim_evaluate(sample->gpu, &expression, NULL);
}

static void check_reductions(struct sample *sample) {
  static const gpuprim_step steps[] = {STEP(INPUT, F32, 0),        STEP(REDUCE, F32, 0, GPUPRIM_SUM),
                                       STEP(CONVERT, I64, 0),      STEP(REDUCE, I64, 2, GPUPRIM_MAX),
                                       CALL(NEGATIVE, F32, 0),     STEP(STORE, F32, 4, 0),
                                       CALL(SQUARE, F32, 1),       STEP(LINE_STORE, F32, 6, 1),
                                       STEP(LINE_STORE, I64, 3, 2)};
  const gpuprim_view outputs[] = {sample->view, device_view(sample->gpu, GPUPRIM_F32, sample->lines, NULL),
                                  device_view(sample->gpu, GPUPRIM_I64, sample->lines, NULL)};
  assert_ok(evaluate(sample, steps, LENGTH(steps), outputs, LENGTH(outputs), (gpuprim_view){0}));
  float *squares = calloc(sample->lines, sizeof *squares);
  int64_t *maxima = calloc(sample->lines, sizeof *maxima);
  for (uint64_t line = 0; line < sample->lines; line++) {
    const float sum = pairwise(sample, line * sample->line_length, sample->line_length);
    squares[line] = sum * sum;
    maxima[line] = (int64_t)greatest(sample, line * sample->line_length);
  }
  for (uint64_t i = 0; i < sample->count; i++)
    sample->values[i] = -sample->values[i];
  assert_holds(sample, outputs[0], sample->values, "the elements");
  assert_holds(sample, outputs[1], squares, "the squared sums");
  assert_holds(sample, outputs[2], maxima, "the maxima");
  free(squares);
  free(maxima);
}

static void check_rows(struct sample *sample) {
  static const gpuprim_step steps[] = {STEP(INPUT, F32, 0),        STEP(REDUCE, F32, 0, GPUPRIM_MAX),
                                       CALL(SUBTRACT, F32, 0, 1),  STEP(REDUCE, F32, 2, GPUPRIM_SUM),
                                       CALL(MULTIPLY, F32, 2, 3),  STEP(STORE, F32, 4, 0),
                                       STEP(LINE_STORE, F32, 3, 1)};
  if (sample->line_length > GPUPRIM_MAX_ROW)
    return;
  const gpuprim_view outputs[] = {sample->view, device_view(sample->gpu, GPUPRIM_F32, sample->lines, NULL)};
  assert_ok(evaluate(sample, steps, LENGTH(steps), outputs, LENGTH(outputs), (gpuprim_view){0}));
  float *sums = calloc(sample->lines, sizeof *sums);
  for (uint64_t line = 0; line < sample->lines; line++) {
    const uint64_t first = line * sample->line_length, end = first + sample->line_length;
    const float most = greatest(sample, first);
    for (uint64_t i = first; i < end; i++)
      sample->values[sample->places[i]] -= most;
    sums[line] = pairwise(sample, first, sample->line_length);
    for (uint64_t i = first; i < end; i++)
      sample->values[sample->places[i]] *= sums[line];
  }
  assert_holds(sample, outputs[0], sample->values, "the rows");
  assert_holds(sample, outputs[1], sums, "the rows' sums");
  free(sums);
}

static void check_every_cube(const char *tier) {
  struct test_daemon daemon = daemon_start((const char *[]){tier, NULL});
  gpuprim *gpu = daemon_connect(&daemon);
  for (size_t i = 0; i < LENGTH(cubes); i++) {
    struct sample sample = sample_of(gpu, cubes[i]);
    check_reductions(&sample);
    check_rows(&sample);
    sample_free(&sample);
  }
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
}

Test(folds, interpreted_lines_of_every_shape_have_the_pairwise_order) { check_every_cube("--compile-after=never"); }

Test(folds, compiled_lines_of_every_shape_have_the_pairwise_order) { check_every_cube("--compile-after=0"); }

static const gpuprim_step summing[] = {STEP(INPUT, F32, 0), STEP(STORE, F32, 0, 0), STEP(REDUCE, F32, 0, GPUPRIM_SUM),
                                       STEP(LINE_STORE, F32, 2, 1)};

Test(folds, a_length_shortens_the_lines_or_leaves_the_last_ones_alone) {
  static const struct cube cut[] = {{{40000, 1, 1}, FIRST}, {{5, 1, 300}, FIRST}, {{6000, 1, 8}, FIRST},
                                    {{7, 1, 30000}, LAST},  {{900, 1, 5}, LAST},  {{6, 3000, 4}, MIDDLE}};
  gpuprim *gpu = connect_shared();
  const gpuprim_view length = device_view(gpu, GPUPRIM_U64, 1, NULL);
  for (size_t i = 0; i < LENGTH(cut); i++) {
    struct sample sample = sample_of(gpu, cut[i]);
    const gpuprim_view outputs[] = {sample.view, device_view(gpu, GPUPRIM_F32, sample.lines, NULL)};
    float *sums = calloc(sample.lines, sizeof *sums);
    const uint64_t full = cut[i].shape[0], wanted[] = {0, 1, full / 2 + 1, full};
    for (size_t k = 0; k < LENGTH(wanted); k++) {
      assert_ok(gpuprim_write(gpu, &wanted[k], length, NULL));
      assert_ok(gpuprim_fill(gpu, gpuprim_int(7), outputs[1], NULL));
      assert_ok(evaluate(&sample, summing, LENGTH(summing), outputs, LENGTH(outputs), length));
      const bool along = cut[i].axes & FIRST;
      for (uint64_t line = 0; line < sample.lines; line++)
        sums[line] = along || line < sample.lines / full * wanted[k]
                         ? pairwise(&sample, line * sample.line_length, along ? wanted[k] : sample.line_length)
                         : 7;
      assert_holds(&sample, outputs[1], sums, "the shortened sums");
    }
    free(sums);
    sample_free(&sample);
  }
  gpuprim_disconnect(gpu);
}

Test(folds, a_maximum_fails_if_a_length_leaves_nothing) {
  static const gpuprim_step steps[] = {STEP(INPUT, F32, 0), STEP(STORE, F32, 0, 0), STEP(REDUCE, F32, 0, GPUPRIM_MAX),
                                       STEP(LINE_STORE, F32, 2, 1)};
  gpuprim *gpu = connect_shared();
  struct sample sample = sample_of(gpu, (struct cube){{100, 1, 3}, FIRST});
  const gpuprim_view outputs[] = {sample.view, device_view(gpu, GPUPRIM_F32, 3, NULL)};
  assert_fails(evaluate(&sample, steps, LENGTH(steps), outputs, 2, device_view(gpu, GPUPRIM_I32, 1, NULL)),
               GPUPRIM_INVALID, "no maximum");
  sample_free(&sample);
  gpuprim_disconnect(gpu);
}

/* Of a[i][k] * b[k][j] along k, where both lie in the sample: a from its start, and b from `offset`. */
static void check_product(struct sample *sample, uint64_t rows, uint64_t inner, uint64_t columns, uint64_t offset) {
  static const gpuprim_step steps[] = {STEP(INPUT, F32, 0), STEP(INPUT, F32, 1), CALL(MULTIPLY, F32, 0, 1),
                                       STEP(REDUCE, F32, 2, GPUPRIM_SUM), STEP(LINE_STORE, F32, 3, 0)};
  const gpuprim_operand inputs[] = {
      gpuprim_operand_of(part_of(sample->view, 0, rows * inner), 3, (uint64_t[]){rows, inner, 1}),
      gpuprim_operand_of(part_of(sample->view, offset, inner * columns), 2, (uint64_t[]){inner, columns})};
  const gpuprim_view product = device_view(sample->gpu, GPUPRIM_F32, rows * columns, NULL);
  const gpuprim_operand output = gpuprim_operand_of(product, 3, (uint64_t[]){rows, 1, columns});
  const uint64_t shape[] = {rows, inner, columns};
  const gpuprim_expression expression = {steps, inputs, &output, NULL, shape, LENGTH(steps), 2, 1, .rank = 3, MIDDLE};
  assert_ok(gpuprim_evaluate(sample->gpu, &expression, NULL));
  float *expected = calloc(rows * columns, sizeof *expected);
  struct sample terms = {.values = calloc(inner, sizeof(float)), .places = sample->places};
  for (uint64_t at = 0; at < rows * columns; at++) {
    for (uint64_t k = 0; k < inner; k++)
      terms.values[k] = sample->values[at / columns * inner + k] * sample->values[offset + k * columns + at % columns];
    expected[at] = pairwise(&terms, 0, inner);
  }
  assert_holds(sample, product, expected, "a product of matrices from the elements");
  free(terms.values);
  free(expected);
}

Test(folds, products_of_matrices_and_vectors_have_the_pairwise_order_wherever_they_start) {
  for (int compiles = 0; compiles < 2; compiles++) {
    struct test_daemon daemon =
        daemon_start((const char *[]){compiles ? "--compile-after=0" : "--compile-after=never", NULL});
    struct sample sample = sample_of(daemon_connect(&daemon), (struct cube){{1, 1, 50000}, LAST});
    for (uint64_t offset = 8; offset < 10; offset++) {
      check_product(&sample, 11, 77, 96, offset);
      check_product(&sample, 1, 301, 100, offset);
      check_product(&sample, 40, 1204, 1, offset);
    }
    sample_free(&sample);
    gpuprim_disconnect(sample.gpu);
    daemon_stop(&daemon);
  }
}
