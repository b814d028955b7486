/* The kernels of examples/kernels/ through a daemon, against their serial build. */
#include "examples/suite/suite.h"
#include "tests/support/daemon.h"

#include <math.h>

static struct problem problem;
static struct remote remote;

static void finish(void) {
  gpuprim_disconnect(remote.gpu);
  problem_free(&problem);
}

TestSuite(suite, .fini = finish, .timeout = 120);

static void open_problem(gpuprim_determinism determinism) {
  problem_solve(&problem);
  remote = (struct remote){connect_shared(), &problem, .determinism = determinism};
  cr_assert(remote_open(&remote), "%s", remote.message);
}

static void check_policies(bool exact) {
  static const gpuprim_launch_options policies[] = {
      {.policy = GPUPRIM_DIRECT},
      {.policy = GPUPRIM_LOOP},
      {.team_size = {7, 3, 2}},
      {.team_size = {3, 2, 1},
       .policy = GPUPRIM_CACHED,
       .cache_thread_idx = true,
       .cache_block_dim = true,
       .cache_block_idx = true,
       .cache_grid_dim = true},
  };
  for (size_t i = 0; i < sizeof policies / sizeof *policies; i++) {
    remote.options = policies[i];
    const bool right = remote_check(&remote, exact);
    if (problem.id == SUITE_histogram && policies[i].policy == GPUPRIM_DIRECT) /* a chunk is larger than any team */
      cr_assert(!right && remote.status != GPUPRIM_OK && strstr(remote.message, "direct"), "%s", remote.message);
    else
      cr_assert(right, "policy %zu: %s", i, remote.message);
  }
}

static void check_exercise(enum suite_id id) {
  const struct exercise *exercise = &exercises[id];
  const bool exact = !exercise->orders_freely;
  problem_make(&problem, id, exercise->extents[SUITE_SMALL]);
  open_problem(exact ? GPUPRIM_GPU_TO_GPU : GPUPRIM_DEFAULT_DETERMINISM);
  cr_assert(remote_check(&remote, exact), "%s", remote.message);
  if (exercise->has_threads)
    check_policies(exact);
  if (exact && testing_on_gpu()) { /* where the default may fuse */
    remote.determinism = GPUPRIM_DEFAULT_DETERMINISM;
    remote.options = (gpuprim_launch_options){0};
    cr_assert(remote_check(&remote, false), "%s", remote.message);
  }
}

#define AGREES(name)                                                                                                   \
  Test(suite, name##_agrees_with_its_serial_build) { check_exercise(SUITE_##name); }
SUITE_EXERCISES(AGREES)

Test(suite, conjugate_gradients_finds_a_known_solution) {
  enum { HEIGHT = 20, WIDTH = 31, UNKNOWNS = HEIGHT * WIDTH, STEPS = 200 };
  double known[HEIGHT + 2][WIDTH + 2] = {0}, found[HEIGHT][WIDTH];
  problem_make(&problem, SUITE_conjugate_gradients, (long[]){HEIGHT, WIDTH, STEPS});
  double(*b)[WIDTH] = problem.values[CG_B].initial.p;
  for (int y = 1; y <= HEIGHT; y++)
    for (int x = 1; x <= WIDTH; x++)
      known[y][x] = (7 * x + y * y) % 11;
  for (int y = 1; y <= HEIGHT; y++)
    for (int x = 1; x <= WIDTH; x++)
      b[y - 1][x - 1] = 4 * known[y][x] - known[y - 1][x] - known[y + 1][x] - known[y][x - 1] - known[y][x + 1];
  open_problem(GPUPRIM_DEFAULT_DETERMINISM);
  cr_assert(remote_queue(&remote), "%s", remote.message);
  assert_ok(gpuprim_read(remote.gpu, remote.args[CG_X].array, found, NULL));
  for (int i = 0; i < UNKNOWNS; i++)
    cr_assert(fabs(found[i / WIDTH][i % WIDTH] - known[i / WIDTH + 1][i % WIDTH + 1]) < 1e-10, "unknown %d", i);
}
