/* Sums, variances, extremes and running sums along the lines of one array, with any strides. These are the commonest
 * folds, and need no interpreter, so their kernels are built ahead and are as quick on their first use as later. */
#ifndef GPUPRIM_KERNELS_CUDA_LINES_LINES_H
#define GPUPRIM_KERNELS_CUDA_LINES_LINES_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/lines/task.h"

#define MOST_LINES (UINT64_C(1) << 30)          /* of one launch, and of a running sum */
#define MOST_LINED_ELEMENTS (UINT64_C(1) << 36) /* so that a grid has room for the blocks */

enum line_result {
  LINE_TOTAL,    /* the output has the input's type; or for a sum of integers any integer type, and for halves f32 */
  LINE_QUOTIENT, /* of a sum and `divisor`. For integers it is an f64, and the sum must have at most 53 bits */
  LINE_VARIANCE, /* the quotient of the sum of squared deviations from a centre. All types are f32, or all f64 */
  LINE_PLACE,    /* of the first NaN or else the first extreme, in any integer type */
  LINE_RUNNING,  /* sums. The output has the input's type, or for integers 64 bits, and may lie on the input */
};

/* It has elements. Unless it is running, the output's stride along the lines does not count. */
struct line_fold {
  struct lines lines;
  gpuprim_op op; /* the sum, the minimum or the maximum */
  enum line_result result;
  bool is_of_truth;       /* an element counts as 1 unless it is zero. The output is a bool, or for a sum an integer */
  uint64_t divisor;       /* as in reduce_task */
  const uint64_t *length; /* for a reduction: NULL, or in scratch memory and at most the extent */

  /* Of a variance. The centres have the output's strides. Without them each is its line's sum over `centre_divisor`. */
  const void *centres;
  uint64_t centre_divisor;
  bool has_centres, takes_root;
};

/* Neither needs the addresses. */
uint64_t lines_scratch_bytes(const struct line_fold *fold);
uint64_t lines_cost_ns(const struct line_fold *fold);

cudaError_t lines_launch(const struct line_fold *fold, void *scratch, const struct place *place);

/* Gives each NaN among the running sums of one line of f32 or f64 the bits that an expression stores. */
cudaError_t lines_settle_sums(const struct operand *sums, const struct place *place);

/* Whether neighbouring lines lie closer than a line's elements. */
bool lines_are_columns(const struct lines *lines);

/* Whether the operation, an expression or a scan, is no more than such a fold. Scans of rows have quicker kernels. */
bool line_fold_of(const struct operation *operation, struct line_fold *fold);

/* Fills in the plan of such an operation. */
void lines_plan(const struct line_fold *fold, struct plan *plan);

#endif
