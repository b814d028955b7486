#include "tests/support/pipeline.h"

#include "tests/support/clients.h"

#include <stdlib.h>

static const gpuprim_step keep_positive[] = {
    {GPUPRIM_STEP_INPUT, GPUPRIM_I32, {0}},     {GPUPRIM_STEP_CONSTANT, GPUPRIM_I32, {0}},
    {GPUPRIM_FN_GREATER, GPUPRIM_BOOL, {0, 1}}, {GPUPRIM_STEP_KEEP, GPUPRIM_BOOL, {2}},
    {GPUPRIM_STEP_SELECT, GPUPRIM_I32, {0, 0}}, {GPUPRIM_STEP_STORE_KEPT, GPUPRIM_I64, {0, 1}}};
static const gpuprim_step flag_odd[] = {{GPUPRIM_STEP_INPUT, GPUPRIM_I32, {0}},
                                        {GPUPRIM_STEP_CONSTANT, GPUPRIM_I32, {1}},
                                        {GPUPRIM_FN_BITWISE_AND, GPUPRIM_I32, {0, 1}},
                                        {GPUPRIM_STEP_STORE, GPUPRIM_I32, {2, 0}}};
static const gpuprim_step run_sums[] = {{GPUPRIM_STEP_INPUT, GPUPRIM_I32, {0}},
                                        {GPUPRIM_STEP_SCAN, GPUPRIM_I32, {0, GPUPRIM_SUM}},
                                        {GPUPRIM_STEP_STORE, GPUPRIM_I32, {1, 0}}};
static const gpuprim_step add_up[] = {{GPUPRIM_STEP_INPUT, GPUPRIM_I32, {0}},
                                      {GPUPRIM_STEP_REDUCE, GPUPRIM_I32, {0, GPUPRIM_SUM}},
                                      {GPUPRIM_STEP_LINE_STORE, GPUPRIM_I32, {1, 0}}};

void pipeline_open(struct pipeline *pipeline, gpuprim *gpu, unsigned seed) {
  pipeline->gpu = gpu;
  pipeline->env = (gpuprim_env){new_stream(gpu), .nosync = true};
  gpuprim_view *arrays[] = {&pipeline->in, &pipeline->kept, &pipeline->flags, &pipeline->odd, &pipeline->sums};
  for (size_t i = 0; i < sizeof arrays / sizeof(gpuprim_view *); i++)
    *arrays[i] = device_view(gpu, GPUPRIM_I32, PIPELINE_ELEMENTS, NULL);
  pipeline->kept_count = device_view(gpu, GPUPRIM_I64, 1, NULL);
  pipeline->odd_count = device_view(gpu, GPUPRIM_U16, 1, NULL);
  pipeline->total = host_view(gpu, GPUPRIM_I32, 1);
  pipeline_renew(pipeline, seed);
  pipeline_send(pipeline);
  pipeline_wait(pipeline);
}

void pipeline_renew(struct pipeline *pipeline, unsigned seed) {
  for (size_t i = 0; i < PIPELINE_ELEMENTS; i++)
    pipeline->numbers[i] = rand_r(&seed) % 2000 - 700;
  assert_ok(gpuprim_write(pipeline->gpu, pipeline->numbers, pipeline->in, &pipeline->env));
}

static void evaluate(const struct pipeline *pipeline, const gpuprim_step *steps, size_t size_bytes, gpuprim_view in,
                     gpuprim_view length, gpuprim_view out) {
  const gpuprim_view outs[] = {out, pipeline->kept_count};
  const gpuprim_operand input = gpuprim_operand_of(in, 1, NULL);
  const gpuprim_operand outputs[] = {gpuprim_operand_of(outs[0], 1, NULL), gpuprim_operand_of(outs[1], 1, NULL)};
  const gpuprim_expression expression = {steps,
                                         &input,
                                         outputs,
                                         .shape = &in.count,
                                         .length = length,
                                         .step_count = (uint32_t)(size_bytes / sizeof *steps),
                                         .input_count = 1,
                                         .output_count = steps == keep_positive ? 2 : 1,
                                         .rank = 1,
                                         .axes = steps == run_sums || steps == add_up};
  assert_ok(gpuprim_evaluate(pipeline->gpu, &expression, &pipeline->env));
}

void pipeline_send(const struct pipeline *pipeline) {
  const gpuprim_view kept = pipeline->kept, kept_count = pipeline->kept_count, odd_count = pipeline->odd_count;
  evaluate(pipeline, keep_positive, sizeof keep_positive, pipeline->in, (gpuprim_view){0}, kept);
  assert_ok(gpuprim_sort(pipeline->gpu, kept, kept, &(gpuprim_sort_options){.length = kept_count}, &pipeline->env));
  evaluate(pipeline, flag_odd, sizeof flag_odd, kept, kept_count, pipeline->flags);
  assert_ok(gpuprim_select(pipeline->gpu, kept, pipeline->flags, pipeline->odd, odd_count,
                           &(gpuprim_select_options){.length = kept_count}, &pipeline->env));
  evaluate(pipeline, run_sums, sizeof run_sums, pipeline->odd, odd_count, pipeline->sums);
  evaluate(pipeline, add_up, sizeof add_up, pipeline->odd, odd_count, pipeline->total);
}

void pipeline_wait(const struct pipeline *pipeline) {
  assert_ok(gpuprim_wait(pipeline->gpu, pipeline->env.stream, GPUPRIM_FOREVER));
}

static int compare(const void *a, const void *b) { return *(const int32_t *)a - *(const int32_t *)b; }

void pipeline_check(const struct pipeline *pipeline) {
  int32_t sorted[PIPELINE_ELEMENTS], sums[PIPELINE_ELEMENTS], sum = 0;
  uint16_t count, odd = 0;
  memcpy(sorted, pipeline->numbers, sizeof sorted);
  qsort(sorted, PIPELINE_ELEMENTS, sizeof *sorted, compare);
  assert_ok(gpuprim_read(pipeline->gpu, pipeline->sums, sums, &pipeline->env));
  assert_ok(gpuprim_read(pipeline->gpu, pipeline->odd_count, &count, &pipeline->env));
  pipeline_wait(pipeline);
  for (size_t i = 0; i < PIPELINE_ELEMENTS; i++)
    if (sorted[i] > 0 && sorted[i] % 2 && sums[odd++] != (sum += sorted[i]))
      cr_assert_fail("running sum %d is %d, and not %d", odd - 1, sums[odd - 1], sum);
  cr_assert_eq(count, odd);
  cr_assert_eq(*(const int32_t *)gpuprim_buffer_data(pipeline->total.buffer), sum);
}
