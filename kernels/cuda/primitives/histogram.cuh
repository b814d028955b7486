// Counts in u64 counters in scratch memory, which are then converted.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_HISTOGRAM_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_HISTOGRAM_CUH

#include "kernels/cuda/primitives/convert.cuh"

enum {
  HISTOGRAM_TILES = 4,     // that a block takes at least, since it then adds its counts to the bins
  HISTOGRAM_BLOCKS = 2048, // a few times what a GPU runs at once
  SHARED_BINS = 8192,
  CACHED_BIN_BITS = 11,
  SHARED_EDGES = 4000, // beside their bins' counts, in 48 KiB
};

namespace {

// In shared memory, the counts of all bins, or else those of a cache and then their owners.
inline __host__ __device__ unsigned shared_words(uint64_t bins) {
  return bins <= SHARED_BINS ? unsigned(bins + 1) / 2 * 2 : 2 << CACHED_BIN_BITS;
}

inline __device__ unsigned *shared_counts() {
  extern __shared__ __align__(8) unsigned counts[];
  return counts;
}

// The first bin that comes to a place in the cache owns that. A frequent one comes early, so few additions wait for one
// address in device memory.
__forceinline__ __device__ void count_by_cache(unsigned *counts, u64 *totals, unsigned bin) {
  const unsigned place = bin * 0x9e3779b1 >> (WORD_BITS - CACHED_BIN_BITS);
  unsigned *const owner = counts + (1 << CACHED_BIN_BITS) + place;
  unsigned found = *static_cast<volatile unsigned *>(owner);
  if (!found)
    found = atomicCAS(owner, 0U, bin + 1);
  if (!found || found == bin + 1)
    atomicAdd(counts + place, 1U);
  else
    atomicAdd(totals + bin, u64(1));
}

// Those that the length needs. The others end at once.
__device__ uint64_t working_blocks(const Job &job) {
  constexpr uint64_t EACH = HISTOGRAM_TILES * PRIMITIVE_TILE;
  return min((length_of(job) + EACH - 1) / EACH, uint64_t(gridDim.x));
}

// Adds to the u64 counters in `out`, by way of shared memory.
template <class Find> __forceinline__ __device__ void count_in_bins(const Job &job, Find find) {
  const uint64_t length = length_of(job), blocks = working_blocks(job);
  if (blockIdx.x >= blocks)
    return;
  const unsigned bins = unsigned(job.out.count), places = bins <= SHARED_BINS ? bins : 1 << CACHED_BIN_BITS;
  unsigned *const counts = shared_counts();
  u64 *const totals = static_cast<u64 *>(job.out.address);
  for (unsigned word = threadIdx.x; word < shared_words(bins); word += PRIMITIVE_THREADS)
    counts[word] = 0;
  __syncthreads();
  for (uint64_t tile = blockIdx.x; tile * PRIMITIVE_TILE < length; tile += blocks) {
    const Items items(length, tile);
    unsigned found[PRIMITIVE_ITEMS];
    with_type(job.in.type, [&](format format, auto type) {
      const Bits bits = load(job.in.address, format.size, items);
      EACH_ITEM (item)
        found[item] = unsigned(find(format, bits.of[item], double(value_of<decltype(type)>(bits.of[item]))));
    });
    if (bins <= SHARED_BINS) {
      EACH_ITEM (item)
        if (items.has(item) && found[item] < bins)
          atomicAdd(&counts[found[item]], 1U);
    } else {
      EACH_ITEM (item)
        if (items.has(item) && found[item] < bins)
          count_by_cache(counts, totals, found[item]);
    }
  }
  __syncthreads();
  for (unsigned place = threadIdx.x; place < places; place += PRIMITIVE_THREADS)
    if (counts[place])
      atomicAdd(&totals[bins <= SHARED_BINS ? place : counts[places + place] - 1], u64(counts[place]));
}

} // namespace

// A thread for each edge, which goes from `side`, or from the range, to `side_out`.
KERNEL(make_table) {
  const uint64_t index = grid_thread();
  bool ascends = true;
  if (index < job.side.count)
    ascends = take_edge(job.binning, &job.side, index, job.side_out.address);
  else if (index <= job.out.count)
    static_cast<exact *>(job.side_out.address)[index] = wide_range_edge(&job.even, &job.wide, job.out.count, index);
  if (__syncthreads_or(!ascends) && !threadIdx.x)
    *job.failure = PRIMITIVE_BAD_EDGES;
}

// An item past the length is 0, which has a bin.
KERNEL(count_integers) {
  unsigned greatest = 0;
  count_in_bins(job, [&](format format, uint64_t bits, double) {
    const unsigned bin = integer_bin(format, uint32_t(job.out.count), bits);
    greatest = max(greatest, bin);
    return bin;
  });
  if (__syncthreads_or(greatest == job.out.count) && !threadIdx.x && !job.truncate)
    *job.failure = PRIMITIVE_NO_BIN;
}

KERNEL(count_in_range) {
  count_in_bins(job,
                [&](format, uint64_t, double value) { return even_bin(&job.even, uint32_t(job.out.count), value); });
}

// In this and the next two, `side` is the table of edges.
KERNEL(count_between_edges) {
  const uint32_t bins = uint32_t(job.out.count);
  const auto *edges = static_cast<const double *>(job.side.address);
  const even_bins even = as_if_even(edges, bins);
  if (bins < SHARED_EDGES && blockIdx.x < working_blocks(job)) {
    double *const near = reinterpret_cast<double *>(shared_counts() + shared_words(bins));
    for (unsigned edge = threadIdx.x; edge <= bins; edge += PRIMITIVE_THREADS)
      near[edge] = edges[edge];
    edges = near;
  }
  count_in_bins(job, [&](format, uint64_t, double value) { return bin_between(edges, &even, bins, value); });
}

KERNEL(count_in_wide_range) {
  const auto *edges = static_cast<const exact *>(job.side.address);
  count_in_bins(job, [&](format format, uint64_t bits, double) {
    return wide_even_bin(edges, job.even.per_unit, uint32_t(job.out.count), exact_of(format, bits));
  });
}

KERNEL(count_between_wide_edges) {
  const auto *edges = static_cast<const exact *>(job.side.address);
  count_in_bins(job, [&](format format, uint64_t bits, double) {
    return is_wide_integer(format) ? wide_bin_between(edges, uint32_t(job.out.count), exact_of(format, bits)) : 0;
  });
}

STEPS(histogram) {
  const Kernel count = job.binning == BY_INTEGER      ? primitive_count_integers
                       : job.binning == BY_RANGE      ? primitive_count_in_range
                       : job.binning == BY_EDGES      ? primitive_count_between_edges
                       : job.binning == BY_WIDE_RANGE ? primitive_count_in_wide_range
                                                      : primitive_count_between_wide_edges;
  steps_jump(steps, job.extent * halvings(job.side.count));
  const column out = job.out;
  job.side_out = steps_scratch(steps, GPUPRIM_F64, table_size(job.binning, out.count));
  if (job.side_out.count)
    launch(steps, primitive_make_table, divide_up(out.count + 1, PRIMITIVE_THREADS), 0, job);
  job.side = job.side_out;
  job.out = steps_zeros(steps, GPUPRIM_U64, out.count);
  const uint64_t blocks = divide_up(job.extent, (uint64_t)HISTOGRAM_TILES * PRIMITIVE_TILE);
  const uint64_t most_blocks = HISTOGRAM_BLOCKS + (job.extent >> (WORD_BITS - 1)); // a block counts in 32 bits
  const size_t edge_bytes = job.binning == BY_EDGES && out.count < SHARED_EDGES ? (out.count + 1) * sizeof(double) : 0;
  launch(steps, count, blocks < most_blocks ? blocks : most_blocks,
         shared_words(out.count) * sizeof(unsigned) + edge_bytes, job);
  convert_all(steps, job.out, out);
}

#endif
