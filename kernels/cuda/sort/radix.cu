// The sort of long rows: a radix sort from the lowest digit up, which reads and writes each key once in a pass.
//
//   count   the client's elements -> a private copy of their keys, each row's counts of each digit's values, and which
//           digits differ at all. The passes trust those counts, and no client can change the copy.
//   pass    one is launched for each digit, and leaves at once if that cannot change the order. The first that stays
//           takes the client's values, and the last writes the client's outputs.
//
// In a pass a block takes a tile by ticket, orders it by the digit in shared memory, and writes each value's run after
// those of the row's earlier tiles. It learns their lengths from a board, on which each tile posts first its own counts
// and then their running sums. All earlier tickets belong to blocks that run, so the wait ends.
#include "kernels/cuda/device/ptx.cuh"
#include "kernels/cuda/sort/keys.cuh"

using namespace gpuprim::sorts;

namespace {

// An entry of the board is 0, then 1 + the tile's count, and then SUMMED + the end of its run in the row.
constexpr uint32_t SUMMED = 1 << 16;

template <class Key> INLINE unsigned digit_of(Key key, unsigned digit) {
  if (sizeof(Key) == 4)
    return __byte_perm(unsigned(key), 0, 0x4440 + digit);
  return __byte_perm(unsigned(key), unsigned(uint64_t(key) >> 32), digit) % DIGIT_VALUES;
}

template <class Key> struct Seen {
  Key set, clear;

  INLINE void add(Key key) { set |= key, clear |= ~key; }

  // The whole block calls it. All blocks would queue at the four words of the state, so only one thread goes there.
  INLINE void add_to(seen_bits &all, Seen (&of_warps)[COUNT_THREADS / LANES]) {
    EACH_OF (step, 5) {
      set |= __shfl_xor_sync(ALL_LANES, set, 1 << step);
      clear |= __shfl_xor_sync(ALL_LANES, clear, 1 << step);
    }
    if (!lane())
      of_warps[threadIdx.x / LANES] = *this;
    __syncthreads();
    if (threadIdx.x)
      return;
    for (const Seen &other : of_warps)
      set |= other.set, clear |= other.clear;
    atomicOr(&all.set, set);
    atomicOr(&all.clear, clear);
  }
};

// A bit for each digit in which the keys differ.
INLINE unsigned differing(const seen_bits &seen) {
  unsigned digits = 0;
  EACH_OF (digit, MOST_DIGITS)
    digits |= unsigned(digit_of(seen.set & seen.clear, digit) != 0) << digit;
  return digits;
}

// Small numbers of both signs agree in their upper digits once the negative ones are inverted.
template <class Key> INLINE Key folded(Key key, Key sign) { return key & sign ? key : ~key; }

template <class Key> INLINE void count_digits(const radix_task &task) {
  __shared__ uint32_t counts[sizeof(Key)][DIGIT_VALUES];
  __shared__ Seen<Key> of_warps[2][COUNT_THREADS / LANES];
  static_assert(int(COUNT_THREADS) == DIGIT_VALUES);
  const Pieces pieces(task.rows);
  const uint32_t tiles = task.rows.count * parts_of(pieces.row_length, task.tile);
  for (uint32_t tile = blockIdx.x; tile < tiles; tile += gridDim.x)
    task.boards[0][uint64_t(tile) * DIGIT_VALUES + threadIdx.x] = 0;
  if (blockIdx.x >= pieces.count)
    return;

  Seen<Key> seen = {}, seen_folded = {};
  for (uint32_t piece = blockIdx.x; piece < pieces.count; piece += gridDim.x) {
    const uint32_t row = pieces.row(piece), end = pieces.end(piece);
    EACH_OF (digit, sizeof(Key))
      counts[digit][threadIdx.x] = 0;
    __syncthreads();
    for (uint32_t start = pieces.first(piece) + threadIdx.x; start < end; start += COUNT_TILE) {
      const int span = int(end - start);
      Key *const copy = static_cast<Key *>(task.keys[0]) + start;
      Key items[COUNT_ITEMS];
      load_elements<COUNT_THREADS>(items, task.sorting.keys, start, span);
      EACH_OF (item, COUNT_ITEMS) {
        if (int(item * COUNT_THREADS) >= span)
          break;
        const Key exact = encode(task.coding, items[item]), key = tied(task.coding, exact);
        copy[item * COUNT_THREADS] = exact;
        seen.add(key);
        seen_folded.add(folded(key, Key(task.coding.sign)));
        EACH_OF (digit, sizeof(Key))
          atomicAdd(&counts[digit][digit_of(key, digit)], 1U);
      }
    }
    __syncthreads();
    EACH_OF (digit, sizeof(Key))
      if (const uint32_t count = counts[digit][threadIdx.x]; count && digit < task.digits)
        atomicAdd(&task.counts[(row * task.digits + digit) * DIGIT_VALUES + threadIdx.x], count);
  }
  seen.add_to(task.state->seen, of_warps[0]);
  seen_folded.add_to(task.state->seen_folded, of_warps[1]);
}

// A bit for each digit that gets a pass. One that follows from the sign needs none, since the sign's has one. Some
// pass must write the outputs, and it must not be the one that reads values from there.
INLINE unsigned digits_to_sort(const radix_task &task) {
  const sorting &sorting = task.sorting;
  const unsigned signs = 1U << (sorting.keys.format.size - 1);
  const unsigned digits = differing(task.state->seen) & (differing(task.state->seen_folded) | signs);
  const bool in_place = sorting.values.type && sorting.values.address == sorting.values_out.address;
  return in_place && __popc(digits) < 2 ? digits | 3 : digits ? digits : 1;
}

// Adds the warp's keys to the counts of their digits. Returns how many with this one's digit came before it.
INLINE uint32_t rank_by_matching(unsigned digit, uint32_t *counts) {
  const unsigned peers = __match_any_sync(ALL_LANES, digit);
  const unsigned earlier = __popc(peers & earlier_lanes()), last = 31 - __clz(peers);
  const uint32_t first = lane() == last ? atomicAdd(counts + digit, earlier + 1) : 0;
  return __shfl_sync(ALL_LANES, first, last) + earlier;
}

// Where the run of this thread's value starts in its row. `tile` is not the row's first, which posts only sums.
INLINE uint32_t look_back(const volatile uint32_t *entry, uint32_t earlier_tiles) {
  for (uint32_t sum = 0;; entry -= LOOK_BACK_WINDOW * DIGIT_VALUES, earlier_tiles -= LOOK_BACK_WINDOW) {
    uint32_t posts[LOOK_BACK_WINDOW];
    EACH_OF (back, LOOK_BACK_WINDOW)
      posts[back] = back < earlier_tiles ? *(entry - (back + 1) * DIGIT_VALUES) : 0;
    EACH_OF (back, LOOK_BACK_WINDOW) {
      for (; !posts[back]; posts[back] = *(entry - (back + 1) * DIGIT_VALUES))
        __nanosleep(20);
      if (posts[back] >= SUMMED)
        return sum + posts[back] - SUMMED;
      sum += posts[back] - 1;
    }
  }
}

// A warp has ITEMS * LANES neighbouring keys, and a lane those that are LANES apart.
//
// A key's rank among its warp's with that digit is what an atomic addition returns. That serves the lanes of one
// instruction in order on every GPU that we know, but CUDA does not promise it. So the ordered tile is checked, and one
// that fails is done again by matching the lanes' digits, which is slower.
template <unsigned KEY_SIZE, unsigned VALUE_SIZE, unsigned THREADS, unsigned ITEMS> struct Pass {
  using Key = Word<KEY_SIZE>;
  using Value = Word<VALUE_SIZE>;
  static constexpr unsigned WARPS = THREADS / LANES, TILE = THREADS * ITEMS;
  static_assert(THREADS >= DIGIT_VALUES && TILE < SUMMED);

  struct Shared {
    union {
      Key keys[TILE + 1];
      Value values[TILE];
    };
    uint32_t origins[VALUE_SIZE ? TILE + 1 : 1]; // digit << 16 | the key's place in the tile as it came
    uint32_t counts[WARPS][DIGIT_VALUES];        // and then where each warp's keys go in the tile
    uint32_t offsets[DIGIT_VALUES];              // from a place in the tile to that in the output
    uint32_t of_warps[2][8];
    uint32_t ticket;
  };

  const radix_task &task;
  Shared &shared;
  unsigned digits;     // that get a pass
  uint32_t row_length; // all else is of the present tile
  uint32_t tile, row, earlier_tiles, first, count;

  INLINE unsigned turn() const { return __popc(digits & ((1U << task.digit) - 1)); }
  INLINE bool is_last() const { return !(digits >> task.digit >> 1); }
  INLINE static unsigned own_first() { return threadIdx.x / LANES * LANES * ITEMS + lane(); }
  INLINE int own_span() const { return int(count - own_first()); }
  INLINE uint32_t *own_counts() const { return shared.counts[threadIdx.x / LANES]; }
  INLINE bool writes(unsigned item) const { return int(item * THREADS) < int(count - threadIdx.x); }

  INLINE unsigned digit_in(Key key) const { return digit_of(VALUE_SIZE ? tied(task.coding, key) : key, task.digit); }

  // A digit that takes long to find again stays in the upper half of the rank.
  INLINE static uint32_t beside(unsigned digit, uint32_t rank) { return VALUE_SIZE ? digit << 16 | rank : rank; }

  // Keys past the end must go last, which the check would not show.
  INLINE void rank(const Key (&keys)[ITEMS], uint32_t (&ranks)[ITEMS], bool by_matching) const {
    EACH_OF (part, DIGIT_VALUES / LANES)
      own_counts()[part * LANES + lane()] = 0;
    __syncwarp();
    if (__any_sync(ALL_LANES, by_matching || own_span() <= int((ITEMS - 1) * LANES))) {
      EACH_OF (item, ITEMS) {
        const unsigned digit = int(item * LANES) < own_span() ? digit_in(keys[item]) : DIGIT_VALUES - 1;
        ranks[item] = beside(digit, rank_by_matching(digit, own_counts()));
      }
    } else {
      EACH_OF (item, ITEMS) {
        const unsigned digit = digit_in(keys[item]);
        ranks[item] = beside(digit, atomicAdd(own_counts() + digit, 1U));
        __syncwarp();
      }
    }
  }

  INLINE volatile uint32_t *own_entry(unsigned board) const {
    return (board % 2 ? task.boards[1] : task.boards[0]) + uint64_t(tile) * DIGIT_VALUES + threadIdx.x;
  }

  // A thread for each of the digit's values posts its `total`, and returns where its run starts in the tile.
  INLINE uint32_t place_runs(uint32_t &total, bool posts) const {
    const bool has_value = threadIdx.x < DIGIT_VALUES;
    total = 0;
    if (has_value) {
      EACH_OF (warp, WARPS)
        total += shared.counts[warp][threadIdx.x];
      if (posts && earlier_tiles)
        *own_entry(turn()) = 1 + total;
    }
    const uint32_t start = sum_of_earlier(total, shared.of_warps[0]);
    if (has_value) {
      uint32_t place = start;
      EACH_OF (warp, WARPS) {
        const uint32_t of_warp = shared.counts[warp][threadIdx.x];
        shared.counts[warp][threadIdx.x] = place;
        place += of_warp;
      }
    }
    return start;
  }

  INLINE void find_offsets(uint32_t start, uint32_t total) const {
    const bool has_value = threadIdx.x < DIGIT_VALUES;
    uint32_t in_row = 0;
    if (!earlier_tiles) {
      const uint32_t *const counts = task.counts + (row * task.digits + task.digit) * DIGIT_VALUES;
      in_row = sum_of_earlier(has_value ? counts[threadIdx.x] : 0, shared.of_warps[1]);
    } else if (has_value) {
      in_row = look_back(own_entry(turn()), earlier_tiles);
    }
    if (has_value) {
      *own_entry(turn()) = SUMMED + in_row + total;
      *own_entry(turn() + 1) = 0;
      shared.offsets[threadIdx.x] = row * row_length + in_row - start;
    }
  }

  INLINE void load_values(Value (&values)[ITEMS]) const {
    const uint32_t start = first + own_first();
    const column &given = task.sorting.values;
    if (!turn() && !given.type) {
      EACH_OF (item, ITEMS)
        values[item] = start - row * row_length + item * LANES;
      return;
    }
    const void *const from = !turn() ? given.address : turn() % 2 ? task.values[1] : task.values[0];
    with_key_size<Value>(turn() ? VALUE_SIZE : given.format.size,
                         [&](unsigned size) { load_items<LANES>(values, from, size, start, own_span()); });
  }

  // Sets where the keys go. Returns whether those that this thread has seen were in order.
  INLINE bool find_places(Key (&keys)[ITEMS], uint32_t (&places)[ITEMS]) const {
    Key sorted_bits = 0; // equal keys without values may change places
    EACH_OF (digit, KEY_SIZE)
      sorted_bits |= digit <= task.digit && digits >> digit & 1 ? Key(DIGIT_VALUES - 1) << digit * DIGIT_BITS : 0;
    bool in_order = true;
    EACH_OF (item, ITEMS) {
      const unsigned place = item * THREADS + threadIdx.x;
      keys[item] = shared.keys[place];
      if constexpr (VALUE_SIZE != 0) {
        in_order &= shared.origins[place] < shared.origins[place + 1];
        places[item] = shared.offsets[shared.origins[place] >> 16] + place;
      } else {
        in_order &= (keys[item] & sorted_bits) <= (shared.keys[place + 1] & sorted_bits);
        places[item] = shared.offsets[digit_of(keys[item], task.digit)] + place;
      }
    }
    return in_order;
  }

  template <class Item>
  INLINE void store(void *to, unsigned size, const Item (&items)[ITEMS], const uint32_t (&places)[ITEMS]) const {
    EACH_OF (item, ITEMS)
      if (writes(item))
        store_bits(to, size, places[item], items[item]);
  }

  INLINE void store_keys(Key (&keys)[ITEMS], const uint32_t (&places)[ITEMS]) const {
    const column &out = task.sorting.keys_out;
    if (!is_last())
      return store(turn() % 2 ? task.keys[0] : task.keys[1], KEY_SIZE, keys, places);
    if (!out.type)
      return;
    EACH_OF (item, ITEMS)
      keys[item] = decode(task.coding, keys[item]);
    with_key_size<Key>(out.format.size, [&](unsigned size) { store(out.address, size, keys, places); });
  }

  INLINE void store_values(const Value (&values)[ITEMS], const uint32_t (&places)[ITEMS]) const {
    const column &out = task.sorting.values_out;
    void *const to = is_last() ? out.address : turn() % 2 ? task.values[0] : task.values[1];
    with_size_up_to<uint64_t>(is_last() ? out.format.size : VALUE_SIZE,
                              [&](unsigned size) { store(to, size, values, places); });
  }

  // Returns whether the tile came out in order. If it is done `again`, the board has its counts already.
  INLINE bool move_tile(bool again, bool takes_another) const {
    const Key *const from = static_cast<const Key *>(turn() % 2 ? task.keys[1] : task.keys[0]) + first + own_first();
    Key keys[ITEMS];
    EACH_OF (item, ITEMS)
      keys[item] = int(item * LANES) < own_span() ? from[item * LANES] : ~Key(0);
    [[maybe_unused]] Value values[ITEMS];
    if constexpr (VALUE_SIZE != 0)
      load_values(values);
    uint32_t ranks[ITEMS], total;
    rank(keys, ranks, again);
    __syncthreads();
    const uint32_t start = place_runs(total, !again);
    __syncthreads();
    EACH_OF (item, ITEMS)
      ranks[item] += own_counts()[VALUE_SIZE ? ranks[item] >> 16 : digit_in(keys[item])];
    EACH_OF (item, ITEMS) {
      const uint32_t origin = (ranks[item] & ~0xffff) | (own_first() + item * LANES);
      ranks[item] &= VALUE_SIZE ? 0xffff : ~0U;
      shared.keys[ranks[item]] = keys[item];
      if constexpr (VALUE_SIZE != 0)
        shared.origins[ranks[item]] = origin;
    }
    if (!threadIdx.x)
      shared.keys[TILE] = ~Key(0), shared.origins[VALUE_SIZE ? TILE : 0] = ~0U;
    if (!again)
      find_offsets(start, total);
    __syncthreads();

    const bool takes_ticket = takes_another && !again && !threadIdx.x;
    const uint32_t ticket = takes_ticket ? atomicAdd(&task.state->tickets[task.digit], 1U) : 0;
    uint32_t places[ITEMS];
    const bool in_order = find_places(keys, places);
    store_keys(keys, places);
    if constexpr (VALUE_SIZE != 0) {
      __syncthreads();
      EACH_OF (item, ITEMS)
        shared.values[ranks[item]] = values[item];
      __syncthreads();
      EACH_OF (item, ITEMS)
        values[item] = shared.values[item * THREADS + threadIdx.x];
      store_values(values, places);
    }
    if (takes_ticket)
      shared.ticket = ticket;
    return __syncthreads_and(in_order);
  }

  INLINE void run() {
    digits = digits_to_sort(task);
    row_length = row_length_of(task.rows);
    const uint32_t row_tiles = parts_of(row_length, TILE), tiles = task.rows.count * row_tiles;
    if (!(digits >> task.digit & 1) || blockIdx.x >= tiles)
      return;
    if (!threadIdx.x)
      shared.ticket = atomicAdd(&task.state->tickets[task.digit], 1U);
    __syncthreads();
    for (unsigned left = RADIX_BLOCK_TILES; left-- && (tile = shared.ticket) < tiles;) {
      row = tile / row_tiles;
      earlier_tiles = tile - row * row_tiles;
      first = row * row_length + earlier_tiles * TILE;
      count = min(row_length - earlier_tiles * TILE, TILE);
      for (bool again = false; !move_tile(again, left) && !again;)
        again = true;
    }
  }
};

} // namespace

// Unlike a memset, it lets the launches before and after it overlap.
extern "C" __global__ void sort_clear(const __grid_constant__ radix_task task) {
  gpuprim::await_earlier_kernel();
  task.counts[uint64_t(blockIdx.x) * DIGIT_VALUES + threadIdx.x] = 0;
  if (!blockIdx.x && !threadIdx.x)
    *task.state = {};
}
const void *const radix_clear_kernel = reinterpret_cast<const void *>(sort_clear);

#define COUNT_KERNEL(key_size)                                                                                         \
  extern "C" __global__ __launch_bounds__(COUNT_THREADS) void sort_count_##key_size(                                   \
      const __grid_constant__ radix_task task) {                                                                       \
    gpuprim::await_earlier_kernel();                                                                                   \
    count_digits<Word<key_size>>(task);                                                                                \
  }
COUNT_KERNEL(4)
COUNT_KERNEL(8)

#define PASS_KERNEL(key_size, value_size, threads, items, blocks)                                                      \
  using Pass_##key_size##_##value_size = Pass<key_size, value_size, threads, items>;                                   \
  extern "C" __global__ __launch_bounds__(threads, blocks) void sort_pass_##key_size##_##value_size(                   \
      const __grid_constant__ radix_task task) {                                                                       \
    gpuprim::await_earlier_kernel();                                                                                   \
    using Own = Pass_##key_size##_##value_size;                                                                        \
    extern __shared__ uint64_t memory[];                                                                               \
    Own{task, *reinterpret_cast<Own::Shared *>(memory), 0, 0, 0, 0, 0, 0, 0}.run();                                    \
  }
RADIX_SHAPES(PASS_KERNEL)

radix_shape radix_shape_of(unsigned key_size, unsigned value_size) {
#define SHAPE(key, value, threads, items, blocks)                                                                      \
  static_assert(sizeof(Pass_##key##_##value::Shared) <= 64 << 10);                                                     \
  if (key_size == (key) && value_size == (value))                                                                      \
    return {key,                                                                                                       \
            value,                                                                                                     \
            threads,                                                                                                   \
            (threads) * (items),                                                                                       \
            sizeof(Pass_##key##_##value::Shared),                                                                      \
            reinterpret_cast<const void *>(sort_count_##key),                                                          \
            reinterpret_cast<const void *>(sort_pass_##key##_##value)};
  RADIX_SHAPES(SHAPE)
  return {};
}
