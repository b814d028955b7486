// The second half of a join, from the keys' leaders to the results. See kernels/join.h.
//
//   the right side:  join_count -> join_sum -> join_write, a sort by leader, join_find_groups
//   the left side:   join_count -> join_sum -> join_write
//
// On the right those kernels list the keys that have a leader. That side has no work if the leaders suffice, as when
// it is the shorter one and its keys are distinct. The writing is shared out by results and not by keys, so one huge
// group keeps all blocks busy.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_JOIN_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_JOIN_CUH

#include "kernels/cuda/primitives/leaders.cuh"

namespace {

constexpr uint32_t PIECE_RESULTS = 1 << 14; // what a block writes at once

// The side whose results are counted and written.
struct Listing {
  const uint32_t *leaders;
  uint32_t length, tiles;
  gpuprim_join_kind how;
  bool by_leaders; // a key's group is its leader alone

  __device__ explicit Listing(const JoinJob &job) {
    const JoinLengths lengths(job);
    const bool suffice = leaders_suffice(job, lengths);
    leaders = job.lists_right ? job.right.leaders : job.left.leaders;
    length = !job.lists_right ? lengths.left : suffice ? 0 : lengths.right;
    tiles = (length + PRIMITIVE_TILE - 1) / PRIMITIVE_TILE;
    how = job.lists_right ? GPUPRIM_INNER_JOIN : job.how;
    by_leaders = job.lists_right || suffice;
  }
};

// A thread's keys of a tile, which here are neighbours.
struct Matches {
  uint32_t firsts[PRIMITIVE_ITEMS]; // NO_LEADER if there is none
  uint32_t results[PRIMITIVE_ITEMS];
  u64 total = 0;

  __device__ Matches(const JoinJob &job, Listing listing, uint64_t tile) {
    struct alignas(16) Leaders {
      uint32_t of[PRIMITIVE_ITEMS];
    };
    const uint64_t origin = tile * PRIMITIVE_TILE + threadIdx.x * PRIMITIVE_ITEMS;
    const Leaders leaders = *reinterpret_cast<const Leaders *>(listing.leaders + origin);
    EACH_ITEM (item) {
      const bool is_there = origin + item < listing.length, is_led = is_there && leaders.of[item] != NO_LEADER;
      const join_group group = !is_led              ? join_group{}
                               : listing.by_leaders ? join_group{leaders.of[item], leaders.of[item] + 1}
                                                    : job.groups[leaders.of[item]];
      firsts[item] = group.first < group.end ? group.first : NO_LEADER;
      total += results[item] = is_there ? results_for(listing.how, group.end - group.first) : 0;
    }
  }
};

// As sum_before, as often as it likes.
__device__ u64 wide_sum_before(u64 own, u64 &total) {
  __syncthreads();
  return sum_before(own, total);
}

// Writes `count` results from `from`, which all belong to the tile. Every thread of the block calls it.
__device__ void write_piece(const JoinJob &job, Listing listing, uint64_t tile, uint64_t from, uint32_t count) {
  // Where no key has two results these go by result, and otherwise by key.
  __shared__ uint32_t places[PRIMITIVE_TILE]; // by key: less the number in the piece of its first result
  __shared__ uint16_t marks[PRIMITIVE_TILE];  // a result's key, or the end in the piece of a key's results
  const bool by_result = listing.by_leaders || !gives_pairs(listing.how);
  const Matches matches(job, listing, tile);
  u64 total;
  int64_t start = int64_t(job.starts[tile] + wide_sum_before(matches.total, total) - from);
  EACH_ITEM (item) {
    const unsigned key = threadIdx.x * PRIMITIVE_ITEMS + item;
    if (!by_result) {
      places[key] = matches.firsts[item] - uint32_t(start);
      marks[key] = uint16_t(min(max(start + matches.results[item], int64_t(0)), int64_t(count)));
    } else if (matches.results[item]) {
      places[start] = matches.firsts[item];
      marks[start] = uint16_t(key);
    }
    start += matches.results[item];
  }
  __syncthreads();
#pragma unroll 4
  for (uint32_t result = threadIdx.x; result < count; result += PRIMITIVE_THREADS) {
    unsigned key = 0;
    uint32_t right;
    if (by_result) {
      key = marks[result];
      right = places[result];
    } else {
#pragma unroll
      for (unsigned step = PRIMITIVE_TILE / 2; step; step /= 2)
        key += marks[key + step - 1] <= result ? step : 0;
      const uint32_t place = places[key] + result;
      right = place == NO_LEADER ? place : job.grouped[place];
    }
    column_put(&job.out, from + result, tile * PRIMITIVE_TILE + key);
    column_put(&job.side_out, from + result, uint64_t(int64_t(int32_t(right))));
  }
}

} // namespace

// `starts` gets each tile's number of results.
JOIN_KERNEL(count) {
  const Listing listing(job);
  EACH_TILE (tile, listing.length) {
    u64 total;
    wide_sum_before(Matches(job, listing, tile).total, total);
    if (!threadIdx.x)
      job.starts[tile] = total;
  }
}

// One block.
JOIN_KERNEL(sum) {
  const uint32_t tiles = Listing(job).tiles;
  u64 end = 0;
  for (uint32_t round = 0; round < tiles; round += PRIMITIVE_TILE) {
    const uint32_t origin = round + threadIdx.x * PRIMITIVE_ITEMS;
    u64 counts[PRIMITIVE_ITEMS], own = 0, total;
    EACH_ITEM (item)
      own += counts[item] = origin + item < tiles ? job.starts[origin + item] : 0;
    u64 start = end + wide_sum_before(own, total);
    EACH_ITEM (item) {
      if (origin + item < tiles)
        job.starts[origin + item] = start;
      start += counts[item];
    }
    end += total;
  }
  if (threadIdx.x)
    return;
  job.starts[tiles] = end;
  column_put(&job.count, 0, end);
  if (end > job.out.count && !job.truncate)
    *job.failure = PRIMITIVE_NO_ROOM + end;
}

// A tile's results are cut into pieces. The first is a task of its own. Each later one starts within a piece's length
// from some multiple of that length, which lies in the same tile, and each such multiple is a task too.
JOIN_KERNEL(write) {
  const Listing listing(job);
  const uint64_t total = job.starts[listing.tiles], end = min(total, job.out.count);
  if (total > end && !job.truncate)
    return;
  const uint64_t multiples = listing.by_leaders || !gives_pairs(listing.how) ? 0 : end / PIECE_RESULTS;
  for (uint64_t task = blockIdx.x; task < listing.tiles + multiples; task += gridDim.x) {
    uint64_t tile = task, skipped = 0;
    if (task >= listing.tiles) {
      const uint64_t multiple = (task - listing.tiles + 1) * PIECE_RESULTS;
      tile = 0;
      for (uint64_t after = listing.tiles; after - tile > 1;) {
        const uint64_t middle = (tile + after) / 2;
        job.starts[middle] <= multiple ? tile = middle : after = middle;
      }
      skipped = (multiple - job.starts[tile] + PIECE_RESULTS - 1) / PIECE_RESULTS * PIECE_RESULTS;
      if (!skipped)
        continue;
    }
    const uint64_t from = job.starts[tile] + skipped, to = min(uint64_t(job.starts[tile + 1]), end);
    if (from < to)
      write_piece(job, listing, tile, from, uint32_t(min(to - from, uint64_t(PIECE_RESULTS))));
  }
}

JOIN_KERNEL(find_groups) {
  const uint32_t count = uint32_t(*job.grouped_count);
  EACH_TILE (tile, count) {
    const Items items(count, tile);
    uint32_t leaders[PRIMITIVE_ITEMS], before[PRIMITIVE_ITEMS];
    EACH_ITEM (item) {
      leaders[item] = items.has(item) ? job.grouped_leaders[items[item]] : NO_LEADER;
      before[item] = items.has(item) && items[item] ? job.grouped_leaders[items[item] - 1] : NO_LEADER;
    }
    EACH_ITEM (item) {
      const uint32_t place = uint32_t(items[item]);
      if (leaders[item] != before[item]) {
        job.groups[leaders[item]].first = place;
        if (place)
          job.groups[before[item]].end = place;
      }
      if (place + 1 == count)
        job.groups[leaders[item]].end = count;
    }
  }
}

static void list_results(Steps *steps, JoinJob job, uint64_t room) {
  set(job.starts, steps_scratch(steps, GPUPRIM_U64, divide_up(room, PRIMITIVE_TILE) + 1));
  launch(steps, primitive_join_count, room, job);
  launch(steps, primitive_join_sum, 1, job);
  launch(steps, primitive_join_write, room + job.out.count / (PIECE_RESULTS / PRIMITIVE_TILE), job);
}

static void group_right(Steps *steps, JoinJob &job) {
  const uint32_t room = job.right.room;
  JoinJob listing = job;
  listing.lists_right = true;
  listing.out = steps_scratch(steps, GPUPRIM_U32, room);
  listing.side_out = steps_scratch(steps, GPUPRIM_U32, room);
  listing.count = steps_scratch(steps, GPUPRIM_U64, 1);
  list_results(steps, listing, room);
  set(job.grouped, listing.out);
  set(job.grouped_leaders, listing.side_out);
  set(job.grouped_count, listing.count);
  const sorting by_leader = {listing.side_out, listing.out, listing.side_out, listing.out, 1, job.grouped_count, false};
  steps_sort(steps, &by_leader);
  launch(steps, primitive_join_find_groups, room, job);
}

STEPS(join) {
  JoinJob join = find_leaders(steps, job, steps_settings(steps)->how, false);
  if (gives_pairs(join.how) && join.left.room && join.right.room)
    group_right(steps, join);
  join.out = job.out;
  join.side_out = job.side_out;
  join.count = job.count;
  join.truncate = job.truncate;
  join.failure = job.failure;
  list_results(steps, join, join.left.room);
}

#endif
