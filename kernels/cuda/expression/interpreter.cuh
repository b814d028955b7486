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
    for (unsigned i = threadIdx.x; i < head.inside; i += blockDim.x)
      copy[i] = job.words[i];
    words = head.inside ? copy : head.outside;
    planes = memory + head.own_bytes + (head.inside + 1) / 2 * 16 + threadIdx.x * head.pitch_bytes;
    __syncthreads();
  }

  // For a job that is in shared memory already.
  INLINED Interpreter(const job_head &job, const u64 *its_words, char *memory)
      : head(job), own_memory(nullptr), words(its_words), planes(memory + threadIdx.x * job.pitch_bytes) {}

  template <class Visitor> INLINED void run(int part, const Tile<RUNS> &tile, Visitor &&visitor) const {
    const Operands operands = {words, head.kept, head.rank};
    const u64 *code = words + head.starts[part], *constants = words + head.constants;
    Words<N> a = {};
    for (u64 next = *code;;) {
      const step step = low_bits<::step>(next);
      next = *++code;
      if (step.op == OP_LOAD) {
        load(operands, step, tile);
        continue;
      }
      if (step.op == OP_END)
        return;
      Words<N> b;
      read(a, step.a, step.flags & READS_A, step.flags & READS_WIDE_A);
      read(b, step.b, step.flags & READS_B, step.flags & READS_WIDE_B);
      if (step.flags & SPREADS_B)
        spread(b, constants[step.b]);
      switch (step.op) {
      case OP_STORE:
        store(operands, step, tile, a);
        break;
      case OP_INDEX:
        fill_indices(operands, step.c, tile, a);
        break;
      case OP_TAKE_B:
        a = b;
        break;
      case OP_ROLLED:
        run_rolled(step, planes, constants, N);
        a = {}; // so that it need not outlive the call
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
#define EACH_OF(op, value) case op: replace(a, [&](int k) { return value; }); break;
#define UNPACKING(E) EACH_OF(OP_UNPACK_##E, unpacked<E>(a, k))
#define CONVERSION(V, FROM, T, TO) EACH_OF(OP_##FROM##_TO_##TO, load_##T(V##_to_##T(a.template get<V>(k))))
#define FUNCTION_OF_1(op, function, V) EACH_OF(op, function(a.template get<V>(k)))
#define FUNCTION_OF_2(op, function, V) EACH_OF(op, function(a.template get<V>(k), b.template get<V>(k)))
#define FUNCTION_OF_3(op, function, V) case op: choose<V>(a, b, step, constants); break;
#define FUNCTION_OF(FN, name, V, E, arguments) FUNCTION_OF_##arguments(OP_##FN##_##E, fn_##name##_##V, V)
      EACH_OF(OP_PACK_F16, u32(F16::store(a.template get<f32>(k))))
      EACH_OF(OP_PACK_BF16, u32(BF16::store(a.template get<f32>(k))))
      NARROW_TYPES(UNPACKING) UNROLLED_CONVERSIONS(CONVERSION) UNROLLED_FUNCTIONS(FUNCTION_OF)
#undef EACH_OF
#undef UNPACKING
#undef CONVERSION
#undef FUNCTION_OF
        // clang-format on
      }
      write(a, step.to, step.flags & SAVES, step.flags & SAVES_WIDE);
    }
  }

private:
  using Quad = Vector<u32, 4>;
  const u64 *words;
  char *planes;

  INLINED Quad *plane(unsigned number) const { return reinterpret_cast<Quad *>(planes) + number * RUNS; }

  INLINED void read(Words<N> &values, unsigned number, bool low, bool high) const {
    UNROLLED_FOR(q, 2 * RUNS) {
      if (q < RUNS ? low : high) {
        const Quad quad = plane(number)[q];
        UNROLLED_FOR(i, 4) values.word[4 * q + i] = quad.part[i];
      }
    }
  }

  INLINED void write(const Words<N> &values, unsigned number, bool low, bool high) const {
    UNROLLED_FOR(q, 2 * RUNS) {
      const u32 *word = values.word + 4 * q;
      if (q < RUNS ? low : high)
        plane(number)[q] = {word[0], word[1], word[2], word[3]};
    }
  }

  static INLINED void spread(Words<N> &values, u64 constant) { UNROLLED_FOR(k, N) values.set(k, constant); }

  // All results come first, since one may have another width than the values that it replaces.
  template <class Function> static INLINED void replace(Words<N> &values, Function function) {
    decltype(function(0)) results[N];
    UNROLLED_FOR(k, N) results[k] = function(k);
    UNROLLED_FOR(k, N) values.set(k, results[k]);
  }

  template <class V> INLINED void choose(Words<N> &a, const Words<N> &b, step step, const u64 *constants) const {
    Words<N> c;
    if (step.flags & IS_CONSTANT << 2)
      spread(c, constants[step.c]);
    else
      read(c, step.c, true, sizeof(V) == 8);
    replace(a, [&](int k) { return a.word[k] ? b.template get<V>(k) : c.template get<V>(k); });
  }

  static INLINED Fold fold_of(step step) {
    return {step.b >> FOLD_CODE_SHIFT, step.detail, step.flags >> TYPE_SHIFT,
            step.b % FOLD_EXCLUSIVE,   step.c,      (step.b & FOLD_EXCLUSIVE) != 0};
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

  INLINED void load(const Operands &operands, step step, const Tile<RUNS> &tile) const {
    const unsigned size = step.detail;
    UNROLLED_FOR(r, RUNS) {
      char *to = reinterpret_cast<char *>(plane(step.to) + (size == 8 ? 2 * r : r));
      const Stretch stretch = operands.find(step.c, tile, r);
      const char *from = reinterpret_cast<const char *>(stretch.first);
      if (stretch.is_dense(size, tile.count[r])) {
        if (size == 4)
          start_copy<16, true>(to, from);
        else if (size == 8) // each of the two takes half of every sector
          start_copy<16>(to, from), start_copy<16>(to + 16, from + 16);
        else
          size == 2 ? start_copy<8>(to, from) : start_copy<4>(to, from);
        continue;
      }
      u64 at[RUN];
      operands.spell_out(step.c, tile, r, stretch, at);
      const int count = tile.count[r];
      size == 4   ? load_each<4>(to, at, count)
      : size == 8 ? load_each<8>(to, at, count)
      : size == 2 ? load_each<2>(to, at, count)
                  : load_each<1>(to, at, count);
    }
    if (step.b)
      await_copies();
  }

  static INLINED void store(const Operands &operands, step step, const Tile<RUNS> &tile, const Words<N> &values) {
    const unsigned size = step.detail;
    UNROLLED_FOR(r, RUNS) {
      const int count = stored_count(tile, r, step.b);
      const Stretch stretch = operands.find(step.c, tile, r);
      if (stretch.is_dense(size, count)) {
        size == 4   ? store_dense<4>(stretch.first, values, r)
        : size == 8 ? store_dense<8>(stretch.first, values, r)
        : size == 2 ? store_dense<2>(stretch.first, values, r)
                    : store_dense<1>(stretch.first, values, r);
        continue;
      }
      u64 at[RUN];
      operands.spell_out(step.c, tile, r, stretch, at);
      size == 4   ? store_each<4>(at, count, values, r)
      : size == 8 ? store_each<8>(at, count, values, r)
      : size == 2 ? store_each<2>(at, count, values, r)
                  : store_each<1>(at, count, values, r);
    }
  }

  INLINED void move_spilled(step step) const {
    const u64 threads = u64(gridDim.x) * blockDim.x, thread = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    Quad *far = reinterpret_cast<Quad *>(head.spilled) + (step.b + 256U * step.c) * RUNS * threads + thread;
    UNROLLED_FOR(q, RUNS) {
      if (step.op == OP_SPILL)
        far[q * threads] = plane(step.to)[q];
      else
        plane(step.to)[q] = far[q * threads];
    }
  }
};

} // namespace gpuprim::fused

#endif
