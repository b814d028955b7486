/* The daemon's counters. */
#ifndef GPUPRIM_SERVER_QUEUE_METRICS_H
#define GPUPRIM_SERVER_QUEUE_METRICS_H

#include "proto/messages.h"

#define COUNT_STATUS(...) +1 // NOLINT(bugprone-macro-parentheses): a term of a sum
enum { STATUSES = 0 GPUPRIM_STATUSES(COUNT_STATUS) };

/* Bucket b counts the values above 2^(b - 1), up to 2^b. */
struct histogram {
  uint64_t buckets[65], sum;
};

struct metrics {
  uint64_t requests[MESSAGE_KINDS], failures[STATUSES];
  uint64_t replayed_requests, burst_requests;
  uint64_t refused_connections, broken_connections;
  struct histogram batch_sizes, latency_us;
  char label[640]; /* that names the daemon, in every series */
};

static inline void histogram_add(struct histogram *histogram, uint64_t value, uint64_t times) {
  histogram->buckets[value > 1 ? 64 - __builtin_clzll(value - 1) : 0] += times;
  histogram->sum += value * times;
}

#endif
