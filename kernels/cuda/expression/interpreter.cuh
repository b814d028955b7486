// The evaluator that is built ahead, and runs any expression's code (code.h).
//
//   operands --all copies in flight--> planes --> accumulator OP b --> planes, the visitor, or an output
//
// A thread's planes are its own, so it needs no barrier. They lie together, and threads are an odd number of 16 bytes
// apart, so that a step's addresses are immediates and its accesses meet in no bank. A step is decoded once for all of
// a thread's elements, which is what makes it cheap.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_INTERPRETER_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_INTERPRETER_CUH

#include "kernels/cuda/expression/access.cuh"
#include "kernels/cuda/expression/rolled.cuh"

namespace gpuprim::fused {

template <int RUN_COUNT> class Interpreter {
public:
  static constexpr int RUNS = RUN_COUNT, N = RUNS * RUN;
  static constexpr bool is_compiled = false;
  using Job = interpreter_job;
  const job_head &head;
  char *const own_memory;

  // Shared memory holds the kernel's own bytes, the job's words, and the planes. All threads come here.
  INLINED Interpreter(const Job &job, char *memory) : head(job.head), own_memory(memory) {
    u64 *copy = reinterpret_cast<u64 *>(memory + head.own_bytes);
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < head.copied; i += blockDim.x)
      copy[i] = head.outside ? head.outside[i] : job.words[i];
    words = copy;
    planes = reinterpret_cast<char *>(copy + head.copied) + threadIdx.x * head.pitch_bytes;
    __syncthreads();
  }

  // For a job that is in shared memory already.
  INLINED Interpreter(const job_head &job, const u64 *its_words, char *room)
      : head(job), own_memory(nullptr), words(its_words), planes(room + threadIdx.x * job.pitch_bytes) {}

  template <class Visitor> INLINED void run(int part, const Tile<RUNS> &tile, Visitor &&visitor) const {
    const Operands operands = {words, head.kept, head.rank};
    const Pair *code = reinterpret_cast<const Pair *>(head.outside ? head.outside : words) + head.starts[part];
    Pair next = *code;
    const auto advance = [&] {
      const Pair present = next;
      next = *++code;
      return Step{present.part[0], present.part[1]};
    };
    do { // more than once only if inputs are spilled
      while (Step{next.part[0]}.op() == OP_LOAD)
        load(operands, advance(), tile);
      await_copies();
      Words<N> a = {};
      while (Step{next.part[0]}.op() > OP_LOAD)
        perform(operands, advance(), tile, a, visitor);
    } while (Step{next.part[0]}.op() != OP_END);
  }

private:
  using Pair = Vector<u32, 2>;
  using Quad = Vector<u32, 4>;
  const u64 *words;
  char *planes;

  // A plane, or a constant, whose quads are all in one place.
  struct Source {
    const char *first;
    unsigned stride;
    INLINED Quad quad(int q) const { return *reinterpret_cast<const Quad *>(first + q * stride); }
  };

  INLINED Quad *plane(unsigned number) const { return reinterpret_cast<Quad *>(planes) + number * RUNS; }
  INLINED const char *constants() const { return reinterpret_cast<const char *>(words + head.constants); }

  INLINED Source source(unsigned number, bool in_plane) const {
    return {(in_plane ? planes : constants()) + number * (in_plane ? RUNS * 16 : 16), in_plane ? 16U : 0U};
  }

  static INLINED void read(Words<N> &values, Source from, int first, int end) {
    UNROLLED_FOR(q, end - first) {
      const Quad quad = from.quad(first + q);
      UNROLLED_FOR(i, 4) values.word[4 * (first + q) + i] = quad.part[i];
    }
  }

  INLINED void write(const Words<N> &values, unsigned number, int first, int end) const {
    UNROLLED_FOR(q, end - first) {
      const u32 *word = values.word + 4 * (first + q);
      plane(number)[first + q] = {word[0], word[1], word[2], word[3]};
    }
  }

  // All results come first, since one may have another width than the values that it replaces.
  template <class Function> static INLINED void replace(Words<N> &values, Function function) {
    decltype(function(0)) results[N];
    UNROLLED_FOR(k, N) results[k] = function(k);
    UNROLLED_FOR(k, N) values.set(k, results[k]);
  }

  // The first half of b is read before the step is known, and whatever it is, so that no register outlives a step.
  template <class Visitor>
  INLINED void perform(const Operands &operands, Step step, const Tile<RUNS> &tile, Words<N> &a,
                       Visitor &visitor) const {
    const Source second = source(step.b(), step.has(IN_PLANE << 1));
    Words<N> b;
    read(b, second, 0, RUNS);
    if (step.has(READS_A))
      read(a, source(step.a(), true), 0, RUNS);
    if (step.has(READS_WIDE_A))
      read(a, source(step.a(), true), RUNS, 2 * RUNS);
    switch (step.op()) {
    case OP_STORE:
      store(operands, step, tile, a);
      break;
    case OP_NOTHING:
      break;
    case OP_TAKE_B:
      UNROLLED_FOR(k, 2 * N) a.word[k] = b.word[k % 4];
      break;
    case OP_ROLLED:
      run_rolled(step, planes, constants(), N);
      a = {}; // so that it need not outlive the calls
      break;
    case OP_GIVE:
      visitor.give(fold_of(step), a);
      break;
    case OP_TAKE:
      visitor.take(fold_of(step), a);
      break;
    case OP_SPILL:
    case OP_UNSPILL:
      move_spilled(step);
      break;
      // clang-format off
#define EACH_OF(op, before, value) case op: before; replace(a, [&](int k) { return value; }); break;
#define A(V) a.template get<V>(k)
#define UNPACKING(E) EACH_OF(OP_UNPACK_##E, , unpacked<E>(a, k))
#define CONVERSION(V, FROM, T, TO) EACH_OF(OP_##FROM##_TO_##TO, , load_##T(V##_to_##T(A(V))))
#define FUNCTION_OF_1(op, function, V) EACH_OF(op, , function(A(V)))
#define FUNCTION_OF_2(op, function, V) \
  EACH_OF(op, read(b, second, RUNS, RUNS * sizeof(V) / 4), function(A(V), b.template get<V>(k)))
#define FUNCTION_OF_3(op, function, V) case op: choose<V>(a, b, second, step); break;
#define FUNCTION_OF(FN, name, V, E, arguments) FUNCTION_OF_##arguments(OP_##FN##_##E, fn_##name##_##V, V)
    EACH_OF(OP_PACK_F16, , u32(F16::store(A(f32))))
    EACH_OF(OP_PACK_BF16, , u32(BF16::store(A(f32))))
    NARROW_TYPES(UNPACKING) UNROLLED_CONVERSIONS(CONVERSION) UNROLLED_FUNCTIONS(FUNCTION_OF)
#undef EACH_OF
#undef A
#undef UNPACKING
#undef CONVERSION
#undef FUNCTION_OF_1
#undef FUNCTION_OF_2
#undef FUNCTION_OF_3
#undef FUNCTION_OF
    default:
      __builtin_unreachable();
      // clang-format on
    }
    if (step.has(SAVES))
      write(a, step.to(), 0, RUNS);
    if (step.has(SAVES_WIDE))
      write(a, step.to(), RUNS, 2 * RUNS);
  }

  template <class V> INLINED void choose(Words<N> &a, Words<N> &b, Source second, Step step) const {
    Words<N> c;
    read(b, second, RUNS, RUNS * sizeof(V) / 4);
    read(c, source(step.c(), step.has(IN_PLANE << 2)), 0, RUNS * sizeof(V) / 4);
    replace(a, [&](int k) { return a.word[k] ? b.template get<V>(k) : c.template get<V>(k); });
  }

  template <int SIZE> static INLINED void load_each(char *to, const u64 (&at)[RUN], int count) {
    if constexpr (SIZE >= 4) {
      UNROLLED_FOR(k, RUN) {
        if (k < count)
          start_copy<SIZE>(to + k * SIZE, reinterpret_cast<const void *>(at[k]));
      }
    } else {
      Vector<Bits<SIZE>, RUN> loaded;
      UNROLLED_FOR(k, RUN) loaded.part[k] = k < count ? *global_at<const Bits<SIZE>>(at[k]) : 0;
      *reinterpret_cast<decltype(loaded) *>(to) = loaded;
    }
  }

  // The commonest case is decided once for all runs: four bytes an element, one axis in each group, and all dense.
  static INLINED bool find_quads(const Operands &operands, Step step, const Tile<RUNS> &tile, u64 (&at)[RUNS]) {
    const u64 *own = Operands{operands.words, 1, 2}.record(step.c());
    bool dense =
        (operands.rank == 2) & (step.detail() == 4) & (tile.step == 1) & ((tile.across ? own[1] : own[2]) == 4);
    UNROLLED_FOR(r, RUNS) {
      at[r] = own[0] + tile.line[r] * own[1] + tile.place[r] * own[2];
      dense &= (tile.count[r] == RUN) & (unsigned(at[r]) % 16 == 0);
    }
    return dense;
  }

  INLINED void load(const Operands &operands, Step step, const Tile<RUNS> &tile) const {
    u64 at[RUNS];
    if (find_quads(operands, step, tile, at)) {
      UNROLLED_FOR(r, RUNS) start_copy<16>(plane(step.to()) + r, reinterpret_cast<const void *>(at[r]));
    } else {
      load_runs(operands, step, tile);
    }
  }

  static INLINED void store(const Operands &operands, Step step, const Tile<RUNS> &tile, const Words<N> &values) {
    u64 at[RUNS];
    if (find_quads(operands, step, tile, at) && !step.to()) {
      UNROLLED_FOR(r, RUNS) store_dense<4>(at[r], values, r);
    } else {
      store_runs(operands, step, tile, values);
    }
  }

  INLINED void load_runs(const Operands &operands, Step step, const Tile<RUNS> &tile) const {
    const unsigned size = step.detail();
    UNROLLED_FOR(r, RUNS) {
      char *to = reinterpret_cast<char *>(plane(step.to()) + (size % 8 ? r : 2 * r));
      const Stretch stretch = operands.find(step.c(), tile, r);
      const char *from = reinterpret_cast<const char *>(stretch.first);
      if (size && stretch.is_dense(size, tile.count[r])) {
        if (size == 4)
          start_copy<16>(to, from);
        else if (size == 8) // each of the two takes half of every sector
          start_copy<16>(to, from), start_copy<16>(to + 16, from + 16);
        else
          size == 2 ? start_copy<8>(to, from) : start_copy<4>(to, from);
        continue;
      }
      u64 at[RUN];
      operands.spell_out(step.c(), tile, r, stretch, at);
      const int count = tile.count[r];
      size == 4   ? load_each<4>(to, at, count)
      : size == 8 ? load_each<8>(to, at, count)
      : size == 2 ? load_each<2>(to, at, count)
      : size == 1 ? load_each<1>(to, at, count)
                  : void(*reinterpret_cast<Vector<u64, RUN> *>(to) = {at[0], at[1], at[2], at[3]});
    }
  }

  static INLINED void store_runs(const Operands &operands, Step step, const Tile<RUNS> &tile, const Words<N> &values) {
    const unsigned size = step.detail();
    UNROLLED_FOR(r, RUNS) {
      const int count = stored_count(tile, r, step.to());
      const Stretch stretch = operands.find(step.c(), tile, r);
      if (stretch.is_dense(size, count)) {
        size == 4   ? store_dense<4>(stretch.first, values, r)
        : size == 8 ? store_dense<8>(stretch.first, values, r)
        : size == 2 ? store_dense<2>(stretch.first, values, r)
                    : store_dense<1>(stretch.first, values, r);
        continue;
      }
      u64 at[RUN];
      operands.spell_out(step.c(), tile, r, stretch, at);
      size == 4   ? store_each<4>(at, count, values, r)
      : size == 8 ? store_each<8>(at, count, values, r)
      : size == 2 ? store_each<2>(at, count, values, r)
                  : store_each<1>(at, count, values, r);
    }
  }

  INLINED void move_spilled(Step step) const {
    const u64 threads = u64(gridDim.x) * blockDim.x, thread = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    Quad *far = reinterpret_cast<Quad *>(head.spilled) + (step.detail() + 256U * step.c()) * RUNS * threads + thread;
    UNROLLED_FOR(q, RUNS) {
      if (step.op() == OP_SPILL)
        far[q * threads] = plane(step.to())[q];
      else
        plane(step.to())[q] = far[q * threads];
    }
  }
};

} // namespace gpuprim::fused

#endif
