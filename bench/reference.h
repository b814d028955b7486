/* The inputs of a large scan, and its right outputs, bit for bit. They are computed on the GPU, or in a rehearsal by
 * the same code on the CPU, straight from the definition. Nothing is shared with gpuprim's kernels. */
#ifndef GPUPRIM_BENCH_REFERENCE_H
#define GPUPRIM_BENCH_REFERENCE_H

#include "bench/bench.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TRANSFORM_OF_X (x > 0 ? x * x : 0.5F * x)

/* A scan along the middle of [outer][length][inner]. The types are u8, i32, i64, f16, f32 and f64, and both are
 * integers or both are floats. */
struct problem {
  gpuprim_type in_type, out_type;
  uint64_t outer, length, inner;
  gpuprim_op op;    /* the sum, or a maximum of floats */
  bool reverse;     /* not with segments, and not in a reduction */
  bool reduces;     /* gives [outer][segments][inner] */
  bool transformed; /* by TRANSFORM_OF_X */
  bool recurs;      /* with DECAYS */
  uint64_t segments;
  const int64_t *offsets; /* NULL, or segments + 1 of them; only for one line */
};

enum input { VALUES, DECAYS /* f32 */, KEYS /* i32 */ };

struct reference *reference_open(const struct problem *problem);
void reference_close(struct reference *reference);

/* These take `count` elements from `first` on, in the host's memory or the peer's. VALUES go on past the last element.
 * With a `tolerance` of 0 the bits must be the same. */
void reference_input(struct reference *reference, enum input input, uint64_t first, uint64_t count, void *to);
void reference_check(struct reference *reference, const char *who, uint64_t first, uint64_t count, const void *got,
                     double tolerance);

/* What a sum of floats in another order may be off by. */
double reference_tolerance(const struct problem *problem);

#ifdef __cplusplus
}
#endif

#endif
