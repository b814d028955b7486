/* What the daemon does round an expression: new memory, order, empty shapes and departures. Its back end hands out
 * dirty memory, and delays launches. */
#include "proto/frame.h"
#include "tests/server/expressions/steps.h"
#include "tests/support/faulty.h"
#include "tests/support/raw.h"
#include "tests/support/wild_requests.h"

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static struct test_daemon faulty;
static gpuprim *gpu;

static void start(void) {
  faulty = daemon_start_program(FAULTY_DAEMON, (const char *[]){"--kernel-time-limit=1000", "--memory-limit=256M",
                                                                "--host-memory-limit=64M", NULL});
  gpu = daemon_connect(&faulty);
}

static void stop(void) {
  gpuprim_disconnect(gpu);
  daemon_stop(&faulty);
}

TestSuite(requests, .init = start, .timeout = 120);

static gpuprim_view fresh(uint64_t count) { return device_view(gpu, GPUPRIM_I32, count, NULL); }

static gpuprim_view ramp(int32_t first, uint64_t count) {
  const gpuprim_view view = fresh(count);
  assert_ok(
      EVALUATE(NULL, INDEXES, SHAPE(count), INPUTS(indices((uint64_t)(int64_t)first, count)), OUTPUTS(flat(view))));
  return view;
}

static uint64_t operations(void) { return metric_of(gpu, "batch_size_sum"); }

Test(requests, new_memory_that_is_all_written_is_not_zeroed_first) {
  const gpuprim_operand in = SHAPED(ramp(0, 12), 3, 4);
  const gpuprim_view turned = fresh(12), sums = fresh(3);
  const uint64_t before = operations();
  assert_ok(
      EVALUATE(NULL, COPIES, SHAPE(3, 4), INPUTS(in), OUTPUTS(gpuprim_operand_transpose(SHAPED(turned, 4, 3), 0, 1))));
  assert_ok(EVALUATE(NULL, REDUCES(MAX), SHAPE(3, 4), .axes = 2, INPUTS(in), OUTPUTS(flat(sums))));
  cr_assert_eq(operations() - before, 2);
  assert_ramp(gpu, part_of(turned, 3, 3), 1, 4, NULL);
  assert_ramp(gpu, sums, 3, 4, NULL);
  stop();
}

Test(requests, new_memory_that_is_not_all_written_shows_no_old_data) {
  const gpuprim_view numbers = ramp(0, 12), gaps = fresh(12), cut = fresh(12), picked = fresh(12), own = fresh(12);
  gpuprim_operand ends = SHAPED(gaps, 2, 6);
  ends.shape[1] = 2;
  ends.strides[0] = 10;
  assert_ok(EVALUATE(NULL, COPIES, SHAPE(2, 2), INPUTS(flat(part_of(numbers, 1, 2))), OUTPUTS(ends)));
  assert_ramp(gpu, part_of(gaps, 2, 8), 0, 0, NULL);
  assert_ok(
      EVALUATE(NULL, COPIES, SHAPE(12), INPUTS(flat(numbers)), OUTPUTS(flat(cut)), .length = part_of(numbers, 5, 1)));
  assert_ramp(gpu, part_of(cut, 0, 5), 0, 1, NULL);
  assert_ramp(gpu, part_of(cut, 5, 7), 0, 0, NULL);
  assert_ok(EVALUATE(NULL, SELECTS_NONZERO, SHAPE(12), INPUTS(flat(numbers)), OUTPUTS(flat(picked), flat(fresh(1)))));
  assert_ramp(gpu, part_of(picked, 0, 11), 1, 1, NULL);
  assert_ramp(gpu, part_of(picked, 11, 1), 0, 0, NULL);
  assert_ok(EVALUATE(NULL, COPIES, SHAPE(12), INPUTS(flat(own)), OUTPUTS(flat(own))));
  assert_ramp(gpu, own, 0, 0, NULL);
  stop();
}

Test(requests, a_failure_on_the_device_names_its_cause_and_shows_no_old_data) {
  const gpuprim_view numbers = ramp(0, 12), greatest = fresh(1), skipped = fresh(12);
  assert_fails(EVALUATE(NULL, REDUCES(MAX), SHAPE(12), .axes = 1, INPUTS(flat(numbers)), OUTPUTS(flat(greatest)),
                        .length = part_of(numbers, 0, 1)),
               GPUPRIM_INVALID, "nothing has no maximum");
  int32_t value;
  assert_ok(gpuprim_read(gpu, greatest, &value, NULL));
  cr_assert(value == 0 || value == INT32_MIN, "%#x", value);
  assert_fails(
      EVALUATE(NULL, SELECTS_NONZERO, SHAPE(12), INPUTS(flat(numbers)), OUTPUTS(flat(fresh(10)), flat(fresh(1)))),
      GPUPRIM_OUT_OF_RANGE, "11 elements are selected, but an output has room for 10");
  assert_fails(
      EVALUATE(NULL, SELECTS_NONZERO, SHAPE(12), INPUTS(flat(numbers)), OUTPUTS(flat(fresh(0)), flat(fresh(1)))),
      GPUPRIM_OUT_OF_RANGE, "has room for 0");
  for (uint64_t bins = 0; bins < 12; bins += 11)
    assert_fails(EVALUATE(NULL, COUNTS, SHAPE(12), INPUTS(flat(numbers)), OUTPUTS(flat(fresh(bins)))),
                 GPUPRIM_BAD_INDEX, "number of bins");
  assert_ok(EVALUATE(&later, COPIES, SHAPE(13), INPUTS(flat(numbers)), OUTPUTS(flat(skipped))));
  assert_fails(EVALUATE(NULL, COPIES, SHAPE(12), INPUTS(flat(numbers)), OUTPUTS(flat(skipped))), GPUPRIM_INVALID,
               "[13]");
  assert_ramp(gpu, skipped, 0, 0, NULL);
  stop();
}

Test(requests, no_elements_give_identities_and_zeros) {
  const gpuprim_view none = fresh(0), products = fresh(3), picked = fresh(4), kept = ramp(7, 1), bins = ramp(1, 5);
  assert_ok(EVALUATE(NULL, COPIES, SHAPE(0), INPUTS(flat(none)), OUTPUTS(flat(none))));
  assert_ok(EVALUATE(NULL, REDUCES(MIN), SHAPE(0, 0), .axes = 2, INPUTS(SHAPED(none, 0, 0)), OUTPUTS(flat(none))));
  assert_ok(EVALUATE(NULL, REDUCES(PROD), SHAPE(0, 3), .axes = 1, INPUTS(SHAPED(none, 0, 3)), OUTPUTS(flat(products)),
                     .length = kept));
  assert_ramp(gpu, products, 1, 0, NULL);
  assert_ok(EVALUATE(NULL, SELECTS_NONZERO, SHAPE(0), INPUTS(flat(none)), OUTPUTS(flat(picked), flat(kept))));
  assert_ramp(gpu, picked, 0, 0, NULL);
  assert_ramp(gpu, kept, 0, 0, NULL);
  assert_ok(EVALUATE(NULL, COUNTS, SHAPE(0), INPUTS(flat(none)), OUTPUTS(flat(bins))));
  assert_ramp(gpu, bins, 0, 0, NULL);
  stop();
}

Test(requests, inputs_are_read_before_any_output_that_lies_on_them_is_written) {
  for (uint64_t count = 5; count < 1 << 20; count *= 40) {
    const gpuprim_view one = ramp(0, count), other = ramp(1000, count);
    assert_ok(EVALUATE(NULL,
                       STEPS(STEP(INPUT, I32, 0), STEP(STORE, I32, 0, 1), STEP(INPUT, I32, 1), STEP(STORE, I32, 2, 0)),
                       SHAPE(count), INPUTS(flat(one), flat(other)), OUTPUTS(flat(one), flat(other))));
    assert_ramp(gpu, one, 1000, 1, NULL);
    assert_ramp(gpu, other, 0, 1, NULL);
  }
  stop();
}

Test(requests, an_operands_own_length_shortens_a_host_buffer_that_is_walked_backwards) {
  const gpuprim_view numbers = ramp(0, 12), host = host_view(gpu, GPUPRIM_I32, 12);
  gpuprim_operand backwards = gpuprim_operand_slice(flat(host), 0, 11, 12, -1);
  backwards.length = part_of(numbers, 4, 1);
  assert_ok(EVALUATE(NULL, COPIES, SHAPE(12), INPUTS(flat(numbers)), OUTPUTS(backwards)));
  assert_ramp(gpu, part_of(host, 0, 8), 0, 0, NULL);
  assert_ramp(gpu, part_of(host, 8, 4), 3, -1, NULL);
  stop();
}

/* Each adds up to 24 slots of one buffer, and writes the sum to up to 8 others. */
Test(requests, bursts_with_many_operands_run_as_if_in_order) {
  enum { SLOTS = 200, SLOT = 16, BURST = 600 };
  static uint32_t expected[SLOTS], actual[SLOTS][SLOT];
  const gpuprim_view memory = ramp(0, (uint64_t)SLOTS * SLOT);
  for (uint32_t slot = 0; slot < SLOTS; slot++)
    assert_ok(
        gpuprim_fill(gpu, gpuprim_int(expected[slot] = slot), part_of(memory, (uint64_t)slot * SLOT, SLOT), &later));
  srand48(7);
  freeze(&faulty);
  for (unsigned request = 0; request < BURST; request++) {
    gpuprim_step steps[GPUPRIM_MAX_STEPS] = {STEP(CONSTANT, I32, 1)};
    gpuprim_operand operands[GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS];
    const uint32_t inputs = request % 8 ? 1 : GPUPRIM_MAX_INPUTS, outputs = request % 16 ? 1 : GPUPRIM_MAX_OUTPUTS;
    uint32_t count = 1, sum = 1, slot = (uint32_t)lrand48();
    for (uint32_t i = 0; i < inputs + outputs; i++) {
      slot = (slot + 1 + (uint32_t)lrand48() % 5) % SLOTS;
      operands[i] = flat(part_of(memory, (uint64_t)slot * SLOT, SLOT));
      if (i < inputs) {
        sum += expected[slot];
        steps[count++] = (gpuprim_step)STEP(INPUT, I32, (uint8_t)i);
        steps[count++] = (gpuprim_step)FN(ADD, I32, (uint8_t)(2 * i), (uint8_t)(2 * i + 1));
      } else {
        expected[slot] = sum;
        steps[count++] = (gpuprim_step)STEP(STORE, I32, (uint8_t)(2 * inputs), (uint8_t)(i - inputs));
      }
    }
    if (request == BURST / 4) /* before the ring is full */
      thaw(&faulty);
    assert_ok(EVALUATE(&later, .steps = steps, .step_count = count, SHAPE(SLOT), .inputs = operands,
                       .input_count = inputs, .outputs = operands + inputs, .output_count = outputs));
  }
  assert_ok(gpuprim_read(gpu, memory, actual, NULL));
  for (uint32_t slot = 0; slot < SLOTS; slot++)
    cr_assert(actual[slot][0] == expected[slot] && actual[slot][SLOT - 1] == expected[slot], "slot %u", slot);
  stop();
}

/* Each of these remainders takes over a hundred times its estimate. */
Test(requests, slow_arguments_are_not_taken_for_a_hang) {
  stop();
  faulty = daemon_start((const char *[]){"--backend=cpu", "--hang-timeout=500", "--compile-after=never", NULL});
  assert_ok(gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_path = faulty.socket_path}));
  const gpuprim_view pair = device_view(gpu, GPUPRIM_F64, 2, NULL);
  assert_ok(gpuprim_write(gpu, (double[]){0x1.3p1023, 0x1.7654321p-1000}, pair, NULL));
  const gpuprim_view greatest = device_view(gpu, GPUPRIM_F64, 1, NULL);
  assert_ok(EVALUATE(
      NULL,
      STEPS(STEP(INDEX, I64, 0), STEP(CONVERT, F64, 0), STEP(INPUT, F64, 1), FN(SUBTRACT, F64, 2, 1),
            STEP(INPUT, F64, 2), FN(FMOD, F64, 3, 4), STEP(REDUCE, F64, 5, GPUPRIM_MAX), STEP(LINE_STORE, F64, 6, 0)),
      SHAPE(1 << 21), .axes = 1, INPUTS(indices(0, 1 << 21), flat(part_of(pair, 0, 1)), flat(part_of(pair, 1, 1))),
      OUTPUTS(flat(greatest))));
  double result;
  assert_ok(gpuprim_read(gpu, greatest, &result, NULL));
  cr_assert_eq(result, fmod(0x1.3p1023, 0x1.7654321p-1000));
  stop();
}

static gpuprim_status leave_with_write(uint64_t claimed_count) {
  gpuprim *watcher = gpu;
  gpuprim_view shared;
  gpu = daemon_connect(&faulty);
  assert_ok(gpuprim_attach(gpu, &shared, "ramp", &(gpuprim_attach_options){.writable = true}, NULL));
  assert_ok(EVALUATE(&later, INDEXES, SHAPE(claimed_count), INPUTS(indices(5, 12)), OUTPUTS(flat(shared))));
  const gpuprim_status status = gpuprim_finish(gpu);
  gpu = watcher;
  return status;
}

Test(requests, a_departing_clients_write_to_a_published_array_is_made_or_reported) {
  const gpuprim_view view = fresh(12);
  assert_ok(gpuprim_publish(gpu, "ramp", view.buffer, GPUPRIM_I32, NULL, NULL));
  assert_fails(leave_with_write(13), GPUPRIM_INVALID, "a write to a shared array was not made");
  assert_ok(leave_with_write(12));
  assert_ramp(gpu, view, 5, 1, NULL);
  stop();
}

Test(requests, known_steps_are_not_checked_again_and_a_flood_of_new_ones_is_forgotten) {
  enum { FLOOD = 20000 };
  const gpuprim_view view = ramp(0, 4);
  const uint64_t checks = metric_of(gpu, "expression_checks_total");
  ramp(9, 700);
  cr_assert_eq(metric_of(gpu, "expression_checks_total"), checks);
  for (unsigned i = 0; i < FLOOD; i++)
    assert_ok(EVALUATE(&later, STEPS(STEP(CONSTANT, I32, (uint8_t)i, (uint8_t)(i >> 8)), STEP(STORE, I32, 0, 0)),
                       SHAPE(4), OUTPUTS(flat(view))));
  assert_ramp(gpu, view, FLOOD - 1, 0, NULL);
  cr_assert_eq(metric_of(gpu, "expression_checks_total"), checks + FLOOD);
  cr_assert_lt(metric_of(gpu, "expressions"), FLOOD / 2);
  cr_assert_eq(usage_of(gpu).compiles, 0);
  stop();
}

static void add_frame(struct bytes *frames, const char *message) {
  size_t size_bytes;
  char *frame = raw_frame(message, &size_bytes);
  cr_assert(bytes_reserve(frames, size_bytes));
  memcpy(frames->data + frames->end, frame, size_bytes);
  frames->end += size_bytes;
  free(frame);
}

Test(requests, wild_ones_leave_the_daemon_whole_and_many_of_them_run) {
  enum { CLIENTS = 600 };
  srand48(11);
  unsigned accepted = 0;
  for (unsigned client = 0; client < CLIENTS; client++) {
    uint8_t choices[48] = {0, UINT8_MAX};
    for (size_t i = 2; i < sizeof choices; i++)
      choices[i] = (uint8_t)(lrand48() % (i == 3 || lrand48() % 4 == 0 ? 256 : 16));
    struct bytes frames = {0};
    const int socket = raw_greet(&faulty);
    wild_requests(&frames, choices, sizeof choices, 1);
    add_frame(&frames, "['wait', {}]");
    add_frame(&frames, "['last word', {}]");
    raw_send_bytes(socket, frames.data, frames.end); /* in one piece, since a wild frame may end the connection */
    const char *event = "";
    while (!strstr(event, "['error'") && !strstr(event, "['done'") && strcmp(event, "closed") != 0)
      event = raw_receive(socket);
    accepted += strstr(event, "['done'") != NULL; /* the first request, which is an expression */
    while (!strstr(event, "last word") && strcmp(event, "closed") != 0)
      event = raw_receive(socket);
    close(socket);
    bytes_free(&frames);
  }
  cr_assert_gt(metric_of(gpu, "expressions"), CLIENTS / 2);
  cr_assert_gt(accepted, CLIENTS / 10);
  cr_assert(scans_right(gpu, 3, 1000));
  stop();
}
