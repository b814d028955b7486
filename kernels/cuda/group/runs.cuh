// The results where all rows were sorted, so that each group is a run of them.
//
// A warp takes the runs that start in its piece. A short run is one thread's, and any other the whole warp's. Only a
// run that is longer than a piece has a slot in the table, to which each of its pieces has added before.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_RUNS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_RUNS_CUH

#include "kernels/cuda/group/ranks.cuh"
#include "kernels/cuda/group/terms.cuh"

namespace {

constexpr u32 SHORT_RUN = 48;

// One column, in the sorted order. The warp keeps a piece of it in shared memory.
struct SortedValues {
  const Task &task;
  series column;
  u32 piece_first;

  static INLINED u64 *kept() { return on_chip<u64>() + threadIdx.x / LANES * WARP_ROWS; }

  // For all lanes.
  INLINED SortedValues(const Task &given, u32 values, const Rows &rows)
      : task(given), column(given.job.values[values]), piece_first(rows[0] - lane()) {
    Items<u64> bits;
    rows.load(task.sorted_rows, bits);
    if (!task.carries_values)
      EACH_ITEM (item)
        bits[item] = load_bits(column.address, column.size, bits[item]);
    __syncwarp();
    EACH_ITEM (item)
      kept()[item * LANES + lane()] = bits[item];
    __syncwarp();
  }

  INLINED u64 operator[](u32 i) const {
    if (i - piece_first < WARP_ROWS)
      return kept()[i - piece_first];
    const u64 listed = load_bits(task.sorted_rows.address, task.sorted_rows.size, i);
    return task.carries_values ? listed : load_bits(column.address, column.size, listed);
  }

  INLINED f64 number(u64 bits) const {
    return column.type == GPUPRIM_F32   ? f32_from_bits(u32(bits))
           : column.type == GPUPRIM_F64 ? f64_from_bits(bits)
                                        : rare_number(column.type, bits);
  }
};

// As result_of_total. The commonest types have code of their own.
INLINED u64 quick_result(aggregate aggregate, f64 total, u32 count) {
  auto as = [=](gpuprim_type type) mutable {
    return aggregate.out.type = type, result_of_total(aggregate, total, count);
  };
  const gpuprim_type type = aggregate.out.type;
  return type == GPUPRIM_F32 ? as(GPUPRIM_F32) : type == GPUPRIM_F64 ? as(GPUPRIM_F64) : as(type);
}

struct Total {
  unsigned __int128 units;
  u32 specials;
};

// Sorted rows that one thread folds, or all lanes together. Each then has the result.
struct Run {
  const SortedValues &values;
  u32 first, end;
  bool together;

  template <class Body> INLINED void each(Body body) const {
#pragma unroll 1
    for (u32 i = first + (together ? lane() : 0); i < end; i += together ? LANES : 1)
      body(values[i]);
  }

  template <class Body> INLINED void join_lanes(Body body) const {
#pragma unroll 1
    for (unsigned distance = 1; together && distance < LANES; distance *= 2)
      body([=](auto own) { return __shfl_xor_sync(ALL_LANES, own, distance); });
  }

  INLINED u64 integer_sum() const {
    const format format = format_of(values.column.type);
    const u64 sign = format.kind == GPUPRIM_SIGNED ? format.sign : 0;
    u64 sum = 0;
    each([&](u64 bits) { sum += (canonical(format, bits) ^ sign) - sign; });
    join_lanes([&](auto other) { sum += other(sum); });
    return sum;
  }

  INLINED u64 extreme_cell(bool is_least) const {
    const format format = format_of(values.column.type);
    u64 cell = 0;
    each([&](u64 bits) { cell = max(cell, u64(exact_key(format, bits, is_least))); });
    join_lanes([&](auto other) { cell = max(cell, other(cell)); });
    return cell;
  }

  INLINED u64 extreme(bool is_least) const {
    return extreme_of_cell(format_of(values.column.type), extreme_cell(is_least), is_least);
  }

  INLINED u32 top() const {
    u32 top = 0;
    each([&](u64 bits) { top = max(top, top_of(values.number(bits))); });
    join_lanes([&](auto other) { top = max(top, other(top)); });
    return top;
  }

  // Of the values, or of their squared distances from the centre.
  INLINED Total total(centring centring, bool squares) const {
    Total total = {};
    each([&](u64 bits) {
      const f64 number = values.number(bits);
      const f64 x = squares ? (number - centring.centre) * (number - centring.centre) : number;
      term term = plain_term(x, centring.top);
      if (!is_plain(x, centring.top)) {
        const Rare rare = rare_term(x, centring.top);
        term = {rare.high, rare.low}, total.specials |= rare.specials;
      }
      total.units += __int128(term.high) * (1LL << LOW_BITS) + term.low;
    });
    join_lanes([&](auto other) {
      total.units += static_cast<unsigned __int128>(other(u64(total.units >> 64))) << 64 | other(u64(total.units));
      total.specials |= other(total.specials);
    });
    return total;
  }

  // Whether a plain sum of f32 as f64 is exact, which it is if their exponents lie close together.
  INLINED bool add_exactly(f64 &sum) const {
    constexpr u32 SPARE = FRACTION_BITS - 23 - 8; // less the bits of an f32, and those of the length
    static_assert(WARP_ROWS <= 1 << 8);
    u32 greatest = 0, least = ~0U; // without the sign; the least but for zeros, less 1
    sum = 0;
    each([&](u64 bits) {
      sum += f32_from_bits(u32(bits));
      greatest = max(greatest, u32(bits) << 1), least = min(least, (u32(bits) << 1) - 1);
    });
    join_lanes([&](auto other) {
      sum += other(sum);
      greatest = max(greatest, other(greatest)), least = min(least, other(least));
    });
    return greatest >> 24 <= (least >> 24) + SPARE;
  }

  INLINED u64 result(aggregate aggregate, accumulation kind) const {
    if (kind == INTEGER_SUM)
      return integer_sum();
    if (kind == LEAST || kind == GREATEST)
      return extreme(kind == LEAST);
    if (f64 sum; kind == FLOAT_SUM && values.column.type == GPUPRIM_F32 && add_exactly(sum))
      return quick_result(aggregate, sum, end - first);
    centring centring = {0, top()};
    for (bool squares = false;; squares = true) {
      const Total exact = total(centring, squares);
      const f64 sum = rounded_total(__int128(exact.units), centring.top, exact.specials, rounds_to_odd(aggregate));
      if (squares || kind == FLOAT_SUM)
        return quick_result(aggregate, sum, end - first);
      centring = centring_of(sum / (end - first), values.number(extreme(true)), values.number(extreme(false)));
    }
  }
};

// No two long runs start in one piece.
INLINED u32 slot_of_run(const Task &task, const State &state, u32 group, u32 first) {
  return task.job.room <= pieces_of(u32(state.listed)) ? group : first / WARP_ROWS;
}

INLINED void add_part_of_run(const Run &part, const group_table &table, accumulator accumulator, u32 slot) {
  const float_sums sums = float_sums_of(table, accumulator);
  if (accumulator.kind == INTEGER_SUM) {
    if (const u64 sum = part.integer_sum(); !lane())
      atomicAdd(cells_of(table, accumulator) + slot, sum);
  } else if (accumulator.kind == FLOAT_SUM) {
    if (const u32 top = part.top(); !lane())
      atomicMax(sums.tops + slot, top);
  } else if (const u64 cell = part.extreme_cell(accumulator.kind == LEAST); !lane()) {
    atomicMax(cells_of(table, accumulator) + slot, cell);
  }
}

// LONG_RUNS_TOPS also adds up all but the floats. Of a piece's runs only the first and the last can be long.
INLINED void add_long_runs(const Task &task, State &state, u32 block, group_phase phase) {
  const group_job &job = task.job;
  const group_table table = table_of(task, state);
  for (Rows rows(Stretch(block, u32(state.listed), WARP_ROWS)); rows.are_left(); rows.advance()) {
    const u32 piece_first = rows[0] - lane(), last = task.heads_before[rows.piece() + 1] - 1;
    for (u32 group = max(task.heads_before[rows.piece()], 1U) - 1; group <= last && group < job.room;
         group = max(group + 1, last)) {
      const u32 first = task.starts[group], end = task.starts[group + 1], slot = slot_of_run(task, state, group, first);
      if (end - first <= WARP_ROWS || end <= piece_first)
        continue;
      if (first >= piece_first && !lane())
        counts_of(table)[slot] = end - first;
      for (u32 i = 0; i < job.accumulator_count; i++) {
        const accumulator accumulator = job.accumulators[i];
        const bool squares = accumulator.kind == SQUARES;
        if (squares != (phase == LONG_RUNS_SQUARES) || (phase == LONG_RUNS_EXACT && accumulator.kind != FLOAT_SUM))
          continue;
        const SortedValues values(task, accumulator.values, rows);
        const Run part = {values, max(first, piece_first), min(end, piece_first + WARP_ROWS), true};
        if (phase == LONG_RUNS_TOPS) {
          add_part_of_run(part, table, accumulator, slot);
          continue;
        }
        const float_sums sums = float_sums_of(table, accumulator);
        const Total total = part.total({squares ? sums.centres[slot] : 0, sums.tops[slot]}, squares);
        if (!lane())
          add_total(sums, slot, total.units, total.specials);
      }
    }
  }
}

// For all lanes, each with a run of its own, which may be empty.
INLINED u64 fold_own_runs(const SortedValues &values, aggregate aggregate, accumulation kind, u32 first, u32 end) {
  const u32 length = end - first;
  unsigned others = __ballot_sync(ALL_LANES, length > SHORT_RUN);
  const bool is_single = length == 1 && (kind == FLOAT_SUM || kind == SQUARES);
  u64 result = 0;
  if (is_single) {
    const f64 x = values.number(values.kept()[first % WARP_ROWS]);
    result = quick_result(aggregate, kind == SQUARES ? x - x : x + 0.0, 1);
  }
  Run run = {values, first, length <= SHORT_RUN && !is_single ? end : first, false};
  for (unsigned owner = lane();; others &= others - 1) {
    if (run.first < run.end)
      if (const u64 found = run.result(aggregate, kind); lane() == owner)
        result = found;
    if (!others)
      return result;
    owner = __ffs(i32(others)) - 1;
    run.first = __shfl_sync(ALL_LANES, first, owner), run.end = __shfl_sync(ALL_LANES, end, owner), run.together = true;
  }
}

inline __noinline__ __device__ void put_long_run(const Task &task, const State &state, u32 group, u32 first) {
  put_group(&task.job, table_of(task, state), &state.slotting, group, slot_of_run(task, state, group, first));
}

// For all lanes: put(a group of the piece or one beyond them, its start, its end).
template <class Put> INLINED void each_run(const Task &task, u32 first_group, u32 end_group, Put put) {
  const auto start = [&](u32 group) { return task.starts[min(group, end_group)]; };
  u32 first = start(first_group + lane()), end = start(first_group + lane() + 1);
#pragma unroll 1
  for (u32 group = first_group; group < end_group; group += LANES) {
    const u32 next_first = start(group + LANES + lane()), next_end = start(group + LANES + lane() + 1);
    put(group + lane(), first, end);
    first = next_first, end = next_end;
  }
}

INLINED void fold_runs(const Task &task, State &state, u32 block) {
  const group_job &job = task.job;
  for (Rows rows(Stretch(block, u32(state.listed), WARP_ROWS)); rows.are_left(); rows.advance()) {
    const u32 first_group = task.heads_before[rows.piece()];
    const u32 end_group = min(task.heads_before[rows.piece() + 1], job.room);
    if (first_group >= end_group)
      continue;
    if (first_group + GROUP_ITEMS * lane() < end_group)
      prefetch(task.starts + first_group + GROUP_ITEMS * lane());
    const u32 last_first = task.starts[end_group - 1];
    const bool ends_long = task.starts[end_group] - last_first > WARP_ROWS;
    for (u32 v = 0; v < job.values_count; v++) {
      const SortedValues values(task, v, rows);
      for (u32 i = 0; i < job.aggregate_count; i++) {
        const aggregate aggregate = job.aggregates[i];
        const accumulator accumulator = job.accumulators[aggregate.accumulator];
        if (aggregate.statistic == GPUPRIM_GROUP_COUNT || accumulator.values != v)
          continue;
        each_run(task, first_group, end_group - ends_long, [&](u32 group, u32 first, u32 end) {
          const u64 result = fold_own_runs(values, aggregate, accumulation(accumulator.kind), first, end);
          if (first < end)
            store_bits(aggregate.out.address, aggregate.out.size, group, result);
        });
      }
    }
    for (u32 i = 0; i < job.aggregate_count; i++)
      if (const series out = job.aggregates[i].out; job.aggregates[i].statistic == GPUPRIM_GROUP_COUNT)
        each_run(task, first_group, end_group - ends_long, [&](u32 group, u32 first, u32 end) {
          if (first < end)
            store_bits(out.address, out.size, group, end - first);
        });
    if (ends_long && !lane())
      put_long_run(task, state, end_group - 1, last_first);
  }
}

} // namespace

#endif
