/* The jobs of the expression rows, as a user of lazy arrays writes them. */
#ifndef GPUPRIM_BENCH_FORMULAS_H
#define GPUPRIM_BENCH_FORMULAS_H

#include "bench/bench.h"

enum { MOST_COLUMNS = 4 };

struct formula {
  const char *name;
  gpuprim_array *(*write)(gpuprim_graph *graph, gpuprim_array *const *columns, const struct formula *formula);
  unsigned columns;   /* of random f32, from 0 to 1 */
  unsigned traffic;   /* how many columns' worth it must read and write, beside a reduction's results */
  int64_t width;      /* of the rows, if it takes a column for a matrix */
  int64_t depth;      /* of a cube's last axis, or 0 */
  int32_t axis;       /* of a sum */
  gpuprim_fn applies; /* of the maths rows */
  const char *numexpr;
};

extern const struct formula scaled_sum, filter_sum, long_chain, transposed, broadcast, running, softmax, stencil;

/* Each list ends with a NULL name. */
extern const struct formula maths[], axis_sums[];

/* A formula's inputs on one daemon. They are the same on every daemon. */
struct bench_job {
  const struct formula *formula;
  gpuprim *gpu;
  gpuprim_graph *graph;
  gpuprim_array *columns[MOST_COLUMNS];
  uint64_t result_count;
};

/* It takes over the connection. */
struct bench_job job_open(gpuprim *gpu, const struct formula *formula, uint64_t count);
void job_close(struct bench_job *job);
void job_queue(void *job);
void job_wait(void *job);

/* A number that depends on every bit of the result. */
uint64_t job_digest(struct bench_job *job);

#endif
