#include "bench/formulas.h"

#include <sys/param.h>

#define FORMULA(name)                                                                                                  \
  static gpuprim_array *name(__attribute__((unused)) gpuprim_graph *graph, gpuprim_array *const *in,                   \
                             __attribute__((unused)) const struct formula *formula)
#define REAL(value) gpuprim_real(graph, value)

static uint64_t count_of(gpuprim_array *array) {
  uint64_t count;
  MUST(gpuprim_array_shape(array, NULL, &count));
  return count;
}

/* As many whole rows as the column holds. */
static gpuprim_array *matrix(gpuprim_array *column, int64_t width) {
  const int64_t height = (int64_t)count_of(column) / width;
  return gpuprim_array_reshape(gpuprim_array_slice(column, 0, 0, height * width, 1), 2, (int64_t[]){height, width});
}

/* A rehearsal's columns are too short for the real sides of a square. */
static int64_t side(int64_t extent) { return rehearsing ? MIN(extent, 32) : extent; }

FORMULA(write_triad) { return gpuprim_add(in[0], gpuprim_multiply(REAL(3), in[1])); }

FORMULA(write_filter_sum) {
  gpuprim_array *kept = gpuprim_greater_equal(in[0], REAL(0.2));
  kept = gpuprim_bitwise_and(kept, gpuprim_less(in[0], REAL(0.6)));
  kept = gpuprim_bitwise_and(kept, gpuprim_greater_equal(in[1], REAL(0.1)));
  kept = gpuprim_bitwise_and(kept, gpuprim_less(in[1], REAL(0.7)));
  kept = gpuprim_bitwise_and(kept, gpuprim_less(in[2], REAL(0.5)));
  return gpuprim_sum(gpuprim_where(kept, gpuprim_multiply(in[3], in[1]), REAL(0)), GPUPRIM_ALL_AXES);
}

FORMULA(write_long_chain) {
  gpuprim_array *y = in[0];
  for (int i = 0; i < 20; i++)
    y = gpuprim_add(gpuprim_multiply(y, in[1]), REAL(0.25));
  return y;
}

FORMULA(write_maths) { return gpuprim_array_apply(formula->applies, in[0], NULL, NULL); }

FORMULA(write_transposed) {
  const int64_t width = rehearsing ? 256 : formula->width;
  return gpuprim_add(matrix(in[0], width), gpuprim_array_permute(matrix(in[1], width), NULL));
}

FORMULA(write_broadcast) {
  gpuprim_array *a = matrix(in[0], formula->width);
  gpuprim_array *row = gpuprim_array_slice(in[1], 0, 0, formula->width, 1);
  gpuprim_array *column = gpuprim_array_slice(in[1], 0, 0, (int64_t)count_of(a) / formula->width, 1);
  return gpuprim_divide(gpuprim_subtract(a, row), gpuprim_array_expand(column, 1));
}

FORMULA(write_running) {
  gpuprim_array *terms = gpuprim_where(gpuprim_greater(in[0], REAL(0.5)), gpuprim_multiply(in[1], in[2]), REAL(0));
  return gpuprim_divide(gpuprim_cumsum(terms, 0), gpuprim_add(in[3], REAL(1)));
}

FORMULA(write_softmax) {
  const gpuprim_axes rows = gpuprim_axis(1) | GPUPRIM_KEEPDIMS;
  gpuprim_array *m = matrix(in[0], formula->width), *e = gpuprim_exp(gpuprim_subtract(m, gpuprim_max(m, rows)));
  return gpuprim_divide(e, gpuprim_sum(e, rows));
}

static gpuprim_array *shifted(gpuprim_array *m, int64_t down, int64_t right) {
  m = gpuprim_array_slice(m, 0, down, down == 2 ? INT64_MAX : down - 2, 1);
  return gpuprim_array_slice(m, 1, right, right == 2 ? INT64_MAX : right - 2, 1);
}

FORMULA(write_stencil) {
  gpuprim_array *m = matrix(in[0], formula->width), *sum = gpuprim_add(shifted(m, 0, 1), shifted(m, 2, 1));
  return gpuprim_multiply(REAL(0.25), gpuprim_add(gpuprim_add(sum, shifted(m, 1, 0)), shifted(m, 1, 2)));
}

FORMULA(write_axis_sum) {
  const int64_t width = formula->depth ? side(formula->width) : formula->width, depth = side(formula->depth);
  gpuprim_array *m = depth ? gpuprim_array_reshape(matrix(in[0], width * depth), 3, (int64_t[]){-1, width, depth})
                           : matrix(in[0], width);
  return gpuprim_sum(m, gpuprim_axis(formula->axis));
}

#define FIVE_STEPS_OF(y) "(((((" y "*b+q)*b+q)*b+q)*b+q)*b+q)"

const struct formula scaled_sum = {"triad", write_triad, 2, 3, .numexpr = "a+s*b"},
                     filter_sum = {"filter_sum", write_filter_sum, 4, 4,
                                   .numexpr = "sum(where((a>=p2)&(a<p6)&(b>=p1)&(b<p7)&(c<p5),d*b,z))"},
                     long_chain = {"long", write_long_chain, 2, 3,
                                   .numexpr = FIVE_STEPS_OF(FIVE_STEPS_OF(FIVE_STEPS_OF(FIVE_STEPS_OF("a"))))},
                     transposed = {"transpose", write_transposed, 2, 3, .width = 1 << 14},
                     broadcast = {"broadcast", write_broadcast, 2, 2, .width = 100},
                     running = {"scan", write_running, 4, 5, .numexpr = NULL},
                     softmax = {"softmax", write_softmax, 1, 2, .width = 1024},
                     stencil = {"stencil", write_stencil, 1, 2, .width = 1024};

const struct formula maths[] = {{"exp", write_maths, 1, 2, .applies = GPUPRIM_FN_EXP, .numexpr = "exp(a)"},
                                {"log", write_maths, 1, 2, .applies = GPUPRIM_FN_LOG},
                                {"sin", write_maths, 1, 2, .applies = GPUPRIM_FN_SIN},
                                {"tanh", write_maths, 1, 2, .applies = GPUPRIM_FN_TANH},
                                {0}};

const struct formula axis_sums[] = {{"rows_8", write_axis_sum, 1, 1, .width = 8, .axis = 1},
                                    {"rows_17", write_axis_sum, 1, 1, .width = 17, .axis = 1},
                                    {"rows_1024", write_axis_sum, 1, 1, .width = 1024, .axis = 1},
                                    {"columns_8", write_axis_sum, 1, 1, .width = 8},
                                    {"columns_17", write_axis_sum, 1, 1, .width = 17},
                                    {"columns_1024", write_axis_sum, 1, 1, .width = 1024},
                                    {"middle", write_axis_sum, 1, 1, .width = 645, .depth = 645, .axis = 1},
                                    {0}};

struct bench_job job_open(gpuprim *gpu, const struct formula *formula, uint64_t count) {
  struct bench_job job = {.formula = formula, .gpu = gpu};
  MUST(gpuprim_graph_create(gpu, &job.graph, NULL));
  gpuprim_generator generator = {.seed = 1};
  for (unsigned i = 0; i < formula->columns; i++) {
    job.columns[i] = gpuprim_array_uniform(job.graph, GPUPRIM_F32, 1, &count, &generator);
    MUST(gpuprim_array_wait(job.columns[i], GPUPRIM_FOREVER));
  }
  const gpuprim_scope scope = gpuprim_scope_open(job.graph);
  job.result_count = count_of(formula->write(job.graph, job.columns, formula));
  gpuprim_scope_close(scope);
  return job;
}

void job_close(struct bench_job *job) {
  gpuprim_graph_destroy(job->graph);
  gpuprim_disconnect(job->gpu);
}

static gpuprim_array *send(const struct bench_job *job) {
  gpuprim_array *result = job->formula->write(job->graph, job->columns, job->formula);
  MUST(gpuprim_array_evaluate(&result, 1));
  return result;
}

void job_queue(void *job) {
  const gpuprim_scope scope = gpuprim_scope_open(((struct bench_job *)job)->graph);
  send(job);
  gpuprim_scope_close(scope);
}

void job_wait(void *job) { MUST(gpuprim_graph_wait(((struct bench_job *)job)->graph, GPUPRIM_FOREVER)); }

/* The result is stored first, by the pass that was timed. A fraction below 1 is a whole number of 2^-62, nearly always.
 */
uint64_t job_digest(struct bench_job *job) {
  gpuprim_graph *graph = job->graph;
  const gpuprim_scope scope = gpuprim_scope_open(graph);
  gpuprim_array *result = gpuprim_array_reshape(send(job), 1, (int64_t[]){-1}), *whole = gpuprim_trunc(result);
  gpuprim_array *fraction = gpuprim_multiply(gpuprim_subtract(result, whole), REAL(0x1p62));
  gpuprim_array *bits =
      gpuprim_add(gpuprim_array_astype(whole, GPUPRIM_I64), gpuprim_array_astype(fraction, GPUPRIM_I64));
  gpuprim_array *odd = gpuprim_array_arange(graph, GPUPRIM_I64, gpuprim_int(1), gpuprim_int(2), job->result_count);
  uint64_t digest;
  MUST(gpuprim_array_read(gpuprim_sum(gpuprim_multiply(bits, odd), GPUPRIM_ALL_AXES), &digest, sizeof digest));
  gpuprim_scope_close(scope);
  return digest;
}
