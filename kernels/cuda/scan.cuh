// The two single-pass scan kernels, for nvcc and NVRTC. Both read each input once and write each output once, and their
// blocks take tiles by ticket, so any number of them may be resident and scans on different lanes cannot deadlock.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/pairwise.cuh"
#endif

namespace gpuprim {

// The plain kernel: for arrays that give a block only a tile or two, for host memory, and for GPUs before Hopper.
//
//   take a tile -> load into registers -> scan -> publish its total -> gather the earlier ones -> store
template <class S> __device__ void scan_plain(const scan_job &job, const scan_board &meeting) {
  using T = typename S::T;
  __shared__ unsigned taken;
  __shared__ T warp_totals[SCAN_WARPS], tile_siblings[32];
  const unsigned warp = threadIdx.x / 32;
  Board<S> board(meeting);
  for (;;) {
    if (threadIdx.x == 0)
      taken = board.take_tile();
    __syncthreads();
    const unsigned tile = taken;
    if (tile >= meeting.tiles)
      return;
    Part<S, SCAN_ROWS> part;
    const u64 first = (u64(tile) * SCAN_WARPS + warp) * part.ELEMENTS;
    const int left = elements_from(first, job.count);
    part.load(static_cast<const typename S::In *>(job.in) + first, left);
    const T total = join_warps<S, SCAN_WARPS>(part, part.scan(job.exclusive), warp_totals);
    if (threadIdx.x == 32)
      board.publish(tile, total);
    if (warp == 0)
      tile_siblings[lane_index()] = board.gather(tile);
    __syncthreads();
    part.prepend_siblings(tile, tile_siblings[lane_index()]);
    part.finish(job, first, left);
  }
}

#if __CUDA_ARCH__ >= 900

inline __device__ void arrive_as_warp(Barrier &barrier) {
  __syncwarp();
  if (lane_index() == 0)
    barrier.arrive();
}

// The ring kernel: for large arrays on Hopper and later. One block lives on each SM, with a ring of tiles in shared
// memory and warps that have fixed jobs and meet only at barriers:
//
//   loader --full--> totaller: publishes the tile's total --ready--> SCAN_WARPS scanners: scan and store
//      ^        \--> gatherer: reads the earlier totals  ---/                 |
//      \-------------------------------empty----------------------------------/
//
// A total is published as soon as its tile has landed, several turns before that tile is scanned. So the wait for other
// blocks hides behind the loads in flight, and memory stays as busy as in a copy.
template <class S> class Ring {
  using T = typename S::T;
  using In = typename S::In;
  static constexpr unsigned TILE_ELEMENTS = TILE_VECTORS * S::N, LANES_PER_WARP = 32 / SCAN_WARPS;

public:
  struct Stage {
    Barrier full, ready, empty;
    unsigned tile;
    T ending_at[SCAN_WARPS]; // for each part but the first, the total of the largest subtree that ends where it starts
    T tile_siblings[32];
  };

  const scan_job &job;
  const scan_board &meeting;
  Stage *stages;
  unsigned char *tiles;

  __device__ void run() {
    if (threadIdx.x < RING_STAGES) {
      stages[threadIdx.x].full.start(1);
      stages[threadIdx.x].ready.start(2);
      stages[threadIdx.x].empty.start(SCAN_WARPS);
    }
    __syncthreads();
    const unsigned warp = threadIdx.x / 32;
    if (warp < SCAN_WARPS)
      scan_parts(warp);
    else if (warp == SCAN_WARPS)
      total_tiles();
    else if (warp == SCAN_WARPS + 1)
      gather_totals();
    else if (lane_index() == 0)
      load_tiles();
  }

private:
  // Calls step(stage, its memory, turn) round the ring until that returns false.
  template <class Step> __device__ void circle(Step step) {
    for (unsigned index = 0, turn = 0; step(stages[index], tiles + index * RING_STAGE_BYTES, turn);)
      if (++index == RING_STAGES)
        index = 0, turn++;
  }

  // Bulk copies move whole aligned vectors, so an input that starts inside one lies this far into its stage. The bytes
  // round it belong to its buffer, whose address and size are aligned.
  __device__ unsigned skew_bytes() const { return u64(job.in) % VECTOR_BYTES; }
  __device__ const In *input(const unsigned char *memory) const {
    return reinterpret_cast<const In *>(memory + skew_bytes());
  }

  __device__ void load_tiles() {
    const Board<S> board(meeting);
    circle([&](Stage &stage, unsigned char *memory, unsigned turn) {
      if (turn)
        stage.empty.await(turn - 1);
      const unsigned tile = board.take_tile();
      stage.tile = tile;
      if (tile >= meeting.tiles) {
        stage.full.arrive();
        return false;
      }
      const u64 first = u64(tile) * TILE_ELEMENTS;
      const unsigned bytes = skew_bytes() + unsigned(min(job.count - first, u64(TILE_ELEMENTS)) * sizeof(In));
      stage.full.copy(memory, static_cast<const char *>(job.in) + first * sizeof(In) - skew_bytes(),
                      (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES);
      stage.full.arrive();
      return true;
    });
  }

  // The total of COUNT vectors. Lanes read them in orders XORed by `twist`, which spreads the reads over the banks and
  // only swaps the operands of some combinations.
  template <int COUNT, bool ALIGNED> static __device__ T total(const In *vectors, unsigned twist, unsigned first = 0) {
    if constexpr (COUNT == 1) {
      T x[S::N];
      const In *at = vectors + ((first & ~7U) + ((first & 7) ^ twist)) * S::N;
      ALIGNED ? S::load_vector(at, x) : S::load_elements(at, S::N, x);
      return S::template tree<S::N>(x);
    } else if constexpr (COUNT > 8 && !S::rounds) { // any order will do, and a loop is less code
      T sum = S::identity();
#pragma unroll 1
      for (int group = 0; group < COUNT; group += 8)
        sum = S::combine(sum, total<8, ALIGNED>(vectors + group * S::N, twist));
      return sum;
    } else {
      return S::combine(total<COUNT / 2, ALIGNED>(vectors, twist, first),
                        total<COUNT / 2, ALIGNED>(vectors, twist, first + COUNT / 2));
    }
  }

  __device__ void total_tiles() {
    const Board<S> board(meeting);
    const unsigned lane = lane_index();
    circle([&](Stage &stage, const unsigned char *memory, unsigned turn) {
      stage.full.await(turn);
      const unsigned tile = stage.tile;
      if (tile < meeting.tiles) {
        constexpr int COUNT = TILE_VECTORS / 32;
        const In *mine = input(memory) + lane * COUNT * S::N;
        T sum = S::aligned(mine) ? total<COUNT, true>(mine, lane & 7) : total<COUNT, false>(mine, lane & 7);
        sum = S::template climb<32>(sum, [&](int level, T sibling) {
          if (lane % LANES_PER_WARP == 0 && lane % (2 << level) == 1 << level)
            stage.ending_at[lane / LANES_PER_WARP] = sibling;
        });
        if (lane == 0)
          board.publish(tile, sum);
      }
      arrive_as_warp(stage.ready);
      return tile < meeting.tiles;
    });
  }

  __device__ void gather_totals() {
    Board<S> board(meeting);
    circle([&](Stage &stage, const unsigned char *, unsigned turn) {
      stage.full.await(turn);
      const unsigned tile = stage.tile;
      if (tile < meeting.tiles)
        stage.tile_siblings[lane_index()] = board.gather(tile);
      arrive_as_warp(stage.ready);
      return tile < meeting.tiles;
    });
  }

  __device__ void scan_parts(unsigned warp) {
    circle([&](Stage &stage, const unsigned char *memory, unsigned turn) {
      stage.ready.await(turn);
      const unsigned tile = stage.tile;
      if (tile >= meeting.tiles)
        return false;
      Part<S, SCAN_ROWS> part;
      part.load(input(memory) + warp * part.ELEMENTS, part.ELEMENTS);
      const T part_siblings = stage.ending_at[warp >> lane_index() << lane_index()];
      const T tile_siblings = stage.tile_siblings[lane_index()];
      arrive_as_warp(stage.empty);
      part.scan(job.exclusive);
      part.prepend_siblings(warp, part_siblings);
      part.prepend_siblings(tile, tile_siblings);
      const u64 first = u64(tile) * TILE_ELEMENTS + warp * part.ELEMENTS;
      part.finish(job, first, elements_from(first, job.count));
      return true;
    });
  }
};

template <class S> __device__ void scan_ring(const scan_job &job, const scan_board &meeting) {
  extern __shared__ __align__(128) unsigned char tiles[];
  __shared__ typename Ring<S>::Stage stages[RING_STAGES];
  Ring<S>{job, meeting, stages, tiles}.run();
}

#else
template <class S> __device__ void scan_ring(const scan_job &, const scan_board &) {} // never launched
#endif

} // namespace gpuprim

// Defines the kernels NAME_plain and NAME_ring.
#define SCAN_KERNELS(name, in, out, op)                                                                                \
  using name##_scan = gpuprim::Scan<gpuprim::in, gpuprim::out, gpuprim::op>;                                           \
  extern "C" __global__ __launch_bounds__(32 * SCAN_WARPS) void name##_plain(                                          \
      const __grid_constant__ scan_job job, const __grid_constant__ scan_board board) {                                \
    gpuprim::scan_plain<name##_scan>(job, board);                                                                      \
  }                                                                                                                    \
  extern "C" __global__ __launch_bounds__(RING_THREADS, 1) void name##_ring(                                           \
      const __grid_constant__ scan_job job, const __grid_constant__ scan_board board) {                                \
    gpuprim::scan_ring<name##_scan>(job, board);                                                                       \
  }

#endif
