// out[side[i]] = in[i], within each row. Where the result must repeat, the last of equal indices has to win. Finding it
// takes two more jumps in memory for each element, so that is done only for the places that are contested:
//
//   mark    sets a bit for each place, in a table that fits the cache. A place whose bit was set is contested
//   claim   finds the last index of each contested place
//   move    stores the elements, but to a contested place only that one
//
// The first step also stores the elements, unless an index serves several. If no place is contested, nothing is then
// left to do. A few indices into a large array are not marked, and all make their claims in a hash table.
//
// Marks cost as much as the stores. So as many indices as there are places are first taken for a permutation, and their
// elements stored. Meanwhile two secret hashes of each place are added up, less those of each element's own number. If
// both sums are 0 the two sets are the same, and no place is contested. Other indices would have to collide in 128
// bits.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_SCATTER_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_SCATTER_CUH

#include "kernels/cuda/primitives/long_rows.cuh"
#include "kernels/cuda/primitives/windows.cuh"
#include "kernels/secret.h"

constexpr uint64_t LEAST_PERMUTATION = 1 << 16; // of places, whose marks take longer than another launch

struct Scattering : Windowed {
  uint32_t *has_contest, *marked, *contested; // zeros at first, or NULL; the last two have a bit for each place
  uint32_t *winners;                          // of the contested places, or of the slots
  u64 *hash_sums;                             // NULL, or two zeros at first
  bool stores_early;
  u64 *slots; // NULL, or 2^slot_bits of them, each 0 or a place + 1. At most half are taken, so a search ends.
  uint64_t seed;
  unsigned slot_bits;

  __device__ bool is_contested(uint64_t place) const { return contested[place / WORD_BITS] >> place % WORD_BITS & 1; }

  __device__ bool has_any_contest() const { return slots || (has_contest && *has_contest); }

  template <bool ADDS> __device__ uint32_t &winner_of(uint64_t place) const {
    if (!slots)
      return winners[place];
    uint64_t hash = (place ^ seed) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    for (uint64_t slot = hash >> (64 - slot_bits);; slot = (slot + 1) & ((uint64_t(1) << slot_bits) - 1)) {
      const u64 found = ADDS ? atomicCAS(&slots[slot], u64(0), u64(place + 1)) : slots[slot];
      if (!found || found == place + 1)
        return winners[slot];
    }
  }
};

template <class Offset>
static __forceinline__ __device__ void store_good(const Indexed &the, const Jumps<Offset> &jumps) {
  with_element(the.size, [&](auto zero) {
    using Element = decltype(zero);
    Element values[JUMPS] = {};
    EACH_JUMP(k)
    if (jumps.is_good[k])
      values[k] = static_cast<const Element *>(the.plain)[jumps.plain[k]];
    EACH_JUMP(k)
    if (jumps.is_good[k])
      static_cast<Element *>(the.table)[jumps.table[k]] = values[k];
  });
}

// For all lanes. Neighbours whose places ascend within a word leave their bits to the first of them.
template <class Offset> static __forceinline__ __device__ unsigned bits_to_mark(Offset place, bool is_good) {
  const unsigned lane = threadIdx.x % WORD_BITS;
  const Offset own = is_good ? place : -1, before = __shfl_up_sync(~0U, own, 1);
  const unsigned following = __ballot_sync(~0U, before < own && uint64_t(before ^ own) < WORD_BITS);
  unsigned bits = unsigned(is_good) << (place & (WORD_BITS - 1));
  if (following) {
    const unsigned followers = __ffs(int(~(following >> lane >> 1))) - 1;
#pragma unroll 1
    for (unsigned distance = 1; distance < WORD_BITS; distance *= 2) {
      const unsigned other = __shfl_down_sync(~0U, bits, int(distance));
      bits |= distance <= followers ? other : 0;
    }
  }
  return following >> lane & 1 ? 0 : bits;
}

// Each bit of the result depends on all of both arguments.
static __forceinline__ __device__ u64 secret_hash(u64 number, u64 seed) {
  u64 hash = (number ^ seed) * 0x9e3779b97f4a7c15;
  hash = ((hash ^ hash >> 32) + seed) * 0xd6e8feb86659fd93;
  hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
  return hash ^ hash >> 32;
}

INDEXED_KERNEL(try_permutation, Scattering) {
  __shared__ u64 of_warps[PRIMITIVE_THREADS / WORD_BITS][2];
  const u64 seeds[] = {task.seed, secret_hash(1, task.seed)};
  u64 sums[2] = {};
  each_in_windows<Offset>(task, [&](const Jumps<Offset> &jumps) {
    store_good(task, jumps);
    EACH_JUMP(k)
    if (jumps.is_good[k])
      for (unsigned i = 0; i < 2; i++)
        sums[i] += secret_hash(jumps.claim[k], seeds[i]) - secret_hash(jumps.number_of(k), seeds[i]);
  });
  for (unsigned i = 0; i < 2; i++) {
    for (int distance = 1; distance < WORD_BITS; distance *= 2)
      sums[i] += __shfl_xor_sync(~0U, sums[i], distance);
    if (threadIdx.x % WORD_BITS == 0)
      of_warps[threadIdx.x / WORD_BITS][i] = sums[i];
  }
  __syncthreads();
  if (threadIdx.x >= 2)
    return;
  u64 sum = 0;
  for (const auto &of_warp : of_warps)
    sum += of_warp[threadIdx.x];
  atomicAdd(&task.hash_sums[threadIdx.x], sum);
}

INDEXED_KERNEL(mark_places, Scattering) {
  if (task.hash_sums && !task.hash_sums[0] && !task.hash_sums[1])
    return;
  const bool has_contest = __ldcg(task.has_contest);
  each_in_windows<Offset>(task, [&](Jumps<Offset> &jumps) {
    if (has_contest) // or a frequent index would hold all others up
      EACH_JUMP(k)
    jumps.is_good[k] = jumps.is_good[k] && !task.is_contested(jumps.claim[k]);
    unsigned bits[JUMPS], marked[JUMPS];
    EACH_JUMP(k)
    bits[k] = bits_to_mark(jumps.claim[k], jumps.is_good[k]);
    EACH_JUMP(k)
    marked[k] = bits[k] ? atomicOr(&task.marked[uint64_t(jumps.claim[k]) / WORD_BITS], bits[k]) : 0;
    if (task.stores_early && !task.hash_sums)
      store_good(task, jumps);
    EACH_JUMP(k) {
      const uint64_t word = uint64_t(jumps.claim[k]) / WORD_BITS;
      if (!(bits[k] &= marked[k]))
        continue;
      if (!has_contest)
        *task.has_contest = true;
      for (unsigned left = bits[k] & ~atomicOr(&task.contested[word], bits[k]); left; left &= left - 1)
        task.winners[word * WORD_BITS + __ffs(int(left)) - 1] = 0;
    }
  });
}

// The last tiles come first, so that most claims to a frequent place need no atomic.
INDEXED_KERNEL(claim_places, Scattering) {
  if (task.has_any_contest())
    each_jump<Offset>(task, true, [&](Jumps<Offset> &jumps) {
      EACH_JUMP(k)
      jumps.is_good[k] = jumps.is_good[k] && (task.slots || task.is_contested(jumps.claim[k]));
      uint32_t *winners[JUMPS], found[JUMPS];
      EACH_JUMP(k)
      winners[k] = jumps.is_good[k] ? &task.winner_of<true>(jumps.claim[k]) : nullptr;
      EACH_JUMP(k)
      found[k] = winners[k] ? *winners[k] : ~0U;
      EACH_JUMP(k)
      if (found[k] < uint32_t(jumps.along[k]))
        atomicMax(winners[k], uint32_t(jumps.along[k]));
    });
}

INDEXED_KERNEL(scatter, Scattering) {
  const bool has_contest = task.has_any_contest();
  if (has_contest || !task.stores_early)
    each_in_windows<Offset>(task, [&](Jumps<Offset> &jumps) {
      if (has_contest) {
        bool is_contested[JUMPS];
        EACH_JUMP(k)
        is_contested[k] = jumps.is_good[k] && (task.slots || task.is_contested(jumps.claim[k]));
        EACH_JUMP(k)
        jumps.is_good[k] = is_contested[k] ? task.winner_of<false>(jumps.claim[k]) == uint32_t(jumps.along[k])
                                           : jumps.is_good[k] && !task.stores_early;
      }
      store_good(task, jumps);
    });
}

extern "C" __global__
__launch_bounds__(PRIMITIVE_THREADS) void primitive_scatter_long_rows(const __grid_constant__ Scattering task) {
  gpuprim::await_earlier_kernel();
  const bool has_contest = task.has_any_contest();
  move_long_rows<false>(task, [&](uint64_t claim, int64_t along) {
    return !has_contest || !(task.slots || task.is_contested(claim)) || task.winner_of<false>(claim) == along;
  });
}

// The windows serve the first step that stores.
static void mark_places(Steps *steps, const Walk &distinct, Scattering &task, uint64_t places) {
  uint32_t *const windows = task.windows;
  if (task.stores_early && distinct.count() == places && places >= LEAST_PERMUTATION) {
    task.hash_sums = task.has_contest ? reinterpret_cast<u64 *>(task.has_contest) + 1 : nullptr;
    distinct.launch(steps, try_permutation_kernels, task);
    task.windows = nullptr;
  }
  task.windows = task.stores_early ? task.windows : nullptr;
  distinct.launch(steps, mark_places_kernels, task, task.hash_sums);
  task.windows = task.stores_early ? nullptr : windows;
}

// Rows that have the same indices have the same winners.
static void pick_winners(Steps *steps, Walk &walk, Scattering &task) {
  Walk distinct = walk;
  for (int axis = 0; axis < 3; axis += 2)
    distinct.shape[axis] = walk.indexed.in_indices.of[axis] ? walk.shape[axis] : 1;
  const int64_t inner = int64_t(distinct.shape[2]), line = int64_t(walk.indexed.extent) * inner;
  distinct.indexed.in_claims = walk.indexed.in_claims = {{distinct.shape[0] > 1 ? line : 0, inner, inner > 1}};
  const uint64_t places = distinct.shape[0] * line, words = divide_up(places, WORD_BITS);
  task.seed = secret_seed();
  task.slot_bits = halvings(distinct.count()) + 2;
  const uint64_t slots = uint64_t(1) << task.slot_bits, slot_words = 3 * slots; // a u64 and a u32 for each
  if (slot_words < places) {
    set(task.slots, steps_zeros(steps, GPUPRIM_U32, slot_words));
    task.winners = task.slots ? reinterpret_cast<uint32_t *>(task.slots + slots) : nullptr;
  } else {
    set(task.has_contest, steps_zeros(steps, GPUPRIM_U32, WORD_BITS + 2 * words));
    task.marked = task.has_contest ? task.has_contest + WORD_BITS : nullptr;
    task.contested = task.marked ? task.marked + words : nullptr;
    set(task.winners, steps_scratch(steps, GPUPRIM_U32, places));
    task.stores_early = distinct.count() == walk.count();
    mark_places(steps, distinct, task, places);
  }
  distinct.launch(steps, claim_places_kernels, task, true);
}

STEPS(scatter) {
  if (!job.extent)
    return;
  Walk walk(steps, job, ROLE_OUT, ROLE_IN);
  Scattering task = {};
  steps_jump(steps, walk.count());
  choose_windows(steps, walk, task);
  if (steps_must_repeat(steps))
    pick_winners(steps, walk, task);
  if (has_long_rows(walk))
    launch_long_rows(steps, walk, primitive_scatter_long_rows, task);
  else
    walk.launch(steps, scatter_kernels, task, task.stores_early);
}

#endif
