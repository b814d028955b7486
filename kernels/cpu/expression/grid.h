/* An evaluation's elements as a grid of lines and places, and the tiles that are cut from it. A form that has no lines
 * of its own takes its last axis for the places. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_GRID_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_GRID_H

#include "kernels/expression/evaluation.h"

enum direction { LINES, PLACES };

/* At least one axis, numbered in row-major order. */
struct axes {
  uint32_t rank;
  uint64_t shape[LAYOUT_RANK], count;
};

/* An operand in the grid. An index has no address, and its values are `first` plus its offsets. */
struct placed {
  char *address;
  uint64_t first;
  size_t size;
  bool even[2];                    /* each direction's axes continue each other */
  int64_t strides[2][LAYOUT_RANK]; /* in elements */
};

struct grid {
  struct axes axes[2];
  bool across; /* most operands lie closest from line to line, and so do the elements of a tile */
  bool mixed;  /* some lie closest the other way */
  bool winds;  /* within a line, some lie closer along its last axis but one than along its last */
  struct placed operands[GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS];
};

/* Reads the evaluation's length, if it has one. */
void grid_make(const struct evaluation *evaluation, struct grid *grid);

/* How many elements a tile has. All are powers of two. */
struct tile_sizes {
  size_t usual;  /* what suits the first cache */
  size_t whole;  /* the most, if it then holds whole lines */
  size_t part;   /* if it does not */
  size_t widest; /* the most lines in such a tile */
};

/* A strip is some lines, and is cut into tiles of `places` places: all, or a power of two. */
struct tiling {
  size_t lines, places;
  uint64_t strips, tiles;
  uint64_t period, period_strips; /* no strip goes past a multiple of `period` lines */
};

/* The grid has lines. */
struct tiling tiling_of(const struct grid *grid, struct tile_sizes sizes);

/* Some consecutive lines or places. */
struct side {
  enum direction direction;
  size_t count;
  bool straight;               /* they differ only along the last axis */
  uint64_t index[LAYOUT_RANK]; /* of the first */
};

void side_of_strip(const struct grid *grid, const struct tiling *tiling, uint64_t strip, struct side *side);
void side_of_tile(const struct grid *grid, const struct tiling *tiling, uint64_t tile, struct side *side);

/* In a register its elements lie in rows of inner->count. */
struct tile {
  const struct grid *grid;
  const struct side *outer, *inner;
};

enum lie { LIE_APART, LIE_IN_ORDER, LIE_ON_ONE };

/* How an operand's elements of the tile lie in memory. Unless they lie apart, `*first` is set. */
enum lie grid_find(struct tile tile, const struct placed *operand, char **first);

void grid_load(struct tile tile, const struct placed *operand, void *to);
/* With `is_one`, `from` is a single element. */
void grid_store(struct tile tile, const struct placed *operand, const void *from, bool is_one);

#endif
