/* Joins and membership, in the way of kernels/join.h. The table holds leaders, and is at most half full. */
#include "kernels/join.h"

#include "kernels/cpu/primitives/job.h"
#include "kernels/secret.h"

enum { LEFT, RIGHT, AHEAD = 16 };

struct side {
  struct join_keys keys;
  uint64_t length;
  uint32_t *leaders;
};

struct join {
  struct job *job;
  gpuprim_join_kind how;
  struct side sides[2];
  const struct side *in_table, *at_hand;
  uint64_t seed, slot_count;
  _Atomic uint64_t *slots; /* 0, or the low half of a hash above a leader + 1 */
  struct join_group *groups;
  uint32_t *grouped;
  uint64_t before[MOST_SHARES]; /* the results of the earlier shares */
};

static uint32_t leader_of(const struct join *join, uint64_t index, uint64_t hash) {
  const struct side *side = join->at_hand;
  const uint64_t claim = hash << 32 | (index + 1);
  for (uint64_t slot = (hash >> 32) * join->slot_count >> 32;; slot = slot + 1 < join->slot_count ? slot + 1 : 0) {
    uint64_t found = atomic_load_explicit(&join->slots[slot], memory_order_relaxed);
    if (!found && side != join->in_table)
      return NO_LEADER;
    if (!found && atomic_compare_exchange_strong(&join->slots[slot], &found, claim))
      return (uint32_t)index;
    const uint32_t leader = (uint32_t)found - 1;
    if (found >> 32 == claim >> 32 && keys_equal(side->keys, index, join->in_table->keys, leader))
      return leader;
  }
}

/* The slots of several keys are fetched at once. */
static void find_leaders(void *context, struct share share) {
  const struct join *join = context;
  const struct side *side = join->at_hand;
  for (uint64_t first = share.first; first < share.end; first += AHEAD) {
    const uint64_t count = share.end - first < AHEAD ? share.end - first : AHEAD;
    uint64_t hashes[AHEAD];
    for (uint64_t i = 0; i < count; i++) {
      hashes[i] = stirred(key_word(side->keys, first + i, join->seed), join->seed);
      __builtin_prefetch((const void *)&join->slots[(hashes[i] >> 32) * join->slot_count >> 32]);
    }
    for (uint64_t i = 0; i < count; i++)
      side->leaders[first + i] = leader_of(join, first + i, hashes[i]);
  }
}

/* A counting sort. Without pairs, only the groups' sizes matter. */
static void group_right(struct join *join) {
  const struct side *right = &join->sides[RIGHT];
  struct join_group *groups = memset(join->groups, 0, join->in_table->length * sizeof *groups);
  for (uint64_t i = 0; i < right->length; i++)
    if (right->leaders[i] != NO_LEADER)
      groups[right->leaders[i]].end++;
  if (!gives_pairs(join->how))
    return;
  for (uint32_t leader = 0, place = 0; leader < join->in_table->length; leader++) {
    const uint32_t size = groups[leader].end;
    groups[leader] = (struct join_group){place, place};
    place += size;
  }
  for (uint64_t i = 0; i < right->length; i++)
    if (right->leaders[i] != NO_LEADER)
      join->grouped[groups[right->leaders[i]].end++] = (uint32_t)i;
}

static uint64_t scratch_bytes(const struct operation *operation) {
  const uint64_t width = operation->primitive->settings.width;
  const uint64_t left = operation->in.count / width, right = operation->primitive->side.count / width;
  return ((left < right ? left : right) * 3 + 1) * sizeof(uint64_t) + (left + 2 * right) * sizeof(uint32_t);
}

static struct side side_of(struct column keys, uint64_t length, uint64_t width) {
  return (struct side){
      {keys.address, keys.format, (uint32_t)width}, length < keys.count / width ? length : keys.count / width, NULL};
}

static void match(struct join *join, struct job *job, gpuprim_join_kind how) {
  const uint64_t width = job->primitive->settings.width;
  *join = (struct join){job,
                        how,
                        {side_of(job->in, job->length, width), side_of(job->side, job->side_length, width)},
                        .seed = secret_seed(),
                        .slots = job->operation->scratch};
  struct side *left = &join->sides[LEFT], *right = &join->sides[RIGHT];
  join->in_table = left->length < right->length ? left : right;
  join->slot_count = 2 * join->in_table->length + 1;
  join->groups = (struct join_group *)job->operation->scratch + join->slot_count;
  left->leaders = (uint32_t *)(join->groups + join->in_table->length);
  right->leaders = left->leaders + left->length;
  join->grouped = right->leaders + right->length;
  memset(job->operation->scratch, 0, join->slot_count * sizeof *join->slots);
  join->at_hand = join->in_table;
  share_out(job->workers, join->at_hand->length, 1, find_leaders, join);
  join->at_hand = join->in_table == left ? right : left;
  share_out(job->workers, join->at_hand->length, 1, find_leaders, join);
  group_right(join);
}

static struct join_group group_of(const struct join *join, uint64_t left_index) {
  const uint32_t leader = join->sides[LEFT].leaders[left_index];
  return leader == NO_LEADER ? (struct join_group){0} : join->groups[leader];
}

static void count_results(void *context, struct share share) {
  struct join *join = context;
  uint64_t count = 0;
  for (uint64_t i = share.first; i < share.end; i++) {
    const struct join_group group = group_of(join, i);
    count += results_for(join->how, group.end - group.first);
  }
  join->before[share.number] = count;
}

static void write_results(void *context, struct share share) {
  const struct join *join = context;
  const struct column lefts = join->job->out, rights = join->job->side_out;
  for (uint64_t i = share.first, place = join->before[share.number]; i < share.end && place < lefts.count; i++) {
    const struct join_group group = group_of(join, i);
    const uint32_t results = results_for(join->how, group.end - group.first);
    for (uint32_t result = 0; result < results && place < lefts.count; result++, place++) {
      column_put(&lefts, place, i);
      if (rights.count)
        column_put(&rights, place, group.first < group.end ? join->grouped[group.first + result] : UINT64_MAX);
    }
  }
}

static void run_join(struct job *job) {
  struct join join;
  match(&join, job, job->primitive->settings.how);
  const unsigned shares = share_out(job->workers, join.sides[LEFT].length, 1, count_results, &join);
  const uint64_t total = sum_shares(join.before, shares);
  const struct column count = column_of(&job->primitive->count);
  column_put(&count, 0, total);
  if (total > job->out.count && !job->primitive->settings.truncate)
    job->failure = PRIMITIVE_NO_ROOM + total;
  else
    share_out(job->workers, join.sides[LEFT].length, 1, write_results, &join);
}

static void write_flags(void *context, struct share share) {
  const struct join *join = context;
  for (uint64_t i = share.first; i < share.end; i++)
    column_put(&join->job->out, i, group_of(join, i).end != 0);
}

static void run_isin(struct job *job) {
  struct join join;
  match(&join, job, GPUPRIM_SEMI_JOIN);
  share_out(job->workers, job->length, 1, write_flags, &join);
}

static uint64_t cost_ns(const struct operation *operation) {
  return (operation->in.count + operation->primitive->side.count) * SLOW_ELEMENT_NS + operation->out.count * ELEMENT_NS;
}

const struct cpu_primitive join_on_cpu = {run_join, scratch_bytes, cost_ns};
const struct cpu_primitive isin_on_cpu = {run_isin, scratch_bytes, cost_ns};
