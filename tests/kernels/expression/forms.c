/* Each form against its definition, in a suite of its name. */
#include "tests/kernels/expression/trial.h"
#include "tests/kernels/scan/support.h"

#include <sys/param.h>
#include <sys/resource.h>

/* Each side of what a warp, a block, a tile and a row of any back end may hold. */
static const uint64_t lengths[] = {1,    2,    3,    8,    17,   32,    33,    100,    256,
                                   1000, 1024, 1025, 4096, 5000, 16385, 40000, 1 << 18};

static void try_random_shapes(enum form form) {
  for (uint64_t seed = 0; seed < scaled_trials(200); seed++) {
    uint64_t dice = seed;
    const struct program program = random_program_of(form, seed);
    const uint64_t most = one_in(&dice, 12) ? 4000 + scaled_elements(60000) : 4000;
    trial_run(&program, random_shape_for(form, most, &dice), seed, (struct trial_options){.gpu = gpu});
  }
}

static void try_in_turn(enum form form, struct shape shape, uint64_t seed) {
  uint64_t dice = ~seed;
  const bool is_usual = one_in(&dice, 2);
  const struct program program =
      is_usual ? usual_program(form, (unsigned)below(&dice, USUAL_PROGRAMS)) : random_program_of(form, seed);
  trial_run(&program, shape, seed, (struct trial_options){gpu, .is_tidy = is_usual && one_in(&dice, 2)});
}

/* Few lines and many, of each length in each arrangement. */
static void try_line_lengths(enum form form) {
  const uint64_t kinds = LENGTH(lengths) * ARRANGEMENTS, count = MAX(scaled_trials(kinds), kinds);
  for (uint64_t number = 0; number < count; number++) {
    uint64_t seed = 10000 + number, dice = seed;
    const uint64_t length = lengths[number / ARRANGEMENTS % LENGTH(lengths)];
    const uint64_t most = scaled_elements(number < kinds ? 100000 : 300000);
    if (length > 8 * most || (length > most && !has_lines(form)))
      continue;
    const uint64_t many = 1 + most / length,
                   lines = one_in(&dice, 4) ? 1 + below(&dice, MIN(many, 9)) : many - below(&dice, many / 2 + 1);
    try_in_turn(form, arranged(form, number % ARRANGEMENTS, lines, length, &dice), seed);
  }
}

/* Enough for every block of a GPU to take several tiles. Half of them are one line. */
static void try_millions(enum form form) {
  for (uint64_t number = 0; number < scaled_trials(2); number++) {
    uint64_t seed = 20000 + number, dice = seed + (uint64_t)100 * form;
    const uint64_t most = scaled_elements(number < 2 ? 1200000 : 4300000) - below(&dice, 1000);
    const uint64_t length = number % 2 || form == FORM_ROWS ? MIN(lengths[below(&dice, LENGTH(lengths))], most) : most;
    const enum arrangement arrangement = length == most ? AS_ROWS : (enum arrangement)below(&dice, ARRANGEMENTS);
    try_in_turn(form, arranged(form, arrangement, most / length, length, &dice), seed);
  }
}

static void try_limits(enum form form) {
  static const uint64_t shapes[][2] = {{1, 9000}, {300, 17}, {3, 2100}, {70, 130}};
  for (uint64_t number = 0; number < MAX(scaled_trials(4), 2); number++) {
    uint64_t seed = 30000 + number, dice = seed;
    const struct program program =
        widest_program(form, (gpuprim_type[]){GPUPRIM_F64, GPUPRIM_F32, GPUPRIM_I64}[number % 3]);
    const uint64_t *shape = shapes[number % LENGTH(shapes)];
    trial_run(&program, arranged(form, number / 2 % ARRANGEMENTS, shape[0], shape[1], &dice), seed,
              (struct trial_options){.gpu = gpu});
  }
}

#define FORM_TESTS(E, name)                                                                                            \
  TestSuite(name, .init = scan_connect, .fini = scan_disconnect, .timeout = 280);                                      \
  Test(name, random_steps_on_random_views_follow_the_definition) { try_random_shapes(FORM_##E); }                      \
  Test(name, lines_of_any_length_in_any_arrangement_follow_it) { try_line_lengths(FORM_##E); }                         \
  Test(name, millions_of_elements_follow_it) { try_millions(FORM_##E); }                                               \
  Test(name, steps_at_all_the_limits_follow_it) { try_limits(FORM_##E); }
FORMS(FORM_TESTS)

TestSuite(stack, .timeout = 280);

Test(stack, a_low_limit_does_not_take_the_room_for_the_cpus_registers) {
  struct rlimit usual;
  if (testing_on_gpu())
    cr_skip_test("a GPU's registers are its own");
  cr_assert(!getrlimit(RLIMIT_STACK, &usual) && !setrlimit(RLIMIT_STACK, &(struct rlimit){512 << 10, usual.rlim_max}));
  struct test_daemon own = daemon_start(NULL);
  cr_assert(!setrlimit(RLIMIT_STACK, &usual));
  const struct program program = widest_program(FORM_ROWS, GPUPRIM_F64);
  const struct trial_options options = {daemon_connect(&own), .is_tidy = true};
  trial_run(&program, (struct shape){2, 2, {8, 2048}}, 0, options);
  gpuprim_disconnect(options.gpu);
  daemon_stop(&own);
}
