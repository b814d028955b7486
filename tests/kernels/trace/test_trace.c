/* What the daemon asks of CUDA while it serves, as CUPTI sees it. */
#include "tests/kernels/trace/trace.h"
#include "tests/kernels/trace/workload.h"
#include "tests/support/clients.h"
#include "tests/support/faulty.h"
#include "tests/support/pipeline.h"

#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 20, REQUESTS = ROUNDS * ROUND_REQUESTS, LOOSE_SCANS = ROUNDS * ROUND_LOOSE_SCANS };

TestSuite(trace, .timeout = 120);

struct recording {
  struct trace trace;
  gpuprim_pool_figures named_pool, own_pool;
};

static struct test_daemon start_recorded(const char *program, const char *engine, FILE **file) {
  if (!testing_on_gpu())
    cr_skip_test("CUPTI needs a GPU");
  char path[] = "/tmp/gpuprim-trace-XXXXXX";
  *file = fdopen(mkstemp(path), "r");
  cr_assert(*file && !setenv(TRACE_FILE_VARIABLE, path, true));
  setenv("CUDA_INJECTION64_PATH", program_path("cuda-recorder.so"), true);
  const struct test_daemon daemon = daemon_start_program(program, (const char *[]){"--scan-engine", engine, NULL});
  unlink(path);
  return daemon;
}

static struct recording record(const char *engine, bool with_sync) {
  FILE *file;
  struct test_daemon daemon = start_recorded(with_sync ? FAULTY_DAEMON : "gpuprimd", engine, &file);
  gpuprim *gpu = daemon_connect(&daemon);
  static struct workload workload;
  workload_open(&workload, gpu);
  gpuprim_pool *named;
  assert_ok(gpuprim_pool_create(gpu, &named, NULL, NULL));
  workload_run(&workload, 2, workload.pool);

  cr_assert_eq(ftruncate(fileno(file), 0), 0);
  const gpuprim_ticket before = gpuprim_last_ticket(gpu, workload.strands[0].stream);
  if (with_sync)
    assert_ok(gpuprim_fill(gpu, gpuprim_uint(FILL_THAT_SYNCS),
                           gpuprim_buffer_view(workload.strands[0].sums.buffer, GPUPRIM_U64), NULL));
  workload_run(&workload, ROUNDS, named);
  struct recording recording = {.trace = trace_read(file)};
  cr_assert_geq(gpuprim_last_ticket(gpu, workload.strands[0].stream).sequence - before.sequence, REQUESTS / STREAMS);
  cr_assert_gt(recording.trace.kernels, 0,
               "no launch was recorded: is there a cuda-recorder.so, and a libcupti for it?");

  assert_ok(gpuprim_pool_get_figures(gpu, named, &recording.named_pool, NULL));
  assert_ok(gpuprim_pool_get_figures(gpu, NULL, &recording.own_pool, NULL));
  workload_check(&workload);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
  fclose(file);
  return recording;
}

static void assert_batched_without_blocking(const struct trace *trace) {
  cr_expect_eq(trace->blocking_calls, 0, "the loop thread made %u blocking calls, first %s", trace->blocking_calls,
               trace->first_blocking_call);
  cr_expect_lt(trace->kernels, REQUESTS / 4, "%d requests took %u launches", REQUESTS, trace->kernels);
}

Test(trace, mixed_requests_take_few_launches_and_never_block_the_loop) {
  const struct recording recording = record("auto", false);
  assert_batched_without_blocking(&recording.trace);
  cr_expect_leq(recording.trace.cub_scans, LOOSE_SCANS);
}

Test(trace, cub_scans_floats_only_where_any_order_will_do_and_with_scratch_from_the_named_pool) {
  const struct recording recording = record("cub", false);
  assert_batched_without_blocking(&recording.trace);
  cr_expect_eq(recording.trace.cub_scans, LOOSE_SCANS, "CUB ran %u scans, not %d", recording.trace.cub_scans,
               LOOSE_SCANS);
  cr_expect_gt(recording.named_pool.peak_bytes, 0);
  cr_expect_eq(recording.named_pool.used_bytes, 0);
  cr_expect_eq(recording.own_pool.peak_bytes, 0);
}

Test(trace, requests_that_are_each_waited_for_do_not_each_take_a_launch) {
  FILE *file;
  struct test_daemon daemon = start_recorded("gpuprimd", "auto", &file);
  gpuprim *gpu = daemon_connect(&daemon);
  gpuprim_buffer *buffer;
  assert_ok(gpuprim_buffer_create(gpu, &buffer, 4096, NULL, NULL));
  const gpuprim_view view = gpuprim_buffer_view(buffer, GPUPRIM_I32);
  cr_assert_eq(ftruncate(fileno(file), 0), 0);
  for (int i = 0; i < REQUESTS; i++) { /* every other thousand is a replay, and the rest are posts */
    const gpuprim_view part = part_of(view, 0, i / 1000 % 2 ? 1 + (unsigned)i % 1000 : 1000);
    assert_ok(gpuprim_scan(gpu, part, part, NULL, NULL));
  }
  const struct trace trace = trace_read(file);
  const uint64_t replayed = metric_of(gpu, "replayed_requests_total");
  cr_expect(replayed > 0 && replayed < REQUESTS * 2 / 3, "%lu requests were replayed", replayed);
  cr_expect_eq(trace.blocking_calls, 0, "first %s", trace.first_blocking_call);
  cr_expect(trace.kernels > 0 && trace.kernels < REQUESTS, "%d requests took %u launches", REQUESTS, trace.kernels);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
  fclose(file);
}

static const char kernels[] =
    "kernel void bump(int n, int x[n]) { forall (int i = 0; i < n; i++) x[i] = x[i] > 0; }\n"
    "kernel void spin(int n, int x[n]) {\n"
    "  forall (int i = 0; i < n; i++) for (int k = x[i]; k > 0; k--) x[i] = x[i] * x[i] + 1;\n"
    "}\n";

Test(trace, nor_do_pipelines_of_elementwise_kernels_and_scans) {
  FILE *file;
  struct test_daemon daemon = start_recorded("gpuprimd", "auto", &file);
  gpuprim *gpu = daemon_connect(&daemon);
  gpuprim_kernel *bump;
  assert_ok(gpuprim_kernel_create(gpu, &bump, kernels, &(gpuprim_kernel_options){.name = "bump"}, NULL));
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 1000, NULL);
  const gpuprim_arg args[] = {{.scalar = gpuprim_uint(view.count)}, {.array = view}};
  assert_ok(gpuprim_fill(gpu, gpuprim_int(7), view, NULL));
  cr_assert_eq(ftruncate(fileno(file), 0), 0);
  for (int i = 0; i < REQUESTS; i++) {
    assert_ok(gpuprim_launch(gpu, bump, args, 2, NULL, &later));
    assert_ok(gpuprim_scan(gpu, view, view, NULL, NULL));
  }
  const struct trace trace = trace_read(file);
  cr_expect_eq(trace.blocking_calls, 0, "first %s", trace.first_blocking_call);
  cr_expect(trace.kernels > 0 && trace.kernels < REQUESTS, "%d pipelines took %u launches", REQUESTS, trace.kernels);
  assert_ramp(gpu, view, 1, 1, NULL);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
  fclose(file);
}

Test(trace, nor_do_pipelines_of_selections_sorts_and_reductions) {
  FILE *file;
  struct test_daemon daemon = start_recorded("gpuprimd", "auto", &file);
  static struct pipeline pipeline;
  pipeline_open(&pipeline, daemon_connect(&daemon), 0);
  cr_assert_eq(ftruncate(fileno(file), 0), 0);
  for (int i = 0; i < REQUESTS; i++) {
    pipeline_send(&pipeline);
    pipeline_wait(&pipeline);
  }
  const struct trace trace = trace_read(file);
  cr_expect_eq(trace.blocking_calls, 0, "first %s", trace.first_blocking_call);
  cr_expect(trace.kernels > 0 && trace.kernels < REQUESTS * PIPELINE_REQUESTS / 2, "%d pipelines took %u launches",
            REQUESTS, trace.kernels);
  pipeline_check(&pipeline);
  gpuprim_disconnect(pipeline.gpu);
  daemon_stop(&daemon);
  fclose(file);
}

/* After one has run away they are confined, and the fills between them are not. */
Test(trace, a_lane_enters_and_leaves_the_partition_without_blocking) {
  FILE *file;
  struct test_daemon daemon = start_recorded("gpuprimd", "auto", &file);
  gpuprim *gpu = daemon_connect(&daemon);
  gpuprim_kernel *spin;
  assert_ok(gpuprim_kernel_create(gpu, &spin, kernels, &(gpuprim_kernel_options){.name = "spin"}, NULL));
  const gpuprim_view view = device_view(gpu, GPUPRIM_I32, 1 << 26, NULL);
  const gpuprim_arg args[] = {{.scalar = gpuprim_int(1000)}, {.array = view}};
  assert_ok(gpuprim_fill(gpu, gpuprim_int(10000000), view, NULL));
  assert_fails(gpuprim_launch(gpu, spin, args, 2, &(gpuprim_launch_options){.time_limit_ms = 1}, NULL),
               GPUPRIM_TIME_LIMIT, "time limit");
  cr_assert_eq(ftruncate(fileno(file), 0), 0);
  for (int i = 0; i < ROUNDS; i++) {
    assert_ok(gpuprim_fill(gpu, gpuprim_int(2), view, &later));
    assert_ok(gpuprim_launch(gpu, spin, args, 2, NULL, &later));
  }
  assert_ramp(gpu, part_of(view, 0, 1000), 26, 0, NULL);
  const struct trace trace = trace_read(file);
  cr_expect_eq(trace.blocking_calls, 0, "first %s", trace.first_blocking_call);
  cr_expect_geq(trace.kernels, ROUNDS);
  gpuprim_disconnect(gpu);
  daemon_stop(&daemon);
  fclose(file);
}

Test(trace, a_back_end_that_waits_once_is_caught) {
  const struct trace trace = record("auto", true).trace;
  cr_expect_gt(trace.blocking_calls, 0);
  cr_expect(strstr(trace.first_blocking_call, "Synchronize"), "it was \"%s\"", trace.first_blocking_call);
}

Test(trace, the_recorded_requests_give_right_results_on_any_back_end) {
  static struct workload workload;
  workload_open(&workload, connect_shared());
  workload_run(&workload, 2, NULL);
  workload_check(&workload);
  gpuprim_disconnect(workload.gpu);
}

static struct trace read_text(const char *text) {
  FILE *file = fmemopen((void *)text, strlen(text), "r");
  const struct trace trace = trace_read(file);
  fclose(file);
  return trace;
}

Test(trace, waits_blocking_copies_and_plain_allocations_count_on_the_loop_thread_alone) {
  struct trace trace = read_text("loop cudaStreamSynchronize -\nloop cuCtxSynchronize_v2 -\nloop cudaMemcpy -\n"
                                 "loop cuMemcpyDtoH_v2 -\nloop cudaMalloc -\nloop cuMemAlloc_v2 -\nloop cudaFree -\n"
                                 "loop cudaHostRegister -\nloop cuLibraryLoadData -\n");
  cr_expect_eq(trace.blocking_calls, 9);
  cr_expect_str_eq(trace.first_blocking_call, "cudaStreamSynchronize");
  cr_expect_eq(trace.kernels, 0);

  trace = read_text("other cudaEventSynchronize -\nloop cudaMemcpyAsync -\nloop cudaMallocFromPoolAsync -\n"
                    "loop cuMemFreeAsync -\nloop cudaLaunchKernel -\nloop cuLaunchKernel Memcpy\n"
                    "loop cuLaunchKernel _ZN3cub6detail4scan16DeviceScanKernelIfEEvv\n");
  cr_expect_eq(trace.blocking_calls, 0);
  cr_expect_eq(trace.kernels, 2);
  cr_expect_eq(trace.cub_scans, 1);
}
