// Binary searches in one array. The steps are those of count_before, even in an array out of order, so a key that lies
// between two others takes every step that both of those take.
//
// A warp therefore starts with one search for all its keys, which in sorted or repeating data goes far. Where they part
// early, they may go on in a tree of the first few levels, which the block then keeps in shared memory:
// node n has the children 2n and 2n + 1.
#include "kernels/cuda/sort/keys.cuh"

using namespace gpuprim::sorts;

namespace {

// Of the sorted elements, those that a search has not yet placed.
struct Range {
  uint32_t first, count;

  INLINE uint32_t middle() const { return first + count / 2; }
  INLINE void halve(bool upper) {
    first = upper ? middle() + 1 : first;
    count = (count - upper) / 2;
  }
};

INLINE unsigned level_of(uint32_t node) { return 31 - __clz(node); }

// The orders. Each gives a Key for an element's bits, and compares two.
template <class Bits> struct OfIntegers {
  using Key = Bits;
  using Word = Bits;
  static INLINE unsigned size(const search_task &) { return sizeof(Bits); }
  static INLINE Key key_of(const coding &coding, Word bits) { return bits ^ Key(coding.to_key[0]); }
  static INLINE bool less(Key a, Key b) { return a < b; }
};

template <class Float> struct OfFloats {
  using Key = Float;
  using Word = gpuprim::sorts::Word<sizeof(Float)>;
  static INLINE unsigned size(const search_task &) { return sizeof(Float); }
  static INLINE bool less(Key a, Key b) { return !(a >= b) & (a == a); }
  static INLINE Key key_of(const coding &, Word bits) {
    Key key;
    memcpy(&key, &bits, sizeof key);
    return key;
  }
};

struct OfNarrow : OfIntegers<uint32_t> {
  static INLINE unsigned size(const search_task &task) { return task.in.format.size == 1 ? 1 : 2; }
  static INLINE Key key_of(const coding &coding, Word bits) { return tied(coding, encode(coding, bits)); }
};

template <class Order, bool RIGHT> class Search {
  using Key = typename Order::Key;
  using Word = typename Order::Word;

  const search_task &task;
  const uint32_t length, size;
  const unsigned tree_levels; // They are all full, and have no more nodes than the block has searches to repay.

  // How far the warp's keys, of which this thread's lie from `least` to `most`, have come together.
  Key least = 1, most = 0;
  Range range = {0, size};
  unsigned node = 1;

  INLINE Key key_of(Word bits) const { return Order::key_of(task.coding, bits); }
  INLINE Word bits_at(uint32_t place) const { return Word(load_bits(task.sorted.address, Order::size(task), place)); }
  INLINE Key key_at(uint32_t place) const { return key_of(bits_at(place)); }
  static INLINE bool is_before(Key other, Key key) {
    return RIGHT ? !Order::less(key, other) : Order::less(other, key);
  }

  INLINE void go_together(const Key (&keys)[SEARCH_ITEMS]) {
    Key low = keys[0], high = keys[0];
    EACH_OF (item, SEARCH_ITEMS - 1) {
      low = Order::less(keys[item + 1], low) ? keys[item + 1] : low;
      high = Order::less(high, keys[item + 1]) ? keys[item + 1] : high;
    }
    if (!range.count && __all_sync(ALL_LANES, !Order::less(low, least) && !Order::less(most, high)))
      return;
    least = low, most = high;
    for (range = {0, size}, node = 1; range.count;) {
      const Key other = key_at(range.middle());
      const bool upper = __all_sync(ALL_LANES, is_before(other, least));
      if (!upper && __any_sync(ALL_LANES, is_before(other, most)))
        return;
      range.halve(upper);
      node = 2 * node + upper;
    }
  }

  INLINE void plant(Key *tree) const {
    for (unsigned each = threadIdx.x + 1; each < 1U << tree_levels; each += COUNT_THREADS) {
      Range own = {0, size};
      for (unsigned level = level_of(each); level--;)
        own.halve(each >> level & 1);
      tree[each] = key_at(own.middle());
    }
    __syncthreads();
  }

  // The first `levels` steps are in the tree.
  INLINE void go_apart(const Key (&keys)[SEARCH_ITEMS], Range (&ranges)[SEARCH_ITEMS], const Key *tree,
                       unsigned levels) const {
    unsigned nodes[SEARCH_ITEMS];
    EACH_OF (item, SEARCH_ITEMS)
      ranges[item] = range, nodes[item] = node;
    for (unsigned level = 0; level < levels; level++)
      EACH_OF (item, SEARCH_ITEMS) {
        const bool upper = is_before(tree[nodes[item]], keys[item]);
        ranges[item].halve(upper);
        nodes[item] = 2 * nodes[item] + upper;
      }
    for (uint32_t longest = range.count >> levels; longest; longest /= 2) {
      Word others[SEARCH_ITEMS];
      EACH_OF (item, SEARCH_ITEMS)
        others[item] = ranges[item].count ? bits_at(ranges[item].middle()) : 0;
      EACH_OF (item, SEARCH_ITEMS)
        ranges[item].halve(ranges[item].count && is_before(key_of(others[item]), keys[item]));
    }
  }

  INLINE void store(uint32_t first, int span, const Range (&ranges)[SEARCH_ITEMS]) const {
    with_size_up_to<uint64_t>(task.out.format.size, [&](unsigned known) {
      char *const start = static_cast<char *>(task.out.address) + uint64_t(first) * known;
      EACH_OF (item, SEARCH_ITEMS)
        if (int(item * LANES) < span)
          store_bits(start, known, item * LANES, ranges[item].first);
    });
  }

public:
  INLINE explicit Search(const search_task &task)
      : task(task), length(row_length_of(task.sought)), size(row_length_of(task.among)),
        tree_levels(level_of(
            min(min(size + 1, max(length / gridDim.x / 4, uint32_t(COUNT_THREADS))), max(task.tree_nodes, 1U)))) {}

  INLINE void run() {
    extern __shared__ uint64_t memory[];
    Key *const tree = reinterpret_cast<Key *>(memory);
    bool has_tree = false;
    const unsigned own = threadIdx.x / LANES * LANES * SEARCH_ITEMS + lane();
    for (uint32_t first = blockIdx.x * SEARCH_TILE; first < length; first += gridDim.x * SEARCH_TILE) {
      const int span = int(length - first) - int(own);
      Word bits[SEARCH_ITEMS];
      Key keys[SEARCH_ITEMS];
      load_items<LANES>(bits, task.in.address, Order::size(task), first + own, span);
      EACH_OF (item, SEARCH_ITEMS)
        keys[item] = key_of(bits[item]);
      go_together(keys);
      const unsigned level = level_of(node), levels_left = level < tree_levels ? tree_levels - level : 0;
      if (tree_levels && !has_tree && (has_tree = __syncthreads_count(levels_left > 2) > int(COUNT_THREADS / 2)))
        plant(tree);
      Range ranges[SEARCH_ITEMS];
      go_apart(keys, ranges, tree, has_tree ? levels_left : 0);
      store(first + own, span, ranges);
    }
  }
};

} // namespace

#define KERNEL(name, Order)                                                                                            \
  extern "C" __global__ __launch_bounds__(COUNT_THREADS) void search_##name(                                           \
      const __grid_constant__ search_task task) {                                                                      \
    task.right ? Search<Order, true>(task).run() : Search<Order, false>(task).run();                                   \
  }
KERNEL(narrow, OfNarrow)
KERNEL(32, OfIntegers<uint32_t>)
KERNEL(64, OfIntegers<uint64_t>)
KERNEL(f32, OfFloats<float>)
KERNEL(f64, OfFloats<double>)

const void *search_kernel_of(struct format format) {
  const bool is_wide = format.size == 8;
  return reinterpret_cast<const void *>(format.size < 4                   ? search_narrow
                                        : format.kind == GPUPRIM_FLOATING ? (is_wide ? search_f64 : search_f32)
                                                                          : (is_wide ? search_64 : search_32));
}
