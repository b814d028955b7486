// The plain kernel: for arrays that give a block only a few tiles, for strided lines, for host memory, and for GPUs
// before Hopper. Each block repeats
//
//   take a tile -> load into registers -> scan -> publish its totals -> gather the earlier ones -> store
//
// Where the registers hold two tiles, the last two steps are put off until the next tile's total is out. By then the
// earlier totals are there, so blocks seldom wait for each other.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_PLAIN_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_PLAIN_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/scan/board.cuh"
#include "kernels/cuda/scan/staging.cuh"
#endif

namespace gpuprim {

// A mover gives the parts of a tile their values, and stores their results. All threads call it at once. This one is
// for elements that lie side by side.
template <class S> struct Direct {
  const scan_task &task;
  __device__ void load(Part<S> &part) const { part.template load<false>(S::Inputs::of(task) + part.tile.first); }
  __device__ void store(const Part<S> &part) const { store_directly(task, part); }
};

// The tickets of a block, which its first thread takes. If there is a block for each tile, none asks twice.
struct Tickets {
  const scan_board &board;
  const bool repeats = gridDim.x < board.tiles;

  __device__ unsigned first() const {
    return threadIdx.x ? 0 : take_tile(board, gridDim.x - (repeats ? 0 : board.tiles));
  }
  __device__ unsigned next(bool wanted = true) const { return wanted && repeats ? first() : board.tiles; }
};

// Where a line has several tiles a part lies in one line, whose first warp speaks for it on the board.
template <class S> struct Speaker {
  const scan_task &task;
  const unsigned own_warp;
  const unsigned warp = S::staged ? own_warp & ~(((1U << task.layout.span_bits) - 1) / Part<S>::ELEMENTS) : 0;

  template <class Words> __device__ void speak(const typename S::Tile &tile, Words words) const {
    u64 line;
    if (task.layout.line_tiles > 1 && own_warp == warp &&
        tile.find_line(task.layout, own_warp * Part<S>::ELEMENTS, line))
      words(Board<S>(task, line, tile.index));
  }
};

template <class S, class Mover> __device__ void scan_tiles(const scan_task &task, const Mover &mover) {
  using Node = typename S::Node;
  constexpr bool defers = sizeof(Part<S>::value) <= DEFERRED_MOST_BYTES && sizeof(Node) == 4;
  __shared__ unsigned taken;
  __shared__ Node warp_totals[SCAN_WARPS], tile_siblings[S::staged ? SCAN_WARPS : 1][32];
  const unsigned warp = warp_index();
  const Tickets tickets = {task.board};
  const Speaker<S> speaker = {task, warp};

  Watch<S> watch;
  Part<S> deferred;
  Node held_total = {};
  bool holds = false;
  for (unsigned next = tickets.first();;) {
    if (threadIdx.x == 0)
      taken = next;
    __syncthreads();
    const unsigned number = from_lane(taken, 0); // which tells the compiler that the warp can share its registers
    const bool more = number < task.board.tiles;
    Part<S> part, &held = defers ? deferred : part;
    Node total = {};
    if (more) {
      const auto &tile = part.tile = S::Tile::at(task.layout, number);
      part.first_slot = warp * part.ELEMENTS;
      part.load_heads([&](int slot) { return heads_of(task, tile, slot); });
      mover.load(part);
      watch.inputs(task, part);
      total = join_warps<S, SCAN_WARPS>(part, part.scan(task.job.exclusive), warp_totals);
      speaker.speak(tile, [&](const Board<S> &board) { board.publish(total); });
    }
    if (!defers)
      held_total = total, holds = more;
    if (holds)
      speaker.speak(held.tile, [&](const Board<S> &board) {
        tile_siblings[speaker.warp][lane_index()] = board.gather(held_total);
      });
    __syncthreads();
    next = tickets.next(more);
    if (holds && has_outputs<S>(task, held.tile)) {
      held.first_slot = warp * part.ELEMENTS;
      held.template prepend_siblings<true>(held.tile.index, tile_siblings[speaker.warp][lane_index()],
                                           !task.job.has_init);
      finish(task, held, watch, [&] { mover.store(held); });
    }
    if (!more)
      return watch.report(task);
    if (defers)
      deferred = part, held_total = total, holds = true;
  }
}

template <class S> __device__ void scan_plain(const scan_task &task) {
  await_earlier_kernel();
  if (!is_needed<S>(task))
    return;
  if constexpr (S::staged) {
    __shared__ typename Staging<S>::Memory memory;
    scan_tiles<S>(task, Staging<S>(task, memory));
  } else {
    const scan_task &cut = cut_to_length<S>(task);
    scan_tiles<S>(cut, Direct<S>{cut});
  }
}

} // namespace gpuprim

// Defines the kernel `name` for a gpuprim::Scan.
#define SCAN_PLAIN_KERNEL(name, ...)                                                                                   \
  extern "C" __global__ __launch_bounds__(SCAN_THREADS, PLAIN_BLOCKS) void name(                                       \
      const __grid_constant__ scan_task task) {                                                                        \
    gpuprim::scan_plain<__VA_ARGS__>(task);                                                                            \
  }

#endif
