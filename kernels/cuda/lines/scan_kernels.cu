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

// Of one among eight totals. Only those for the bits of its digit are set. get(k) gives a total that comes before it.
template <class T> struct Siblings {
  static_assert(LINE_DIGIT_BITS == 3);
  T of[LINE_DIGIT_BITS] = {};

  template <class Get> INLINED void find_far(unsigned digit, Get get) {
    if (digit & 4)
      of[2] = tree<Sum<T>, 4>(0, get);
  }

  template <class Get> INLINED void find_near(unsigned digit, Get get) {
    const T first = digit & 2 ? get(digit & 4) : 0, second = digit & 2 ? get((digit & 4) + 1) : 0;
    of[0] = digit & 1 ? get(digit - 1) : 0;
    of[1] = first + second;
  }
};

// One line's part of the board, which has a row of words for each total of a group of lines. A word holds 32 bits of a
// total, and above them a 1 once those are there.
template <class T> class Board {
  static constexpr int WORDS = sizeof(T) / 4, PITCH = 32 * WORDS;
  u64 *words;
  unsigned tile, tiles;

  // Calls find(get) until all that it gets are there.
  template <class Find> INLINED void poll(Find find) const {
    const u64 *first = words + (tile - digit()) * u64(PITCH);
    for (unsigned are_there = 0; !are_there;) {
      are_there = 1;
      find([&](unsigned which) {
        unsigned parts[WORDS];
        UNROLLED_FOR(k, WORDS) {
          const u64 word = load_relaxed(first + which * PITCH + k);
          parts[k] = unsigned(word), are_there &= unsigned(word >> 32);
        }
        T total;
        memcpy(&total, parts, sizeof total);
        return total;
      });
    }
  }

public:
  INLINED Board(const sum_scan_task &task, unsigned group, unsigned seat, unsigned tile)
      : words(task.board + u64(group) * task.nodes * PITCH + seat * WORDS), tile(tile), tiles(task.tiles) {}

  INLINED unsigned digit() const { return tile % RADIX; }
  INLINED void climb() { words += tiles * u64(PITCH), tile /= RADIX, tiles /= RADIX; }

  INLINED void publish(T total) const {
    unsigned parts[WORDS];
    memcpy(parts, &total, sizeof total);
    UNROLLED_FOR(k, WORDS) store_relaxed(words + tile * u64(PITCH) + k, 1ULL << 32 | parts[k]);
  }

  // In two steps, as a thread has no registers for all seven.
  INLINED Siblings<T> await() const {
    Siblings<T> siblings;
    poll([&](auto get) { siblings.find_far(digit(), get); });
    poll([&](auto get) { siblings.find_near(digit(), get); });
    return siblings;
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

  // Calls visit(slot, its element, whether that exists). Most warps have all of theirs, and in one line.
  template <class Element, class Visit>
  INLINED void each_slot(Element *at, slot_steps steps, unsigned present, Visit visit) const {
    if (task.first_slots == 1 && __all_sync(ALL_LANES, present == ~0U >> (32 - SLOTS))) {
      UNROLLED_FOR(k, SLOTS) visit(k, at, true), at = bytes_after(at, steps.within_line);
      return;
    }
    UNROLLED_FOR(k, SLOTS) {
      visit(k, at, present >> k & 1);
      at = bytes_after(at, task.first_slots >> 1 >> k & 1 ? steps.to_next_line : steps.within_line);
    }
  }

  INLINED void prepend(T sibling) {
    if constexpr (F::shows_order)
      UNROLLED_FOR(k, SLOTS) x[k] = sibling + x[k];
    else
      before += sibling;
  }

  template <int LEVEL> INLINED void scan_slots() {
    constexpr int SIZE = 1 << LEVEL;
    if constexpr (SIZE < SLOTS) {
      if (LEVEL >= int(task.slot_bits))
        return;
      UNROLLED_FOR(pair, SLOTS / SIZE / 2) {
        const T sibling = from_lane(x[(2 * pair + 1) * SIZE - 1], lane | lane_mask);
        UNROLLED_FOR(k, SIZE) x[(2 * pair + 1) * SIZE + k] = sibling + x[(2 * pair + 1) * SIZE + k];
      }
      scan_slots<LEVEL + 1>();
    }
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
    scan_slots<0>();
  }

  INLINED void scan_in_block(unsigned group, unsigned tile) {
    __shared__ T of_warps[RADIX][32], of_tiles[32][32];
    of_warps[warp][lane] = x[SLOTS - 1];
    __syncthreads();
    const auto total_of = [&](unsigned which) { return of_warps[warp - team + which][lane | lane_mask]; };
    if (task.tiles > 1 && !(lane & lane_mask)) {
      Board<T> board(task, group, lane, tile);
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
    Siblings<T> siblings;
    siblings.find_far(team, total_of), siblings.find_near(team, total_of);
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
    const unsigned line =
        (group << (LINE_THREAD_BITS - task.lane_bits - task.team_bits)) + (seat << task.column_bits | column);
    const unsigned outer = quotient(line, task.by_inner), inner = line - outer * unsigned(task.by_inner.extent);
    const i64 place = (((u64(tile) << task.team_bits) + team) << (task.slot_bits + task.lane_bits)) +
                      ((lane & lane_mask) >> task.column_bits);

    unsigned present = 0; // a bit for each slot
    if (outer < task.outer_count && inner < task.inner_count && u64(place) < all.along.extent) {
      const unsigned further = unsigned(task.splits_outer ? all.outer.extent - outer : all.inner.extent - inner) - 1;
      const unsigned slots = (quotient(further, task.by_apart) + 1) << task.slot_bits;
      const unsigned places =
          count_from(0, ((all.along.extent - 1 - place) >> task.lane_bits) + 1, 1 << task.slot_bits);
      present = (~0U >> (32 - places)) * task.first_slots & ~0U >> (32 - slots);
    }

    using Stored = typename F::Stored;
    const Stored *in =
        static_cast<const Stored *>(all.in) + outer * all.outer.in + inner * all.inner.in + place * all.along.in;
    Stored bits[SLOTS];
    each_slot(in, task.in, present, [&](int k, const Stored *at, bool exists) { bits[k] = exists ? *at : 0; });
    UNROLLED_FOR(k, SLOTS) x[k] = F::lift(bits[k], task.coding);
    scan_in_warp();
    if (task.team_bits)
      scan_in_block(group, tile);

    using Out = typename F::Out;
    Out *out = static_cast<Out *>(all.out) + outer * all.outer.out + inner * all.inner.out + place * all.along.out;
    each_slot(out, task.out, present, [&](int k, Out *at, bool exists) {
      const Out result = F::stored(F::shows_order ? x[k] : before + x[k], task.coding);
      if (exists)
        *at = result;
    });
  }
};

// A NaN comes only of an input or a whole subtree that is not finite, and every later sum has that in it.
template <class Raw> INLINED void settle(Raw *sums, u64 count) {
  const auto last = Floats<Raw>::value_of(sums[count - 1], {});
  if (last - last == 0)
    return;
  for (u64 i = blockIdx.x * LINE_THREADS + threadIdx.x; i < count; i += gridDim.x * LINE_THREADS)
    if (const auto sum = Floats<Raw>::value_of(sums[i], {}); sum != sum)
      sums[i] = Floats<Raw>::template stored<Raw>(sum, false);
}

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

extern "C" __global__ __launch_bounds__(LINE_THREADS) void settle_sums(const settle_task task) {
  await_earlier_kernel();
  task.is_f64 ? settle(static_cast<u64 *>(task.sums), task.count) : settle(static_cast<u32 *>(task.sums), task.count);
}

#define ADDRESS(name, ...) reinterpret_cast<const void *>(running_##name),
const void *const sum_scan_kernels[] = {LINE_SUMS(ADDRESS)};
const void *const narrow_sum_scan_kernel = reinterpret_cast<const void *>(running_narrow_sum);
const void *const settle_sums_kernel = reinterpret_cast<const void *>(settle_sums);
