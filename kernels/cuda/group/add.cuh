// A pass over the rows, which adds each to its slot with integer atomics.
//
//   rows -> slots -> entries in shared memory -> the table, once for each block
//                 -> the table, if the slot has no entry
//
// A slot has up to 32 entries, one for each lane, so that equal keys in a warp do not queue. Where not all slots fit,
// shared memory is a cache: the first slot that comes to a set of entries owns it. A frequent key comes early, so few
// additions wait for one address in device memory.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_ADD_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_ADD_CUH

#include "kernels/cuda/group/formulas.cuh"
#include "kernels/cuda/group/terms.cuh"

namespace {

constexpr u32 CACHE_COPY_BITS = 3, LANE_BITS = 5;

// A row's place is its entry. In a cache it may be FAR + its slot, or NO_SLOT. Otherwise a row that does not count gets
// its lane's spare entry, which saves a branch.
constexpr u32 FAR = 1 << 16;
static_assert(MOST_CHIP_BYTES / sizeof(u32) < FAR);

// An entry of a float sum: its total in four words, of which the last two are signed, and its specials. An odd number
// keeps lanes in different banks.
constexpr u32 SUM_WORDS = 5;

// Terms whose atomics are in flight together.
constexpr unsigned BATCH = 4;
#define EACH_TERM(i) _Pragma("unroll") for (unsigned i = 0; i < BATCH; i++)

// What an accumulator takes of an entry in shared memory, or 0 if the pass leaves it out.
INLINED u32 chip_words(const group_job &job, accumulator accumulator, group_phase pass) {
  if (pass == PASS_TOPS)
    return accumulator.kind == FLOAT_SUM;
  if ((pass == PASS_SQUARES) != (accumulator.kind == SQUARES))
    return 0;
  if (accumulator.kind == FLOAT_SUM || accumulator.kind == SQUARES)
    return SUM_WORDS;
  return accumulator.kind == INTEGER_SUM || job.values[accumulator.values].size == 8 ? 2 : 1;
}

// Shared memory has additions of only 32 bits, so the carries are passed on by hand. This returns its own.
INLINED u32 add_word(u32 *word, u32 added) { return u32((u64(atomicAdd(word, added)) + added) >> 32); }

// It is negative if the two signed words overflow, which they do in the direction of `high`.
INLINED i32 add_high(u32 *words, i64 high) {
  const u32 upper = u32((u64(high) + atomicAdd(words + 1, u32(high))) >> 32), before = atomicAdd(words + 2, upper);
  return i32(~(before ^ u32(high >> 32)) & (before ^ (before + upper)));
}

// Shared memory holds `entries` counts, then so many entries of each accumulator, the sets' owners, and a flag.
template <bool CACHED, bool IS_FIRST, bool COMPUTES> class Pass {
  const Task &task;
  const group_job &job = task.job;
  State &state;
  const group_phase pass;
  const group_table table;
  u32 *const chip = on_chip<u32>();
  const u32 copy_bits, sets, used = sets << copy_bits, entries = (used + LANES + 1) / 2 * 2;
  const bool counts = pass == PASS_GUESSED || pass == PASS_EXACT;
  const bool has_gaps = !job.bins && (IS_FIRST || !state.slotting.ranked);
  const u32 roomy = pass == PASS_GUESSED && state.is_room_far == CACHED ? state.roomy : 0;
  f32 budget = own_budget(CACHED); // that is left
  u32 *owners;
  bool keys_missed = false, tops_missed = false;

  Items<u32> places;

  static INLINED bool is_near(u32 place) { return !CACHED || place < FAR; }
  static INLINED bool is_far(u32 place) { return CACHED && place - FAR < NO_SLOT - FAR; }
  INLINED bool is_dropped(u32 place) const { return CACHED ? place == NO_SLOT : place >= used; }
  INLINED u32 slot_of_set(u32 set) const { return CACHED ? owners[set] - 1 : set; }
  INLINED u32 slot_of(u32 place) const { return is_far(place) ? place - FAR : slot_of_set(place >> copy_bits); }

  INLINED auto source_of(const Rows &rows, [[maybe_unused]] series column) const {
    if constexpr (COMPUTES)
      return Computed(task, rows, column);
    else
      return rows;
  }

  // This and the next two return a bit for each item that has no slot.
  template <class T, class Source> INLINED unsigned append_digit(const Source &source, u32 k) {
    Items<T> digits;
    load_keys(source, job.keys[k], true, false, digits);
    const T low = T(state.slotting.lows[k]);
    const u32 span = state.slotting.spans[k];
    T greatest = 0;
    EACH_ITEM (item) {
      digits[item] -= low;
      greatest = max(greatest, digits[item]);
      places[item] = places[item] * span + u32(digits[item]);
    }
    unsigned outside = 0;
    if (greatest >= span)
      EACH_ITEM (item)
        outside |= digits[item] >= span ? 1U << item : 0;
    return outside;
  }

  INLINED unsigned look_up_ranks(const Rows &rows) {
    rows.load<u32>(task.leaders, places);
    EACH_ITEM (item)
      places[item] = rows.has(item) && places[item] != NO_SLOT ? task.ranks[places[item]] : NO_SLOT;
    unsigned dropped = 0;
    EACH_ITEM (item)
      dropped |= places[item] >= table.slots ? 1U << item : 0;
    return dropped;
  }

  INLINED unsigned find_slots(const Rows &rows) {
    if (!IS_FIRST && state.slotting.ranked)
      return look_up_ranks(rows);
    const bool computes_flags = COMPUTES && job.where.formula;
    unsigned wanted = computes_flags ? rows.present() : rows.wanted(job), outside = 0;
    EACH_ITEM (item)
      places[item] = 0;
    for (u32 k = 0; k < job.key_count + computes_flags; k++) {
      const auto source = source_of(rows, k < job.key_count ? job.keys[k] : job.where);
      if (k < job.key_count)
        outside |= job.keys[k].size == 8 ? append_digit<u64>(source, k) : append_digit<u32>(source, k);
      else
        wanted &= true_items(source, job.where);
    }
    if (wanted == ALL_ITEMS && !outside)
      return 0;
    keys_missed |= IS_FIRST && wanted & outside && !job.bins;
    return (~wanted | outside) & ALL_ITEMS;
  }

  INLINED void find_places(const Rows &rows) {
    const unsigned dropped = find_slots(rows);
    const u32 copy = lane() & ((1U << copy_bits) - 1);
    if (!CACHED) {
      EACH_ITEM (item)
        places[item] = (places[item] << copy_bits) + copy;
      if (dropped)
        EACH_ITEM (item)
          places[item] = dropped >> item & 1 ? used + lane() : places[item];
    } else {
      look_in_cache(dropped, copy);
    }
  }

  INLINED void look_in_cache(unsigned dropped, u32 copy) {
    EACH_ITEM (item) {
      const u32 slot = places[item], set = __umulhi(slot * 0x9e3779b1, sets);
      const bool has_slot = !(dropped >> item & 1);
      u32 owner = *static_cast<volatile u32 *>(owners + set);
      if (!owner && has_slot)
        owner = atomicCAS(owners + set, 0U, slot + 1);
      places[item] = !has_slot ? NO_SLOT : !owner || owner == slot + 1 ? (set << copy_bits) + copy : FAR + slot;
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

  template <class Source> INLINED void add_integers(const Source &source, accumulator accumulator, u32 *words) const {
    const series column = job.values[accumulator.values];
    const u64 sign = column.type >= GPUPRIM_I8 && column.type <= GPUPRIM_I64 ? 1ULL << (8 * column.size - 1) : 0;
    u64 *const cells = cells_of(table, accumulator);
    const bool marking = marks(accumulator);
    Items<u64> bits;
    source.load(column, bits);
    EACH_ITEM (item) {
      const u64 x = column.type == GPUPRIM_BOOL ? bits[item] != 0 : (bits[item] ^ sign) - sign;
      const u32 place = places[item];
      if (is_near(place)) {
        if (const u32 upper = u32(x >> 32) + add_word(words + place, u32(x)))
          atomicAdd(words + entries + place, upper);
      } else if (is_far(place) && !marking) {
        atomicAdd(cells + (place - FAR), x);
      } else if (is_far(place)) {
        bits[item] = atomicAdd(cells + (place - FAR), x);
      }
    }
    if (CACHED && marking)
      EACH_ITEM (item)
        if (is_far(places[item]) && !bits[item])
          counts_of(table)[places[item] - FAR] = 1;
  }

  // Where an atomic is slow a look comes first, and soon finds nothing to do.
  template <class T, class Cell> INLINED void raise(u32 *words, Cell *cells, const Items<T> &keys) const {
    EACH_ITEM (item)
      if (T *const entry = reinterpret_cast<T *>(words) + places[item];
          is_near(places[item]) && (sizeof(T) == 4 || *static_cast<volatile T *>(entry) < keys[item]))
        atomicMax(entry, keys[item]);
    if (CACHED)
      raise_far(cells, keys);
  }

  template <class T, class Cell> INLINED void raise_far(Cell *cells, const Items<T> &keys) const {
    unsigned higher = 0;
    EACH_ITEM (item)
      higher |= T(is_far(places[item]) ? __ldcg(cells + (places[item] - FAR)) : ~Cell()) < keys[item] ? 1U << item : 0;
    EACH_ITEM (item)
      if (higher >> item & 1)
        atomicMax(cells + (places[item] - FAR), Cell(keys[item]));
  }

  template <class T, class Source>
  INLINED void add_extremes(const Source &source, accumulator accumulator, u32 *words) const {
    Items<T> keys;
    load_keys(source, job.values[accumulator.values], false, accumulator.kind == LEAST, keys);
    raise(words, cells_of(table, accumulator), keys);
  }

  // Where counts only tell which slots are filled, the first accumulator saves their atomics, if it is a sum.
  INLINED bool marks(accumulator accumulator) const {
    return !job.uses_counts && has_gaps && accumulator.offset_bytes == sizeof(u32) &&
           (accumulator.kind == INTEGER_SUM || accumulator.kind == FLOAT_SUM);
  }

  INLINED bool is_roomy(accumulator accumulator) const { return roomy >> accumulator.values & 1; }

  // Of terms with no low word, in a roomy sum.
  INLINED void add_near_plainly(u32 *words, const u32 *at, const term (&terms)[BATCH]) const {
    u32 before[BATCH];
    EACH_TERM (i)
      before[i] = atomicAdd(words + SUM_WORDS * at[i] + 1, u32(terms[i].high));
    EACH_TERM (i)
      atomicAdd(words + SUM_WORDS * at[i] + 2, u32((u64(terms[i].high) + before[i]) >> 32));
  }

  INLINED void add_near(u32 *words, const u32 *at, const term (&terms)[BATCH]) const {
    i64 highs[BATCH];
    i32 overflows[BATCH] = {}, any_overflow = 0;
    u32 lows = 0;
    EACH_TERM (i)
      lows |= terms[i].low, highs[i] = terms[i].high;
    if (lows)
      EACH_TERM (i)
        if (is_near(at[i]))
          highs[i] += add_word(words + SUM_WORDS * at[i], terms[i].low);
    EACH_TERM (i)
      if (is_near(at[i]))
        any_overflow |= overflows[i] = add_high(words + SUM_WORDS * at[i], highs[i]);
    if (any_overflow < 0)
      EACH_TERM (i)
        if (overflows[i] < 0)
          atomicAdd(words + SUM_WORDS * at[i] + 3, highs[i] < 0 ? ~0U : 1U);
  }

  INLINED void add_terms(accumulator accumulator, u32 *words, const u32 *at, const term (&terms)[BATCH]) const {
    CACHED ? add_by_cache(accumulator, words, at, terms) : add_near(words, at, terms);
  }

  INLINED void add_by_cache(accumulator accumulator, u32 *words, const u32 *at, const term (&terms)[BATCH]) const {
    const float_sums sums = float_sums_of(table, accumulator);
    const bool marking = marks(accumulator), answers = !is_roomy(accumulator) || (marking && !state.has_debits);
    u64 before[BATCH];
    u32 nearest = NO_SLOT;
    EACH_TERM (i) {
      nearest = min(nearest, at[i]);
      before[i] = answers && is_far(at[i]) ? atomicAdd(sums.highs + (at[i] - FAR), u64(terms[i].high)) : 1;
    }
    if (!answers)
      EACH_TERM (i) {
        if (is_far(at[i]))
          atomicAdd((marking && terms[i].high < 0 ? sums.debits : sums.highs) + (at[i] - FAR), u64(terms[i].high));
        if (marking && !terms[i].high && is_far(at[i]))
          counts_of(table)[at[i] - FAR] = 1;
      }
    EACH_TERM (i)
      if (terms[i].low && is_far(at[i]))
        atomicAdd(sums.lows + (at[i] - FAR), u64(terms[i].low));
    if (is_near(nearest))
      add_near(words, at, terms);
    if (answers)
      EACH_TERM (i) {
        if (marking && !before[i])
          counts_of(table)[at[i] - FAR] = 1;
        if (carry_of(before[i], terms[i].high) && is_far(at[i]))
          atomicAdd(sums.carries + (at[i] - FAR), terms[i].high < 0 ? -1 : 1);
      }
  }

  // Scaled to the guessed top, an f32 from 2^23 to 2^63 is the high word of its term, and all of it.
  INLINED bool add_plain_f32(const Items<u32> &bits, accumulator accumulator, u32 *words) {
    const f32 scale = scale_for<f32>(state.guessed_tops[accumulator.values]);
    bool plain = true;
    f32 sizes = 0;
    EACH_ITEM (item) {
      const f32 x = f32_from_bits(bits[item]), size = fabsf(x * scale);
      plain &= (size >= 0x1p23F) | (x == 0);
      sizes += size;
    }
    if (!(plain & (sizes < (is_roomy(accumulator) ? budget : 0x1p63F))))
      return false;
    budget -= is_roomy(accumulator) ? sizes : 0;
#pragma unroll
    for (unsigned first = 0; first < GROUP_ITEMS; first += BATCH) {
      term terms[BATCH];
      EACH_TERM (i)
        terms[i] = {i64(f32_from_bits(bits[first + i]) * scale), 0};
      if (!CACHED && is_roomy(accumulator))
        add_near_plainly(words, places + first, terms);
      else
        add_terms(accumulator, words, places + first, terms);
    }
    return true;
  }

  INLINED term term_for(accumulator accumulator, u32 *words, u32 place, f64 x, u32 top) {
    if (is_dropped(place))
      return {};
    const Rare rare = rare_term(x, top);
    if (rare.specials && is_near(place))
      atomicOr(words + SUM_WORDS * place + 4, u32(rare.specials));
    else if (rare.specials)
      atomicOr(float_sums_of(table, accumulator).specials + (place - FAR), u32(rare.specials));
    tops_missed |= rare.is_cut && pass == PASS_GUESSED;
    return {rare.high, rare.low};
  }

  INLINED void add_numbers(const Items<u64> &bits, accumulator accumulator, u32 *words) {
    const float_sums sums = float_sums_of(table, accumulator);
    const u32 guessed_top = pass == PASS_GUESSED ? state.guessed_tops[accumulator.values] : 0;
#pragma unroll
    for (unsigned first = 0; first < GROUP_ITEMS; first += BATCH) {
      f64 numbers[BATCH];
      u32 tops[BATCH];
      EACH_TERM (i) {
        numbers[i] = f64_from_bits(bits[first + i]), tops[i] = guessed_top;
        if (pass == PASS_GUESSED)
          continue;
        const u32 slot = is_dropped(places[first + i]) ? 0 : slot_of(places[first + i]);
        tops[i] = sums.tops[slot];
        if (pass == PASS_SQUARES)
          numbers[i] = (numbers[i] - sums.centres[slot]) * (numbers[i] - sums.centres[slot]);
      }
      term terms[BATCH];
      bool are_plain = true;
      EACH_TERM (i) {
        terms[i] = plain_term(numbers[i], tops[i]);
        are_plain &= is_plain(numbers[i], tops[i]);
      }
      if (!are_plain)
        EACH_TERM (i)
          if (!is_plain(numbers[i], tops[i]))
            terms[i] = term_for(accumulator, words, places[first + i], numbers[i], tops[i]);
      if (is_roomy(accumulator)) {
        EACH_TERM (i)
          budget -= is_dropped(places[first + i]) ? 0 : fabsf(f32(terms[i].high));
        tops_missed |= budget < 0;
      }
      add_terms(accumulator, words, places + first, terms);
    }
  }

  INLINED void raise_tops(const Items<u64> &bits, accumulator accumulator, u32 *words) const {
    Items<u32> tops;
    EACH_ITEM (item)
      tops[item] = top_of(f64_from_bits(bits[item]));
    raise(words, float_sums_of(table, accumulator).tops, tops);
  }

  template <class Source> INLINED void add_floats(const Source &source, accumulator accumulator, u32 *words) {
    const series column = job.values[accumulator.values];
    Items<u64> bits;
    if (column.type == GPUPRIM_F32) {
      Items<u32> narrow;
      source.load(series{column.address, GPUPRIM_F32, 4, 0}, narrow);
      if (pass == PASS_GUESSED && add_plain_f32(narrow, accumulator, words))
        return;
      EACH_ITEM (item)
        bits[item] = f64_bits(f32_from_bits(narrow[item]));
    } else {
      source.load(column, bits);
      if (column.type == GPUPRIM_I32 || column.type == GPUPRIM_I64)
        EACH_ITEM (item)
          bits[item] = f64_bits(f64(column.size == 4 ? i32(bits[item]) : i64(bits[item])));
      else if (column.type != GPUPRIM_F64)
        EACH_ITEM (item)
          bits[item] = f64_bits(rare_number(column.type, bits[item]));
    }
    pass == PASS_TOPS ? raise_tops(bits, accumulator, words) : add_numbers(bits, accumulator, words);
  }

  // Calls body(accumulator, its entries), and returns what follows the last.
  template <class Body> INLINED u32 *each_accumulator(Body body) const {
    u32 *words = chip + entries;
    for (u32 i = 0; i < job.accumulator_count; i++)
      if (const u32 width = chip_words(job, job.accumulators[i], pass)) {
        body(job.accumulators[i], words);
        words += width * entries;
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
      total += (i64(i32(own[2])) + __int128(i32(own[3])) * (1LL << 32)) * (__int128(1) << 64);
      total += u64(own[1]) << 32 | own[0];
      specials |= own[4];
    });
    add_total(sums, slot, total, specials);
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
        each_entry(set, [&](u32 entry) { total += u64(words[entries + entry]) << 32 | words[entry]; });
        atomicAdd(cells_of(table, accumulator) + slot, total);
      } else if (accumulator.kind == LEAST || accumulator.kind == GREATEST || pass == PASS_TOPS) {
        const bool is_wide = chip_words(job, accumulator, pass) == 2;
        each_entry(set, [&](u32 entry) {
          total = max(total, is_wide ? reinterpret_cast<const u64 *>(words)[entry] : u64(words[entry]));
        });
        if (pass != PASS_TOPS)
          atomicMax(cells_of(table, accumulator) + slot, total);
        else if (total)
          atomicMax(float_sums_of(table, accumulator).tops + slot, u32(total));
      } else {
        flush_floats(accumulator, words, set, slot);
      }
    });
  }

public:
  INLINED Pass(const Task &given, State &shared, group_phase phase, u32 bits, u32 count)
      : task(given), state(shared),
        pass(IS_FIRST ? PASS_GUESSED : phase), table{given.table, shared.slotting.slots, nullptr, false},
        copy_bits(bits), sets(count) {}

  INLINED void run(Stretch stretch) {
    owners = each_accumulator([](accumulator, u32 *) {});
    volatile u32 *const has_missed = owners + (CACHED ? sets : 0);
    for (u32 *word = chip + threadIdx.x; word <= has_missed; word += GROUP_THREADS)
      *word = 0;
    __syncthreads();
    const bool counts_far = (job.uses_counts || has_gaps) && !(job.accumulator_count && marks(job.accumulators[0]));
    for (Rows rows(stretch, task.looks_ahead && !CACHED); rows.are_left() && !*has_missed; rows.advance()) {
      find_places(rows);
      if (counts)
        count(counts_far);
      each_accumulator([&](accumulator accumulator, u32 * words) __attribute__((always_inline)) {
        // Or the compiler would work out all addresses before this loop, and have no registers for them.
        EACH_ITEM (item)
          asm volatile("" : "+r"(places[item]));
        const auto source = source_of(rows, job.values[accumulator.values]);
        if (accumulator.kind == FLOAT_SUM || accumulator.kind == SQUARES)
          add_floats(source, accumulator, words);
        else if (accumulator.kind == INTEGER_SUM)
          add_integers(source, accumulator, words);
        else if (job.values[accumulator.values].size == 8)
          add_extremes<u64>(source, accumulator, words);
        else
          add_extremes<u32>(source, accumulator, words);
      });
      if (keys_missed || tops_missed)
        *has_missed = true;
    }
    __syncthreads();
    if (tops_missed)
      state.tops_missed = true;
    if (*has_missed) {
      if (IS_FIRST && !threadIdx.x)
        state.missed = true;
      return;
    }
    for (u32 set = threadIdx.x; set < sets; set += GROUP_THREADS)
      if (slot_of_set(set) != NO_SLOT)
        flush(set, slot_of_set(set));
  }
};

template <bool IS_FIRST, bool COMPUTES = false>
INLINED void add(const Task &task, State &state, u32 block, group_phase pass = PASS_GUESSED) {
  const Stretch stretch(block, state.length, WARP_ROWS);
  const u32 slots = state.slotting.slots; // none if the guess is hopeless
  if (!slots || stretch.first == stretch.end)
    return;
  u32 words = 1;
  for (u32 i = 0; i < task.job.accumulator_count; i++)
    words += chip_words(task.job, task.job.accumulators[i], pass);
  constexpr u32 COPIES = 1 << CACHE_COPY_BITS; // which share an owner
  const u32 entries = COPIES * (task.chip_bytes / u32(sizeof(u32)) - 1) / (COPIES * words + 1) - LANES - 1;
  if (slots <= entries) {
    const u32 repaid = max((stretch.end - stretch.first) / slots, 1U);
    const u32 copy_bits = min(u32(31 - __clz(i32(min(entries / slots, repaid)))), LANE_BITS);
    Pass<false, IS_FIRST, COMPUTES>(task, state, pass, copy_bits, slots).run(stretch);
  } else {
    Pass<true, IS_FIRST, COMPUTES>(task, state, pass, CACHE_COPY_BITS, entries / COPIES).run(stretch);
  }
}

} // namespace

#endif
