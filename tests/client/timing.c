/* What the daemon tells of its requests' time on the device. */
#include "proto/spin.h"
#include "tests/support/clients.h"

#include <stdio.h>

TestSuite(timing, .timeout = 120);

struct timings {
  char kinds[256]; /* of the first ones, with a space behind each */
  uint64_t count, total_ns, first_ns, last_sequence, instants, disorders;
};

static void record(const gpuprim_timing *timing, void *context) {
  struct timings *timings = context;
  const size_t length = strlen(timings->kinds);
  snprintf(timings->kinds + length, sizeof timings->kinds - length, "%s ", timing->kind);
  timings->first_ns = timings->count++ ? timings->first_ns : timing->start_ns;
  timings->total_ns += timing->duration_ns;
  timings->instants += !timing->duration_ns;
  timings->disorders += timing->ticket.sequence < timings->last_sequence;
  timings->last_sequence = timing->ticket.sequence;
}

Test(timing, each_request_that_ran_is_told_of_before_its_wait_returns) {
  gpuprim *gpu = connect_shared();
  struct timings timings = {0};
  int32_t values[4] = {1, 2, 3, 4};
  assert_ok(gpuprim_time_requests(gpu, record, &timings, NULL));
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 1 << 16, NULL);
  const uint64_t start_ns = now_ns();
  assert_ok(gpuprim_write(gpu, values, part_of(view, 0, 4), &later));
  assert_ok(gpuprim_scan(gpu, view, view, NULL, &later));
  assert_ok(gpuprim_read(gpu, part_of(view, 100, 4), values, NULL));
  const uint64_t end_ns = now_ns();
  cr_assert_eq(values[0], 10);
  cr_assert_str_eq(timings.kinds, "zeros upload work download ");
  cr_assert_eq(timings.last_sequence, gpuprim_last_ticket(gpu, NULL).sequence);
  cr_assert(!timings.instants && timings.first_ns >= start_ns && timings.first_ns + timings.total_ns <= end_ns);
  gpuprim_disconnect(gpu);
}

Test(timing, a_long_queue_of_small_requests_loses_none) {
  enum { COUNT = 5000 };
  gpuprim *gpu = connect_shared();
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 4, NULL);
  struct timings timings = {0};
  assert_ok(gpuprim_time_requests(gpu, record, &timings, NULL));
  for (int i = 0; i < COUNT; i++)
    assert_ok(gpuprim_fill(gpu, gpuprim_int(i), view, &later));
  assert_ramp(gpu, view, COUNT - 1, 0, NULL);
  cr_assert(timings.count == COUNT + 1 && !timings.disorders);
  gpuprim_disconnect(gpu);
}

Test(timing, failed_requests_other_connections_and_later_work_are_not_told_of) {
  gpuprim *gpu = connect_shared(), *other = connect_shared();
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 4, NULL);
  struct timings timings = {0};
  assert_ok(gpuprim_time_requests(gpu, record, &timings, NULL));
  cr_assert(scans_right(other, 1, 10));
  cr_assert_neq(gpuprim_scan(gpu, view, part_of(view, 0, 3), NULL, NULL), GPUPRIM_OK);
  assert_ok(gpuprim_time_requests(gpu, NULL, NULL, NULL));
  cr_assert(scans_right(gpu, 1, 10));
  cr_assert_eq(timings.count, 0);
  gpuprim_disconnect(gpu);
  gpuprim_disconnect(other);
}
