/* Updates through indices that come from data, against the serial build. */
#include "tests/kernels/lang/runner.h"

#define SAMPLES "tests/kernels/lang/update_samples.h"
#include "tests/kernels/lang/serial.h"

static void start(void) { runner_start(update_samples_text); }
TestSuite(lang_updates, .init = start, .fini = runner_finish, .timeout = 120);

enum { MOST_N = 200003, MOST_M = 5003 };

static struct arrays {
  long whole[4 * MOST_M];
  float real[2 * MOST_M];
  uint8_t small[3 * MOST_M];
  short half[MOST_N];
} got, expected;

typedef void sample(int n, int m, const int *key, const float *x, long (*whole)[], float (*real)[], uint8_t (*small)[],
                    short *half);

static void fill_arrays(void) {
  for (size_t i = 0; i < COUNT(got.whole); i++)
    got.whole[i] = (long)(next_random() % 200) - 100;
  for (size_t i = 0; i < COUNT(got.real); i++)
    got.real[i] = random_real();
  for (size_t i = 0; i < COUNT(got.small); i++)
    got.small[i] = (uint8_t)next_random();
  for (size_t i = 0; i < COUNT(got.half); i++)
    got.half[i] = (short)next_random();
  expected = got;
}

/* From one hot element to more than a block has threads, and from no iteration to enough for every thread of a CPU. */
static void assert_serial(const char *name, sample *serial) {
  static int key[MOST_N];
  static float x[MOST_N];
  static const int sizes[][2] = {{0, 1}, {1, 1}, {3000, 1}, {257, 7}, {2049, 300}, {9001, MOST_M}, {MOST_N, 19}};
  choose_portable(name);
  for (size_t s = 0; s < COUNT(sizes); s++) {
    const int n = sizes[s][0], m = sizes[s][1];
    for (int i = 0; i < n; i++)
      key[i] = (int)(next_random() % (uint64_t)m), x[i] = random_real();
    fill_arrays();
    serial(n, m, key, x, (void *)expected.whole, (void *)expected.real, (void *)expected.small, expected.half);
    assert_ran(RUN(INT(n), INT(m), ARRAY(I32, key), ARRAY(F32, x), ARRAY(I64, got.whole), ARRAY(F32, got.real),
                   ARRAY(U8, got.small), ARRAY(I16, got.half)));
    cr_assert_arr_eq(got.whole, expected.whole, sizeof got.whole, "whole, for %d and %d", n, m);
    cr_assert_arr_eq(got.real, expected.real, sizeof got.real, "real, for %d and %d", n, m);
    cr_assert_arr_eq(got.small, expected.small, sizeof got.small, "small, for %d and %d", n, m);
    cr_assert_arr_eq(got.half, expected.half, sizeof got.half, "half, for %d and %d", n, m);
  }
}

#define SERIAL(name) assert_serial(#name, name)

Test(lang_updates, integer_sums_lose_nothing_however_they_are_spelled) { SERIAL(counts); }
Test(lang_updates, bitwise_updates_of_any_width_leave_their_neighbours_alone) { SERIAL(bits); }
Test(lang_updates, integer_minima_and_maxima_are_found) { SERIAL(extremes); }
Test(lang_updates, threads_update_shared_arrays_of_any_width) { SERIAL(team_counts); }
Test(lang_updates, float_sums_have_the_bits_of_the_serial_build) { SERIAL(weights); }
Test(lang_updates, updates_that_do_not_commute_keep_their_order) { SERIAL(mixtures); }
Test(lang_updates, several_updates_of_an_iteration_come_before_those_of_the_next) { SERIAL(corners); }
Test(lang_updates, an_element_that_conditions_on_data_pick_counts_too) { SERIAL(chosen); }
Test(lang_updates, the_value_of_an_update_is_that_of_the_serial_build) { SERIAL(slots); }
Test(lang_updates, an_update_may_take_several_statements_or_any_number_of_turns) { SERIAL(leaders); }
Test(lang_updates, teams_and_threads_keep_the_order_of_float_updates) { SERIAL(team_weights); }

Test(lang_updates, a_gpu_refuses_narrow_updates_that_share_a_word_with_the_rest_of_a_host_buffer) {
  source = "kernel void f(int m, const uint8_t key[2], uint8_t seen[m]) { forall (int i = 0; i < 2; i++) seen[key[i]] "
           "|= 1 + i; }";
  choose("f");
  static const struct {
    uint64_t offset, count;
    bool shares;
  } views[] = {{4, 4, false}, {8, 3, false}, {4, 3, true}, {3, 5, true}};
  for (size_t i = 0; i < COUNT(views); i++) {
    gpuprim_buffer *buffer;
    assert_ok(gpuprim_buffer_create(gpu, &buffer, 11, &(gpuprim_buffer_options){GPUPRIM_HOST_MEMORY}, NULL));
    const gpuprim_arg args[] = {{.scalar = gpuprim_uint(views[i].count)},
                                {.array = {buffer, GPUPRIM_U8, 0, 2}},
                                {.array = {buffer, GPUPRIM_U8, views[i].offset, views[i].count}}};
    const bool refused = views[i].shares && testing_on_gpu();
    cr_assert_eq(gpuprim_launch(gpu, function, args, 3, NULL, NULL), refused ? GPUPRIM_UNSUPPORTED : GPUPRIM_OK);
    cr_assert_eq(((uint8_t *)gpuprim_buffer_data(buffer))[views[i].offset], refused ? 0 : 3);
  }
}

Test(lang_updates, a_key_out_of_range_changes_nothing_and_fails_the_request) {
  int key[] = {0, 3, 2, -1, 2}, whole[3] = {0};
  float real[3] = {0};
  choose("strays");
  assert_result(RUN(INT(5), ARRAY(I32, key), ARRAY(F32, real), ARRAY(I32, whole)), GPUPRIM_BAD_INDEX, "out of range");
  assert_same(real, ((float[]){1, 0, 2}));
  assert_same(whole, ((int[]){1, 0, 2}));
}

Test(lang_updates, a_key_that_a_condition_keeps_out_is_no_failure) {
  int key[] = {0, 256, 2, 7, 2};
  float real[3] = {0};
  bool seen[3] = {false, false, true};
  choose("guarded_strays");
  assert_ran(RUN(INT(5), ARRAY(I32, key), ARRAY(F32, real), ARRAY(BOOL, seen)));
  assert_same(real, ((float[]){1, 0, 2}));
  assert_same(seen, ((bool[]){false, true, true}));
}

Test(lang_updates, nests_that_keep_an_order_stop_at_the_time_limit) {
  assert_stops("long_queue", 200000000);
  assert_stops("long_order", 10000000);
}
