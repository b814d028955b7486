// The ring kernel: for large arrays whose lines are not strided, on Hopper and later. One block lives on each SM, with
// a ring of stages in shared memory. Each stage has a warp as its steward, and all scanner warps go round the ring:
//
//   steward: take a tile, bulk copy --full--> steward: publish its total --ready--> scanners: load, scan and store
//      ^                                \--> follower: gather the earlier ones --/       |
//      \-------------------------------------empty---------------------------------------/
//
// A total is published as soon as its tile has landed, whatever else the block waits for, and several turns before that
// tile is scanned. So the wait for other blocks hides behind the loads in flight, and memory stays as busy as in a
// copy.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_RING_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_RING_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/scan/board.cuh"
#endif

namespace gpuprim {

#if __CUDA_ARCH__ >= 900

inline __device__ void arrive_as_warp(Barrier &barrier) {
  __syncwarp();
  if (lane_index() == 0)
    barrier.arrive();
}

template <class S> class Ring {
  using Node = typename S::Node;
  using Tile = typename S::Tile;
  using Inputs = typename S::Inputs;
  static constexpr int N = S::N, PART = Part<S>::ELEMENTS, TILE = SCAN_WARPS * PART;

  // A stage's memory holds the inputs, the decays and the heads.
  static constexpr int DECAYS_AT = SCAN_STAGE_BYTES(TILE, sizeof(typename S::In));
  static constexpr int HEADS_AT = DECAYS_AT + S::has_decays * SCAN_STAGE_BYTES(TILE, sizeof(typename S::Decay));
  static constexpr int STAGE_BYTES = HEADS_AT + S::segmented * TILE / 8;

public:
  struct Stage {
    Barrier full, ready, empty;
    Tile tile;                  // only its number, if that is past the end
    Node ending_at[SCAN_WARPS]; // for each part but the first, the largest subtree that ends where it starts
    Node tile_siblings[32];
  };

  const scan_task &task;
  Stage *stages;
  unsigned char *memories;

  __device__ void run() {
    if (threadIdx.x < stage_count()) {
      stages[threadIdx.x].full.start(1);
      stages[threadIdx.x].ready.start(1 + is_followed());
      stages[threadIdx.x].empty.start(SCAN_WARPS + is_followed());
    }
    __syncthreads();
    const unsigned warp = warp_index();
    if (warp < SCAN_WARPS)
      scan_parts(warp);
    else if (warp < SCAN_WARPS + stage_count())
      tend(warp - SCAN_WARPS);
    else if (is_followed())
      follow();
  }

private:
  static __device__ unsigned stage_count() { return blockDim.x / 32 - RING_FIXED_WARPS; }
  __device__ bool is_followed() const { return !S::last_only && task.layout.line_tiles > 1; }
  static __device__ unsigned *heads_in(unsigned char *memory) {
    return reinterpret_cast<unsigned *>(memory + HEADS_AT);
  }

  // Bulk copies move aligned blocks, so a tile keeps its alignment. A reversed one lies at the end of its room.
  template <class View> static __device__ View landed(View from, unsigned char *room) {
    constexpr int SIZE = sizeof *from.origin;
    return room + u64(from.origin) % COPY_ALIGNMENT + (S::reverse ? SCAN_STAGE_BYTES(TILE, SIZE) - COPY_ALIGNMENT : 0);
  }

  __device__ Inputs landed(const Tile &tile, unsigned char *memory) const {
    const Inputs inputs = Inputs::of(task) + tile.first;
    return {landed(inputs.in, memory), landed(inputs.decays, memory + DECAYS_AT), inputs.decay};
  }

  // The bytes round the elements belong to their buffer, whose address and size are aligned.
  template <class View> static __device__ void copy(Barrier &full, View from, View to, int count) {
    const int lowest = S::reverse ? count - 1 : 0;
    const unsigned skew = u64(&from[lowest]) % COPY_ALIGNMENT, bytes = skew + count * sizeof *from.origin;
    full.copy(reinterpret_cast<char *>(&to[lowest]) - skew, reinterpret_cast<char *>(&from[lowest]) - skew,
              (bytes + COPY_ALIGNMENT - 1) / COPY_ALIGNMENT * COPY_ALIGNMENT);
  }

  __device__ void fetch(Stage &stage, const Tile &tile, unsigned char *memory) const {
    if (lane_index() == 0) {
      const Inputs from = Inputs::of(task) + tile.first, to = landed(tile, memory);
      copy(stage.full, from.in, to.in, tile.count());
      if constexpr (S::has_decays)
        copy(stage.full, from.decays, to.decays, tile.count());
      stage.tile = tile;
      stage.full.arrive();
    }
    if constexpr (S::segmented) {
      unsigned words[TILE / 1024];
#pragma unroll
      for (int i = 0; i < TILE / 1024; i++)
        words[i] = heads_of(task, tile, i * 1024 + lane_index() * 32);
#pragma unroll
      for (int i = 0; i < TILE / 1024; i++)
        heads_in(memory)[i * 32 + lane_index()] = words[i];
    }
    __syncwarp();
  }

  // The total of COUNT vectors, the first of which is number `first` of 8 from `slot` on. Lanes read them in orders
  // XORed by their index, which spreads the reads over the banks and only swaps the operands of some joins. An operator
  // that masks heads leaves out the slots before `start`.
  template <bool ALIGNED, int COUNT = 8>
  static __device__ Node total(const Inputs &inputs, const Tile &tile, const unsigned *heads, int start, int slot,
                               int first = 0) {
    if constexpr (COUNT == 1) {
      slot += (first ^ lane_index() % 8) * N;
      typename S::T x[N];
      inputs.template load<ALIGNED>(tile.offset(slot), N, x);
#pragma unroll
      for (int i = 0; i < N; i++)
        if (S::masks_heads && i < start - slot)
          x[i] = S::identity();
      const unsigned own = S::segmented && !S::masks_heads ? heads[slot / 32] >> slot % 32 & ((1U << N) - 1) : 0;
      return Node::of(S::template tree<N>(x, own), own);
    } else {
      return S::join(total<ALIGNED, COUNT / 2>(inputs, tile, heads, start, slot, first),
                     total<ALIGNED, COUNT / 2>(inputs, tile, heads, start, slot, first + COUNT / 2),
                     !S::masks_heads && lane_index() & COUNT / 2);
    }
  }

  // The slot of the last head in this lane's 32nd of the tile, or -1.
  static __device__ int last_head(const unsigned *heads) {
    constexpr int WORDS = TILE / 1024;
    int last = -1;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
      const int word = lane_index() * WORDS + (i ^ lane_index() / (32 / WORDS));
      last = heads[word] ? max(last, 32 * word + 31 - __clz(heads[word])) : last;
    }
    return last;
  }

  // Each lane totals a 32nd of the tile. The loop keeps a subtree for each bit of its counter.
  static __device__ Node total_tile(Stage &stage, const Inputs &inputs, const Tile &tile, const unsigned *heads) {
    constexpr int GROUPS = TILE / (32 * 8 * N), LEVELS = GROUPS > 8 ? 4 : 3, LANES_PER_PART = 32 / SCAN_WARPS;
    static_assert(GROUPS <= 1 << LEVELS);
    const unsigned lane = lane_index();
    const bool aligned = inputs.aligned() && tile.template is_regular<N>(0);
    const int start = S::masks_heads ? last_head(heads) : -1;
    Node node, pending[LEVELS] = {};
#pragma unroll 1
    for (int group = 0; group < GROUPS; group++) {
      const int slot = (lane * GROUPS + group) * 8 * N;
      node = S::masks_heads && __all_sync(ALL_LANES, slot + 8 * N <= start) ? Node::of(S::identity(), false)
             : aligned ? total<true>(inputs, tile, heads, start, slot)
                       : total<false>(inputs, tile, heads, start, slot);
#pragma unroll
      for (int level = 0; level < LEVELS; level++) {
        if (group % (2 << level) == (2 << level) - 1)
          node = S::join(pending[level], node);
        else if (group % (1 << level) == (1 << level) - 1)
          pending[level] = node;
      }
    }
    if constexpr (S::masks_heads)
      node.has_head = start >= 0;
    return S::climb(node, 32, [&](int level, Node sibling) {
      if (lane % LANES_PER_PART == 0 && lane % (2 << level) == 1U << level)
        stage.ending_at[lane / LANES_PER_PART] = sibling;
    });
  }

  __device__ void share_total(Stage &stage, const Tile &tile, Node sum) const {
    if constexpr (S::last_only) {
      const Board<S> board(task, tile.first_line, tile.index);
      board.publish(sum);
      stage.tile_siblings[lane_index()] = board.gather(sum);
    } else {
      const Notices<S> board(task, tile.first_line);
      board.publish(Follower<S>::place(tile.index, board.count), sum);
    }
  }

  // A follower needs the tiles in the ring's order. So then a stage counts as empty only once the one before it has its
  // ticket.
  __device__ void tend(unsigned index) const {
    Stage &stage = stages[index];
    unsigned char *memory = memories + index * STAGE_BYTES;
    if (is_followed() && index == 0)
      arrive_as_warp(stage.empty);
    for (unsigned turn = 0;; turn++) {
      stage.empty.await(turn);
      const unsigned number = from_lane(lane_index() ? 0 : take_tile(task.board, gridDim.x * stage_count()), 0);
      if (is_followed())
        arrive_as_warp(stages[index + 1 < stage_count() ? index + 1 : 0].empty);
      if (number >= task.board.tiles) {
        if (lane_index() == 0)
          stage.tile.number = number;
        arrive_as_warp(stage.full);
        return arrive_as_warp(stage.ready);
      }
      const Tile tile = Tile::at(task.layout, number);
      fetch(stage, tile, memory);
      stage.full.await(turn);
      if (tile.place_mask() >= PART) {
        const Node sum = total_tile(stage, landed(tile, memory), tile, heads_in(memory));
        if (task.layout.line_tiles > 1)
          share_total(stage, tile, sum);
      }
      arrive_as_warp(stage.ready);
    }
  }

  __device__ void follow() const {
    Follower<S> follower;
    for (unsigned turn = 0, ended = 0; ended < stage_count(); turn++)
      for (unsigned index = 0; index < stage_count() && ended < stage_count(); index++) {
        Stage &stage = stages[index];
        stage.full.await(turn);
        if (stage.tile.number < task.board.tiles)
          stage.tile_siblings[lane_index()] = follower.gather(task, stage.tile.first_line, stage.tile.index);
        else
          ended++;
        arrive_as_warp(stage.ready);
      }
  }

  __device__ void scan_part(unsigned warp, Stage &stage, unsigned char *memory, Watch<S> &watch) const {
    Part<S> part;
    const Tile &tile = part.tile = stage.tile;
    if (!has_outputs<S>(task, tile))
      return arrive_as_warp(stage.empty);
    part.first_slot = warp * PART;
    part.template load<true>(landed(tile, memory));
    part.load_heads([&](int slot) { return heads_in(memory)[slot / 32]; });
    const Node part_siblings = stage.ending_at[warp >> lane_index() << lane_index()];
    const Node tile_siblings = stage.tile_siblings[lane_index()];
    arrive_as_warp(stage.empty);
    watch.inputs(task, part);
    part.scan(task.job.exclusive);
    part.prepend_siblings(warp & tile.place_mask() / PART, part_siblings);
    part.template prepend_siblings<true>(tile.index, tile_siblings, !task.job.has_init);
    finish(task, part, watch, [&] { store_directly(task, part); });
  }

  // Each stage ends by itself, since without a follower the stewards take their tickets in any order.
  __device__ void scan_parts(unsigned warp) const {
    Watch<S> watch;
    for (unsigned index = 0; index < stage_count(); index++)
      arrive_as_warp(stages[index].empty);
    for (unsigned live = (1U << stage_count()) - 1, turn = 0; live; turn++)
      for (unsigned rest = live; rest; rest &= rest - 1) {
        const unsigned index = __ffs(rest) - 1;
        stages[index].ready.await(turn);
        if (stages[index].tile.number < task.board.tiles)
          scan_part(warp, stages[index], memories + index * STAGE_BYTES, watch);
        else
          live &= ~(1U << index);
      }
    watch.report(task);
  }
};

template <class S> __device__ void scan_ring(const scan_task &task) {
  extern __shared__ __align__(COPY_ALIGNMENT) unsigned char memories[];
  __shared__ typename Ring<S>::Stage stages[RING_MOST_STAGES];
  static_assert(sizeof stages <= RING_STATIC_BYTES);
  await_earlier_kernel();
  if (is_needed<S>(task))
    Ring<S>{cut_to_length<S>(task), stages, memories}.run();
}

#else
template <class S> __device__ void scan_ring(const scan_task &) {} // never launched
#endif

} // namespace gpuprim

// Defines the kernel `name` for a gpuprim::Scan.
#define SCAN_RING_KERNEL(name, ...)                                                                                    \
  extern "C" __global__ __launch_bounds__(32 * (RING_FIXED_WARPS + RING_MOST_STAGES), 1) void name(                    \
      const __grid_constant__ scan_task task) {                                                                        \
    gpuprim::scan_ring<__VA_ARGS__>(task);                                                                             \
  }

#endif
