// Runs of equal elements, in one pass. A block marks the starts in a tile and publishes their tally. It adds up those
// of the tiles before it, back to the first that has published its own sum, and writes its runs while their elements
// are still in the cache. It waits only for tiles that were taken before its own.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_RUNS_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_RUNS_CUH

#include "kernels/cuda/device/ptx.cuh"
#include "kernels/cuda/primitives/kernel.cuh"

namespace {

// A tally as a word of the board, which is 0 until it is published. Each half has 31 bits.
constexpr u64 TALLY_PUBLISHED = u64(1) << 31, TALLY_SUMMED = u64(1) << 63;

// A block has no load in flight while it looks back and writes, so it starts those of a later one.
constexpr unsigned TILES_AHEAD = 128;

inline __device__ tally added(tally a, tally b) { return {a.count + b.count, max(a.last, b.last)}; }

// For a block's first warp. Returns the sum of the tallies before the tile.
inline __device__ tally look_back(u64 *board, unsigned tile, tally own) {
  const auto publish = [&](tally it, u64 flags) {
    if (!threadIdx.x)
      gpuprim::store_relaxed(board + tile, u64(it.last) << 32 | it.count | TALLY_PUBLISHED | flags);
  };
  publish(own, 0);
  tally before = {};
  for (int earlier = int(tile) - 1 - int(threadIdx.x), is_done = false; !is_done; earlier -= WORD_BITS) {
    u64 word = TALLY_SUMMED;
    while (earlier >= 0 && !(word = gpuprim::load_relaxed(board + earlier)))
      ;
    const unsigned summed = __ballot_sync(~0U, (word & TALLY_SUMMED) != 0);
    word = summed & ((1U << threadIdx.x) - 1) ? 0 : word & ~(TALLY_PUBLISHED | TALLY_SUMMED);
    before = added(before, {unsigned(word), unsigned(word >> 32)});
    is_done = summed != 0;
  }
  for (int bit = 1; bit < WORD_BITS; bit *= 2)
    before = added(before, {__shfl_xor_sync(~0U, before.count, bit), __shfl_xor_sync(~0U, before.last, bit)});
  publish(added(before, own), TALLY_SUMMED);
  return before;
}

// A bit for each of 32 elements of `array` for each thread. In step k a warp judges 32 neighbours, and lane k keeps the
// votes. judge(format, element, the one before it) gets them canonical.
template <class Judge>
__forceinline__ __device__ unsigned vote_on(const column &array, unsigned origin, unsigned length, Judge judge) {
  const unsigned lane = threadIdx.x % WORD_BITS;
  unsigned own = 0;
  if (origin < length)
    with_type(array.type, [&](format format, auto) {
      const auto at = [&](unsigned index) { return load_bits(array.address, format.size, min(index, length - 1)); };
      const int previous = int((lane - 1) % WORD_BITS);
      uint64_t before = canonical(format, at(origin - 1));
#pragma unroll 2
      for (unsigned step = 0; step < WORD_BITS; step += PRIMITIVE_ITEMS) {
        Bits keys;
        EACH_ITEM (item)
          keys.of[item] = at(origin + (step + item) * WORD_BITS + lane);
        EACH_ITEM (item) {
          const uint64_t key = canonical(format, keys.of[item]);
          const uint64_t rotated =
              format.size == 8 ? __shfl_sync(~0U, u64(key), previous) : __shfl_sync(~0U, unsigned(key), previous);
          const unsigned votes = __ballot_sync(~0U, judge(key, lane ? rotated : before));
          own = lane == step + item ? votes : own;
          before = rotated;
        }
      }
    });
  return own;
}

// Each start gives its element of `in` to `out`, and ends the run before it: `side_out` gets that one's length. A last
// start lies at the length.
__forceinline__ __device__ void write_runs(const Job &job, unsigned tile, unsigned length, unsigned starts) {
  __shared__ unsigned short list[TALLY_ELEMENTS];
  __shared__ tally shared_before;
  const unsigned origin = tile * TALLY_ELEMENTS;
  unsigned total;
  for (unsigned place = sum_before<unsigned>(__popc(starts), total); starts; starts &= starts - 1)
    list[place++] = (unsigned short)(threadIdx.x * WORD_BITS + __ffs(int(starts)) - 1);
  __syncthreads();
  if (threadIdx.x < WORD_BITS) {
    const tally own = {total, total ? origin + list[total - 1] : 0}, before = look_back(job.board + 1, tile, own);
    if (!threadIdx.x) {
      shared_before = before;
      if (job.tallies)
        job.tallies[tile] = added(before, own);
      if (length - origin < TALLY_ELEMENTS)
        column_put(&job.count, 0, before.count + total - 1);
    }
  }
  __syncthreads();
  const tally before = shared_before;
  if (job.out.count)
    with_size(job.in.format.size, [&](unsigned known) {
      constexpr unsigned AT_ONCE = 8;
      const unsigned end = total - (length - origin < TALLY_ELEMENTS);
#pragma unroll 1
      for (unsigned first = threadIdx.x; first < end; first += AT_ONCE * PRIMITIVE_THREADS) {
        uint64_t bits[AT_ONCE];
#pragma unroll
        for (unsigned k = 0; k < AT_ONCE; k++)
          bits[k] = load_bits(job.in.address, known, origin + list[min(first + k * PRIMITIVE_THREADS, end - 1)]);
#pragma unroll
        for (unsigned k = 0, place = first; k < AT_ONCE; k++, place += PRIMITIVE_THREADS)
          if (place < end && before.count + place < job.out.count)
            store_bits(job.out.address, known, before.count + place, bits[k]);
      }
    });
  if (job.side_out.count)
    for (unsigned place = threadIdx.x; place < total; place += PRIMITIVE_THREADS)
      column_put(&job.side_out, uint64_t(before.count + place) - 1,
                 origin + list[place] - (place ? origin + list[place - 1] : before.last));
}

// mark(the first element of the warp, the length) gives each thread a word of starts. With a length there are few
// blocks, which take their tiles by ticket.
template <class Mark> __forceinline__ __device__ void find_and_write(const Job &job, Mark mark) {
  static_assert(PRIMITIVE_THREADS * WORD_BITS == TALLY_ELEMENTS);
  __shared__ unsigned ticket;
  const unsigned length = unsigned(length_of(job));
  do {
    if (job.lengths) {
      if (!threadIdx.x)
        ticket = unsigned(atomicAdd(job.board, u64(1)));
      __syncthreads();
    }
    const unsigned tile = job.lengths ? ticket : blockIdx.x,
                   first = (tile * PRIMITIVE_THREADS + threadIdx.x) * WORD_BITS;
    if (tile > length / TALLY_ELEMENTS)
      return;
    const unsigned marks = mark(first - threadIdx.x % WORD_BITS * WORD_BITS, length);
    const unsigned end = length - first < WORD_BITS ? 1U << (length - first) : 0;
    const unsigned starts = first > length ? 0 : (marks & (end - 1)) | end;
    if (job.starts)
      job.starts[first / WORD_BITS] = starts;
    write_runs(job, tile, length, starts);
  } while (job.lengths);
}

// Runs such a kernel.
inline void pass_with_board(Steps *steps, Kernel kernel, Job job) {
  const uint64_t tiles = job.extent / TALLY_ELEMENTS + 1;
  set(job.board, steps_zeros(steps, GPUPRIM_U64, 1 + tiles));
  launch(steps, kernel, blocks_for(tiles, job.lengths), 0, job);
}

} // namespace

KERNEL(runs) {
  find_and_write(job, [&](unsigned origin, unsigned length) {
    const unsigned later = origin / TALLY_ELEMENTS + TILES_AHEAD;
    if (!threadIdx.x && job.reads_ahead && later < length / TALLY_ELEMENTS)
      gpuprim::prefetch(job.in.address, job.in.format.size, later * TALLY_ELEMENTS, TALLY_ELEMENTS);
    const bool is_first = !origin && !threadIdx.x;
    return vote_on(job.in, origin, length, [](uint64_t key, uint64_t before) { return key != before; }) | is_first;
  });
}

STEPS(runs) {
  job.reads_ahead = !steps_on_host(steps, ROLE_IN) && !steps_on_host(steps, ROLE_SIDE);
  pass_with_board(steps, primitive_runs, job);
}

// Finds the runs of its keys, and folds its values in place of their lengths.
STEPS(reduce_by_key) {
  const uint64_t tiles = job.extent / TALLY_ELEMENTS + 1;
  job.in = job.side;
  job.out = job.side_out;
  job.side_out = ABSENT;
  set(job.starts, steps_scratch(steps, GPUPRIM_U32, tiles * PRIMITIVE_THREADS));
  set(job.tallies, steps_scratch(steps, GPUPRIM_U8, tiles * sizeof *job.tallies));
  runs_steps(steps, job);
  if (job.extent)
    steps_fold(steps, &job);
}

#endif
