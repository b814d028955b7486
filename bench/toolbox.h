/* The jobs of the toolbox rows, and CUB's way with each. All elements take four bytes. */
#ifndef GPUPRIM_BENCH_TOOLBOX_H
#define GPUPRIM_BENCH_TOOLBOX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tool { SELECT, SORT, SORT_PAIRS, RUNS, HISTOGRAM, REDUCE_BY_KEY };
enum { HISTOGRAM_BINS = 256, HISTOGRAM_RANGE = 1 << 16 };

/* Keys are i32, and values f32. Flags are the first bytes of the values. */
enum array { KEYS_IN, VALUES_IN, KEYS_OUT, VALUES_OUT, COUNT_OUT, ARRAYS };

/* With `storage` NULL it only tells how much of that it needs. */
void peer_tool(enum tool tool, void *const arrays[ARRAYS], int count, void *storage, size_t *storage_bytes);

#ifdef __cplusplus
}
#endif

#endif
