#include "tests/kernels/expression/compiled.h"

#include "tests/kernels/scan/support.h"
#include "tests/support/clients.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 16 };

static struct test_daemon own;
static gpuprim_stream *streams[MOST_AT_ONCE];
static struct trial *sent[MOST_AT_ONCE];
static size_t sent_count;

void compiling_start(void) {
  if (!testing_on_gpu())
    cr_skip_test("the CPU compiles no expressions");
  own = daemon_start((const char *[]){"--compile-after=0", NULL});
  gpu = daemon_connect(&own);
  for (size_t i = 0; i < MOST_AT_ONCE; i++)
    streams[i] = new_stream(gpu);
}

void compiling_check(void) {
  static uint64_t known_failures;
  for (size_t i = 0; i < sent_count; i++)
    trial_check(sent[i]);
  const uint64_t failures = metric_of(gpu, "hot_program_failures_total");
  for (size_t i = 0; i < sent_count; i++) {
    if (failures > known_failures) {
      char *description = trial_describe(sent[i]);
      cr_expect_fail("a compile failed, perhaps of this:\n%s", description);
      free(description);
    }
    trial_free(sent[i]);
  }
  known_failures = failures;
  sent_count = 0;
}

void compiling_send(const struct program *program, struct shape shape, uint64_t seed, struct trial_options options) {
  if (!is_wanted(seed))
    return;
  if (sent_count == MOST_AT_ONCE)
    compiling_check();
  options.gpu = gpu;
  options.stream = streams[sent_count];
  sent[sent_count] = trial_make(program, shape, seed, options);
  trial_send(sent[sent_count++], false);
}

void compiling_stop(void) {
  compiling_check();
  cr_expect(metric_of(gpu, "hot_program_uses_total") || !is_wanted(UINT64_MAX), "no compiled program was used");
  gpuprim_disconnect(gpu);
  daemon_stop(&own);
}

/* Small requests are merged, and never compiled. */
static uint64_t large_enough(void) { return 80000 + scaled_elements(320000); }

/* A back end may compile a program for each kind of shape, so there are few of both. */
static void try_compiled(enum form form) {
  static const struct {
    enum arrangement arrangement;
    uint64_t length;
  } kinds[] = {{AS_ROWS, 1 << 18}, {AS_ROWS, 1024}, {AS_COLUMNS, 5000},   {AS_ROWS, 17},
               {AS_ROWS, 5000},    {AS_COLUMNS, 8}, {IN_THE_MIDDLE, 100}, {SCATTERED, 1025}};
  const uint64_t programs = 2 * (uint64_t)ceil(USUAL_PROGRAMS * test_scale());
  compiling_start();
  for (uint64_t kind = 0; kind < LENGTH(kinds); kind++)
    for (uint64_t number = 0; number < programs; number++) {
      uint64_t seed = 40000 + 100 * number + kind, dice = seed;
      const bool is_usual = number % 2 && number / 2 < USUAL_PROGRAMS;
      const struct program program = is_usual ? usual_program(form, (unsigned)(number / 2 + 1) % USUAL_PROGRAMS)
                                              : random_program_of(form, 40000 + number);
      const uint64_t length = MIN(kinds[kind].length, large_enough());
      compiling_send(&program, arranged(form, kinds[kind].arrangement, howmany(large_enough(), length), length, &dice),
                     seed, (struct trial_options){.is_tidy = is_usual && !one_in(&dice, 4)});
    }
  if (test_scale() >= 1) {
    const struct program widest = widest_program(form, GPUPRIM_F32);
    compiling_send(&widest, (struct shape){2, has_lines(form) ? 2 : 0, {100, 1000}}, 49999, (struct trial_options){0});
  }
  compiling_stop();
}

#define COMPILED_TEST(E, name)                                                                                         \
  Test(compiled, name##_programs_follow_the_definition) { try_compiled(FORM_##E); }
TestSuite(compiled, .timeout = 280);
FORMS(COMPILED_TEST)

/* Of a cube whose lines and planes have `margin` elements before them: each element, minus a row times a column. */
static void check_margins(const uint64_t shape[3], uint64_t margin) {
  struct program program = {0};
  const unsigned x = put_read(&program, GPUPRIM_STEP_INPUT, GPUPRIM_U32);
  const unsigned row = put_read(&program, GPUPRIM_STEP_INPUT, GPUPRIM_U32);
  const unsigned column = put_read(&program, GPUPRIM_STEP_INPUT, GPUPRIM_U32);
  const unsigned product = put_call(&program, GPUPRIM_FN_MULTIPLY, row, column, 0);
  put_write(&program, GPUPRIM_STEP_STORE, put_call(&program, GPUPRIM_FN_SUBTRACT, x, product, 0));
  const uint64_t lines = shape[0] * shape[1];
  const uint64_t line = shape[2] + margin, plane = shape[1] * line + margin, count = shape[0] * plane + margin;
  uint32_t *values = calloc(3 * count, sizeof *values), *expected = values + count, *found = expected + count;
  for (uint64_t i = 0; i < count; i++)
    values[i] = (uint32_t)i * 2654435761U;
  for (uint64_t i = 0; i < lines; i++)
    for (uint64_t k = 0, at = i / shape[1] * plane + i % shape[1] * line + margin; k < shape[2]; k++, at++)
      expected[at] = values[at] - values[k] * values[i];
  const gpuprim_view in = device_view(gpu, GPUPRIM_U32, count, NULL), out = device_view(gpu, GPUPRIM_U32, count, NULL);
  assert_ok(gpuprim_write(gpu, values, in, NULL));
  gpuprim_operand inputs[] = {gpuprim_operand_of(part_of(in, 0, lines * shape[2]), 3, shape),
                              gpuprim_operand_of(part_of(in, 0, shape[2]), 1, &shape[2]),
                              gpuprim_operand_of(part_of(in, 0, lines), 3, (uint64_t[]){shape[0], shape[1], 1})};
  inputs[0].offset = margin, inputs[0].strides[0] = (int64_t)plane, inputs[0].strides[1] = (int64_t)line;
  gpuprim_operand output = inputs[0];
  output.buffer = out.buffer;
  const gpuprim_expression expression = {program.steps, inputs, &output, NULL, shape, program.count, 3, 1, .rank = 3};
  assert_ok(gpuprim_evaluate(gpu, &expression, NULL));
  assert_ok(gpuprim_read(gpu, out, found, NULL));
  cr_expect(!memcmp(found, expected, count * sizeof *found), "%lu x %lu x %lu with a margin of %lu", shape[0], shape[1],
            shape[2], margin);
  free(values);
}

Test(compiled, maps_cover_short_and_shifted_lines_and_nothing_between_them) {
  static const uint64_t shapes[][3] = {{1, 30001, 3}, {1, 1501, 63}, {30, 1024, 3}, {30, 1001, 3},
                                       {1, 901, 100}, {1, 351, 254}, {9, 40, 254}};
  compiling_start();
  for (size_t i = 0; i < LENGTH(shapes); i++)
    check_margins(shapes[i], 1);
  check_margins(shapes[0], 0);
  check_margins(shapes[4], 0);
  compiling_stop();
}

/* A program takes one reciprocal for a row, where no number is extreme. */
Test(compiled, rows_that_are_divided_by_their_maximum_have_rounded_quotients) {
  compiling_start();
  for (uint64_t seed = 0; seed < 12; seed++) {
    struct program program = {.form = FORM_ROWS};
    const unsigned x = put_read(&program, GPUPRIM_STEP_INPUT, seed % 2 ? GPUPRIM_F64 : GPUPRIM_F32);
    const unsigned most = put_fold(&program, GPUPRIM_STEP_REDUCE, x, GPUPRIM_MAX, false);
    put_write(&program, GPUPRIM_STEP_STORE, put_call(&program, GPUPRIM_FN_DIVIDE, x, most, 0));
    compiling_send(&program, (struct shape){2, 2, {41, 1000}}, seed, (struct trial_options){.is_tidy = true});
  }
  compiling_stop();
}

/* ptxas 13.0 fuses these three steps wrongly, unless the 0 is hidden from it. */
Test(compiled, a_clamped_integer_equals_its_limit_only_where_it_reached_it) {
  struct program program = {0};
  const unsigned x = put_read(&program, GPUPRIM_STEP_INPUT, GPUPRIM_I32),
                 limit = put_constant(&program, GPUPRIM_I32, 4);
  const unsigned least = put_call(&program, GPUPRIM_FN_MINIMUM, x, limit, 0);
  const unsigned clamped = put_call(&program, GPUPRIM_FN_MAXIMUM, least, put_constant(&program, GPUPRIM_I32, 0), 0);
  put_write(&program, GPUPRIM_STEP_STORE, clamped);
  put_write(&program, GPUPRIM_STEP_STORE, put_call(&program, GPUPRIM_FN_EQUAL, clamped, limit, 0));
  compiling_start();
  compiling_send(&program, (struct shape){1, 0, {100000}}, 1, (struct trial_options){.is_tidy = true});
  compiling_stop();
}

/* The daemon looks for gpuprim-nvrtc beside itself, and for cc in $PATH. So a copy in an empty folder has neither. */
static void start_without_compilers(void) {
  char folder[] = "/tmp/gpuprim-alone-XXXXXX", copy[sizeof folder + 16], name[PATH_MAX];
  cr_assert(mkdtemp(folder));
  snprintf(copy, sizeof copy, "%s/gpuprimd", folder);
  const int from = open(program_path("gpuprimd"), O_RDONLY | O_CLOEXEC);
  const int to = open(copy, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
  cr_assert(from >= 0 && to >= 0);
  while (sendfile(to, from, NULL, INT_MAX) > 0)
    continue;
  close(from);
  close(to);
  char *end = name;
  for (const char *slash = program_path(""); (slash = strchr(slash, '/')); slash++)
    end = stpcpy(end, "../");
  stpcpy(end, copy);
  setenv("PATH", folder, true);
  setenv("LD_LIBRARY_PATH", program_path("../lib"), true); /* the emulator's libraries are not beside the copy */
  own = daemon_start_program(name, (const char *[]){"--compile-after=0", NULL});
  unlink(copy);
  rmdir(folder);
  gpu = daemon_connect(&own);
}

Test(compiled, every_form_works_with_no_compiler_on_the_machine) {
  start_without_compilers();
  for (uint64_t seed = 50000; seed < 50000 + 4 * FORM_COUNT; seed++) {
    uint64_t dice = seed;
    const enum form form = (enum form)(seed % FORM_COUNT);
    const struct program program = random_program_of(form, seed);
    const uint64_t lines = seed < 50000 + FORM_COUNT ? large_enough() / 4000 : 3;
    trial_run(&program, arranged(form, seed / FORM_COUNT % ARRANGEMENTS, lines, 1000, &dice), seed,
              (struct trial_options){.gpu = gpu});
  }
  cr_expect_eq(metric_of(gpu, "hot_program_uses_total"), 0);

  gpuprim_kernel *kernel;
  const gpuprim_arg out = {device_view(gpu, GPUPRIM_I32, 1, NULL), {0}};
  gpuprim_status status = gpuprim_kernel_create(
      gpu, &kernel, "kernel void k(int a[1]) { forall (int i = 0; i < 1; i++) a[i] = 1; }", NULL, NULL);
  status = status ? status : gpuprim_launch(gpu, kernel, &out, 1, NULL, NULL);
  cr_expect_eq(status, GPUPRIM_UNSUPPORTED, "a loop kernel should have found no compiler: %s", gpuprim_last_error());
  gpuprim_disconnect(gpu);
  daemon_stop(&own);
}
