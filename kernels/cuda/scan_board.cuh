// How the tiles of a line learn each other's totals.
//
// A tile publishes its own total as soon as it has it. The last of 32 tiles also publishes theirs, the last of 1,024
// theirs, and so on. So a tile finds its siblings in one load for each digit of its index in base 32, and no chain of
// tiles that wait for each other is longer than that. It waits only for tiles with lower numbers, and those are handed
// out first, so any number of blocks may be resident and scans on different lanes cannot deadlock.
//
// A total travels in 32-bit pieces, each beside the launch's epoch in one word: the board needs no fence or clearing.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_BOARD_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_BOARD_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/pairwise.cuh"
#endif

namespace gpuprim {

// `misses` tickets are taken past the end, and the last of those leaves the counter at 0.
inline __device__ unsigned take_tile(const scan_board &board, unsigned misses) {
  return atomicInc(board.next_tile, board.tiles + misses - 1);
}

// For all threads, at the start: the task as it is to be run.
template <class S> __device__ const scan_task &cut_to_length(const scan_task &task) {
  if constexpr (S::cut) {
    __shared__ scan_task cut;
    if (threadIdx.x == 0) {
      const u64 length = *task.length, skipped = S::reverse ? task.layout.length - length : 0;
      const auto inputs = S::Inputs::of(task) + skipped;
      cut = task;
      cut.job.in = inputs.in.origin, cut.decays = inputs.decays.origin;
      cut.job.out = static_cast<typename S::Out *>(task.job.out) - (S::reduces ? 0 : skipped);
      cut.layout.length = length;
      cut.layout.line_tiles = cut.board.tiles =
          unsigned((length + (1 << task.layout.tile_bits) - 1) >> task.layout.tile_bits);
    }
    __syncthreads();
    return cut;
  } else {
    return task;
  }
}

template <class S> class Board {
  using Node = typename S::Node;
  static constexpr int WORDS = sizeof(typename S::T) / 4;

  struct Notice {
    u64 words[WORDS];
  };

  // The nodes of one size, which the next larger ones follow.
  struct Level {
    u64 *nodes;
    unsigned count, index; // `index` is the node that holds our tile

    __device__ Level above() const { return {nodes + u64(count) * WORDS, count / 32, index / 32}; }
    __device__ bool lane_reads() const { return lane_index() < index % 32; }
  };

  const unsigned epoch;
  const Level tiles;

  __device__ void publish(Level level, Node node) const {
    unsigned pieces[WORDS];
    memcpy(pieces, &node.total, sizeof pieces);
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      if (lane_index() == 0)
        store_relaxed(level.nodes + u64(level.index) * WORDS + i, u64(epoch << 1 | node.has_head) << 32 | pieces[i]);
  }

  static __device__ Notice peek(Level level) {
    Notice notice = {};
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      if (level.lane_reads())
        notice.words[i] = load_relaxed(level.nodes + u64(level.index / 32 * 32 + lane_index()) * WORDS + i);
    return notice;
  }

  __device__ Node await(Level level, Notice notice, Node otherwise) const {
    for (;; notice = peek(level)) {
      bool missing = false;
#pragma unroll
      for (int i = 0; i < WORDS; i++)
        missing |= level.lane_reads() && notice.words[i] >> 33 != epoch;
      if (!__any_sync(ALL_LANES, missing))
        break;
      __nanosleep(POLL_NS);
    }
    unsigned pieces[WORDS];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      pieces[i] = unsigned(notice.words[i]);
    typename S::T total;
    memcpy(&total, pieces, sizeof total);
    return level.lane_reads() ? Node::of(total, notice.words[0] >> 32 & 1) : otherwise;
  }

public:
  __device__ Board(const scan_task &task, u64 line, unsigned index)
      : epoch(task.board.epoch), tiles{task.board.totals + line * SCAN_BOARD_NODES(task.layout.line_tiles) * WORDS,
                                       task.layout.line_tiles, index} {}

  // For a warp, with its tile's total. Returns in lane l the left sibling for bit l of the tile's index; but in a
  // reduction only the line's last tile needs them.
  __device__ Node meet(Node total) const {
    const bool needs_siblings = !S::reduces || tiles.index + 1 == tiles.count;
    Node siblings = total;
    publish(tiles, total);
    Level level = tiles;
    Notice notice = peek(level);
    bool is_last = true;
    for (unsigned bit = 0; level.index; bit += 5, level = level.above()) {
      const unsigned digit = level.index % 32;
      is_last &= digit == 31;
      if (!is_last && !needs_siblings)
        break;
      const Notice next = peek(level.above());
      total = S::climb(await(level, notice, total), 32, [&](int step, Node sibling) {
        sibling = from_lane(sibling, digit);
        if (lane_index() == bit + step)
          siblings = sibling;
      });
      if (is_last)
        publish(level.above(), total);
      notice = next;
    }
    return siblings;
  }
};

// Whether a part has anything to store. Of a reduction that is only the ends of lines.
template <class S> __device__ bool has_outputs(const scan_task &task, const typename S::Tile &tile) {
  return !S::reduces || tile.index + 1 == task.layout.line_tiles;
}

// Adds the initial values to a part that has all its siblings. Stores it, unless it is a staged scan's.
template <class S> __device__ void finish(const scan_task &task, Part<S> &part) {
  using InitType = typename S::InitType;
  const auto &tile = part.tile;
  part.settle(!S::reduces && task.job.exclusive, is_present<InitType> || task.job.has_init, [&](int slot) {
    if constexpr (is_present<InitType>) {
      u64 line;
      const bool exists = tile.find_line(task.layout, slot, line);
      const typename S::template View<typename InitType::Stored> inits = task.inits;
      return InitType::load(inits[exists && !task.shares_init ? line : 0]);
    } else {
      return S::from_bits(task.job.init);
    }
  });
  const typename S::template View<typename S::Out> out = task.job.out;
  if constexpr (S::reduces)
    part.each([&](typename S::T x, int slot, bool) {
      u64 line;
      if (int(slot & tile.place_mask()) == tile.places - 1 && tile.find_line(task.layout, slot, line))
        out[line] = S::output(x);
    });
  else if constexpr (!S::staged)
    part.store(out + tile.first);
}

} // namespace gpuprim

#endif
