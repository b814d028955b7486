/* What the host passes to a scan kernel, and the sizes that both work out. NVRTC reads this too, and has no
 * <stdint.h>. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_JOB_H
#define GPUPRIM_KERNELS_CUDA_SCAN_JOB_H

#ifndef __cplusplus
#include <stdbool.h>
#endif

/* All that a plain scan needs. In a reversed scan, pointers here and in scan_task are to their arrays' last elements.
 */
struct scan_job {
  const void *in;
  void *out;
  unsigned long long count;
  unsigned long long init; /* without has_init: what the fold of nothing gives */
  bool exclusive, has_init;
};

/* How tiles cover an array [outer][length][inner]. A tile is a box of groups x columns x span, each a power of two,
 * along outer, inner and length. Its slots count in that order, so each line has `span` neighbouring ones. */
struct scan_layout {
  unsigned long long outer, length, inner;
  unsigned tile_bits, column_bits, span_bits;
  unsigned line_tiles, column_tiles; /* along length, and along inner */
};

/* Where the blocks of one scan meet. */
struct scan_board {
  unsigned long long *totals; /* SCAN_BOARD_NODES for each line; none holds `epoch` before the launch */
  unsigned *next_tile;        /* 0 before and after the launch */
  unsigned tiles, epoch;      /* the epoch has 31 bits */
};

/* The launches of a scan that tries quick numbers (kernels/arithmetic/scaled.h). In place, the first must leave the
 * input as it is. A launch whose condition does not hold ends at once. */
enum scan_pass { PASS_ONLY, PASS_TRY, PASS_TRY_DRY, PASS_IF_SURE, PASS_IF_DOUBTFUL };

struct scan_task {
  struct scan_job job;
  struct scan_layout layout;
  struct scan_board board;
  const void *decays, *inits;
  unsigned long long decay;
  const unsigned long long *length; /* of a cut scan, in memory that no client can change */
  const unsigned *heads;            /* a bit for each slot of each tile, set where a segment starts */
  bool shares_heads;                /* they are one line's instead, repeated to fill a word if the span is shorter */
  bool shares_init;                 /* `inits` holds only one */
  enum scan_pass pass;
  unsigned long long *doubts, serial; /* a word for each, which holds `serial` if the try had it */
};

#define SCAN_BOARD_NODES(line_tiles) ((line_tiles) + (line_tiles) / 32)

/* A thread scans some rows of one vector each. `widest` is the size of the widest element that it reads or writes, and
 * `value` that of the accumulator in registers. */
#define SCAN_VECTOR_ELEMENTS(staged, recurs, widest, value)                                                            \
  (VECTOR_BYTES / ((staged) ? (value) << (recurs) : (value) == 8 ? 8 : (recurs) && (widest) == 1 ? 2 : (widest)))
#define SCAN_ROWS(staged, recurs, segmented, elements, in_size)                                                        \
  ((staged)                                                        ? LIGHT_ROWS                                        \
   : (elements) << (recurs) > 8                                    ? HEAVY_ROWS                                        \
   : (elements) == 2 && (in_size) < 8 && !(recurs) && !(segmented) ? WIDENING_ROWS                                     \
                                                                   : LIGHT_ROWS)

/* A tile of one array, in a stage of the ring. */
#define SCAN_STAGE_BYTES(elements, size) ((elements) * (size) + COPY_ALIGNMENT)

#endif
