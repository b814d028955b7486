/* Crowds of processes that make small requests. A CUDA context takes long to make, so a member lives on from row to
 * row.
 *
 *              once                   | for each measurement
 *   the row:   crowd                  | order             GO     COUNT    STOP
 *   a member:  makes a context, READY | prepares, READY   runs   counts   checks its results, tally */
#ifndef GPUPRIM_BENCH_CROWD_H
#define GPUPRIM_BENCH_CROWD_H

#include "bench/bench.h"

enum { MOST_MEMBERS = 14 };

enum crowd { THROUGH_DAEMON, UNDER_MPS, IN_CONTEXTS, POLITE_UNDER_MPS /* has one member */, CROWDS };

enum workload {
  WAITING,              /* a scan of 1,024 i32, and a wait */
  PIPELINED,            /* 256 independent ones in flight */
  MIXED,                /* the same, with lengths of 1 to 16,384, three types and two operators */
  PIPELINES,            /* a loop kernel, a scan and a loop kernel on 4,096 i32, and a wait */
  EXPRESSION_PIPELINES, /* the same, with expressions for our two kernels */
  TRIADS,               /* a + s * b on 4,096 f32, and a wait */
  HOG,                  /* scans of 2^28 i32 without pause */
};

enum cue { READY = 'r', GO = 'g', COUNT = 'c', STOP = 's' };

/* Bits that choose the tuned peer (tuned_peer.h), and its way. */
enum { TUNED = 1, OVERLAPPING = 2, REPLAYING = 4, TUNINGS_END = 8 };

struct order {
  enum workload workload;
  unsigned tuning;
  bool socket_only;
  bool varies;     /* a member that waits for each job takes many in turn, so that nothing can be replayed */
  bool rehearsing; /* crowd_start sets these two */
  uint32_t seed;
};

/* A bucket is the top bits of a float of nanoseconds, so its middle is within 1% of all that it holds. */
enum { BUCKET_SHIFT = 17, BUCKETS = 1 << (31 - BUCKET_SHIFT) };

struct tally {
  double per_s, longest_us;
  uint32_t waits[BUCKETS]; /* from issuing a request, or a group of them, until it is seen to be done */
};

/* Starts all members of the crowds that are wanted and not there yet. Contexts come sooner if they are made together.
 */
void crowd_gather(const bool wanted[CROWDS]);

/* Returns once the members have warmed up and are counting. */
void crowd_start(enum crowd crowd, const struct order *orders, size_t count);
void crowd_stop(enum crowd crowd, struct tally *tallies, size_t count);

/* runaway.c: a client of the usual daemon whose kernels fill the GPU until their time limit. It is another user if this
 * process is root's. The end tells whether they were still running. */
gpuprim *runaway_start(void);
bool runaway_end(gpuprim *gpu);

void tally_wait(struct tally *tally, double wait_us);
void tally_add(struct tally *sum, const struct tally *tally);
double tally_quantile_us(const struct tally *tally, double fraction);

#endif
