/* What one user's endless kernels can do to the others. */
#include "proto/spin.h"
#include "tests/server/service/people.h"

#include <unistd.h>

TestSuite(runaways, .timeout = 120);

enum { TRIPS = 100000000 }; /* of a thread: seconds on a GPU that is full of them */

struct runaway {
  gpuprim *gpu;
  gpuprim_kernel *kernel;
  gpuprim_arg args[3];
};

/* It has more threads than the device can hold. */
static struct runaway prepare(uid_t user) {
  static const char source[] = "kernel void spin(int n, const long trips[1], unsigned x[n]) {\n"
                               "  forall (int i = 0; i < n; i++)\n"
                               "    for (long k = 0; k < trips[0]; k++) x[i] = x[i] * x[i] + 1;\n"
                               "}\n";
  gpuprim *gpu = connect_as(user);
  const uint64_t count = UINT64_C(4096) * gpuprim_device(gpu)->multiprocessors;
  struct runaway runaway = {gpu, .args = {{.scalar = gpuprim_uint(count)},
                                          {.array = device_view(gpu, GPUPRIM_I64, 1, NULL)},
                                          {.array = device_view(gpu, GPUPRIM_U32, count, NULL)}}};
  assert_ok(gpuprim_kernel_create(gpu, &runaway.kernel, source, NULL, NULL));
  return runaway;
}

static void launch(const struct runaway *runaway, int64_t trips, uint32_t limit_ms) {
  assert_ok(gpuprim_fill(runaway->gpu, gpuprim_int(trips), runaway->args[1].array, NULL));
  assert_ok(gpuprim_launch(runaway->gpu, runaway->kernel, runaway->args, 3,
                           &(gpuprim_launch_options){.time_limit_ms = limit_ms}, &later));
}

Test(runaways, a_user_whose_kernel_hits_its_limit_gives_way_for_as_long_again) {
  enum { LIMIT_MS = 200 };
  start("gpuprimd", NULL, NULL);
  const struct runaway runaway = prepare(STRANGER);
  gpuprim *other = connect_as(OWNER);
  const uint64_t start_ns = now_ns();
  launch(&runaway, TRIPS, LIMIT_MS);
  assert_fails(gpuprim_wait(runaway.gpu, NULL, GPUPRIM_FOREVER), GPUPRIM_TIME_LIMIT, "time limit");
  cr_assert(scans_right(other, 3, 1000));
  launch(&runaway, 1, 0);
  assert_ok(gpuprim_wait(runaway.gpu, NULL, GPUPRIM_FOREVER));
  cr_assert_geq(now_ns() - start_ns, NS_PER_MS * LIMIT_MS * 3 / 2);
  stop(runaway.gpu, other);
}

/* The other user has come and gone before the kernel starts, as a command does. */
Test(runaways, short_work_goes_on_while_a_kernel_fills_the_gpu) {
  gpuprim *shared = connect_shared();
  const bool is_large_gpu = testing_on_gpu() && gpuprim_device(shared)->multiprocessors >= 32;
  gpuprim_disconnect(shared);
  if (!is_large_gpu)
    cr_skip_test("only a large GPU is partitioned");
  start("gpuprimd", NULL, NULL);
  gpuprim *other = connect_as(OWNER);
  cr_assert(scans_right(other, 3, 1000));
  gpuprim_disconnect(other);
  const struct runaway runaway = prepare(STRANGER);
  launch(&runaway, TRIPS, 1500);
  usleep(50000);
  other = connect_as(OWNER);
  for (int i = 0; i < 10; i++)
    cr_assert(scans_right(other, i, 1000));
  cr_assert_eq(gpuprim_wait_ticket(runaway.gpu, gpuprim_last_ticket(runaway.gpu, NULL), 0), GPUPRIM_TIMEOUT);
  stop(runaway.gpu, other);
}
