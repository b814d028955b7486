// The pieces of a scan in the pairwise order, for nvcc and NVRTC.
//
// Output i is input i with the totals of some whole subtrees combined onto its left, smallest first: for each bit that
// is set in i, the subtree of that size just before it, its "left sibling". The bits of i are, from the lowest,
//
//   place in a vector | lane | row | warp | tile
//
// and each piece supplies the siblings for some of them. An exclusive scan starts from nothing instead of input i, and
// combines the same siblings, which gives exactly the inclusive output before it. Where a tile holds several lines, the
// upper bits tell the line, and have no siblings. A segment's head shuts out all that lies before it.
//
// Padding lies only to the right of a line's elements, so whatever stands for it reaches no output that is stored.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_PAIRWISE_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_PAIRWISE_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/scan/tile.cuh"
#endif

namespace gpuprim {

struct NO_TYPE : U8 {};
template <class Type> constexpr bool is_present = true;
template <> inline constexpr bool is_present<NO_TYPE> = false;

// A scan's mode, which others derive from.
struct Plain {
  using Transform = NO_TRANSFORM;
  using DecayType = NO_TYPE;
  using InitType = NO_TYPE;
  static constexpr bool reverse = false, segmented = false, reduces = false;
  static constexpr bool ends_only = false; // of segments must be stored
  static constexpr bool may_retry = false; // it is one of the launches of scan_pass
  static constexpr bool cut = false;       // to a length that is read on the device
  static constexpr bool lines = false;     // there are several
  static constexpr bool staged = false;    // elements pass through shared memory one by one, so they may lie anywhere
};

// A subtree's total. With segments, it starts at the subtree's last head if it has one.
template <class T, bool SEGMENTED> struct Node {
  T total;
  static constexpr unsigned has_head = 0;
  static __device__ Node of(T total, bool) { return {total}; }
};

template <class T> struct Node<T, true> {
  T total;
  unsigned has_head;
  static __device__ Node of(T total, bool has_head) { return {total, has_head}; }
};

// Narrow sums are bound by arithmetic, and this halves it.
template <class InType, class Op, class Transform> constexpr bool ignores_high_bits = false;
template <> inline constexpr bool ignores_high_bits<U8, SUM<U8>, NO_TRANSFORM> = true;
template <> inline constexpr bool ignores_high_bits<U16, SUM<U16>, NO_TRANSFORM> = true;

// Whether the operator on a T is known only at run time (chosen.cuh).
template <class T> constexpr bool is_chosen = false;

constexpr __host__ __device__ int larger(int a, int b) { return a > b ? a : b; }

// One kind of scan: its types, its operator and its mode.
template <class InType, class OutType, template <class> class OpOf, class Mode = Plain, class AccumulatorType = OutType>
struct Scan : OpOf<AccumulatorType>, Mode {
  using Accumulator = AccumulatorType;
  using Op = OpOf<Accumulator>;
  using In = typename InType::Stored;
  using Out = typename OutType::Stored;
  using Decay = typename Mode::DecayType::Stored;
  using Value = typename Accumulator::Value;
  using T = typename Op::T;
  using Node = gpuprim::Node<T, Mode::segmented>;
  using Tile = gpuprim::Tile<Mode::lines, Mode::staged>;

  static constexpr bool has_decays = is_present<typename Mode::DecayType>;
  // Quick numbers are judged by all outputs, so a reduction then makes them all.
  static constexpr bool last_only = Mode::reduces && !Op::is_quick;
  // What a segment's head shuts out can be replaced with the identity, so joins need not ask about heads.
  static constexpr bool masks_heads = Mode::segmented && Op::commutes && Op::has_identity;
  // The second kernel of a recurrence seldom runs, so it is made quick to compile instead.
  static constexpr int UNROLL = Mode::may_retry && Op::recurs && !Op::is_quick ? 1 : 32;
  static constexpr int WIDEST = larger(larger(sizeof(In), sizeof(Decay)), sizeof(Out));
  static constexpr int N = SCAN_VECTOR_ELEMENTS(Mode::staged, Op::recurs, WIDEST, int(sizeof(Value)));
  static constexpr int ROWS = SCAN_ROWS(Mode::staged, Op::recurs, Mode::segmented, N, sizeof(In));
  template <class Element> using View = gpuprim::View<Element, N, Mode::reverse>;

  static __device__ Value from_bits(u64 bits) {
    return is_floating<Value> ? low_bits<Value>(bits) : Value(low_bits<typename Accumulator::Stored>(bits));
  }
  static __device__ Out stored(Value x) {
    return OutType::store(OutType::convert(Accumulator::load(Accumulator::store(x))));
  }
  static __device__ Out output(T x) { return stored(Op::result(x)); }

  // An input in the accumulator, and in a recurrence its decay.
  struct Item {
    Value of[1 + Op::recurs];
    __device__ T lifted() const { return Op::lift(of[0], of[Op::recurs]); }
  };

  // What a tile is made from.
  struct Inputs {
    View<In> in;
    View<Decay> decays;
    Value decay;

    static __device__ Inputs of(const scan_task &task) { return {task.job.in, task.decays, from_bits(task.decay)}; }
    __device__ Inputs operator+(u64 offset) const {
      return {in + offset, has_decays ? decays + offset : decays, decay};
    }
    __device__ bool aligned() const { return in.aligned() && (!has_decays || decays.aligned()); }

    __device__ Item convert(In x, Decay own) const {
      Item item;
      item.of[Op::recurs] = has_decays ? Accumulator::convert(Mode::DecayType::load(own)) : decay;
      item.of[0] = Mode::Transform::template transform<Accumulator>(InType::load(x));
      return item;
    }

    template <bool ALIGNED> __device__ void load(int offset, int left, T (&to)[N]) const {
      const auto xs = in.template load<ALIGNED>(offset, left);
      const auto own = decays.template load<ALIGNED>(offset, has_decays ? left : 0);
#pragma unroll
      for (int i = 0; i < N; i++)
        if constexpr (ignores_high_bits<InType, Op, typename Mode::Transform>)
          to[i] = xs.from(in.place(i));
        else
          to[i] = convert(xs[in.place(i)], own[in.place(i)]).lifted();
    }
  };

  // Calls visit(the operator), for a loop that has nothing to choose.
  template <class Visit> static __forceinline__ __device__ void with_operator(Visit visit) {
    if constexpr (is_chosen<T>)
      Op::choose(visit);
    else
      visit(Op());
  }

  static __device__ Node join(Node left, Node right) {
    return Node::of(right.has_head ? T(right.total) : Op::combine(left.total, right.total),
                    left.has_head | right.has_head);
  }

  static __device__ Node join(Node one, Node other, bool swapped) {
    if constexpr (Op::commutes && !Mode::segmented)
      return join(one, other);
    else
      return join(swapped ? Node(other) : Node(one), swapped ? Node(one) : Node(other));
  }

  // Bit i of `heads` is that of x[i].
  template <int COUNT> static __device__ T tree(const T *x, unsigned heads) {
    if constexpr (COUNT == 1) {
      return x[0];
    } else {
      constexpr int HALF = COUNT / 2;
      const T right = tree<HALF>(x + HALF, heads >> HALF);
      return heads & ((1 << HALF) - 1) << HALF ? T(right) : Op::combine(tree<HALF>(x, heads), right);
    }
  }

  // Each lane holds one of `lanes` neighbouring subtrees, a power of two. Returns the total of them all, and calls
  // visit(level, sibling) on the way up; the sibling is a left one if that bit of the lane's index is set.
  template <class Visit> static __device__ Node climb(Node node, unsigned lanes, Visit visit) {
#pragma unroll(is_chosen <T> ? 1 : UNROLL)
    for (int level = 0; level < 5; level++) {
      if (1U << level >= lanes)
        break;
      const Node sibling = from_lane_xor(node, 1 << level);
      visit(level, sibling);
      node = join(node, sibling, lane_index() >> level & 1);
    }
    return node;
  }
};

// A warp's part of a tile, in registers: ROWS rows of 32 vectors.
template <class S, int ROWS = S::ROWS> struct Part {
  using T = typename S::T;
  using Node = typename S::Node;
  using Tile = typename S::Tile;
  static constexpr int N = S::N, ELEMENTS = ROWS * 32 * N;
  static constexpr bool FADES = S::recurs && S::is_quick; // and so is bound by its arithmetic
  static_assert(!S::segmented || ROWS * N <= 32);

  T value[ROWS][N];
  Tile tile;
  int first_slot;

  __device__ int slot(int row) const { return first_slot | row * 32 * N | lane_index() * N; }

  // With PADDED, the memory goes on to the end of the tile.
  template <bool PADDED> __device__ void load(const typename S::Inputs &inputs) {
    if (inputs.aligned() && tile.template is_regular<N>(first_slot + ELEMENTS)) {
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row++)
        inputs.template load<true>(tile.offset(slot(row)), PADDED ? N : tile.left(slot(row)), value[row]);
    } else {
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row++)
        inputs.template load<false>(tile.offset(slot(row)), PADDED ? N : tile.left(slot(row)), value[row]);
    }
  }

  // word_of(slot) is the word of heads that holds the slot's.
  template <class Words> __device__ void load_heads(Words word_of) {
    if constexpr (S::segmented) {
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row++)
        heads |= (word_of(slot(row)) >> slot(row) % 32 & VECTOR_MASK) << row * N;
    }
  }

  // Scans the part by itself. Returns its total, if it lies in one line.
  __device__ Node scan(bool exclusive) {
    const unsigned levels = tile.place_mask();
    Node total[ROWS];
    bare = S::has_identity || !exclusive ? 0 : ~0U;
    before_part = nothing();
    if constexpr (FADES && !S::segmented)
      scan_rows_by_ends(exclusive, total);
    else if constexpr (S::masks_heads && S::shows_order)
      scan_masked_rows(exclusive, total);
    else
      scan_rows(exclusive, total);
#pragma unroll(S::UNROLL)
    for (int size = 1; size < ROWS; size *= 2) {
      if (!(levels & size * 32 * N))
        break;
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row++)
        if (row & size)
          prepend_to_row(total[row & -2 * size], row);
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row += 2 * size)
        total[row] = S::join(total[row], total[row + size]);
    }
    return total[0];
  }

  // For all lanes.
  __device__ void prepend(Node sibling) {
    if constexpr (S::shows_order) {
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row++)
        prepend_to_row(sibling, row);
    } else {
      before_part = S::join(sibling, before_part);
    }
  }

  // Lane l holds the left sibling for bit l of `index`. Those that are FAR are tiles, and `are_last` if not even an
  // initial value follows.
  template <bool FAR = false> __device__ void prepend_siblings(unsigned index, Node siblings, bool are_last = false) {
    if constexpr (S::masks_heads && S::shows_order)
      if (!__any_sync(ALL_LANES, closed))
        return prepend_to_all(index, siblings);
    if constexpr (S::shows_order || S::segmented) {
      for (; index && !(S::segmented && __all_sync(ALL_LANES, closed == ALL_CLOSED)); index &= index - 1) {
        if constexpr (FADES && FAR)
          if (forgets(index, siblings.total, are_last)) {
            if (are_last) // the decays stay unfinished, so the Watch must take them to have strayed
              value[0][0].decay = 0;
            return;
          }
        prepend(from_lane(siblings, __ffs(index) - 1));
      }
    } else if (index) {
      prepend(S::climb(index >> lane_index() & 1 ? Node(siblings) : nothing(), 32, [](int, Node) {}));
    }
  }

  // Makes the values final. init_of(slot) is the initial value there, or what the fold of nothing gives.
  template <class Inits> __device__ void settle(bool exclusive, bool has_init, Inits init_of) {
    if constexpr (!S::shows_order) {
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row++)
        apply(S::join(before_part, before_row[row]), row);
    }
    if (has_init)
      each([&](T &x, int at, bool) { x = S::combine(S::lift(init_of(at), 1), x); });
    if (exclusive)
      each([&](T &x, int at, bool is_head) {
        if (is_head || !(tile.index | (at & tile.place_mask())))
          x = S::lift(init_of(at), 1);
      });
  }

  __device__ void store(typename S::template View<typename S::Out> out) const {
    if (out.aligned() && tile.template is_regular<N>(first_slot + ELEMENTS)) {
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row++)
        if (is_wanted(row) && tile.left(slot(row)) > 0)
          *reinterpret_cast<Vector<typename S::Out, N> *>(out.lowest(tile.offset(slot(row)))) = outputs(row);
    } else {
#pragma unroll(S::UNROLL)
      for (int row = 0; row < ROWS; row++)
        out.store_skewed(tile.offset(slot(row)), tile.left(slot(row)), outputs(row));
    }
  }

  // Calls visit(value, slot, whether it is a head) for this thread's elements.
  template <class Visit> __device__ void each(Visit visit) {
#pragma unroll(S::UNROLL)
    for (int row = 0; row < ROWS; row++)
#pragma unroll(S::UNROLL)
      for (int i = 0; i < N; i++)
        visit(value[row][i], slot(row) | i, bits(heads, row) >> i & 1);
  }

  // Calls visit(value) for those that are no padding.
  template <class Visit> __device__ void each_element(const scan_layout &layout, Visit visit) {
    if (tile.groups * tile.columns * tile.places == SCAN_WARPS * ELEMENTS)
      each([&](T x, int, bool) { visit(x); });
    else
      each([&](T x, int at, bool) {
        u64 line;
        if (int(at & tile.place_mask()) < tile.places && tile.find_line(layout, at, line))
          visit(x);
      });
  }

  // For a plain scan whose tiles are parts: `left` elements are there from `first` on.
  __device__ void load(const typename S::In *first, int left) {
    tile.places = left, first_slot = 0;
    load<false>({first, nullptr, {}});
  }

  __device__ void finish(const scan_job &job, u64 first, int left) {
    tile.places = left, tile.index = first != 0;
    settle(job.exclusive, job.has_init, [&](int) { return S::from_bits(job.init); });
    store(static_cast<typename S::Out *>(job.out) + first);
  }

private:
  static constexpr unsigned VECTOR_MASK = (1U << N) - 1, ALL_CLOSED = ROWS * N < 32 ? (1U << ROWS * N % 32) - 1 : ~0U;

  // A bit for each value. A closed one has met its segment's head, and takes no more siblings.
  unsigned heads = 0, closed = 0;
  // A bit for each row whose first value is still the fold of nothing, where that is no identity.
  unsigned bare;
  // An operator that does not show the order collects its siblings here, and combines them with each value only once.
  Node before_row[ROWS], before_part;

  static __device__ Node nothing() { return Node::of(S::identity(), false); }
  static __device__ unsigned bits(unsigned all, int row) { return S::segmented ? all >> row * N & VECTOR_MASK : 0; }

  __device__ void scan_rows(bool exclusive, Node (&total)[ROWS]) {
    const unsigned lanes = min(tile.place_mask() / N, 31U) + 1;
#pragma unroll(S::UNROLL)
    for (int row = 0; row < ROWS; row++) {
      before_row[row] = nothing();
      total[row] = S::climb(scan_vector(row, exclusive), lanes, [&](int level, Node sibling) {
        const bool is_left = lane_index() >> level & 1;
        if constexpr (S::commutes) // one select is less than a condition on each value
          prepend_to_row(is_left ? Node(sibling) : nothing(), row);
        else if (is_left)
          prepend_to_row(sibling, row);
      });
    }
  }

  // One vote tells each lane which siblings it takes: those up to the first that has a head.
  __device__ void scan_masked_rows(bool exclusive, Node (&total)[ROWS]) {
    const unsigned lane = lane_index();
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      Node end = scan_vector(row, exclusive);
      const unsigned with_heads = __ballot_sync(ALL_LANES, end.has_head), earlier = with_heads & ((1U << lane) - 1);
      const unsigned levels = lane & tile.place_mask() / N & ~0U >> __clz(lane ^ (31 - __clz(earlier)));
      T open[N];
#pragma unroll
      for (int i = 0; i < N; i++)
        open[i] = value[row][i];
#pragma unroll
      for (int size = 1; size < 32; size *= 2) {
        const T total_before = from_lane(end.total, (lane & -size) - 1);
        const T sibling = levels & size ? T(total_before) : S::identity();
        if (!end.has_head)
          end.total = S::combine(sibling, end.total);
#pragma unroll
        for (T &x : open)
          x = S::combine(sibling, x);
      }
#pragma unroll
      for (int i = 0; i < N; i++)
        value[row][i] = bits(closed, row) >> i & 1 ? T(value[row][i]) : T(open[i]);
      closed |= earlier ? VECTOR_MASK << row * N : 0;
      total[row] = Node::of(from_lane(end.total, 31), with_heads);
    }
  }

  // As prepend_siblings, where no value is closed.
  __device__ void prepend_to_all(unsigned index, Node siblings) {
    const unsigned with_heads = __ballot_sync(ALL_LANES, siblings.has_head) & index;
    for (index &= with_heads ^ (with_heads - 1); index; index &= index - 1) {
      const T sibling = from_lane(siblings.total, __ffs(index) - 1);
      each([&](T &x, int, bool) { x = S::combine(sibling, x); });
    }
    closed = with_heads ? ALL_CLOSED : 0;
  }

  // For a costly operator: a subtree's total is the last of its inclusive outputs, so it needs no joins of its own.
  __device__ void scan_rows_by_ends(bool exclusive, Node (&total)[ROWS]) {
    const auto fetch_ends = [&](unsigned lane) {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        total[row] = Node::of(from_lane(value[row][N - 1], lane), false);
    };
#pragma unroll
    for (int row = 0; row < ROWS; row++)
      scan_vector(row, false);
#pragma unroll
    for (int size = 1; size < 32; size *= 2) {
      if (!(tile.place_mask() & size * N))
        break;
      fetch_ends((lane_index() & -size) - 1);
      if (lane_index() & size) {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
          apply(total[row], row);
      }
    }
    fetch_ends(31);
    if (exclusive) {
#pragma unroll
      for (int row = 0; row < ROWS; row++) {
        const T before = from_lane(value[row][N - 1], lane_index() - 1);
        shift(row, lane_index() ? T(before) : S::identity());
      }
    }
  }

  // Whether the siblings that lanes hold for `index` would change no sum. Unless they are the last, what comes after
  // them needs the decays, so those must be 0. A thread's first decay is its greatest, but for rounding, unless some
  // factor is above 1. And then a decay this small has strayed, so the scan is made again.
  __device__ bool forgets(unsigned index, T sibling, bool are_last) {
    using Value = typename S::Value;
    using Type = typename S::Accumulator;
    constexpr bool wide = sizeof(Value) == 8;
    constexpr Value UNFELT = Value(wide ? 0x1p-55 : 0x1p-26); // twice so much of a sum is lost when it is added
    const Value one = S::identity().decay, greatest = fabs(value[0][0].decay);
    if (!__all_sync(ALL_LANES, greatest <= (are_last ? UNFELT * one : 0)))
      return false;
    Value sum = !(index >> lane_index() & 1) ? 0
                : fabs(sibling.decay) <= one ? fabs(sibling.sum)
                                             : MAX<Type>::infinity();
#pragma unroll
    for (int bit = 1; bit < 32; bit *= 2)
      sum = Type::max(sum, from_lane_xor(sum, bit));
    const Value safe = greatest * sum * (1 / one) * (1 / UNFELT);
    bool unfelt = true;
    if (safe == 0) // a zero changes only -0
      each(
          [&](T x, int, bool) { unfelt &= (wide ? f64_bits(x.sum) != 1ULL << 63 : f32_bits(f32(x.sum)) != 1U << 31); });
    else
      each([&](T x, int, bool) { unfelt &= fabs(x.sum) >= safe; });
    return __all_sync(ALL_LANES, unfelt);
  }

  __device__ void shift(int row, T first) {
#pragma unroll(S::UNROLL)
    for (int i = N - 1; i > 0; i--)
      value[row][i] = value[row][i - 1];
    value[row][0] = first;
  }

  __device__ Node scan_vector(int row, bool exclusive) {
    T(&x)[N] = value[row];
    const unsigned own = bits(heads, row), levels = tile.place_mask();
    if constexpr (S::shows_order) {
      S::with_operator([&](auto op) {
#pragma unroll(S::UNROLL)
        for (int size = 1; size < N; size *= 2)
#pragma unroll(S::UNROLL)
          for (int i = 0; i < N; i++)
            if (i & size && size & levels && !(own & ((2U << i) - (1U << (i & -size)))))
              x[i] = op.combine(x[(i & -size) - 1], x[i]);
      });
    } else {
#pragma unroll(S::UNROLL)
      for (int i = 1; i < N; i++)
        if (i & levels && !(own >> i & 1))
          x[i] = S::combine(x[i - 1], x[i]);
    }
    if constexpr (S::segmented)
      closed |= ((own | -own) & VECTOR_MASK) << row * N;
    const Node total = Node::of(x[N - 1], own);
    if (exclusive)
      shift(row, S::identity());
    return total;
  }

  __device__ void apply(Node sibling, int row) {
    S::with_operator([&](auto op) {
#pragma unroll(S::UNROLL)
      for (int i = 0; i < N; i++)
        if (!(bits(closed, row) >> i & 1))
          value[row][i] = !i && bare >> row & 1 ? T(sibling.total) : op.combine(sibling.total, value[row][i]);
    });
    bare &= ~(1U << row);
    if constexpr (S::segmented)
      closed |= sibling.has_head * (VECTOR_MASK << row * N);
  }

  __device__ void prepend_to_row(Node sibling, int row) {
    if constexpr (S::shows_order)
      apply(sibling, row);
    else
      before_row[row] = S::join(sibling, before_row[row]);
  }

  // For all lanes. Two vectors fill a sector of memory, and are stored if a segment may end in either.
  __device__ bool is_wanted(int row) const {
    if constexpr (S::ends_only) {
      const bool borders = bits(heads, row) || !(slot(row) & tile.place_mask()) || tile.left(slot(row)) <= N;
      return (__ballot_sync(ALL_LANES, borders) | 1ULL << 32) >> (lane_index() & ~1U) & 7;
    } else {
      return true;
    }
  }

  __device__ Vector<typename S::Out, N> outputs(int row) const {
    typename S::Out x[N];
#pragma unroll(S::UNROLL)
    for (int i = 0; i < N; i++)
      x[S::reverse ? N - 1 - i : i] = S::output(value[row][i]);
    return Vector<typename S::Out, N>::of(x);
  }
};

// The whole subtrees that lie before some place, one for each level, kept by a warp: lane l has the one of 2^l tiles.
template <class S> struct Forest {
  typename S::Node siblings = {};

  // Takes in the total of the 2^level tiles from `first` on. Returns the largest subtree that ends with them.
  __device__ typename S::Node grow(unsigned first, unsigned level, typename S::Node total) {
    for (; first >> level & 1; level++)
      total = S::join(from_lane(siblings, level), total);
    if (lane_index() == level)
      siblings = total;
    return total;
  }
};

// For all warps of a block, each with the total of its part. Adds the siblings among the warps to `part`, and returns
// the total of its line in the tile. `memory` has room for WARPS nodes, and must not be written before another barrier.
template <class S, int WARPS, int ROWS>
__device__ typename S::Node join_warps(Part<S, ROWS> &part, typename S::Node total, void *memory) {
  auto *totals = static_cast<typename S::Node *>(memory);
  const unsigned warp = warp_index(), line_warps = min(part.tile.place_mask() / part.ELEMENTS + 1, unsigned(WARPS));
  if (lane_index() == 0)
    totals[warp] = total;
  __syncthreads();
  total = S::climb(totals[lane_index() % WARPS], line_warps, [&](int level, typename S::Node sibling) {
    if (warp >> level & 1)
      part.prepend(from_lane(sibling, warp));
  });
  return S::lines ? from_lane(total, warp) : total;
}

} // namespace gpuprim

#endif
