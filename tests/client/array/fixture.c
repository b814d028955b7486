#include "tests/client/array/fixture.h"

#include <math.h>
#include <stdio.h>

gpuprim *gpu;
gpuprim_graph *graph;
struct passes sent;

static void make_graph(const gpuprim_graph_options *options) {
  assert_ok(gpuprim_graph_create(gpu, &graph, options));
  assert_ok(gpuprim_graph_observe(graph, record_pass, &sent));
}

void open_graph(void) {
  gpu = connect_shared();
  make_graph(NULL);
}

void close_graph(void) {
  gpuprim_graph_destroy(graph);
  gpuprim_disconnect(gpu);
}

void count_references(void) {
  gpuprim_graph_destroy(graph);
  make_graph(&(gpuprim_graph_options){.counted = true});
}

void record_pass(const gpuprim_pass *pass, void *context) {
  struct passes *passes = context;
  const size_t length = strlen(passes->kinds);
  snprintf(passes->kinds + length, sizeof passes->kinds - length, "%s ", pass->kind);
  passes->count++;
  passes->read_bytes += pass->read_bytes;
  passes->written_bytes += pass->written_bytes;
  const gpuprim_expression *expression = pass->expression;
  if (!expression)
    return;
  passes->steps += expression->step_count;
  passes->most_steps = expression->step_count > passes->most_steps ? expression->step_count : passes->most_steps;
  for (uint32_t i = 0; i < expression->input_count; i++)
    if (expression->inputs[i].buffer && expression->inputs[i].buffer == expression->outputs[0].buffer) {
      passes->in_place++;
      break;
    }
  uint64_t hash = 0, known = 0;
  for (size_t i = 0; i < expression->step_count * sizeof(gpuprim_step); i++)
    hash = (hash ^ ((const uint8_t *)expression->steps)[i]) * 0x100000001b3 + 1;
  while (known < passes->programs && passes->hashes[known] != hash)
    known++;
  if (known == passes->programs && known < sizeof passes->hashes / sizeof *passes->hashes)
    passes->hashes[passes->programs++] = hash;
}

struct passes passes_of(gpuprim_array *array) {
  struct passes foretold = {0};
  sent = foretold;
  assert_ok(gpuprim_array_explain(&array, 1, record_pass, &foretold));
  cr_assert_eq(sent.count, 0);
  assert_ok(gpuprim_array_wait(array, GPUPRIM_FOREVER));
  cr_assert_str_eq(sent.kinds, foretold.kinds);
  cr_assert(sent.steps == foretold.steps && sent.read_bytes == foretold.read_bytes &&
            sent.written_bytes == foretold.written_bytes);
  return sent;
}

void assert_elements(gpuprim_array *array, const double *expected, size_t count, int line) {
  double got[64];
  uint64_t got_count;
  gpuprim_array *wide = gpuprim_array_astype(array, GPUPRIM_F64);
  cr_assert(!gpuprim_array_read(wide, got, sizeof got), "line %d: %s", line, gpuprim_last_error());
  assert_ok(gpuprim_array_shape(wide, NULL, &got_count));
  cr_assert_eq(got_count, count, "line %d: there are %lu elements", line, got_count);
  for (size_t i = 0; i < count; i++)
    cr_assert(got[i] == expected[i] || (isnan(got[i]) && isnan(expected[i])),
              "line %d: element %zu is %.17g, not %.17g", line, i, got[i], expected[i]);
}

gpuprim_array *random_data(uint32_t rank, const uint64_t *shape) {
  static gpuprim_generator generator = {1, 0};
  const struct passes before = sent;
  gpuprim_array *array = gpuprim_array_uniform(graph, GPUPRIM_F32, rank, shape, &generator);
  assert_ok(gpuprim_array_evaluate(&array, 1));
  sent = before;
  return array;
}

gpuprim_pool_figures memory_figures(void) {
  gpuprim_pool_figures figures;
  assert_ok(gpuprim_pool_get_figures(gpu, NULL, &figures, NULL));
  return figures;
}
