/* Neither a lack of memory nor another thread's failure takes an array's values. */
#include "tests/client/array/fixture.h"
#include "tests/support/clients.h"
#include "tests/support/faulty.h"

#include <pthread.h>
#include <stdlib.h>

ARRAY_SUITE(losses);

enum { MIB = 1 << 20, COUNT = MIB / 4 };

static gpuprim_array *stored(gpuprim_array *array) {
  assert_ok(gpuprim_array_wait(array, GPUPRIM_FOREVER));
  return array;
}

static gpuprim_array *counting(uint64_t count) {
  return gpuprim_array_arange(graph, GPUPRIM_I32, gpuprim_int(0), gpuprim_int(1), count);
}

/* Sets a pool, and gives a buffer that takes `taken_bytes` of it. */
static gpuprim_buffer *use_pool(uint64_t limit_bytes, uint64_t taken_bytes) {
  gpuprim_env env = {0};
  gpuprim_buffer *buffer;
  assert_ok(gpuprim_pool_create(gpu, &env.pool, &(gpuprim_pool_options){limit_bytes}, NULL));
  assert_ok(gpuprim_graph_use(graph, &env));
  assert_ok(gpuprim_buffer_create(gpu, &buffer, taken_bytes, NULL, &env));
  return buffer;
}

static void move_to(const struct test_daemon *daemon) {
  close_graph();
  gpu = daemon_connect(daemon);
  assert_ok(gpuprim_graph_create(gpu, &graph, NULL));
}

Test(losses, a_change_that_finds_no_memory_is_made_when_there_is_some) {
  gpuprim_array *x = stored(counting(COUNT)), *y = stored(counting(COUNT));
  gpuprim_array *old_x = gpuprim_array_copy(x), *old_y = gpuprim_array_copy(y);
  gpuprim_buffer *ballast = use_pool(4UL * MIB, 7 * MIB / 2);
  assert_ok(gpuprim_array_assign(x, gpuprim_add(x, whole(1))));
  assert_ok(gpuprim_array_assign(part(y, 0, 1), whole(7)));
  for (int turn = 0; turn < 2; turn++) {
    assert_fails(gpuprim_array_wait(x, GPUPRIM_FOREVER), GPUPRIM_OUT_OF_MEMORY, "add: no device memory");
    assert_fails(gpuprim_array_wait(y, GPUPRIM_FOREVER), GPUPRIM_OUT_OF_MEMORY, "the pool's limit");
    assert_fails(gpuprim_array_assign(x, gpuprim_add(x, whole(10))), GPUPRIM_OUT_OF_MEMORY, "add: no device memory");
  }
  assert_ok(gpuprim_buffer_destroy(gpu, ballast, NULL));
  assert_holds(part(x, 0, 2), 1, 2);
  assert_holds(part(y, 0, 2), 7, 1);
  assert_holds(gpuprim_add(part(old_x, 0, 2), part(old_y, 0, 2)), 0, 2);
}

Test(losses, work_behind_a_result_that_another_client_left_no_memory_for_is_done) {
  struct test_daemon daemon = daemon_start((const char *[]){"--memory-limit", "67108864", NULL});
  move_to(&daemon);
  gpuprim *other = daemon_connect(&daemon);
  gpuprim_buffer *ballast;
  gpuprim_array *x = I32S(1, 2);
  assert_ok(gpuprim_buffer_create(other, &ballast, 56UL * MIB, NULL, NULL));
  gpuprim_array *large = gpuprim_negative(counting(16UL * COUNT)), *behind = gpuprim_negative(x);
  assert_ok(gpuprim_array_assign(x, gpuprim_add(x, whole(1))));
  assert_fails(gpuprim_graph_wait(graph, GPUPRIM_FOREVER), GPUPRIM_OUT_OF_MEMORY, "negative: no device memory");
  assert_ok(gpuprim_graph_wait(graph, GPUPRIM_FOREVER));
  assert_holds(x, 2, 3);
  assert_holds(behind, -1, -2);
  assert_ok(gpuprim_buffer_destroy(other, ballast, NULL));
  assert_holds(part(stored(large), 1, 3), -1, -2);
  gpuprim_disconnect(other);
  daemon_stop(&daemon);
}

Test(losses, a_result_that_fits_is_made_though_one_that_shares_its_pass_does_not) {
  gpuprim_array *x = stored(counting(COUNT)), *large = gpuprim_negative(x), *least = gpuprim_min(x, GPUPRIM_ALL_AXES);
  use_pool(MIB, MIB / 2);
  assert_holds(stored(least), 0);
  assert_fails(gpuprim_array_wait(large, GPUPRIM_FOREVER), GPUPRIM_OUT_OF_MEMORY, "negative: ");
}

Test(losses, a_loop_on_a_result_with_no_memory_is_stopped) {
  gpuprim_array *x = counting(COUNT);
  gpuprim_buffer *ballast = use_pool(4UL * MIB, 7 * MIB / 2);
  int turn = 0;
  for (gpuprim_status status = GPUPRIM_OK; turn < 2000 && !status; turn += !status) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    status = gpuprim_array_assign(x, gpuprim_add(x, whole(1)));
    gpuprim_scope_close(scope);
  }
  cr_assert_lt(turn, 2000);
  assert_ok(gpuprim_buffer_destroy(gpu, ballast, NULL));
  assert_holds(part(x, 0, 2), turn, turn + 1);
}

Test(losses, a_fold_that_finds_no_scratch_memory_loses_nothing) {
  setenv(FOLD_SCRATCH_VARIABLE, "", 1);
  struct test_daemon daemon = daemon_start_program(FAULTY_DAEMON, NULL);
  move_to(&daemon);
  gpuprim_array *x = I32S(1, 2), *y = I32S(1, 2);
  gpuprim_buffer *ballast = use_pool(64UL * MIB, 64UL * MIB - FOLD_SCRATCH_BYTES / 2);
  assert_ok(gpuprim_array_assign(x, gpuprim_add(x, gpuprim_max(x, GPUPRIM_ALL_AXES))));
  assert_ok(gpuprim_array_assign(y, gpuprim_add(y, whole(1))));
  assert_fails(gpuprim_graph_wait(graph, GPUPRIM_FOREVER), GPUPRIM_OUT_OF_MEMORY, "no device memory");
  assert_holds(y, 2, 3);
  assert_ok(gpuprim_buffer_destroy(gpu, ballast, NULL));
  assert_holds(x, 3, 4);
  assert_ok(gpuprim_graph_wait(graph, GPUPRIM_FOREVER));
  daemon_stop(&daemon);
}

Test(losses, a_sort_that_finds_no_scratch_memory_has_nothing_behind_it) {
  gpuprim_array *x = I32S(1, 2), *sorted = stored(gpuprim_array_empty(graph, GPUPRIM_I32, SHAPE(COUNT)));
  gpuprim_loan loans[] = {{.array = stored(counting(COUNT)), .trusted = true}, {.array = sorted, .writes = true}};
  gpuprim_env env;
  use_pool(MIB, MIB / 2);
  assert_ok(gpuprim_array_lend(loans, 2, &env));
  assert_fails(gpuprim_array_take_back(loans, 2, "sort", gpuprim_sort(gpu, loans[0].view, loans[1].view, NULL, &env)),
               GPUPRIM_OUT_OF_MEMORY, "sort: ");
  assert_ok(gpuprim_array_assign(x, gpuprim_add(x, whole(1))));
  assert_holds(x, 2, 3);
}

static struct test_daemon holding;
static bool has_released;

/* The stream is held, or the graph might learn of the failure before it sends anything behind it. A
 * daemon holds only until its first release, so after that either may happen. */
static void *use_behind_a_failure(void *array) {
  hold_stream(gpu, &later);
  gpuprim_array *bins = gpuprim_array_bincount(I32S(1, 9), 3, false);
  assert_ok(gpuprim_array_evaluate(&bins, 1));
  gpuprim_array *both[] = {gpuprim_negative(array), array};
  assert_ok(gpuprim_array_evaluate(both, 2));
  release_streams(&holding);
  assert_fails(gpuprim_array_wait(has_released ? bins : both[0], GPUPRIM_FOREVER), GPUPRIM_BAD_INDEX, "bincount");
  has_released = true;
  return NULL;
}

Test(losses, a_change_outlives_the_failure_of_a_thread_that_computes_it) {
  holding = daemon_start_program(FAULTY_DAEMON, NULL);
  move_to(&holding);
  gpuprim_array *x = stored(I32S(1, 2));
  assert_ok(gpuprim_array_assign(x, gpuprim_add(x, whole(1))));
  pthread_t thread;
  cr_assert(!pthread_create(&thread, NULL, use_behind_a_failure, x) && !pthread_join(thread, NULL));
  assert_holds(x, 2, 3);
  daemon_stop(&holding);
}

Test(losses, a_result_outlives_the_failure_of_a_stream_that_computes_it) {
  holding = daemon_start_program(FAULTY_DAEMON, NULL);
  move_to(&holding);
  gpuprim_env first = {0};
  assert_ok(gpuprim_stream_create(gpu, &first.stream));
  for (int turn = 0; turn < 3; turn++) {
    assert_ok(gpuprim_graph_use(graph, &first));
    gpuprim_array *x = gpuprim_add(stored(I32S(1, 2)), whole(turn));
    assert_ok(gpuprim_graph_use(graph, NULL));
    use_behind_a_failure(x);
    assert_holds(x, 1 + turn, 2 + turn);
  }
  daemon_stop(&holding);
}

Test(losses, new_buffers_do_not_pile_up_ahead_of_the_work_that_frees_old_ones) {
  for (uint64_t turn = 0; turn < 40; turn++) {
    const gpuprim_scope scope = gpuprim_scope_open(graph);
    gpuprim_array *x = gpuprim_negative(counting(16UL * COUNT + turn)); /* so that no spare fits */
    assert_ok(gpuprim_array_evaluate(&x, 1));
    gpuprim_scope_close(scope);
  }
  cr_assert_leq(memory_figures().peak_bytes, 256UL * MIB);
}
