// The form select. A block repeats
//
//   take a tile -> evaluate its flags -> publish their count -> learn where the tile before starts, and write that out
//               -> evaluate its values, and pack each warp's in shared memory
//
// So stores are coalesced, and a tile's start is asked for when the earlier counts have long been there. Where the
// values do not fit in shared memory, a tile waits for its own start and stores them at once.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_SELECT_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_SELECT_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/scan/sweep.cuh"
#endif

namespace gpuprim::fused {

template <int RUNS, int WARPS> class Selection : public NoFolds {
  using Counts = Scan<U64, U64, SUM>;
  static constexpr int N = RUNS * RUN, PART = 32 * N;
  static constexpr unsigned NONE = ~0U;
  static_assert(RUNS <= 4, "a byte counts each row");

  struct Shared {
    unsigned taken, warp_counts[WARPS];
    u64 start; // of the tile that is written out
  };

  // Of a tile whose flags are known.
  struct Counted {
    unsigned number, total, before_warp, of_warp;
  };

  const sweep_task &given;
  const scan_task &task;
  char *const memory;
  unsigned ticket = NONE, number, flags, ranks[RUNS];
  Counted held = {NONE};

public:
  INLINED Selection(const sweep_task &whole, const scan_task &cut, char *shared_memory)
      : given(whole), task(cut), memory(shared_memory) {}

  INLINED bool next(Tile<RUNS> &tile) {
    if (threadIdx.x == 0)
      shared().taken = ticket == NONE ? Tickets{task.board}.first() : ticket;
    __syncthreads();
    number = shared().taken;
    if (number < task.board.tiles) {
      flags = deal_rows(task.layout, number, tile);
      return true;
    }
    if (held.number != NONE && given.in_shared) {
      find_start(held);
      write_out();
    } else if (!task.board.tiles && !blockIdx.x && !threadIdx.x) {
      report(0);
    }
    return false;
  }

  template <class F> INLINED void give(F fold, Words<N> &values) {
    if (fold.code == GPUPRIM_STEP_KEEP)
      return keep(flags_of(values));
    const packed_output &output = given.outputs[fold.place - given.first_output];
    if (fold.type == GPUPRIM_F16 || fold.type == GPUPRIM_BF16)
      UNROLLED_FOR(k, N) {
        const f32 x = values.template get<f32>(k);
        values.word[k] = fold.type == GPUPRIM_F16 ? F16::store(x) : BF16::store(x);
      }
    with_size(fold.is_known ? size_of(fold.type) : output.size, [&](auto element) {
      using Element = decltype(element);
      const auto value = [&](int k) {
        return Element(sizeof element == 8 ? values.template get<u64>(k) : values.word[k]);
      };
      if (given.in_shared) {
        Element *const to = packed<Element>(output);
        each_kept([&](int k, unsigned rank) { to[rank] = value(k); });
      } else {
        const u64 start = shared().start + held.before_warp;
        const unsigned room = room_of(output, start);
        each_kept([&](int k, unsigned rank) {
          if (rank < room)
            static_cast<Element *>(output.address)[start + rank] = value(k);
        });
      }
    });
  }

private:
  static INLINED Shared &shared() { return of_block<Shared>(); }

  static constexpr INLINED unsigned size_of(int type) {
#define SIZE_IF(E, T, Stored, ...) type == GPUPRIM_##E ? sizeof(Stored):
    return ELEMENT_TYPES(SIZE_IF, ) 0;
#undef SIZE_IF
  }

  template <class Element> INLINED Element *packed(const packed_output &output) const {
    return reinterpret_cast<Element *>(memory + output.before * WARPS * PART) + threadIdx.x / 32 * PART;
  }

  INLINED unsigned room_of(const packed_output &output, u64 start) const {
    return start < output.count ? unsigned(min(output.count - start, u64(held.of_warp))) : 0;
  }

  // Calls visit(k, how many the warp keeps before it).
  template <class Visit> INLINED void each_kept(Visit visit) const {
    UNROLLED_FOR(r, RUNS) {
      unsigned rank = ranks[r];
      UNROLLED_FOR(k, RUN) {
        if (flags >> (RUN * r + k) & 1)
          visit(RUN * r + k, rank++);
      }
    }
  }

  INLINED void keep(unsigned wanted) {
    flags &= wanted;
    unsigned own = 0;
    UNROLLED_FOR(r, RUNS) own |= __popc(flags & ((1U << RUN) - 1) << RUN * r) << 8 * r;
    const unsigned through = warp_running_sum(own), of_rows = from_lane(through, 31), warp = warp_index();
    Counted counted = {number};
    UNROLLED_FOR(r, RUNS) {
      ranks[r] = counted.of_warp + u8((through - own) >> 8 * r);
      counted.of_warp += u8(of_rows >> 8 * r);
    }
    if (lane_index() == 0)
      shared().warp_counts[warp] = counted.of_warp;
    __syncthreads();
    const unsigned warps_through = warp_running_sum<WARPS>(shared().warp_counts[lane_index() % WARPS]);
    counted.before_warp = from_lane(warps_through, warp) - counted.of_warp;
    counted.total = from_lane(warps_through, WARPS - 1);
    if (warp == 0 && task.board.tiles > 1)
      Board<Counts>(task, 0, number).publish({counted.total});
    if (!given.in_shared)
      held = counted;
    find_start(held);
    ticket = Tickets{task.board}.next();
    if (given.in_shared && held.number != NONE)
      write_out();
    held = counted;
  }

  INLINED void find_start(Counted tile) const {
    if (warp_index() == 0 && tile.number != NONE) {
      u64 start = 0;
      if (task.board.tiles > 1) {
        const u64 sibling = Board<Counts>(task, 0, tile.number).gather({tile.total}).total;
        start = Counts::climb({tile.number >> lane_index() & 1 ? sibling : 0}, 32, [](int, Counts::Node) {}).total;
      }
      if (lane_index() == 0) {
        shared().start = start;
        if (tile.number + 1 == task.board.tiles)
          report(start + tile.total);
      }
    }
    __syncthreads();
  }

  INLINED void report(u64 kept) const {
    if (given.tally.size == 8)
      *static_cast<u64 *>(given.tally.address) = kept;
    else if (given.tally.size)
      *static_cast<u32 *>(given.tally.address) = u32(kept);
#pragma unroll 1
    for (unsigned i = 0; i < given.output_count; i++)
      if (given.outputs[i].size && kept > given.outputs[i].count)
        *given.failure = NO_ROOM_FAILURE + kept;
  }

  INLINED void write_out() const {
    const u64 start = shared().start + held.before_warp;
#pragma unroll 1
    for (unsigned i = 0; i < given.output_count; i++) {
      const packed_output &output = given.outputs[i];
      const unsigned count = room_of(output, start);
      with_size(output.size, [&](auto element) {
        const auto *from = packed<decltype(element)>(output);
#pragma unroll 4
        for (unsigned k = lane_index(); k < count; k += 32)
          (static_cast<decltype(element) *>(output.address) + start)[k] = from[k];
      });
    }
    __syncwarp();
  }
};

template <bool MAY_BE_CUT, class E> INLINED void select(const sweep_task &task, E &evaluator) {
  Selection<E::RUNS, SCAN_WARPS> form(task, agreed<MAY_BE_CUT>(task.scan, evaluator.head), evaluator.own_memory);
  sweep(evaluator, form);
}

} // namespace gpuprim::fused

#endif
