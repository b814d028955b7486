// How the tiles of a line learn each other's totals.
//
// A tile publishes its own total as soon as it has it, and finds those before it in one round of loads: on a busy GPU
// each further trip through memory costs several percent. There are two ways. A Follower reads every total of a line,
// and keeps the subtrees. A Board remembers nothing, so it suits blocks that hop between lines, and reductions, in
// which few tiles need siblings; but many warps that poll it slow each other down.
//
// A tile waits only for tiles with lower numbers, and those are handed out first. So any number of blocks may be
// resident, and scans on different lanes cannot deadlock.
//
// A total travels in 32-bit pieces, each beside the launch's epoch in one word: the board needs no fence or clearing.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_BOARD_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_BOARD_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/scan/pairwise.cuh"
#endif

namespace gpuprim {

// `misses` tickets are taken past the end, and the last of those leaves the counter at 0.
inline __device__ unsigned take_tile(const scan_board &board, unsigned misses) {
  return atomicInc(board.next_tile, board.tiles + misses - 1);
}

// For a scan of one line.
inline __device__ void shorten(scan_task &task, u64 length) {
  task.layout.length = length;
  task.layout.line_tiles = task.board.tiles =
      unsigned((length + (1 << task.layout.tile_bits) - 1) >> task.layout.tile_bits);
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
      shorten(cut, length);
    }
    __syncthreads();
    return cut;
  } else {
    return task;
  }
}

// A line's nodes on the board, for a warp: one for each tile, and then one for each 32.
template <class S> struct Notices {
  using Node = typename S::Node;
  static constexpr int WORDS = sizeof(typename S::T) / 4;

  struct Notice {
    u64 words[WORDS];

    __device__ Node node() const {
      unsigned pieces[WORDS];
#pragma unroll
      for (int i = 0; i < WORDS; i++)
        pieces[i] = unsigned(words[i]);
      typename S::T total;
      memcpy(&total, pieces, sizeof total);
      return Node::of(total, words[0] >> 32 & 1);
    }
  };

  const unsigned epoch, count;
  u64 *const nodes;

  __device__ Notices(const scan_task &task, u64 line)
      : epoch(task.board.epoch), count(task.layout.line_tiles),
        nodes(task.board.totals + line * SCAN_BOARD_NODES(count) * WORDS) {}

  __device__ void publish(unsigned at, Node node) const {
    unsigned pieces[WORDS];
    memcpy(pieces, &node.total, sizeof pieces);
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      if (lane_index() == 0)
        store_relaxed(nodes + u64(at) * WORDS + i, u64(epoch << 1 | node.has_head) << 32 | pieces[i]);
  }

  // Waits for notice k at at(k), for each bit k that is set in `missing`.
  template <int COUNT, class Place> __device__ void await(Notice (&notices)[COUNT], unsigned missing, Place at) const {
    while (__any_sync(ALL_LANES, missing)) {
#pragma unroll
      for (int k = 0; k < COUNT; k++)
#pragma unroll
        for (int i = 0; i < WORDS; i++)
          if (missing >> k & 1)
            notices[k].words[i] = load_relaxed(nodes + u64(at(k)) * WORDS + i);
#pragma unroll
      for (int k = 0; k < COUNT; k++) {
        bool present = true;
#pragma unroll
        for (int i = 0; i < WORDS; i++)
          present &= notices[k].words[i] >> 33 == epoch;
        missing &= ~(unsigned(present) << k);
      }
    }
  }
};

// For a warp that is asked about a line's tiles in their order.
template <class S> class Follower {
  using Node = typename S::Node;
  static constexpr unsigned LEVEL = 7, WINDOW = 1 << LEVEL, EACH = WINDOW / 32;
  static constexpr int WINDOWS = sizeof(typename S::T) > 8 ? 1 : FOLLOWED_WINDOWS;

  u64 line = 0;
  unsigned first = 0; // the first tile that is not in the forest
  Forest<S> forest;

public:
  // A lane reads four neighbouring tiles. Whole windows are so arranged that each of those loads is coalesced.
  static __device__ unsigned place(unsigned index, unsigned count) {
    return (index | (WINDOW - 1)) < count ? index - index % WINDOW + index % EACH * 32 + index % WINDOW / EACH : index;
  }

  // Returns in lane l the left sibling for bit l of `index`.
  __device__ Node gather(const scan_task &task, u64 its_line, unsigned index) {
    if (its_line != line)
      line = its_line, first = 0;
    const Notices<S> board(task, line);
    for (;;) {
      const auto tile = [&](int k) { return first + k / EACH * WINDOW + lane_index() * EACH + k % EACH; };
      typename Notices<S>::Notice notices[WINDOWS * EACH] = {};
      unsigned missing = 0;
#pragma unroll
      for (unsigned k = 0; k < WINDOWS * EACH; k++)
        missing |= unsigned(tile(k) < index) << k;
      board.await(notices, missing, [&](int k) { return place(tile(k), board.count); });
#pragma unroll
      for (int window = 0; window < WINDOWS; window++) {
        const auto own = [&](int i) { return notices[window * EACH + i].node(); };
        const Node one = own(0), third = own(2), two = S::join(one, own(1));
        const Node four = S::join(two, S::join(third, own(3)));
        if (index - first < WINDOW)
          return siblings_of(index, index & 2 ? Node(third) : Node(one), two, four);
        forest.grow(first, LEVEL, S::climb(four, 32, [](int, Node) {}));
        first += WINDOW;
      }
    }
  }

private:
  __device__ Node siblings_of(unsigned index, Node one, Node two, Node four) const {
    Node siblings = forest.siblings;
    const auto keep = [&](unsigned level, Node sibling) {
      sibling = from_lane(sibling, index / EACH % 32);
      if (lane_index() == level)
        siblings = sibling;
    };
    keep(0, one);
    keep(1, two);
    S::climb(four, 32, [&](int level, Node sibling) { keep(2 + level, sibling); });
    return siblings;
  }
};

// One tile's view, for a warp. The last tile of each window of 32 also publishes the largest subtree that ends with it,
// as in a Fenwick tree. A tile reads the totals in its own window and in BACK before, and what lies before those as one
// subtree for each bit, which is old by then.
template <class S> class Board : Notices<S> {
  using Node = typename S::Node;
  static constexpr int BACK = sizeof(typename S::T) > 4 ? 1 : BOARD_WINDOWS, WINDOW_LEVEL = 5;
  const unsigned index;

public:
  __device__ Board(const scan_task &task, u64 line, unsigned tile_index) : Notices<S>(task, line), index(tile_index) {}

  __device__ void publish(Node total) const { Notices<S>::publish(index, total); }

  // Returns in lane l the left sibling for bit l of the tile's index. In a reduction only a line's last tile needs
  // them.
  __device__ Node gather(Node total, bool last_only = S::last_only) const {
    const unsigned lane = lane_index(), window = index / 32, back = min(window, unsigned(BACK));
    const unsigned count = this->count, oldest = (window - back) * 32;
    const auto at = [&](int k) {
      return k > BACK ? count + (oldest >> lane << lane) / 32 - 1 : (window - k) * 32 + lane;
    };
    // A window's subtree is published before the higher levels are awaited, or the windows would form a chain.
    const unsigned low_levels = index % 32 == 31 ? index & ~(index + 1) : 0;
    const unsigned wanted_levels = !last_only || index + 1 == count ? ~0U : low_levels;
    typename Notices<S>::Notice notices[BACK + 2] = {};
    Forest<S> forest;
    unsigned missing = ((2U << back) - 2) | (lane < index % 32);
    for (unsigned known = 0, levels = low_levels ? low_levels : wanted_levels; known != wanted_levels;
         known = levels, levels = wanted_levels, missing = 0) {
      this->await(notices, missing | ((oldest & levels & ~known) >> lane & 1) << (BACK + 1), at);
      forest.siblings = notices[BACK + 1].node();
      Node totals[BACK + 1];
      if (back) {
#pragma unroll
        for (int k = BACK; k > 0; k--)
          totals[k] = S::climb(notices[k].node(), 32, [](int, Node) {});
#pragma unroll
        for (int k = BACK; k > 0; k--)
          if (unsigned(k) <= back)
            forest.grow((window - k) * 32, WINDOW_LEVEL, totals[k]);
      }
      totals[0] = S::climb(lane < index % 32 ? notices[0].node() : Node(total), 32, [&](unsigned level, Node sibling) {
        sibling = from_lane(sibling, index % 32);
        if (lane == level)
          forest.siblings = sibling;
      });
      if (levels == low_levels)
        Notices<S>::publish(count + window, Forest<S>(forest).grow(window * 32, WINDOW_LEVEL, totals[0]));
    }
    return forest.siblings;
  }
};

// Whether a part must be finished. Of a reduction that is only the ends of lines.
template <class S> __device__ bool has_outputs(const scan_task &task, const typename S::Tile &tile) {
  return !S::last_only || tile.index + 1 == task.layout.line_tiles;
}

// What a thread notes of quick numbers, over all its tiles.
template <class S, bool = S::is_quick> struct Watch {
  __device__ void inputs(const scan_task &, Part<S> &) {}
  __device__ void outputs(const scan_task &, Part<S> &) {}
  __device__ typename S::Value init(typename S::Value x, bool) { return x; }
  __device__ void report(const scan_task &) const {}
};

// Doubts are about magnitudes, so the extremes stand for all, and cost about one instruction each.
template <class S> class Watch<S, true> {
  using T = typename S::T;
  using Value = typename S::Value;
  T greatest_input = S::lift(1, 1), greatest_output = S::lift(1, 1), least_output = S::lift(1, 1);

  template <bool GREATEST> static __device__ f32 extreme_of(f32 kept, f32 x) {
    return Extreme<F32, GREATEST>::combine(kept, fabsf(x));
  }

  // An f64 has no such instruction. Its high word will do, with the lowest bit set if any below it is, since all limits
  // are powers of two. Only the greatest keeps a NaN, which is enough.
  template <bool GREATEST> static __device__ f64 extreme_of(f64 kept, f64 x) {
    const u32 high = (u32(f64_bits(x) >> 32) & ~0U >> 1) | min(u32(f64_bits(x)), 1U);
    return f64_from_bits(u64(Extreme<U32, GREATEST>::combine(u32(f64_bits(kept) >> 32), high)) << 32);
  }

  template <bool GREATEST> static __device__ void keep(T &extreme, T x) {
    Value kept[sizeof(T) / sizeof(Value)], given[sizeof(T) / sizeof(Value)];
    memcpy(kept, &extreme, sizeof kept), memcpy(given, &x, sizeof given);
#pragma unroll
    for (unsigned i = 0; i < sizeof(T) / sizeof(Value); i++)
      kept[i] = extreme_of<GREATEST>(kept[i], given[i]);
    memcpy(&extreme, kept, sizeof kept);
  }

  __device__ void input(T x) { keep<true>(greatest_input, x); }
  __device__ void output(T x) { keep<true>(greatest_output, x), keep<false>(least_output, x); }

public:
  __device__ void inputs(const scan_task &task, Part<S> &part) {
    part.each_element(task.layout, [&](T x) { input(x); });
  }

  __device__ void outputs(const scan_task &task, Part<S> &part) {
    part.each_element(task.layout, [&](T x) { output(x); });
  }

  __device__ Value init(Value x, bool is_combined) {
    if (is_combined)
      input(S::lift(x, 1)), output(S::lift(x, 1));
    return x;
  }

  // Only a try may, or the blocks of a later launch could disagree on whether to run.
  __device__ void report(const scan_task &task) const {
    doubts noted = {};
    S::doubt_input(noted, greatest_input);
    S::doubt_output(noted, greatest_output);
    S::doubt_output(noted, least_output);
#pragma unroll
    for (int i = 0; i < DOUBTS; i++)
      if (__any_sync(ALL_LANES, noted.of[i]) && lane_index() == 0 && task.pass != PASS_IF_SURE)
        task.doubts[i] = task.serial;
  }
};

template <class S> __device__ bool is_needed(const scan_task &task) {
  if constexpr (S::may_retry)
    if (task.pass >= PASS_IF_SURE) {
      doubts noted;
#pragma unroll
      for (int i = 0; i < DOUBTS; i++)
        noted.of[i] = task.doubts[i] == task.serial;
      return is_in_doubt(noted) == (task.pass == PASS_IF_DOUBTFUL);
    }
  return true;
}

template <class S> __device__ bool stores(const scan_task &task) { return !S::is_quick || task.pass != PASS_TRY_DRY; }

template <class S> __device__ void store_directly(const scan_task &task, const Part<S> &part) {
  part.store(typename S::template View<typename S::Out>(task.job.out) + part.tile.first);
}

// Adds the initial values to a part that has all its siblings. Then it stores a reduction's results, or calls store().
template <class S, class Store>
__device__ void finish(const scan_task &task, Part<S> &part, Watch<S> &watch, Store store) {
  using InitType = typename S::InitType;
  const auto &tile = part.tile;
  part.settle(!S::reduces && task.job.exclusive, is_present<InitType> || task.job.has_init, [&](int slot) {
    if constexpr (is_present<InitType>) {
      u64 line;
      const bool exists = tile.find_line(task.layout, slot, line);
      const typename S::template View<typename InitType::Stored> inits = task.inits;
      return watch.init(S::Accumulator::convert(InitType::load(inits[exists && !task.shares_init ? line : 0])), true);
    } else {
      return watch.init(S::from_bits(task.job.init), task.job.has_init);
    }
  });
  watch.outputs(task, part);
  if (!stores<S>(task) || (S::reduces && tile.index + 1 < task.layout.line_tiles))
    return;
  const typename S::template View<typename S::Out> out = task.job.out;
  if constexpr (S::reduces)
    part.each([&](typename S::T x, int slot, bool) {
      u64 line;
      if (int(slot & tile.place_mask()) == tile.places - 1 && tile.find_line(task.layout, slot, line))
        out[line] = S::output(x);
    });
  else
    store();
}

} // namespace gpuprim

#endif
