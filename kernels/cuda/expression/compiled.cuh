// The compiled evaluator: what the Program that source.c writes is made of. Only NVRTC reads this.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_COMPILED_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_COMPILED_CUH

namespace gpuprim::fused {

// Nothing here uses what it has loaded, unless that is narrow and scattered, so all loads are in flight together.
template <class Type, int RUNS>
INLINED Words<RUNS * RUN> load(const Operands &operands, int operand, const Tile<RUNS> &tile) {
  constexpr int SIZE = sizeof(typename Type::Stored);
  Words<RUNS *RUN> loaded = {};
  UNROLLED_FOR(r, RUNS) {
    u32 *word = loaded.word + r * (SIZE == 8 ? 2 * RUN : RUN);
    const Stretch stretch = operands.find(operand, tile, r);
    if (stretch.is_dense(SIZE, tile.count[r])) {
      const auto whole = *global_at<const Vector<u32, SIZE>>(stretch.first);
      UNROLLED_FOR(i, SIZE) word[i] = whole.part[i];
      continue;
    }
    u64 at[RUN];
    operands.spell_out(operand, tile, r, stretch, at);
    UNROLLED_FOR(k, RUN) {
      const Bits<SIZE> bits = k < tile.count[r] ? *global_at<const Bits<SIZE>>(at[k]) : 0;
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
  Words<RUNS * RUN> stored;
  UNROLLED_FOR(k, RUNS * RUN) {
    if constexpr (SIZE < 4)
      stored.set(k, u32(Type::store(values[k])));
    else
      stored.set(k, values[k]);
  }
  UNROLLED_FOR(r, RUNS) {
    const int count = stored_count(tile, r, of_lines);
    const Stretch stretch = operands.find(operand, tile, r);
    if (stretch.is_dense(SIZE, count)) {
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
