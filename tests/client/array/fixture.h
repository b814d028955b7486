/* A connection and a graph for each test, with a record of the passes that it sends. */
#ifndef GPUPRIM_TESTS_CLIENT_ARRAY_FIXTURE_H
#define GPUPRIM_TESTS_CLIENT_ARRAY_FIXTURE_H

#include "tests/support/daemon.h"

#define ARRAY_SUITE(name) TestSuite(name, .init = open_graph, .fini = close_graph, .timeout = 90)

/* A rank and a shape, as arguments. */
#define SHAPE(...) (uint32_t)(sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)), ((uint64_t[]){__VA_ARGS__})
#define RESHAPE(array, ...)                                                                                            \
  gpuprim_array_reshape(array, (uint32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (int64_t[]){__VA_ARGS__})
#define END INT64_MAX

#define LIST(c_type, type, ...)                                                                                        \
  gpuprim_array_from(graph, type, SHAPE(sizeof((c_type[]){__VA_ARGS__}) / sizeof(c_type)), (c_type[]){__VA_ARGS__})
#define F32S(...) LIST(float, GPUPRIM_F32, __VA_ARGS__)
#define I32S(...) LIST(int32_t, GPUPRIM_I32, __VA_ARGS__)

/* The elements, converted to f64, are these. */
#define assert_holds(array, ...)                                                                                       \
  assert_elements(array, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double), __LINE__)

struct passes {
  char kinds[256]; /* of the first ones, with a space behind each */
  uint64_t count, steps, most_steps, read_bytes, written_bytes, in_place;
  uint64_t programs, hashes[64]; /* the distinct ones */
};

extern gpuprim *gpu;
extern gpuprim_graph *graph;
extern struct passes sent;

/* Of a long loop. The planner is the same for every device, and a GPU that other daemons keep busy takes milliseconds
 * for each pass that waits for the one before. */
static inline int turns(int on_cpu) { return testing_on_gpu() ? on_cpu / 10 : on_cpu; }

void open_graph(void);
void close_graph(void);

/* Replaces the graph by one without scopes. */
void count_references(void);

void record_pass(const gpuprim_pass *pass, void *context); /* in a struct passes */

/* Evaluates the array, and gives its passes, which must be those that explain foretold. */
struct passes passes_of(gpuprim_array *array);

void assert_elements(gpuprim_array *array, const double *expected, size_t count, int line);

/* Stored random f32, whose passes are not in `sent`. */
gpuprim_array *random_data(uint32_t rank, const uint64_t *shape);

static inline gpuprim_array *whole(int64_t value) { return gpuprim_whole(graph, value); }
static inline gpuprim_array *real(double value) { return gpuprim_real(graph, value); }
static inline gpuprim_array *part(gpuprim_array *array, int64_t start, int64_t stop) {
  return gpuprim_array_slice(array, 0, start, stop, 1);
}

gpuprim_pool_figures memory_figures(void);

#endif
