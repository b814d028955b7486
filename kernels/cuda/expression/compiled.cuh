// The compiled evaluator: what the Program that source.c writes is made of. Only NVRTC reads this.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_COMPILED_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_COMPILED_CUH

namespace gpuprim::fused {

template <int RUNS> INLINED unsigned spacing_of(int operand, const Tile<RUNS> &tile) {
  return operand < SPACED_OPERANDS ? tile.spacings >> SPACING_BITS * operand & ((1 << SPACING_BITS) - 1) : 0;
}

// For Hopper, ptxas 13.0 gets max(min(x, y), 0) == y wrong if it sees the 0. This is the magic number of a division
// by 1.
INLINED u64 unseen_zero(const Operands &operands) {
  return reinterpret_cast<const divisor *>(operands.words)[operands.rank - 1].magic;
}

// A stride that is known puts the runs at constant distances.
template <int SIZE, int RUNS>
INLINED Stretch find(const Operands &operands, int operand, const Tile<RUNS> &tile, int r) {
  const unsigned spacing = spacing_of(operand, tile);
  const Stretch found = operands.find(operand, tile, r);
  if (spacing <= SPACING_APART)
    return {found.first, found.stride, spacing == SPACING_UNKNOWN && found.turns};
  const u64 size = spacing == SPACING_SAME ? 0 : SIZE, stride = size * tile.step;
  if ((tile.across ? operands.kept : operands.rank - operands.kept) > 1)
    return {found.first, stride};
  const u64 line = tile.line[r], place = tile.place[r];
  return {tile.across ? operands.locate(operand, 0, place, true).address + line * size
                      : operands.locate(operand, line, 0, false).address + place * size,
          stride};
}

// What it reads past the last element shares its aligned 16 bytes, so it lies in the same allocation.
template <int SIZE> INLINED void load_aligned(u64 at, int count, u32 *word) {
  constexpr int WORDS = SIZE < 4 ? SIZE : 4;
  UNROLLED_FOR(half, SIZE / WORDS) {
    if (count > 2 * half) {
      const auto whole = global_at<const Vector<u32, WORDS>>(at)[half];
      UNROLLED_FOR(i, WORDS) word[WORDS * half + i] = whole.part[i];
    }
  }
}

// Nothing here uses what it has loaded, unless that is narrow and scattered, so all loads are in flight together.
template <class Type, int RUNS>
INLINED Words<RUNS * RUN> load(const Operands &operands, int operand, const Tile<RUNS> &tile) {
  constexpr int SIZE = sizeof(typename Type::Stored);
  const unsigned spacing = spacing_of(operand, tile);
  Words<RUNS *RUN> loaded = {};
  UNROLLED_FOR(r, RUNS) {
    u32 *word = loaded.word + r * (SIZE == 8 ? 2 * RUN : RUN);
    const Stretch stretch = find<SIZE>(operands, operand, tile, r);
    if (spacing == SPACING_UNKNOWN ? stretch.is_dense(SIZE, tile.count[r]) : spacing == SPACING_ALIGNED) {
      load_aligned<SIZE>(stretch.first, spacing == SPACING_UNKNOWN ? RUN : tile.count[r], word);
      continue;
    }
    u64 at[RUN];
    operands.spell_out(operand, tile, r, stretch, at);
    Bits<SIZE> bits = 0;
    UNROLLED_FOR(k, RUN) {
      if (!k || spacing != SPACING_SAME)
        bits = k < tile.count[r] ? *global_at<const Bits<SIZE>>(at[k]) : 0;
      if constexpr (SIZE >= 4)
        loaded.set(RUN * r + k, bits);
      else
        word[k * SIZE / 4] |= u32(bits) << 8 * (k * SIZE % 4);
    }
  }
  return loaded;
}

template <class Type, int RUNS>
INLINED void store(const Operands &operands, int operand, const Tile<RUNS> &tile,
                   const typename Type::Value (&values)[RUNS * RUN], bool of_lines) {
  constexpr int SIZE = sizeof(typename Type::Stored);
  const unsigned spacing = spacing_of(operand, tile);
  Words<RUNS * RUN> stored;
  UNROLLED_FOR(k, RUNS * RUN) {
    if constexpr (SIZE < 4)
      stored.set(k, u32(Type::store(values[k])));
    else
      stored.set(k, values[k]);
  }
  UNROLLED_FOR(r, RUNS) {
    const int count = stored_count(tile, r, of_lines);
    const Stretch stretch = find<SIZE>(operands, operand, tile, r);
    if (spacing == SPACING_UNKNOWN ? stretch.is_dense(SIZE, count) : spacing == SPACING_ALIGNED && count == RUN) {
      store_dense<SIZE>(stretch.first, stored, r);
      continue;
    }
    u64 at[RUN];
    operands.spell_out(operand, tile, r, stretch, at);
    store_each<SIZE>(at, count, stored, r);
  }
}

template <int RUNS> INLINED Words<RUNS * RUN> indices(const Operands &operands, int operand, const Tile<RUNS> &tile) {
  Words<RUNS * RUN> values;
  UNROLLED_FOR(r, RUNS) {
    u64 at[RUN];
    operands.spell_out(operand, tile, r, operands.find(operand, tile, r), at);
    UNROLLED_FOR(k, RUN) values.set(RUN * r + k, at[k]);
  }
  return values;
}

// With a rounded reciprocal, one correction gives the rounded quotient (Brisebarre, Muller and Raina, 2004), as long as
// nothing comes near the ends of the range. That takes half the instructions of a division.
template <class V, int N> INLINED void divide_all(const V (&x)[N], V y, V (&quotients)[N]) {
  constexpr V MOST = V(sizeof(V) == 4 ? 0x1p50 : 0x1p450);
  const auto is_moderate = [](V value) { return (fabs(value) >= 1 / MOST) & (fabs(value) <= MOST); };
  bool moderate = is_moderate(y);
  UNROLLED_FOR(k, N) moderate &= is_moderate(x[k]);
  if (moderate) {
    const V reciprocal = 1 / y;
    UNROLLED_FOR(k, N) {
      const V guess = x[k] * reciprocal;
      if constexpr (sizeof(V) == 4)
        quotients[k] = fmaf(fmaf(-y, guess, x[k]), reciprocal, guess);
      else
        quotients[k] = fma(fma(-y, guess, x[k]), reciprocal, guess);
    }
  } else {
    UNROLLED_FOR(k, N) quotients[k] = x[k] / y;
  }
}

template <class V, int N> INLINED Words<N> words_of(const V (&values)[N]) {
  Words<N> words = {};
  UNROLLED_FOR(k, N) words.set(k, values[k]);
  return words;
}

template <class Program, int RUN_COUNT> class Evaluator {
  const Operands operands;

public:
  static constexpr int RUNS = RUN_COUNT, N = RUNS * RUN;
  static constexpr bool is_compiled = true;
  struct Job {
    job_head head;
    u64 words[Program::WORDS];
  };
  const job_head &head;
  char *const own_memory;

  INLINED Evaluator(const Job &job, char *memory)
      : operands{job.words, Program::KEPT, Program::RANK}, head(job.head), own_memory(memory) {}

  template <class Visitor> INLINED void run(int part, const Tile<RUNS> &tile, Visitor &&visitor) const {
    Program::run(part, operands, tile, visitor);
  }
};

} // namespace gpuprim::fused

#endif
