// The reductions, the scan or the selection of an expression with one line, as a visitor (../expression/tile.cuh).
//
// A warp takes a span of the line: two rows of 32 runs. The bits of a place are, from the lowest,
//
//   element of a run | lane | row | span
//
// Spans leave their totals in shared memory, and there are at most 32. So any warp can join them in the pairwise order,
// with a lane for each, and nothing is carried from one tile to the next.
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_SWEEP_CUH
#define GPUPRIM_KERNELS_CUDA_SMALL_SWEEP_CUH

#include "kernels/cuda/expression/access.cuh"
#include "kernels/cuda/expression/fold/operators.cuh"
#include "kernels/cuda/expression/map.h"
#include "kernels/cuda/scan/tile.cuh"

namespace gpuprim::fused {

class SmallSweep {
  static constexpr int ROWS = MAP_RUNS, N = ROWS * RUN;
  static_assert(ROWS == 2 && 32 * N == SPAN_ELEMENTS && MOST_SPANS == 32);

  const small_map &map;
  u64 *const totals; // MOST_SPANS for each reduction
  const unsigned length;
  unsigned span = 0, present = 0; // a bit for each of the thread's elements that exists, and is kept
  unsigned ranks[ROWS] = {};      // how many are kept before each of its runs

public:
  INLINED SmallSweep(const small_map &map, char *memory, unsigned length)
      : map(map), totals(reinterpret_cast<u64 *>(memory)), length(length) {}

  // Returns whether the part has such a tile for this warp.
  INLINED bool deal(int part, unsigned number, Tile<ROWS> &tile) {
    const bool of_line = part == PART_LINES;
    span = number * (map.threads / 32) + threadIdx.x / 32;
    present = 0;
    UNROLLED_FOR(r, ROWS) {
      const unsigned place = ((span * ROWS + r) * 32 + lane_index()) * RUN;
      tile.line[r] = 0, tile.place[r] = place;
      tile.count[r] = of_line ? !place : run_count(int(length - place));
      present |= ((1U << tile.count[r]) - 1) << RUN * r;
    }
    return of_line ? !span : number * map.threads * N < length;
  }

  // For all threads, after the tiles of a part.
  INLINED void end(int part) const {
    if (part == PART_LINES)
      return;
    meet();
    if (!map.sweep.count_size || threadIdx.x >= 32)
      return;
    const unsigned kept = kept_before(spans());
    if (!threadIdx.x)
      with_size(map.sweep.count_size,
                [&](auto count) { *global_at<decltype(count)>(origin(map.sweep.count_place)) = kept; });
  }

  INLINED void give(Fold fold, Words<N> &values) {
    if (fold.code == GPUPRIM_STEP_KEEP)
      keep(values);
    else if (fold.code == GPUPRIM_STEP_SELECT)
      select(fold, values);
    else if (fold.code == GPUPRIM_STEP_SCAN)
      choose(fold, [&](auto op) { scan(op, fold.exclusive, values); });
    else
      choose(fold, [&](auto op) { reduce(op, fold.place, values); });
  }

  INLINED void take(Fold fold, Words<N> &values) const {
    u64 word = totals[fold.place * MOST_SPANS + lane_index()];
    choose(fold, [&](auto op) {
      word = word_of(join_lanes(op, lane_index() < spans() ? low_bits<decltype(op.identity())>(word) : op.identity()));
    });
    word = length ? word : map.sweep.of_nothing;
    word = fold.from == GPUPRIM_F64 || fold.from == GPUPRIM_I64 || fold.from == GPUPRIM_U64 ? word
                                                                                            : u32(word) * 0x100000001;
    UNROLLED_FOR(k, N) values.set(k, word);
  }

private:
  INLINED unsigned spans() const { return (length + SPAN_ELEMENTS - 1) / SPAN_ELEMENTS; }
  INLINED void meet() const { __barrier_sync_count(1, map.threads); }
  INLINED u64 origin(int place) const {
    return *Operands{map.job.words, map.job.head.kept, map.job.head.rank}.record(place);
  }

  INLINED void publish(int number, u64 total) const {
    if (!lane_index() && span < MOST_SPANS)
      totals[number * MOST_SPANS + span] = total;
  }

  template <class Visit> static INLINED void choose(Fold fold, Visit visit) {
    const bool ignores_sign = fold.from < GPUPRIM_U8 && fold.op != GPUPRIM_MIN && fold.op != GPUPRIM_MAX;
    switch ((fold.from + (ignores_sign ? GPUPRIM_U8 - GPUPRIM_I8 : 0)) * 8 + fold.op) {
#define OPERATOR_CASE(op, type)                                                                                        \
  case GPUPRIM_##type * 8 + GPUPRIM_##op:                                                                              \
    return visit(op<type>());
      FOLD_OPERATORS(OPERATOR_CASE)
#undef OPERATOR_CASE
    }
  }

  template <class Op, class T> static INLINED T join_lanes(Op op, T total) {
#pragma unroll 1
    for (unsigned bit = 1; bit < 32; bit *= 2)
      total = op.combine(total, from_lane_xor(total, bit));
    return total;
  }

  template <class Op> INLINED void reduce(Op op, int number, const Words<N> &values) const {
    using T = typename Op::T;
    T rows[ROWS];
    UNROLLED_FOR(r, ROWS) {
      const auto x = [&](int k) { return present >> (RUN * r + k) & 1 ? values.get<T>(RUN * r + k) : op.identity(); };
      rows[r] = op.combine(op.combine(x(0), x(1)), op.combine(x(2), x(3)));
    }
    // Neighbouring lanes trade a row, so that each goes on with one. The rows meet last, at the lowest bit.
    const bool odd = lane_index() & 1;
    T total = op.combine(odd ? rows[1] : rows[0], from_lane_xor(odd ? rows[0] : rows[1], 1));
#pragma unroll 1
    for (unsigned bit = 2; bit <= 32; bit *= 2)
      total = op.combine(total, from_lane_xor(total, bit % 31));
    publish(number, word_of(total));
  }

  template <class Op> INLINED void scan(Op op, bool exclusive, Words<N> &values) const {
    using T = typename Op::T;
    T x[ROWS][RUN], rows[ROWS];
    const auto prepend = [&](T sibling, int r) { UNROLLED_FOR(k, RUN) x[r][k] = op.combine(sibling, x[r][k]); };
    UNROLLED_FOR(r, ROWS) {
      const auto in = [&](int k) { return values.get<T>(RUN * r + k); };
      const T two = op.combine(in(0), in(1)), three = op.combine(two, in(2));
      rows[r] = op.combine(two, op.combine(in(2), in(3)));
      const T sums[] = {op.identity(), in(0), two, three, rows[r]};
      UNROLLED_FOR(k, RUN) x[r][k] = exclusive ? sums[k] : sums[k + 1];
    }
#pragma unroll 1
    for (unsigned bit = 1; bit < 32; bit *= 2)
      UNROLLED_FOR(r, ROWS) {
        const T sibling = from_lane_xor(rows[r], bit);
        prepend(lane_index() & bit ? sibling : op.identity(), r);
        rows[r] = op.combine(rows[r], sibling);
      }
    prepend(rows[0], 1);
    publish(0, word_of(op.combine(rows[0], rows[1])));
    meet();
    T total = low_bits<T>(totals[lane_index()]);
#pragma unroll 1
    for (unsigned bit = 1; bit <= span % MOST_SPANS; bit *= 2) {
      if (span & bit) {
        const T sibling = from_lane(total, (span ^ bit) % MOST_SPANS);
        UNROLLED_FOR(r, ROWS) prepend(sibling, r);
      }
      total = op.combine(total, from_lane_xor(total, bit));
    }
    if (exclusive && !span && !lane_index())
      x[0][0] = low_bits<T>(map.sweep.of_nothing);
    UNROLLED_FOR(k, N) values.set(k, x[k / RUN][k % RUN]);
  }

  INLINED unsigned kept_before(unsigned end) const {
    return join_lanes(SUM<U32>(), lane_index() < end ? u32(totals[lane_index()]) : 0);
  }

  INLINED void keep(const Words<N> &flags) {
    UNROLLED_FOR(k, N) present &= flags.word[k] ? ~0U : ~(1U << k);
    const unsigned own = __popc(present % (1 << RUN)) | __popc(present >> RUN) << 16;
    const unsigned through = warp_running_sum(own);
    const unsigned rows = from_lane(through, 31);
    publish(0, u16(rows) + (rows >> 16));
    meet();
    const unsigned before = kept_before(span);
    ranks[0] = before + u16(through - own);
    ranks[1] = before + u16(rows) + ((through - own) >> 16);
  }

  INLINED void select(Fold fold, Words<N> &values) const {
    if (fold.type == GPUPRIM_F16 || fold.type == GPUPRIM_BF16)
      UNROLLED_FOR(k, N) {
        const f32 x = values.get<f32>(k);
        values.word[k] = fold.type == GPUPRIM_F16 ? F16::store(x) : BF16::store(x);
      }
    with_size(map.sweep.sizes[fold.place - map.sweep.first_output], [&](auto element) {
      using Element = decltype(element);
      Element *const out = global_at<Element>(origin(fold.place));
      UNROLLED_FOR(r, ROWS) {
        unsigned rank = ranks[r];
#pragma unroll
        for (int k = RUN * r; k < RUN * (r + 1); k++)
          if (present >> k & 1)
            out[rank++] = Element(sizeof element == 8 ? values.get<u64>(k) : values.word[k]);
      }
    });
  }
};

} // namespace gpuprim::fused

#endif
