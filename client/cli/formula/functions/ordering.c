/* What needs a primitive: sorts, searches and indices from data. The arrays are lent to it, which computes them. */
#include "client/cli/formula/functions/function.h"

enum primitive { SORT, ARGSORT, GATHER, SEARCH, HISTOGRAM };

struct task {
  enum primitive primitive;
  gpuprim_array *inputs[2];
  gpuprim_type type;      /* of the result */
  struct extents extents; /* the same */
  uint64_t rows;
  bool flag; /* descending, or right */
};

static gpuprim_status send(gpuprim *gpu, const struct task *task, gpuprim_view out, gpuprim_view in, gpuprim_view other,
                           const gpuprim_env *env) {
  switch (task->primitive) {
  case SORT:
    return gpuprim_sort(gpu, in, out, &(gpuprim_sort_options){.rows = task->rows, .descending = task->flag}, env);
  case ARGSORT:
    return gpuprim_argsort(gpu, in, out, &(gpuprim_argsort_options){.rows = task->rows, .descending = task->flag}, env);
  case GATHER:
    return gpuprim_gather(gpu, in, other, out, &(gpuprim_gather_options){.rows = task->rows}, env);
  case SEARCH:
    return gpuprim_search(gpu, in, other, out, &(gpuprim_search_options){.right = task->flag}, env);
  default:
    return gpuprim_histogram(gpu, in, out, &(gpuprim_histogram_options){.edges = other}, env);
  }
}

static uint64_t bytes_of(gpuprim_view view) { return view.count * gpuprim_type_size(view.type); }

/* It waits, so that a bad index gets a caret. */
static gpuprim_array *run(struct context *context, struct task task) {
  static const char *const names[] = {"sort", "argsort", "gather", "search", "histogram"};
  gpuprim_array *result = gpuprim_array_empty(context->graph, task.type, task.extents.rank, task.extents.of);
  gpuprim_loan loans[] = {{.array = result, .writes = true}, {.array = task.inputs[0]}, {.array = task.inputs[1]}};
  const size_t count = task.inputs[1] ? 3 : 2;
  gpuprim_env env = {0};
  if (!extents_of(context, result).count || !is_well_after(context, gpuprim_array_lend(loans, count, &env)))
    return result;
  const char *name = names[task.primitive];
  if (context->visit)
    context->visit(&(gpuprim_pass){.kind = name,
                                   .operations = "",
                                   .elements = loans[task.primitive == HISTOGRAM].view.count,
                                   .read_bytes = bytes_of(loans[1].view) + bytes_of(loans[2].view),
                                   .written_bytes = bytes_of(loans[0].view)},
                   context->visit_context);
  const gpuprim_status status = send(context->gpu, &task, loans[0].view, loans[1].view, loans[2].view, &env);
  if (is_well_after(context, gpuprim_array_take_back(loans, count, name, status)))
    is_well_after(context, gpuprim_array_wait(result, GPUPRIM_FOREVER));
  return result;
}

static uint64_t count_of_rows(const struct extents *extents) {
  uint64_t rows = 1;
  for (uint32_t axis = 0; axis + 1 < extents->rank; axis++)
    rows *= extents->of[axis];
  return rows;
}

NATIVE(sort) {
  gpuprim_array *array = as_array(context, arguments[0]);
  const uint32_t axis = as_axis_or_flatten(context, arguments[1], &array), last = gpuprim_array_rank(array) - 1;
  if (context->failed)
    return arguments[0];
  struct task task = {(enum primitive)variant,
                      {with_axes_moved(array, axis, 1, last)},
                      .type = variant == SORT ? gpuprim_array_type(array) : GPUPRIM_I64,
                      .flag = as_truth(context, arguments[2])};
  task.extents = extents_of(context, task.inputs[0]);
  task.rows = count_of_rows(&task.extents);
  return array_value(with_axes_moved(run(context, task), last, 1, axis));
}

/* Each line along the axis is a row of the gather, with its own copy of the indices. */
gpuprim_array *taken(struct context *context, gpuprim_array *array, gpuprim_array *indices, uint32_t axis) {
  const uint32_t last = gpuprim_array_rank(array) - 1;
  const struct extents picked = extents_of(context, indices);
  if (picked.count && class_of(indices) != GPUPRIM_SIGNED && class_of(indices) != GPUPRIM_UNSIGNED)
    complain_of_kind(context, array_value(indices), "an array of integers");
  if (last + picked.rank > GPUPRIM_MAX_RANK)
    complain(context, context->operation, "an array has at most %d dimensions", GPUPRIM_MAX_RANK);
  if (context->failed || !gpuprim_array_rank(array))
    return array;
  struct task task = {GATHER, {with_axes_moved(array, axis, 1, last)}, .type = gpuprim_array_type(array)};
  task.extents = extents_of(context, task.inputs[0]);
  task.rows = count_of_rows(&task.extents);
  task.extents.rank = last;
  for (uint32_t i = 0; i < picked.rank; i++)
    task.extents.of[task.extents.rank++] = picked.of[i];
  task.inputs[1] = gpuprim_array_broadcast(indices, task.extents.rank, task.extents.of);
  return with_axes_moved(run(context, task), last, picked.rank, axis);
}

NATIVE(take) {
  gpuprim_array *array = as_array(context, arguments[0]);
  const uint32_t axis = as_axis_or_flatten(context, arguments[2], &array);
  if (arguments[1].kind == VALUE_NUMBER)
    return array_value(gpuprim_array_index(array, (int32_t)axis, as_whole(context, arguments[1])));
  return array_value(taken(context, array, as_array(context, arguments[1]), axis));
}

NATIVE(searchsorted) {
  gpuprim_array *sorted = as_array(context, arguments[0]), *sought = as_array(context, arguments[1]);
  const struct value side = arguments[2];
  if (side.kind != VALUE_STRING || (!span_is(side.text, "left") && !span_is(side.text, "right")))
    return complain(context, side.span, "the side is \"left\" or \"right\"");
  if (gpuprim_array_rank(sorted) != 1)
    return complain(context, arguments[0].span, "the sorted array must have one dimension");
  return array_value(run(
      context,
      (struct task){
          SEARCH, {sorted, sought}, GPUPRIM_I64, extents_of(context, sought), .flag = span_is(side.text, "right")}));
}

gpuprim_array *counts_between(struct context *context, gpuprim_array *array, gpuprim_array *edges) {
  struct extents bins = extents_of(context, edges);
  if (bins.rank != 1 || bins.count < 2)
    complain(context, context->operation, "bins is a count, or a flat array of two or more edges");
  bins.of[0]--;
  return run(context, (struct task){HISTOGRAM, {array, edges}, GPUPRIM_I64, .extents = bins});
}

/* Sorts are always stable, so `kind` and `stable` change nothing. */
const struct function ordering_functions[] = {
    {"sort(a, axis=-1, ..., descending=False, stable=None, kind=None)", .native = sort, SORT},
    {"argsort(a, axis=-1, ..., descending=False, stable=None, kind=None)", .native = sort, ARGSORT},
    {"take(a, indices, axis=None)", .native = take},
    {"searchsorted(a, v, side='left')", .native = searchsorted},
    {"repeat(a, repeats, axis=None)",
     .definition = "take(a, broadcast_to(arange(size(a, axis))[:, None], (size(a, axis), repeats)).ravel(), axis)"},
    {"flatnonzero(a)", .definition = "arange(size(a))[ravel(a) != 0]"},
    {"unique(a)", .definition = "s = sort(a, None); concatenate([s[:1], s[1:][(s[1:] != s[:-1]) & ~isnan(s[:-1])]])"},
    {"median(a, axis=None)",
     .definition = "s = sort(a, axis); n = size(a, axis);"
                   "where(isnan(take(s, -1, axis)), nan, mean(take(s, arange((n - 1) // 2, n // 2 + 1), axis), axis))"},
    {0}};
