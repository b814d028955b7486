/* Scans that share one request (server/check/burst.h). */
#include "tests/support/clients.h"
#include "tests/support/faulty.h"

#include <stdlib.h>

enum { PAIRS = 160, ARRAYS = 2 * PAIRS, WORDS = 96, MIDDLE = 100 };

static struct test_daemon own;
static gpuprim *gpu;
static gpuprim_view arrays[ARRAYS]; /* of u32: the inputs, and then the outputs */
static uint32_t model[ARRAYS][WORDS];
static unsigned seed = 1;

static uint32_t below(uint32_t end) { return (uint32_t)rand_r(&seed) % end; }

static void start_on(const char *program) {
  own = daemon_start_program(program, NULL);
  gpu = daemon_connect(&own);
  for (size_t i = 0; i < ARRAYS; i++) {
    for (size_t k = 0; k < WORDS; k++)
      model[i][k] = 0x3f800000 + below(1 << 23); /* as floats they are from 1 to 2 */
    arrays[i] = device_view(gpu, GPUPRIM_U32, WORDS, &later);
    assert_ok(gpuprim_write(gpu, model[i], arrays[i], &later));
  }
  assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
}

static void start(void) { start_on(FAULTY_DAEMON); }

static void stop(void) {
  gpuprim_disconnect(gpu);
  daemon_stop(&own);
}

TestSuite(bursts, .fini = stop, .timeout = 120);

static uint64_t in_bursts(void) { return metric_of(gpu, "burst_requests_total"); }

static void model_sum(size_t from, size_t to) {
  for (uint32_t k = 0, sum = 0; k < WORDS; k++)
    model[to][k] = sum += model[from][k];
}

static void queue_sum(size_t from, size_t to) {
  assert_ok(gpuprim_scan(gpu, arrays[from], arrays[to], NULL, &later));
  model_sum(from, to);
}

static void queue_sums(size_t first, size_t end) {
  for (size_t i = first; i < end; i++)
    queue_sum(i, PAIRS + i);
}

static void assert_as_model(void) {
  static uint32_t got[ARRAYS][WORDS];
  for (size_t i = 0; i < ARRAYS; i++)
    assert_ok(gpuprim_read(gpu, arrays[i], got[i], &later));
  assert_ok(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
  for (size_t i = 0; i < ARRAYS; i++)
    cr_assert_arr_eq(got[i], model[i], sizeof got[i], "array %zu", i);
}

static void queue_varied_scan(size_t i, const gpuprim_env *env) {
  static const gpuprim_type types[] = {GPUPRIM_F32, GPUPRIM_I32, GPUPRIM_F64, GPUPRIM_U64, GPUPRIM_U8};
  static const gpuprim_op ops[] = {GPUPRIM_SUM, GPUPRIM_MAX, GPUPRIM_MIN};
  const gpuprim_type type = types[i % 5];
  const uint64_t count = 1 + i * 7 % 45;
  assert_ok(gpuprim_scan(gpu, (gpuprim_view){arrays[i].buffer, type, i % 3, count},
                         (gpuprim_view){arrays[PAIRS + i].buffer, type, i % 2, count},
                         &(gpuprim_scan_options){.op = ops[i % 3], .exclusive = i % 4 == 1}, env));
}

Test(bursts, scans_of_any_type_length_and_operator_have_the_bits_and_tickets_that_they_have_alone) {
  start_on("gpuprimd");
  for (size_t i = 0; i < PAIRS; i++) {
    uint32_t alone[WORDS];
    queue_varied_scan(i, NULL);
    assert_ok(gpuprim_read(gpu, arrays[PAIRS + i], alone, &later));
    assert_ok(gpuprim_write(gpu, model[PAIRS + i], arrays[PAIRS + i], NULL));
    memcpy(model[PAIRS + i], alone, sizeof alone);
  }
  cr_assert_eq(in_bursts(), 0);
  const uint64_t requests = usage_of(gpu).requests;
  freeze(&own);
  for (size_t i = 0; i < PAIRS; i++)
    queue_varied_scan(i, &later);
  const gpuprim_ticket last = gpuprim_last_ticket(gpu, NULL);
  thaw(&own);
  assert_ok(gpuprim_wait_ticket(gpu, last, GPUPRIM_FOREVER));
  cr_assert_geq(usage_of(gpu).requests - requests, PAIRS);
  cr_assert_gt(in_bursts(), PAIRS / 4);
  assert_as_model();
}

Test(bursts, scans_that_depend_on_those_of_a_burst_keep_their_order) {
  start();
  for (int round = 0; round < 40; round++) {
    const size_t cut = 60 + below(PAIRS - 60), earlier = cut - 1 - below(round % 2 ? 3 : 50);
    freeze(&own);
    queue_sums(0, cut);
    if (round % 5 == 0)
      queue_sum(PAIRS + earlier, PAIRS + cut); /* reads its output */
    else if (round % 5 == 1)
      queue_sum(cut, earlier); /* writes its input */
    else if (round % 5 == 2)
      queue_sum(cut, PAIRS + earlier); /* writes its output */
    else if (round % 5 == 3)
      queue_sum(cut, cut); /* is free, and in place */
    else
      assert_ok(gpuprim_write(gpu, model[0], arrays[earlier], &later));
    if (round % 5 == 4)
      memcpy(model[earlier], model[0], sizeof *model);
    queue_sums(cut, PAIRS);
    thaw(&own);
    assert_as_model();
  }
  cr_assert_gt(in_bursts(), 400);
}

/* A device may keep an order by chance, so this counts. Each of four runs has 32 scans before its burst. */
Test(bursts, a_scan_that_needs_an_order_joins_none) {
  start();
  hold_stream(gpu, &later);
  queue_sums(0, 39);
  queue_sum(PAIRS + 38, PAIRS + 156);
  queue_sums(39, 78);
  queue_sum(157, 77);
  queue_sums(78, 117);
  queue_sum(158, PAIRS + 116);
  queue_sums(117, 156);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(0), part_of(arrays[0], 0, 0), &(gpuprim_env){.stream = new_stream(gpu)}));
  release_streams(&own);
  assert_as_model();
  cr_assert_eq(in_bursts(), 4UL * (39 - 32));
}

Test(bursts, other_work_that_does_not_depend_on_them_shares_their_launch) {
  start();
  const gpuprim_env second = {.stream = new_stream(gpu)};
  hold_stream(gpu, &later);
  assert_ok(gpuprim_after(gpu, gpuprim_last_ticket(gpu, NULL), &(gpuprim_env){second.stream, .nosync = true}));
  const gpuprim_env queued = {second.stream, .nosync = true}, third = {.stream = new_stream(gpu)};
  for (size_t i = 0; i < 140; i++) {
    const gpuprim_view in = part_of(arrays[i], 0, 2), out = part_of(arrays[PAIRS + i], 0, 2);
    assert_ok(i % 35 == 34 ? gpuprim_copy(gpu, in, out, &queued) : gpuprim_scan(gpu, in, out, NULL, &queued));
  }
  gpuprim_usage before;
  assert_ok(gpuprim_get_usage(gpu, &before, &third));
  release_streams(&own);
  assert_ok(gpuprim_wait(gpu, second.stream, GPUPRIM_FOREVER));
  cr_assert_eq(in_bursts(), 4UL * 2);
  cr_assert_leq(usage_of(gpu).launches - before.launches, 2);
}

Test(bursts, a_wrong_scan_among_them_fails_at_its_own_ticket_and_those_before_it_are_made) {
  start();
  gpuprim_view readable;
  assert_ok(gpuprim_publish(gpu, "last", arrays[ARRAYS - 1].buffer, GPUPRIM_U32, NULL, NULL));
  assert_ok(gpuprim_attach(gpu, &readable, "last", NULL, NULL));
  const gpuprim_view in = arrays[MIDDLE], out = arrays[PAIRS + MIDDLE];
  const struct {
    gpuprim_view in, out;
    gpuprim_status status;
    const char *words;
  } cases[] = {{part_of(in, 1, WORDS), out, GPUPRIM_OUT_OF_RANGE, "the input"},
               {in, part_of(out, 1, WORDS), GPUPRIM_OUT_OF_RANGE, "the output"},
               {in, part_of(out, 0, WORDS - 1), GPUPRIM_INVALID, "the counts must agree"},
               {part_of(in, 0, WORDS - 1), part_of(in, 1, WORDS - 1), GPUPRIM_INVALID, "overlaps"},
               {in, readable, GPUPRIM_FORBIDDEN, "read-only"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const uint64_t before = in_bursts();
    freeze(&own);
    for (size_t k = 0; k < MIDDLE; k++)
      queue_sum(PAIRS + k, PAIRS + k);
    const gpuprim_ticket good = gpuprim_last_ticket(gpu, NULL);
    assert_ok(gpuprim_scan(gpu, cases[i].in, cases[i].out, NULL, &later));
    for (size_t k = MIDDLE + 1; k < PAIRS; k++)
      assert_ok(gpuprim_scan(gpu, arrays[k], arrays[PAIRS + k], NULL, &later));
    thaw(&own);
    assert_ok(gpuprim_wait_ticket(gpu, good, GPUPRIM_FOREVER));
    assert_fails(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER), cases[i].status, cases[i].words);
    cr_assert_gt(in_bursts(), before);
    assert_as_model();
  }
}

Test(bursts, new_memory_among_them_shows_zeros) {
  start();
  const gpuprim_view in = device_view(gpu, GPUPRIM_U32, WORDS, NULL), out = device_view(gpu, GPUPRIM_I32, 200, NULL);
  freeze(&own);
  queue_sums(0, MIDDLE / 2);
  assert_ok(gpuprim_scan(gpu, in, arrays[PAIRS + MIDDLE], NULL, &later));
  memset(model[PAIRS + MIDDLE], 0, sizeof *model);
  queue_sums(MIDDLE / 2, MIDDLE);
  assert_ok(gpuprim_scan(gpu, arrays[MIDDLE], (gpuprim_view){out.buffer, GPUPRIM_U32, 0, WORDS}, NULL, &later));
  thaw(&own);
  assert_ramp(gpu, part_of(out, WORDS, 200 - WORDS), 0, 0, NULL);
  cr_assert_gt(in_bursts(), 0);
  assert_as_model();
}

Test(bursts, another_stream_may_wait_for_a_ticket_in_the_middle_of_one) {
  start();
  const gpuprim_env second = {new_stream(gpu), .nosync = true};
  uint32_t got[WORDS];
  hold_stream(gpu, &later);
  queue_sums(0, MIDDLE + 1);
  const gpuprim_ticket middle = gpuprim_last_ticket(gpu, NULL);
  queue_sums(MIDDLE + 1, PAIRS);
  assert_ok(gpuprim_after(gpu, middle, &second));
  assert_ok(gpuprim_read(gpu, arrays[PAIRS + MIDDLE], got, &second));
  assert_fails(gpuprim_wait(gpu, second.stream, 5), GPUPRIM_TIMEOUT, "not done");
  release_streams(&own);
  assert_ok(gpuprim_wait(gpu, second.stream, GPUPRIM_FOREVER));
  cr_assert_arr_eq(got, model[PAIRS + MIDDLE], sizeof got);
  cr_assert_gt(in_bursts(), PAIRS / 2);
}

Test(bursts, one_that_waits_while_its_buffer_moves_writes_to_the_new_place) {
  start();
  if (testing_on_gpu())
    cr_skip_test("a mapping would need a CUDA context");
  const gpuprim_env second = {.stream = new_stream(gpu)};
  hold_stream(gpu, &later);
  assert_ok(gpuprim_after(gpu, gpuprim_last_ticket(gpu, NULL), &(gpuprim_env){second.stream, .nosync = true}));
  for (size_t i = 0; i < MIDDLE; i++) {
    assert_ok(gpuprim_scan(gpu, arrays[i], arrays[PAIRS + i], NULL, &(gpuprim_env){second.stream, .nosync = true}));
    model_sum(i, PAIRS + i);
  }
  const gpuprim_mapping *mapping;
  assert_ok(
      gpuprim_buffer_map(gpu, arrays[PAIRS + MIDDLE - 1].buffer, &mapping, &(gpuprim_env){.stream = new_stream(gpu)}));
  gpuprim_mapping_release(mapping);
  release_streams(&own);
  assert_ok(gpuprim_wait(gpu, second.stream, GPUPRIM_FOREVER));
  cr_assert_eq(in_bursts(), MIDDLE - 32);
  assert_as_model();
}

Test(bursts, a_write_to_a_published_array_in_one_is_made_though_its_client_leaves) {
  start();
  gpuprim *watcher = daemon_connect(&own);
  gpuprim_view published;
  assert_ok(gpuprim_publish(gpu, "sums", arrays[PAIRS + MIDDLE].buffer, GPUPRIM_U32, NULL, NULL));
  assert_ok(gpuprim_attach(watcher, &published, "sums", NULL, NULL));
  freeze(&own);
  queue_sums(0, PAIRS);
  thaw(&own);
  gpuprim_disconnect(gpu);
  gpu = watcher;
  uint32_t got[WORDS];
  assert_ok(gpuprim_read(gpu, published, got, NULL));
  cr_assert_arr_eq(got, model[PAIRS + MIDDLE], sizeof got);
  cr_assert_gt(in_bursts(), 0);
}
