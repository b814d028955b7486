#include "tests/kernels/trace/workload.h"

enum { COUNT = 1000, LARGE_COUNT = 1 << 22, LOOSE_COUNT = 1 << 16 };
static const float head[] = {2, 2, 2, 2};

static gpuprim_view new_floats(gpuprim *gpu, size_t count, const gpuprim_env *env) {
  gpuprim_buffer *buffer;
  assert_ok(gpuprim_buffer_create(gpu, &buffer, count * sizeof(float), NULL, env));
  return gpuprim_buffer_view(buffer, GPUPRIM_F32);
}

void workload_open(struct workload *workload, gpuprim *gpu) {
  *workload = (struct workload){.gpu = gpu};
  assert_ok(gpuprim_pool_create(gpu, &workload->pool, NULL, NULL));
  assert_ok(gpuprim_kernel_create(gpu, &workload->add,
                                  "kernel void add(int n, const float x[n], float y[n]) {\n"
                                  "  forall (int i = 0; i < n; i++) y[i] += x[i];\n"
                                  "}\n",
                                  NULL, NULL));
  for (size_t i = 0; i < STREAMS; i++) {
    struct strand *strand = &workload->strands[i];
    assert_ok(gpuprim_stream_create(gpu, &strand->stream));
    const gpuprim_env env = {strand->stream, workload->pool, .nosync = true};
    strand->sums = new_floats(gpu, COUNT, &env);
    strand->twice_summed = new_floats(gpu, COUNT, &env);
    strand->totals = new_floats(gpu, COUNT, &env);
    strand->line = new_floats(gpu, i % 10 == 0 ? LARGE_COUNT : i % 10 == 1 ? LOOSE_COUNT : 1 + 100 * i, &env);
  }
}

static void subtract_two(gpuprim *gpu, gpuprim_view view, const gpuprim_env *env) {
  static const gpuprim_step steps[] = {{GPUPRIM_STEP_INPUT, GPUPRIM_F32, {0}},
                                       {GPUPRIM_STEP_CONSTANT, GPUPRIM_F32, {2}},
                                       {GPUPRIM_FN_SUBTRACT, GPUPRIM_F32, {0, 1}},
                                       {GPUPRIM_STEP_STORE, GPUPRIM_F32, {2, 0}}};
  const uint64_t count = view.count;
  const gpuprim_operand operand = gpuprim_operand_of(view, 1, &count);
  const gpuprim_expression expression = {steps,           &operand,         &operand,          .shape = &count,
                                         .step_count = 4, .input_count = 1, .output_count = 1, .rank = 1};
  assert_ok(gpuprim_evaluate(gpu, &expression, env));
}

static void issue_eleven(const struct workload *workload, const struct strand *strand, gpuprim_pool *scan_pool) {
  gpuprim *gpu = workload->gpu;
  const gpuprim_env env = {strand->stream, workload->pool, .nosync = true};
  gpuprim_env for_scans = {strand->stream, scan_pool, GPUPRIM_GPU_TO_GPU, .nosync = true};

  const gpuprim_view passing = new_floats(gpu, COUNT, &env);
  assert_ok(gpuprim_fill(gpu, gpuprim_int(1), passing, &env));
  assert_ok(gpuprim_write(gpu, head, (gpuprim_view){passing.buffer, GPUPRIM_F32, 0, 4}, &env));
  assert_ok(gpuprim_scan(gpu, passing, strand->sums, NULL, &for_scans));
  for_scans.determinism = GPUPRIM_RUN_TO_RUN;
  assert_ok(gpuprim_scan(gpu, strand->sums, strand->twice_summed, NULL, &for_scans));
  assert_ok(gpuprim_copy(gpu, strand->twice_summed, passing, &env));
  const gpuprim_arg args[] = {{.scalar = gpuprim_int(COUNT)}, {.array = passing}, {.array = strand->totals}};
  assert_ok(gpuprim_launch(gpu, workload->add, args, 3, NULL, &env));
  assert_ok(gpuprim_buffer_destroy(gpu, passing.buffer, &env));

  assert_ok(gpuprim_fill(gpu, gpuprim_int(3), strand->line, &env));
  subtract_two(gpu, strand->line, &env);
  for_scans.determinism = strand->line.count == LOOSE_COUNT ? GPUPRIM_NOT_GUARANTEED : GPUPRIM_DEFAULT_DETERMINISM;
  assert_ok(gpuprim_scan(gpu, strand->line, strand->line, NULL, &for_scans));
}

void workload_run(struct workload *workload, unsigned rounds, gpuprim_pool *scan_pool) {
  for (size_t i = 0; i < (size_t)rounds * STREAMS; i++)
    issue_eleven(workload, &workload->strands[i % STREAMS], scan_pool);
  for (size_t i = 0; i < STREAMS; i++)
    assert_ok(gpuprim_wait(workload->gpu, workload->strands[i].stream, GPUPRIM_FOREVER));
  workload->rounds += rounds;
}

/* All sums are whole numbers below 2^24, which any order gives exactly. */
void workload_check(const struct workload *workload) {
  static float totals[STREAMS][COUNT], lasts[STREAMS];
  const gpuprim_env env = {.pool = workload->pool, .nosync = true};
  for (size_t s = 0; s < STREAMS; s++) {
    const gpuprim_view line = workload->strands[s].line;
    assert_ok(gpuprim_read(workload->gpu, workload->strands[s].totals, totals[s], &env));
    assert_ok(gpuprim_read(workload->gpu, (gpuprim_view){line.buffer, line.type, line.count - 1, 1}, &lasts[s], &env));
  }
  assert_ok(gpuprim_wait(workload->gpu, NULL, GPUPRIM_FOREVER));
  for (size_t s = 0; s < STREAMS; s++) {
    for (unsigned i = 0, expected = 0; i < COUNT; i++) {
      expected += i < 4 ? 2 * (i + 1) : i + 5;
      if (totals[s][i] != (float)(workload->rounds * expected))
        cr_assert_fail("total %u of stream %zu is %g after %u rounds", i, s, totals[s][i], workload->rounds);
    }
    cr_assert_eq(lasts[s], (float)workload->strands[s].line.count);
  }
}
