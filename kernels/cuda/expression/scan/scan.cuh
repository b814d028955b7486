// The form scan, in the order of kernels/cuda/scan/pairwise.cuh.
//
// A compiled one is the plain kernel with an evaluator as its mover. The steps before the scan load a tile, and those
// after it store the tile, so only the scan's own values are held while the totals travel. The interpreter has room for
// all values, so it runs the steps at one go, and scans when it comes to that (kernels.cu).
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_SCAN_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_SCAN_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/scan/sweep.cuh"
#endif

namespace gpuprim::fused {

// Makes run r of the slots from `slot` on, along their line.
template <class Box, int RUNS>
INLINED void place_along(const scan_layout &layout, const Box &box, unsigned slot, Tile<RUNS> &tile, int r) {
  const int place = slot & box.place_mask();
  tile.place[r] = (u64(box.index) << box.span_bits) + place;
  tile.count[r] = box.find_line(layout, slot, tile.line[r]) ? run_count(box.places - place) : 0;
}

// Makes run r of the elements from `index` on, counted in the order of memory. Returns the slot of the first.
template <class Box, int RUNS>
INLINED unsigned place_across(const scan_layout &layout, const Box &box, unsigned index, Tile<RUNS> &tile, int r) {
  const int row = index >> layout.column_bits, column = index - (row << layout.column_bits);
  const int group = row >> box.span_bits, place = row & box.place_mask();
  const unsigned slot = (group << layout.column_bits | column) << box.span_bits | place;
  const bool exists = box.find_line(layout, slot, tile.line[r]) && place < box.places;
  tile.across = true;
  tile.place[r] = (u64(box.index) << box.span_bits) + place;
  tile.count[r] = exists ? min(box.columns - column, int(RUN)) : 0;
  return slot;
}

template <bool LINES, bool COLUMNS> struct Walk : Plain { static constexpr bool lines = LINES, staged = COLUMNS; };

// Unless they pass through shared memory, a part's vectors are runs.
template <class Type, template <class> class Op, bool LINES, bool COLUMNS>
struct ScanOfRuns : Scan<Type, Type, Op, Walk<LINES, COLUMNS>> {
  static constexpr int RUNS = LIGHT_ROWS * VECTOR_BYTES / RUN / sizeof(typename Type::Value); // of a thread
  static constexpr int ROWS = COLUMNS ? int(LIGHT_ROWS) : RUNS, N = RUNS * RUN / ROWS;
};

template <class Action> struct OnScan {
  Action action;
  template <class F, int N> INLINED void give(F, Words<N> &values) { action(values); }
  template <class F, int N> INLINED void take(F, Words<N> &values) { action(values); }
};

// A mover of plain.cuh. It takes E::RUNS of a thread's runs at a time, in a loop that is unrolled UNROLL times.
template <class S, class E, int UNROLL, u64 SPACINGS> struct Evaluating {
  using T = typename S::T;
  const scan_task &task;
  E &evaluator;

  INLINED void load(Part<S> &part) const {
    run(PART_ROUND, part, [&](Words<E::N> &values, const unsigned(&slots)[E::RUNS]) {
      if constexpr (S::staged) {
        UNROLLED_FOR(k, E::N) item(part, slots, k) = values.template get<T>(k);
      } else {
        advance(part.value);
        UNROLLED_FOR(k, E::N) part.value[S::ROWS - E::RUNS + k / RUN][k % RUN] = values.template get<T>(k);
      }
    });
    if constexpr (S::staged) {
      __syncthreads();
      of_block<StagedTile>().give(part);
    }
  }

  INLINED void store(Part<S> &part) const {
    if constexpr (S::staged) {
      of_block<StagedTile>().take(part);
      __syncthreads();
    }
    run(PART_ROUND + 1, part, [&](Words<E::N> &values, const unsigned(&slots)[E::RUNS]) {
      if constexpr (S::staged) {
        UNROLLED_FOR(k, E::N) values.set(k, item(part, slots, k));
      } else {
        UNROLLED_FOR(k, E::N) values.set(k, part.value[k / RUN][k % RUN]);
        advance(part.value);
      }
    });
  }

private:
  template <class Action> INLINED void run(int which, const Part<S> &part, Action action) const {
#pragma unroll(UNROLL)
    for (int first = 0; first < S::RUNS; first += E::RUNS) {
      Tile<E::RUNS> tile;
      tile.spacings = SPACINGS;
      unsigned slots[E::RUNS] = {};
      UNROLLED_FOR(r, E::RUNS) {
        if constexpr (S::staged)
          slots[r] = place_across(task.layout, part.tile, ((first + r) * SCAN_THREADS + threadIdx.x) * RUN, tile, r);
        else
          place_along(task.layout, part.tile, part.slot(first + r), tile, r);
      }
      const auto on_values = [&](Words<E::N> &values) { action(values, slots); };
      evaluator.run(which, tile, OnScan<decltype(on_values)>{on_values});
    }
  }

  // The rows move up, since registers cannot be indexed by a loop's counter.
  static INLINED void advance(T (&rows)[S::ROWS][S::N]) {
    UNROLLED_FOR(k, S::RUNS * RUN - E::N) rows[k / RUN][k % RUN] = rows[E::RUNS + k / RUN][k % RUN];
  }

  static INLINED T &item(const Part<S> &part, const unsigned (&slots)[E::RUNS], int k) {
    return of_block<StagedTile>().at<T>(
        StagedTile::byte_of(slots[k / RUN] | k % RUN << part.tile.span_bits, sizeof(T)));
  }
};

template <class S, bool MAY_BE_CUT, int UNROLL, u64 SPACINGS, class E>
INLINED void scan(const sweep_task &given, E &evaluator) {
  const scan_task &task = agreed<MAY_BE_CUT>(given.scan, evaluator.head);
  scan_tiles<S>(task, Evaluating<S, E, UNROLL, SPACINGS>{task, evaluator});
}

} // namespace gpuprim::fused

#endif
