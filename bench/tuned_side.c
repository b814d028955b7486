/* The peer of bench/tuned_peer.h as a member of a crowd. Its memory is handled as the plain peer's is. */
#include "bench/peer.h"
#include "bench/side.h"
#include "bench/tuned_peer.h"

enum { APART = 32 }; /* words, so that each group's has a line of the cache */

static volatile unsigned *words;
static unsigned *counters;
static struct order order;
static unsigned present_group;
static bool is_pending;
static struct CUgraphExec_st *graph;

static void open_side(const struct order *given) {
  static const unsigned zeros[MOST_GROUPS * APART];
  order = *given;
  if (!words) {
    words = peer_allocate_pinned(sizeof zeros);
    counters = peer_allocate(sizeof zeros);
  }
  peer_transfer(zeros, counters, sizeof zeros);
  present_group = 0;
}

static void close_side(const struct job *jobs, size_t count) {
  if (graph)
    tuned_forget(graph);
  graph = NULL;
  peer_side.close(jobs, count);
}

static struct array allocate(gpuprim_type type, uint64_t count) { return peer_side.allocate(type, count); }

static void settle(void) {
  peer_wait(NULL);
  is_pending = false;
  for (size_t group = 0; group < MOST_GROUPS; group++)
    words[group * APART] = 0;
}

static void write_array(const void *from, const struct array *to, uint64_t first, uint64_t count) {
  settle();
  peer_side.write(from, to, first, count);
}

static void read_array(const struct array *from, uint64_t first, uint64_t count, void *to) {
  peer_side.read(from, first, count, to);
}

static void queue(const struct job *job) {
  const size_t place = (size_t)present_group * APART;
  const struct bell bell = {words + place, counters + place, order.workload == PIPELINED ? GROUP_JOBS : 1};
  const unsigned count = (unsigned)job->in.view.count;
  const bool overlaps = order.tuning & OVERLAPPING;
  void *in = job->in.address, *out = job->out.address;
  if (order.workload == TRIADS)
    tuned_triad(in, 3, (float *)in + count / 2, out, count / 2, overlaps, bell);
  else if (order.workload == PIPELINES || order.workload == EXPRESSION_PIPELINES)
    tuned_number_positives(in, out, count, overlaps, bell);
  else
    tuned_scan(in, out, count, overlaps, bell);
}

/* Only a member with one job replays it. */
static void issue(const struct job *job) {
  if (order.tuning & REPLAYING && !graph) {
    tuned_record();
    queue(job);
    graph = tuned_end_record();
  }
  graph ? tuned_replay(graph) : queue(job);
  is_pending = true;
}

static void mark(unsigned group) {
  present_group = (group + 1) % MOST_GROUPS;
  is_pending = false;
}

static void wait_for_mark(unsigned group) {
  volatile unsigned *word = words + (size_t)group * APART;
  while (!*word)
    continue;
  *word = 0;
}

static void wait_for_all(void) {
  is_pending ? wait_for_mark(0) : settle();
  is_pending = false;
}

const struct side tuned_side = {"the tuned peer", 1e-4,  open_side, close_side, allocate, write_array,
                                read_array,       issue, issue,     issue,      mark,     wait_for_mark,
                                wait_for_all};
