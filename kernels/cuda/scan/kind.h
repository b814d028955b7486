/* Which specialisation of the scan kernels runs a scan, how its tiles cover the array, and its source for NVRTC. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_KIND_H
#define GPUPRIM_KERNELS_CUDA_SCAN_KIND_H

#include "kernels/backend.h"
#include "kernels/cuda/scan/general_job.h"

/* With a recipe's functions, all that is known when a kernel is compiled. The flags are those of pairwise.cuh. */
union scan_kind {
  struct {
    uint8_t in, out, decays, inits, op, transform;
    bool recurs : 1, reverse : 1, segmented : 1, reduces : 1, ends_only : 1, lines : 1, staged : 1, cut : 1, ring : 1;
    bool folds : 1; /* the kernel is that of fold.cuh */
    bool tries : 1; /* it uses quick numbers, and a second kernel stands by */
    uint8_t accumulator : 4;
  };
  uint64_t variant;
};

/* Leaves `ring` and `tries` to the caller. A reduction by offsets is a scan, which segments.h collects from. */
union scan_kind scan_kind_of(const struct operation *operation);

struct general_kind general_kind_of(const struct operation *operation, bool tries);

/* What a kernel asks of its tiles. */
struct tiling {
  unsigned elements, warps;
  unsigned least_span, least_columns; /* either may be 0 */
  bool lines, columns;                /* it takes several lines; and an inner above 1, or else the length must be 1 */
};

struct tiling scan_kind_tiling(union scan_kind kind);
struct tiling general_tiling(union scan_kind kind, enum scan_method method);

/* For an array [outer][length][inner]. Returns the number of tiles. The layout holds only if that has 31 bits. */
uint64_t scan_lay_out(struct tiling tiling, uint64_t outer, uint64_t length, uint64_t inner,
                      struct scan_layout *layout);

/* Of a node on the board, and of a stage of the ring. */
size_t scan_kind_node_bytes(union scan_kind kind);
size_t scan_kind_stage_bytes(union scan_kind kind);

/* The program has the kernel `scan`, and if that only tries, `rescan`. */
void scan_kind_emit(const struct recipe *recipe, FILE *source);

#endif
