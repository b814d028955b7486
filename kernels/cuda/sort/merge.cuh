// The sort of short rows, which stay on the chip: a block reads a few whole rows, and writes them in order.
//
// A thread sorts ITEMS neighbours of a row in its registers. Then, round by round, the runs go to shared memory and are
// merged in pairs: each thread searches where its ITEMS of the merged run start in either, and takes them from there.
// Where ties must keep their order, a key has its place below it, so that no two are equal.
#ifndef GPUPRIM_KERNELS_CUDA_SORT_MERGE_CUH
#define GPUPRIM_KERNELS_CUDA_SORT_MERGE_CUH

#include "kernels/cuda/sort/keys.cuh"

namespace gpuprim::sorts {

// A gap after every 16 lets the lanes write their runs to different banks.
INLINE unsigned spread(unsigned place) { return place + place / 16; }

// A key, with its place if that fits below it.
template <class Bits> struct Packed {
  Bits bits;

  static constexpr unsigned BYTES = sizeof(Bits);
  INLINE static Packed last() { return {~Bits(0)}; }
  INLINE static Packed of(Bits key, unsigned place, bool placed) { return {placed ? key << PLACE_BITS | place : key}; }
  INLINE static Packed load(const char *memory, unsigned, unsigned slot) {
    return {reinterpret_cast<const Bits *>(memory)[slot]};
  }
  INLINE void store(char *memory, unsigned, unsigned slot) const { reinterpret_cast<Bits *>(memory)[slot] = bits; }
  INLINE unsigned place() const { return uint16_t(bits); }
  INLINE bool operator<(Packed other) const { return bits < other.bits; }
  INLINE static Packed either(bool first, Packed a, Packed b) { return {first ? a.bits : b.bits}; }
};

// A key of eight bytes and its place. Shared memory has all the keys, and then all the places.
struct Wide {
  uint64_t bits;
  unsigned low;

  static constexpr unsigned BYTES = sizeof(uint64_t) + sizeof(uint16_t);
  INLINE static Wide last() { return {~uint64_t(0), UINT16_MAX}; }
  INLINE static Wide of(uint64_t key, unsigned place, bool) { return {key, place}; }
  INLINE static Wide load(const char *memory, unsigned slots, unsigned slot) {
    return {reinterpret_cast<const uint64_t *>(memory)[slot],
            reinterpret_cast<const uint16_t *>(memory + slots * sizeof bits)[slot]};
  }
  INLINE void store(char *memory, unsigned slots, unsigned slot) const {
    reinterpret_cast<uint64_t *>(memory)[slot] = bits;
    reinterpret_cast<uint16_t *>(memory + slots * sizeof bits)[slot] = uint16_t(low);
  }
  INLINE unsigned place() const { return low; }
  INLINE bool operator<(Wide other) const { return (bits < other.bits) | ((bits == other.bits) & (low < other.low)); }
  INLINE static Wide either(bool first, Wide a, Wide b) { return {first ? a.bits : b.bits, first ? a.low : b.low}; }
};

// Batcher's odd-even merge sort of COUNT items from FIRST. Its merge takes those that lie STEP apart.
template <unsigned FIRST, unsigned COUNT, unsigned STEP, class Record> INLINE void merge_items(Record *items) {
  const auto order = [&](unsigned low) {
    const Record a = items[low], b = items[low + STEP];
    items[low] = Record::either(b < a, b, a);
    items[low + STEP] = Record::either(b < a, a, b);
  };
  if constexpr (2 * STEP < COUNT) {
    merge_items<FIRST, COUNT, 2 * STEP>(items);
    merge_items<FIRST + STEP, COUNT, 2 * STEP>(items);
    EACH_OF (pair, COUNT / (2 * STEP) - 1)
      order(FIRST + (2 * pair + 1) * STEP);
  } else {
    order(FIRST);
  }
}

template <unsigned FIRST, unsigned COUNT, class Record> INLINE void sort_items(Record *items) {
  if constexpr (COUNT > 1) {
    sort_items<FIRST, COUNT / 2>(items);
    sort_items<FIRST + COUNT / 2, COUNT / 2>(items);
    merge_items<FIRST, COUNT, 1>(items);
  }
}

// Divides numbers below 2^15.
struct Divisor {
  unsigned factor;
  INLINE explicit Divisor(unsigned divisor) : factor((1U << 31) / divisor + 1) {}
  INLINE unsigned into(unsigned number) const { return __umulhi(2 * number, factor); }
};

template <class Record, unsigned ITEMS> struct Block {
  using Key = decltype(Record::bits);
  static_assert(MOST_MERGE_THREADS * ITEMS < 1 << 15);

  const merge_task &task;
  char *memory;

  // To and from global memory, a warp takes ITEMS * LANES neighbours, and a lane those that are LANES apart.
  INLINE static unsigned own_first() { return threadIdx.x / LANES * LANES * ITEMS + lane(); }

  INLINE unsigned slots() const { return blockDim.x * (ITEMS + 1); }
  INLINE Record at(unsigned place) const { return Record::load(memory, slots(), spread(place)); }
  INLINE Record before(unsigned place, unsigned end) const { return place < end ? at(place) : Record::last(); }
  INLINE void put(unsigned place, Record record) const { record.store(memory, slots(), spread(place)); }

  INLINE void read(uint32_t first, unsigned count, bool placed) const {
    const sorting &sorting = task.sorting;
    Key items[ITEMS];
    with_size_up_to<Key>(sorting.keys.format.size, [&](unsigned size) {
      load_items<LANES>(items, sorting.keys.address, size, first + own_first(), int(count - own_first()));
    });
    EACH_OF (item, ITEMS) {
      const unsigned place = own_first() + item * LANES;
      Record::of(tied(task.coding, encode(task.coding, items[item])), place, placed)
          .store(memory, slots(), spread(own_first()) + spread(item * LANES));
    }
  }

  // Takes ITEMS of the merged run, after its first `earlier`.
  INLINE void merge(Record (&items)[ITEMS], unsigned a, unsigned a_end, unsigned b, unsigned b_end,
                    unsigned earlier) const {
    unsigned low = earlier - min(earlier, b_end - b), high = min(earlier, a_end - a);
    while (low < high) {
      const unsigned middle = (low + high) / 2;
      if (at(b + earlier - 1 - middle) < at(a + middle))
        high = middle;
      else
        low = middle + 1;
    }
    a += low;
    b += earlier - low;
    Record of_a = before(a, a_end), of_b = before(b, b_end);
    EACH_OF (item, ITEMS) {
      const bool takes_b = of_b < of_a;
      items[item] = Record::either(takes_b, of_b, of_a);
      a += !takes_b;
      b += takes_b;
      const Record next = before(takes_b ? b : a, takes_b ? b_end : a_end);
      of_a = Record::either(takes_b, of_a, next);
      of_b = Record::either(takes_b, next, of_b);
    }
  }

  // Only the first `needed` of each run are kept, since no others can be among the first of the row.
  INLINE void sort(unsigned rows, unsigned length, unsigned needed) const {
    const unsigned row = threadIdx.x / task.row_threads, own = threadIdx.x % task.row_threads * ITEMS;
    const unsigned start = row * length, end = start + length;
    bool has_items = row < rows && own < length;
    Record items[ITEMS] = {};
    if (has_items) {
      EACH_OF (item, ITEMS)
        items[item] = before(start + own + item, end);
      sort_items<0, ITEMS>(items);
    }
    for (unsigned run = ITEMS;; run *= 2) {
      if (has_items)
        EACH_OF (item, ITEMS)
          if (own + item < length)
            put(start + own + item, items[item]);
      __syncthreads();
      if (run >= length)
        return;
      const unsigned earlier = own & (2 * run - 1), a = start + own - earlier, b = min(a + run, end);
      has_items = has_items && earlier < needed;
      if (has_items)
        merge(items, a, min(b, a + needed), b, min(end, b + min(run, needed)), earlier);
      __syncthreads();
    }
  }

  // Takes the block's `count` elements through shared memory, so that they are read in order, and before any is
  // overwritten.
  template <class Item>
  INLINE void gather(Item (&items)[ITEMS], const column &from, uint32_t first, unsigned count,
                     const unsigned (&places)[ITEMS]) const {
    Item *const staged = reinterpret_cast<Item *>(memory);
    load_elements<LANES>(items, from, first + own_first(), int(count - own_first()));
    __syncthreads();
    EACH_OF (item, ITEMS)
      staged[own_first() + item * LANES] = items[item];
    __syncthreads();
    EACH_OF (item, ITEMS)
      items[item] = staged[places[item]];
  }

  template <class Item>
  INLINE void store(const column &to, uint32_t first, const Item (&items)[ITEMS], int span) const {
    with_size_up_to<uint64_t>(to.format.size, [&](unsigned size) {
      char *const start = static_cast<char *>(to.address) + uint64_t(first + own_first()) * size;
      EACH_OF (item, ITEMS)
        if (int(item * LANES) < span)
          store_bits(start, size, item * LANES, items[item]);
    });
  }

  INLINE void run(unsigned block, unsigned length) const {
    run(block, length, [&](unsigned rows, unsigned needed) { sort(rows, length, needed); });
  }

  // order(rows, needed) does what `sort` does.
  template <class Order> INLINE void run(unsigned block, unsigned length, Order order) const {
    const sorting &sorting = task.sorting;
    if (!length)
      return;
    const uint32_t first_row = block * task.block_rows, first = first_row * length;
    const unsigned rows = min(task.block_rows, task.rows.count - first_row);
    const unsigned skipped = min(task.skipped, length - 1), kept = min(task.kept, length - skipped);
    const bool placed = sorting.values_out.type;
    read(first, rows * length, placed);
    __syncthreads();
    order(rows, skipped + kept);

    const uint32_t first_out = first_row * task.kept;
    const int span = int(rows * kept - own_first());
    const Divisor by_kept(kept);
    const auto row_of = [&](unsigned item) { return by_kept.into(own_first() + item * LANES); };
    const auto result = [&](unsigned item) {
      const unsigned place = own_first() + item * LANES + row_of(item) * (length - kept) + skipped;
      return before(place, rows * length);
    };
    if (!placed) {
      Key items[ITEMS];
      EACH_OF (item, ITEMS)
        items[item] = decode(task.coding, result(item).bits);
      return store(sorting.keys_out, first_out, items, span);
    }
    unsigned places[ITEMS];
    EACH_OF (item, ITEMS)
      places[item] = int(item * LANES) < span ? result(item).place() : 0;
#pragma unroll 1
    for (unsigned turn = 0; turn < 2; turn++) {
      const bool is_key = !turn;
      const column &from = is_key ? sorting.keys : sorting.values, &to = is_key ? sorting.keys_out : sorting.values_out;
      if (!from.type || !to.type)
        continue;
      if (from.format.size == 8) {
        uint64_t items[ITEMS];
        gather(items, from, first, rows * length, places);
        store(to, first_out, items, span);
      } else {
        uint32_t items[ITEMS];
        gather(items, from, first, rows * length, places);
        EACH_OF (item, ITEMS)
          items[item] = is_key ? normal(task.coding, items[item]) : items[item];
        store(to, first_out, items, span);
      }
    }
    if (!sorting.values.type) {
      EACH_OF (item, ITEMS)
        places[item] -= row_of(item) * length;
      store(sorting.values_out, first_out, places, span);
    }
  }
};

} // namespace gpuprim::sorts

#endif
