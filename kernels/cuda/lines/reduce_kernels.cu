// Reductions of the lines of one array. The pairwise order is a full binary tree over a padded line, so any aligned
// stretch of 2^k places can be folded by itself. The bits of a place are, from the lowest,
//
//   along    element of a vector | lane | run | step | team | piece      a team is a warp
//   across   row                              | step | team | piece      a team is a thread; the next has the next line
//
// Along short lines, the bits of lanes and runs that are left over number the lines. The totals of the pieces are the
// lines of another launch.
#include "kernels/cuda/lines/folders.cuh"

namespace gpuprim::lined {
namespace {

constexpr int RUNS = 1 << LINE_RUN_BITS, ROWS = 1 << LINE_ROW_BITS, WARPS = 1 << LINE_WARP_BITS;

struct Offsets {
  long long in, out;
};

INLINED Offsets offsets_of(const reduce_task &task, unsigned line) {
  const struct lines &all = task.lines;
  const unsigned outer = quotient(line, task.by_inner), inner = line - outer * unsigned(all.inner.extent);
  return {outer * all.outer.in + inner * all.inner.in, outer * all.outer.out + inner * all.inner.out};
}

template <class F>
INLINED void finish(const reduce_task &task, unsigned line, unsigned piece, u64 start, typename F::T total) {
  const Offsets offsets = offsets_of(task, line);
  F::finish(task, total, offsets.out + piece * task.lines.along.out, start, offsets.in);
}

INLINED u64 length_of(const reduce_task &task) { return task.length ? *task.length : task.lines.along.extent; }

template <class F> class Along {
  using T = typename F::T;
  using Stored = typename F::Stored;
  static constexpr int N = LINE_VECTOR_ELEMENTS(sizeof(Stored)), SPAN = 32 * RUNS * N;

  const reduce_task &task;
  const unsigned lane = lane_index(), slot_bits = task.lane_bits + task.run_bits;
  const Stored *at[RUNS];
  int left[RUNS]; // of its line's elements, from each run on

  // Valid in the first lane of each group.
  static INLINED T join_lanes(T x, unsigned from_bits, unsigned to_bits) {
#pragma unroll 1
    for (unsigned bit = 1U << from_bits; bit < 1U << to_bits; bit *= 2)
      x = F::combine(x, from_lane_xor(x, bit));
    return x;
  }

  // Two lanes that have two runs each end with the total of one each.
  INLINED T trade(T low, T high, unsigned bit) const {
    const T got = from_lane_xor(lane & bit ? T(low) : T(high), bit);
    return F::combine(lane & bit ? T(got) : T(low), lane & bit ? T(high) : T(got));
  }

  INLINED void load(Vector<Stored, N> (&vectors)[RUNS]) const {
    if (task.aligned) {
      UNROLLED_FOR(r, RUNS) vectors[r] = View<Stored, N, false>(at[r]).template load<true>(0, left[r]);
    } else if (task.side_by_side) {
      UNROLLED_FOR(r, RUNS) vectors[r] = View<Stored, N, false>(at[r]).template load<false>(0, left[r]);
    } else {
      Stored x[RUNS][N];
      UNROLLED_FOR(r, RUNS) UNROLLED_FOR(k, N) x[r][k] = 0;
      UNROLLED_FOR(k, N) {
        if (k && k % 2 == 0 && task.lines.along.extent <= u64(k))
          break;
        UNROLLED_FOR(r, RUNS) x[r][k] = k < left[r] ? at[r][k * task.lines.along.in] : 0;
      }
      UNROLLED_FOR(r, RUNS) vectors[r] = Vector<Stored, N>::of(x[r]);
    }
  }

  // Leaves 4, 2 or 1 totals in x, as a line has 1, 2 or more lanes.
  INLINED void fold_span(unsigned first, T (&x)[RUNS]) const {
    Vector<Stored, N> vectors[RUNS];
    load(vectors);
    UNROLLED_FOR(r, RUNS) {
      typename F::Value values[N];
      UNROLLED_FOR(k, N) values[k] = F::lift(vectors[r][k], task.coding);
      if (left[r] < N)
        UNROLLED_FOR(k, N) values[k] = k < left[r] ? values[k] : F::nothing();
      const unsigned place = first + place_of(r);
      x[r] = tree<F, N>(0, [&](int k) { return F::at(values[k], place + k); });
    }
    if (task.lane_bits)
      x[0] = trade(x[0], x[1], 1), x[1] = trade(x[2], x[3], 1);
    if (task.lane_bits > 1)
      x[0] = join_lanes(join_lanes(trade(x[0], x[1], 2), LINE_RUN_BITS, task.lane_bits), 0, task.run_bits);
  }

  INLINED unsigned place_of(int run) const { return ((run * 32 + lane) & ((1U << slot_bits) - 1)) * N; }

public:
  INLINED explicit Along(const reduce_task &task) : task(task) {}

  INLINED void run() {
    __shared__ T of_warps[WARPS];
    const unsigned warp = warp_index(), team = warp & ((1U << task.team_bits) - 1);
    const unsigned group = task.pieces > 1 ? blockIdx.x / task.pieces : blockIdx.x,
                   piece = blockIdx.x - group * task.pieces;
    const unsigned first_line = (group * WARPS + warp) >> task.team_bits << (LANE_BITS + LINE_RUN_BITS - slot_bits);
    const unsigned chunk = SPAN << task.step_bits, first = team * chunk;
    const u64 start = u64(piece) * chunk << task.team_bits;
    const int count = count_from(start + first, length_of(task), chunk);
    const Stored *origin = static_cast<const Stored *>(task.lines.in) + i64(start + first) * task.lines.along.in;
    UNROLLED_FOR(r, RUNS) {
      const unsigned line = first_line + ((r * 32 + lane) >> slot_bits);
      at[r] = origin + (offsets_of(task, line).in + place_of(r) * task.lines.along.in);
      left[r] = line < task.line_count ? count - int(place_of(r)) : 0;
    }

    T x[RUNS], of_step = F::at(F::nothing(), 0); // lane k keeps that of step k
    int step = 0;
#pragma unroll 1
    do {
      fold_span(first + step * SPAN, x);
      if (!task.step_bits)
        break;
      const T total = from_lane(x[0], 0);
      of_step = int(lane) == step ? T(total) : T(of_step);
      UNROLLED_FOR(r, RUNS) at[r] += SPAN * task.lines.along.in, left[r] -= SPAN;
    } while (++step * SPAN < count);
    if (task.step_bits)
      x[0] = join_lanes(of_step, 0, task.step_bits);
    if (task.team_bits) {
      if (!lane)
        of_warps[warp] = x[0];
      __syncthreads();
      if (team)
        return;
      x[0] = join_lanes(of_warps[(warp + lane) % WARPS], 0, task.team_bits);
    }

    const unsigned traded = 1U << min(task.lane_bits, unsigned(LINE_RUN_BITS));
#pragma unroll 1
    for (unsigned run = lane & (traded - 1); run < RUNS; run += traded) {
      const unsigned slot = run * 32 + (lane & -traded);
      const unsigned line = first_line + (slot >> slot_bits);
      if (!(slot & ((1U << slot_bits) - 1)) && line < task.line_count)
        finish<F>(task, line, piece, start, x[0]);
      UNROLLED_FOR(r, RUNS - 1) x[r] = x[r + 1];
    }
  }
};

// The total of a thread's steps so far: for each bit of their number, that of so many.
template <class F> class Steps {
  using T = typename F::T;
  static constexpr int LEVELS = F::shows_order ? LINE_STEP_BITS + 1 : 1;
  T levels[LEVELS];

public:
  INLINED Steps() { UNROLLED_FOR(k, LEVELS) levels[k] = F::at(F::nothing(), 0); }

  INLINED void add(unsigned step, T total) {
    if constexpr (F::shows_order) {
      UNROLLED_FOR(k, LEVELS) { // the levels below the one that keeps the total are free again
        const T held = levels[k];
        levels[k] = ~step & ((1U << k) - 1) ? held : total;
        total = F::combine(held, total);
      }
    } else {
      levels[0] = F::combine(levels[0], total);
    }
  }

  INLINED T total(unsigned steps) const {
    T all = F::shows_order ? F::at(F::nothing(), 0) : levels[0];
    if constexpr (F::shows_order)
      UNROLLED_FOR(k, LEVELS) all = steps >> k & 1 ? F::combine(levels[k], all) : all;
    return all;
  }
};

template <class F> INLINED void reduce_across(const reduce_task &task) {
  using T = typename F::T;
  using Stored = typename F::Stored;
  __shared__ T of_threads[LINE_THREADS];
  const unsigned width_bits = LINE_THREAD_BITS - task.team_bits, team = threadIdx.x >> width_bits;
  const unsigned groups = gridDim.x / task.pieces, piece = blockIdx.x / groups;
  const unsigned line = ((blockIdx.x - piece * groups) << width_bits) + (threadIdx.x - (team << width_bits));
  const unsigned chunk = ROWS << task.step_bits, first = team * chunk;
  const u64 start = u64(piece) * chunk << task.team_bits;
  const int count = line < task.line_count ? count_from(start + first, length_of(task), chunk) : 0;
  const i64 stride = task.lines.along.in;
  const Stored *at =
      static_cast<const Stored *>(task.lines.in) + offsets_of(task, line).in + i64(start + first) * stride;

  Steps<F> steps;
  int step = 0;
#pragma unroll 1
  for (int left = count; left > 0; left -= ROWS, at += ROWS * stride, step++) {
    Stored bits[ROWS];
    typename F::Value values[ROWS];
    UNROLLED_FOR(k, ROWS) bits[k] = k < left ? at[k * stride] : 0;
    UNROLLED_FOR(k, ROWS) values[k] = F::lift(bits[k], task.coding);
    if (left < ROWS)
      UNROLLED_FOR(k, ROWS) values[k] = k < left ? values[k] : F::nothing();
    steps.add(step, tree<F, ROWS>(0, [&](int k) { return F::at(values[k], first + step * ROWS + k); }));
  }
  T total = steps.total(step);
#pragma unroll 1
  for (unsigned distance = 1U << width_bits; distance < LINE_THREADS; distance *= 2) {
    const unsigned below = threadIdx.x & (2 * distance - (1U << width_bits));
    if (below == distance)
      of_threads[threadIdx.x] = total;
    __syncthreads();
    if (!below)
      total = F::combine(total, of_threads[threadIdx.x + distance]);
  }
  if (!team && line < task.line_count)
    finish<F>(task, line, piece, start, total);
}

} // namespace
} // namespace gpuprim::lined

using namespace gpuprim;
using namespace gpuprim::lined;

#define KERNELS(name, ...)                                                                                             \
  extern "C" __global__ __launch_bounds__(LINE_THREADS,                                                                \
                                          4) void along_##name(const __grid_constant__ reduce_task task) {             \
    await_earlier_kernel();                                                                                            \
    Along<__VA_ARGS__>(task).run();                                                                                    \
  }                                                                                                                    \
  extern "C" __global__ __launch_bounds__(LINE_THREADS,                                                                \
                                          4) void across_##name(const __grid_constant__ reduce_task task) {            \
    await_earlier_kernel();                                                                                            \
    reduce_across<__VA_ARGS__>(task);                                                                                  \
  }
LINE_SUMS(KERNELS)
LINE_EXTREMES(KERNELS)

#define ALONG(name, ...) reinterpret_cast<const void *>(along_##name),
#define ACROSS(name, ...) reinterpret_cast<const void *>(across_##name),
const void *const reduce_along_kernels[] = {LINE_SUMS(ALONG) LINE_EXTREMES(ALONG)};
const void *const reduce_across_kernels[] = {LINE_SUMS(ACROSS) LINE_EXTREMES(ACROSS)};
