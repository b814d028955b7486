/* Small requests as an expert would make them: kernels of one block for these very jobs, no call that waits, and a word
 * of host memory that the last kernel sets. They go to peer_stream(). Arrays are aligned, and have up to 4,096
 * elements. */
#ifndef GPUPRIM_BENCH_TUNED_PEER_H
#define GPUPRIM_BENCH_TUNED_PEER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The last of `requests` requests that share it sets `*word` to 1. `*ended`, on the device, is 0 at rest. */
struct bell {
  volatile unsigned *word;
  unsigned *ended;
  unsigned requests;
};

/* With `overlaps`, a kernel may start before the one ahead of it has ended. Scans are independent of each other. */
void tuned_scan(const int32_t *in, int32_t *out, unsigned count, bool overlaps, struct bell bell);
void tuned_number_positives(const int32_t *in, int32_t *out, unsigned count, bool overlaps, struct bell bell);
void tuned_triad(const float *a, float s, const float *b, float *out, unsigned count, bool overlaps, struct bell bell);

/* What is queued between the first two becomes a graph. */
void tuned_record(void);
struct CUgraphExec_st *tuned_end_record(void);
void tuned_replay(struct CUgraphExec_st *graph);
void tuned_forget(struct CUgraphExec_st *graph);

#ifdef __cplusplus
}
#endif

#endif
