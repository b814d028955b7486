#include "bench/side.h"

static const char source[] = "kernel void flag(int n, const int in[n], int out[n]) {\n"
                             "  forall (int i = 0; i < n; i++) out[i] = in[i] > 0;\n"
                             "}\n"
                             "kernel void keep(int n, const int in[n], int out[n]) {\n"
                             "  forall (int i = 0; i < n; i++) out[i] = in[i] > 0 ? out[i] : 0;\n"
                             "}\n";
static const gpuprim_env later = {.nosync = true};

static gpuprim *gpu;
static gpuprim_kernel *flag, *keep;
static gpuprim_graph *graph;
static gpuprim_array *a, *b, *sum;
static gpuprim_ticket marks[MOST_GROUPS];

static void open_side(const struct order *order) {
  MUST(gpuprim_connect(&gpu, &(gpuprim_connect_options){.socket_only = order->socket_only}));
  MUST(gpuprim_graph_create(gpu, &graph, NULL));
  flag = keep = NULL;
  if (order->workload == PIPELINES) {
    MUST(gpuprim_kernel_create(gpu, &flag, source, &(gpuprim_kernel_options){.name = "flag"}, NULL));
    MUST(gpuprim_kernel_create(gpu, &keep, source, &(gpuprim_kernel_options){.name = "keep"}, NULL));
  }
}

static void close_side(const struct job *jobs, size_t count) {
  (void)jobs, (void)count;
  gpuprim_graph_destroy(graph);
  a = NULL;
  gpuprim_disconnect(gpu);
}

static struct array allocate(gpuprim_type type, uint64_t count) {
  return (struct array){.view = new_view(gpu, type, count, GPUPRIM_DEVICE_MEMORY)};
}

static void write_array(const void *from, const struct array *to, uint64_t first, uint64_t count) {
  MUST(gpuprim_write(gpu, from, part_of(to->view, first, count), NULL));
}

static void read_array(const struct array *from, uint64_t first, uint64_t count, void *to) {
  MUST(gpuprim_read(gpu, part_of(from->view, first, count), to, NULL));
}

static void scan(const struct job *job) {
  MUST(gpuprim_scan(gpu, job->in.view, job->out.view, &(gpuprim_scan_options){.op = job->op}, &later));
}

static void expression_pipeline(const struct job *job) {
  static const gpuprim_step flags[] = {{GPUPRIM_STEP_INPUT, GPUPRIM_I32, {0}},
                                       {GPUPRIM_STEP_CONSTANT, GPUPRIM_I32, {0}},
                                       {GPUPRIM_FN_GREATER, GPUPRIM_BOOL, {0, 1}},
                                       {GPUPRIM_STEP_CONVERT, GPUPRIM_I32, {2}},
                                       {GPUPRIM_STEP_STORE, GPUPRIM_I32, {3, 0}}};
  static const gpuprim_step keeps[] = {
      {GPUPRIM_STEP_INPUT, GPUPRIM_I32, {0}},     {GPUPRIM_STEP_CONSTANT, GPUPRIM_I32, {0}},
      {GPUPRIM_FN_GREATER, GPUPRIM_BOOL, {0, 1}}, {GPUPRIM_STEP_INPUT, GPUPRIM_I32, {1}},
      {GPUPRIM_FN_WHERE, GPUPRIM_I32, {2, 3, 1}}, {GPUPRIM_STEP_STORE, GPUPRIM_I32, {4, 0}}};
  const uint64_t *count = &job->in.view.count;
  const gpuprim_operand operands[] = {gpuprim_operand_of(job->in.view, 1, count),
                                      gpuprim_operand_of(job->out.view, 1, count)};
  gpuprim_expression expression = {flags,
                                   operands,
                                   operands + 1,
                                   .shape = count,
                                   .step_count = LENGTH(flags),
                                   .input_count = 1,
                                   .output_count = 1,
                                   .rank = 1};
  MUST(gpuprim_evaluate(gpu, &expression, &later));
  MUST(gpuprim_scan(gpu, job->out.view, job->out.view, NULL, &later));
  expression.steps = keeps;
  expression.step_count = LENGTH(keeps);
  expression.input_count = 2;
  MUST(gpuprim_evaluate(gpu, &expression, &later));
}

static void kernel_pipeline(const struct job *job) {
  const gpuprim_arg args[] = {
      {.scalar = gpuprim_uint(job->in.view.count)}, {.array = job->in.view}, {.array = job->out.view}};
  MUST(gpuprim_launch(gpu, flag, args, LENGTH(args), NULL, &later));
  MUST(gpuprim_scan(gpu, job->out.view, job->out.view, NULL, &later));
  MUST(gpuprim_launch(gpu, keep, args, LENGTH(args), NULL, &later));
}

static void pipeline(const struct job *job) { (flag ? kernel_pipeline : expression_pipeline)(job); }

static gpuprim_array *wrap_half(const struct array *array, uint64_t half, gpuprim_sharing sharing) {
  const uint64_t count = array->view.count / 2;
  return gpuprim_array_wrap(graph, gpuprim_operand_of(part_of(array->view, half * count, count), 1, NULL), sharing);
}

static void triad(const struct job *job) {
  if (!a) {
    a = wrap_half(&job->in, 0, GPUPRIM_CONSTANT);
    b = wrap_half(&job->in, 1, GPUPRIM_CONSTANT);
    sum = wrap_half(&job->out, 0, GPUPRIM_WRITABLE);
  }
  const gpuprim_scope scope = gpuprim_scope_open(graph);
  MUST(gpuprim_array_assign(sum, gpuprim_add(a, gpuprim_multiply(gpuprim_real(graph, 3), b))));
  gpuprim_scope_close(scope);
}

static void mark(unsigned group) { marks[group] = gpuprim_last_ticket(gpu, NULL); }
static void wait_for_mark(unsigned group) { MUST(gpuprim_wait_ticket(gpu, marks[group], GPUPRIM_FOREVER)); }
static void wait_for_all(void) { MUST(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER)); }

const struct side our_side = {"gpuprim", 0,        open_side, close_side, allocate,      write_array, read_array,
                              scan,      pipeline, triad,     mark,       wait_for_mark, wait_for_all};
