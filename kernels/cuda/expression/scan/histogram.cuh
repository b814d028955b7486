// The form histogram. A block counts in shared memory, and adds its counts to the bins at the end.
//
// Where the bins do not fit there, each tile has a cache instead: the first bin that comes to a place in it owns that,
// and the others are counted in device memory. A frequent bin comes early, so few additions wait for one address.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_HISTOGRAM_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_HISTOGRAM_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/scan/sweep.cuh"
#endif

namespace gpuprim::fused {

template <int RUNS> class Histogram : public NoFolds {
  static constexpr int N = RUNS * RUN;
  static constexpr unsigned FREE = ~0U, MOST_TILES = 1 << 18; // whose count fits in 32 bits

  const sweep_task &given;
  const scan_task &task;
  unsigned *const counts, *const owners = counts + CACHED_BINS;
  unsigned done = 0, flags;

public:
  INLINED Histogram(const sweep_task &whole, const scan_task &cut, char *shared_memory)
      : given(whole), task(cut), counts(reinterpret_cast<unsigned *>(shared_memory)) {}

  INLINED bool next(Tile<RUNS> &tile) {
    const unsigned number = blockIdx.x + done * gridDim.x;
    const bool more = number < task.board.tiles;
    if (!more || !given.in_shared || done % MOST_TILES == 0)
      start_anew();
    done++;
    flags = deal_rows(task.layout, number, tile);
    return more;
  }

  template <class F> INLINED void give(F fold, Words<N> &values) {
    if (fold.code == GPUPRIM_STEP_KEEP) {
      flags &= flags_of(values);
      return;
    }
    const bool wide = fold.from == GPUPRIM_I64 || fold.from == GPUPRIM_U64;
    const auto bin = [&](int k) {
      return wide ? values.template get<u64>(k) : fold.from == GPUPRIM_I32 ? u64(i32(values.word[k])) : values.word[k];
    };
    unsigned strays = 0;
    UNROLLED_FOR(k, N) strays |= bin(k) >= given.tally.count ? 1U << k : 0;
    if (strays & flags && !has_failed)
      *given.failure = NO_BIN_FAILURE, has_failed = true;
    flags &= ~strays;
    if (given.in_shared) {
      UNROLLED_FOR(k, N) {
        if (flags >> k & 1)
          atomicAdd(counts + unsigned(bin(k)), 1U);
      }
    } else {
      UNROLLED_FOR(k, N) {
        if (flags >> k & 1)
          count_by_cache(bin(k));
      }
    }
  }

private:
  bool has_failed = false; // the word for that is across the bus

  INLINED void add(u64 bin, unsigned count) const {
    if (given.tally.size == 8)
      atomicAdd(static_cast<u64 *>(given.tally.address) + bin, u64(count));
    else
      atomicAdd(static_cast<unsigned *>(given.tally.address) + bin, count);
  }

  INLINED void count_by_cache(u64 bin) const {
    const unsigned place = unsigned(bin) * 0x9e3779b1 / (~0U / CACHED_BINS + 1);
    unsigned owner = *static_cast<volatile unsigned *>(owners + place);
    if (owner == FREE && bin < FREE)
      owner = atomicCAS(owners + place, FREE, unsigned(bin));
    if (bin < FREE && (owner == FREE || owner == bin))
      atomicAdd(counts + place, 1U);
    else
      add(bin, 1);
  }

  INLINED void start_anew() const {
    __syncthreads();
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < (given.in_shared ? unsigned(given.tally.count) : CACHED_BINS); i += blockDim.x) {
      if (done && counts[i])
        add(given.in_shared ? i : owners[i], counts[i]);
      counts[i] = 0;
      if (!given.in_shared)
        owners[i] = FREE;
    }
    __syncthreads();
  }
};

template <bool MAY_BE_CUT, class E> INLINED void histogram(const sweep_task &task, E &evaluator) {
  Histogram<E::RUNS> form(task, agreed<MAY_BE_CUT>(task.scan, evaluator.head), evaluator.own_memory);
  sweep(evaluator, form);
}

} // namespace gpuprim::fused

#endif
