#include "kernels/cuda/lanes/post.h"

#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/evaluator.h"
#include "kernels/cuda/lanes/merged.h"
#include "kernels/cuda/small/as_expression.h"
#include "kernels/cuda/small/expression.h"
#include "kernels/cuda/small/primitives.h"

#include <string.h>
#include <sys/param.h>

_Static_assert(sizeof(struct merged_job) + sizeof(struct small_map) <= sizeof((struct post *)0)->jobs,
               "a post has no room for a lone map");

bool post_has_room(struct launch launch) {
  return howmany(launch.chain_bytes, sizeof(struct merged_job)) + launch.chain_length <= POST_JOBS;
}

/* Eight bytes, at a multiple of that. No post may have the same place twice. */
static inline void send_word(struct sender *sender, size_t offset, const void *from) {
  uint32_t pieces[2], *before = sender->pieces + offset / sizeof *pieces;
  memcpy(pieces, from, sizeof pieces);
  if (!memcmp(pieces, before, sizeof pieces))
    return;
  for (size_t i = 0; i < 2; i++)
    if (pieces[i] != before[i])
      sender->mailbox->words[++sender->changes] =
          CHANGE(sender->posts, offset / sizeof *pieces + i, before[i] = pieces[i]);
}

static inline void send_words(struct sender *sender, size_t offset, const void *from, size_t size_bytes) {
  for (size_t done = 0; done < size_bytes; done += sizeof(uint64_t))
    send_word(sender, offset + done, (const char *)from + done);
}

/* A map that the last post had in the same place differs only in its addresses. */
static void send_map(struct sender *sender, const struct known_map *known, const struct evaluation *evaluation) {
  const size_t offset = offsetof(struct post, jobs) + sender->next_map_offset;
  const uint32_t index = sender->next_job;
  if (index < sender->last_length && sender->maps[index].stamp == known->stamp &&
      sender->maps[index].offset == offset) {
    for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++)
      send_word(sender, offset + known_map_origin_offset(known, place),
                &(uint64_t){evaluator_origin(&evaluation->operands[place])});
    return;
  }
  struct small_map map;
  known_map_write(known, evaluation, &map);
  send_words(sender, offset, &map, known->size_bytes);
  sender->maps[index].stamp = known->stamp;
  sender->maps[index].offset = offset;
}

static void send_job(struct sender *sender, const struct operation *operation, const struct evaluation *evaluation,
                     const struct known_map *known, struct place *place) {
  struct merged_job job;
  memset(&job, 0, sizeof job); /* stray bytes would be changes */
  if (known) {
    send_map(sender, known, evaluation);
    job.kind = MERGED_MAP;
    job.what.init = sender->next_map_offset / sizeof(uint64_t);
    sender->next_map_offset += (uint32_t)known->size_bytes;
    sender->touches_host |= known->touches_host || evaluation->length.on_host;
  } else if (operation->kind == OPERATION_PRIMITIVE) {
    struct small_primitive small;
    small_primitive_write(operation, &small);
    send_words(sender, offsetof(struct post, jobs) + sender->next_map_offset, &small, sizeof small);
    job.kind = MERGED_PRIMITIVE;
    job.what.init = sender->next_map_offset / sizeof(uint64_t);
    sender->next_map_offset += sizeof small;
    sender->maps[sender->next_job].stamp = 0;
    sender->touches_host |= small_primitive_touches_host(operation);
  } else {
    cuda_merged_write_job(operation, place, &job);
    sender->maps[sender->next_job].stamp = 0;
    sender->touches_host |= operation->in.on_host || operation->out.on_host || operation->kind == OPERATION_WRITE ||
                            operation->kind == OPERATION_READ;
  }
  job.followers = (uint16_t)(sender->length - 1 - sender->next_job);
  send_words(sender, offsetof(struct post, jobs) + sender->next_job++ * sizeof job, &job, sizeof job);
}

static void begin(struct sender *sender, uint32_t length) {
  sender->posts++;
  sender->last_changes = sender->changes;
  sender->last_length = sender->length;
  sender->length = length;
  sender->changes = sender->next_job = 0;
  sender->next_map_offset = length * (uint32_t)sizeof(struct merged_job);
  sender->touches_host = false;
}

static void finish(struct sender *sender, uint32_t block, uint32_t blocks) {
  volatile uint64_t *words = sender->mailbox->words;
  const uint8_t head[sizeof(uint64_t)] = {[offsetof(struct post, block)] = (uint8_t)block,
                                          [offsetof(struct post, blocks)] = (uint8_t)blocks,
                                          [offsetof(struct post, touches_host)] = sender->touches_host};
  send_word(sender, 0, head);
  if (sender->doubts) {
    for (uint32_t i = 0; i < POST_PIECES; i++)
      words[1 + i] = CHANGE(sender->posts, i, sender->pieces[i]);
    sender->changes = POST_PIECES;
    sender->doubts = false;
  }
  for (uint32_t i = sender->last_changes; i > sender->changes; i--)
    words[i] = 0;
  __atomic_store_n(words, (uint64_t)sender->posts << 32 | sender->changes, __ATOMIC_RELEASE);
}

static struct sender *take_lowest(struct sender *senders, uint32_t *free) {
  struct sender *sender = &senders[__builtin_ctz(*free)];
  *free &= *free - 1;
  return sender;
}

uint32_t post_launch(struct launch launch, struct place *place, struct sender *senders, uint32_t free,
                     uint32_t most_sharers) {
  struct operation *const *const end = launch.operations + launch.count;
  uint8_t lengths[RESIDENT_BLOCKS] = {0};
  struct sender *chains[RESIDENT_BLOCKS] = {0};
  for (struct operation *const *operation = launch.operations; operation < end; operation++)
    lengths[(*operation)->chain]++;
  uint32_t left = free;
  for (struct operation *const *at = launch.operations; at < end; at++) {
    const struct operation *operation = *at;
    const struct evaluation *evaluation = small_evaluation_of(operation);
    const struct known_map *known = evaluation ? small_expression_find(evaluation) : NULL;
    const bool is_lone_map = known && launch.count == 1 && known->map.way != SMALL_SWEEP;
    const uint32_t blocks = is_lone_map ? MAX(MIN(known->map.tiles, most_sharers), 1) : 1;
    struct sender **sender = &chains[operation->chain];
    for (uint32_t block = 0; block < blocks; block++) {
      if (!*sender || block)
        begin(*sender = take_lowest(senders, &left), lengths[operation->chain]);
      send_job(*sender, operation, evaluation, known, place);
      if ((*sender)->next_job == (*sender)->length)
        finish(*sender, block, blocks);
    }
  }
  return free & ~left;
}
