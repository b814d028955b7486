/* The shape of the kernels, with the measurements that chose it. No value changes a result's bits.
 * Percentages are of a copy's speed, for a sum of 2^28 f32 on an H200, timed with events. */
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_TUNING_H
#define GPUPRIM_KERNELS_CUDA_DEVICE_TUNING_H

enum {
  VECTOR_BYTES = 16, /* what a thread moves at once, of the wider of input and output */

  /* A tile is 32 KiB. Blocks that each scan one tile and leave reach 80% at best, whatever its size, since they hold
   * their memory while they wait; the ring reaches 97%. 8 warps of 8 rows are no faster, and need too many registers
   * for one-byte elements. */
  SCAN_WARPS = 16,
  SCAN_THREADS = 32 * SCAN_WARPS,
  LIGHT_ROWS = 4,
  HEAVY_ROWS = 2, /* for one-byte elements and the recurrence's pairs, so that no register spills */

  /* For eight-byte outputs of narrower inputs, whose tiles would otherwise reach the follower twice as often as any
   * others. 2^28 u8 into i64 take 641 us with 8 rows and 795 us with 4. An H100 reaches 92% and 94%. */
  WIDENING_ROWS = 8,

  /* 6 stages reach 97%. 7 fit only if they are not aligned to 128 bytes, and reach 94%. So does dealing the tiles out
   * in a fixed order instead of by ticket. */
  RING_BYTES = 210 << 10,
  RING_STATIC_BYTES = 10 << 10,
  RING_MOST_STAGES = 7,
  COPY_ALIGNMENT = 128,

  /* One warp that follows the board for its block reaches 96%. With every steward polling it, the ring reaches 80%. */
  RING_FIXED_WARPS = SCAN_WARPS + 1, /* the scanners and that follower; each stage adds a steward */
  FOLLOWED_WINDOWS = 2,              /* of 128 totals, which a follower reads at once */
  BOARD_WINDOWS = 2, /* of 32 totals, which a plain block reads one by one before it turns to subtrees */

  /* A thread with no more of a tile than this finishes it after publishing the next. On an H100 that takes a flat array
   * from 66% to 81%, and four columns from 53% to 67%. 2^14 columns fall from 68% to 65%. */
  DEFERRED_MOST_BYTES = 64,
  PLAIN_BLOCKS = 2, /* on an SM */

  /* Left for small work. Of 132, using 132, 128 and 120 gives 97.5%, 97.0% and 96.5%; for f64 98%, 97% and 94%. */
  FREE_MULTIPROCESSORS = 4,

  /* The plain kernel takes 12.6 us for 128 tiles and 62 us for 2,048; the ring takes 13.3 and 47. */
  PLAIN_MOST_TILES = 4, /* for each SM */

  HOST_BLOCKS = 32, /* a megabyte in flight fills PCIe, and leaves the rest of the GPU free */
  SEGMENT_THREADS = 256,
  MOVE_THREADS = 256,
  MERGED_THREADS = 256,
  MERGED_PLANES_BYTES = 44 << 10, /* of a small map; with the static shared memory, what any GPU gives unasked */
  MERGED_MAP_NS = 7000,           /* a longer one ends sooner with a launch of its own */

  /* An interpreter's block pays for copying its code and then takes a few tiles, if there are enough to fill the GPU.
   */
  MAP_THREADS = 128,
  MAP_RUNS = 2,
  MAP_BLOCKS = 5, /* on an SM; with 6, registers spill */
  MAP_BLOCK_TILES = 4,
  MAP_FILLING_BLOCKS = 16, /* for each SM */
  COMPILED_MAP_THREADS = 256,
  HOST_MAP_BLOCKS = 128,

  /* A post takes 4 us, in which the daemon makes no more than 8. Each life costs it one launch. */
  RESIDENT_BLOCKS = 16,
  ROOMY_MAILBOXES = 4, /* whose blocks may poll a long post in one trip, which takes PCIe more bytes */
  RESIDENT_LIFE_NS = 200000,

  REPLAY_SEATS = 16,
  CRAMPED_SEATS = FREE_MULTIPROCESSORS / 2, /* beside large work */
  REPLAY_LIFE_NS = 2000000,
};

#endif
