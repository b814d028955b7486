/* The shape of the kernels that sort and select. No value changes a result.
 * Times are for 2^25 random elements on an H200. */
#ifndef GPUPRIM_KERNELS_CUDA_SORT_TUNING_H
#define GPUPRIM_KERNELS_CUDA_SORT_TUNING_H

/* A pass of the radix sort: X(the bytes of a key, those of a value, threads, items of each, blocks on an SM).
 * None takes more shared memory than Turing's 64 KiB. Long tiles beat more blocks: i32 take 659 us, and 759 with 3
 * blocks of 23 items. With 32 items, sorted keys meet in one bank and take 902. Fetching later tiles into the second
 * cache gains under 3%. */
#define RADIX_SHAPES(X)                                                                                                \
  X(4, 0, 256, 31, 2)                                                                                                  \
  X(4, 4, 256, 26, 2)                                                                                                  \
  X(4, 8, 256, 17, 2)                                                                                                  \
  X(8, 0, 256, 26, 2)                                                                                                  \
  X(8, 4, 256, 17, 2)                                                                                                  \
  X(8, 8, 256, 17, 2)

enum {
  /* Pairs of i32 take 1,192 us with 3, and 1,232 with 8. */
  LOOK_BACK_WINDOW = 3, /* the earlier tiles whose counts a thread asks for at once */

  /* Blocks take tiles until none is left, so that few need to start if the length is short. Each leaves after some, so
   * that other streams get their turn. */
  RADIX_BLOCK_TILES = 16,
  RADIX_SPARE_BLOCKS = 528,

  /* Counting kernels cut their work into about so many pieces, each of which adds its counts to its row's. */
  COUNT_THREADS = 256,
  COUNT_ITEMS = 8,
  COUNT_PIECES = 2048,
  LEAST_PIECE = 4096,

  /* Rows of 1,024 f32 take 299 us with 16 items, and 379 with 8. Rows of 8,192 take 465, and 983 by digits. */
  MERGE_ITEMS = 16,
  FEW_MERGE_ITEMS = 4, /* for rows of which a thread's items would be mostly padding */
  FEW_MERGE_LENGTH = 8,
  MERGE_THREADS = 128, /* of a block, unless one row needs more */
  MOST_MERGE_THREADS = 512,

  CHUNK_ITEMS = 16,
  LEAST_CHUNK = 2048,
  MOST_CHUNKS = 8192, /* of a row */

  SEARCH_ITEMS = 4,
  SEARCH_TREE_BYTES = 16 << 10,
  /* Between these an array is better off with all of the first cache than with a tree: 9 million searches take 174 us
   * and not 279 among 41,000 f32, but 168 and not 116 among 4,096 i64. */
  LEAST_TREELESS_BYTES = 64 << 10,
  MOST_TREELESS_BYTES = 1 << 20,
  SEARCH_BLOCKS = 2048,
  LARGE_SEARCH_BLOCKS = 1056, /* beyond those, where trees take long to load: among 2^20 f32, 1,755 us and not 2,026 */
  SEARCH_BLOCK_TILES = 64,    /* for each of these there is another block */
};

#endif
