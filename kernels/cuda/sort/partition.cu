// A stable partition of each row round its pivot, the key that a sort would put at `kth`. Of the results only the first
// `kept` are written, so it also gathers the candidates of a top-k.
//
//   narrow  counts the next BUCKET_BITS of the keys that agree with what is known of the pivot. The row's last piece to
//           arrive finds the pivot's bucket. Once that holds one key, later passes leave the row alone.
//   tally   counts each chunk's keys below the pivot, and those equal to it.
//   sum     turns those into running sums.
//   move    reads again the chunks that have a result, and writes those.
//
// Each reads the client's elements, which may change in between. Counts then disagree, and some results stay unwritten.
#include "kernels/cuda/sort/keys.cuh"

using namespace gpuprim::sorts;

namespace {

constexpr unsigned WARPS = COUNT_THREADS / LANES, CHUNK_TILE = LANES * CHUNK_ITEMS;

template <class Key> INLINE Key key_of(const partition_task &task, Key bits) {
  return tied(task.coding, encode(task.coding, bits));
}

// The whole block calls it, and leaves the row's counts at zero.
INLINE void choose_bucket(const partition_task &task, uint32_t row, uint32_t row_length) {
  constexpr unsigned OWN = BUCKETS / COUNT_THREADS;
  __shared__ uint32_t of_warps[8];
  pivot &pivot = task.pivots[row];
  const uint32_t wanted = min(task.kth, row_length - 1) - pivot.before;
  uint32_t *const buckets = task.buckets + uint64_t(row) * BUCKETS + threadIdx.x * OWN;
  uint32_t counts[OWN], total = 0;
  EACH_OF (bucket, OWN) {
    total += counts[bucket] = __ldcg(buckets + bucket);
    buckets[bucket] = 0;
  }
  uint32_t before = sum_of_earlier(total, of_warps);
  EACH_OF (bucket, OWN) {
    if (wanted - before < counts[bucket]) {
      pivot.key |= uint64_t(threadIdx.x * OWN + bucket) << task.shift;
      pivot.known = ~uint64_t(0) << task.shift;
      pivot.before += before;
      pivot.settled = counts[bucket] == 1 || (task.any_order && wanted - before + 1 == counts[bucket]);
    }
    before += counts[bucket];
  }
  if (!threadIdx.x)
    pivot.arrived = 0;
}

template <class Key> INLINE void narrow(const partition_task &task) {
  __shared__ uint32_t counts[BUCKETS];
  const Pieces pieces(task.rows);
  for (uint32_t piece = blockIdx.x; piece < pieces.count; piece += gridDim.x) {
    const uint32_t row = pieces.row(piece), end = pieces.end(piece);
    pivot &pivot = task.pivots[row];
    if (pivot.settled)
      continue;
    const Key wanted = Key(pivot.key), known = Key(pivot.known);
    for (unsigned bucket = threadIdx.x; bucket < BUCKETS; bucket += COUNT_THREADS)
      counts[bucket] = 0;
    __syncthreads();
    for (uint32_t start = pieces.first(piece) + threadIdx.x; start < end; start += COUNT_THREADS * CHUNK_ITEMS) {
      const int span = int(end - start);
      Key items[CHUNK_ITEMS];
      load_elements<COUNT_THREADS>(items, task.in, start, span);
      EACH_OF (item, CHUNK_ITEMS) {
        const Key key = key_of(task, items[item]);
        if (int(item * COUNT_THREADS) < span && (key & known) == wanted)
          atomicAdd(&counts[unsigned(key >> task.shift) % BUCKETS], 1U);
      }
    }
    __syncthreads();
    for (unsigned bucket = threadIdx.x; bucket < BUCKETS; bucket += COUNT_THREADS)
      if (counts[bucket])
        atomicAdd(&task.buckets[uint64_t(row) * BUCKETS + bucket], counts[bucket]);
    __threadfence();
    __syncthreads();
    if (__syncthreads_or(!threadIdx.x && atomicAdd(&pivot.arrived, 1U) + 1 == pieces.of_row)) {
      __threadfence();
      choose_bucket(task, row, pieces.row_length);
    }
  }
}

// A tally has the keys below the pivot in its low half, and those equal to it in its high one.
INLINE uint32_t less_in(uint64_t tally) { return uint32_t(tally); }
INLINE uint32_t equal_in(uint64_t tally) { return uint32_t(tally >> 32); }

// A warp's part of a row. With a short length, a row's last chunks are empty.
template <class Key> struct Chunk {
  const partition_task &task;
  uint32_t row, number, row_start, first, end; // the last two are in the row
  Key pivot, known;

  INLINE explicit Chunk(const partition_task &task) : task(task) {
    const uint32_t warp = blockIdx.x * WARPS + threadIdx.x / LANES, row_length = row_length_of(task.rows);
    const uint32_t length = parts_of(parts_of(row_length, task.chunks), CHUNK_TILE) * CHUNK_TILE;
    row = warp / task.chunks;
    number = warp % task.chunks;
    row_start = row * row_length;
    first = min(number * length, row_length);
    end = exists() ? min(first + length, row_length) : first;
    pivot = known = 0;
    if (first == end)
      return;
    pivot = task.pivots ? Key(task.pivots[row].key) : key_of(task, Key(column_get(&task.pivot_elements, row)));
    known = task.pivots ? Key(task.pivots[row].known) : ~Key(0);
  }

  INLINE bool exists() const { return row < task.rows.count; }
  INLINE uint64_t *row_tallies() const { return task.tallies + uint64_t(row) * (task.chunks + 1); }

  // Calls visit(index in the row, element, whether there is one, is less, is equal) in all lanes at once, in order.
  template <class Visit> INLINE void each(Visit visit) const {
    for (uint32_t start = first; start < end; start += CHUNK_TILE) {
      const int span = int(end - start - lane());
      Key items[CHUNK_ITEMS];
      load_elements<LANES>(items, task.in, row_start + start + lane(), span);
      EACH_OF (item, CHUNK_ITEMS) {
        if (item * LANES >= end - start)
          break;
        const bool is_there = int(item * LANES) < span;
        const Key key = key_of(task, items[item]) & known;
        visit(start + item * LANES + lane(), items[item], is_there, is_there && key < pivot, is_there && key == pivot);
      }
    }
  }

  INLINE uint64_t tally() const {
    uint32_t less = 0, equal = 0;
    each([&](uint32_t, Key, bool, bool is_less, bool is_equal) { less += is_less, equal += is_equal; });
    uint64_t tally = uint64_t(equal) << 32 | less;
    EACH_OF (step, 5)
      tally += __shfl_xor_sync(ALL_LANES, tally, 1 << step);
    return tally;
  }

  INLINE void post_tally() const {
    const uint64_t own = tally();
    if (exists() && !lane())
      row_tallies()[number] = own;
  }

  INLINE void move() const {
    if (first == end)
      return;
    const bool is_whole = task.chunks == 1;
    const uint64_t total = is_whole ? tally() : row_tallies()[task.chunks];
    const uint64_t earlier = is_whole ? 0 : row_tallies()[number];
    const uint64_t own = is_whole ? total : row_tallies()[number + 1] - earlier;
    const uint32_t kept = min(task.kept, row_length_of(task.rows)), first_greater = less_in(total) + equal_in(total);
    const bool keeps_greater = first_greater < kept;
    uint32_t less = less_in(earlier), equal = equal_in(earlier);
    if (!keeps_greater && !less_in(own) && (!equal_in(own) || less_in(total) + equal >= kept))
      return;
    each([&](uint32_t index, Key bits, bool is_there, bool is_less, bool is_equal) {
      const unsigned lesser = __ballot_sync(ALL_LANES, is_less), equals = __ballot_sync(ALL_LANES, is_equal);
      if (!keeps_greater && !(lesser | equals))
        return;
      const uint32_t own_less = less + __popc(lesser & earlier_lanes());
      const uint32_t own_equal = equal + __popc(equals & earlier_lanes());
      const uint32_t place = is_less    ? own_less
                             : is_equal ? less_in(total) + own_equal
                                        : first_greater + index - own_less - own_equal;
      less += __popc(lesser);
      equal += __popc(equals);
      if (is_there && place < kept) {
        column_put(&task.out, row * task.kept + place, normal(task.coding, bits));
        column_put(&task.indices, row * task.kept + place, index);
      }
    });
  }
};

} // namespace

#define KERNEL(name)                                                                                                   \
  extern "C" __global__ __launch_bounds__(COUNT_THREADS) void partition_##name(                                        \
      const __grid_constant__ partition_task task)

KERNEL(sum) {
  constexpr unsigned MOST_OWN = MOST_CHUNKS / COUNT_THREADS;
  __shared__ uint64_t of_warps[8];
  const unsigned each = parts_of(task.chunks, COUNT_THREADS), first = threadIdx.x * each;
  uint64_t *const tallies = task.tallies + uint64_t(blockIdx.x) * (task.chunks + 1);
  uint64_t own[MOST_OWN], total = 0;
  EACH_OF (item, MOST_OWN)
    total += own[item] = item < each && first + item < task.chunks ? tallies[first + item] : 0;
  uint64_t sum = sum_of_earlier(total, of_warps);
  EACH_OF (item, MOST_OWN) {
    if (item < each && first + item < task.chunks)
      tallies[first + item] = sum;
    sum += own[item];
  }
  if (threadIdx.x == COUNT_THREADS - 1)
    tallies[task.chunks] = sum;
}

#define KERNELS(key_size)                                                                                              \
  KERNEL(narrow_##key_size) { narrow<Word<key_size>>(task); }                                                          \
  KERNEL(tally_##key_size) { Chunk<Word<key_size>>(task).post_tally(); }                                               \
  KERNEL(move_##key_size) { Chunk<Word<key_size>>(task).move(); }
KERNELS(4)
KERNELS(8)

partition_kernels partition_kernels_of(unsigned key_size) {
  const auto either = [&](auto *of_4, auto *of_8) {
    return reinterpret_cast<const void *>(key_size == 8 ? of_8 : of_4);
  };
  return {either(partition_narrow_4, partition_narrow_8), either(partition_tally_4, partition_tally_8),
          either(partition_sum, partition_sum), either(partition_move_4, partition_move_8)};
}
