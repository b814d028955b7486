// Reductions of the lines of one array. The pairwise order is a full binary tree over a padded line, so any aligned
// stretch of 2^k places can be folded by itself. The bits of a place are, from the lowest,
//
//   along    element of a vector | lane | run | step | team | piece      a team is a warp
//   across   row                              | step | team | piece      a team is a thread; the next has the next line
//   turned   a piece of 16                                               a thread has a stretch of one wrap
//
// Along short lines, the bits of lanes and runs that are left over number the lines. The totals of the pieces are the
// lines of another launch. A block that has whole lines can take two rounds: one for their means, and one for the
// deviations from those, which finds the lines in the cache.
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

enum Round { MEANS, RESULTS };

// Between the rounds. A block's lines start at a multiple of their number, which is a power of two.
template <class T> INLINED T &mean_of(unsigned line) {
  __shared__ T means[LINE_THREADS * RUNS];
  return means[line % (LINE_THREADS * RUNS)];
}

template <class F>
INLINED void finish(const reduce_task &task, Round round, unsigned line, unsigned piece, u64 start,
                    typename F::T total) {
  const Offsets offsets = offsets_of(task, line);
  if constexpr (F::has_centre)
    if (round == MEANS) {
      mean_of<typename F::T>(line) = total / low_bits<typename F::T>(task.centre_divisor);
      return;
    }
  F::finish(task, total, offsets.out + piece * task.lines.along.out, start, offsets.in);
}

// Turns a line's elements into the values that are folded.
template <class F> struct Lifter {
  using Value = typename F::Value;
  Value centre;

  INLINED void start(const reduce_task &task, Round round, unsigned line) {
    if constexpr (F::has_centre) {
      const unsigned outer = quotient(line, task.by_inner), inner = line - outer * unsigned(task.lines.inner.extent);
      const Value *centres = static_cast<const Value *>(task.centres);
      centre = round == MEANS || line >= task.line_count ? 0
               : task.finds_centres                      ? mean_of<Value>(line)
                                    : centres[outer * task.outer_centres + inner * task.inner_centres];
    }
  }

  INLINED Value lift(const reduce_task &task, Round round, typename F::Stored bits) const {
    const Value x = F::lift(bits, task.coding);
    if constexpr (F::has_centre)
      return round == RESULTS ? (x - centre) * (x - centre) : x;
    else
      return x;
  }
};

// Calls body(round, block). Deviations start where the launch for their means has ended, which is still in the cache.
template <class F, class Body> INLINED void each_round(const reduce_task &task, Body body) {
  if constexpr (F::has_centre) {
#pragma unroll 1
    for (int round = task.finds_centres ? MEANS : RESULTS; round <= RESULTS; round++) {
      body(Round(round), gridDim.x - 1 - blockIdx.x);
      __syncthreads();
    }
  } else {
    body(RESULTS, blockIdx.x);
  }
}

// Goes through a line that has a wrap.
template <class Stored> struct Cursor {
  const Stored *at;
  unsigned room; // the places up to the next wrap

  INLINED Cursor(const reduce_task &task, const Stored *line, unsigned place) {
    const unsigned wraps = quotient(place, task.by_wrap), within = place - wraps * unsigned(task.by_wrap.extent);
    at = line + (wraps * task.lines.wrap.in + within * task.lines.along.in);
    room = unsigned(task.by_wrap.extent) - within;
  }

  // Only the first `left` exist.
  template <int COUNT> INLINED void take(const reduce_task &task, int left, Stored (&bits)[COUNT]) {
    const unsigned extent = unsigned(task.by_wrap.extent);
    const i64 step = task.lines.along.in, jump = task.lines.wrap.in - (extent - 1) * step;
    UNROLLED_FOR(k, COUNT) {
      bits[k] = k < left ? *at : 0;
      at += room == 1 ? jump : step;
      room = room == 1 ? extent : room - 1;
    }
  }
};

INLINED u64 length_of(const reduce_task &task) { return task.length ? *task.length : task.lines.along.extent; }

template <class F, bool WRAPS> class Along {
  using T = typename F::T;
  using Stored = typename F::Stored;
  static constexpr int N = LINE_VECTOR_ELEMENTS(sizeof(Stored)), SPAN = 32 * RUNS * N;

  const reduce_task &task;
  const unsigned lane = lane_index(), slot_bits = task.lane_bits + task.run_bits;
  const Round round;
  const Stored *at[RUNS]; // with a wrap, the start of the line
  int left[RUNS];         // of its line's elements, from each run on
  Lifter<F> lifters[RUNS];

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

  // For the whole warp, whose span starts at `place`.
  INLINED void load_wrapped(unsigned place, Vector<Stored, N> (&vectors)[RUNS]) const {
    const auto cursor_of = [&](int r) { return Cursor<Stored>(task, at[r], place + place_of(r)); };
    bool is_straight = task.side_by_side;
    UNROLLED_FOR(r, RUNS) is_straight &= cursor_of(r).room >= N;
    if (__all_sync(ALL_LANES, is_straight)) {
      UNROLLED_FOR(r, RUNS) vectors[r] = View<Stored, N, false>(cursor_of(r).at).template load<false>(0, left[r]);
    } else {
      Stored x[RUNS][N];
      UNROLLED_FOR(r, RUNS) cursor_of(r).take(task, left[r], x[r]);
      UNROLLED_FOR(r, RUNS) vectors[r] = Vector<Stored, N>::of(x[r]);
    }
  }

  // Leaves 4, 2 or 1 totals in x, as a line has 1, 2 or more lanes.
  INLINED void fold_span(u64 start, unsigned first, T (&x)[RUNS]) const {
    Vector<Stored, N> vectors[RUNS];
    if constexpr (WRAPS)
      load_wrapped(unsigned(start) + first, vectors);
    else
      load(vectors);
    UNROLLED_FOR(r, RUNS) {
      typename F::Value values[N];
      UNROLLED_FOR(k, N) values[k] = lifters[r].lift(task, round, vectors[r][k]);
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
  INLINED Along(const reduce_task &task, Round round) : task(task), round(round) {}

  INLINED void run(unsigned block) {
    __shared__ T of_warps[WARPS];
    const unsigned warp = warp_index(), team = warp & ((1U << task.team_bits) - 1);
    const unsigned far = quotient(block, task.by_near), near = block - far * unsigned(task.by_near.extent);
    const unsigned group = task.lines_are_near ? near : far, piece = task.lines_are_near ? far : near;
    const unsigned first_line = (group * WARPS + warp) >> task.team_bits << (LANE_BITS + LINE_RUN_BITS - slot_bits);
    const unsigned chunk = SPAN << task.step_bits, first = team * chunk;
    const u64 start = u64(piece) * chunk << task.team_bits;
    const int count = count_from(start + first, length_of(task), chunk);
    const i64 stride = WRAPS ? 0 : task.lines.along.in;
    const Stored *origin = static_cast<const Stored *>(task.lines.in) + i64(start + first) * stride;
    UNROLLED_FOR(r, RUNS) {
      const unsigned line = first_line + ((r * 32 + lane) >> slot_bits);
      at[r] = origin + (offsets_of(task, line).in + place_of(r) * stride);
      lifters[r].start(task, round, line);
      left[r] = line < task.line_count ? count - int(place_of(r)) : 0;
    }

    T x[RUNS], of_step = F::at(F::nothing(), 0); // lane k keeps that of step k
    int step = 0;
#pragma unroll 1
    do {
      fold_span(start, first + step * SPAN, x);
      if (!task.step_bits)
        break;
      const T total = from_lane(x[0], 0);
      of_step = int(lane) == step ? T(total) : T(of_step);
      UNROLLED_FOR(r, RUNS) at[r] += SPAN * stride, left[r] -= SPAN;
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
        finish<F>(task, round, line, piece, start, x[0]);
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

template <class F, bool WRAPS> INLINED void reduce_across(const reduce_task &task, Round round, unsigned block) {
  using T = typename F::T;
  using Stored = typename F::Stored;
  __shared__ T of_threads[LINE_THREADS];
  const unsigned width_bits = LINE_THREAD_BITS - task.team_bits, team = threadIdx.x >> width_bits;
  const unsigned groups = gridDim.x / task.pieces, piece = block / groups;
  const unsigned line = ((block - piece * groups) << width_bits) + (threadIdx.x - (team << width_bits));
  const unsigned chunk = ROWS << task.step_bits, first = team * chunk;
  const u64 start = u64(piece) * chunk << task.team_bits;
  const int count = line < task.line_count ? count_from(start + first, length_of(task), chunk) : 0;
  const i64 stride = task.lines.along.in;
  const Stored *origin = static_cast<const Stored *>(task.lines.in) + offsets_of(task, line).in;
  const Stored *at = origin + i64(start + first) * stride;
  [[maybe_unused]] Cursor<Stored> cursor(task, origin, unsigned(start + first));
  Lifter<F> lifter;
  lifter.start(task, round, line);

  Steps<F> steps;
  int step = 0;
#pragma unroll 1
  for (int left = count; left > 0; left -= ROWS, at += ROWS * stride, step++) {
    Stored bits[ROWS];
    typename F::Value values[ROWS];
    if constexpr (WRAPS)
      cursor.take(task, left, bits);
    else
      UNROLLED_FOR(k, ROWS) bits[k] = k < left ? at[k * stride] : 0;
    UNROLLED_FOR(k, ROWS) values[k] = lifter.lift(task, round, bits[k]);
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
    finish<F>(task, round, line, piece, start, total);
}

// Sums the first COUNT values, of which x[0] has the place `place` in its level of the tree. Where that is odd, the
// last value waits for the next call, and the one that has waited comes first. So the total is that of an aligned
// stretch.
template <int COUNT, class T> INLINED T aligned_total(T (&x)[ROWS], unsigned place, T *waiting) {
  if constexpr (COUNT == 1) {
    return x[0];
  } else {
    T before = *waiting;
    *waiting = x[COUNT - 1];
    UNROLLED_FOR(k, COUNT / 2) {
      const T after = x[2 * k + 1];
      x[k] = x[2 * k] + (place & 1 ? before : after); // a sum does not depend on the order of its two terms
      before = after;
    }
    return aligned_total<COUNT / 2>(x, place / 2, waiting + 1);
  }
}

// For lines whose wraps lie closer than their places, as in a transposed matrix. Neighbouring threads take the same
// places of the next wraps, though their pieces start at different ones. A thread has the pieces that start in its
// stretch, so it reads a little beyond that.
template <class F> INLINED void reduce_turned(const reduce_task &task) {
  using T = typename F::T;
  using Stored = typename F::Stored;
  const unsigned number = (F::has_centre ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * LINE_THREADS + threadIdx.x;
  const unsigned above = quotient(number, task.by_near), near = number - above * unsigned(task.by_near.extent);
  const unsigned stretch = quotient(above, task.by_far), far = above - stretch * unsigned(task.by_far.extent);
  const unsigned line = task.lines_are_near ? near : far, extent = unsigned(task.by_wrap.extent);
  if (u64(stretch) * LINE_TURNED_STRETCH >= extent)
    return;
  const unsigned first = (task.lines_are_near ? far : near) * extent + stretch * LINE_TURNED_STRETCH;
  const unsigned end = first + min(extent - stretch * LINE_TURNED_STRETCH, unsigned(LINE_TURNED_STRETCH));
  Cursor<Stored> cursor(task, static_cast<const Stored *>(task.lines.in) + offsets_of(task, line).in, first);
  Lifter<F> lifter;
  lifter.start(task, RESULTS, line);
  T waiting[LINE_ROW_BITS] = {};
#pragma unroll 1
  for (unsigned place = first; place / ROWS * ROWS < end; place += ROWS) {
    const int left = count_from(place, task.lines.along.extent, ROWS);
    Stored bits[ROWS];
    T x[ROWS];
    cursor.take(task, left, bits);
    UNROLLED_FOR(k, ROWS) x[k] = k < left ? lifter.lift(task, RESULTS, bits[k]) : F::nothing();
    const T total = aligned_total<ROWS>(x, place, waiting);
    if (place / ROWS * ROWS >= first)
      finish<F>(task, RESULTS, line, place / ROWS, 0, total);
  }
}

} // namespace
} // namespace gpuprim::lined

using namespace gpuprim;
using namespace gpuprim::lined;

#define KERNEL(name)                                                                                                   \
  extern "C" __global__ __launch_bounds__(LINE_THREADS, 4) void name(const __grid_constant__ reduce_task task)

#define KERNELS(prefix, name, wraps, F)                                                                                \
  KERNEL(prefix##along_##name) {                                                                                       \
    await_earlier_kernel();                                                                                            \
    each_round<F>(task, [&](Round round, unsigned block) { Along<F, wraps>(task, round).run(block); });                \
  }                                                                                                                    \
  KERNEL(prefix##across_##name) {                                                                                      \
    await_earlier_kernel();                                                                                            \
    each_round<F>(task, [&](Round round, unsigned block) { reduce_across<F, wraps>(task, round, block); });            \
  }
#define BOTH_KERNELS(name, F) KERNELS(, name, false, F) KERNELS(wrapped_, name, true, F)
LINE_REDUCTIONS(BOTH_KERNELS)

#define TURNED_KERNEL(name, F)                                                                                         \
  KERNEL(turned_##name) {                                                                                              \
    await_earlier_kernel();                                                                                            \
    reduce_turned<F>(task);                                                                                            \
  }
LINE_FLOAT_SUMS(TURNED_KERNEL)
LINE_DEVIATIONS(TURNED_KERNEL)

#define ALONG(name, F) reinterpret_cast<const void *>(along_##name),
#define ACROSS(name, F) reinterpret_cast<const void *>(across_##name),
#define WRAPPED_ALONG(name, F) reinterpret_cast<const void *>(wrapped_along_##name),
#define WRAPPED_ACROSS(name, F) reinterpret_cast<const void *>(wrapped_across_##name),
#define TURNED(name, F) reinterpret_cast<const void *>(turned_##name),
#define NONE(name, F) nullptr,
const void *const reduce_along_kernels[2][LINE_FOLDERS] = {{LINE_REDUCTIONS(ALONG)}, {LINE_REDUCTIONS(WRAPPED_ALONG)}};
const void *const reduce_across_kernels[2][LINE_FOLDERS] = {{LINE_REDUCTIONS(ACROSS)},
                                                            {LINE_REDUCTIONS(WRAPPED_ACROSS)}};
const void *const reduce_turned_kernels[] = {LINE_FLOAT_SUMS(TURNED) LINE_INTEGER_SUMS(NONE) LINE_EXTREMES(NONE)
                                                 LINE_DEVIATIONS(TURNED)};
