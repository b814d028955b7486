// What a sample of the rows suggests: the ranges of the keys, how they are spread, and the size of the values.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_SAMPLE_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_SAMPLE_CUH

#include "kernels/cuda/group/formulas.cuh"

namespace {

constexpr unsigned OWN_SAMPLES = 4, SAMPLES = OWN_SAMPLES * GROUP_THREADS;
#define EACH_SAMPLE(i) _Pragma("unroll") for (unsigned i = 0; i < OWN_SAMPLES; i++)

constexpr unsigned NEIGHBOUR = OWN_SAMPLES - 1;
constexpr u64 NEAR_KEYS = 1024;
constexpr u32 TOP_OF_NOTHING = EXPONENT_BIAS + 14; // suits numbers near 1
constexpr unsigned RANGE_MARGIN_BITS = 4;          // a range of keys grows by a sixteenth on each side

// Both ends, since keys are often sorted. The others are out of step with any period of the data.
INLINED u32 sampled_row(u32 sample, u32 length) {
  const u32 row = u32(u64(sample) * (length - 1) / (SAMPLES - 1));
  return sample == SAMPLES - 1 ? row : row + __umulhi(u32(mixed(sample) >> 32), length / SAMPLES);
}

// A thread's elements of the sample. With `pairs`, one is that of the row after the first instead.
INLINED void take_samples(const Task &task, series column, u32 length, bool pairs, u64 (&bits)[OWN_SAMPLES]) {
  u32 rows[OWN_SAMPLES];
  EACH_SAMPLE (i)
    rows[i] =
        pairs && i == NEIGHBOUR ? min(rows[0] + 1, length - 1) : sampled_row(threadIdx.x * OWN_SAMPLES + i, length);
  find_elements(task, column, bits, [&](series input, u64(&to)[OWN_SAMPLES]) {
    EACH_SAMPLE (i)
      to[i] = load_bits(input.address, input.size, rows[i]);
  });
}

// For all threads: how many keys the sample repeats, where that is few and the keys are mostly far from the next row's.
// Otherwise FEW_REPEATED.
INLINED u32 count_repeated(const Task &task, u32 length) {
  const group_job &job = task.job;
  constexpr u32 MARKS = SAMPLE_CHIP_BYTES / sizeof(u32), REPEATED = 1;
  u32 *const marks = on_chip<u32>(); // 0, or a part of a hash and perhaps REPEATED
  for (u32 i = threadIdx.x; i < MARKS; i += GROUP_THREADS)
    marks[i] = 0;
  u64 hashes[OWN_SAMPLES] = {};
  bool is_far = false;
  for (u32 k = 0; k < job.key_count; k++) {
    const format format = format_of(job.keys[k].type);
    u64 bits[OWN_SAMPLES];
    take_samples(task, job.keys[k], length, true, bits);
    EACH_SAMPLE (i)
      hashes[i] = mixed(hashes[i] + canonical(format, bits[i]));
    is_far |= sort_key(format, bits[NEIGHBOUR], false) - sort_key(format, bits[0], false) + NEAR_KEYS > 2 * NEAR_KEYS;
  }
  if (__syncthreads_count(is_far) < GROUP_THREADS / 4)
    return FEW_REPEATED;
  u32 own = 0, repeated;
#pragma unroll
  for (unsigned i = 0; i < NEIGHBOUR; i++) {
    u32 *const place = marks + (hashes[i] >> 32) % MARKS;
    const u32 mark = u32(hashes[i]) << 2 | 2;
    own += (atomicCAS(place, 0U, mark) | REPEATED) == (mark | REPEATED) && !(atomicOr(place, REPEATED) & REPEATED);
  }
  block_sum_before(own, repeated);
  return min(repeated, u32(FEW_REPEATED));
}

// A block for each key, then one for all of them, and then one for each of the values.
INLINED void guess(const Task &task, State &state, u32 block) {
  const group_job &job = task.job;
  const bool is_key = block < job.key_count;
  const u32 length = job.length.type ? agreed([&] { return length_of_rows(&job); }) : job.rows;
  if (block == job.key_count) {
    const u32 repeated = job.may_sort && length > SAMPLES ? count_repeated(task, length) : u32(FEW_REPEATED);
    if (!threadIdx.x)
      state.repeated = repeated;
    return;
  }
  const u32 values = block - job.key_count - 1;
  const series column = is_key ? job.keys[block] : job.values[values];
  const format format = format_of(column.type);
  key_range range = {~0ULL, 0};
  if (length) {
    u64 bits[OWN_SAMPLES];
    take_samples(task, column, length, false, bits);
    for (const u64 each : bits) {
      const u64 key = is_key                     ? sort_key(format, each, false)
                      : is_nonzero(format, each) ? top_of(number_of(column.type, each))
                                                 : 0;
      range = {is_key || key ? min(range.low, key) : range.low, max(range.high, key)};
    }
  }
  range = block_range(range);
  if (threadIdx.x)
    return;
  if (!is_key) {
    state.sampled_tops[values] = range.high ? u32(range.high) : TOP_OF_NOTHING;
    state.sampled_spans[values] = range.high ? u32(range.high - range.low) : u32(TERM_BITS);
    return;
  }
  if (length > SAMPLES) {
    const u64 margin = ((range.high - range.low) >> RANGE_MARGIN_BITS) + (job.key_count == 1 ? 2 : 0);
    const u64 last = column.type == GPUPRIM_BOOL ? 1 : format.ones;
    range = {range.low - min(margin, range.low), range.high + min(margin, last - range.high)};
  }
  state.guessed[block] = range;
  state.seen[block] = {~0ULL, 0};
  if (block)
    return;
  state.length = length, state.listed = state.groups = state.tops_missed = state.leader_count = state.sorts_all = 0;
  for (auto &turns : state.turns)
    turns = {};
}

} // namespace

#endif
