// Reductions and rows. The pairwise order is that of a full binary tree over a line that is padded with the identity,
// so any stretch of 2^k places from a multiple of 2^k can be folded by itself. The bits of a place are, from the
// lowest,
//
//   element of a run | lane | run | step | team | piece
//   registers          shuffles     stack  shared  the board: of each group of blocks, the last to come goes on
//
// All that a thread holds belongs to one line. For rows, the lanes of a team are neighbours in memory. For columns a
// team is one thread, and its neighbours have the next lines; where four of them can, they load runs across their
// lines, and trade the values as they fold them. Teams meet only at the end of a round, and no block waits
// for another.
//
// If one step covers the lines, the expression runs once, and each reduction comes back to values that never left the
// chip. Otherwise each round reads the lines again, and a last run makes the line stores.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_KERNEL_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_KERNEL_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/access.cuh"
#include "kernels/cuda/expression/fold/operators.cuh"
#endif

namespace gpuprim::fused {

template <class E, class Reductions> class Folder {
  static constexpr int RUNS = E::RUNS, N = E::N;
  static constexpr unsigned WARP = ~0U;

  const fold_task &task;
  const fold_layout &layout = task.layout;
  const Reductions reductions = {task};
  E &evaluator;
  u64 *const results; // by the reductions' numbers
  u64 *const stack;   // for each, the total of 2^level steps wherever `step` has that bit

  const unsigned seat = reductions.transposes() ? turned_seat() : threadIdx.x >> lane_bits(); // by team, then line
  const unsigned team = seat / layout.width; // some threads are past the last
  Tile<RUNS> tile;
  unsigned step = 0, turn = 0;

  INLINED unsigned lane_bits() const { return reductions.lane_bits(); }
  INLINED unsigned lane() const { return threadIdx.x & ((1U << lane_bits()) - 1); }
  INLINED unsigned slot() const { return seat - team * layout.width; }
  INLINED bool has_team() const { return !(team >> layout.team_bits); }
  INLINED bool leads() const { return !team && !lane(); }
  INLINED bool is_whole() const { return reductions.parts() >> PART_WHOLE; }

  // Neighbouring threads then load neighbouring runs.
  INLINED unsigned turned_seat() const {
    const unsigned apart = 1U << layout.turn_shift, thread = threadIdx.x;
    return (thread & ~(RUN * apart - 1)) + (thread & (apart - 1)) * RUN + (thread >> layout.turn_shift) % RUN;
  }

  template <class T> static INLINED T from_partner(T x, unsigned bit) { return __shfl_xor_sync(WARP, x, bit); }

  // Of SIZE values from `first` on, or of the least power of two that holds `count`.
  template <int SIZE, class Op, class Get> static INLINED auto tree(Op op, unsigned count, int first, Get get) {
    if constexpr (SIZE == 1) {
      return get(first);
    } else {
      const auto left = tree<SIZE / 2>(op, count, first, get);
      return count <= SIZE / 2 ? left : op.combine(left, tree<SIZE / 2>(op, count, first + SIZE / 2, get));
    }
  }

  template <class Op, class T, int COUNT> static INLINED T tree(Op op, const T (&x)[COUNT]) {
    return tree<COUNT>(op, COUNT, 0, [&](int k) { return x[k]; });
  }

  // Thread k of four has place k of four lines, and ends with the total of line k.
  template <class Op, class T> INLINED T transposed_total(Op op, const T (&x)[RUN]) const {
    const auto trade = [&](T low, T high, unsigned bit) {
      return op.combine(seat & bit ? high : low, from_partner(seat & bit ? low : high, bit << layout.turn_shift));
    };
    const T low = trade(x[0], x[1], 1), high = trade(x[2], x[3], 1);
    return trade(low, high, 2);
  }

  template <class Op, class T, int COUNT> INLINED void join_lanes(Op op, T (&x)[COUNT]) const {
    const auto join = [&](unsigned bit) { UNROLLED_FOR(k, COUNT) x[k] = op.combine(x[k], from_partner(x[k], bit)); };
    if constexpr (E::is_compiled) {
      UNROLLED_FOR(level, int(Reductions::LANE_BITS)) join(1U << level);
    } else {
#pragma unroll 1
      for (unsigned bit = 1; bit < 1U << lane_bits(); bit *= 2)
        join(bit);
    }
  }

  // The total of the team's span, in all its lanes.
  template <class Op> INLINED typename Op::T span_total(Op op, const Words<N> &values) const {
    using T = typename Op::T;
    T x[RUNS][RUN], of_runs[RUNS];
    UNROLLED_FOR(k, N) x[k / RUN][k % RUN] = values.template get<T>(k);
    if (tile.count[RUNS - 1] < RUN)
      UNROLLED_FOR(k, N) x[k / RUN][k % RUN] = k % RUN < tile.count[k / RUN] ? x[k / RUN][k % RUN] : op.identity();
    if (reductions.transposes()) {
      UNROLLED_FOR(r, RUNS) of_runs[r] = transposed_total(op, x[r]);
      return tree(op, of_runs);
    }
    UNROLLED_FOR(r, RUNS) of_runs[r] = tree(op, x[r]);
    if constexpr (Op::shows_order) {
      join_lanes(op, of_runs);
      return tree(op, of_runs);
    } else {
      T all[] = {tree(op, of_runs)};
      join_lanes(op, all);
      return all[0];
    }
  }

  template <class Op> INLINED void add_span(int number, Op op, typename Op::T total) {
    using T = typename Op::T;
    u64 *level = stack + number * reductions.levels();
    if constexpr (Op::shows_order && Reductions::SHALLOW) {
      UNROLLED_FOR(k, FOLD_SHALLOW_LEVELS) { // the levels below the one that keeps the total are free again
        const T held = low_bits<T>(level[k]);
        level[k] = word_of(~step & ((1U << k) - 1) ? held : total);
        total = op.combine(held, total);
      }
    } else if constexpr (Op::shows_order) {
#pragma unroll 1
      for (unsigned bits = step; bits & 1; bits /= 2)
        total = op.combine(low_bits<T>(*level++), total);
      *level = word_of(total);
    } else {
      results[number] = word_of(step ? op.combine(low_bits<T>(results[number]), total) : total);
    }
  }

  template <class Op> INLINED typename Op::T chunk_total(int number, Op op) const {
    using T = typename Op::T;
    if (!op.shows_order)
      return low_bits<T>(results[number]);
    const u64 *levels = stack + number * reductions.levels();
    if constexpr (Reductions::SHALLOW) {
      T total = op.identity();
      UNROLLED_FOR(k, FOLD_SHALLOW_LEVELS) total = step >> k & 1 ? op.combine(low_bits<T>(levels[k]), total) : total;
      return total;
    }
    T total = low_bits<T>(levels[__ffs(step) - 1]);
#pragma unroll 1
    for (unsigned bits = step; bits &= bits - 1;)
      total = op.combine(low_bits<T>(levels[__ffs(bits) - 1]), total);
    return total;
  }

  // For the whole block. Turns use the two halves of the memory, so one barrier is enough.
  template <class Op, class T> INLINED T join_teams(Op op, T total) {
    constexpr unsigned RADIX = 1 << FOLD_TEAMS_BITS;
#pragma unroll 1
    for (unsigned level = 0; level < layout.team_bits; level += FOLD_TEAMS_BITS) {
      u64 *totals = reinterpret_cast<u64 *>(evaluator.own_memory) + (turn ^= blockDim.x >> lane_bits());
      if (!lane())
        totals[seat] = word_of(total);
      __syncthreads();
      totals += (team & ((1U << layout.team_bits) - 1) & ~((RADIX - 1) << level)) * layout.width + slot();
      total = tree<RADIX>(op, 1U << (layout.team_bits - level), 0,
                          [&](int k) { return low_bits<T>(totals[(k << level) * layout.width]); });
    }
    return total;
  }

  // For the whole block. Returns whether it has the results of whole lines now.
  INLINED bool join_pieces(u64 batch, unsigned piece) {
    constexpr int RADIX = 1 << FOLD_BOARD_BITS;
    const unsigned group_bits = layout.team_bits + lane_bits() + FOLD_BOARD_BITS, count = task.program.count;
    unsigned *counters = task.counters;
    u64 *board = task.totals;
    for (unsigned pieces = layout.pieces; pieces > 1;) {
      const unsigned groups = ((pieces - 1) >> group_bits) + 1, group = piece >> group_bits;
      const unsigned members = min(pieces - (group << group_bits), 1U << group_bits);
      const auto total_of = [&](int number, unsigned which) {
        return board + ((batch * count + number) * pieces + which) * layout.width + slot();
      };
      if (leads())
        reductions.each(1, [&](int number, auto) { *total_of(number, piece) = results[number]; });
      __syncthreads();
      bool is_last = false;
      if (!threadIdx.x) {
        __threadfence();
        is_last = atomicInc(counters + batch * groups + group, members - 1) == members - 1;
        if (is_last)
          __threadfence();
      }
      if (!__syncthreads_or(is_last))
        return false;
      const unsigned first = ((team << lane_bits()) + lane()) * RADIX;
      reductions.each(1, [&](int number, auto op) {
        using T = typename decltype(op)::T;
        const u64 *from = total_of(number, (group << group_bits) + first);
        const T nothing = op.identity();
        T x[RADIX];
        UNROLLED_FOR(k, RADIX) x[k] = first + k < members ? low_bits<T>(__ldcg(from + k * layout.width)) : nothing;
        T total[] = {tree<RADIX>(op, members, 0, [&](int k) { return x[k]; })};
        join_lanes(op, total);
        results[number] = word_of(join_teams(op, total[0]));
      });
      counters += layout.batches * groups;
      board += layout.batches * count * pieces * layout.width;
      pieces = groups, piece = group;
    }
    return true;
  }

  // The length is read once, since barriers depend on it.
  INLINED Extent shared_extent() const {
    __shared__ Extent extent;
    if (!evaluator.head.length)
      return {evaluator.head.lines, evaluator.head.line_length};
    if (!threadIdx.x)
      extent = extent_of(evaluator.head);
    __syncthreads();
    return extent;
  }

  // Every run starts `gap` places after the one before. `left` places are there from the first on, and `lines_left`
  // says how many elements a run across lines has.
  INLINED void set_tile(u64 line, u64 place, int gap, int left, int lines_left) {
    UNROLLED_FOR(r, RUNS) {
      tile.line[r] = line, tile.place[r] = place + r * gap;
      tile.count[r] = tile.across ? (left > r * gap ? lines_left : 0) : run_count(left - r * gap);
    }
  }

  // A thread's share of a piece.
  struct Share {
    u64 batch, line, first;
    unsigned piece;
    int places, lines_left; // as set_tile takes them
  };

  INLINED unsigned span() const { return N << lane_bits(); }
  INLINED unsigned turned() const { return reductions.transposes() ? seat % RUN : 0; }

  INLINED Share share_of(Extent extent, u64 batch, unsigned piece) const {
    const u64 line = batch * layout.width + slot();
    const unsigned chunk = span() << (is_whole() ? 0 : layout.step_bits), within = lane() * RUN + turned();
    const u64 first = is_whole() ? team * chunk + within : ((u64(piece) << layout.team_bits) + team) * chunk + within;
    const int lines_left = has_team() ? run_count(line - turned(), extent.lines) : 0;
    const u64 rest = lines_left && first < extent.line_length ? extent.line_length - first : 0;
    return {batch, line, first, piece, int(is_whole() || rest < chunk ? rest : chunk), lines_left};
  }

  // Returns whether the warp goes on with later parts.
  INLINED bool run_part(int part, Extent extent, const Share &share) {
    const bool once = part >= PART_LINES;
    if (part == PART_LINES && !__any_sync(WARP, leads()))
      return false;
    step = 0;
    tile.across = reductions.transposes() && !once;
    tile.spacings = part == PART_LINES ? ~0ULL / ((1 << SPACING_BITS) - 1) * SPACING_SAME : reductions.spacings();
#pragma unroll 1
    do {
      if (part == PART_LINES)
        set_tile(share.line, 0, RUN, leads() && share.line < extent.lines, 0);
      else
        set_tile(share.line - turned(), share.first + step * span(), RUN << lane_bits(),
                 share.places - int(step * span()), share.lines_left);
      evaluator.run(part, tile, *this);
    } while (++step, !once && __any_sync(WARP, int(step * span()) < share.places));
    if (once)
      return false;
    reductions.each(part + 1, [&](int number, auto op) {
      const u64 total = word_of(join_teams(op, chunk_total(number, op)));
      results[number] = extent.line_length ? total : task.of_nothing[number];
    });
    return part != PART_ROUND || join_pieces(share.batch, share.piece);
  }

  template <int PART = 0> INLINED void run_parts(Extent extent, const Share &share) {
    if constexpr (!E::is_compiled) {
#pragma unroll 1
      for (unsigned parts = reductions.parts(); parts && run_part(__ffs(parts) - 1, extent, share);)
        parts &= parts - 1;
    } else if constexpr (PART < PARTS) {
      if constexpr (Reductions::PART_BITS >> PART & 1)
        if (!run_part(PART, extent, share))
          return;
      run_parts<PART + 1>(extent, share);
    }
  }

public:
  INLINED Folder(const fold_task &task, E &evaluator, u64 *results, u64 *stack)
      : task(task), evaluator(evaluator), results(results), stack(stack) {}

  template <class F> INLINED void give(F fold, Words<N> &values) {
    u64 word = 0;
    reductions.with(fold, [&](auto op) {
      const auto total = span_total(op, values);
      if (!is_whole())
        add_span(fold.place, op, total);
      word = word_of(total);
    });
    if (is_whole()) {
      const auto op = reductions.operator_of(fold);
      spread(fold, word_of(join_teams(op, low_bits<typename decltype(op)::T>(word))), values);
    }
  }

  template <class F> INLINED void take(F fold, Words<N> &values) { spread(fold, results[fold.place], values); }

  template <class F> static INLINED void spread(F fold, u64 word, Words<N> &values) {
    if (fold.from == GPUPRIM_F64 || fold.from == GPUPRIM_I64 || fold.from == GPUPRIM_U64)
      UNROLLED_FOR(k, N) values.set(k, word);
    else
      UNROLLED_FOR(k, N) values.set(k, u32(word));
  }

  INLINED void run() {
    const Extent extent = shared_extent();
    if (task.failure && !extent.line_length && extent.lines && !blockIdx.x && !threadIdx.x)
      *task.failure = task.failure_code;
    const bool split = !is_whole() && layout.pieces > 1;
    for (u64 item = blockIdx.x; item < layout.batches * layout.pieces; item += gridDim.x) {
      const unsigned piece = split ? unsigned(quotient(item, task.by_batches)) : 0;
      const u64 batch = item - piece * layout.batches;
      // Blocks may have read different lengths, so each still comes to its meeting.
      if (!split && batch * layout.width >= extent.lines)
        break;
      run_parts(extent, share_of(extent, batch, piece));
    }
  }
};

// The arrays stand apart, since an index that is known only at run time sends a whole object to local memory.
template <class Reductions, class E> INLINED void fold_lines(const fold_task &task, E &evaluator) {
  u64 results[Reductions::MOST], stack[Reductions::STACK_WORDS];
  UNROLLED_FOR(k, Reductions::SHALLOW ? Reductions::STACK_WORDS : 0) stack[k] = 0;
  Folder<E, Reductions>(task, evaluator, results, stack).run();
}

} // namespace gpuprim::fused

#endif
