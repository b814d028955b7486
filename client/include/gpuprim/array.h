/* Lazy arrays, which docs/arrays.md describes. Include <gpuprim/gpuprim.h>.
 *
 * Operations are recorded, and are sent, fused, when a value is needed. They follow NumPy 2's rules of types, shapes
 * and views, with at most GPUPRIM_MAX_RANK axes. A negative axis counts from the last.
 *
 * A call that returns an array never returns NULL. If it fails, the array holds the failure and passes it on to all
 * that is made from it, up to the first call that returns a status. So calls nest. */
#ifndef GPUPRIM_ARRAY_H
#define GPUPRIM_ARRAY_H

#include <gpuprim/functions.h>
#include <gpuprim/sharing.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Making arrays ---- */

/* Copies elements in row-major order from plain memory, before it returns. */
gpuprim_array *gpuprim_array_from(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                  const void *elements);

/* A number with no type of its own, like Python's: it takes that of the array beside it, and a whole number that does
 * not fit there is refused. By itself it is an i64, a u64 or an f64. */
gpuprim_array *gpuprim_array_number(gpuprim_graph *graph, gpuprim_scalar value);

/* The same for a whole number, and for any other. */
static inline gpuprim_array *gpuprim_whole(gpuprim_graph *graph, int64_t value) {
  return gpuprim_array_number(graph, gpuprim_int(value));
}
static inline gpuprim_array *gpuprim_real(gpuprim_graph *graph, double value) {
  return gpuprim_array_number(graph, gpuprim_float(value));
}

/* Every element is `value`. It takes no memory until it has to. */
gpuprim_array *gpuprim_array_full(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                  gpuprim_scalar value);

/* Its elements are unspecified until they are written. */
gpuprim_array *gpuprim_array_empty(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape);

/* Element i of `count` is start + i * step, computed in f64 if either is a float, and otherwise in 64-bit integers. */
gpuprim_array *gpuprim_array_arange(gpuprim_graph *graph, gpuprim_type type, gpuprim_scalar start, gpuprim_scalar step,
                                    uint64_t count);

/* Element i, in row-major order, depends only on `seed` and on counter + i. Each call adds its size to `counter`. */
typedef struct gpuprim_generator {
  uint64_t seed, counter;
} gpuprim_generator;

/* Random f32 or f64: from 0 up to but not including 1, or with a mean of 0 and a variance of 1. */
gpuprim_array *gpuprim_array_uniform(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                     gpuprim_generator *generator);
gpuprim_array *gpuprim_array_normal(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                    gpuprim_generator *generator);

/* Random integers from `least` to `greatest`, both included. */
gpuprim_array *gpuprim_array_integers(gpuprim_graph *graph, gpuprim_type type, uint32_t rank, const uint64_t *shape,
                                      gpuprim_generator *generator, gpuprim_scalar least, gpuprim_scalar greatest);

/* ---- Memory that others can reach ---- */

typedef enum gpuprim_sharing {
  /* Others may change it at any time. So each operation on it is sent at once, and on a host buffer waited for. */
  GPUPRIM_READ_ONLY,
  GPUPRIM_WRITABLE, /* the same, and it can be assigned to */
  GPUPRIM_CONSTANT  /* a promise that nobody changes it until all that is made from it is done, so work on it fuses */
} gpuprim_sharing;

gpuprim_array *gpuprim_array_wrap_operand(gpuprim_graph *graph, const gpuprim_operand *operand,
                                          gpuprim_sharing sharing);

/* An array in the caller's device or host buffer, with no copy. Its uses come after what the calling thread's stream
 * holds now. The buffer must stay until the array is released and all that was made from it has been sent. */
static inline gpuprim_array *gpuprim_array_wrap(gpuprim_graph *graph, gpuprim_operand operand,
                                                gpuprim_sharing sharing) {
  return gpuprim_array_wrap_operand(graph, &operand, sharing);
}

/* The array that is published under a name, with no copy. Always waits. */
gpuprim_array *gpuprim_array_attach(gpuprim_graph *graph, const char *name, gpuprim_sharing sharing);

GPUPRIM_CHECKED gpuprim_status gpuprim_array_publish_sized(const char *name, gpuprim_array *array,
                                                           const gpuprim_publish_options *options, size_t options_size);

/* Publishes the array with its own shape, and waits. One that is no part of another is shared as it is, and is from
 * then on GPUPRIM_WRITABLE. Any other is copied. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_array_publish(const char *name, gpuprim_array *array,
                                                                   const gpuprim_publish_options *options) {
  return gpuprim_array_publish_sized(name, array, options, sizeof *options);
}

/* ---- Asking about arrays ---- */

/* The failure that the array holds, without a wait. At the call, types give GPUPRIM_UNSUPPORTED, shapes
 * GPUPRIM_INVALID, axes and indices GPUPRIM_BAD_INDEX, and numbers that do not fit GPUPRIM_OUT_OF_RANGE. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_status(const gpuprim_array *array);

/* GPUPRIM_NO_TYPE and 0 for an array that holds a failure. */
gpuprim_type gpuprim_array_type(const gpuprim_array *array);
uint32_t gpuprim_array_rank(const gpuprim_array *array);

/* Gives an extent for each axis, and their product. Either place may be NULL. It waits if the device computes the
 * length. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_shape(gpuprim_array *array, uint64_t *shape, uint64_t *count);

typedef struct gpuprim_array_info {
  gpuprim_type type;
  uint32_t rank;
  uint64_t shape[GPUPRIM_MAX_RANK];  /* with `has_length`, the first is only the most that there can be */
  int64_t strides[GPUPRIM_MAX_RANK]; /* in elements */
  uint64_t offset;
  const void *base; /* the same for an array and all its views */
  bool has_length;  /* the device computes the first extent, and nobody has asked for it yet */
  bool is_number;   /* from gpuprim_array_number */
  bool writable;
  bool shared; /* others can reach its memory */
  uint8_t reserved[4];
  const void *length; /* with `has_length`, the same for arrays that are known to be equally long */
} gpuprim_array_info;

GPUPRIM_CHECKED gpuprim_status gpuprim_array_describe_sized(gpuprim_array *array, gpuprim_array_info *info,
                                                            size_t info_size);

/* Never waits for the device. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_array_describe(gpuprim_array *array, gpuprim_array_info *info) {
  return gpuprim_array_describe_sized(array, info, sizeof *info);
}

/* ---- Views and assignment ---- */

/* As Python's start:stop:step, where negative bounds count from the end and any are clamped. So INT64_MAX is past the
 * end, and INT64_MIN before the start. */
gpuprim_array *gpuprim_array_slice(gpuprim_array *array, int32_t axis, int64_t start, int64_t stop, int64_t step);

/* Keeps one index, and drops the axis. A negative index counts from the end. */
gpuprim_array *gpuprim_array_index(gpuprim_array *array, int32_t axis, int64_t index);

/* Axis i of the view is axis order[i] of the array. NULL reverses the axes. */
gpuprim_array *gpuprim_array_permute(gpuprim_array *array, const int32_t *order);

/* Turns some axes round. */
gpuprim_array *gpuprim_array_flip(gpuprim_array *array, gpuprim_axes axes);

/* Adds an axis of extent 1, which is `axis` of the view. */
gpuprim_array *gpuprim_array_expand(gpuprim_array *array, int32_t axis);

/* Repeats it to a shape. A view in which elements repeat cannot be assigned to. */
gpuprim_array *gpuprim_array_broadcast(gpuprim_array *array, uint32_t rank, const uint64_t *shape);

/* One extent may be -1. It is a view where strides can express that, and otherwise a copy. */
gpuprim_array *gpuprim_array_reshape(gpuprim_array *array, uint32_t rank, const int64_t *shape);

/* Any view of the array's base, with `offset` and `strides` as in gpuprim_array_info. It must stay within the base. */
gpuprim_array *gpuprim_array_strided(gpuprim_array *array, uint32_t rank, const uint64_t *shape, const int64_t *strides,
                                     uint64_t offset);

/* An array of its own with the same elements, or with those converted by the rules of gpuprim_convert. */
gpuprim_array *gpuprim_array_copy(gpuprim_array *array);
gpuprim_array *gpuprim_array_astype(gpuprim_array *array, gpuprim_type type);

/* As NumPy's to[...] = from, which broadcasts and converts. The two may overlap. All views of `to` see the new values,
 * and what was made from it before keeps the old ones. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_assign(gpuprim_array *to, gpuprim_array *from);

/* ---- Getting results ---- */

/* Copies the elements to plain memory in row-major order, and waits. They must take at most `size_bytes`. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_read(gpuprim_array *array, void *to, size_t size_bytes);

/* Sends the work for these arrays, so that they share passes, and does not wait. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_evaluate(gpuprim_array *const *arrays, size_t count);

/* Sends the array's work and waits for it. An array whose work failed or was skipped says so every time. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_wait(gpuprim_array *array, int64_t timeout_ms);

/* Sends the array's work, and gives a ticket for gpuprim_watch that is done when that is. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_ticket(gpuprim_array *array, gpuprim_ticket *ticket);

/* ---- Lending arrays to other calls ---- */

/* The caller sets the first five members, and the library the rest. */
typedef struct gpuprim_loan {
  gpuprim_array *array;
  bool writes;
  bool strided; /* any operand will do; otherwise it is contiguous, if need be by way of a copy */
  bool padded;  /* a length that the device computes stays there, in the operand; otherwise it is waited for */
  bool trusted; /* in the first loan: no index or time limit can fail the calls, so later assignments need not wait */
  uint8_t reserved[4];
  gpuprim_operand operand;
  gpuprim_view view; /* the same elements, unless `strided` */
  void *record;
} gpuprim_loan;

/* Sends the arrays' work, and gives their memory for calls such as gpuprim_sort, which must take `env`. It does not
 * wait. For a result, lend an array from gpuprim_array_empty. After a failure nothing is lent. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_lend(gpuprim_loan *loans, size_t count, gpuprim_env *env);

/* Ends the loans, in the same thread, once those calls are made. `name` stands for them in a later failure's message.
 * It returns `status`, which is theirs, unless that is GPUPRIM_OK and it fails itself. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_take_back(gpuprim_loan *loans, size_t count, const char *name,
                                                       gpuprim_status status);

/* Steps for gpuprim_grouping. */
typedef struct gpuprim_formulas {
  gpuprim_step steps[GPUPRIM_MAX_STEPS];
  gpuprim_scalar scalars[GPUPRIM_MAX_SCALARS];
  gpuprim_array *inputs[GPUPRIM_MAX_INPUTS];   /* new flat arrays, to be lent and then released */
  gpuprim_array *outputs[GPUPRIM_MAX_OUTPUTS]; /* those of the given arrays that the steps store */
  uint32_t step_count, scalar_count, input_count, output_count;
} gpuprim_formulas;

/* Finds those among a group-by's columns that it can compute itself, so that they need not be stored and lent. */
GPUPRIM_CHECKED gpuprim_status gpuprim_array_formulas(gpuprim_array *const *arrays, size_t count,
                                                      gpuprim_formulas *formulas);

/* A copy of the start of the first axis, as long as the one integer in `length` says, which stays on the device and is
 * clamped to the axis. */
gpuprim_array *gpuprim_array_truncate(gpuprim_array *array, gpuprim_array *length);

/* The first extent as an i64, without a wait. */
gpuprim_array *gpuprim_array_length(gpuprim_array *array);

/* A view with the shape of gpuprim_array_describe, without a wait. Its elements past the length are unspecified. */
gpuprim_array *gpuprim_array_padded(gpuprim_array *array);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
