// Running sums along the lines of one array, with any strides. Each output is its input with its left siblings added,
// smallest first (kernels/cuda/scan/pairwise.cuh). A thread has an element in each of its slots, and the lanes follow
// the order of memory, so nothing is transposed. The bits of a place are, from the lowest,
//
//   lane | slot | team (a warp) | tile (a block)
//
// Columns take the lowest bits of a lane first. All bits that a short line leaves over number further lines.
//
// Blocks meet on a board. Its level 0 has each tile's total, and each further level the totals of eight of the one
// below, which the last of them adds up. A block waits only for blocks with lower numbers, which have started before
// it, and a total waits only for lower levels. So no chain of waits is longer than the board is high.
#include "kernels/cuda/lines/folders.cuh"

namespace gpuprim::lined {
namespace {

constexpr unsigned RADIX = 1 << LINE_DIGIT_BITS, LAST = RADIX - 1;

// Of one among eight totals. Only those for the bits of its digit are set.
template <class T> struct Siblings {
  T of[LINE_DIGIT_BITS];

  // get(k) is called only for a total that comes before it.
  template <class Get> static INLINED Siblings find(unsigned digit, Get get) {
    static_assert(LINE_DIGIT_BITS == 3);
    T x[LAST];
    UNROLLED_FOR(k, int(LAST)) {
      const unsigned bit = k < 4 ? 4 : k < 6 ? 2 : 1;
      x[k] = digit & bit ? get((digit & ~(2 * bit - 1)) + k % bit) : T();
    }
    return {{x[6], x[4] + x[5], (x[0] + x[1]) + (x[2] + x[3])}};
  }
};

// One line's part of the board. A word holds 32 bits of a total, and above them a 1 once those are there.
template <class T> class Board {
  static constexpr int WORDS = sizeof(T) / 4;
  u64 *words;
  const u64 pitch;
  unsigned tile, tiles;

public:
  INLINED Board(const sum_scan_task &task, u64 line, unsigned tile)
      : words(task.board + line * WORDS), pitch((u64(task.groups) * 32 >> task.lane_bits) * WORDS), tile(tile),
        tiles(task.tiles) {}

  INLINED unsigned digit() const { return tile % RADIX; }
  INLINED void climb() { words += tiles * pitch, tile /= RADIX, tiles /= RADIX; }

  INLINED void publish(T total) const {
    unsigned parts[WORDS];
    memcpy(parts, &total, sizeof total);
    UNROLLED_FOR(k, WORDS) store_relaxed(words + tile * pitch + k, 1ULL << 32 | parts[k]);
  }

  INLINED Siblings<T> await() const {
    for (const u64 *first = words + (tile - digit()) * pitch;;) {
      unsigned are_there = 1;
      const auto siblings = Siblings<T>::find(digit(), [&](unsigned which) {
        unsigned parts[WORDS];
        UNROLLED_FOR(k, WORDS) {
          const u64 word = load_relaxed(first + which * pitch + k);
          parts[k] = unsigned(word), are_there &= unsigned(word >> 32);
        }
        T total;
        memcpy(&total, parts, sizeof total);
        return total;
      });
      if (are_there)
        return siblings;
    }
  }
};

template <class F> class Scanner {
  using T = typename F::T;
  static constexpr int SLOTS = LINE_SCAN_BYTES / sizeof(T);

  const sum_scan_task &task;
  const unsigned lane = lane_index(), warp = warp_index();
  const unsigned lane_mask = ((1U << task.lane_bits) - 1) << task.column_bits; // the bits of a lane that tell a place
  const unsigned team = warp & ((1U << task.team_bits) - 1);
  T x[SLOTS], before = F::nothing(); // integers collect their siblings first

  INLINED void prepend(T sibling) {
    if constexpr (F::shows_order)
      UNROLLED_FOR(k, SLOTS) x[k] = sibling + x[k];
    else
      before += sibling;
  }

  INLINED void scan_in_warp() {
#pragma unroll 1
    for (unsigned bit = 1U << task.column_bits; bit & lane_mask; bit *= 2) {
      const unsigned source = (lane & ~bit) | (lane_mask & (bit - 1));
      UNROLLED_FOR(k, SLOTS) {
        const T sibling = from_lane(x[k], source);
        x[k] = lane & bit ? sibling + x[k] : x[k];
      }
    }
    UNROLLED_FOR(level, SLOTS == 32 ? 5 : 4) {
      if (level < int(task.slot_bits))
        UNROLLED_FOR(pair, SLOTS >> (level + 1)) {
          const int first = (2 * pair + 1) << level;
          const T sibling = from_lane(x[first - 1], lane | lane_mask);
          UNROLLED_FOR(k, 1 << level) x[first + k] = sibling + x[first + k];
        }
    }
  }

  INLINED void scan_in_block(u64 line, unsigned tile) {
    __shared__ T of_warps[RADIX][32], of_tiles[32][32];
    of_warps[warp][lane] = x[SLOTS - 1];
    __syncthreads();
    const auto total_of = [&](unsigned which) { return of_warps[warp - team + which][lane | lane_mask]; };
    if (task.tiles > 1 && !(lane & lane_mask)) {
      Board<T> board(task, line, tile);
      if (warp == LAST) {
        for (T total = tree<F, RADIX>(0, total_of); board.publish(total), board.digit() == LAST; board.climb()) {
          const Siblings<T> siblings = board.await();
          UNROLLED_FOR(k, LINE_DIGIT_BITS) total = siblings.of[k] + total;
        }
      } else {
        for (unsigned bit = 0, level = 0; bit < 30 && tile >> bit; bit += LINE_DIGIT_BITS, level++, board.climb())
          if (level % LAST == warp) {
            const Siblings<T> siblings = board.await();
            UNROLLED_FOR(k, LINE_DIGIT_BITS) of_tiles[bit + k][lane] = siblings.of[k];
          }
      }
    }
    const Siblings<T> siblings = Siblings<T>::find(team, total_of);
    UNROLLED_FOR(k, LINE_DIGIT_BITS) {
      if (team >> k & 1)
        prepend(siblings.of[k]);
    }
    if (tile)
      __syncthreads();
#pragma unroll 1
    for (unsigned bits = tile; bits; bits &= bits - 1)
      prepend(of_tiles[__ffs(bits) - 1][lane & ~lane_mask]);
  }

public:
  INLINED explicit Scanner(const sum_scan_task &task) : task(task) {}

  INLINED void run() {
    const struct lines &all = task.lines;
    const unsigned tile = task.tiles > 1 ? blockIdx.x / task.groups : 0, group = blockIdx.x - tile * task.groups;
    const unsigned column = lane & ((1U << task.column_bits) - 1);
    const unsigned seat = (warp >> task.team_bits << LANE_BITS | lane) >> (task.column_bits + task.lane_bits);
    const u64 line =
        (u64(group) << (LINE_THREAD_BITS - task.lane_bits - task.team_bits)) + (seat << task.column_bits | column);
    const i64 outer = quotient(line, task.by_inner), inner = line - outer * task.by_inner.extent;
    const i64 place = (((u64(tile) << task.team_bits) + team) << (task.slot_bits + task.lane_bits)) +
                      ((lane & lane_mask) >> task.column_bits);

    unsigned present = 0; // a bit for each slot
    if (u64(outer) < task.outer_count && u64(inner) < task.inner_count && u64(place) < all.along.extent) {
      const u64 further = task.splits_outer ? all.outer.extent - 1 - outer : all.inner.extent - 1 - inner;
      const unsigned slots = unsigned(quotient(further, task.by_apart) + 1) << task.slot_bits;
      const unsigned places =
          count_from(0, ((all.along.extent - 1 - place) >> task.lane_bits) + 1, 1 << task.slot_bits);
      present = (~0U >> (32 - places)) * task.first_slots & ~0U >> (32 - slots);
    }

    using Stored = typename F::Stored;
    const Stored *in =
        static_cast<const Stored *>(all.in) + outer * all.outer.in + inner * all.inner.in + place * all.along.in;
    Stored bits[SLOTS];
    UNROLLED_FOR(k, SLOTS) bits[k] = present >> k & 1 ? *global_at<const Stored>(u64(in) + task.in_bytes[k]) : 0;
    UNROLLED_FOR(k, SLOTS) x[k] = F::lift(bits[k], task.coding);
    scan_in_warp();
    if (task.team_bits)
      scan_in_block(line, tile);

    using Out = typename F::Out;
    const Out *out =
        static_cast<Out *>(all.out) + outer * all.outer.out + inner * all.inner.out + place * all.along.out;
    UNROLLED_FOR(k, SLOTS) {
      if (present >> k & 1)
        *global_at<Out>(u64(out) + task.out_bytes[k]) = F::stored(F::shows_order ? x[k] : before + x[k], task.coding);
    }
  }
};

} // namespace
} // namespace gpuprim::lined

using namespace gpuprim;
using namespace gpuprim::lined;

#define KERNEL(name, ...)                                                                                              \
  extern "C" __global__ __launch_bounds__(LINE_THREADS,                                                                \
                                          4) void running_##name(const __grid_constant__ sum_scan_task task) {         \
    Scanner<__VA_ARGS__>(task).run();                                                                                  \
  }
LINE_SUMS(KERNEL)
KERNEL(narrow_sum, IntegerSum<u32, u32>)

#define ADDRESS(name, ...) reinterpret_cast<const void *>(running_##name),
const void *const sum_scan_kernels[] = {LINE_SUMS(ADDRESS)};
const void *const narrow_sum_scan_kernel = reinterpret_cast<const void *>(running_narrow_sum);
