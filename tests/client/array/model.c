#include "tests/client/array/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct block {
  struct block *next;
  double elements[];
} * blocks;

void model_clear(void) {
  for (struct block *block; (block = blocks); free(block))
    blocks = block->next;
}

struct model model_new(gpuprim_type type, uint32_t rank, const uint64_t *shape) {
  struct model model = {.type = type, .rank = rank};
  uint64_t count = 1;
  for (uint32_t axis = rank; axis--; count *= shape[axis]) {
    model.shape[axis] = shape[axis];
    model.strides[axis] = (int64_t)count;
  }
  struct block *block = calloc(1, sizeof *block + count * sizeof(double));
  if (!block)
    abort();
  block->next = blocks;
  blocks = block;
  model.first = block->elements;
  return model;
}

uint64_t model_count(const struct model *model) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < model->rank; axis++)
    count *= model->shape[axis];
  return count;
}

double *model_at(const struct model *model, uint64_t index) {
  double *element = model->first;
  for (uint32_t axis = model->rank; axis--; index /= model->shape[axis])
    element += (int64_t)(index % model->shape[axis]) * model->strides[axis];
  return element;
}

static double convert(double value, gpuprim_type type) {
  if (type == GPUPRIM_I32)
    return isnan(value) ? 0 : (int32_t)fmax(fmin(value, INT32_MAX), INT32_MIN);
  return type == GPUPRIM_BOOL ? value != 0 : (double)(float)value;
}

struct model model_convert(const struct model *model, gpuprim_type type) {
  const struct model result = model_new(type, model->rank, model->shape);
  for (uint64_t i = 0, count = model_count(model); i < count; i++)
    result.first[i] = convert(*model_at(model, i), type);
  return result;
}

bool model_broadcast(struct model *model, uint32_t rank, const uint64_t *shape) {
  struct model result = {.type = model->type, .rank = rank, .first = model->first};
  if (model->rank > rank)
    return false;
  for (uint32_t back = 1; back <= rank; back++) {
    result.shape[rank - back] = shape[rank - back];
    if (back > model->rank || model->shape[model->rank - back] == 1)
      continue;
    if (model->shape[model->rank - back] != shape[rank - back])
      return false;
    result.strides[rank - back] = model->strides[model->rank - back];
  }
  *model = result;
  return true;
}

bool model_align(struct model *one, struct model *other) {
  const uint32_t rank = one->rank > other->rank ? one->rank : other->rank;
  uint64_t shape[GPUPRIM_MAX_RANK] = {0};
  for (uint32_t back = 1; back <= rank; back++) {
    const uint64_t extent = back <= one->rank ? one->shape[one->rank - back] : 1;
    shape[rank - back] = extent == 1 && back <= other->rank ? other->shape[other->rank - back] : extent;
  }
  return model_broadcast(other, rank, shape) && model_broadcast(one, rank, shape);
}

/* A double has enough digits that rounding twice does no harm to these. */
static double compute(gpuprim_fn function, gpuprim_type type, double a, double b) {
  if (function == GPUPRIM_FN_LESS)
    return a < b;
  if (function == GPUPRIM_FN_DIVIDE)
    return (float)(a / b);
  if (type == GPUPRIM_I32) {
    const uint32_t x = (uint32_t)(int32_t)a, y = (uint32_t)(int32_t)b;
    return (int32_t)(function == GPUPRIM_FN_ADD ? x + y : function == GPUPRIM_FN_SUBTRACT ? x - y : x * y);
  }
  return convert(function == GPUPRIM_FN_ADD ? a + b : function == GPUPRIM_FN_SUBTRACT ? a - b : a * b, type);
}

struct model model_apply(gpuprim_fn function, const struct model *a, const struct model *b, const struct model *c) {
  const struct model result = model_new(function == GPUPRIM_FN_LESS ? GPUPRIM_BOOL : b->type, a->rank, a->shape);
  for (uint64_t i = 0, count = model_count(a); i < count; i++)
    result.first[i] = function == GPUPRIM_FN_WHERE ? *model_at(*model_at(a, i) != 0 ? b : c, i)
                                                   : compute(function, a->type, *model_at(a, i), *model_at(b, i));
  return result;
}

static double fold(const double *line, uint64_t count, gpuprim_type type, gpuprim_op op) {
  if (count < 2)
    return count ? line[0] : 0;
  uint64_t half = 1;
  while (2 * half < count)
    half *= 2;
  const double left = fold(line, half, type, op), right = fold(line + half, count - half, type, op);
  if (op == GPUPRIM_SUM)
    return compute(GPUPRIM_FN_ADD, type, left, right);
  return isnan(left) || left > right || (left == right && !signbit(left)) ? left : right;
}

/* The same elements with `axes` last. */
static struct model with_lines_last(const struct model *model, uint32_t axes, uint64_t *length) {
  struct model moved = *model;
  uint32_t next = 0;
  *length = 1;
  for (uint32_t folded = 0; folded < 2; folded++)
    for (uint32_t axis = 0; axis < model->rank; axis++)
      if ((axes >> axis & 1) == folded) {
        moved.shape[next] = model->shape[axis];
        moved.strides[next++] = model->strides[axis];
        *length *= folded ? model->shape[axis] : 1;
      }
  return moved;
}

struct model model_reduce(const struct model *model, uint32_t axes, gpuprim_reduction reduction) {
  uint64_t length, shape[GPUPRIM_MAX_RANK] = {0};
  const struct model moved = with_lines_last(model, axes, &length), lines = model_convert(&moved, model->type);
  for (uint32_t axis = 0; axis < model->rank; axis++)
    shape[axis] = axes >> axis & 1 ? 1 : model->shape[axis];
  const struct model result =
      model_new(reduction == GPUPRIM_REDUCE_ARGMAX ? GPUPRIM_I32 : model->type, model->rank, shape);
  const bool sums = reduction == GPUPRIM_REDUCE_SUM || reduction == GPUPRIM_REDUCE_MEAN;
  for (uint64_t i = 0, count = model_count(&result); i < count; i++) {
    const double *line = lines.first + i * length,
                 folded = fold(line, length, model->type, sums ? GPUPRIM_SUM : GPUPRIM_MAX);
    uint64_t place = 0;
    while (reduction == GPUPRIM_REDUCE_ARGMAX && line[place] != folded && !isnan(line[place]))
      place++;
    result.first[i] = reduction == GPUPRIM_REDUCE_ARGMAX ? (double)place
                      : reduction == GPUPRIM_REDUCE_MEAN ? (float)(folded / (double)length)
                                                         : folded;
  }
  return result;
}

struct model model_scan(const struct model *model, uint32_t axis, gpuprim_op op) {
  uint64_t length;
  const struct model result = model_new(model->type, model->rank, model->shape);
  const struct model moved = with_lines_last(model, 1U << axis, &length), lines = model_convert(&moved, model->type);
  const struct model out = with_lines_last(&result, 1U << axis, &length);
  for (uint64_t i = 0, count = model_count(model); i < count; i++)
    *model_at(&out, i) = fold(lines.first + i - i % length, i % length + 1, model->type, op);
  return result;
}

struct model model_select(const struct model *model, const struct model *mask) {
  uint64_t shape[GPUPRIM_MAX_RANK + 1] = {0}, inner = 1;
  for (uint32_t axis = mask->rank; axis < model->rank; axis++)
    inner *= shape[axis - mask->rank + 1] = model->shape[axis];
  for (uint64_t i = 0; i < model_count(mask); i++)
    shape[0] += *model_at(mask, i) != 0;
  const struct model result = model_new(model->type, model->rank - mask->rank + 1, shape);
  for (uint64_t i = 0, kept = 0; i < model_count(mask); i++)
    for (uint64_t j = 0; j < inner && *model_at(mask, i) != 0; j++)
      result.first[kept++] = *model_at(model, i * inner + j);
  return result;
}
