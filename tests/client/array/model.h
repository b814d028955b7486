/* Eager arrays on the host, as plain as can be, with NumPy's views. Their types are bool, i32 and f32, all of whose
 * values a double holds. Nothing is freed before model_clear. */
#ifndef GPUPRIM_TESTS_CLIENT_ARRAY_MODEL_H
#define GPUPRIM_TESTS_CLIENT_ARRAY_MODEL_H

#include <gpuprim/gpuprim.h>

struct model {
  gpuprim_type type;
  uint32_t rank;
  uint64_t shape[GPUPRIM_MAX_RANK];
  int64_t strides[GPUPRIM_MAX_RANK];
  double *first;
};

void model_clear(void);

struct model model_new(gpuprim_type type, uint32_t rank, const uint64_t *shape);
uint64_t model_count(const struct model *model);

/* By its index in row-major order. */
double *model_at(const struct model *model, uint64_t index);

struct model model_convert(const struct model *model, gpuprim_type type);

/* Each gives false if the shapes do not fit. */
bool model_broadcast(struct model *model, uint32_t rank, const uint64_t *shape);
bool model_align(struct model *one, struct model *other);

/* The arguments have one shape. */
struct model model_apply(gpuprim_fn function, const struct model *a, const struct model *b, const struct model *c);

/* The axes stay, with an extent of 1. */
struct model model_reduce(const struct model *model, uint32_t axes, gpuprim_reduction reduction);
struct model model_scan(const struct model *model, uint32_t axis, gpuprim_op op);
struct model model_select(const struct model *model, const struct model *mask);

#endif
