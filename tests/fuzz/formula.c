/* Fuzzes `gpuprim eval`, from its parser through the lazy arrays to the daemon. An input is a formula over three small
 * arrays. What the library sends for it must be a request that the daemon takes. */
#include "client/cli/formula/evaluate.h"
#include "tests/fuzz/daemon.h"

static void evaluate(gpuprim *gpu, const struct tree *tree, struct variable inputs[3]) {
  struct context context = {.gpu = gpu};
  REQUIRE(!gpuprim_graph_create(gpu, &context.graph, NULL));
  const void *numbers = (int32_t[]){3, 0, -1, 2, 0, 1};
  inputs[0].value = array_value(gpuprim_array_from(context.graph, GPUPRIM_I32, 2, (uint64_t[]){2, 3}, numbers));
  inputs[1].value =
      array_value(gpuprim_array_from(context.graph, GPUPRIM_F32, 1, (uint64_t[]){3}, (float[]){1, -2, 0.5F}));
  inputs[2].value = array_value(gpuprim_array_from(context.graph, GPUPRIM_BOOL, 1, (uint64_t[]){3}, (bool[]){1, 0, 1}));
  struct results results;
  if (formula_evaluate(&context, tree, inputs, 3, &results)) {
    gpuprim_status status = gpuprim_array_evaluate(results.arrays, (size_t)results.count);
    status = status ? status : gpuprim_graph_wait(context.graph, GPUPRIM_FOREVER);
    REQUIRE(status != GPUPRIM_UNKNOWN_ID && status != GPUPRIM_UNSUPPORTED && status != GPUPRIM_OUT_OF_RANGE &&
            status != GPUPRIM_PROTOCOL_ERROR && status != GPUPRIM_DISCONNECTED);
  }
  gpuprim_graph_destroy(context.graph);
  context_free(&context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  static gpuprim *gpu;
  if (!gpu)
    gpu = start_daemon(2); /* instrumented code takes a hundred times the estimate, and a formula has many passes */
  char *formula;
  REQUIRE(asprintf(&formula, "used = a, x, m; %.*s", (int)size_bytes, (const char *)data) > 0);
  struct variable inputs[] = {{.name = span_of("a")}, {.name = span_of("x")}, {.name = span_of("m")}};
  struct tree tree;
  if (tree_parse(&tree, formula) && names_check(&tree, inputs, 3))
    evaluate(gpu, &tree, inputs);
  tree_free(&tree);
  free(formula);
  return 0;
}
