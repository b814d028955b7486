// The general kernels: a scan and a fold of runs for any types, operator and options, with the bits of the specialised
// ones. A block of the scan repeats
//
//   load and convert (batch.cuh) -> shared memory -> scan (chosen.cuh) -> shared memory -> convert and store
#include "kernels/cuda/scan/batch.cuh"
#include "kernels/cuda/scan/fold.cuh"

namespace gpuprim {
namespace {

struct General : Plain {
  static constexpr bool may_retry = true;
};

// What the steps share, besides the kind.
struct Work {
  StagedTile items;
  Spots::Memory spots;
  scan_task task;
  Tile<true, true> tile;
  unsigned taken;
  doubts noted;
  alignas(8) char meeting[(SCAN_WARPS + SCAN_THREADS) * sizeof(Node<f64_step, true>)];
};

__device__ Work &work() { return of_block<Work>(); }

__device__ void begin(const general_kind &given) {
  of_block<general_kind>() = given, of_block<scan_method>() = given.method;
}

__device__ long long directed(u64 offset) { return kind().reverse ? -offset : offset; }

__device__ char *address_of(const void *origin, general_type type, u64 offset) {
  return static_cast<char *>(const_cast<void *>(origin)) + directed(offset) * type.size;
}

__device__ __noinline__ void store_one(void *out, u64 index, u64 value) {
  store_bits(address_of(out, kind().out, index), kind().out.size, 0, to_outputs(Single{{value}}).of[0]);
}

__device__ void share(doubts noted) {
#pragma unroll
  for (int i = 0; i < DOUBTS; i++)
    if (noted.of[i])
      work().noted.of[i] = true;
}

// The initial value at a slot, or what the fold of nothing gives.
template <class S> __device__ __noinline__ typename S::T init_at(int slot) {
  const scan_task &task = work().task;
  general_type type = kind().accumulator;
  u64 bits = task.job.init, line;
  if (kind().inits.type) {
    const bool own = work().tile.find_line(task.layout, slot, line) && !task.shares_init;
    type = kind().inits;
    bits = load_bits(address_of(task.inits, type, own ? line : 0), type.size, 0);
  }
  const u64 value = convert(type, kind().accumulator, Single{{bits}}).of[0];
  typename S::T init = {};
  memcpy(&init, &value, sizeof init < sizeof value ? sizeof init : sizeof value);
  S::choose([&](auto method) {
    using Op = typename decltype(method)::Op;
    init = method.lift_alone(init);
    if constexpr (Op::is_quick)
      if (task.job.has_init) {
        doubts noted = {};
        Op::doubt_input(noted, method.typed(init)), Op::doubt_output(noted, method.typed(init));
        share(noted);
      }
  });
  return init;
}

// For all threads, between two __syncthreads. Replaces the items with their results.
template <int FIRST, int LAST, int ITEM_BYTES, int TOTAL_BYTES> __device__ __noinline__ void scan_items() {
  using S = ChosenScan<Chosen<FIRST, LAST, TOTAL_BYTES>, sizeof(StagedTile) / SCAN_THREADS / ITEM_BYTES, true>;
  using T = typename S::T;
  constexpr int EACH = VECTOR_BYTES / ITEM_BYTES;
  struct alignas(VECTOR_BYTES) Items {
    Untyped<ITEM_BYTES> of[EACH];
  };
  static_assert(sizeof(Meeting<S, SCAN_WARPS>) <= sizeof work().meeting);
  const scan_task &task = work().task;
  Part<S> part;
  part.tile = work().tile, part.first_slot = threadIdx.x / 32 * part.ELEMENTS;
  const auto items = [&](int i) -> Items & {
    return work().items.at<Items>(StagedTile::byte_of(part.slot(0) + i, ITEM_BYTES));
  };
  if (task.heads)
    part.load_heads([&](int slot) { return heads_of(task, part.tile, slot); });
#pragma unroll
  for (int i = 0; i < S::N; i += EACH) {
    const Items vector = items(i);
#pragma unroll
    for (int k = 0; k < EACH; k++)
      part.value[0][i + k] = T().with(vector.of[k]);
  }
  const auto judge = [&](auto method, bool as_inputs) {
    using Op = typename decltype(method)::Op;
    if constexpr (Op::is_quick) {
      doubts noted = {};
      part.each_element(task.layout, [&](T x) {
        as_inputs ? Op::doubt_input(noted, method.typed(x)) : Op::doubt_output(noted, method.typed(x));
      });
      share(noted);
    }
  };
  S::choose([&](auto method) {
    part.each([&](T &x, int, bool) { x = method.lift(x); });
    judge(method, true);
  });
  if (!scan_tile(task, part, *reinterpret_cast<Meeting<S, SCAN_WARPS> *>(work().meeting), kind().last_only))
    return;
  part.settle(task.job.exclusive, task.job.has_init, [](int slot) { return init_at<S>(slot); });
  S::choose([&](auto method) {
    judge(method, false);
    part.each([&](T &x, int, bool) { x = method.result(x); });
  });
#pragma unroll
  for (int i = 0; i < S::N; i += EACH) {
    Items vector;
#pragma unroll
    for (int k = 0; k < EACH; k++)
      vector.of[k] = part.value[0][i + k].template as<Untyped<ITEM_BYTES>>();
    items(i) = vector;
  }
}

// Between the arrays and the items, a batch at a time from step `first` on.
class Mover {
  const scan_task &task = work().task;
  const Tile<true, true> &tile = work().tile;
  const int steps = Spots::steps_for(kind().item_bytes);
  const Spots spots = {task.layout, kind().item_bytes, work().spots};

  // Calls visit(k, element) for those that are no padding.
  template <class Visit>
  __device__ void each_element(const void *array, general_type type, int first, Visit visit) const {
    char *const origin = address_of(array, type, tile.first + spots.first_offset());
    const long long direction = directed(1);
    with_size(type.size, [&](auto element) {
      spots.each_element<BATCH>(tile, first, [&](int k, u64 offset) {
        if (k < BATCH / 2 || steps >= BATCH)
          visit(k, reinterpret_cast<decltype(element) *>(origin)[direction * i64(offset)]);
      });
    });
  }

  // Calls visit(k, value) for the input or the decay of each item.
  template <class Visit> __device__ void each_value(int first, bool of_decay, Visit visit) const {
    const auto all = [&](auto value) {
#pragma unroll
      for (int k = 0; k < BATCH; k++)
        if (k < BATCH / 2 || steps >= BATCH)
          visit(k, work().items.at<decltype(value)>(spots.byte(first + k) + of_decay * sizeof value));
    };
    kind().accumulator.size == 8 ? all(u64()) : all(u32());
  }

public:
  __device__ void prepare() const { spots.prepare(kind().item_bytes); }

  __device__ void load() const {
#pragma unroll 1
    for (int of_decay = 0; of_decay <= kind().recurs; of_decay++)
#pragma unroll 1
      for (int first = 0; first < steps; first += BATCH) {
        const general_type type = of_decay ? kind().decays : kind().in;
        Batch x = {};
        if (type.type) {
          each_element(of_decay ? task.decays : task.job.in, type, first,
                       [&](int k, auto &element) { x.of[k] = element; });
          x = of_decay ? convert(type, kind().accumulator, x) : from_inputs(x);
        } else {
          x.change([&](u64) { return task.decay; });
        }
        each_value(first, of_decay, [&](int k, auto &value) { value = x.of[k]; });
      }
  }

  __device__ void store() const {
#pragma unroll 1
    for (int first = 0; first < steps; first += BATCH) {
      Batch x = {};
      each_value(first, false, [&](int k, auto &value) { x.of[k] = value; });
      x = to_outputs(x);
      each_element(task.job.out, kind().out, first, [&](int k, auto &element) { element = x.of[k]; });
    }
  }

  __device__ void store_ends() const {
    for (unsigned own = threadIdx.x; own < 1U << (task.layout.tile_bits - tile.span_bits); own += SCAN_THREADS) {
      const unsigned slot = own << tile.span_bits | (tile.places - 1),
                     byte = StagedTile::byte_of(slot, kind().item_bytes);
      u64 line;
      if (tile.find_line(task.layout, slot, line))
        store_one(task.job.out, line,
                  kind().accumulator.size == 8 ? work().items.at<u64>(byte) : work().items.at<u32>(byte));
    }
  }
};

// Apart, or what the compiler takes out of the loop over the tiles would crowd the registers.
__device__ __noinline__ void load_items() { Mover().load(); }
__device__ __noinline__ void store_items() { kind().reduces ? Mover().store_ends() : Mover().store(); }

__device__ void cut_to_length(scan_task &task) {
  const u64 length = *task.length, skipped = kind().reverse ? task.layout.length - length : 0;
  task.job.in = address_of(task.job.in, kind().in, skipped);
  task.decays = address_of(task.decays, kind().decays, skipped);
  task.job.out = address_of(task.job.out, kind().out, kind().reduces ? 0 : skipped);
  shorten(task, length);
}

// The arrays of fold.cuh.
template <class S> struct AnyArrays {
  using T = typename S::T;

  template <int ITEMS, class Meanwhile>
  static __device__ void load(const fold_job &job, unsigned first, int left, T *leaves, Meanwhile meanwhile) {
    const auto slot = [](int item) { return item * 32 + int(lane_index()); };
    Untyped<sizeof(T) < 8 ? 4 : 8> values[ITEMS] = {};
    if (kind().in.type == kind().accumulator.type && kind().in.size == sizeof *values) {
      using Bits = typename Either<sizeof *values == 4, u32, u64>::Type;
#pragma unroll
      for (int item = 0; item < ITEMS; item++)
        if (slot(item) < left)
          values[item] = values[item].with((static_cast<const Bits *>(job.in) + first)[slot(item)]);
    } else {
      constexpr int COUNT = ITEMS < BATCH ? ITEMS : BATCH;
#pragma unroll
      for (int done = 0; done < ITEMS; done += COUNT) {
        Batch batch = {};
        with_size(kind().in.size, [&](auto element) {
#pragma unroll
          for (int k = 0; k < COUNT; k++)
            if (slot(done + k) < left)
              batch.of[k] = (static_cast<const decltype(element) *>(job.in) + first)[slot(done + k)];
        });
        batch = convert(kind().in, kind().accumulator, batch);
#pragma unroll
        for (int k = 0; k < COUNT; k++)
          memcpy(&values[done + k], &batch.of[k], sizeof *values);
      }
    }
    meanwhile();
    S::choose([&](auto method) {
#pragma unroll
      for (int item = 0; item < ITEMS; item++)
        leaves[slot(item)] = method.lift(T().with(values[item]));
    });
  }

  static __device__ void store(const fold_job &job, unsigned run, T total) {
    S::choose([&](auto method) { total = method.result(total); });
    u64 bits = 0;
    memcpy(&bits, &total, sizeof total < sizeof bits ? sizeof total : sizeof bits);
    store_bits(job.out, kind().out.size, run, to_outputs(Single{{bits}}).of[0]);
  }

  static __device__ void store_empty(const fold_job &job, unsigned run) {
    store_bits(job.out, kind().out.size, run, job.offsets.empty);
  }
};

template <int FIRST, int LAST, int TOTAL_BYTES> __device__ void fold_runs(const fold_job &job) {
  using S = ChosenScan<Chosen<FIRST, LAST, TOTAL_BYTES>, 1, true>;
  Fold<S, AnyArrays<S>>(job).run();
}

} // namespace
} // namespace gpuprim

using namespace gpuprim;

extern "C" __global__ __launch_bounds__(SCAN_THREADS,
                                        PLAIN_BLOCKS) void general_scan(const __grid_constant__ scan_task given,
                                                                        const __grid_constant__ general_kind its_kind) {
  await_earlier_kernel();
  if (!is_needed<General>(given))
    return;
  scan_task &task = work().task;
  if (threadIdx.x == 0) {
    begin(its_kind);
    task = given, work().noted = {};
    if (given.length)
      cut_to_length(task);
  }
  __syncthreads();
  Mover().prepare();
  const Tickets tickets = {task.board};
  for (unsigned next = tickets.first();;) {
    if (threadIdx.x == 0 && (work().taken = next) < task.board.tiles)
      work().tile = Tile<true, true>::at(task.layout, next);
    __syncthreads();
    if (work().taken >= task.board.tiles)
      break;
    load_items();
    __syncthreads();
#define SCAN_FAMILY(first, last, ...) its_kind.method <= (last) ? scan_items<first, last, __VA_ARGS__>():
    METHOD_FAMILIES(SCAN_FAMILY) void();
    __syncthreads();
    next = tickets.next();
    if (given.pass != PASS_TRY_DRY && (!its_kind.reduces || work().tile.index + 1 == task.layout.line_tiles))
      store_items();
    __syncthreads();
  }
  // Only a try may, or the blocks of a later launch could disagree on whether to run.
  if (threadIdx.x < DOUBTS && work().noted.of[threadIdx.x] && given.pass != PASS_IF_SURE)
    given.doubts[threadIdx.x] = given.serial;
}

extern "C" __global__ __launch_bounds__(FOLD_THREADS,
                                        4) void general_fold(const __grid_constant__ fold_job job,
                                                             const __grid_constant__ general_kind its_kind) {
  if (threadIdx.x == 0)
    begin(its_kind);
  __syncthreads();
  await_earlier_kernel();
  if (its_kind.method <= METHOD_SUM_F32)
    fold_runs<METHOD_SUM_U32, METHOD_SUM_F32, 4>(job);
  else if (its_kind.method <= METHOD_PROD_F32)
    fold_runs<METHOD_SUM_U64, METHOD_PROD_F32, 8>(job);
  else
    fold_runs<METHOD_PROD_F64, METHOD_PROD_F64, 16>(job);
}

const void *const general_scan_kernel = reinterpret_cast<const void *>(general_scan);
const void *const general_fold_kernel = reinterpret_cast<const void *>(general_fold);
