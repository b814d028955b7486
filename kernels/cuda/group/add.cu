// A pass over the rows, which adds each to its slot with integer atomics.
//
//   rows -> slots -> entries in shared memory -> the table, once for each block
//                 -> the table, if the slot has no entry
//
// A slot has up to 32 entries, one for each lane, so that equal keys in a warp do not queue. Where not all slots fit,
// shared memory is a cache: the first slot that comes to a set of entries owns it. A frequent key comes early, so few
// additions wait for one address in device memory.
#include "kernels/cuda/group/rows.cuh"

namespace {

constexpr u32 CACHE_COPY_BITS = 3, LANE_BITS = 5;

// A row's place is its entry, or FAR + its slot, or NO_SLOT.
constexpr u32 FAR = 1 << 16;
static_assert(MOST_CHIP_BYTES / sizeof(u32) < FAR);

// An entry of a float sum: its total in four words, and its specials. An odd number keeps lanes in different banks.
constexpr u32 SUM_WORDS = 5;

// Shared memory has additions of only 32 bits, so the carries are passed on by hand.
INLINED void add_near(u32 *words, term term) {
  i64 high = term.high;
  if (term.low)
    high += atomicAdd(words, term.low) + term.low < term.low;
  const i64 upper = (high >> 32) + (atomicAdd(words + 1, u32(high)) + u32(high) < u32(high));
  if (const u32 carry = u32((atomicAdd(words + 2, u32(upper)) + upper) >> 32))
    atomicAdd(words + 3, carry);
}

// Returns whether it may be the slot's first.
INLINED bool add_far(const float_sums &sums, u32 slot, term term, i32 carry = 0) {
  if (term.low)
    atomicAdd(sums.lows + slot, u64(term.low));
  const u64 before = atomicAdd(sums.highs + slot, u64(term.high));
  if (carry += carry_of(before, term.high))
    atomicAdd(sums.carries + slot, carry);
  return !before;
}

// A look is quicker than an atomic, and soon finds nothing to do.
template <class T> INLINED void raise_near(T *cell, T key) {
  if (sizeof(T) == 4 || *static_cast<volatile T *>(cell) < key)
    atomicMax(cell, key);
}

template <class T> INLINED void raise_far(T *cell, T key) {
  if (__ldcg(cell) < key)
    atomicMax(cell, key);
}

__noinline__ __device__ f64 rare_number(gpuprim_type type, u64 bits) { return number_of(type, bits); }

// Shared memory holds `entries` counts, then so many entries of each accumulator, the sets' owners, and a flag.
template <bool CACHED> class Pass {
  const Task &task;
  const group_job &job = task.job;
  State &state;
  const group_table table;
  u32 *const chip;
  const u32 copy_bits, sets, entries = sets << copy_bits;
  const bool counts = task.pass == PASS_GUESSED || task.pass == PASS_EXACT;
  u32 *owners;
  bool missed = false;

  Items<u32> places;

  static INLINED bool is_near(u32 place) { return place < FAR; }
  static INLINED bool is_far(u32 place) { return CACHED && place >= FAR && place != NO_SLOT; }
  INLINED u32 slot_of_set(u32 set) const { return CACHED ? owners[set] - 1 : set; }
  INLINED u32 slot_of(u32 place) const { return is_far(place) ? place - FAR : slot_of_set(place >> copy_bits); }
  INLINED u32 region(u32 words) const { return words * (entries + entries % 2); }

  template <class T> INLINED void append_digit(const Rows &rows, u32 k) {
    Items<T> keys;
    rows.load_keys(job.keys[k], true, false, keys);
    const T low = T(state.slotting.lows[k]);
    const u32 span = state.slotting.spans[k];
    EACH_ITEM (item) {
      const T digit = keys[item] - low;
      places[item] = digit < span && places[item] != NO_SLOT ? places[item] * span + u32(digit) : NO_SLOT;
    }
  }

  INLINED void find_slots(const Rows &rows) {
    if (task.pass != PASS_GUESSED && state.slotting.ranked) {
      rows.load<u32>(task.leaders, places);
      EACH_ITEM (item)
        places[item] = rows.has(item) && places[item] != NO_SLOT ? task.ranks[places[item]] : NO_SLOT;
      EACH_ITEM (item)
        places[item] = places[item] < table.slots ? places[item] : NO_SLOT;
      return;
    }
    const unsigned wanted = rows.wanted(job);
    EACH_ITEM (item)
      places[item] = 0;
    for (u32 k = 0; k < job.key_count; k++)
      job.keys[k].size == 8 ? append_digit<u64>(rows, k) : append_digit<u32>(rows, k);
    u32 greatest = 0;
    EACH_ITEM (item) {
      greatest = wanted >> item & 1 ? max(greatest, places[item]) : greatest;
      places[item] = wanted >> item & 1 ? places[item] : NO_SLOT;
    }
    missed |= greatest == NO_SLOT && !job.bins;
  }

  INLINED void find_places() {
    const u32 copy = lane() & ((1U << copy_bits) - 1);
    EACH_ITEM (item) {
      const u32 slot = places[item];
      if (!CACHED) {
        places[item] = slot << copy_bits | copy; // NO_SLOT stays far from any entry
      } else if (slot != NO_SLOT) {
        const u32 set = __umulhi(slot * 0x9e3779b1, sets);
        u32 owner = *static_cast<volatile u32 *>(owners + set);
        if (!owner)
          owner = atomicCAS(owners + set, 0U, slot + 1);
        places[item] = !owner || owner == slot + 1 ? set << copy_bits | copy : FAR + slot;
      }
    }
  }

  INLINED void count(bool far_too) const {
    EACH_ITEM (item)
      if (is_near(places[item]))
        atomicAdd(chip + places[item], 1U);
    if (CACHED && far_too)
      EACH_ITEM (item)
        if (is_far(places[item]))
          atomicAdd(counts_of(table) + (places[item] - FAR), 1U);
  }

  INLINED void add_integers(const Rows &rows, accumulator accumulator, u32 *words) const {
    const series column = job.values[accumulator.values];
    const u64 sign = column.type >= GPUPRIM_I8 && column.type <= GPUPRIM_I64 ? 1ULL << (8 * column.size - 1) : 0;
    Items<u64> bits;
    rows.load(column, bits);
    EACH_ITEM (item) {
      const u64 x = column.type == GPUPRIM_BOOL ? bits[item] != 0 : (bits[item] ^ sign) - sign;
      const u32 place = places[item];
      if (is_near(place)) {
        if (const u32 upper = u32(x >> 32) + (atomicAdd(words + place, u32(x)) + u32(x) < u32(x)))
          atomicAdd(words + region(1) + place, upper);
      } else if (is_far(place)) {
        u64 *const cell = cells_of(table, accumulator) + (place - FAR);
        if (!marks(accumulator))
          atomicAdd(cell, x);
        else if (!atomicAdd(cell, x))
          counts_of(table)[place - FAR] = 1;
      }
    }
  }

  template <class T> INLINED void add_extremes(const Rows &rows, accumulator accumulator, u32 *words) const {
    Items<T> keys;
    rows.load_keys(job.values[accumulator.values], false, accumulator.kind == LEAST, keys);
    EACH_ITEM (item)
      if (is_near(places[item]))
        raise_near(reinterpret_cast<T *>(words) + places[item], keys[item]);
      else if (is_far(places[item]))
        raise_far(cells_of(table, accumulator) + (places[item] - FAR), u64(keys[item]));
  }

  // Where counts only tell which slots are filled, the first accumulator saves their atomics, if it is a sum.
  INLINED bool marks(accumulator accumulator) const {
    return !job.uses_counts && !job.bins && accumulator.offset_bytes == sizeof(u32) &&
           (accumulator.kind == INTEGER_SUM || accumulator.kind == FLOAT_SUM);
  }

  INLINED void add_term(accumulator accumulator, u32 *words, u32 place, term term) const {
    if (is_near(place))
      add_near(words + SUM_WORDS * place, term);
    else if (is_far(place) && add_far(float_sums_of(table, accumulator), place - FAR, term) && marks(accumulator))
      counts_of(table)[place - FAR] = 1;
  }

  INLINED void add_special(accumulator accumulator, u32 *words, u32 place, u32 specials) const {
    if (is_near(place)) {
      atomicOr(words + SUM_WORDS * place + 4, specials);
    } else {
      atomicOr(float_sums_of(table, accumulator).specials + (place - FAR), specials);
      if (marks(accumulator))
        counts_of(table)[place - FAR] = 1;
    }
  }

  // Scaled to the guessed top, an f32 from 2^23 to 2^63 is the high word of its term, and all of it.
  INLINED bool add_plain_f32(const Items<u32> &bits, accumulator accumulator, u32 *words) const {
    constexpr u32 F32_BIAS = 127, F32_FRACTION_BITS = 23;
    const u32 field = F32_BIAS + EXPONENT_BIAS + TERM_BITS - 1 - LOW_BITS - state.guessed_tops[accumulator.values];
    const f32 scale = field < 2 * F32_BIAS + 1 ? f32_from_bits(field << F32_FRACTION_BITS) : 0;
    bool plain = true;
    EACH_ITEM (item) {
      const f32 x = f32_from_bits(bits[item]), size = fabsf(x * scale);
      plain &= (size < 0x1p63F) & ((size >= 0x1p23F) | (x == 0));
    }
    if (plain)
      EACH_ITEM (item)
        add_term(accumulator, words, places[item], {i64(f32_from_bits(bits[item]) * scale), 0});
    return plain;
  }

  INLINED void add_floats(const Rows &rows, accumulator accumulator, u32 *words) {
    const series column = job.values[accumulator.values];
    Items<u64> bits;
    if (column.type == GPUPRIM_F32) {
      Items<u32> narrow;
      rows.load<u32>(column.address, narrow);
      if (task.pass == PASS_GUESSED && add_plain_f32(narrow, accumulator, words))
        return;
      EACH_ITEM (item)
        bits[item] = f64_bits(f32_from_bits(narrow[item]));
    } else {
      rows.load(column, bits);
      if (column.type == GPUPRIM_I32 || column.type == GPUPRIM_I64)
        EACH_ITEM (item)
          bits[item] = f64_bits(f64(column.size == 4 ? i32(bits[item]) : i64(bits[item])));
      else if (column.type != GPUPRIM_F64)
        EACH_ITEM (item)
          bits[item] = f64_bits(rare_number(column.type, bits[item]));
    }
    if (task.pass == PASS_GUESSED)
      add_guessed(bits, accumulator, words);
    else if (task.pass == PASS_TOPS)
      raise_tops(bits, accumulator, words);
    else
      add_exact(bits, accumulator, words);
  }

  INLINED void add_number(accumulator accumulator, u32 *words, u32 place, f64 x, u32 top) const {
    if (exponent_of(x) == SPECIAL_EXPONENT)
      add_special(accumulator, words, place, specials_of(x));
    else
      add_term(accumulator, words, place, term_of(x, top));
  }

  INLINED void add_guessed(const Items<u64> &bits, accumulator accumulator, u32 *words) {
    const u32 top = state.guessed_tops[accumulator.values];
    EACH_ITEM (item)
      if (is_near(places[item]) || is_far(places[item])) {
        const f64 x = f64_from_bits(bits[item]);
        if (top - exponent_of(x) > SPARE_BITS)
          missed |= exponent_of(x) != SPECIAL_EXPONENT && !is_whole_term(x, top);
        add_number(accumulator, words, places[item], x, top);
      }
  }

  INLINED void raise_tops(const Items<u64> &bits, accumulator accumulator, u32 *words) const {
    EACH_ITEM (item)
      if (is_near(places[item]))
        raise_near(words + places[item], top_of(f64_from_bits(bits[item])));
      else if (is_far(places[item]))
        raise_far(float_sums_of(table, accumulator).tops + (places[item] - FAR), top_of(f64_from_bits(bits[item])));
  }

  INLINED void add_exact(const Items<u64> &bits, accumulator accumulator, u32 *words) const {
    const float_sums sums = float_sums_of(table, accumulator);
    EACH_ITEM (item)
      if (is_near(places[item]) || is_far(places[item])) {
        const u32 slot = slot_of(places[item]);
        f64 x = f64_from_bits(bits[item]);
        if (accumulator.kind == SQUARES)
          x = (x - sums.centres[slot]) * (x - sums.centres[slot]);
        add_number(accumulator, words, places[item], x, sums.tops[slot]);
      }
  }

  // Calls body(accumulator, its entries), and returns what follows the last.
  template <class Body> INLINED u32 *each_accumulator(Body body) const {
    u32 *words = chip + region(1);
    for (u32 i = 0; i < job.accumulator_count; i++)
      if (const u32 width = chip_words(&job, job.accumulators[i], task.pass)) {
        body(job.accumulators[i], words);
        words += region(width);
      }
    return words;
  }

  // Neighbouring threads start at different copies, so in different banks.
  template <class Body> INLINED void each_entry(u32 set, Body body) const {
    for (u32 copy = 0; copy < 1U << copy_bits; copy++)
      body(set << copy_bits | ((copy + (set >> (LANE_BITS - copy_bits))) & ((1U << copy_bits) - 1)));
  }

  INLINED void flush_floats(accumulator accumulator, const u32 *words, u32 set, u32 slot) const {
    const float_sums sums = float_sums_of(table, accumulator);
    unsigned __int128 total = 0;
    u32 specials = 0;
    each_entry(set, [&](u32 entry) {
      const u32 *own = words + SUM_WORDS * entry;
      total += (unsigned __int128)(u64(own[3]) << 32 | own[2]) << 64 | u64(own[1]) << 32 | own[0];
      specials |= own[4];
    });
    const i64 high = i64(total >> LOW_BITS);
    if (total)
      add_far(sums, slot, {high, u32(total)}, i32(total >> (64 + LOW_BITS)) + (high < 0));
    if (specials)
      atomicOr(sums.specials + slot, specials);
  }

  INLINED void flush(u32 set, u32 slot) const {
    if (counts) {
      u32 count = 0;
      each_entry(set, [&](u32 entry) { count += chip[entry]; });
      if (!count)
        return;
      atomicAdd(counts_of(table) + slot, count);
    }
    each_accumulator([&](accumulator accumulator, const u32 *words) {
      u64 total = 0;
      if (accumulator.kind == INTEGER_SUM) {
        each_entry(set, [&](u32 entry) { total += u64(words[region(1) + entry]) << 32 | words[entry]; });
        atomicAdd(cells_of(table, accumulator) + slot, total);
      } else if (accumulator.kind == LEAST || accumulator.kind == GREATEST || task.pass == PASS_TOPS) {
        const bool is_wide = chip_words(&job, accumulator, task.pass) == 2;
        each_entry(set, [&](u32 entry) {
          total = max(total, is_wide ? reinterpret_cast<const u64 *>(words)[entry] : u64(words[entry]));
        });
        if (task.pass != PASS_TOPS)
          atomicMax(cells_of(table, accumulator) + slot, total);
        else if (total)
          atomicMax(float_sums_of(table, accumulator).tops + slot, u32(total));
      } else {
        flush_floats(accumulator, words, set, slot);
      }
    });
  }

public:
  INLINED Pass(const Task &given, State &shared, u32 *memory, u32 bits, u32 count)
      : task(given), state(shared), table{given.table, shared.slotting.slots, nullptr}, chip(memory), copy_bits(bits),
        sets(count) {}

  INLINED void run(Stretch stretch) {
    owners = each_accumulator([](accumulator, u32 *) {});
    volatile u32 *const has_missed = owners + (CACHED ? sets : 0);
    for (u32 *word = chip + threadIdx.x; word <= has_missed; word += GROUP_THREADS)
      *word = 0;
    __syncthreads();
    const bool counts_far = (job.uses_counts || !job.bins) && !(job.accumulator_count && marks(job.accumulators[0]));
    for (Rows rows(stretch); rows.are_left() && !*has_missed; rows.advance()) {
      find_slots(rows);
      find_places();
      if (counts)
        count(counts_far);
      each_accumulator([&](accumulator accumulator, u32 *words) {
        if (accumulator.kind == FLOAT_SUM || accumulator.kind == SQUARES)
          add_floats(rows, accumulator, words);
        else if (accumulator.kind == INTEGER_SUM)
          add_integers(rows, accumulator, words);
        else if (job.values[accumulator.values].size == 8)
          add_extremes<u64>(rows, accumulator, words);
        else
          add_extremes<u32>(rows, accumulator, words);
      });
      if (missed && task.pass == PASS_GUESSED)
        *has_missed = true;
    }
    __syncthreads();
    if (*has_missed) {
      state.missed = true;
      return;
    }
    for (u32 set = threadIdx.x; set < sets; set += GROUP_THREADS)
      if (slot_of_set(set) != NO_SLOT)
        flush(set, slot_of_set(set));
  }
};

INLINED void add(const Task &task, State &state) {
  extern __shared__ __align__(16) u32 chip[];
  const Stretch stretch(state.length, WARP_ROWS);
  const u32 slots = state.slotting.slots;
  // Another block may miss meanwhile, so the guessed pass goes by its slots: there are none if it is hopeless.
  if (!slots || stretch.first == stretch.end || ((task.pass == PASS_TOPS || task.pass == PASS_EXACT) && !state.missed))
    return;
  if (slots <= task.chip_entries) {
    const u32 repaid = max((stretch.end - stretch.first) / slots, 1U);
    const u32 copy_bits = min(u32(31 - __clz(i32(min(task.chip_entries / slots, repaid)))), LANE_BITS);
    Pass<false>(task, state, chip, copy_bits, slots).run(stretch);
  } else {
    Pass<true>(task, state, chip, CACHE_COPY_BITS, task.chip_entries >> CACHE_COPY_BITS).run(stretch);
  }
}

} // namespace

GROUP_KERNEL(add)
