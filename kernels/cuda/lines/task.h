/* What the host passes to the kernels of this folder. No size that is chosen here changes a result's bits. */
#ifndef GPUPRIM_KERNELS_CUDA_LINES_TASK_H
#define GPUPRIM_KERNELS_CUDA_LINES_TASK_H

#include "kernels/cuda/expression/job.h"

#include <gpuprim/types.h>
#include <stdbool.h>

enum {
  LANE_BITS = 5,
  LINE_WARP_BITS = 3,
  LINE_THREAD_BITS = LINE_WARP_BITS + LANE_BITS,
  LINE_THREADS = 1 << LINE_THREAD_BITS,

  LINE_RUN_BITS = 2,         /* of the vectors that a thread has in flight along a line */
  LINE_ROW_BITS = 4,         /* of the elements that it has in flight where its neighbours take the next lines */
  LINE_STEP_BITS = 5,        /* of the most times that it does either */
  LINE_TURNED_STRETCH = 128, /* of a line's places that a thread takes where its neighbours have the next wraps */

  LINE_SCAN_BYTES = 128,            /* of a scan's values in a thread's registers */
  LINE_DIGIT_BITS = LINE_WARP_BITS, /* the levels of the tree that one level of a scan's board stands for */
};

#define LINE_VECTOR_ELEMENTS(size) ((size) == 1 ? 8 : 16 / (size))

/* X(name, class in folders.cuh) */
// clang-format off
#define LINE_FLOAT_SUMS(X) X(sum_f16, FloatSum<u16>) X(sum_f32, FloatSum<u32>) X(sum_f64, FloatSum<u64>)
#define LINE_INTEGER_SUMS(X) \
  X(sum_8, IntegerSum<u8>) X(sum_16, IntegerSum<u16>) X(sum_32, IntegerSum<u32>) X(sum_64, IntegerSum<u64>)
#define LINE_SUMS(X) LINE_FLOAT_SUMS(X) LINE_INTEGER_SUMS(X)
#define LINE_EXTREMES(X) \
  X(extreme_f16, Greatest<Floats<u16>>) X(extreme_f32, Greatest<Floats<u32>>) X(extreme_f64, Greatest<Floats<u64>>) \
  X(extreme_8, Greatest<Integers<u8>>) X(extreme_16, Greatest<Integers<u16>>) \
  X(extreme_32, Greatest<Integers<u32>>) X(extreme_64, Greatest<Integers<u64>>)
#define LINE_DEVIATIONS(X) X(deviations_f32, Deviations<u32>) X(deviations_f64, Deviations<u64>)
#define LINE_REDUCTIONS(X) LINE_SUMS(X) LINE_EXTREMES(X) LINE_DEVIATIONS(X)
// clang-format on

#define LINE_FOLDER_ENUMERATOR(name, ...) LINE_##name,
enum line_folder { LINE_REDUCTIONS(LINE_FOLDER_ENUMERATOR) LINE_FOLDERS };
#undef LINE_FOLDER_ENUMERATOR

struct line_axis {
  uint64_t extent;
  int64_t in, out; /* strides, in elements */
};

/* An input and an output with three axes. There is a line for each place of the outer and the inner. */
struct lines {
  const void *in;
  void *out;
  gpuprim_type in_type, out_type;
  struct line_axis outer, along, inner;
  /* Unless its extent is 0, a line that is reduced has two axes and fewer than 2^31 places. After each `wrap.extent` of
   * those it goes on at `wrap.in` from where they began. */
  struct line_axis wrap;
};

/* What tells apart the types that share a kernel. */
struct line_coding {
  uint64_t flip;      /* of an input's bits: the sign of an integer, and for a minimum what reverses the order */
  uint64_t mask, cap; /* of an integer. Where only its truth counts the cap is 1, and the mask drops a float's sign */
  bool is_bf16;
};

/* A block folds one piece of each of its lines. `out` has an element for each piece. */
struct reduce_task {
  struct lines lines;
  struct line_coding coding;
  struct divisor by_inner, by_wrap;
  struct divisor by_near, by_far; /* digits of the number of a block, or in `turned` of a thread */
  const uint64_t *length;         /* at most the extent, and instead of it; or NULL */
  unsigned line_count;            /* below 2^31, as in a scan */

  unsigned pieces;
  unsigned lane_bits, run_bits, step_bits, team_bits; /* logarithms, as the kernels' sketches have them */
  bool lines_are_near;                                /* or else pieces or wraps are */
  bool side_by_side, aligned;                         /* a line's elements; and its vectors */

  bool out_is_bf16, divides, takes_root;
  unsigned out_size; /* 0 if no total is stored */
  uint64_t out_flip;
  uint64_t divisor; /* the bits of an f32 where that is summed, and otherwise of an f64 */

  /* Deviations are from these, of the input's type, unless the block `finds_centres`. */
  const void *centres;
  int64_t outer_centres, inner_centres; /* strides */
  uint64_t centre_divisor;
  bool finds_centres;

  unsigned place_size;
  void *places;                 /* of the extremes, with the strides of `out` */
  const uint64_t *given_places; /* of the inputs, with their strides, if those are the extremes of pieces */
};

/* From a slot to the next, in bytes. */
struct slot_steps {
  int64_t within_line, to_next_line;
};

struct sum_scan_task {
  struct lines lines;
  struct line_coding coding;
  /* A thread's lines lie `outer_count` apart along the outer axis, or else `inner_count` apart along the inner. */
  unsigned outer_count, inner_count;
  struct divisor by_inner, by_apart; /* the first is `inner_count`, or with padding more */
  bool splits_outer;

  unsigned groups, tiles; /* of blocks: across the lines, and along them */
  unsigned column_bits, lane_bits, slot_bits, team_bits;
  unsigned first_slots; /* a bit for the first slot of each of a thread's lines */
  struct slot_steps in, out;
  unsigned long long *board; /* zeros */
  unsigned nodes;            /* of all its levels, for each group */
};

struct settle_task {
  void *sums;
  uint64_t count;
  bool is_f64;
};

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)
/* Without a wrap, and with one. */
extern const void *const reduce_along_kernels[2][LINE_FOLDERS], *const reduce_across_kernels[2][LINE_FOLDERS];
extern const void *const reduce_turned_kernels[LINE_FOLDERS]; /* NULL where the order does not show */
extern const void *const sum_scan_kernels[LINE_sum_64 + 1], *const narrow_sum_scan_kernel, *const settle_sums_kernel;
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
