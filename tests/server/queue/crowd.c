/* The loop's spinning and yielding, on a clock of the test's own. */
#include "server/queue/queue.h"

#include <criterion/criterion.h>

TestSuite(crowd, .timeout = 120);

/* The part of ten minutes that an idle loop spends in yields, if each takes `yield_ns` and a turn a millisecond. */
static double part_yielded(uint64_t yield_ns) {
  struct courtesy courtesy = {0};
  uint64_t now = 0, yielded_ns = 0;
  for (; now < 600 * NS_PER_SECOND; now += NS_PER_MS)
    if (courtesy_is_due(&courtesy, now)) {
      courtesy_note(&courtesy, now, now + yield_ns);
      now += yield_ns;
      yielded_ns += yield_ns;
    }
  return (double)yielded_ns / (double)now;
}

Test(crowd, a_loop_that_gets_its_core_back_soon_always_yields) {
  cr_assert_float_eq(part_yielded(NS_PER_MS), 0.5, 1e-9);
}

Test(crowd, a_loop_of_low_priority_loses_little_time_by_yielding) {
  for (uint64_t yield_ms = 10; yield_ms <= 1000; yield_ms *= 10)
    cr_assert_lt(part_yielded(yield_ms * NS_PER_MS), 0.03);
}

enum { CORES = 4 };

static const struct queue *queue_with(uint32_t spin_us, bool is_gpu, unsigned launches, unsigned busy_clients) {
  static struct backend_table table;
  static struct backend backend = {.table = &table};
  static struct queue queue;
  table.leaves_cores_free = is_gpu;
  queue.backend = &backend;
  queue.options.spin_us = spin_us;
  queue.lanes.in_flight = launches;
  queue.crowd = (struct crowd){.cores = CORES};
  for (unsigned i = 0; i < busy_clients; i++)
    crowd_count(&queue.crowd, 0, NS_PER_SECOND);
  return &queue;
}

static uint64_t spin_ns(uint32_t spin_us, bool is_gpu, unsigned launches, unsigned busy_clients) {
  return queue_spin_ns(queue_with(spin_us, is_gpu, launches, busy_clients));
}

Test(crowd, a_client_spins_longer_for_its_last_work_only_on_a_gpu_and_while_a_core_is_spare) {
  cr_expect_eq(queue_last_spin_ns(queue_with(200, true, 0, CORES - 2)), 2000000);
  cr_expect_eq(queue_last_spin_ns(queue_with(200, true, 0, CORES - 1)), 0);
  cr_expect_eq(queue_last_spin_ns(queue_with(200, false, 0, 1)), 0);
  cr_expect_eq(queue_last_spin_ns(queue_with(0, true, 0, 1)), 0);
}

Test(crowd, the_loop_spins_longer_only_while_a_gpu_has_work_and_the_clients_leave_it_a_core) {
  cr_expect_eq(spin_ns(200, true, 1, CORES - 1), 2000000);
  cr_expect_eq(spin_ns(200, true, 1, CORES), 200000);
  cr_expect_eq(spin_ns(200, true, 0, 1), 200000);
  cr_expect_eq(spin_ns(200, false, 1, 1), 200000);
}

Test(crowd, the_longer_spin_holds_at_both_ends_of_the_options_range) {
  cr_expect_eq(spin_ns(0, true, 1, 1), 0);
  cr_expect_eq(spin_ns(1000000, true, 1, 1), 10 * NS_PER_SECOND);
}

Test(crowd, the_loop_stays_awake_only_while_pauses_keep_ending_within_its_longest_spin) {
  enum { SPIN_NS = 200, MOST_NS = 2000 };
  struct pace pace = {0};
  for (int i = 0; i < 100; i++)
    pace_note(&pace, SPIN_NS, SPIN_NS, MOST_NS);
  for (int i = 0; i < 10; i++) {
    cr_expect_eq(is_paced(&pace), i >= PACED_AFTER_PAUSES);
    pace_note(&pace, MOST_NS, SPIN_NS, MOST_NS);
    pace_note(&pace, 1, SPIN_NS, MOST_NS);
  }
  pace_note(&pace, MOST_NS + 1, SPIN_NS, MOST_NS);
  cr_expect(!is_paced(&pace));
}
