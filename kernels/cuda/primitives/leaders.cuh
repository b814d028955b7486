// The first half of a join: the shorter side goes into a table, and each key gets its leader. See kernels/join.h.
//
//   join_measure -> join_clear -> join_enter (the shorter side) -> join_look_up_hashed or _directly (the other)
//
// Keys that lie close together index the table directly. Others are hashed, and a slot holds its key's word, so that
// most look-ups touch one sector of memory. The lengths decide all of this on the device, and every kernel loops over
// only the tiles that they leave.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_LEADERS_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_LEADERS_CUH

#include "kernels/cuda/primitives/kernel.cuh"
#include "kernels/join.h"
#include "kernels/secret.h"

#define JOIN_KERNEL(name)                                                                                              \
  extern "C" __global__ __launch_bounds__(PRIMITIVE_THREADS) void primitive_join_##name(const JoinJob job)

#define EACH_TILE(tile, length) for (uint64_t tile = blockIdx.x; tile * PRIMITIVE_TILE < (length); tile += gridDim.x)

// A bucket is two slots. An empty one is all ones.
struct alignas(16) JoinSlot {
  u64 claim; // the low half of the key's hash, above its leader
  u64 word;
};

// It starts as zeros.
struct JoinState {
  u64 inverted_least, greatest; // of the table's keys
  unsigned repeats;             // some of the table's keys are equal
};

struct JoinSide {
  join_keys keys;
  uint32_t room;
  uint32_t *leaders; // whole tiles of them
};

struct JoinJob {
  JoinSide left, right;
  const uint64_t *lengths; // or NULL
  uint64_t seed;
  JoinState *state;
  JoinSlot *slots;
  uint64_t bucket_room;
  join_group *groups; // by leader
  gpuprim_join_kind how;
  uint8_t *flags; // instead of results: whether each left key has a match

  bool lists_right; // the results are the right indices that have a leader, and those leaders
  u64 *starts;      // of each tile's results, and then their end
  const uint32_t *grouped, *grouped_leaders;
  const uint64_t *grouped_count;
  column out, side_out, count;
  bool truncate;
  uint64_t *failure;
};

namespace {

constexpr u64 EMPTY_CLAIM = ~u64(0);
constexpr uint64_t JOIN_BLOCKS = 4096, SPARSE_BUCKETS = 1 << 18; // so many buckets stay in the cache

// At most half of the slots are taken, so a search ends. On an H200, clearing a table for 2^24 keys and looking 2^26 up
// take 2.09 ms so, 2.34 ms with a third taken, and 2.43 ms with a quarter.
__host__ __device__ uint64_t buckets_for(uint64_t keys) {
  return (keys > SPARSE_BUCKETS ? keys : 4 * keys < SPARSE_BUCKETS ? 4 * keys : SPARSE_BUCKETS) + 1;
}

struct JoinLengths {
  uint32_t left, right;

  __device__ explicit JoinLengths(const JoinJob &job)
      : left(job.lengths ? min(uint32_t(job.lengths[0]), job.left.room) : job.left.room),
        right(job.lengths ? min(uint32_t(job.lengths[1]), job.right.room) : job.right.room) {}

  __device__ bool left_in_table() const { return left < right; }
  __device__ uint32_t shorter() const { return min(left, right); }
  __device__ uint32_t longer() const { return max(left, right); }
};

// Once its keys are measured.
struct JoinTable {
  uint64_t least, span;
  uint32_t buckets;
  bool direct; // it is a leader for each key from `least` to `least + span`

  __device__ JoinTable(const JoinJob &job, JoinLengths lengths)
      : least(~job.state->inverted_least), span(job.state->greatest - least),
        buckets(uint32_t(buckets_for(lengths.shorter()))) {
    constexpr uint64_t IN_BUCKET = 2 * sizeof(JoinSlot) / sizeof(uint32_t);
    direct = job.left.keys.width == 1 &&
             span < min(IN_BUCKET * job.bucket_room, IN_BUCKET * buckets + 2 * uint64_t(lengths.longer()));
  }

  __device__ uint32_t home(uint64_t hash) const { return __umulhi(uint32_t(hash >> 32), buckets); }
  __device__ uint32_t after(uint32_t bucket) const { return bucket + 1 < buckets ? bucket + 1 : 0; }
};

// The sides have one format and width, which so take no registers.
__device__ join_keys keys_of(const JoinJob &job, bool is_right) {
  return {is_right ? job.right.keys.elements : job.left.keys.elements, job.left.keys.format, job.left.keys.width};
}

// Of keys that are one element wide.
__forceinline__ __device__ Bits load_words(join_keys keys, Items items) {
  Bits words = load(keys.elements, keys.format.size, items);
  EACH_ITEM (item)
    words.of[item] = sort_key(keys.format, words.of[item], false);
  return words;
}

// Calls body(index, word) with whole warps, so also for some indices past the length. A search in the hash table is a
// chain of loads, which only more threads can hide. So a thread takes one key at a time, and needs few registers.
template <class Body>
__forceinline__ __device__ void each_key(const JoinJob &job, join_keys keys, uint32_t length, Body body) {
  const auto start_of = [&](uint32_t index) {
    return index < length ? load_bits(keys.elements, keys.format.size, uint64_t(index) * keys.width) : 0;
  };
  uint32_t index = uint32_t(grid_thread());
#pragma unroll 1
  for (uint64_t next = start_of(index); index - threadIdx.x < length; index += gridDim.x * PRIMITIVE_THREADS) {
    const uint64_t word = index < length ? key_word_from(next, keys, index, job.seed) : 0;
    next = start_of(index + gridDim.x * PRIMITIVE_THREADS);
    body(index, word);
  }
}

// A rival that has claimed a slot may not have written its word yet, so its key is read where it came from.
__device__ uint32_t enter_hashed(const JoinJob &job, JoinTable table, join_keys keys, uint32_t index, uint64_t word) {
  const uint64_t hash = stirred(word, job.seed), claim = hash << 32 | index;
  for (uint32_t bucket = table.home(hash);; bucket = table.after(bucket)) {
    JoinSlot *slot = job.slots + 2 * uint64_t(bucket);
    u64 found = __ldcg(&slot[0].claim), second = __ldcg(&slot[1].claim);
#pragma unroll 1
    for (int tried = 0; tried < 2; tried++, slot++, found = second) {
      if (found == EMPTY_CLAIM)
        found = atomicCAS(&slot->claim, EMPTY_CLAIM, u64(claim));
      if (found == EMPTY_CLAIM) {
        slot->word = word;
        return index;
      }
      if (found >> 32 == claim >> 32 && keys_equal(keys, index, keys, uint32_t(found)))
        return uint32_t(found);
    }
  }
}

// A key that has changed since it was measured may lie outside.
__device__ uint32_t enter_directly(const JoinJob &job, JoinTable table, uint32_t index, uint64_t word) {
  if (word - table.least > table.span)
    return index;
  uint32_t *const place = reinterpret_cast<uint32_t *>(job.slots) + (word - table.least);
  uint32_t found = __ldcg(place);
  if (found == NO_LEADER)
    found = atomicCAS(place, NO_LEADER, index);
  return found == NO_LEADER ? index : found;
}

__device__ uint32_t look_up_hashed(const JoinJob &job, JoinTable table, join_keys keys, join_keys in_table,
                                   uint32_t index, uint64_t word) {
  for (uint32_t bucket = table.home(stirred(word, job.seed));; bucket = table.after(bucket)) {
    const JoinSlot both[] = {job.slots[2 * uint64_t(bucket)], job.slots[2 * uint64_t(bucket) + 1]};
#pragma unroll
    for (const JoinSlot &slot : both)
      if (slot.claim == EMPTY_CLAIM ||
          (slot.word == word && (keys.width == 1 || keys_equal(keys, index, in_table, uint32_t(slot.claim)))))
        return uint32_t(slot.claim);
  }
}

// Whether a left key's leader is its one match, or at least tells that it has one. Then there are no groups.
__device__ bool leaders_suffice(const JoinJob &job, JoinLengths lengths) {
  return !lengths.left_in_table() && (!gives_pairs(job.how) || !job.state->repeats);
}

// What becomes of a key of the longer side. Many keys may mark one group, so they look first.
__device__ void keep_leader(const JoinJob &job, bool is_right, uint32_t index, uint32_t leader) {
  if (is_right && !gives_pairs(job.how)) {
    if (leader != NO_LEADER && !__ldcg(&job.groups[leader].end))
      job.groups[leader].end = 1;
  } else if (job.flags) {
    job.flags[index] = leader != NO_LEADER;
  } else {
    (is_right ? job.right.leaders : job.left.leaders)[index] = leader;
  }
}

inline void launch(Steps *steps, void (*kernel)(JoinJob), uint64_t elements, const JoinJob &job,
                   uint64_t most_blocks = JOIN_BLOCKS) {
  const uint64_t tiles = divide_up(elements, PRIMITIVE_TILE);
  steps_launch_task(steps, reinterpret_cast<const void *>(kernel), tiles < most_blocks ? tiles : most_blocks,
                    PRIMITIVE_THREADS, 0, &job);
}

} // namespace

JOIN_KERNEL(measure) {
  __shared__ u64 of_block[2];
  const JoinLengths lengths(job);
  const join_keys keys = keys_of(job, !lengths.left_in_table());
  u64 extremes[2] = {};
  if (threadIdx.x < 2)
    of_block[threadIdx.x] = 0;
  __syncthreads();
  EACH_TILE (tile, lengths.shorter()) {
    const Items items(lengths.shorter(), tile);
    const Bits words = load_words(keys, items);
    EACH_ITEM (item)
      if (items.has(item)) {
        extremes[0] = max(extremes[0], u64(~words.of[item]));
        extremes[1] = max(extremes[1], u64(words.of[item]));
      }
  }
#pragma unroll
  for (int which = 0; which < 2; which++) {
    for (int distance = 1; distance < WORD_BITS; distance *= 2)
      extremes[which] = max(extremes[which], __shfl_xor_sync(~0U, extremes[which], distance));
    if (threadIdx.x % WORD_BITS == 0)
      atomicMax(&of_block[which], extremes[which]);
  }
  __syncthreads();
  if (threadIdx.x < 2 && of_block[threadIdx.x])
    atomicMax(threadIdx.x ? &job.state->greatest : &job.state->inverted_least, of_block[threadIdx.x]);
}

JOIN_KERNEL(clear) {
  const JoinLengths lengths(job);
  const JoinTable table(job, lengths);
  const uint64_t slots =
      table.direct ? table.span * sizeof(uint32_t) / sizeof(JoinSlot) + 1 : 2 * uint64_t(table.buckets);
  const uint64_t threads = uint64_t(gridDim.x) * PRIMITIVE_THREADS;
  for (uint64_t slot = grid_thread(); slot < slots; slot += threads)
    job.slots[slot] = {EMPTY_CLAIM, EMPTY_CLAIM};
  for (uint64_t leader = grid_thread(); leader < lengths.shorter(); leader += threads)
    job.groups[leader] = {};
}

// Keys that equal the first of their warp take its leader, or all threads would crowd one slot if all were equal.
JOIN_KERNEL(enter) {
  const JoinLengths lengths(job);
  const JoinTable table(job, lengths);
  const join_keys keys = keys_of(job, !lengths.left_in_table());
  bool repeats = false;
  each_key(job, keys, lengths.shorter(), [&](uint32_t index, uint64_t word) {
    const uint32_t lane = threadIdx.x % WORD_BITS;
    const bool is_there = index < lengths.shorter();
    const bool follows = __shfl_sync(~0U, u64(word), 0) == word && lane && is_there &&
                         (keys.width == 1 || keys_equal(keys, index, keys, index - lane));
    uint32_t leader = index;
    if (is_there && !follows)
      leader = table.direct ? enter_directly(job, table, index, word) : enter_hashed(job, table, keys, index, word);
    const uint32_t first = __shfl_sync(~0U, leader, 0);
    leader = follows ? first : leader;
    repeats |= leader != index;
    if (is_there)
      (lengths.left_in_table() ? job.left.leaders : job.right.leaders)[index] = leader;
  });
  if (__syncthreads_or(repeats) && !threadIdx.x)
    job.state->repeats = true;
}

JOIN_KERNEL(look_up_hashed) {
  const JoinLengths lengths(job);
  const JoinTable table(job, lengths);
  const bool is_right = lengths.left_in_table();
  const join_keys keys = keys_of(job, is_right), in_table = keys_of(job, !is_right);
  each_key(job, keys, table.direct ? 0 : lengths.longer(), [&](uint32_t index, uint64_t word) {
    if (index < lengths.longer())
      keep_leader(job, is_right, index, look_up_hashed(job, table, keys, in_table, index, word));
  });
}

JOIN_KERNEL(look_up_directly) {
  const JoinLengths lengths(job);
  const JoinTable table(job, lengths);
  EACH_TILE (tile, table.direct ? lengths.longer() : 0) {
    const Items items(lengths.longer(), tile);
    const Bits words = load_words(keys_of(job, lengths.left_in_table()), items);
    uint32_t leaders[PRIMITIVE_ITEMS];
    EACH_ITEM (item) {
      const uint64_t place = words.of[item] - table.least;
      leaders[item] = place <= table.span ? reinterpret_cast<const uint32_t *>(job.slots)[place] : NO_LEADER;
    }
    EACH_ITEM (item)
      if (items.has(item))
        keep_leader(job, lengths.left_in_table(), uint32_t(items[item]), leaders[item]);
  }
}

// Where the left side was in the table. Otherwise the look-up has written the flags.
JOIN_KERNEL(write_flags) {
  const JoinLengths lengths(job);
  EACH_TILE (tile, lengths.left_in_table() ? lengths.left : 0) {
    const Items items(lengths.left, tile);
    EACH_ITEM (item)
      if (items.has(item))
        job.flags[items[item]] = job.groups[job.left.leaders[items[item]]].end != 0;
  }
}

static JoinSide join_side(Steps *steps, enum role role, uint32_t width) {
  const column keys = steps_near_and_still(steps, role);
  return {{keys.address, keys.format, width}, uint32_t(keys.count / width), nullptr};
}

static void make_leaders(Steps *steps, JoinSide &side, uint64_t count) {
  set(side.leaders, steps_scratch(steps, GPUPRIM_U32, divide_up(count, PRIMITIVE_TILE) * PRIMITIVE_TILE));
}

static JoinJob find_leaders(Steps *steps, const Job &request, gpuprim_join_kind how, bool gives_flags) {
  const uint32_t width = uint32_t(steps_settings(steps)->width);
  JoinJob job = {};
  job.left = join_side(steps, ROLE_IN, width);
  job.right = join_side(steps, ROLE_SIDE, width);
  job.lengths = request.lengths;
  job.seed = secret_seed();
  job.how = how;
  job.flags = gives_flags ? static_cast<uint8_t *>(request.out.address) : nullptr;
  const uint64_t both = uint64_t(job.left.room) + job.right.room;
  const uint64_t shorter = job.left.room < job.right.room ? job.left.room : job.right.room;
  make_leaders(steps, job.left, gives_flags ? shorter : job.left.room);
  make_leaders(steps, job.right, gives_pairs(how) ? job.right.room : shorter);
  job.bucket_room = buckets_for(shorter);
  set(job.groups, steps_scratch(steps, GPUPRIM_U8, shorter * sizeof *job.groups));
  set(job.state, steps_zeros(steps, GPUPRIM_U8, sizeof *job.state));
  const uint64_t before_table = steps_mark(steps);
  set(job.slots, steps_scratch(steps, GPUPRIM_U8, job.bucket_room * 2 * sizeof *job.slots));
  steps_jump(steps, 2 * both);
  if (width == 1)
    launch(steps, primitive_join_measure, shorter, job, JOIN_BLOCKS / 4);
  launch(steps, primitive_join_clear, 2 * job.bucket_room, job);
  launch(steps, primitive_join_enter, shorter * PRIMITIVE_ITEMS, job);
  launch(steps, primitive_join_look_up_hashed, (both - shorter) * PRIMITIVE_ITEMS, job);
  if (width == 1)
    launch(steps, primitive_join_look_up_directly, both - shorter, job);
  if (gives_flags)
    launch(steps, primitive_join_write_flags, shorter, job);
  steps_free_since(steps, before_table);
  return job;
}

STEPS(isin) {
  if (job.extent)
    find_leaders(steps, job, GPUPRIM_SEMI_JOIN, true);
}

#endif
