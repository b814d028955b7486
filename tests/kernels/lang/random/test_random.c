/* Random programs through a daemon, against their serial build.
 *
 * $GPUPRIM_RANDOM_SEEDS is the first seed and their number, as in "1000,500". A program that fails is left in a file
 * that the message names. */
#include "kernels/lang/inspect.h"
#include "tests/kernels/lang/random/program.h"
#include "tests/support/daemon.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SEEDS = 12, PARTS = 4 };

extern const char kernel_header[];
__asm__(".pushsection .rodata\nkernel_header: .incbin \"" KERNEL_HEADER "\"\n.byte 0\n.popsection");

static void *build_oracle(const struct program *program, uint64_t seed) {
  char path[64], command[160];
  snprintf(path, sizeof path, "/tmp/gpuprim-oracle-%" PRIu64 "-XXXXXX", seed);
  cr_assert(!close(mkstemp(path)));
  snprintf(command, sizeof command, "cc -w -fwrapv -frounding-math -ffp-contract=off -fPIC -shared -o %s -x c - -lm",
           path);
  FILE *compiler = popen(command, "w");
  cr_assert(compiler);
  fprintf(compiler, "%s%s", kernel_header, program->oracle);
  void *library = pclose(compiler) ? NULL : dlopen(path, RTLD_NOW);
  unlink(path);
  cr_assert(library, "the serial build of seed %" PRIu64 " failed", seed);
  return library;
}

/* Floats are eighths, so that a sum of small integers into one is exact. */
static void fill(gpuprim_type type, char *data, size_t count, uint64_t *random) {
  const size_t size = gpuprim_type_size(type);
  for (char *at = data; at < data + count * size; at += size) {
    const uint64_t bits = random_next(random);
    const int64_t small = (int64_t)(bits >> 32) % 401 - 200;
    if (type == GPUPRIM_F32)
      *(float *)at = (float)small / 8;
    else if (type == GPUPRIM_F64)
      *(double *)at = (double)small / 8;
    else
      memcpy(at, &(uint64_t){type == GPUPRIM_BOOL ? bits & 1 : bits % 3 ? (uint64_t)small : bits}, size);
  }
}

static bool is_nan(gpuprim_type type, const char *at) {
  return type == GPUPRIM_F32 ? isnan(*(const float *)at) : type == GPUPRIM_F64 && isnan(*(const double *)at);
}

static size_t first_difference(gpuprim_type type, const char *a, const char *b, size_t count) {
  const size_t size = gpuprim_type_size(type);
  size_t i = 0;
  while (i < count && (!memcmp(a, b, size) || (is_nan(type, a) && is_nan(type, b))))
    i++, a += size, b += size;
  return i;
}

static void report(const struct program *program, uint64_t seed, const char *fault) {
  char path[64];
  snprintf(path, sizeof path, "/tmp/gpuprim-random-%" PRIu64 "-XXXXXX.c", seed);
  const gpuprim_launch_options *options = &program->options;
  FILE *file = fdopen(mkstemps(path, 2), "w");
  cr_assert(file);
  fprintf(file, "%s/* n=%d m=%d w=%d --policy %s --team-size %u,%u,%u */\n", program->source, program->scalars[0],
          program->scalars[1], program->scalars[2], gpuprim_policy_name(options->policy), options->team_size[0],
          options->team_size[1], options->team_size[2]);
  fclose(file);
  cr_expect_fail("seed %" PRIu64 ", in %s: %s", seed, path, fault);
}

/* Returns what is wrong, or NULL. */
static const char *compare(gpuprim *gpu, const struct program *program, const gpuprim_arg *args, void **expected,
                           bool strayed) {
  static char fault[128];
  const gpuprim_env exact = {.determinism = program->fetches ? GPUPRIM_NOT_GUARANTEED : GPUPRIM_GPU_TO_GPU};
  gpuprim_kernel *function;
  if (gpuprim_kernel_create(gpu, &function, program->source, NULL, &exact) != GPUPRIM_OK)
    return gpuprim_last_error();
  const gpuprim_status status =
      gpuprim_launch(gpu, function, args, PROGRAM_SCALARS + program->array_count, &program->options, &exact);
  if (status != (strayed ? GPUPRIM_BAD_INDEX : GPUPRIM_OK))
    return status == GPUPRIM_OK ? "an index out of range was not reported" : gpuprim_last_error();
  for (size_t i = 0; i < program->array_count; i++) {
    const gpuprim_view view = args[PROGRAM_SCALARS + i].array;
    char *got = calloc(view.count, gpuprim_type_size(view.type));
    assert_ok(gpuprim_read(gpu, view, got, NULL));
    const size_t at = first_difference(view.type, got, expected[i], view.count);
    free(got);
    if (at < view.count) {
      snprintf(fault, sizeof fault, "element %zu of array %zu differs", at, i);
      return fault;
    }
  }
  return NULL;
}

/* What `gpuprim run --check` does, on copies that it changes. */
static const char *interpret(const struct program *program, void **copies, void **expected) {
  static struct lang_race race;
  struct lang_kernel *code = NULL;
  struct lang_launch *launch = NULL;
  struct lang_argument arguments[PROGRAM_SCALARS + PROGRAM_MOST_ARRAYS] = {0};
  struct error error;
  for (size_t i = 0; i < PROGRAM_SCALARS; i++)
    arguments[i].scalar = gpuprim_int(program->scalars[i]);
  for (size_t i = 0; i < program->array_count; i++)
    arguments[PROGRAM_SCALARS + i] =
        (struct lang_argument){.view_type = program->arrays[i].type, .view_count = program->arrays[i].count};
  cr_assert(!lang_compile(program->source, strlen(program->source), NULL, NULL, &code, &error) &&
                !lang_bind(code, 0, arguments, PROGRAM_SCALARS + program->array_count, &launch, &error),
            "%s", error.message);
  for (size_t i = 0; i < program->array_count; i++)
    lang_place(launch, PROGRAM_SCALARS + i, copies[i]);
  cr_assert_eq(lang_find_race(launch, 100000, &race), GPUPRIM_OK);
  free(launch);
  lang_free(code);
  for (size_t i = 0; !race.found && i < program->array_count; i++)
    if (first_difference(program->arrays[i].type, copies[i], expected[i], program->arrays[i].count) <
        program->arrays[i].count)
      return "the race check computes other values";
  return race.found ? race.later.message : NULL;
}

static void check_seed(uint64_t seed) {
  struct program program;
  program_make(&program, seed, !testing_on_gpu()); /* which would fuse products and sums */
  gpuprim *gpu = connect_shared();
  gpuprim_arg args[PROGRAM_SCALARS + PROGRAM_MOST_ARRAYS] = {0};
  void *arrays[PROGRAM_MOST_ARRAYS] = {0}, *copies[PROGRAM_MOST_ARRAYS] = {0};
  uint64_t random = seed;
  for (size_t i = 0; i < PROGRAM_SCALARS; i++)
    args[i].scalar = gpuprim_int(program.scalars[i]);
  for (size_t i = 0; i < program.array_count; i++) {
    const gpuprim_type type = program.arrays[i].type;
    const size_t bytes = program.arrays[i].count * gpuprim_type_size(type);
    gpuprim_buffer *buffer;
    assert_ok(gpuprim_buffer_create(gpu, &buffer, bytes, NULL, NULL));
    args[PROGRAM_SCALARS + i].array = gpuprim_buffer_view(buffer, type);
    cr_assert(arrays[i] = malloc(bytes));
    fill(type, arrays[i], program.arrays[i].count, &random);
    cr_assert(copies[i] = malloc(bytes));
    memcpy(copies[i], arrays[i], bytes);
    assert_ok(gpuprim_write(gpu, arrays[i], args[PROGRAM_SCALARS + i].array, NULL));
  }

  void *library = build_oracle(&program, seed);
  bool (*oracle)(void **) = (bool (*)(void **))dlsym(library, "oracle");
  const char *fault = compare(gpu, &program, args, arrays, oracle(arrays));
  if (fault || (fault = interpret(&program, copies, arrays)))
    report(&program, seed, fault);

  dlclose(library);
  for (size_t i = 0; i < program.array_count; i++) {
    free(arrays[i]);
    free(copies[i]);
  }
  gpuprim_disconnect(gpu);
  program_free(&program);
}

static void check_part(uint64_t part) {
  uint64_t first = 0, count = SEEDS;
  const char *chosen = getenv("GPUPRIM_RANDOM_SEEDS");
  if (chosen) {
    char *end;
    first = strtoull(chosen, &end, 10);
    count = *end == ',' ? strtoull(end + 1, &end, 10) : 1;
    cr_assert(count && !*end, "GPUPRIM_RANDOM_SEEDS is not FIRST,COUNT");
  }
  for (uint64_t i = part; i < count; i += PARTS)
    check_seed(first + i);
}

/* The parts run side by side. */
#define PART(part)                                                                                                     \
  Test(random, programs_give_the_bits_of_their_serial_build_##part) { check_part(part); }
PART(0)
PART(1)
PART(2)
PART(3)
