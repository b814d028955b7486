// Binary searches in one array. They all start with the same few elements, so a block keeps those in shared memory, as
// a tree: node n has the children 2n and 2n + 1. The steps are those of count_before, even in an array out of order.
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

template <class Key> INLINE void search(const search_task &task) {
  constexpr unsigned NODES = SEARCH_TREE_BYTES / sizeof(Key);
  __shared__ Key tree[NODES];
  const uint32_t length = row_length_of(task.sought), size = row_length_of(task.among);
  if (blockIdx.x * SEARCH_TILE >= length)
    return;
  const auto key_of = [&](Key bits) { return tied(task.coding, encode(task.coding, bits)); };
  const auto is_before = [&](Key other, Key key) { return (other < key) | (task.right & (other == key)); };

  // All its levels are full, and it has no more nodes than the block has searches to repay.
  const uint32_t worth = max(length / gridDim.x / 4, uint32_t(COUNT_THREADS));
  const unsigned levels = 31 - __clz(min(min(size + 1, worth), NODES));
  for (unsigned node = threadIdx.x + 1; node < 1U << levels; node += COUNT_THREADS) {
    Range range = {0, size};
    for (unsigned level = 31 - __clz(node); level--;)
      range.halve(node >> level & 1);
    tree[node] = key_of(Key(column_get(&task.sorted, range.middle())));
  }
  __syncthreads();

  for (uint32_t start = blockIdx.x * SEARCH_TILE + threadIdx.x; start < length; start += gridDim.x * SEARCH_TILE) {
    Key keys[SEARCH_ITEMS];
    Range ranges[SEARCH_ITEMS];
    unsigned nodes[SEARCH_ITEMS];
    load_elements<COUNT_THREADS>(keys, task.in, start, int(length - start));
    EACH_OF (item, SEARCH_ITEMS) {
      keys[item] = key_of(keys[item]);
      ranges[item] = {0, size};
      nodes[item] = 1;
    }
    for (unsigned level = 0; level < levels; level++)
      EACH_OF (item, SEARCH_ITEMS) {
        const bool upper = is_before(tree[nodes[item]], keys[item]);
        ranges[item].halve(upper);
        nodes[item] = 2 * nodes[item] + upper;
      }
    with_key_size<Key>(task.sorted.format.size, [&](unsigned known) {
      for (uint32_t most = size >> levels; most; most /= 2) {
        Key others[SEARCH_ITEMS];
        EACH_OF (item, SEARCH_ITEMS)
          others[item] = ranges[item].count ? Key(load_bits(task.sorted.address, known, ranges[item].middle())) : 0;
        EACH_OF (item, SEARCH_ITEMS)
          ranges[item].halve(ranges[item].count && is_before(key_of(others[item]), keys[item]));
      }
    });
    EACH_OF (item, SEARCH_ITEMS)
      if (item * COUNT_THREADS < length - start)
        column_put(&task.out, start + item * COUNT_THREADS, ranges[item].first);
  }
}

} // namespace

extern "C" __global__ __launch_bounds__(COUNT_THREADS) void search_4(const __grid_constant__ search_task task) {
  search<uint32_t>(task);
}

extern "C" __global__ __launch_bounds__(COUNT_THREADS) void search_8(const __grid_constant__ search_task task) {
  search<uint64_t>(task);
}

const void *search_kernel_of(unsigned key_size) {
  return reinterpret_cast<const void *>(key_size == 8 ? search_8 : search_4);
}
