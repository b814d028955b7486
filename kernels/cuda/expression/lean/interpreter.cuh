// The lean interpreter (lean.h). It reads its code from the kernel's parameter, so a block starts with no copy and no
// barrier. A warp's quads of one run lie side by side in a plane, as they do in memory.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_LEAN_INTERPRETER_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_LEAN_INTERPRETER_CUH

#include "kernels/cuda/expression/access.cuh"
#include "kernels/cuda/expression/lean_kernels.h"
#include "kernels/cuda/expression/rolled.cuh"

namespace gpuprim::fused {

// Only a WIDE one gets steps with values of eight bytes.
template <bool WIDE> class LeanInterpreter {
public:
  static constexpr int RUNS = WIDE ? LEAN_WIDE_RUNS : LEAN_RUNS, N = RUNS * RUN;
  static constexpr bool is_compiled = false;
  using Job = interpreter_job;
  const job_head &head;
  char *const own_memory;

  INLINED LeanInterpreter(const Job &job, char *memory) : head(job.head), own_memory(memory), words(job.words) {
    char *room = memory + head.own_bytes;
    room += -unsigned(u64(room)) % LEAN_ALIGNMENT;
    planes = reinterpret_cast<Quad *>(room + threadIdx.x / LANES * LANES * head.pitch_bytes) + threadIdx.x % LANES;
  }

  template <class Visitor> INLINED void run(int part, const Tile<RUNS> &tile, Visitor &&visitor) const {
    int counts = RUN;
    UNROLLED_FOR(r, RUNS) counts &= tile.count[r];
    const bool full = counts && tile.step == 1;
    run_with(
        part, [&](Step step) { load(step, tile, full); },
        [&](Step step, const Words<N> &values) { store(step, tile, full, values); }, visitor);
  }

  // For a kernel that knows more of its operands. load(step) starts to fill the quads of plane step.to().
  template <class Load, class Store, class Visitor>
  INLINED void run_with(int part, Load load, Store store, Visitor &&visitor) const {
    unsigned at = head.starts[part];
    u64 next = words[at];
    const auto advance = [&] {
      const u64 present = next;
      next = words[++at];
      return Step{u32(present), u32(present >> 32)};
    };
    while (Step{u32(next)}.op() == OP_LOAD)
      load(advance());
    await_copies();
    Words<N> a = {};
    while (Step{u32(next)}.op() != OP_END)
      perform(advance(), store, a, visitor);
  }

  using Quad = Vector<u32, RUN>;
  INLINED Quad &quad(unsigned plane, int q) const { return (planes + plane * RUNS * LANES)[q * LANES]; }

private:
  static constexpr unsigned LANES = 32;
  const u64 *const words;
  const unsigned constants = head.constants;
  Quad *planes;

  // Keeps the compiler from moving work across this point. It would carry 16 predicates out of a comparison's two
  // branches, widen the indices before the loop, and hold a rare store's predicates through all steps.
  static INLINED u32 pinned(u32 word) {
    asm volatile("" : "+r"(word));
    return word;
  }

  template <class V> static constexpr bool HAS = WIDE || sizeof(V) == 4;
  template <class V> static constexpr int QUADS = RUNS * sizeof(V) / 4;

  template <class V> INLINED V constant(unsigned number) const { return low_bits<V>(words[constants + 2 * number]); }

  INLINED void read(Words<N> &values, unsigned plane, int first, int end) const {
    UNROLLED_FOR(q, end - first) {
      const Quad found = quad(plane, first + q);
      UNROLLED_FOR(k, 4) values.word[4 * (first + q) + k] = found.part[k];
    }
  }

  INLINED void write(const Words<N> &values, unsigned plane, int first, int end) const {
    UNROLLED_FOR(q, end - first) {
      const u32 *word = values.word + 4 * (first + q);
      quad(plane, first + q) = {word[0], word[1], word[2], word[3]};
    }
  }

  template <class V> INLINED void fetch(Words<N> &values, unsigned number, bool in_plane) const {
    if (in_plane)
      read(values, number, 0, QUADS<V>);
    else
      UNROLLED_FOR(k, N) values.set(k, constant<V>(number));
  }

  // All results come first, since one may have another width than the values that it replaces.
  template <class Function> static INLINED void replace(Words<N> &values, Function function) {
    using Result = decltype(function(0));
    if constexpr (HAS<Result>) {
      Words<N> results;
      UNROLLED_FOR(k, N) results.set(k, function(k));
      UNROLLED_FOR(i, 4 * QUADS<Result>)
      values.word[i] = sizeof(Result) == 4 ? pinned(results.word[i]) : results.word[i];
    }
  }

  template <class V, class Function> static INLINED void apply(Words<N> &a, Function function) {
    if constexpr (HAS<V>)
      replace(a, [&](int k) { return function(a.template get<V>(k)); });
  }

  template <class V, class Function> INLINED void apply(Words<N> &a, Step step, Function function) const {
    if constexpr (HAS<V>) {
      if (step.has(IN_PLANE << 1)) {
        Words<N> b;
        read(b, step.b(), 0, QUADS<V>);
        replace(a, [&](int k) { return function(a.template get<V>(k), b.template get<V>(k)); });
      } else {
        const V b = constant<V>(step.b());
        replace(a, [&](int k) { return function(a.template get<V>(k), b); });
      }
    }
  }

  template <class V> INLINED void choose(Words<N> &a, Step step) const {
    if constexpr (HAS<V>) {
      Words<N> b, c;
      fetch<V>(b, step.b(), step.has(IN_PLANE << 1));
      fetch<V>(c, step.c(), step.has(IN_PLANE << 2));
      replace(a, [&](int k) { return a.word[k] ? b.template get<V>(k) : c.template get<V>(k); });
    }
  }

  template <class V, class Function> INLINED void join_test(Words<N> &a, Step step, Function test) const {
    if constexpr (HAS<V>) {
      Words<N> b;
      read(b, step.b(), 0, QUADS<V>);
      const V c = constant<V>(step.c());
      replace(a, [&](int k) { return test(b.template get<V>(k), c) ? a.word[k] : 0U; });
    }
  }

  // A quad at a time. The first source is in a plane.
  template <class V, class Function> INLINED void roll(Step step, Function function) const {
    if constexpr (HAS<V>) {
      using Values = Vector<V, sizeof(Quad) / sizeof(V)>;
#pragma unroll 1
      for (int q = 0; q < QUADS<V>; q++) {
        Values a = low_bits<Values>(quad(step.a(), q));
        const bool in_plane = step.has(IN_PLANE << 1);
        const Values b = low_bits<Values>(quad(in_plane ? step.b() : step.a(), q));
        UNROLLED_FOR(k, int(sizeof(Quad) / sizeof(V))) {
          a.part[k] = function(a.part[k], in_plane ? b.part[k] : constant<V>(step.b()));
        }
        quad(step.to(), q) = low_bits<Quad>(a);
      }
    }
  }

  template <class Store, class Visitor>
  INLINED void perform(Step step, Store store, Words<N> &a, Visitor &visitor) const {
    if (step.has(READS_A))
      read(a, step.a(), 0, RUNS);
    if (WIDE && step.has(READS_WIDE_A))
      read(a, step.a(), RUNS, 2 * RUNS);
    // clang-format off
    switch (step.op()) {
    case OP_STORE: store(step, a); break;
    case OP_NOTHING: break;
    case OP_TAKE_B: fetch<Bits<WIDE ? 8 : 4>>(a, step.b(), false); break; // a narrow one is there twice
    case OP_GIVE: visitor.give(fold_of(step), a); break;
    case OP_TAKE: visitor.take(fold_of(step), a); break;
    case OP_PACK_F16: apply<f32>(a, [](f32 x) { return u32(F16::store(x)); }); break;
    case OP_PACK_BF16: apply<f32>(a, [](f32 x) { return u32(BF16::store(x)); }); break;
#define SOURCES_1 a
#define SOURCES_2 a, b
#define ROLLED(FN, name, V, E, arguments) \
  case rolled_key(FN_##FN, GPUPRIM_##E): \
    roll<V>(step, [](V a, [[maybe_unused]] V b) { return fn_##name##_##V(SOURCES_##arguments); }); break;
#define CONVERSION(V, FROM, T, TO) \
  case OP_##FROM##_TO_##TO: apply<V>(a, [](V x) { return load_##T(V##_to_##T(x)); }); break;
#define FUNCTION_OF_1(function, V) apply<V>(a, [](V x) { return function(x); })
#define FUNCTION_OF_2(function, V) apply<V>(a, step, [](V x, V y) { return function(x, y); })
#define FUNCTION_OF_3(function, V) choose<V>(a, step)
#define FUNCTION_OF(FN, name, V, E, arguments) case OP_##FN##_##E: FUNCTION_OF_##arguments(fn_##name##_##V, V); break;
#define JOINED_TEST(FN, name, V, E, arguments) \
  case OP_AND_##FN##_##E: join_test<V>(a, step, [](V x, V y) { return fn_##name##_##V(x, y); }); break;
    case OP_ROLLED:
      switch (rolled_key(step.detail(), step.type())) { LEAN_FUNCTIONS(ROLLED) }
      a = {}; // so that it need not outlive them
      break;
    UNROLLED_CONVERSIONS(CONVERSION) UNROLLED_FUNCTIONS(FUNCTION_OF) JOINED_TESTS(JOINED_TEST)
#undef SOURCES_1
#undef SOURCES_2
#undef ROLLED
#undef CONVERSION
#undef FUNCTION_OF_1
#undef FUNCTION_OF_2
#undef FUNCTION_OF_3
#undef FUNCTION_OF
#undef JOINED_TEST
    default: __builtin_unreachable();
    }
    // clang-format on
    if (step.has(SAVES))
      write(a, step.to(), 0, RUNS);
    if (WIDE && step.has(SAVES_WIDE))
      write(a, step.to(), RUNS, 2 * RUNS);
  }

  // Where a tile lies in an operand.
  struct Runs {
    u64 first[RUNS];
    int stride;   // between the places or lines that a run goes along
    bool repeats; // at each step along the other axis

    INLINED bool are_quads() const {
      unsigned bits = 0;
      UNROLLED_FOR(r, RUNS) bits |= unsigned(first[r]);
      return (stride == 4) & (bits % 16 == 0);
    }
  };

  INLINED Runs find(Step step, const Tile<RUNS> &tile) const {
    const u64 *own = Operands{words, 1, 2}.record(step.c());
    const int down = int(pinned(u32(own[1]))), along = int(pinned(u32(own[2])));
    Runs runs = {{}, tile.across ? down : along, tile.across ? !along : !down && head.lines > 1};
    UNROLLED_FOR(r, RUNS) {
      const int line = int(pinned(u32(tile.line[r]))), place = int(pinned(u32(tile.place[r])));
      runs.first[r] = own[0] + i64(line) * down + i64(place) * along;
    }
    return runs;
  }

  // What is broadcast comes by plain loads, which the first cache serves. So it must where a thread's runs are
  // neighbours, and each takes half of a sector.
  INLINED void load(Step step, const Tile<RUNS> &tile, bool full) const {
    const Runs runs = find(step, tile);
    const bool dense = full & runs.are_quads();
    if (WIDE && step.detail() == 8) {
      load_runs<8>(step, tile, runs);
    } else if (dense & !runs.repeats & (unsigned(runs.first[1] - runs.first[0]) != sizeof(Quad))) {
      UNROLLED_FOR(r, RUNS) start_streaming(&quad(step.to(), r), reinterpret_cast<const void *>(runs.first[r]));
    } else if (dense & runs.repeats) {
      Quad found[RUNS];
      UNROLLED_FOR(r, RUNS) found[r] = *global_at<const Quad>(runs.first[r]);
      UNROLLED_FOR(r, RUNS) quad(step.to(), r) = found[r];
    } else {
      load_runs<4>(step, tile, runs);
    }
  }

  template <int SIZE> INLINED void load_runs(Step step, const Tile<RUNS> &tile, const Runs &runs) const {
    constexpr int SPAN = SIZE / 4; // the words of an element, and the quads of a run
    if (!runs.stride) {
      Words<N> values;
      UNROLLED_FOR(r, RUNS) {
        const Bits<SIZE> found = tile.count[r] ? *global_at<const Bits<SIZE>>(runs.first[r]) : 0;
        UNROLLED_FOR(k, RUN) values.set(RUN * r + k, found);
      }
      return write(values, step.to(), 0, SPAN * RUNS);
    }
    const u64 apart = i64(runs.stride) * int(tile.step);
    UNROLLED_FOR(r, RUNS) {
      const auto to = [&](int k) { return quad(step.to(), SPAN * r + SPAN * k / 4).part + SPAN * k % 4; };
      const auto from = [&](int k) { return reinterpret_cast<const void *>(runs.first[r] + k * apart); };
      if (Stretch{runs.first[r], apart}.is_dense(SIZE, tile.count[r])) {
        UNROLLED_FOR(q, SPAN) start_copy<16>(to(2 * q), from(2 * q));
        continue;
      }
      UNROLLED_FOR(k, RUN) {
        if (k < tile.count[r])
          start_copy<SIZE>(to(k), from(k));
      }
    }
  }

  INLINED void store(Step step, const Tile<RUNS> &tile, bool full, const Words<N> &values) const {
    const Runs runs = find(step, tile);
    if (full & runs.are_quads() & (step.detail() == 4) & !step.to())
      UNROLLED_FOR(r, RUNS) store_dense<4>(runs.first[r], values, r);
    else if (WIDE && step.detail() == 8)
      store_runs<8>(step, tile, runs, values);
    else if (step.detail() == 4)
      store_runs<4>(step, tile, runs, values);
    else if (step.detail() == 2)
      store_runs<2>(step, tile, runs, values);
    else
      store_runs<1>(step, tile, runs, values);
  }

  template <int SIZE>
  static INLINED void store_runs(Step step, Tile<RUNS> tile, const Runs &runs, const Words<N> &values) {
    const u64 apart = i64(runs.stride) * int(tile.step);
    UNROLLED_FOR(r, RUNS) {
      tile.count[r] = pinned(tile.count[r]), tile.place[r] = pinned(u32(tile.place[r]));
      const int count = stored_count(tile, r, step.to());
      const u64 first = runs.first[r];
      if (Stretch{first, apart}.is_dense(SIZE, count))
        store_dense<SIZE>(first, values, r);
      else
        store_each<SIZE>({first, first + apart, first + 2 * apart, first + 3 * apart}, count, values, r);
    }
  }
};

} // namespace gpuprim::fused

#endif
